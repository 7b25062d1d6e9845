"""The predefined functions of v7. A function that the program declares hides the one of the same name."""

from __future__ import annotations

from esterel.elaborate.expressions.operators import (
    applied,
    apply,
    as_vector,
    binary,
    bit,
    check_width,
    chosen,
    concatenated,
    duplicate,
    exact_result,
    exactly,
    field,
    literal_value,
    narrowed,
    number,
    retyped,
    saturated,
    truncated,
    unary,
    vector_type,
)
from esterel.elaborate.library import Mistake
from esterel.elaborate.scope import Scope
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import OPERATORS, Notation, Op
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type, of_width, sized
from esterel.source import Place
from esterel.support.graphs import in_pairs
from esterel.syntax import tree as s

_RESIZERS = {"sat": saturated, "trunc": truncated, "assert": narrowed}
SIGNATURES = {
    "mux": ["test, any, any"],
    "abs": ["number"],
    "min": ["number, number"],
    "max": ["number, number"],
    "sat": ["number"],
    "trunc": ["number"],
    "binsize": ["constant"],
    "u2bin": ["number", "number, constant"],
    "s2bin": ["number", "number, constant"],
    "bin2u": ["vector"],
    "bin2s": ["vector"],
    "u2gray": ["number", "number, constant"],
    "gray2u": ["vector"],
    "u2onehot": ["number", "number, constant"],
    "onehot2u": ["vector"],
    "bool2u": ["test"],
    "enum2u": ["enumeration"],
    "u2enum": ["number"],
    "reverse": ["vector"],
    "countones": ["vector"],
    "and": ["vector"],
    "or": ["vector"],
    "xor": ["vector"],
}
LACKING = ("lcat", "mcat", "pre1", "sextend")  # functions of v7
_FROM_THE_TABLE = {
    spelling: [", ".join(["any"] * row.arity)]
    for row in OPERATORS.values()
    for spelling in row.spellings
    if row.notation is Notation.CALL
}
SIGNATURES |= _FROM_THE_TABLE


def predefined(scope: Scope, node: s.Application, values: list[Expression], destination: Type | None) -> Expression:
    name, place = node.name.text, scope.place(node)
    if not any(_matches(values, signature.split(", ")) for signature in SIGNATURES[name]):
        wanted = " or ".join(f"`({signature})`" for signature in SIGNATURES[name])
        raise Mistake(f"`{name}` takes {wanted}, but is given `({', '.join(str(value.type) for value in values)})`")
    if name in _FROM_THE_TABLE:
        return applied(scope, name, values, place)
    if name == "mux":
        return chosen(scope, values[0], values[1], values[2], place)
    first, *rest = [exactly(scope, value) for value in values]
    if name in ("abs", "min", "max"):
        for value in values:
            duplicate(scope, value, 2, node)
        return _extreme(scope, name, first, rest[0] if rest else unary(scope, "-", first, place), place)
    if name in _RESIZERS:
        if not destination or not destination.is_whole_number:
            raise Mistake(f"nothing here tells `{name}` its size", f"write `{name}<N>(...)` or `{name}<[bits]>(...)`")
        return resized(name, first, destination, place)
    if name == "binsize":
        return number(max(1, (first.type.high - 1).bit_length()))
    if name == "enum2u":
        return retyped(first, sized(0, first.type.high), place)
    if name == "u2enum":
        if not destination or not destination.enumerators:
            raise Mistake("nothing here tells `u2enum` its enumeration", "assign or emit the result")
        duplicate(scope, first, len(destination.enumerators), node)
        return _with_code(first, destination, place)
    if name == "bool2u":
        return chosen(scope, first, number(1), number(0), place)
    if SIGNATURES[name] == ["vector"]:
        return _of_vector(scope, name, as_vector(first, place), node)
    width = rest[0].type.high if rest else destination.width if destination and destination.kind is Kind.BITS else None
    if name == "u2onehot":
        return _one_hot(first, width or max(first.type.high, 0) + 1, place)
    vector = _to_vector(first, name == "s2bin", width, place)
    if name == "u2gray":
        duplicate(scope, vector, 2, node)
        return _folded_down(vector, 1, place)
    return vector


def _of_vector(scope: Scope, name: str, vector: Expression, node: s.Node) -> Expression:
    place, type_, width = scope.place(node), vector.type, vector.type.width
    if name in ("and", "or"):
        return apply(
            BOOLEAN, Op.EQ if name == "and" else Op.NE, place, vector, Literal(type_, type_.high * (name == "and"))
        )
    if name in ("bin2u", "bin2s", "gray2u"):
        check_width(type_)
    if name in ("bin2u", "bin2s"):
        return retyped(vector, of_width(width, name == "bin2s"), place)
    duplicate(scope, vector, 2 * width, node)
    if name in ("gray2u", "xor"):  # each bit becomes the parity of itself and those above it
        for step in range((width - 1).bit_length()):
            vector = _folded_down(vector, 1 << step, place)
        return bit(vector, number(0), place) if name == "xor" else retyped(vector, of_width(width, False), place)
    if name == "onehot2u":
        return _hot_index(vector, place)
    each = [field(vector, number(index), 1, place) for index in range(width)]
    if name == "reverse":
        return concatenated(each[::-1], place)
    return in_pairs(lambda a, b: exact_result(Op.ADD, place, a, b), [retyped(one, sized(0, 1), place) for one in each])


def _with_code(code: Expression, type_: Type, place: Place) -> Expression:
    """A number that is no code fails the range check of the last run of codes.

    u2enum(x)       mux(x = 1, A, narrow<4..5>(x))        with enum { A = 1, B = 4, C }
    """
    codes = sorted(each for _, each in type_.enumerators)
    if (known := literal_value(code)) is not None:
        if known not in codes:
            raise Mistake(f"{known} is no code of `{type_}`")
        return Literal(type_, known)
    run = [each for position, each in enumerate(codes, 1) if codes[-1] - each == len(codes) - position]
    result: Expression = Apply(type_, Op.WRAP, (narrowed(code, sized(run[0], run[-1]), place),), place)
    for each in codes[: -len(run)]:
        test = exact_result(Op.EQ, place, code, number(each))
        result = Apply(type_, Op.CHOOSE, (test, Literal(type_, each), result), place)
    return result


def _folded_down(vector: Expression, distance: int, place: Place) -> Expression:
    """v xor (v >> distance)"""
    return apply(
        vector.type, Op.BIT_XOR, place, vector, apply(vector.type, Op.SHIFT_RIGHT, place, vector, number(distance))
    )


def _one_hot(value: Expression, width: int, place: Place) -> Expression:
    type_ = vector_type(width)
    return apply(type_, Op.SHIFT_LEFT, place, Literal(type_, 1), narrowed(value, sized(0, width - 1), place))


def _hot_index(vector: Expression, place: Place) -> Expression:
    """Bit n of the result is the `or` of the elements whose index has bit n, as in an encoder."""
    type_, digits = vector.type, []
    for digit in range(sized(0, type_.width - 1).width):
        mask = Literal(type_, sum(1 << index for index in range(type_.width) if index >> digit & 1))
        digits.append(apply(BOOLEAN, Op.NE, place, apply(type_, Op.BIT_AND, place, vector, mask), Literal(type_, 0)))
    code = concatenated(digits, place)
    return saturated(retyped(code, of_width(code.type.width, False), place), sized(0, type_.width - 1), place)


def resized(name: str, value: Expression, target: Type, place: Place) -> Expression:
    result = _RESIZERS[name](value, target, place)
    return Literal(target, result.value) if isinstance(result, Literal) else retyped(result, target, place)


def _matches(values: list[Expression], parameters: list[str]) -> bool:
    return len(values) == len(parameters) and all(map(_suits, values, parameters))


def _suits(value: Expression, parameter: str) -> bool:
    return {
        "test": value.type == BOOLEAN,
        "number": value.type.is_whole_number,
        "constant": value.type.is_whole_number and (literal_value(value) or 0) > 0,
        "enumeration": value.type.kind is Kind.ENUM,
        "vector": value.type.kind in (Kind.BITS, Kind.BOOLEAN),
    }.get(parameter, True)


def _extreme(scope: Scope, name: str, a: Expression, b: Expression, place: Place) -> Expression:
    """Each operand is evaluated twice.

    min(a, b)       mux(a <= b, a, b)
    abs(a)          mux(a >= -a, a, -a)
    """
    pick = min if name == "min" else max
    test = binary(scope, "<=" if name == "min" else ">=", a, b, place)
    result = chosen(scope, test, a, b, place)
    if result.type.kind is Kind.INTEGER or isinstance(result, Literal):
        return result
    low = max(a.type.low, b.type.low, 0) if name == "abs" else pick(a.type.low, b.type.low)
    return Apply(sized(low, pick(a.type.high, b.type.high)), Op.WRAP, (result,), place)  # it only states the range


def _to_vector(value: Expression, signed: bool, width: int | None, place: Place) -> Expression:
    type_ = vector_type(width or sized(min(value.type.low, -1) if signed else 0, max(value.type.high, 0)).width)
    fitting = narrowed(value, of_width(type_.width, signed), place) if type_.width <= MAX_WIDTH else value
    if fitting.type.signed and not signed:
        fitting = narrowed(value, sized(0, max(value.type.high, 0)), place)
    return retyped(fitting, type_, place)


def resizes_as_signed(value: Expression, destination: Type | None) -> bool:
    """`sat<N>(a - b)` on unsigned operands stops at 0, as does one whose result must be unsigned."""
    if destination and destination.kind is Kind.SIZED and not destination.signed:
        return False
    if destination and destination.kind is Kind.SIZED and value.type.signed:
        return True
    pending = [value]
    while pending:
        part = pending.pop()
        if isinstance(part, Apply) and part.op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MOD, Op.CHOOSE):
            pending += part.operands
        elif (literal_value(part) or 0) < 0 or part.type.signed and not isinstance(part, Literal):
            return True
    return False
