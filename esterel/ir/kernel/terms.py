"""Kernel statements and whole programs. A statement occurs once in a program, so it can key a table."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.diagnostics import Diagnostic
from esterel.ir.kernel.conditions import Condition
from esterel.ir.kernel.data import Constant, Expression, Function, Procedure, Role, Signal, Variable
from esterel.ir.types import INTEGER, STRING_CAPACITY, Type
from esterel.source import Instance, Place
from esterel.support.record import record


@record
class Statement:
    place: Place


@record
class Nothing(Statement):
    pass


@record
class Pause(Statement):
    pass


@record
class Halt(Statement):
    pass


@record
class Emit(Statement):
    signal: Signal
    value: Expression | None = None


@record
class Assign(Statement):
    """With `index`, of one element of an array. The index's type lies within the bounds.

    A whole array takes a FILL, or the Read of an array of the same type, all of which must be defined.
    """

    variable: Variable
    value: Expression
    index: Expression | None = None


@record
class Call(Statement):
    procedure: Procedure
    references: tuple[Variable, ...]
    arguments: tuple[Expression, ...]


@record
class Assert(Statement):
    """A run-time error unless the condition holds."""

    name: str
    condition: Condition


@record
class If(Statement):
    """Both `present` and `if`."""

    condition: Condition
    then: Statement
    otherwise: Statement


@record
class Sequence(Statement):
    parts: tuple[Statement, ...]


@record
class Parallel(Statement):
    branches: tuple[Statement, ...]


@record
class Loop(Statement):
    body: Statement


@record
class Repeat(Statement):
    """`positive` is also set for a literal count above 0. Counting is a data test."""

    count: Expression
    body: Statement
    positive: bool


@record
class Label:
    """A trap. Of two that are exited together, the one of smaller `depth` (the outer one) wins."""

    name: str
    depth: int


@record
class Trap(Statement):
    """The handler runs if the body exits this trap, and not if it ends."""

    label: Label
    body: Statement
    handler: Statement


@record
class Exit(Statement):
    label: Label


@record
class Case:
    """One delay of an abortion. Counting is a data test, made when the condition holds."""

    condition: Condition
    handler: Statement
    immediate: bool = False
    count: Expression | None = None


@record
class Abort(Statement):
    """Tries its cases in order before the body runs. `await` is the abortion of `halt`.

    At the start it tries the immediate cases, then evaluates the counts in order, then starts the body.
    """

    body: Statement
    cases: tuple[Case, ...]


@record
class WeakAbort(Statement):
    """Tries its cases in order once the body has finished the instant, with whatever code; an exit beats them.

    The cases have no count and test no data: the linker expands those into traps and a parallel.
    """

    body: Statement
    cases: tuple[Case, ...]


@record
class Suspend(Statement):
    """With a count, evaluated before the body starts, the n-th occurrence and every later one suspend."""

    body: Statement
    condition: Condition
    count: Expression | None = None


@record
class WeakSuspend(Statement):
    """Tests its condition once the body has ended or paused (not after an exit). If it holds, the statement
    pauses, and everything inside it goes back to its state at the start of the instant.

    The body contains no Exec.
    """

    body: Statement
    condition: Condition
    immediate: bool


@record
class DeclareSignals(Statement):
    """Evaluates the initial values in order, each a data action, then starts the body."""

    signals: tuple[Signal, ...]
    body: Statement


@record
class DeclareVariables(Statement):
    """Evaluates the initial values in order, each a data action, then starts the body."""

    variables: tuple[Variable, ...]
    body: Statement


@record
class Launch:
    """One task of an `exec`."""

    task: Procedure
    references: tuple[Variable, ...]
    arguments: tuple[Expression, ...]
    signal: Signal
    place: Place


@record
class Exec(Statement):
    """Starts its tasks in order, each a data action, then halts. They run until this statement is discarded.

    `exec T return R do q` is `abort Exec(T) when R do Collect(T); q`.
    """

    launches: tuple[Launch, ...]


@record
class Collect(Statement):
    """Copies the results of a task that has returned to its reference variables, which defines them."""

    launch: Launch


@record
class Exclusion:
    signals: tuple[Signal, ...]


@record
class Implication:
    premise: Signal
    conclusion: Signal


@record
class Program:
    """The main module with every `run` expanded. Host objects have one entry per name, used or not."""

    name: str
    place: Place
    interface: tuple[Signal, ...]  # signals and sensors, as declared
    body: Statement
    exclusions: tuple[Exclusion, ...] = ()
    implications: tuple[Implication, ...] = ()
    types: tuple[Type, ...] = ()
    constants: tuple[Constant, ...] = ()
    functions: tuple[Function, ...] = ()
    procedures: tuple[Procedure, ...] = ()
    tasks: tuple[Procedure, ...] = ()
    launches: tuple[Launch, ...] = ()  # in the order of the text
    instances: tuple[Instance, ...] = ()  # callers first
    warnings: tuple[Diagnostic, ...] = ()
    integer: Type = INTEGER  # what `integer` means in this program
    string_capacity: int = STRING_CAPACITY  # bytes: the host's STRLEN - 1

    @property
    def inputs(self) -> list[Signal]:
        return [signal for signal in self.interface if signal.is_input]

    @property
    def outputs(self) -> list[Signal]:
        return [signal for signal in self.interface if signal.is_output]

    @property
    def sensors(self) -> list[Signal]:
        return [signal for signal in self.interface if signal.role is Role.SENSOR]

    @property
    def needs_host(self) -> bool:
        return any((self.types, self.constants, self.functions, self.procedures, self.tasks))


def children(statement: Statement) -> tuple[Statement, ...]:
    match statement:
        case Sequence():
            return statement.parts
        case If():
            return statement.then, statement.otherwise
        case Parallel():
            return statement.branches
        case Abort() | WeakAbort():
            return statement.body, *[case.handler for case in statement.cases]
        case Trap():
            return statement.body, statement.handler
        case Loop() | Repeat() | Suspend() | WeakSuspend() | DeclareSignals() | DeclareVariables():
            return (statement.body,)
    return ()


def statements(root: Statement) -> Iterator[Statement]:
    """Every statement of a term, parents first, in the order of the text."""
    stack = [root]
    while stack:
        statement = stack.pop()
        yield statement
        stack += reversed(children(statement))
