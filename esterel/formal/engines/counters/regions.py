"""Sets of values of some integers: a range for each, ranges for some sums of them, and equations (Karr 1976)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import gcd
from typing import NamedTuple

Affine = Mapping[int, int]  # the factor of each integer by its node, none zero, and the constant as that of node 0
Form = tuple[tuple[int, int], ...]  # without a constant, in the order of the nodes, in lowest terms, the first positive
Range = tuple[int, int]  # the least and the greatest value
Bounds = Mapping[Form, Range]

TIGHTENING_PASSES = 3


def combined(*terms: tuple[int, Affine]) -> dict[int, int]:
    """The sum of some functions, each with a weight."""
    total: dict[int, int] = {}
    for weight, affine in terms:
        for node, factor in affine.items():
            total[node] = total.get(node, 0) + weight * factor
    return {node: factor for node, factor in total.items() if factor}


def substituted(affine: Affine, images: Mapping[int, Affine]) -> dict[int, int]:
    return combined(*[(factor, images[node] if node else {0: 1}) for node, factor in affine.items()])


def form_of(affine: Affine) -> tuple[Form, int]:
    """And the scale: the function is the form times that, plus its constant. It must read some integer."""
    terms = sorted([term for term in affine.items() if term[0]])
    scale = gcd(*[factor for _, factor in terms]) * (1 if terms[0][1] > 0 else -1)
    return tuple([(node, factor // scale) for node, factor in terms]), scale


def range_over(terms: Iterable[tuple[int, int]], box: Mapping[int, Range]) -> Range:
    low = high = 0
    for node, factor in terms:
        least, most = box[node] if node else (1, 1)
        low += factor * (least if factor > 0 else most)
        high += factor * (most if factor > 0 else least)
    return low, high


def overlap(a: Range, b: Range) -> Range:
    return max(a[0], b[0]), min(a[1], b[1])


class Region(NamedTuple):
    box: dict[int, Range]
    sums: dict[Form, Range]
    zeros: list[Affine]  # each reads two integers or more

    def is_fixed(self, node: int) -> bool:
        return self.box[node][0] == self.box[node][1]

    def range_of(self, affine: Affine) -> Range:
        found = range_over(affine.items(), self.box)
        if self.sums and len(affine := self.without_fixed(affine)) - (0 in affine) > 1:
            form, scale = form_of(affine)
            if form in self.sums:
                return overlap(found, range_over([(0, affine.get(0, 0)), (1, scale)], {1: self.sums[form]}))
        return found

    def without_fixed(self, affine: Affine) -> Affine:
        if not any(node and self.is_fixed(node) for node in affine):
            return affine
        return combined(*[(f, {0: self.box[n][0]} if n and self.is_fixed(n) else {n: 1}) for n, f in affine.items()])

    def within(self, guard: Bounds, others: Mapping[int, Range]) -> Region | None:
        """The part in which the guard holds, or a little more. The guard may also read the `others`."""
        box, sums = {**others, **self.box}, dict(self.sums)
        for form, allowed in guard.items():
            if len(form) == 1:
                low, high = box[form[0][0]] = overlap(allowed, box[form[0][0]])
            else:
                low, high = sums[form] = overlap(allowed, sums.get(form, allowed))
            if low > high:
                return None
        zeros = self.zeros + [dict(form) | {0: -low} for form, (low, high) in sums.items() if low == high]
        relations = [*sums.items(), *[(tuple(zero.items()), (0, 0)) for zero in self.zeros]]
        relations += _on_one_integer(sums, self.zeros)
        for _ in range(TIGHTENING_PASSES if relations else 0):
            before = dict(box)
            if not all(_tighten(box, *relation) for relation in relations):
                return None
            if box == before:
                break
        part = Region(box, sums, zeros)
        return None if zeros and part._contradicts_itself() else part

    def _contradicts_itself(self) -> bool:
        pivots, _ = _echelon(map(self.without_fixed, self.zeros))
        for form, (low, high) in self.sums.items():
            rest = _reduced({**self.without_fixed(dict(form)), -1: 1}, pivots)
            if max(rest) <= 0 and not low <= rest.get(0, 0) // rest[-1] <= high:
                return True
        return 0 in pivots

    def zeros_after(self, candidates: list[Affine], updates: Mapping[int, Affine]) -> list[Affine]:
        """The sums of multiples of the candidates that are zero after the updates, wherever they start from here."""
        # Each row keeps what it was made of under the complements of the nodes.
        rows = [
            {**self.without_fixed(substituted(one, updates)), **{~node: factor for node, factor in one.items()}}
            for one in candidates
        ]
        _, vanished = _echelon([*map(self.without_fixed, self.zeros), *rows])
        return [{~node: factor for node, factor in row.items()} for row in vanished if row]


def _on_one_integer(sums: Bounds, zeros: list[Affine]) -> Iterator[tuple[Form, Range]]:
    """If `count = tail - head`, the range of that difference is the count's."""
    for zero, (form, ends) in product(zeros, sums.items()):
        if weight := zero.get(form[0][0]):
            rest = combined((weight, dict(form)), (-form[0][1], zero))
            if len(rest) - (0 in rest) == 1:
                yield tuple(rest.items()), range_over([(1, weight)], {1: ends})


def _tighten(box: dict[int, Range], terms: Form, allowed: Range) -> bool:
    """Narrows the box to where the sum can be in the range. Is there such a place?"""
    low, high = range_over(terms, box)
    above, below = allowed[1] - low, high - allowed[0]
    if above < 0 or below < 0:
        return False
    for node, factor in terms:
        if node:
            (least, most), (up, down) = box[node], (above, below) if factor > 0 else (below, above)
            box[node] = least, most = max(least, most - down // abs(factor)), min(most, least + up // abs(factor))
            if least > most:
                return False
    return True


def _echelon(rows: Iterable[Affine]) -> tuple[dict[int, Affine], list[Affine]]:
    """Gaussian elimination over the nodes from 0 up. Gives the row of each pivot, and what is left of the others."""
    pivots: dict[int, Affine] = {}
    vanished = []
    for given in rows:
        row = _reduced(given, pivots)
        if (node := max(row, default=-1)) >= 0:
            pivots[node] = row
        else:
            vanished.append(row)
    return pivots, vanished


def _reduced(row: Affine, pivots: Mapping[int, Affine]) -> Affine:
    for node, pivot in pivots.items():
        if row.get(node):
            row = combined((pivot[node], row), (-row[node], pivot))
    divisor = gcd(*row.values())
    return {node: factor // divisor for node, factor in row.items() if factor}
