"""Takes the cycles out of the graph, so that it can be scheduled.

The nodes of a cycle become one Island, which is evaluated by constructive rules at run time. It is a branch of
its own in the parallel around the cycle. Control enters it by emitting a signal, and leaves by testing one.
"""

from __future__ import annotations

from collections import defaultdict

from esterel.ir.grc import graph as g
from esterel.ir.grc.dependencies import Waiters
from esterel.ir.grc.strands import Strand
from esterel.ir.kernel.codes import ENDED
from esterel.ir.kernel.data import Role, Signal
from esterel.support.graphs import strong_components
from esterel.support.record import record


@record
class Island(g.Node):
    """`members` keep their successors. A Fork among `exits` is a member whose branches go on outside."""

    members: list[g.Node]  # in control order
    entries: dict[g.Node, g.Incarnation]
    exits: dict[g.Node, g.Incarnation]


def isolate_cycles(nodes: list[g.Node], strands: dict[g.Node, Strand], waiters: Waiters) -> tuple[g.Node, Waiters]:
    """The new root and dependencies. `nodes` are in control order, and are modified."""
    components = strong_components(nodes[:1], lambda node: node.successors + waiters.get(node, []))
    cycles = [part for part in components if len(part) > 1 or part[0] in waiters.get(part[0], ())]
    return _Isolation(nodes, strands, cycles).run(waiters)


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
                exits[member] = self._outer_forks[member] = g.Fork(member.place, entries, self._join(member.join))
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
