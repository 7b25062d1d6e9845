"""Cuts a big circuit into parts that are optimised one by one, so that time grows only in step with size.

The cuts follow the threads of the program. So a part has states that can be explored, and instances give equal parts.

To a part, the rest of the circuit is like the data path. A wire leaves it as the trigger of a step, and enters as
the outcome of a test. No pass makes a trigger depend on a new test, so the parts fit together again without a cycle.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from esterel.ir.circuit.netlist import (
    FALSE,
    Circuit,
    Gate,
    Group,
    Input,
    Node,
    Origin,
    Register,
    Step,
    Wire,
    Zero,
    fanin,
    inputs_of,
    rewired,
    selection_groups,
    statistics,
)
from esterel.ir.grc.actions import Action
from esterel.ir.grc.selection import Region
from esterel.ir.kernel.data import Literal
from esterel.ir.types import BOOLEAN
from esterel.passes.sequential.design import shared_label
from esterel.passes.sweep import GateBuilder, tidy
from esterel.source import Place
from esterel.support.graphs import cone
from esterel.support.record import replace

# In literals.
LARGEST_THREAD = 2500  # a larger one is cut at its own parallels
SMALLEST_PART = 400  # smaller threads are packed together
LARGEST_PART = 12_000  # a larger one has no parallels to cut at, and is cut into slices
SLICE = 1500

_SEVERAL = -1  # in place of the number of a part


class CircuitPart(NamedTuple):
    """`crossings` gives, for each step of the circuit, the node of the whole that it carries in or out."""

    circuit: Circuit
    crossings: list[int]


def split(whole: Circuit) -> list[CircuitPart]:
    """Each part is one thread or a few, with the gates that carry their control."""
    starts = [wire >> 1 for wire, register in whole.registers().items() if _is_start(register)]
    owner = _owners(whole, _threads(whole), starts)
    groups = _sliced(whole, owner)
    owner = {index: number for number, group in enumerate(groups) for index in group}
    exported = {wire >> 1 for wire in whole.observed()}
    for index, node in enumerate(whole.nodes):
        crossing = [wire >> 1 for wire in inputs_of(node) if owner.get(wire >> 1) != owner.get(index)]
        exported.update([read for read in crossing if read not in starts or index not in owner])
    program, inputs = whole.program, whole.inputs()
    related = [signal for group in program.exclusions for signal in group.signals]
    related += [signal for rule in program.implications for signal in (rule.premise, rule.conclusion)]
    wires = [inputs[signal] for signal in related]
    return [_part(whole, sorted({*group, *starts}), exported.intersection(group), wires) for group in groups]


def _is_start(register: Register) -> bool:
    """Each part gets a copy of such a register, or it would have to suppose that it can be started at any time."""
    return register.initial and register.next == FALSE and not register.domain


def _threads(whole: Circuit) -> list[list[Wire]]:
    """The registers of each part, as far as the selection tree has them."""
    size = statistics(whole)
    literals_per_register = size.literals / max(1, size.registers)
    threads: list[list[Wire]] = []

    def take(group: Group | Wire) -> list[Wire]:
        """Makes parts of the threads of each large parallel, and gives the registers that are left."""
        if not isinstance(group, Group):
            return [group]
        inner = [take(part) for part in group.parts]
        if group.exclusive or sum(map(len, inner)) * literals_per_register <= LARGEST_THREAD:
            return [wire for registers in inner for wire in registers]
        small: list[Wire] = []
        for registers in inner:
            if len(registers) * literals_per_register >= SMALLEST_PART:
                threads.append(registers)
            elif len(small := small + registers) * literals_per_register >= SMALLEST_PART:
                threads.append(small)
                small = []
        return small

    return [take(selection_groups(whole)), *threads]


def _owners(whole: Circuit, threads: list[list[Wire]], starts: list[int]) -> dict[int, int]:
    """The part of each gate and register.

    Control flows on from a thread's registers, so a gate goes with what it reads. Signals are left out of that vote,
    since any thread may read them. A gate that reads nothing else goes to the part that it feeds, if there is just one.
    """
    nodes = whole.nodes
    owner = {wire >> 1: number for number, registers in enumerate(threads) for wire in registers}
    for index in starts:
        owner.pop(index, None)
    feeds: dict[int, int] = {}
    readers = [*owner, *[index for index in reversed(range(len(nodes))) if index not in owner]]
    for index in readers:
        if (part := owner.get(index, feeds.get(index))) is not None:
            for wire in inputs_of(nodes[index]):
                feeds[wire >> 1] = part if feeds.get(wire >> 1, part) == part else _SEVERAL
    voters = set(owner)
    for index, node in enumerate(nodes):
        if index not in owner and isinstance(node, (Gate, Step, Register)):
            read = [wire >> 1 for wire in inputs_of(node) if wire >> 1 in owner]
            votes = [owner[other] for other in read if other in voters]
            if not votes and feeds.get(index, _SEVERAL) != _SEVERAL:
                votes = [feeds[index]]
            if votes and isinstance(node, (Gate, Step)) and not (node.label and node.label.role == "signal"):
                voters.add(index)
            owner[index] = Counter(votes or [owner[other] for other in read] or [0]).most_common(1)[0][0]
    return {index: part for index, part in owner.items() if not isinstance(nodes[index], Step)}


def _sliced(whole: Circuit, owner: dict[int, int]) -> list[list[int]]:
    """The nodes of each part. One that is too large is cut between neighbouring registers of the text."""
    members: dict[int, list[int]] = defaultdict(list)
    for index in _by_nearest_register(whole):
        members[owner[index]].append(index)
    groups: list[list[int]] = []
    for _, indices in sorted(members.items()):
        sizes = [len(inputs_of(whole.nodes[index])) for index in indices]
        room, size_of_a_group = 0, SLICE if sum(sizes) > LARGEST_PART else LARGEST_PART + 1
        for index, size in zip(indices, sizes, strict=True):
            if room <= 0:
                groups.append([])
                room = size_of_a_group
            groups[-1].append(index)
            room -= size
    return groups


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


def entering(place: Place) -> Step:
    """Stands for a wire that other logic computes."""
    return Step(None, FALSE, Action(place, test=Literal(BOOLEAN, True)))


def leaving(label: Origin | None, wire: Wire, place: Place) -> Step:
    """Stands for other logic that reads the wire."""
    return Step(label, wire, Action(place))


def _part(whole: Circuit, members: list[int], exported: set[int], related: list[Wire]) -> CircuitPart:
    place = whole.program.place
    read = [wire >> 1 for index in members for wire in inputs_of(whole.nodes[index])]
    own = {0, *members}
    foreign = [index for index in dict.fromkeys([*[wire >> 1 for wire in related], *read]) if index not in own]
    position = {index: number for number, index in enumerate([0, *foreign, *members])}
    image = {2 * index + sign: 2 * number + sign for index, number in position.items() for sign in (0, 1)}
    nodes: list[Node] = [Zero(None)]
    nodes += [whole.nodes[index] if isinstance(whole.nodes[index], Input) else entering(place) for index in foreign]
    nodes += [rewired(whole.nodes[index], image.__getitem__) for index in members]
    outgoing = [index for index in members if index in exported]
    nodes += [leaving(whole.nodes[index].label, image[2 * index], place) for index in outgoing]
    crossings = [index for index in foreign if not isinstance(whole.nodes[index], Input)] + outgoing
    return CircuitPart(replace(whole, nodes=nodes, outputs={}, frozen={}, tasks={}, alive=None), crossings)


def structure_of(part: Circuit) -> Hashable:
    """It is equal for two parts, such as two instances of a module, if one's optimised logic can serve the other."""
    domains: dict[Region | None, int] = {None: 0}
    shapes: list[Hashable] = []
    for node in part.nodes:
        shapes.append(node.cubes if isinstance(node, Gate) else (type(node), *inputs_of(node)))
        if isinstance(node, Register):
            shapes.append((node.initial, domains.setdefault(node.domain, len(domains))))
    return tuple(shapes), repr(selection_groups(part))


def transplanted(optimised: Circuit, model: Circuit, twin: Circuit) -> Circuit:
    """What `twin` would become, given what `model` has become. They have the same `structure_of`."""
    pairs = list(zip(model.nodes, twin.nodes, strict=True))
    signals = {old.signal: new for old, new in pairs if isinstance(old, Input)}
    domains = {old.domain: new.domain for old, new in pairs if isinstance(old, Register) and isinstance(new, Register)}
    labels = {old.label: new.label for old, new in pairs if old.label and new.label}
    for old, new in list(labels.items()):
        labels.setdefault(shared_label(old), shared_label(new))
        labels.setdefault(Origin("control", "", old.place), Origin("control", "", new.place))
    steps = iter(twin.steps().values())

    def moved(node: Node) -> Node:
        if isinstance(node, Input):
            return signals[node.signal]
        if isinstance(node, Step):
            return replace(next(steps), trigger=node.trigger)
        node = replace(node, label=node.label and labels.get(node.label))
        return replace(node, domain=domains[node.domain]) if isinstance(node, Register) else node

    return replace(twin, nodes=list(map(moved, optimised.nodes)))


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
    start = None
    for index, register in registers.items():
        image[index] = start if start and _is_start(register) else builder.add(register)
        start = image[index] if _is_start(register) else start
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
