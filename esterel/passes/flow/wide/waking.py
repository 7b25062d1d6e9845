"""What runs at run time to find the threads that have something to do, in a time that does not depend on the others.

A *sleeper* is a member of a waking batch. It has a bit in the array `awake`, where the words of a batch are summed up
by the bits of further words, and those by the bit of the sleeper that runs the batch. So a sweep looks only where a bit
is set, and the order of the bits is that of the schedule.

Each signal has a list of those who wait for it. Raising it empties the list and sets their bits. Nobody ever leaves a
list otherwise: a sleeper that has moved on is woken once in vain, which is harmless.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from esterel.ir.flow import words as w
from esterel.ir.flow.steps import FlowBuilder, FlowStep
from esterel.ir.flow.words import (
    WORD,
    WORD_VALUES,
    ArrayElement,
    Load,
    SetWord,
    Var,
    WordArray,
    WordTerm,
    combine,
    shifted,
    updated,
)
from esterel.ir.operators import Op
from esterel.passes.flow.wide.binding import WORD_SHIFT, Storage, bit_of, column, plus
from esterel.passes.flow.wide.segments import Batch, Named, Segment, Stepping, own_parts

EVERY_BIT = WORD_VALUES - 1


class WakeUps:
    """The bits of the sleepers, and the lists in which they wait."""

    def __init__(self, builder: FlowBuilder, storage: Storage, batches: list[Batch]) -> None:
        """`batches` has each after those inside it."""
        self._builder = builder
        self._storage = storage
        self.bits: dict[Segment, int] = {}
        self.watchers: dict[Named, set[Segment]] = defaultdict(set)  # by the first slice of each
        self._awake = WordArray("awake", WORD_VALUES)
        self._levels: dict[
            Batch, list[int]
        ] = {}  # the first word of each level, from the sleepers' up to the last word
        self._above: list[int] = []  # the bit that sums up each word. Bit 0 sums up none, so it can stand for none
        # A link is a place in a list, for one sleeper and one thing that it may wait for. 0 is the end of a list.
        self._heads = WordArray("waiting")
        self._next = WordArray("next")  # of each link: 0 if it is in no list, and otherwise one more than the next
        self._sleepers = [0]  # the bit of each link
        self._mark = w.Subroutine("mark", Var("bit"), {}, {})
        self._wake = w.Subroutine("wake", Var("list"), {}, {})
        for batch in batches:
            if batch.stepping is Stepping.WAKING:
                self._place(batch)

    def _place(self, batch: Batch) -> None:
        start, count = len(self._above), len(batch.members)
        for number, member in enumerate(batch.members):
            self.bits[member] = start * WORD + number
            for inner in own_parts(member):
                if isinstance(inner, Batch) and inner in self._levels:
                    self._above[self._levels[inner][-1]] = self.bits[member]
        levels = self._levels[batch] = [start]
        while (count := (count + WORD - 1) // WORD) > 1:
            levels.append(levels[-1] + count)
            self._above += range(levels[-1] * WORD, levels[-1] * WORD + count)
        self._above.append(0)

    def any_awake(self, batches: Sequence[Batch], instance: Var) -> WordTerm:
        return ArrayElement(self._awake, column([self._levels[batch][-1] for batch in batches], instance))

    def marking(self, bit: WordTerm) -> w.Command:
        return w.call(self._mark, bit)

    def waking(self, number: WordTerm) -> w.Command:
        return w.call(self._wake, number)

    def new_links(self, members: list[list[Segment]], number: int, awaited: Sequence[Named]) -> range:
        """For one slice of each member."""
        sleepers = [member[number] for member in members]
        for member, item in zip(members, awaited, strict=True):
            self.watchers[item].add(member[0])
        self._sleepers += [self.bits[sleeper] for sleeper in sleepers]
        return range(len(self._sleepers) - len(sleepers), len(self._sleepers))

    def waiting(self, link: WordTerm, number: WordTerm) -> list[w.Command]:
        """Puts the link first in a list unless it is in there, without a jump: that could not be predicted."""
        head, following, is_new = (
            ArrayElement(self._heads, number),
            ArrayElement(self._next, link),
            Var("is_new", WORD_VALUES),
        )
        return [
            SetWord(is_new, combine(Op.SUB, 0, combine(Op.EQ, following, 0)), defines=True),
            updated(following, Op.BIT_OR, combine(Op.BIT_AND, combine(Op.ADD, head, 1), is_new)),
            updated(head, Op.BIT_XOR, combine(Op.BIT_AND, combine(Op.BIT_XOR, head, link), is_new)),
        ]

    def start_awake(self, sleeper: Segment) -> None:
        words, bit = self._storage.initial[self._awake], self.bits[sleeper]
        while True:
            words[bit // WORD] = words.get(bit // WORD, 0) | 1 << bit % WORD
            if not (bit := self._above[bit // WORD]):
                break

    def start_waiting(self, link: int, awaited: Named) -> None:
        heads, number = self._storage.initial[self._heads], self._storage.number(awaited)
        self._storage.initial[self._next][link], heads[number] = heads.get(number, 0) + 1, link

    def sweep(self, batches: Sequence[Batch], instance: Var, visit: Callable[[Var], list[w.Command]]) -> FlowStep:
        """Visits the sleepers that are awake in the batch of this instance, in order, even if they wake meanwhile."""
        builder, most = self._builder, max([len(batch.members) for batch in batches])

        def level(levels: list[WordTerm], word: WordTerm, then: FlowStep) -> FlowStep:
            bits = ArrayElement(self._awake, plus(word, levels[-1]))
            ahead, found, bit = Var("ahead", WORD_VALUES), Var("found", WORD_VALUES), Var("bit", WORD)
            member = Var("member", most + WORD)

            def one_round(again: FlowStep) -> FlowStep:
                taking = [
                    SetWord(bit, w.LowestBit(found)),
                    updated(bits, Op.BIT_XOR, combine(Op.SHIFT_LEFT, 1, bit)),
                    SetWord(ahead, combine(Op.SHIFT_LEFT, EVERY_BIT - 1, bit)),
                    SetWord(member, plus(shifted(word, WORD_SHIFT) if word else 0, bit)),
                ]
                inner = level(levels[:-1], member, again) if levels[:-1] else builder.compute(visit(member), again)
                test = builder.test(found, builder.compute(taking, inner), then)
                return builder.compute([SetWord(found, combine(Op.BIT_AND, bits, ahead))], test)

            rounds = min(WORD, most) + 1
            return builder.compute([SetWord(ahead, EVERY_BIT)], builder.loop(rounds, one_round, then))

        starts = zip(*[self._levels[batch] for batch in batches], strict=True)
        return level([column(words, instance) for words in starts], 0, builder.end)

    def bodies(self) -> dict[w.Subroutine, FlowStep]:
        """Call it last, when all the links are known."""
        lists = len(self._storage.numbers) + 1
        self._awake.length, self._mark.parameter.size = len(self._above), len(self._above) * WORD
        self._heads.size, self._heads.length, self._wake.parameter.size = len(self._sleepers) + 1, lists, lists
        self._next.size, self._next.length = len(self._sleepers) + 2, len(self._sleepers)
        return {self._mark: self._mark_body(), self._wake: self._wake_body()} if self._above else {}

    def _mark_body(self) -> FlowStep:
        builder, bit = self._builder, self._mark.parameter
        word, mask = bit_of(self._awake, bit)
        setting, climbing = updated(word, Op.BIT_OR, mask), SetWord(bit, Load(tuple(self._above), word.index))
        heights = [0] * len(self._above)
        for number in reversed(range(len(heights))):  # what sums up a word comes after it
            heights[number] = 1 + (heights[self._above[number] // WORD] if self._above[number] else 0)
        if len({heights[number // WORD] for number in self.bits.values()}) == 1:
            return builder.compute([setting, *[climbing, setting] * (max(heights) - 1)], builder.end)
        climb = partial(builder.compute, [setting, climbing])
        return builder.loop(max(heights), lambda again: climb(builder.test(bit, again, builder.end)), builder.end)

    def _wake_body(self) -> FlowStep:
        builder, end = self._builder, self._builder.end
        head, link = ArrayElement(self._heads, self._wake.parameter), Var("link", self._heads.size)
        following, rest = ArrayElement(self._next, link), Var("rest", self._next.size)
        leaving = [
            SetWord(rest, following),
            SetWord(following, 0),
            self.marking(Load(tuple(self._sleepers), link)),
            SetWord(link, combine(Op.SUB, rest, 1)),
        ]
        loop = builder.loop(len(self.bits), lambda again: builder.compute(leaving, builder.test(link, again, end)), end)
        return builder.compute(
            [SetWord(link, head)], builder.test(link, builder.compute([SetWord(head, 0)], loop), end)
        )
