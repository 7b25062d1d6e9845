"""ABC's `pdr`, after its own simplifications."""

from __future__ import annotations

import re

from esterel.backends.netlist import format_aiger
from esterel.formal.engines.context import UNLIMITED, Board
from esterel.formal.engines.invariants import strengthen
from esterel.formal.engines.netlist import as_circuit
from esterel.formal.system import System, Trace
from esterel.logic.abc import find_abc, run_abc
from esterel.logic.aig import Aig

WORK_PER_SECOND = 1_000_000
SCRIPT = "read goals.aig; scorr; dc2; pdr -T {seconds}; write_cex -n run"

_TRUE_INPUT = re.compile(rb"^i(\d+)@(\d+)=1", re.MULTILINE)
_REACHED = re.compile(r"was asserted in frame (\d+)")


def abc(system: System, board: Board) -> None:
    program = find_abc()
    if not program:
        return
    for part, effort in board.attempts(strengthen(system, board, WORK_PER_SECOND)):
        seconds = 0 if effort == UNLIMITED else effort // WORK_PER_SECOND
        while goals := board.open(part.goals):
            given = {"goals.aig": _aiger(part, goals)}
            printed, files = run_abc(program, SCRIPT.format(seconds=seconds), given, ["run"])
            if "Property proved" in printed:
                board.unreachable(goals)
            elif "run" in files and (reached := _REACHED.search(printed)):
                _post(part, board, _trace(part, files["run"], int(reached[1]) + 1))
            elif not seconds:
                return
            if board.open(goals) == goals:
                break


def _aiger(system: System, goals: list[int]) -> bytes:
    """One output tells whether a goal is reached."""
    aig = Aig()
    inputs = [aig.input() for _ in system.inputs]
    state = [aig.latch() for _ in system.latches]
    images = system.copy_into(aig, inputs, state, whole=True)
    for latch, following in zip(state, system.aig.nexts.values(), strict=True):
        aig.connect(latch, images[following])
    permitted = aig.all_of([images[literal] for literal in (system.constraint, *system.facts)])
    reached = aig.any_of([images[system.goals[goal]] for goal in goals])
    wanted = aig.all_of([reached, permitted, aig.earlier(permitted ^ 1) ^ 1])
    return format_aiger(as_circuit(aig, {0: wanted}), binary=True)


def _trace(system: System, text: bytes, instants: int) -> Trace:
    true = {(int(number), int(instant)) for number, instant in _TRUE_INPUT.findall(text)}
    return [system.instant([(n, instant) in true for n in range(len(system.inputs))]) for instant in range(instants)]


def _post(system: System, board: Board, trace: Trace) -> None:
    state = [0] * len(system.latches)
    for length, instant in enumerate(trace, 1):
        values = system.evaluate([origin in instant for origin in system.origins], state, 1)
        for goal in board.open([goal for goal, literal in system.goals.items() if values[literal]]):
            board.reached(goal, trace[:length])
        state = system.following(values)
