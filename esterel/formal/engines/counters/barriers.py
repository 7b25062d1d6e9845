"""A *barrier* is a linear function of the counters in each location, which is at least zero at reset, stays so along
each edge, and is negative where the goal holds. For an alarm that must come within `left` instants, that may be

    left - 100 * seconds - 10 * tenths - ticks - 1

By Farkas' lemma, the search for its factors is a linear problem (Colón, Sankaranarayanan and Sipma 2003).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from esterel.formal.engines.counters.automaton import CounterAutomaton, Edge, Location
from esterel.formal.engines.counters.regions import Affine, range_over
from esterel.logic.smt import Smt, smt_sum
from esterel.support.budget import Budget

Barrier = dict[Location, Affine]  # it is zero in the locations that cannot lead to the goal


def find_barriers(
    automaton: CounterAutomaton, distances: Mapping[Location, int], by_keys: bool, budget: Budget
) -> tuple[list[Barrier], list[Edge]]:
    """Enough for all the edges to the goal, each resting on those before it. Or else the edges that prevent one.

    Along an edge, a barrier either does not fall, or *starts afresh*: it is at least zero whatever it was. Choosing for
    each edge is slow. So `by_keys`, it starts afresh exactly where one of some counters, its keys, is loaded or
    has come to rest. They are among those that the goal tests.
    """
    barriers: list[Barrier] = []
    edges = [edge for location in distances for edge in location.edges]
    left, inner = [edge for edge in edges if not edge.target], [edge for edge in edges if edge.target in distances]
    while left:
        smt, names = Smt(budget, "QF_LRA"), {edge: f"e{number}" for number, edge in enumerate(left + inner)}
        unknowns = {
            place: {n: f"f{number}_{n}" for n in (0, *automaton.counters) if not (n and place.region.is_fixed(n))}
            for number, place in enumerate(distances)
        }
        factors = [name for own in unknowns.values() for name in own.values()]
        smt.tell("".join([f"(declare-const {name} Real)" for name in factors]))
        tested = {node for edge in edges if not edge.target for form in edge.guard for node, _ in form}
        smt.tell(
            "".join(
                [
                    f"(declare-const key{n} Bool)" + f"(assert (not key{n}))" * (n not in tested)
                    for n in automaton.counters
                ]
            )
        )
        at_reset = [(automaton.system.initial.get(node, 1), name) for node, name in unknowns[automaton.start].items()]
        smt.require(f"(>= {smt_sum(0, at_reset)} 0)")
        smt.tell("".join([_condition(edge, name, unknowns, barriers, by_keys) for edge, name in names.items()]))
        goals = left
        while not smt.check([names[edge] for edge in goals + inner]):
            needed = set(smt.needed())
            obstacles = [edge for edge in goals + inner if names[edge] in needed]
            rivals = [edge for edge in obstacles if not edge.target][1:]
            if not rivals:
                return barriers, obstacles
            goals = [edge for edge in goals if edge not in rivals]
        values = dict(zip(factors, smt.values(factors), strict=True))
        barriers.append({place: {n: values[name] for n, name in own.items()} for place, own in unknowns.items()})
        left = [edge for edge in left if edge not in goals]
    return barriers, []


def _condition(
    edge: Edge, name: str, unknowns: Mapping[Location, Mapping[int, str]], known: list[Barrier], by_keys: bool
) -> str:
    """Says, if `name` holds, that a linear function is at least zero wherever the edge can be taken.

    That function is the barrier after the edge, less the barrier before or less nothing. For the goal, it is the
    barrier before, negated and less one. What is left of it, once the edge's conditions with some weights are taken
    away, is least at a corner of the box.
    """
    region, claims = edge.region, []
    reals: list[str] = []
    factors: dict[int, dict[str, int]] = defaultdict(lambda: defaultdict(int))

    def add(affine: Affine, weight: str, sign: int) -> None:
        for node, factor in region.without_fixed(affine).items():
            factors[node][weight] += sign * factor

    def is_never_negative() -> str:
        parts, least = [], [(factor, weight) for weight, factor in factors[0].items()]
        for node, weights in factors.items():
            if node and (terms := [(factor, weight) for weight, factor in weights.items() if factor]):
                reals.append(term := f"{name}_{len(reals)}")
                parts += [f"(<= {term} {smt_sum(0, [(end * f, w) for f, w in terms])})" for end in region.box[node]]
                least.append((1, term))
        return f"(and {' '.join(parts)} (>= {smt_sum(0, least)} 0))"

    conditions = [barrier[edge.source] for barrier in known]
    for form, (low, high) in region.sums.items():
        least, most = range_over(form, region.box)
        conditions += [dict(form) | {0: -low}] * (least < low) + [{n: -f for n, f in form} | {0: high}] * (high < most)
    for number, affine in enumerate(conditions + region.zeros):
        reals.append(weight := f"{name}_{len(reals)}")
        claims += [f"(>= {weight} 0)"] * (number < len(conditions))
        add(affine, weight, -1)
    afresh = ""
    if edge.target:
        for node, unknown in unknowns[edge.target].items():
            add(edge.updates[node] if node else {0: 1}, unknown, 1)
        loaded = [n for n, update in edge.updates.items() if n not in update or update == {n: 1} and region.is_fixed(n)]
        loaded += filter(edge.source.region.is_fixed, edge.updates)
        afresh = is_never_negative() if loaded or not by_keys else ""
    else:
        add({0: -1}, "1", 1)
    for node, unknown in unknowns[edge.source].items():
        add({node: 1}, unknown, -1)
    claim = is_never_negative()
    if afresh:
        keys = " ".join([f"key{node}" for node in loaded])
        claim = f"(ite (or {keys}) {afresh} {claim})" if by_keys else f"(or {afresh} {claim})"
    declarations = "".join([f"(declare-const {real} Real)" for real in reals])
    return f"(declare-const {name} Bool){declarations}(assert (=> {name} (and {' '.join(claims)} {claim})))"
