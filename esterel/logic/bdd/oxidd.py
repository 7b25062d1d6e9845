"""The manager on OxiDD, which has wheels for every common platform. It does not reorder its variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import cast

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator, DDMemoryError

from esterel.logic.bdd.manager import CALL_COST, MAX_NODES, Bdd, Manager
from esterel.support.budget import OutOfBudget
from esterel.support.graphs import cone

# Only a full table stops a running operation, and its size is fixed at the start. So it is sized by the budget.
LEAST_NODES = 100_000
NODES_PER_WORK = 4  # the budget pays for results, but not for what leads to them
NODES_PER_CACHE_ENTRY = 16
PYTHON_STEP_COST = 5  # of a node that is visited in Python


def _own(f: Bdd) -> BCDDFunction:
    return cast(BCDDFunction, f)


class OxiddManager(Manager):
    has_fast_restrict = False

    def __init__(self, work: int) -> None:
        self._capacity = min(MAX_NODES, LEAST_NODES + NODES_PER_WORK * max(0, work))
        self._table = BCDDManager(self._capacity, self._capacity // NODES_PER_CACHE_ENTRY, 1)
        self._variables: list[BCDDFunction] = []
        super().__init__(work, self._table.true())

    def _with_room(self, operation: Callable[[], BCDDFunction]) -> BCDDFunction:
        """The second attempt starts without garbage, so the outcome does not depend on when that was last collected."""
        for _ in range(2):
            try:
                return operation()
            except DDMemoryError:
                self._table.gc()
        self.budget.charge(min(self.budget.left, self._capacity))
        raise OutOfBudget

    def _run(self, operation: Callable[[], BCDDFunction]) -> Bdd:
        self.budget.spend(CALL_COST)
        result = self._with_room(operation)
        self.budget.spend(result.node_count())
        return result

    def _add_variable(self, beside_last: bool) -> None:
        if self._table.num_vars() == self.variables:
            self._table.add_vars(1)
        self._variables.append(self._with_room(lambda: self._table.var(self.variables)))

    def variable(self, variable: int) -> Bdd:
        return self._variables[variable]

    def level(self, variable: int) -> int:
        return variable

    def size(self, f: Bdd) -> int:
        return _own(f).node_count()

    def ite(self, condition: Bdd, yes: Bdd, no: Bdd) -> Bdd:
        return self._run(lambda: _own(condition).ite(_own(yes), _own(no)))

    def _product(self, variables: list[int]) -> BCDDFunction:
        product = self._table.true()
        for variable in reversed(variables):
            product = self._variables[variable] & product
        return product

    def exists(self, variables: Iterable[int], f: Bdd) -> Bdd:
        ordered = sorted(variables)
        return self._run(lambda: _own(f).exists(self._product(ordered))) if ordered else f

    def and_exists(self, f: Bdd, g: Bdd, variables: Iterable[int]) -> Bdd:
        self.budget.spend(self.size(f) + self.size(g))
        ordered = sorted(variables)
        return self._run(lambda: _own(f).apply_exists(BooleanOperator.AND, _own(g), self._product(ordered)))

    def cofactor(self, f: Bdd, values: Mapping[int, bool]) -> Bdd:
        return self._substitute(f, [(v, _own(self.true if value else self.false)) for v, value in values.items()])

    def rename(self, f: Bdd, variables: Mapping[int, int]) -> Bdd:
        return self._substitute(f, [(old, self._variables[new]) for old, new in variables.items()])

    def _substitute(self, f: Bdd, pairs: list[tuple[int, BCDDFunction]]) -> Bdd:
        self.budget.spend(len(pairs))
        return self._run(lambda: _own(f).substitute(BCDDFunction.make_substitution(pairs))) if pairs else f

    def _support(self, f: Bdd) -> Iterable[int]:
        tested = {node.node_var() for node in cone([_own(f)], lambda node: node.cofactors() or ())}
        return [variable for variable in tested if variable is not None]

    def _branches(self, f: Bdd) -> tuple[int, Bdd, Bdd]:
        variable, cofactors = _own(f).node_var(), _own(f).cofactors()
        assert variable is not None and cofactors
        return variable, cofactors[1], cofactors[0]

    def restrict(self, f: Bdd, care: Bdd) -> Bdd:
        known: dict[tuple[BCDDFunction, BCDDFunction], BCDDFunction] = {}
        result = self._run(lambda: self._restrict(_own(f), _own(care), known))
        return result if self.size(result) <= self.size(f) else f

    def _restrict(
        self, f: BCDDFunction, care: BCDDFunction, known: dict[tuple[BCDDFunction, BCDDFunction], BCDDFunction]
    ) -> BCDDFunction:
        """Coudert and Madre's operator: where only one branch of a variable is cared for, it stands for both."""
        top, care_top = f.node_var(), care.node_var()
        if top is None or care_top is None:
            return f
        if (f, care) not in known:
            self.budget.spend(PYTHON_STEP_COST)
            high, low = f.cofactors() or (f, f)
            care_high, care_low = care_top <= top and care.cofactors() or (care, care)
            if care_top < top:
                result = self._restrict(f, care_high | care_low, known)
            elif care_low == self.false:
                result = self._restrict(high, care_high, known)
            elif care_high == self.false:
                result = self._restrict(low, care_low, known)
            else:
                high, low = self._restrict(high, care_high, known), self._restrict(low, care_low, known)
                result = self._variables[top].ite(high, low)
            known[f, care] = result
        return known[f, care]
