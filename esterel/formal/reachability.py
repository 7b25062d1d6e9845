"""Reachable states by BDD images, and shortest paths to them."""

from __future__ import annotations

from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import Wire
from esterel.logic.bdd import Function

CLUSTER_NODES = 600


class Reachability:
    """Explores the states of some registers, breadth first. Any other register is free, like an input.

    Only the instants in which `care` holds are taken: give it at least `model.permitted()`. The order of
    the variables may change between two images.
    """

    def __init__(self, model: Model, registers: list[Wire], care: Function) -> None:
        self._model = model
        self._manager = model.manager
        self._registers = sorted(registers, key=model.variables.__getitem__)
        self._care = care
        self._renaming = {model.following[wire]: model.variables[wire] for wire in self._registers}
        self.reached = model.initial(self._registers)
        self.rings = [self.reached]  # the states first reached after 0, 1, 2... instants
        self._frontier = self.reached
        self._schedule: list[tuple[Function, list[int]]] = []

    def run(self) -> Function:
        """All the reachable states."""
        while self.advance():
            pass
        return self.reached

    def advance(self) -> bool:
        """Adds a ring, unless no new state is left."""
        manager, old = self._manager, self.reached
        ring = manager.and_(self.image(self._frontier), ~old)
        if ring == manager.false:
            return False
        self._frontier, self.reached = manager.restrict(ring, ~old), manager.or_(old, ring)
        self.rings.append(ring)
        return True

    def image(self, states: Function) -> Function:
        """The states that follow these. Each cluster is first simplified with them (Coudert and Madre)."""
        manager = self._manager
        self._schedule = self._schedule or self._plan()
        product = states
        for cluster, finished in self._schedule:
            product = manager.and_exists(product, manager.restrict(cluster, states), finished)
        manager.reorder_if_grown()
        return manager.rename(product, self._renaming)

    def _plan(self) -> list[tuple[Function, list[int]]]:
        """The transition relation in clusters, each with the variables that no later one reads."""
        manager, model = self._manager, self._model
        clusters = [self._care]
        for wire in self._registers:
            part = manager.xor(~manager.variable(model.following[wire]), model.next_function(wire))
            if manager.size(clusters[-1]) + manager.size(part) <= CLUSTER_NODES:
                joined = manager.and_(clusters[-1], part)
                if manager.size(joined) <= CLUSTER_NODES:
                    clusters[-1] = joined
                    continue
            clusters.append(part)
            manager.reorder_if_grown()
        last_reader = dict.fromkeys(self._renaming.values(), 0)
        for number, cluster in enumerate(clusters):
            last_reader.update(dict.fromkeys(manager.support(cluster), number))
        finished: list[list[int]] = [[] for _ in clusters]
        for variable, number in last_reader.items():
            if variable not in self._renaming:
                finished[number].append(variable)
        return list(zip(clusters, finished, strict=True))

    def search(self, target: Function) -> list[dict[Wire, bool]] | None:
        """A shortest run whose last instant satisfies `target` (but perhaps not `care`), or None if there is none.

        Each instant gives the values of registers, inputs and steps. One that is left out may be taken as false.
        """
        depth = 0
        while not self._manager.meet(self.rings[depth], target):
            depth += 1
            if depth == len(self.rings) and not self.advance():
                return None
        return self._path(depth, target)

    def _path(self, depth: int, target: Function) -> list[dict[Wire, bool]]:
        manager, model = self._manager, self._model
        instants = [manager.pick(manager.and_(self.rings[depth], target))]
        for ring in reversed(self.rings[:depth]):
            state = {following: instants[-1].get(current, False) for following, current in self._renaming.items()}
            for cluster, _ in self._schedule:
                ring = manager.and_(ring, manager.cofactor(cluster, state))
            instants.append(manager.pick(ring))
        return [{model.wires[v]: value for v, value in instant.items()} for instant in reversed(instants)]
