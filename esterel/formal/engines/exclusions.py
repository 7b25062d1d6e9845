"""Guesses of the form "these two are never true together", over registers and their negations."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Container, Sequence
from functools import cache

from esterel.formal.engines.context import Board
from esterel.logic.aig import FALSE, Aig, Literal


class Exclusions:
    """Starts with every pair."""

    def __init__(self, latches: Sequence[Literal], board: Board) -> None:
        board.spend(len(latches) ** 2 // 4)
        literals = [latch ^ negated for latch in sorted(latches) for negated in (0, 1)]
        self._rivals = {literal: literals[: n & ~1] for n, literal in enumerate(literals)}
        self._board = board

    def refine(self, values: list[int]) -> bool:
        """Drops the pairs that are true together in some lane. Were there any?"""
        changed = False
        for literal, rivals in self._rivals.items():
            if rivals and (lanes := values[literal]):
                self._board.spend(1 + len(rivals) // 16)
                self._rivals[literal] = kept = [rival for rival in rivals if not values[rival] & lanes]
                changed |= len(kept) < len(rivals)
        return changed

    def claims(self, aig: Aig, images: Sequence[Literal], latches: Container[Literal]) -> list[Literal]:
        """The guesses about some of the latches, in a graph that has an image for each literal."""

        @cache
        def any_of(literals: tuple[Literal, ...]) -> Literal:
            """Splits at the highest bit in which they differ, so that like sets share their gates."""
            if len(literals) == 1:
                return images[literals[0]] if literals[0] & ~1 in latches else FALSE
            self._board.spend(4 + len(literals) // 50)
            bit = (literals[0] ^ literals[-1]).bit_length() - 1
            middle = bisect_left(literals, literals[-1] >> bit << bit)
            return aig.or_(any_of(literals[:middle]), any_of(literals[middle:]))

        return [
            aig.and_(images[literal], any_of(tuple(rivals))) ^ 1
            for literal, rivals in self._rivals.items()
            if rivals and literal & ~1 in latches
        ]
