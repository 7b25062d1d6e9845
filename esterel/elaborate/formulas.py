"""Translates one node of an expression: an operator, a call or a literal."""

from __future__ import annotations

from esterel.elaborate import arrays, builtins, numbers, operators, references, vectors
from esterel.elaborate.entries import FunctionEntry
from esterel.elaborate.expressions import arguments, bound, expression, fitted, typed, whole
from esterel.elaborate.numbers import number
from esterel.elaborate.scope import FUNCTION, Scope
from esterel.ir.kernel.data import Expression, HostCall, Literal, Read, subexpressions
from esterel.ir.operators import Op, to_single
from esterel.ir.types import BOOLEAN, DOUBLE, FLOAT, STRING, Kind, Type, abstract
from esterel.source import MAX_NUMBER_BITS
from esterel.syntax import tree as s

_CONNECTIVES = ("and", "or", "xor", "=>", "<=>")
_MODULAR = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL}
_LOW_BITS = abstract("low bits")  # the destination of an operand of `trunc`, which may wrap where it is too wide


def translate(scope: Scope, node: s.Node, statuses_first: bool, destination: Type | None) -> Expression:
    match node:
        case s.Name() | s.ValueOf() | s.Index() | s.Slice():
            return references.reference(scope, node, statuses_first)
        case s.Number():
            return _number(scope, node)
        case s.Binary() if destination is _LOW_BITS and node.operator in _MODULAR:
            return _modular(scope, node)
        case s.Binary():
            return _binary(scope, node, statuses_first)
        case s.Unary():
            return _unary(scope, node, statuses_first)
        case s.Bracketed():
            return expression(scope, node.operand, statuses_first)
        case s.Truth():
            return Literal(BOOLEAN, node.text == "true")
        case s.Application() | s.Resize():
            return _application(scope, node, destination)
        case s.Pre():
            return references.pre(scope, node)
        case s.TrapValue():
            return references.trap_value(scope, node)
        case s.String():
            return Literal(STRING, node.text[1:-1].replace('""', '"'))
        case s.Bits():
            return vectors.vector_literal(node.text)
    assert isinstance(node, s.Table)
    return _table(scope, node)


def _unary(scope: Scope, node: s.Unary, statuses_first: bool) -> Expression:
    operand = expression(scope, node.operand, statuses_first and node.operator == "not")
    return operators.unary(scope, node.operator, operand, scope.place(node))


def _binary(scope: Scope, node: s.Binary, statuses_first: bool) -> Expression:
    operator, place, static_reads = node.operator, scope.place(node), scope.static_reads
    reads_before = static_reads
    if operator == "#":
        return _exclusive(scope, node, statuses_first)
    statuses_first = statuses_first and operator in _CONNECTIVES
    left = expression(scope, node.left, statuses_first)
    if operator in ("and", "or", "=>") and (truth := _decided(scope, left, static_reads)) is not None:
        if truth == (operator == "or"):
            return Literal(BOOLEAN, operator != "and")
        return typed(scope, node.right, BOOLEAN, statuses_first)
    static_reads = scope.static_reads
    right = expression(scope, node.right, statuses_first)
    if operator in ("and", "or") and _decided(scope, right, static_reads) == (operator == "or") and _is_idle_test(left):
        return right
    if operator not in _CONNECTIVES and scope.statuses and left.type != right.type:
        for value, side, other in ((left, node.left, right), (right, node.right, left)):
            if operator != "@" and isinstance(value, Read) and value.variable in scope.statuses:
                fitted(scope, value, other.type, side)  # a forgotten `?`
    result = operators.binary(scope, operator, left, right, place)
    return operators.folded(scope, result) if scope.static_reads > reads_before else result


def _decided(scope: Scope, test: Expression, static_reads: int) -> bool | None:
    """The value of a test that v7 constants settle. What it rules out may make no sense, and is left out."""
    settled = test.type == BOOLEAN and scope.static_reads > static_reads
    return bool(test.value) if settled and isinstance(test, Literal) else None


def _is_idle_test(test: Expression) -> bool:
    return test.type == BOOLEAN and not any(isinstance(part, HostCall) for part in subexpressions(test))


def _modular(scope: Scope, node: s.Binary) -> Expression:
    left, right = expression(scope, node.left, False, _LOW_BITS), expression(scope, node.right, False, _LOW_BITS)
    types, place = (left.type, right.type), scope.place(node)
    if all(map(numbers.is_number, types)) and any(
        type_.kind is Kind.SIZED and type_.low < type_.high for type_ in types
    ):
        left, right = operators.exactly(scope, left), operators.exactly(scope, right)
        return numbers.wrapping(_MODULAR[node.operator], place, left, right)
    return operators.binary(scope, node.operator, left, right, place)


def _operand_destination(function: str, target: Type | None) -> Type | None:
    return _LOW_BITS if function == "trunc" and target and numbers.fills_its_bits(target) else None


def _exclusive(scope: Scope, node: s.Node, statuses_first: bool) -> Expression:
    """`A # B # C`: no operand holds together with a later one."""
    place, whole_node, sides = scope.place(node), node, []
    while isinstance(node, s.Binary) and node.operator == "#":
        sides.append(node.right)
        node = node.left
    scope.spend(len(sides) * scope.file.tokens_in(whole_node), whole_node)
    seen = typed(scope, node, BOOLEAN, statuses_first)
    clash: Expression | None = None
    values = [typed(scope, side, BOOLEAN, statuses_first) for side in reversed(sides)]
    for value in (seen, *values) if len(values) > 1 else ():
        arrays.duplicate(scope, value, 1, whole_node)
    for value in values:
        both = numbers.apply(BOOLEAN, Op.AND, place, seen, value)
        clash = numbers.apply(BOOLEAN, Op.OR, place, clash, both) if clash else both
        seen = numbers.apply(BOOLEAN, Op.OR, place, seen, value)
    assert clash
    return numbers.apply(BOOLEAN, Op.NOT, place, clash)


def _application(scope: Scope, node: s.Application | s.Resize, destination: Type | None) -> Expression:
    name, place = node.name, scope.place(node)
    if isinstance(node, s.Resize):
        value = whole(scope, node.operand, _operand_destination(name.text, bound(scope, node.bound, False)))
        target = bound(scope, node.bound, builtins.resizes_as_signed(value, destination))
        return builtins.resized(name.text, value, target, place)
    if name.text not in scope.names[FUNCTION]:
        return _builtin(scope, node, destination)
    entry = scope.find(FUNCTION, name, FunctionEntry)
    values = arguments(scope, node.arguments, entry.parameters, name, entry)
    if not isinstance(entry.target, str):
        return HostCall(entry.result, entry.target, tuple(values), place)
    return fitted(scope, operators.applied(scope, entry.target, values, place), entry.result, node)


def _builtin(scope: Scope, node: s.Application, destination: Type | None) -> Expression:
    name, nodes, static_reads = node.name.text, node.arguments, scope.static_reads
    if name not in builtins.SIGNATURES:
        scope.unknown(FUNCTION, node.name, builtins.SIGNATURES)
    values = [expression(scope, argument, False, _operand_destination(name, destination)) for argument in nodes[:1]]
    if name == "mux" and len(nodes) == 3 and (truth := _decided(scope, values[0], static_reads)) is not None:
        return expression(scope, nodes[1] if truth else nodes[2], False, destination)
    values += [expression(scope, argument, False, destination if name == "mux" else None) for argument in nodes[1:]]
    return builtins.call(scope, node, values, destination)


def _table(scope: Scope, node: s.Table) -> Expression:
    place = scope.place(node)
    vector = vectors.as_vector(expression(scope, node.items[0]), place)
    for item in node.items[1:]:
        vector = vectors.concatenated(vector, expression(scope, item), place)
    return vector


def _number(scope: Scope, node: s.Number) -> Expression:
    text = node.text.replace("_", "")
    if not text.isdigit() and text[1].lower() not in "xbo":
        return Literal(FLOAT, to_single(float(text[:-1]))) if text.endswith("f") else Literal(DOUBLE, float(text))
    if len(text.lstrip("0")) > MAX_NUMBER_BITS:
        raise numbers.too_wide(MAX_NUMBER_BITS)
    if text.isdigit():
        return operators.numeral(scope, int(number(int(text.lstrip("0") or "0")).value), scope.place(node))
    value, integer = int(text, 0), scope.linkage.integer
    return Literal(integer, value) if value <= integer.high else number(value)
