"""Translates one node of an expression: an operator, a call or a literal."""

from __future__ import annotations

from esterel.diagnostics import alternatives
from esterel.elaborate.expressions import functions, operators
from esterel.elaborate.expressions.arguments import arguments, typed
from esterel.elaborate.expressions.arrays import dimensions_within, is_structure, pointwise
from esterel.elaborate.expressions.operands import bound, expression, fitted, whole
from esterel.elaborate.expressions.operators import number
from esterel.elaborate.expressions.references import (
    enumerations_with,
    following,
    named_field,
    pre,
    reference,
    trap_value,
    with_whole_field,
)
from esterel.elaborate.scope import (
    DATA,
    FUNCTION,
    TYPE,
    FunctionEntry,
    Scope,
    TypeEntry,
)
from esterel.ir.kernel import data as d
from esterel.ir.operators import COMPARISONS, Op, compute, to_single
from esterel.ir.types import (
    BOOLEAN,
    DOUBLE,
    FLOAT,
    STRING,
    Kind,
    StructField,
    Type,
    abstract,
)
from esterel.ir.values import first_value
from esterel.source import MAX_NUMBER_BITS
from esterel.support.graphs import in_pairs
from esterel.support.record import replace
from esterel.syntax import tree as s

_CONNECTIVES = ("and", "or", "xor", "=>", "<=>")
_NAMED = (Kind.ENUM, Kind.STRUCT)
_MODULAR = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL}
_LOW_BITS = abstract("low bits")  # the destination of an operand of `trunc`, which may wrap where it is too wide


def translate(scope: Scope, node: s.Node, statuses_first: bool, destination: Type | None) -> d.Expression:
    match node:
        case s.Name() | s.ValueOf() | s.Index() | s.Slice() | s.Field():
            return reference(scope, node, statuses_first, destination)
        case s.Number():
            return _number(scope, node)
        case s.Binary() if destination is _LOW_BITS and node.operator in _MODULAR:
            return _modular(scope, node)
        case s.Binary():
            return _binary(scope, node, statuses_first)
        case s.Unary():
            return _unary(scope, node, statuses_first)
        case s.Bracketed():
            return expression(scope, node.operand, statuses_first, None if destination is _LOW_BITS else destination)
        case s.Truth():
            return d.Literal(BOOLEAN, node.text == "true")
        case s.Application() | s.Resize():
            return _application(scope, node, destination)
        case s.Pre():
            return pre(scope, node)
        case s.TrapValue():
            return trap_value(scope, node)
        case s.String():
            return d.Literal(STRING, node.text[1:-1].replace('""', '"'))
        case s.Bits():
            return operators.vector_literal(node.text)
    assert isinstance(node, s.Table)
    return _table(scope, node, destination)


def _unary(scope: Scope, node: s.Unary, statuses_first: bool) -> d.Expression:
    operand = expression(scope, node.operand, statuses_first and node.operator == "not")
    return operators.unary(scope, node.operator, operand, scope.place(node))


def _binary(scope: Scope, node: s.Binary, statuses_first: bool) -> d.Expression:
    operator, place, static_reads = node.operator, scope.place(node), scope.static_reads
    reads_before = static_reads
    if operator == "#":
        return _exclusive(scope, node, statuses_first)
    statuses_first = statuses_first and operator in _CONNECTIVES
    if operator in ("=", "<>") and scope.linkage.named_types and _takes_its_type(scope, node.left):
        node = replace(node, left=node.right, right=node.left)
    left = expression(scope, node.left, statuses_first)
    if operator in ("and", "or", "=>") and (truth := _decided(scope, left, static_reads)) is not None:
        if truth == (operator == "or"):
            return d.Literal(BOOLEAN, operator != "and")
        return typed(scope, node.right, BOOLEAN, statuses_first)
    static_reads = scope.static_reads
    right = expression(scope, node.right, statuses_first, left.type if left.type.kind in _NAMED else None)
    if operator in ("and", "or") and _decided(scope, right, static_reads) == (operator == "or") and _is_idle_test(left):
        return right
    if operator not in _CONNECTIVES and scope.statuses and left.type != right.type:
        for value, side, other in ((left, node.left, right), (right, node.right, left)):
            if operator != "@" and isinstance(value, d.Read) and value.variable in scope.statuses:
                fitted(scope, value, other.type, side)  # a forgotten `?`
    result = operators.binary(scope, operator, left, right, place)
    if scope.linkage.findings and isinstance(result, d.Apply) and not scope.is_generic and not scope.asserting:
        scope.linkage.findings.comparisons[place._replace(instance=None)].add(_forgone(result))
    return operators.folded(scope, result) if scope.static_reads > reads_before else result


def _takes_its_type(scope: Scope, node: s.Node) -> bool:
    """From the other side of a comparison, as `Idle` and `{1, true}` do. Neither calls the host before that side."""
    if isinstance(node, s.Table):
        return not node.type
    named = isinstance(node, s.Name) and node.text not in scope.names[DATA]
    return named and isinstance(node, s.Name) and bool(enumerations_with(scope, node.text))


def _forgone(e: d.Apply) -> str:
    """Why the types alone decide a comparison, if they do."""
    a, b = e.operands[0].type, e.operands[-1].type
    if e.op not in COMPARISONS or a.kind is not Kind.SIZED or b.kind is not Kind.SIZED:
        return ""
    overlap = [max(a.low, b.low)] if a.low <= b.high and b.low <= a.high else []
    pairs = [(a.low, b.high), (a.high, b.low), *zip(overlap, overlap, strict=True)]
    outcomes = {compute(e.op, BOOLEAN, *pair) for pair in pairs}
    held = " and ".join(f"{each.low} to {each.high}" for each in (a, b) if each.low < each.high) or str(a.low)
    return f"always {str(outcomes.pop()).lower()}, since the types allow only {held}" if len(outcomes) == 1 else ""


def _decided(scope: Scope, test: d.Expression, static_reads: int) -> bool | None:
    """The value of a test that v7 constants settle. What it rules out may make no sense, and is left out."""
    settled = test.type == BOOLEAN and scope.static_reads > static_reads
    return bool(test.value) if settled and isinstance(test, d.Literal) else None


def _is_idle_test(test: d.Expression) -> bool:
    return test.type == BOOLEAN and not any(isinstance(part, d.HostCall) for part in d.subexpressions(test))


def _modular(scope: Scope, node: s.Binary) -> d.Expression:
    left, right = expression(scope, node.left, False, _LOW_BITS), expression(scope, node.right, False, _LOW_BITS)
    types, place = (left.type, right.type), scope.place(node)
    if all(type_.is_whole_number for type_ in types) and any(
        type_.kind is Kind.SIZED and type_.low < type_.high for type_ in types
    ):
        left, right = operators.exactly(scope, left), operators.exactly(scope, right)
        return operators.wrapping(_MODULAR[node.operator], place, left, right)
    return operators.binary(scope, node.operator, left, right, place)


def _operand_destination(function: str, target: Type | None) -> Type | None:
    return _LOW_BITS if function == "trunc" and target and operators.fills_its_bits(target) else None


def _exclusive(scope: Scope, node: s.Node, statuses_first: bool) -> d.Expression:
    """No operand holds together with a later one.

    A # B # C       not (A and B or (A or B) and C)
    """
    place, whole_node, sides = scope.place(node), node, []
    while isinstance(node, s.Binary) and node.operator == "#":
        sides.append(node.right)
        node = node.left
    scope.spend(len(sides) * scope.file.tokens_in(whole_node), whole_node)
    seen = typed(scope, node, BOOLEAN, statuses_first)
    clash: d.Expression | None = None
    values = [typed(scope, side, BOOLEAN, statuses_first) for side in reversed(sides)]
    for value in (seen, *values) if len(values) > 1 else ():
        operators.duplicate(scope, value, 1, whole_node)
    for value in values:
        both = operators.apply(BOOLEAN, Op.AND, place, seen, value)
        clash = operators.apply(BOOLEAN, Op.OR, place, clash, both) if clash else both
        seen = operators.apply(BOOLEAN, Op.OR, place, seen, value)
    assert clash
    return operators.apply(BOOLEAN, Op.NOT, place, clash)


def _application(scope: Scope, node: s.Application | s.Resize, destination: Type | None) -> d.Expression:
    name, place = node.name, scope.place(node)
    if isinstance(node, s.Resize):
        value = whole(scope, node.operand, _operand_destination(name.text, bound(scope, node.bound, False)))
        target = bound(scope, node.bound, functions.resizes_as_signed(value, destination))
        return functions.resized(name.text, value, target, place)
    if name.text not in scope.names[FUNCTION]:
        return _builtin(scope, node, destination)
    entry = scope.find(FUNCTION, name, FunctionEntry)
    values = arguments(scope, node.arguments, entry.parameters, name, entry)
    if not isinstance(entry.target, str):
        return d.HostCall(entry.result, entry.target, tuple(values), place)
    return fitted(scope, operators.applied(scope, entry.target, values, place), entry.result, node)


def _builtin(scope: Scope, node: s.Application, destination: Type | None) -> d.Expression:
    name, nodes, static_reads = node.name.text, node.arguments, scope.static_reads
    if name == "next" and len(nodes) == 1:
        return following(scope, nodes[0])
    if name in ("and", "or", "xor") and len(nodes) == 1 and (dimensions := dimensions_within(scope, nodes[0])):
        elements = pointwise(scope, nodes[0], dimensions)  # or(T) is T[0] or T[1]
        return expression(scope, in_pairs(lambda a, b: s.Binary(node.start, node.end, a, name, b), elements))
    if name in functions.LACKING:
        scope.fail("syntax", f"the `{name}` of Esterel v7 is not supported", node.name)
    if name not in functions.SIGNATURES:
        scope.unknown(FUNCTION, node.name, functions.SIGNATURES)
    takes_bits = functions.SIGNATURES[name] == ["vector"] and len(nodes) == 1
    if takes_bits and (dimensions := dimensions_within(scope, nodes[0])):
        nodes = [s.Table(node.start, node.end, pointwise(scope, nodes[0], dimensions))]  # its elements are the bits
    values = [expression(scope, argument, False, _operand_destination(name, destination)) for argument in nodes[:1]]
    if name == "mux" and len(nodes) == 3 and (truth := _decided(scope, values[0], static_reads)) is not None:
        return expression(scope, nodes[1] if truth else nodes[2], False, destination)
    values += [expression(scope, argument, False, destination if name == "mux" else None) for argument in nodes[1:]]
    return functions.predefined(scope, node, values, destination)


def _table(scope: Scope, node: s.Table, destination: Type | None) -> d.Expression:
    if node.type:
        destination = scope.find(TYPE, node.type, TypeEntry).declared.element
    if destination and destination.fields:
        return _structure(scope, node, destination)
    if is_structure(node):
        if destination:
            scope.fail("type", f"expected `{destination}`, found a structure", node)
        scope.fail("type", "nothing here tells which structure this is", node, help="write its type before the brace")
    return operators.concatenated([expression(scope, item) for item in node.items], scope.place(node))


def _structure(scope: Scope, node: s.Table, type_: Type) -> d.Expression:
    """{x: a, y: b}       with(with(zero.x := a).y := b)"""
    given: dict[StructField, s.Node] = {}
    for position, item in enumerate(node.items):
        if isinstance(item, s.FieldValue):
            field, value = named_field(scope, type_, item.name), item.value
        elif position < len(type_.fields):
            field, value = type_.fields[position], item
        else:
            scope.fail("type", f"`{type_}` has only {len(type_.fields)} fields", item)
        if given.setdefault(field, value) is not value:
            scope.fail("type", f"`{field.name}` is given twice", item)
    if missing := [f"`{field.name}`" for field in type_.fields if field not in given]:
        scope.fail("type", f"this `{type_}` lacks {alternatives(missing, 'and')}", node)
    whole: d.Expression = d.Literal(type_, first_value(type_))
    for field, value in given.items():
        whole = with_whole_field(scope, whole, field, value)
    return whole


def _number(scope: Scope, node: s.Number) -> d.Expression:
    text = node.text.replace("_", "")
    if not text.isdigit() and text[1].lower() not in "xbo":
        return d.Literal(FLOAT, to_single(float(text[:-1]))) if text.endswith("f") else d.Literal(DOUBLE, float(text))
    if len(text.lstrip("0")) > MAX_NUMBER_BITS:
        raise operators.too_wide(MAX_NUMBER_BITS)
    if text.isdigit():
        return operators.numeral(scope, int(number(int(text.lstrip("0") or "0")).value), scope.place(node))
    value, integer = int(text, 0), scope.linkage.integer
    return d.Literal(integer, value) if value <= integer.high else number(value)
