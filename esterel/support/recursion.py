"""Room for walks that recurse once per level of nesting."""

import sys

FRAMES = 200_000


def allow_deep_recursion() -> None:
    """Only plain Python calls may go this deep: recursion through C (generators, `==`, caches) would crash."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), FRAMES))
