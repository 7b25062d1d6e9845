"""What does not change while a program runs: its files, instances and watches, numbered for the page."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from esterel.elaborate.scope import Ports
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.simulate.interface import Interface
from esterel.source import Instance, Place, Source
from esterel.workbench.debugger.timeline import Frame
from esterel.workbench.debugger.watches import Watch, Watches
from esterel.workbench.hierarchy import Part, parts_of
from esterel.workbench.listing import Listing
from esterel.workbench.marks import Marks, Span
from esterel.workbench.text import legible

ROW_PIECES = 400  # a longer line is folded, so that the page never draws much more than it shows


class Layout:
    def __init__(self, interface: Interface, sources: list[Source], ports: Ports) -> None:
        self._interface = interface
        self.part_of = parts_of(interface.program, ports)
        self.parts = list(self.part_of.values())
        self.part_numbers = {part: number for number, part in enumerate(self.parts)}
        self.files = {source: number for number, source in enumerate(sources)}
        self.marks = {source: Marks(Listing(source)) for source in sources}
        self.watches = Watches(interface, self.parts)
        self._runs = _runs_opened(interface.program)
        self._declared: dict[Part, list[Watch]] = {part: [] for part in self.parts}
        for watch in self.watches.all[len(interface.program.interface) :]:
            self._declared[self.part_of[watch.place.instance]].append(watch)

    def visible(self, part: Part) -> Iterator[tuple[str, str, Watch]]:
        """The watches of an instance, with the names and kinds that they have there."""
        for port in part.ports:
            if watch := self.watches.of.get(port.signal):
                yield port.name, port.role.value, watch
        yield from ((watch.name, watch.kind, watch) for watch in self._declared[part])

    def spans_run(self, frame: Frame) -> Iterator[tuple[Place, Span]]:
        """What started or elapsed in an instant. The places tell the file and the instance."""
        for statement in frame.started:
            place = statement.place
            yield from ((place, span) for span in self.marks[place.source].started(statement))
            yield from ((run, self.marks[run.source].whole(run)) for run in self._runs.get(statement, ()))
        for statement, handler in frame.branches:
            place = statement.place
            yield from ((place, span) for span in self.marks[place.source].elapsed(statement, handler - 1))

    def lines_run(self, frame: Frame) -> set[tuple[int, int]]:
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

    def _describe_part(self, part: Part) -> dict[str, Any]:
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
