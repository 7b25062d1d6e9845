"""What the page can ask for."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import takewhile
from time import monotonic
from typing import Any

from esterel.diagnostics import Diagnostic, EsterelError
from esterel.elaborate.search import read_sources
from esterel.files import decode, encode
from esterel.pipeline import link
from esterel.simulate.host import header_path
from esterel.simulate.machine import Machine, choose_host, with_header
from esterel.simulate.script import ScriptError
from esterel.source import LibrarySource, Place
from esterel.workbench.debugger.timeline import (
    MAX_COMMANDS,
    RESET,
    Refusal,
    ScriptEntry,
    Timeline,
    TimelineFrame,
    read_entries,
)
from esterel.workbench.debugger.view import ProgramLayout, Viewport, describe_state
from esterel.workbench.debugger.watches import RADIXES
from esterel.workbench.project import find_deadlock
from esterel.workbench.text import legible

SLICE = 0.15  # seconds of running between two answers, so that the page can show progress and stop
MAX_COLUMNS = 2 * MAX_COMMANDS


class BadRequest(Exception):
    """Something that the page never sends."""


class Cursor:
    """Where one page stands in the shared script, and where it is running to."""

    def __init__(self, time: int) -> None:
        self.time = time
        self.goal: int | None = None
        self.heeds_breaks = False
        self.is_displaced = False  # another page has rewritten its past


class DebugSession:
    def __init__(
        self,
        paths: list[str],
        main: str | None,
        host_files: list[str],
        integer_bits: int = 32,
        search_path: Sequence[str] = (),
        settings: Sequence[str] = (),
    ) -> None:
        self._read = partial(read_sources, paths, search_path, settings)
        self._found: list[str] = []  # on the search path
        self._paths, self._main, self._host_files, self._integer_bits = paths, main, host_files, integer_bits
        self.notice = ""  # for the next answer
        self.build = 0  # counts the reloads, so that a page can tell that it shows an old program
        self.cursor = Cursor(0)  # of the page that asked last
        self._cursors: dict[str, Cursor] = {}
        self._watch_breaks: dict[int, None] = {}
        self._line_breaks: dict[tuple[int, int], None] = {}  # file and line
        self._hit: Place | None = None  # the line that the last run stopped at
        self._start()

    def _start(self) -> None:
        """Changes nothing if the sources have an error."""
        sources = self._read()
        self._found = [source.name for source in sources if isinstance(source, LibrarySource)]
        stamps = self._file_stamps()
        program = link(sources, self._main, integer_bits=self._integer_bits, every_signal=True)
        program = with_header(program, self._paths[0])
        machine = Machine(program, "interpreter", host=choose_host(program, self._paths[0], self._host_files))
        self.program, self._interface, self._stamps = program, machine.interface, stamps
        self.layout = ProgramLayout(machine.interface, sources)
        self.timeline = Timeline(machine, self.layout.watches)

    def _file_stamps(self) -> list[int | None]:
        paths = [*self._paths, *self._found, header_path(self._paths[0]), *self._host_files]
        return [os.stat(path).st_mtime_ns if os.path.exists(path) else None for path in paths]

    def is_stale(self) -> bool:
        return self._file_stamps() != self._stamps

    def load(self, name: str, text: str) -> None:
        entries = read_entries(name, text, self._interface)
        self._rewrite(0, entries)
        self.notice = f"Loaded {len(entries):,} command{'s' * (len(entries) != 1)} from {name}."

    def load_deadlock(self) -> Diagnostic | None:
        """Loads a script that leads to a causality error, if one is quickly found, and gives the warning."""
        if not (deadlock := find_deadlock(self.program)):
            return None
        warning = deadlock.diagnostics[0]._replace(severity="warning")
        with suppress(EsterelError):  # the host may refuse the script's made-up values of abstract types
            self.load("the causality check", deadlock.script)
            hints = [note for note in warning.notes if note.startswith("help: ")]
            opening = "The program is not constructive. The loaded script leads to the error: press Run."
            self.notice = "\n".join([opening, *hints])
        return warning

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Carries out `do` for the page `tab`, and describes what `look` asks to see."""
        if request.get("build", self.build) != self.build:
            return {"build": self.build}
        look, problem, self._hit = self._look(request.get("look")), "", None
        self.cursor = cursor = self._cursors.setdefault(str(request.get("tab")), copy(self.cursor))
        try:
            if cursor.is_displaced and request.get("do") in ("react", "reset"):
                raise Refusal("Another tab has changed the script. This one is back at the last instant they share.")
            self._carry_out(request)
            if request.get("do") == "reload":
                return {"build": self.build}
            self._go_on()
        except EsterelError as error:
            cursor.goal, problem = None, legible(str(error))
        notice, self.notice, cursor.is_displaced = legible(self.notice), "", False
        return describe_state(self.layout, self.timeline, cursor.time, look) | {
            "build": self.build,
            "isStale": self.is_stale(),
            "notice": notice,
            "problem": problem,
            "running": cursor.goal is not None,
            "breaks": list(self._watch_breaks),
            "lineBreaks": list(self._line_breaks),
            "hit": self._hit and self.layout.locate(self._hit),
        }

    def _look(self, given: object) -> Viewport:
        match given:
            case {
                "part": int(part),
                "watches": list(numbers),
                "first": int(first),
                "columns": int(columns),
                "stretches": int(stretches),
                "script": int(script),
                "opened": list(opened),
                "radix": str(radix),
                "follow": bool(follow),
            } if radix in RADIXES and columns <= MAX_COLUMNS:
                parts, watches = self.layout.parts, self.layout.watches.all
                if 0 <= part < len(parts) and all(n in range(len(watches)) for n in numbers):
                    shown = [watches[int(number)] for number in numbers]
                    return Viewport(parts[part], shown, first, columns, stretches, script, opened, radix, follow)
        raise BadRequest

    def _carry_out(self, request: Mapping[str, Any]) -> None:
        timeline, now = self.timeline, self.cursor.time
        match request:
            case {"do": "look"}:
                pass
            case {"do": "stop"}:
                self.cursor.goal = None
            case {"do": "react", "text": str(text)}:
                self._react(text)
            case {"do": "reset"}:
                self._rewrite(now, [RESET, *timeline.entries[now:]], drops=False)
                self._head_for(now + 1, heed_breaks=False)
            case {"do": "go", "time": int(time)}:
                self._head_for(time, heed_breaks=False)
            case {"do": "step", "by": int(distance)}:
                self._head_for(now + distance, heed_breaks=False)
            case {"do": "run", "backwards": bool(backwards)}:
                self._head_for(0 if backwards else len(timeline.entries), heed_breaks=True)
            case {"do": "load", "name": str(name), "bytes": str(digits)} if re.fullmatch("(?:[0-9a-f]{2})*+", digits):
                self.load(name, decode(bytes.fromhex(digits)))
            case {"do": "clear"}:
                self._rewrite(0, [])
            case {"do": "restore", "version": int(number)} if 0 <= number < len(timeline.versions):
                self._restore(number)
            case {"do": "reload"}:
                self._reload()
            case {"do": "break", "watch": int(number)} if 0 <= number < len(self.layout.watches.all):
                _toggle(self._watch_breaks, number)
            case {"do": "break", "file": int(file), "line": int(line)}:
                if (file, line) not in self.layout.runnable_lines:
                    raise Refusal(f"No statement starts on line {line}, so a breakpoint there would never stop.")
                _toggle(self._line_breaks, (file, line))
            case _:
                raise BadRequest

    def _react(self, text: str) -> None:
        try:
            encode(text)
        except UnicodeError:
            raise BadRequest from None
        now, entries = self.cursor.time, read_entries("inputs", text.strip() or ";", self._interface, typed=True)
        if entries and entries[0].step and not self.timeline.frames[now].snapshot:
            raise Refusal("An error has stopped the program: step back to try other inputs, or reset it.")
        if not self.timeline.comes_next(now, entries):
            self._rewrite(now, entries)
        self._head_for(now + len(entries), heed_breaks=True)

    def _rewrite(self, time: int, entries: list[ScriptEntry], drops: bool = True) -> None:
        """Makes these commands the future of `time`. The script that it replaces can be brought back."""
        old = self.timeline.script() if drops and time < len(self.timeline.entries) else ""
        self.timeline.rewrite(time, entries)
        self.timeline.keep_version(old)
        for cursor in (self.cursor, *self._cursors.values()):
            cursor.is_displaced |= cursor.time > time and cursor is not self.cursor
            cursor.time, cursor.goal = min(cursor.time, time), None

    def _restore(self, number: int) -> None:
        """The instants that both scripts open with are not run again."""
        timeline = self.timeline
        entries = read_entries("the earlier script", timeline.versions[number], self._interface)
        del timeline.versions[number]
        pairs = zip(entries, timeline.entries, strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0].text == pair[1].text, pairs))
        self._rewrite(shared, entries[shared:])

    def _reload(self) -> None:
        """Reads the sources again, and replays as much of the script as they still accept."""
        old, time = self.timeline, self.cursor.time
        marked = {self.layout.watches.all[number].key for number in self._watch_breaks}
        self._start()
        self.build += 1
        self.notice = "The sources are reloaded."
        try:
            for number, entry in enumerate(old.entries, 1):
                self.timeline.entries += read_entries(f"command {number}", entry.text, self._interface)
        except ScriptError as error:
            self.notice += f" The script now ends before command {number}: {error.diagnostics[0].message}."
        self.timeline.versions = old.versions
        self.timeline.keep_version(old.script())
        self._watch_breaks = {watch.number: None for watch in self.layout.watches.all if watch.key in marked}
        self._line_breaks = {line: None for line in self._line_breaks if line in self.layout.runnable_lines}
        self.cursor, self._cursors = Cursor(0), {}
        self._head_for(time, heed_breaks=False)

    def _head_for(self, time: int, heed_breaks: bool) -> None:
        self.cursor.goal, self.cursor.heeds_breaks = max(0, min(time, len(self.timeline.entries))), heed_breaks

    def _go_on(self) -> None:
        cursor, deadline = self.cursor, monotonic() + SLICE
        if cursor.goal is not None and not cursor.heeds_breaks:
            cursor.time = min(cursor.goal, len(self.timeline.frames) - 1)
        while cursor.goal is not None and cursor.time != cursor.goal and monotonic() < deadline:
            following = cursor.time + (1 if cursor.time < cursor.goal else -1)
            frame, cursor.time = self.timeline.reach(following), following
            if cursor.heeds_breaks and (frame.error or self._hits_breakpoint(frame)):
                cursor.goal = None
        if cursor.time == cursor.goal:
            cursor.goal = None

    def _hits_breakpoint(self, frame: TimelineFrame) -> bool:
        watches = [self.layout.watches.all[number] for number in self._watch_breaks]
        hits = [watch.name for watch in watches if watch.happens(self.cursor.time)]
        lines = self.layout.lines_run(frame) if self._line_breaks else {}
        places = {line: lines[line] for line in self._line_breaks if line in lines}
        hits += [f"line {line} of {os.path.basename(place.source.name)}" for (_, line), place in places.items()]
        self._hit = next(iter(places.values()), None)
        if hits:
            self.notice = f"Breakpoint: {', '.join(hits)}."
        return bool(hits)


def _toggle(chosen: dict[Any, None], key: object) -> None:
    if key in chosen:
        del chosen[key]
    else:
        chosen[key] = None
