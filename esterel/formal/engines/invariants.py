"""Finds latches that are constant or equal (van Eijk 2000), and the hints that hold, by refuting all the others."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from esterel.formal.engines.context import Board
from esterel.formal.engines.exclusions import Exclusions
from esterel.formal.engines.sat import Sat
from esterel.formal.engines.stimuli import Stimuli
from esterel.formal.system import Problem, System
from esterel.logic import words
from esterel.logic.aig import FALSE, Aig, Literal

LANES = 128
FIRST_PATIENCE, LATER_PATIENCE = 24, 3  # instants of simulation that may pass without refuting anything
EFFORT = 6_000_000
TWIN_ROUNDS = 40

Leaders = dict[Literal, Literal]  # for each latch, the first that seems equal to it, or FALSE
Claims = Callable[[Aig, Sequence[Literal]], list[Literal]]  # builds them, given the image of each literal


def strengthen(system: System, board: Board, effort: int = EFFORT) -> System:
    """An equivalent system with fewer latches and more facts, as far as the effort goes."""
    if not system.strengthened:
        with board.at_most(effort):
            stronger = Candidates(system, board).settle()
            stronger.plain = system
            return stronger
    return system


def _merged_instant(system: System, leaders: Leaders, aig: Aig, board: Board, whole: bool = True) -> list[Literal]:
    board.spend(len(system.aig.fanins) if whole else system.size)
    own = {FALSE: FALSE} | {latch: aig.latch() for latch, leader in leaders.items() if latch == leader}
    return system.copy_into(aig, [aig.input() for _ in system.inputs], [own[to] for to in leaders.values()], whole)


def _merged(system: System, leaders: Leaders, board: Board, proved: Claims | None) -> System:
    aig = Aig()
    images = _merged_instant(system, leaders, aig, board)
    for latch, leader in leaders.items():
        if latch == leader:
            aig.connect(images[latch], images[system.aig.nexts[latch]])
    sources = {images[own]: source for own, source in system.sources.items() if leaders.get(own, own) == own}
    goals = {goal: images[literal] for goal, literal in system.goals.items()}
    facts = [images[fact] for fact in system.facts] + (proved(aig, images) if proved else [])
    hints = [images[hint] for hint in system.hints if not proved]
    numbers = [[images[bit] for bit in word] for word in system.numbers]
    problem = Problem(goals, images[system.constraint], facts, hints, numbers)
    return System(aig, problem, sources, proved is not None)


def without_twins(system: System, board: Board) -> System:
    """Merges latches whose logic is then the very same. It takes no solver, and removes what two programs share."""
    leaders = dict.fromkeys(system.latches, system.latches[0] if system.latches else FALSE)
    for _ in range(TWIN_ROUNDS):
        images = _merged_instant(system, leaders, Aig(), board, whole=False)
        firsts: dict[tuple[Literal, Literal], Literal] = {}
        nexts, before = system.aig.nexts, leaders
        leaders = {latch: firsts.setdefault((old, images[nexts[latch]]), latch) for latch, old in before.items()}
        if leaders == before:
            return _merged(system, leaders, board, None)
    return system


class Candidates:
    """They include the `Exclusions` among the latches that may be `exclusive`."""

    def __init__(self, system: System, board: Board, exclusive: Sequence[Literal] = ()) -> None:
        self._system = system
        self._board = board
        self._stimuli = Stimuli(len(system.inputs), LANES, seed=0)
        self._leaders = dict.fromkeys(system.latches, FALSE)
        self._hints = list(system.hints)
        self._exclusions = Exclusions(exclusive, board)

    def settle(self) -> System:
        self._simulate([0] * len(self._system.latches), FIRST_PATIENCE)
        while self._refute():
            pass
        return _merged(self._system, self._leaders, self._board, self._claims)

    def _claims(self, aig: Aig, images: Sequence[Literal]) -> list[Literal]:
        exclusions = self._exclusions.claims(aig, images, set(self._leaders.values()))
        return [images[hint] for hint in self._hints] + exclusions

    def _refute(self) -> bool:
        """Supposes all the candidates in one instant, and drops those that can then fail in the next."""
        system, aig = self._system, Aig()
        sat = Sat(aig, self._board)
        now = _merged_instant(system, self._leaders, aig, self._board)
        for literal in [now[known] for known in (system.constraint, *system.facts)] + self._claims(aig, now):
            sat.require(literal)
        state = [now[literal] for literal in system.aig.nexts.values()]
        if self._hints:
            later = system.copy_into(aig, [FALSE] * len(system.inputs), state, whole=True)
        else:
            later = [FALSE] * (2 + 2 * len(system.inputs)) + [bit ^ negated for bit in state for negated in (0, 1)]
        sat.encode(state)
        refuted = False
        while True:
            failures = [aig.xor(later[latch], later[leader]) for latch, leader in self._leaders.items()]
            if not sat.solve([aig.any_of(failures + words.inverse(self._claims(aig, later)))]):
                return refuted
            self._simulate([self._stimuli.lanes * value for value in sat.values(state)], LATER_PATIENCE)
            refuted = True

    def _simulate(self, state: list[int], patience: int) -> None:
        """The state follows from one where the true candidates hold, so they hold in it and in all that follow."""
        system, lanes, idle = self._system, self._stimuli.lanes, 0
        while idle < patience:
            self._board.spend(len(system.aig.fanins) // 5 + 2 * len(system.sources) + 5)
            values = system.evaluate(self._stimuli.draw(), state, lanes, whole=bool(self._hints))
            firsts = {(FALSE, 0): FALSE}
            leaders = {latch: firsts.setdefault((old, values[latch]), latch) for latch, old in self._leaders.items()}
            hints = [hint for hint in self._hints if values[hint] == lanes]
            changed = self._exclusions.refine(values) or (leaders, hints) != (self._leaders, self._hints)
            idle = 0 if changed else idle + 1
            self._leaders, self._hints, state = leaders, hints, system.following(values)
