"""Keeps a long array in a memory although it is also filled as a whole, which no memory can do in one cycle.

A fill stores its value in one register, and clears a flag for each element. A write sets its flag.
"""

from __future__ import annotations

from esterel.ir.dataflow.builder import Builder
from esterel.ir.dataflow.terms import Form, State, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Type, array

LONGEST_IN_REGISTERS = 64
MOST_WRITE_PORTS = 4


def split_arrays(builder: Builder, states: dict[Term, State], live: list[Term]) -> dict[Term, Term]:
    """Adds the new states, and gives what to put in the place of each read of the old ones."""
    arrays = {held: _sources(states[held].next) for held in live if held in states and held.type.element}
    copied = {source for held, sources in arrays.items() for source in sources if source is not held}
    parts = {}
    for held in arrays:
        if held not in copied and _gains(held, states[held]):
            parts[held] = _split(builder, held, states)
    reads = {}
    for term in live:
        if term.op is Op.INDEX and term.operands[0] in parts:
            (words, flags, filler), index = parts[term.operands[0]], term.operands[1]
            reads[term] = builder.choose(builder.element(flags, index), builder.element(words, index), filler)
    return reads


def _sources(value: Term) -> set[Term]:
    """The arrays that an array is made from, with itself."""
    found, stack = set(), [value]
    while stack:
        if (term := stack.pop()) not in found:
            found.add(term)
            stack += [operand for operand in term.operands if operand.type.element]
    return found


def changes_of(value: Term) -> list[Term]:
    """What an array starts from, then the WRITEs and conditional fills that make it, in order."""
    changes = [value]
    while value.op is Form.WRITE or value.op is Op.CHOOSE and value.operands[1].op is Op.FILL:
        changes.append(value := value.operands[0 if value.op is Form.WRITE else 2])
    return changes[::-1]


def fills_of(held: Term, state: State) -> list[Term] | None:
    """The values that the array is filled with, or None if more happens to it than fills and writes."""
    base, *changes = changes_of(state.next)
    if base is not held or state.initial and state.initial.op is not Op.FILL:
        return None
    fills = [state.initial, *[change.operands[1] for change in changes if change.op is Op.CHOOSE]]
    return [fill.operands[0] for fill in fills if fill]


def _gains(held: Term, state: State) -> bool:
    writes = sum(change.op is Form.WRITE for change in changes_of(state.next))
    is_large = held.type.length > LONGEST_IN_REGISTERS and held.type.element != BOOLEAN
    return is_large and writes <= MOST_WRITE_PORTS and bool(fills_of(held, state))


def _split(builder: Builder, held: Term, states: dict[Term, State]) -> tuple[Term, Term, Term]:
    cell, (_, initial, following, domain) = held.detail, states[held]

    def storage(suffix: str, type_: Type) -> Term:
        return builder.make(type_, Form.HELD, (), Cell(cell.name + suffix, type_, cell.place))

    flags_type = array(BOOLEAN, cell.type.length)
    parts = storage("", cell.type), storage("_written", flags_type), storage("_fill", cell.type.element)
    words, flags, filler = parts
    cleared, zero = builder.zero(flags_type), builder.zero(filler.type)
    for change in changes_of(following)[1:]:
        if change.op is Form.WRITE:
            _, condition, index, value = change.operands
            words = builder.write(words, condition, index, value)
            flags = builder.write(flags, condition, index, builder.true)
        else:
            condition, fill, _ = change.operands
            flags = builder.choose(condition, cleared, flags)
            filler = builder.choose(condition, fill.operands[0], filler)
    initials = None, initial and cleared, initial and initial.operands[0]
    for part, first, value in zip(parts, initials, (words, flags, filler), strict=True):
        states[part] = State(part.detail, first, value, domain)
    return (*parts[:2], zero) if set(fills_of(held, states[held]) or ()) == {zero} else parts
