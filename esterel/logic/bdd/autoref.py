"""The manager on dd's pure Python diagrams."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import dd.autoref
import dd.bdd

from esterel.logic.bdd.manager import CALL_COST, Function, Manager
from esterel.support.budget import OutOfBudget

MAX_NODES = 1_500_000
NODE_COST = 5


class _MeteredTable(dd.bdd.BDD):
    """Every recursive operation goes through `find_or_add`, so that can stop it."""

    allowance = 0

    def find_or_add(self, i: int, v: int, w: int) -> int:
        self.allowance -= NODE_COST
        if self.allowance < 0 or len(self._succ) > MAX_NODES:
            raise OutOfBudget
        return super().find_or_add(i, v, w)

    def __del__(self) -> None:
        """dd would free every node here, only to check its reference counts."""

    def restrict(self, f: int, care: int, known: dict[tuple[int, int], int]) -> int:
        """Coudert and Madre's operator."""
        if abs(f) == 1 or abs(care) == 1:
            return f
        if (f, care) not in known:
            self.allowance -= 1
            level, care_level = self.succ(f)[0], self.succ(care)[0]
            care_low, care_high = self._top_cofactor(care, min(level, care_level))
            if care_level < level:
                result = self.restrict(f, self._ite(care_low, 1, care_high), known)
            else:
                low, high = self._top_cofactor(f, level)
                if care_low == -1:
                    result = self.restrict(high, care_high, known)
                elif care_high == -1:
                    result = self.restrict(low, care_low, known)
                else:
                    low, high = self.restrict(low, care_low, known), self.restrict(high, care_high, known)
                    result = self.find_or_add(level, low, high)
            known[f, care] = result
        return known[f, care]


class AutorefManager(Manager):
    def __init__(self, budget: int) -> None:
        bdd = dd.autoref.BDD()
        self._table = bdd._bdd = _MeteredTable()  # type: ignore[abstract]
        bdd.vars = self._table.vars
        self._collect_at = MAX_NODES // 4
        super().__init__(bdd, budget)

    def _run(self, operation: Callable[..., Function], *operands: Any) -> Function:
        self.budget.spend(CALL_COST)
        table = self._table
        if len(table) > self._collect_at:
            table.collect_garbage()
            self._collect_at = len(table) + MAX_NODES // 4
        table.allowance = self.budget.remaining
        try:
            return operation(*operands)
        finally:
            self.budget.remaining = table.allowance

    def variable(self, variable: int) -> Function:
        return self._run(self._bdd.var, str(variable))

    def and_exists(self, f: Function, g: Function, variables: Iterable[int]) -> Function:
        return self.exists(variables, self.and_(f, g))

    def restrict(self, f: Any, care: Any) -> Function:
        result = self._run(lambda: dd.autoref.Function(self._table.restrict(f.node, care.node, {}), self._bdd))
        return result if result == f or self.size(result) <= self.size(f) else f

    def reorder_if_grown(self) -> None:
        """Sifting in Python costs more than it saves."""
