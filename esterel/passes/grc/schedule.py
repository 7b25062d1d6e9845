"""Static scheduling: cuts the strands into as few slices as their dependencies allow, and interleaves them."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict

from esterel.ir.grc import graph as g
from esterel.ir.grc.dependencies import (
    Gather,
    Waiters,
    all_dependencies,
    channels_of,
    concurrent_dependencies,
    count_predecessors,
    is_acyclic,
)
from esterel.ir.grc.strands import Strand, strands_of
from esterel.passes.grc.islands import isolate_cycles
from esterel.support.graphs import strong_components
from esterel.support.record import record


@record
class Part:
    """Slices of the branches of one Fork, to be run one after the other."""

    fork: g.Fork
    slices: list[Slice]


@record
class Slice:
    """Nodes of one strand, in control order, that run without a context switch."""

    strand: Strand
    items: list[g.Node | Part]
    time: int  # the position of its first node in the whole order


@record
class Schedule:
    main: Slice
    slices: dict[Strand, list[Slice]]


def schedule(root: g.Node, constructive: bool) -> Schedule:
    """If the program is not known to be `constructive`, whatever could deadlock is left to islands."""
    nodes = g.in_control_order(root)
    strands = strands_of(nodes)
    channels = channels_of(nodes)
    waiters, precedes = concurrent_dependencies(channels, strands)
    if not constructive:
        waiters = all_dependencies(channels)
    if not is_acyclic(nodes, waiters):
        root, waiters = isolate_cycles(nodes, strands, waiters)
        nodes = g.in_control_order(root)
        strands = strands_of(nodes)
        precedes = concurrent_dependencies(channels_of(nodes), strands)[1]
    textual = list(dict.fromkeys([strands[node] for node in nodes]))
    roots: list[object] = [*reversed(textual)]
    components = strong_components(roots, lambda item: precedes.get(item, []))
    ranks = {item: -number for number, component in enumerate(components) for item in component}
    scheduler = _Scheduler(nodes, strands, waiters, {strand: (ranks[strand], n) for n, strand in enumerate(textual)})
    main = scheduler.run(textual[0])
    _delay_needless_slices(scheduler.slices, scheduler.deadlines())
    return Schedule(main, scheduler.slices)


class _Scheduler:
    """Stays in a strand as long as it can. Among siblings, those that others wait for go first."""

    def __init__(
        self, nodes: list[g.Node], strands: dict[g.Node, Strand], waiters: Waiters, ranks: dict[Strand, tuple[int, int]]
    ) -> None:
        self.slices: dict[Strand, list[Slice]] = defaultdict(list)
        self._strands = strands
        self._waiters = waiters
        self._ranks = ranks
        self._pending = count_predecessors(nodes, waiters)
        self._order: list[g.Node] = []
        self._ready: dict[Strand, list[g.Node]] = defaultdict(list, {strands[nodes[0]]: [nodes[0]]})
        self._ready_children: dict[Strand, list[tuple[tuple[int, int], Strand]]] = defaultdict(list)
        self._queued = {strands[nodes[0]]}  # strands that are running, or among their parent's ready children

    def run(self, strand: Strand) -> Slice:
        current = Slice(strand, [], len(self._order))
        self.slices[strand].append(current)
        ready, children = self._ready[strand], self._ready_children[strand]
        parts: dict[g.Fork, Part] = {}
        while ready or children:
            if ready:
                current.items.append(ready.pop())
                self._release(current.items[-1])
                continue
            child = heapq.heappop(children)[1]
            assert child.fork
            if child.fork not in parts:
                parts[child.fork] = Part(child.fork, [])
                current.items.append(parts[child.fork])
            parts[child.fork].slices.append(self.run(child))
        self._queued.remove(strand)
        return current

    def _release(self, first: g.Node | Part) -> None:
        assert isinstance(first, g.Node)
        released = [first]
        for node in released:
            self._order.append(node)
            for later in node.successors + self._waiters[node] if node in self._waiters else node.successors:
                self._pending[later] -= 1
                if self._pending[later]:
                    continue
                if isinstance(later, Gather):
                    released.append(later)
                    continue
                strand = self._strands[later]
                self._ready[strand].append(later)
                while strand.parent and strand not in self._queued:
                    self._queued.add(strand)
                    heapq.heappush(self._ready_children[strand.parent], (self._ranks[strand], strand))
                    strand = strand.parent

    def deadlines(self) -> dict[g.Node, int]:
        """When the first node that waits for each node runs."""
        times: dict[g.Node, int] = {}
        deadlines = {}
        for time in reversed(range(len(self._order))):
            node = self._order[time]
            if waiting := self._waiters.get(node):
                deadlines[node] = min(map(times.__getitem__, waiting))
            times[node] = deadlines.get(node, len(self._order)) if isinstance(node, Gather) else time
        return deadlines


def _delay_needless_slices(slices: dict[Strand, list[Slice]], deadlines: dict[g.Node, int]) -> None:
    """A slice for which nobody waits before its strand runs again joins that next slice, and leaves none behind."""
    needed_at: dict[Slice, float] = {}
    for strand in sorted(slices, key=lambda strand: -strand.depth):
        own = slices[strand]
        deadline = math.inf
        carried: list[g.Node | Part] = []
        for number, current in enumerate(own):
            for item in current.items:
                if isinstance(item, Part):
                    item.slices = [inner for inner in item.slices if inner.items]
                    deadline = min(deadline, min(map(needed_at.__getitem__, item.slices), default=math.inf))
                elif item in deadlines:
                    deadline = min(deadline, deadlines[item])
            carried += [item for item in current.items if not isinstance(item, Part) or item.slices]
            if number + 1 < len(own) and deadline >= own[number + 1].time:
                current.items = []
            else:
                current.items, needed_at[current] = carried, deadline
                deadline, carried = math.inf, []
        slices[strand] = [current for current in own if current.items]
