"""Cuts a big circuit into parts that are optimised one by one, so that time grows only in step with size.

To a part, the rest of the circuit is like the data path. A wire leaves it as the trigger of a step, and enters as
the outcome of a test. No pass makes a trigger depend on a new test, so the parts fit together again without a cycle.
"""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.circuit.netlist import (
    FALSE,
    Circuit,
    Gate,
    Input,
    Node,
    Register,
    Step,
    Wire,
    Zero,
    fanin,
    inputs_of,
    rewired,
)
from esterel.ir.grc.actions import Action
from esterel.ir.kernel.data import Literal
from esterel.ir.types import BOOLEAN
from esterel.passes.sweep import GateBuilder, tidy
from esterel.support.graphs import cone
from esterel.support.record import replace


class CircuitPart(NamedTuple):
    """`crossings` gives, for each step of the circuit, the node of the whole that it carries in or out."""

    circuit: Circuit
    crossings: list[int]


def split(whole: Circuit, literals: int) -> list[CircuitPart]:
    """Parts of about so many literals: neighbouring registers of the text, with the gates that are nearest to them."""
    groups: list[list[int]] = []
    room = 0
    for index in _by_nearest_register(whole):
        if room <= 0:
            groups.append([])
            room = literals
        groups[-1].append(index)
        room -= len(inputs_of(whole.nodes[index]))
    owner = {index: number for number, group in enumerate(groups) for index in group}
    exported = {wire >> 1 for wire in whole.observed()}
    for index, node in enumerate(whole.nodes):
        exported.update([wire >> 1 for wire in inputs_of(node) if owner.get(wire >> 1) != owner.get(index)])
    program, inputs = whole.program, whole.inputs()
    related = [signal for group in program.exclusions for signal in group.signals]
    related += [signal for rule in program.implications for signal in (rule.premise, rule.conclusion)]
    return [_part(whole, sorted(group), exported, [inputs[signal] for signal in related]) for group in groups]


def _by_nearest_register(whole: Circuit) -> list[int]:
    neighbours: dict[int, list[int]] = {
        n: [] for n, node in enumerate(whole.nodes) if isinstance(node, (Gate, Register))
    }
    for index, around in neighbours.items():
        for other in [wire >> 1 for wire in inputs_of(whole.nodes[index]) if wire >> 1 in neighbours]:
            around.append(other)
            neighbours[other].append(index)
    nearest = {wire >> 1: wire >> 1 for wire in whole.registers()}
    queue = list(nearest)
    for index in queue:
        for other in neighbours[index]:
            if other not in nearest:
                nearest[other] = nearest[index]
                queue.append(other)
    return sorted(neighbours, key=lambda index: nearest.get(index, 0))


def _part(whole: Circuit, members: list[int], exported: set[int], related: list[Wire]) -> CircuitPart:
    place = whole.program.place
    entering = Step(None, FALSE, Action(place, test=Literal(BOOLEAN, True)))
    read = {wire >> 1 for index in members for wire in inputs_of(whole.nodes[index])}
    foreign = sorted(read.union([wire >> 1 for wire in related]).difference([0], members))
    position = {index: number for number, index in enumerate([0, *foreign, *members])}
    image = {2 * index + sign: 2 * number + sign for index, number in position.items() for sign in (0, 1)}
    nodes: list[Node] = [Zero(None)]
    nodes += [whole.nodes[index] if isinstance(whole.nodes[index], Input) else entering for index in foreign]
    nodes += [rewired(whole.nodes[index], image.__getitem__) for index in members]
    leaving = [index for index in members if index in exported]
    nodes += [Step(whole.nodes[index].label, image[2 * index], Action(place)) for index in leaving]
    crossings = [index for index in foreign if not isinstance(whole.nodes[index], Input)] + leaving
    return CircuitPart(replace(whole, nodes=nodes, outputs={}, frozen={}, tasks={}, alive=None), crossings)


def join(whole: Circuit, parts: list[CircuitPart]) -> Circuit:
    """The whole circuit with the logic of these parts. A wire that crosses becomes a buffer in its old place."""
    nodes = [Gate(None, ()) if isinstance(node, Register) else node for node in whole.nodes]
    inputs = whole.inputs()
    for circuit, crossings in parts:
        steps = dict(zip(circuit.steps(), crossings, strict=True))
        outside = {FALSE: FALSE} | {wire: inputs[signal] for signal, wire in circuit.inputs().items()}
        outside |= {wire: 2 * index for wire, index in steps.items()}
        own = [wire for wire in range(0, 2 * len(circuit.nodes), 2) if wire not in outside]
        outside |= {wire: 2 * number for number, wire in enumerate(own, len(nodes))}
        image = {wire + sign: target + sign for wire, target in outside.items() for sign in (0, 1)}
        nodes += [rewired(circuit.nodes[wire >> 1], image.__getitem__) for wire in own]
        for wire, step in circuit.steps().items():
            if not step.action.test:
                nodes[steps[wire]] = Gate(None, ((image[step.trigger],),))
    return _levelised(replace(whole, nodes=nodes))


def _levelised(circuit: Circuit) -> Circuit:
    builder = GateBuilder()
    image = {0: FALSE}
    registers = {wire >> 1: replace(register) for wire, register in circuit.registers().items()}
    image |= {wire >> 1: builder.add(circuit.nodes[wire >> 1]) for wire in circuit.inputs().values()}
    image |= {index: builder.add(register) for index, register in registers.items()}
    roots = [*circuit.steps(), *circuit.observed(), *[register.next for register in registers.values()]]

    def moved(wire: Wire) -> Wire:
        return image[wire >> 1] ^ (wire & 1)

    for index in cone([wire >> 1 for wire in roots], lambda n: [wire >> 1 for wire in fanin(circuit.nodes[n])], image):
        node = circuit.nodes[index]
        if isinstance(node, Step):
            image[index] = builder.add(replace(node, trigger=moved(node.trigger)))
        else:
            assert isinstance(node, Gate)
            image[index] = builder.cover([map(moved, cube) for cube in node.cubes], node.label)
    for register in registers.values():
        register.next = moved(register.next)
    return tidy(circuit.rebuilt(builder.nodes, moved))
