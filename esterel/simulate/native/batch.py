"""Many instants in one call, from buffers to buffers. NumPy is used only if it is what the caller gives."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable, Mapping
from struct import calcsize
from typing import Any, NamedTuple

from esterel.backends.ffi import column_bits
from esterel.diagnostics import UsageError
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.types import Kind, Type
from esterel.simulate.engine import Engine, ReactionError
from esterel.simulate.interface import InputError, Interface
from esterel.simulate.native.engine import NativeEngine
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


def element_code(type_: Type) -> str:
    """How a column holds a value, in the letters of the `struct` module."""
    if type_.is_real:
        return "f" if type_.kind is Kind.FLOAT else "d"
    if type_.kind is Kind.BOOLEAN:
        return "?"
    code = {8: "b", 16: "h", 32: "i", 64: "q"}[column_bits(type_)]
    return code if type_.signed else code.upper()


class PreparedBatch:
    """Making one checks all its inputs, so that a refusal leaves the machine as it was."""

    def __init__(self, engine: Engine, interface: Interface, present: Any, values: Mapping[str, Any]) -> None:
        if not isinstance(engine, NativeEngine) or engine.code.target == "llvm":
            raise UsageError("a batch needs the engine c or c-eq")
        if not engine.layout.has_batch:
            raise UsageError("a batch cannot carry tasks, strings, structures, wide vectors or abstract types")
        self._engine, layout = engine, engine.layout
        self._numpy = sys.modules["numpy"] if hasattr(present, "dtype") else None
        rows, width = _column(present, WORD, "the presence words"), layout.input_words
        instants, surplus = divmod(len(rows), width)
        if surplus or tuple(getattr(present, "shape", ())[1:]) not in ((), (width,)):
            raise InputError(f"each instant should have {width} presence word{'s' * (width > 1)}")
        inputs = _input_columns(interface, values, instants)
        self._emitted = self._allocate(WORD, instants * layout.output_words)
        self._outputs = {s.name: self._allocate(element_code(s.type), instants) for s in layout.output_bits if s.type}
        self._lend(instants, rows, inputs)
        if (index := engine.library.perform(CHECK_BATCH)) < instants:
            given = {signal: column[index] for signal, column in inputs.items()}
            refusal = _refusal(interface, layout.input_bits, rows[index * width : (index + 1) * width], given)
            raise InputError(f"instant {index} of the batch: {refusal}")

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
        zeros = lend_new("double[]", instants if len(given) < len(bits) else 0)
        columns = [library.lend(inputs[signal]) if signal in inputs else zeros for signal in bits if signal.type]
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
        batch = Batch(done, emitted, {name: column[:done] for name, column in self._outputs.items()})
        if status < 0:
            error = BatchError(self._engine.failure(status))
            error.add_note(f"in instant {done} of the batch")
            error.completed = batch
            raise error
        return batch, status > 0


def _row(bits: Iterable[int], words: int) -> list[int]:
    row = [0] * words
    for bit in bits:
        row[bit // 32] |= 1 << bit % 32
    return row


def _input_columns(interface: Interface, values: Mapping[str, Any], instants: int) -> dict[Signal, memoryview]:
    columns = {}
    for name, given in values.items():
        signal = interface.input(name)
        if signal.type is None:
            raise InputError(f"pure signal {name} should have no value")
        columns[signal] = _column(given, element_code(signal.type), f"the values of {name}")
        if len(columns[signal]) != instants:
            raise InputError(f"there are {instants} instants, but {len(columns[signal])} values of {name}")
    return columns


def _column(given: Any, code: str, subject: str) -> memoryview:
    """The elements in one dimension; a copy only if they have another type, or are not side by side."""
    stored = "B" if code == "?" else code
    try:
        if hasattr(given, "dtype"):
            numpy = sys.modules["numpy"]
            source = numpy.asarray(given)
            if source.dtype.kind not in ("fiu" if code in "fd" else "biu"):
                raise TypeError(f"the elements are {source.dtype}")
            given = numpy.require(source, stored, "CA").reshape(-1)
            if code not in "fd" and source.dtype != given.dtype and not (given == source.reshape(-1)).all():
                raise OverflowError("one is out of range")
        elif not isinstance(given, (array, memoryview)) or not _is_column(memoryview(given), code):
            if isinstance(given, (bytes, bytearray)) and stored != "B":
                raise TypeError(f"bytes have no type: give memoryview(...).cast({code!r})")
            given = array(stored, iter(given))
    except (TypeError, ValueError, OverflowError, NotImplementedError) as problem:
        raise InputError(f"{subject} should be an array of type {code!r}", str(problem)) from None
    view = memoryview(given)
    return view.cast("B").cast(stored) if view.nbytes else memoryview(array(stored))  # type: ignore[call-overload]


def _is_column(view: memoryview, code: str) -> bool:
    return view.format == code and view.c_contiguous


def _refusal(interface: Interface, bits: Mapping[Signal, int], words: memoryview, values: dict[Signal, Any]) -> str:
    """Why C refused an instant."""
    present = [s for s, bit in bits.items() if s.role is not Role.SENSOR and words[bit // 32] >> bit % 32 & 1]
    if broken := interface.broken_relation([signal.name for signal in present]):
        return broken.message
    for signal in present + [signal for signal in values if signal.role is Role.SENSOR]:
        if signal.type and signal not in values:
            return f"signal {signal.name} is present, but has no array of values"
        if signal.type and not signal.type.is_real and not signal.type.low <= values[signal] <= signal.type.high:
            return f"signal {signal.name} should have a value of type {signal.type}, not {values[signal]}"
    return "a bit is set that belongs to no input"
