"""Values of enumerations and structures.

Every engine but the generated C holds such a value as one whole number. That of an enumeration is its code. That of a
structure is the bits of its fields side by side, the first field lowest, which is also its vector in hardware. Users
see names and mappings instead: `exported` makes those.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from esterel.ir.types import Kind, Scalar, StructField, Type

_REAL_FORMATS = {Kind.FLOAT: "<f", Kind.DOUBLE: "<d"}


def to_bits(type_: Type, value: Scalar) -> int:
    """The `type_.storage_width` bits that stand for a field's value."""
    if type_.is_real:
        return int.from_bytes(struct.pack(_REAL_FORMATS[type_.kind], value), "little")
    return int(value) % (1 << type_.width)


def from_bits(type_: Type, bits: int) -> Scalar:
    """The value of a field whose bits are the lowest of these."""
    bits %= 1 << type_.storage_width
    if type_.is_real:
        return float(struct.unpack(_REAL_FORMATS[type_.kind], bits.to_bytes(type_.storage_width // 8, "little"))[0])
    return bool(bits) if type_.kind is Kind.BOOLEAN else type_.wrap(bits)


def with_field(type_: Type, whole: int, offset: int, index: int, value: Scalar) -> int:
    element = type_.field_at(offset).type
    offset += index * element.storage_width
    return whole & ~((1 << element.storage_width) - 1 << offset) | to_bits(element, value) << offset


class Leaf(NamedTuple):
    """A part of a value that has no parts itself. `path` is what selects it, such as `.corner[1].x`."""

    path: str
    type: Type
    offset: int


def leaves(type_: Type, path: str = "", offset: int = 0) -> Iterator[Leaf]:
    if not type_.fields:
        yield Leaf(path, type_, offset)
    for field in type_.fields:
        for index, indices in enumerate(product(*map(range, field.dimensions))):
            inner = f"{path}.{field.name}" + "".join(f"[{each}]" for each in indices)
            yield from leaves(field.type, inner, offset + field.offset + index * field.type.storage_width)


def first_value(type_: Type) -> int:
    """Zero, or the first name of an enumeration; in a structure, that in each field."""
    return sum(leaf.type.enumerators[0][1] << leaf.offset for leaf in leaves(type_) if leaf.type.enumerators)


def is_value(type_: Type, number: int) -> bool:
    """Of a whole type. Some bit patterns are no code of an enumeration, or put a field outside its range."""
    if not type_.low <= number <= type_.high:
        return False
    if type_.fields:
        checked = [leaf for leaf in leaves(type_) if leaf.type.is_whole]
        return all(is_value(leaf.type, int(from_bits(leaf.type, number >> leaf.offset))) for leaf in checked)
    return not type_.enumerators or any(code == number for _, code in type_.enumerators)


def field_values(field: StructField, whole: int) -> list[Scalar]:
    """One value, or the elements of an array in a row."""
    width = field.type.storage_width
    return [from_bits(field.type, whole >> field.offset + index * width) for index in range(field.length)]


def exported(type_: Type, value: object) -> object:
    """An engine's value as the user sees it: a name, a dictionary of fields, or a tuple of elements."""
    if type_.element and isinstance(value, tuple):
        return tuple([exported(type_.element, element) for element in value])
    if type_.enumerators:
        return next((name for name, code in type_.enumerators if code == value), value)
    if type_.fields and isinstance(value, int):
        return {
            field.name: _nested([exported(field.type, each) for each in field_values(field, value)], field.dimensions)
            for field in type_.fields
        }
    return value


def _nested(elements: Sequence[object], dimensions: tuple[int, ...]) -> object:
    if not dimensions:
        return elements[0]
    size = len(elements) // dimensions[0]
    return tuple([_nested(elements[start : start + size], dimensions[1:]) for start in range(0, len(elements), size)])
