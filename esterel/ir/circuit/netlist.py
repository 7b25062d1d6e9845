"""The netlist.

A wire is an integer: twice the index of a node, plus one if negated. Node 0 is false, so wires 0 and 1 are
the constants.

A *raw* circuit, as translated, may be cyclic and means what it does in three-valued logic. Its nodes are in
no particular order, and every one of them must become known.

A *levelised* circuit is ordinary Boolean logic with no `After` node. Each gate and step comes after what it
reads, so one pass over the nodes is one instant. Steps share cells: their relative order must be kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from esterel.ir.grc.actions import Action, Cell
from esterel.ir.grc.graph import Graph, TaskSite
from esterel.ir.grc.selection import Region, Selection
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Program
from esterel.source import Place
from esterel.support.record import record, replace

Wire = int
Cube = tuple[Wire, ...]

FALSE: Wire = 0
TRUE: Wire = 1


class Label(NamedTuple):
    """Where a node comes from. `role` is signal, emit, test, value, action, pause, start, pre or control."""

    role: str
    name: str
    place: Place


@record
class Node:
    label: Label | None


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
        return [wire for cube in node.cubes for wire in cube]
    if isinstance(node, Step):
        return [node.trigger]
    return [node.step] if isinstance(node, After) else []
