"""What is written of each element, in an array whose elements are assigned in parts.

A lane is a run of bits that are always written together, and an element's mask has one bit for each. With
`m[i][0..7] := a` and `m[i][8..15] := b` there are two. Where a position is computed, each bit is a lane.
"""

from __future__ import annotations

from itertools import pairwise

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, bits
from esterel.source import Place


class Lanes:
    def __init__(self, width: int, written: list[k.BitRange], read: list[k.BitRange]) -> None:
        edges = {0, width}
        if all(isinstance(part.low, Literal) for part in written + read):
            edges.update(edge for part in written for edge in _edges(part))
        else:
            edges.update(range(width))
        self._lanes = list(pairwise(sorted(edges)))
        self.type = bits(len(self._lanes))
        self.none, self.all = Literal(self.type, 0), Literal(self.type, self.type.high)

    def mask(self, part: k.BitRange, place: Place) -> Expression:
        """Of the lanes that hold any of these bits."""
        if not isinstance(part.low, Literal):
            return Apply(self.type, Op.SHIFT_LEFT, (Literal(self.type, (1 << part.width) - 1), part.low), place)
        low, high = _edges(part)
        return Literal(self.type, sum(1 << n for n, (a, b) in enumerate(self._lanes) if a < high and low < b))

    def with_part(self, written: Expression, part: k.BitRange, place: Place) -> Expression:
        return Apply(self.type, Op.BIT_OR, (written, self.mask(part, place)), place)

    def covers(self, written: Expression, part: k.BitRange, place: Place) -> Expression:
        missing = Apply(self.type, Op.BIT_NOT, (written,), place)
        needed = Apply(self.type, Op.BIT_AND, (missing, self.mask(part, place)), place)
        return Apply(BOOLEAN, Op.EQ, (needed, self.none), place)


def _edges(part: k.BitRange) -> tuple[int, int]:
    assert isinstance(part.low, Literal)
    return int(part.low.value), int(part.low.value) + part.width
