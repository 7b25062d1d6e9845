"""Lists the present ones among many signals as they are raised, so that the interface need not look at the others."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.flow import words as w
from esterel.ir.flow.steps import FlowBuilder, FlowStep
from esterel.ir.flow.words import WORD, WORD_VALUES, ArrayElement, SetWord, Var, WordArray, WordTerm, combine, updated
from esterel.ir.operators import Op
from esterel.passes.flow.wide.binding import Storage, bit_of, while_loop

FEW_WORDS = 2  # a mask of no more is as quick as a list


class Listing:
    """Signal n has bit n of `words`, and is n in the `list`. Their stamps must not have numbers yet."""

    def __init__(self, builder: FlowBuilder, storage: Storage, name: str, signals: Iterable[Var], always: bool) -> None:
        """Unless it is `always` wanted, a few signals get no list."""
        self._builder = builder
        self._storage = storage
        self.signals = {signal: storage.number(signal) for signal in signals}
        count = len(self.signals)
        self._mask = WordArray(name, WORD_VALUES, (count + WORD - 1) // WORD)
        self.words: list[WordTerm] = [ArrayElement(self._mask, n) for n in range(self._mask.length)]
        self.list: w.NumberList | None = None
        if len(self.words) > FEW_WORDS * (not always):
            self.list = w.NumberList(
                WordArray(f"{name}_list", count + 1, count), Var(f"{name}_count", count + 1, kept=True)
            )
        self.note = w.Subroutine(f"note_{name}", Var("signal"), {}, {})  # takes the number of any stamp

    def body(self) -> FlowStep:
        builder, end, signal = self._builder, self._builder.end, self.note.parameter
        signal.size = len(self._storage.numbers) + 1
        number = combine(Op.SUB, signal, min(self.signals.values(), default=0))
        word, mask = bit_of(self._mask, number)
        commands = [updated(word, Op.BIT_OR, mask)]
        step = builder.compute(commands, end)
        if self.list:
            commands += [
                SetWord(ArrayElement(self.list.array, self.list.count), number),
                updated(self.list.count, Op.ADD, 1),
            ]
            step = builder.test(combine(Op.BIT_AND, word, mask), end, builder.compute(commands, end))
        return builder.test(combine(Op.LT, number, len(self.signals)), step, end)

    def emptied(self, then: FlowStep) -> FlowStep:
        builder = self._builder
        if not self.list:
            return builder.compute([SetWord(ArrayElement(self._mask, n), 0) for n in range(self._mask.length)], then)
        count = self.list.count
        word, _ = bit_of(self._mask, ArrayElement(self.list.array, count))
        return while_loop(builder, count, count.size - 1, [updated(count, Op.SUB, 1), SetWord(word, 0)], then)
