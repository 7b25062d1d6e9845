"""The one range analysis: the values that arithmetic can give, which are often far fewer than its type holds."""

from __future__ import annotations

from itertools import product
from typing import assert_never

from esterel.ir.operators import OPERATORS, Bounds, Op
from esterel.ir.types import Type, of_width, sized
from esterel.source import MAX_STRUCT_BITS

MAX_DISTANCE = MAX_STRUCT_BITS  # of a left shift whose exact result is still worth writing down
_UNBOUNDED = of_width(MAX_DISTANCE, False)  # as a result's type, it cuts no such shift short


def hull(*types: Type) -> Type:
    """The smallest type that holds the values of all these."""
    if not types[0].is_whole or all(type_ == types[0] for type_ in types):
        return types[0]
    return sized(min(type_.low for type_ in types), max(type_.high for type_ in types))


def exact_range(op: Op, *operands: Type) -> Type | None:
    """A sized type that holds each result on whole operands, before it wraps and even if it fails; None if unknown."""
    row, a, b = OPERATORS[op], operands[0], operands[-1]
    extremes = [[operand.low, operand.high] for operand in operands]
    results = []
    match row.bounds:
        case None:
            return None
        case Bounds.CORNERS | Bounds.SHIFTED:
            if row.bounds is Bounds.SHIFTED and b.high > MAX_DISTANCE:
                return None
        case Bounds.QUOTIENT:  # monotonic on each side of a zero divisor, which gives 0
            extremes[1] = [divisor for divisor in (b.low, b.high, -1, 1) if divisor and b.low <= divisor <= b.high]
            results = [0] if b.low <= 0 <= b.high else []
        case Bounds.REMAINDER:
            largest = max(-b.low, b.high, 1) - 1
            return sized(max(min(a.low, 0), -largest), min(max(a.high, 0), largest))
        case Bounds.MASKED | Bounds.SAME_WIDTH:
            if row.bounds is Bounds.MASKED and not (a.signed and b.signed):
                return sized(0, min(mask.high for mask in operands if not mask.signed))
            both = hull(*operands)
            return of_width(both.width, both.signed)
        case _:
            assert_never(row.bounds)
    assert row.meaning
    results += [int(row.meaning(_UNBOUNDED, *corner)) for corner in product(*extremes)]
    return sized(min(results), max(results))


def result_type(declared: Type, op: Op, *operands: Type) -> Type:
    """A part of the declared type, where the types of the operands show that the result does not wrap."""
    exact = exact_range(op, *operands[: OPERATORS[op].arity])
    return exact if exact and declared.holds(exact) else declared
