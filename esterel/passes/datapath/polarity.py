"""Saves the inverters of differences and comparisons. A carry chain has none, but any other table inverts for free."""

from __future__ import annotations

from collections import defaultdict

from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Form, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.ranges import exact_range
from esterel.ir.types import MAX_WIDTH, of_width, sized
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import BITWISE, is_wiring, pins_of
from esterel.passes.datapath.memory_reads import registered_reads

NARROWEST = 4  # bits


def invert_operands(context: PassContext) -> None:
    """A chain adds `a + ~b + 1` or `~a + b`, whichever needs no inverter. For that, a register may be inverted.

    a < b    becomes    ~a + b >= 0        a - b    becomes    ~(~a + b)        $x    becomes    ~$not_x
    """
    flow, builder = context.flow, context.builder
    if not any(map(_subtracts, flow.live())):
        return
    stored = {held: _inverse_register(builder, held) for held in _worth_inverting(context)}
    reads = {held: builder.wrap(_inverse(builder, new), held.type) for held, new in stored.items()}

    def is_free(term: Term) -> bool:
        return _source(term) in stored or _is_computed(_source(term))

    def rule(term: Term, images: dict[Term, Term]) -> Term | None:
        if term in reads or len(term.operands) != 2 or not term.operands[0].type.is_whole:
            return reads.get(term)
        (first, second), (a, b) = term.operands, [images[operand] for operand in term.operands]
        bits = of_width(term.type.width, term.type.signed)
        if term.op in (Op.ADD, Op.SUB) and (
            first in stored and not _subtracts(term) or _subtracts(term) and is_free(first) and not is_free(second)
        ):
            total = builder.apply(bits, Op.SUB if term.op is Op.ADD else Op.ADD, _inverse(builder, a), b)
            return builder.wrap(builder.apply(bits, Op.BIT_NOT, total), term.type)
        exact = exact_range(Op.SUB, a.type, b.type)
        if term.op is not Op.LT or not _subtracts(term) or not exact or exact.width > MAX_WIDTH:
            return None
        if is_free(first) and not is_free(second):
            gap = builder.apply(sized(~exact.high, ~exact.low), Op.ADD, _inverse(builder, a), b)
            return builder.negation(_sign(builder, gap))
        return _sign(builder, builder.apply(exact, Op.SUB, a, b))

    images, states = context.transform(rule), {}
    for held, new in stored.items():
        initial, following, domain = flow.states[held]
        loads = _inverted_arms(builder, images[following], reads[held], new)
        states[new] = flow.states[held]._replace(
            initial=initial and builder.wrap(_inverse(builder, initial), new.type), next=loads
        )
        context.recodes(held, held, reads[held])
    context.install(images, states)


def _sign(builder: TermBuilder, term: Term) -> Term:
    return builder.bit(term, term.type.width - 1) if term.type.signed else builder.false


def _subtracts(term: Term) -> bool:
    wide = [each.type.is_whole and each.type.width >= NARROWEST and not is_literal(each) for each in term.operands]
    return term.op in (Op.SUB, Op.LT) and all(wide)


def _source(term: Term) -> Term:
    """Where its bits are made."""
    while term.operands and is_wiring(term) and term.op in (Op.WRAP, Op.SHIFT_LEFT, Op.SHIFT_RIGHT):
        term = term.operands[0]
    return term


def _is_computed(term: Term) -> bool:
    """Does it come out of tables?"""
    return term.op is Op.BIT_NOT or not is_wiring(term) and term.op is not Op.INDEX


def _inverse(builder: TermBuilder, term: Term) -> Term:
    """-1 - term."""
    return builder.apply(of_width(term.type.width + (not term.type.signed), True), Op.BIT_NOT, term)


def _inverse_register(builder: TermBuilder, held: Term) -> Term:
    cell = held.owner
    assert isinstance(cell, Cell)
    return builder.register(f"not_{cell.name}", of_width(held.type.width, held.type.signed), cell.place, cell.hidden)


def _inverted_arms(builder: TermBuilder, following: Term, read: Term, new: Term) -> Term:
    """The inversion goes inside the multiplexers of the enable and the reset."""
    if following is read:
        return new
    if following.op is Op.CHOOSE and any(arm is read or is_literal(arm) for arm in following.operands[1:]):
        return builder.choose(
            following.operands[0], *[_inverted_arms(builder, a, read, new) for a in following.operands[1:]]
        )
    return builder.wrap(_inverse(builder, following), new.type)


def _worth_inverting(context: PassContext) -> list[Term]:
    """Those that then need no inverter, or only one that comes before no chain."""
    flow, terms = context.flow, context.flow.live()
    readers: dict[Term, list[Term]] = defaultdict(list)
    for term in terms:
        for operand in term.operands if _source(term) is term else ():
            readers[_source(operand)].append(term)
    fixed = {*registered_reads(flow).values(), *[_source(t) for signal, t in flow.values.items() if signal.registered]}
    copied = {_source(pins_of(held, flow.states[held].next).data) for held in terms if held in flow.states}
    copied |= set(map(_source, flow.values.values()))
    chosen: list[Term] = []
    for chain in filter(_subtracts, terms):
        sources = [_source(operand) for operand in chain.operands]
        shares_inverter = sum(map(_subtracts, readers[sources[1]])) > 1
        if shares_inverter or any(_is_computed(source) or source in chosen for source in sources):
            continue
        inverters = {}
        for held in [source for source in sources if source.op is Form.HELD and source not in fixed]:
            if all(reader is chain or _absorbs(reader, held) for reader in readers[held]):
                load = _source(pins_of(held, flow.states[held].next).data)
                inverters[held] = (held in copied) + (not _is_computed(load))
        best = min(inverters, key=inverters.__getitem__, default=None)
        chosen += [best] if best and inverters[best] <= 1 else []
    return chosen


def _absorbs(reader: Term, held: Term) -> bool:
    """Is it no dearer with the register inverted? A step by constants can go the other way."""
    if reader.op in (Op.ADD, Op.SUB):
        step = reader.operands[1]
        return reader.operands[0] is held and all(
            map(is_literal, step.operands[1:] if step.op is Op.CHOOSE else [step])
        )
    return reader.op in (Op.CHOOSE, Op.EQ, *BITWISE) or reader.op is Op.LT and any(map(is_literal, reader.operands))
