"""The ways of deciding whether a goal can be reached.

Each engine is a function of a System and an EngineContext. It reports to the context as it goes, and returns, or raises
OutOfBudget, when it can do no more. A unit of work is meant to take about a microsecond.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Protocol

from esterel.formal.certificates import ProofChecker
from esterel.formal.system import Instant, Lemma, System, Trace
from esterel.support.budget import UNLIMITED, Budget
from esterel.support.repeats import Repeated

FIRST_ATTEMPT_WORK = 300_000
ATTEMPT_GROWTH = 3
CHECKING_WORK = 5_000_000  # that the check of a proof may take, beyond what its engine has left


class Listener(Protocol):
    def is_open(self, goal: int) -> bool: ...

    def reached(self, goal: int, trace: Trace | Repeated[Instant], engine: str) -> None:
        """The goal holds in some instant of the trace, once those that break the constraint are left out."""

    def unreachable(self, goal: int, engine: str) -> None: ...

    def explored(self, goals: list[int], instants: int) -> None:
        """No run of this length, or shorter, reaches any of the goals."""

    def failed(self, engine: str, cause: str) -> None: ...


class EngineContext:
    """Where an engine learns which goals are open, posts what it finds, and accounts for its work."""

    def __init__(self, listener: Listener, engine: str, budget: Budget) -> None:
        self.budget = budget
        self.wants_traces = True  # if not, a goal that is reached is only given up, and depths say nothing
        self._listener = listener
        self._engine = engine
        self._given_up: set[int] = set()
        self._checker: ProofChecker | None = None
        self._checking = Budget(on_work=budget.on_work)

    def afresh(self) -> EngineContext:
        """For another try, at the goals that this one has given up too."""
        other = copy(self)
        other._given_up = set()
        return other

    def open(self, goals: Iterable[int]) -> list[int]:
        return [goal for goal in goals if self._listener.is_open(goal) and goal not in self._given_up]

    def reached(self, goal: int, trace: Trace | Repeated[Instant]) -> None:
        if not self.wants_traces:
            self.give_up(goal)
        elif self._listener.is_open(goal):
            self._listener.reached(goal, trace, self._engine)

    def fail(self, cause: str) -> None:
        self._listener.failed(self._engine, cause)

    def give_up(self, goal: int) -> None:
        self._given_up.add(goal)

    def unreachable(self, system: System, goals: Iterable[int], more: Sequence[Lemma] = (), depth: int = 0) -> None:
        """The goals count as proved once the system's lemmas, and `more`, have passed `ProofChecker.check`."""
        if self.open(goals := list(goals)):
            assert system.original
            self._checker = self._checker or ProofChecker(system.original, self._checking)
            self._checking.remaining = self.budget.left + CHECKING_WORK
            self._checker.check([*system.lemmas, *more], goals, depth)
            self.checked(goals)

    def checked(self, goals: Iterable[int]) -> None:
        """Reports a proof that has been checked."""
        for goal in self.open(goals):
            self._listener.unreachable(goal, self._engine)

    def explored(self, goals: Iterable[int], instants: int) -> None:
        if self.wants_traces:
            self._listener.explored(self.open(goals), instants)

    def each_goal(self, system: System) -> Iterator[tuple[int, int]]:
        """The open goals in turn, again and again, each with an amount of work that grows."""
        work = FIRST_ATTEMPT_WORK
        while goals := self.open(system.goals):
            for goal in goals:
                if self.open([goal]):
                    yield goal, work if len(goals) > 1 else UNLIMITED
            work *= ATTEMPT_GROWTH

    def attempts(self, system: System, together: bool = True) -> Iterator[tuple[System, int]]:
        """Parts of a system to try, each with the work that it may take, which grows until no goal is left.

        First come all the goals, since they support each other, then each alone, so that a hard one holds up no other.
        """
        work = FIRST_ATTEMPT_WORK
        while goals := self.open(system.goals):
            self.budget.spend(system.size)
            if together or len(goals) == 1:
                yield system.restricted(goals), work if len(goals) > 1 else UNLIMITED
            for goal in goals if len(goals) > 1 else ():
                if self.open([goal]):
                    self.budget.spend(system.size)
                    yield system.restricted([goal]), work
            work *= ATTEMPT_GROWTH
