"""A counter automaton for a part of a system with integers.

A *location* gives a value to each of the latches that are *visible*, and a region to the visible counters. An *edge*
has linear conditions on the counters, and a linear function for the next value of each. Whatever is not visible may be
anything that the control invariant allows, so the automaton can do all that the system can.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from esterel.formal.engines.counters.regions import (
    Affine,
    Bounds,
    Form,
    Range,
    Region,
    form_of,
    overlap,
    range_over,
    substituted,
)
from esterel.formal.engines.counters.skeleton import Skeleton
from esterel.formal.engines.counters.solver import SkeletonSolver
from esterel.logic.aig import FALSE, Literal
from esterel.support.budget import Budget
from esterel.support.record import record

MAX_EDGES = 20_000
FEW_VALUES = 16
# How often a range grows by just what is needed, by counting and by loading. Then it goes to a limit that is tested.
EXACT_STEPS, EXACT_LOADS = 2, 12


class TooManyEdges(Exception):
    """The state is no matter of counters."""


@record
class Location:
    latches: tuple[bool, ...]
    region: Region
    edges: list[Edge]  # that can be taken from the region
    waiting: list[Edge]  # that cannot, so far
    switch: Literal  # tells the solver to look for another
    growths: Counter[Form]


@record
class Edge:
    """Without `latches` to lead to, the goal holds."""

    source: Location
    latches: tuple[bool, ...] | None
    guard: Bounds
    updates: Mapping[int, Affine]
    marks: tuple[bool, ...]
    others: Mapping[int, Range]  # the integers that it reads, and that are not visible
    effects: list[Literal]  # of the skeleton: together they say that it is taken, if the guard holds
    reasons: list[Literal]  # inputs, latches and atoms that are enough for that
    region: Region  # in which it can be taken
    target: Location | None = None
    is_explained: bool = False


class CounterAutomaton:
    """Each edge tells which of the `marks` hold. They and the `goal` are literals of the system."""

    def __init__(
        self, skeleton: Skeleton, goal: Literal, marks: Sequence[Literal], visible: Iterable[int], budget: Budget
    ) -> None:
        self.skeleton = skeleton
        self.system = system = skeleton.system
        self.visible = frozenset(visible)
        self.latches = sorted(filter(system.is_boolean, self.visible))
        self.counters = sorted(self.visible.difference(self.latches))
        self.locations: dict[tuple[bool, ...], Location] = {}
        self._budget = budget
        self._goal = skeleton.literal(goal)
        self._marks = list(map(skeleton.literal, marks))
        self._nexts = [skeleton.literal(system.nexts[node]) for node in self.latches]
        self._cases = {node: skeleton.cases[system.nexts[node]] for node in self.counters}
        conditions = [when for cases in self._cases.values() for _, when in cases]
        self.solver = SkeletonSolver(skeleton, self.visible, budget)
        self._cone = self.solver.cone([self._goal, *self._marks, *self._nexts, *conditions])
        self._atoms: dict[Form, dict[int, Literal]] = defaultdict(dict)  # those that read a visible counter
        self._limits: dict[Form, list[int]] = {}
        self._take_in_atoms()
        self._edge_count = 0
        box = {node: (system.initial[node], system.initial[node]) for node in self.counters}
        sums = {form: range_over(form, box) for form in self._limits if len(form) > 1}
        self.start = self._add_location((False,) * len(self.latches), Region(box, sums, []))
        self._pending = {self.start: None}

    @property
    def edges(self) -> list[Edge]:
        return [edge for location in self.locations.values() for edge in location.edges]

    def _take_in_atoms(self) -> None:
        """Each counter, and each sum of them that is tested, gets its limits."""
        skeleton = self.skeleton
        for atom in filter(skeleton.meanings.__contains__, self._cone):
            form, limit = skeleton.meanings[atom]
            if not self.visible.isdisjoint(dict(form)):
                self._atoms[form][limit] = atom
        tested = [form for form in self._atoms if self.visible.issuperset(dict(form))]
        for node, cases in self._cases.items():  # a copy may stay on one side of what it was taken from
            copied = [
                source for value, _ in cases for source in value if len(value) - (0 in value) == value[source] == 1
            ]
            tested += [form_of({node: 1, other: -1})[0] for other in copied if other != node and other in self._cases]
        for form in dict.fromkeys([*[((node, 1),) for node in self.counters], *tested]):
            low, high = range_over(form, skeleton.ranges)
            near = {limit + offset for limit in self._atoms.get(form, ()) for offset in (-1, 0)}
            self._limits[form] = sorted({low, high, *[limit for limit in near | {-1, 0, 1} if low < limit < high]})

    def _add_location(self, latches: tuple[bool, ...], region: Region) -> Location:
        self.locations[latches] = location = Location(latches, region, [], [], self.skeleton.aig.input(), Counter())
        return location

    def explore(self) -> None:
        """Finds every edge, and regions that they keep. It can go on after its budget has run out."""
        while self._pending:
            location = next(iter(self._pending))
            self._find_edges(location)
            edges, location.edges, location.waiting = location.edges + location.waiting, [], []
            del self._pending[location]
            for edge in edges:
                region = self._region_of(edge)
                (location.edges if region else location.waiting).append(edge)
                if region and (region != edge.region or not edge.target):
                    edge.region = region
                    self._follow(edge)
            if location in self._pending:  # it settles before the others hear of it
                self._pending = {location: None} | self._pending
            self._budget.spend(len(edges) * (20 + 6 * len(self._limits)))

    # Edges

    def _assumptions(self, location: Location) -> list[Literal]:
        latches = zip(self.latches, location.latches, strict=True)
        literals = [self.skeleton.literal(2 * node) ^ (not value) for node, value in latches]
        region = location.region._replace(box=self.skeleton.ranges | location.region.box)
        for form, atoms in self._atoms.items():
            low, high = region.range_of(dict(form))
            literals += [atom ^ (high < limit) for limit, atom in atoms.items() if not low < limit <= high]
        return literals

    def _find_edges(self, location: Location) -> None:
        assumptions = [location.switch, *self._assumptions(location)]
        for goal in self._goal, self._goal ^ 1:
            while goal != FALSE and self.solver.sat.solve([*assumptions, goal]):
                edge = self._edge(location, goal == self._goal)
                location.waiting.append(edge)
                self.solver.sat.require(location.switch ^ 1, *[literal ^ 1 for literal in (goal, *edge.effects)])
                self._edge_count += 1
                if self._edge_count > MAX_EDGES:
                    raise TooManyEdges

    def _edge(self, source: Location, is_goal: bool) -> Edge:
        true, skeleton = self.solver.solution(self._cone), self.skeleton
        latches, updates, effects = None, {}, [self._goal]
        marks: tuple[bool, ...] = ()
        if not is_goal:
            latches, marks = [tuple([one in true for one in literals]) for literals in (self._nexts, self._marks)]
            effects = [literal ^ (literal not in true) for literal in (*self._nexts, *self._marks)]
            for node, cases in self._cases.items():
                # If no case holds, the atoms contradict each other, and any will do.
                updates[node], when = next((case for case in cases if case[1] in true), cases[0])
                effects.append(when ^ (when not in true))
        reasons = self.solver.reasons(self._cone, true, effects)
        relevant = {node for update in updates.values() for node in update}.union(self.counters)
        guard: dict[Form, Range] = {}
        for literal in reasons:
            form, limit = skeleton.meanings.get(literal & ~1, ((), 0))
            if not relevant.isdisjoint(dict(form)):
                low, high = guard.get(form) or range_over(form, skeleton.ranges)
                guard[form] = overlap((low, high), (low, limit - 1) if literal & 1 else (limit, high))
                effects.append(literal)
        read = relevant.union(*map(dict, guard)).difference(self.counters, [0])
        others = {node: skeleton.ranges[node] for node in sorted(read)}
        return Edge(source, latches, guard, updates, marks, others, effects, reasons, source.region)

    def taking(self, edge: Edge) -> list[Literal]:
        return [*self._assumptions(edge.source), *edge.effects]

    def hidden_behind(self, edge: Edge) -> set[int]:
        """The latches and counters that an edge needs, and that are not visible, once its inputs are well chosen."""
        if not edge.is_explained and self.solver.hidden_in(edge.reasons):
            self._explain(edge)
        return self.solver.hidden_in(edge.reasons).union([node for node in edge.others if node in self.system.nexts])

    def _explain(self, edge: Edge) -> None:
        """Tries to turn each input round."""
        solver, given, tried = self.solver, self.taking(edge), set()
        inputs = [bit for bit in self._cone if bit in self.skeleton.bits and bit not in self.skeleton.aig.nexts]
        for literal in [bit ^ negated for bit in inputs for negated in (0, 1)]:
            kept = [one for one in edge.reasons if one & ~1 in inputs and one != literal ^ 1]
            if literal not in tried and any(solver.sat.solve([*given, literal, *more]) for more in (kept, ())):
                tried |= (true := solver.solution(self._cone))
                edge.reasons = min(edge.reasons, solver.reasons(self._cone, true, edge.effects), key=solver.cost)
        edge.is_explained = True

    def ways_to_split(self, edges: Sequence[Edge]) -> list[tuple[Form, list[int]]]:
        """What the edges move, each with limits that would cut its range: those tested, or all if they are few."""
        ways = []
        for form in self._limits:
            if any(edge.updates.get(node, {node: 1}) != {node: 1} for edge in edges for node, _ in form):
                lows, highs = zip(*[one.region.range_of(dict(form)) for one in self.locations.values()], strict=True)
                low, high = min(lows), max(highs)
                inner = [limit for limit in sorted(self._atoms.get(form, ())) if low + 1 < limit < high]
                ways.append((form, list(range(low + 1, high + 1)) if high - low <= FEW_VALUES else inner))
        return sorted(ways, key=lambda way: (-len(way[0]), -len(way[1])))

    # Regions

    def _region_of(self, edge: Edge) -> Region | None:
        region = edge.source.region.within(edge.guard, edge.others)
        for residue, register, modulus in self.system.residues:
            if region and residue in region.box and register in region.box and region.is_fixed(register):
                value = region.box[register][0] % modulus
                region = region.within({((residue, 1),): (value, value)}, {})
        return region

    def _follow(self, edge: Edge) -> None:
        """Makes the region of the edge's target hold all that the edge leads to."""
        if edge.latches is None:
            return
        region, ranges = edge.region, {}
        for form, limits in self._limits.items():
            image = substituted(dict(form), edge.updates) if form[1:] else edge.updates[form[0][0]]
            ranges[form] = low, high = overlap(region.range_of(image), (limits[0], limits[-1]))
            if low > high:  # the atoms contradict each other, so no state is lost
                ranges[form] = limits[0], limits[0]
        candidates: list[Affine]
        if not (target := self.locations.get(edge.latches)):
            before = Region({}, {}, [])
            after = _as_region(ranges)
            target = self._add_location(edge.latches, after)
            candidates = [{0: 1}, *[{node: 1} for node in self.counters if not after.is_fixed(node)]]
        else:
            before = target.region
            after = _as_region({form: self._widened(target, form, new, edge) for form, new in ranges.items()})
            freed = [node for node in self.counters if before.is_fixed(node) and not after.is_fixed(node)]
            candidates = before.zeros + [{node: 1, 0: -before.box[node][0]} for node in freed]
        zeros = [zero for zero in region.zeros_after(candidates, edge.updates) if len(zero) - (0 in zero) > 1]
        edge.target, target.region = target, after._replace(zeros=zeros)
        if after[:2] != before[:2] or len(zeros) != len(before.zeros) or not target.growths:
            target.growths[()] = 1
            self._pending[target] = None

    def _widened(self, location: Location, form: Form, new: Range, edge: Edge) -> Range:
        region, limits, (low, high) = location.region, self._limits[form], new
        old_low, old_high = region.sums[form] if form[1:] else region.box[form[0][0]]
        if low < old_low or high > old_high:
            counts = any(node in edge.updates[node] and edge.updates[node] != {node: 1} for node, _ in form)
            location.growths[form] += EXACT_LOADS // EXACT_STEPS if counts else 1
            if location.growths[form] > EXACT_LOADS * (1 if counts else 2):
                low = limits[bisect_right(limits, low) - 1] if low < old_low else low
                high = limits[bisect_left(limits, high)] if high > old_high else high
        return min(low, old_low), max(high, old_high)


def _as_region(ranges: Bounds) -> Region:
    box = {form[0][0]: ends for form, ends in ranges.items() if not form[1:]}
    return Region(box, {form: ends for form, ends in ranges.items() if form[1:]}, [])


def distances_to(ends: Iterable[Location], edges: Iterable[Edge]) -> dict[Location, int]:
    """In edges, for the locations that have a way there. The nearest come first."""
    sources: dict[Location | None, list[Location]] = defaultdict(list)
    for edge in edges:
        sources[edge.target].append(edge.source)
    distances = dict.fromkeys(ends, 0)
    for location in (queue := list(distances)):
        for source in sources[location]:
            if source not in distances:
                distances[source] = distances[location] + 1
                queue.append(source)
    return distances
