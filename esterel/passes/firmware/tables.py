"""Compresses the tables of a routine, while they are large beside the program.

An automaton's rows repeat each other in stretches. Each distinct stretch is stored once, at the price of one load:

    T[i]    becomes    T'[starts[i >> k] + (i & 2**k - 1)]
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from esterel.ir.flow.words import Combine, Command, ConstantTable, Load, Routine, SetWord, WordTerm, combine, shifted
from esterel.ir.operators import Op
from esterel.ir.types import sized
from esterel.passes.firmware.cpus import CPUS, Cpu
from esterel.support.record import replace

FREE_BYTES = 1 << 16  # the busy rows of such tables stay in the first cache, where the extra load only costs time
FREE_FLASH = 8192  # the same on a small chip
BYTES_PER_NODE = 8  # and each node of the program's graph allows this many more
SHIFTS = range(2, 7)
WORTHWHILE = 0.6  # the share of a table's bytes that may remain


def compress_tables(routine: Routine, cpu: Cpu, nodes: int) -> None:
    """The largest first. `nodes` is the size of the program."""
    stores = {command: None for block in routine.blocks for command in block.commands if isinstance(command, SetWord)}
    tables = sorted(
        dict.fromkeys(table for store in stores for table in _tables(store.value)), key=_bytes, reverse=True
    )
    excess = sum(map(_bytes, tables)) - (FREE_FLASH if cpu.is_small else FREE_BYTES) - BYTES_PER_NODE * nodes
    factored: dict[ConstantTable, tuple[int, ConstantTable, ConstantTable]] = {}
    for table in tables:
        if excess <= 0:
            break
        forms = [(shift, *_shared_stretches(table, 1 << shift)) for shift in SHIFTS]
        size, form = min([(_bytes(form[1]) + _bytes(form[2]), form) for form in forms])
        if size <= WORTHWHILE * _bytes(table):
            factored[table] = form
            excess -= _bytes(table) - size

    def rewritten(term: WordTerm) -> WordTerm:
        if isinstance(term, Combine):
            return Combine(term.op, tuple(map(rewritten, term.operands)))
        if not isinstance(term, Load):
            return term
        index = rewritten(term.index)
        if term.table not in factored:
            return Load(term.table, index)
        shift, starts, stored = factored[term.table]
        within = combine(Op.BIT_AND, index, (1 << shift) - 1)
        return Load(stored, combine(Op.ADD, Load(starts, shifted(index, -shift)), within))

    @cache
    def image(command: Command) -> Command:
        return replace(command, value=rewritten(command.value)) if isinstance(command, SetWord) else command

    for block in routine.blocks if factored else ():
        block.commands = tuple(map(image, block.commands))


def _tables(term: WordTerm) -> Iterator[ConstantTable]:
    if isinstance(term, Load):
        yield term.table
    for part in term.operands if isinstance(term, Combine) else [term.index] if isinstance(term, Load) else ():
        yield from _tables(part)


def _bytes(table: ConstantTable) -> int:
    return len(table) * CPUS["host"].size_of(sized(min(table), max(table)))


def _shared_stretches(entries: Sequence[int], length: int) -> tuple[ConstantTable, ConstantTable]:
    """Where each stretch starts, and the entries that are stored. One may lie inside or across earlier ones."""
    stored: list[int] = []
    known: dict[tuple[int, ...], int] = {}
    starts = []
    for start in range(0, len(entries), length):
        stretch = tuple(entries[start : start + length])
        if stretch not in known:
            overlap = next(n for n in reversed(range(len(stretch))) if tuple(stored[len(stored) - n :]) == stretch[:n])
            first_new = len(stored) - len(stretch) + 1
            stored += stretch[overlap:]
            for at in range(max(0, first_new), len(stored) - len(stretch) + 1):
                known.setdefault(tuple(stored[at : at + len(stretch)]), at)
        starts.append(known[stretch])
    return tuple(starts), tuple(stored)
