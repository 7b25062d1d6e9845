"""Liveness as safety: can something stay `pending` for ever, while each `fair` literal holds again and again?"""

from __future__ import annotations

from collections.abc import Sequence

from esterel.formal.product import Product
from esterel.formal.scheduler import Liveness, Question
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word

ROUND_BITS = 16  # longer waits are left to the engine for counters
AGE_BITS = 22


def liveness_question(product: Product, pending: Literal, fair: Sequence[Literal], guides: bool = True) -> Question:
    """It can if a run comes back to an earlier state, pending all the way and having been fair in between.

    A new input saves the state, and the event is that the next state equals it (Biere, Artho and Schuppan 2002).
    If it `guides` our simulation, a second input saves at set times. That only hinders other checkers.
    """
    aig = product.aig
    cone = aig.influence([pending, *fair, product.permitted, product.failing])
    latches = [2 * node for node in cone if 2 * node in aig.nexts]
    saves = chosen = aig.input()
    if guides:
        saves = aig.or_(chosen, aig.and_(aig.input(), _at_powers_of_two(aig, pending)))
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
    ends_a_round = _ends_a_round(aig, pending, fair)
    too_long = _lasts_too_long(aig, pending, ends_a_round)
    return Question(closes, liveness=Liveness(pending, ends_a_round, too_long, saves, chosen))


def _at_powers_of_two(aig: Aig, pending: Literal) -> Literal:
    """When the wait has lasted 0, 1, 2, 4... instants. Saving then lets a steady run find its period (Brent 1980)."""
    return aig.several(_count_while(aig, pending, TRUE, AGE_BITS)) ^ 1


def _count_while(aig: Aig, pending: Literal, event: Literal, width: int) -> Word:
    count = [aig.latch() for _ in range(width)]
    for latch, bit in zip(count, words.add(aig, count, [FALSE] * width, event), strict=True):
        aig.connect(latch, aig.and_(pending, bit))
    return count


def _ends_a_round(aig: Aig, pending: Literal, fair: Sequence[Literal]) -> Literal:
    """In each *round* of a wait, all that is fair has held."""
    seen = [aig.latch() for _ in fair]
    ends_a_round = aig.all_of(now := [aig.or_(latch, literal) for latch, literal in zip(seen, fair, strict=True)])
    for latch, literal in zip(seen, now, strict=True):
        aig.connect(latch, aig.all_of([pending, literal, ends_a_round ^ 1]))
    return ends_a_round


def _lasts_too_long(aig: Aig, pending: Literal, ends_a_round: Literal) -> Literal:
    """A wait without end has any number of rounds. So if they stay below a bound, there is no such wait.

    That is far easier to prove bit by bit than the absence of a loop (Claessen and Sörensson 2012).
    """
    return aig.and_(pending, _count_while(aig, pending, ends_a_round, ROUND_BITS)[-1])
