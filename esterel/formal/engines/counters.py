"""Proofs and traces whose cost does not grow with the length of a timer.

It builds a counter automaton for the state that the goal reads, and looks for a *barrier*: a linear function of the
counters in each location, which is at least zero at reset, stays so along each edge, and is negative where the goal
holds. For an alarm that must come within `left` instants, that may be

    left - 100 * seconds - 10 * tenths - ticks - 1

By Farkas' lemma, the search for its factors is a linear problem (Colón, Sankaranarayanan and Sipma 2003). If there is
no barrier, the edges are followed towards the goal, which may give a trace. Otherwise more of the state becomes
visible.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from functools import partial

from esterel.formal.certificates import InvalidProof
from esterel.formal.engines import EngineContext
from esterel.formal.engines.automaton import CounterAutomaton, Edge, Location, control_invariant
from esterel.formal.integers import IntegerSystem
from esterel.formal.jumps import Move, run_with_jumps
from esterel.formal.system import System
from esterel.logic.smt import Smt, smt_number, smt_sum
from esterel.support.budget import Budget

LEAST_WIDTH = 4  # bits of the widest counter, below which the other engines do better
WORK_PER_TRY = 300_000  # at a trace
DETOURS = 100  # that are tried once nothing more can become visible

Barrier = dict[Location, dict[int, int]]  # the factor of each counter, with the constant as that of node 0


def counters(system: System, context: EngineContext) -> None:
    if not any(len(word) >= LEAST_WIDTH for word in system.numbers):
        return
    searches: dict[int, _BarrierSearch | None] = {}
    for goal, work in context.each_goal(system):
        with context.budget.at_most(work):
            if goal not in searches:
                assert system.original
                integers = IntegerSystem(system.original, [goal], context.budget)
                has_counters = any(len(integers.origins[node]) >= LEAST_WIDTH for node in integers.nexts)
                searches[goal] = _BarrierSearch(integers, goal, context.budget) if has_counters else None
            if search := searches[goal]:
                search.run(context)
            context.give_up(goal)


class _BarrierSearch:
    """It can go on after its budget has run out."""

    def __init__(self, system: IntegerSystem, goal: int, budget: Budget) -> None:
        self._system = system
        self._goal = goal
        self._budget = budget
        self._control = control_invariant(system, budget)
        self._smt = Smt(budget)
        self._smt.tell(system.as_smt())
        self._smt.require(f"(and {system.text(system.constraint)} {self._control_text(following=False)})")
        self._visible: set[int] = set()
        self._automaton = CounterAutomaton(system, system.goals[goal], set(), budget)

    def run(self, context: EngineContext) -> None:
        while context.open([self._goal]):
            automaton = self._automaton
            automaton.explore(self._smt)
            distances = _distances_to_the_goal(automaton)
            barriers, obstacles = self._find_barriers(distances)
            if not obstacles:
                self._check_proof(barriers)
                context.checked([self._goal])
                return
            hidden = [edge for edge in obstacles if edge.ignored] or [
                edge for location in distances for edge in location.edges if edge.ignored and edge.target in distances
            ]
            for detour in self._detours(distances, 0 if hidden else DETOURS) if automaton.counters else ():
                with self._budget.at_most(WORK_PER_TRY):
                    policy = _Policy(automaton, distances, detour)
                    if trace := run_with_jumps(self._system, self._system.goals[self._goal], policy, self._budget):
                        context.reached(self._goal, trace)
                        return
            if not hidden:
                return
            nearest = min([_distance(edge, distances) for edge in hidden])
            self._visible.update(*[edge.ignored for edge in hidden if _distance(edge, distances) == nearest])
            self._automaton = CounterAutomaton(
                self._system, self._system.goals[self._goal], {*self._visible}, self._budget
            )

    def _find_barriers(self, distances: Mapping[Location, int]) -> tuple[list[Barrier], list[Edge]]:
        """One for each edge to the goal, each resting on those before it. Or else the edges that prevent one."""
        barriers: list[Barrier] = []
        left = [edge for location in distances for edge in location.edges if not edge.target]
        while left:
            found, obstacles = self._find_barrier(distances, left, barriers)
            if found is None:
                found, obstacles = self._find_barrier(distances, left[-1:], barriers) if left[1:] else (None, obstacles)
                if found is None:
                    return barriers, obstacles or left[-1:]
                left.pop()
            else:
                left = []
            barriers.append(found)
        return barriers, []

    def _find_barrier(
        self, distances: Mapping[Location, int], goals: list[Edge], known: list[Barrier]
    ) -> tuple[Barrier | None, list[Edge]]:
        """It is zero in the locations that cannot lead to the goal."""
        automaton, smt = self._automaton, Smt(self._budget)
        unknowns = {
            location: {node: f"f{number}_{node}" for node in (0, *automaton.counters) if not _is_fixed(location, node)}
            for number, location in enumerate(distances)
        }
        names = [name for factors in unknowns.values() for name in factors.values()]
        smt.tell("".join([f"(declare-const {name} Real)" for name in names]))
        at_reset = [(self._system.initial.get(node, 1), name) for node, name in unknowns[automaton.start].items()]
        smt.require(f"(>= {smt_sum(0, at_reset)} 0)")
        edges = goals + [edge for location in distances for edge in location.edges if edge.target in distances]
        for number, edge in enumerate(edges):
            smt.tell(_farkas(automaton, edge, f"e{number}", unknowns, known))
        if not smt.check([f"e{number}" for number in range(len(edges))]):
            return None, [edges[int(name[1:])] for name in smt.needed()]
        values = dict(zip(names, smt.values(names), strict=True))
        return {place: {n: values[name] for n, name in factors.items()} for place, factors in unknowns.items()}, []

    def _detours(self, distances: Mapping[Location, int], count: int) -> Iterator[_Detour | None]:
        """The straight way first. A timer may also have to be restarted at the worst moment for its prescaler."""
        yield None
        choose = random.Random(0).choice
        restarting = [
            edge for place in distances for edge in place.edges if edge.target in distances and _restarts(edge)
        ]
        for _ in range(count if restarting else 0):
            box = self._automaton.box_of(edge := choose(restarting))
            yield (
                edge,
                {
                    node: choose(box[node])
                    for node in edge.updates
                    if node not in _restarts(edge) and edge.updates[node].get(node)
                },
            )

    def _control_text(self, following: bool) -> str:
        name = self._system.following_text if following else "n{}".format
        return self._control.format_map({f"n{node}": name(node) for node in self._system.nexts})

    def _check_proof(self, barriers: list[Barrier]) -> None:
        """With a new solver, which is told only the system and the invariant."""
        system, smt = self._system, Smt(Budget(on_work=self._budget.on_work))

        def invariant(following: bool) -> str:
            name, places = system.following_text if following else "n{}".format, []
            for location in self._automaton.locations.values():
                sums = [[(f, name(n) if n else "1") for n, f in one.get(location, {}).items()] for one in barriers]
                bounds = " ".join([f"(>= {smt_sum(0, terms)} 0)" for terms in sums])
                places.append(f"(and {self._automaton.text(location, following)} {bounds})")
            return f"(and {self._control_text(following)} (or false {' '.join(places)}))"

        smt.tell(system.as_smt())
        reset = [f"(= n{n} {'false' if system.is_boolean(n) else smt_number(v)})" for n, v in system.initial.items()]
        step = f"{system.text(system.constraint)} {invariant(False)}"
        for claim, otherwise in (
            (f"{' '.join(reset)} (not {invariant(False)})", "the invariant does not hold at reset"),
            (f"{step} {system.text(system.goals[self._goal])}", "the invariant does not exclude the goal"),
            (f"{step} (not {invariant(True)})", "the invariant is not inductive"),
        ):
            with smt.scope():
                smt.require(f"(and {claim})")
                if smt.check():
                    raise InvalidProof(otherwise)


def _is_fixed(location: Location, node: int) -> bool:
    return node in location.box and location.box[node][0] == location.box[node][1]


def _farkas(
    automaton: CounterAutomaton,
    edge: Edge,
    name: str,
    unknowns: Mapping[Location, Mapping[int, str]],
    known: list[Barrier],
) -> str:
    """Says, if `name` holds, that a linear function is at least zero wherever the edge can be taken.

    That function is the barrier after the edge, less the barrier before or less nothing. For the goal, it is the
    barrier before, negated and less one. It is at least zero if it is a sum of the edge's conditions with weights that
    are.
    """
    box, before = automaton.box_of(edge), unknowns[edge.source]
    conditions = [dict(form) | {0: constant} for form, constant in edge.guard.items() if len(form) > 1]
    conditions += [barrier[edge.source] for barrier in known]
    for node, (low, high) in box.items():
        conditions += [{node: 1, 0: -low}, {node: -1, 0: high}] if low != high else []
    conditions.append({0: 1})
    factors: dict[int, list[tuple[int, str]]] = {0: [] if edge.target else [(-1, "1")]}

    def add(terms: Mapping[int, int], weight: str, sign: int) -> None:
        for node, factor in terms.items():
            is_fixed = node and box[node][0] == box[node][1]
            factors.setdefault(0 if is_fixed else node, []).append(
                (sign * factor * (box[node][0] if is_fixed else 1), weight)
            )

    for node, unknown in unknowns[edge.target].items() if edge.target else ():
        add(edge.updates.get(node, {0: 1}), unknown, 1)
    for number, terms in enumerate(conditions):
        add(terms, f"{name}_{number}", -1)
    alone = " ".join([f"(= {smt_sum(0, terms)} 0)" for terms in factors.values()])
    for node, unknown in before.items():
        add({node: 1}, unknown, -1)
    less_before = " ".join([f"(= {smt_sum(0, terms)} 0)" for terms in factors.values()])
    weights = [f"(declare-const {name}_{n} Real)(assert (>= {name}_{n} 0))" for n in range(len(conditions))]
    claim = f"(or (and {less_before}) (and {alone}))" if edge.target else f"(and {less_before})"
    return f"(declare-const {name} Bool){''.join(weights)}(assert (=> {name} {claim}))"


def _distances_to_the_goal(automaton: CounterAutomaton) -> dict[Location, int]:
    """In edges, for the locations that have a way there. The nearest come first."""
    sources: dict[Location | None, list[Location]] = {}
    for location in automaton.locations.values():
        for edge in location.edges:
            sources.setdefault(edge.target, []).append(location)
    distances = dict.fromkeys(sources.get(None, ()), 0)
    for location in (queue := list(distances)):
        for source in sources.get(location, ()):
            if source not in distances:
                distances[source] = distances[location] + 1
                queue.append(source)
    return distances


def _distance(edge: Edge, distances: Mapping[Location, int]) -> int:
    return max(distances[edge.source], distances[edge.target]) if edge.target else -1


def _restarts(edge: Edge) -> list[int]:
    """The counters that it loads wherever they have got to."""
    at_an_end = {form[0][0] for form in edge.guard if len(form) == 1 and form[0][1] < 0}
    loaded = [node for node, update in edge.updates.items() if not update.get(node)]
    return [node for node in loaded if node not in at_an_end and not _is_fixed(edge.source, node)]


_Detour = tuple[Edge, Mapping[int, int]]  # an edge to take once, as soon as some counters have these values


class _Policy:
    """Takes an edge that gets nearest to the goal: one that restarts the fewest counters, and moves the most."""

    def __init__(self, automaton: CounterAutomaton, distances: Mapping[Location, int], detour: _Detour | None) -> None:
        self._automaton = automaton
        self._detour = detour
        self._edges = {
            location.latches: sorted(
                [edge for edge in location.edges if not edge.target or edge.target in distances],
                key=partial(self._preference, distances),
            )
            for location in distances
        }

    @staticmethod
    def _preference(distances: Mapping[Location, int], edge: Edge) -> tuple[int, ...]:
        moving = sum([bool(update.get(node) and update.get(0)) for node, update in edge.updates.items()])
        return distances[edge.target] if edge.target else -1, len(_restarts(edge)), -moving, len(edge.ignored)

    def __call__(self, state: Mapping[int, int]) -> Move:
        edges = self._edges.get(tuple([state[latch] for latch in self._automaton.latches]), [])
        compared: list[int] = []
        if self._detour and self._detour[0] in edges:
            edge, values = self._detour
            compared += [sign * (state[node] - value) for node, value in values.items() for sign in (1, -1)]
            compared += _slacks(edge, state)
            if min(compared, default=0) >= 0:
                self._detour = None
                return Move(edge.inputs, [])
        for edge in edges:
            compared += (slacks := _slacks(edge, state))
            if min(slacks, default=0) >= 0:
                return Move(edge.inputs, compared)
        return Move(None, compared)


def _slacks(edge: Edge, state: Mapping[int, int]) -> list[int]:
    """None is negative if the edge's conditions hold."""
    values = {**state, **edge.inputs}
    return [constant + sum([factor * values[node] for node, factor in form]) for form, constant in edge.guard.items()]
