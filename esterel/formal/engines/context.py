"""Where an engine learns which goals are open, posts what it finds, and accounts for its work."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from esterel.formal.system import System, Trace

UNLIMITED = 1 << 60
FIRST_EFFORT = 1_000_000


class Spent(Exception):
    """The work or the time that was allowed is over."""


class Listener(Protocol):
    def is_open(self, goal: int) -> bool: ...

    def reached(self, goal: int, trace: Trace, engine: str) -> None:
        """The goal holds in some instant of the trace, once those that break the constraint are left out."""

    def unreachable(self, goal: int, engine: str) -> None: ...

    def explored(self, goals: list[int], instants: int) -> None:
        """No run of this length, or shorter, reaches any of the goals."""


class Board:
    """A unit of work is meant to take about a microsecond."""

    def __init__(self, listener: Listener, engine: str, work: int = UNLIMITED, deadline: float = math.inf) -> None:
        self._listener = listener
        self._engine = engine
        self._deadline = deadline
        self.remaining = work
        self.wants_runs = True  # if not, a goal that is reached is only given up
        self._given_up: set[int] = set()

    def open(self, goals: Iterable[int]) -> list[int]:
        return [goal for goal in goals if self._listener.is_open(goal) and goal not in self._given_up]

    def reached(self, goal: int, trace: Trace) -> None:
        if not self.wants_runs:
            self._given_up.add(goal)
        elif self._listener.is_open(goal):
            self._listener.reached(goal, trace, self._engine)

    def unreachable(self, goals: Iterable[int]) -> None:
        for goal in self.open(goals):
            self._listener.unreachable(goal, self._engine)

    def explored(self, goals: Iterable[int], instants: int) -> None:
        self._listener.explored(self.open(goals), instants)

    def spend(self, work: int) -> None:
        self.remaining -= work
        if self.remaining < 0 or time.monotonic() > self._deadline:
            raise Spent

    @contextmanager
    def at_most(self, work: int) -> Iterator[None]:
        """Ends the block quietly once it has done this much work."""
        reserved = max(0, self.remaining - work)
        self.remaining -= reserved
        with suppress(Spent):
            yield
        self.remaining += reserved
        self.spend(0)

    def attempts(self, system: System) -> Iterator[tuple[System, int]]:
        """Parts of a system to try, each with an effort: all the goals, since they support each other, then each
        alone, so that a hard one holds up no other. The efforts grow until no goal is left.
        """
        effort = FIRST_EFFORT
        while goals := self.open(system.goals):
            self.spend(system.size)
            yield system.restricted(goals), effort * len(goals) if len(goals) > 1 else UNLIMITED
            for goal in goals if len(goals) > 1 else ():
                if self.open([goal]):
                    self.spend(system.size)
                    yield system.restricted([goal]), effort
            effort *= 3
