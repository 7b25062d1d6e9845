"""The engines `c`, `c-eq` and `llvm`, and their way back to a host that is written in Python."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from struct import Struct
from typing import Any

from esterel import toolchain
from esterel.backends.ffi import OWN_HEADER, SlotLayout, signature_of
from esterel.diagnostics import UsageError
from esterel.files import encode
from esterel.ir.kernel.data import Constant, Failure, Function
from esterel.ir.kernel.terms import Call, Launch, Program
from esterel.ir.operators import Fault
from esterel.ir.types import Kind, Type
from esterel.simulate.engine import NO_RESULTS, Inputs, Reaction, ReactionError, Results, Start
from esterel.simulate.host import Host, PythonHost
from esterel.simulate.native import library as native
from esterel.simulate.native.code import NativeCode
from esterel.simulate.native.jit import JitLibrary
from esterel.simulate.native.library import CData, LoadedLibrary

# Past this size, the time that the compiler takes to optimise is seldom won back.
OPTIMISED_BYTES = {"c": 1 << 20, "c-eq": 1 << 20, "llvm": 3 << 20}
PLAYED_AT_ONCE = 4096

_COUNT, _SIGNED_PAIR, _UNSIGNED_PAIR, _REAL_PAIR = map(Struct, ("=q", "=qq", "=qQ", "=qd"))
_new_tuple = tuple.__new__  # the constructor of a named one would take a fifth of a reaction


def _joined(words: memoryview) -> int:
    """The first is the lowest."""
    if sys.byteorder == "little":
        return int.from_bytes(words, "little")
    return int.from_bytes(words[::-1].tobytes(), "big")


def _fits_slot(type_: Type) -> bool:
    return not type_.is_aggregate and type_.kind not in (Kind.STRING, Kind.ABSTRACT)


def _pair_layout(type_: Type | None) -> Struct:
    """Of the two slots that hold a signal's bit and its value."""
    if type_ and type_.is_real:
        return _REAL_PAIR
    return _UNSIGNED_PAIR if type_ and type_.high >= 1 << 63 else _SIGNED_PAIR


class NativeEngine:
    """All of its state is in one buffer, so that machines can share a library."""

    def __init__(self, program: Program, level: str, host: Host | None, code: NativeCode) -> None:
        self._program, self.code, self.layout = program, code, SlotLayout(program)
        self._host = host if isinstance(host, native.LinkedHost) else Callbacks(program, code, host or PythonHost())
        self._host.link(
            code.source, [] if len(code.source) <= OPTIMISED_BYTES[code.target] or level == "speed" else ["-O0"]
        )
        self._inputs = {signal.name: (bit, signal.type) for signal, bit in self.layout.input_bits.items()}
        self._outputs = list(self.layout.output_bits)
        self._returns = {launch.signal.name: index for index, launch in enumerate(program.launches)}
        self._attach()

    def _attach(self) -> None:
        self.library = library = self._host.library()
        size = library.perform(native.MACHINE_SIZE)
        self._machine = library.attach("machine", "long double", size // 8 + 1)  # for its alignment
        self._state = library.ffi.buffer(self._machine, library.perform(native.STATE_SIZE))
        self._present = self._bytes_of(library.attach("present", "uint32_t", self.layout.input_words)).cast("I")
        self._emitted = self._bytes_of(library.attach("emitted", "uint32_t", self.layout.output_words)).cast("I")
        self._absent = memoryview(bytes(self._present.nbytes)).cast("I")
        self._input_slots = library.attach("inputs", "esterel_slot", self.layout.slots)
        self._output_slots = library.attach("outputs", "esterel_slot", self.layout.slots)
        self._writers: dict[str, tuple[int, int, Callable[[Any], None] | None]] = {}
        self._readers: dict[int, tuple[str, Callable[[], Any] | None]] = {}

    def _bytes_of(self, array: CData) -> memoryview:
        return memoryview(self.library.ffi.buffer(array))

    def _view(self, slots: CData, type_: Type) -> Any:
        """The slots as numbers of this type, which are far quicker to reach so than through cffi. None for others."""
        if type_.is_word or type_.is_real:
            return self._bytes_of(slots).cast("d" if type_.is_real else "q" if type_.signed else "Q")
        return None

    def _writer(self, name: str) -> tuple[int, int, Callable[[Any], None] | None]:
        """The word and the mask of an input, and what stores its value."""
        bit, type_ = self._inputs[name]
        view, write = type_ and self._view(self._input_slots, type_), None
        if type_:
            write = partial(view.__setitem__, bit) if view else partial(self.library.put, self._input_slots[bit], type_)
        return self._writers.setdefault(name, (bit >> 5, 1 << (bit & 31), write))

    def _reader(self, bit: int) -> tuple[str, Callable[[], Any] | None]:
        name, type_, read = self._outputs[bit].name, self._outputs[bit].type, None
        if type_:
            view = self._view(self._output_slots, type_)
            read = partial(view.__getitem__, bit) if view else partial(self.library.get, self._output_slots[bit], type_)
        return self._readers.setdefault(bit, (name, read))

    def reset(self) -> None:
        if self.library.has_ended:
            self._attach()
        self.library.perform(native.RESTART)

    def save(self) -> bytes:
        return bytes(self._state)

    def restore(self, state: bytes) -> None:
        if self.library.has_ended:
            self._attach()
        self._state[:] = state

    def failure(self, status: int) -> Failure:
        return self.code.failure(-status)

    def react(self, inputs: Inputs, results: Results = NO_RESULTS) -> Reaction:
        library, present, writers = self.library, self._present, self._writers
        library.release()
        present[:] = self._absent
        for name, value in inputs.items():
            word, mask, write = writers.get(name) or self._writer(name)
            present[word] |= mask
            if write:
                write(value)
        if results:
            for name, values in results.items():
                self._set_results(self._returns[name], values)
        status = library.perform(native.STEP)
        if status < 0:
            raise ReactionError(self.failure(status))
        reaction = _new_tuple(Reaction, (self.present_outputs(), status > 0, (), (), ()))
        return self._report_tasks(reaction) if self._returns else reaction

    def pack(self, inputs: Inputs) -> bytes:
        """An instant for `play`, in the layout of runtime/engine.h."""
        packers = self._packers
        return _COUNT.pack(len(inputs)) + b"".join([packers[name](value) for name, value in inputs.items()])

    @cached_property
    def _packers(self) -> dict[str, Callable[[Any], bytes]]:
        return {name: partial(_pair_layout(type_).pack, bit) for name, (bit, type_) in self._inputs.items()}

    def unpack(self, answer: bytes) -> dict[str, Any]:
        outputs = {}
        for index, (bit, whole) in enumerate(_SIGNED_PAIR.iter_unpack(answer)):
            name, type_, layout = self._answer_layouts[bit]
            value = whole if layout is _SIGNED_PAIR else layout.unpack_from(answer, index * layout.size)[1]
            outputs[name] = True if type_ is None else value != 0 if type_.kind is Kind.BOOLEAN else value
        return outputs

    @cached_property
    def _answer_layouts(self) -> list[tuple[str, Type | None, Struct]]:
        return [(signal.name, signal.type, _pair_layout(signal.type)) for signal in self._outputs]

    @cached_property
    def _answers(self) -> CData:
        return self.library.attach("answers", "esterel_slot", native.ANSWER_SLOTS + 2 * len(self._outputs))

    def play(self, instants: Sequence[bytes]) -> list[bytes]:
        """The answers to the instants before the first that fails. The layout `can_play`, and there is no host."""
        library, answers = self.library, list[bytes]()
        buffer, library.context.status = library.ffi.buffer(self._answers), 0
        while len(answers) < len(instants) and library.context.status >= 0:
            some = instants[len(answers) : len(answers) + PLAYED_AT_ONCE]
            library.release()
            library.context.played = library.lend(b"".join(some))
            library.context.ends = ends = library.ffi.new("uint32_t[]", len(some))
            offsets = [0, *library.ffi.unpack(ends, library.perform(native.PLAY, len(some)))]
            data = buffer[: offsets[-1]]
            answers += [data[start:end] for start, end in pairwise(offsets)]
        return answers

    def present_outputs(self) -> dict[str, Any]:
        outputs, emitted = {}, self._emitted
        mask = emitted[0] if len(emitted) == 1 else _joined(emitted)
        while mask:
            lowest = mask & -mask
            mask ^= lowest
            bit = lowest.bit_length() - 1
            name, read = self._readers.get(bit) or self._reader(bit)
            outputs[name] = read() if read else True
        return outputs

    def given_numbers(self) -> dict[str, Any]:
        """The inputs of the last instant, even after a crash. A value is None if it may lie in the host's process."""
        mask = _joined(self._present)
        return {
            name: self.library.get(self._input_slots[bit], type_) if type_ and _fits_slot(type_) else None
            for name, (bit, type_) in self._inputs.items()
            if mask >> bit & 1
        }

    def _set_results(self, index: int, values: tuple[Any, ...]) -> None:
        for position, type_ in enumerate(self._program.launches[index].task.references):
            self.library.put(self._output_slots[position], type_, values[position])
        self.library.perform(native.SET_RESULTS, index)

    def _report_tasks(self, reaction: Reaction) -> Reaction:
        started: list[Start] = []
        suspended: list[Launch] = []
        killed: list[Launch] = []
        for index, launch in enumerate(self._program.launches):
            events = self.library.perform(native.TASK, index)
            if events & native.STARTED:
                types, references = signature_of(launch.task).arguments, len(launch.references)
                values = tuple(map(self.library.get, self._output_slots, types))
                started.append(Start(launch, values[:references], values[references:]))
            if events & native.SUSPENDED:
                suspended.append(launch)
            if events & native.KILLED:
                killed.append(launch)
        return reaction._replace(started=tuple(started), suspended=tuple(suspended), killed=tuple(killed))


class Callbacks(native.LinkedHost):
    """Lets the program's C call a host that is not C."""

    def __init__(self, program: Program, code: NativeCode, host: Host) -> None:
        if program.types:
            raise UsageError(
                f"native code cannot hold values of the type {program.types[0]} unless the host is C: "
                "give its C, or choose the interpreter or the circuit engine"
            )
        host.prepare(program)
        self._program = program
        self._table, self._target = code.table, code.target
        self._host = host

    def link(self, program: str, flags: Sequence[str]) -> None:
        if self._target == "llvm":
            loaded: Any = JitLibrary(native.foreign(), program, is_optimised=not flags)
        else:
            capacity = f"#undef STRLEN\n#define STRLEN {self._program.string_capacity + 1}\n"
            source = capacity + program + self._table.dispatcher(OWN_HEADER)
            image = toolchain.build(source, ["-O2", *flags], headers={f"{OWN_HEADER}.h": self._table.python_header()})
            load = toolchain.load if self._table.objects else toolchain.load_shared  # a callback is a global variable
            loaded = load(native.foreign(), image)
        self._library = LoadedLibrary(loaded)
        if self._table.objects:
            self._library.answer_with(self._serve)

    def library(self) -> LoadedLibrary:
        return self._library

    def _serve(self, number: int, slots: CData) -> None:
        library, wanted = self._library, self._table.objects[number]
        if isinstance(wanted, Constant):
            library.put(slots[0], wanted.type, self._host.constant(wanted))
            return
        references = () if isinstance(wanted, Function) else wanted.references
        given = [library.get(slots[index], type_) for index, type_ in enumerate(references + wanted.parameters, 1)]
        if isinstance(wanted, Function):
            library.put(slots[0], wanted.result, self._host.function(wanted, given))
            return
        call = Call(wanted.place, wanted, (), ())
        results = self._host.procedure(call, given[: len(references)], given[len(references) :])
        for index, (type_, value) in enumerate(zip(references, results, strict=True), 1):
            if type_.kind is not Kind.STRING:
                library.put(slots[index], type_, value)
            elif len(data := encode(value)) <= self._program.string_capacity:
                library.ffi.memmove(slots[index].pointer, data + b"\0", len(data) + 1)
            else:
                raise ReactionError(Failure(Fault.STRING_LENGTH, wanted.place))
