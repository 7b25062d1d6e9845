"""A script, and the reactions to as much of it as has been run.

Time counts commands: time 0 is before the first, and time n shows the reaction to the n-th. Going back and forth
reads what was recorded, so the host's code runs once for each instant.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from esterel.diagnostics import EsterelError
from esterel.ir.kernel import terms as k
from esterel.ir.stimulus import Stimulus
from esterel.simulate.interface import Interface
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.interpreter.state import START, InterpreterState, Observation, walk
from esterel.simulate.machine import Machine, Snapshot, Task
from esterel.simulate.script import Instant, Item, Reset, ScriptError, ScriptParser, numbered, resolve
from esterel.workbench.debugger.watches import Watches, show_value

MAX_COMMANDS = 1_000_000
MAX_WEIGHT = 8_000_000  # of a history: each unit is about a hundred bytes
FRAME_WEIGHT = 10
MAX_VERSIONS = 100  # of the script, that can be brought back
_BARE = re.compile(r"-?[0-9]+(?:\.[0-9]+)?|true|false")


class Refusal(EsterelError):
    """A request that changes nothing."""


class ScriptEntry(NamedTuple):
    text: str
    step: Stimulus | None  # None is a reset


class TimelineFrame(NamedTuple):
    """What one command did. After an error there is no snapshot, until a reset."""

    instant: int  # since the last reset
    snapshot: Snapshot | None
    weight: int  # of the history so far
    outputs: tuple[str, ...] = ()
    events: tuple[tuple[str, Task], ...] = ()
    error: EsterelError | None = None
    started: tuple[k.Statement, ...] = ()
    branches: tuple[tuple[k.Statement, int], ...] = ()
    suspended: tuple[k.Statement, ...] = ()

    @property
    def pauses(self) -> list[k.Statement]:
        state = self.snapshot.state if self.snapshot else None
        return state.pauses() if isinstance(state, InterpreterState) else []


RESET = ScriptEntry("!reset;", None)


def read_entries(name: str, text: str, interface: Interface, typed: bool = False) -> list[ScriptEntry]:
    """Raises ScriptError at the first bad command. What is `typed` may lack its last `;`."""
    parser = ScriptParser()

    def lines() -> Iterator[str]:
        yield from io.StringIO(text, newline=None)
        if typed and parser.within_command:
            yield ";"

    entries: list[ScriptEntry] = []
    for command in parser.commands(numbered(name, lines())):
        if isinstance(command, ScriptError):
            raise command
        if len(entries) == MAX_COMMANDS:
            raise Refusal(f"{name} has more than {MAX_COMMANDS:,} commands")
        entries.append(RESET if isinstance(command, Reset) else _entry(command, interface))
    return entries


def _entry(instant: Instant, interface: Interface) -> ScriptEntry:
    return ScriptEntry(" ".join(map(_spelled, instant.items)) + ";", resolve(instant, interface))


def _spelled(item: Item) -> str:
    """From the user's own texts, since the host may be unable to print an abstract value."""

    def listed(*texts: str) -> str:
        return f"({', '.join(text if _BARE.fullmatch(text) else _quoted(text) for text in texts)})"

    value = "" if item.value is None else listed(item.value)
    return item.name + value + (" return" + listed(*item.results) if item.results else "")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


class Timeline:
    def __init__(self, machine: Machine, watches: Watches) -> None:
        assert isinstance(machine.engine, Interpreter)
        self._machine = machine
        self._engine = machine.engine
        self._engine.observing = True
        self._watches = watches
        self.entries: list[ScriptEntry] = []
        self.frames = [TimelineFrame(0, machine.save(), 0)]
        self.versions: list[str] = []  # earlier scripts that had commands which this one lacks, the latest last

    def script(self) -> str:
        return "".join([entry.text + "\n" for entry in self.entries])

    def comes_next(self, time: int, entries: list[ScriptEntry]) -> bool:
        return [entry.text for entry in self.entries[time : time + len(entries)]] == [entry.text for entry in entries]

    def rewrite(self, time: int, entries: list[ScriptEntry]) -> None:
        """Makes these commands the future of `time`."""
        self.entries[time:] = entries
        if len(self.frames) > time + 1:
            del self.frames[time + 1 :]
            self._watches.forget_after(time)

    def keep_version(self, script: str) -> None:
        if script and not self.script().startswith(script):
            others = [other for other in self.versions if not script.startswith(other)]
            self.versions = [*others, script][-MAX_VERSIONS:]

    def reach(self, time: int) -> TimelineFrame:
        """The frame of a time that has been run, or of the one after the last."""
        if time == len(self.frames):
            if self.frames[-1].weight > MAX_WEIGHT:
                raise Refusal("the history is full: save the script, and play it with `esterel run --vcd`")
            self.frames.append(self._play(self.entries[time - 1].step, self.frames[-1]))
        return self.frames[time]

    def _play(self, step: Stimulus | None, before: TimelineFrame) -> TimelineFrame:
        machine, time, weight = self._machine, len(self.frames), before.weight + FRAME_WEIGHT
        if step is None or before.snapshot is None:
            weight += self._watches.record(time, Observation(), ())
            if step:
                return TimelineFrame(before.instant + 1, None, weight)
            return TimelineFrame(0, self.frames[0].snapshot, weight)
        machine.restore(before.snapshot)
        frame = TimelineFrame(before.instant + 1, None, weight)
        try:
            outputs = machine.step(*step)
        except EsterelError as error:
            frame, rest = frame._replace(error=error), []
        else:
            types = {name: machine.interface.outputs[name].type for name in outputs}
            shown = [name + (f"({show_value(t, outputs[name])})" if t else "") for name, t in types.items()]
            frame = frame._replace(snapshot=machine.save(), outputs=tuple(shown), events=tuple(machine.events))
            rest = list(walk(self._engine.save().control or START))
        seen = self._engine.observation
        weight += self._watches.record(time, seen, rest) + len(seen.executed) // 10
        weight += sum(1 + len(point.data) // 2 for point in rest)
        elapsed = [(s, part) for s, part in seen.branches if isinstance(s, (k.Abort, k.WeakAbort))]
        return frame._replace(
            weight=weight, started=tuple(seen.executed), branches=tuple(elapsed), suspended=tuple(seen.suspended)
        )
