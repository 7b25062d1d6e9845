"""Proofs that need no memory of data: in each instant, every number may be anything."""

from __future__ import annotations

from copy import copy

from esterel.formal.engines.context import Board
from esterel.formal.engines.pdr import pdr
from esterel.formal.engines.simulation import random_round
from esterel.formal.system import Problem, System


def control(system: System, board: Board) -> None:
    """It finds no runs: those of the abstraction may not be the program's."""
    forgetful = copy(system.aig)
    forgetful.nexts = {latch: to for latch, to in system.aig.nexts.items() if system.sources[latch].bit < 0}
    if len(forgetful.nexts) < len(system.latches):
        board.wants_runs = False
        abstraction = System(forgetful, Problem(system.goals, system.constraint, system.facts), system.sources, True)
        random_round(abstraction, board, seed=0)
        pdr(abstraction, board)
