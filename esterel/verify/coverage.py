"""The points that tests should cover, the coverage of scripts, and probes that show the inside of a program."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from esterel.diagnostics import UsageError, nearest
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Present, atoms
from esterel.ir.kernel.data import Role, Signal, Value
from esterel.ir.types import Type
from esterel.simulate.host import Host
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.machine import Machine
from esterel.simulate.script import parse_script
from esterel.source import Place
from esterel.support.record import replace

NOUNS = {"pause": "pauses", "emission": "emissions", "branch": "branches"}


class Point(NamedTuple):
    """It is covered when one of its `statements` starts, in an instant that has no error."""

    kind: str
    description: str
    place: Place
    statements: tuple[k.Statement, ...] = ()

    def __str__(self) -> str:
        instance = self.place.instance
        where = f" (in {'.'.join(labels(self.place))}, run at {instance.place})" if instance else ""
        return f"{self.place}: {self.description}{where}"


def labels(place: Place) -> tuple[str, ...]:
    """Of the instances around a place, from the outside in."""
    return tuple([instance.label for instance in place.instances()][::-1])


def coverage_points(program: k.Program) -> list[Point]:
    """In the order of the text. Each instance of a module has its own."""
    found: dict[Point, list[k.Statement]] = {}
    stack = [program.body]
    while stack:
        s = stack.pop()
        if not _is_relay(s):
            for kind, description, statement in _points_of(s):
                found.setdefault(Point(kind, description, s.place), []).append(statement)
            stack += reversed(k.children(s))
    return [point._replace(statements=tuple(statements)) for point, statements in found.items()]


def _is_relay(s: k.Statement) -> bool:
    """The linker adds these tests for registered signals and for sums."""
    if not isinstance(s, k.If):
        return False
    if isinstance(s.then, k.Emit):
        return s.then.place == s.then.signal.place
    return isinstance(s.then, k.Pause) and s.then.place == s.place and _tests_hidden_signals(s)


def _tests_hidden_signals(s: k.If) -> bool:
    return any(isinstance(atom, Present) and atom.signal.hidden for atom in atoms(s.condition))


def _points_of(s: k.Statement) -> Iterator[tuple[str, str, k.Statement]]:
    match s:
        case k.Emit() if not s.signal.hidden:
            yield "emission", f"the emission of {s.signal.name}", s
        case k.Emit() if s.signal.name.endswith(("_next", "_total")):
            yield "emission", f"the emission of {s.signal.name.rpartition('_')[0]}", s
        case k.Pause() | k.Exec():
            yield "pause", "the pause", s
        case k.Halt() if s.place.source.text[s.place.start : s.place.end] == "halt":  # `each` and `every` add others
            yield "pause", "the pause", s
        case k.If():
            yield "branch", "the branch where the test holds", s.then
            if not _tests_hidden_signals(s):
                yield "branch", "the branch where the test fails", s.otherwise
        case k.Trap() if not isinstance(s.handler, (k.Nothing, k.Parallel)):
            yield "branch", f"the handler of {s.label.name}", s.handler
        case k.Abort() | k.WeakAbort():
            if isinstance(s.body, k.Halt) and s.body.place == s.place:
                yield "pause", "the pause", s.body
            for number, case in enumerate(s.cases, 1):
                delay = f"delay {number}" if len(s.cases) > 1 else "the delay"
                yield "branch", f"the branch where {delay} elapses", case.handler


def summary(points: Sequence[Point], covered: Container[Point]) -> str:
    """Such as "3 of 4 pauses, 2 of 2 emissions, 5 of 8 branches"."""
    flags = {noun: [point in covered for point in points if point.kind == kind] for kind, noun in NOUNS.items()}
    return ", ".join(f"{sum(marks)} of {len(marks)} {noun}" for noun, marks in flags.items())


class Coverage:
    """Whoever runs the program adds the statements that have `started`, in each instant that has no error."""

    def __init__(self, program: k.Program) -> None:
        self._points = coverage_points(program)
        self.started: set[k.Statement] = set()

    @property
    def covered(self) -> list[Point]:
        return [point for point in self._points if not self.started.isdisjoint(point.statements)]

    @property
    def missed(self) -> list[Point]:
        return [point for point in self._points if self.started.isdisjoint(point.statements)]

    def __str__(self) -> str:
        lines = [f"not covered: {point}" for point in self.missed]
        return "\n".join([*lines, f"covered: {summary(self._points, set(self.covered))}"])


def measure(program: k.Program, script: str, host: Host) -> Coverage:
    machine = Machine(program, "interpreter", host=host)
    coverage, interpreter = Coverage(program), machine.engine
    assert isinstance(interpreter, Interpreter)
    interpreter.observing = True
    for episode in parse_script(script, program, host=host):
        machine.reset()
        for step in episode:
            machine.step(*step)
            coverage.started.update(interpreter.observation.executed)
    return coverage


class NamedSignal(NamedTuple):
    """A signal as users know it."""

    name: str
    path: tuple[str, ...]  # the labels of the instances around it
    signal: Signal

    def __str__(self) -> str:
        return ".".join([*self.path, self.name])


class Probes:
    """Makes the inside of a program visible, as more outputs. Nothing tests them, so they change no reaction."""

    def __init__(self, program: k.Program) -> None:
        self._program = program
        self.body = program.body
        self._outputs: list[Signal] = []
        self._before: dict[k.Statement, list[Signal]] = defaultdict(list)
        self._replaced: dict[k.Statement, k.Statement] = {}
        self._values: dict[Signal, Signal] = {}
        self._emissions: dict[Signal, list[k.Statement]] = defaultdict(list)
        self.signals = [NamedSignal(s.name, (), s) for s in program.interface if s.role is not Role.SENSOR]
        for s in k.statements(program.body):
            if isinstance(s, k.Emit):
                self._emissions[s.signal].append(s)
            elif isinstance(s, k.DeclareSignals):
                self.signals += [NamedSignal(one.name, labels(one.place), one) for one in s.signals if not one.hidden]

    def matching(self, text: str) -> list[NamedSignal]:
        """The signals that `S`, `T[2]` or `Instance.S` can mean. The interface hides local signals of its names."""
        words = text.split(".")  # a signal of a port has dots in its own name
        readings = [(words[:length], ".".join(words[length:])) for length in range(len(words))]
        found = [
            named
            for path, name in readings
            for named in self.signals
            if name in (named.name, re.sub(r"(\[\d+\])+$", "", named.name)) and self._lies_in(named, path)
        ]
        return [named for named in found if named.signal.role is not Role.LOCAL] or found

    def find(self, text: str) -> list[NamedSignal]:
        """At least one."""
        found, name = self.matching(text), text.rpartition(".")[2]
        if not found:
            if any(sensor.name == name for sensor in self._program.sensors):
                raise UsageError(f"{name} is a sensor, which is neither present nor absent")
            near = nearest(name, [named.name for named in self.signals if named.name != name])
            hint = f": did you mean {near}?" if near else ""
            raise UsageError(f"module {self._program.name} has no signal {text}{hint}")
        return found

    def _lies_in(self, named: NamedSignal, path: list[str]) -> bool:
        whole = [self._program.name, *named.path]
        return not path or whole[-len(path) :] == path

    def emission(self, named: NamedSignal) -> str:
        """The name of an output that is present when the program emits the signal, in any incarnation."""
        return self.start(self._emissions[named.signal])

    def is_emitted(self, named: NamedSignal) -> bool:
        return bool(self._emissions[named.signal])

    def value(self, named: NamedSignal) -> str:
        """The name of an output that is a copy of a local signal, with its value."""
        if named.signal not in self._values:
            self._values[named.signal] = self._output(f"{named} (a local signal)", named.signal.type)
        return self._values[named.signal].name

    def start(self, statements: Iterable[k.Statement]) -> str:
        """The name of an output that is present when one of these starts."""
        probe = self._output()
        for statement in statements:
            self._before[statement].append(probe)
        return probe.name

    def instead_of(self, assertions: Iterable[k.Assert]) -> str:
        """The name of an output that is present when one of these is violated, which is then no error."""
        probe = self._output()
        for s in assertions:
            self._replaced[s] = k.If(s.place, s.condition, k.Nothing(s.place), k.Emit(s.place, probe))
        return probe.name

    def _output(self, name: str = "", type_: Type | None = None) -> Signal:
        """Signals are wired by name, so no probe of another program, or of an earlier probing, may have the same."""
        name = name or f"_{self._program.name}_{len(self._program.interface) + len(self._outputs)}"
        self._outputs.append(Signal(name, Role.OUTPUT, type_, self._program.place, hidden=True))
        return self._outputs[-1]

    def _with_copies(self, s: k.DeclareSignals) -> k.Statement:
        """signal S in p end    becomes

        signal S, Over in
          p; emit Over || weak abort loop present S then emit Copy(?S) end each tick when immediate Over
        end
        """
        place, copies = s.place, list[k.Statement]()
        for signal in filter(self._values.__contains__, s.signals):
            assert signal.type
            emit = k.Emit(signal.place, self._values[signal], Value(signal.type, signal, signal.place))
            copies.append(k.If(place, Present(signal, place), emit, k.Nothing(place)))
        if not copies:
            return s
        over = Signal("over", Role.LOCAL, None, place, hidden=True)
        copying = k.Loop(place, k.Sequence(place, (*copies, k.Pause(place))))
        watching = k.WeakAbort(
            place, copying, (k.Case(Present(over, place), immediate=True, count=None, handler=k.Nothing(place)),)
        )
        body = k.Parallel(place, (k.Sequence(place, (s.body, k.Emit(place, over))), watching))
        return replace(s, signals=(*s.signals, over), body=body)

    def program(self) -> k.Program:
        if not self._outputs:
            return self._program
        images: dict[k.Statement, k.Statement] = {}
        for s in reversed(list(k.statements(self._program.body))):
            image = k.with_children(s, images.pop)
            image = self._with_copies(image) if isinstance(image, k.DeclareSignals) else self._replaced.get(s, image)
            marks = [k.Emit(s.place, probe) for probe in self._before.get(s, ())]
            images[s] = k.Sequence(s.place, (*marks, image)) if marks else image
        body = images[self._program.body]
        return replace(self._program, body=body, interface=(*self._program.interface, *self._outputs))
