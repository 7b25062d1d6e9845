"""Takes out of the state the numbers that no instant leaves for a later one, and the stores that nothing reads.

var x : integer in              x is written before it is read in every instant, so it becomes a local variable
  loop                          of the reaction: no RAM between instants, and mostly a register within one.
    x := ?A * 2; emit O(x + x);
    pause
  end
end
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from esterel.ir.flow import words as w
from esterel.ir.flow.steps import Flow
from esterel.ir.grc.actions import Cell, Invoke, Lifetime, Require, Store, cell_of, is_silent, operands
from esterel.ir.kernel.data import HostConstant, Read, Value, subexpressions
from esterel.ir.types import Kind

CellSet = int  # a bit for each cell


def shorten_lifetimes(flow: Flow, routine: w.Routine) -> None:
    """Changes the cells themselves. One that the interface writes is read before the routine writes it, so it stays."""
    bits: dict[Cell, CellSet] = {}

    @cache
    def read_by(item: w.Command | w.Jump | None) -> CellSet:
        return sum({bits.setdefault(cell, 1 << len(bits)) for cell in _cells_read(item)})

    def live_before(commands: tuple[w.Command, ...], live: CellSet, needed: list[w.Command]) -> CellSet:
        for command in reversed(commands):
            if isinstance(command, Store) and _is_number(command.cell):
                bit = bits.setdefault(command.cell, 1 << len(bits))
                if not live & bit and _has_no_effect(command):
                    continue
                live &= ~bit
            live |= read_by(command)
            needed.append(command)
        return live

    task_cells = [
        cell for site in flow.tasks for cell in (site.started, site.resumed, *site.references, *site.arguments)
    ]
    outside = sum({bits.setdefault(cell, 1 << len(bits)) for cell in task_cells})
    blocks, live = routine.blocks, [0] * len(routine.blocks)
    needed: list[list[w.Command]] = []
    is_stable = False
    while not is_stable:
        before, needed = live.copy(), [[] for _ in blocks]
        for number in reversed(range(len(blocks))):
            jump = blocks[number].jump
            after = read_by(jump) if jump is not None else outside | live[0] & _kept(bits)
            for target in _targets(jump):
                after |= live[target]
            live[number] = live_before(blocks[number].commands, after, needed[number])
        is_stable = live == before
    for block, commands in zip(blocks, needed, strict=True):
        block.commands = tuple(reversed(commands))
    for cell, bit in bits.items():
        if cell.lifetime is Lifetime.KEPT and _is_number(cell) and not bit & (live[0] | outside):
            cell.lifetime, cell.initial = Lifetime.SCRATCH, None


def _kept(bits: dict[Cell, CellSet]) -> CellSet:
    return sum([bit for cell, bit in bits.items() if cell.lifetime is Lifetime.KEPT])


def _is_number(cell: Cell) -> bool:
    return cell.type.kind not in (Kind.STRING, Kind.ABSTRACT, Kind.ARRAY)


def _has_no_effect(store: Store) -> bool:
    """What comes from the host may be out of range, which is an error."""
    from_host = any(isinstance(e, (HostConstant, Value)) for e in subexpressions(store.value))
    return is_silent(store.value) and not from_host


def _targets(jump: w.Jump | None) -> Iterator[int]:
    if isinstance(jump, w.JumpIf):
        yield from _targets(jump.yes)
        yield from _targets(jump.no)
    elif isinstance(jump, w.JumpTable):
        yield from (target for _, target in jump.runs)
    elif jump is not None:
        yield jump


def _cells_read(item: w.Command | w.Jump | w.WordTerm | None) -> Iterator[Cell]:
    match item:
        case Cell():
            yield item
        case w.Delivery():
            yield from filter(None, [item.value])
        case w.Datum():
            yield from (cell_of(e) for e in subexpressions(item.expression) if isinstance(e, Read))
        case w.SetWord():
            yield from _cells_read(item.value)
        case w.Load():
            yield from _cells_read(item.index)
        case w.Combine() | w.JumpIf():
            for part in item.operands if isinstance(item, w.Combine) else (item.condition, item.yes, item.no):
                yield from _cells_read(part)
        case Store() | Invoke() | Require():
            yield from item.references if isinstance(item, Invoke) else ()
            for operand in operands(item):
                yield from _cells_read(w.Datum(operand))
