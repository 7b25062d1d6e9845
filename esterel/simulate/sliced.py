"""The bit-sliced engine: hundreds of independent instances of a pure program, in the time of one."""

from __future__ import annotations

import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from esterel import toolchain
from esterel.backends.c.equations import sliced_source
from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.files import runtime_text
from esterel.ir.circuit.netlist import After, Circuit, Gate, Step, Wire, fanin
from esterel.ir.grc.actions import Action, Store
from esterel.ir.kernel.terms import Program
from esterel.passes.causality.counters import MAX_COUNT, with_counters
from esterel.passes.causality.levelise import levelise
from esterel.passes.circuit import translate
from esterel.passes.grc.build import build_graph
from esterel.passes.sequential import optimise
from esterel.pipeline import prove_constructive
from esterel.simulate.interface import InputError, suggestion
from esterel.simulate.machine import check_level
from esterel.support.record import replace

BLOCK = 512  # instances
_BLOCK_BYTES = BLOCK // 8


@cache
def foreign() -> Any:
    return toolchain.foreign(runtime_text("c/sliced.h"))


@cache
def _processor() -> str:
    """The code is for this processor alone, and the cache may be in a home folder that several machines share."""
    with suppress(OSError), open("/proc/cpuinfo") as listing:
        return next((line for line in listing if line.startswith(("flags", "Features"))), "")
    return platform.node()


def _load(circuit: Circuit, outputs: list[Wire]) -> Any:
    flags = ["-O2", *["-march=native"] * (platform.machine() in ("x86_64", "AMD64"))]
    image = toolchain.build(sliced_source(circuit, outputs), flags, headers={"processor.txt": _processor()})
    return toolchain.load_shared(foreign(), image)


class SlicedMachine:
    """`instances` copies of a program without data, each with its own state. In a mask, bit n is instance n."""

    def __init__(self, program: Program, instances: int, level: str) -> None:
        check_level(level)
        if instances <= 0 or instances % BLOCK:
            raise UsageError(f"the number of instances must be a positive multiple of {BLOCK}, not {instances}")
        circuit = _pure_circuit(program, level)
        self.instances = instances
        self.inputs = [signal.name for signal in circuit.inputs()]
        self.outputs = [signal.name for signal in program.outputs]
        self._library = _load(circuit, [circuit.outputs[signal] for signal in program.outputs])
        self._registers = len(circuit.registers())
        self._row = instances // 8
        self.reset()

    def reset(self) -> None:
        self._state = _bytes_of(_aligned(self._registers * self._row), "the state")

    def react(self, given: Mapping[str, int] | None = None, /, **more: int) -> dict[str, int]:
        """One instant: from a mask of the instances that receive each input, to one for each output."""
        masks = {**(given or {}), **more}
        for name, mask in masks.items():
            if name not in self.inputs:
                raise InputError(f"not an input : {name}", suggestion(name, self.inputs))
            if isinstance(mask, bool) or not isinstance(mask, int) or mask >> self.instances:
                raise InputError(f"{name} should be a mask of {self.instances} bits", f"not {mask!r}")
        rows = self.run(b"".join(masks.get(name, 0).to_bytes(self._row, "little") for name in self.inputs), instants=1)
        return {
            name: int.from_bytes(rows[n * self._row : (n + 1) * self._row], "little")
            for n, name in enumerate(self.outputs)
        }

    def run(self, inputs: Any, out: Any = None, instants: int | None = None) -> Any:
        """Many instants. `inputs` is a buffer with a mask for each instant and input, in little-endian order.

        The outputs come back likewise, in `out` if it is given. For a NumPy array they are an array of `uint64`,
        of shape (instants, outputs, instances / 64). Only a program without inputs needs `instants`.
        """
        library = self._library
        source = _bytes_of(inputs, "the inputs")
        each = len(self.inputs) * self._row
        instants = len(source) // max(1, each) if instants is None else instants
        if instants < 0 or len(source) != instants * each:
            raise InputError(f"the inputs should take {each} bytes for each instant", f"they take {len(source)} in all")
        size = instants * len(self.outputs) * self._row
        if out is None:
            shape = instants, len(self.outputs), self._row // 8
            out = _aligned(size)
            if hasattr(inputs, "dtype"):
                out = sys.modules["numpy"].frombuffer(out, "<u8").reshape(shape)
        target = _bytes_of(out, "the outputs")
        if len(target) != size or memoryview(out).readonly:
            raise InputError(f"the outputs should be a writable buffer of {size} bytes")
        if (broken := library.esterel_sliced_check(source, instants, self.instances // BLOCK)) >= 0:
            raise InputError(f"instant {broken} of the batch breaks a relation")
        library.esterel_sliced_run(self._state, source, target, instants, self.instances // BLOCK)
        return out


def _pure_circuit(program: Program, level: str) -> Circuit:
    """Counters become registers and gates, which leaves nothing for the steps that loaded them to do."""
    graph = build_graph(program, checks=False)
    prove_constructive(graph)
    raw = replace(translate(graph), alive=None, tasks={})
    raw = with_counters(raw) or raw
    steps = raw.steps()
    places = [signal.place for signal in program.interface if signal.type]
    places += [step.action.place for step in steps.values() if not _loads_a_counter(step.action)]
    if places:
        message = f"the bit-sliced engine runs only programs without data or tasks, and counts up to {MAX_COUNT}"
        raise ProgramError(Diagnostic("target", message, places[0]))
    nodes = list(raw.nodes)
    for index, node in enumerate(nodes):
        if isinstance(node, (Step, After)):
            nodes[index] = Gate(node.label, (tuple(fanin(node)),))
    return optimise(levelise(replace(raw, nodes=nodes, cells=[]), "assume"), level)


def _loads_a_counter(action: Action) -> bool:
    return not action.test and all(isinstance(effect, Store) and effect.cell.counts_for for effect in action.effects)


def _aligned(size: int) -> memoryview:
    """Zeroed memory that starts a cache line: a vector that straddles two takes twice as long."""
    memory = bytearray(size + _BLOCK_BYTES)
    start = -int(foreign().cast("size_t", foreign().from_buffer(memory))) % _BLOCK_BYTES
    return memoryview(memory)[start : start + size]


def _bytes_of(buffer: Any, subject: str) -> Any:
    try:
        return foreign().from_buffer(buffer)
    except (TypeError, ValueError, BufferError) as problem:
        raise InputError(f"{subject} should be a contiguous buffer", str(problem)) from None
