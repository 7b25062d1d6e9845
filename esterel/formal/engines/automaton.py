"""A counter automaton for a part of a system with integers.

A *location* gives a value to each of the latches that are *visible*, and a range to each visible counter. An *edge* has
linear conditions on the counters, and a linear function for the next value of each. Whatever is not visible may be
anything that the control invariant allows, so the automaton can do all that the system can.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from math import gcd

from esterel.formal.engines.invariants import Candidates
from esterel.formal.integers import IntegerSystem, NodeKind, holds, pairs
from esterel.formal.system import Lemma, Problem, System
from esterel.logic.aig import FALSE, Aig, Literal
from esterel.logic.smt import Smt, smt_number, smt_sum
from esterel.support.budget import Budget
from esterel.support.graphs import cone
from esterel.support.record import record

Form = tuple[tuple[int, int], ...]  # a sum of integers: the node and the factor of each, in the order of the nodes
Bounds = dict[Form, int]  # each form plus its constant is at least zero
Box = dict[int, tuple[int, int]]  # the least and the greatest value of each integer

INVARIANTS_WORK = 1_000_000
MAX_EXCLUSIVE_LATCHES = 300
EXACT_GROWTHS = 3  # of a range; after that it grows to the next constant of the system


@record
class Location:
    latches: tuple[int, ...]
    box: Box
    edges: list[Edge]
    growths: dict[int, int]


@record
class Edge:
    """Without a `target`, the goal holds. An update has its constant as the factor of node 0."""

    source: Location
    target: Location | None
    guard: Bounds
    updates: Mapping[int, Mapping[int, int]]
    inputs: Mapping[int, int]  # that took it once
    ignored: set[int]  # the latches and counters that it then needed, and that are not visible


class CounterAutomaton:
    def __init__(self, system: IntegerSystem, goal: Literal, visible: set[int], budget: Budget) -> None:
        self.system = system
        self.latches = sorted(filter(system.is_boolean, visible))
        self.counters = sorted(visible.difference(self.latches))
        start = {node: (system.initial[node], system.initial[node]) for node in self.counters}
        self.start = Location((0,) * len(self.latches), start, [], defaultdict(int))
        self.locations = {self.start.latches: self.start}
        self._goal = goal
        self._visible = visible
        self._budget = budget
        constants = {parts[0] for kind, parts, _, _ in system.nodes if kind is NodeKind.SUM}
        self._thresholds = sorted(
            {sign * one + offset for one in constants for sign in (1, -1) for offset in (-1, 0, 1)}
        )
        self._pending = {self.start: None}

    def explore(self, smt: Smt) -> None:
        """Finds every edge, and ranges that they keep. It can go on after its budget has run out.

        The solver has the system, with its constraint and its control invariant.
        """
        while self._pending:
            location = next(iter(self._pending))
            self._find_edges(smt, location)
            grown = [edge.target for edge in location.edges if edge.target and self._propagate(edge, edge.target)]
            del self._pending[location]
            self._pending |= dict.fromkeys(grown)

    def _find_edges(self, smt: Smt, location: Location) -> None:
        system, sources = self.system, list(self.system.origins)
        with smt.scope():
            smt.require(self.text(location, following=False))
            for edge in location.edges:
                smt.require(f"(not {self._edge_text(edge)})")
            for is_goal in (True, False):
                with smt.scope():
                    smt.require(system.text(self._goal ^ (not is_goal)))
                    while smt.check():
                        values = system.evaluate(
                            dict(zip(sources, smt.values([f"n{n}" for n in sources]), strict=True))
                        )
                        location.edges.append(edge := self._edge(location, values, is_goal))
                        smt.require(f"(not {self._edge_text(edge)})")
                        self._budget.spend(len(system.nodes) // 2)

    def _edge(self, source: Location, values: list[int], is_goal: bool) -> Edge:
        system = self.system
        reasons = Reasons(system, values, self._visible)
        reasons.require(system.constraint)
        target, updates = None, {}
        if is_goal:
            reasons.require(self._goal)
        else:
            latches = tuple([holds(values, system.nexts[node]) for node in self.latches])
            for node, value in zip(self.latches, latches, strict=True):
                reasons.require(system.nexts[node] ^ value ^ 1)
            updates = {node: reasons.form(system.nexts[node]) for node in self.counters}
            target = self.locations.setdefault(latches, Location(latches, {}, [], defaultdict(int)))
        relevant = {node for update in updates.values() for node in update}.union(self.counters)
        guard = {form: constant for form, constant in reasons.bounds.items() if not relevant.isdisjoint(dict(form))}
        inputs = {node: values[node] for node in system.inputs if node in reasons.sources}
        return Edge(source, target, guard, updates, inputs, reasons.state() - self._visible)

    def box_of(self, edge: Edge) -> Box:
        """The ranges of all the integers that an edge reads, where it can be taken."""
        read = [node for terms in (*map(dict, edge.guard), *edge.updates.values()) for node in terms if node]
        box = {node: self.system.nodes[node][2:] for node in read} | edge.source.box
        for form, constant in sorted(edge.guard.items(), key=lambda bound: len(bound[0])):
            most = constant + _range_of(dict(form), box)[1]
            for node, factor in form:
                (low, high), room = box[node], most // abs(factor)
                box[node] = (max(low, high - room), high) if factor > 0 else (low, min(high, low + room))
        return box

    def _propagate(self, edge: Edge, target: Location) -> bool:
        """Did the target's ranges grow, or is it new?"""
        self._budget.charge(10 * len(self.counters))
        box, has_grown = self.box_of(edge), not target.growths
        target.growths[0] = 1
        for node, update in edge.updates.items():
            (low, high), (_, _, least, most) = _range_of(update, box), self.system.nodes[node]
            low, high = max(low, least), min(high, most)
            old_low, old_high = target.box.setdefault(node, (low, high))
            if low < old_low or high > old_high:
                target.growths[node] += 1
                if target.growths[node] > EXACT_GROWTHS:
                    ends = [
                        least,
                        *self._thresholds[bisect_right(self._thresholds, least) : bisect_left(self._thresholds, most)],
                        most,
                    ]
                    low = ends[bisect_right(ends, low) - 1] if low < old_low else low
                    high = ends[bisect_left(ends, high)] if high > old_high else high
                target.box[node], has_grown = (min(low, old_low), max(high, old_high)), True
        return has_grown

    def text(self, location: Location, following: bool) -> str:
        """Says that the state, or the next one, is in the location."""
        name = self.system.following_text if following else "n{}".format
        ranges = [f"(<= {smt_number(low)} {name(n)} {smt_number(high)})" for n, (low, high) in location.box.items()]
        return f"(and true {self._latches_text(location, following)} {' '.join(ranges)})"

    def _latches_text(self, location: Location, following: bool) -> str:
        literals = [self.system.nexts[node] if following else 2 * node for node in self.latches]
        return " ".join(
            [self.system.text(literal ^ bit ^ 1) for literal, bit in zip(literals, location.latches, strict=True)]
        )

    def _edge_text(self, edge: Edge) -> str:
        parts = [f"(>= {sum_text(dict(form) | {0: constant})} 0)" for form, constant in edge.guard.items()]
        parts += [f"(= {self.system.following_text(node)} {sum_text(update)})" for node, update in edge.updates.items()]
        parts.append(self._latches_text(edge.target, following=True) if edge.target else self.system.text(self._goal))
        return f"(and true {' '.join(parts)} {self.system.text(self._goal ^ bool(edge.target))})"


def sum_text(factors: Mapping[int, int]) -> str:
    return smt_sum(factors.get(0, 0), [(factor, f"n{node}") for node, factor in factors.items() if node])


def _range_of(factors: Mapping[int, int], box: Box) -> tuple[int, int]:
    ends = [
        sorted([factor * end for end in box[node]]) if node else (factor, factor) for node, factor in factors.items()
    ]
    return sum([low for low, _ in ends]), sum([high for _, high in ends])


def restrict(bounds: Bounds, constant: int, factors: Mapping[int, int]) -> None:
    """Adds a bound, in lowest terms."""
    if divisor := gcd(*factors.values()):
        form = tuple([(node, factor // divisor) for node, factor in sorted(factors.items()) if factor])
        bounds[form] = min(constant // divisor, bounds.get(form, constant // divisor))


class Reasons:
    """Collects enough of an instant's sources, and bounds on them, for some nodes to come out as they have.

    Where either operand of a gate would do, it takes the one that asks least of the state.
    """

    def __init__(self, system: IntegerSystem, values: list[int], visible: Container[int]) -> None:
        self.bits: set[Literal] = set()
        self.bounds: Bounds = {}
        self.sources: set[int] = set()
        self._system = system
        self._values = values
        self._done: set[int] = set()
        self._forms: dict[int, dict[int, int]] = {}  # with the constant as the factor of node 0
        self._costs: list[int] = []
        costs = self._costs
        for node, (kind, parts, _, _) in enumerate(system.nodes):
            if kind is NodeKind.AND:
                both = [costs[part >> 1] for part in parts if holds(values, part) == values[node]]
                costs.append(sum(both) if values[node] else min(both))
            elif kind is NodeKind.CHOICE:
                costs.append(costs[parts[0] >> 1] + costs[parts[1] if holds(values, parts[0]) else parts[2]])
            elif kind is NodeKind.SUM or kind is NodeKind.NOT_NEGATIVE:
                costs.append(sum([costs[part] for part in (parts[2::2] if kind is NodeKind.SUM else parts)]))
            else:
                costs.append(
                    (node in system.nexts) * (1 if kind is NodeKind.BIT else 4) * (1 if node in visible else 3)
                )

    def state(self) -> set[int]:
        return self.sources & self._system.nexts.keys()

    def require(self, literal: Literal) -> None:
        node, values = literal >> 1, self._values
        if node in self._done:
            return
        self._done.add(node)
        kind, parts, _, _ = self._system.nodes[node]
        if kind is NodeKind.BIT:
            self.bits.add(literal)
            self.sources.add(node)
        elif kind is NodeKind.NOT_NEGATIVE:
            self.bound(0 if values[node] else -1, [(parts[0], 1 if values[node] else -1)])
        elif values[node]:
            for part in parts:
                self.require(part)
        elif parts:
            false = [part for part in parts if not holds(values, part)]
            self.require(min(false, key=lambda part: (part >> 1 not in self._done, self._costs[part >> 1])) ^ 1)

    def bound(self, constant: int, terms: Iterable[tuple[int, int]]) -> None:
        factors = self._sum(constant, terms)
        restrict(self.bounds, factors.pop(0), factors)

    def _sum(self, constant: int, terms: Iterable[tuple[int, int]]) -> dict[int, int]:
        factors = defaultdict(int, {0: constant})
        for node, weight in terms:
            for source, factor in self.form(node).items():
                factors[source] += weight * factor
        return factors

    def form(self, node: int) -> dict[int, int]:
        """What the integer is, as a sum of sources."""
        if node not in self._forms:
            kind, parts, _, _ = self._system.nodes[node]
            if kind is NodeKind.NUMBER:
                self.sources.add(node)
                self._forms[node] = {node: 1}
            elif kind is NodeKind.SUM:
                self._forms[node] = self._sum(parts[0], [(n, factor) for factor, n in pairs(parts[1:])])
            else:
                is_taken = holds(self._values, parts[0])
                self.require(parts[0] ^ 1 ^ is_taken)
                self._forms[node] = self.form(parts[1] if is_taken else parts[2])
        return self._forms[node]


def control_invariant(system: IntegerSystem, budget: Budget) -> str:
    """What holds of the latches even if every comparison may come out either way, as text with `{n1}` for node 1."""
    aig, images = Aig(), {0: FALSE}
    for node, (kind, parts, _, _) in enumerate(system.nodes):
        if kind is NodeKind.AND:
            images[node] = aig.and_(*[images[part >> 1] ^ part & 1 for part in parts])
        elif kind is NodeKind.BIT or kind is NodeKind.NOT_NEGATIVE:
            images[node] = aig.latch() if node in system.nexts else aig.input()
    nodes = {images[node]: node for node in system.nexts if system.is_boolean(node)}
    for latch, node in nodes.items():
        aig.connect(latch, images[system.nexts[node] >> 1] ^ system.nexts[node] & 1)
    control = System(aig, Problem(dict(enumerate(nodes)), images[system.constraint >> 1] ^ system.constraint & 1), {})
    with budget.at_most(INVARIANTS_WORK):
        control = Candidates(control, budget, control.latches[:MAX_EXCLUSIVE_LATCHES]).settle()
    names = {FALSE: "false"} | {latch: f"{{n{node}}}" for latch, node in nodes.items()}
    return f"(and true {' '.join([_lemma_text(lemma, names) for lemma in control.lemmas])})"


def _lemma_text(lemma: Lemma, names: Mapping[Literal, str]) -> str:
    """`names` are those of the origins."""

    def text(literal: Literal) -> str:
        return f"(not g{literal >> 1})" if literal & 1 else f"g{literal >> 1}"

    meanings = {0: "false"}
    for node in cone([lemma.literal >> 1], lemma.aig.operands, [0]):
        cube = lemma.aig.fanins[node]
        meanings[node] = f"(and {' '.join(map(text, cube))})" if cube else names[lemma.origins[2 * node]]
    bindings = "".join([f"(let ((g{node} {meaning})) " for node, meaning in meanings.items()])
    equalities = [f"(= {names[latch]} {names[leader]})" for latch, leader in lemma.leaders.items()]
    return " ".join([bindings + text(lemma.literal) + ")" * len(meanings), *equalities])
