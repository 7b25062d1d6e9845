"""The engines that unroll a system: bounded model checking, and k-induction (Sheeran, Singh and Stålmarck 2000)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

from esterel.formal.engines import EngineContext
from esterel.formal.engines.invariants import Candidates, RandomInputs, strengthen
from esterel.formal.system import Problem, System, Trace
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.sat import FOR_HARD_QUERIES, Sat
from esterel.logic.words import Word
from esterel.support.budget import Budget

MAX_UNROLLED_NODES = 1_500_000  # this bounds the memory
MAX_INSTANTS = 100_000
MANY_GOALS = 100  # with more, each trace is made to reach all that it can, since it is dear to replay
FEW_INSTANTS, WORK_PER_FURTHER_GATE = 4, 150  # a short turn at induction seldom gains by going deep

RELATIONS_WORK = 15_000_000
LANES, INSTANTS = 12, 40  # of the simulation that suggests sums
MAX_TRIED, MAX_SUMS, MAX_CONDITIONS = 2_000, 12, 50

Sum = tuple[tuple[int, int], ...]  # of some of the system's numbers: the index of each, and 1 or -1


class Unrolling:
    """Successive instants of a system, from the state `start`, or without one from any that the facts allow."""

    def __init__(self, system: System, budget: Budget, start: Sequence[int] | None) -> None:
        self.aig = Aig()
        self.sat = Sat(self.aig, budget, FOR_HARD_QUERIES)
        self.goals: list[dict[int, Literal]] = []  # by instant
        self.states = [[self.aig.input() for _ in system.latches] if start is None else list(start)]
        self._inputs: list[list[Literal]] = []
        self._system = system
        self._budget = budget
        self._assumes_facts = start is None

    def extend(self) -> dict[int, Literal]:
        """Adds an instant, and gives its goals."""
        system = self._system
        self._budget.spend(system.size)
        self._inputs.append([self.aig.input() for _ in system.inputs])
        images = system.copy_into(self.aig, self._inputs[-1], self.states[-1], whole=self._assumes_facts)
        for fact in [system.constraint] + (system.facts if self._assumes_facts else []):
            self.sat.require(images[fact])
        self.states.append([images[literal] for literal in system.aig.nexts.values()])
        self.goals.append({goal: images[literal] for goal, literal in system.goals.items()})
        return self.goals[-1]

    def find_any(self, goals: list[int], assumptions: Sequence[Literal] = ()) -> list[int]:
        """The goals that hold in the last instant of some solution; none if there is no such solution."""
        literals = [self.goals[-1][goal] for goal in goals]
        wanted = self.aig.any_of(literals)
        if wanted == FALSE:
            return []
        self.sat.encode(literals)
        if not self.sat.solve([*assumptions, wanted]):
            return []
        return [goal for goal, value in zip(goals, self.sat.values(literals), strict=True) if value]

    def trace(self) -> Trace:
        return [self._system.instant(self.sat.values(inputs)) for inputs in self._inputs]


def bmc(system: System, context: EngineContext) -> None:
    """Finds shortest runs, and proves nothing."""
    base = Unrolling(system, context.budget, [FALSE] * len(system.latches))
    while context.open(system.goals) and len(base.aig.fanins) < MAX_UNROLLED_NODES and len(base.goals) < MAX_INSTANTS:
        _deepen(base, context)


def induction(system: System, context: EngineContext, most: int = MAX_INSTANTS) -> None:
    """Goals that no run reaches in k instants, and that none can be the first to reach after k, are unreachable."""
    most = min(most, FEW_INSTANTS + context.budget.remaining // (WORK_PER_FURTHER_GATE * system.size))
    system = strengthen(system, context.budget)
    base, step = (
        Unrolling(system, context.budget, [FALSE] * len(system.latches)),
        Unrolling(system, context.budget, None),
    )
    proved: set[int] = set()
    while context.open(system.goals) and len(step.aig.fanins) < MAX_UNROLLED_NODES // 2 and len(step.goals) < most:
        step.extend()
        for goal in sorted(proved):
            step.sat.require(step.goals[-1][goal] ^ 1)
        goals = _inductive(step, context.open(system.goals))
        proved.update(goals)
        context.unreachable(system, sorted(proved), depth=len(step.goals) - 1)
        for literals in step.goals:
            for goal in goals:
                step.sat.require(literals[goal] ^ 1)
        _deepen(base, context)


def _deepen(base: Unrolling, context: EngineContext) -> None:
    literals = base.extend()
    goals = context.open(literals)
    while found := base.find_any(goals):
        trace = base.trace()
        while len(goals) > MANY_GOALS and (
            more := base.find_any(sorted({*goals} - {*found}), [literals[g] for g in found])
        ):
            found, trace = found + more, base.trace()
        for goal in found:
            context.reached(goal, trace)
        goals = context.open([goal for goal in goals if goal not in found])
    for goal in goals:
        base.sat.require(literals[goal] ^ 1)
    context.explored(goals, len(base.goals))


def _inductive(step: Unrolling, goals: list[int]) -> list[int]:
    """The largest set of goals that stay false in the last instant, if they all were in those before."""
    while goals:
        assumed = [literals[goal] ^ 1 for literals in step.goals[:-1] for goal in goals]
        failing = step.find_any(goals, assumed)
        if not failing:
            break
        goals = [goal for goal in goals if goal not in failing]
    return goals


def with_relations(system: System, budget: Budget) -> System:
    """Strengthened with the constant sums of numbers, and the pairs of latches that exclude each other."""
    if not system.related:
        with budget.at_most(RELATIONS_WORK):
            plain = _with_sums((system.plain or system).restricted(system.goals), budget)
            system = Candidates(plain, budget, plain.control).settle()
            system.related = True
    return system


def _with_sums(system: System, budget: Budget) -> System:
    """Adds hints: a sum of numbers that change is constant, always or in some states of the control."""
    if len(system.numbers) < 2:
        return system
    conditions = [TRUE, *[latch ^ negated for latch in system.control[:MAX_CONDITIONS] for negated in (0, 1)]]
    samples = _samples(system, conditions, budget)
    found: dict[tuple[Sum, int], None] = {}
    for seen in samples:
        budget.spend(MAX_TRIED)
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
    return system.derive(aig, problem, system.sources, strengthened=False)


def _samples(system: System, conditions: list[Literal], budget: Budget) -> list[list[tuple[int, ...]]]:
    """For each condition, values that the numbers have together while it holds."""
    inputs, state = RandomInputs(system, LANES), [0] * len(system.latches)
    samples: list[dict[tuple[int, ...], None]] = [{} for _ in conditions]
    for _ in range(INSTANTS):
        budget.spend(system.size // 6 + LANES * len(system.latches) // 4)
        values = system.evaluate(inputs.draw(), state, inputs.lanes)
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
