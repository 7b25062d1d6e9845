"""A program as the page draws it: its files, instances and watches, and the instant at the cursor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from esterel.diagnostics import EsterelError, ProgramError
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.ir.types import Type
from esterel.simulate.interface import Interface
from esterel.simulate.machine import Task
from esterel.source import Instance, Place, Source
from esterel.workbench.debugger.timeline import Timeline, TimelineFrame
from esterel.workbench.debugger.watches import Reading, Watch, Watches, members, show_value
from esterel.workbench.listing import Listing, Marks, Span
from esterel.workbench.project import InstanceNode, instance_tree
from esterel.workbench.text import clipped, legible

ROW_PIECES = 400  # a longer line is folded, so that the page never draws much more than it shows


class ProgramLayout:
    def __init__(self, interface: Interface, sources: list[Source]) -> None:
        self._interface = interface
        self.part_of = instance_tree(interface.program)
        self.parts = list(self.part_of.values())
        self.part_numbers = {part: number for number, part in enumerate(self.parts)}
        self.files = {source: number for number, source in enumerate(sources)}
        self.marks = {source: Marks(Listing(source)) for source in sources}
        self.watches = Watches(interface, self.parts)
        self._runs = _runs_opened(interface.program)
        self._declared: dict[InstanceNode, list[Watch]] = {part: [] for part in self.parts}
        for watch in self.watches.all[len(interface.program.interface) :]:
            self._declared[self.part_of[watch.place.instance]].append(watch)

    def visible(self, part: InstanceNode) -> Iterator[tuple[str, str, Watch]]:
        """The watches of an instance, with the names and kinds that they have there."""
        for port in part.ports:
            if watch := self.watches.of.get(port.signal):
                yield port.name, port.role.value, watch
        yield from ((watch.name, watch.kind, watch) for watch in self._declared[part])

    def spans_run(self, frame: TimelineFrame) -> Iterator[tuple[Place, Span]]:
        """What started or elapsed in an instant. The places tell the file and the instance."""
        for statement in frame.started:
            place = statement.place
            yield from ((place, span) for span in self.marks[place.source].started(statement))
            yield from ((run, self.marks[run.source].whole(run)) for run in self._runs.get(statement, ()))
        for statement, handler in frame.branches:
            place = statement.place
            yield from ((place, span) for span in self.marks[place.source].elapsed(statement, handler - 1))

    def lines_run(self, frame: TimelineFrame) -> dict[tuple[int, int], Place]:
        """By the numbers of their file and line."""
        return {
            (self.files[place.source], self.marks[place.source].listing.line_of(first)): place
            for place, (first, _) in self.spans_run(frame)
        }

    @cached_property
    def runnable_lines(self) -> set[tuple[int, int]]:
        everything = tuple(k.statements(self._interface.program.body))
        abortions = [each for each in everything if isinstance(each, (k.Abort, k.WeakAbort))]
        elapsed = tuple((each, case + 1) for each in abortions for case in range(len(each.cases)))
        return set(self.lines_run(TimelineFrame(0, None, 0, started=everything, branches=elapsed)))

    def locate(self, place: Place) -> dict[str, Any]:
        return {
            "part": self.part_numbers[self.part_of[place.instance]],
            "file": self.files[place.source],
            "line": place.line,
            "span": self.marks[place.source].whole(place),
        }

    def describe(self) -> dict[str, Any]:
        modules = {
            unit.name.text: [self.files[source], source.position(unit.start)[0], source.position(unit.end)[0]]
            for source, marks in self.marks.items()
            for unit in marks.listing.units
        }
        return {
            "name": self._interface.program.name,
            "files": [
                {"name": legible(source.name), "rows": _rows(self.marks[source].listing)} for source in self.files
            ],
            "modules": modules,
            "parts": [self._describe_part(part) for part in self.parts],
            "watches": [self._describe_watch(watch) for watch in self.watches.all],
            "inputs": [self._describe_input(signal) for signal in self._interface.inputs.values()],
            "hasTasks": bool(self._interface.launches),
        }

    def _describe_part(self, part: InstanceNode) -> dict[str, Any]:
        parent = part.parent and self.part_numbers[part.parent]
        run = part.parent and self.locate(part.place)
        return {"label": part.label, "module": part.module, "depth": part.depth, "parent": parent, "run": run}

    def _describe_watch(self, watch: Watch) -> dict[str, Any]:
        part = self.part_numbers[self.part_of[watch.place.instance]]
        type_ = watch.type and str(watch.type)
        return {"name": watch.name, "key": watch.key, "kind": watch.kind, "type": type_, "part": part}

    def _describe_input(self, signal: Signal) -> dict[str, Any]:
        launch = self._interface.launches.get(signal.name)
        results = [str(type_) for type_ in launch.task.references] if launch else []
        return self._describe_watch(self.watches.of[signal]) | {"results": results}


def _runs_opened(program: k.Program) -> dict[k.Statement, list[Place]]:
    """The kernel has no `run`: one starts when the first statement of its instance does."""
    runs: dict[k.Statement, list[Place]] = {}
    opened: set[Instance] = set()
    for statement in k.statements(program.body):
        for instance in statement.place.instances():
            if instance in opened:
                break
            opened.add(instance)
            runs.setdefault(statement, []).append(instance.place)
    return runs


def _rows(listing: Listing) -> list[tuple[int, object]]:
    return [
        (number, pieces[start : start + ROW_PIECES])
        for number, pieces in enumerate(listing.lines(), 1)
        for start in range(0, len(pieces) or 1, ROW_PIECES)
    ]


MAX_STRETCHES = 1_000  # in a row of the waveform
MAX_WAVES = 100
SCRIPT_WINDOW = 200  # commands that the page gets at a time
MAX_COMMAND_TEXT = 300
MAX_TICKS = 40


class Viewport(NamedTuple):
    """What a page is looking at. The waveform and the script may `follow` its cursor."""

    part: InstanceNode
    watches: list[Watch]  # the rows of the waveform
    first: int  # its first time
    columns: int  # how many times it spans
    stretches: int  # how many changes it has room for
    script: int  # the first command in view
    opened: list[object]  # the keys of the arrays and structures that show their members
    radix: str
    follow: bool


def describe_state(layout: ProgramLayout, timeline: Timeline, time: int, look: Viewport) -> dict[str, Any]:
    frame = timeline.frames[time]
    first = max(1, time - SCRIPT_WINDOW // 2 if look.follow else look.script - SCRIPT_WINDOW // 4)
    return {
        "time": time,
        "length": len(timeline.entries),
        "versions": [version.count("\n") for version in timeline.versions],
        "part": layout.part_numbers[look.part],
        "status": _status(frame),
        "instant": frame.instant,
        "error": frame.error and _error(layout, frame.error),
        "tasks": _tasks(frame),
        "watches": [_watch(name, kind, watch, time, look) for name, kind, watch in layout.visible(look.part)],
        "script": [_command(timeline, each) for each in range(len(timeline.entries) + 1)[first:][:SCRIPT_WINDOW]],
        "waveform": _waveform(timeline, time, look),
        **_colours(layout, frame, look.part),
    }


def _reading(watch: Watch, reading: Reading | None, radix: str) -> tuple[str, str | None] | None:
    if reading is None:
        return None
    status, value = reading
    return status, show_value(watch.type, value, radix) if watch.type and value is not None else None


def _watch(label: str, kind: str, watch: Watch, time: int, look: Viewport) -> dict[str, Any]:
    reading = watch.at(time)
    row = {"label": label, "kind": kind, "watch": watch.number, "reading": _reading(watch, reading, look.radix)}
    return row | (_opening(watch.key, watch.type, reading.value, 0, look) if watch.type and reading else {})


def _opening(key: str, type_: Type, value: object, first: int, look: Viewport) -> dict[str, Any]:
    """The key of a value that has members, and those members if it is open."""
    if not (type_.element or type_.fields) or value is None:
        return {}
    rows = [
        {"label": label, "text": show_value(inner, part, look.radix), **_opening(key + label, inner, part, at, look)}
        for label, inner, part, at in (members(type_, value, first) if key in look.opened else ())
    ]
    return {"key": key, "members": rows}


def _status(frame: TimelineFrame) -> str:
    if not frame.snapshot:
        return "error" if frame.error else "stopped"
    return "ready" if not frame.instant else "alive" if frame.snapshot.alive else "ended"


def _error(layout: ProgramLayout, error: EsterelError) -> dict[str, Any]:
    if not isinstance(error, ProgramError):
        return {"message": legible(str(error)), "places": []}
    first = error.diagnostics[0]
    labelled = [pair for pair in first.related or [(first.place, "here")] if pair[0].source in layout.files]
    places = [layout.locate(place) | {"label": legible(text)} for place, text in labelled]
    return {"message": legible("\n".join([first.message, *first.notes])), "places": places}


def _tasks(frame: TimelineFrame) -> list[dict[str, Any]]:
    killed = [(task, "killed") for event, task in frame.events if event == "Killed"]
    started = {task for event, task in frame.events if event == "Started"}
    live = frame.snapshot.tasks if frame.snapshot else ()
    return [_task(*each) for each in killed + [(task, "started" if task in started else was) for task, was, _ in live]]


def _task(task: Task, state: str) -> dict[str, Any]:
    declared = task.start.launch.task
    references = ", ".join(map(show_value, declared.references, task.references))
    arguments = ", ".join(map(show_value, declared.parameters, task.arguments))
    return {"call": f"{task.name}({references})({arguments})", "signal": task.signal, "state": state}


def _command(timeline: Timeline, time: int) -> dict[str, Any]:
    command = {"time": time, "text": clipped(timeline.entries[time - 1].text, MAX_COMMAND_TEXT)}
    if time < len(timeline.frames):
        frame = timeline.frames[time]
        outputs = clipped(" ".join(frame.outputs), MAX_COMMAND_TEXT)
        command |= {"instant": frame.instant, "status": _status(frame), "outputs": outputs}
    return command


def _waveform(timeline: Timeline, time: int, look: Viewport) -> dict[str, Any]:
    columns, first, frames = max(1, look.columns), look.first, timeline.frames
    if look.follow:
        first = max(min(first, time), time - columns + 1)
    first = max(1, min(first, len(frames) - columns))
    stop = min(first + columns, len(frames))
    shortest = -(-columns // max(1, min(look.stretches, MAX_STRETCHES)))
    spacing = _round_spacing(columns / max(1, min(look.stretches // 12, MAX_TICKS)))
    ticks = range(-(-first // spacing) * spacing, stop, spacing)

    def row(watch: Watch) -> dict[str, Any]:
        stretches = [(a, b, _reading(watch, read, look.radix)) for a, b, read in watch.stretches(first, stop, shortest)]
        return {"watch": watch.number, "now": _reading(watch, watch.at(time), look.radix), "stretches": stretches}

    return {
        "first": first,
        "recorded": len(frames) - 1,
        "ticks": [(tick, frames[tick].instant) for tick in ticks],
        "errors": [each for each in range(first, stop) if frames[each].error][:MAX_STRETCHES],
        "rows": [row(watch) for watch in look.watches[:MAX_WAVES]],
    }


def _round_spacing(least: float) -> int:
    """The first of 1, 2, 5, 10, 20... that is large enough."""
    return next(spacing for zeros in count() for digit in "125" if (spacing := int(digit + "0" * zeros)) >= least)


def _colours(layout: ProgramLayout, frame: TimelineFrame, part: InstanceNode) -> dict[str, Any]:
    def here(spans: Iterable[tuple[Place, Span]]) -> list[tuple[int, int, int]]:
        own = [(layout.files[place.source], *span) for place, span in spans if layout.part_of[place.instance] is part]
        return list(dict.fromkeys(own))

    pauses = [pause.place for pause in frame.pauses]
    resting = [(pause, span) for pause in pauses for span in layout.marks[pause.source].resting(pause)]
    frozen = [(s.place, span) for s in frame.suspended for span in layout.marks[s.place.source].elapsed(s, 0)]
    ran = list(layout.spans_run(frame))
    alive = _with_callers(layout, pauses)
    resting += [(run.place, layout.marks[run.place.source].whole(run.place)) for run in part.children if run in alive]
    return {
        "marks": {"ran": here(ran), "resting": here(resting), "frozen": here(frozen)},
        "alive": [layout.part_numbers[each] for each in alive],
        "busy": [layout.part_numbers[each] for each in _with_callers(layout, [place for place, _ in ran])],
    }


def _with_callers(layout: ProgramLayout, places: list[Place]) -> dict[InstanceNode, None]:
    found: dict[InstanceNode, None] = {}
    for place in places:
        part: InstanceNode | None = layout.part_of[place.instance]
        while part and part not in found:
            found[part] = None
            part = part.parent
    return found
