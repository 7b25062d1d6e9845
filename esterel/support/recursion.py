"""Room for walks that recurse once per level of nesting."""

from __future__ import annotations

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


def is_small(root: object) -> bool:
    """Is this a tree of records and tuples whose walk needs no room, and would feel the cost of making it?"""
    level = [root]
    for _ in range(SHALLOW_LEVELS):
        level = [part for node in level for part in _parts(node)]
        if not 0 < len(level) <= SMALL_WIDTH:
            break
    return not level


def _parts(node: object) -> Iterable[object]:
    return node if isinstance(node, tuple) else [getattr(node, name) for name in getattr(node, "__match_args__", ())]
