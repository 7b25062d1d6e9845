"""The ways of deciding whether a goal can be reached.

Each engine is a function of a System and an EngineContext. It reports to the context as it goes, and returns, or raises
OutOfBudget, when it can do no more. A unit of work is meant to take about a microsecond.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Protocol

from esterel.formal.system import System, Trace
from esterel.support.budget import UNLIMITED, Budget

FIRST_ATTEMPT_WORK = 1_000_000  # for each goal
ATTEMPT_GROWTH = 3


class Listener(Protocol):
    def is_open(self, goal: int) -> bool: ...

    def reached(self, goal: int, trace: Trace, engine: str) -> None:
        """The goal holds in some instant of the trace, once those that break the constraint are left out."""

    def unreachable(self, goal: int, engine: str) -> None: ...

    def explored(self, goals: list[int], instants: int) -> None:
        """No run of this length, or shorter, reaches any of the goals."""

    def failed(self, engine: str, cause: str) -> None: ...


class EngineContext:
    """Where an engine learns which goals are open, posts what it finds, and accounts for its work."""

    def __init__(self, listener: Listener, engine: str, budget: Budget) -> None:
        self.budget = budget
        self.wants_traces = True  # if not, a goal that is reached is only given up
        self._listener = listener
        self._engine = engine
        self._given_up: set[int] = set()

    def open(self, goals: Iterable[int]) -> list[int]:
        return [goal for goal in goals if self._listener.is_open(goal) and goal not in self._given_up]

    def reached(self, goal: int, trace: Trace) -> None:
        if not self.wants_traces:
            self._given_up.add(goal)
        elif self._listener.is_open(goal):
            self._listener.reached(goal, trace, self._engine)

    def unreachable(self, goals: Iterable[int]) -> None:
        for goal in self.open(goals):
            self._listener.unreachable(goal, self._engine)

    def explored(self, goals: Iterable[int], instants: int) -> None:
        self._listener.explored(self.open(goals), instants)

    def attempts(self, system: System) -> Iterator[tuple[System, int]]:
        """Parts of a system to try, each with the work that it may take, which grows until no goal is left.

        First come all the goals, since they support each other, then each alone, so that a hard one holds up no other.
        """
        work = FIRST_ATTEMPT_WORK
        while goals := self.open(system.goals):
            self.budget.spend(system.size)
            yield system.restricted(goals), work * len(goals) if len(goals) > 1 else UNLIMITED
            for goal in goals if len(goals) > 1 else ():
                if self.open([goal]):
                    self.budget.spend(system.size)
                    yield system.restricted([goal]), work
            work *= ATTEMPT_GROWTH
