"""Runs that happen whatever the free values are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping

from esterel.formal.engines.context import Board, Spent
from esterel.formal.engines.sat import Sat
from esterel.formal.system import System, Trace
from esterel.logic.aig import FALSE, TRUE, Aig, Literal


class Certainty:
    """Three-valued logic, in which free values are unknown. Each literal gets another: is it known to be true?"""

    def __init__(self, aig: Aig, free: Container[Literal]) -> None:
        self._aig = aig
        self._free = free
        self._rails: dict[Literal, Literal] = {}  # of the literals that free values can affect

    def surely(self, literal: Literal) -> Literal:
        aig, rails = self._aig, self._rails
        affected = [2 * node for node in sorted(self._affected(literal)) if 2 * node not in rails]
        for own in affected:
            if operands := aig.fanins[own >> 1]:
                rails[own] = aig.all_of([rails.get(operand, operand) for operand in operands])
                rails[own ^ 1] = aig.any_of([rails.get(operand ^ 1, operand ^ 1) for operand in operands])
            else:
                rails[own], rails[own ^ 1] = (aig.latch(), aig.latch() ^ 1) if own in aig.nexts else (FALSE, FALSE)
        for own in filter(aig.nexts.__contains__, affected):
            for negated in (0, 1):
                following = aig.nexts[own] ^ negated
                aig.connect(rails[own ^ negated], rails.get(following, following))
        return rails.get(literal, literal)

    def _affected(self, literal: Literal) -> set[int]:
        aig, readers = self._aig, defaultdict(list)
        cone = aig.cone([literal])
        for node in cone:
            for operand in aig.fanins[node] or (aig.nexts.get(2 * node, FALSE),):
                readers[operand >> 1].append(node)
        pending = [node for node in cone if 2 * node in self._free]
        found = set(pending)
        for node in pending:
            pending += [reader for reader in readers[node] if reader not in found]
            found.update(readers[node])
        return found


def dependencies(system: System, trace: Trace, free: Mapping[Literal, str], board: Board) -> list[str]:
    """The free values without which the trace's other inputs might not reach the system's one goal."""
    (goal,) = system.goals.values()
    aig, chosen = Aig(), {}
    state, permitted, reached = [FALSE] * len(system.latches), TRUE, FALSE
    try:
        for instant in trace:
            board.spend(system.size // 2)
            inputs = [aig.input() if origin in free else int(origin in instant) for origin in system.origins]
            for origin, literal in zip(system.origins, inputs, strict=True):
                if origin in free:
                    chosen[literal ^ (origin not in instant)] = free[origin]
            images = system.copy_into(aig, inputs, state)
            permitted = aig.and_(permitted, images[system.constraint])
            reached = aig.or_(reached, aig.and_(permitted, images[goal]))
            state = [images[literal] for literal in system.aig.nexts.values()]
        sat = Sat(aig, board)
        sat.require(reached ^ 1)
        if not sat.solve():
            return []
        if not sat.solve(list(chosen)):
            return sorted({name for name, needed in zip(chosen.values(), sat.needed(chosen), strict=True) if needed})
    except Spent:
        pass
    return sorted({free[origin] for origin in system.origins if origin in free}) or ["the inputs"]
