"""An explored machine as rows of entries: one look-up replaces all the decisions on signals and state.

A *point* is where a look-up starts: the beginning of an instant in some state, or just after a data test. Its
entry gives the next point, the bits to raise, and a *block* of data actions that may end in the next data test.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from esterel.backends.c.unit import WORD
from esterel.ir.flow.steps import Decide, Do
from esterel.passes.flow.events import EPISODE, Events
from esterel.passes.flow.explore import Ask, Leaf, Machine, NoMachine, Run

DIRECT_ENTRIES = 1 << 14  # up to here, every row has all the asked bits, which spares decoding them
SAMPLED_LOOK_UPS = 1500


class Block(NamedTuple):
    actions: tuple[str, ...] = ()
    condition: str = ""
    odds: float = 0.0


class Entry(NamedTuple):
    point: int  # after a data test: the point for false, and the one for true follows it
    block: int
    raised: int


def positions(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


class Automaton:
    """`supports[p]` is the mask of the asked bits that point p reads. Packed together, they index `rows[p]`."""

    def __init__(self, machine: Machine, max_entries: int) -> None:
        self.asked, self.raised = machine.asked, machine.raised
        self._machine = machine
        reads: list[int] = []
        for node in machine.nodes:
            if isinstance(node, Ask):
                reads.append(reads[node.yes] | reads[node.no] | 1 << node.bit)
            else:
                reads.append(reads[node.yes] if isinstance(node, Run) and isinstance(node.step, Do) else 0)
        self._state_points = {root: number for number, root in enumerate(dict.fromkeys(machine.roots))}
        starts = list(self._state_points)
        self._pairs: dict[tuple[int, int], int] = {}
        for node in machine.nodes:
            if isinstance(node, Run) and isinstance(node.step, Decide) and (node.no, node.yes) not in self._pairs:
                self._pairs[node.no, node.yes] = len(starts)
                starts += node.no, node.yes
        self.is_direct = len(starts) << len(self.asked) <= DIRECT_ENTRIES
        self.supports = [(1 << len(self.asked)) - 1 if self.is_direct else reads[start] for start in starts]
        if len(self.asked) > WORD or sum(1 << support.bit_count() for support in self.supports) > max_entries:
            raise NoMachine(0)
        self.blocks = {Block(): 0}
        self.rows = [self._row(start, support) for start, support in zip(starts, self.supports, strict=True)]

    def _row(self, start: int, support: int) -> list[Entry]:
        weights = {bit: 1 << number for number, bit in enumerate(positions(support))}
        row = [Entry(0, 0, 0)] * (1 << len(weights))
        stack: list[tuple[int, tuple[str, ...], int, int]] = [(start, (), len(row) - 1, 0)]
        while stack:
            position, actions, free, ones = stack.pop()
            node = self._machine.nodes[position]
            run = []
            while isinstance(node, Run) and isinstance(node.step, Do):
                run.append(node.step.code)
                node = self._machine.nodes[node.yes]
            actions += tuple(run)
            if isinstance(node, Ask):
                weight = weights[node.bit]
                stack += (node.yes, actions, free & ~weight, ones | weight), (node.no, actions, free & ~weight, ones)
                continue
            entry = row[ones] = self._entry(node, actions)
            rest = free
            while rest:
                row[ones | rest] = entry
                rest = rest - 1 & free
        return row

    def _entry(self, node: Run | Leaf, actions: tuple[str, ...]) -> Entry:
        if isinstance(node, Leaf):
            return Entry(self._state_points[self._machine.roots[node.state]], self._number(Block(actions)), node.raised)
        assert isinstance(node.step, Decide)
        block = Block((*actions, node.step.code), node.step.condition, node.step.odds)
        return Entry(self._pairs[node.no, node.yes], self._number(block), 0)

    def _number(self, block: Block) -> int:
        return self.blocks.setdefault(block, len(self.blocks))

    def block_counts(self, events: Events) -> Counter[int]:
        """How often each block runs on these events."""
        blocks = list(self.blocks)
        counts: Counter[int] = Counter()
        point = instant = 0
        values = events.of_instant(instant)
        for _ in range(min(SAMPLED_LOOK_UPS, 30 * len(blocks))):
            index = sum(values.get(self.asked[bit], 0) << n for n, bit in enumerate(positions(self.supports[point])))
            point, block, _ = self.rows[point][index]
            counts[block] += 1
            if blocks[block].condition:
                point += events.uniform() < blocks[block].odds
            else:
                instant += 1
                point, values = point if instant % EPISODE else 0, events.of_instant(instant)
        return counts
