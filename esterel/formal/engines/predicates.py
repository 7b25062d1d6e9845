"""Proofs that forget the numbers between instants, and remember only how they compare (predicate abstraction).

A queue is right because of a few relations, such as `head + length = tail`, whatever its depth. Bit by bit each takes
clauses without number, but as a latch of its own it is one literal. These engines find no traces, since those of the
abstraction may not be the program's.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import combinations

from esterel.formal.engines import EngineContext
from esterel.formal.engines.induction import induction, with_relations
from esterel.formal.engines.pdr import Abstraction
from esterel.formal.engines.samples import Samples
from esterel.formal.engines.simulation import LENGTHS, GuidedSearch
from esterel.formal.system import Problem, System
from esterel.logic import words
from esterel.logic.aig import TRUE, Aig, Literal
from esterel.logic.words import Word

INDUCTION_WORK, INDUCTION_INSTANTS = 4_000_000, 4
MAX_NUMBERS = 12
MAX_LENGTH_BY_BITS = 16  # of an array; with a longer one, a scale model comes first


def control(system: System, context: EngineContext) -> None:
    """Remembers nothing of data. The counters of delays are kept."""
    forgotten = [latch for latch in system.latches if system.sources[latch].bit >= 0]
    if forgotten:
        abstraction = _abstraction(system, aig := system.aig.copy(), forgotten, [], context)
        GuidedSearch(abstraction.machine, abstraction.context).simulate(LENGTHS[0])
        _prove(system, aig, abstraction, context)


def relations(system: System, context: EngineContext) -> None:
    """For a ring that has one token, a counter that goes up as another goes down, or a word on its way through a queue.

    The relations that always hold are often enough for induction. Otherwise it remembers which numbers are zero, equal,
    less, and the sum of two others; and if that is too little, in which order they lie round a ring.
    """
    assert system.original
    waits = system.original.problem.waits
    for goal in filter(waits.get, system.goals):  # a loop compares whole states, which are forgotten here
        context.give_up(goal)
    # The counter of a wait would make the search for relations slow for all, so such a goal gets its own.
    shared = _related(system, [goal for goal in context.open(system.goals) if goal not in waits], context)
    searches: dict[int, list[Callable[[], None]]] = {}
    for goal, work in context.each_goal(system):
        with context.budget.at_most(work):
            if goal not in searches:
                own = _related(system, [goal], context) if goal in waits else shared.restricted([goal])
                searches[goal] = _searches(own, context)
            while searches[goal] and context.open([goal]):
                searches[goal][0]()
                del searches[goal][0]
            context.give_up(goal)


def _related(system: System, goals: list[int], context: EngineContext) -> System:
    system = with_relations(system.restricted(goals), context.budget)
    if system.strengthened:
        with context.budget.at_most(INDUCTION_WORK):
            induction(system, context, INDUCTION_INSTANTS)
    return system


def _searches(system: System, context: EngineContext) -> list[Callable[[], None]]:
    """Each can go on after its budget has run out."""
    every = sorted([word for word in system.numbers if len(word) > 1], key=min)  # the nearest to the goal first
    if len(numbers := every[:MAX_NUMBERS]) < 2:
        return []
    assert system.original
    problem, groups = system.original.problem, defaultdict(list)
    for word in numbers:
        groups[problem.kinds.get(system.sources[max(word) & ~1].origin) if max(word) > TRUE else -1].append(word)
    numbers, moved = groups.pop(None, []), [pair for group in groups.values() for pair in combinations(group, 2)]
    samples, aig = Samples(system, context.budget), system.aig.copy()
    tests = list(_relations(aig, numbers, samples))
    tests += [words.equal(aig, *words.aligned(a, False, b, False)) for a, b in moved]
    tests += [aig.any_of(word) for group in groups.values() for word in group]
    forgotten = [bit & ~1 for word in every for bit in word]
    by_bits = partial(_prove, system, aig, _abstraction(system, aig, forgotten, tests, context), context)
    widths = set(map(len, numbers))
    lengths = [length for length in problem.lengths if (length - 1).bit_length() in widths]
    if not lengths:
        return [by_bits]
    from esterel.formal.engines.counters.rings import Predicates, ScaleModel

    predicates = cache(partial(Predicates, system, numbers, samples, lengths[-1], context.budget))
    model = cache(lambda more: ScaleModel(predicates(), more(predicates()) if more else (), context.afresh()))
    scaled = [
        partial(lambda more: model(more).prove(), more) for more in (None, Predicates.on_rings, Predicates.off_by_one)
    ]
    return [*scaled, by_bits] if lengths[-1] > MAX_LENGTH_BY_BITS else [by_bits, *scaled]


def _relations(aig: Aig, numbers: Sequence[Word], samples: Samples) -> Iterator[Literal]:
    for word in numbers:
        yield aig.any_of(word)
    for a, b in combinations(numbers, 2):
        if abs(len(a) - len(b)) <= 1:
            pair = words.aligned(a, False, b, False)
            yield from (words.equal(aig, *pair), words.less(aig, *pair))
    for three in samples.sums(numbers):
        x, y, total = [word[: min(map(len, three))] for word in three]
        yield words.equal(aig, words.add(aig, x, y), total)


def _abstraction(
    system: System, aig: Aig, forgotten: list[Literal], tests: list[Literal], context: EngineContext
) -> Abstraction:
    """`aig` is a copy of the system's graph, which may have grown."""
    problem = Problem(system.goals, aig.all_of([system.constraint, *system.facts]))
    return Abstraction(aig, problem, forgotten, tests, context.afresh())


def _prove(system: System, aig: Aig, abstraction: Abstraction, context: EngineContext) -> None:
    if (cubes := abstraction.unreachable_cubes()) is not None:
        lemma = system.lemma(aig, aig.any_of(map(aig.all_of, cubes)) ^ 1)
        context.unreachable(system, abstraction.context.open(system.goals), [lemma])
