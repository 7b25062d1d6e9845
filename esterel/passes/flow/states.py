"""Explores the reachable states of a flow, to make it one automaton, or to prune what it never does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from esterel.ir.flow.steps import Branch, Flow, FlowStep, Images, Switch, in_order
from esterel.passes.flow.automata import TransitionTable, table_steps
from esterel.passes.flow.diagrams import SharedDiagram, diagram_steps
from esterel.passes.flow.explore import Automaton, explore, minimised
from esterel.passes.flow.profile import WIDE, Profile
from esterel.support.budget import Budget, OutOfBudget

WORK_PER_STEP = 40  # budgets grow with the program, so that a long sequence is treated like a short one
ENTRIES_PER_STEP = 8
CAUTION = 1.9  # the cost model flatters tables, whose rare blocks it never meets
DIAGRAM_GROWTH = 8  # an automaton in code may have this many times the steps of the flow
SMALL_DIAGRAM = 1_000  # nodes. A processor learns so few jumps well enough to beat the tables
LARGEST_UNSHARED = 2_000  # nodes. Sharing them costs a tenth of the time, and saves two thirds of the code
MAX_SHARED = 2_500  # nodes. The C compiler takes a second for so many
MAX_DIAGRAM = 5_000  # nodes, past which it would be too large for one function


class AutomatonLimits(NamedTuple):
    work: int  # steps that exploration may run
    entries: int  # in the tables of one automaton
    spare_work: int = 0  # that the whole program gets besides, while its automaton stays small


class StateSpace:
    """Nothing changes in the flow before `apply`."""

    def __init__(self, flow: Flow, limits: AutomatonLimits) -> None:
        self._flow = flow
        self._limits = limits
        self._order = in_order(flow.root)
        self._most_entries = limits.entries + ENTRIES_PER_STEP * (len(self._order) - 1)
        self._replacement: Callable[[FlowStep], FlowStep] | None = None  # of the whole flow, given its end
        self.is_written_out = False
        self._taken: dict[FlowStep, set[FlowStep]] = {}

    def explore(self, spare_work: int = 0) -> Automaton | None:
        """Also learns which branches are never taken."""
        flow, steps = self._flow, self._order[:-1]
        budget = Budget(self._limits.work + WORK_PER_STEP * len(steps))
        automaton = explore(flow, steps, budget, spare_work)
        for step, target in automaton.taken if automaton else ():
            self._taken.setdefault(step, set()).add(target)
        return automaton

    def _automaton(self, spare_work: int = 0) -> Automaton | None:
        automaton = self.explore(spare_work)
        return automaton and minimised(automaton)

    def _tabulated(self, automaton: Automaton | None) -> bool:
        """Makes the whole program an automaton in tables, if it is small enough."""
        if not automaton:
            return False
        try:
            table = TransitionTable(automaton, self._most_entries)
        except OutOfBudget:
            return False
        self._replacement = partial(table_steps, self._flow, table)
        return True

    def _written_out(self, automaton: Automaton | None, most_steps: int, most_shared: int) -> bool:
        """Makes the whole program an automaton in code, if it is small enough."""
        if not automaton:
            return False
        shared = SharedDiagram(automaton) if len(automaton.nodes) > min(most_steps, LARGEST_UNSHARED) else None
        if shared and len(shared.nodes) <= most_shared and shared.entries <= self._most_entries:
            self._replacement = partial(shared.steps, self._flow.builder)
        elif len(automaton.nodes) <= most_steps:
            self._replacement = partial(diagram_steps, self._flow.builder, automaton)
        self.is_written_out = bool(self._replacement)
        return self.is_written_out

    def make_one_automaton(self) -> bool:
        automaton = self._automaton()
        return self._tabulated(automaton) or self._written_out(automaton, MAX_DIAGRAM, MAX_DIAGRAM)

    def make_one_automaton_if_faster(self, profile: Profile) -> bool:
        promise = profile.cost_as_code(self._order) / profile.cost_as_tables(self._order)
        if promise <= CAUTION and len(self._order) * DIAGRAM_GROWTH > 2 * MAX_DIAGRAM:
            return False
        automaton = self._automaton(self._limits.spare_work)
        most_steps = min(MAX_DIAGRAM, DIAGRAM_GROWTH * len(self._order))
        is_small = automaton and len(automaton.roots) <= WIDE and len(automaton.nodes) <= min(SMALL_DIAGRAM, most_steps)
        if promise > CAUTION and not is_small and self._tabulated(automaton):
            return True
        return self._written_out(automaton, most_steps, min(most_steps, MAX_SHARED))

    def apply(self) -> Images:
        self._flow.is_automaton = bool(self._replacement)
        return self._flow.rewrite(self._order, self._image)

    def _image(self, step: FlowStep, images: Images) -> FlowStep:
        targets = step.targets
        if self._replacement and step is self._order[0] and targets:  # an empty flow is an automaton already
            return self._replacement(self._order[-1])
        if isinstance(step, (Branch, Switch)) and (taken := self._taken.get(step)):
            # A side that is never taken joins its neighbour.
            neighbour = next(target for target in targets if target in taken)
            targets = tuple([neighbour := target if target in taken else neighbour for target in targets])
        return self._flow.builder.retargeted(step, tuple([images[target] for target in targets]))
