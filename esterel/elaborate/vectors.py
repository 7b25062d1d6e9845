"""Bit vectors, in terms of shifts and masks. Element 0 is the least significant bit."""

from __future__ import annotations

import re

from esterel.elaborate.library import Mistake
from esterel.elaborate.numbers import apply, literal_value, number, too_wide
from esterel.ir.kernel.data import Expression, Literal
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type, bits
from esterel.source import Place

_DIGIT_BITS = {"b": 1, "o": 3, "x": 4}


def vector_type(width: int) -> Type:
    if width > MAX_WIDTH:
        raise too_wide()
    return bits(width)


def vector_literal(text: str) -> Literal:
    if text in ("'0", "'1"):
        return Literal(BOOLEAN, text == "'1")
    spelling = text.replace("_", "").lower()
    if not re.fullmatch("'(b[01]+|o[0-7]+|x[0-9a-f]+)", spelling):
        raise Mistake("this is not a bit vector", "write `'b0110`, `'o17` or `'xFF`", "syntax")
    each, digits = _DIGIT_BITS[spelling[1]], spelling[2:]
    return Literal(vector_type(each * len(digits)), int(digits, 1 << each))


def retyped(value: Expression, type_: Type, place: Place) -> Expression:
    return value if value.type == type_ else apply(type_, Op.WRAP, place, value)


def as_vector(value: Expression, place: Place) -> Expression:
    if value.type == BOOLEAN:
        return apply(bits(1), Op.CHOOSE, place, value, Literal(bits(1), 1), Literal(bits(1), 0))
    if value.type.kind is not Kind.BITS:
        raise Mistake(f"expected a bit vector, found `{value.type}`", "`u2bin(x, width)` gives the bits of a number")
    return value


def field(vector: Expression, low: Expression, width: int, place: Place) -> Expression:
    vector = retyped(vector, bits(vector.type.width), place)
    shifted = vector if literal_value(low) == 0 else apply(vector.type, Op.SHIFT_RIGHT, place, vector, low)
    return retyped(shifted, bits(width), place)


def bit(vector: Expression, index: Expression, place: Place) -> Expression:
    return apply(BOOLEAN, Op.NE, place, field(vector, index, 1, place), Literal(bits(1), 0))


def concatenated(first: Expression, second: Expression, place: Place) -> Expression:
    """`first` keeps its indices, and `second` follows it."""
    first, second = as_vector(first, place), as_vector(second, place)
    whole = vector_type(first.type.width + second.type.width)
    return apply(
        whole, Op.BIT_OR, place, retyped(first, whole, place), _at(second, number(first.type.width), whole, place)
    )


def with_field(vector: Expression, low: Expression, part: Expression, place: Place) -> Expression:
    """The vector with the elements from `low` on replaced."""
    whole, part = vector.type, as_vector(part, place)
    mask = _at(Literal(part.type, part.type.high), low, whole, place)
    rest = apply(whole, Op.BIT_AND, place, vector, apply(whole, Op.BIT_NOT, place, mask))
    return apply(whole, Op.BIT_OR, place, rest, _at(part, low, whole, place))


def _at(part: Expression, low: Expression, whole: Type, place: Place) -> Expression:
    widened = retyped(part, whole, place)
    return widened if literal_value(low) == 0 else apply(whole, Op.SHIFT_LEFT, place, widened, low)
