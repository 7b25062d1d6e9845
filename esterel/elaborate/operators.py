"""The typing of operators, and of the values that are stored or passed.

`integer` with `integer` wraps, as in v5. As soon as one operand is sized, the result is exact. A literal goes
along with whatever it meets, so one that wrapped keeps its exact value in `Linkage.exact` for that case.
"""

from __future__ import annotations

from esterel.elaborate import numbers, vectors
from esterel.elaborate.library import Mistake
from esterel.elaborate.numbers import apply, is_number, literal_value, number
from esterel.elaborate.scope import Scope
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import COMPARISONS, OPERATORS, SPELLED, Op, Typing
from esterel.ir.ranges import exact_range, hull
from esterel.ir.types import BOOLEAN, Kind, Type, of_width, sized
from esterel.source import MAX_NUMBER_BITS, Place

_WIDTH_KEEPING = (Op.WRAP, Op.SATURATE, Op.NARROW, Op.INDEX, Op.BIT_NOT, Op.BIT_OR, Op.BIT_XOR)
_CONVERSIONS = "`bin2u(v)` and `u2bin(x, width)` convert between vectors and numbers"
_ON_BITS_OF_NUMBERS = "compare it, as in `x <> 0`, or work on its bits with `&`, `|` and `^`"


def numeral(scope: Scope, value: int, place: Place) -> Literal:
    literal = _integer_literal(scope, value, place)
    if literal.value != value:
        scope.linkage.oversized.add(literal)
    return literal


def _integer_literal(scope: Scope, value: int, place: Place, exact: int | None = None) -> Literal:
    integer = scope.linkage.integer
    literal = Literal(integer, integer.wrap(value))
    exact = value if exact is None else exact
    if exact != literal.value:
        scope.linkage.exact[literal], scope.linkage.overflows[literal] = exact, place
    return literal


def _is_constant(scope: Scope, value: Expression) -> bool:
    return isinstance(value, Literal) or value in scope.linkage.exact


def folded(scope: Scope, value: Expression) -> Expression:
    """Where v7 needs a constant, even one that was left to the C compiler becomes a literal."""
    if isinstance(value, Apply) and value in scope.linkage.exact:
        return _integer_literal(scope, scope.linkage.exact[value], value.place)
    return value


def exactly(scope: Scope, value: Expression) -> Expression:
    """Gives a literal number its exact value and range."""
    value = folded(scope, value)
    if not isinstance(value, Literal) or not is_number(value.type):
        return value
    scope.linkage.overflows.pop(value, None)
    return number(scope.linkage.exact.get(value, int(value.value)))


def converted(scope: Scope, value: Expression, target: Type, place: Place) -> Expression:
    found = value.type
    if found == target:
        return value
    if is_number(found) and (is_number(target) or target.kind is Kind.BITS and isinstance(value, Literal)):
        return numbers.narrowed(exactly(scope, value), target, place)
    raise Mistake(f"expected `{target}`, found `{found}`", _advice(found, target))


def _advice(a: Type, b: Type) -> str:
    if (a.is_real or b.is_real) and all(each.is_real or each.is_whole for each in (a, b)):
        return "numbers are never converted: `1` is an integer, `1.0` a double and `1.0f` a float"
    return _CONVERSIONS if a.is_whole and b.is_whole and (a.kind is Kind.BITS) != (b.kind is Kind.BITS) else ""


def unary(scope: Scope, operator: str, operand: Expression, place: Place) -> Expression:
    type_ = operand.type
    op = SPELLED.get((operator, 1, type_.kind))
    if op is None:
        raise Mistake(f"`{operator}` does not apply to `{type_}`")
    if op is Op.NEG and type_.kind is Kind.INTEGER and _is_constant(scope, operand):
        return _integer_arithmetic(scope, Op.SUB, Literal(type_, 0), operand, place)
    if op is Op.BIT_NOT and type_.kind is Kind.SIZED:
        if not type_.signed and (type_.low or not _has_stated_width(operand)):
            raise Mistake("`~` needs to know how many bits there are", "state it with `trunc<[bits]>(...)`")
        type_ = of_width(type_.width, type_.signed)
    elif type_.kind is Kind.SIZED:
        type_ = exact_range(op, type_) or type_
    return apply(type_, op, place, operand)


def _has_stated_width(value: Expression) -> bool:
    """A choice has if its arms have: that is how a `temp` signal, or an array of signals, is read."""
    pending = [value]
    while pending:
        part = pending.pop()
        if part.type != value.type:
            return False
        if isinstance(part, Apply) and part.op is Op.CHOOSE:
            pending += part.operands[1:]
        elif isinstance(part, Apply) and part.op not in _WIDTH_KEEPING:
            return False
    return True


def binary(scope: Scope, operator: str, left: Expression, right: Expression, place: Place) -> Expression:
    if operator == "@":
        return vectors.concatenated(left, right, place)
    if operator == "**":
        return _power(scope, left, right, place)
    if operator == "=>" and left.type == right.type == BOOLEAN:
        return apply(BOOLEAN, Op.OR, place, apply(BOOLEAN, Op.NOT, place, left), right)
    op = SPELLED.get((operator, 2, left.type.kind))
    if op and OPERATORS[op].typing is Typing.SHIFT and is_number(right.type):
        return _shift(scope, op, left, right, place)
    if left.type != right.type:
        left, right = harmonised(scope, left, right, place, f"`{operator}`")
    type_ = left.type
    op = SPELLED.get((operator, 2, type_.kind))
    if op is None or OPERATORS[op].typing is Typing.SHIFT:
        help = _CONVERSIONS if type_.kind is Kind.BITS else _ON_BITS_OF_NUMBERS if is_number(type_) else ""
        raise Mistake(f"`{operator}` does not apply to `{type_}`", help)
    if Kind.SIZED in (type_.kind, right.type.kind):
        return numbers.exact(op, place, exactly(scope, left), exactly(scope, right))
    if op in COMPARISONS:
        return apply(BOOLEAN, op, place, left, right)
    if type_.kind is Kind.INTEGER and _is_constant(scope, left) and _is_constant(scope, right):
        return _integer_arithmetic(scope, op, left, right, place)
    return apply(type_, op, place, left, right)


def harmonised(scope: Scope, a: Expression, b: Expression, place: Place, user: str) -> tuple[Expression, Expression]:
    """Two operands of one type, or two numbers of which one is sized."""
    if a.type == b.type:
        return a, b
    if _goes_along(a, b):
        return converted(scope, a, b.type, place), b
    if _goes_along(b, a):
        return a, converted(scope, b, a.type, place)
    if is_number(a.type) and is_number(b.type):
        return exactly(scope, a), exactly(scope, b)
    raise Mistake(f"{user} cannot mix `{a.type}` and `{b.type}`", _advice(a.type, b.type))


def _goes_along(literal: Expression, other: Expression) -> bool:
    if not isinstance(literal, Literal) or not is_number(literal.type):
        return False
    if other.type.kind is Kind.INTEGER:
        return not isinstance(other, Literal) and other.type.low <= int(literal.value) <= other.type.high
    return other.type.kind is Kind.BITS


def _integer_arithmetic(scope: Scope, op: Op, left: Expression, right: Expression, place: Place) -> Expression:
    """On two constants. Where `integer` is C's `int`, a result that depends on its width is left to the C compiler."""
    linkage, integer = scope.linkage, left.type
    wrapped = apply(integer, op, place, left, right)
    try:
        exact = literal_value(numbers.exact(op, place, exactly(scope, left), exactly(scope, right)))
    except Mistake:  # too large to be of use, but v5 just wraps
        exact = None
    if not isinstance(wrapped, Literal):
        if exact is not None:
            linkage.exact[wrapped] = exact
        return wrapped
    if integer.least_width and exact == wrapped.value:
        *operands_fit, result_fits = (integer.holds(exactly(scope, each).type) for each in (left, right, wrapped))
        if all(operands_fit) and not result_fits:
            kept = Apply(integer, op, (left, right), place)
            linkage.exact[kept] = int(wrapped.value)
            return kept
    result = _integer_literal(scope, int(wrapped.value), place, exact)
    if left in linkage.oversized or right in linkage.oversized:
        linkage.oversized.add(result)
    return result


def _shift(scope: Scope, op: Op, value: Expression, distance: Expression, place: Place) -> Expression:
    distance = exactly(scope, distance)
    distance = numbers.narrowed(distance, sized(max(distance.type.low, 0), max(distance.type.high, 0)), place)
    if value.type.kind is Kind.BITS or value.type.kind is Kind.INTEGER and not isinstance(value, Literal):
        return apply(value.type, op, place, value, distance)
    if value.type.kind is Kind.INTEGER and distance.type.high >= value.type.high:  # `1 << n` among integers
        return apply(value.type, op, place, value, distance)
    return numbers.exact(op, place, exactly(scope, value), distance)


def _power(scope: Scope, left: Expression, right: Expression, place: Place) -> Expression:
    base, exponent = literal_value(exactly(scope, left)), literal_value(exactly(scope, right))
    if exponent is None and base == 2 and is_number(right.type):
        return _shift(scope, Op.SHIFT_LEFT, Literal(scope.linkage.integer, 1), right, place)
    if base is None or exponent is None or exponent < 0:
        raise Mistake(
            "`**` needs a constant base, and an exponent that is not negative and is constant unless the base is 2"
        )
    if abs(base) > 1 and exponent > MAX_NUMBER_BITS:
        raise numbers.too_wide(MAX_NUMBER_BITS)
    return number(base**exponent)


def chosen(scope: Scope, test: Expression, yes: Expression, no: Expression, place: Place) -> Expression:
    if isinstance(yes, Literal) and isinstance(no, Literal):
        yes, no = exactly(scope, yes), exactly(scope, no)
    yes, no = harmonised(scope, yes, no, place, "`mux`")
    return apply(hull(yes.type, no.type), Op.CHOOSE, place, test, yes, no)


def applied(scope: Scope, operator: str, operands: list[Expression], place: Place) -> Expression:
    """An operator that is written as a function, or that a renaming has put in the place of one."""
    if len(operands) == 1:
        return unary(scope, operator, operands[0], place)
    if len(operands) != 2:
        raise Mistake(f"`{operator}` does not take {len(operands)} operands")
    return binary(scope, operator, operands[0], operands[1], place)
