"""Runs engines side by side in child processes, none of which outlives this one.

The children form a process group around a *guardian*. It waits on a pipe that only the parent can write, and ends the
group when that pipe closes, however the parent has ended.
"""

from __future__ import annotations

import mmap
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn, cast

from esterel.formal.engines.context import Board, Listener, Spent
from esterel.formal.system import System, Trace

Engine = Callable[[System, Board], None]

SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_TO_TIDY_UP = 1.0
NICENESS = {"induction": 4, "bmc": 2, "pdr": 2}  # they have had a turn already, or do what ABC does faster
TIDY = ("abc", "simulation")  # these have temporary files and children of their own to see to


def race(system: System, engines: Mapping[str, Engine], listener: Listener, goes_on: Callable[[], bool]) -> None:
    """Returns once every goal is closed, every engine has given up, or `goes_on` says no."""
    with mmap.mmap(-1, max(system.goals) + 1) as closed, _group() as start:
        pipes = [start(partial(_work, name, engine, system, closed)) for name, engine in engines.items()]
        goals = list(system.goals)
        while pipes and goals and goes_on():
            for pipe in cast(list[Connection], wait(pipes, SECONDS_BETWEEN_LOOKS)):
                try:
                    event, *arguments = pipe.recv()
                except (EOFError, OSError):  # it has given up, or has been killed for its memory
                    pipes.remove(pipe)
                    continue
                if event == "crashed":
                    raise RuntimeError(f"an engine has failed:\n{arguments[0]}")
                if event == "reached":  # the others can rest while the run is shortened and replayed
                    closed[arguments[0]] = True
                if event == "explored" or listener.is_open(arguments[0]):
                    getattr(listener, event)(*arguments)
            for goal in goals:
                closed[goal] = not listener.is_open(goal)
            goals = list(filter(listener.is_open, goals))


class _Messenger:
    """The listener of a child. The parent tells it of closed goals through shared memory."""

    def __init__(self, pipe: Connection, closed: mmap.mmap) -> None:
        self._pipe = pipe
        self._closed = closed
        self._posted: set[int] = set()
        self._due = 0.0

    def is_open(self, goal: int) -> bool:
        return not self._closed[goal] and goal not in self._posted

    def reached(self, goal: int, trace: Trace, engine: str) -> None:
        self._posted.add(goal)
        self._pipe.send(("reached", goal, trace, engine))

    def unreachable(self, goal: int, engine: str) -> None:
        self._posted.add(goal)
        self._pipe.send(("unreachable", goal, engine))

    def explored(self, goals: list[int], instants: int) -> None:
        if instants < 100 or time.monotonic() >= self._due:
            self._due = time.monotonic() + SECONDS_BETWEEN_LOOKS
            self._pipe.send(("explored", goals, instants))


def _work(name: str, engine: Engine, system: System, closed: mmap.mmap, pipe: Connection) -> None:
    os.nice(NICENESS.get(name, 0))
    if name in TIDY:
        signal.signal(signal.SIGTERM, _unwind)
    try:
        engine(system, Board(_Messenger(pipe, closed), name))
    except (Spent, MemoryError, BrokenPipeError):
        pass
    except Exception:
        pipe.send(("crashed", traceback.format_exc()))


def _unwind(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


def _guard(lifeline: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(SECONDS_TO_TIDY_UP / 4)
    os.killpg(0, signal.SIGKILL)


@contextmanager
def _group() -> Iterator[Callable[[Callable[[Connection], None]], Connection]]:
    """Gives a function that starts a child on one end of a new pipe, and gives the other end."""
    lifeline, held = os.pipe()
    children: list[int] = []  # the guardian first
    pipes: list[Connection] = []

    def fork(job: Callable[[], None]) -> None:
        group = children[0] if children else 0
        with _undisturbed():
            if child := os.fork():
                children.append(child)
                with suppress(OSError):  # both sides do it, since either may run first
                    os.setpgid(child, group)
                return
            try:
                os.setpgid(0, group)
                os.close(held)
                _leave_the_terminal()
                job()
            finally:
                os._exit(0)

    def start(job: Callable[[Connection], None]) -> Connection:
        ours, theirs = Pipe(duplex=False)
        pipes.append(ours)
        with theirs:
            fork(partial(job, theirs))
        return ours

    try:
        fork(partial(_guard, lifeline))
        yield start
    finally:
        with _undisturbed():
            _end(children)
            for pipe in pipes:
                pipe.close()
            os.close(lifeline)
            os.close(held)


@contextmanager
def _undisturbed() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _leave_the_terminal() -> None:
    """Whoever reads the parent's output must not wait for a child's copy of it to close."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null, descriptor)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def _end(children: list[int]) -> None:
    if not children:
        return
    guardian, *workers = children
    with suppress(ProcessLookupError, ChildProcessError):
        os.killpg(guardian, signal.SIGTERM)
        patience = time.monotonic() + SECONDS_TO_TIDY_UP
        while workers and time.monotonic() < patience:
            time.sleep(0.002)
            workers = [worker for worker in workers if not os.waitpid(worker, os.WNOHANG)[0]]
    with suppress(ProcessLookupError, ChildProcessError):
        os.killpg(guardian, signal.SIGKILL)
        for child in (guardian, *workers):
            os.waitpid(child, 0)
