"""The types of data, and one table of what holds for each kind of type."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from math import prod
from typing import NamedTuple

STRING_CAPACITY = 80  # bytes, without the terminator
MAX_WIDTH = 64  # of a number, and of a vector that C holds in one word

Scalar = bool | int | float | str  # the value of a literal


class Kind(Enum):
    BOOLEAN = "boolean"
    INTEGER = "integer"  # its width is the program's choice, so test the kind and never compare with INTEGER
    SIZED = "sized"  # signed<N>, unsigned<N> and the exact results of their arithmetic
    BITS = "bits"  # a bit vector, held as the unsigned number whose bit i is element i
    ENUM = "enum"  # held as its code
    STRUCT = "struct"  # held as the bits of its fields: see `values.py`
    FLOAT = "float"
    DOUBLE = "double"
    STRING = "string"
    ABSTRACT = "abstract"
    ARRAY = "array"  # one dimension; only variables have this type


class KindRow(NamedTuple):
    python: type[Scalar] | None  # of its literals, if it has any; `python()` is its zero
    whole: bool = False  # it holds the whole numbers from `low` to `high`
    number: bool = False  # the source can calculate with it
    bitwise: bool = False  # the source can work on its bits
    field: bool = True  # a structure can hold it
    hardware: bool = True  # it is a fixed number of wires


KINDS = {
    Kind.BOOLEAN: KindRow(bool),
    Kind.INTEGER: KindRow(int, whole=True, number=True, bitwise=True),
    Kind.SIZED: KindRow(int, whole=True, number=True, bitwise=True),
    Kind.BITS: KindRow(int, whole=True, bitwise=True),
    Kind.ENUM: KindRow(int, whole=True),
    Kind.STRUCT: KindRow(int, whole=True),
    Kind.FLOAT: KindRow(float, number=True, hardware=False),
    Kind.DOUBLE: KindRow(float, number=True, hardware=False),
    Kind.STRING: KindRow(str, field=False, hardware=False),
    Kind.ABSTRACT: KindRow(None, field=False),
    Kind.ARRAY: KindRow(None),
}
WHOLE_KINDS = tuple(kind for kind, row in KINDS.items() if row.whole)
NUMBER_KINDS = tuple(kind for kind, row in KINDS.items() if row.number)
BITWISE_KINDS = tuple(kind for kind, row in KINDS.items() if row.bitwise)
REAL_KINDS = tuple(kind for kind in NUMBER_KINDS if kind not in WHOLE_KINDS)
WHOLE_NUMBER_KINDS = tuple(kind for kind in NUMBER_KINDS if kind in WHOLE_KINDS)


class StructField(NamedTuple):
    name: str
    type: Type
    dimensions: tuple[int, ...]  # if it is an array of that type, outermost first
    offset: int  # of its lowest bit

    @property
    def length(self) -> int:
        return prod(self.dimensions)


class Type(NamedTuple):
    """Whole types hold numbers from `low` to `high`, both included. Only vectors and structures exceed MAX_WIDTH."""

    kind: Kind
    name: str = ""
    low: int = 0
    high: int = 0
    element: Type | None = None
    length: int = 0
    least_width: int = 0  # if not 0, the C compiler chooses the width, from this one up to `width`
    enumerators: tuple[tuple[str, int], ...] = ()  # names and codes
    fields: tuple[StructField, ...] = ()

    @property
    def is_whole(self) -> bool:
        return self.kind in WHOLE_KINDS

    @property
    def is_whole_number(self) -> bool:
        return self.kind in WHOLE_NUMBER_KINDS

    @property
    def is_real(self) -> bool:
        return self.kind in REAL_KINDS

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def width(self) -> int:
        """The bits of a whole type (two's complement if signed) or of a boolean."""
        if self.signed:
            return max(~self.low, self.high, 0).bit_length() + 1
        return max(1, self.high.bit_length())

    @property
    def storage_width(self) -> int:
        """The bits that it takes in a structure."""
        return {Kind.FLOAT: 32, Kind.DOUBLE: 64}[self.kind] if self.is_real else self.width

    @property
    def is_aggregate(self) -> bool:
        """A structure, or a vector too wide for one word. C holds it in a `struct`, though it is whole elsewhere."""
        return self.kind is Kind.STRUCT or self.kind is Kind.BITS and self.high >> MAX_WIDTH > 0

    @property
    def is_word(self) -> bool:
        """C holds it as a whole number too."""
        return self.is_whole and not self.is_aggregate

    def field_at(self, offset: int) -> StructField:
        return next(field for field in self.fields if field.offset == offset)

    def wrap(self, value: int) -> int:
        """The number that the low `width` bits of `value` stand for."""
        half = 1 << self.width - 1 if self.signed else 0
        return (value + half) % (1 << self.width) - half

    def holds(self, other: Type) -> bool:
        """Is every value of `other` sure to be one of this type?"""
        if self == other:
            return True
        if self.element and other.element:
            return self.length == other.length and self.element.holds(other.element)
        sure = of_width(self.least_width, self.signed) if self.least_width else self
        return self.is_whole and other.is_whole and sure.low <= other.low and other.high <= sure.high

    def __str__(self) -> str:
        if self.kind is Kind.SIZED:
            return f"signed<{max(-self.low, self.high + 1)}>" if self.signed else f"unsigned<{self.high + 1}>"
        if self.kind is Kind.BITS:
            return f"bool[{self.width}]"
        if self.kind is Kind.ARRAY:
            return f"{self.element}[{self.length}]"
        return self.name


def sized(low: int, high: int) -> Type:
    return Type(Kind.SIZED, low=low, high=high)


def of_width(width: int, signed: bool) -> Type:
    return sized(-(1 << width - 1), (1 << width - 1) - 1) if signed else sized(0, (1 << width) - 1)


def bits(width: int) -> Type:
    return Type(Kind.BITS, high=(1 << width) - 1)


def enumeration(name: str, enumerators: Iterable[tuple[str, int]]) -> Type:
    listed = tuple(enumerators)
    return Type(Kind.ENUM, name, 0, max(code for _, code in listed), enumerators=listed)


def structure(name: str, declared: Iterable[tuple[str, Type, tuple[int, ...]]]) -> Type:
    fields, width = [], 0
    for field_name, type_, dimensions in declared:
        fields.append(StructField(field_name, type_, dimensions, width))
        width += prod(dimensions) * type_.storage_width
    return Type(Kind.STRUCT, name, 0, (1 << width) - 1, fields=tuple(fields))


def abstract(name: str) -> Type:
    return Type(Kind.ABSTRACT, name)


def array(element: Type, length: int) -> Type:
    return Type(Kind.ARRAY, element=element, length=length)


def integer_type(width: int | None) -> Type:
    """`integer` at one of INTEGER_WIDTHS, or with None as C's `int`, which may have either."""
    if width is None:
        return INTEGER._replace(least_width=min(INTEGER_WIDTHS))
    return of_width(width, True)._replace(kind=Kind.INTEGER, name="integer")


INTEGER_WIDTHS = (16, 32)
INTEGER = integer_type(32)  # the default: `Program.integer` is the one in force
BOOLEAN = Type(Kind.BOOLEAN, "boolean", 0, 1)
FLOAT = Type(Kind.FLOAT, "float")
DOUBLE = Type(Kind.DOUBLE, "double")
STRING = Type(Kind.STRING, "string")
