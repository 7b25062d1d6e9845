"""The passes of the fast C, whose cost follows the active code. A GRC graph comes in, and a `Routine` goes out.

`build_flow` schedules the graph as one sequential flow, each of PASSES rewrites that, and `lower.lower` gives its
variables their places in words. Every pass keeps the outputs, and the order of the data actions, for all inputs that
obey the relations. None of them knows the language that will be printed.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.flow.checker import check_flow
from esterel.ir.flow.steps import Flow
from esterel.ir.grc.graph import Act, Graph, in_control_order
from esterel.passes.flow.groups import MAX_DIAGRAM, AutomatonLimits, ThreadGroups
from esterel.passes.flow.profile import Profile
from esterel.passes.flow.regions import reshape_regions
from esterel.passes.flow.sequence import sequential_flow
from esterel.passes.flow.specialise import remove_dead_variables, specialise
from esterel.passes.grc.schedule import schedule
from esterel.passes.grc.simplify import simplify


class Strategy(NamedTuple):
    """Which techniques to use. A level is one such choice; tests force others."""

    simplify: bool = True
    tables: bool = True  # one automaton for the whole program, if it is small enough
    prune: bool = False  # explore the program or groups of its threads, to drop what no reachable state does
    guards: bool = True  # one test that skips idle threads
    masks: bool = True  # small regions without jumps
    look_ups: bool = True  # tables for regions without data
    paths: bool = True  # copies of the code for frequent paths
    waking: bool = True  # in a wide program, visit only the threads that a signal concerns
    loops: bool = True  # and step its busy instances in a loop over one body,
    vectors: bool = True  # or several at once
    weighed: bool = True  # use a technique where the cost model favours it, rather than wherever it can be used
    automaton: bool = False  # one automaton for the whole program, or an error
    split: bool = False  # as if the program were too large for one function
    limits: AutomatonLimits = AutomatonLimits(work=150_000, entries=1 << 15)


PLAIN = Strategy(
    tables=False,
    guards=False,
    masks=False,
    look_ups=False,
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
    "speed": Strategy(prune=True, limits=AutomatonLimits(work=3_000_000, entries=1 << 17)),
}
ONE_AUTOMATON = AutomatonLimits(work=20_000_000, entries=1 << 20)
LARGEST_UNSPLIT = 5_000  # GRC nodes; on a larger function, C compilers take more than linear time
LEAST_WIDTH = 24  # threads that a program needs before its wide form is tried
SIGNALS_PER_THREAD = 3  # so many in its interface count as one
AUTOMATON_FIRST = 200  # threads up to which a wide program may still be one automaton, which is faster


def is_split(graph: Graph, strategy: Strategy) -> bool:
    return strategy.split or len(in_control_order(graph.root)) > LARGEST_UNSPLIT


def _may_be_wide(graph: Graph, strategy: Strategy) -> bool:
    width = max(len(graph.threads), len(graph.program.interface) // SIGNALS_PER_THREAD)
    is_wanted = (strategy.waking or strategy.loops or strategy.vectors) and not strategy.automaton
    return is_wanted and (width >= LEAST_WIDTH or not strategy.weighed)


def build_flow(
    graph: Graph,
    strategy: Strategy,
    *,
    split: bool = False,
    callbacks: bool = True,
    received: Collection[Act] = (),
    constructive: bool = True,
    verify_passes: bool = False,
) -> Flow:
    """The flow after all the passes of the strategy, which may also simplify the graph.

    With `callbacks` each present output is delivered; otherwise only values are, and the host reads a mask. The host's
    interface performs the `received` actions itself. If the program is not known to be `constructive`, the flow finds
    out as it runs.
    """
    pinned = {cell for node in received for cell in node.action.written()}
    if strategy.simplify and constructive:
        simplify(graph, set(received))
    build = partial(
        sequential_flow, graph, schedule(graph.root, constructive), callbacks=callbacks, constructive=constructive
    )
    if _may_be_wide(graph, strategy):
        from esterel.passes.flow.wide import WideForms, widened

        flow = build(split=False, wide=True)
        remove_dead_variables(flow)
        forms = WideForms(strategy.waking, strategy.loops, strategy.vectors, strategy.weighed)
        if wide := widened(flow, pinned, forms, LARGEST_UNSPLIT * (not strategy.split)):
            if verify_passes:
                check_flow(wide)
            if (
                not strategy.weighed
                or len(graph.threads) > AUTOMATON_FIRST
                or not _is_automaton(build(split=split), strategy)
            ):
                return wide
    flow = build(split=split)
    if strategy.automaton:  # it leaves nothing for the other techniques to do
        strategy = PLAIN._replace(simplify=strategy.simplify, automaton=True)
    profile = None
    for rewrite in PASSES.values():
        profile = rewrite(flow, strategy, profile)
        if verify_passes:
            check_flow(flow)
    return flow


def _is_automaton(flow: Flow, strategy: Strategy) -> bool:
    remove_dead_variables(flow)
    return strategy.tables and ThreadGroups(flow, strategy.limits).make_one_automaton_if_faster(Profile(flow))


def _sweep(flow: Flow, strategy: Strategy, profile: Profile | None) -> None:
    if strategy.simplify:
        remove_dead_variables(flow)


def _one_automaton(flow: Flow, strategy: Strategy, profile: Profile | None) -> None:
    if not strategy.automaton:
        return
    groups = ThreadGroups(flow, ONE_AUTOMATON)
    if not groups.make_one_automaton():
        work, entries = ONE_AUTOMATON
        notes = (
            f"note: the limits are {work:,} steps to find it, then {entries:,} table entries or {MAX_DIAGRAM:,} nodes",
            "help: without -A, the compiler chooses a form that fits",
        )
        message = "the automaton of this module is too large for -A"
        raise ProgramError(Diagnostic("limit", message, flow.builder.end.place, notes=notes))
    groups.apply()


def _measure(flow: Flow, strategy: Strategy, profile: Profile | None) -> Profile | None:
    return Profile(flow) if strategy.weighed else None


def _automata(flow: Flow, strategy: Strategy, profile: Profile | None) -> Profile | None:
    if not strategy.tables and not strategy.prune:
        return profile
    groups = ThreadGroups(flow, strategy.limits)
    if strategy.tables and profile:
        groups.make_one_automaton_if_faster(profile)
    elif strategy.tables:
        groups.make_one_automaton()
    if strategy.prune:
        groups.explore_the_rest()
    images = groups.apply()
    if groups.is_written_out and profile:
        return Profile(flow)
    if profile:
        profile.follow(images)
    elif strategy.prune:
        remove_dead_variables(flow)
    return profile


def _regions(flow: Flow, strategy: Strategy, profile: Profile | None) -> Profile | None:
    if strategy.guards or strategy.masks or strategy.look_ups:
        reshape_regions(flow, profile, guards=strategy.guards, masks=strategy.masks, look_ups=strategy.look_ups)
    return profile


def _paths(flow: Flow, strategy: Strategy, profile: Profile | None) -> None:
    if strategy.paths and not flow.split:
        specialise(flow, profile)
    elif profile:
        flow.odds = profile.odds()


# In their order. Each takes the cost model's profile of the flow, if there is one, and returns that of the new flow.
PASSES: dict[str, Callable[[Flow, Strategy, Profile | None], Profile | None]] = {
    "sweep": _sweep,
    "one-automaton": _one_automaton,
    "profile": _measure,
    "automata": _automata,
    "regions": _regions,
    "paths": _paths,
}
