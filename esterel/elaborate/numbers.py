"""Whole numbers: the exact range of each result, and conversions between ranges."""

from __future__ import annotations

from esterel.elaborate.report import Mistake
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import COMPARISONS, Op, compute, fails
from esterel.ir.types import BOOLEAN, INTEGER, MAX_WIDTH, Kind, Type, sized
from esterel.source import Place
from esterel.syntax.limits import MAX_NUMBER_BITS


def is_number(type_: Type) -> bool:
    return type_.kind is Kind.INTEGER or type_.kind is Kind.SIZED


def number(value: int) -> Literal:
    """An exact literal. It may be too wide for any machine type, until it meets something that is computed."""
    if value.bit_length() > MAX_NUMBER_BITS:
        raise too_wide(MAX_NUMBER_BITS)
    return Literal(sized(value, value), value)


def literal_value(expression: Expression) -> int | None:
    return int(expression.value) if isinstance(expression, Literal) and expression.type.is_whole else None


def too_wide(limit: int = MAX_WIDTH) -> Mistake:
    help = "narrow an operand first, or keep the low bits with `trunc<[64]>(...)`" if limit == MAX_WIDTH else ""
    return Mistake(f"this needs more than {limit} bits", help, "limit")


def check_width(*types: Type) -> None:
    """Refuses types that no one machine type holds together."""
    if hull(*types).width > MAX_WIDTH:
        raise too_wide()


def hull(*types: Type) -> Type:
    return sized(min(type_.low for type_ in types), max(type_.high for type_ in types))


def apply(type_: Type, op: Op, place: Place, *operands: Expression) -> Expression:
    """Computes at once what needs no run-time check and no host's arithmetic."""
    values = [operand.value for operand in operands if isinstance(operand, Literal)]
    if len(values) == len(operands) and (not type_.is_real or op is Op.NEG) and not fails(op, type_, *values):
        result = compute(op, type_, *values)
        return number(result) if type_.kind is Kind.SIZED else Literal(type_, result)
    for each in (type_, *[operand.type for operand in operands]):
        if each.kind is Kind.SIZED:
            check_width(each)
    return Apply(type_, op, operands, place)


def exact(op: Op, place: Place, left: Expression, right: Expression) -> Expression:
    """An operation on numbers whose result type holds every possible result."""
    a, b = left.type, right.type
    result = BOOLEAN if op in COMPARISONS else _range(op, a, b)
    if op in (*COMPARISONS, Op.DIV, Op.MOD) and not (isinstance(left, Literal) and isinstance(right, Literal)):
        check_width(a, b, result)
    return apply(result, op, place, left, right)


def wrapping(op: Op, place: Place, left: Expression, right: Expression) -> Expression:
    """A sum, difference or product of which only the low bits matter. It is exact unless that takes too many."""
    result = _range(op, left.type, right.type)
    if result.width <= MAX_WIDTH:
        return exact(op, place, left, right)
    return apply(of_width(MAX_WIDTH, result.signed), op, place, left, right)


def _range(op: Op, a: Type, b: Type) -> Type:
    ends, others = (a.low, a.high), (b.low, b.high)
    match op:
        case Op.ADD:
            return sized(a.low + b.low, a.high + b.high)
        case Op.SUB:
            return sized(a.low - b.high, a.high - b.low)
        case Op.MUL:
            results = [x * y for x in ends for y in others]
        case Op.DIV:
            divisors = [y for y in (*others, -1, 1) if y and b.low <= y <= b.high]
            results = [abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) for x in ends for y in divisors]
            results += [0] if b.low <= 0 <= b.high else []
        case Op.MOD:
            largest = max(-b.low, b.high, 1) - 1
            return sized(max(min(a.low, 0), -largest), min(max(a.high, 0), largest))
        case Op.SHIFT_LEFT:
            if b.high > MAX_NUMBER_BITS:
                raise too_wide()
            results = [x << y for x in ends for y in others]
        case Op.SHIFT_RIGHT:
            results = [x >> y for x in ends for y in others]
        case Op.BIT_AND if not (a.signed and b.signed):
            return sized(0, min(each.high for each in (a, b) if not each.signed))
        case _:
            both = hull(a, b)
            return of_width(both.width, both.signed)
    return sized(min(results), max(results))


def of_width(width: int, signed: bool) -> Type:
    return sized(-(1 << width - 1), (1 << width - 1) - 1) if signed else sized(0, (1 << width) - 1)


def fills_its_bits(type_: Type) -> bool:
    return type_ == INTEGER or type_ == of_width(type_.width, type_.signed)


def of_bound(bound: int, signed: bool) -> Type:
    return sized(-bound if signed else 0, bound - 1)


def fits(inner: Type, outer: Type) -> bool:
    return outer.low <= inner.low and inner.high <= outer.high


def narrowed(value: Expression, target: Type, place: Place) -> Expression:
    """The same number within a range, checked at run time unless its own range proves it."""
    if (known := literal_value(value)) is not None:
        if not target.low <= known <= target.high:
            raise Mistake(f"{known} is outside `{target}`, which holds {target.low} to {target.high}")
        return Literal(target, known)
    return value if fits(value.type, target) else Apply(target, Op.NARROW, (value,), place)


def saturated(value: Expression, target: Type, place: Place) -> Expression:
    return value if fits(value.type, target) else apply(target, Op.SATURATE, place, value)


def truncated(value: Expression, target: Type, place: Place) -> Expression:
    """The number of the target's range that is congruent to the value."""
    if fits(value.type, target):
        return value
    if fills_its_bits(target):
        return apply(target, Op.WRAP, place, value)
    modulus = target.high - target.low + 1
    lift = -target.low + max(0, -((value.type.low - target.low) // modulus)) * modulus  # so that no operand is negative
    lifted = exact(Op.ADD, place, value, number(lift)) if lift else value
    remainder = exact(Op.MOD, place, lifted, number(modulus))
    return exact(Op.ADD, place, remainder, number(target.low)) if target.low else remainder
