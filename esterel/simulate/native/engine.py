"""The engines `c` and `c-eq`, and their way back to a host that is written in Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from esterel import toolchain
from esterel.backends.ffi import OWN_HEADER, Binding, HostTable, signature_of
from esterel.diagnostics import UsageError
from esterel.files import encode
from esterel.ir.kernel.data import Constant, Failure, Function
from esterel.ir.kernel.terms import Call, Launch, Program
from esterel.ir.operators import Fault
from esterel.ir.types import Kind
from esterel.pipeline import compile_c
from esterel.simulate.engine import NO_RESULTS, Inputs, Reaction, ReactionError, Results, Start
from esterel.simulate.host import Host, PythonHost
from esterel.simulate.native import library as native
from esterel.simulate.native.library import CData, LoadedLibrary

if TYPE_CHECKING:
    from esterel.passes.causality.levelise import Unproved

# Past this size, the time that the C compiler takes to optimise is seldom won back.
OPTIMISED_BYTES = 1 << 20


class NativeEngine:
    """All of its state is in one buffer, so that machines can share a library."""

    def __init__(self, program: Program, level: str, host: Host | None, target: str, unproved: Unproved) -> None:
        toolchain.find_compiler()
        self._program = program
        self._host = host if isinstance(host, native.LinkedHost) else Callbacks(program, host or PythonHost())
        compiled = compile_c(
            program, target, level, reentrant=True, latched_sensors=True, base=OWN_HEADER, unproved=unproved
        )
        self.binding = binding = Binding(compiled, OWN_HEADER)
        source = binding.library()
        self._host.link(source, [] if len(source) <= OPTIMISED_BYTES or level == "speed" else ["-O0"])
        self._inputs = {signal.name: (bit, signal.type) for signal, bit in binding.input_bits.items()}
        self._outputs = list(binding.output_bits)
        self._returns = {launch.signal.name: index for index, launch in enumerate(program.launches)}
        self._attach()

    def _attach(self) -> None:
        self.library = library = self._host.library()
        size = library.perform(native.MACHINE_SIZE)
        self._machine = library.attach("machine", "long double", size // 8 + 1)  # for its alignment
        self._state = library.ffi.buffer(self._machine, library.perform(native.STATE_SIZE))
        self._present = library.attach("present", "uint32_t", self.binding.input_words)
        self._emitted = library.attach("emitted", "uint32_t", self.binding.output_words)
        self._input_slots = library.attach("inputs", "esterel_slot", self.binding.slots)
        self._output_slots = library.attach("outputs", "esterel_slot", self.binding.slots)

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
        return self.binding.compiled.failures[-status - 1]

    def react(self, inputs: Inputs, results: Results = NO_RESULTS) -> Reaction:
        library = self.library
        library.release()
        present = [0] * len(self._present)
        for name, value in inputs.items():
            bit, type_ = self._inputs[name]
            present[bit >> 5] |= 1 << (bit & 31)
            if type_:
                library.put(self._input_slots[bit], type_, value)
        self._present[0 : len(present)] = present
        for name, values in results.items():
            self._set_results(self._returns[name], values)
        status = library.perform(native.STEP)
        if status < 0:
            raise ReactionError(self.failure(status))
        reaction = Reaction(self._present_outputs(), status > 0)
        return self._report_tasks(reaction) if self._returns else reaction

    def _present_outputs(self) -> dict[str, Any]:
        outputs = {}
        for number, word in enumerate(self._emitted):
            while word:
                lowest = word & -word
                word ^= lowest
                bit = 32 * number + lowest.bit_length() - 1
                signal = self._outputs[bit]
                outputs[signal.name] = self.library.get(self._output_slots[bit], signal.type) if signal.type else True
        return outputs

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

    def __init__(self, program: Program, host: Host) -> None:
        if program.types:
            raise UsageError(
                f"native code cannot hold values of the type {program.types[0]} unless the host is C: "
                "give its C, or choose the interpreter or the circuit engine"
            )
        host.prepare(program)
        self._program = program
        self._table = HostTable(program, whole=program.needs_host)
        self._host = host

    def link(self, program: str, flags: Sequence[str]) -> None:
        capacity = f"#undef STRLEN\n#define STRLEN {self._program.string_capacity + 1}\n"
        source = capacity + program + self._table.dispatcher(OWN_HEADER)
        image = toolchain.build(source, ["-O2", *flags], headers={f"{OWN_HEADER}.h": self._table.python_header()})
        self._library = LoadedLibrary(image, shared=not self._table.objects)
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
