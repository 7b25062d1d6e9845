"""Bounded model checking, and induction over k instants (Sheeran, Singh and Stålmarck 2000)."""

from __future__ import annotations

from esterel.formal.engines.context import Board
from esterel.formal.engines.invariants import strengthen
from esterel.formal.engines.sat import Unrolling
from esterel.formal.system import System
from esterel.logic import words

MAX_UNROLLED_NODES = 1_500_000  # this bounds the memory
MAX_INSTANTS = 100_000


def bmc(system: System, board: Board) -> None:
    """Finds shortest runs, and proves nothing."""
    base = Unrolling(system, board, from_reset=True)
    while board.open(system.goals) and len(base.aig.fanins) < MAX_UNROLLED_NODES and len(base.goals) < MAX_INSTANTS:
        _deepen(base, board)


def induction(system: System, board: Board) -> None:
    """Goals that no run reaches in k instants, and that none can be the first to reach after k, are unreachable."""
    system = strengthen(system, board)
    base, step = Unrolling(system, board, from_reset=True), Unrolling(system, board, from_reset=False)
    proved: set[int] = set()
    while board.open(system.goals) and len(step.aig.fanins) < MAX_UNROLLED_NODES // 2:
        step.extend()
        for goal in sorted(proved):
            step.sat.require(step.goals[-1][goal] ^ 1)
        goals = _inductive(step, board.open(system.goals))
        board.unreachable(goals)
        proved.update(goals)
        for literals in step.goals:
            for goal in goals:
                step.sat.require(literals[goal] ^ 1)
        _deepen(base, board)


def _deepen(base: Unrolling, board: Board) -> None:
    literals = base.extend()
    goals = board.open(literals)
    while found := base.find_any(goals):
        trace = base.trace()
        for goal in found:
            board.reached(goal, trace)
        goals = board.open([goal for goal in goals if goal not in found])
    for goal in goals:
        base.sat.require(literals[goal] ^ 1)
    board.explored(goals, len(base.goals))


def _inductive(step: Unrolling, goals: list[int]) -> list[int]:
    """The largest set of goals that stay false in the last instant, if they all were in those before."""
    while goals:
        assumed = [literals[goal] ^ 1 for literals in step.goals[:-1] for goal in goals]
        failing = step.find_any(goals, assumed)
        if not failing:
            break
        if not _forbid_a_loop(step):
            goals = [goal for goal in goals if goal not in failing]
    return goals


def _forbid_a_loop(step: Unrolling) -> bool:
    """A shortest run never comes back to a state. Tells whether the last solution did."""
    seen: dict[tuple[bool, ...], words.Word] = {}
    states = step.states[:-1]
    for state, values in zip(states, [tuple(step.sat.values(state)) for state in states], strict=True):
        if values in seen:
            step.sat.encode([*state, *seen[values]])
            step.sat.require(words.equal(step.aig, state, seen[values]) ^ 1)
            return True
        seen[values] = state
    return False
