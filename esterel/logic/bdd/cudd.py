"""The manager on CUDD."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable
from typing import Any

import dd.cudd

from esterel.logic.bdd.manager import CALL_COST, Function, Manager
from esterel.support.budget import OutOfBudget

MAX_NODES = 4_000_000
FIRST_REORDERING = 5_000  # nodes of one diagram, on top of 20 for each variable

# dd exposes no limit that stops a running operation, but its extension exports CUDD's own.
_library = ctypes.CDLL(dd.cudd.__file__)
_library.Cudd_SetMaxLive.argtypes = ctypes.c_void_p, ctypes.c_uint
_library.Cudd_ReadKeys.argtypes = _library.Cudd_ReadDead.argtypes = (ctypes.c_void_p,)
_MANAGER_OFFSET = object.__basicsize__ + ctypes.sizeof(ctypes.c_void_p)  # in dd 0.6.0, after Cython's method table


class CuddManager(Manager):
    """Charges for the sizes of diagrams: CUDD's own counts of work depend on addresses, and differ between runs."""

    def __init__(self, budget: int) -> None:
        super().__init__(dd.cudd.BDD(1 << 28, 1 << 14), budget)
        self._bdd.configure(reordering=False, min_hit=10)
        self._pointer = ctypes.c_void_p.from_address(id(self._bdd) + _MANAGER_OFFSET).value
        self._largest = 0  # diagram since the last reordering
        self._reorder_at = FIRST_REORDERING
        self._ungrouped: list[int] = []

    def _live_nodes(self) -> int:
        return int(_library.Cudd_ReadKeys(self._pointer) - _library.Cudd_ReadDead(self._pointer))

    def _limit_nodes(self, limit: int) -> None:
        _library.Cudd_SetMaxLive(self._pointer, limit)

    def _run(self, operation: Callable[..., Function], *operands: Any) -> Function:
        self.budget.spend(CALL_COST)
        room = min(self.budget.remaining, MAX_NODES - (live := self._live_nodes()))
        self._limit_nodes(live + room)
        try:
            result: Any = operation(*operands)
        except (ValueError, RuntimeError) as error:
            if "NULL" not in str(error) and "failed" not in str(error):
                raise
            self.budget.remaining -= max(room, CALL_COST)
            raise OutOfBudget from None
        size = result.dag_size
        self._largest = max(self._largest, size)
        self.budget.spend(size)
        function: Function = result
        return function

    def new_variable(self, beside_last: bool = False) -> int:
        self._limit_nodes(2 * MAX_NODES)
        variable = super().new_variable()
        if beside_last:
            self._ungrouped.append(variable - 1)
        return variable

    def and_exists(self, f: Function, g: Function, variables: Iterable[int]) -> Function:
        self.budget.spend(self.size(f) + self.size(g))
        return self._run(dd.cudd.and_exists, f, g, set(map(str, variables)))

    def restrict(self, f: Function, care: Function) -> Function:
        self.budget.spend(self.size(f) + self.size(care))
        return self._run(dd.cudd.restrict, f, care)

    def reorder_if_grown(self) -> None:
        work = self.variables * (self._live_nodes() + 20 * self.variables)
        if self._largest < self._reorder_at + 20 * self.variables or 2 * work > self.budget.remaining:
            return
        self.budget.spend(work)
        self._limit_nodes(4 * MAX_NODES)
        self._bdd.group(dict.fromkeys(map(str, self._ungrouped), 2))
        self._ungrouped.clear()
        self._bdd.reorder()
        self._reorder_at, self._largest = 2 * self._reorder_at, 0
