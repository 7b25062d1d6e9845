"""Graph algorithms that several stages need."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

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


def topological_order(root: T, successors: Callable[[T], Iterable[T]], stop: T | None = None) -> list[T]:
    """The nodes of an acyclic graph from `root` up to `stop`: each before its successors, the first ones early."""
    order: list[T] = []
    seen = {stop}
    stack = [(root, False)]
    while stack:
        node, finished = stack.pop()
        if finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            for successor in successors(node):
                if successor not in seen:
                    stack.append((successor, False))
    order.reverse()
    return order
