"""Solves a skeleton, and says which of its sources make a solution come out as it does."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from esterel.formal.engines.counters.skeleton import Skeleton
from esterel.logic.aig import Literal
from esterel.logic.sat import Sat
from esterel.support.budget import Budget
from esterel.support.graphs import cone

HIDDEN_LATCH_COST, HIDDEN_COUNTER_COST, HIDDEN_DATA_COST = 10, 15, 60  # against 1 for a condition on what is visible


class SkeletonSolver:
    """It knows the constraint, the control invariant, and the order of the atoms of each sum."""

    def __init__(self, skeleton: Skeleton, visible: Container[int], budget: Budget) -> None:
        self.sat = Sat(skeleton.aig, budget)
        self._skeleton = skeleton
        self._visible = visible
        self._budget = budget
        self._costs: dict[Literal, int] = {}
        self.sat.require(skeleton.constraint)
        self.sat.require(skeleton.control)
        for claim in skeleton.order_of_atoms():
            self.sat.require(claim)

    def cone(self, roots: Iterable[Literal]) -> list[Literal]:
        """With the constraint's. Later solutions give their values."""
        aig = self._skeleton.aig
        literals = [
            2 * node for node in cone([root >> 1 for root in (self._skeleton.constraint, *roots)], aig.operands)
        ]
        self.sat.encode(literals)
        self._costs |= {own: self._cost(own) for own in literals if not (aig.fanins[own >> 1] or own in self._costs)}
        return literals

    def solution(self, cone: Sequence[Literal]) -> set[Literal]:
        """The literals that are true."""
        self._budget.charge(len(cone))
        return {literal ^ (not value) for literal, value in zip(cone, self.sat.values(cone), strict=True)}

    def hidden_in(self, sources: Iterable[Literal]) -> set[int]:
        """The latches and counters of the system that they read, and that are not visible."""
        skeleton, nodes = self._skeleton, set()
        for source in sources:
            form, _ = skeleton.meanings.get(source & ~1, ((), 0))
            nodes.update([*dict(form), skeleton.bits.get(source & ~1, 0)])
        return {node for node in nodes if node in skeleton.system.nexts and node not in self._visible}

    def _cost(self, source: Literal) -> int:
        if source in self._skeleton.meanings:
            return 1 + HIDDEN_COUNTER_COST * len(self.hidden_in([source]))
        data = self._skeleton.system.data
        return sum([HIDDEN_DATA_COST if node in data else HIDDEN_LATCH_COST for node in self.hidden_in([source])])

    def cost(self, sources: Iterable[Literal]) -> int:
        return sum([self._costs[source & ~1] for source in sources])

    def reasons(self, cone: Sequence[Literal], true: set[Literal], effects: Sequence[Literal]) -> list[Literal]:
        """Sources that are enough for the effects. Of a gate's operands, it takes one that asks least of the state."""
        fanins, costs = self._skeleton.aig.fanins, {}
        for own in cone:
            if not fanins[own >> 1]:
                costs[own >> 1] = self._costs[own]
                continue
            a, b = fanins[own >> 1]
            if own in true:
                costs[own >> 1] = costs[a >> 1] + costs[b >> 1]
            else:
                costs[own >> 1] = min(costs[b >> 1 if a in true else a >> 1], costs[a >> 1 if b in true else b >> 1])
        reasons, done, stack = [], {0}, [self._skeleton.constraint, *effects]
        while stack:
            if (node := (literal := stack.pop()) >> 1) not in done:
                done.add(node)
                if not fanins[node]:
                    reasons.append(literal)
                elif not literal & 1:
                    stack += fanins[node]
                else:
                    false = [part for part in fanins[node] if part not in true]
                    stack.append(min(false, key=lambda part: (part >> 1 not in done) * (1 + costs[part >> 1])) ^ 1)
        return reasons
