"""Kernel statements, modules and whole programs. A statement occurs once in a program, so it can key a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from typing import NamedTuple, TypeVar, cast

from esterel.diagnostics import Diagnostic
from esterel.ir.kernel.conditions import ALWAYS, Condition
from esterel.ir.kernel.data import Apply, Constant, Expression, Function, Literal, Procedure, Role, Signal, Variable
from esterel.ir.operators import Fault, Op
from esterel.ir.types import INTEGER, STRING_CAPACITY, Type
from esterel.source import Instance, Place
from esterel.support.record import fields, record, replace

T = TypeVar("T")
MEMORY_CELLS = "MemoryCells"  # the one unit of the library that names its clocks: the HDL has a memory in its place


@record
class Statement:
    place: Place


@record
class Nothing(Statement):
    pass


@record
class Pause(Statement):
    name: str = ""  # the label that the source gives it, likewise for Halt and Exec


@record
class Halt(Statement):
    name: str = ""


@record
class Emit(Statement):
    signal: Signal
    value: Expression | None = None


@record
class BitRange:
    low: Expression
    width: int


def checked_bits(e: Apply) -> BitRange | None:
    """Those that must be defined, if this reads an element of an array for only some of its bits."""
    return BitRange(e.operands[2], e.operands[3].type.low) if e.op is Op.INDEX and len(e.operands) == 4 else None


@record
class Assign(Statement):
    """With `index`, of one element of an array. The index's type lies within the bounds.

    A whole array takes a FILL, or the Read of an array of the same type, all of which must be defined.
    With `low`, the value differs from the element's old one only in `width` bits from there, which become defined.
    """

    variable: Variable
    value: Expression
    index: Expression | None = None
    low: Expression | None = None
    width: int = 0

    @property
    def part(self) -> BitRange | None:
        return BitRange(self.low, self.width) if self.low else None


@record
class Call(Statement):
    procedure: Procedure
    references: tuple[Variable, ...]
    arguments: tuple[Expression, ...]


class Mark(Enum):
    """An assertion that always holds, and tells the verifier that control has come by."""

    PENDING = "pending"  # a response is still awaited
    FAIR = "fair"  # what must hold again and again holds now


@record
class Assert(Statement):
    """A run-time error unless the condition holds."""

    name: str
    condition: Condition
    fault: Fault = Fault.ASSERTION  # or ASSUMPTION
    mark: Mark | None = None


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
    depth: int = 0  # set once the whole module is built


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
class Finalize(Statement):
    """Runs `ending`, which neither pauses nor exits, in the instant in which the body ends, exits or is killed.

    `passes/finalize.py` expands it once the modules are inlined.
    """

    body: Statement
    ending: Statement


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
    name: str = ""


Stop = Pause | Halt | Exec  # where control can rest


@record
class Collect(Statement):
    """Copies the results of a task that has returned to its reference variables, which defines them."""

    launch: Launch


class FormalSignal(NamedTuple):
    """An interface signal as its module declares it. Each element of an array is one."""

    name: str
    role: Role
    signal: Signal


@record
class Module:
    """A module of the source, elaborated for one set of data bindings and one kind of actual for each signal.

    The kind of an actual is what changes the code that uses it: being `tick`, a sensor, `reg`, `temp` or combined. The
    hidden signals that v7's forms add to a formal are formals too. Places name the instance that was met first.
    """

    name: str
    instance: Instance | None
    generics: Mapping[str, Type | Expression]  # the types and constants that a caller may give
    formals: tuple[FormalSignal, ...]
    body: Statement  # it exits no trap outside itself, and counts the depth of its own from 0
    extern: Extern | None = None  # then the body holds only the header's assertions, and never ends


class Extern(NamedTuple):
    """What an `extern module` says of the block that it stands for."""

    model: Module  # with signals of its own, as a main module has them
    has_model: bool  # otherwise that only gives the ports
    dependencies: Mapping[str, tuple[str, ...]]  # for an output, the inputs that can reach it within an instant


class ExternInstance(NamedTuple):
    """One whose block is not in the program. See `passes/externs.py`."""

    instance: Instance
    extern: Extern
    pins: Mapping[Signal, Signal]  # by the formals of the model
    python_model: int | None  # its number, if the host stands for it; otherwise the pins are in the interface


@record
class Run(Statement):
    """An instance: the body of `module`, on these signals and with fresh copies of its local objects."""

    instance: Instance
    module: Module
    actuals: tuple[Signal, ...]  # one for each formal


@record
class Expansion:
    """What inlining made of one instance."""

    module: Module
    slots: Mapping[object, int]  # of the module's objects in `copies`; its instances share this table
    copies: list[object]

    def copy_of(self, original: T) -> T:
        """Of a signal, variable, expression or statement of the module. A formal gives its actual."""
        return cast(T, self.copies[self.slots[original]]) if original in self.slots else original

    @property
    def interface(self) -> list[FormalSignal]:
        """The signals that the source declares, each with its actual."""
        declared = [formal for formal in self.module.formals if not formal.signal.hidden]
        return [formal._replace(signal=self.copy_of(formal.signal)) for formal in declared]


@record
class Exclusion:
    signals: tuple[Signal, ...]


@record
class Implication:
    premise: Signal
    conclusion: Signal


@record
class Program:
    """The main module and what it needs. Host objects have one entry per name, used or not.

    Once `passes/inline.py` has run, `body` holds no Run, and after `passes/finalize.py` no Finalize.
    The un-inlined form stays in `modules`, each place names its
    own instance, and `instances` tells what each became.
    """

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
    instances: Mapping[Instance, Expansion] = {}  # callers first
    warnings: tuple[Diagnostic, ...] = ()
    integer: Type = INTEGER  # what `integer` means in this program
    string_capacity: int = STRING_CAPACITY  # bytes: the host's STRLEN - 1
    modules: tuple[Module, ...] = ()  # callees first, so the main module is the last
    named_types: tuple[Type, ...] = ()  # enumerations and structures, each after those of its fields
    widest_vector: int = 0  # its bits, if there are more than MAX_WIDTH
    finalizes: bool = False  # `modules` holds a Finalize
    externs: tuple[ExternInstance, ...] = ()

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
    def clocks(self) -> list[Signal]:
        """Only a multiclock program has any."""
        return [signal for signal in self.interface if signal.clock]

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
        case Finalize():
            return statement.body, statement.ending
        case Loop() | Repeat() | Suspend() | WeakSuspend() | DeclareSignals() | DeclareVariables():
            return (statement.body,)
    return ()


def with_children(s: Statement, change: Callable[[Statement], Statement]) -> Statement:
    """Each child is changed once, in the order of `children`."""

    def changed(part: object) -> object:
        if isinstance(part, Case):
            return replace(part, handler=change(part.handler))
        if type(part) is tuple:
            return tuple([changed(each) for each in part])
        return change(part) if isinstance(part, Statement) else part

    return replace(s, **{name: changed(getattr(s, name)) for name in fields(s)}) if children(s) else s


def statements(root: Statement, through_instances: bool = False) -> Iterator[Statement]:
    """Every statement of a term, parents first, in the order of the text."""
    stack = [root]
    while stack:
        statement = stack.pop()
        yield statement
        stack += reversed(children(statement))
        if through_instances and isinstance(statement, Run):
            stack.append(statement.module.body)


def number_labels(root: Statement) -> None:
    """Sets the depth of each trap."""
    pending = [(root, 0)]
    while pending:
        term, depth = pending.pop()
        if isinstance(term, Trap):
            term.label.depth = depth
            pending += (term.body, depth + 1), (term.handler, depth)
        else:
            for child in children(term):
                pending.append((child, depth))


# Constructors that keep terms lean: each needless parallel, trap or signal costs registers and time.

# Without these bounds, deep nesting would take quadratic time.
MAX_FLATTENED = 64
MAX_LOOKED_AT = 64


def sequence(place: Place, parts: Iterable[Statement]) -> Statement:
    kept: list[Statement] = []
    for part in parts:
        if type(part) is Sequence and len(part.parts) <= MAX_FLATTENED:
            kept += part.parts
        elif type(part) is not Nothing:
            kept.append(part)
    return Sequence(place, tuple(kept)) if len(kept) > 1 else kept[0] if kept else Nothing(place)


def parallel(place: Place, branches: Iterable[Statement]) -> Statement:
    kept = [branch for branch in branches if type(branch) is not Nothing]
    if len(kept) < 2 or all(map(_waits_for_nothing, kept)):
        return sequence(place, kept)
    return Parallel(place, tuple(kept))


def _waits_for_nothing(term: Statement) -> bool:
    return isinstance(term, Emit) and (term.value is None or isinstance(term.value, Literal))


def forever(place: Place, action: Statement) -> Statement:
    """`loop action; pause end`"""
    return Loop(place, sequence(place, [action, Pause(place)]))


def never_ends(term: Statement) -> bool:
    """Is that plain from a look at the term's outer layers?"""
    pending = [term]
    for _ in range(MAX_LOOKED_AT):
        if not pending:
            break
        term = pending.pop()
        if isinstance(term, (Loop, Halt, Exit)):
            return True
        if isinstance(term, Sequence):
            pending.append(term.parts[-1])
        elif isinstance(term, Run):
            pending.append(term.module.body)
        elif isinstance(term, (Parallel, DeclareSignals, DeclareVariables, Suspend, WeakSuspend)):
            pending += children(term)[:MAX_LOOKED_AT]
    return False


def then_halt(place: Place, body: Statement) -> Statement:
    return body if never_ends(body) else sequence(place, [body, Halt(place)])


def awaiting(place: Place, cases: list[Case]) -> Statement:
    """`abort halt when cases`, or for `tick` a plain `pause`."""
    if len(cases) == 1 and cases[0].condition is ALWAYS and not cases[0].immediate and cases[0].count is None:
        return sequence(place, [Pause(place), cases[0].handler])
    return Abort(place, Halt(place), tuple(cases))


def watched(place: Place, body: Statement, cases: Iterable[Case]) -> Statement:
    """A weak abortion as traps and a parallel, with a trap H for each case that has a handler.

    weak abort p when D do q end        trap H in
                                          trap N in  p; exit N  ||  await D; exit H  end
                                        handle H do q end
    """
    ended = Label("ended")
    labels = {case: ended if isinstance(case.handler, Nothing) else Label("aborted") for case in cases}
    exits = [replace(case, handler=Exit(place, label)) for case, label in labels.items()]
    both = Parallel(place, (sequence(place, [body, Exit(place, ended)]), awaiting(place, exits)))
    term = Trap(place, ended, both, Nothing(place))
    for case, label in labels.items():
        if label is not ended:
            term = Trap(place, label, term, case.handler)
    return term


def accompanied(place: Place, body: Statement, actions: list[Statement]) -> Statement:
    """Runs some instantaneous actions in each instant of the body's life. One that is a loop is started only once.

    trap Over in  body; exit Over  ||  loop [action || ...]; pause end  end
    """
    if not actions:
        return body
    point = place._replace(end=place.start)  # no text stands for it, so a debugger colours none
    repeated = [action for action in actions if not isinstance(action, Loop)]
    loops = [action for action in actions if isinstance(action, Loop)]
    companion = parallel(point, [forever(point, parallel(point, repeated)), *loops] if repeated else [*loops])
    if never_ends(body):
        return Parallel(place, (body, companion))
    over = Label("over")
    ending = sequence(place, [body, Exit(place, over)])
    return Trap(place, over, Parallel(place, (ending, companion)), Nothing(place))
