"""The register-transfer model. Every width and conversion is explicit, so the languages differ only in spelling."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from esterel.ir.operators import Op
from esterel.support.record import record


class Style(Enum):
    BIT = "std_logic"
    UNSIGNED = "unsigned"
    SIGNED = "signed"
    VECTOR = "std_logic_vector"  # bits that are no number; only at ports
    INTEGER = "integer"  # a parameter or the counter of a Loop


class Shape(NamedTuple):
    style: Style
    width: int

    @property
    def signed(self) -> bool:
        return self.style in (Style.SIGNED, Style.INTEGER)

    def wrap(self, value: int) -> int:
        half = 1 << self.width - 1 if self.signed else 0
        return (value + half) % (1 << self.width) - half


BIT = Shape(Style.BIT, 1)
INTEGER = Shape(Style.INTEGER, 32)


@record
class Net:
    """A port, parameter, wire or register. With a `length` it is an array of that shape.

    An array of bits that is `packed` can be filled by one assignment.
    """

    shape: Shape
    name: str
    comment: str = ""
    length: int = 0
    packed: bool = False


class Number(NamedTuple):
    shape: Shape
    value: int


class Slice(NamedTuple):
    shape: Shape
    net: Net
    low: int


class Operation(NamedTuple):
    """Operands have the shape of the result, or in a comparison that of each other, with these exceptions.

    WRAP extends its operand, which is a Net if it has a sign to extend, and changes its style. INDEX takes an array
    and a position. A shift's distance is unsigned. CHOOSE is only the whole value of a wire or an output, or the last
    operand of a CHOOSE; it evaluates one branch, and so guards a division or an INDEX there.
    """

    shape: Shape
    op: Op
    operands: tuple[Expression, ...]


Expression = Net | Number | Slice | Operation


class Assignment(NamedTuple):
    """With a `position`, of one element of an array; without, of them all."""

    target: Net
    value: Expression
    position: Expression | None = None
    comment: str = ""


class Choice(NamedTuple):
    """The first arm whose condition holds. Only the last can be without one."""

    arms: list[tuple[Expression | None, list[Statement]]]


Statement = Assignment | Choice


class Process(NamedTuple):
    """What happens at a rising edge."""

    clock: Net
    statements: list[Statement]


class Cell(NamedTuple):
    """Another module. The names of its nets are those of its ports."""

    name: str
    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]


class Instance(NamedTuple):
    cell: Cell
    name: str
    connections: tuple[Net, ...]  # inputs, then outputs
    comment: str


class Body:
    def __init__(self) -> None:
        self.wires: dict[Net, Expression | None] = {}  # each after those that it reads; None if driven from elsewhere
        self.drivers: list[Assignment] = []
        self.instances: list[Instance] = []
        self.processes: list[Process] = []


class Loop(NamedTuple):
    """A body that exists once for each element of an array."""

    name: str
    counter: Net
    length: int
    body: Body


class Port(NamedTuple):
    net: Net
    is_output: bool


class Parameter(NamedTuple):
    """One that is `required` has no default: elaboration fails unless it is set."""

    net: Net
    required: bool


@record
class Module:
    name: str
    heading: list[str]
    parameters: list[Parameter]
    ports: list[Port]
    tables: dict[Net, tuple[int, ...]]  # arrays of constants
    registers: list[Net]
    resets_everything: bool  # if not, the registers must power up as zero
    array_names: dict[Net, str]  # a free name for each array, for what the language must declare with it
    body: Body
    loops: list[Loop]
    clock_gate: Cell | None
