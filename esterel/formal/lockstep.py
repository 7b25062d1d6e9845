"""Simulates a system in many runs at once. Each run is a *lane*: one bit in the integer that holds a value."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from esterel.formal.system import System, Trace
from esterel.logic.aig import Literal
from esterel.support.budget import Budget

NATIVE_FROM = 1_000_000  # evaluations of a gate: for fewer, Python is done before the C code is loaded
GATES_PER_WORK = 6
NATIVE_WORDS_PER_WORK = 600  # evaluations of a gate in 64 lanes
NATIVE_INSTANTS_AT_A_TIME = 4096  # then the budget is consulted

_DECLARATIONS = """
typedef struct {
  size_t inputs, latches, gates, words; uint32_t constraint;
  const uint32_t *nexts, *fanins; const uint64_t *rows; const uint32_t *order; uint64_t *values; char *taken;
} esterel_aig;
size_t esterel_run_aig(const esterel_aig *, size_t, size_t, const uint32_t *, size_t, const uint64_t *, uint64_t *);
"""


@cache
def _native() -> tuple[Any, Any] | None:
    from esterel.toolchain import NoCompiler, load_runtime

    try:
        return load_runtime("c/simulate_aig.c", _DECLARATIONS) if sys.byteorder == "little" else None
    except NoCompiler:
        return None


def is_long(system: System, instants: int) -> bool:
    """Then the C code runs it, if there is a compiler. The results are the same."""
    return instants * system.size >= NATIVE_FROM


def work_of(system: System, instants: int, lanes: int) -> int:
    if is_long(system, instants) and _native():
        return instants * (system.size + len(system.sources)) * _words(lanes) // NATIVE_WORDS_PER_WORK
    return instants * (system.size // GATES_PER_WORK + len(system.sources) // 2 + 5)


def _words(lanes: int) -> int:
    return (lanes + 63) // 64


class Lockstep:
    """A row has a value for each input, then the lanes that take the instant. `order` gives the row of each instant.

    A lane that does not take an instant, or breaks the constraint in it, stays as it is.
    """

    def __init__(
        self, system: System, lanes: int, rows: Sequence[Sequence[int]], order: Sequence[int], budget: Budget
    ) -> None:
        self.state = [0] * len(system.latches)
        self.instants = 0  # that are done
        self.taken = bytearray(len(order))  # for each instant: did the first lane take it?
        self._system = system
        self._all_lanes = (1 << lanes) - 1
        self._words = _words(lanes)
        self._rows = rows
        self._order = order
        self._budget = budget
        self._work = work_of(system, len(order), lanes)
        self._native = _native() if is_long(system, len(order)) else None
        if self._native:
            self._lay_out(self._native[0])

    def run_until(self, watched: Sequence[Literal], live: int | None = None) -> list[int]:
        """Stops after an instant in which a watched literal holds in a `live` lane, and gives the lanes of each.

        The list is empty if the instants run out first.
        """
        advance = self._advance_natively if self._native else self._advance
        while (before := self.instants) < len(self._order):
            hits = advance(watched, self._all_lanes if live is None else live)
            self._budget.spend(self._work * (self.instants - before) // len(self._order))
            if any(hits):
                return hits
        return []

    def _advance(self, watched: Sequence[Literal], live: int) -> list[int]:
        *inputs, taking = self._rows[self._order[self.instants]]
        values = self._system.evaluate(inputs, self.state, self._all_lanes)
        moving = taking & values[self._system.constraint]
        self.state = self._system.following(values, self._all_lanes ^ taking)
        self.taken[self.instants] = moving & 1
        self.instants += 1
        return [values[literal] & moving & live for literal in watched]

    def _lay_out(self, ffi: Any) -> None:
        system = self._system
        self._arrays = {  # the structure does not keep them alive
            "nexts": ffi.new("uint32_t[]", list(system.aig.nexts.values())),
            "fanins": ffi.new("uint32_t[]", [literal for gate in system.gates for literal in gate]),
            "rows": self._pack(ffi, [value for row in self._rows for value in row]),
            "order": ffi.new("uint32_t[]", list(self._order)),
            "values": ffi.new("uint64_t[]", (system.size + len(system.latches)) * self._words),
            "taken": ffi.from_buffer(self.taken),
        }
        sizes = {"inputs": len(system.inputs), "latches": len(system.latches), "gates": len(system.gates)}
        self._aig = ffi.new("esterel_aig *", self._arrays | sizes)
        self._aig.words, self._aig.constraint = self._words, system.constraint

    def _advance_natively(self, watched: Sequence[Literal], live: int) -> list[int]:
        assert self._native
        ffi, library = self._native
        state = self._arrays["values"] + (1 + len(self._system.inputs)) * self._words
        ffi.memmove(state, self._pack(ffi, self.state), 8 * self._words * len(self.state))
        hits = ffi.new("uint64_t[]", len(watched) * self._words)
        end = min(len(self._order), self.instants + NATIVE_INSTANTS_AT_A_TIME)
        arguments = list(watched), len(watched), self._pack(ffi, [live]), hits
        self.instants = library.esterel_run_aig(self._aig, self.instants, end, *arguments)
        self.state = self._unpack(ffi, state, len(self.state))
        return self._unpack(ffi, hits, len(watched))

    def _pack(self, ffi: Any, values: Iterable[int]) -> Any:
        packed = b"".join([value.to_bytes(8 * self._words, "little") for value in values])
        return ffi.from_buffer("uint64_t[]", packed)

    def _unpack(self, ffi: Any, array: Any, count: int) -> list[int]:
        size = 8 * self._words
        packed = ffi.buffer(array, count * size)[:]
        return [int.from_bytes(packed[start : start + size], "little") for start in range(0, len(packed), size)]


def follow(system: System, trace: Trace) -> Lockstep:
    """One lane that takes the trace."""
    numbers = {instant: number for number, instant in enumerate(dict.fromkeys(trace))}
    rows = [[*map(instant.__contains__, system.origins), 1] for instant in numbers]
    return Lockstep(system, 1, rows, list(map(numbers.__getitem__, trace)), Budget())


def up_to_a_goal(system: System, trace: Trace) -> Trace:
    """Without the instants that break the constraint, and those after the first goal. Empty if it reaches none."""
    run = follow(system, trace)
    if not run.run_until(list(system.goals.values())):
        return []
    return [instant for instant, taken in zip(trace, run.taken, strict=True) if taken]
