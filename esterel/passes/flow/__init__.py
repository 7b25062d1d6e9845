"""The passes of the fast C, whose cost follows the active code. A GRC graph comes in, and a `Routine` goes out.

`build_flow` schedules the graph as one sequential flow, each of PASSES rewrites that, and `lower.lower` gives its
variables their places in words. Every pass keeps the outputs, and the order of the data actions, for all inputs that
obey the relations. None of them knows the language that will be printed.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.flow.checker import check_flow
from esterel.ir.flow.steps import Flow, Switch, in_order
from esterel.ir.grc.graph import Act, Graph, in_control_order
from esterel.passes.flow.profile import Profile
from esterel.passes.flow.regions import reshape_regions
from esterel.passes.flow.sequence import sequential_flow
from esterel.passes.flow.specialise import remove_dead_variables, specialise
from esterel.passes.flow.states import MAX_DIAGRAM, AutomatonLimits, StateSpace
from esterel.passes.grc.schedule import schedule
from esterel.passes.grc.simplify import simplify
from esterel.support.record import replace


class Strategy(NamedTuple):
    """Which techniques to use. A level is one such choice; tests force others."""

    simplify: bool = True
    tables: bool = True  # one automaton for the whole program, if it is small enough
    prune: bool = False  # explore the program, to drop what no reachable state does
    guards: bool = True  # one test that skips idle threads
    masks: bool = True  # small regions without jumps
    paths: bool = True  # copies of the code for frequent paths
    waking: bool = True  # in a wide program, visit only the threads that a signal concerns
    loops: bool = True  # and step its busy instances in a loop over one body,
    vectors: bool = True  # or several at once
    weighed: bool = True  # use a technique where the cost model favours it, rather than wherever it can be used
    automaton: bool = False  # one automaton for the whole program, or an error
    split: bool = False  # as if the program were too large for one function
    limits: AutomatonLimits = AutomatonLimits(work=100_000, entries=1 << 15, spare_work=1_400_000)


PLAIN = Strategy(
    tables=False,
    guards=False,
    masks=False,
    paths=False,
    waking=False,
    loops=False,
    vectors=False,
    weighed=False,
)
LEVELS = {
    "0": PLAIN._replace(simplify=False),
    "1": Strategy(),
    "area": PLAIN._replace(prune=True, limits=AutomatonLimits(work=1_500_000, entries=0)),
    "speed": Strategy(limits=AutomatonLimits(work=3_000_000, entries=1 << 17)),
}
ONE_AUTOMATON = AutomatonLimits(work=20_000_000, entries=1 << 20)
LARGEST_UNSPLIT = 5_000  # GRC nodes; on a larger function, C compilers take more than linear time
LEAST_WIDTH = 24  # threads that a program needs before its wide form is tried
SIGNALS_PER_THREAD = 3  # so many in its interface count as one
AUTOMATON_FIRST = 200  # threads up to which a wide program may still be one automaton, which is faster


def is_split(graph: Graph, strategy: Strategy) -> bool:
    return strategy.split or len(in_control_order(graph.root)) > LARGEST_UNSPLIT


def _width(graph: Graph) -> int:
    return max(len(graph.threads), len(graph.program.interface) // SIGNALS_PER_THREAD)


def _may_be_wide(graph: Graph, strategy: Strategy) -> bool:
    is_wanted = (strategy.waking or strategy.loops or strategy.vectors) and not strategy.automaton
    return is_wanted and (_width(graph) >= LEAST_WIDTH or not strategy.weighed)


def build_flow(graph: Graph, strategy: Strategy, **options: Any) -> Flow:
    """The flow after all the passes of the strategy. The options are those of FlowSource."""
    return FlowSource(graph, strategy.simplify, **options).flow(strategy)


class FlowSource:
    """A scheduled graph, of which several strategies can make their flows. Those share their cells."""

    def __init__(
        self,
        graph: Graph,
        simplified: bool,
        *,
        split: bool = False,
        callbacks: bool = True,
        received: Collection[Act] = (),
        constructive: bool = True,
        verify_passes: bool = False,
    ) -> None:
        """Being `simplified` changes the graph.

        With `callbacks` each present output is delivered; otherwise only values are, and the host reads a mask. The
        host's interface performs the `received` actions itself. If the program is not known to be `constructive`, the
        flow finds out as it runs.
        """
        self._graph = graph
        self._simplified = simplified
        self.split = split
        self._verify = verify_passes
        self._pinned = {cell for node in received for cell in node.action.written()}
        if simplified and constructive:
            simplify(graph, set(received))
        slices = schedule(graph.root, constructive, rehearsals=simplified)
        self._sequenced = partial(sequential_flow, graph, slices, callbacks=callbacks, constructive=constructive)
        self._plain: Flow | None = None

    def flow(self, strategy: Strategy) -> Flow:
        may_be_wide = _may_be_wide(self._graph, strategy)
        is_automaton_first = strategy.weighed and _width(self._graph) <= AUTOMATON_FIRST
        if may_be_wide and not is_automaton_first and (wide := self._wide(strategy)):
            return wide
        flow, profile = self._plain_flow(), None
        if strategy.automaton:
            strategy = PLAIN._replace(automaton=True)
        for rewrite in PASSES:
            profile = rewrite(flow, strategy, profile)
            self._checked(flow)
            is_last_chance = rewrite is _automata and is_automaton_first and not flow.is_automaton
            if may_be_wide and is_last_chance and (wide := self._wide(strategy)):
                return wide
        return flow

    def _plain_flow(self) -> Flow:
        """A pass leaves the steps as they are, and only gives its flow another root."""
        if self._plain:
            for step in in_order(self._plain.root):
                if isinstance(step, Switch):
                    step.var.counts = None
        else:
            self._plain = self._sequenced(split=self.split)
            if self._simplified:
                remove_dead_variables(self._plain)
        return self._checked(replace(self._plain))

    def _wide(self, strategy: Strategy) -> Flow | None:
        from esterel.passes.flow.wide import WideForms, widened

        flow = self._sequenced(split=False, wide=True)
        remove_dead_variables(flow)
        forms = WideForms(strategy.waking, strategy.loops, strategy.vectors, strategy.weighed)
        wide = widened(flow, self._pinned, forms, LARGEST_UNSPLIT * (not strategy.split))
        return wide and self._checked(wide)

    def _checked(self, flow: Flow) -> Flow:
        if self._verify:
            check_flow(flow)
        return flow


def _one_automaton(flow: Flow, strategy: Strategy, profile: Profile | None) -> None:
    if not strategy.automaton:
        return
    states = StateSpace(flow, ONE_AUTOMATON)
    if not states.make_one_automaton():
        work, entries, _ = ONE_AUTOMATON
        notes = (
            f"note: the limits are {work:,} steps to find it, then {entries:,} table entries or {MAX_DIAGRAM:,} nodes",
            "help: without -A, the compiler chooses a form that fits",
        )
        message = "the automaton of this module is too large for -A"
        raise ProgramError(Diagnostic("limit", message, flow.builder.end.place, notes=notes))
    states.apply()


def _measure(flow: Flow, strategy: Strategy, profile: Profile | None) -> Profile | None:
    return Profile(flow) if strategy.weighed else None


def _automata(flow: Flow, strategy: Strategy, profile: Profile | None) -> Profile | None:
    if not strategy.tables and not strategy.prune:
        return profile
    states = StateSpace(flow, strategy.limits)
    if strategy.tables and profile:
        states.make_one_automaton_if_faster(profile)
    elif strategy.tables:
        states.make_one_automaton()
    elif strategy.prune:
        states.explore()
    images = states.apply()
    if states.is_written_out and profile:
        return Profile(flow)
    if profile:
        profile.follow(images)
    elif strategy.prune:
        remove_dead_variables(flow)
    return profile


def _regions(flow: Flow, strategy: Strategy, profile: Profile | None) -> Profile | None:
    if (strategy.guards or strategy.masks) and not flow.is_automaton:
        reshape_regions(flow, profile, guards=strategy.guards, masks=strategy.masks)
    return profile


def _paths(flow: Flow, strategy: Strategy, profile: Profile | None) -> None:
    if strategy.paths and not flow.split and not flow.is_automaton:
        specialise(flow, profile)
    elif profile:
        flow.odds = profile.odds()


# In their order. Each takes the cost model's profile of the flow, if there is one, and returns that of the new flow.
PASSES = (_one_automaton, _measure, _automata, _regions, _paths)
