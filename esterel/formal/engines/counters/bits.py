"""Proofs about bits of data that move when timers say so, as on a serial line.

Were the bits visible, each of their values would be a location. Instead the automaton keeps the timers alone, and
property-directed reachability runs on the skeleton, which may only take the automaton's edges.
"""

from __future__ import annotations

from esterel.formal.engines import EngineContext
from esterel.formal.engines.counters.automaton import CounterAutomaton
from esterel.formal.engines.counters.recheck import Recheck
from esterel.formal.engines.counters.skeleton import Skeleton
from esterel.formal.engines.pdr import Abstraction
from esterel.formal.system import Problem
from esterel.logic.aig import Literal

MAX_COUNTED_BITS = 32  # a counter with no more values may be the place in a word


class BitsOnEdges:
    """Tries to exclude a `literal` of the system, for a `goal`. It can go on after its budget has run out."""

    def __init__(self, automaton: CounterAutomaton, goal: int, literal: Literal, context: EngineContext) -> None:
        self._goal = goal
        self._literal = literal
        self._context = context.afresh()
        self._abstraction: Abstraction | None = None
        system, regions = automaton.system, [location.region for location in automaton.locations.values()]
        places = []
        for node in automaton.counters:
            low, high = min([one.box[node][0] for one in regions]), max([one.box[node][1] for one in regions])
            if high - low <= MAX_COUNTED_BITS:
                places += [system.remember([(node, 1)], limit) for limit in range(low + 1, high + 1)]
        skeleton = Skeleton(system, context.budget)
        self._automaton = CounterAutomaton(skeleton, literal, (), [*automaton.visible, *places], context.budget)

    def prove(self) -> bool:
        automaton, skeleton = self._automaton, self._automaton.skeleton
        aig = skeleton.aig
        if not self._abstraction:
            automaton.explore()
            on_an_edge = aig.any_of([aig.all_of(automaton.taking(edge)) for edge in automaton.edges])
            constraint = aig.all_of([skeleton.constraint, skeleton.control, *skeleton.order_of_atoms(), on_an_edge])
            problem = Problem({self._goal: skeleton.literal(self._literal)}, constraint)
            self._abstraction = Abstraction(aig, problem, (), (), self._context)
        if (cubes := self._abstraction.unreachable_cubes()) is None or not self._context.open([self._goal]):
            return False
        holds = aig.any_of(map(aig.all_of, cubes)) ^ 1
        Recheck(skeleton, self._context.budget, holds, automaton).excludes(self._literal)
        return True
