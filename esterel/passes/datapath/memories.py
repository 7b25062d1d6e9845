"""The passes that choose what each array becomes.

An array that is only ever changed an element at a time is a memory: its next value is a chain of WRITEs. In an array
of bits the chain may also hold fills. Any other array is a row of registers, and its next value is an EACH.
"""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, StateElement, Term, within_instant
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, array, sized
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import possible_ones
from esterel.passes.datapath.liveness import Arms
from esterel.passes.datapath.multiplexers import MultiplexerMaker
from esterel.passes.datapath.registers import whole_next
from esterel.support.graphs import cone

SHORTEST_MEMORY = 32  # elements; for fewer, a block of RAM and its flags would save little
MOST_BITS_IN_REGISTERS = 256  # more are worth a block of RAM
MOST_WRITE_PORTS = 4  # with more, synthesis builds the memory of flip-flops anyway
LONGEST_VECTOR = 1 << 16  # that every Verilog tool must take


def split_arrays(context: PassContext) -> None:
    """Keeps a long array in a memory although it is also filled as a whole, which no memory can do in one cycle.

    a := v        becomes    a_fill := v;  a_written := false
    a[i] := v     becomes    a[i] := v;  a_written[i] := true
    a[i]          becomes    choose(a_written[i], a[i], a_fill)
    """
    flow, builder = context.flow, context.builder
    live = flow.live() if any(held.type.element for held in flow.states) else []
    arrays = [held for held in live if held in flow.states and held.type.element]
    copied = {source for held in arrays for source in cone([flow.states[held].next], _arrays) if source is not held}
    gaining = [held for held in arrays if held not in copied and _gains(held, flow.states[held])]
    parts = {held: _split(builder, held, flow.states) for held in gaining}

    def element(held: Term, index: Term) -> Term:
        words, flags, filler = parts[held]
        return builder.choose(builder.element(flags, index), builder.element(words, index), filler)

    for held in parts:
        lane = builder.distinct(sized(0, held.type.length - 1), Form.LANE)
        context.claim(None, held, builder.make(held.type, Form.EACH, (lane, element(held, lane))))
    reads = [term for term in live if term.op is Op.INDEX and term.operands[0] in parts]
    builder.rewrite(flow, {read: element(*read.operands) for read in reads})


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


def is_large(held: Term) -> bool:
    element = held.type.element
    return element is not None and held.type.length * element.width > MOST_BITS_IN_REGISTERS


def _gains(held: Term, state: StateElement) -> bool:
    writes = sum(change.op is Form.WRITE for change in changes_of(state.next))
    is_long = is_large(held) and held.type.length >= SHORTEST_MEMORY and held.type.element != BOOLEAN
    return is_long and writes <= MOST_WRITE_PORTS and bool(fills_of(held, state))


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


# Ports


def arrays_and_reads(flow: Dataflow) -> dict[Term, list[Term]]:
    terms = flow.live()
    reads: dict[Term, list[Term]] = {held: [] for held in terms if held in flow.states and held.type.element}
    for term in terms:
        if term.op is Op.INDEX and term.operands[0] in reads:
            reads[term.operands[0]].append(term)
    return reads


class _WritePort(NamedTuple):
    enable: Term
    indices: Arms
    values: Arms


def share_write_ports(context: PassContext) -> None:
    """Writes that never meet, or that go to one element, share a port.

    write(write(m, a, i, u), b, j, v)    becomes    write(m, a or b, choose(b, j, i), choose(b, v, u))
    """
    flow = context.flow
    if arrays := [held for held in arrays_and_reads(flow) if len(changes_of(flow.states[held].next)) > 2]:
        maker = MultiplexerMaker(context)
        states = {held: flow.states[held]._replace(next=_with_shared_writes(context, maker, held)) for held in arrays}
        flow.states |= states


def share_read_ports(context: PassContext) -> None:
    """Reads that never matter in the same instant share a port.

    choose(c, m[i], m[j])    becomes    m[choose(c, i, j)]
    """
    flow, arrays = context.flow, arrays_and_reads(context.flow)
    if all(len(reads) < 2 for reads in arrays.values()):
        return
    maker, every_read = MultiplexerMaker(context), {read for reads in arrays.values() for read in reads}
    replacements: dict[Term, Term] = {}
    for held, reads in arrays.items():
        # A port whose address came from a read might end up waiting for itself.
        simple = [read for read in reads if every_read.isdisjoint(within_instant(read.operands[1:]))]
        for group in _read_groups(maker, [read for read in simple if not is_literal(read.operands[1])]):
            addresses = maker.joined((read.operands[1], maker.liveness.care[read]) for read in group)
            port = context.builder.distinct(
                group[0].type, Op.INDEX, (held, maker.multiplexer(addresses, group[0].number))
            )
            replacements |= dict.fromkeys(group, port)
    context.builder.rewrite(flow, replacements)


def _with_shared_writes(context: PassContext, maker: MultiplexerMaker, held: Term) -> Term:
    builder, liveness, manager = context.builder, maker.liveness, maker.liveness.manager
    value, *changes = changes_of(context.flow.states[held].next)
    port: _WritePort | None = None
    for change in [*changes, None]:
        if change and change.op is Form.WRITE:
            _, enable, index, element = change.operands
            when = liveness.function(enable)
            if port and (list(port.indices) == [index] or liveness.exclude(liveness.function(port.enable), when)):
                indices, values = ([(t, manager.and_(c, ~when)) for t, c in arms.items()] for arms in port[1:])
                merged = maker.joined([*indices, (index, when)]), maker.joined([*values, (element, when)])
                port = _WritePort(builder.any_of([port.enable, enable]), *merged)
                continue
        if port:
            value = builder.write(value, port.enable, maker.multiplexer(port.indices), maker.multiplexer(port.values))
        port = _WritePort(enable, {index: when}, {element: when}) if change and change.op is Form.WRITE else None
        if change and not port:
            value = builder.choose(change.operands[0], change.operands[1], value)
    return value


def _read_groups(maker: MultiplexerMaker, reads: list[Term]) -> list[list[Term]]:
    care, groups = maker.liveness.care, list[list[Term]]()
    for read in reads:
        for group in groups:
            if all(maker.can_select(care[read], care[other], group[0].number) for other in group):
                group.append(read)
                break
        else:
            groups.append([read])
    return [group for group in groups if len(group) > 1]


def registered_reads(flow: Dataflow) -> dict[Term, Term]:
    """Those that go nowhere but into one register, which otherwise only holds or takes a constant.

    That register is the output of a block of RAM.
    """
    terms = flow.live()
    readers = Counter([*flow.observed(), *[flow.states[term].next for term in terms if term in flow.states]])
    readers.update(operand for term in terms for operand in term.operands)

    def arms(term: Term) -> tuple[Term, ...]:
        return term.operands[1:] if term.op is Op.CHOOSE and readers[term] == 1 else ()

    found = {}
    for held in filter(flow.states.__contains__, terms):
        loads = [term for term in cone([flow.states[held].next], arms) if not arms(term) and term is not held]
        data = [term for term in loads if not is_literal(term)]
        if len(data) == 1 and len(loads) <= 2 and data[0].op is Op.INDEX and readers[data[0]] == 1:
            found[data[0]] = held
    return found


def register_reads(context: PassContext) -> None:
    """A block of RAM answers a cycle late. So where the address comes from registers, it is sent a cycle early.

    m[a]    becomes    choose(hit, written, q),  with    next q = m[next a],  next hit = a write goes to next a
    """
    flow, builder = context.flow, context.builder
    arrays = {held: reads for held, reads in arrays_and_reads(flow).items() if is_large(held)}
    direct, replacements = registered_reads(flow) if arrays else {}, {}
    for held, reads in arrays.items():
        write, cell, late = flow.states[held].next, held.owner, [read for read in reads if read not in direct]
        logic = within_instant([read.operands[1] for read in late])
        is_plain = write.op is Form.WRITE and write.operands[0] is held and fills_of(held, flow.states[held]) == []
        if not late or not is_plain or write.detail or any(part.op in _NOT_KNOWN_EARLY for part in logic):
            continue
        following = {part: whole_next(flow, builder, part) for part in logic if part in flow.states}
        _, enable, index, value = write.operands
        enable = builder.all_of([enable, flow.enables[flow.states[held].domain]])
        assert isinstance(cell, Cell)
        for read in late:
            address = builder.substituted(read.operands[1], following)
            early = builder.distinct(read.type, Op.INDEX, (held, address))
            nexts = {"hit": builder.all_of([enable, builder.equal(index, address)]), "written": value, "read": early}
            registers = [
                builder.register(f"{cell.name}_{role}", BOOLEAN if role == "hit" else read.type, cell.place)
                for role in nexts
            ]
            flow.states |= {
                register: StateElement(None, term) for register, term in zip(registers, nexts.values(), strict=True)
            }
            replacements[read] = builder.choose(*registers)
            context.claim(None, read, replacements[read])
        flow.collision_free += (held,) * (late == reads)
    builder.rewrite(flow, replacements)


_NOT_KNOWN_EARLY = (Form.PRESENT, Form.PORT, Form.CALL, Op.INDEX)


def enable_bytes(context: PassContext) -> None:
    """A write that leaves part of an element as it was becomes a write of the other parts, and needs no read.

    m[i] := m[i] & 0xFF00 | v    becomes    m[i][0..7] := v
    """
    flow, builder, states = context.flow, context.builder, {}
    for held in arrays_and_reads(flow):
        write = flow.states[held].next
        if write.op is not Form.WRITE or write.operands[0] is not held or fills_of(held, flow.states[held]) != []:
            continue
        _, enable, index, value = write.operands
        logic, old = within_instant([value]), builder.element(held, index)
        masks = [term.operands[1].integer for term in logic if term.op is Op.BIT_AND and is_literal(term.operands[1])]
        if old in logic and masks:
            maker, width = MultiplexerMaker(context), old.type.width
            edges = [bit for bit in range(1, width) if any((mask ^ mask << 1) >> bit & 1 for mask in masks)]
            following, writing = held, maker.liveness.function(enable)
            for low, end in pairwise([0, *edges, width]):
                arms = maker.liveness.arms(_field_through(builder, logic, low, end - low), writing, None)
                arms.pop(builder.field(old, low, end - low), None)
                if arms:
                    changing = maker.liveness.manager.any_of(arms.values())
                    operands = following, maker.select(changing, ~changing), index, maker.multiplexer(arms)
                    following = builder.make(held.type, Form.WRITE, operands, (low, end - low))
            if old not in within_instant([following]):
                states[held] = flow.states[held]._replace(next=following)
    flow.states |= states


def _field_through(builder: TermBuilder, logic: list[Term], low: int, width: int) -> Term:
    """Some bits of the last of these terms, taken from as far back as masks and multiplexers allow."""
    ones, fields = (1 << width) - 1, dict[Term, Term]()
    for term in logic:
        if not term.type.is_whole:
            continue
        parts = [fields[operand] for operand in term.operands if operand in fields]
        if not possible_ones(term) >> low & ones:
            fields[term] = builder.number(0)
        elif term.op is Op.CHOOSE:
            fields[term] = builder.choose(term.operands[0], *parts)
        elif low + width > term.type.width or term.op not in (Op.BIT_AND, Op.BIT_OR, Op.WRAP):
            fields[term] = builder.field(term, low, width)
        elif term.op is Op.WRAP or term.op is Op.BIT_AND and parts[1] is builder.number(ones):
            fields[term] = parts[0]
        else:
            fields[term] = builder.apply(sized(0, ones), term.op, *parts)
    return fields[logic[-1]]


def rule_out_collisions(context: PassContext) -> None:
    """Finds the memories in which no read matters in a cycle of a write. Synthesis then adds no logic for that case."""
    flow, arrays = (
        context.flow,
        {held: reads for held, reads in arrays_and_reads(context.flow).items() if is_large(held)},
    )
    direct = registered_reads(flow) if arrays else {}
    for held, reads in arrays.items():
        if held not in flow.collision_free and direct.keys() >= set(reads) and fills_of(held, flow.states[held]) == []:
            liveness = context.liveness()
            writes = [liveness.function(write.operands[1]) for write in changes_of(flow.states[held].next)[1:]]
            if all(liveness.exclude(liveness.care[read], write) for read in reads for write in writes):
                flow.collision_free += (held,)
