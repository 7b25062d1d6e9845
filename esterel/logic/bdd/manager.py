"""The operations on BDDs. Each is charged to the budget, in units of about one node visited."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from esterel.support.budget import Budget
from esterel.support.graphs import in_pairs as in_pairs
from esterel.support.recursion import allow_deep_recursion

CALL_COST = 20
VARIABLE_COST = 1000


class Function(Protocol):
    """A BDD. `~`, `==` and hashing are free. Its truth value means nothing: compare it with `manager.false`.

    Keep functions out of reference cycles and of circuits: each holds its manager's memory.
    """

    def __invert__(self) -> Function: ...


class Manager(ABC):
    """Variables are numbered from 0, and start in that order.

    An operation raises OutOfBudget when the `budget` or the room for nodes is spent. Functions made earlier stay valid.
    """

    def __init__(self, bdd: Any, budget: int) -> None:
        allow_deep_recursion()
        self._bdd = bdd
        self.budget = Budget(budget)
        self.true: Function = bdd.true
        self.false: Function = bdd.false
        self.variables = 0

    def charge(self, work: int) -> None:
        self.budget.spend(work)

    @property
    def remaining(self) -> int:
        return self.budget.remaining

    @remaining.setter
    def remaining(self, work: int) -> None:
        self.budget.remaining = work

    @abstractmethod
    def _run(self, operation: Callable[..., Function], *operands: Any) -> Function:
        """Calls the library, and charges for it."""

    @abstractmethod
    def and_exists(self, f: Function, g: Function, variables: Iterable[int]) -> Function: ...

    @abstractmethod
    def restrict(self, f: Function, care: Function) -> Function:
        """A function that equals f wherever `care` holds, reads no other variable, and is usually smaller."""

    @abstractmethod
    def reorder_if_grown(self) -> None:
        """May change the order of the variables, if the diagrams have grown. Nothing else does."""

    def new_variable(self, beside_last: bool = False) -> int:
        """Goes below all the others. With `beside_last`, reordering keeps it next to the one before."""
        self.budget.spend(VARIABLE_COST)
        self._bdd.add_var(str(self.variables))
        self.variables += 1
        return self.variables - 1

    def variable(self, variable: int) -> Function:
        function: Function = self._bdd.var(str(variable))
        return function

    def level(self, variable: int) -> int:
        return int(self._bdd.level_of_var(str(variable)))

    def cube(self, values: Mapping[int, bool]) -> Function:
        return self.all_of([self.variable(v) if value else ~self.variable(v) for v, value in values.items()])

    def ite(self, condition: Function, yes: Function, no: Function) -> Function:
        return self._run(self._bdd.ite, condition, yes, no)

    def and_(self, f: Function, g: Function) -> Function:
        return self.ite(f, g, self.false)

    def or_(self, f: Function, g: Function) -> Function:
        return self.ite(f, self.true, g)

    def xor(self, f: Function, g: Function) -> Function:
        return self.ite(f, ~g, g)

    def all_of(self, functions: Iterable[Function]) -> Function:
        return in_pairs(self.and_, list(functions) or [self.true])

    def any_of(self, functions: Iterable[Function]) -> Function:
        return in_pairs(self.or_, list(functions) or [self.false])

    def meet(self, f: Function, g: Function) -> bool:
        """Can both hold?"""
        return self.and_(f, g) != self.false

    def exists(self, variables: Iterable[int], f: Function) -> Function:
        names = set(map(str, variables))
        return self._run(self._bdd.exist, names, f) if names else f

    def forall(self, variables: Iterable[int], f: Function) -> Function:
        return ~self.exists(variables, ~f)

    def cofactor(self, f: Function, values: Mapping[int, bool]) -> Function:
        return self._let(f, {str(variable): bool(value) for variable, value in values.items()})

    def rename(self, f: Function, variables: Mapping[int, int]) -> Function:
        return self._let(f, {str(old): str(new) for old, new in variables.items()})

    def _let(self, f: Function, definitions: dict[str, Any]) -> Function:
        self.budget.spend(len(definitions))
        return self._run(self._bdd.let, definitions, f) if definitions else f

    def size(self, f: Any) -> int:
        """The number of nodes."""
        return int(f.dag_size)

    def support(self, f: Function) -> list[int]:
        self.budget.spend(CALL_COST + self.size(f))
        return sorted(map(int, self._bdd.support(f)))

    def branches(self, f: Function) -> tuple[int, Function, Function]:
        """The top variable of a function that is no constant, and the function where it is false and true."""
        self.budget.spend(CALL_COST)
        return _branches(f)

    def holds(self, f: Function, values: Mapping[int, bool]) -> bool:
        """A variable that is left out is false."""
        while f != self.true and f != self.false:
            variable, low, high = _branches(f)
            f = high if values.get(variable) else low
        return f == self.true

    def pick(self, f: Function) -> dict[int, bool]:
        """Values that make f true whatever the other variables are: false wherever there is a choice."""
        assert f != self.false
        values = {}
        while f != self.true:
            variable, low, high = self.branches(f)
            values[variable] = low == self.false
            f = high if values[variable] else low
        return values

    def count(self, f: Function, variables: int) -> int:
        """The exact number of solutions over this many variables, which include the support of f."""
        return self._count(f, {self.false: 0, self.true: 1 << variables})

    def _count(self, f: Function, counts: dict[Function, int]) -> int:
        if f not in counts:
            _, low, high = self.branches(f)
            counts[f] = self._count(low, counts) + self._count(high, counts) >> 1
        return counts[f]


def _branches(f: Any) -> tuple[int, Function, Function]:
    return (int(f.var), ~f.low, ~f.high) if f.negated else (int(f.var), f.low, f.high)
