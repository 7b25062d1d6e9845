"""The passes that choose what each array becomes.

An array that is only ever changed an element at a time is a memory: its next value is a chain of WRITEs. In an array
of bits the chain may also hold fills. Any other array is a row of registers, and its next value is an EACH.
"""

from __future__ import annotations

from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow, Form, StateElement, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, array, sized
from esterel.support.graphs import cone

LONGEST_IN_REGISTERS = 64  # up to this, a block of RAM and its flags would save little
MOST_WRITE_PORTS = 4  # with more, synthesis builds the memory of flip-flops anyway
LONGEST_VECTOR = 1 << 16  # that every Verilog tool must take


def split_arrays(flow: Dataflow, builder: TermBuilder) -> None:
    """Keeps a long array in a memory although it is also filled as a whole, which no memory can do in one cycle.

    a := v        becomes    a_fill := v;  a_written := false
    a[i] := v     becomes    a[i] := v;  a_written[i] := true
    a[i]          becomes    choose(a_written[i], a[i], a_fill)
    """
    live = flow.live() if any(held.type.element for held in flow.states) else []
    arrays = [held for held in live if held in flow.states and held.type.element]
    copied = {source for held in arrays for source in cone([flow.states[held].next], _arrays) if source is not held}
    gaining = [held for held in arrays if held not in copied and _gains(held, flow.states[held])]
    parts = {held: _split(builder, held, flow.states) for held in gaining}
    reads = {}
    for term in live:
        if term.op is Op.INDEX and term.operands[0] in parts:
            (words, flags, filler), index = parts[term.operands[0]], term.operands[1]
            reads[term] = builder.choose(builder.element(flags, index), builder.element(words, index), filler)
    builder.rewrite(flow, reads)


def spread_arrays(flow: Dataflow, builder: TermBuilder) -> None:
    """Gives an array that can be no memory the logic of one element, which stands for them all.

    next a = choose(c, b, a)    becomes    next a = each(k, choose(c, b[k], a[k]))
    """

    def each(lane: Term, value: Term) -> Term:
        return builder.make(value.type, Form.EACH, (lane, builder.element(value, lane)))

    for held, state in flow.states.items():
        fills = fills_of(held, state) if held.type.element else []
        if fills is None or fills and not (held.type.element == BOOLEAN and held.type.length <= LONGEST_VECTOR):
            lane = builder.distinct(sized(0, held.type.length - 1), Form.LANE)
            initial = state.initial and each(lane, state.initial)
            flow.states[held] = state._replace(initial=initial, next=each(lane, state.next))


def _arrays(term: Term) -> list[Term]:
    return [operand for operand in term.operands if operand.type.element]


def changes_of(value: Term) -> list[Term]:
    """What an array starts from, then the WRITEs and conditional fills that make it, in order."""
    changes = [value]
    while value.op is Form.WRITE or value.op is Op.CHOOSE and value.operands[1].op is Op.FILL:
        changes.append(value := value.operands[0 if value.op is Form.WRITE else 2])
    return changes[::-1]


def fills_of(held: Term, state: StateElement) -> list[Term] | None:
    """The values that the array is filled with, or None if more happens to it than fills and writes."""
    base, *changes = changes_of(state.next)
    if base is not held or state.initial and state.initial.op is not Op.FILL:
        return None
    fills = [state.initial, *[change.operands[1] for change in changes if change.op is Op.CHOOSE]]
    return [fill.operands[0] for fill in fills if fill]


def _gains(held: Term, state: StateElement) -> bool:
    writes = sum(change.op is Form.WRITE for change in changes_of(state.next))
    is_large = held.type.length > LONGEST_IN_REGISTERS and held.type.element != BOOLEAN
    return is_large and writes <= MOST_WRITE_PORTS and bool(fills_of(held, state))


def _split(builder: TermBuilder, held: Term, states: dict[Term, StateElement]) -> tuple[Term, Term, Term]:
    """Adds the three state elements, and gives what a read needs: the memory, the flags and the value of the fill."""
    cell, (initial, following, domain) = held.owner, states[held]
    assert isinstance(cell, Cell) and cell.type.element
    words = builder.register(cell.name, cell.type, cell.place)
    flags = builder.register(f"{cell.name}_written", array(BOOLEAN, cell.type.length), cell.place)
    filler = builder.register(f"{cell.name}_fill", cell.type.element, cell.place)
    parts = words, flags, filler
    cleared, zero = builder.zero(flags.type), builder.zero(filler.type)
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
        states[part] = StateElement(first, value, domain)
    return (*parts[:2], zero) if set(fills_of(held, states[held]) or ()) == {zero} else parts
