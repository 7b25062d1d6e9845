"""The engine for counters: it makes more of the state visible until there is a proof or a trace."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice

from esterel.formal.engines import EngineContext
from esterel.formal.engines.counters.automaton import CounterAutomaton, Edge, TooManyEdges
from esterel.formal.engines.counters.barriers import find_barriers
from esterel.formal.engines.counters.bits import BitsOnEdges
from esterel.formal.engines.counters.blame import to_be_shown
from esterel.formal.engines.counters.ranking import find_ranking
from esterel.formal.engines.counters.recheck import Recheck
from esterel.formal.engines.counters.regions import Form
from esterel.formal.engines.counters.skeleton import Skeleton
from esterel.formal.engines.counters.walks import Plan, Walks
from esterel.formal.integers import IntegerSystem
from esterel.formal.jumps import Run
from esterel.formal.system import Lasso, Original, Problem, System
from esterel.logic.aig import FALSE, TRUE, Literal
from esterel.support.budget import UNLIMITED

LEAST_WIDTH = 4  # bits of the widest counter, below which the other engines do better
FEW_PLANS, SOME_PLANS, MANY_PLANS = 10, 60, 400
MAX_FOLLOWED_PLANS = 8
MAX_EDGES_FOR_ALL_CASES, LEAST_CASES = 200, 3
LEAST_STEPS, MAX_STEPS = 20, 200_000  # of a run on the system
QUICK_BARRIER_WORK, FREE_BARRIER_WORK = 250_000, 2_000_000
BITS_WORK = 20_000_000

Stage = Callable[[], bool | None]  # it is called until it gives no more True


def counters(system: System, context: EngineContext) -> None:
    if not any(len(word) >= LEAST_WIDTH for word in system.numbers):
        return
    assert system.original
    searches: dict[int, _Search | None] = {}
    for goal, work in context.each_goal(system):
        with context.budget.at_most(work):
            if goal not in searches:
                searches[goal] = _search_for(system.original, goal, context)
            if search := searches[goal]:
                with suppress(TooManyEdges):
                    search.run()
            context.give_up(goal)


def _search_for(original: Original, goal: int, context: EngineContext) -> _Search | None:
    problem = original.problem
    literals, constraint = [problem.goals[goal]], problem.constraint
    if goal in problem.waits:
        if not (wait := problem.waits[goal]):
            return None
        literals, constraint = [FALSE, wait.pending, wait.ends_a_round], wait.constraint
    own = Problem(dict(enumerate(literals)), constraint, hints=problem.hints, numbers=problem.numbers)
    integers = IntegerSystem(original._replace(problem=own), own.goals, context.budget)
    if not any(len(integers.origins.get(node, ())) >= LEAST_WIDTH for node in integers.nexts):
        return None
    return _Search(Skeleton(integers, context.budget), goal, context)


class _Search:
    """Each stage chooses the next, so it can go on after its budget has run out."""

    def __init__(self, skeleton: Skeleton, goal: int, context: EngineContext) -> None:
        self._skeleton = skeleton
        self._goal = goal
        self._literal, *self._marks = skeleton.system.goals.values()
        self._context = context
        self._budget = context.budget
        self._stages: list[Stage] = []  # the first that makes progress replaces them all
        self._obstacles: list[Edge] = []
        self._cases: list[Literal] | None = None  # of the goal, which are left, once it has been taken apart
        self._remembered: set[Form] = set()
        self._needed_a_detour = False  # on an earlier automaton: then a trace is more likely than a proof
        self._start()

    def _start(self) -> None:
        """The first instant is like no other."""
        system, self._may_keep_data_hidden = self._skeleton.system, not self._marks
        self._show([node for node, following in system.nexts.items() if system.is_boolean(node) and following == TRUE])

    def run(self) -> None:
        while self._stages and self._context.open([self._goal]):
            stages = self._stages
            if not stages[0]():
                del stages[0]
            self._budget.spend(0)

    def _show(self, visible: Iterable[int]) -> None:
        self._automaton = CounterAutomaton(self._skeleton, self._literal, self._marks, visible, self._budget)
        self._stages = [self._automaton.explore, self._plan_a_wait if self._marks else self._plan_a_goal]

    def _plan_a_goal(self) -> None:
        if self._cases is None and len(self._automaton.edges) > MAX_EDGES_FOR_ALL_CASES:
            self._take_the_goal_apart()
            return
        walks = Walks(self._automaton, self._budget)
        self._obstacles = []

        def pass_obstacles() -> None:
            self._refine(*walks.near_and_far(self._obstacles))

        self._stages = [
            self._walking(walks, 1),  # if that reaches the goal, there is no barrier
            partial(walks.suggest, ()),
            self._walking(walks, SOME_PLANS if self._needed_a_detour else 0),
            partial(self._bar, walks, QUICK_BARRIER_WORK),
            self._walking(walks, FEW_PLANS),
            pass_obstacles,
            self._walking(walks, SOME_PLANS),
            lambda: None if self._obstacles else self._bar(walks, UNLIMITED),
            pass_obstacles,
            partial(self._bar, walks, FREE_BARRIER_WORK, by_keys=False),
            lambda: self._split(self._obstacles),
            self._walking(walks, MANY_PLANS),
            lambda: self._refine(*walks.near_and_far(self._automaton.edges)),
        ]

    def _plan_a_wait(self) -> None:
        automaton, (pending, ends_a_round) = self._automaton, self._marks
        ranking, stuck = find_ranking(automaton, self._budget)
        if not stuck:
            Recheck(self._skeleton, self._budget, automaton=automaton).ends(pending, ends_a_round, ranking)
            self._context.checked([self._goal])
            return
        every = [Walks(automaton, self._budget, component) for component in sorted(stuck, key=len)]
        self._stages = [
            *[self._walking(walks, FEW_PLANS) for walks in every],
            partial(self._refine, edges := [edge for component in stuck for edge in component]),
            partial(self._split, edges),
            *[self._walking(walks, MANY_PLANS) for walks in every],
            partial(self._refine, automaton.edges),
            partial(self._split, automaton.edges),
        ]

    def _bar(self, walks: Walks, work: int, by_keys: bool = True) -> None:
        with self._budget.at_most(work):
            barriers, self._obstacles = find_barriers(self._automaton, walks.distances, by_keys, self._budget)
            walks.suggest(self._obstacles)
            if not self._obstacles:
                recheck = Recheck(self._skeleton, self._budget, automaton=self._automaton, barriers=barriers)
                recheck.excludes(self._literal)
                self._stages = [self._take_the_next_case]

    def _take_the_goal_apart(self) -> None:
        """If any of several alarms will do, each needs only its own timers."""
        cases, visible = self._skeleton.system.cases_of(self._literal), self._automaton.visible
        self._skeleton = Skeleton(self._skeleton.system, self._budget)
        if len(cases) > LEAST_CASES:
            self._cases, self._stages = cases, [self._take_the_next_case]
        else:
            self._cases = []
            self._show(visible)

    def _take_the_next_case(self) -> None:
        if not self._cases:
            self._context.checked([self._goal])
            return
        self._literal, self._remembered = self._cases[0], set()
        self._start()
        del self._cases[0]

    def _split(self, edges: Sequence[Edge]) -> None:
        """Makes locations tell apart the values of one more counter or sum, of those that the edges move."""
        system = self._skeleton.system
        for form, limits in self._automaton.ways_to_split(edges):
            if limits and form not in self._remembered:
                latches = [system.remember(form, limit) for limit in limits]
                self._skeleton = Skeleton(system, self._budget)
                self._show([*self._automaton.visible, *latches])
                self._remembered.add(form)
                return

    def _refine(self, near: Sequence[Edge], far: Sequence[Edge] = (), unmet: Sequence[Literal] = ()) -> None:
        automaton = self._automaton
        if not (more := to_be_shown(automaton, near, far, unmet)):
            return
        show = partial(self._show, automaton.visible | more)
        if more <= automaton.system.data and automaton.counters and self._may_keep_data_hidden:
            bits = BitsOnEdges(automaton, self._goal, self._literal, self._context)
            self._may_keep_data_hidden = False
            self._stages = [partial(self._prove_bits, bits), show]
        else:
            show()

    def _prove_bits(self, bits: BitsOnEdges) -> None:
        with suppress(TooManyEdges), self._budget.at_most(BITS_WORK):
            if bits.prove():
                self._stages = [self._take_the_next_case]

    def _walking(self, walks: Walks, tries: int) -> Stage:
        plans, followed = islice(walks.plans, tries), count(1)

        def try_one() -> bool:
            plan, run = next(plans, (None, None))
            if plan and run and next(followed) <= MAX_FOLLOWED_PLANS:
                self._stages.insert(0, partial(self._follow, walks, plan, run))
            return bool(plan)

        return try_one

    def _follow(self, walks: Walks, plan: Plan, run: Run[Edge]) -> None:
        near, far = walks.near_and_far(run.stem.items())
        self._needed_a_detour |= bool(plan.detour)
        if run.loop:
            near, far = list(dict.fromkeys(run.loop.items())), near + far
        # A run that needs what is hidden works only by luck, so it gets no more time than the automaton has had.
        is_exact = not any(map(self._automaton.hidden_behind, near + far))
        steps = MAX_STEPS if is_exact else LEAST_STEPS + len(self._automaton.edges)
        if found := walks.follow(plan, self._literal, self._marks, steps):
            self._context.reached(self._goal, Lasso(found.stem, found.loop) if found.loop else found.stem)
        else:
            self._refine(near, far, walks.unmet)
