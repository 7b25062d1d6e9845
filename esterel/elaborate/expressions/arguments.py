"""Asks for a value of a given type, which may be an array: for a destination, or for the host."""

from __future__ import annotations

from math import prod

from esterel.elaborate.expressions.arrays import is_structure, open_dimensions, pointwise
from esterel.elaborate.expressions.operands import expression, fitted
from esterel.elaborate.expressions.operators import duplicate
from esterel.elaborate.scope import DATA, Entry, Scope, VariableEntry
from esterel.ir.kernel import data as d
from esterel.ir.types import Kind, Type
from esterel.syntax import tree as s


def typed(scope: Scope, node: s.Node, type_: Type, statuses_first: bool = False) -> d.Expression:
    if type_.element:
        return array_argument(scope, node, type_)
    if type_.kind is Kind.BITS and open_dimensions(scope, node) == (type_.width,):  # its elements are the bits
        node = s.Table(node.start, node.end, pointwise(scope, node, (type_.width,)))
    return fitted(scope, expression(scope, node, statuses_first, type_), type_, node)


def array_argument(scope: Scope, node: s.Node, type_: Type) -> d.Read:
    """An array goes to the host as a whole variable. Any other is first copied to one: see `Operands`."""
    assert type_.element
    entry, place = scope.names[DATA].get(node.text) if isinstance(node, s.Name) else None, scope.place(node)
    if isinstance(entry, VariableEntry) and isinstance(node, s.Name):
        scope.note_use(node, entry.place)
        if entry.variable.type != type_:
            scope.fail("type", f"expected `{type_}`, found `{entry.declared}`", node, see=[entry.place])
        scope.linkage.sharing.read(entry.variable, place)
        return d.Read(type_, entry.variable, place)
    is_list = isinstance(node, s.Table) and not is_structure(node)
    dimensions = (type_.length,) if is_list else open_dimensions(scope, node)
    if not dimensions or prod(dimensions) != type_.length:
        found = f"one of {prod(dimensions)} elements" if dimensions else f"`{expression(scope, node).type}`"
        scope.fail("type", f"expected `{type_}`, found {found}", node)
    copy = d.Variable("copy", type_, place, None, True)
    elements = [typed(scope, item, type_.element) for item in pointwise(scope, node, dimensions)]
    for element in elements:
        duplicate(scope, element, 1, node)
    scope.copies[copy] = node, elements
    return d.Read(type_, copy, place)


def arguments(
    scope: Scope, nodes: list[s.Node], types: tuple[Type, ...], name: s.Name, entry: Entry
) -> list[d.Expression]:
    check_count(scope, "argument", len(nodes), len(types), name, entry)
    values = []
    for node, type_ in zip(nodes, types, strict=True):
        values.append(typed(scope, node, type_))
    return values


def check_count(scope: Scope, noun: str, given: int, wanted: int, name: s.Name, entry: Entry) -> None:
    if given != wanted:
        message = f"`{name.text}` takes {wanted} {noun}{'s' * (wanted != 1)}, but is given {given}"
        scope.fail("type", message, name, see=[entry.place])
