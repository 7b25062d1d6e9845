"""An SMT solver, Z3, that is spoken to in SMT-LIB. Text is much quicker to build than its Python objects."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import lcm

from esterel.support.budget import Budget

# The budget's unit is about a microsecond.
RESOURCES_PER_WORK = 3  # Z3's own measure, which does not depend on the machine
WORK_PER_SOLVER = 5_000
WORK_PER_QUERY = 150
CHARACTERS_PER_WORK = 4
FIRST_RESOURCES = 1_000_000  # then the budget is consulted

# Such as `(x true)`, `(x (- 3))` and `(x (- (/ 3.0 4.0)))`.
_VALUE = re.compile(r"\([a-z]\w*\s+(?:\((-)\s+)?(?:\(/\s+)?(\w+)(?:\.0)?(?:\s+(\d+))?")
_TRUTH = {"false": "0", "true": "1"}


class Smt:
    def __init__(self, budget: Budget, logic: str = "ALL") -> None:
        import z3

        self._evaluate = z3.Z3_eval_smtlib2_string
        self._context = z3.Context()
        self._budget = budget
        self._resources = 0
        budget.charge(WORK_PER_SOLVER)
        self.tell("(set-option :ctrl_c false)(set-option :produce-models true)(set-option :produce-unsat-cores true)")
        self.tell(f"(set-logic {logic})")

    def tell(self, commands: str) -> str:
        self._budget.charge(len(commands) // CHARACTERS_PER_WORK)
        return str(self._evaluate(self._context.ref(), commands))

    def check(self, assumptions: Sequence[str] = ()) -> bool:
        """Can these constants all be true? Raises OutOfBudget if that takes too long."""
        allowed = FIRST_RESOURCES
        while True:
            query = f"(check-sat-assuming ({' '.join(assumptions)}))"
            outcome, counted = self.tell(
                f"(set-option :rlimit {allowed}){query}(set-option :rlimit 0)(get-info :rlimit)"
            ).split("\n", 1)
            before, self._resources = self._resources, int(counted.split()[1].rstrip(")"))
            self._budget.spend(WORK_PER_QUERY + (self._resources - before) // RESOURCES_PER_WORK)
            if outcome != "unknown":
                return outcome == "sat"
            allowed = min(2 * allowed, 1 << 30)

    def require(self, claim: str) -> None:
        self.tell(f"(assert {claim})")

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is declared or required within is forgotten afterwards."""
        self.tell("(push)")
        try:
            yield
        finally:
            self.tell("(pop)")

    def needed(self) -> list[str]:
        """The assumptions that helped to show that there is no solution."""
        return self.tell("(get-unsat-core)").strip("()\n").split()

    def values(self, constants: Sequence[str]) -> list[int]:
        """In the last solution. A Boolean is 0 or 1. Reals are all multiplied by what makes them whole."""
        found = _VALUE.findall(self.tell(f"(get-value ({' '.join(constants)}))"))
        numbers = [(int(sign + _TRUTH.get(word, word)), int(divisor or 1)) for sign, word, divisor in found]
        scale = lcm(*[divisor for _, divisor in numbers])
        return [number * scale // divisor for number, divisor in numbers]


def smt_number(number: int) -> str:
    return str(number) if number >= 0 else f"(- {-number})"


def smt_sum(constant: int, terms: Iterable[tuple[int, str]]) -> str:
    return f"(+ 0 {smt_number(constant)} {' '.join([f'(* {smt_number(factor)} {term})' for factor, term in terms])})"
