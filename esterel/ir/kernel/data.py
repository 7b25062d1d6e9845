"""Declared objects and the expressions over them.

Objects are compared by identity: once inlined, each instance has its own signals and variables, and names
need not be unique. A value that is stored, emitted or passed has a type that fits its destination.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple, TypeVar

from esterel.ir.operators import Fault, Op
from esterel.ir.types import Scalar, Type
from esterel.source import Place
from esterel.support.record import record

T = TypeVar("T")


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"
    INPUTOUTPUT = "inputoutput"
    RETURN = "return"
    SENSOR = "sensor"
    LOCAL = "signal"


@record
class Constant:
    """A constant that the host supplies. One with a value is just a Literal."""

    name: str
    type: Type
    place: Place


@record
class Function:
    name: str
    parameters: tuple[Type, ...]
    result: Type
    place: Place


@record
class Procedure:
    """A host procedure or task. Its references come before its values everywhere but in the host's own code."""

    name: str
    references: tuple[Type, ...]
    parameters: tuple[Type, ...]
    place: Place
    order: tuple[int, ...] = ()  # of the host's parameters, if `in`, `out` and `inout` mix them: where each is here

    def as_declared(self, arguments: Sequence[T]) -> list[T]:
        """The references and values in the order that the host takes."""
        return [arguments[position] for position in self.order] if self.order else list(arguments)


@record
class Variable:
    """Without an initial value it is undefined at each entry; an array is so element by element."""

    name: str
    type: Type
    place: Place
    initial: Expression | None = None
    hidden: bool = False  # made by the compiler


@record
class Signal:
    """A signal or sensor. The elements of a signal array are separate signals, named `T[0]`, `T[1]`..."""

    name: str
    role: Role
    type: Type | None
    place: Place
    initial: Expression | None = None
    combine: Op | Function | None = None
    hidden: bool = False  # made by the compiler, for a trap for instance
    registered: bool = False  # a `reg` output: its status and value depend only on earlier instants
    held: bool = False  # a `value` output: it is emitted in every instant, so its status tells nothing
    clock: bool = False  # a pure input that is present at each edge

    @property
    def is_input(self) -> bool:
        return self.role in (Role.INPUT, Role.INPUTOUTPUT, Role.RETURN)

    @property
    def is_output(self) -> bool:
        return self.role in (Role.OUTPUT, Role.INPUTOUTPUT)


class Failure(NamedTuple):
    """A run-time error that may happen at a place. `subject` names the variable, signal or assertion."""

    fault: Fault
    place: Place
    subject: str = ""


@record
class Literal:
    """A float's value is already rounded to single precision."""

    type: Type
    value: Scalar


@record
class HostConstant:
    type: Type
    constant: Constant


@record
class Read:
    type: Type
    variable: Variable
    place: Place


@record
class Value:
    """`?S`, of a signal, a sensor or a trap; with `previous`, `pre(?S)`."""

    type: Type
    signal: Signal
    place: Place
    previous: bool = False


@record
class Apply:
    """`failure` is None in kernel terms. The data layer sets it where the operation is to be checked."""

    type: Type
    op: Op
    operands: tuple[Expression, ...]
    place: Place
    failure: Failure | None = None


@record
class HostCall:
    type: Type
    function: Function
    operands: tuple[Expression, ...]
    place: Place


Expression = Literal | HostConstant | Read | Value | Apply | HostCall


def subexpressions(root: Expression) -> Iterator[Expression]:
    stack = [root]
    while stack:
        expression = stack.pop()
        yield expression
        if isinstance(expression, (Apply, HostCall)):
            stack += reversed(expression.operands)


def awaited_signals(root: Expression) -> list[Signal]:
    """The signals whose emissions must all be over before the expression is evaluated."""
    reads = (e for e in subexpressions(root) if isinstance(e, Value) and not e.previous)
    return list(dict.fromkeys(read.signal for read in reads if read.signal.role is not Role.SENSOR))
