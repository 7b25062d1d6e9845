"""Random search, guided by coverage. It finds traces that are deep, and proves nothing.

Whenever a latch of the control or of a counter is true for the first time, the state becomes a *waypoint*, from which
later rounds go on. So the way to a timer is found once, and the wait is then tried with many steady inputs. Short
searches by the SAT solver, also from waypoints, pass the tests that need a rare value.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from esterel.formal.engines import EngineContext
from esterel.formal.engines.induction import Unrolling
from esterel.formal.engines.invariants import RandomInputs
from esterel.formal.lockstep import Lockstep, follow, is_long, work_of
from esterel.formal.system import System, Trace
from esterel.logic.aig import Literal
from esterel.support.budget import UNLIMITED

LANES = 256
GROUPS = 8  # of lanes that start a round from one waypoint
ROWS = 64  # the different instants of a round, which come in random order; it divides 256
LENGTHS = (32, 256, 2048, 1 << 14, 1 << 17, 1 << 20, 1 << 22)  # of rounds; each gets an equal share of the work
SOLVING = 0  # stands, among the lengths, for a search by the SAT solver
SOLVED_INSTANTS, SOLVING_WORK = 8, 100_000
SHORT_SEARCH = 200_000  # so much work goes by before the solver or the C code is loaded
PATIENCE = 6_000_000  # the work without a find after which a search that has no limit makes way for the other engines


class _Waypoint(NamedTuple):
    """The `state` follows from the parent's by the `instants`, in the given order."""

    state: Sequence[int]
    parent: _Waypoint | None = None
    instants: Sequence[frozenset[Literal]] = ()
    order: Sequence[int] = ()

    def trace(self) -> Trace:
        trace = self.parent.trace() if self.parent else []
        return trace + list(map(self.instants.__getitem__, self.order))


def simulation(system: System, context: EngineContext) -> None:
    GuidedSearch(system, context).run()


class GuidedSearch:
    def __init__(self, system: System, context: EngineContext) -> None:
        self._system = system
        self._context = context
        self._budget = context.budget
        self._inputs = RandomInputs(system, LANES)
        self._waypoints = [_Waypoint([0] * len(system.latches))]
        self._starts: Counter[tuple[int, int]] = Counter()  # by the length of the round, and the waypoint's index
        self._unseen = {latch: to for latch, to in system.aig.nexts.items() if system.sources[latch].bit < 0}

    def run(self) -> None:
        patience = PATIENCE if self._budget.remaining > UNLIMITED // 2 else UNLIMITED
        spent, idle = dict.fromkeys((*LENGTHS, SOLVING), 0), 0
        while (goals := self._context.open(self._system.goals)) and idle < patience:
            total, before = sum(spent.values()), self._budget.remaining
            length = min([length for length in spent if self._is_due(length, total)], key=spent.__getitem__)
            if length == SOLVING:
                self._solve()
            else:
                self.simulate(length)
            work = before - self._budget.remaining
            spent[length] += work
            idle = idle + work if self._context.open(goals) == goals else 0

    def _is_due(self, length: int, spent: int) -> bool:
        """No round is dearer than all those before it, but for the shortest."""
        if spent < SHORT_SEARCH and (length == SOLVING or is_long(self._system, length)):
            return length == LENGTHS[0]
        return length == LENGTHS[0] or work_of(self._system, length, LANES) <= max(spent, SHORT_SEARCH)

    def _choose_start(self, length: int) -> _Waypoint:
        """The newest of those from which the fewest such rounds have started."""
        index = min(reversed(range(len(self._waypoints))), key=lambda index: self._starts[length, index])
        self._starts[length, index] += 1
        return self._waypoints[index]

    def simulate(self, length: int) -> None:
        """One round. A quarter of the lanes start from reset."""
        system, width = self._system, LANES // GROUPS
        starts = [self._waypoints[0] if n < GROUPS // 4 else self._choose_start(length) for n in range(GROUPS)]
        self._inputs.change_habits()
        rows = [[*self._inputs.draw(), self._inputs.lanes] for _ in range(min(length, ROWS))]
        order = self._inputs.order(length, len(rows))
        self._budget.spend(len(rows) * len(system.inputs) + GROUPS * len(system.latches) // 4)
        runs = Lockstep(system, LANES, rows, order, self._budget)
        group = (1 << width) - 1
        columns = zip(*[start.state for start in starts], strict=True)
        runs.state = [sum([group << width * n for n, bit in enumerate(column) if bit]) for column in columns]

        def waypoint(lane: int) -> _Waypoint:
            self._budget.spend(len(rows) * len(system.inputs) // 8)
            instants = [system.instant([value >> lane & 1 for value in row[:-1]]) for row in rows]
            state = [value >> lane & 1 for value in runs.state]
            return _Waypoint(state, starts[lane // width], instants, order[: runs.instants])

        while goals := self._context.open(system.goals):
            hits = runs.run_until([*map(system.goals.__getitem__, goals), *self._unseen.values()])
            if not hits:
                return
            for goal, lanes in zip(goals, hits, strict=False):
                if lanes and self._context.open([goal]):
                    self._context.reached(goal, waypoint(_first(lanes)).trace())
            for latch, lanes in zip(list(self._unseen), hits[len(goals) :], strict=True):
                if lanes and latch in self._unseen:
                    self._keep(waypoint(_first(lanes)))

    def _keep(self, waypoint: _Waypoint) -> None:
        self._waypoints.append(waypoint)
        for latch, bit in zip(self._system.latches, waypoint.state, strict=True):
            if bit:
                self._unseen.pop(latch, None)

    def _solve(self) -> None:
        """Looks a few instants ahead of a waypoint, for a goal or a latch that has never been true."""
        system, start = self._system, self._choose_start(SOLVING)
        with self._budget.at_most(SOLVING_WORK):
            ahead = Unrolling(system, self._budget, start.state)
            for _ in range(SOLVED_INSTANTS):
                ahead.extend()
                while goals := ahead.find_any(self._context.open(system.goals)):
                    for goal in goals:
                        self._context.reached(goal, start.trace() + ahead.trace())
                following = dict(zip(system.latches, ahead.states[-1], strict=True))
                if ahead.sat.solve([ahead.aig.any_of([following[latch] for latch in self._unseen])]):
                    run = follow(system, trace := ahead.trace())
                    run.state = list(start.state)
                    run.run_until([])
                    self._keep(_Waypoint(run.state, start, trace, range(len(trace))))


def _first(lanes: int) -> int:
    return (lanes & -lanes).bit_length() - 1
