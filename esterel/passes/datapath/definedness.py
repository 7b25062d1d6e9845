"""Tells whether all the elements of an array are defined, in logic that does not grow with its length."""

from __future__ import annotations

from esterel.ir.dataflow.builder import Builder
from esterel.ir.dataflow.terms import Form, State, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import sized

LONGEST_CONJUNCTION = 16  # a longer array has a register that counts its false flags


class Tallies:
    """Of arrays of flags, which are only cleared as a whole."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._counts: dict[Term, Term] = {}

    def all_set(self, flags: Term) -> Term:
        builder, length = self._builder, flags.type.length
        if length <= LONGEST_CONJUNCTION:
            return builder.all_of([builder.element(flags, builder.number(n)) for n in range(length)])
        return builder.equal(self._missing(flags), builder.number(0))

    def registers(self, states: dict[Term, State]) -> dict[Term, State]:
        """The counts that go with these states."""
        found = {}
        for flags, (_, initial, following, domain) in states.items():
            if count := self._counts.get(flags):
                found[count] = State(count.detail, initial and self._missing(initial), self._missing(following), domain)
        return found

    def _missing(self, flags: Term) -> Term:
        if flags not in self._counts:
            self._counts[flags] = self._count(flags)
        return self._counts[flags]

    def _count(self, flags: Term) -> Term:
        builder, type_ = self._builder, sized(0, flags.type.length)
        if flags.op is Op.FILL:
            return builder.choose(flags.operands[0], builder.number(0), builder.number(type_.high))
        if flags.op is Op.CHOOSE:
            condition, yes, no = flags.operands
            return builder.choose(condition, self._missing(yes), self._missing(no))
        if flags.op is Form.WRITE:
            earlier, condition, index, _ = flags.operands
            is_new = builder.all_of([condition, builder.negation(builder.element(earlier, index))])
            count = self._missing(earlier)
            return builder.choose(is_new, builder.apply(type_, Op.SUB, count, builder.number(1)), count)
        return builder.make(type_, Form.HELD, (), Cell(f"{flags.detail.name}_missing", type_, flags.detail.place))
