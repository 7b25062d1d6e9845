"""Proofs that forget the numbers between instants, and remember only how they compare (predicate abstraction).

A queue is right because of a few relations, such as `head + length = tail`, whatever its depth. Bit by bit each takes
clauses without number, but as a latch of its own it is one literal. These engines find no traces, since those of the
abstraction may not be the program's.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations

from esterel.formal.engines import EngineContext
from esterel.formal.engines.induction import induction, with_relations
from esterel.formal.engines.invariants import RandomInputs
from esterel.formal.engines.pdr import Pdr
from esterel.formal.engines.simulation import LENGTHS, GuidedSearch
from esterel.formal.system import Lemma, Problem, System
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Cube, Literal, assign
from esterel.logic.words import Word
from esterel.support.budget import Budget

INDUCTION_WORK, INDUCTION_INSTANTS = 4_000_000, 4
MAX_NUMBERS = 12
MAX_SUM_WIDTH = 16
LANES, INSTANTS = 128, 48  # of the simulation that suggests sums

Sum = tuple[Word, Word, Word]  # two numbers, and by how much their sum exceeds a third


def control(system: System, context: EngineContext) -> None:
    """Remembers nothing of data. The counters of delays are kept."""
    forgotten = [latch for latch in system.latches if system.sources[latch].bit >= 0]
    if forgotten:
        _prove(system, forgotten, system.aig.copy(), [], context)


def relations(system: System, context: EngineContext) -> None:
    """For a ring that has one token, a counter that goes up as another goes down, or a word on its way through a queue.

    The relations that always hold are often enough for induction. Otherwise it remembers which numbers are zero, equal,
    less, and the sum of two others.
    """
    system = with_relations(system.restricted(context.open(system.goals)), context.budget)
    if system.strengthened:
        with context.budget.at_most(INDUCTION_WORK):
            induction(system, context, INDUCTION_INSTANTS)
    for part, work in context.attempts(system, together=False):
        numbers = [word for word in part.numbers if len(word) > 1]
        if 1 < len(numbers) <= MAX_NUMBERS:
            with context.budget.at_most(work):
                aig = part.aig.copy()
                _prove(
                    part,
                    [bit & ~1 for word in numbers for bit in word],
                    aig,
                    [*_relations(part, aig, numbers, context.budget)],
                    context,
                )
        else:
            for goal in part.goals:
                context.give_up(goal)


def _relations(system: System, aig: Aig, numbers: Sequence[Word], budget: Budget) -> Iterator[Literal]:
    for word in numbers:
        yield aig.any_of(word)
    for a, b in combinations(numbers, 2):
        if abs(len(a) - len(b)) <= 1:
            pair = words.aligned(a, False, b, False)
            yield from (words.equal(aig, *pair), words.less(aig, *pair))
    sums = []
    for three in combinations(numbers, 3):
        if (width := min(map(len, three))) <= MAX_SUM_WIDTH:
            a, b, c = [word[:width] for word in three]
            sums += [
                (x, y, words.subtract(aig, words.add(aig, x, y), total))
                for x, y, total in ((a, b, c), (a, c, b), (b, c, a))
            ]
    for _, _, excess in _conserved(system, aig, sums, budget):
        yield aig.any_of(excess)


def _conserved(system: System, aig: Aig, sums: list[Sum], budget: Budget) -> Iterator[Sum]:
    """The sums that random runs leave as they are while both their terms change, in some state of the control."""
    conditions = [TRUE, *[latch ^ negated for latch in system.control for negated in (0, 1)]]
    inputs, state, runs = RandomInputs(system, LANES), [0] * len(system.latches), []
    for _ in range(INSTANTS):
        runs.append(state)
        state = system.following(system.evaluate(inputs.draw(), state, inputs.lanes))
    budget.spend(INSTANTS * system.size // 6 + len(aig.fanins) + len(sums) * len(conditions))
    # All the instants side by side, so that a shift by the lanes gives the next instant.
    values = [0, (1 << LANES * INSTANTS) - 1] * len(aig.fanins)
    for latch, column in zip(system.latches, zip(*runs, strict=True), strict=True):
        assign(values, latch, sum([value << LANES * n for n, value in enumerate(column)]))
    aig.simulate(aig.gates_behind([bit for _, _, excess in sums for bit in excess]), values)
    lasting = [values[condition] & values[condition] >> LANES for condition in conditions]
    for one in sums:
        x, y, excess = [reduce(operator.or_, [values[bit] ^ values[bit] >> LANES for bit in word]) for word in one]
        if any(x & lanes and y & lanes and not excess & lanes for lanes in lasting):
            yield one


def _prove(system: System, forgotten: list[Literal], aig: Aig, tests: list[Literal], context: EngineContext) -> None:
    """The `tests` read latches only, in `aig`, which is a copy of the system's graph that may have grown."""
    at_reset = [0, 1] * len(aig.fanins)
    aig.simulate(aig.gates_behind(tests), at_reset)
    tests = list(dict.fromkeys([test ^ at_reset[test] for test in tests if test > 1]))
    graph, lost = Aig(), set(forgotten)
    now = {0: FALSE} | {
        bit >> 1: graph.input() if bit in lost or bit not in aig.nexts else graph.latch() for bit in system.sources
    }

    def copy(literal: Literal) -> Literal:
        return _copy(aig, literal, graph, now)

    later = {0: FALSE} | {latch >> 1: copy(following) for latch, following in aig.nexts.items()}
    meanings = {now[latch >> 1]: latch for latch in system.latches if latch not in lost} | {
        graph.latch(): test for test in tests
    }
    for latch, meaning in meanings.items():
        graph.connect(latch, _copy(aig, meaning, graph, later))
    agree = [graph.xor(latch, copy(meaning)) ^ 1 for latch, meaning in meanings.items()]
    constraint = graph.all_of([*agree, copy(system.constraint), *map(copy, system.facts)])
    goals = {goal: copy(literal) for goal, literal in system.goals.items()}
    abstraction = System(graph, Problem(goals, constraint), {})

    def lemma(cubes: list[Cube]) -> Lemma:
        meaning = {latch: meanings[abstraction.sources[latch].origin] for latch in abstraction.latches}
        return system.lemma(
            aig, aig.any_of([aig.all_of([meaning[bit & ~1] ^ bit & 1 for bit in cube]) for cube in cubes]) ^ 1
        )

    context.wants_traces = False
    if not tests:
        GuidedSearch(abstraction, context).simulate(LENGTHS[0])
    if (cubes := Pdr(abstraction, context).run()) is not None:
        context.unreachable(system, context.open(goals), [lemma(cubes)])


def _copy(source: Aig, literal: Literal, target: Aig, image: dict[int, Literal]) -> Literal:
    for node in source.gates_behind([literal], image):
        image[node] = target.and_(*[image[part >> 1] ^ part & 1 for part in source.fanins[node]])
    return image[literal >> 1] ^ literal & 1
