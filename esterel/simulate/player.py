"""Drives runtime/player/, which reads plain lines, runs them and prints the reactions in native code.

It also follows the probes of a program that has some, whoever runs the instant.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

from esterel import toolchain
from esterel.backends.ffi import HostOperation, preamble
from esterel.files import encode
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.ir.stimulus import format_value
from esterel.ir.types import BOOLEAN, Kind, Type
from esterel.ir.values import first_value, leaves
from esterel.simulate.native import library as native
from esterel.simulate.native.engine import NativeEngine
from esterel.simulate.native.layouts import offsets_in_c, size_in_c
from esterel.simulate.vectors import CellLayout

if TYPE_CHECKING:
    from esterel.simulate.probes import Probing
    from esterel.simulate.waveform import Waveform

_SOURCES = ("player/values.c", "player/lines.c", "player/probes.c", "player/play.c")
_KINDS = {Kind.BOOLEAN: 0, Kind.ENUM: 4, Kind.FLOAT: 5, Kind.DOUBLE: 6, Kind.STRING: 7, Kind.ABSTRACT: 8}  # of a leaf
_SIGNED, _UNSIGNED, _WIDE = 1, 2, 3
_NUMBER = Struct("=Q")
_SLOT_BYTES = 8
_ABSTRACT_TEXT_BYTES = 255  # a longer one is left to Python
_WAVEFORM_BYTES = 1 << 20  # as in runtime/engine.h


class LineForm(IntEnum):
    COMMANDS = 0
    ECHOED_COMMANDS = 1
    ROWS = 2


class Halt(IntEnum):
    """Why the player has stopped."""

    PLAYED = 0  # all the lines
    NOT_PLAIN = 1  # before a line
    FULL = 2  # before an instant, until Python has taken what it has written
    FAILED = 3  # in an instant
    UNCHECKED = 4  # after an instant that is not spelled as in the recording
    REFUSED = 5  # before an instant with a text that the host does not accept


class PlayerPosition(NamedTuple):
    line: int
    instant: int  # of that line, or -1 before its echo


_Description = int | str | Sequence["_Description"]


def _packed(description: _Description) -> bytes:
    """A list follows its length, as a text does. A tuple does not."""
    if isinstance(description, int):
        return _NUMBER.pack(description % (1 << 64))
    if isinstance(description, str):
        return _NUMBER.pack(len(data := encode(description))) + data
    return _NUMBER.pack(len(description)) * isinstance(description, list) + b"".join(map(_packed, description))


class Player:
    """`waveform` has the declarations for a program whose `probing` draws."""

    def __init__(
        self, program: k.Program, engine: object, probing: Probing | None = None, waveform: Waveform | None = None
    ) -> None:
        assert isinstance(engine, NativeEngine)
        self._program, self.engine, self._probing, self._waveform = program, engine, probing, waveform
        self._library = library = engine.library
        self._playback = library.context.playback
        self._changes: list[bytes] = []
        self._arrangement: object = None
        library.load_player(toolchain.build(preamble("engine.h", *_SOURCES), ["-O1"]))
        marks = len(probing.marked) if probing else 0
        self._reached = library.attach("reached", "char", marks + 1, self._playback)
        if waveform:
            self._drawn = library.ffi.buffer(library.attach("waveform", "char", _WAVEFORM_BYTES, self._playback))
        self._tell(native.DESCRIBE, (self._interface(), marks, self._probes()))

    def _tell(self, command: int, description: _Description) -> None:
        self._library.release()
        self._playback.text = self._library.lend(_packed(description))
        self._library.perform(command)

    # Descriptions, in the order in which the player reads them

    def _spelling(self, type_: Type | None, texts: Sequence[str]) -> _Description:
        """There is a text for each leaf, and one for the end."""
        if type_ is None:
            return 0, [], ""
        offsets, parts = offsets_in_c(type_) if type_.is_aggregate else {}, list[_Description]()
        for (_, part, bit), text in zip(leaves(type_), texts, strict=False):
            kind = _KINDS.get(part.kind, _WIDE if part.is_aggregate else _SIGNED if part.signed else _UNSIGNED)
            names = [("false", 0), ("true", 1)] if part == BOOLEAN else list(part.enumerators)
            size = self._library.sizes.get(part) or (size_in_c(part) if type_.is_aggregate else _SLOT_BYTES)
            place = offsets.get(bit, 0), 1 if part == BOOLEAN and type_.is_aggregate else size
            parts.append((text, kind, place, self._width(part), part.low, part.high, self._operations(part), names))
        if type_.is_aggregate:
            return size_in_c(type_), parts, texts[-1]
        is_text = type_.kind in (Kind.STRING, Kind.ABSTRACT)
        return is_text and self._library.sizes.get(type_, 0) + self._width(type_) + 1, parts, texts[-1]

    def _width(self, type_: Type) -> int:
        widths = {Kind.STRING: self._program.string_capacity, Kind.ABSTRACT: _ABSTRACT_TEXT_BYTES}
        return widths.get(type_.kind, type_.width)

    def _operations(self, type_: Type) -> _Description:
        table = self.engine.code.table
        if not (helpers := table.helpers.get(type_)):
            return 0, 0, 0
        wanted = helpers.to_text, helpers.check, helpers.from_text
        return tuple([table.numbers.get(HostOperation(item), 0) for item in wanted])

    def _interface(self) -> _Description:
        program, bits = self._program, self.engine.layout.input_bits
        exclusions: dict[Signal, list[int]] = {}
        conclusions: dict[Signal, list[int]] = {}
        for number, exclusion in enumerate(program.exclusions):
            for signal in exclusion.signals:
                exclusions.setdefault(signal, []).append(number)
        for rule in program.implications:
            conclusions.setdefault(rule.premise, []).append(bits[rule.conclusion])

        def ports(signals: Iterable[Signal]) -> _Description:
            return [
                (s.name, self._spelling(s.type, _punctuation(s.type)), exclusions.get(s, []), conclusions.get(s, []))
                for s in signals
            ]

        return ports(bits), ports(program.outputs), len(program.exclusions)

    def _probes(self) -> _Description:
        from esterel.simulate.probes import shown_signals

        probing, waveform = self._probing, self._waveform
        if not probing or not waveform:
            return [], [], [], [], ""
        signals, scopes, end = list[_Description](), list[_Description](), len(self._program.interface)
        for signal in probing.signals:
            ends, unknown = waveform.value_lines(signal)
            spelling = self._spelling(signal.type if ends else None, [*ends, ""])
            signals.append((waveform.wire_line(signal), spelling, unknown, signal.is_output))
        for scope in probing.scopes:
            scopes.append((end, end := end + len(shown_signals(scope)), waveform.wire_line(scope)))
        numbers = {signal: number for number, signal in enumerate(probing.signals)}
        inputs, outputs = [
            [numbers[s] for s in ports] for ports in (self.engine.layout.input_bits, self._program.outputs)
        ]
        return signals, scopes, inputs, outputs, waveform.reset_line

    def arrange(self, prompt: str, host_may_print: bool, *layouts: CellLayout | None) -> None:
        """The layouts are those of the rows that are given, printed and recorded. A transcript has none."""
        if (prompt, layouts) != self._arrangement:
            self._arrangement, layout = (prompt, layouts), self.engine.layout
            described: list[_Description] = []
            for cells, bits in zip(layouts, (layout.input_bits, layout.output_bits, layout.output_bits), strict=True):
                columns, delimiter, mark = cells or CellLayout([], "", ".")
                described.append(([bits[s] if s else -1 for s in columns], ord(delimiter or "\0"), ord(mark)))
            self._tell(native.ARRANGE, (prompt, host_may_print, *described))

    # Playing

    def play(self, texts: Sequence[str], form: LineForm, instant: int, recorded: bytes | None) -> Halt:
        """From an instant of the first line. `recorded` has the lines that the next reactions should give."""
        library, playback = self._library, self._playback
        library.release()
        data = encode("\n".join(texts) + "\n")
        playback.text, playback.text_length = library.lend(data), len(data)
        playback.recorded = library.ffi.NULL if recorded is None else library.lend(recorded + b"\0")
        playback.recorded_length = len(recorded or b"")
        playback.line, playback.instant, playback.played = 0, instant, 0
        halt = Halt(library.perform(native.PLAY_TEXT, form))
        if playback.printed_length:
            sys.stdout.write(library.read(playback.printed, playback.printed_length).decode("utf-8", "surrogateescape"))
        self._take_changes()
        return halt

    @property
    def position(self) -> PlayerPosition:
        """Where it has stopped, even by a crash of the host."""
        return PlayerPosition(self._playback.line, self._playback.instant)

    @property
    def played(self) -> int:
        """The instants of the last call that neither failed nor are unchecked."""
        return int(self._playback.played)

    # Probes

    def _take_changes(self) -> None:
        if length := self._playback.waveform_length:
            self._changes.append(self._drawn[:length])
            self._playback.waveform_length = 0

    def _record(self, command: int, number: int = 0) -> None:
        if self._probing and not self._library.has_ended:
            self._take_changes()
            self._library.perform(command, number)

    def note_instant(self, has_failed: bool) -> None:
        """Of one that the engine has just run without the player."""
        self._playback.is_reacting = self._library.has_ended
        self._record(native.RECORD_INSTANT, has_failed)

    def note_reset(self) -> None:
        self._record(native.RECORD_RESET)

    def changes(self) -> list[bytes]:
        """All of the waveform that follows its declarations, or nothing if there was no instant."""
        self._record(native.RECORD_END)
        while self._playback.waveform_length:
            self._take_changes()
            self._record(native.RECORD_END)
        if self._waveform and self._library.has_ended:
            playback = self._playback
            inputs = self.engine.given_numbers() if playback.is_reacting else None
            self._changes.append(encode(self._waveform.after_crash(playback.instants_shown, playback.is_reset, inputs)))
        return [part for part in self._changes if part]

    def reached(self) -> list[k.Statement]:
        marked = self._probing.marked if self._probing else ()
        return [statement for number, statement in enumerate(marked) if self._reached[number] != b"\0"]


def _punctuation(type_: Type | None) -> list[str]:
    """What stands around the leaves of a value in a script."""
    if not type_ or not type_.fields:
        return ["", ""]
    return re.split(r"(?<![\w.])[\w.]++(?!:)", format_value(type_, first_value(type_)))
