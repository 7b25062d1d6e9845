"""The selection tree: where control can rest between two instants.

Each sequential thread rests at one of its *stops*, numbered in the order of the text: a pause, or a parallel
whose branches are threads of their own. The stops within a statement are therefore one range of numbers.

The first instant is a resumption too, from a *start* stop. It is pushed into the parallels and declarations
that open the program (the *spine*), so these need no separate code for their first instant.

The compiler's own objects get their *names* here, for every back end. A name is a label, or comes from the source,
as `await_Door` or `count_Second`, and is numbered within its instance in the order of the text. So neither a line
number nor an edit in another module changes it. `stable_name` puts the instance's path in front.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, CodeTable
from esterel.ir.kernel.conditions import Condition, Holds, atoms
from esterel.ir.kernel.data import Literal, Signal, Variable
from esterel.source import Instance, Place
from esterel.support.names import Names
from esterel.support.record import record


def stable_name(name: str, place: Place) -> str:
    """What generated code calls a signal, cell, stop, thread, region or labelled node: `Door_Motor_await_Stop`.

    The back end's allocator still has to make it legal, and to tell it from an equal name of the user's.
    """
    return "_".join([*place.path, name])


@record
class Region:
    """The body of a suspension, whose state can be held."""

    place: Place
    weak: bool
    parent: Region | None
    name: str = "suspend"

    @property
    def domain(self) -> Region | None:
        """The innermost weak suspension that holds this region."""
        region: Region | None = self
        while region and not region.weak:
            region = region.parent
        return region


def regions_around(innermost: Region | None) -> Iterator[Region]:
    """It and those that hold it, from the inside outwards."""
    while innermost:
        yield innermost
        innermost = innermost.parent


class Thread:
    def __init__(self, name: str, place: Place, parent: Selection | None, region: Region | None) -> None:
        self.name = name
        self.place = place
        self.parent = parent  # the stop of its parallel
        self.region = region
        self.stops: list[Selection] = []
        self.body: Selection | None = None  # all its stops but `over`
        self.over: Selection | None = None  # where it rests once it has ended, if it can end


@record
class Selection:
    """The stops `low` to `high` of a thread. At most one of its `alternatives` is selected; a stop has none."""

    place: Place
    thread: Thread
    low: int
    high: int
    alternatives: tuple[Selection, ...] = ()
    branches: tuple[Thread, ...] = ()  # of a parallel
    region: Region | None = None
    is_start: bool = False
    name: str = ""  # of a stop
    is_labelled: bool = False  # the source gives that name


class SelectionTree:
    def __init__(self, program: k.Program, codes: CodeTable) -> None:
        body, self._codes = program.body, codes
        self._formals = {  # what each instance calls the signals of its interface
            instance: {formal.signal: formal.name for formal in reversed(expansion.interface)}
            for instance, expansion in program.instances.items()
        }
        self.threads: list[Thread] = []
        self.of: dict[k.Statement, Selection] = {}  # statements that can be resumed
        self.starts: dict[k.Statement, Selection] = {}  # statements that start from a stop just before them
        self.retries: dict[k.Statement, Selection] = {}  # immediate weak suspensions, held in their first instant
        self.spine: set[k.Statement] = set()
        self.branch_threads: dict[k.Statement, Thread] = {}
        self.region_around: dict[k.Statement, Region | None] = {}
        self.names: dict[object, str] = {}  # of each `halt` that awaits, and of the counter of each count
        self._labels: dict[k.Statement, str] = {}
        self._taken: dict[Instance | None, Names] = defaultdict(Names)
        self.declarations: list[k.DeclareSignals | k.DeclareVariables] = []  # in the order of the text
        self.executions: dict[k.Launch, k.Exec] = {}
        pending: list[tuple[k.Statement, Region | None]] = [(body, None)]
        while pending:
            s, region = pending.pop()
            self.region_around[s] = region
            if isinstance(s, k.Stop) and s.name:  # ahead of the names that threads and other stops will want
                self._labels[s] = self._fresh(s.name, s)
            if isinstance(s, (k.DeclareSignals, k.DeclareVariables)):
                self.declarations.append(s)
            elif isinstance(s, k.Exec):
                self.executions |= dict.fromkeys(s.launches, s)
            elif isinstance(s, (k.Abort, k.Repeat, k.Suspend)):
                self._name_delays(s)
            if isinstance(s, (k.Suspend, k.WeakSuspend)):
                name = self._fresh(self._about("suspend", s.condition, s), s)
                region = Region(s.place, isinstance(s, k.WeakSuspend), region, name)
            for child in reversed(k.children(s)):
                pending.append((child, region))
        self.main = self._thread(body, None, opening=True)

    def _fresh(self, wanted: str, statement: k.Statement) -> str:
        return self._taken[statement.place.instance].fresh(wanted)

    def _about(self, verb: str, condition: Condition, s: k.Statement) -> str:
        """The verb, and the first of the user's signals that the condition tests, as its module calls it."""
        formals = self._formals.get(s.place.instance, {}) if s.place.instance else {}
        for atom in atoms(condition):
            if not isinstance(atom, Holds) and (atom.signal in formals or not atom.signal.hidden):
                return f"{verb}_{formals.get(atom.signal, atom.signal.name)}"
        return verb

    def _name_delays(self, s: k.Statement) -> None:
        if isinstance(s, k.Repeat):
            self.names[s] = self._fresh("repeat_count", s)
        delays = s.cases if isinstance(s, k.Abort) else [s] if isinstance(s, k.Suspend) else []
        label = s.body.name if isinstance(s, k.Abort) and isinstance(s.body, k.Halt) else ""
        for delay in delays:
            if delay.count:
                wanted = f"{label}_count" if label else self._about("count", delay.condition, s)
                self.names[delay] = self._fresh(wanted, s)
        if isinstance(s, k.Abort) and s.cases and isinstance(s.body, k.Halt):
            self.names[s.body] = self._about("await", s.cases[0].condition, s)

    def _thread(self, body: k.Statement, parent: Selection | None, opening: bool) -> Thread:
        thread = Thread(self._fresh("thread", body), body.place, parent, self.region_around[body])
        self.branch_threads[body] = thread
        self.threads.append(thread)
        thread.body = self._select(body, thread, opening)
        if self._codes.can_give(body, ENDED):
            thread.over = self._stop(body, thread, "ended")
        return thread

    def _stop(self, s: k.Statement, thread: Thread, name: str, label: str = "") -> Selection:
        number, region = len(thread.stops), self.region_around[s]
        own = label or self._fresh(name, s)
        stop = Selection(s.place, thread, number, number, (), (), region, name == "start", own, bool(label))
        thread.stops.append(stop)
        return stop

    def _select(self, s: k.Statement, thread: Thread, opening: bool) -> Selection | None:
        if opening and not self._continues_spine(s):
            self.starts[s] = self._stop(s, thread, "start")
            return _either(s, [self.starts[s], self._select(s, thread, False)])
        if opening:
            self.spine.add(s)
        elif not self._codes.resumes(s):
            return None
        parts: list[Selection | None] = []
        if isinstance(s, (k.Pause, k.Halt, k.Exec)):
            parts = [self._stop(s, thread, self.names.get(s) or type(s).__name__.lower(), self._labels.get(s, ""))]
        elif isinstance(s, k.Parallel):
            stop = self._stop(s, thread, "parallel")
            resumed = [branch for branch in s.branches if opening or self._codes.resumes(branch)]
            stop.branches = tuple([self._thread(branch, stop, opening) for branch in resumed])
            parts = [stop]
        else:
            if isinstance(s, k.WeakSuspend) and s.immediate:
                self.retries[s] = self._stop(s, thread, "retry")
                parts = [self.retries[s]]
            parts += [self._select(child, thread, opening and not n) for n, child in enumerate(k.children(s))]
        self.of[s] = _either(s, parts)
        return self.of[s]

    def _continues_spine(self, s: k.Statement) -> bool:
        if isinstance(s, (k.DeclareSignals, k.DeclareVariables)):
            declared: tuple[Signal | Variable, ...] = s.signals if isinstance(s, k.DeclareSignals) else s.variables
            return all(_is_reset_value(item) for item in declared)
        return isinstance(s, (k.Sequence, k.Trap, k.Parallel)) and PAUSED in self._codes.first[s]


def _is_reset_value(item: Signal | Variable) -> bool:
    """Can reset stand in for the initialisation? Not for a string, whose length is checked at run time."""
    return item.initial is None or isinstance(item.initial, Literal) and not isinstance(item.initial.value, str)


def _either(statement: k.Statement, parts: list[Selection | None]) -> Selection:
    found = tuple(part for part in parts if part)
    if len(found) == 1:
        return found[0]
    return Selection(statement.place, found[0].thread, found[0].low, found[-1].high, found)
