"""The circuit while it is being optimised."""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.circuit.netlist import Cube, Label, Wire
from esterel.ir.grc.selection import Region
from esterel.passes.sequential.network import Network
from esterel.passes.sequential.specification import Specification


class Latch(NamedTuple):
    """A register. In every run it equals `meaning`, a function of the specification's registers."""

    sink: int  # of its next value
    initial: bool
    domain: Region | None
    label: Label | None
    meaning: Wire


class Snapshot(NamedTuple):
    fanins: dict[int, Cube]
    latches: dict[int, Latch]


class Design:
    """Inputs and tests are the same nodes as in the specification. `ports` has a sink for each of its ports."""

    def __init__(self, specification: Specification) -> None:
        self.specification = specification
        graph = specification.graph
        self.network = Network(graph.nodes, [wire >> 1 for wire in specification.tests])
        self.latches: dict[int, Latch] = {}
        fanins = dict(graph.fanins)

        def add_sink(wire: Wire) -> int:
            sink = self.network.new_node()
            fanins[sink] = (wire,)
            return sink

        self.ports = [add_sink(wire) for wire in specification.ports]
        for wire, register in specification.registers.items():
            sink = add_sink(specification.nexts[wire])
            self.latches[wire >> 1] = Latch(sink, register.initial, register.domain, register.label, wire)
        self.restore(Snapshot(fanins, dict(self.latches)))

    def snapshot(self) -> Snapshot:
        return Snapshot(dict(self.network.fanins), dict(self.latches))

    def restore(self, snapshot: Snapshot) -> None:
        self.latches.clear()
        self.latches.update(snapshot.latches)
        self.network.load(snapshot.fanins, [*self.ports, *[latch.sink for latch in self.latches.values()]])

    def remove_latch(self, node: int) -> None:
        self.network.remove_sink(self.latches.pop(node).sink)

    def remove_unobserved_latches(self) -> None:
        fanins = self.network.fanins
        seen = set(self.ports)
        stack = list(self.ports)
        while stack:
            node = stack.pop()
            read = [self.latches[node].sink] if node in self.latches else [wire >> 1 for wire in fanins.get(node, ())]
            stack += [other for other in read if other not in seen]
            seen.update(read)
        for node in [node for node in self.latches if node not in seen]:
            self.remove_latch(node)
