"""The types of data."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

STRING_CAPACITY = 80  # bytes, without the terminator
MAX_WIDTH = 64


class Kind(Enum):
    BOOLEAN = "boolean"
    INTEGER = "integer"
    SIZED = "sized"  # signed<N>, unsigned<N> and the exact results of their arithmetic
    BITS = "bits"  # a bit vector, held as the unsigned number whose bit i is element i
    FLOAT = "float"
    DOUBLE = "double"
    STRING = "string"
    ABSTRACT = "abstract"
    ARRAY = "array"  # one dimension; only variables have this type


class Type(NamedTuple):
    """Whole types (integer, sized and bits) hold `low` to `high`, both included, in at most MAX_WIDTH bits."""

    kind: Kind
    name: str = ""
    low: int = 0
    high: int = 0
    element: Type | None = None
    length: int = 0

    @property
    def is_whole(self) -> bool:
        return self.kind in (Kind.INTEGER, Kind.SIZED, Kind.BITS)

    @property
    def is_real(self) -> bool:
        return self.kind in (Kind.FLOAT, Kind.DOUBLE)

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def width(self) -> int:
        """The bits of a whole type (two's complement if signed) or of a boolean."""
        if self.signed:
            return max(~self.low, self.high, 0).bit_length() + 1
        return max(1, self.high.bit_length())

    def wrap(self, value: int) -> int:
        """The number that the low `width` bits of `value` stand for."""
        half = 1 << self.width - 1 if self.signed else 0
        return (value + half) % (1 << self.width) - half

    def __str__(self) -> str:
        if self.kind is Kind.SIZED:
            return f"signed<{max(-self.low, self.high + 1)}>" if self.signed else f"unsigned<{self.high + 1}>"
        if self.kind is Kind.BITS:
            return f"bool[{self.width}]"
        if self.kind is Kind.ARRAY:
            return f"{self.element}[{self.length}]"
        return self.name


BOOLEAN = Type(Kind.BOOLEAN, "boolean", 0, 1)
INTEGER = Type(Kind.INTEGER, "integer", -(1 << 31), (1 << 31) - 1)
FLOAT = Type(Kind.FLOAT, "float")
DOUBLE = Type(Kind.DOUBLE, "double")
STRING = Type(Kind.STRING, "string")


def sized(low: int, high: int) -> Type:
    return Type(Kind.SIZED, low=low, high=high)


def bits(width: int) -> Type:
    return Type(Kind.BITS, high=(1 << width) - 1)


def abstract(name: str) -> Type:
    return Type(Kind.ABSTRACT, name)


def array(element: Type, length: int) -> Type:
    return Type(Kind.ARRAY, element=element, length=length)
