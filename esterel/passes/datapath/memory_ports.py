"""The passes that give a memory, or a table of constants, the ports of a block of RAM."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Form, StateElement, Term, within_instant
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, sized
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import is_large, possible_ones, reader_counts
from esterel.passes.datapath.liveness import Arms
from esterel.passes.datapath.memories import changes_of, fills_of
from esterel.passes.datapath.memory_reads import arrays_and_reads, loaded_through, registered_reads, tables_and_reads
from esterel.passes.datapath.multiplexers import MultiplexerMaker
from esterel.passes.datapath.registers import computed_early, whole_next
from esterel.support.graphs import cone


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
    flow, arrays = context.flow, arrays_and_reads(context.flow) | tables_and_reads(context.flow)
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


def register_reads(context: PassContext) -> None:
    """A block of RAM answers a cycle late. So where the address comes from registers, it is sent a cycle early.

    m[a]    becomes    choose(hit, written, q),  with    next q = m[next a],  next hit = a write goes to next a
    """
    flow, builder = context.flow, context.builder
    arrays = {held: reads for held, reads in arrays_and_reads(flow).items() if is_large(held)}
    tables = tables_and_reads(flow)
    direct, replacements = registered_reads(flow) if arrays or tables else {}, {}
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
    for read in [read for reads in tables.values() for read in reads if read not in direct]:
        if not any(part.op in _NOT_KNOWN_EARLY for part in within_instant(read.operands[1:])):
            replacements[read] = register = builder.register(
                "looked_up", read.type, flow.circuit.program.place, hidden=True
            )
            flow.states[register] = StateElement(*computed_early(flow, builder, read)[0])
            context.claim(None, read, register)
    builder.rewrite(flow, replacements)


def park_reads(context: PassContext) -> None:
    """A block of RAM has the register of its answer to itself. So a variable that has other inputs takes it later.

    next x = choose(c, m[i], v)    becomes    x = choose(fresh, q, own)
                                   with       next q = m[i],  next fresh = c,  next own = v
    """
    flow, builder = context.flow, context.builder
    arrays = arrays_and_reads(flow) | tables_and_reads(flow)
    waiting = [read for array, reads in arrays.items() if is_large(array) for read in reads]
    if not waiting:
        return
    readers, direct = reader_counts(flow), registered_reads(flow)
    ports = set(within_instant([term for signal, term in flow.values.items() if signal.registered]))
    trees: dict[Term, list[Term]] = {}  # of the multiplexers that load each register
    for held in flow.live():
        if held in flow.states and held.type.is_whole and held not in ports:
            trees[held] = cone([flow.states[held].next], lambda term: loaded_through(term, readers))
    arms = [arm for tree in trees.values() for term in tree for arm in loaded_through(term, readers)]
    uses = Counter([*arms, *[flow.states[held].next for held in trees]])
    views: dict[Term, Term] = {}
    for read in [read for read in waiting if read not in direct and uses[read] == readers[read]]:
        takers = [held for held, tree in trees.items() if read in tree]
        if len(domains := {flow.states[held].domain for held in takers}) > 1:
            continue
        place, whens = flow.circuit.program.place, [_is_loaded(builder, trees[held], read) for held in takers]
        answer = builder.register("answer", read.type, place, hidden=True)
        parked = builder.distinct(read.type, Op.INDEX, read.operands)
        flow.states[answer] = StateElement(None, builder.choose(builder.any_of(whens), parked, answer), *domains)
        for held, when in zip(takers, whens, strict=True):
            (initial, _, domain), cell = flow.states[held], held.owner
            assert isinstance(cell, Cell)
            fresh = builder.register(f"{cell.name}_fresh", BOOLEAN, cell.place, hidden=True)
            flow.states[fresh] = StateElement(initial and builder.false, when, domain)
            if held not in views:
                views[held] = builder.register(cell.name, held.type, cell.place, cell.hidden)
                flow.states[views[held]] = flow.states[held]
            views[held] = builder.choose(fresh, builder.wrap(answer, held.type), views[held])
        views[read] = builder.zero(read.type)  # any value will do, since the variable's own register is passed over
    for held in filter(flow.states.__contains__, views) if context.proving else ():
        context.recodes(held, held, views[held])
    builder.rewrite(flow, views)


def _is_loaded(builder: TermBuilder, tree: list[Term], leaf: Term) -> Term:
    """When the last of these multiplexers gives the leaf."""
    whens: dict[Term, Term] = {}
    for term in tree:
        arms = [whens[arm] for arm in term.operands[1:] if arm in whens] if term.op is Op.CHOOSE else []
        whens[term] = (
            builder.choose(term.operands[0], *arms) if len(arms) == 2 else builder.literal(BOOLEAN, term is leaf)
        )
    return whens[tree[-1]]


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
        logic = within_instant([value])
        olds = [term for term in logic if term.op is Op.INDEX and term.operands[0] is held]
        masks = [term.operands[1].integer for term in logic if term.op is Op.BIT_AND and is_literal(term.operands[1])]
        if olds and masks:
            maker, width = MultiplexerMaker(context), olds[0].type.width
            liveness, manager = maker.liveness, maker.liveness.manager
            edges = [bit for bit in range(1, width) if any((mask ^ mask << 1) >> bit & 1 for mask in masks)]
            following, writing = held, liveness.function(enable)
            addresses = liveness.arms(index, writing, None) | {index: writing}
            for low, end in pairwise([0, *edges, width]):
                arms = liveness.arms(_field_through(builder, logic, low, end - low), writing, None)
                for old in olds:
                    kept, is_same = builder.field(old, low, end - low), addresses.get(old.operands[1], manager.false)
                    if kept in arms and liveness.exclude(arms[kept], ~is_same):
                        del arms[kept]
                if arms:
                    changing = manager.any_of(arms.values())
                    operands = following, maker.select(changing, ~changing), index, maker.multiplexer(arms)
                    following = builder.make(held.type, Form.WRITE, operands, (low, end - low))
            if set(olds).isdisjoint(within_instant([following])):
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
