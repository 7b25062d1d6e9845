"""Follows the edges of a counter automaton, to a goal or round a wait that never ends.

A *plan* says which edge to prefer in each location. It is tried on the automaton first, which is quick, and changed at
random while that brings it nearer. Only a plan that works there is followed on the system.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from esterel.formal.engines.counters.automaton import CounterAutomaton, Edge, Location, distances_to
from esterel.formal.engines.counters.ranking import ENDS_A_ROUND, PENDING
from esterel.formal.engines.counters.regions import Bounds, range_over
from esterel.formal.integers import holds
from esterel.formal.jumps import Run, Step, run_with_jumps
from esterel.formal.system import Instant
from esterel.logic.aig import Literal
from esterel.support.budget import Budget

MAX_STEPS_ON_THE_AUTOMATON = 600
LOCATION = -1  # in a state of the automaton, the key of its number
FAR = 1 << 200


class Plan(NamedTuple):
    favours: Mapping[Edge, int] = {}  # the greater goes first
    # An edge to take before all else, when some counters have certain values. A timer may have to start at the worst
    # moment for its prescaler.
    detour: tuple[Edge, Mapping[int, int]] | None = None
    large: frozenset[int] = frozenset()  # the inputs that are as large as they can be, instead of near to zero


class _Follower:
    """Chooses each edge of one run."""

    def __init__(self, walks: Walks, plan: Plan) -> None:
        self.detour = plan.detour
        self.shortfall = FAR  # the least by which the conditions of an edge to the goal have failed
        self.passed_over: dict[Edge, None] = {}
        self._walks = walks
        self._plan = plan
        self._orders: dict[tuple[Location, bool], list[Edge]] = {}

    def choose(self, location: Location, state: Mapping[int, int]) -> tuple[Edge | None, dict[int, int], list[int]]:
        """Also gives the state with the inputs that the edge needs, and the numbers whose signs led to the choice."""
        compared: list[int] = []
        if self.detour and self.detour[0].source is location:
            values = self._with_inputs(edge := self.detour[0], state)
            compared += _slacks(edge.guard, values)
            compared += [sign * (state[node] - value) for node, value in self.detour[1].items() for sign in (1, -1)]
            if min(compared, default=0) >= 0:
                self.detour = None
                return edge, values, compared
        if (key := (location, not self.detour)) not in self._orders:
            edges = self._walks.order(location, self.detour[0] if self.detour else None)
            self._orders[key] = sorted(edges, key=lambda edge: -self._plan.favours.get(edge, 0))
            self.passed_over |= dict.fromkeys(edges)
        for edge in self._orders[key]:
            values = self._with_inputs(edge, state)
            compared += (slacks := _slacks(edge.guard, values))
            if min(slacks, default=0) >= 0:
                return edge, values, compared
            if not edge.target:
                self.shortfall = min(self.shortfall, -sum([min(slack, 0) for slack in slacks]))
        return None, dict(state), compared

    def _with_inputs(self, edge: Edge, state: Mapping[int, int]) -> dict[int, int]:
        values = dict(state)
        for node in [node for node in edge.others if node not in state]:
            low, high = edge.region.box[node]
            for form, (least, most) in edge.guard.items():
                others = [(factor, values.get(source)) for source, factor in form if source != node]
                if len(others) < len(form) and all(value is not None for _, value in others):
                    rest, factor = sum([f * (value or 0) for f, value in others]), dict(form)[node]
                    first, last = (least - rest, most - rest) if factor > 0 else (most - rest, least - rest)
                    low, high = max(low, -(-first // factor)), min(high, last // factor)
            value = high if node in self._plan.large else max(low, min(high, 0))
            values[node] = max(edge.others[node][0], min(value, edge.others[node][1]))
        return values


def _slacks(guard: Bounds, values: Mapping[int, int]) -> list[int]:
    """None is negative if the guard holds."""
    slacks: list[int] = []
    for form, (low, high) in guard.items():
        total = sum([factor * values[node] for node, factor in form])
        slacks += total - low, high - total
    return slacks


class Walks:
    """Towards the edges to the goal. Or given the edges of a `component`, into it and round it for ever."""

    def __init__(self, automaton: CounterAutomaton, budget: Budget, component: Sequence[Edge] = ()) -> None:
        self._automaton = automaton
        self._budget = budget
        self._locations = list(automaton.locations.values())
        self._numbers = {location: number for number, location in enumerate(self._locations)}
        self._component = set(component)
        self.unmet: list[Literal] = []  # the reasons that the system lacked, where it first left the way of a plan
        self._edges = edges = automaton.edges
        wanted = [edge for edge in component if edge.marks[ENDS_A_ROUND]] or [e for e in edges if not e.target]
        self._wanted = set(wanted)
        ends = [edge.source for edge in wanted]
        self.distances = distances_to(ends, edges) | distances_to(ends, component)
        self._suggested: list[tuple[Edge, Mapping[int, int]]] = []
        self.plans = self._plans()
        self._orders: dict[tuple[Location, Edge | None], list[Edge]] = {}
        self._detour_distances: dict[Location, dict[Location, int]] = {}

    def near_and_far(self, edges: Iterable[Edge]) -> tuple[list[Edge], list[Edge]]:
        """Those of the edges that are on a way to the goal, the nearest first. The near ones are in sight of it."""

        def distance(edge: Edge) -> int:
            return max(self.distances[edge.source], self.distances[edge.target]) if edge.target else -1

        useful = sorted([e for e in dict.fromkeys(edges) if not e.target or e.target in self.distances], key=distance)
        near = sum([distance(edge) <= 0 for edge in useful])
        return useful[:near], useful[near:]

    def order(self, location: Location, detour: Edge | None) -> list[Edge]:
        """First the edges that get nearest, then those that restart the fewest counters, and move the most."""
        if (location, detour) not in self._orders:
            distances = self._distances_to(detour.source) if detour else self.distances
            edges = [edge for edge in location.edges if edge.target in distances or not edge.target]
            if not detour and not self._component.isdisjoint(edges):
                edges = [edge for edge in edges if edge in self._component]

            def preference(edge: Edge) -> tuple[int, ...]:
                moving = sum([node in update and update != {node: 1} for node, update in edge.updates.items()])
                distance = distances[edge.target] if edge.target else -1
                is_wanted = edge in self._wanted and not detour
                return not is_wanted, distance, len(_restarts(edge)), -moving, edge.target is not location

            self._orders[location, detour] = sorted(edges, key=preference)
        return self._orders[location, detour]

    def _distances_to(self, location: Location) -> dict[Location, int]:
        if location not in self._detour_distances:
            self._detour_distances[location] = distances_to([location], self._edges)
        return self._detour_distances[location]

    # On the automaton

    def suggest(self, obstacles: Iterable[Edge]) -> None:
        """The next plans have detours to those edges, then to others, with the counters at their ends."""
        others = [edge for edge in self._edges if edge.target in self.distances and self.distances[edge.source]]
        self._suggested = []
        for edge in dict.fromkeys([*sorted(obstacles, key=lambda edge: not _loads(edge)), *others]):
            if _starts_something(edge):
                ends = [{node: edge.region.box[node][end] for node in _running(edge)} for end in (1, 0)]
                self._suggested += [(edge, values) for values in (ends if ends[0] else ends[:1])]

    def _plans(self) -> Iterator[tuple[Plan, Run[Edge] | None]]:
        """Each with its run, if it works on the automaton. The first is the straight way."""
        chance, best, least = random.Random(0), Plan(), FAR
        options: list[Edge] = []
        for number in count():
            plan = self._changed(best, options, number, chance) if number else best
            if self._suggested and not (best.detour and number % 2):
                plan = best._replace(detour=self._suggested.pop(0))
            run = self._try(follower := _Follower(self, plan))
            yield plan, (run := run if run and self._succeeds(run) else None)
            if run or follower.shortfall <= least and not follower.detour:
                best, least, options = plan, follower.shortfall, list(follower.passed_over)

    def _succeeds(self, run: Run[Edge]) -> bool:
        return _is_fair([edge.marks for edge in run.loop.items()]) if run.loop and self._component else not run.loop

    def _changed(self, plan: Plan, options: list[Edge], favour: int, chance: random.Random) -> Plan:
        if not (options := [edge for edge in options if edge.target]):
            return plan
        edge, kind = chance.choice(options), chance.randrange(6)
        if kind == 0 and edge.others:
            return plan._replace(large=plan.large ^ {chance.choice(list(edge.others))})
        if kind in (1, 2) and (starts := [one for one in options if _starts_something(one)]):
            edge = chance.choice(starts)
            return plan._replace(detour=(edge, {node: chance.choice(edge.region.box[node]) for node in _running(edge)}))
        if kind in (3, 4) and plan.detour and plan.detour[1]:  # the timer may start a little after the edge
            edge, values = plan.detour
            low, high = edge.region.box[node := chance.choice(list(values))]
            value = low + (values[node] - low + chance.choice((-2, -1, 1, 2))) % (high - low + 1)
            return plan._replace(detour=(edge, {**values, node: value}))
        return plan._replace(favours={**plan.favours, edge: favour})

    def _try(self, follower: _Follower) -> Run[Edge] | None:
        def step(state: Mapping[int, int]) -> Step[Edge] | None:
            edge, values, compared = follower.choose(self._locations[state[LOCATION]], state)
            self._budget.charge(20 + 2 * len(compared) + 3 * len(state))
            if not edge or not edge.target:
                return Step(edge, edge, compared, None) if edge else None
            following = {0: 1, LOCATION: self._numbers[edge.target]}
            for node, update in edge.updates.items():
                following[node] = sum([factor * values[source] for source, factor in update.items()])
            return Step(edge, (edge, not follower.detour), compared, following)

        start = {node: self._automaton.system.initial[node] for node in self._automaton.counters}
        return run_with_jumps({0: 1, LOCATION: 0} | start, step, MAX_STEPS_ON_THE_AUTOMATON)

    # On the system

    def follow(self, plan: Plan, goal: Literal, marks: Sequence[Literal], steps: int) -> Run[Instant] | None:
        """Each instant has the inputs that its edge needs, or if there is none, those of the instant before."""
        automaton, follower = self._automaton, _Follower(self, plan)
        system, inputs = automaton.system, {}
        latches = list(filter(system.is_boolean, system.nexts))
        needs: dict[Edge, dict[int, int]] = {}
        self.unmet = []

        def step(state: Mapping[int, int]) -> Step[tuple[Instant, tuple[bool, ...]]] | None:
            nonlocal inputs
            self._budget.spend(len(system.nodes) // 2 + 50)
            location = automaton.locations.get(tuple([bool(state[latch]) for latch in automaton.latches]))
            if location not in self.distances:
                return None
            assert location
            edge, given, compared = follower.choose(location, state)
            if edge:
                inputs = needs.get(edge) or needs.setdefault(edge, self._inputs_of(edge))
                inputs = inputs | {node: given[node] for node in edge.others if node not in state}
            values = system.evaluate({**inputs, **state})
            if not holds(values, system.constraint):
                return None
            item = system.instant(values), tuple([bool(holds(values, mark)) for mark in marks])
            numbers, quotients = system.decisions(values)
            way = item, tuple([state[latch] for latch in latches]), quotients, not follower.detour
            following = None if holds(values, goal) else system.following(values)
            if edge and following and not self.unmet and not self._is_taken(edge, values, following, item[1]):
                self.unmet = [one for one in edge.reasons if not automaton.skeleton.holds(one, values)]
            return Step(item, way, compared + numbers, following)

        run = run_with_jumps(system.initial, step, steps)
        if not run or run.loop and not (marks and _is_fair([held for _, held in run.loop.items()])):
            return None
        return Run(run.stem.map(lambda item: item[0]), run.loop.map(lambda item: item[0]) if run.loop else None)

    def _is_taken(self, edge: Edge, values: list[int], following: Mapping[int, int], marks: tuple[bool, ...]) -> bool:
        latches = tuple([bool(following[latch]) for latch in self._automaton.latches])
        return (latches, marks) == (edge.latches, edge.marks) and all(
            following[node] == sum([factor * (values[source] if source else 1) for source, factor in update.items()])
            for node, update in edge.updates.items()
        )

    def _inputs_of(self, edge: Edge) -> dict[int, int]:
        skeleton, inputs = self._automaton.skeleton, {}
        self._automaton.hidden_behind(edge)
        box = {node: skeleton.ranges[node] for node in skeleton.system.inputs if node in skeleton.ranges}
        for literal in edge.reasons:
            form, limit = skeleton.meanings.get(literal & ~1, ((), 0))
            if literal & ~1 in skeleton.bits:
                inputs[skeleton.bits[literal & ~1]] = ~literal & 1
            elif len(form) == 1 and form[0][0] in box:
                low, high = range_over(form, box)
                box[form[0][0]] = (low, min(high, limit - 1)) if literal & 1 else (max(low, limit), high)
        return inputs | {node: max(low, min(high, 0)) for node, (low, high) in box.items()}


def _is_fair(marks: list[tuple[bool, ...]]) -> bool:
    return all(one[PENDING] for one in marks) and any(one[ENDS_A_ROUND] for one in marks)


def _loads(edge: Edge) -> list[int]:
    """The counters that it sets running."""
    target = edge.target
    return [n for n, update in edge.updates.items() if n not in update and target and not target.region.is_fixed(n)]


def _restarts(edge: Edge) -> list[int]:
    """The counters that it loads wherever they have got to."""
    return [node for node, update in edge.updates.items() if node not in update and not edge.region.is_fixed(node)]


def _starts_something(edge: Edge) -> bool:
    return bool(edge.target and (edge.target is not edge.source or _restarts(edge)))


def _running(edge: Edge) -> list[int]:
    """The counters that it does not load, and that may be anywhere."""
    return [node for node, update in edge.updates.items() if node in update and not edge.region.is_fixed(node)]
