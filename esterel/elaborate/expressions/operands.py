"""Asks for an expression of some type or kind. Each function raises Abandoned once it has reported an error.

`translation.py` and `references.py` translate the nodes, and come back here for their operands.

A status in an expression becomes the Read of a hidden boolean variable, which `scope.statuses` maps to the
condition that it stands for. `statuses.py` then turns the whole into a condition, or sets the variables.
"""

from __future__ import annotations

from esterel.elaborate.expressions import operators
from esterel.elaborate.expressions.operators import literal_value
from esterel.elaborate.library import Abandoned, Mistake
from esterel.elaborate.scope import Scope
from esterel.ir.kernel import data as d
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type, of_width
from esterel.syntax import tree as s


def expression(
    scope: Scope, node: s.Node, statuses_first: bool = False, destination: Type | None = None
) -> d.Expression:
    """With `statuses_first`, as after `present` and `await`, a name that is both a signal and data is the signal."""
    linkage = scope.linkage
    linkage.nesting += 1
    try:
        if linkage.nesting > linkage.deepest:
            scope.reach(linkage.nesting, node)
        value = linkage.translate(scope, node, statuses_first, destination)
        if value.type.kind is Kind.BITS:
            linkage.widest_vector = max(linkage.widest_vector, value.type.width)
        return value
    except Mistake as mistake:
        scope.blame(mistake, node)
    finally:
        linkage.nesting -= 1


def fitted(scope: Scope, value: d.Expression, type_: Type, node: s.Node) -> d.Expression:
    if value.type == type_:
        return value
    if type_.kind is Kind.BITS and value.type == BOOLEAN and isinstance(value, d.Literal):  # it fills, as in any array
        return d.Literal(type_, type_.high if value.value else 0)
    if type_.kind is Kind.BITS and value.type == BOOLEAN and type_.is_aggregate:
        return d.Apply(type_, Op.CHOOSE, (value, d.Literal(type_, type_.high), d.Literal(type_, 0)), scope.place(node))
    if isinstance(value, d.Read) and value.variable in scope.statuses and isinstance(node, s.Name):
        label = f"this is the status of a signal; its value is `?{node.text}`"
        scope.fail("type", f"expected `{type_}`, found `boolean`", node, label)
    try:
        return operators.converted(scope, value, type_, scope.place(node))
    except Mistake as mistake:
        scope.blame(mistake, node)


def whole(scope: Scope, node: s.Node, destination: Type | None = None) -> d.Expression:
    value = expression(scope, node, False, destination)
    if not value.type.is_whole_number:
        label = "`enum2u(...)` gives its code" if value.type.enumerators else ""
        scope.fail("type", f"expected a whole number, found `{value.type}`", node, label)
    return operators.exactly(scope, value)


def static(scope: Scope, node: s.Node, least: int = 0) -> int:
    """A number that must be known at compile time."""
    scope.has_sizes = True
    value = whole(scope, node)
    known = literal_value(value)
    if known is None:
        missing = [part.constant for part in d.subexpressions(value) if isinstance(part, d.HostConstant)]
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
        type_ = operators.of_bound(static(scope, node, 1), signed)
    if type_.width > MAX_WIDTH:
        scope.fail("limit", f"a number has at most {MAX_WIDTH} bits", node)
    return type_
