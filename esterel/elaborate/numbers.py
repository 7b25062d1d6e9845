"""Whole numbers: the exact range of each result, and conversions between ranges."""

from __future__ import annotations

from esterel.elaborate.library import Mistake
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import COMPARISONS, OPERATORS, Op, Typing, compute, fails, share_a_machine_type
from esterel.ir.ranges import exact_range
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type, of_width, sized
from esterel.source import MAX_NUMBER_BITS, Place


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
    if not share_a_machine_type(*types):
        raise too_wide()


def apply(type_: Type, op: Op, place: Place, *operands: Expression) -> Expression:
    """Computes at once what needs no run-time check and no host's arithmetic."""
    values = [operand.value for operand in operands if isinstance(operand, Literal)]
    if len(values) == len(operands) and (not type_.is_real or op is Op.NEG) and not fails(op, type_, *values):
        result = compute(op, type_, *values)
        return number(int(result)) if type_.kind is Kind.SIZED else Literal(type_, result)
    for each in (type_, *[operand.type for operand in operands]):
        if each.kind is Kind.SIZED:
            check_width(each)
    return Apply(type_, op, operands, place)


def exact(op: Op, place: Place, left: Expression, right: Expression) -> Expression:
    """An operation on numbers whose result type holds every possible result."""
    a, b = left.type, right.type
    result = BOOLEAN if op in COMPARISONS else _range(op, a, b)
    in_one_type = op in COMPARISONS or not OPERATORS[op].modular and OPERATORS[op].typing is not Typing.SHIFT
    if in_one_type and not (isinstance(left, Literal) and isinstance(right, Literal)):
        check_width(a, b, result)
    return apply(result, op, place, left, right)


def wrapping(op: Op, place: Place, left: Expression, right: Expression) -> Expression:
    """A sum, difference or product of which only the low bits matter. It is exact unless that takes too many."""
    result = _range(op, left.type, right.type)
    if result.width <= MAX_WIDTH:
        return exact(op, place, left, right)
    return apply(of_width(MAX_WIDTH, result.signed), op, place, left, right)


def _range(op: Op, a: Type, b: Type) -> Type:
    result = exact_range(op, a, b)
    if result is None:
        raise too_wide()
    return result


def fills_its_bits(type_: Type) -> bool:
    return type_.kind is Kind.INTEGER or type_ == of_width(type_.width, type_.signed)


def of_bound(bound: int, signed: bool) -> Type:
    return sized(-bound if signed else 0, bound - 1)


def narrowed(value: Expression, target: Type, place: Place) -> Expression:
    """The same number within a range, checked at run time unless its own range proves it."""
    if (known := literal_value(value)) is not None:
        if not target.low <= known <= target.high:
            raise Mistake(f"{known} is outside `{target}`, which holds {target.low} to {target.high}")
        return Literal(target, known)
    return value if target.holds(value.type) else Apply(target, Op.NARROW, (value,), place)


def saturated(value: Expression, target: Type, place: Place) -> Expression:
    return value if target.holds(value.type) else apply(target, Op.SATURATE, place, value)


def truncated(value: Expression, target: Type, place: Place) -> Expression:
    """The number of the target's range that is congruent to the value."""
    if target.holds(value.type):
        return value
    if fills_its_bits(target):
        return apply(target, Op.WRAP, place, value)
    modulus = target.high - target.low + 1
    lift = -target.low + max(0, -((value.type.low - target.low) // modulus)) * modulus  # so that no operand is negative
    lifted = exact(Op.ADD, place, value, number(lift)) if lift else value
    remainder = exact(Op.MOD, place, lifted, number(modulus))
    return exact(Op.ADD, place, remainder, number(target.low)) if target.low else remainder
