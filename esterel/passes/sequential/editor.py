"""Changes a design one node at a time: samples suggest each change, and SAT proves it before it is made."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from random import Random
from typing import NamedTuple

from esterel.ir.circuit.netlist import FALSE, TRUE, Wire
from esterel.logic.aig import assign
from esterel.passes.sequential.decision_lists import DecisionList, build, evaluate
from esterel.passes.sequential.design import SavedDesign, Timing, TimingGoal, WorkingDesign
from esterel.passes.sequential.proof import Prover
from esterel.passes.sequential.specification import Samples, Signatures
from esterel.support.budget import Budget

CONFLICTS = 2000  # for one question
WATCHED = 80  # the most nodes that a change is followed through
SPARE_PROVER_NODES = 400  # that may be obsolete before a small solver is replaced

# What each job is charged, in the budget's unit of about a microsecond.
WORK_PER_LOADED_GATE = 5
WORK_PER_ENCODED_GATE = 10
WORK_PER_WINDOW = 10
WORK_PER_CHANGE = 60
WORK_PER_QUERY = 20
WORK_PER_CONFLICT = 20
NODES_WALKED_PER_WORK = 2
NODES_READ_PER_WORK = 4
NODES_QUERIED_PER_WORK = 40  # every query is a little slower in a larger solver


class ProofResult(Enum):
    """What became of a conjecture."""

    PROVED = "proved"
    REFUTED = "refuted"  # and the samples now show it
    UNKNOWN = "unknown"


class Window(NamedTuple):
    """A change to `node` may alter the `watched` nodes, in that order, but not those on the `edge`."""

    node: int
    downstream: set[int]
    ordered: list[int]  # the same nodes
    watched: list[int]
    edge: set[int]


class Editor:
    """`values` holds every wire of the design for every sample, and `ignored` the samples where a sink may be wrong."""

    def __init__(self, design: WorkingDesign, budget: Budget, goal: TimingGoal) -> None:
        self.design = design
        self.network = design.network
        self.budget = budget
        self.random = Random(0)
        self.samples = Samples(design.specification, self.random)
        self.values: Signatures = {}
        self.ignored: dict[int, int] = {}
        self.timing = Timing(self.network, goal, design.lateness)
        self._renew_prover()
        self.refresh()

    def refresh(self) -> None:
        """Follows changes that were made behind the editor's back."""
        self._encoded = dict(self._sources)
        self._simulate()
        self.timing.forget()

    def cost(self) -> float:
        """Of the logic, in two-input gates."""
        self.timing.recompute()
        self.budget.charge(len(self.network.fanins))
        return self.network.size + self.timing.cost(self.network.sinks)

    def restore(self, checkpoint: SavedDesign) -> None:
        self.budget.charge(WORK_PER_LOADED_GATE * len(checkpoint.fanins))
        self.design.restore(checkpoint)
        self.refresh()

    def conjoin(self, wires: Iterable[Wire]) -> Wire:
        wire = self.network.conjoin(wires)
        if wire not in self.values:
            self.network.simulate([wire >> 1], self.values)
        return wire

    def window(self, node: int) -> Window:
        network = self.network
        downstream = network.downstream(node)
        ordered = sorted(downstream, key=network.rank.__getitem__)
        watched, beyond = ordered[:WATCHED], set(ordered[WATCHED:])
        edge = network.sinks.intersection(watched)
        if beyond:
            edge.update([other for other in [node, *watched] if not beyond.isdisjoint(network.readers[other])])
        self.budget.charge(WORK_PER_WINDOW + len(downstream) // NODES_WALKED_PER_WORK)
        return Window(node, downstream, ordered, watched, edge)

    def sides(self, window: Window) -> tuple[int, int]:
        """The samples where the node must be 0, and those where it must be 1."""
        values, wire = self.values, 2 * window.node
        flipped = self._consequences(window, values[wire ^ 1])
        seen = 0
        for node in window.edge:
            if 2 * node in flipped:
                seen |= (flipped[2 * node] ^ values[2 * node]) & ~self.ignored.get(node, 0)
        return values[wire ^ 1] & seen, values[wire] & seen

    def substitute(self, window: Window, rules: DecisionList) -> ProofResult:
        """Replaces the node by rules that fit its `sides`, unless some point of the care set tells them apart."""
        changed = self._consequences(window, evaluate(rules, self.values, self.values[TRUE]))
        assert window.edge.intersection([wire >> 1 for wire in changed]) <= self.ignored.keys()
        result = self._compare(self._obligations(window, rules, changed))
        if result is ProofResult.PROVED:
            wire = build(rules, self.conjoin, lambda wire: wire)
            self.values.update(changed)
            for other in changed:
                self._encoded.pop(other >> 1, None)
            self.network.redirect(window.node, wire)
            self.timing.forget(window.downstream)
            self.budget.charge(WORK_PER_CHANGE)
        return result

    def is_impossible(self, cube: Iterable[Wire]) -> bool:
        """Is it proved that these wires never hold together?"""
        self._prepare_prover()
        together = self._prover.graph.conjoin([self._encode(wire) for wire in cube])
        return self._compare([(together, FALSE)]) is ProofResult.PROVED

    def equals_specified(self, wire: Wire, specified: Wire) -> ProofResult:
        """A refutation shows in `values` only after `refresh`."""
        self._prepare_prover()
        return self._prove([(self._encode(wire), self._prover.specified(specified))])

    def _compare(self, pairs: Iterable[tuple[Wire, Wire]]) -> ProofResult:
        result = self._prove(pairs)
        if result is ProofResult.REFUTED:
            self._simulate()
        return result

    def _prove(self, pairs: Iterable[tuple[Wire, Wire]]) -> ProofResult:
        for first, second in pairs:
            self.budget.charge(WORK_PER_QUERY + self._prover.nodes // NODES_QUERIED_PER_WORK)
            differ = self._prover.can_differ(first, second, CONFLICTS)
            if differ is None:
                self.budget.charge(WORK_PER_CONFLICT * CONFLICTS)
                return ProofResult.UNKNOWN
            if differ:
                self.budget.charge(self._prover.nodes // NODES_READ_PER_WORK)
                self.samples.add(self._prover.witness())
                return ProofResult.REFUTED
        return ProofResult.PROVED

    def _consequences(self, window: Window, value: int) -> Signatures:
        """The values that change if the node gets this one."""
        values, fanins = self.values, self.network.fanins
        everything = values[TRUE]
        if value == values[2 * window.node]:
            return {}
        changed = {2 * window.node: value, 2 * window.node + 1: value ^ everything}
        for node in window.watched:
            if not changed.keys().isdisjoint(fanins[node]):
                value = everything
                for wire in fanins[node]:
                    value &= changed[wire] if wire in changed else values[wire]
                if value != values[2 * node]:
                    changed[2 * node] = value
                    changed[2 * node + 1] = value ^ everything
        self.budget.charge(len(changed) + len(window.watched) // NODES_READ_PER_WORK)
        return changed

    def _obligations(self, window: Window, rules: DecisionList, changed: Signatures) -> list[tuple[Wire, Wire]]:
        """The change dies out where the samples say that it does, if each of these pairs is equal."""
        self._prepare_prover()
        prover, fanins = self._prover, self.network.fanins
        before = prover.nodes
        new = build(rules, prover.graph.conjoin, self._encode)
        if not changed:
            return [(self._encode(2 * window.node), new)]
        altered = {window.node: new}
        pairs = []
        for node in window.watched:
            if not changed.keys().isdisjoint(fanins[node]):
                parts = [altered[w >> 1] ^ (w & 1) if w in changed else self._encode(w) for w in fanins[node]]
                altered[node] = prover.graph.conjoin(parts)
                if node in self.design.cares:
                    care = prover.specified(self.design.cares[node])
                    old, new = [prover.graph.and_(care, side) for side in (self._encode(2 * node), altered[node])]
                    pairs.append((old, new))
                elif 2 * node not in changed:
                    pairs.append((self._encode(2 * node), altered[node]))
        self.budget.charge(WORK_PER_ENCODED_GATE * (prover.nodes - before))
        return pairs

    def _encode(self, wire: Wire) -> Wire:
        return self.network.copy_to(self._prover.graph, wire, self._encoded)

    def _prepare_prover(self) -> None:
        """Gates that no longer matter slow the solver down, so it is replaced from time to time."""
        if self._prover.nodes > 2 * (self._care_nodes + len(self.network.fanins)) + SPARE_PROVER_NODES:
            self._renew_prover()
        for node, latch in self.design.latches.items():
            if node not in self._encoded:
                self._encoded[node] = self._prover.specified(latch.meaning)

    def _renew_prover(self) -> None:
        self._prover = Prover(self.design.specification)
        self._care_nodes = self._prover.nodes
        self._sources = {0: FALSE} | {w >> 1: self._prover.specified(w) for w in self.design.specification.free}
        self._encoded = dict(self._sources)
        self.budget.charge(WORK_PER_ENCODED_GATE * self._care_nodes)

    def _simulate(self) -> None:
        design, values, sampled = self.design, self.values, self.samples.values
        values.clear()
        for wire in [FALSE, *design.specification.free]:
            values[wire], values[wire ^ 1] = sampled[wire], sampled[wire ^ 1]
        meanings = self.samples.evaluate([latch.meaning for latch in design.latches.values()])
        for node, value in zip(design.latches, meanings, strict=True):
            assign(values, 2 * node, value)
        if design.cares:
            unneeded = self.samples.evaluate([care ^ 1 for care in design.cares.values()])
            self.ignored = dict(zip(design.cares, unneeded, strict=True))
        self.network.simulate(self.network.order(), values)
        self.budget.charge(len(values) // NODES_WALKED_PER_WORK)
