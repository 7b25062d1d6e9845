"""Applies operators to operands that are already translated, and converts between types.

`integer` with `integer` wraps, as in v5. As soon as one operand is sized, the result is exact. A literal goes
along with whatever it meets, so one that wrapped keeps its exact value in `Linkage.exact` for that case.
"""

from __future__ import annotations

import re
from itertools import accumulate

from esterel.elaborate.library import Mistake
from esterel.elaborate.scope import Scope
from esterel.ir.kernel.data import Apply, Expression, HostCall, Literal, subexpressions
from esterel.ir.operators import (
    COMPARISONS,
    OPERATORS,
    SPELLED,
    Op,
    Typing,
    compute,
    fails,
    share_a_machine_type,
)
from esterel.ir.ranges import exact_range, hull
from esterel.ir.types import BITWISE_KINDS, BOOLEAN, MAX_WIDTH, Kind, StructField, Type, bits, of_width, sized
from esterel.ir.values import leaves
from esterel.source import MAX_NUMBER_BITS, MAX_VECTOR_BITS, Place
from esterel.support.graphs import in_pairs
from esterel.syntax import tree as s

# Whole numbers: the exact range of each result, and conversions between ranges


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
        return number(int(result)) if type_.kind is Kind.SIZED and op is not Op.FIELD else Literal(type_, result)
    for each in (type_, *[operand.type for operand in operands]):
        if each.kind is Kind.SIZED:
            check_width(each)
    return Apply(type_, op, operands, place)


def exact_result(op: Op, place: Place, left: Expression, right: Expression) -> Expression:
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
        return exact_result(op, place, left, right)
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
    lifted = exact_result(Op.ADD, place, value, number(lift)) if lift else value
    remainder = exact_result(Op.MOD, place, lifted, number(modulus))
    return exact_result(Op.ADD, place, remainder, number(target.low)) if target.low else remainder


# Bit vectors, in terms of shifts and masks. Element 0 is the least significant bit

_DIGIT_BITS = {"b": 1, "o": 3, "x": 4}


def vector_type(width: int) -> Type:
    if width > MAX_VECTOR_BITS:
        raise Mistake(f"a bit vector has at most {MAX_VECTOR_BITS:,} bits", "", "limit")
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
    """v[2..5]     wrap<bool[4]>(v >> 2)"""
    vector = retyped(vector, bits(vector.type.width), place)
    shifted = vector if literal_value(low) == 0 else apply(vector.type, Op.SHIFT_RIGHT, place, vector, low)
    return retyped(shifted, bits(width), place)


def bit(vector: Expression, index: Expression, place: Place) -> Expression:
    return apply(BOOLEAN, Op.NE, place, field(vector, index, 1, place), Literal(bits(1), 0))


def concatenated(parts: list[Expression], place: Place) -> Expression:
    """The first keeps its indices, and each other follows the one before."""
    vectors = [as_vector(part, place) for part in parts]
    whole = vector_type(sum(vector.type.width for vector in vectors))
    starts = accumulate([vector.type.width for vector in vectors], initial=0)
    placed = [_at(vector, number(start), whole, place) for vector, start in zip(vectors, starts, strict=False)]
    return in_pairs(lambda low, high: apply(whole, Op.BIT_OR, place, low, high), placed)


def with_bits(vector: Expression, low: Expression, part: Expression, place: Place) -> Expression:
    """The vector with the elements from `low` on replaced."""
    whole, part = vector.type, as_vector(part, place)
    mask = _at(Literal(part.type, part.type.high), low, whole, place)
    rest = apply(whole, Op.BIT_AND, place, vector, apply(whole, Op.BIT_NOT, place, mask))
    return apply(whole, Op.BIT_OR, place, rest, _at(part, low, whole, place))


def _at(part: Expression, low: Expression, whole: Type, place: Place) -> Expression:
    widened = retyped(part, whole, place)
    return widened if literal_value(low) == 0 else apply(whole, Op.SHIFT_LEFT, place, widened, low)


# Structures


def field_of(whole: Expression, field: StructField, index: Expression, place: Place) -> Expression:
    return apply(field.type, Op.FIELD, place, whole, number(field.offset), index)


def with_field(whole: Expression, field: StructField, index: Expression, value: Expression, place: Place) -> Expression:
    return apply(whole.type, Op.WITH_FIELD, place, whole, number(field.offset), index, value)


def _compared_by_field(scope: Scope, op: Op, left: Expression, right: Expression, place: Place) -> Expression:
    """Reals are not equal just when their bits are.

    p = q       p.x = q.x and p.y = q.y
    """
    elements = [(field, number(index)) for field in left.type.fields for index in range(field.length)]
    for side in (left, right):
        duplicate(scope, side, len(elements), s.Node(place.start, place.end))
    tests = [
        binary(scope, op.value, field_of(left, *each, place), field_of(right, *each, place), place) for each in elements
    ]
    return in_pairs(lambda a, b: apply(BOOLEAN, Op.AND if op is Op.EQ else Op.OR, place, a, b), tests)


# Typing

_WIDTH_KEEPING = (Op.WRAP, Op.SATURATE, Op.NARROW, Op.INDEX, Op.FIELD, Op.BIT_NOT, Op.BIT_OR, Op.BIT_XOR)
_CONVERSIONS = "`bin2u(v)` and `u2bin(x, width)` convert between vectors and numbers"
_CODES = "`enum2u(e)` gives the code of a value, and `u2enum(n)` the value of a code"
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
    if not isinstance(value, Literal) or not value.type.is_whole_number:
        return value
    scope.linkage.overflows.pop(value, None)
    return number(scope.linkage.exact.get(value, int(value.value)))


def converted(scope: Scope, value: Expression, target: Type, place: Place) -> Expression:
    found = value.type
    if found == target:
        return value
    if found.is_whole_number and (target.is_whole_number or target.kind is Kind.BITS and isinstance(value, Literal)):
        return narrowed(exactly(scope, value), target, place)
    raise Mistake(f"expected `{target}`, found `{found}`", _advice(found, target))


def _advice(a: Type, b: Type) -> str:
    if any(one.enumerators and other.is_whole_number for one, other in ((a, b), (b, a))):
        return _CODES
    if (a.is_real or b.is_real) and all(each.is_real or each.is_whole for each in (a, b)):
        return "numbers are never converted: `1` is an integer, `1.0` a double and `1.0f` a float"
    return (
        _CONVERSIONS
        if a.kind in BITWISE_KINDS and b.kind in BITWISE_KINDS and (a.kind is Kind.BITS) != (b.kind is Kind.BITS)
        else ""
    )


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
        return concatenated([left, right], place)
    if operator == "**":
        return _power(scope, left, right, place)
    if operator == "=>" and left.type == right.type == BOOLEAN:
        return apply(BOOLEAN, Op.OR, place, apply(BOOLEAN, Op.NOT, place, left), right)
    op = SPELLED.get((operator, 2, left.type.kind))
    if op and OPERATORS[op].typing is Typing.SHIFT and right.type.is_whole_number:
        return _shift(scope, op, left, right, place)
    if left.type != right.type:
        left, right = harmonised(scope, left, right, place, f"`{operator}`")
    type_ = left.type
    op = SPELLED.get((operator, 2, type_.kind))
    if op is None or OPERATORS[op].typing is Typing.SHIFT:
        help = _CONVERSIONS if type_.kind is Kind.BITS else _ON_BITS_OF_NUMBERS if type_.is_whole_number else ""
        raise Mistake(f"`{operator}` does not apply to `{type_}`", _CODES if type_.enumerators else help)
    if Kind.SIZED in (type_.kind, right.type.kind):
        return exact_result(op, place, exactly(scope, left), exactly(scope, right))
    if type_.fields and any(leaf.type.is_real for leaf in leaves(type_)):
        return _compared_by_field(scope, op, left, right, place)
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
    if a.type.is_whole_number and b.type.is_whole_number:
        return exactly(scope, a), exactly(scope, b)
    raise Mistake(f"{user} cannot mix `{a.type}` and `{b.type}`", _advice(a.type, b.type))


def _goes_along(literal: Expression, other: Expression) -> bool:
    if not isinstance(literal, Literal) or not literal.type.is_whole_number:
        return False
    if other.type.kind is Kind.INTEGER:
        return not isinstance(other, Literal) and other.type.low <= int(literal.value) <= other.type.high
    return other.type.kind is Kind.BITS


def _integer_arithmetic(scope: Scope, op: Op, left: Expression, right: Expression, place: Place) -> Expression:
    """On two constants. Where `integer` is C's `int`, a result that depends on its width is left to the C compiler."""
    linkage, integer = scope.linkage, left.type
    wrapped = apply(integer, op, place, left, right)
    try:
        exact = literal_value(exact_result(op, place, exactly(scope, left), exactly(scope, right)))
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
    distance = narrowed(distance, sized(max(distance.type.low, 0), max(distance.type.high, 0)), place)
    if value.type.kind is Kind.BITS or value.type.kind is Kind.INTEGER and not isinstance(value, Literal):
        return apply(value.type, op, place, value, distance)
    if value.type.kind is Kind.INTEGER and distance.type.high >= value.type.high:  # `1 << n` among integers
        return apply(value.type, op, place, value, distance)
    return exact_result(op, place, exactly(scope, value), distance)


def _power(scope: Scope, left: Expression, right: Expression, place: Place) -> Expression:
    base, exponent = literal_value(exactly(scope, left)), literal_value(exactly(scope, right))
    if exponent is None and base == 2 and right.type.is_whole_number:
        return _shift(scope, Op.SHIFT_LEFT, Literal(scope.linkage.integer, 1), right, place)
    if base is None or exponent is None or exponent < 0:
        raise Mistake(
            "`**` needs a constant base, and an exponent that is not negative and is constant unless the base is 2"
        )
    if abs(base) > 1 and exponent > MAX_NUMBER_BITS:
        raise too_wide(MAX_NUMBER_BITS)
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


TOKENS_PER_CHOICE = 4  # what a test on an index adds to the size of a program


def calls_host(value: Expression) -> bool:
    return any(isinstance(part, HostCall) for part in subexpressions(value))


def duplicate(scope: Scope, value: Expression, copies: int, node: s.Node) -> None:
    """Accounts for an operand that the translation evaluates several times."""
    if calls_host(value):
        scope.fail("type", "a host function cannot be called here", node, help="keep its result in a variable")
    scope.spend(copies * (len(list(subexpressions(value))) + TOKENS_PER_CHOICE), node)
