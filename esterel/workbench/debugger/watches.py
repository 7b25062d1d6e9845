"""The signals, variables and counters of a program, and their history. Only changes are stored."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Present, atoms
from esterel.ir.kernel.data import Role, Signal, Variable
from esterel.ir.stimulus import format_value
from esterel.ir.types import Kind, Type, array
from esterel.ir.values import field_values
from esterel.simulate.interface import Interface
from esterel.simulate.interpreter.state import BODY, ControlPoint, Observation
from esterel.source import Place
from esterel.workbench.project import InstanceNode
from esterel.workbench.text import clipped

MAX_ELEMENTS = 64  # of an array, in its one-line text and in each range that can be opened
MAX_VALUE = 400  # characters
RADIXES = ("natural", "decimal", "hexadecimal", "binary")  # natural is decimal, but binary for bit vectors

Subject = Signal | Variable | k.Case | k.Repeat  # the last two stand for their counters


class Reading(NamedTuple):
    """`status` is present, absent, unknown (an error left it open), or held for what has only a value."""

    status: str
    value: object  # None if it is undefined; a text for an abstract type


BUSY = Reading("busy", None)


class Watch:
    def __init__(self, number: int, name: str, kind: str, type_: Type | None, place: Place) -> None:
        self.number = number
        self.name = name
        self.kind = kind
        self.type = type_
        self.place = place
        self.key = "/".join([*place.path, kind, name])  # the same after the sources have been edited
        self.times = [0]
        self.readings: list[Reading | None] = [None]  # from each of those times on; None is out of scope

    def at(self, time: int) -> Reading | None:
        return self.readings[bisect_right(self.times, time) - 1]

    def stretches(self, first: int, stop: int, shortest: int) -> Iterator[tuple[int, int, Reading | None]]:
        """Divides some times into stretches of one reading. Changes closer than `shortest` merge into one that is BUSY.

        So the work depends on how many stretches there is room to draw, and not on the length of the history.
        """
        busy_since = None
        while first < stop:
            index = bisect_right(self.times, first)
            end = min(self.times[index], stop) if index < len(self.times) else stop
            if end - first < shortest and end < stop:
                busy_since, first = busy_since or first, min(first + shortest, stop)
                continue
            if busy_since:
                yield busy_since, first, BUSY
            yield first, end, self.readings[index - 1]
            busy_since, first = None, end
        if busy_since:
            yield busy_since, stop, BUSY

    def happens(self, time: int) -> bool:
        """Is the signal present, or has the value just changed?"""
        reading = self.at(time)
        if reading and reading.status == "held":
            return reading != self.at(time - 1)
        return reading is not None and reading.status == "present"


class Watches:
    def __init__(self, interface: Interface, parts: Iterable[InstanceNode]) -> None:
        self._interface = interface
        program = interface.program
        tasks = [launch.task for launch in program.launches]
        self._printable = {signal.type for signal in program.outputs}  # hosts need no text for other abstract types
        self._printable.update(type_ for task in tasks for type_ in task.references + task.parameters)
        self.of: dict[Subject, Watch] = {}
        self._in_scope: list[Watch] = []  # at the last time recorded
        for signal in program.interface:
            self._add(signal, signal.name, signal.role.value, signal.type, signal.place)
        for part in parts:
            for signal in part.signals:
                self._add(signal, signal.name, "signal", signal.type, signal.place)
            for variable in part.variables:
                self._add(variable, variable.name, "var", variable.type, variable.place)
        for statement in k.statements(program.body):
            for subject in _counted(statement):
                self._add(subject, _counter_name(subject, statement.place), "counter", program.integer, statement.place)
        self.all = list(self.of.values())

    def _add(self, subject: Subject, name: str, kind: str, type_: Type | None, place: Place) -> None:
        self.of[subject] = Watch(len(self.of), name, kind, type_, place)

    def record(self, time: int, observation: Observation, rest: Iterable[ControlPoint]) -> int:
        """Adds the instant at `time`, after which control rests at these points. Gives the number of changes."""
        readings: dict[Watch, Reading | None] = dict.fromkeys(self._in_scope)
        for subject, status, value in _facts(observation, rest):
            if watch := self.of.get(subject):
                readings[watch] = Reading(status, self._kept(watch.type, value))
        changed = [watch for watch, reading in readings.items() if watch.readings[-1] != reading]
        for watch in changed:
            watch.times.append(time)
            watch.readings.append(readings[watch])
        self._in_scope = [watch for watch, reading in readings.items() if reading]
        return len(changed)

    def forget_after(self, time: int) -> None:
        for watch in self.all:
            kept = bisect_right(watch.times, time)
            del watch.times[kept:], watch.readings[kept:]
        self._in_scope = [watch for watch in self.all if watch.readings[-1]]

    def _kept(self, type_: Type | None, value: Any) -> object:
        """The host spells an abstract value now, since it may be unable to do so later."""
        if type_ is None or value is None:
            return None
        if type_.element and type_.element.kind is Kind.ABSTRACT:
            return tuple(self._kept(type_.element, element) for element in value)
        if type_.kind is not Kind.ABSTRACT:
            return value
        return str(self._interface.present(type_, value)) if type_ in self._printable else f"a {type_}"


def show_value(type_: Type, value: Any, radix: str = "decimal") -> str:
    """In decimal, as `esterel run` prints it."""
    if value is None:
        return "?"
    if type_.element:
        shown = [show_value(type_.element, value[index], radix) for index in range(min(len(value), MAX_ELEMENTS))]
        return clipped("{" + ", ".join(shown + ["…"] * (len(value) > MAX_ELEMENTS)) + "}", MAX_VALUE)
    if type_.fields or type_.enumerators and radix in ("natural", "decimal"):
        return clipped(format_value(type_, value), MAX_VALUE)
    if type_.is_whole and (radix == "binary" or radix == "natural" and type_.kind is Kind.BITS):
        return f"0b{value % (1 << type_.width):0{type_.width}b}"
    if type_.is_whole and radix == "hexadecimal":
        return f"0x{value % (1 << type_.width):X}"
    return clipped(str(value) if type_.kind is Kind.ABSTRACT else format_value(type_, value), MAX_VALUE)


def members(type_: Type, value: Any, first: int = 0) -> list[tuple[str, Type, Any, int]]:
    """What a value shows when it is opened: the label, type, value and first index of each of its members.

    A long array opens into ranges, which open in their turn.
    """
    if type_.fields and value is not None:
        return [
            (f".{field.name}", array(field.type, field.length), field_values(field, value), 0)
            if field.dimensions
            else (f".{field.name}", field.type, field_values(field, value)[0], 0)
            for field in type_.fields
        ]
    if not type_.element or value is None:
        return []
    size = 1
    while size * MAX_ELEMENTS < len(value):
        size *= MAX_ELEMENTS
    if size == 1:
        return [(f"[{first + index}]", type_.element, value[index], 0) for index in range(len(value))]
    ranges = [range(start, min(start + size, len(value))) for start in range(0, len(value), size)]
    return [(f"[{first + r[0]}..{first + r[-1]}]", type_, [value[i] for i in r], first + r[0]) for r in ranges]


def _counted(statement: k.Statement | None) -> list[k.Case | k.Repeat]:
    if isinstance(statement, k.Abort):
        return [case for case in statement.cases if case.count]
    return [statement] if isinstance(statement, k.Repeat) else []


def _counter_name(subject: k.Case | k.Repeat, place: Place) -> str:
    if isinstance(subject, k.Repeat):
        return f"repeat, line {place.line}"
    place = next((atom.place for atom in atoms(subject.condition) if isinstance(atom, Present)), place)
    return f"delay, line {place.line}"


def _facts(observation: Observation, rest: Iterable[ControlPoint]) -> Iterator[tuple[Subject, str, Any]]:
    for signal, (status, value) in observation.signals.items():
        word = "unknown" if status is None else "present" if status else "absent"
        yield signal, "held" if signal.role is Role.SENSOR or signal.held else word, value
    for variable, value in observation.variables.items():
        yield variable, "held", value
    for point in rest:
        if point.part == BODY:
            counts = [count for count in point.data if count is not None]
            yield from ((each, "held", count) for each, count in zip(_counted(point.statement), counts, strict=False))
