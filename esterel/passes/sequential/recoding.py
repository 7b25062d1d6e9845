"""What the passes that change the encoding of states have in common."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import or_

from esterel.ir.circuit.netlist import Label, Wire
from esterel.passes.sequential.design import Latch
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.graph import assign, disjoin
from esterel.passes.sequential.resubstitution import resubstitute

ROUNDS = 6


def add_union(editor: Editor, members: list[Wire]) -> Wire:
    """A new register that is true whenever one of these is. They share a domain."""
    design, network, values = editor.design, editor.network, editor.values
    parts = [(design.latches[wire >> 1], wire & 1) for wire in members]
    following = disjoin(editor.conjoin, [network.driver(latch.sink) ^ negated for latch, negated in parts])
    meaning = disjoin(design.specification.graph.conjoin, [latch.meaning ^ negated for latch, negated in parts])
    initial = any(latch.initial != negated for latch, negated in parts)
    first = parts[0][0]
    label = first.label and Label("control", "state", first.label.place)
    node, sink = network.new_node(), network.add_sink(following)
    design.latches[node] = Latch(sink, initial, first.domain, label, meaning)
    assign(values, 2 * sink, values[following])
    assign(values, 2 * node, reduce(or_, [values[wire] for wire in members]))
    return 2 * node


def try_recoding(editor: Editor, recode: Callable[[], dict[Wire, list[Wire]]], price: int) -> bool:
    """`recode` adds registers, and gives the cube of them that equals each old one.

    The change stays if, once tidied, it takes at most `price` more gates for each register that it saves.
    """
    design, network = editor.design, editor.network
    before, first_new, old_cost = design.snapshot(), network.nodes, editor.cost()
    decoders = recode()
    touched = {reader for wire in decoders for reader in network.readers[wire >> 1]}
    for wire, cube in decoders.items():
        network.redirect(wire >> 1, editor.conjoin(cube))
    for wire in decoders:
        design.remove_latch(wire >> 1)
    affordable = old_cost + price * (len(before.latches) - len(design.latches))
    cost = editor.cost()
    for rounds_left in reversed(range(ROUNDS)):
        resubstitute(editor, sorted(touched.union(range(first_new, network.nodes)), reverse=rounds_left % 2 == 1))
        previous, cost = cost, editor.cost()
        if cost <= affordable:
            return True
        if cost - rounds_left * (previous - cost) / 2 > affordable:
            break
    editor.restore(before)
    return False
