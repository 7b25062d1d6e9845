"""Chooses what to make visible, when an automaton can do something that the system may not.

An edge needs much that is of no interest: that no fault has come, that no key is pressed. The environment can see to
that. To *blame* is what it cannot see to: a hidden latch that the edge before cannot have set, or a hidden counter that
cannot stand still while an edge is repeated.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress, filterfalse

from esterel.formal.engines.counters.automaton import CounterAutomaton, Edge
from esterel.logic.aig import Literal

MAX_CAUSES = 6  # how far back it follows what keeps something still
MAX_NEAR_EDGES = 40


def to_be_shown(
    automaton: CounterAutomaton, near: Sequence[Edge], far: Sequence[Edge], unmet: Sequence[Literal]
) -> set[int]:
    """The edges that matter most come first. The `near` ones go round a loop, or lead straight to the goal.

    The `unmet` reasons are those that have failed when the system was led along the edges.
    """
    edges = [*near, *far]
    at_the_goal = set().union(*[automaton.hidden_behind(edge) for edge in near[:1] if not edge.target])
    for edge in near[:MAX_NEAR_EDGES]:
        before = edges if at_the_goal else near
        if blamed := _cannot_be_set(automaton, edge, before) or _cannot_stay(automaton, edge, at_the_goal):
            return blamed
    if lacking := automaton.solver.hidden_in(unmet) - automaton.system.data:
        return set(filterfalse(automaton.system.is_boolean, lacking)) or lacking
    data: set[int] = set()
    for edge in edges:
        hidden = automaton.hidden_behind(edge)
        if hidden - automaton.system.data:
            return _cannot_be_set(automaton, edge, edges) or hidden - automaton.system.data
        data |= hidden
    return data


def _cannot_be_set(automaton: CounterAutomaton, edge: Edge, edges: Sequence[Edge]) -> set[int]:
    """What the edge needs of the hidden state, and one of those before it cannot leave so."""
    solver, skeleton = automaton.solver, automaton.skeleton
    state = [one for one in edge.reasons if solver.hidden_in([one])] if automaton.hidden_behind(edge) else []
    needs = {one: later for one in state if (later := skeleton.following(one)) is not None}
    for before in edges if needs else ():
        if before.target is edge.source and not solver.sat.solve([*automaton.taking(before), *needs.values()]):
            return solver.hidden_in(compress(needs, solver.sat.needed(needs.values()))) - automaton.system.data
    return set()


def _cannot_stay(automaton: CounterAutomaton, edge: Edge, needed_later: set[int]) -> set[int]:
    """What must change along an edge that can be repeated, though the edge needs it, or needs what depends on it."""
    solver, skeleton = automaton.solver, automaton.skeleton

    def stays(node: int) -> Literal:
        following = automaton.system.nexts[node]
        if automaton.system.is_boolean(node):
            return skeleton.aig.xor(skeleton.literal(2 * node), skeleton.literal(following)) ^ 1
        cases = skeleton.cases[following]
        return skeleton.aig.any_of([when for value, when in cases if value == {node: 1} or node not in value])

    still: dict[int, Literal] = {}
    more = automaton.hidden_behind(edge) | needed_later if edge.target is edge.source else set()
    for _ in range(MAX_CAUSES):
        if not (more := more - automaton.system.data):
            break
        still |= {node: stays(node) for node in sorted(more)}
        cone = solver.cone(effects := [*edge.effects, *still.values()])
        if not solver.sat.solve([*automaton.taking(edge), *still.values()]):
            return set(compress(still, solver.sat.needed(still.values())))
        more = solver.hidden_in(solver.reasons(cone, solver.solution(cone), effects)).difference(still)
    return set()
