"""A program as the page draws it: its files, instances and watches, and the instant at the cursor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from esterel.diagnostics import EsterelError, ProgramError
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.simulate.interface import Interface
from esterel.simulate.machine import Task
from esterel.source import Instance, Place, Source
from esterel.workbench.debugger.timeline import Timeline, TimelineFrame
from esterel.workbench.debugger.watches import Watch, Watches, show_value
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

    def lines_run(self, frame: TimelineFrame) -> set[tuple[int, int]]:
        return {
            (self.files[place.source], self.marks[place.source].listing.line_of(first))
            for place, (first, _) in self.spans_run(frame)
        }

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
        return {"name": watch.name, "kind": watch.kind, "type": watch.type and str(watch.type), "part": part}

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


MAX_COLUMNS = 200
MAX_WAVES = 100
SCRIPT_MARGIN = 50  # commands shown on each side of the cursor
MAX_COMMAND_TEXT = 300


class Viewport(NamedTuple):
    """The instance on show, and the rows and times of the waveform, which may `follow` the cursor."""

    part: InstanceNode
    watches: list[Watch]
    first: int
    columns: int
    follow: bool


def describe_state(layout: ProgramLayout, timeline: Timeline, look: Viewport) -> dict[str, Any]:
    frame, time = timeline.frame, timeline.time
    shown = range(max(1, time - SCRIPT_MARGIN), min(len(timeline.entries), time + SCRIPT_MARGIN) + 1)
    return {
        "time": time,
        "length": len(timeline.entries),
        "replaced": len(timeline.replaced[1]) if timeline.replaced else 0,
        "part": layout.part_numbers[look.part],
        "status": _status(frame),
        "instant": frame.instant,
        "error": frame.error and _error(layout, frame.error),
        "tasks": _tasks(frame),
        "watches": [(name, kind, watch.number, watch.at(time)) for name, kind, watch in layout.visible(look.part)],
        "script": [_command(timeline, each) for each in shown],
        "waveform": _waveform(timeline, look),
        **_colours(layout, frame, look.part),
    }


def _status(frame: TimelineFrame) -> str:
    if not frame.snapshot:
        return "error" if frame.error else "stopped"
    return "ready" if not frame.instant else "alive" if frame.snapshot.alive else "ended"


def _error(layout: ProgramLayout, error: EsterelError) -> dict[str, Any]:
    if not isinstance(error, ProgramError):
        return {"message": legible(str(error)), "places": []}
    first = error.diagnostics[0]
    labelled = [pair for pair in first.related or [(first.place, "here")] if pair[0].source in layout.files]
    return {"message": first.message, "places": [layout.locate(place) | {"label": text} for place, text in labelled]}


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


def _waveform(timeline: Timeline, look: Viewport) -> dict[str, Any]:
    columns, first = max(1, min(look.columns, MAX_COLUMNS)), look.first
    if look.follow:
        first = max(min(first, timeline.time), timeline.time - columns + 1)
    first = max(1, min(first, len(timeline.frames) - columns))
    times = range(first, min(first + columns, len(timeline.frames)))
    return {
        "first": first,
        "instants": [(timeline.frames[time].instant, _status(timeline.frames[time])) for time in times],
        "rows": [(watch.number, [watch.at(time) for time in times]) for watch in look.watches[:MAX_WAVES]],
    }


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
