"""The netlist, and the questions about its structure that several passes ask.

A wire is an integer: twice the index of a node, plus one if negated. Node 0 is false, so wires 0 and 1 are
the constants.

A *raw* circuit, as translated, may be cyclic and means what it does in three-valued logic. Its nodes are in
no particular order, and every one of them must become known.

A *levelised* circuit is ordinary Boolean logic with no `After` node. Each gate and step comes after what it
reads, so one pass over the nodes is one instant. Steps share cells: their relative order must be kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from esterel.ir.grc.actions import Action, Cell
from esterel.ir.grc.graph import Graph, TaskSite
from esterel.ir.grc.selection import Region, Selection, Thread
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Program
from esterel.source import Place
from esterel.support import graphs
from esterel.support.record import record, replace

T = TypeVar("T")

Wire = int
Cube = tuple[Wire, ...]

FALSE: Wire = 0
TRUE: Wire = 1


class Origin(NamedTuple):
    """Where a node comes from. `role` is signal, emit, test, value, action, pause, start, pre or control.

    `name` is that of the signal or the stop, if there is one. `stable_name` makes an identifier of it and the place.
    """

    role: str
    name: str
    place: Place


@record
class Node:
    label: Origin | None


@record
class Zero(Node):
    pass


@record
class Input(Node):
    """Is the signal received?"""

    signal: Signal


@record
class Register(Node):
    """`next` is its whole next value. In a `domain`, that equals its present value whenever the domain is frozen.

    It is true exactly while control rests at its `stops`. A pass that gives it another meaning must drop them.
    """

    initial: bool
    next: Wire
    domain: Region | None = None
    stops: tuple[Selection, ...] = ()


@record
class Gate(Node):
    """The `or` of its cubes, each the `and` of its wires."""

    cubes: tuple[Cube, ...]


@record
class Step(Node):
    """Runs a data action if the trigger is true. Its wire is the outcome of the action's test.

    Nothing may rely on that wire when the trigger is false, or when there is no test. To control logic it is
    a free input.
    """

    trigger: Wire
    action: Action


@record
class After(Node):
    """Equals the trigger of a step, once that step has run. Whatever must follow the step reads this."""

    step: Wire


@record
class Circuit:
    """When a weak suspension is `frozen`, each cell in its domain ends the instant as it began it.

    `frozen` lists parents first, and a domain is frozen whenever its parent is. `alive` (will there be another
    instant?) and `tasks` (is the task active after this instant?) are left out for targets without them.
    `graph` is what the circuit was read off. Steps that share an Action with it never run in the same instant.
    """

    program: Program
    nodes: list[Node]
    outputs: dict[Signal, Wire]
    values: dict[Signal, Cell]
    cells: list[Cell]
    frozen: dict[Region, Wire]
    tasks: dict[TaskSite, Wire]
    alive: Wire | None
    graph: Graph | None = None

    def inputs(self) -> dict[Signal, Wire]:
        return {node.signal: 2 * n for n, node in enumerate(self.nodes) if isinstance(node, Input)}

    def registers(self) -> dict[Wire, Register]:
        return {2 * n: node for n, node in enumerate(self.nodes) if isinstance(node, Register)}

    def steps(self) -> dict[Wire, Step]:
        return {2 * n: node for n, node in enumerate(self.nodes) if isinstance(node, Step)}

    def operands(self, index: int) -> list[Wire]:
        """What a node's wire is a Boolean function of: nothing for a step, whose outcome is free."""
        node = self.nodes[index]
        if isinstance(node, After):
            return fanin(self.nodes[node.step >> 1])
        return fanin(node) if isinstance(node, Gate) else []

    def observed(self) -> Iterator[Wire]:
        """The wires that are seen from outside the logic, apart from the triggers of steps."""
        yield from self.outputs.values()
        yield from self.frozen.values()
        yield from self.tasks.values()
        if self.alive is not None:
            yield self.alive

    def rebuilt(self, nodes: list[Node], image: Callable[[Wire], Wire]) -> Circuit:
        """The same interface around new nodes, where `image` gives the new wire for each observed one."""
        return replace(
            self,
            nodes=nodes,
            outputs={signal: image(wire) for signal, wire in self.outputs.items()},
            frozen={domain: image(wire) for domain, wire in self.frozen.items()},
            tasks={site: image(wire) for site, wire in self.tasks.items()},
            alive=None if self.alive is None else image(self.alive),
        )


def fanin(node: Node) -> list[Wire]:
    """What the node reads within an instant."""
    if isinstance(node, Gate):
        return [*node.cubes[0]] if len(node.cubes) == 1 else [wire for cube in node.cubes for wire in cube]
    if isinstance(node, Step):
        return [node.trigger]
    return [node.step] if isinstance(node, After) else []


def inputs_of(node: Node) -> list[Wire]:
    """What the node reads, within an instant or for the next one."""
    return [node.next] if isinstance(node, Register) else fanin(node)


def rewired(node: Node, image: Callable[[Wire], Wire]) -> Node:
    """A node of a levelised circuit, reading the image of each wire that it read."""
    if isinstance(node, Gate):
        return Gate(node.label, tuple([tuple(map(image, cube)) for cube in node.cubes]))
    if isinstance(node, Step):
        return Step(node.label, image(node.trigger), node.action)
    return replace(node, next=image(node.next)) if isinstance(node, Register) else node


# Order and size


def in_dependency_order(raw: Circuit) -> list[list[int]]:
    """The strongly connected components, each after those that it reads, and steps close to the order of the text."""
    roots = [*(wire >> 1 for wire in raw.steps()), *range(len(raw.nodes))]
    return graphs.strong_components(roots, lambda index: [wire >> 1 for wire in fanin(raw.nodes[index])])


def is_cyclic(raw: Circuit, component: list[int]) -> bool:
    return len(component) > 1 or component[0] in [wire >> 1 for wire in fanin(raw.nodes[component[0]])]


class Statistics(NamedTuple):
    """`literals` counts the covers as they are, unfactored. A data test starts a path, as an input does."""

    registers: int
    gates: int
    literals: int
    levels: int


def statistics(circuit: Circuit) -> Statistics:
    gates = literals = 0
    levels = [0] * len(circuit.nodes)
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Gate):
            wires = fanin(node)
            gates, literals = gates + 1, literals + len(wires)
            levels[index] = 1 + max([levels[wire >> 1] for wire in wires], default=0)
    return Statistics(len(circuit.registers()), gates, literals, max(levels))


# What the syntax says about registers: which exclude each other, and which belong together.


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


def thread_activities(
    groups: Group, value: Callable[[Wire], T], any_of: Callable[[list[T]], T]
) -> tuple[list[list[T]], list[list[T]]]:
    """What the groups say, in any Boolean algebra: two kinds of list, with the condition that each part is active.

    In a list of the first kind, at most one condition holds. One of the second kind is the threads of a parallel.
    """
    found: dict[bool, list[list[T]]] = {True: [], False: []}
    _activity(groups, value, any_of, found)
    return found[True], found[False]


def _activity(
    part: Group | Wire, value: Callable[[Wire], T], any_of: Callable[[list[T]], T], found: dict[bool, list[list[T]]]
) -> T:
    if not isinstance(part, Group):
        return value(part)
    parts = [_activity(inner, value, any_of, found) for inner in part.parts]
    if len(parts) > 1:
        found[part.exclusive].append(parts)
    return any_of(parts)


def cone(circuit: Circuit, roots: Iterable[Wire]) -> list[int]:
    """The nodes that can affect these wires, now or later, in the circuit's order. A step's outcome is free."""

    def reads(index: int) -> list[int]:
        node = circuit.nodes[index]
        return [wire >> 1 for wire in ([node.next] if isinstance(node, Register) else circuit.operands(index))]

    return sorted(graphs.cone([wire >> 1 for wire in roots], reads))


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
        for wire in inputs_of(nodes[index]):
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
