"""What random runs suggest about the numbers of a system: which sums they keep, and which go round a ring."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations

from esterel.formal.engines.invariants import RandomInputs
from esterel.formal.system import System
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Literal, assign
from esterel.logic.words import Word
from esterel.support.budget import Budget

MAX_SUM_WIDTH = 12
SELDOM = 3  # one time in so many, at most
LANES, INSTANTS = 128, 48
HAVE_A_NEXT_INSTANT = (1 << LANES * (INSTANTS - 1)) - 1


class Samples:
    """All the instants lie side by side in each value, so that a shift by the lanes gives the next instant."""

    def __init__(self, system: System, budget: Budget) -> None:
        budget.spend(INSTANTS * system.size // 6 + len(system.aig.fanins))
        self._aig = system.aig.copy()
        self._budget = budget
        inputs, state, runs = RandomInputs(system, LANES), [0] * len(system.latches), []
        for _ in range(INSTANTS):
            runs.append(state)
            state = system.following(system.evaluate(inputs.draw(), state, inputs.lanes))
        self._values = {FALSE: 0, TRUE: (1 << LANES * INSTANTS) - 1}
        for latch, column in zip(system.latches, zip(*runs, strict=True), strict=True):
            assign(self._values, latch, sum([value << LANES * n for n, value in enumerate(column)]))
        conditions = [TRUE, *[latch ^ negated for latch in system.control for negated in (0, 1)]]
        self._lasting = [lanes & lanes >> LANES for lanes in self._of(conditions)]

    def sums(self, numbers: Sequence[Word], any_two: bool = False) -> Iterator[tuple[Word, Word, Word]]:
        """Two terms and a total. In some state of the control the terms change, and the excess seldom does.

        With `any_two`, a term and the total may be those that change.
        """
        for a, b, c in combinations(numbers, 3):
            width = min(len(a), len(b), len(c), MAX_SUM_WIDTH)
            for x, y, total in ((a, b, c), (a, c, b), (b, c, a)):
                self._budget.spend(3 * len(self._lasting) + 10 * width)
                excess = words.subtract(self._aig, words.add(self._aig, x[:width], y[:width]), total[:width])
                *changes, in_excess = map(self._changes, (x, y, total, excess))
                if any(
                    _is_conserved(first & lanes, second & lanes, in_excess & lanes)
                    for first, second in combinations(changes if any_two else changes[:2], 2)
                    for lanes in self._lasting
                ):
                    yield x, y, total

    def is_a_pointer(self, word: Word) -> bool:
        """Does it change, and only by a step up or back to zero?"""
        stepped = self._of(words.add(self._aig, word, [FALSE] * len(word), TRUE))
        following = [lanes >> LANES for lanes in self._of(word)]
        jumps = reduce(operator.or_, map(operator.xor, stepped, following)) & reduce(operator.or_, following)
        return bool(changes := self._changes(word)) and not changes & jumps

    def _of(self, literals: Iterable[Literal]) -> list[int]:
        found = []
        for literal in literals:
            if literal not in self._values:
                self._of(self._aig.fanins[literal >> 1])
                self._aig.simulate([literal >> 1], self._values)
            found.append(self._values[literal])
        return found

    def _changes(self, word: Word) -> int:
        return reduce(operator.or_, [lanes ^ lanes >> LANES for lanes in self._of(word)]) & HAVE_A_NEXT_INSTANT


def _is_conserved(x: int, y: int, excess: int) -> bool:
    """Given where each changes. The terms may change each at its own time, or together."""
    if min(x.bit_count(), y.bit_count()) > SELDOM * excess.bit_count():
        return True
    return (x & y).bit_count() > SELDOM * (x & y & excess).bit_count()
