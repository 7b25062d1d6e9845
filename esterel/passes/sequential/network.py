"""A graph of `and` gates that is edited in place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from heapq import heappop, heappush

from esterel.ir.circuit.netlist import Cube, Wire
from esterel.passes.sequential.graph import cone, simplified


class Network:
    """A *sink* is a node with one wire, which is seen from outside. Gates have several, and live while they are read.

    `size` counts two-input gates. `rank` grows along every edge, so sorting by it gives an order of evaluation.
    `tests` has a bit for each data test that a node may depend on. A node has at least the bits of those it reads.
    """

    def __init__(self, sources: int, tests: Iterable[int]) -> None:
        self.fanins: dict[int, Cube] = {}
        self.readers: dict[int, set[int]] = defaultdict(set)
        self.rank: dict[int, int] = defaultdict(int)
        self.tests: dict[int, int] = defaultdict(int, {node: 1 << n for n, node in enumerate(tests)})
        self.sinks: set[int] = set()
        self.size = 0
        self.nodes = sources
        self._sources = dict(self.tests)

    def new_node(self) -> int:
        self.nodes += 1
        return self.nodes - 1

    def conjoin(self, wires: Iterable[Wire]) -> Wire:
        cube = simplified(wires)
        if len(cube) == 1:
            return cube[0]
        node = self.new_node()
        self._connect(node, cube)
        return 2 * node

    def add_sink(self, wire: Wire) -> int:
        node = self.new_node()
        self.sinks.add(node)
        self._connect(node, (wire,))
        return node

    def remove_sink(self, sink: int) -> None:
        self.sinks.remove(sink)
        self.release([2 * sink])

    def driver(self, sink: int) -> Wire:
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
            for wire in self.fanins.get(gate, ()):
                lost[wire >> 1] += 1
                if lost[wire >> 1] == len(self.readers[wire >> 1]) and wire >> 1 in self.fanins:
                    found.append(wire >> 1)

    def is_private(self, wire: Wire) -> bool:
        """Is this the wire of a gate with a single reader?"""
        return wire >> 1 in self.fanins and len(self.readers[wire >> 1]) == 1

    def rewire(self, node: int, wires: Iterable[Wire]) -> None:
        """Makes a gate the `and` of other wires. It vanishes if they need no gate."""
        cube = simplified(wires)
        if len(cube) == 1 and node not in self.sinks:
            self.redirect(node, cube[0])
        else:
            before = self.fanins[node]
            self._connect(node, cube)
            self.release(before)

    def redirect(self, node: int, wire: Wire) -> None:
        """Whatever read the node reads the wire instead."""
        loose = [wire]
        pending: list[int] = []
        while True:
            loose.append(2 * node)
            for reader in sorted(self.readers[node]):
                before = self.fanins[reader]
                cube = simplified([wire ^ (part & 1) if part >> 1 == node else part for part in before])
                self._connect(reader, cube)
                loose += before
                if len(cube) == 1 and reader not in self.sinks:
                    pending.append(reader)
            if not pending:
                break
            node = pending.pop()
            wire = self.fanins[node][0]
        self.release(loose)

    def flatten(self, node: int) -> None:
        """Takes in the `and` gates that only this one reads."""
        while node in self.fanins and node not in self.sinks:
            cube = self.fanins[node]
            inner = {wire for wire in cube if not wire & 1 and self.is_private(wire)}
            if not inner:
                return
            self.rewire(node, [part for wire in cube for part in (self.fanins[wire >> 1] if wire in inner else [wire])])

    def release(self, wires: Iterable[Wire]) -> None:
        """Removes those of these gates that nothing reads, and so on backwards."""
        stack = [wire >> 1 for wire in wires]
        while stack:
            node = stack.pop()
            if node in self.fanins and not self.readers[node] and node not in self.sinks:
                stack += [wire >> 1 for wire in self._disconnect(node)]
                del self.fanins[node], self.readers[node], self.rank[node], self.tests[node]

    def load(self, fanins: Mapping[int, Cube], sinks: Iterable[int]) -> None:
        """Starts again from a copy of `fanins`, keeping what these sinks need."""
        self.fanins = {}
        self.readers.clear()
        self.rank.clear()
        self.tests = defaultdict(int, self._sources)
        self.sinks = set(sinks)
        self.size = 0
        for node in cone(fanins, [2 * sink for sink in sorted(self.sinks)]):
            self._connect(node, fanins[node])

    def _disconnect(self, node: int) -> Cube:
        cube = self.fanins[node]
        self.size -= len(cube) - 1
        for wire in cube:
            self.readers[wire >> 1].remove(node)
        return cube

    def _connect(self, node: int, cube: Cube) -> None:
        rank, readers = self.rank, self.readers
        if node in self.fanins:
            self._disconnect(node)
        self.fanins[node] = cube
        self.size += len(cube) - 1
        tests = 0
        for wire in cube:
            readers[wire >> 1].add(node)
            tests |= self.tests[wire >> 1]
        self.tests[node] = tests
        least = 1 + max([rank[wire >> 1] for wire in cube])
        if rank[node] < least:
            self._raise(node, least)

    def _raise(self, node: int, least: int) -> None:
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
