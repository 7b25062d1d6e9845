"""Runs several engines on one system: in turns within this process, or side by side in others.

The workers are children of a *supervisor*, which passes on what they find. It does nothing else, so it is always free
to notice that the parent wants them ended, or has itself been killed. No worker outlives it.
"""

from __future__ import annotations

import math
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, cast

from esterel.diagnostics import UsageError
from esterel.formal.certificates import InvalidProof
from esterel.formal.engines import EngineContext, Listener
from esterel.formal.engines.induction import with_relations
from esterel.formal.engines.invariants import strengthen
from esterel.formal.system import Instant, System, Trace
from esterel.support.budget import Budget, OutOfBudget
from esterel.support.recursion import deep_recursion
from esterel.support.repeats import Repeated

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

Turn = tuple[str, int]  # an engine, and the work that it may do

DEFAULT_TIMEOUT = 45.0

ENGINES = {  # each is a function of that name, in this module of `engines`
    "simulation": "simulation",
    "counters": "counters.search",
    "bdd": "bdd",
    "bmc": "induction",
    "induction": "induction",
    "pdr": "pdr",
    "control": "predicates",
    "relations": "predicates",
    "abc": "pdr",
}
# Together a third of a second, which settles most questions before any process is started.
FIRST_TURNS = (
    ("bmc", 50_000),
    ("simulation", 100_000),
    ("induction", 200_000),
    ("pdr", 100_000),
    ("bdd", 100_000),
    ("control", 200_000),
)
# Timers are common in what users ask, and their engine soon knows whether it can help.
TURNS_BEFORE_WORKERS = (*FIRST_TURNS[:3], ("counters", 300_000), *FIRST_TURNS[3:])
# Induction settles most of the assertions of a large program, if it gets past its invariants. So its turn grows.
INDUCTION_WORK_PER_GATE, MAX_INDUCTION_WORK = 500, 3_000_000
SECOND_TURNS = {"bmc": 1_000_000, "simulation": 1_200_000}  # for an engine that found something in its first

SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_TO_TIDY_UP = 2.0
SHALLOW_INSTANTS = 100  # up to here every depth is reported; past it, only now and then
# The workers, in the order in which they start. Those that most often win come first and get most of the processors,
# so that the rest cannot starve them.
WORKERS = ("counters", "relations", "bdd", "abc", "simulation", "pdr", "bmc")
LARGE_SYSTEM_WORKERS, MANY_LATCHES = ("counters", "pdr", "relations", "abc", "simulation", "bdd", "bmc"), 100
NICENESS = (0, 0, 0, 1, 3, 3, 6)
SECONDS_BETWEEN_STARTS = 0.7  # once there is a worker for each processor
TIDY = ("abc", "simulation")  # these have temporary files and children of their own to see to


class Effort(NamedTuple):
    """Engines take `turns` in this process. Then those in `parallel` run side by side until the `seconds` are over."""

    turns: tuple[Turn, ...] = TURNS_BEFORE_WORKERS
    parallel: tuple[str, ...] = WORKERS
    seconds: float = math.inf
    weaker_turns: tuple[Turn, ...] | None = None  # if given, for goals that can only improve on a trace in hand
    shrinking: int = 800_000  # the work spent on making each trace shorter
    shrinks_up_to: float = math.inf  # open goals: with more, what a trace does besides is likely to be of use
    traces: float = math.inf  # the most that are examined
    level: str = "1"  # of optimisation
    vacuity_seconds: float = 3.0

    @property
    def proves(self) -> bool:
        return not {*self.parallel, *dict(self.turns)} <= {"bmc", "simulation"}


def within(seconds: float | None = None, engine: str | None = None) -> Effort:
    """All the engines, or just one."""
    seconds = DEFAULT_TIMEOUT if seconds is None else seconds
    if not seconds > 0:
        raise UsageError(f"the timeout must be a number of seconds above 0, not {seconds}")
    return Effort((), (engine,), seconds) if engine else Effort(seconds=seconds)


def _run_engine(name: str, system: System, context: EngineContext) -> None:
    try:
        getattr(import_module(f"esterel.formal.engines.{ENGINES[name]}"), name)(system, context)
    except InvalidProof as problem:
        context.fail(f"its proof has not passed the check: {problem}")


def take_turn(turn: Turn, system: System, listener: Listener, on_work: Callable[[], None]) -> System:
    """Gives the system for later turns, which gain from the invariants that this one finds."""
    name, work = turn
    context = EngineContext(listener, name, Budget(work, on_work))
    with suppress(OutOfBudget):
        if name in ("induction", "pdr"):
            system = strengthen(system, context.budget, work)
        elif name == "relations":
            system = with_relations(system, context.budget)
        _run_engine(name, system, context)
    return system


# Side by side: the parent


def run_in_parallel(system: System, engines: Sequence[str], listener: Listener, goes_on: Callable[[], bool]) -> None:
    """Returns once every goal is closed, every engine has given up, or `goes_on` says no."""
    goals = list(system.goals)
    with _supervisor(system, engines) as (pipe, closed):
        while goals and goes_on():
            if pipe.poll(SECONDS_BETWEEN_LOOKS):
                try:
                    event, *arguments = pipe.recv()
                except (EOFError, OSError):
                    return
                if event == "crashed":
                    raise RuntimeError(f"an engine has failed:\n{arguments[0]}")
                if event == "reached":  # the others can rest while the trace is shortened and replayed
                    closed[arguments[0]] = True
                if event in ("explored", "failed") or listener.is_open(arguments[0]):
                    getattr(listener, event)(*arguments)
            for goal in goals:
                closed[goal] = not listener.is_open(goal)
            goals = list(filter(listener.is_open, goals))


@contextmanager
def _supervisor(system: System, engines: Sequence[str]) -> Iterator[tuple[Connection, MutableSequence[int]]]:
    """Gives the pipe of events, and a shared flag for each goal that tells the workers that it is closed."""
    import multiprocessing

    closed = cast("MutableSequence[int]", multiprocessing.RawArray("b", max(system.goals) + 1))
    ours, theirs = multiprocessing.Pipe()
    with ours:
        with theirs:
            supervisor = _start(_supervise, system, engines, closed, theirs, ours)
        try:
            yield ours, closed
        finally:
            with suppress(EOFError, OSError):
                ours.send_bytes(b"stop")
                while True:  # it may be waiting to send
                    ours.recv_bytes()
            supervisor.join()


def _can_fork() -> bool:
    """Forking saves a child its start-up, but is safe only on Linux, and only while no library has started a thread."""
    with suppress(OSError):
        return hasattr(os, "fork") and len(os.listdir("/proc/self/task")) == 1
    return False


def _start(job: Callable[..., None], *arguments: object) -> BaseProcess:
    """Hides two things from `multiprocessing`, so that any Python program can verify.

    A spawned child would run the caller's main script again, and a worker of the caller's own pool, being a daemon,
    would be refused children.
    """
    from multiprocessing import get_context

    processes = get_context("fork") if _can_fork() else get_context("spawn")
    caller, child = processes.current_process(), processes.Process(target=job, args=arguments, daemon=False)
    main, is_daemon = sys.modules["__main__"], caller.daemon
    sys.modules["__main__"], caller.daemon = ModuleType("__main__"), False
    try:
        child.start()
    finally:
        sys.modules["__main__"], caller.daemon = main, is_daemon
    return child


# Side by side: the children


def _supervise(
    system: System,
    engines: Sequence[str],
    closed: MutableSequence[int],
    parent: Connection,
    parents_end: Connection,
) -> None:
    from multiprocessing.connection import Pipe, wait

    parents_end.close()  # or the pipe would stay open when the parent is killed
    for ending in signal.SIGINT, signal.SIGTERM:  # these reach the parent too, which decides
        signal.signal(ending, signal.SIG_IGN)
    workers: dict[Connection, tuple[str, BaseProcess]] = {}
    try:
        order = LARGE_SYSTEM_WORKERS if len(system.latches) > MANY_LATCHES else WORKERS
        niceness = dict(zip(order, NICENESS, strict=True))
        waiting, due = sorted(engines, key=lambda name: (*order, name).index(name)), 0.0
        processors = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        while waiting or workers:
            while waiting and (len(workers) < processors or time.monotonic() >= due):
                name, due = waiting.pop(0), time.monotonic() + SECONDS_BETWEEN_STARTS
                ours, theirs = Pipe(duplex=False)
                with theirs:
                    workers[ours] = name, _start(_work, name, niceness.get(name, 0), system, closed, theirs)
            if parent in (ready := wait([parent, *workers], SECONDS_BETWEEN_LOOKS if waiting else None)):
                return
            for pipe in cast("list[Connection]", ready):
                try:
                    parent.send_bytes(pipe.recv_bytes())
                except (EOFError, OSError):  # if it is the parent that has gone, the loop ends next
                    engine, worker = workers[pipe]
                    worker.join(SECONDS_TO_TIDY_UP)
                    if worker.exitcode:
                        parent.send(("failed", engine, f"its process ended with status {worker.exitcode}"))
                    if worker.exitcode is not None:
                        del workers[pipe]
    except OSError as error:
        with suppress(OSError):
            parent.send(("failed", "portfolio", str(error)))
    finally:
        closed[:] = [True] * len(closed)
        _end(list(workers.values()))


def _end(workers: list[tuple[str, BaseProcess]]) -> None:
    """Those that are tidy get a moment to see that every goal is closed."""
    for name, worker in sorted(workers, key=lambda pair: pair[0] in TIDY):
        worker.join(SECONDS_TO_TIDY_UP if name in TIDY else 0)
        while worker.is_alive():  # one that has only just started still ignores the signal
            worker.terminate()
            worker.join(SECONDS_BETWEEN_LOOKS)


@deep_recursion
def _work(name: str, niceness: int, system: System, closed: MutableSequence[int], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _unwind if name in TIDY else signal.SIG_DFL)
    if hasattr(os, "nice"):
        os.nice(niceness)
    messenger = _Messenger(pipe, closed)

    def stop_when_all_are_closed() -> None:
        if not any(map(messenger.is_open, system.goals)):
            raise OutOfBudget

    budget = Budget(on_work=stop_when_all_are_closed if name in TIDY else None)
    try:
        _run_engine(name, system, EngineContext(messenger, name, budget))
    except (OutOfBudget, BrokenPipeError, KeyboardInterrupt):  # the SAT solver catches Ctrl-C by itself
        pass
    except MemoryError:
        messenger.failed(name, "it ran out of memory")
    except UsageError as error:
        messenger.failed(name, str(error))
    except Exception:
        pipe.send(("crashed", traceback.format_exc()))


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.exit()


class _Messenger:
    """The listener of a worker."""

    def __init__(self, pipe: Connection, closed: Sequence[int]) -> None:
        self._pipe = pipe
        self._closed = closed
        self._posted: set[int] = set()
        self._due = 0.0

    def is_open(self, goal: int) -> bool:
        return not self._closed[goal] and goal not in self._posted

    def reached(self, goal: int, trace: Trace | Repeated[Instant], engine: str) -> None:
        self._posted.add(goal)
        self._pipe.send(("reached", goal, trace, engine))

    def unreachable(self, goal: int, engine: str) -> None:
        self._posted.add(goal)
        self._pipe.send(("unreachable", goal, engine))

    def explored(self, goals: list[int], instants: int) -> None:
        if instants < SHALLOW_INSTANTS or time.monotonic() >= self._due:
            self._due = time.monotonic() + SECONDS_BETWEEN_LOOKS
            self._pipe.send(("explored", goals, instants))

    def failed(self, engine: str, cause: str) -> None:
        self._pipe.send(("failed", engine, cause))
