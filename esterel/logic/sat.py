"""An incremental SAT solver over the literals of an and-inverter graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pysolvers
from pysat.solvers import Solver

from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.support.budget import Budget

FOR_HARD_QUERIES = "cadical195"
FOR_MANY_QUERIES = "minisat22"
CONFLICTS_AT_A_TIME = 20_000  # then the budget is consulted

# The budget's unit is about a microsecond.
WORK_PER_LITERAL = 2  # to encode it
WORK_PER_QUERY = 20
WORK_PER_CONFLICT = 30  # in a small problem
LITERALS_PER_EXTRA_WORK = 100  # conflicts are dearer in a large one
ASSUMPTIONS_PER_WORK = 4
PROPAGATIONS_PER_WORK = 6


class Sat:
    """Encodes each gate when it is first needed, so the graph may grow between two queries."""

    def __init__(self, aig: Aig, budget: Budget | None = None, solver: str = FOR_MANY_QUERIES) -> None:
        self.aig = aig
        self._budget = budget or Budget()
        self._solver = Solver(name=solver, bootstrap_with=[[-1]])
        self._numbers = {FALSE: 1, TRUE: -1}  # the solver's own literals: variables from 1, negative if negated
        self._propagations = 0
        self._model: list[int] | None = None

    def _number(self, literal: Literal) -> int:
        if literal not in self._numbers:
            self.encode([literal])
        return self._numbers[literal]

    def encode(self, literals: Iterable[Literal]) -> None:
        """Makes sure that later solutions give their values. Each gate becomes clauses (Tseitin's encoding)."""
        numbers, fanins, add_clause = self._numbers, self.aig.fanins, self._solver.solver.add_clause
        known = len(numbers)
        stack = [literal & ~1 for literal in literals][::-1]
        while stack:
            top = stack.pop()
            if top in numbers:
                continue
            cube, own = fanins[top >> 1], len(numbers) // 2 + 1
            if missing := [part & ~1 for part in cube if part not in numbers]:
                stack += top, *missing
                continue
            if cube:
                some_is_false = [own]
                for part in cube:
                    add_clause((-own, numbers[part]))
                    some_is_false.append(-numbers[part])
                add_clause(some_is_false)
            numbers[top], numbers[top ^ 1] = own, -own
        self._budget.spend(WORK_PER_LITERAL * (len(numbers) - known))

    def require(self, *clause: Literal) -> None:
        """At least one of these holds, from now on."""
        self._solver.add_clause([self._number(literal) for literal in clause])

    def solve(self, assumptions: Sequence[Literal] = ()) -> bool:
        """Can they all hold? Raises OutOfBudget if that takes too long."""
        numbers = [self._number(literal) for literal in assumptions]
        per_conflict = WORK_PER_CONFLICT + len(self._numbers) // LITERALS_PER_EXTRA_WORK
        while True:
            # The solver needs a few conflicts to get anywhere, however little work is left.
            outcome = self._search(numbers, min(CONFLICTS_AT_A_TIME, 10 + self._budget.remaining // per_conflict))
            before, self._propagations = self._propagations, self._solver.accum_stats()["propagations"]
            searching = (self._propagations - before) // PROPAGATIONS_PER_WORK
            self._budget.spend(WORK_PER_QUERY + len(numbers) // ASSUMPTIONS_PER_WORK + searching)
            if outcome is not None:
                return outcome

    def solve_within(self, assumptions: Sequence[Literal], conflicts: int) -> bool | None:
        """None if it is not settled within so many conflicts. The caller accounts for the search."""
        return self._search([self._number(literal) for literal in assumptions], conflicts)

    def _search(self, numbers: list[int], conflicts: int) -> bool | None:
        self._model = None
        self._solver.conf_budget(conflicts)
        try:
            outcome: bool | None = self._solver.solve_limited(numbers)
        except pysolvers.error:  # how the library reports Ctrl-C
            raise KeyboardInterrupt from None
        return outcome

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
