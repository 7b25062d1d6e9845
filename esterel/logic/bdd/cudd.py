"""The manager on CUDD. Importing it raises ImportError where `dd` is missing or was built without CUDD."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from esterel.logic.bdd.manager import CALL_COST, MAX_NODES, Bdd, Manager
from esterel.support.budget import OutOfBudget

FIRST_REORDERING = 5_000  # nodes of one diagram, on top of those for the variables
NODES_PER_VARIABLE = 20  # that any order may need, and the cost of moving a variable past another
MEMORY_ESTIMATE = 1 << 28  # bytes; it only tunes CUDD, whose default takes 10 ms to set up
FIRST_CACHE_ENTRIES = 1 << 14
CACHE_HITS_TO_GROW = 10  # in percent


def _import_cudd() -> ModuleType:
    """dd imports networkx for its drawings, which would take three quarters of its start-up time.

    So this is a private copy that goes without. Whoever imports dd afterwards gets a whole one.
    """
    package = find_spec("dd")
    if not package or not PathFinder.find_spec("cudd", package.submodule_search_locations):
        raise ImportError("no CUDD")
    if "dd" in sys.modules or "networkx" in sys.modules:
        return import_module("dd.cudd")
    sys.modules["networkx"] = None  # type: ignore[assignment]
    try:
        return import_module("dd.cudd")
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] in ("dd", "networkx")]:
            del sys.modules[name]


_cudd = _import_cudd()

# dd exposes no limit that stops a running operation, but its extension exports CUDD's own.
_library = ctypes.CDLL(_cudd.__file__)
_library.Cudd_SetMaxLive.argtypes = ctypes.c_void_p, ctypes.c_uint
_library.Cudd_ReadKeys.argtypes = _library.Cudd_ReadDead.argtypes = (ctypes.c_void_p,)
_MANAGER_OFFSET = object.__basicsize__ + ctypes.sizeof(ctypes.c_void_p)  # in dd 0.6.0, after Cython's method table


class CuddManager(Manager):
    """dd has no type annotations, and names its variables by strings."""

    def __init__(self, work: int) -> None:
        self._bdd = _cudd.BDD(MEMORY_ESTIMATE, FIRST_CACHE_ENTRIES)
        super().__init__(work, self._bdd.true)
        self._bdd.configure(reordering=False, min_hit=CACHE_HITS_TO_GROW)
        self._pointer = ctypes.c_void_p.from_address(id(self._bdd) + _MANAGER_OFFSET).value
        self._largest = 0  # diagram since the last reordering
        self._reorder_at = FIRST_REORDERING
        self._ungrouped: list[int] = []

    def _live_nodes(self) -> int:
        return int(_library.Cudd_ReadKeys(self._pointer) - _library.Cudd_ReadDead(self._pointer))

    def _limit_nodes(self, limit: int) -> None:
        _library.Cudd_SetMaxLive(self._pointer, limit)

    def _run(self, operation: Callable[..., Any], *operands: object) -> Bdd:
        self.budget.spend(CALL_COST)
        room = min(self.budget.remaining, MAX_NODES - (live := self._live_nodes()))
        self._limit_nodes(live + room)
        try:
            result = operation(*operands)
        except (ValueError, RuntimeError) as error:
            if "NULL" not in str(error) and "failed" not in str(error):
                raise
            self.budget.charge(max(room, CALL_COST))
            raise OutOfBudget from None
        size = result.dag_size
        self._largest = max(self._largest, size)
        self.budget.spend(size)
        function: Bdd = result
        return function

    def _add_variable(self, beside_last: bool) -> None:
        self._limit_nodes(2 * MAX_NODES)
        self._bdd.add_var(str(self.variables))
        if beside_last:
            self._ungrouped.append(self.variables - 1)

    def variable(self, variable: int) -> Bdd:
        function: Bdd = self._bdd.var(str(variable))
        return function

    def level(self, variable: int) -> int:
        return int(self._bdd.level_of_var(str(variable)))

    def size(self, f: Any) -> int:
        return int(f.dag_size)

    def ite(self, condition: Bdd, yes: Bdd, no: Bdd) -> Bdd:
        return self._run(self._bdd.ite, condition, yes, no)

    def exists(self, variables: Iterable[int], f: Bdd) -> Bdd:
        names = set(map(str, variables))
        return self._run(self._bdd.exist, names, f) if names else f

    def and_exists(self, f: Bdd, g: Bdd, variables: Iterable[int]) -> Bdd:
        self.budget.spend(self.size(f) + self.size(g))
        return self._run(_cudd.and_exists, f, g, set(map(str, variables)))

    def cofactor(self, f: Bdd, values: Mapping[int, bool]) -> Bdd:
        return self._substitute(f, {str(variable): bool(value) for variable, value in values.items()})

    def rename(self, f: Bdd, variables: Mapping[int, int]) -> Bdd:
        return self._substitute(f, {str(old): str(new) for old, new in variables.items()})

    def _substitute(self, f: Bdd, definitions: Mapping[str, bool | str]) -> Bdd:
        self.budget.spend(len(definitions))
        return self._run(self._bdd.let, definitions, f) if definitions else f

    def _support(self, f: Bdd) -> Iterable[int]:
        return map(int, self._bdd.support(f))

    def _branches(self, f: Any) -> tuple[int, Bdd, Bdd]:
        return (int(f.var), ~f.low, ~f.high) if f.negated else (int(f.var), f.low, f.high)

    def restrict(self, f: Bdd, care: Bdd) -> Bdd:
        self.budget.spend(self.size(f) + self.size(care))
        return self._run(_cudd.restrict, f, care)

    def reorder_if_grown(self) -> None:
        if self._largest >= self._reorder_at + NODES_PER_VARIABLE * self.variables:
            self.reorder()

    def reorder(self) -> None:
        """By sifting, which moves each variable through all the levels."""
        work = self.variables * (self._live_nodes() + NODES_PER_VARIABLE * self.variables)
        if 2 * work > self.budget.remaining:
            return
        self.budget.spend(work)
        self._limit_nodes(4 * MAX_NODES)
        self._bdd.group(dict.fromkeys(map(str, self._ungrouped), 2))
        self._ungrouped.clear()
        self._bdd.reorder()
        self._reorder_at, self._largest = 2 * self._reorder_at, 0
