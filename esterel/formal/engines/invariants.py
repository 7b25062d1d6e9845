"""Finds invariants by guessing many, and refuting those that random simulation or one step of induction can break.

The guesses are the system's hints, that latches are constant or equal (van Eijk 2000), and that two exclude each other.
"""

from __future__ import annotations

import random
from bisect import bisect_left
from collections.abc import Callable, Container, Sequence
from functools import cache
from itertools import compress

from esterel.formal.system import Problem, System
from esterel.logic import words
from esterel.logic.aig import FALSE, Aig, Literal
from esterel.logic.sat import Sat
from esterel.support.budget import Budget

LANES = 128
FIRST_PATIENCE, LATER_PATIENCE = 24, 3  # instants of simulation that may pass without refuting anything
WORK = 6_000_000
MERGING_ROUNDS = 40
SMALL_NUMBER_BITS = 4

Leaders = dict[Literal, Literal]  # for each latch, the first that seems equal to it, or FALSE
Claims = Callable[[Aig, Sequence[Literal]], list[Literal]]  # builds them, given the image of each literal


class RandomInputs:
    """Inputs for many lanes at once. In each an input is always, mostly, often, seldom or never true.

    Deep states need such habits: a timer runs out only while its clock ticks and nothing restarts it.
    """

    def __init__(self, system: System, lanes: int) -> None:
        self.lanes = (1 << lanes) - 1
        self._width = lanes
        self._random = random.Random(0)
        self._sources = [system.sources[literal] for literal in system.inputs]
        self.change_habits()

    def _half(self) -> int:
        """Each lane, with even odds."""
        return self._random.getrandbits(self._width)

    def change_habits(self) -> None:
        half = self._half
        calm, steady = half(), half()  # lanes where most inputs are absent, and where most never change
        sizes: dict[Literal, tuple[int, int]] = {}  # for a number, the lanes where it may be small, and be large
        self._habits = []
        for origin, bit, _ in self._sources:
            allowed = self.lanes
            if bit >= 0:
                nonzero = self.lanes & ~(calm & half()) & ~(half() & half() & half())
                small, large = sizes.setdefault(origin - 2 * bit, (nonzero, nonzero & (half() | half())))
                allowed = small if bit < SMALL_NUMBER_BITS else large
            varying = (half() | half()) & ~(steady & (half() | half())) & allowed
            even = half() & ~calm  # elsewhere it varies in one instant out of eight
            usually_true = half() & ~(calm & (half() | half())) & allowed
            self._habits.append((varying, even, usually_true))

    def draw(self) -> list[int]:
        half = self._half
        return [half() & varying & (even | half() & half()) ^ usual for varying, even, usual in self._habits]

    def order(self, length: int, rows: int) -> bytes:
        """Random numbers below `rows`, which divides 256."""
        return self._random.randbytes(length).translate(bytes(range(rows)) * (256 // rows))


def strengthen(system: System, budget: Budget, work: int = WORK) -> System:
    """An equivalent system with fewer latches and more facts, as far as the work goes."""
    if not system.strengthened:
        with budget.at_most(work):
            stronger = Candidates(system, budget).settle()
            stronger.plain = system
            return stronger
    return system


def _merged_instant(system: System, leaders: Leaders, aig: Aig, budget: Budget, whole: bool = True) -> list[Literal]:
    budget.spend(len(system.aig.fanins) if whole else system.size)
    own = {FALSE: FALSE} | {latch: aig.latch() for latch, leader in leaders.items() if latch == leader}
    return system.copy_into(aig, [aig.input() for _ in system.inputs], [own[to] for to in leaders.values()], whole)


def _merged(system: System, leaders: Leaders, budget: Budget, proved: Claims | None) -> System:
    aig = Aig()
    images = _merged_instant(system, leaders, aig, budget)
    for latch, leader in leaders.items():
        if latch == leader:
            aig.connect(images[latch], images[system.aig.nexts[latch]])
    sources = {images[own]: source for own, source in system.sources.items() if leaders.get(own, own) == own}
    goals = {goal: images[literal] for goal, literal in system.goals.items()}
    facts = [images[fact] for fact in system.facts] + (proved(aig, images) if proved else [])
    hints = [images[hint] for hint in system.hints if not proved]
    numbers = [[images[bit] for bit in word] for word in system.numbers]
    problem = Problem(goals, images[system.constraint], facts, hints, numbers)
    merged = system.derive(aig, problem, sources, proved is not None)
    own = system.aig.copy()
    claims = proved(own, range(2 * len(own.fanins))) if proved else []
    origins = {FALSE: FALSE} | {latch: system.sources[latch].origin for latch in leaders}
    followers = {origins[latch]: origins[leader] for latch, leader in leaders.items() if latch != leader}
    merged.lemmas += (system.lemma(own, own.all_of(claims))._replace(leaders=followers),)
    return merged


def with_proved_facts(system: System, budget: Budget) -> System:
    """Keeps the facts that one step of induction shows. Nearly all are, but an optimised circuit may need more."""
    aig, facts = Aig(), system.facts
    sat, inputs = Sat(aig, budget), [aig.input() for _ in system.inputs]
    now = system.copy_into(aig, inputs, [aig.input() for _ in system.latches], whole=True)
    later = system.copy_into(aig, inputs, [now[literal] for literal in system.aig.nexts.values()], whole=True)
    sat.require(now[system.constraint])
    sat.encode([later[fact] for fact in facts])
    while sat.solve([*[now[fact] for fact in facts], aig.all_of([later[fact] for fact in facts]) ^ 1]):
        facts = list(compress(facts, sat.values([later[fact] for fact in facts])))
    own = system.aig.copy()
    problem = Problem(system.goals, system.constraint, facts, system.hints, system.numbers)
    proved = system.derive(system.aig, problem, system.sources, strengthened=False)
    proved.lemmas += (system.lemma(own, own.all_of(facts)),)
    return proved


def merge_identical_latches(system: System, budget: Budget) -> System:
    """Merges latches whose logic is then the very same. It takes no solver, and removes what two programs share."""
    leaders = dict.fromkeys(system.latches, system.latches[0] if system.latches else FALSE)
    for _ in range(MERGING_ROUNDS):
        images = _merged_instant(system, leaders, Aig(), budget, whole=False)
        firsts: dict[tuple[Literal, Literal], Literal] = {}
        nexts, before = system.aig.nexts, leaders
        leaders = {latch: firsts.setdefault((old, images[nexts[latch]]), latch) for latch, old in before.items()}
        if leaders == before:
            return _merged(system, leaders, budget, None)
    return system


class Candidates:
    """They include the `Exclusions` among the latches that may be `exclusive`."""

    def __init__(self, system: System, budget: Budget, exclusive: Sequence[Literal] = ()) -> None:
        self._system = system
        self._budget = budget
        self._inputs = RandomInputs(system, LANES)
        self._leaders = dict.fromkeys(system.latches, FALSE)
        self._hints = list(system.hints)
        self._exclusions = Exclusions(exclusive, budget)

    def settle(self) -> System:
        self._simulate([0] * len(self._system.latches), FIRST_PATIENCE)
        while self._refute():
            pass
        return _merged(self._system, self._leaders, self._budget, self._claims)

    def _claims(self, aig: Aig, images: Sequence[Literal]) -> list[Literal]:
        exclusions = self._exclusions.claims(aig, images, set(self._leaders.values()))
        return [images[hint] for hint in self._hints] + exclusions

    def _refute(self) -> bool:
        """Supposes all the candidates in one instant, and drops those that can then fail in the next."""
        system, aig = self._system, Aig()
        sat = Sat(aig, self._budget)
        now = _merged_instant(system, self._leaders, aig, self._budget)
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
            self._simulate([self._inputs.lanes * value for value in sat.values(state)], LATER_PATIENCE)
            refuted = True

    def _simulate(self, state: list[int], patience: int) -> None:
        """The state follows from one where the true candidates hold, so they hold in it and in all that follow."""
        system, lanes, idle = self._system, self._inputs.lanes, 0
        while idle < patience:
            self._budget.spend(len(system.aig.fanins) // 5 + 2 * len(system.sources) + 5)
            values = system.evaluate(self._inputs.draw(), state, lanes, whole=bool(self._hints))
            firsts = {(FALSE, 0): FALSE}
            leaders = {latch: firsts.setdefault((old, values[latch]), latch) for latch, old in self._leaders.items()}
            hints = [hint for hint in self._hints if values[hint] == lanes]
            changed = self._exclusions.refine(values) or (leaders, hints) != (self._leaders, self._hints)
            idle = 0 if changed else idle + 1
            self._leaders, self._hints, state = leaders, hints, system.following(values)


class Exclusions:
    """Guesses of the form "these two are never true together", over latches and their negations. It starts with all."""

    def __init__(self, latches: Sequence[Literal], budget: Budget) -> None:
        budget.spend(len(latches) ** 2 // 4)
        literals = [latch ^ negated for latch in sorted(latches) for negated in (0, 1)]
        self._rivals = {literal: literals[: n & ~1] for n, literal in enumerate(literals)}
        self._budget = budget

    def refine(self, values: list[int]) -> bool:
        """Drops the pairs that are true together in some lane. Were there any?"""
        changed = False
        for literal, rivals in self._rivals.items():
            if rivals and (lanes := values[literal]):
                self._budget.spend(1 + len(rivals) // 16)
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
            self._budget.spend(4 + len(literals) // 50)
            bit = (literals[0] ^ literals[-1]).bit_length() - 1
            middle = bisect_left(literals, literals[-1] >> bit << bit)
            return aig.or_(any_of(literals[:middle]), any_of(literals[middle:]))

        return [
            aig.and_(images[literal], any_of(tuple(rivals))) ^ 1
            for literal, rivals in self._rivals.items()
            if rivals and literal & ~1 in latches
        ]
