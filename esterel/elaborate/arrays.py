"""Elements of arrays. Signals and constants are separate objects, so a computed index chooses among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from esterel.elaborate import numbers
from esterel.elaborate.library import Mistake
from esterel.elaborate.numbers import literal_value, number
from esterel.elaborate.scope import Scope
from esterel.ir.kernel.conditions import Condition, Holds, conjunction, disjunction
from esterel.ir.kernel.data import Apply, Expression, HostCall, Literal, subexpressions
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, sized
from esterel.source import Place
from esterel.syntax import tree as s

T = TypeVar("T")
R = TypeVar("R")
TOKENS_PER_CHOICE = 4


def selectors(node: s.Node) -> tuple[s.Node, list[s.Index | s.Slice]]:
    """Takes `a[i][j]` apart."""
    found: list[s.Index | s.Slice] = []
    while isinstance(node, (s.Index, s.Slice)):
        found.append(node)
        node = node.base
    return node, found[::-1]


def within(index: Expression, size: int, place: Place) -> Expression:
    known = literal_value(index)
    if known is None:
        return numbers.narrowed(index, sized(0, size - 1), place)
    if not 0 <= known < size:
        raise Mistake(f"index {known} is out of range: the indices are 0 to {size - 1}")
    return number(known)


def flattened(outer: Expression, size: int, inner: Expression, place: Place) -> Expression:
    return numbers.exact(Op.ADD, place, numbers.exact(Op.MUL, place, outer, number(size)), inner)


def duplicate(scope: Scope, value: Expression, copies: int, node: s.Node) -> None:
    """Accounts for an operand that the translation evaluates several times."""
    parts = list(subexpressions(value))
    if any(isinstance(part, HostCall) for part in parts):
        scope.fail("type", "a host function cannot be called here", node, help="keep its result in a variable")
    scope.spend(copies * (len(parts) + TOKENS_PER_CHOICE), node)


def choose(
    scope: Scope,
    items: Sequence[T],
    index: Expression,
    node: s.Node,
    leaf: Callable[[T], R],
    fork: Callable[[Expression, R, R], R],
) -> R:
    """A balanced tree of tests on the index."""
    if isinstance(index, Literal):
        return leaf(items[int(index.value)])
    place, first, last = scope.place(node), index.type.low, index.type.high
    duplicate(scope, index, last - first + 1, node)

    def among(low: int, high: int) -> R:
        if low == high:
            return leaf(items[low])
        middle = (low + high) // 2
        return fork(_compared(Op.LE, index, middle, place), among(low, middle), among(middle + 1, high))

    if first == last:  # the index must still be checked
        return fork(_compared(Op.EQ, index, first, place), leaf(items[first]), leaf(items[first]))
    return among(first, last)


def choose_value(
    scope: Scope, items: Sequence[T], index: Expression, node: s.Node, leaf: Callable[[T], Expression]
) -> Expression:
    place = scope.place(node)
    return choose(scope, items, index, node, leaf, lambda test, a, b: Apply(a.type, Op.CHOOSE, (test, a, b), place))


def choose_condition(
    scope: Scope, items: Sequence[T], index: Expression, node: s.Node, leaf: Callable[[T], Condition]
) -> Condition:
    if isinstance(index, Literal):
        return leaf(items[int(index.value)])
    place, positions = scope.place(node), range(index.type.low, index.type.high + 1)
    duplicate(scope, index, len(positions), node)
    return disjunction(
        conjunction([Holds(_compared(Op.EQ, index, position, place), place), leaf(items[position])])
        for position in positions
    )


def _compared(op: Op, index: Expression, position: int, place: Place) -> Expression:
    return Apply(BOOLEAN, op, (index, number(position)), place)
