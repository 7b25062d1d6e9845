"""Groups the registers that depend most on each other, so that each group can be explored alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from esterel.ir.circuit.netlist import Circuit, Wire

NEARLY = 0.7
SIZES = 12, 24, 48, 96
WIDEST_SUPPORT = 24

Ties = dict[Wire, dict[Wire, float]]


class Supports(NamedTuple):
    """The sources that each node reads, if the gates in `cuts` are taken as free inputs."""

    of: list[frozenset[Wire]]
    cuts: list[Wire]


def narrow_supports(circuit: Circuit) -> Supports:
    """Cuts the widest wires, which are mostly signals between modules, so that all the BDDs stay small."""
    supports = Supports([frozenset()], [])
    for index in range(1, len(circuit.nodes)):
        read = sorted({wire >> 1 for wire in circuit.operands(index)}, key=lambda node: (len(supports.of[node]), node))
        support = set() if read else {2 * index}
        for node in read:
            if len(supports.of[node]) > 1 and len(support | supports.of[node]) > WIDEST_SUPPORT:
                supports.cuts.append(2 * node)
                supports.of[node] = frozenset([2 * node])
            support |= supports.of[node]
        supports.of.append(frozenset(support))
    return supports


def growing_clusters(circuit: Circuit, supports: Supports) -> Iterator[list[Wire]]:
    """Small clusters that cover the registers, then unions of them, and so on."""
    ties = _ties(circuit, supports)
    members = {wire: [wire] for wire in ties}
    for size in SIZES:
        grown = set()
        while pairs := _closest_pairs(ties, members, size):
            for kept, joined in pairs:
                members[kept] += members.pop(joined)
                _join(ties, kept, joined)
                grown.add(kept)
        yield from [sorted(cluster) for leader, cluster in members.items() if leader in grown]


def _ties(circuit: Circuit, supports: Supports) -> Ties:
    registers = circuit.registers()
    ties: Ties = {wire: defaultdict(float) for wire in registers}
    for wire, register in registers.items():
        support = [other for other in supports.of[register.next >> 1] if other in registers and other != wire]
        for other in sorted(support):
            ties[wire][other] += 1 / len(support)
            ties[other][wire] += 1 / len(support)
    return ties


def _closest_pairs(ties: Ties, members: dict[Wire, list[Wire]], size: int) -> list[tuple[Wire, Wire]]:
    """Disjoint pairs of clusters that fit together, each nearly the best choice for both."""
    ranked = sorted(
        (-tie / (len(members[first]) * len(members[second])), first, second)
        for first, others in ties.items()
        for second, tie in others.items()
        if first < second and len(members[first]) + len(members[second]) <= size
    )
    best: dict[Wire, float] = {}
    taken: set[Wire] = set()
    pairs = []
    for merit, *pair in ranked:
        if merit <= NEARLY * min([best.setdefault(leader, merit) for leader in pair]) and taken.isdisjoint(pair):
            taken.update(pair)
            pairs.append((pair[0], pair[1]))
    return pairs


def _join(ties: Ties, kept: Wire, joined: Wire) -> None:
    for other, tie in ties.pop(joined).items():
        del ties[other][joined]
        if other != kept:
            ties[kept][other] += tie
            ties[other][kept] += tie
