"""Cuts a strongly connected component at a few signals, so that it can be evaluated in rounds."""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.circuit.netlist import Circuit, Node, Step, fanin, is_cyclic
from esterel.ir.grc.actions import Action, Invoke
from esterel.ir.kernel.data import HostCall
from esterel.support.graphs import strong_components

# Control flow is acyclic, so every cycle passes through a status or a value. A status is the cheaper cut.
STATUS, VALUE, UNCUT = range(3)
BYPASS_EDGES = 64  # the most that removing one node may add


class Move(NamedTuple):
    """One evaluation of a node. It `runs` a step that may have become ready; if it `settles`, the node is known."""

    node: int
    runs: bool = True
    settles: bool = False


class Cycle(NamedTuple):
    """In `order`, each node comes after what it reads, except for the `feedback` nodes.

    An `urgent` step must run in the round in which it becomes ready. The others can wait until the rounds are over.
    """

    order: list[int]
    feedback: list[int]
    urgent: set[int]

    @property
    def rounds(self) -> int:
        """Enough for any instant: each round but the last learns at least one feedback node."""
        return len(self.feedback) + 1


class Finding(NamedTuple):
    """What is known of a cycle. `moves` evaluate it fully, provided that all it reads is known."""

    cycle: Cycle
    proved: bool = False
    moves: list[Move] | None = None


def find_cycles(raw: Circuit, components: list[list[int]]) -> list[Cycle]:
    return [_cut(raw, component) for component in components if is_cyclic(raw, component)]


def _cut(raw: Circuit, component: list[int]) -> Cycle:
    members = set(component)
    reads = {n: [wire >> 1 for wire in fanin(raw.nodes[n]) if wire >> 1 in members] for n in sorted(component)}
    costs = {index: _cut_cost(raw.nodes[index]) for index in reads}
    feedback = sorted(_Reduction(reads, costs).feedback())
    cut = set(feedback)
    order = [n for (n,) in strong_components(feedback, lambda index: [n for n in reads[index] if n not in cut])]
    return Cycle(order, feedback, _urgent_steps(raw, reads, costs, feedback))


def _cut_cost(node: Node) -> int:
    return {"signal": STATUS, "value": VALUE}.get(node.label.role if node.label else "", UNCUT)


def _urgent_steps(raw: Circuit, reads: dict[int, list[int]], costs: dict[int, int], feedback: list[int]) -> set[int]:
    """Tests, host calls, the writers of a cut value, and all that precedes those by control or by values."""
    steps = {index: node for index in reads if isinstance(node := raw.nodes[index], Step)}
    pending = [index for index in feedback if costs[index] == VALUE]
    pending += [index for index, step in steps.items() if step.action.test or _calls_host(step.action)]
    seen = set(pending)
    while pending:
        for source in reads[pending.pop()]:
            if source not in seen and costs[source] != STATUS:
                seen.add(source)
                pending.append(source)
    return seen & steps.keys()


def _calls_host(action: Action) -> bool:
    return any(isinstance(part, (Invoke, HostCall)) for part in (*action.effects, *action.expressions()))


class _Reduction:
    """A small feedback vertex set: Levy and Low's contractions, and the busiest node whenever none applies."""

    def __init__(self, reads: dict[int, list[int]], costs: dict[int, int]) -> None:
        self._costs = costs
        self._sources = {index: set(sources) for index, sources in reads.items()}
        self._readers: dict[int, set[int]] = {index: set() for index in reads}
        for index, sources in reads.items():
            for source in sources:
                self._readers[source].add(index)
        self._pending = dict.fromkeys(reads)

    def feedback(self) -> list[int]:
        found = []
        while self._sources:
            if self._pending:
                index = self._pending.popitem()[0]
                if index not in self._sources[index]:
                    if self._is_dispensable(index):
                        self._remove(index, bypass=True)
                    continue
            else:
                index = max([n for n in self._sources if self._costs[n] != UNCUT], key=self._paths)
            found.append(index)
            self._remove(index, bypass=False)
        return found

    def _paths(self, index: int) -> int:
        return len(self._sources[index]) * len(self._readers[index])

    def _is_dispensable(self, index: int) -> bool:
        """Is it on no cycle, or is there always as good a cut elsewhere?"""
        cost, paths = self._costs[index], self._paths(index)
        if not paths or cost == UNCUT and paths <= BYPASS_EDGES:
            return True
        sides = self._sources[index], self._readers[index]
        return any(len(side) == 1 and self._costs[min(side)] <= cost for side in sides)

    def _remove(self, index: int, bypass: bool) -> None:
        sources, readers = self._sources.pop(index) - {index}, self._readers.pop(index) - {index}
        for near, far, table in ((sources, readers, self._readers), (readers, sources, self._sources)):
            for other in sorted(near):
                table[other].discard(index)
                if bypass:
                    table[other] |= far
                self._pending[other] = None
