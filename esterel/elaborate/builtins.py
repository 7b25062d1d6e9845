"""The predefined functions of v7. A function that the program declares hides the one of the same name."""

from __future__ import annotations

from esterel.elaborate import arrays, numbers, operators, vectors
from esterel.elaborate.library import Mistake
from esterel.elaborate.numbers import is_number, literal_value, number
from esterel.elaborate.scope import Scope
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import OPERATORS, Notation, Op
from esterel.ir.types import BOOLEAN, Kind, Type, of_width, sized
from esterel.source import Place
from esterel.syntax import tree as s

_RESIZERS = {"sat": numbers.saturated, "trunc": numbers.truncated, "assert": numbers.narrowed}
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
}
_FROM_THE_TABLE = {
    spelling: [", ".join(["any"] * row.arity)]
    for row in OPERATORS.values()
    for spelling in row.spellings
    if row.notation is Notation.CALL
}
SIGNATURES |= _FROM_THE_TABLE


def call(scope: Scope, node: s.Application, values: list[Expression], destination: Type | None) -> Expression:
    name, place = node.name.text, scope.place(node)
    if not any(_matches(values, signature.split(", ")) for signature in SIGNATURES[name]):
        wanted = " or ".join(f"`({signature})`" for signature in SIGNATURES[name])
        raise Mistake(f"`{name}` takes {wanted}, but is given `({', '.join(str(value.type) for value in values)})`")
    if name in _FROM_THE_TABLE:
        return operators.applied(scope, name, values, place)
    if name == "mux":
        return operators.chosen(scope, values[0], values[1], values[2], place)
    first, *rest = [operators.exactly(scope, value) for value in values]
    if name in ("abs", "min", "max"):
        for value in values:
            arrays.duplicate(scope, value, 2, node)
        return _extreme(scope, name, first, rest[0] if rest else operators.unary(scope, "-", first, place), place)
    if name in _RESIZERS:
        if not destination or not is_number(destination):
            raise Mistake(f"nothing here tells `{name}` its size", f"write `{name}<N>(...)` or `{name}<[bits]>(...)`")
        return resized(name, first, destination, place)
    if name == "binsize":
        return number(max(1, (first.type.high - 1).bit_length()))
    if name in ("bin2u", "bin2s"):
        vector = vectors.as_vector(first, place)
        return vectors.retyped(vector, of_width(vector.type.width, name == "bin2s"), place)
    return _to_vector(first, name == "s2bin", rest[0].type.high if rest else None, destination, place)


def resized(name: str, value: Expression, target: Type, place: Place) -> Expression:
    result = _RESIZERS[name](value, target, place)
    return Literal(target, result.value) if isinstance(result, Literal) else vectors.retyped(result, target, place)


def _matches(values: list[Expression], parameters: list[str]) -> bool:
    return len(values) == len(parameters) and all(map(_suits, values, parameters))


def _suits(value: Expression, parameter: str) -> bool:
    return {
        "test": value.type == BOOLEAN,
        "number": is_number(value.type),
        "constant": is_number(value.type) and (literal_value(value) or 0) > 0,
        "vector": value.type.kind in (Kind.BITS, Kind.BOOLEAN),
    }.get(parameter, True)


def _extreme(scope: Scope, name: str, a: Expression, b: Expression, place: Place) -> Expression:
    pick = min if name == "min" else max
    test = operators.binary(scope, "<=" if name == "min" else ">=", a, b, place)
    result = operators.chosen(scope, test, a, b, place)
    if result.type.kind is Kind.INTEGER or isinstance(result, Literal):
        return result
    low = max(a.type.low, b.type.low, 0) if name == "abs" else pick(a.type.low, b.type.low)
    return Apply(sized(low, pick(a.type.high, b.type.high)), Op.WRAP, (result,), place)  # it only states the range


def _to_vector(
    value: Expression, signed: bool, width: int | None, destination: Type | None, place: Place
) -> Expression:
    if width is None and destination and destination.kind is Kind.BITS:
        width = destination.width
    type_ = vectors.vector_type(width or sized(min(value.type.low, -1) if signed else 0, max(value.type.high, 0)).width)
    return vectors.retyped(numbers.narrowed(value, of_width(type_.width, signed), place), type_, place)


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
