"""The reachable states as BDDs: exactly if the budget allows, and otherwise cluster by cluster."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Wire
from esterel.logic.bdd import Function, Manager, OutOfBudget, create_manager
from esterel.passes.sequential.clusters import growing_clusters, narrow_supports
from esterel.passes.sequential.effort import Effort
from esterel.passes.sequential.graph import Conjoin, sum_of_products

UNLIMITED = 1 << 60  # for work that is linear in what has been paid for
BDD_WORK_PER_UNIT = 5
EFFORT_PER_REGISTER = 1200  # with less, exact reachability is not worth trying
MOST_EFFORT_FOR_EXACT = 2_000_000  # what is not done by then seldom ends
EFFORT_PER_NODE = 60  # nor are clusters
NODES_PER_REGISTER = 25  # a larger set would slow every later proof more than it helps


class StateSet(NamedTuple):
    """Holds every reachable state of these registers."""

    registers: list[Wire]
    states: Function


class StateSpace:
    """Every reachable state is in all the `sets`. If `is_exact`, no other state is."""

    manager: Manager  # these two exist if there are sets
    model: Model

    def __init__(self, circuit: Circuit, effort: Effort) -> None:
        self._circuit = circuit
        self._effort = effort
        self.sets: list[StateSet] = []
        self.is_exact = False

    @contextmanager
    def working(self, share: float = 1) -> Iterator[None]:
        """Gives the BDDs a share of the effort that is left. The block just ends if they use it up."""
        manager = self.manager
        allowed = manager.remaining = int(share * self._effort.left * BDD_WORK_PER_UNIT)
        with suppress(OutOfBudget):
            yield
        self._effort.spend((allowed - max(0, manager.remaining)) // BDD_WORK_PER_UNIT)
        manager.remaining = UNLIMITED

    def explore(self, structure_is_given: bool) -> None:
        registers = list(self._circuit.registers())
        if self._effort.left >= EFFORT_PER_REGISTER * len(registers):
            self._start([])
            share = min(0.8, MOST_EFFORT_FOR_EXACT / (self._effort.left + 1))
            whole = self._explore(registers, share, structure_is_given)
            if whole and self._is_compact(whole):
                self.sets, self.is_exact = [whole], True
                return
        if self._effort.left >= EFFORT_PER_NODE * len(self._circuit.nodes):
            self._explore_clusters()

    def _start(self, cuts: list[Wire]) -> None:
        self.manager = create_manager(UNLIMITED)
        self.model = Model(self._circuit, self.manager)
        for wire in cuts:
            self.model.free(wire)
        self._effort.spend(20 * len(self._circuit.nodes))

    def _explore_clusters(self) -> None:
        supports = narrow_supports(self._circuit)
        self._start(supports.cuts)
        for cluster in growing_clusters(self._circuit, supports):
            if not self._effort.left:
                return
            found = self._explore(cluster, 1 / 6, structured=True)
            if found and self._is_compact(found):
                members = set(cluster)
                self.sets = [known for known in self.sets if not members.issuperset(known.registers)] + [found]

    def _is_compact(self, found: StateSet) -> bool:
        return self.manager.size(found.states) <= NODES_PER_REGISTER * len(found.registers)

    def _explore(self, registers: list[Wire], share: float, structured: bool) -> StateSet | None:
        model, manager = self.model, self.manager
        with self.working(share):
            care = model.permitted()
            if structured:
                care = manager.and_(care, model.structural(model.widened(registers, 1)))
            search = model.reachability(registers, care)
            while search.advance():
                self._effort.spend(0)
            return StateSet(registers, search.reached)
        return None

    def as_wire(self, function: Function, conjoin: Conjoin) -> Wire:
        manager = self.manager
        wires = {manager.false: FALSE, manager.true: TRUE}
        pending = [function]
        while pending:
            top = pending.pop()
            if top not in wires:
                variable, low, high = manager.branches(top)
                if low in wires and high in wires:
                    test = self.model.wires[variable]
                    wires[top] = sum_of_products(conjoin, [[test, wires[high]], [test ^ 1, wires[low]]])
                    wires[~top] = wires[top] ^ 1
                else:
                    pending += top, low, high
        return wires[function]
