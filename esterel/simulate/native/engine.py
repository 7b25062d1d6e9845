"""The engines `c` and `c-eq`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from esterel.backends.ffi.host import host_glue
from esterel.backends.ffi.program import Glue
from esterel.ir.kernel.data import Failure
from esterel.ir.kernel.terms import Launch, Program
from esterel.pipeline import compile_c
from esterel.simulate.engine import NO_RESULTS, Inputs, Reaction, ReactionError, Results, Start
from esterel.simulate.host import Host, PythonHost
from esterel.simulate.native.c_host import CHost
from esterel.simulate.native.marshal import Marshal
from esterel.simulate.native.python_host import Callbacks
from esterel.simulate.native.toolchain import find_compiler

if TYPE_CHECKING:
    from esterel.passes.causality.levelise import Unproved

# Past this size, the time that the C compiler takes to optimise is seldom won back.
OPTIMISED_BYTES = 1 << 20


class NativeEngine:
    """All of its state is in one buffer, so that machines can share a library."""

    target = "c"
    unproved: Unproved = "monitor"

    def __init__(self, program: Program, level: str = "1", host: Host | None = None) -> None:
        find_compiler()
        self._program = program
        self._host = host if isinstance(host, CHost) else Callbacks(program, host or PythonHost())
        base = self._host.base
        compiled = compile_c(
            program, self.target, level, reentrant=True, latched_sensors=True, base=base, unproved=self.unproved
        )
        self.layout = layout = Glue(compiled, base)
        source = layout.engine_library(host_glue(program, base, self._host.operations))
        optimised = len(source) <= OPTIMISED_BYTES or level == "speed"
        self._library = library = self._host.link(source, ["-O2" if optimised else "-O0"])
        self._marshal = marshal = Marshal(self._host.sizes)
        self._machine = marshal.ffi.new("long double[]", library.esterel_machine_size() // 8 + 1)  # for its alignment
        self._state = marshal.ffi.buffer(self._machine, library.esterel_state_size())
        self._inputs = {signal.name: (bit, signal.type) for signal, bit in layout.input_bits.items()}
        self._outputs = list(layout.output_bits)
        self._returns = {launch.signal.name: index for index, launch in enumerate(program.launches)}
        self._emitted = marshal.ffi.new("uint32_t[]", layout.output_words)
        self._input_slots, self._output_slots = marshal.slots(len(self._inputs)), marshal.slots(len(self._outputs))
        self.reset()

    def reset(self) -> None:
        self._library.esterel_restart(self._machine)

    def save(self) -> bytes:
        return bytes(self._state)

    def restore(self, state: bytes) -> None:
        self._state[:] = state

    def failure(self, status: int) -> Failure:
        return self.layout.compiled.failures[-status - 1]

    def react(self, inputs: Inputs, results: Results = NO_RESULTS) -> Reaction:
        marshal = self._marshal
        marshal.release()
        present = [0] * self.layout.input_words
        for name, value in inputs.items():
            bit, type_ = self._inputs[name]
            present[bit >> 5] |= 1 << (bit & 31)
            if type_:
                marshal.put(self._input_slots[bit], type_, value)
        for name, values in results.items():
            self._set_results(self._returns[name], values)
        status = self._library.esterel_step(
            self._machine, present, self._input_slots, self._emitted, self._output_slots
        )
        self._host.after_call()
        if status < 0:
            raise ReactionError(self.failure(status))
        reaction = Reaction(self._present_outputs(), status > 0)
        return self._report_tasks(reaction) if self._returns else reaction

    def _present_outputs(self) -> dict[str, Any]:
        outputs = {}
        for number, word in enumerate(self._emitted):
            while word:
                bit = 32 * number + (word & -word).bit_length() - 1
                word &= word - 1
                signal = self._outputs[bit]
                outputs[signal.name] = self._marshal.get(self._output_slots[bit], signal.type) if signal.type else True
        return outputs

    def _set_results(self, index: int, values: tuple[Any, ...]) -> None:
        slots = self._marshal.slots(len(values))
        for position, type_ in enumerate(self._program.launches[index].task.references):
            self._marshal.put(slots[position], type_, values[position])
        self._library.esterel_set_results(self._machine, index, slots)

    def _report_tasks(self, reaction: Reaction) -> Reaction:
        library = self._library
        started: list[Start] = []
        suspended: list[Launch] = []
        killed: list[Launch] = []
        for index, launch in enumerate(self._program.launches):
            types, references = launch.task.references + launch.task.parameters, len(launch.references)
            slots = self._marshal.slots(len(types))
            events = library.esterel_task(self._machine, index, slots)
            if events & library.ESTEREL_STARTED:
                values = tuple(self._marshal.get(slots[position], type_) for position, type_ in enumerate(types))
                started.append(Start(launch, values[:references], values[references:]))
            if events & library.ESTEREL_SUSPENDED:
                suspended.append(launch)
            if events & library.ESTEREL_KILLED:
                killed.append(launch)
        return reaction._replace(started=tuple(started), suspended=tuple(suspended), killed=tuple(killed))

    def check_batch(self, batch: Any) -> int:
        return int(self._library.esterel_check_batch(batch))

    def run_batch(self, batch: Any) -> int:
        done = int(self._library.esterel_run_batch(self._machine, batch))
        self._host.after_call()
        return done


class ProvedEngine(NativeEngine):
    """Refuses a program that may have a causality error, which the interpreter would explain better."""

    unproved = "refuse"


class EquationsEngine(NativeEngine):
    target = "c-eq"
