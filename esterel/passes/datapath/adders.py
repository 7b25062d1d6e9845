"""Gives the sums that feed one multiplexer one adder between them."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Term
from esterel.ir.operators import Op
from esterel.ir.ranges import exact_range, hull
from esterel.ir.types import Type, of_width, sized
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import MULTIPLEXER_DELAY, Arrivals, path_ends
from esterel.passes.datapath.liveness import Arms
from esterel.passes.datapath.multiplexers import MultiplexerMaker, rebuild_multiplexers


class _Sum(NamedTuple):
    """`left + right`, or if it `subtracts`, `left + ~right + 1`. It is right in its low `width` bits.

    With a `mask` that is 0 or -1, it is `(left + right) ^ mask`.
    """

    term: Term
    condition: Bdd
    left: Term
    right: Term
    subtracts: bool
    width: int
    mask: Term | None = None


EXACT = 1 << 16  # as a width


def share_adders(context: PassContext) -> None:
    """Except for area, only where that makes the longest path no longer.

    choose(c, x + y, x - y)    becomes    x + choose(c, y, ~y) + choose(c, 0, 1)
    choose(c, x + 1, x - 1)    becomes    x + choose(c, 1, -1)
    """
    builder, arrivals = context.builder, Arrivals()
    if not (choices := _choices_of_sums(context.flow.live())):
        return
    longest = arrivals.latest(path_ends(context.flow, with_pins=False))
    allowed = {"area": float("inf"), "speed": longest - 2 * MULTIPLEXER_DELAY}.get(context.level, longest)

    def shared(maker: MultiplexerMaker, arms: Arms, before: int) -> Arms:
        arms, found = dict(arms), []
        for group in _groups(maker, builder, arms):
            total = _one_adder(maker, builder, group, before)
            if arrivals[total] <= max(allowed, arrivals.latest([each.term for each in group])):
                found.append((total, maker.liveness.manager.any_of([arms.pop(each.term) for each in group])))
        return maker.joined([*found, *maker.imaged(arms, before).items()])

    rebuild_multiplexers(context, shared, choices)


def _choices_of_sums(terms: list[Term]) -> set[Term]:
    sums: dict[Term, set[Term]] = {}
    for term in terms:
        through = term.operands if term.op in (Op.CHOOSE, Op.WRAP, Op.BIT_XOR) else ()
        sums[term] = {term} if term.op in (Op.ADD, Op.SUB) else set().union(*[sums[each] for each in through])
    return {term for term in terms if len(sums[term]) > 1}


def _groups(maker: MultiplexerMaker, builder: TermBuilder, arms: Arms) -> list[list[_Sum]]:
    """Sums with an operand in common save a table a bit.

    Differences save one anyway, since a multiplexer inverts freely, and so do sums with constants, which need none.
    """
    by_operand: dict[Term, list[_Sum]] = defaultdict(list)
    for term, condition in arms.items():
        if each := _as_sum(maker, builder, term, condition):
            swaps = not each.subtracts and each.right in by_operand and each.left not in by_operand
            each = each._replace(left=each.right, right=each.left) if swaps else each
            by_operand[each.left].append(each)
    alone = [group[0] for group in by_operand.values() if len(group) == 1]
    differences = [each for each in alone if each.subtracts]
    steps = [each for each in alone if not each.subtracts and (is_literal(each.right) or each.right.type.width == 1)]
    groups = [group for group in (*by_operand.values(), differences, steps) if len(group) > 1]
    return [group for group in groups if all(each.width >= _type(group).width for each in group)]


def _as_sum(maker: MultiplexerMaker, builder: TermBuilder, term: Term, condition: Bdd) -> _Sum | None:
    """Only if nothing else reads it."""
    inner = term.operands[0] if term.op is Op.WRAP else term
    if any(len(maker.liveness.readers[each]) > 1 for each in (term, inner)):
        return None
    if inner.op is Op.BIT_XOR:
        mask, total = sorted(inner.operands, key=lambda each: each.type != sized(-1, 0))
        found = _as_sum(maker, builder, total, condition) if mask.type == sized(-1, 0) else None
        if not found or found.mask or total.type.width < inner.type.width:
            return None
        return found._replace(term=term, width=min(found.width, term.type.width, inner.type.width), mask=mask)
    if inner.op not in (Op.ADD, Op.SUB):
        return None
    left, right = inner.operands
    exact = exact_range(inner.op, left.type, right.type)
    width = min([each.type.width for each in (term, inner) if not (exact and each.type.holds(exact))], default=EXACT)
    if inner.op is Op.SUB and is_literal(right):
        return _Sum(term, condition, left, builder.number(-right.integer), False, width)
    return _Sum(term, condition, left, right, inner.op is Op.SUB, width)


def _type(group: list[_Sum]) -> Type:
    return hull(*[each.term.type for each in group])


def _one_adder(maker: MultiplexerMaker, builder: TermBuilder, group: list[_Sum], before: int) -> Term:
    type_ = _type(group)
    bits = of_width(type_.width, type_.signed)
    lefts, rights, carries, masks = (list[tuple[Term, Bdd]]() for _ in range(4))
    for each in group:
        lefts += maker.imaged(maker.liveness.arms(each.left, each.condition), before).items()
        for right, condition in maker.imaged({each.right: each.condition}, before).items():
            inverse = builder.apply(of_width(right.type.width + 1, True), Op.BIT_NOT, right)
            rights.append((inverse if each.subtracts else right, condition))
        carries.append((builder.number(int(each.subtracts)), each.condition))
        masks += maker.imaged({each.mask or builder.number(0): each.condition}, before).items()
    left, right, carry, mask = (maker.multiplexer(maker.joined(a), before) for a in (lefts, rights, carries, masks))
    total = builder.apply(bits, Op.ADD, builder.apply(bits, Op.ADD, left, right), carry)
    return builder.wrap(builder.apply(bits, Op.BIT_XOR, total, mask), type_)
