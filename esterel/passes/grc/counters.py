"""The counters of delays and of `repeat`.

A literal count n runs from n - 1 down to 0, in as few bits as that takes. Any other runs from its value down to 1.
"""

from __future__ import annotations

from esterel.ir.grc.actions import Action, Cell, Store, read
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, INTEGER, Type, sized
from esterel.support.record import record


def counter_type(count: Expression) -> Type:
    return sized(0, max(0, int(count.value) - 1)) if isinstance(count, Literal) else count.type


@record
class Counter:
    cell: Cell
    count: Expression

    def load(self) -> Action:
        start = Literal(self.cell.type, self.cell.type.high) if isinstance(self.count, Literal) else self.count
        return Action(self.cell.place, (Store(self.cell, start),))

    def is_positive(self) -> Action:
        """Tests the count that was just loaded."""
        if isinstance(self.count, Literal):
            return Action(self.cell.place, (), Literal(BOOLEAN, int(self.count.value) > 0))
        return Action(self.cell.place, (), self._apply(BOOLEAN, Op.GT, 0))

    def count_down(self, sticky: bool = False) -> Action:
        """Holds on the last occurrence and, if `sticky`, on every later one."""
        cell = self.cell
        last = self._apply(BOOLEAN, Op.EQ, 0) if isinstance(self.count, Literal) else self._apply(BOOLEAN, Op.LE, 1)
        value = self._apply(cell.type, Op.SUB, 1)
        if sticky:
            value = Apply(cell.type, Op.CHOOSE, (last, read(cell), value), cell.place)
        return Action(cell.place, (Store(cell, value),), last)

    def _apply(self, result: Type, op: Op, number: int) -> Apply:
        operand = Literal(INTEGER if self.cell.type == INTEGER else sized(number, number), number)
        return Apply(result, op, (read(self.cell), operand), self.cell.place)
