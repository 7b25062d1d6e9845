"""The control-flow graph of one instant. It is acyclic, and each node runs at most once in an instant.

Only the dependencies between emissions and tests (see `dependencies.py`) can close a cycle.
"""

from __future__ import annotations

from operator import attrgetter

from esterel.ir.grc.actions import Action, Cell
from esterel.ir.grc.selection import Region, Selection, Thread
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Launch, Program
from esterel.source import Place
from esterel.support.graphs import topological_order
from esterel.support.record import record


@record
class Incarnation:
    """One status of a signal. It is `received` from outside or made by Emit nodes, never both."""

    signal: Signal
    received: bool = False
    written: Cell | None = None  # has it been given a value in this instant? Only where it can be given two


@record
class Memory:
    """The bit behind `pre(S)` or, with `absent`, `pre(not S)`. Reset makes it false."""

    signal: Signal
    absent: bool
    region: Region | None


@record
class Status:
    incarnation: Incarnation
    place: Place


@record
class Inverse:
    operand: Formula


@record
class Junction:
    """The `and` of its operands if `conjunctive`, otherwise their `or`."""

    conjunctive: bool
    operands: tuple[Formula, ...]


Formula = Status | Memory | Inverse | Junction


@record
class Node:
    place: Place
    successors: list[Node]


@record
class Fate:
    """What can still undo a pause in this instant: reaching one of `killers`, or an exit through a Join among them."""

    killers: list[Node]
    outer: Fate | None


@record
class Dispatch(Node):
    """Goes to the successor whose selection held at the start of the instant."""

    selections: list[Selection]


@record
class Test(Node):
    """Goes to the first successor if the formula holds, otherwise to the second."""

    formula: Formula


@record
class Act(Node):
    """Runs a data action once nothing can write the values that it `awaits`. With a test it has two successors."""

    action: Action
    awaits: tuple[Incarnation, ...] = ()
    writes: Incarnation | None = None


@record
class Emit(Node):
    incarnation: Incarnation


@record
class Open(Node):
    """Where some incarnations begin: all that uses them comes after it. The others begin with the instant."""

    incarnations: tuple[Incarnation, ...]


@record
class Enter(Node):
    """Chooses where the thread will rest. The last one that runs wins."""

    stop: Selection
    fate: Fate | None
    again: bool = False  # the thread is known to rest there already


@record
class Remember(Node):
    """Stores a status for `pre`. It comes after every emission, so it waits for nothing."""

    memory: Memory
    incarnation: Incarnation
    fate: Fate | None
    permanent: bool  # the signal has this one incarnation, and is never suspended


@record
class Checkpoint(Node):
    """Where a weak suspension resumes its body: Hold may come back to the state that it has here."""

    region: Region
    thread: Thread


@record
class Hold(Node):
    """Leaves a region in the state that it had at the start of the instant."""

    region: Region
    thread: Thread
    fate: Fate | None


@record
class Kill(Node):
    """Does nothing but mark a point, such as the path on which pauses are undone (see Fate)."""


@record
class Join(Node):
    """Has a successor for each of `codes`, and goes to that of the highest code of its branches."""

    codes: list[int]


@record
class Fork(Node):
    """Runs all its successors. Each leads to Terminate nodes of its own."""

    join: Join
    resumes: bool = False  # its branches are depths, and not surfaces


@record
class Terminate(Node):
    """Ends a branch's instant. Its one successor is the Join."""

    branch: int
    code: int


@record
class Finish(Node):
    alive: bool


@record
class TaskSite:
    """One task of an `exec`. It is active while `stop` is selected; a task that can never survive has none."""

    launch: Launch
    stop: Selection | None
    started: Cell
    resumed: Cell
    references: tuple[Cell, ...]
    arguments: tuple[Cell, ...]

    def cells(self) -> tuple[Cell, ...]:
        return self.started, self.resumed, *self.references, *self.arguments


@record
class Graph:
    program: Program
    root: Node
    threads: list[Thread]  # parents first
    inputs: dict[Signal, Incarnation]
    outputs: dict[Signal, Incarnation]
    values: dict[Signal, Cell]  # of the valued outputs, at the end of the instant
    receptions: dict[Signal, Act]  # copies of input values that may as well be made before the instant
    cells: list[Cell]
    memories: list[Memory]
    tasks: list[TaskSite]


def in_control_order(root: Node) -> list[Node]:
    """The nodes that control can reach, each before its successors, and branches in the order of the text."""
    return topological_order(root, attrgetter("successors"))


def leaves(root: Formula) -> list[Status | Memory]:
    found: list[Status | Memory] = []
    stack = [root]
    while stack:
        formula = stack.pop()
        if isinstance(formula, Inverse):
            stack.append(formula.operand)
        elif isinstance(formula, Junction):
            stack += reversed(formula.operands)
        else:
            found.append(formula)
    return found


def inverse(operand: Formula | bool) -> Formula | bool:
    if isinstance(operand, bool):
        return not operand
    return operand.operand if isinstance(operand, Inverse) else Inverse(operand)


def junction(conjunctive: bool, operands: list[Formula | bool]) -> Formula | bool:
    if (not conjunctive) in operands:
        return not conjunctive
    kept = tuple(operand for operand in operands if not isinstance(operand, bool))
    return Junction(conjunctive, kept) if len(kept) > 1 else kept[0] if kept else conjunctive
