"""Asks for an expression of some type or kind. Each function raises Abandoned once it has reported an error.

`formulas.py` and `references.py` translate the nodes, and come back here for their operands.

A status in an expression becomes the Read of a hidden boolean variable, which `scope.statuses` maps to the
condition that it stands for. `statuses.py` then turns the whole into a condition, or sets the variables.
"""

from __future__ import annotations

from esterel.elaborate import numbers, operators
from esterel.elaborate.entries import Entry
from esterel.elaborate.library import Abandoned, Mistake
from esterel.elaborate.numbers import literal_value
from esterel.elaborate.scope import Scope
from esterel.ir.kernel.data import Expression, HostConstant, Literal, Read
from esterel.ir.kernel.data import subexpressions as parts_of
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type, of_width
from esterel.source import MAX_NESTING
from esterel.syntax import tree as s


def expression(scope: Scope, node: s.Node, statuses_first: bool = False, destination: Type | None = None) -> Expression:
    """With `statuses_first`, as after `present` and `await`, a name that is both a signal and data is the signal."""
    linkage = scope.linkage
    linkage.nesting += 1
    try:
        if linkage.nesting > MAX_NESTING:
            raise scope.too_deep(node)
        return linkage.translate(scope, node, statuses_first, destination)
    except Mistake as mistake:
        scope.blame(mistake, node)
    finally:
        linkage.nesting -= 1


def typed(scope: Scope, node: s.Node, type_: Type, statuses_first: bool = False) -> Expression:
    return fitted(scope, expression(scope, node, statuses_first, type_), type_, node)


def fitted(scope: Scope, value: Expression, type_: Type, node: s.Node) -> Expression:
    if value.type == type_:
        return value
    if type_.kind is Kind.BITS and value.type == BOOLEAN and isinstance(value, Literal):  # it fills, as in any array
        return Literal(type_, type_.high if value.value else 0)
    if isinstance(value, Read) and value.variable in scope.statuses and isinstance(node, s.Name):
        label = f"this is the status of a signal; its value is `?{node.text}`"
        scope.fail("type", f"expected `{type_}`, found `boolean`", node, label)
    try:
        return operators.converted(scope, value, type_, scope.place(node))
    except Mistake as mistake:
        scope.blame(mistake, node)


def whole(scope: Scope, node: s.Node, destination: Type | None = None) -> Expression:
    value = expression(scope, node, False, destination)
    if not numbers.is_number(value.type):
        scope.fail("type", f"expected a whole number, found `{value.type}`", node)
    return operators.exactly(scope, value)


def static(scope: Scope, node: s.Node, least: int = 0) -> int:
    """A number that must be known at compile time."""
    scope.has_sizes = True
    value = whole(scope, node)
    known = literal_value(value)
    if known is None:
        missing = [part.constant for part in parts_of(value) if isinstance(part, HostConstant)]
        if not missing:
            scope.fail("type", "this must be known at compile time", node)
        if scope.linkage.expands:  # on its own, a generic unit is checked as far as it can be
            name, place = missing[0].name, missing[0].place
            help = f"give it one in its declaration, or with `run ... [constant 8 / {name}]`"
            scope.fail_once("type", f"this needs a value for the constant `{name}`", node, place, help)
        raise Abandoned
    if known < least:
        scope.fail("type", f"this must be at least {least}, but it is {known}", node)
    return known


def bound(scope: Scope, node: s.Node, signed: bool) -> Type:
    """The range that `<N>` or `<[bits]>` stands for."""
    if isinstance(node, s.Bracketed):
        type_ = of_width(min(static(scope, node.operand, 1), MAX_WIDTH + 1), signed)
    else:
        type_ = numbers.of_bound(static(scope, node, 1), signed)
    if type_.width > MAX_WIDTH:
        scope.fail("limit", f"a number has at most {MAX_WIDTH} bits", node)
    return type_


def arguments(
    scope: Scope, nodes: list[s.Node], types: tuple[Type, ...], name: s.Name, entry: Entry
) -> list[Expression]:
    check_count(scope, "argument", len(nodes), len(types), name, entry)
    values = []
    for node, type_ in zip(nodes, types, strict=True):
        values.append(typed(scope, node, type_))
    return values


def check_count(scope: Scope, noun: str, given: int, wanted: int, name: s.Name, entry: Entry) -> None:
    if given != wanted:
        message = f"`{name.text}` takes {wanted} {noun}{'s' * (wanted != 1)}, but is given {given}"
        scope.fail("type", message, name, see=[entry.place])
