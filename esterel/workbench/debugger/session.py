"""What the page can ask for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from esterel.diagnostics import Diagnostic, EsterelError
from esterel.elaborate.linker import read_sources
from esterel.files import decode, encode
from esterel.pipeline import link
from esterel.simulate.machine import Machine, choose_host, with_header
from esterel.workbench.debugger.timeline import Refusal, Timeline, read_entries
from esterel.workbench.debugger.view import ProgramLayout, Viewport, describe_state
from esterel.workbench.project import find_deadlock
from esterel.workbench.text import legible

SLICE = 0.15  # seconds of running between two answers, so that the page can show progress and stop


class BadRequest(Exception):
    """Something that the page never sends."""


class DebugSession:
    def __init__(self, paths: list[str], main: str | None, host_files: list[str], integer_bits: int = 32) -> None:
        sources = read_sources(paths)
        self.program = with_header(link(sources, main, integer_bits=integer_bits, every_signal=True), paths[0])
        machine = Machine(self.program, "interpreter", host=choose_host(self.program, paths[0], host_files))
        self._interface = machine.interface
        self.layout = ProgramLayout(machine.interface, sources)
        self.timeline = Timeline(machine, self.layout.watches)
        self.notice = ""  # for the next answer
        self._watch_breaks: dict[int, None] = {}
        self._line_breaks: dict[tuple[int, int], None] = {}  # file and line
        self._goal: int | None = None  # the time that a run is heading for
        self._heeds_breaks = False

    def load(self, name: str, text: str) -> None:
        entries = read_entries(name, text, self._interface)
        self.timeline.rewrite(0, entries)
        self.notice = f"Loaded {len(entries):,} command{'s' * (len(entries) != 1)} from {name}."

    def load_deadlock(self) -> Diagnostic | None:
        """Loads a script that leads to a causality error, if one is quickly found, and gives the warning."""
        if not (deadlock := find_deadlock(self.program)):
            return None
        with suppress(EsterelError):  # the host may refuse the script's made-up values of abstract types
            self.load("the causality check", deadlock.script)
            self.notice = "The program is not constructive. The loaded script leads to the error: press Run."
        return deadlock.diagnostics[0]._replace(severity="warning")

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Carries out `do`, and describes what `look` asks to see."""
        look, problem = self._look(request.get("look")), ""
        try:
            self._carry_out(request)
            self._go_on()
        except EsterelError as error:
            self._goal, problem = None, legible(str(error))
        notice, self.notice = legible(self.notice), ""
        return describe_state(self.layout, self.timeline, look) | {
            "notice": notice,
            "problem": problem,
            "running": self._goal is not None,
            "breaks": list(self._watch_breaks),
            "lineBreaks": list(self._line_breaks),
        }

    def _look(self, given: object) -> Viewport:
        match given:
            case {"part": int(part), "watches": list(numbers), "first": int(first), "columns": int(columns), **rest}:
                watches = self.layout.watches.all
                if 0 <= part < len(self.layout.parts) and all(n in range(len(watches)) for n in numbers):
                    shown = [watches[int(number)] for number in numbers]
                    return Viewport(self.layout.parts[part], shown, first, columns, rest.get("follow") is True)
        raise BadRequest

    def _carry_out(self, request: Mapping[str, Any]) -> None:
        timeline = self.timeline
        match request:
            case {"do": "look"}:
                pass
            case {"do": "stop"}:
                self._goal = None
            case {"do": "react", "text": str(text)}:
                self._react(text)
            case {"do": "go", "time": int(time)}:
                self._head_for(time, heed_breaks=False)
            case {"do": "step", "by": int(distance)}:
                self._head_for(timeline.time + distance, heed_breaks=False)
            case {"do": "run", "backwards": bool(backwards)}:
                self._head_for(0 if backwards else len(timeline.entries), heed_breaks=True)
            case {"do": "load", "name": str(name), "bytes": str(digits)} if re.fullmatch("(?:[0-9a-f]{2})*+", digits):
                self._goal = None
                self.load(name, decode(bytes.fromhex(digits)))
            case {"do": "clear"}:
                self._goal = None
                timeline.rewrite(0, [])
            case {"do": "undo"}:
                self._undo()
            case {"do": "break", "watch": int(number)} if 0 <= number < len(self.layout.watches.all):
                _toggle(self._watch_breaks, number)
            case {"do": "break", "file": int(file), "line": int(line)}:
                _toggle(self._line_breaks, (file, line))
            case _:
                raise BadRequest

    def _react(self, text: str) -> None:
        try:
            encode(text)
        except UnicodeError:
            raise BadRequest from None
        entries = read_entries("inputs", text.strip() or ";", self._interface, typed=True)
        if entries and entries[0].step and not self.timeline.frame.snapshot:
            raise Refusal("An error has stopped the program: step back to try other inputs, or reset it.")
        if not self.timeline.comes_next(entries):
            self.timeline.rewrite(self.timeline.time, entries)
        self._head_for(self.timeline.time + len(entries), heed_breaks=True)

    def _undo(self) -> None:
        self._goal = None
        if replaced := self.timeline.replaced:
            self.timeline.replaced = None
            self.timeline.rewrite(*replaced)

    def _head_for(self, time: int, heed_breaks: bool) -> None:
        self._goal, self._heeds_breaks = max(0, min(time, len(self.timeline.entries))), heed_breaks

    def _go_on(self) -> None:
        timeline, deadline = self.timeline, monotonic() + SLICE
        if self._goal is not None and not self._heeds_breaks:
            timeline.time = min(self._goal, len(timeline.frames) - 1)
        while self._goal is not None and timeline.time != self._goal and monotonic() < deadline:
            if self._goal < timeline.time:
                timeline.time -= 1
            else:
                timeline.advance()
            if self._heeds_breaks and (timeline.frame.error or self._hits_breakpoint()):
                self._goal = None
        if timeline.time == self._goal:
            self._goal = None

    def _hits_breakpoint(self) -> bool:
        layout, time = self.layout, self.timeline.time
        watches = [layout.watches.all[number] for number in self._watch_breaks]
        hits = [watch.name for watch in watches if watch.happens(time)]
        if self._line_breaks:
            lines = layout.lines_run(self.timeline.frame)
            hits += [f"line {line}" for file, line in self._line_breaks if (file, line) in lines]
        if hits:
            self.notice = f"Breakpoint: {', '.join(hits)}."
        return bool(hits)


def _toggle(chosen: dict[Any, None], key: object) -> None:
    if key in chosen:
        del chosen[key]
    else:
        chosen[key] = None
