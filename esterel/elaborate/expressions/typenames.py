"""The types that declarations name."""

from __future__ import annotations

from math import prod

from esterel.elaborate.expressions.translation import bound, static
from esterel.elaborate.scope import TYPE, DeclaredType, Scope, TypeEntry
from esterel.ir.types import BOOLEAN, DOUBLE, FLOAT, INTEGER, MAX_WIDTH, STRING, Type, bits, of_width
from esterel.source import MAX_ARRAY_ELEMENTS, MAX_DIMENSIONS, MAX_SIGNAL_ELEMENTS
from esterel.syntax import tree as s

PREDEFINED = {type_.name: type_ for type_ in (INTEGER, BOOLEAN, FLOAT, DOUBLE, STRING)}
_OF_V7 = {"bool": BOOLEAN, "unsigned": of_width(32, False), "signed": of_width(32, True)}


def declared_type(scope: Scope, node: s.TypeName) -> DeclaredType:
    name = node.name.text
    if node.bound:
        if name not in ("unsigned", "signed"):
            scope.fail("type", f"`{name}` takes no size", node, "only `unsigned` and `signed` do")
        base = DeclaredType(bound(scope, node.bound, name == "signed"))
    elif name in scope.names[TYPE]:
        base = scope.find(TYPE, node.name, TypeEntry).declared
    elif known := PREDEFINED.get(name) or _OF_V7.get(name):
        base = DeclaredType(scope.linkage.integer if known == INTEGER else known)
    else:
        scope.unknown(TYPE, node.name, [*PREDEFINED, *_OF_V7])
    if not node.dimensions:
        return base
    outer = tuple(static(scope, size, 1) for size in node.dimensions)
    if base == DeclaredType(BOOLEAN) and outer[-1] <= MAX_WIDTH:
        base, outer = DeclaredType(bits(outer[-1])), outer[:-1]
    return array_of(scope, base, outer, node)


def sizes(scope: Scope, nodes: list[s.Node], limit: int = MAX_ARRAY_ELEMENTS) -> tuple[int, ...]:
    return _checked(scope, tuple(static(scope, node, 1) for node in nodes), limit, nodes[-1])


def array_of(scope: Scope, base: DeclaredType, outer: tuple[int, ...], node: s.Node) -> DeclaredType:
    return DeclaredType(base.element, _checked(scope, outer + base.dimensions, MAX_ARRAY_ELEMENTS, node))


def _checked(scope: Scope, dimensions: tuple[int, ...], limit: int, node: s.Node) -> tuple[int, ...]:
    if len(dimensions) > MAX_DIMENSIONS:
        scope.fail("limit", f"this array has more than {MAX_DIMENSIONS} dimensions", node)
    if prod(dimensions) > limit:
        scope.fail("limit", f"this array has more than {limit:,} elements", node)
    return dimensions


def item_type(scope: Scope, item: s.DataItem) -> DeclaredType:
    assert item.type
    base = declared_type(scope, item.type)
    return array_of(scope, base, sizes(scope, item.dimensions), item) if item.dimensions else base


def carried(scope: Scope, node: s.TypeName, outer: tuple[int, ...]) -> DeclaredType:
    """A signal that carries an array is one signal per element."""
    found = _passed(scope, node)
    return DeclaredType(found.element, _checked(scope, outer + found.dimensions, MAX_SIGNAL_ELEMENTS, node))


def scalar(scope: Scope, node: s.TypeName) -> Type:
    found = _passed(scope, node)
    if found.dimensions:
        scope.fail("type", f"the host cannot take or give an array, such as `{found}`", node)
    return found.element


def _passed(scope: Scope, node: s.TypeName) -> DeclaredType:
    """Only in a variable or a constant does a vector that is too wide become an array."""
    found = declared_type(scope, node)
    if found.dimensions and found.element == BOOLEAN and found.dimensions[-1] > MAX_WIDTH:
        scope.fail("limit", f"a bit vector has at most {MAX_WIDTH} bits", node)
    return found


def table_items(scope: Scope, node: s.Node, dimensions: tuple[int, ...]) -> list[s.Node]:
    """The items of `{...}`, flattened."""
    if not dimensions:
        return [node]
    if not isinstance(node, s.Table) or len(node.items) != dimensions[0]:
        scope.fail("type", f"expected {dimensions[0]} values between braces", node)
    return [leaf for item in node.items for leaf in table_items(scope, item, dimensions[1:])]
