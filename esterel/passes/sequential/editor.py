"""Changes a design one node at a time: samples suggest each change, and SAT proves it before it is made."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from random import Random
from typing import NamedTuple

from esterel.ir.circuit.netlist import FALSE, TRUE, Wire
from esterel.passes.sequential import rules as r
from esterel.passes.sequential.design import Design, Snapshot
from esterel.passes.sequential.effort import Effort
from esterel.passes.sequential.graph import Values, assign, copy_cone, simulate
from esterel.passes.sequential.prover import Prover
from esterel.passes.sequential.samples import Samples
from esterel.passes.sequential.timing import Aim, Timing

CONFLICTS = 2000  # for one question
WATCHED = 80  # the most nodes that a change is followed through
SPARE_PROVER_NODES = 400


class Verdict(Enum):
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
    """`values` holds every wire of the design for every sample."""

    def __init__(self, design: Design, effort: Effort, aim: Aim) -> None:
        self.design = design
        self.network = design.network
        self.effort = effort
        self.random = Random(0)
        self.samples = Samples(design.specification, self.random)
        self.values: Values = {}
        self.timing = Timing(self.network, aim)
        self._renew_prover()
        self.refresh()

    def refresh(self) -> None:
        """Follows changes that were made behind the editor's back."""
        self._encoded = dict(self._sources)
        self._simulate()
        self.timing.forget()

    def cost(self) -> float:
        """Of the logic, in two-input gates."""
        self.timing.forget()
        self.effort.spend(len(self.network.fanins))
        return self.network.size + self.timing.cost(self.network.sinks)

    def restore(self, snapshot: Snapshot) -> None:
        self.effort.spend(5 * len(snapshot.fanins))
        self.design.restore(snapshot)
        self.refresh()

    def conjoin(self, wires: Iterable[Wire]) -> Wire:
        wire = self.network.conjoin(wires)
        if wire not in self.values:
            simulate(self.network.fanins, [wire >> 1], self.values)
        return wire

    def window(self, node: int) -> Window:
        network = self.network
        downstream = network.downstream(node)
        ordered = sorted(downstream, key=network.rank.__getitem__)
        watched, beyond = ordered[:WATCHED], set(ordered[WATCHED:])
        edge = network.sinks.intersection(watched)
        if beyond:
            edge.update([other for other in [node, *watched] if not beyond.isdisjoint(network.readers[other])])
        self.effort.spend(10 + len(downstream) // 2)
        return Window(node, downstream, ordered, watched, edge)

    def sides(self, window: Window) -> tuple[int, int]:
        """The samples where the node must be 0, and those where it must be 1."""
        values, wire = self.values, 2 * window.node
        flipped = self._consequences(window, values[wire ^ 1])
        seen = 0
        for node in window.edge:
            if 2 * node in flipped:
                seen |= flipped[2 * node] ^ values[2 * node]
        return values[wire ^ 1] & seen, values[wire] & seen

    def substitute(self, window: Window, rules: r.Rules) -> Verdict:
        """Replaces the node by rules that fit its `sides`, unless some point of the care set tells them apart."""
        changed = self._consequences(window, r.evaluate(rules, self.values, self.values[TRUE]))
        assert window.edge.isdisjoint([wire >> 1 for wire in changed])
        verdict = self._compare(self._obligations(window, rules, changed))
        if verdict is Verdict.PROVED:
            wire = r.build(rules, self.conjoin, lambda wire: wire)
            self.values.update(changed)
            for other in changed:
                self._encoded.pop(other >> 1, None)
            self.network.redirect(window.node, wire)
            self.timing.forget(window.downstream)
            self.effort.spend(60)
        return verdict

    def is_impossible(self, cube: Iterable[Wire]) -> bool:
        """Is it proved that these wires never hold together?"""
        self._prepare_prover()
        together = self._prover.conjoin([self._encode(wire) for wire in cube])
        return self._compare([(together, FALSE)]) is Verdict.PROVED

    def equals_specified(self, wire: Wire, specified: Wire) -> Verdict:
        """A refutation shows in `values` only after `refresh`."""
        self._prepare_prover()
        return self._prove([(self._encode(wire), self._prover.specified(specified))])

    def _compare(self, pairs: Iterable[tuple[Wire, Wire]]) -> Verdict:
        verdict = self._prove(pairs)
        if verdict is Verdict.REFUTED:
            self._simulate()
        return verdict

    def _prove(self, pairs: Iterable[tuple[Wire, Wire]]) -> Verdict:
        for first, second in pairs:
            self.effort.spend(20 + self._prover.nodes // 40)
            differ = self._prover.can_differ(first, second, CONFLICTS)
            if differ is None:
                self.effort.spend(20 * CONFLICTS)
                return Verdict.UNKNOWN
            if differ:
                self.effort.spend(self._prover.nodes // 4)
                self.samples.add(self._prover.witness())
                return Verdict.REFUTED
        return Verdict.PROVED

    def _consequences(self, window: Window, value: int) -> Values:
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
        self.effort.spend(len(changed) + len(window.watched) // 4)
        return changed

    def _obligations(self, window: Window, rules: r.Rules, changed: Values) -> list[tuple[Wire, Wire]]:
        """The change dies out where the samples say that it does, if each of these pairs is equal."""
        self._prepare_prover()
        prover, fanins = self._prover, self.network.fanins
        before = prover.nodes
        new = r.build(rules, prover.conjoin, self._encode)
        if not changed:
            return [(self._encode(2 * window.node), new)]
        altered = {window.node: new}
        pairs = []
        for node in window.watched:
            if not changed.keys().isdisjoint(fanins[node]):
                parts = [altered[w >> 1] ^ (w & 1) if w in changed else self._encode(w) for w in fanins[node]]
                altered[node] = prover.conjoin(parts)
                if 2 * node not in changed:
                    pairs.append((self._encode(2 * node), altered[node]))
        self.effort.spend(10 * (prover.nodes - before))
        return pairs

    def _encode(self, wire: Wire) -> Wire:
        return copy_cone(self.network.fanins, wire, self._encoded, self._prover.conjoin)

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
        self.effort.spend(10 * self._care_nodes)

    def _simulate(self) -> None:
        design, values, sampled = self.design, self.values, self.samples.values
        values.clear()
        for wire in [FALSE, *design.specification.free]:
            values[wire], values[wire ^ 1] = sampled[wire], sampled[wire ^ 1]
        meanings = self.samples.evaluate([latch.meaning for latch in design.latches.values()])
        for node, value in zip(design.latches, meanings, strict=True):
            assign(values, 2 * node, value)
        simulate(self.network.fanins, self.network.order(), values)
        self.effort.spend(len(values) // 2)
