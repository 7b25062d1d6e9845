"""Random search. It finds runs that are deep but not rare, and proves nothing."""

from __future__ import annotations

from contextlib import suppress
from itertools import count

from esterel.diagnostics import UsageError
from esterel.formal.engines.context import Board
from esterel.formal.engines.netlist import as_circuit
from esterel.formal.engines.stimuli import Stimuli
from esterel.formal.system import System
from esterel.logic import words
from esterel.logic.aig import Aig

LANES = 512
LENGTHS = (32, 256, 2048, 64, 512, 4096)  # of successive rounds
HABIT_INSTANTS = (1 << 30, 16, 400, 1 << 30, 100)
NATIVE_LENGTHS = (2048, 16384, 131072, 256)
MAX_NATIVE_GATES = 30_000  # beyond this the C compiler takes too long
MAX_NATIVE_ROWS = 1_000_000  # of inputs and goals in one round, at 64 bytes each
WORK_BEFORE_COMPILING = 1_200_000
PATIENCE = 4_000_000  # the work that may pass without a find, before the other engines get the processor


def simulation(system: System, board: Board) -> None:
    started = board.remaining
    last_find, may_compile = started, True
    for seed in count():
        goals = board.open(system.goals)
        if not goals or last_find - board.remaining > PATIENCE:
            return
        if len(goals) < len(system.goals):
            board.spend(system.size)
            system, last_find = system.restricted(goals), board.remaining
        if may_compile and started - board.remaining > WORK_BEFORE_COMPILING and system.size <= MAX_NATIVE_GATES:
            may_compile = False
            with suppress(UsageError):  # there is no C compiler
                search_natively(system, board)
        else:
            random_round(system, board, seed)


def random_round(system: System, board: Board, seed: int) -> None:
    stimuli = Stimuli(len(system.inputs), LANES, seed)
    state, history, goals = [0] * len(system.latches), [], dict(system.goals)
    for instant in range(1, LENGTHS[seed % len(LENGTHS)] + 1):
        board.spend(system.size // 6 + 2 * len(system.inputs) + 5)
        history.append(stimuli.draw())
        values = system.evaluate(history[-1], state, stimuli.lanes)
        permitted = values[system.constraint]
        for goal in [goal for goal, literal in goals.items() if values[literal] & permitted]:
            hits = values[goals.pop(goal)] & permitted
            if board.open([goal]):
                board.reached(goal, [system.instant([value & hits & -hits for value in inputs]) for inputs in history])
        if not goals:
            return
        state = system.following(values)
        if instant % HABIT_INSTANTS[seed % len(HABIT_INSTANTS)] == 0:
            stimuli.change_habits()


def search_natively(system: System, board: Board) -> None:
    """On the bit-sliced engine. An instant that breaks the constraint leaves the state as it is."""
    from esterel.simulate.sliced import SlicedCircuit

    aig = Aig()
    inputs, state = [aig.input() for _ in system.inputs], [aig.latch() for _ in system.latches]
    images = system.copy_into(aig, inputs, state)
    permitted, following = images[system.constraint], [images[literal] for literal in system.aig.nexts.values()]
    aig.nexts.update(zip(state, words.choose(aig, permitted, following, state), strict=True))
    wires = {goal: aig.and_(images[literal], permitted) for goal, literal in system.goals.items()}
    native = SlicedCircuit(as_circuit(aig, wires), list(wires.values()))
    rows, last_find = len(inputs) + len(wires), board.remaining
    for seed in count():
        if not board.open(wires) or last_find - board.remaining > PATIENCE:
            return
        instants = max(1, min(NATIVE_LENGTHS[seed % len(NATIVE_LENGTHS)], MAX_NATIVE_ROWS // rows))
        board.spend(instants * (system.size + 100 * rows) // 500)
        found = native.search(instants, seed)
        for goal in board.open([goal for goal, wire in wires.items() if wire in found]):
            board.reached(goal, [system.instant(map(true.__contains__, inputs)) for true in found[wires[goal]]])
            last_find = board.remaining
