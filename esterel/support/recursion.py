"""Room for walks that recurse once per level of nesting."""

from __future__ import annotations

import math
import sys
from _thread import allocate_lock
from collections.abc import Iterable
from contextlib import ContextDecorator

FRAMES = 200_000
SHALLOW_LEVELS = 80  # at a few frames each, they take a small part of Python's usual 1,000
SMALL_WIDTH = 2_000  # nodes on one level


class _DeepRecursion(ContextDecorator):
    """Raises Python's recursion limit, and puts it back when the last thread that needs it has left.

    Only plain Python calls may go this deep: recursion through C (generators, `==`, caches) would crash.
    """

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._users = 0
        self._callers_limit = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._callers_limit = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._callers_limit, FRAMES))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                sys.setrecursionlimit(self._callers_limit)


deep_recursion = _DeepRecursion()


def depth_of(root: object, limit: int, max_width: float = math.inf) -> int:
    """The levels of a structure of records and tuples; `limit` if it has that many, or one of more than `max_width`."""
    level = [root]
    for depth in range(limit):
        if not 0 < len(level) <= max_width:
            return limit if level else depth
        level = list({id(part): part for node in level for part in _parts(node)}.values())
    return limit


def is_small(root: object) -> bool:
    """Then a walk needs no room, and would feel the cost of making it."""
    return depth_of(root, SHALLOW_LEVELS, SMALL_WIDTH) < SHALLOW_LEVELS


def _parts(node: object) -> Iterable[object]:
    return node if isinstance(node, tuple) else [getattr(node, name) for name in getattr(node, "__match_args__", ())]
