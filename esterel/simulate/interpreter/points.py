"""Where control stands in a statement, between two instants or in the middle of one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from esterel.ir.kernel.conditions import Holds
from esterel.ir.kernel.terms import Label, Statement
from esterel.support.record import record

# Completion codes. UNFINISHED is that of a statement that has yet to finish the current instant.
UNFINISHED, ENDED, PAUSED = -1, 0, 1

BODY = 0  # the `part` of a trap or an abortion until a handler starts


def exit_code(label: Label) -> int:
    return (1 << 28) - label.depth


@record
class Point:
    """Never changed once made. So a frozen statement keeps its point, and a discarded one leaves nothing behind.

    A loop has no point of its own: it uses that of its body.
    """

    statement: Statement | None
    inner: Point  # in the child that has control
    part: int = 0  # that child's index in `children(statement)`
    data: tuple[Any, ...] = ()  # counters, the values of variables, or the Memory of each signal
    threads: tuple[tuple[Statement, int, Point], ...] = ()  # a parallel's live branches, with their codes
    # The rest is set only in the middle of an instant.
    first: bool = False  # the statement is in its first instant
    passed: int = 0  # how many of its own tests or entry actions are behind it
    code: int = UNFINISHED  # of the body, for a statement that tests after it
    before: Point | None = None  # where a weakly suspended body goes back to
    answers: Mapping[Holds, bool] = MappingProxyType({})  # the data tests already made for a blocked condition


# Any statement that is about to start, and so all its children too.
START = Point(None, None, first=True)  # type: ignore[arg-type]
START.inner = START


def walk(root: Point) -> Iterator[Point]:
    """The points of the statements that have started, parents first, in the order of the text."""
    stack = [root]
    while stack:
        point = stack.pop()
        if point is not START:
            yield point
            stack.append(point.inner)
            stack += [inner for _, _, inner in reversed(point.threads)]
