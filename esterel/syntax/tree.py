"""The syntax tree. A node knows its offsets in the text; its unit knows the source."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from esterel.diagnostics import Diagnostic
from esterel.source import Place, Source
from esterel.support.record import record


@record
class Node:
    start: int
    end: int


def children(node: Node) -> list[Node]:
    """In the order of the node's fields."""
    names: tuple[str, ...] = node.__match_args__
    found, pending = [], [getattr(node, name) for name in reversed(names)]
    while pending:
        field = pending.pop()
        if isinstance(field, list):
            pending += reversed(field)
        elif isinstance(field, Node):
            found.append(field)
    return found


# Expressions, over data and statuses alike


@record
class Name(Node):
    text: str


@record
class Number(Node):
    text: str


@record
class Bits(Node):
    text: str


@record
class String(Node):
    text: str  # with its quotes


@record
class Truth(Node):
    text: str


@record
class ValueOf(Node):
    name: Name


@record
class TrapValue(Node):
    name: Name


@record
class Pre(Node):
    operand: Node


@record
class Unary(Node):
    operator: str
    operand: Node


@record
class Binary(Node):
    left: Node
    operator: str
    right: Node


@record
class Application(Node):
    name: Name
    arguments: list[Node]


@record
class Resize(Node):
    """`sat<N>(e)`, `trunc<N>(e)` or `assert<N>(e)`."""

    name: Name
    bound: Node
    operand: Node


@record
class Bracketed(Node):
    operand: Node


@record
class Index(Node):
    base: Node
    index: Node


@record
class Slice(Node):
    """`base[low..high]`, or if it is `counted`, `base[low +: high]`."""

    base: Node
    low: Node
    high: Node
    counted: bool = False


@record
class Field(Node):
    """Of a structure, of a port, or of an enumeration's names."""

    base: Node
    name: Name


@record
class Table(Node):
    """`{a, b}`, or a structure's `Point {x: a, y: b}`, whose items are then FieldValues."""

    items: list[Node]
    type: Name | None = None


@record
class FieldValue(Node):
    name: Name
    value: Node


Selector = Index | Slice | Field


def split_selectors(node: Node) -> tuple[Node, list[Selector]]:
    """Takes `a[i].x[j]` apart."""
    found: list[Selector] = []
    while isinstance(node, (Index, Slice, Field)):
        found.append(node)
        node = node.base
    return node, found[::-1]


# Declarations


@record
class TypeName(Node):
    name: Name
    bound: Node | None
    dimensions: list[Node]
    mode: str = ""  # of a parameter: in, out or inout


@record
class TypeBody(Node):
    keyword: str  # enum or struct
    items: list[DataItem]


@record
class Channel(Node):
    """What follows the colon of a signal."""

    type: TypeName | None
    combine: Name | None = None
    initial: Node | None = None
    qualifiers: frozenset[str] = frozenset()


@record
class SignalItem(Node):
    name: Name
    dimensions: list[Node]
    channel: Channel | None


@record
class DataItem(Node):
    """A constant or a variable. `classic` is false if the value follows the type, as in v7."""

    name: Name
    dimensions: list[Node]
    value: Node | None
    type: TypeName | None = None
    classic: bool = True


@record
class TypeItem(Node):
    name: Name
    definition: TypeName | TypeBody | None = None


@record
class FunctionItem(Node):
    name: Name
    parameters: list[TypeName]
    result: TypeName


@record
class ProcedureItem(Node):
    """v7 has one list, in `references`, where each parameter has a mode."""

    name: Name
    references: list[TypeName]
    parameters: list[TypeName] | None = None


@record
class Relation(Node):
    operator: str
    signals: list[Node]


@record
class Renaming(Node):
    """`actual / formal`. An operator is given as a Name. `formal` is None if the slash is missing."""

    kind: str
    actual: Node | None  # None leaves a signal unconnected
    formal: Node | None


@record
class Extension(Node):
    view: str  # "data", "mirror", or anything else for the whole unit
    name: Name
    renamings: list[Renaming]


@record
class PortItem(Node):
    name: Name
    dimensions: list[Node]
    interface: Extension


@record
class Refinement(Node):
    target: Node
    channel: Channel


@record
class Declaration(Node):
    """`keyword` is the word that opens it, such as `input`, `constant`, `extends` or `assert`."""

    keyword: str
    items: Sequence[Node]
    generic: bool = False


# Statements


@record
class Block(Node):
    """Parallel branches, each a sequence."""

    branches: list[list[Node]]


@record
class Basic(Node):
    keyword: str  # nothing, pause or halt


@record
class Emit(Node):
    """`equation` marks `S <= e`, where e is a value if S has one and a test otherwise."""

    target: Node
    value: Node | None = None
    equation: bool = False


@record
class Next(Node):
    body: Node


@record
class Labelled(Node):
    """`Idle / await Go`"""

    label: Name
    body: Node


@record
class Sustain(Node):
    body: Node


@record
class Assert(Node):
    keyword: str  # assert or assume
    name: Name | None
    test: Node


@record
class Response(Node):
    """`whenever A then B within D` or, with no deadline, `whenever A eventually B`."""

    cause: Node
    effect: Node
    deadline: Delay | None
    unless: Node | None


@record
class Recurrence(Node):
    """`always eventually c`"""

    test: Node


@record
class Assign(Node):
    target: Node
    value: Node


@record
class Invocation(Node):
    """A procedure or, with `signal`, a task. With v7's one list, that is in `references`."""

    name: Name
    references: list[Node]
    arguments: list[Node] | None
    signal: Node | None = None
    body: Node | None = None


@record
class Exec(Node):
    cases: list[Invocation]


@record
class Arm(Node):
    test: Node
    body: Node | None


@record
class Choice(Node):
    keyword: str  # present or if
    arms: list[Arm]
    otherwise: Node | None


@record
class SwitchArm(Node):
    values: list[Node]
    body: Node | None


@record
class Switch(Node):
    subject: Node
    arms: list[SwitchArm]
    otherwise: Node | None


@record
class Finalize(Node):
    body: Node
    ending: Node


@record
class Delay(Node):
    """In `N [A]` the count is still part of `event`: only the declarations tell it from an array element."""

    count: Node | None
    event: Node
    immediate: bool = False


@record
class Case(Node):
    delay: Delay
    body: Node | None = None


@record
class Loop(Node):
    body: Node
    each: Delay | None = None


@record
class Repeat(Node):
    keyword: str  # repeat or positive
    count: Node
    body: Node


@record
class Every(Node):
    delay: Delay
    body: Node


@record
class Await(Node):
    cases: list[Case]


@record
class Abort(Node):
    keyword: str  # abort, weak, watching or upto
    body: Node
    cases: list[Case]


@record
class Suspend(Node):
    keyword: str  # suspend or weak
    body: Node
    delay: Delay


@record
class Trap(Node):
    traps: list[SignalItem]
    body: Node
    handlers: list[Arm]


@record
class Exit(Node):
    name: Name
    value: Node | None = None


@record
class LocalSignals(Node):
    signals: list[SignalItem | Extension | PortItem | Refinement]
    body: Node


@record
class LocalVariables(Node):
    variables: list[DataItem]
    body: Node


@record
class For(Node):
    """`for i < high`, or with `low`, `for i in low..high`."""

    index: Name
    low: Node | None
    high: Node
    keyword: str  # dopar, do, doup or dodown
    body: Node


@record
class Run(Node):
    label: Name | None
    module: Name
    renamings: list[Renaming]


# Files


@record
class Unit(Node):
    keyword: str  # module, multiclock, main, extern, interface or data; or setting, whose body is a value
    name: Name
    declarations: list[Declaration]
    body: Node | None = None
    multiclock: bool = False

    @property
    def is_module(self) -> bool:
        return self.keyword in ("module", "main", "multiclock", "extern")


@record
class File:
    """After a syntax error, `units` holds what could be saved."""

    source: Source
    units: list[Unit]
    runs: list[Run]  # in the order of the text
    extensions: list[Extension]  # of `extends` and `port`
    comments: list[Place]
    token_starts: list[int]
    errors: list[Diagnostic]
    warnings: list[Diagnostic]

    def tokens_in(self, node: Node) -> int:
        return bisect_left(self.token_starts, node.end) - bisect_left(self.token_starts, node.start)
