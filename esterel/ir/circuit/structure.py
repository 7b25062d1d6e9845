"""What the syntax says about registers: which exclude each other, and which belong together."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from esterel.ir.circuit.netlist import Circuit, Input, Register, Step, Wire, fanin
from esterel.ir.grc.selection import Selection, Thread


class Group(NamedTuple):
    """A part is active if one of its registers is true. Of an `exclusive` group's parts, at most one is active."""

    exclusive: bool
    parts: list[Group | Wire]


def selection_groups(circuit: Circuit, registers: Iterable[Wire] | None = None) -> Group:
    """An over-approximation of the reachable states of these registers (all by default).

    The stops of a thread exclude each other, and only the branches of a parallel are active together. A register
    occurs once for each of its stops.
    """
    top = Group(True, [])
    groups: dict[Thread | Selection | None, Group] = {None: top}
    for wire in circuit.registers() if registers is None else registers:
        register = circuit.nodes[wire >> 1]
        assert isinstance(register, Register)
        for stop in register.stops:
            part: Group | Wire = wire
            owner: Thread | Selection | None = None if stop.is_start else stop.thread
            while owner not in groups:
                assert owner
                part = groups[owner] = Group(isinstance(owner, Thread), [part])
                owner = owner.parent if isinstance(owner, Thread) else owner.thread
            groups[owner].parts.append(part)
    return top


def cone(circuit: Circuit, roots: Iterable[Wire]) -> list[int]:
    """The nodes that can affect these wires, now or later, in the circuit's order. A step's outcome is free."""
    seen: set[int] = set()
    pending = list(roots)
    while pending:
        index = pending.pop() >> 1
        if index not in seen:
            seen.add(index)
            node = circuit.nodes[index]
            pending += [node.next] if isinstance(node, Register) else circuit.operands(index)
    return sorted(seen)


def variable_order(circuit: Circuit, indices: list[int]) -> list[Wire]:
    """The registers, inputs and steps of a cone. Each that is no pause goes just above the pauses that read it.

    Later text goes higher: control flows down the text, and a variable is cheapest to add at the top of a diagram.
    Those above one pause go by their first use, so that inputs lie beside the `pre` and tests that they are read with.
    """
    nodes = circuit.nodes
    sources = [index for index in indices if isinstance(nodes[index], (Register, Input, Step))]
    neighbours: dict[int, list[int]] = {index: [] for index in indices}
    first_readers: dict[int, int] = {}
    for index in indices:
        node = nodes[index]
        for wire in [node.next] if isinstance(node, Register) else fanin(node):
            if wire > 1 and wire >> 1 in neighbours:
                neighbours[index].append(wire >> 1)
                neighbours[wire >> 1].append(index)
                first_readers.setdefault(wire >> 1, index)
    anchors = [index for index in sources if _is_anchor(nodes[index])]
    nearest = {index: index for index in anchors}
    barriers = set(sources)
    queue = list(anchors)
    for index in queue:
        for other in neighbours[index]:
            if other not in nearest and other not in barriers:
                nearest[other] = nearest[index]
                queue.append(other)

    def position(index: int) -> tuple[int, bool, int]:
        if index in nearest:
            return -index, True, index
        readers = [nearest[other] for other in neighbours[index] if other in nearest]
        return -max(readers, default=len(nodes)), False, -first_readers.get(index, index)

    return [2 * index for index in sorted(sources, key=position)]


def _is_anchor(node: object) -> bool:
    return isinstance(node, Register) and not (node.label and node.label.role in ("pre", "start"))
