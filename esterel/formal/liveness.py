"""Liveness as safety: can something stay `pending` for ever, while each `fair` literal holds again and again?"""

from __future__ import annotations

from collections.abc import Sequence

from esterel.formal.blasting import Operand
from esterel.formal.product import Product
from esterel.formal.scheduler import Question
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, sized
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal

ROUNDS = sized(0, (1 << 48) - 1)  # more than any timers can last
AGE_BITS = 22


def liveness_question(product: Product, pending: Literal, fair: Sequence[Literal]) -> Question:
    """It can if a run comes back to an earlier state, pending all the way and having been fair in between.

    A new input saves the state, and the event is that the next state equals it (Biere, Artho and Schuppan 2002).
    """
    aig = product.aig
    cone = aig.influence([pending, *fair, product.permitted, product.failing])
    latches = [2 * node for node in cone if 2 * node in aig.nexts]
    saves = aig.or_(aig.input(), aig.and_(aig.input(), _at_powers_of_two(aig, pending)))
    was_looping = aig.latch()
    aig.connect(was_looping, looping := aig.and_(pending, aig.or_(saves, was_looping)))
    saved = [aig.latch() for _ in latches]
    for copy, bit in zip(saved, words.choose(aig, saves, latches, saved), strict=True):
        aig.connect(copy, aig.and_(looping, bit))
    product.copies.update(zip(saved, latches, strict=True))
    returns = words.equal(aig, [aig.nexts[latch] for latch in latches], [aig.nexts[copy] for copy in saved])
    seen = [aig.latch() for _ in fair]
    for latch, literal in zip(seen, fair, strict=True):
        aig.connect(latch, aig.or_(literal, aig.and_(latch, saves ^ 1)))
    closes = aig.all_of([looping, returns, *[aig.nexts[latch] for latch in seen]])
    return Question(closes, necessary=_lasts_too_long(product, pending, fair), loop_start=saves)


def _at_powers_of_two(aig: Aig, pending: Literal) -> Literal:
    """When the wait has lasted 0, 1, 2, 4... instants. Saving then lets a steady run find its period (Brent 1980)."""
    age = [aig.latch() for _ in range(AGE_BITS)]
    for latch, bit in zip(age, words.add(aig, age, [FALSE] * AGE_BITS, TRUE), strict=True):
        aig.connect(latch, aig.and_(pending, bit))
    return aig.several(age) ^ 1


def _lasts_too_long(product: Product, pending: Literal, fair: Sequence[Literal]) -> Literal:
    """Counts the *rounds* of one wait, in each of which all that is fair has held (Claessen and Sörensson 2012).

    A wait without end has any number of them. So if they stay below a huge bound, there is no such wait. That is far
    easier to prove than the absence of a loop, and the bound costs the engine for counters nothing.
    """
    aig, graph = product.aig, product.environment.graph
    seen = [aig.latch() for _ in fair]
    ends_a_round = aig.all_of(now := [aig.or_(latch, literal) for latch, literal in zip(seen, fair, strict=True)])
    for latch, literal in zip(seen, now, strict=True):
        aig.connect(latch, aig.all_of([pending, literal, ends_a_round ^ 1]))
    rounds = Operand(ROUNDS, product.environment.sources_of(ROUNDS, aig.latch))
    one, most = [Operand(ROUNDS, words.constant(number, ROUNDS.width)) for number in (1, ROUNDS.high // 2)]
    more = graph.choose(ROUNDS, ends_a_round, graph.apply(Op.ADD, ROUNDS, rounds, one), rounds.word)
    graph.connect(rounds.word, Operand(ROUNDS, graph.choose(ROUNDS, pending, more, [FALSE] * ROUNDS.width)))
    return aig.and_(pending, graph.apply(Op.LT, BOOLEAN, most, rounds)[0])
