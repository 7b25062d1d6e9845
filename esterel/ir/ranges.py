"""The values that arithmetic can give, which are often far fewer than its type holds."""

from __future__ import annotations

from esterel.ir.operators import Op
from esterel.ir.types import MAX_WIDTH, Type, sized


def hull(*types: Type) -> Type:
    """The smallest type that holds the values of all these."""
    if not types[0].is_whole or all(type_ == types[0] for type_ in types):
        return types[0]
    return sized(min(type_.low for type_ in types), max(type_.high for type_ in types))


def result_type(declared: Type, op: Op, a: Type, b: Type) -> Type:
    """A part of the declared type, where the types of the operands show that the result does not wrap."""
    extremes = _extremes(op, a, b)
    if extremes and declared.low <= min(extremes) and max(extremes) <= declared.high:
        return sized(min(extremes), max(extremes))
    return declared


def _extremes(op: Op, a: Type, b: Type) -> list[int]:
    corners = [(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    match op:
        case Op.NEG:
            return [-a.low, -a.high]
        case Op.ADD:
            return [x + y for x, y in corners]
        case Op.SUB:
            return [x - y for x, y in corners]
        case Op.MUL:
            return [x * y for x, y in corners]
        case Op.SHIFT_LEFT if b.high <= MAX_WIDTH:
            return [x << y for x, y in corners]
        case Op.SHIFT_RIGHT:
            return [x >> y for x, y in corners]
        case Op.DIV if not b.signed:
            return [0, *[abs(x) // max(1, b.low) * (-1 if x < 0 else 1) for x in (a.low, a.high)]]
        case Op.MOD:
            largest = max(-b.low, b.high, 1) - 1
            return [0, *[max(-largest, min(largest, x)) for x in (a.low, a.high)]]
        case Op.BIT_AND if not (a.signed and b.signed):
            return [0, min(type_.high for type_ in (a, b) if not type_.signed)]
        case Op.BIT_OR | Op.BIT_XOR if not (a.signed or b.signed):
            return [0, (1 << max(a.width, b.width)) - 1]
    return []
