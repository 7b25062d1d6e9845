"""Value change dumps: one time unit per instant, and one scope per instance of a module."""

from __future__ import annotations

import io
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from string import punctuation
from typing import Any
from urllib.parse import quote

from vcd import VCDWriter

from esterel.files import encode
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.kernel.uses import Uses
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import Kind, Type
from esterel.simulate.engine import ReactionError
from esterel.simulate.interface import Interface
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.interpreter.state import Observation
from esterel.simulate.machine import Machine
from esterel.source import Instance, Place
from esterel.support.names import Names

PLAIN = punctuation.replace("%", "").replace("\\", "")  # in a string, a blank or any other byte becomes %XX


class Waveform:
    """A signal `S` is a wire, `z` outside its scope, and `S_value` if it has a value, `x` while that is undefined."""

    def __init__(self, interface: Interface, with_locals: bool) -> None:
        self._interface = interface
        self._text = io.StringIO()
        self._writer = VCDWriter(self._text, timescale="1 ns", date="")
        self._time = 0
        self._names: defaultdict[tuple[str, ...], Names] = defaultdict(Names)  # by scope
        program = interface.program
        self._scopes: dict[Instance | None, tuple[str, ...]] = {None: (program.name,)}
        for instance in program.instances if with_locals else ():
            parent = self._scopes[instance.place.instance]
            self._scopes[instance] = (*parent, self._unique(parent, instance.label or instance.module))
        self._locals = list(_local_signals(program)) if with_locals else []
        printable = {signal.type for signal in program.outputs}  # the host may have no text for other abstract types
        signals = [*program.interface, *self._locals]
        self._statuses = {s: self._register(s, s.name, "wire", 1) for s in signals if s.role is not Role.SENSOR}
        self._values = {
            s: self._register(s, s.name if s.role is Role.SENSOR else f"{s.name}_value", *_shape(s.type))
            for s in signals
            if s.type and (s.type.kind is not Kind.ABSTRACT or s.type in printable)
        }
        self._defined: set[Signal] = set()
        self._reset = self._writer.register_var((program.name,), self._unique((program.name,), "reset"), "event")

    def _unique(self, scope: tuple[str, ...], wanted: str) -> str:
        return self._names[scope].fresh(re.sub(r"\[(\d+)\]", r"(\1)", wanted))  # viewers take brackets for a bit

    def _register(self, signal: Signal, name: str, kind: str, size: int | None) -> Any:
        scope = self._scopes[signal.place.instance if signal.role is Role.LOCAL else None]
        return self._writer.register_var(scope, self._unique(scope, name), kind, size, _undefined(kind))

    def add_instant(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any], inside: Observation | None) -> None:
        """`inputs` are as the engine took them, and `outputs` as the user sees them."""
        for signal in self._interface.program.interface:
            if signal.name in outputs:
                self._change(signal, True, outputs[signal.name])
            elif inside and signal in inside.signals:
                self._change_inner(signal, *inside.signals[signal])
            else:
                self._change_inner(signal, signal.name in inputs, inputs.get(signal.name))
        if inside:
            for signal in self._locals:
                status, value = inside.signals.get(signal, ("z", None))
                if value is None:  # out of scope, or a new incarnation
                    self._forget(signal)
                self._change_inner(signal, status, value)
        self._time += 1

    def add_reset(self) -> None:
        self._writer.change(self._reset, self._time, True)
        for signal in list(self._defined):
            self._forget(signal)

    def _forget(self, signal: Signal) -> None:
        if signal in self._defined:
            self._defined.remove(signal)
            self._writer.change(self._values[signal], self._time, _undefined(self._values[signal].type.value))

    def _change_inner(self, signal: Signal, status: bool | str | None, value: Any) -> None:
        traced = value is not None and signal in self._values
        self._change(signal, status, self._interface.present(signal.type, value) if traced else None)

    def _change(self, signal: Signal, status: bool | str | None, value: Any) -> None:
        if signal in self._statuses:
            self._writer.change(self._statuses[signal], self._time, "x" if status is None else status)
        if signal.type and value is not None:
            if signal.type.kind in (Kind.STRING, Kind.ABSTRACT):
                value = "%78" if value == "x" else quote(encode(str(value)), PLAIN)  # a plain x is undefined
            self._writer.change(self._values[signal], self._time, value)
            self._defined.add(signal)

    def finish(self) -> str:
        self._writer.close(self._time)
        return self._text.getvalue()


class Recorder:
    """Watches a run and draws it. Only the interpreter shows local signals, so it shadows any other engine, unless
    that would call the host's code twice.
    """

    def __init__(self, machine: Machine) -> None:
        self._own = machine.engine if isinstance(machine.engine, Interpreter) else None
        calls_host = Uses(machine.program).host_objects or machine.program.types
        self._shadow = None if self._own or calls_host else Interpreter(machine.program)
        self._observer = self._own or self._shadow
        if self._observer:
            self._observer.observing = True
        else:
            print("esterel: warning: with host code, only the interpreter shows local signals", file=sys.stderr)
        self.waveform = Waveform(machine.interface, with_locals=bool(self._observer))

    def reset(self) -> None:
        self.waveform.add_reset()
        if self._shadow:
            self._shadow.reset()

    def reaction(self, step: Stimulus, outputs: dict[str, Any] | None, place: Place) -> None:
        if self._shadow:
            with suppress(ReactionError):
                self._shadow.react(*step)
        self.waveform.add_instant(step.inputs, outputs or {}, self._observer.observation if self._observer else None)


def _local_signals(program: k.Program) -> Iterable[Signal]:
    declarations = (s for s in k.statements(program.body) if isinstance(s, k.DeclareSignals))
    return (signal for declaration in declarations for signal in declaration.signals if not signal.hidden)


def _shape(type_: Type) -> tuple[str, int | None]:
    if type_.is_whole or type_.kind is Kind.BOOLEAN:
        return "integer" if type_.signed else "wire", type_.width
    return ("real", 64) if type_.is_real else ("string", None)


def _undefined(kind: str) -> float | str:
    """The format has no `x` for a real. Verilog simulators write "not a number" for one that they do not know."""
    return math.nan if kind == "real" else "x"
