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
from esterel.ir.values import exported, from_bits, leaves
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import convert
from esterel.simulate.interface import Interface
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.interpreter.state import Observation
from esterel.simulate.machine import Machine
from esterel.simulate.probes import drawn_type, is_scope, shown_signals
from esterel.simulate.script import Memo
from esterel.source import Instance
from esterel.support.names import Names

PLAIN = punctuation.replace("%", "").replace("\\", "")  # in a string, a blank or any other byte becomes %XX


Frame = tuple[str | None, ...]  # for each variable, the line that gives its value, or None if that stays as it was


class Waveform:
    """A signal `S` is a wire, `z` outside its scope, and `S_value` if it has a value, `x` while that is undefined.

    A structure has a variable for each field, and an enumeration shows its names. A labelled pause is a wire that is
    high, like its register, in the instants that begin with control there.
    """

    def __init__(self, interface: Interface, with_locals: bool) -> None:
        self._interface = interface
        self._header = io.StringIO()
        self._writer = VCDWriter(self._header, timescale="1 ns", date="")
        self._time = 0
        self._names: defaultdict[tuple[str, ...], Names] = defaultdict(Names)  # by scope
        program = interface.program
        self._scopes: dict[Instance | None, tuple[str, ...]] = {None: (program.name,)}
        for instance in program.instances if with_locals else ():
            parent = self._scopes[instance.place.instance]
            self._scopes[instance] = (*parent, self._unique(parent, instance.label or instance.module))
        printable = {signal.type for signal in program.outputs}
        scopes = list(filter(is_scope, k.statements(program.body))) if with_locals else []
        self._signals = signals = [*program.interface, *(one for s in scopes for one in shown_signals(s))]
        self._statuses = {s: self._register(s, s.name, "wire", 1) for s in signals if _has_status(s)}
        self._stops = stops = [s for s in scopes if isinstance(s, k.Stop)]
        labels = {s: self._declare(self._scopes[s.place.instance], s.name, "wire", 1) for s in stops}
        self._values = {
            s: [
                (leaf, self._register(s, s.name + "_value" * _has_status(s) + leaf.path, *_shape(leaf.type)))
                for leaf in leaves(s.type)
            ]
            for s in signals
            if s.type and drawn_type(s, printable)
        }
        self._wires = {
            s: {v: var.format_value(v, False) for v in (True, False, "z", "x")}
            for s, var in (*self._statuses.items(), *labels.items())
        }
        self._unknown = {
            signal: "\n".join(var.format_value(var.value, False) for _, var in parts)
            for signal, parts in self._values.items()
        }
        self._shown: Frame = (*(texts["x"] for texts in self._wires.values()), *self._unknown.values())
        self._changes = Memo(self._changed)
        self._parts: list[str] = []  # of the text after the first instant
        self._first: Frame = self._shown
        self._is_reset = False
        self._reset = self._writer.register_var((program.name,), self._unique((program.name,), "reset"), "event")

    def _unique(self, scope: tuple[str, ...], wanted: str) -> str:
        """Viewers take brackets for a bit, and a dot for a scope."""
        return self._names[scope].fresh(re.sub(r"\[(\d+)\]", r"(\1)", wanted).replace(".", "_"))

    def _register(self, signal: Signal, name: str, kind: str, size: int | None) -> Any:
        return self._declare(
            self._scopes[signal.place.instance if signal.role is Role.LOCAL else None], name, kind, size
        )

    def _declare(self, scope: tuple[str, ...], name: str, kind: str, size: int | None) -> Any:
        return self._writer.register_var(scope, self._unique(scope, name), kind, size, _undefined(kind))

    def frame(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any], inside: Observation | None) -> Frame:
        """`inputs` are as the engine took them, and `outputs` as the user sees them."""
        seen = inside.signals if inside else {}
        statuses: list[str | None] = []
        values: list[str | None] = []
        for signal in self._signals:
            is_local = signal.role is Role.LOCAL
            is_output = not is_local and signal.name in outputs
            status: bool | str | None
            if is_output:
                status, value = True, outputs[signal.name]
            elif signal in seen:
                status, value = seen[signal]
            else:
                status, value = ("z", None) if is_local else (signal.name in inputs, inputs.get(signal.name))
            if wire := self._wires.get(signal):
                statuses.append(wire["x" if status is None else status])
            if signal not in self._values:
                continue
            if value is None:  # a local signal is then out of scope, or a new incarnation
                values.append(self._unknown[signal] if is_local else None)
            else:
                values.append(self._line(signal, value if is_output else self._interface.present(signal.type, value)))
        resting = set(inside.start.pauses()) if self._stops and inside and inside.start else ()
        return (*statuses, *[self._wires[stop][stop in resting] for stop in self._stops], *values)

    def _line(self, signal: Signal, value: Any) -> str:
        assert signal.type
        if signal.type.fields and not isinstance(value, int):
            value = convert(signal.type, value)
        lines = []
        for (path, type_, offset), var in self._values[signal]:
            shown = exported(type_, from_bits(type_, value >> offset) if path else value)
            if type_.kind in (Kind.STRING, Kind.ABSTRACT, Kind.ENUM):
                shown = "%78" if shown == "x" else quote(encode(str(shown)), PLAIN)  # a plain x is undefined
            lines.append(str(var.format_value(shown, False)))
        return "\n".join(lines)

    def _changed(self, both: Frame) -> tuple[Frame, str]:
        """From what is shown followed by a frame, to what is shown next and the lines that make it so."""
        shown, frame = both[: len(both) // 2], both[len(both) // 2 :]
        changes = [f"{new}\n" for old, new in zip(shown, frame, strict=True) if new and new != old]
        return tuple([new or old for old, new in zip(shown, frame, strict=True)]), "".join(changes)

    def add_frames(self, frames: Iterable[Frame]) -> None:
        lines = []
        for frame in frames:
            if self._is_reset:
                changes = self._after_reset(frame)
            else:
                self._shown, changes = self._changes[self._shown + frame]
            if not self._time:
                self._first = self._shown
            elif changes:
                lines.append(f"#{self._time}\n{changes}")
            self._time += 1
        self._parts.append("".join(lines))

    def add_instant(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any], inside: Observation | None) -> None:
        self.add_frames([self.frame(inputs, outputs, inside)])

    def add_reset(self) -> None:
        """It shows in the next instant. Before the first, it changes nothing."""
        self._is_reset = self._time > 0

    def _after_reset(self, frame: Frame) -> str:
        forgotten = (*[None] * len(self._wires), *self._unknown.values())
        self._shown, changes = self._changed(self._shown + self._changed(forgotten + frame)[0])
        self._is_reset = False
        return self.reset_line + changes

    # For runtime/player/probes.c, which writes the same lines

    def wire_line(self, owner: Signal | k.Statement) -> str:
        """What follows the status, if it has one."""
        return self._wires[owner]["x"][1:] + "\n" if owner in self._wires else ""

    def value_lines(self, signal: Signal) -> tuple[list[str], str]:
        """What follows the value of each leaf, and all the lines of an undefined value."""
        if signal not in self._values:
            return [], ""
        lines = self._unknown[signal].split("\n")
        return [line[max(1, line.find(" ")) :] + "\n" for line in lines], self._unknown[signal] + "\n"

    @property
    def reset_line(self) -> str:
        return f"1{self._reset.ident}\n"

    def after_crash(self, time: int, is_reset: bool, inputs: Mapping[str, Any] | None) -> str:
        """The end of a waveform that has so many instants. Of one that was under way, only the `inputs` are known."""
        if inputs is None:
            return f"#{time}\n" * (time > 0)
        lines = [self.reset_line.strip()] * is_reset
        for signal in self._signals:
            is_given, is_inner = signal.name in inputs, signal.role is Role.LOCAL or signal.is_output
            if wire := self._wires.get(signal):
                lines.append(wire["x" if is_inner else is_given])
            if signal in self._values and (is_inner or is_given or is_reset or not time):
                value = None if is_inner else inputs.get(signal.name)
                shown = value is not None and self._line(signal, self._interface.present(signal.type, value))
                lines.append(shown or self._unknown[signal])
        lines += [self._wires[stop]["x"] for stop in self._stops]
        return "\n".join([f"#{time}", *(lines if time else ["$dumpvars", *lines, "$end"]), f"#{time + 1}\n"])

    def declarations(self) -> str:
        """pyvcd writes them, and spells each value."""
        self._writer.close()
        return "".join(self._header.getvalue().partition("$enddefinitions $end\n")[:2])

    def finish(self) -> str:
        first = "".join(f"{line}\n" for line in self._first)
        last = f"#{self._time}\n" * (self._time > 0) + (
            self._after_reset((None,) * len(self._shown)) if self._is_reset else ""
        )
        return "".join([self.declarations(), f"#0\n$dumpvars\n{first}$end\n", *self._parts, last])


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

    def frame(self, step: Stimulus, outputs: Mapping[str, Any]) -> Frame:
        """Of the instant that the machine has just run."""
        if self._shadow:
            with suppress(ReactionError):
                self._shadow.react(*step)
        return self.waveform.frame(step.inputs, outputs, self._observer.observation if self._observer else None)


def _has_status(signal: Signal) -> bool:
    return signal.role is not Role.SENSOR and not signal.held


def _shape(type_: Type) -> tuple[str, int | None]:
    if type_.is_whole and not type_.enumerators or type_.kind is Kind.BOOLEAN:
        return "integer" if type_.signed else "wire", type_.width
    return ("real", 64) if type_.is_real else ("string", None)


def _undefined(kind: str) -> float | str:
    """The format has no `x` for a real. Verilog simulators write "not a number" for one that they do not know."""
    return math.nan if kind == "real" else "x"
