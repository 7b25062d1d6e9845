"""The operations on BDDs. Each is charged to the budget, in units of about one node visited.

The charge is for the sizes of diagrams. A library's own counts of work depend on addresses, and differ between runs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Protocol

from esterel.support.budget import Budget
from esterel.support.graphs import in_pairs

CALL_COST = 20
VARIABLE_COST = 1000
MAX_NODES = 4_000_000  # alive at once, which bounds the memory


class Bdd(Protocol):
    """A BDD. `~`, `==` and hashing are free. Its truth value means nothing: compare it with `manager.false`.

    Keep functions out of reference cycles and of circuits: each holds its manager's memory.
    """

    def __invert__(self) -> Bdd: ...


class Manager(ABC):
    """Variables are numbered from 0, and start in that order.

    An operation raises OutOfBudget when the `budget` or the room for nodes is spent. Functions made earlier stay valid.
    """

    has_fast_restrict = True  # if not, `restrict` costs many times as much as the other operations

    def __init__(self, work: int, true: Bdd) -> None:
        self.budget = Budget(work)
        self.true, self.false = true, ~true
        self.variables = 0

    @abstractmethod
    def _add_variable(self, beside_last: bool) -> None: ...

    @abstractmethod
    def _support(self, f: Bdd) -> Iterable[int]: ...

    @abstractmethod
    def _branches(self, f: Bdd) -> tuple[int, Bdd, Bdd]: ...

    @abstractmethod
    def variable(self, variable: int) -> Bdd: ...

    @abstractmethod
    def level(self, variable: int) -> int:
        """Its place in the present order, from the top."""

    @abstractmethod
    def size(self, f: Bdd) -> int:
        """The number of nodes."""

    @abstractmethod
    def ite(self, condition: Bdd, yes: Bdd, no: Bdd) -> Bdd: ...

    @abstractmethod
    def exists(self, variables: Iterable[int], f: Bdd) -> Bdd: ...

    @abstractmethod
    def and_exists(self, f: Bdd, g: Bdd, variables: Iterable[int]) -> Bdd: ...

    @abstractmethod
    def cofactor(self, f: Bdd, values: Mapping[int, bool]) -> Bdd: ...

    @abstractmethod
    def rename(self, f: Bdd, variables: Mapping[int, int]) -> Bdd: ...

    @abstractmethod
    def restrict(self, f: Bdd, care: Bdd) -> Bdd:
        """A function that equals f wherever `care` holds, reads no other variable, and is usually smaller."""

    def reorder_if_grown(self) -> None:  # noqa: B027
        """May change the order of the variables, if the diagrams have grown. Only this and `reorder` do."""

    def reorder(self) -> None:  # noqa: B027
        """May change the order of the variables, to make the diagrams smaller."""

    def new_variable(self, beside_last: bool = False) -> int:
        """Goes below all the others. With `beside_last`, reordering keeps it next to the one before."""
        self.budget.spend(VARIABLE_COST)
        self._add_variable(beside_last)
        self.variables += 1
        return self.variables - 1

    def cube(self, values: Mapping[int, bool]) -> Bdd:
        return self.all_of([self.variable(v) if value else ~self.variable(v) for v, value in values.items()])

    def and_(self, f: Bdd, g: Bdd) -> Bdd:
        return self.ite(f, g, self.false)

    def or_(self, f: Bdd, g: Bdd) -> Bdd:
        return self.ite(f, self.true, g)

    def xor(self, f: Bdd, g: Bdd) -> Bdd:
        return self.ite(f, ~g, g)

    def all_of(self, functions: Iterable[Bdd]) -> Bdd:
        return in_pairs(self.and_, list(functions) or [self.true])

    def any_of(self, functions: Iterable[Bdd]) -> Bdd:
        return in_pairs(self.or_, list(functions) or [self.false])

    def meet(self, f: Bdd, g: Bdd) -> bool:
        """Can both hold?"""
        return self.and_(f, g) != self.false

    def forall(self, variables: Iterable[int], f: Bdd) -> Bdd:
        return ~self.exists(variables, ~f)

    def support(self, f: Bdd) -> list[int]:
        self.budget.spend(CALL_COST + self.size(f))
        return sorted(self._support(f))

    def branches(self, f: Bdd) -> tuple[int, Bdd, Bdd]:
        """The top variable of a function that is no constant, and the function where it is false and true."""
        self.budget.spend(CALL_COST)
        return self._branches(f)

    def holds(self, f: Bdd, values: Mapping[int, bool]) -> bool:
        """A variable that is left out is false."""
        while f != self.true and f != self.false:
            variable, low, high = self._branches(f)
            f = high if values.get(variable) else low
        return f == self.true

    def pick(self, f: Bdd) -> dict[int, bool]:
        """Values that make f true whatever the other variables are: false wherever there is a choice."""
        assert f != self.false
        values = {}
        while f != self.true:
            variable, low, high = self.branches(f)
            values[variable] = low == self.false
            f = high if values[variable] else low
        return values

    def count(self, f: Bdd, variables: int) -> int:
        """The exact number of solutions over this many variables, which include the support of f."""
        return self._count(f, {self.false: 0, self.true: 1 << variables})

    def _count(self, f: Bdd, counts: dict[Bdd, int]) -> int:
        if f not in counts:
            _, low, high = self.branches(f)
            counts[f] = self._count(low, counts) + self._count(high, counts) >> 1
        return counts[f]
