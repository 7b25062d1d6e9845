"""Static scheduling: cuts the strands into as few slices as their dependencies allow, and interleaves them.

    emit X; present Y then p end || present X then emit Y end

becomes the slices `emit X`, `present X then emit Y end` and `present Y then p end`. No order suits a cycle, so its
nodes first become one Island, which is evaluated by the constructive rules at run time. An island is a branch of its
own in the parallel around the cycle. Control enters it by emitting a signal, and leaves by testing one.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict

from esterel.ir.grc import dependencies
from esterel.ir.grc import graph as g
from esterel.ir.grc.dependencies import Gather, Strand, Waiters, channels_of, strands_of
from esterel.ir.kernel.codes import ENDED
from esterel.ir.kernel.data import Role, Signal
from esterel.support.graphs import strong_components
from esterel.support.record import record


@record
class BranchSlices:
    """Slices of the branches of one Fork, to be run one after the other."""

    fork: g.Fork
    slices: list[StrandSlice]


@record
class StrandSlice:
    """Nodes of one strand, in control order, that run without a context switch."""

    strand: Strand
    items: list[g.Node | BranchSlices]
    time: int  # the position of its first node in the whole order


@record
class Schedule:
    main: StrandSlice
    slices: dict[Strand, list[StrandSlice]]


def schedule(root: g.Node, constructive: bool, rehearsals: bool = False) -> Schedule:
    """If the program is not known to be `constructive`, whatever could deadlock is left to islands.

    Otherwise `rehearsals` may open some cycles first.
    """
    nodes = g.in_control_order(root)
    strands = strands_of(nodes)
    channels = channels_of(nodes)
    waiters, precedes = dependencies.concurrent_dependencies(channels, strands)
    if not constructive:
        waiters = dependencies.all_dependencies(channels)
    if not dependencies.is_acyclic(nodes, waiters):
        if constructive and rehearsals:
            from esterel.passes.grc.rehearsal import rehearse_cycles

            return schedule(rehearse_cycles(nodes, _cycles(nodes, waiters)), constructive)
        root, waiters = isolate_cycles(nodes, strands, waiters)
        nodes = g.in_control_order(root)
        strands = strands_of(nodes)
        precedes = dependencies.concurrent_dependencies(channels_of(nodes), strands)[1]
    # Strands that wait for each other in a cycle have one rank. Otherwise the one that is waited for comes first.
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
        self.slices: dict[Strand, list[StrandSlice]] = defaultdict(list)
        self._strands = strands
        self._waiters = waiters
        self._ranks = ranks
        self._pending = dependencies.count_predecessors(nodes, waiters)
        self._order: list[g.Node] = []
        self._ready: dict[Strand, list[g.Node]] = defaultdict(list, {strands[nodes[0]]: [nodes[0]]})
        self._ready_children: dict[Strand, list[tuple[tuple[int, int], Strand]]] = defaultdict(list)
        self._queued = {strands[nodes[0]]}  # strands that are running, or among their parent's ready children

    def run(self, strand: Strand) -> StrandSlice:
        current = StrandSlice(strand, [], len(self._order))
        self.slices[strand].append(current)
        ready, children = self._ready[strand], self._ready_children[strand]
        parts: dict[g.Fork, BranchSlices] = {}
        while ready or children:
            if ready:
                current.items.append(ready.pop())
                self._release(current.items[-1])
                continue
            child = heapq.heappop(children)[1]
            assert child.fork
            if child.fork not in parts:
                parts[child.fork] = BranchSlices(child.fork, [])
                current.items.append(parts[child.fork])
            parts[child.fork].slices.append(self.run(child))
        self._queued.remove(strand)
        return current

    def _release(self, first: g.Node | BranchSlices) -> None:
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


def _delay_needless_slices(slices: dict[Strand, list[StrandSlice]], deadlines: dict[g.Node, int]) -> None:
    """A slice for which nobody waits before its strand runs again joins that next slice, and leaves none behind."""
    needed_at: dict[StrandSlice, float] = {}
    for strand in sorted(slices, key=lambda strand: -strand.depth):
        own = slices[strand]
        deadline = math.inf
        carried: list[g.Node | BranchSlices] = []
        for number, current in enumerate(own):
            for item in current.items:
                if isinstance(item, BranchSlices):
                    item.slices = [inner for inner in item.slices if inner.items]
                    deadline = min(deadline, min(map(needed_at.__getitem__, item.slices), default=math.inf))
                elif item in deadlines:
                    deadline = min(deadline, deadlines[item])
            carried += [item for item in current.items if not isinstance(item, BranchSlices) or item.slices]
            if number + 1 < len(own) and deadline >= own[number + 1].time:
                current.items = []
            else:
                current.items, needed_at[current] = carried, deadline
                deadline, carried = math.inf, []
        slices[strand] = [current for current in own if current.items]


# Islands


@record
class Island(g.Node):
    """`members` keep their successors. A Fork among `exits` is a member whose branches go on outside."""

    members: list[g.Node]  # in control order
    entries: dict[g.Node, g.Incarnation]
    exits: dict[g.Node, g.Incarnation]


def isolate_cycles(nodes: list[g.Node], strands: dict[g.Node, Strand], waiters: Waiters) -> tuple[g.Node, Waiters]:
    """The new root and dependencies. `nodes` are in control order, and are modified."""
    return _Isolation(nodes, strands, _cycles(nodes, waiters)).run(waiters)


def _cycles(nodes: list[g.Node], waiters: Waiters) -> list[list[g.Node]]:
    components = strong_components(nodes[:1], lambda node: node.successors + waiters.get(node, []))
    return [part for part in components if len(part) > 1 or part[0] in waiters.get(part[0], ())]


class _Isolation:
    def __init__(self, nodes: list[g.Node], strands: dict[g.Node, Strand], cycles: list[list[g.Node]]) -> None:
        self._nodes = nodes
        self._strands = strands
        self._home: dict[g.Node, Island] = {}
        for cycle in cycles:
            self._home |= dict.fromkeys(cycle, Island(cycle[0].place, [], [], {}, {}))
        self._members: dict[tuple[Island, Strand], list[g.Node]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, g.Terminate) and node.successors[0] in self._home:
                self._home[node] = self._home[node.successors[0]]
            if island := self._home.get(node):
                island.members.append(node)
                self._members[island, strands[node]].append(node)
        self._arrivals: dict[g.Node, g.Node] = {}
        self._resumptions: dict[tuple[Island, Strand], g.Node] = {}
        # A member Fork or Join whose other half is outside the island has a stand-in there.
        self._outer_forks: dict[g.Fork, g.Fork] = {}
        self._outer_joins: dict[g.Join, g.Join] = {}
        self._waiters: Waiters = defaultdict(list)

    def run(self, waiters: Waiters) -> tuple[g.Node, Waiters]:
        home = self._home
        for node in self._nodes:
            if node not in home:
                node.successors = [self._arrival(successor) for successor in node.successors]
                if isinstance(node, g.Fork):
                    node.join = self._join(node.join)
        root = self._arrival(self._nodes[0])
        outermost = None
        for island in dict.fromkeys(home.values()):
            around = self._fork_around(island)
            fork = self._outer_forks.get(around, around) if around else outermost
            if not fork:
                root = fork = outermost = self._wrapped(root)
            island.successors = [g.Terminate(island.place, [fork.join], len(fork.successors), ENDED)]
            fork.successors.append(island)
        for node, waiting in waiters.items():
            source = home.get(node, node)
            self._waiters[source] += [target for other in waiting if (target := home.get(other, other)) is not source]
        return root, self._waiters

    def _signal(self, name: str, node: g.Node) -> g.Incarnation:
        return g.Incarnation(Signal(name, Role.LOCAL, None, node.place, hidden=True))

    def _arrival(self, node: g.Node) -> g.Node:
        """What stands for the node as the target of an edge from elsewhere."""
        island = self._home.get(node)
        if not island:
            return node
        if node not in self._arrivals:
            entry = island.entries[node] = self._signal("entry", node)
            self._arrivals[node] = g.Emit(node.place, [self._resumption(island, self._strands[node])], entry)
            self._waiters[self._arrivals[node]].append(island)
        return self._arrivals[node]

    def _resumption(self, island: Island, strand: Strand) -> g.Node:
        """Where a strand goes on once the island has had it."""
        if (island, strand) not in self._resumptions:
            last = self._members[island, strand][-1]
            if isinstance(last, g.Terminate):
                join = last.successors[0]
                assert isinstance(join, g.Join)
                node: g.Node = g.Terminate(island.place, [self._join(join)], last.branch, ENDED)
            else:
                *others, (_, node) = self._exits(island, strand).items()
                for member, target in others:
                    island.exits[member] = self._signal("exit", member)
                    node = g.Test(member.place, [target, node], g.Status(island.exits[member], member.place))
                node = g.Kill(island.place, [node])
                self._waiters[island].append(node)
            self._resumptions[island, strand] = node
        return self._resumptions[island, strand]

    def _exits(self, island: Island, strand: Strand) -> dict[g.Node, g.Node]:
        exits: dict[g.Node, g.Node] = {}
        for member in self._members[island, strand]:
            if not isinstance(member, g.Fork):
                exits |= {n: self._arrival(n) for n in member.successors if self._home.get(n) is not island}
            elif self._home.get(member.join) is not island:
                entries = [
                    self._resumption(island, self._strands[n]) if self._home.get(n) is island else self._arrival(n)
                    for n in member.successors
                ]
                outer = g.Fork(member.place, entries, self._join(member.join), member.resumes)
                exits[member] = self._outer_forks[member] = outer
        return exits

    def _join(self, join: g.Join) -> g.Join:
        island = self._home.get(join)
        if not island:
            return join
        if join not in self._outer_joins:
            self._outer_joins[join] = g.Join(join.place, [self._resumption(island, self._strands[join])], [ENDED])
        return self._outer_joins[join]

    def _fork_around(self, island: Island) -> g.Fork | None:
        strands = {self._strands[member] for member in island.members}
        while True:
            deepest = max(strand.depth for strand in strands)
            forks = {strand.fork for strand in strands}
            if len(forks) == 1:
                return forks.pop()
            strands = {strand.parent if strand.parent and strand.depth == deepest else strand for strand in strands}

    def _wrapped(self, root: g.Node) -> g.Fork:
        """A parallel around the whole instant."""
        join = g.Join(root.place, [g.Finish(root.place, [], alive=True)], [ENDED])
        end = g.Terminate(root.place, [join], 0, ENDED)
        for node in self._nodes:
            if isinstance(node, g.Finish):
                node.successors = [end]
        return g.Fork(root.place, [root], join)
