"""Makes the inside of a program visible, as more outputs. Nothing tests them, so they change no reaction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from esterel.diagnostics import UsageError, nearest
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Role, Signal
from esterel.support.record import replace
from esterel.verify.coverage import labels


class Named(NamedTuple):
    """A signal as users know it."""

    name: str
    path: tuple[str, ...]  # the labels of the instances around it
    signal: Signal

    def __str__(self) -> str:
        return ".".join([*self.path, self.name])


class Probes:
    def __init__(self, program: k.Program) -> None:
        self._program = program
        self._outputs: list[Signal] = []
        self._before: dict[k.Statement, list[Signal]] = defaultdict(list)
        self._emissions: dict[Signal, list[k.Statement]] = defaultdict(list)
        self.signals = [Named(s.name, (), s) for s in program.interface if s.role is not Role.SENSOR]
        for s in k.statements(program.body):
            if isinstance(s, k.Emit):
                self._emissions[s.signal].append(s)
            elif isinstance(s, k.DeclareSignals):
                self.signals += [Named(one.name, labels(one.place), one) for one in s.signals if not one.hidden]

    def find(self, text: str) -> list[Named]:
        """The signals that `S`, `T[2]` or `Instance.S` can mean. The interface hides local signals of its names."""
        *path, name = text.split(".")
        found = [
            named
            for named in self.signals
            if name in (named.name, named.name.partition("[")[0]) and self._lies_in(named, path)
        ]
        if not found:
            if any(sensor.name == name for sensor in self._program.sensors):
                raise UsageError(f"{name} is a sensor, which is neither present nor absent")
            near = nearest(name, [named.name for named in self.signals if named.name != name])
            hint = f": did you mean {near}?" if near else ""
            raise UsageError(f"module {self._program.name} has no signal {text}{hint}")
        return [named for named in found if named.signal.role is not Role.LOCAL] or found

    def _lies_in(self, named: Named, path: list[str]) -> bool:
        whole = [self._program.name, *named.path]
        return not path or whole[-len(path) :] == path

    def emission(self, named: Named) -> str:
        """The name of an output that is present when the program emits the signal, in any incarnation."""
        return self.start(self._emissions[named.signal])

    def start(self, statements: Iterable[k.Statement]) -> str:
        """The name of an output that is present when one of these starts."""
        probe = Signal(f"_{len(self._outputs)}", Role.OUTPUT, None, self._program.place, hidden=True)
        self._outputs.append(probe)
        for statement in statements:
            self._before[statement].append(probe)
        return probe.name

    def program(self) -> k.Program:
        if not self._outputs:
            return self._program
        images: dict[k.Statement, k.Statement] = {}
        for s in reversed(list(k.statements(self._program.body))):
            image = _with_children(s, [images.pop(child) for child in k.children(s)])
            marks = [k.Emit(s.place, probe) for probe in self._before.get(s, ())]
            images[s] = k.Sequence(s.place, (*marks, image)) if marks else image
        body = images[self._program.body]
        return replace(self._program, body=body, interface=(*self._program.interface, *self._outputs))


def _with_children(s: k.Statement, children: list[k.Statement]) -> k.Statement:
    match s:
        case k.Sequence():
            return replace(s, parts=tuple(children))
        case k.Parallel():
            return replace(s, branches=tuple(children))
        case k.If():
            return replace(s, then=children[0], otherwise=children[1])
        case k.Trap():
            return replace(s, body=children[0], handler=children[1])
        case k.Abort() | k.WeakAbort():
            cases = [replace(case, handler=handler) for case, handler in zip(s.cases, children[1:], strict=True)]
            return replace(s, body=children[0], cases=tuple(cases))
    return replace(s, body=children[0]) if children else s
