"""The circuit while it is being optimised, and the estimate of its delay."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from math import log2
from typing import NamedTuple

from esterel.ir.circuit.netlist import Cube, Origin, Wire
from esterel.ir.grc.selection import Region
from esterel.logic.network import Network
from esterel.passes.sequential.decision_lists import DecisionList
from esterel.passes.sequential.specification import Specification
from esterel.support.graphs import cone

ALTERNATION = 1.15  # the factor on a weight where `and` changes to `or`
HEAVIEST = 1e30  # weights can double at each gate, and must not overflow


class Latch(NamedTuple):
    """A register. In every run it equals `meaning`, a function of the specification's registers."""

    sink: int  # of its next value
    initial: bool
    domain: Region | None
    label: Origin | None
    meaning: Wire


def shared_label(first: Origin) -> Origin:
    """A register that stores several of the source's is named after the first: `await_A` gives `state_await_A`."""
    return first if first.role == "control" else Origin("control", f"state_{first.name}", first.place)


class SavedDesign(NamedTuple):
    fanins: dict[int, Cube]
    latches: dict[int, Latch]


class WorkingDesign:
    """Inputs and tests are the same nodes as in the specification. `ports` has a sink for each of its ports.

    The network tracks the outcomes of data tests, since no wire may come to wait for one that it did not wait for.
    """

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        graph, (cares, lateness, independent, self.pinned) = specification.graph, specification.surroundings
        self.network = Network(len(graph.fanins), [w >> 1 for w in specification.tests if w not in independent])
        self.latches: dict[int, Latch] = {}
        fanins = {node: cube for node, cube in enumerate(graph.fanins) if cube}

        def add_sink(wire: Wire) -> int:
            sink = self.network.new_node()
            fanins[sink] = (wire,)
            return sink

        self.ports = [add_sink(wire) for wire in specification.ports]
        sinks = dict(zip(specification.circuit.steps(), self.ports, strict=False))
        self.cares = {sinks[step]: specification.wires[care] for step, care in cares.items()}
        self.lateness = {step >> 1 if step in specification.tests else sinks[step]: w for step, w in lateness.items()}
        for wire, register in specification.registers.items():
            sink = add_sink(specification.nexts[wire])
            self.latches[wire >> 1] = Latch(sink, register.initial, register.domain, register.label, wire)
        self.restore(SavedDesign(fanins, dict(self.latches)))

    def sources(self) -> list[int]:
        return [*[wire >> 1 for wire in self.specification.free], *self.latches]

    def checkpoint(self) -> SavedDesign:
        return SavedDesign(dict(self.network.fanins), dict(self.latches))

    def restore(self, checkpoint: SavedDesign) -> None:
        self.latches.clear()
        self.latches.update(checkpoint.latches)
        self.network.load(checkpoint.fanins, [*self.ports, *[latch.sink for latch in self.latches.values()]])

    def remove_latch(self, node: int) -> None:
        self.network.remove_sink(self.latches.pop(node).sink)

    def remove_unobserved_latches(self) -> None:
        def reads(node: int) -> list[int]:
            return [self.latches[node].sink] if node in self.latches else self.network.operands(node)

        seen = set(cone(self.ports, reads))
        for node in [node for node in self.latches if node not in seen]:
            self.remove_latch(node)

    def violations(self) -> Iterator[str]:
        """Each invariant that a pass has broken."""
        yield from self.network.violations({0, *self.sources()})
        if self.network.sinks != {*self.ports, *[latch.sink for latch in self.latches.values()]}:
            yield "the sinks are not those of the ports and the registers"


class TimingGoal(NamedTuple):
    """A sink that weighs more than `bound` costs `price` gates for each doubling."""

    bound: float
    price: float
    urgency: float  # the share of the visits to a late gate that look for a lighter one rather than a smaller one


class Timing:
    """A measure of delay that does not depend on how a formula happens to be bracketed.

    The *weight* of a wire is the length of its formula, written out over the sources. A synthesis tool can balance such
    a formula to a depth near the logarithm of its length, and nearer if `and` and `or` seldom alternate.
    """

    def __init__(self, network: Network, goal: TimingGoal, lateness: Mapping[int, float] = {}) -> None:
        """`lateness` has the weights of late sources, and the factors on those of sinks that more logic follows."""
        self._network = network
        self._factors = {node: factor for node, factor in lateness.items() if node in network.sinks}
        self._late_sources = {node: weight for node, weight in lateness.items() if node not in network.sinks}
        self._weights = dict(self._late_sources)
        self.goal = goal

    def forget(self, nodes: Iterable[int] | None = None) -> None:
        if nodes is None:
            self._weights = dict(self._late_sources)
        for node in nodes or ():
            self._weights.pop(node, None)

    def recompute(self) -> None:
        """All the weights, which is quicker than asking for each."""
        self.forget()
        for node in self._network.order():
            self._weights[node] = self._sum(node, {})

    def weight(self, node: int) -> float:
        fanins, weights = self._network.fanins, self._weights
        if node in fanins and node not in weights:
            for gate in self._network.gates_behind([2 * node], weights):
                weights[gate] = self._sum(gate, {})
        return weights.get(node, 1)

    def heaviest(self) -> float:
        return max(map(self.weight, self._network.sinks), default=1)

    def cost(self, sinks: Iterable[int]) -> float:
        return sum([self._lateness(self.weight(sink)) for sink in sorted(sinks)])

    def cost_of_change(self, node: int, rules: DecisionList, downstream: list[int]) -> float:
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
        return min(total * self._factors.get(node, 1), HEAVIEST)

    def _lateness(self, weight: float) -> float:
        return self.goal.price * log2(weight / self.goal.bound) if weight > self.goal.bound else 0
