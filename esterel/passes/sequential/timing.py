"""A measure of delay that does not depend on how a formula happens to be bracketed.

The *weight* of a wire is the length of its formula, written out over the sources. A synthesis tool can balance such
a formula to a depth near the logarithm of its length, and nearer if `and` and `or` seldom alternate.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import log2
from typing import NamedTuple

from esterel.passes.sequential.graph import cone
from esterel.passes.sequential.network import Network
from esterel.passes.sequential.rules import Rules

ALTERNATION = 1.15
HEAVIEST = 1e30


class Aim(NamedTuple):
    """A sink that weighs more than `bound` costs `price` gates for each doubling."""

    bound: float
    price: float
    urgency: float  # the share of the visits to a late gate that look for a lighter one rather than a smaller one


class Timing:
    def __init__(self, network: Network, aim: Aim) -> None:
        self._network = network
        self._weights: dict[int, float] = {}
        self.aim = aim

    def forget(self, nodes: Iterable[int] | None = None) -> None:
        if nodes is None:
            self._weights.clear()
        for node in nodes or ():
            self._weights.pop(node, None)

    def weight(self, node: int) -> float:
        fanins, weights = self._network.fanins, self._weights
        if node in fanins and node not in weights:
            for gate in cone(fanins, [2 * node], weights):
                weights[gate] = self._sum(gate, {})
        return weights.get(node, 1)

    def heaviest(self) -> float:
        return max(map(self.weight, self._network.sinks), default=1)

    def cost(self, sinks: Iterable[int]) -> float:
        return sum([self._lateness(self.weight(sink)) for sink in sorted(sinks)])

    def cost_of_change(self, node: int, rules: Rules, downstream: list[int]) -> float:
        """If the node were replaced by these rules. `downstream` is in order."""
        leaves = [self.weight(wire >> 1) for rule in rules for wire in rule.cube]
        weight = sum([leaf * ALTERNATION if leaf > 1 else 1 for leaf in leaves]) or 1
        if len(leaves) == 1:
            weight = leaves[0]
        elif len(rules) > 1 and len(leaves) > 2:
            weight *= ALTERNATION
        sinks = [other for other in downstream if other in self._network.sinks]
        before = self.cost(sinks)
        changed = {node: weight}
        for other in downstream:
            changed[other] = self._sum(other, changed)
        return sum([self._lateness(changed[sink]) for sink in sorted(sinks)]) - before

    def _sum(self, node: int, changed: dict[int, float]) -> float:
        weights = self._weights
        total = 0.0
        for wire in self._network.fanins[node]:
            weight = changed.get(wire >> 1) or weights.get(wire >> 1, 1)
            total += weight * ALTERNATION if wire & 1 and weight > 1 and node not in self._network.sinks else weight
        return min(total, HEAVIEST)

    def _lateness(self, weight: float) -> float:
        return self.aim.price * log2(weight / self.aim.bound) if weight > self.aim.bound else 0
