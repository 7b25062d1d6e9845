"""Reachable states by BDD images, and shortest paths to them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from esterel.logic.bdd.manager import Bdd, Manager

CLUSTER_NODES = 600  # of one part of the transition relation: larger parts are fewer, but dearer to apply


class Reachability:
    """Explores the states of a machine, breadth first.

    `following` maps each variable of the state to the one that stands for its next value, and `next_function` gives
    that value. Any other variable is free, like an input. Only the instants in which `care` holds are taken.
    The order of the variables may change between two images.
    """

    def __init__(
        self,
        manager: Manager,
        following: Mapping[int, int],
        next_function: Callable[[int], Bdd],
        initial: Bdd,
        care: Bdd,
    ) -> None:
        self._manager = manager
        self._renaming = {following[variable]: variable for variable in sorted(following)}
        self._next_function = next_function
        self._care = care
        self.reached = initial
        self.rings = [self.reached]  # the states first reached after 0, 1, 2... instants
        self._frontier = self.reached
        self._schedule: list[tuple[Bdd, list[int]]] = []

    def run(self) -> Bdd:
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

    def image(self, states: Bdd) -> Bdd:
        """The states that follow these. Where it pays, each cluster is first simplified with them (Coudert, Madre)."""
        manager = self._manager
        self._schedule = self._schedule or self._plan()
        product = states
        for cluster, finished in self._schedule:
            simplified = manager.restrict(cluster, states) if manager.has_fast_restrict else cluster
            product = manager.and_exists(product, simplified, finished)
        manager.reorder_if_grown()
        return manager.rename(product, self._renaming)

    def _plan(self) -> list[tuple[Bdd, list[int]]]:
        """The transition relation in clusters, each with the variables that no later one reads."""
        manager = self._manager
        clusters = [self._care]
        for following, variable in self._renaming.items():
            part = manager.xor(~manager.variable(following), self._next_function(variable))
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

    def search(self, target: Bdd) -> list[dict[int, bool]] | None:
        """A shortest run whose last instant satisfies `target` (but perhaps not `care`), or None if there is none.

        Each instant gives the values of variables. One that is left out may be taken as false.
        """
        depth = 0
        while not self._manager.meet(self.rings[depth], target):
            depth += 1
            if depth == len(self.rings) and not self.advance():
                return None
        return self._path(depth, target)

    def _path(self, depth: int, target: Bdd) -> list[dict[int, bool]]:
        manager = self._manager
        instants = [manager.pick(manager.and_(self.rings[depth], target))]
        for ring in reversed(self.rings[:depth]):
            state = {following: instants[-1].get(current, False) for following, current in self._renaming.items()}
            for cluster, _ in self._schedule:
                ring = manager.and_(ring, manager.cofactor(cluster, state))
            instants.append(manager.pick(ring))
        return instants[::-1]
