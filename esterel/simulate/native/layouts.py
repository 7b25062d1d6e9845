"""The bytes of structures, wide vectors and arrays, as this machine's C lays them out."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from esterel.backends.c.host import passed_range
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type, of_width
from esterel.ir.values import from_bits, is_value, to_bits

INVALID = -1  # what is read where the bytes are no value of a structure; it is in no range


class _Part(NamedTuple):
    """A member that has no members itself."""

    type: Type
    code: str  # of the `struct` module
    byte: int  # its offset in C
    bit: int  # and in the number that engines hold


class _Layout(NamedTuple):
    parts: list[_Part]
    size: int
    alignment: int


def _scalar(type_: Type, code: str = "") -> _Layout:
    if type_.is_real:
        code = "f" if type_.kind is Kind.FLOAT else "d"
    elif not code:
        code = {8: "b", 16: "h", 32: "i", 64: "q"}[passed_range(type_).width]
        code = code if type_.signed else code.upper()
    size = struct.calcsize(code)
    return _Layout([_Part(type_, code, 0, 0)], size, struct.calcsize("c" + code) - size)


@cache
def _layout(type_: Type) -> _Layout:
    if not type_.is_aggregate:
        return _scalar(type_)
    if not type_.fields:
        word, starts = _scalar(of_width(MAX_WIDTH, False)), range(0, type_.width, MAX_WIDTH)
        words = [_Part(of_width(min(MAX_WIDTH, type_.width - bit), False), "Q", bit // 8, bit) for bit in starts]
        return _Layout(words, word.size * len(words), word.alignment)
    members = [field.type for field in type_.fields for _ in range(field.length)]
    parts: list[_Part] = []
    byte = bit = 0
    alignment = max(_layout(member).alignment for member in members)
    for member in members:
        inner = _layout(member)
        byte += -byte % inner.alignment
        parts += [part._replace(byte=byte + part.byte, bit=bit + part.bit) for part in inner.parts]
        byte, bit = byte + inner.size, bit + member.storage_width
    return _Layout(parts, byte + -byte % alignment, alignment)


def _element(type_: Type) -> _Layout:
    """Outside a structure, a boolean is an `int`."""
    return _scalar(type_, "i") if type_ == BOOLEAN else _layout(type_)


def size_in_c(type_: Type) -> int:
    return _element(type_.element or type_).size * (type_.length or 1)


def offsets_in_c(type_: Type) -> dict[int, int]:
    """The byte at which each leaf begins, by its first bit in the number that engines hold."""
    return {part.bit: part.byte for part in _layout(type_).parts}


def to_bytes(type_: Type, value: Any) -> bytearray:
    element = type_.element or type_
    layout, data = _element(element), bytearray(size_in_c(type_))
    values: Sequence[Any] = value if type_.element else [value]
    for index, each in enumerate(values):
        for part in layout.parts:
            number = from_bits(part.type, each >> part.bit) if element.is_aggregate else each
            struct.pack_into(part.code, data, index * layout.size + part.byte, number)
    return data


def from_bytes(type_: Type, data: bytes | memoryview, start: int = 0) -> Any:
    if type_.element:
        return tuple([from_bytes(type_.element, data, at) for at in range(0, len(data), size_in_c(type_.element))])
    if not type_.is_aggregate:
        (number,) = struct.unpack_from(_element(type_).parts[0].code, data, start)
        return number != 0 if type_ == BOOLEAN else number
    whole = 0
    for part in _layout(type_).parts:
        (number,) = struct.unpack_from(part.code, data, start + part.byte)
        if part.type.is_whole and not is_value(part.type, number):
            return INVALID
        whole |= to_bits(part.type, number != 0 if part.type == BOOLEAN else number) << part.bit
    return whole
