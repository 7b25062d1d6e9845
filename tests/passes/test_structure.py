"""Nested choices must run the same blocks as the graph, on every path."""

import random

import pytest

from esterel.passes import structure
from esterel.passes.structure import Block, Guarded, Placed


def graph(rng, size, sections):
    blocks = []
    for number in reversed(range(size)):
        successors = [rng.choice([*blocks[-5:], *blocks[-2:], None]) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
        is_short = len(successors) == 1 and rng.random() < 0.6
        blocks.append(Block(number, successors, number * sections // size, 1 if is_short else None))
    return blocks[-1]


def run(pieces, nesting, choices, flags, ran):
    for piece in pieces:
        if isinstance(piece, Placed):
            ran.append(piece.block.item)
            if piece.arms:
                run(piece.arms[choices[piece.block.item] % len(piece.arms)], nesting, choices, flags, ran)
        elif isinstance(piece, Guarded):
            if piece.block in flags:
                run(piece.body, nesting, choices, flags, ran)
        elif piece.target in nesting.guarded:
            flags.add(piece.target)
    return ran


@pytest.mark.parametrize("seed", range(60))
def test_every_path_is_kept(seed, monkeypatch):
    monkeypatch.setattr(structure, "MAX_DEPTH", 1 + seed % 12)
    rng, size, sections = random.Random(seed), 3 + seed, 1 + seed % 3
    entry, paths = graph(rng, size, sections), []
    for _ in range(30):
        choices, block, path = [rng.randrange(6) for _ in range(size)], entry, []
        while block:
            path.append(block.item)
            block = block.successors[choices[block.item] % len(block.successors)]
        paths.append((choices, path))
    nesting = structure.structure(entry, sections)
    pieces = [piece for section in nesting.sections for piece in section]
    assert [run(pieces, nesting, choices, set(), []) for choices, _ in paths] == [path for _, path in paths]


def test_a_diamond_needs_no_flag_and_a_shared_arm_needs_one_unless_it_is_short():
    def guarded(size):
        end = Block("end", [None], 0, None)
        shared = Block("shared", [end], 0, size)
        inner = Block("b", [shared, Block("other", [end], 0, None)], 0, None)
        return [block.item for block in structure.structure(Block("a", [shared, inner], 0, None), 1).guarded]

    assert (guarded(None), guarded(1)) == (["shared"], [])
