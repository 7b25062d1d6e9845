"""A graph of `and` gates that is edited in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from heapq import heappop, heappush

from esterel.logic.aig import AndGraph, Cube, Literal, simplified
from esterel.support.graphs import cone


class Network(AndGraph):
    """A *sink* is a node that shows one literal to the outside. Gates read several, and live while they are read.

    `size` counts two-input gates. `rank` grows along every edge, so sorting by it gives an order of evaluation.
    `support` has a bit for each `tracked` source that a node may depend on, and at least the bits of those it reads.

    Any edit can fold gates to constants and remove all that only they read. So a gate's literal that was obtained
    before an edit is valid after it only if the gate is still in `fanins`.
    """

    def __init__(self, nodes: int, tracked: Iterable[int]) -> None:
        """The numbers below `nodes` are the caller's to give."""
        self.fanins: dict[int, Cube] = {}
        self.readers: dict[int, set[int]] = defaultdict(set)
        self.rank: dict[int, int] = defaultdict(int)
        self.support: dict[int, int] = defaultdict(int, {node: 1 << n for n, node in enumerate(tracked)})
        self.sinks: set[int] = set()
        self.size = 0
        self.nodes = nodes
        self._tracked = dict(self.support)

    def is_gate(self, node: int) -> bool:
        return node in self.fanins

    def operands(self, node: int) -> list[int]:
        return [literal >> 1 for literal in self.fanins.get(node, ())]

    def new_node(self) -> int:
        self.nodes += 1
        return self.nodes - 1

    def conjoin(self, literals: Iterable[Literal]) -> Literal:
        cube = simplified(literals)
        if len(cube) == 1:
            return cube[0]
        node = self.new_node()
        self._connect(node, cube)
        return 2 * node

    def add_sink(self, literal: Literal) -> int:
        node = self.new_node()
        self.sinks.add(node)
        self._connect(node, (literal,))
        return node

    def remove_sink(self, sink: int) -> None:
        self.sinks.remove(sink)
        self.release([2 * sink])

    def driver(self, sink: int) -> Literal:
        return self.fanins[sink][0]

    def order(self) -> list[int]:
        return sorted(self.fanins, key=self.rank.__getitem__)

    def gates(self) -> list[int]:
        return [node for node in self.order() if node not in self.sinks]

    def downstream(self, node: int) -> set[int]:
        """All that depends on the node."""
        found: set[int] = set()
        front = self.readers[node]
        while front:
            found |= front
            front = set[int]().union(*map(self.readers.__getitem__, front)) - found
        return found

    def private(self, node: int) -> Iterator[int]:
        """The node, then the gates that would go with it, each after all its readers."""
        lost: dict[int, int] = defaultdict(int)
        found = [node]
        for gate in found:
            yield gate
            for literal in self.fanins.get(gate, ()):
                lost[literal >> 1] += 1
                if lost[literal >> 1] == len(self.readers[literal >> 1]) and literal >> 1 in self.fanins:
                    found.append(literal >> 1)

    def is_private(self, literal: Literal) -> bool:
        """Is this the literal of a gate with a single reader?"""
        return literal >> 1 in self.fanins and len(self.readers[literal >> 1]) == 1

    def rewire(self, node: int, literals: Iterable[Literal]) -> None:
        """Makes a gate the `and` of other literals. It vanishes if they need no gate."""
        cube = simplified(literals)
        if len(cube) == 1 and node not in self.sinks:
            self.redirect(node, cube[0])
        else:
            before = self.fanins[node]
            self._connect(node, cube)
            self.release(before)

    def redirect(self, node: int, literal: Literal) -> None:
        """Whatever read the node reads the literal instead."""
        loose = [literal]  # what may have lost its last reader
        pending: list[int] = []  # gates that are left with one input, and so are replaced in their turn
        while True:
            loose.append(2 * node)
            for reader in sorted(self.readers[node]):
                before = self.fanins[reader]
                cube = simplified([literal ^ (part & 1) if part >> 1 == node else part for part in before])
                self._connect(reader, cube)
                loose += before
                if len(cube) == 1 and reader not in self.sinks:
                    pending.append(reader)
            if not pending:
                break
            node = pending.pop()
            literal = self.fanins[node][0]
        self.release(loose)

    def flatten(self, node: int) -> None:
        """Takes in the `and` gates that only this one reads."""
        while node in self.fanins and node not in self.sinks:
            cube = self.fanins[node]
            inner = {literal for literal in cube if not literal & 1 and self.is_private(literal)}
            if not inner:
                return
            taken_in = [part for literal in inner for part in self.fanins[literal >> 1]]
            self.rewire(node, [*set(cube) - inner, *taken_in])

    def release(self, literals: Iterable[Literal]) -> None:
        """Removes those of these gates that nothing reads, and so on backwards."""
        stack = [literal >> 1 for literal in literals]
        while stack:
            node = stack.pop()
            if node in self.fanins and not self.readers[node] and node not in self.sinks:
                stack += [literal >> 1 for literal in self._disconnect(node)]
                del self.fanins[node], self.readers[node], self.rank[node], self.support[node]

    def load(self, fanins: Mapping[int, Cube], sinks: Iterable[int]) -> None:
        """Starts again from a copy of `fanins`, keeping what these sinks need."""
        self.fanins = {}
        self.readers.clear()
        self.rank.clear()
        self.support = defaultdict(int, self._tracked)
        self.sinks = set(sinks)
        self.size = 0
        for node in cone(sorted(self.sinks), lambda node: [literal >> 1 for literal in fanins.get(node, ())]):
            if node in fanins:
                self._connect(node, fanins[node])

    def violations(self, sources: Container[int]) -> Iterator[str]:
        """Each broken invariant. `sources` are the nodes that may be read although they are not gates."""
        for node, cube in self.fanins.items():
            if cube != simplified(cube) or (len(cube) == 1) != (node in self.sinks):
                yield f"node {node} is not folded"
            if bool(self.readers.get(node)) == (node in self.sinks):
                yield f"node {node} is a sink that is read, or a gate that is not"
            for read in self.operands(node):
                if read not in self.fanins and read not in sources:
                    yield f"node {node} reads node {read}, which was removed"
                elif node not in self.readers.get(read, ()) or self.rank.get(read, 0) >= self.rank[node]:
                    yield f"node {node} is not listed after node {read}, which it reads"
                elif self.support.get(read, 0) & ~self.support[node]:
                    yield f"the support of node {node} lacks that of node {read}"
        if self.size != sum([len(cube) - 1 for cube in self.fanins.values()]):
            yield "the size is miscounted"

    def _disconnect(self, node: int) -> Cube:
        cube = self.fanins[node]
        self.size -= len(cube) - 1
        for literal in cube:
            self.readers[literal >> 1].remove(node)
        return cube

    def _connect(self, node: int, cube: Cube) -> None:
        rank, readers = self.rank, self.readers
        if node in self.fanins:
            self._disconnect(node)
        self.fanins[node] = cube
        self.size += len(cube) - 1
        support = 0
        for literal in cube:
            readers[literal >> 1].add(node)
            support |= self.support[literal >> 1]
        self.support[node] = support
        least = 1 + max([rank[literal >> 1] for literal in cube])
        if rank[node] < least:
            self._raise(node, least)

    def _raise(self, node: int, least: int) -> None:
        """Raises the node's rank, and those of all that it feeds as far as they need it."""
        rank = self.rank
        before = {node: rank[node]}
        queue = [(rank[node], node)]  # in the old order, so that each node is passed once
        rank[node] = least
        while queue:
            _, node = heappop(queue)
            for reader in self.readers[node]:
                if rank[reader] <= rank[node]:
                    if reader not in before:
                        before[reader] = rank[reader]
                        heappush(queue, (rank[reader], reader))
                    rank[reader] = rank[node] + 1
