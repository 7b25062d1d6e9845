"""Where control stands, what the interpreter keeps between two instants, and what it can show of one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Holds
from esterel.ir.kernel.data import Signal, Variable
from esterel.ir.kernel.terms import Label, Statement
from esterel.ir.kernel.uses import Uses
from esterel.simulate.interpreter.evaluation import Chunked
from esterel.simulate.interpreter.store import Carried, DataStore
from esterel.support.record import record

# Completion codes. UNFINISHED is that of a statement that has yet to finish the current instant.
UNFINISHED, ENDED, PAUSED = -1, 0, 1

BODY = 0  # the `part` of a trap or an abortion until a handler starts


def exit_code(label: Label) -> int:
    """Above PAUSED for any depth that a program can have, and higher for traps further out."""
    return (1 << 28) - label.depth


@record
class ControlPoint:
    """Never changed once it stands between instants. So a frozen or idle statement keeps its point.

    A loop has no point of its own: it uses that of its body.
    """

    statement: Statement | None
    inner: ControlPoint  # in the child that has control
    part: int = 0  # that child's index in `children(statement)`
    data: tuple[Any, ...] = ()  # counters, the values of variables, or the Carried of each signal
    threads: tuple[tuple[Statement, ControlPoint], ...] = ()  # a parallel's live branches
    # The rest is set only in the middle of an instant.
    first: bool = False  # the statement is in its first instant
    passed: int = 0  # how many of its own tests or entry actions are behind it
    code: int = UNFINISHED  # of the body, for a statement that tests after it
    before: ControlPoint | None = None  # where a weakly suspended body goes back to
    answers: dict[Holds, bool] | None = None  # the data tests already made for a blocked condition
    running: RunningParallel | None = None


# Any statement that is about to start, and so all its children too.
START = ControlPoint(None, None, first=True)  # type: ignore[arg-type]
START.inner = START


class RunningThread:
    """A branch of a parallel during one instant. Once it has blocked, it runs again only if something wakes it."""

    __slots__ = ("at", "code", "parallel", "rank", "statement")

    def __init__(self, statement: Statement, at: ControlPoint, parallel: RunningParallel, rank: int) -> None:
        self.statement = statement
        self.at = at
        self.code = UNFINISHED
        self.parallel = parallel
        self.rank = rank

    def wake(self) -> None:
        """The threads around it must run too, to reach it."""
        thread: RunningThread | None = self
        while thread and thread.code == UNFINISHED and thread not in thread.parallel.woken:
            thread.parallel.woken[thread] = None
            thread = thread.parallel.owner

    def position(self) -> list[int]:
        """Sorts threads as one would run them all: for each parallel around it, when that began and which branch."""
        position: list[int] = []
        thread: RunningThread | None = self
        while thread:
            position += thread.rank, thread.parallel.began
            thread = thread.parallel.owner
        return position[::-1]


class RunningParallel:
    """One instant of one entry into a parallel. The whole program is the only branch of one that has no `owner`."""

    def __init__(
        self, branches: Iterable[tuple[Statement, ControlPoint]], owner: RunningThread | None, began: int
    ) -> None:
        self.owner = owner
        self.began = began
        self.threads = [RunningThread(branch, at, self, rank) for rank, (branch, at) in enumerate(branches)]
        self.woken = dict.fromkeys(reversed(self.threads))  # a stack without repeats
        self.unfinished = len(self.threads)

    def finish(self) -> tuple[int, tuple[tuple[Statement, ControlPoint], ...]]:
        """The highest code, and the branches that have not ended. Letting go of the threads leaves no cycle behind."""
        code, resting = ENDED, []
        for thread in self.threads:
            if thread.code != ENDED:
                code = max(code, thread.code)
                resting.append((thread.statement, thread.at))
        self.threads.clear()
        return code, tuple(resting)


def walk(root: ControlPoint) -> Iterator[ControlPoint]:
    """The points of the statements that have started, parents first, in the order of the text."""
    stack = [root]
    while stack:
        point = stack.pop()
        if point is not START:
            yield point
            stack.append(point.inner)
            stack += [inner for _, inner in reversed(point.threads)]


class InterpreterState:
    """Between two instants. It never changes. Two are equal if they differ only in what the program cannot see."""

    def __init__(self, uses: Uses, control: ControlPoint | None = START, memories: tuple[Carried, ...] = ()) -> None:
        self._uses = uses
        self.control = control  # None once the program has ended
        self.memories = memories  # of the interface, from the second instant on

    def pauses(self) -> list[k.Statement]:
        """Where control rests: each a Pause, Halt or Exec, or a WeakSuspend that has yet to start its body."""
        points = walk(self.control or START)
        return [p.statement for p in points if p.statement and p.inner is START and not p.threads]

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        """Flat, because comparing nested tuples recurses in C."""
        if self.control is None or self.control is START:
            return (self.control is None,)
        key = list(self._live_part(self._uses.interface, self.memories))
        for point in walk(self.control):
            key.append(point.statement)
            if isinstance(point.statement, k.DeclareSignals):
                key += self._live_part(point.statement.signals, point.data)
            else:
                key += map(_comparable, point.data)
        return tuple(key)

    def _live_part(self, signals: Iterable[Signal], memories: Iterable[Carried]) -> Iterator[Any]:
        for signal, (status, value) in zip(signals, memories, strict=True):
            if signal in self._uses.pre_tested:
                yield status
            if signal in self._uses.read:
                yield _comparable(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InterpreterState) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _comparable(value: Any) -> Any:
    """A NaN must equal itself, and the two zeros must differ."""
    if isinstance(value, tuple | Chunked):
        return tuple(map(_comparable, value))
    return value.hex() if isinstance(value, float) else value


class SignalView(NamedTuple):
    """Present if any incarnation was, with the value of the last such. The status is None if an error left it open."""

    status: bool | None
    value: Any


class Observation:
    """What happened inside a program during one instant: for waveforms, coverage and debugging.

    Tables with None for values are ordered sets. An undefined value is None.
    """

    def __init__(self, start: InterpreterState | None = None) -> None:
        self.start = start  # the state before the instant
        self.executed: dict[k.Statement, None] = {}  # the statements that started
        self.branches: dict[tuple[k.Statement, int], None] = {}  # (test, trap or abortion, index in its `children`)
        self.suspended: dict[k.Statement, None] = {}  # the suspensions that froze their body
        self.signals: dict[Signal, SignalView] = {}  # those whose scope was alive at some time in the instant
        self.variables: dict[Variable, Any] = {}  # likewise, with their last values

    def note_instant(self, store: DataStore) -> None:
        self.variables.update(store.variables)
        for signal, incarnation in store.incarnations:
            if incarnation.status or signal not in self.signals or not self.signals[signal].status:
                failed = incarnation.status and signal.type and not incarnation.has_new_value
                view = (None, None) if failed else (incarnation.status, incarnation.value)
                self.signals[signal] = SignalView(*view)

    def note_rest(self, control: ControlPoint) -> None:
        """Adds the data of frozen statements."""
        for point in walk(control):
            if isinstance(point.statement, k.DeclareVariables):
                self.variables.update(zip(point.statement.variables, point.data, strict=True))
            elif isinstance(point.statement, k.DeclareSignals):
                for signal, (_, value) in zip(point.statement.signals, point.data, strict=True):
                    self.signals.setdefault(signal, SignalView(False, value))
