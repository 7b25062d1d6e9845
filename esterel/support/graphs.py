"""Graph algorithms that several stages need."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


def strong_components(roots: Iterable[T], reads: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """Tarjan's algorithm. Each component comes after those that it reads."""
    finished = 1 << 60
    lowest: dict[T, int] = {}
    waiting: list[T] = []
    components = []
    for root in roots:
        if root in lowest:
            continue
        lowest[root] = 0
        waiting.append(root)
        path: list[tuple[T, int, Iterator[T]]] = [(root, 0, iter(reads(root)))]
        while path:
            node, position, sources = path[-1]
            for source in sources:
                if source not in lowest:
                    lowest[source] = len(waiting)
                    path.append((source, len(waiting), iter(reads(source))))
                    waiting.append(source)
                    break
                if lowest[source] < lowest[node]:
                    lowest[node] = lowest[source]
            else:
                path.pop()
                if lowest[node] == position:
                    components.append(waiting[position:])
                    del waiting[position:]
                    for member in components[-1]:
                        lowest[member] = finished
                elif lowest[node] < lowest[path[-1][0]]:
                    lowest[path[-1][0]] = lowest[node]
    return components


def cone(roots: Iterable[T], reads: Callable[[T], Iterable[T]], known: Container[T | None] = ()) -> list[T]:
    """The roots and all that they read, directly or not. The walk neither lists `known` nodes nor goes behind them.

    Each node comes after those that it reads, unless they are on a cycle with it.
    """
    order: list[T] = []
    seen: set[T] = set()
    path: list[T] = []
    stack: list[Any] = [*roots][::-1]  # `path` itself stands there for the end of what its last node reads
    while stack:
        node = stack.pop()
        if node is path:
            order.append(path.pop())
        elif node not in seen and node not in known:
            seen.add(node)
            path.append(node)
            stack.append(path)
            stack += reads(node)
    return order


def topological_order(root: T, successors: Callable[[T], Iterable[T]], stop: T | None = None) -> list[T]:
    """The nodes of an acyclic graph from `root` up to `stop`: each before its successors, the first ones early."""
    return cone([root], successors, {stop})[::-1]


def in_pairs(combine: Callable[[T, T], T], items: list[T]) -> T:
    """Combines one or more items as a balanced tree, neighbours first."""
    while len(items) > 1:
        paired = [combine(items[n], items[n + 1]) for n in range(0, len(items) - 1, 2)]
        items = paired + items[2 * len(paired) :]
    return items[0]
