"""Property-directed reachability (Bradley 2011; Een, Mishchenko and Brayton 2011): our own, and ABC's.

Frame k holds every state that can be reached in k instants or fewer. It is all the states but some *cubes*.
"""

from __future__ import annotations

import heapq
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import count
from typing import NamedTuple

from esterel.formal.engines import EngineContext
from esterel.formal.engines.invariants import RandomInputs, strengthen
from esterel.formal.lockstep import follow
from esterel.formal.system import Lemma, Problem, System, Trace
from esterel.logic.aig import FALSE, TRUE, Aig, Cube, Literal
from esterel.logic.sat import Sat
from esterel.support.budget import UNLIMITED

QUERIES_PER_SOLVER = 1_000  # each leaves a dead clause behind
WORK_PER_SECOND = 1_000_000
SAMPLED_LANES, SAMPLED_INSTANTS, INSTANTS_PER_HABIT = 1024, 128, 32


def pdr(system: System, context: EngineContext) -> None:
    for part, work in context.attempts(strengthen(system, context.budget)):
        with context.budget.at_most(work):
            if (cubes := Pdr(part, context).run()) is not None:
                context.unreachable(part, context.open(part.goals), [_outside(part, cubes)])


def abc(system: System, context: EngineContext) -> None:
    """Does nothing if ABC is not installed, and raises AbcError if it fails."""
    from esterel.logic.abc import check_safety, find_abc

    if not (program := find_abc()):
        return
    for part, work in context.attempts(strengthen(system, context.budget, WORK_PER_SECOND)):
        seconds = 0 if work == UNLIMITED else 1 + work // WORK_PER_SECOND
        while goals := context.open(part.goals):
            safety = check_safety(program, *_with_one_output(part, goals), seconds, context.budget)
            if safety.proved:  # its last latch says that the constraint has been broken
                last = len(part.latches)
                cubes = [cube for cube in safety.invariant if 2 * last not in cube]
                own = [tuple([part.latches[bit >> 1] ^ bit & 1 for bit in cube if bit >> 1 < last]) for cube in cubes]
                context.unreachable(part, goals, [_outside(part, own)], depth=1)
            elif safety.counterexample:
                run = follow(part, trace := list(map(part.instant, safety.counterexample)))
                while hits := run.run_until([part.goals[goal] for goal in goals]):
                    for goal in [goal for goal, hit in zip(goals, hits, strict=True) if hit]:
                        context.reached(goal, trace[: run.instants])
            if context.open(goals) == goals:
                if not seconds:
                    return
                break


def _with_one_output(system: System, goals: list[int]) -> tuple[Aig, Literal]:
    """The output tells whether a goal is reached, with the constraint and the facts holding all the way."""
    aig = Aig()
    inputs, state = [aig.input() for _ in system.inputs], [aig.latch() for _ in system.latches]
    images = system.copy_into(aig, inputs, state, whole=True)
    for latch, following in zip(state, system.aig.nexts.values(), strict=True):
        aig.connect(latch, images[following])
    permitted = aig.all_of([images[literal] for literal in (system.constraint, *system.facts)])
    reached = aig.any_of([images[system.goals[goal]] for goal in goals])
    return aig, aig.all_of([reached, permitted, aig.earlier(permitted ^ 1) ^ 1])


def _outside(system: System, cubes: list[Cube]) -> Lemma:
    aig = system.aig.copy()
    return system.lemma(aig, aig.any_of(map(aig.all_of, cubes)) ^ 1)


class _Obligation(NamedTuple):
    """From any state of the cube, these inputs lead to the `following` obligation, or else to the goal."""

    cube: Cube
    inputs: list[bool]
    following: _Obligation | None


def _holds_at_reset(cube: Cube) -> bool:
    return all(literal & 1 for literal in cube)


class Pdr:
    """`seen` has, for the literals of the latches, a bit for each of some states that are known to be reached.

    No cube is widened to take in one of those: it would be right for a few frames only.
    """

    def __init__(self, system: System, context: EngineContext, seen: Mapping[Literal, int] | None = None) -> None:
        self._seen = seen
        self._system = system
        self._context = context
        self._cubes: list[list[Cube]] = [[], []]  # by the last frame that is known to lack them
        self._uses: Counter[Literal] = Counter()
        self._nexts = {latch ^ negated: to ^ negated for latch, to in system.aig.nexts.items() for negated in (0, 1)}
        self._renew_solvers()

    def _renew_solvers(self) -> None:
        system = self._system
        self._aig = Aig()
        self._aig.fanins = list(system.aig.fanins)  # with room for switches
        self._sat, self._lifter = Sat(self._aig, self._context.budget), Sat(self._aig, self._context.budget)
        self._queries = 0
        for fact in [system.constraint, *system.facts]:
            self._sat.require(fact)
        self._switches = [self._aig.input()]
        for latch in system.latches:
            self._sat.require(self._switches[0] ^ 1, latch ^ 1)
        for cubes in self._cubes[1:]:
            self._add_switch()
            for cube in cubes:
                self._exclude(self._sat, self._switches[-1], cube)

    def _add_switch(self) -> None:
        """Turning on a frame turns on those after it."""
        self._switches.append(self._aig.input())
        self._sat.require(self._switches[-2] ^ 1, self._switches[-1])

    @staticmethod
    def _exclude(sat: Sat, switch: Literal, cube: Cube) -> None:
        sat.require(switch ^ 1, *[literal ^ 1 for literal in cube])

    def run(self) -> list[Cube] | None:
        """Reports the goals that it reaches. If others are left, it gives cubes that are all unreachable, and hold
        them.
        """
        goals = dict(self._system.goals)
        while self._context.open(goals):
            for goal in self._context.open(goals):
                if trace := self._clear(goal):
                    del goals[goal]
                    self._context.reached(goal, trace)
            self._context.explored(goals, len(self._cubes))
            if (cubes := self._propagate()) is not None:
                return cubes
        return None

    def _clear(self, goal: int) -> Trace | None:
        """Takes the states where the goal can hold out of the last frame, or finds a run to one of them."""
        literal = self._system.goals[goal]
        while self._context.open([goal]) and self._sat.solve([self._switches[-1], literal]):
            if trace := self._block(self._predecessor((literal,), None)):
                return trace
        return None

    def _block(self, first: _Obligation) -> Trace | None:
        last, age = len(self._cubes) - 1, count(0, -1)
        queue = [(last, next(age), first)]
        while queue:
            frame, _, obligation = heapq.heappop(queue)
            if _holds_at_reset(obligation.cube) or self._seen_in(obligation.cube):  # the latter gives half a trace
                return self._trace(obligation)
            if self._queries > QUERIES_PER_SOLVER:
                self._renew_solvers()
            if self._sat.solve([self._switches[frame], *obligation.cube]):
                core = self._unreachable_part(obligation.cube, frame)
                if core is None:
                    earlier = self._predecessor(
                        tuple([self._nexts[literal] for literal in obligation.cube]), obligation
                    )
                    heapq.heappush(queue, (frame - 1, next(age), earlier))
                    heapq.heappush(queue, (frame, next(age), obligation))
                    continue
                cube = self._generalise(core, frame)
                while frame < last and (core := self._unreachable_part(cube, frame + 1)):
                    cube, frame = core, frame + 1
                self._learn(cube, frame)
            if frame < last:
                heapq.heappush(queue, (frame + 1, next(age), obligation))
        return None

    def _unreachable_part(self, cube: Cube, frame: int) -> Cube | None:
        """Some of the cube's literals, which no state outside it in the frame before leads to; None if one does."""
        sat, switch = self._sat, self._aig.input()
        self._queries += 1
        targets = [self._nexts[literal] for literal in cube]
        self._exclude(sat, switch, cube)
        core = None
        if sat.solve([self._switches[frame - 1], switch, *targets]):
            sat.values(())  # keeps the solution
        else:
            core = tuple([literal for literal, needed in zip(cube, sat.needed(targets), strict=True) if needed])
            if _holds_at_reset(core):
                core = tuple(sorted([*core, next(literal for literal in cube if not literal & 1)]))
            core = self._clear_of_the_seen(core, cube)
        sat.require(switch ^ 1)
        return core

    def _seen_in(self, cube: Cube) -> int:
        return reduce(operator.and_, map(self._seen.__getitem__, cube)) if self._seen and cube else 0

    def _clear_of_the_seen(self, core: Cube, cube: Cube) -> Cube:
        """Puts back literals of the cube, those first that leave out most."""
        if (seen := self._seen) and not self._seen_in(cube):
            while states := self._seen_in(core):
                core = tuple(sorted([*core, min(cube, key=lambda literal: (seen[literal] & states).bit_count())]))
        return core

    def _predecessor(self, targets: Cube, following: _Obligation | None) -> _Obligation:
        """The state of the last solution, without the latches that play no part in making the targets true."""
        system, lifter, switch = self._system, self._lifter, self._aig.input()
        inputs = self._sat.values(system.inputs)
        given = [literal ^ (not value) for literal, value in zip(system.inputs, inputs, strict=True)]
        values = self._sat.values(system.latches)
        state = [latch ^ (not value) for latch, value in zip(system.latches, values, strict=True)]
        state.sort(key=lambda literal: literal & 1)  # where control rests tells more than where it does not
        self._exclude(lifter, switch, (*targets, system.constraint))
        if lifter.solve([switch, *given, *state]):
            raise AssertionError("a state and its inputs must decide the next state")
        cube = sorted([literal for literal, needed in zip(state, lifter.needed(state), strict=True) if needed])
        lifter.require(switch ^ 1)
        return _Obligation(tuple(cube), inputs, following)

    def _generalise(self, cube: Cube, frame: int) -> Cube:
        for literal in sorted(cube, key=self._uses.__getitem__):
            smaller = tuple([other for other in cube if other != literal])
            if len(smaller) < len(cube) and not _holds_at_reset(smaller) and not self._seen_in(smaller):
                cube = self._unreachable_part(smaller, frame) or cube
        self._uses.update(cube)
        return cube

    def _learn(self, cube: Cube, frame: int) -> None:
        covers = frozenset(cube).issubset
        for cubes in self._cubes[1 : frame + 1]:
            self._context.budget.spend(len(cubes) // 4)
            cubes[:] = [other for other in cubes if not covers(other)]
        self._cubes[frame].append(cube)
        self._exclude(self._sat, self._switches[frame], cube)

    def _propagate(self) -> list[Cube] | None:
        """Adds a frame, and moves each cube as late as it can go. Of two equal frames, it gives the cubes."""
        self._cubes.append([])
        self._add_switch()
        for frame, cubes in enumerate(self._cubes[1:-1], 1):
            for cube in list(cubes):
                if cube in cubes and not self._sat.solve([self._switches[frame], *map(self._nexts.__getitem__, cube)]):
                    self._learn(cube, frame + 1)
            if not cubes:
                return [cube for later in self._cubes[frame:] for cube in later]
        return None

    def _trace(self, obligation: _Obligation | None) -> Trace:
        trace = []
        while obligation:
            trace.append(self._system.instant(obligation.inputs))
            obligation = obligation.following
        return trace


class Abstraction:
    """A machine that has `forgotten` some latches of a graph, and remembers instead some `tests` on them.

    Its runs may not be the graph's, so a goal that it reaches is only given up.
    """

    def __init__(
        self, aig: Aig, problem: Problem, forgotten: Iterable[Literal], tests: Sequence[Literal], context: EngineContext
    ) -> None:
        self.context = context
        context.wants_traces = False
        at_reset = [0, 1] * len(aig.fanins)
        aig.simulate(aig.gates_behind(tests), at_reset)
        graph, kept = Aig(), aig.nexts.keys() - set(forgotten)
        now = {0: FALSE}
        for node in range(1, len(aig.fanins)):
            if not aig.is_gate(node):
                now[node] = graph.latch() if 2 * node in kept else graph.input()
        later = {0: FALSE} | {latch >> 1: aig.copy_to(graph, following, now) for latch, following in aig.nexts.items()}
        meanings = {now[latch >> 1]: latch for latch in sorted(kept)}
        for test in dict.fromkeys([test ^ at_reset[test] for test in tests if test > TRUE and test & ~1 not in kept]):
            meanings[graph.latch()] = test
        for latch, meaning in meanings.items():
            graph.connect(latch, aig.copy_to(graph, meaning, later))
        agree = [graph.xor(latch, aig.copy_to(graph, meaning, now)) ^ 1 for latch, meaning in meanings.items()]
        constraint = graph.all_of([*agree, aig.copy_to(graph, problem.constraint, now)])
        goals = {goal: aig.copy_to(graph, literal, now) for goal, literal in problem.goals.items()}
        self.machine = machine = System(graph, Problem(goals, constraint), {})
        self._meanings = {latch: meanings[machine.sources[latch].origin] for latch in machine.latches}
        self._concrete = System(aig, Problem(self._meanings, problem.constraint), {}) if tests else None
        self._pdr: Pdr | None = None

    def _sampled(self, system: System) -> dict[Literal, int]:
        """Each goal of the system is what a latch stands for."""
        self.context.budget.spend(SAMPLED_INSTANTS * system.size // 5)
        inputs, state = RandomInputs(system, SAMPLED_LANES), [0] * len(system.latches)
        seen: dict[Literal, int] = defaultdict(int)
        for instant in range(SAMPLED_INSTANTS):
            if instant % INSTANTS_PER_HABIT == 0:
                inputs.change_habits()
            values = system.evaluate(inputs.draw(), state, inputs.lanes)
            for latch, literal in system.goals.items():
                for negated in 0, 1:
                    lanes = values[literal ^ negated] & values[system.constraint]
                    seen[latch ^ negated] |= lanes << instant * SAMPLED_LANES
            state = system.following(values)
        return seen

    def unreachable_cubes(self) -> list[Cube] | None:
        """As `Pdr.run` gives them, but in the graph. It can go on after its budget has run out."""
        self._pdr = self._pdr or Pdr(
            self.machine, self.context, self._sampled(self._concrete) if self._concrete else None
        )
        if (cubes := self._pdr.run()) is None:
            return None
        return [tuple([self._meanings[bit & ~1] ^ bit & 1 for bit in cube]) for cube in cubes]
