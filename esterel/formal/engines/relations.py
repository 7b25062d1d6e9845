"""Proofs that need registers to be related: a ring has one token, or a counter goes up as another goes down."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

from esterel.formal.engines.bounded import induction
from esterel.formal.engines.context import Board
from esterel.formal.engines.invariants import Candidates
from esterel.formal.engines.stimuli import Stimuli
from esterel.formal.system import Problem, System
from esterel.logic import words
from esterel.logic.aig import TRUE, Aig, Literal
from esterel.logic.words import Word

EFFORT, INDUCTION_EFFORT = 15_000_000, 4_000_000
LANES, INSTANTS = 12, 40  # of the simulation that suggests sums
MAX_TRIED, MAX_SUMS, MAX_CONDITIONS = 2_000, 12, 50

Sum = tuple[tuple[int, int], ...]  # of some of the system's numbers: the index of each, and 1 or -1


def relations(system: System, board: Board) -> None:
    system = (system.plain or system).restricted(board.open(system.goals))
    with board.at_most(EFFORT):
        system = _with_sums(system, board)
        system = Candidates(system, board, system.control).settle()
    if system.strengthened:
        with board.at_most(INDUCTION_EFFORT):
            induction(system, board)


def _with_sums(system: System, board: Board) -> System:
    """Adds hints: a sum of numbers that change is constant, always or in some states of the control."""
    if len(system.numbers) < 2:
        return system
    conditions = [TRUE, *[latch ^ negated for latch in system.control[:MAX_CONDITIONS] for negated in (0, 1)]]
    samples = _samples(system, conditions, board)
    found: dict[tuple[Sum, int], None] = {}
    for seen in samples:
        board.spend(MAX_TRIED)
        found |= dict.fromkeys(_constant_sums(system.numbers, seen))
    aig, hints = system.aig.copy(), []
    sums = list(found)[:MAX_SUMS]
    for n in sorted({n for terms, _ in sums for n, _ in terms}):  # where a sum fails, a number may be at rest
        sums += [(((n, 1),), value) for value in dict.fromkeys([seen[0][n] for seen in samples if seen])]
    for terms, total in sums:
        holds = _equals(aig, system.numbers, terms, total)
        for condition, seen in zip(conditions, samples, strict=True):
            if seen and all(other == total for other in _totals(system.numbers, terms, seen)):
                hints.append(aig.or_(condition ^ 1, holds))
    problem = Problem(system.goals, system.constraint, system.facts, system.hints + hints, system.numbers)
    return System(aig, problem, system.sources)


def _samples(system: System, conditions: list[Literal], board: Board) -> list[list[tuple[int, ...]]]:
    """For each condition, values that the numbers have together while it holds."""
    stimuli, state = Stimuli(len(system.inputs), LANES, seed=0), [0] * len(system.latches)
    samples: list[dict[tuple[int, ...], None]] = [{} for _ in conditions]
    for _ in range(INSTANTS):
        board.spend(system.size // 6 + LANES * len(system.latches) // 4)
        values = system.evaluate(stimuli.draw(), state, stimuli.lanes)
        for lane in range(LANES):
            sample = tuple([sum([(values[b] >> lane & 1) << n for n, b in enumerate(w)]) for w in system.numbers])
            for condition, seen in zip(conditions, samples, strict=True):
                if values[condition] >> lane & 1:
                    seen[sample] = None
        state = system.following(values)
    return list(map(list, samples))


def _constant_sums(numbers: Sequence[Word], samples: list[tuple[int, ...]]) -> Iterator[tuple[Sum, int]]:
    """Of two or three numbers, each with its total."""
    changing = [n for n, column in enumerate(zip(*samples, strict=True)) if len(set(column)) > 2]
    sums = (
        tuple(zip(chosen, (1, *signs), strict=True))
        for size in (2, 3)
        for chosen in combinations(changing, size)
        for signs in product((1, -1), repeat=size - 1)
    )
    for terms in islice(sums, MAX_TRIED):
        totals = _totals(numbers, terms, samples)
        first = next(totals)
        if all(total == first for total in totals):
            yield terms, first


def _totals(numbers: Sequence[Word], terms: Sum, samples: list[tuple[int, ...]]) -> Iterator[int]:
    """Modulo the size of the narrowest number."""
    modulus = 1 << min([len(numbers[n]) for n, _ in terms])
    return (sum([sign * sample[n] for n, sign in terms]) % modulus for sample in samples)


def _equals(aig: Aig, numbers: Sequence[Word], terms: Sum, total: int) -> Literal:
    width = min([len(numbers[n]) for n, _ in terms])
    sides = {1: words.constant(0, width), -1: words.constant(total, width)}
    for n, sign in terms:
        sides[sign] = words.add(aig, sides[sign], numbers[n][:width])
    return words.equal(aig, *sides.values())
