"""The passes that choose what each array becomes.

An array that is only ever changed an element at a time is a memory: its next value is a chain of WRITEs. In an array
of bits the chain may also hold fills. Any other array is a row of registers, and its next value is an EACH.
"""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Form, StateElement, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, array, sized
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import is_large
from esterel.support.graphs import cone

SHORTEST_MEMORY = 32  # elements; for fewer, a block of RAM and its flags would save little
MOST_WRITE_PORTS = 4  # with more, synthesis builds the memory of flip-flops anyway
LONGEST_VECTOR = 1 << 16  # that every Verilog tool must take


def split_arrays(context: PassContext) -> None:
    """Keeps a long array in a memory although it is also filled as a whole, which no memory can do in one cycle.

    a := v        becomes    a_fill := v;  a_written := false
    a[i] := v     becomes    a[i] := v;  a_written[i] := true
    a[i]          becomes    choose(a_written[i], a[i], a_fill)

    One whose initial contents are a table of constants reads that table in place of a_fill.
    """
    flow, builder = context.flow, context.builder
    live = flow.live() if any(held.type.element for held in flow.states) else []
    arrays = [held for held in live if held in flow.states and held.type.element]
    copied = {source for held in arrays for source in cone([flow.states[held].next], _arrays) if source is not held}
    contents = {held: found for held in arrays if (found := _initial_contents(builder, held, flow.states[held]))}
    states = flow.states | {held: found.state for held, found in contents.items()}
    gaining = [held for held in arrays if held not in copied and _gains(held, states[held])]
    parts = {held: _split(builder, held, states[held], flow.states) for held in gaining}

    def element(held: Term, index: Term) -> Term:
        words, flags, filler = parts[held]
        filler = builder.element(contents[held].table, index) if held in contents else filler
        return builder.choose(builder.element(flags, index), builder.element(words, index), filler)

    for held in parts:
        lane = builder.distinct(sized(0, held.type.length - 1), Form.LANE)
        context.claim(None, held, builder.make(held.type, Form.EACH, (lane, element(held, lane))))
    reads = [term for term in live if term.op is Op.INDEX and term.operands[0] in parts]
    replacements = {read: element(*read.operands) for read in reads}
    for read in reads:  # one in the instant of the loading has looked through all its writes
        if (found := contents.get(read.operands[0])) and not is_literal(index := read.operands[1]):
            loaded = builder.choose(found.last_write.operands[1], builder.element(found.table, index), read)
            replacements |= dict.fromkeys(builder.known_element(found.last_write, index), loaded)
    builder.rewrite(flow, replacements)


class _Contents(NamedTuple):
    table: Term
    last_write: Term
    state: StateElement  # with a fill in place of the writes


def _initial_contents(builder: TermBuilder, held: Term, state: StateElement) -> _Contents | None:
    """If an array's first writes give each element a constant, all at once, and nothing else fills it."""
    changes = changes_of(state.next)[1:]
    loading, later = changes[: held.type.length], changes[held.type.length :]
    if len(loading) < held.type.length or fills_of(held, state) != []:
        return None
    for position, write in enumerate(loading):
        _, condition, index, value = write.operands
        if condition is not loading[0].operands[1] or index is not builder.number(position) or not is_literal(value):
            return None
    following = builder.choose(condition, builder.zero(held.type), held)
    for write in later:
        following = builder.write(following, *write.operands[1:])
    table = builder.table([write.operands[3] for write in loading])
    return _Contents(table, loading[-1], state._replace(next=following))


def spread_arrays(context: PassContext) -> None:
    """Gives an array that can be no memory the logic of one element, which stands for them all.

    next a = choose(c, b, a)    becomes    next a = each(k, choose(c, b[k], a[k]))
    """
    flow, builder = context.flow, context.builder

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
    is_long = is_large(held) and held.type.length >= SHORTEST_MEMORY and held.type.element != BOOLEAN
    return is_long and writes <= MOST_WRITE_PORTS and bool(fills_of(held, state))


def _split(
    builder: TermBuilder, held: Term, state: StateElement, states: dict[Term, StateElement]
) -> tuple[Term, Term, Term]:
    """Adds the three state elements, and gives what a read needs: the memory, the flags and the value of the fill."""
    cell, (initial, following, domain) = held.owner, state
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
    return (*parts[:2], zero) if set(fills_of(held, state) or ()) == {zero} else parts
