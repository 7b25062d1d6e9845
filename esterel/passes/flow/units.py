"""Which slices of a wide program can only sleep together: those of one strand, or of all that a cycle ties together.

A thread that waits inside a cycle enters its island in every instant, and the island sends it on. Neither could sleep
alone, but together they do nothing.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from esterel.ir.grc import graph as g
from esterel.ir.grc.dependencies import Strand
from esterel.passes.grc.schedule import Island, Schedule
from esterel.support.graphs import strong_components

LARGEST_TIED = 120  # nodes in the islands of one unit. More would wake too many threads at once


class Units:
    def __init__(self, schedule: Schedule | None) -> None:
        self._slices = schedule.slices if schedule else {}
        nodes = [(item, strand) for strand, own in self._slices.items() for each in own for item in each.items]
        self.islands = {item: strand for item, strand in nodes if isinstance(item, Island)}
        self.tying: list[Island] = []  # those that belong to the unit of their threads
        self._leaders: dict[Strand, Strand | None] = {}
        homes = {entry: strand for island, strand in self.islands.items() for entry in island.entries.values()}
        tied: dict[Strand, list[Strand]] = defaultdict(list)
        inner: dict[Strand, list[Strand]] = defaultdict(list)  # what lies between an entry and a sibling of its island
        for node, strand in nodes:
            if isinstance(node, g.Emit) and (home := homes.get(node.incarnation)):
                while strand.parent and strand.depth > home.depth:
                    inner[home].append(strand)
                    strand = strand.parent
                if strand.fork is home.fork:
                    tied[home].append(strand)
                    tied[strand].append(home)
        island_of = {strand: island for island, strand in self.islands.items()}
        for group in strong_components(list(tied), tied.__getitem__):
            islands = [island_of[strand] for strand in group if strand in island_of]
            if sum([len(island.members) for island in islands]) <= LARGEST_TIED:
                self.tying += islands
                for strand in [strand for home in group for strand in inner[home]]:
                    self._leaders.setdefault(strand, None)
                self._leaders.update(dict.fromkeys(group, group[0]))
        self._counts: Counter[Strand | None] = Counter()
        for strand, own in self._slices.items():
            self._counts[self._leaders.get(strand, strand)] += len(own)

    def of(self, strand: Strand) -> tuple[Strand | None, int]:
        """What stands for its unit, and how many slices that has. None for one that must stay in its parent."""
        leader = self._leaders.get(strand, strand)
        return leader, self._counts[leader]
