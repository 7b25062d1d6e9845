"""The register-transfer model: named nets, the logic that drives them, and clocked processes.

Every width and conversion is explicit, and every name is legal in the language that the model was made for. A printer
therefore only chooses spellings.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from esterel.ir.operators import Op
from esterel.ir.types import of_width
from esterel.support.record import record


class NetKind(Enum):
    """The values are the names of VHDL's types."""

    BIT = "std_logic"
    UNSIGNED = "unsigned"
    SIGNED = "signed"
    VECTOR = "std_logic_vector"  # bits that are no number; only at ports
    INTEGER = "integer"  # a parameter or the counter of a GenerateLoop


class NetType(NamedTuple):
    kind: NetKind
    width: int

    @property
    def signed(self) -> bool:
        return self.kind in (NetKind.SIGNED, NetKind.INTEGER)

    def wrap(self, value: int) -> int:
        return of_width(self.width, self.signed).wrap(value)


BIT = NetType(NetKind.BIT, 1)
LOOP_COUNTER = NetType(NetKind.INTEGER, 32)


# Expressions


@record
class Net:
    """A port, parameter, wire or register. With a `length` it is an array of that type.

    An array of bits that is `packed` can be filled by one assignment.
    """

    type: NetType
    name: str
    comment: str = ""
    length: int = 0
    packed: bool = False
    memory_output: bool = False  # of a register: a block of RAM can have it inside, if it needs no value at power-up
    collision_free: bool = False  # of a memory: no read matters in the cycle of a write
    synchronises: bool = False  # of a register: it may be metastable, so tools must leave it as it is


class SizedNumber(NamedTuple):
    type: NetType
    value: int
    name: str = ""  # of a value of an enumeration, which the printer then declares as a constant
    in_synthesis: bool = False  # the named bit is 1 for synthesis, and has the `value` 0 only for simulators


class PartSelect(NamedTuple):
    type: NetType
    net: Net
    low: int


class ElementSelect(NamedTuple):
    type: NetType
    array: Net
    position: Expression


class Widening(NamedTuple):
    """The operand at the same width or a greater one, as another kind. If it has a sign to extend, it is a Net."""

    type: NetType
    operand: Expression


class WordOperation(NamedTuple):
    """Operands have the type of the result, or in a comparison that of each other. A shift's distance is unsigned."""

    type: NetType
    op: Op
    operands: tuple[Expression, ...]


Expression = Net | SizedNumber | PartSelect | ElementSelect | Widening | WordOperation


class Multiplexer(NamedTuple):
    """The value of the first arm whose condition holds. No other is evaluated, so it guards a division or an index."""

    type: NetType
    arms: list[tuple[Expression, Expression]]
    otherwise: Expression


Driver = Expression | Multiplexer  # VHDL-93 has a conditional only as the whole value of a wire


# Statements


class Assignment(NamedTuple):
    """With a `position`, of one element of an array; without, of them all."""

    target: Net
    value: Expression
    position: Expression | None = None
    comment: str = ""
    low: int | None = None  # where the value goes, if it is only a part of the element


class IfChain(NamedTuple):
    """The first arm whose condition holds. Only the last can be without one."""

    arms: list[tuple[Expression | None, list[Statement]]]


Statement = Assignment | IfChain


class AsynchronousReset(NamedTuple):
    net: Net
    level: int  # at which it is active


class ClockedProcess(NamedTuple):
    """What happens at a rising edge of the clock, unless the `asynchronous` reset holds: then its statements do."""

    clock: Net
    statements: list[Statement]
    asynchronous: tuple[AsynchronousReset, list[Statement]] | None = None


class HdlAssertion(NamedTuple):
    """Its condition must hold, or may be assumed to."""

    name: str
    is_assumed: bool
    condition: Expression
    comment: str


class AssertionBlock(NamedTuple):
    """They are checked at each rising edge of the clock that ends an instant."""

    clock: Net
    resetting: Expression
    is_instant: Expression
    assertions: list[HdlAssertion]


# Structure


class Component(NamedTuple):
    """Another module. The names of its nets are those of its ports."""

    name: str
    inputs: tuple[Net, ...]
    outputs: tuple[Net, ...]
    parameters: tuple[tuple[str, int], ...] = ()  # with the values for which it has these ports


class Instantiation(NamedTuple):
    component: Component
    name: str
    connections: tuple[Net, ...]  # inputs, then outputs
    comment: str
    by_name: bool = False  # not for a host function, whose ports the user names


class ModuleBody:
    def __init__(self) -> None:
        self.wires: dict[Net, Driver | None] = {}  # each after those that it reads; None if an instance drives it
        self.outputs: list[tuple[Net, Driver, str]] = []  # each with a comment
        self.instances: list[Instantiation] = []
        self.processes: list[ClockedProcess] = []


class GenerateLoop(NamedTuple):
    """A body that exists once for each element of an array."""

    name: str
    counter: Net
    length: int
    body: ModuleBody


@record
class RtlModule:
    name: str
    heading: str
    parameters: dict[Net, bool]  # True if elaboration must fail unless it is set
    ports: dict[Net, bool]  # True for an output
    tables: dict[Net, tuple[int, ...]]  # arrays of constants
    registers: list[Net]
    powers_up: bool  # do the registers power up as zero?
    resets_everything: bool  # if so, Verilog need not say that
    array_names: dict[Net, str]  # a free name for each array, for what the language must declare with it
    body: ModuleBody
    loops: list[GenerateLoop]
    clock_gate: Component | None
    assertions: list[AssertionBlock]
    clock: Net  # of a module that has several, any one
