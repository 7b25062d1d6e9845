"""Values into and out of the slots of runtime/slots.h."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from esterel.files import encode
from esterel.ir.types import STRING_CAPACITY, Kind, Type
from esterel.simulate.native.toolchain import foreign


class Marshal:
    """What a slot points to stays alive until `release`. A value of an abstract type is held as its bytes."""

    def __init__(self, sizes: Mapping[Type, int]) -> None:
        self.ffi = foreign()
        self._sizes = sizes  # of abstract types
        self._buffers: list[Any] = []

    def slots(self, count: int) -> Any:
        return self.ffi.new("esterel_slot[]", count + 1)

    def release(self) -> None:
        self._buffers.clear()

    def put(self, slot: Any, type_: Type, value: Any) -> None:
        """None stands for an abstract value whose bytes are all zero."""
        if type_.kind is Kind.STRING:
            self._point(slot, encode(value), STRING_CAPACITY + 1)
        elif type_.kind is Kind.ABSTRACT:
            self._point(slot, value or b"", self._sizes[type_])
        elif type_.is_real:
            slot.real = value
        else:
            slot.whole = value - (1 << 64) if value >= 1 << 63 else value

    def _point(self, slot: Any, data: bytes, room: int) -> None:
        buffer = self.ffi.new("char[]", max(room, len(data) + 1))
        self.ffi.memmove(buffer, data, len(data))
        self._buffers.append(buffer)
        slot.pointer = buffer

    def get(self, slot: Any, type_: Type) -> Any:
        kind = type_.kind
        if kind is Kind.BOOLEAN:
            return slot.whole != 0
        if kind is Kind.STRING:
            return decode_string(self.ffi.string(self.ffi.cast("char *", slot.pointer))) if slot.pointer else ""
        if kind is Kind.ABSTRACT:
            return bytes(self.ffi.buffer(slot.pointer, self._sizes[type_]))
        return slot.real if type_.is_real else slot.whole if type_.signed else slot.whole % (1 << 64)


def decode_string(data: bytes) -> str:
    """Unlike a file, a string keeps a byte order mark."""
    return data.decode("utf-8", "surrogateescape")
