"""Arrays that are named as a whole, rewritten as the text of each element: `I and not J` is `I[0] and not J[0]`..."""

from __future__ import annotations

from itertools import product
from math import prod

from esterel.elaborate import arrays, shapes
from esterel.elaborate.entries import ConstantEntry, SignalEntry, VariableEntry
from esterel.elaborate.scope import DATA, SIGNAL, Scope
from esterel.source import MAX_NESTING
from esterel.support.record import replace
from esterel.syntax import tree as s


def open_dimensions(scope: Scope, node: s.Node) -> tuple[int, ...]:
    """Those that a name has left after its indices. Any other expression has none."""
    root, selectors = arrays.selectors(node.operand if isinstance(node, s.Pre) else node)
    entry = None
    if isinstance(root, s.ValueOf):
        entry = scope.names[SIGNAL].get(root.name.text)
    elif isinstance(root, s.Name):
        entry = scope.names[DATA].get(root.text) or scope.names[SIGNAL].get(root.text)
        if isinstance(entry, SignalEntry) and entry.has_one_status:
            return ()
    if isinstance(entry, VariableEntry):
        return entry.shape.dimensions[len(selectors) :]
    return entry.dimensions[len(selectors) :] if isinstance(entry, (ConstantEntry, SignalEntry)) else ()


def indexed(node: s.Node, dimensions: tuple[int, ...]) -> list[s.Node]:
    """`T[0][0]`, `T[0][1]`..."""
    found = []
    for indices in product(*map(range, dimensions)):
        element = node
        for index in indices:
            element = s.Index(node.start, node.end, element, s.Number(node.start, node.end, str(index)))
        found.append(element)
    return found


def elements(scope: Scope, node: s.Node, dimensions: tuple[int, ...]) -> list[s.Node]:
    """The value of each element of an array of these dimensions. What is no array is the same for all."""
    if isinstance(node, s.Table):
        return shapes.elements(scope, node, dimensions)
    scope.spend(prod(dimensions) * scope.file.tokens_in(node), node)
    return _spread(scope, node, dimensions, scope.linkage.nesting)


def _spread(scope: Scope, node: s.Node, dimensions: tuple[int, ...], depth: int) -> list[s.Node]:
    def spread(operand: s.Node) -> list[s.Node]:
        return _spread(scope, operand, dimensions, depth + 1)

    if depth > MAX_NESTING:
        raise scope.too_deep(node)
    match node:
        case s.Unary() | s.Bracketed() | s.Pre() | s.Resize():
            return [replace(node, operand=operand) for operand in spread(node.operand)]
        case s.Binary():
            return [replace(node, left=a, right=b) for a, b in zip(spread(node.left), spread(node.right), strict=True)]
        case s.Application() if node.arguments:
            columns = [spread(argument) for argument in node.arguments]
            return [replace(node, arguments=list(row)) for row in zip(*columns, strict=True)]
    found = open_dimensions(scope, node)
    if found and found != dimensions:
        wanted, given = (" by ".join(map(str, each)) for each in (dimensions, found))
        scope.fail("type", f"expected an array of {wanted} elements, found one of {given}", node)
    return indexed(node, dimensions) if found else [node] * prod(dimensions)
