"""Turns an acyclic graph of blocks into nested choices, which need no `goto`.

A block that only one edge reaches stands in the arm of that edge. Any other stands after the choice that dominates it.
If control can get there on its way to somewhere else, the block is *guarded*: the edges to it set a flag, which it
tests. A short straight tail is copied instead.

    a ? c : (b ? c : d)       if a:    flag = true            or, if c is short:    if a:    c
                              elif b:  flag = true                                  elif b:  c
                              else:    d                                            else:    d
                              if flag: c
"""

from __future__ import annotations

import sys
from collections import defaultdict
from itertools import pairwise

from esterel.support.graphs import topological_order
from esterel.support.record import record, replace

MAX_COPIED = 4  # statements of a tail: a flag costs about as many
MAX_DEPTH = 12  # of choices; deeper blocks go back to the top, behind a flag, since C compilers limit nesting


@record
class Block:
    """`None` among the successors is the end. Sections run in order, with other code between them."""

    item: object
    successors: list[Block | None]
    section: int
    size: int | None  # in statements, if it may be copied, even into an earlier section


@record
class Placed:
    """A block, with an arm for each successor if it has several."""

    block: Block
    arms: list[list[Piece]]


@record
class Jump:
    """Sets the target's flag, if it is guarded. Otherwise control gets there anyway."""

    target: Block | None


@record
class Guarded:
    block: Block
    body: list[Piece]


Piece = Placed | Jump | Guarded


def structure(entry: Block | None, sections: int) -> Nesting:
    """The blocks are modified."""
    trial = Nesting(entry, sections, set(), sys.maxsize)
    trial.copy_short_tails()
    return Nesting(entry, sections, trial.guarded, MAX_DEPTH)


class Nesting:
    """`sections` holds the code of each. `likely_guarded` only serves to estimate the depth."""

    def __init__(self, entry: Block | None, sections: int, likely_guarded: set[Block], max_depth: int) -> None:
        self.guarded: set[Block] = set()
        reached = topological_order(entry, lambda block: filter(None, block.successors)) if entry else []
        self._order = sorted(reached, key=lambda block: block.section)
        self._sources: dict[Block | None, list[Block]] = defaultdict(list)
        for block in self._order:
            for successor in block.successors:
                self._sources[successor].append(block)
        self._parents: dict[Block, Block | None] = {}  # the nearest dominator; None at the top of a section
        self._levels: dict[Block | None, int] = {None: 0}  # in the tree of dominators
        self._followers: dict[Block | int, list[Block]] = defaultdict(
            list
        )  # what stands after a block, or in a section
        self._find_places(likely_guarded, max_depth)
        self.sections: list[list[Piece]] = []
        wanted = {entry}
        for section in range(sections):
            pieces, wanted = self._in_sequence(self._followers[section], wanted)
            self.sections.append(pieces)
        self.sections[0].insert(0, Jump(entry))

    def _find_places(self, likely_guarded: set[Block], max_depth: int) -> None:
        depths: dict[Block, int] = {}
        for block in self._order:
            sources = self._sources[block]
            parent = self._dominator(sources) if {source.section for source in sources} == {block.section} else None
            self._parents[block] = parent
            depths[block] = depths[parent] + (self._is_in_arm(block) or block in likely_guarded) if parent else 0
            if depths[block] > max_depth:
                parent, self._parents[block], depths[block] = None, None, 0
            self._levels[block] = self._levels[parent] + 1
            if not self._is_in_arm(block):
                self._followers[parent or block.section].append(block)

    def _dominator(self, sources: list[Block]) -> Block | None:
        """Neighbours in the order are close in the tree, and the highest of their meetings is that of all."""
        meetings: list[Block | None] = [sources[0]]
        for pair in pairwise(sources):
            one: Block | None = pair[0]
            other: Block | None = pair[1]
            while one is not other:
                one, other = sorted([one, other], key=self._levels.__getitem__)
                other = other and self._parents[other]
            meetings.append(one)
        return min(meetings, key=self._levels.__getitem__)

    def _is_in_arm(self, block: Block) -> bool:
        parent = self._parents[block]
        return bool(parent and len(parent.successors) > 1 and len(self._sources[block]) == 1)

    def _in_sequence(self, blocks: list[Block], wanted: set[Block | None]) -> tuple[list[Piece], set[Block | None]]:
        """The code of the blocks and of those that they dominate. `wanted` is where control may be heading."""
        pieces: list[Piece] = []
        pending = blocks[::-1]
        while pending:
            block = pending.pop()
            wanted.discard(block)
            if wanted:
                body, exits = self._in_sequence([block], {block})
                self.guarded.add(block)
                pieces.append(Guarded(block, body))
                wanted |= exits
                continue
            arms: list[list[Piece]] = []
            for target in block.successors:
                arm: list[Piece] = [Jump(target)]
                exits = {target}
                if target and self._is_in_arm(target):
                    arm, exits = self._in_sequence([target], exits)
                arms.append(arm)
                wanted |= exits
            pieces += [Placed(block, arms)] if len(arms) > 1 else [Placed(block, []), *arms[0]]
            pending += reversed(self._followers[block])
        return pieces, wanted

    def copy_short_tails(self) -> None:
        """Gives each edge to a guarded block a copy of its own, if the block soon meets other paths or the end."""
        for block in reversed(self._order):
            tail = self._short_tail(block) if block in self.guarded else []
            for source in self._sources[block] if tail else ():
                copy = tail[-1].successors[0]
                for original in reversed(tail):
                    copy = replace(original, successors=[copy], section=source.section)
                source.successors[source.successors.index(block)] = copy

    def _short_tail(self, block: Block) -> list[Block]:
        tail, size = [], 0
        current: Block | None = block
        while current and (current is block or len(self._sources[current]) < 2):
            if current.size is None or (size := size + current.size) > MAX_COPIED:
                return []
            tail.append(current)
            current = current.successors[0]
        return tail
