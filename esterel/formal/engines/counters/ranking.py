"""Shows that a wait ends, by a lexicographic *rank* that never rises while it lasts, and falls with each fair round.

A run that waits for ever ends up within one strongly connected component. A counter that moves only one way there must
come to rest, so the edges that move it are left out, and what remains is taken apart again. For nested timers that
removes the seconds, then the tenths, then the ticks.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from esterel.formal.engines.counters.automaton import CounterAutomaton, Edge, Location
from esterel.formal.engines.counters.regions import Affine, combined, substituted
from esterel.support.budget import Budget
from esterel.support.graphs import strong_components

PENDING, ENDS_A_ROUND = 0, 1  # the marks of the edges

Ranking = dict[Location, list[Affine]]  # places that are left out at the end of a rank are zero


def find_ranking(automaton: CounterAutomaton, budget: Budget) -> tuple[Ranking, list[list[Edge]]]:
    """It is complete unless there are components, given by their edges, in which a wait may go on for ever."""
    ranks: Ranking = {location: [] for location in automaton.locations.values()}
    stuck = []
    parts = [(list(ranks), [edge for edge in automaton.edges if edge.marks[PENDING]])]
    for locations, edges in parts:
        budget.spend(len(edges) * (5 + 10 * len(automaton.counters)))
        leaving: dict[Location, list[Edge]] = defaultdict(list)
        for edge in edges:
            leaving[edge.source].append(edge)
        successors = {place: [edge.target for edge in leaving[place] if edge.target] for place in locations}
        for number, component in enumerate(strong_components(locations, successors.__getitem__)):
            members = set(component)
            inner = [edge for place in component for edge in leaving[place] if edge.target in members]
            rank: list[Affine] = [{0: number}]
            if any(edge.marks[ENDS_A_ROUND] for edge in inner):
                if found := next(_falling(automaton, inner), None):
                    rank.append(found[0])
                    parts.append((component, found[1]))
                else:
                    stuck.append(inner)
            for place in component:
                ranks[place] += rank
    return ranks, stuck


def _falling(automaton: CounterAutomaton, edges: list[Edge]) -> Iterator[tuple[Affine, list[Edge]]]:
    """Functions that no edge raises and some edge lowers, each with the edges that may leave it as it is."""
    for form in [*[((node, 1),) for node in automaton.counters], *automaton.start.region.sums]:
        for sign in 1, -1:
            term, kept = combined((sign, dict(form))), []
            for edge in edges:
                _, rise = edge.region.range_of(combined((1, substituted(term, edge.updates)), (-1, term)))
                if rise > 0:
                    break
                kept += [edge] * (rise == 0)
            else:
                if len(kept) < len(edges):
                    yield term, kept
