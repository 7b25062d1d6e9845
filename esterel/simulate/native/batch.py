"""Many instants in one call, from buffers to buffers. NumPy is used only if it is what the caller gives."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from functools import partial
from struct import calcsize
from typing import Any, NamedTuple

from esterel.backends.ffi import SlotLayout
from esterel.diagnostics import UsageError
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.types import Type
from esterel.ir.values import first_value, is_value
from esterel.simulate.engine import Engine, ReactionError
from esterel.simulate.interface import InputError, Interface
from esterel.simulate.native.columns import DecodedColumn, element_code, number_column, numpy_type, value_column
from esterel.simulate.native.engine import NativeEngine
from esterel.simulate.native.layouts import size_in_c, to_bytes
from esterel.simulate.native.library import CHECK_BATCH, RUN_BATCH, CData, foreign

WORD = "I"


class Batch(NamedTuple):
    """`present` has a row of 32-bit words per instant. An output's value means something only where it is present."""

    instants: int
    present: Any
    values: dict[str, Any]


class BatchError(ReactionError):
    """A run-time error, with the instants that were `completed` before it."""

    completed: Batch


class PreparedBatch:
    """Making one checks all its inputs, so that a refusal leaves the machine as it was."""

    def __init__(self, engine: Engine, interface: Interface, present: Any, values: Mapping[str, Any]) -> None:
        if not isinstance(engine, NativeEngine):
            raise UsageError("a batch needs the engine c, c-eq or llvm")
        if not engine.layout.has_batch:
            raise UsageError("a batch cannot carry tasks, strings or abstract types")
        self._engine, layout = engine, engine.layout
        self._numpy = sys.modules["numpy"] if hasattr(present, "dtype") else None
        rows, width = number_column(present, WORD, "the presence words"), layout.input_words
        instants, surplus = divmod(len(rows), width)
        if surplus or tuple(getattr(present, "shape", ())[1:]) not in ((), (width,)):
            raise InputError(f"each instant should have {width} presence word{'s' * (width > 1)}")
        inputs = _input_columns(interface, layout, rows, values)
        self._emitted = self._allocate(WORD, instants * layout.output_words)
        self._outputs = {s: self._output_column(s.type, instants) for s in layout.output_bits if s.type}
        self._lend(instants, rows, inputs)
        if (index := engine.library.perform(CHECK_BATCH)) < instants:
            given = {s: None if s.type and s.type.is_aggregate else column[index] for s, column in inputs.items()}
            refusal = _refusal(interface, layout.input_bits, rows[index * width : (index + 1) * width], given)
            raise InputError(f"instant {index} of the batch: {refusal}")

    def _output_column(self, type_: Type, instants: int) -> Any:
        """The bytes of values that are no single number."""
        if _is_decoded(type_):
            return self._allocate("B", instants * size_in_c(type_))
        return self._allocate(element_code(type_), instants)

    def _results_of(self, signal: Signal, instants: int) -> Any:
        type_, column = signal.type, self._outputs[signal]
        if not type_ or not _is_decoded(type_):
            return column[:instants]
        data = column[: instants * size_in_c(type_)]
        return data.view(numpy_type(type_)) if self._numpy else DecodedColumn(type_, data)

    def _allocate(self, code: str, count: int) -> Any:
        """Not cleared, since every instant that is given back writes all its outputs."""
        if self._numpy:
            return self._numpy.empty(count, code)
        memory = foreign().new_allocator(should_clear_after_alloc=False)("char[]", count * calcsize(code))
        return memoryview(foreign().buffer(memory)).cast(code)  # type: ignore[call-overload]

    def _lend(self, instants: int, rows: memoryview, inputs: dict[Signal, memoryview]) -> None:
        """Fills in the `esterel_batch` of runtime/engine.h."""
        library, bits, width = self._engine.library, self._engine.layout.input_bits, self._engine.layout.input_words
        library.release()

        def lend_new(c_type: str, content: object) -> CData:
            return library.lend(library.ffi.buffer(library.ffi.new(c_type, content)))

        given = [signal for signal in bits if signal.type is None or signal in inputs]
        allowed = _row([bits[signal] for signal in given if signal.role is not Role.SENSOR], width)
        sizes = [size_in_c(signal.type) for signal in bits if signal.type and signal not in inputs]
        zeros = lend_new("double[]", instants * -(-max(sizes, default=0) // 8))

        def column(signal: Signal, type_: Type) -> CData:
            if signal not in inputs and (first := first_value(type_)):  # a sensor is checked even if it is not given
                return library.lend(to_bytes(type_, first) * instants)
            return library.lend(inputs[signal]) if signal in inputs else zeros

        columns = [column(signal, signal.type) for signal in bits if signal.type]
        self._results = [(buffer, library.lend(buffer)) for buffer in (self._emitted, *self._outputs.values())]
        emitted, *outputs = [pointer for _, pointer in self._results]
        members = {
            "instants": instants,
            "present": library.lend(rows),
            "forbidden": lend_new("uint32_t[]", [~word & 0xFFFFFFFF for word in allowed]),
            "forced": lend_new("uint32_t[]", _row([bits[s] for s in given if s.role is Role.SENSOR], width)),
            "inputs": lend_new("void *[]", columns),
            "emitted": emitted,
            "outputs": lend_new("void *[]", outputs),
        }
        library.context.batch = lend_new("esterel_batch *", members)

    def run(self, alive: bool) -> tuple[Batch, bool]:
        """Also gives whether the program is alive afterwards."""
        library, width = self._engine.library, self._engine.layout.output_words
        library.context.status = alive
        done, status = library.perform(RUN_BATCH), library.context.status
        for buffer, pointer in self._results:
            library.collect(buffer, pointer)
        library.release()
        emitted = self._emitted[: done * width]
        emitted = emitted.reshape(done, width) if self._numpy and width > 1 else emitted
        batch = Batch(done, emitted, {signal.name: self._results_of(signal, done) for signal in self._outputs})
        if status < 0:
            error = BatchError(self._engine.failure(status))
            error.add_note(f"in instant {done} of the batch")
            error.completed = batch
            raise error
        return batch, status > 0


def _is_decoded(type_: Type) -> bool:
    return type_.is_aggregate or bool(type_.enumerators)


def _row(bits: Iterable[int], words: int) -> list[int]:
    row = [0] * words
    for bit in bits:
        row[bit // 32] |= 1 << bit % 32
    return row


def _input_columns(
    interface: Interface, layout: SlotLayout, rows: memoryview, values: Mapping[str, Any]
) -> dict[Signal, memoryview]:
    def is_read(signal: Signal, instant: int) -> bool:
        word, bit = divmod(layout.input_bits[signal], 32)
        return signal.role is Role.SENSOR or bool(rows[instant * layout.input_words + word] >> bit & 1)

    columns, instants = {}, len(rows) // layout.input_words
    for name, given in values.items():
        signal = interface.input(name)
        if signal.type is None:
            raise InputError(f"pure signal {name} should have no value")
        columns[signal] = value_column(given, name, signal.type, instants, partial(is_read, signal))
    return columns


def _refusal(interface: Interface, bits: Mapping[Signal, int], words: memoryview, values: dict[Signal, Any]) -> str:
    """Why C refused an instant."""
    present = [s for s, bit in bits.items() if s.role is not Role.SENSOR and words[bit // 32] >> bit % 32 & 1]
    if broken := interface.broken_relation([signal.name for signal in present]):
        return broken.message
    for signal in present + [signal for signal in values if signal.role is Role.SENSOR]:
        if signal.type and signal not in values:
            return f"signal {signal.name} is present, but has no array of values"
        if signal.type and isinstance(values[signal], int) and not is_value(signal.type, values[signal]):
            return f"signal {signal.name} should have a value of type {signal.type}, not {values[signal]}"
    return "a bit is set that belongs to no input"
