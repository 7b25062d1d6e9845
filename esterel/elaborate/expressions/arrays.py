"""Arrays that are named as a whole, rewritten as the text of each element: `I and not J` is `I[0] and not J[0]`..."""

from __future__ import annotations

from itertools import product
from math import prod

from esterel.elaborate.expressions.operands import static
from esterel.elaborate.scope import DATA, SIGNAL, ConstantEntry, MemoryEntry, Scope, SignalEntry, VariableEntry
from esterel.ir.types import BOOLEAN
from esterel.support.record import replace
from esterel.syntax import tree as s


def open_dimensions(scope: Scope, node: s.Node) -> tuple[int, ...]:
    """Those that a name has left after its indices and fields. Any other expression has none."""
    root, selectors = scope.selectors(node.operand if isinstance(node, s.Pre) else node)
    entry = None
    if isinstance(root, s.ValueOf):
        entry = scope.names[SIGNAL].get(root.name.text)
    elif isinstance(root, s.Name):
        entry = scope.names[DATA].get(root.text) or scope.names[SIGNAL].get(root.text)
        if isinstance(entry, SignalEntry) and entry.has_one_status:
            return ()
    if isinstance(entry, VariableEntry):
        type_, dimensions = entry.declared
    elif isinstance(entry, ConstantEntry):
        type_, dimensions = entry.values[0].type, entry.dimensions
    elif isinstance(entry, MemoryEntry) and isinstance(root, s.ValueOf):
        type_, dimensions = entry.memory.element, entry.memory.dimensions
    elif isinstance(entry, SignalEntry):
        type_, dimensions = entry.type or BOOLEAN, entry.dimensions
    else:
        return ()
    for selector in selectors:
        if isinstance(selector, s.Slice) and dimensions and selector is selectors[-1]:
            return (slice_length(scope, selector), *dimensions[1:])
        named = [field for field in type_.fields if isinstance(selector, s.Field) and field.name == selector.name.text]
        type_, dimensions = (named[0].type, named[0].dimensions) if named else (type_, dimensions[1:])
    return dimensions


def slice_length(scope: Scope, node: s.Slice) -> int:
    """Where the text gives it apart from the position, that may be computed: `[i +: 4]` or `[i..i + 3]`."""

    def words(part: s.Node) -> str:
        return "".join(scope.file.source.text[part.start : part.end].split())

    if node.counted:
        return static(scope, node.high, 1)
    if isinstance(node.high, s.Binary) and node.high.operator == "+" and words(node.high.left) == words(node.low):
        return static(scope, node.high.right) + 1
    low, high = static(scope, node.low), static(scope, node.high)
    if low > high:
        scope.fail("type", "a slice goes from its low index to its high one", node, f"write `[{high}..{low}]`")
    return high - low + 1


def dimensions_within(scope: Scope, node: s.Node) -> tuple[int, ...]:
    """Those of the first array that operators join in this expression."""
    pending = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, (s.Binary, s.Unary, s.Bracketed)):
            pending += reversed(s.children(part))
        elif dimensions := open_dimensions(scope, part):
            return dimensions
    return ()


def indexed(node: s.Node, dimensions: tuple[int, ...]) -> list[s.Node]:
    """`T[0][0]`, `T[0][1]`..."""
    found = []
    for indices in product(*map(range, dimensions)):
        element = node
        for index in indices:
            position: s.Node = s.Number(node.start, node.end, str(index))
            if isinstance(element, s.Slice):  # a[i..j][1] is a[i + 1]
                position = s.Binary(node.start, node.end, element.low, "+", position) if index else element.low
                element = element.base
            element = s.Index(node.start, node.end, element, position)
        found.append(element)
    return found


def pointwise(scope: Scope, node: s.Node, dimensions: tuple[int, ...]) -> list[s.Node]:
    """The value of each element of an array of these dimensions. What is no array is the same for all."""
    if isinstance(node, s.Table) and not is_structure(node):
        return table_items(scope, node, dimensions)
    scope.spend(prod(dimensions) * scope.file.tokens_in(node), node)
    return _spread(scope, node, dimensions, scope.linkage.nesting)


def _spread(scope: Scope, node: s.Node, dimensions: tuple[int, ...], depth: int) -> list[s.Node]:
    def spread(operand: s.Node) -> list[s.Node]:
        return _spread(scope, operand, dimensions, depth + 1)

    scope.reach(depth, node)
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


def is_structure(node: s.Table) -> bool:
    """Does the literal say so itself?"""
    return bool(node.type) or isinstance(node.items[0], s.FieldValue)


def table_items(scope: Scope, node: s.Node, dimensions: tuple[int, ...]) -> list[s.Node]:
    """The items of `{...}`, flattened."""
    if not dimensions:
        return [node]
    if not isinstance(node, s.Table) or is_structure(node) or len(node.items) != dimensions[0]:
        scope.fail("type", f"expected {dimensions[0]} values between braces", node)
    return [leaf for item in node.items for leaf in table_items(scope, item, dimensions[1:])]
