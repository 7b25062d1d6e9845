"""A SAT solver over the literals of a graph, and the unrolling of a system into one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pysolvers
from pysat.solvers import Solver

from esterel.formal.engines.context import Board
from esterel.formal.system import System, Trace
from esterel.logic.aig import FALSE, TRUE, Aig, Literal

FOR_HARD_QUERIES = "cadical195"
FOR_MANY_QUERIES = "minisat22"
CONFLICTS_AT_A_TIME = 20_000  # then the board is consulted


class Sat:
    """Encodes each gate when it is first needed."""

    def __init__(self, aig: Aig, board: Board, name: str = FOR_MANY_QUERIES) -> None:
        self.aig = aig
        self._board = board
        self._solver = Solver(name=name, bootstrap_with=[[-1]])
        self._numbers = {FALSE: 1, TRUE: -1}
        self._propagations = 0
        self._model: list[int] | None = None

    def _number(self, literal: Literal) -> int:
        numbers = self._numbers
        if literal not in numbers:
            fanins, add, known = self.aig.fanins, self._solver.solver.add_clause, len(numbers)
            stack = [literal & ~1]
            while stack:
                top = stack.pop()
                if top in numbers:
                    continue
                own = len(numbers) // 2 + 1
                if fanins[top >> 1]:
                    a, b = fanins[top >> 1]
                    if a not in numbers or b not in numbers:
                        stack += top, a & ~1, b & ~1
                        continue
                    add((-own, numbers[a]))
                    add((-own, numbers[b]))
                    add((own, -numbers[a], -numbers[b]))
                numbers[top], numbers[top ^ 1] = own, -own
            self._board.spend(2 * (len(numbers) - known))
        return numbers[literal]

    def encode(self, literals: Iterable[Literal]) -> None:
        """Makes sure that later solutions give their values."""
        for literal in literals:
            self._number(literal)

    def require(self, *clause: Literal) -> None:
        """At least one of these holds, from now on."""
        self._solver.add_clause([self._number(literal) for literal in clause])

    def solve(self, assumptions: Sequence[Literal] = ()) -> bool:
        numbers = [self._number(literal) for literal in assumptions]
        self._model = None
        size = len(self._numbers)
        while True:
            self._solver.conf_budget(min(CONFLICTS_AT_A_TIME, 10 + self._board.remaining // (30 + size // 100)))
            try:
                outcome = self._solver.solve_limited(numbers)
            except pysolvers.error:  # its way of reporting Ctrl-C
                raise KeyboardInterrupt from None
            before, self._propagations = self._propagations, self._solver.accum_stats()["propagations"]
            self._board.spend(20 + len(numbers) // 4 + (self._propagations - before) // 6)
            if outcome is not None:
                return bool(outcome)

    def values(self, literals: Iterable[Literal]) -> list[bool]:
        """In the last solution. An input that nothing reads is false."""
        if self._model is None:
            self._model = self._solver.get_model()
        model, known = self._model, len(self._model)
        numbers = [self._numbers.get(literal, -1 if literal & 1 else 1) for literal in literals]
        return [model[abs(number) - 1] == number if abs(number) <= known else number < 0 for number in numbers]

    def needed(self, assumptions: Iterable[Literal]) -> list[bool]:
        """For each assumption, whether it helped to show that there is no solution."""
        core = set(self._solver.get_core() or ())
        return [self._numbers[literal] in core for literal in assumptions]


class Unrolling:
    """Successive instants of a system, from reset or from any state that the facts allow."""

    def __init__(self, system: System, board: Board, from_reset: bool) -> None:
        self.aig = Aig()
        self.sat = Sat(self.aig, board, FOR_HARD_QUERIES)
        self.goals: list[dict[int, Literal]] = []  # by instant
        self.states = [[FALSE if from_reset else self.aig.input() for _ in system.latches]]
        self._inputs: list[list[Literal]] = []
        self._system = system
        self._board = board
        self._from_reset = from_reset

    def extend(self) -> dict[int, Literal]:
        """Adds an instant, and gives its goals."""
        system = self._system
        self._board.spend(system.size)
        self._inputs.append([self.aig.input() for _ in system.inputs])
        images = system.copy_into(self.aig, self._inputs[-1], self.states[-1], whole=not self._from_reset)
        for fact in [system.constraint] + ([] if self._from_reset else system.facts):
            self.sat.require(images[fact])
        self.states.append([images[literal] for literal in system.aig.nexts.values()])
        self.goals.append({goal: images[literal] for goal, literal in system.goals.items()})
        return self.goals[-1]

    def find_any(self, goals: list[int], assumptions: Sequence[Literal] = ()) -> list[int]:
        """The goals that hold in the last instant of some solution; none if there is no such solution."""
        literals = [self.goals[-1][goal] for goal in goals]
        wanted = self.aig.any_of(literals)
        if wanted == FALSE:
            return []
        self.sat.encode(literals)
        if not self.sat.solve([*assumptions, wanted]):
            return []
        return [goal for goal, value in zip(goals, self.sat.values(literals), strict=True) if value]

    def trace(self) -> Trace:
        return [self._system.instant(self.sat.values(inputs)) for inputs in self._inputs]
