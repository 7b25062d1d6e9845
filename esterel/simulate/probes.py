"""Lets native code tell what happens inside it, for waveforms and coverage. runtime/player/probes.c listens.

A probe is the call of a procedure, so every translation keeps it, and in its order. It reads only what is known.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from enum import IntEnum

from esterel.backends.ffi import PROBE_IN_A_TEST
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Holds, Present, conjunction
from esterel.ir.kernel.data import Expression, Function, HostCall, Literal, Procedure, Signal, Value
from esterel.ir.kernel.uses import Uses
from esterel.ir.types import BOOLEAN, Kind, Type, of_width
from esterel.source import Place
from esterel.support.record import replace

_NUMBER = of_width(32, signed=True)


class ProbeEvent(IntEnum):
    REACHED = 0  # a marked statement starts
    OPENED = 1  # a scope starts
    RAN = 2  # it is not suspended in this instant
    CLOSED = 3  # the scopes from this one up to the value have ended or been killed
    INITIAL = 4  # a signal has this value at first
    PRESENT = 5
    TAKEN_BACK = 6  # a weak suspension undoes the instant of its scope, and of the others up to the value


def shown_signals(s: k.Statement) -> list[Signal]:
    return [signal for signal in s.signals if not signal.hidden] if isinstance(s, k.DeclareSignals) else []


def is_scope(s: k.Statement) -> bool:
    """A waveform needs to know how long it lasts: it declares signals, has a label, or can undo an instant."""
    return isinstance(s, k.WeakSuspend) or bool(s.name if isinstance(s, k.Stop) else shown_signals(s))


def drawn_type(signal: Signal, printable: Container[Type | None]) -> Type | None:
    """That of its value in a waveform. The host may have no text for an abstract type that no output has."""
    return signal.type if signal.type and (signal.type.kind is not Kind.ABSTRACT or signal.type in printable) else None


class Probing:
    """`probed` tells which of the `marked` statements start, and if it `draws` also all about the signals."""

    def __init__(self, program: k.Program, marked: Sequence[k.Statement], draws: bool) -> None:
        self.marked, self.draws = marked, draws
        self.procedures: dict[Type, Procedure] = {}  # by the type of their last parameter
        self._in_a_test = Function(PROBE_IN_A_TEST, (_NUMBER,) * 3, BOOLEAN, program.place)
        self._printable = {signal.type for signal in program.outputs}
        self.scopes = [s for s in k.statements(program.body) if is_scope(s)] if draws else []
        self.signals = [*program.interface, *(one for s in self.scopes for one in shown_signals(s))] if draws else []
        self._marks = {statement: number for number, statement in enumerate(marked)}
        self._numbers = {signal: number for number, signal in enumerate(self.signals)}
        self._opened = 0  # the scopes that the walk has met
        self._ranges: dict[k.Statement, range] = {}  # of the scopes in each statement
        body = self._probed(program.body)
        if draws:  # the other statuses and values of the interface are in its masks and slots
            emitted = Uses(program).emitted
            hidden = [signal for signal in program.inputs if signal in emitted and not signal.is_output]
            body = self._watched(program.place, body, program.interface, hidden, [])
        k.number_labels(body)
        self.probed = replace(program, body=body)

    def _probe(self, place: Place, event: ProbeEvent, number: int, value: Expression | int = 0) -> k.Statement:
        value = Literal(_NUMBER, value) if isinstance(value, int) else value
        if value.type not in self.procedures:  # no name of the user's begins so
            name = f"_esterel_probe{len(self.procedures)}"
            self.procedures[value.type] = Procedure(name, (), (_NUMBER, _NUMBER, value.type), place)
        arguments = Literal(_NUMBER, int(event)), Literal(_NUMBER, number), value
        return k.Call(place, self.procedures[value.type], (), arguments)

    def _closing(self, place: Place, scopes: range, then: k.Statement) -> k.Statement:
        return (
            k.sequence(place, [self._probe(place, ProbeEvent.CLOSED, scopes.start, scopes.stop), then])
            if scopes
            else then
        )

    def _watched(
        self,
        place: Place,
        body: k.Statement,
        declared: Sequence[Signal],
        tested: Sequence[Signal],
        each_instant: list[k.Statement],
    ) -> k.Statement:
        """call Initial(pre(?S)); [ body || loop present S then call Present(?S) end; pause end ], while body lasts"""

        def probe(event: ProbeEvent, signal: Signal) -> k.Statement:
            is_initial, type_ = event is ProbeEvent.INITIAL, drawn_type(signal, self._printable)
            value = Value(type_, signal, signal.place, is_initial) if type_ else 0
            return self._probe(place, event, self._numbers[signal], value)

        first = [probe(ProbeEvent.INITIAL, signal) for signal in declared if signal.initial]
        tests = [k.If(place, Present(s, place), probe(ProbeEvent.PRESENT, s), k.Nothing(place)) for s in tested]
        watching = [k.sequence(place, each_instant + tests)] if each_instant or tests else []
        return k.sequence(place, [*first, k.accompanied(place, body, watching)])

    def _probed(self, s: k.Statement) -> k.Statement:
        place, number, opens = s.place, self._opened, self.draws and is_scope(s)
        self._opened += opens
        image = k.with_children(s, self._probed)
        self._ranges[s] = range(number, self._opened)
        if isinstance(s, k.Trap) and isinstance(image, k.Trap):
            image = replace(image, handler=self._closing(place, self._ranges[s.body], image.handler))
        elif isinstance(s, (k.Abort, k.WeakAbort)) and isinstance(image, (k.Abort, k.WeakAbort)):
            cases = [replace(c, handler=self._closing(place, self._ranges[s.body], c.handler)) for c in image.cases]
            image = replace(image, cases=tuple(cases))
        elif opens and isinstance(image, k.WeakSuspend) and len(self._ranges[s]) > 1:
            numbers = [Literal(_NUMBER, n) for n in (ProbeEvent.TAKEN_BACK.value, number, self._opened)]
            noting = HostCall(BOOLEAN, self._in_a_test, tuple(numbers), place)
            image = replace(image, condition=conjunction([image.condition, Holds(noting, place)]))
        elif opens and isinstance(image, k.DeclareSignals):
            signals, running = shown_signals(s), [self._probe(place, ProbeEvent.RAN, number)]
            image = replace(image, body=self._watched(place, image.body, signals, signals, running))
        if opens:
            end = self._closing(place, range(number, number + 1), k.Nothing(place))
            image = k.sequence(place, [self._probe(place, ProbeEvent.OPENED, number), image, end])
        if s in self._marks:
            image = k.sequence(place, [self._probe(place, ProbeEvent.REACHED, self._marks[s]), image])
        return image
