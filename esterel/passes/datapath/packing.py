"""Shapes multiplexers so that they fill the four inputs of look-up tables, in ways that synthesis does not find."""

from __future__ import annotations

from collections import defaultdict

from esterel.ir.dataflow.builder import TermBuilder, is_literal, offset_of
from esterel.ir.dataflow.terms import Form, Term
from esterel.ir.operators import Op
from esterel.ir.ranges import hull
from esterel.ir.types import of_width
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import BITWISE, Arrivals, delay, is_large, path_ends, reader_counts
from esterel.passes.datapath.liveness import Arms
from esterel.passes.datapath.multiplexers import MultiplexerMaker, rebuild_multiplexers

NARROWEST = 4  # bits; for fewer, the selects cost what the form saves
FEWEST_CHAINED, MOST_CHAINED = 4, 16  # inputs


def fold_loads(context: PassContext) -> None:
    """Lets a counter that is also loaded take one table a bit, and not two.

    The table of a sum reads the carry and both operands, so it lacks an input for a multiplexer. Where an operand is
    constant, the select can take its place, as the sum is of no use while it says to load:

    choose(load, v, x + 1)    becomes    choose(load, v, x + choose(load, -1, 1))
    """
    flow, builder, arrivals = context.flow, context.builder, Arrivals()
    if context.level == "speed" and not context.variant:
        return
    readers, ends = reader_counts(flow), path_ends(flow)
    longest, remaining = arrivals.longest(ends), arrivals.remaining(flow.live(), ends)

    def rule(term: Term, images: dict[Term, Term]) -> Term | None:
        for side in (1, 2) if term.op is Op.CHOOSE and term in remaining else ():
            total, other = term.operands[side], term.operands[3 - side]
            if (offset := offset_of(total)) and total.type.width >= NARROWEST and not is_literal(other):
                inner = total.operands[0] if total.op is Op.WRAP else total
                late = arrivals[term.operands[0]] + delay(inner, offset[0]) + remaining[term]
                in_time = late <= longest or context.level == "area"
                if in_time and readers[total] == readers[inner] == 1 and other is not offset[0]:
                    select, bits = images[term.operands[0]], of_width(total.type.width, total.type.signed)
                    idle = builder.number(-1 if offset[1] > 0 else offset[1] & -offset[1] & ~1)
                    step = builder.choose(select, *[builder.number(offset[1]), idle][:: 1 if side == 1 else -1])
                    folded = builder.wrap(builder.apply(bits, Op.ADD, images[offset[0]], step), total.type)
                    return builder.choose(select, *[folded, images[other]][:: 1 if side == 1 else -1])
        return None

    context.install(context.transform(rule))


def chain_multiplexers(context: PassContext) -> None:
    """For area, a multiplexer takes two inputs in each table, and not one and a half.

    The first table gives one of its pair, or else says which of a later pair is wanted. Each later one passes that on,
    or uses it to choose. Bitwise operations on the same two words fit into one table, so they count as one input.
    """
    builder = context.builder
    if context.level != "area":
        return

    def chained(maker: MultiplexerMaker, arms: Arms, before: int) -> Arms:
        arms, manager = maker.imaged(arms, before), maker.liveness.manager
        groups: dict[object, Arms] = defaultdict(dict)
        for term, condition in arms.items():
            if not is_literal(term) and term.type.is_whole and term.type.width >= NARROWEST:
                groups[frozenset(term.operands) if term.op in BITWISE else term][term] = condition
        if not FEWEST_CHAINED <= len(groups) <= MOST_CHAINED:
            return arms
        inputs = [maker.multiplexer(group, before) for group in groups.values()]
        whens = [manager.any_of([arms.pop(term) for term in group]) for group in groups.values()]
        paired = len(inputs) & ~1

        def among(chosen: range, end: int = paired) -> Term:
            on, off = [manager.any_of([whens[n] for n in range(end) if (n in chosen) == way]) for way in (True, False)]
            return maker.select(on, off, before)

        pairs = [among(range(first, first + 2)) for first in range(0, paired, 2)]
        value = _chain(builder, inputs[:paired], among(range(1, paired, 2)), pairs)
        if paired < len(inputs):
            value = builder.choose(among(range(paired, paired + 1), paired + 1), inputs[-1], value)
        return maker.joined([(value, manager.any_of(whens)), *arms.items()])

    def rule(term: Term, images: dict[Term, Term]) -> Term | None:
        if term.op is not Op.INDEX or not term.type.is_whole or term.type.width < NARROWEST:
            return None
        array, index = term.operands[0], images[term.operands[1]]
        length = array.type.length
        is_small = array.op is Form.HELD and not is_large(array) and FEWEST_CHAINED <= length <= MOST_CHAINED
        if not is_small or length.bit_count() > 1 or is_literal(index):
            return None
        index = builder.wrap(index, of_width(length.bit_length() - 1, False))
        if index.type.width < length.bit_length() - 1:
            return None
        high = builder.field(index, 1, index.type.width - 1)
        elements = [builder.element(array, builder.number(n)) for n in range(length)]
        pairs = [builder.equal(high, builder.number(n)) for n in range(length // 2)]
        return builder.wrap(_chain(builder, elements, builder.bit(index, 0), pairs), term.type)

    rebuild_multiplexers(context, chained)
    context.install(context.transform(rule))


def _chain(builder: TermBuilder, inputs: list[Term], is_odd: Term, pairs: list[Term]) -> Term:
    """`pairs` has a select for each two inputs."""
    type_ = hull(*[term.type for term in inputs])
    bits = of_width(type_.width, type_.signed)
    odd_mask = builder.choose(is_odd, builder.number(-1), builder.number(0))
    value = builder.choose(pairs[0], builder.choose(is_odd, inputs[1], inputs[0]), odd_mask)
    for select, even, odd in zip(pairs[1:], inputs[2::2], inputs[3::2], strict=True):
        value = builder.wrap(value, bits)
        inverse = builder.apply(bits, Op.BIT_NOT, value)
        sides = builder.apply(bits, Op.BIT_AND, odd, value), builder.apply(bits, Op.BIT_AND, even, inverse)
        value = builder.choose(select, builder.apply(bits, Op.BIT_OR, *sides), value)
    return builder.wrap(value, type_)
