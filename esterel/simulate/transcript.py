"""Recordings of a run: writing the classic simulator's `--- Output: O N(3) `, and holding a run to a recording."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile
from typing import Any, NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.files import encode, encoding_advice
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.stimulus import ROUNDED, format_value
from esterel.ir.types import Kind, Type
from esterel.simulate.host import convert
from esterel.simulate.interface import parse_value
from esterel.simulate.machine import EVENTS, Machine, Task
from esterel.simulate.script import QUOTED, Instant, Line, Memo, NotPlain, ScriptError, TextFile, unquote
from esterel.simulate.vectors import CellLayout, VectorColumns, VectorReader, is_remark, opens_vectors
from esterel.source import Place
from esterel.support.record import record


@record
class Outcome:
    """All that a run shows of an instant. Instants that come out alike may share one."""

    outputs: dict[str, Any]
    text: str  # to print
    frame: tuple[str | None, ...] = ()  # for the waveform
    agrees_with: object = None  # recorded outputs that it is known to match


def prompt(program: Program, within_command: bool) -> str:
    return "> " if within_command else f"{program.name}> "


def format_reset(program: Program) -> str:
    return f"--- Automaton {program.name} reset"


def _shown(type_: Type, value: Any) -> str:
    """Unlike in a script, the text of an abstract value has no quotes."""
    return str(value) if type_.kind is Kind.ABSTRACT else format_value(type_, value)


def format_output(name: str, type_: Type | None, value: Any) -> str:
    return f"{name}({_shown(type_, value)})" if type_ else name


def outputs_formatter(signals: Mapping[str, Signal]) -> Callable[[Mapping[str, Any]], str]:
    """Settles once how each output is spelled, since a run may print millions."""

    def speller(name: str) -> Callable[[Any], str]:
        type_ = signals[name].type
        if type_ is None or type_.is_whole and not (type_.enumerators or type_.fields) or type_.is_real:
            return (name + ("" if type_ is None else "({})" if type_.is_whole else "({:f})") + " ").format
        return lambda value: format_output(name, type_, value) + " "

    spellers = Memo(speller)
    return lambda outputs: "--- Output: " + "".join([spellers[name](value) for name, value in outputs.items()])


def format_events(events: list[tuple[str, Task]]) -> str:
    """Each task is shown with the values that it started with."""
    lines = []
    for title in EVENTS:
        tasks = [task for event, task in events if event == title]
        lines += [f"--- {title}: {len(tasks)}", *map(_format_task, tasks)]
    return "\n".join(lines)


def _format_task(task: Task) -> str:
    def listed(types: Iterable[Type], values: Iterable[Any]) -> str:
        return ",".join(map(_shown, types, values))

    declared = task.start.launch.task
    references, arguments = listed(declared.references, task.references), listed(declared.parameters, task.arguments)
    return f"{task.name} ({references}) ({arguments}) return {task.signal}"


RELATIVE_TOLERANCE = 1e-6  # about the precision of a float
ROUNDING_ERROR = 5.000001e-7  # half of the last digit that a transcript shows

_OUTPUTS = re.compile(r'(?:[^%"]*;)?\s*--- Output:')  # v5 prints it straight after a last line that has no newline
_OUTPUT = re.compile(rf'\s*+(?P<name>[\w\[\].]++)(?:\((?P<value>{QUOTED}|[^()"]*+)\))?')
_CLOSING = re.compile(r"\)(?:\s*+$|\s++(?P<next>[\w\[\].]++))")
_EVENT_TITLE = re.compile("--- (Started|Suspended|Killed):")
_EVENT = re.compile(rf"\s*{_EVENT_TITLE.pattern}")
_TASK = re.compile(r"\s*(\w+) \(.*\) return (\S+)\s*$")


class Mismatch(ProgramError):
    """The first difference between a run and what was expected."""

    def __init__(self, place: Place, message: str, *notes: str) -> None:
        super().__init__(Diagnostic("expect", message, place, notes=notes))


_Outputs = dict[str, str | None]  # values as text


class _Expected(NamedTuple):
    outputs: _Outputs
    tasks: dict[str, list[str]]  # by event, for the events that were recorded
    number: int  # of its line
    text: str


class _Lines:
    """Those of a recording, with their numbers."""

    def __init__(self, file: TextFile) -> None:
        self._blocks = iter(file.blocks)
        self.block: list[str] = []
        self.first = 1  # the number of the block's first line
        self.index = 0  # of the next line in it

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> tuple[int, str]:
        while self.index == len(self.block):
            self.block, self.first, self.index = next(self._blocks), self.first + self.index, 0
        self.index += 1
        return self.first + self.index - 1, self.block[self.index - 1]

    def unread(self) -> None:
        self.index -= 1


class Expectation:
    """Holds the reactions of a run, one after the other, to a recording."""

    def __init__(self, machine: Machine, recording: TextFile, tolerance: float | None = None) -> None:
        self._machine = machine
        self._name = name = recording.name
        outputs = self._signals = self._compared = machine.interface.outputs
        self._tolerance = tolerance
        self.count = 0  # the reactions that have been checked, with one that differs
        self._lines = lines = _Lines(recording)
        first = next(dropwhile(lambda line: is_remark(Line(name, *line)), lines), None)
        if first:
            lines.unread()
        self._last = _Expected({}, {}, *first or (1, ""))
        self._rows: VectorReader | None = None
        self._upcoming: Sequence[int] = ()  # indices in the block of lines
        if first and opens_vectors(Line(name, *first), outputs):
            columns = VectorColumns(Line(name, *first), outputs, "output").columns
            self._compared = {signal.name: signal for signal in columns if signal}
            self._rows = VectorReader(outputs, "output")
            self._expected = _from_vectors(name, lines, self._rows)
        else:
            self._expected = _from_transcript(name, lines, outputs)

    @property
    def cells(self) -> CellLayout | None:
        return self._rows.cells if self._rows else None

    def upcoming(self) -> bytes:
        """Some lines for the next reactions. One that is spelled just like its line, by `cells`, agrees with it."""
        block, start, cells = self._lines.block, self._lines.index, self.cells
        has_reals = any(
            signal.type and (signal.type.is_real or signal.type.fields) for signal in self._compared.values()
        )
        if self._rows:
            is_usual = cells and {*self._compared.values()} == {*filter(None, cells.columns)}
            is_safe = cells and is_usual and (cells.decimal_mark == "." or not has_reals)
            self._upcoming = range(start, len(block)) if is_safe else ()
        elif has_reals and self._tolerance is not None or _EVENT_TITLE.search("\n".join(block[start:])):
            self._upcoming = ()
        else:  # tasks may follow the last
            self._upcoming = [n for n, text in enumerate(block[start:], start) if "--- Output:" in text][:-1]
        return encode("\n".join([*map(block.__getitem__, self._upcoming), ""]))

    def pass_over(self, count: int) -> None:
        """So many of the `upcoming` lines have agreed."""
        if count:
            lines, index = self._lines, self._upcoming[count - 1]
            self._last, lines.index = _Expected({}, {}, lines.first + index, lines.block[index]), index + 1
            self.count += count

    def _place(self, expected: _Expected) -> Place:
        return Place(Line(self._name, expected.number, expected.text), 0, len(expected.text))

    def check(self, outcomes: Iterable[Outcome]) -> None:
        """Raises Mismatch at the first difference, and ScriptError for a bad row of the recording."""
        for outcome in outcomes:
            self.count += 1
            expected = next(self._expected, None)
            if expected is None:
                message = f"the run has a reaction {self.count}, but the recording holds only {self.count - 1}"
                advice = encoding_advice(self._last.text) if self.count == 1 else ""
                raise Mismatch(self._place(self._last), message, *[f"help: {advice}"] * bool(advice))
            self._last = expected
            if outcome.agrees_with is not expected.outputs or expected.tasks:
                self._compare(outcome.outputs, expected)
                outcome.agrees_with = expected.outputs

    def _compare(self, outputs: Mapping[str, Any], expected: _Expected) -> None:
        actual = {name: value for name, value in outputs.items() if name in self._compared}
        differences = [
            f"expected {_spelled(name, expected.outputs)}, got {self._shown(name, actual)}"
            for name in {**expected.outputs, **actual}
            if name not in expected.outputs or name not in actual or not self._same(name, expected, actual[name])
        ]
        for title, wanted in expected.tasks.items():
            found = [f"{task.name} return {task.signal}" for event, task in self._machine.events if event == title]
            if sorted(found) != sorted(wanted):
                differences.append(f"expected {_listed(title, wanted)}, got {_listed(title, found)}")
        if differences:
            more = [f"note: also {difference}" for difference in differences[1:]]
            raise Mismatch(self._place(expected), f"reaction {self.count} differs: {differences[0]}", *more)

    def finish(self) -> None:
        if expected := next(self._expected, None):
            raise Mismatch(self._place(expected), f"reaction {self.count + 1} is expected, but the run has ended")

    def _shown(self, name: str, outputs: Mapping[str, Any]) -> str:
        if name not in outputs:
            return f"no {name}"
        if (type_ := self._signals[name].type) and type_.is_real:
            return f"{name}({format_value(type_, outputs[name], exact=True)})"
        return format_output(name, type_, outputs[name])

    def _same(self, name: str, expected: _Expected, value: Any) -> bool:
        type_, text = self._signals[name].type, expected.outputs[name]
        if type_ is None or text is None:
            return type_ is None and text is None
        try:
            wanted = parse_value(type_, text)
            if type_.enumerators or type_.fields:  # a real in a field counts as it is printed
                return format_value(type_, convert(type_, wanted)) == format_value(type_, value)
        except ValueError:
            return False
        if not type_.is_real:
            return bool(wanted == (str(value) if type_.kind is Kind.ABSTRACT else value))
        relative, absolute = RELATIVE_TOLERANCE, ROUNDING_ERROR if ROUNDED.fullmatch(text) else 0
        if self._tolerance is not None:
            relative = absolute = self._tolerance
        return (
            math.isclose(wanted, value, rel_tol=relative, abs_tol=absolute) or math.isnan(wanted) and math.isnan(value)
        )


def _spelled(name: str, outputs: Mapping[str, str | None]) -> str:
    return f"no {name}" if name not in outputs else name if outputs[name] is None else f"{name}({outputs[name]})"


def _listed(event: str, tasks: list[str]) -> str:
    return f"{' and '.join(tasks) or 'no task'} {event.lower()}"


def _from_vectors(name: str, lines: _Lines, reader: VectorReader) -> Iterator[_Expected]:
    plain_rows: Memo[str, Any] = Memo(lambda text: reader.read_plain(text)[0])
    layout = None
    for number, text in lines:
        try:
            if layout:
                yield _Expected(plain_rows[text], {}, number, text)
                continue
        except NotPlain:
            pass
        for row in reader.read(Line(name, number, text)):
            if isinstance(row, ScriptError):
                raise row
            if isinstance(row, Instant):
                yield _Expected({item.name: item.value for item in row.items}, {}, number, text)
        if layout != reader.layout:
            layout = reader.layout
            plain_rows.clear()


def _from_transcript(name: str, lines: _Lines, signals: Mapping[str, Signal]) -> Iterator[_Expected]:
    """Lines of no known form, such as the echo of the script, are passed over. No line is held while it yields."""

    def outputs_of(text: str) -> _Outputs | Mismatch | None:
        opening = _OUTPUTS.match(text)
        try:
            return _outputs(Line(name, number, text), opening.end(), signals) if opening else None
        except Mismatch as problem:
            return problem

    known, current, tasks = Memo(outputs_of), None, None
    for number, text in lines:
        if "--- Output:" in text and (outputs := known[text]) is not None:
            if current:
                lines.unread()
                yield current
                current = tasks = None
                continue
            if isinstance(outputs, Mismatch):
                raise outputs
            current, tasks = _Expected(outputs, {}, number, text), None
        elif current and "--- " in text and (event := _EVENT.match(text)):
            tasks = current.tasks[event[1]] = []
        elif tasks is not None and (task := _TASK.match(text)):
            tasks.append(f"{task[1]} return {task[2]}")
    if current:
        yield current


def _outputs(line: Line, position: int, signals: Mapping[str, Signal]) -> dict[str, str | None]:
    outputs: dict[str, str | None] = {}
    while match := _OUTPUT.match(line.text, position):
        name, position = match["name"], match.end()
        outputs[name] = None if match["value"] is None else unquote(match["value"])
        type_ = signals[name].type if name in signals else None
        if type_ and type_.kind is Kind.ABSTRACT and line.text.startswith("(", opening := match.end("name")):
            # The host's text may hold anything, so it ends only at a `)` before another output or the end of the line.
            for closing in _CLOSING.finditer(line.text, opening):
                if closing["next"] is None or closing["next"] in signals:
                    outputs[name], position = line.text[opening + 1 : closing.start()], closing.start() + 1
                    break
            else:
                position = opening
    if line.text[position:].strip()[:1] not in ("", "%"):
        raise Mismatch(Place(line, position, len(line.text)), "this is not an output, like `O` or `N(3)`")
    return outputs
