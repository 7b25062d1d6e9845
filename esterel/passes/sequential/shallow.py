"""Groups the `and` gates into few levels of wide sums of products, repeating logic where it must."""

from __future__ import annotations

from collections import Counter
from math import inf
from typing import NamedTuple

from esterel.ir.circuit.netlist import Cube, Wire
from esterel.passes.sequential.export import Covers
from esterel.passes.sequential.network import Network

MOST_LITERALS = 60  # of a cover that is multiplied out
MOST_LEVELS = 16


class _Option(NamedTuple):
    """A cover of a wire. `behind` is its share of the literals of the gates that it reads."""

    cubes: tuple[Cube, ...]
    behind: float

    @property
    def cost(self) -> float:
        return sum(map(len, self.cubes)) + self.behind


_IMPOSSIBLE = _Option((), inf)
_Options = dict[Wire, _Option]


def shallow_covers(network: Network, most_literals: float) -> tuple[Covers, set[int]] | None:
    """The covers with the fewest levels that fit, and the gates of the last level."""
    gates = network.gates()
    roots = [network.driver(sink) >> 1 for sink in sorted(network.sinks)]
    by_level: list[_Options] = [{wire: _IMPOSSIBLE for node in gates for wire in (2 * node, 2 * node + 1)}]
    for _ in range(MOST_LEVELS):
        by_level.append(_one_level_more(network, gates, by_level[-1]))
        if all(_gate_cost(by_level[-1], root) < inf for root in roots):
            covers = _chosen(gates, roots, by_level)
            last = _last_level(covers, len(by_level) - 1)
            copies = Counter([root for root in roots if root in last])
            if sum([copies.get(n, 1) * sum(map(len, cubes)) for n, (cubes, _) in covers.items()]) <= most_literals:
                return covers, last
    return None


def _gate_cost(options: _Options, node: int) -> float:
    return min(options[2 * node].cost, options[2 * node + 1].cost) if 2 * node in options else 0


def _one_level_more(network: Network, gates: list[int], below: _Options) -> _Options:
    options: _Options = {}

    def choices(wire: Wire) -> list[_Option]:
        """To read the wire, or to take its cover in."""
        read = _Option(((wire,),), _gate_cost(below, wire >> 1) / len(network.readers[wire >> 1]))
        return [read, options.get(wire, _IMPOSSIBLE)]

    for node in gates:
        product = _Option(((),), 0)
        for wire in network.fanins[node]:
            product = min([_times(product, factor) for factor in choices(wire)], key=lambda option: option.cost)
        terms = [min(choices(wire ^ 1), key=lambda option: option.cost) for wire in network.fanins[node]]
        options[2 * node] = product
        options[2 * node + 1] = _option([c for term in terms for c in term.cubes], sum([term.behind for term in terms]))
    return options


def _times(first: _Option, second: _Option) -> _Option:
    count = len(first.cubes) * len(second.cubes)
    if count > MOST_LITERALS:
        return _IMPOSSIBLE
    cubes = [{*a, *b} for a in first.cubes for b in second.cubes]
    consistent = [tuple(sorted(cube)) for cube in cubes if len({wire >> 1 for wire in cube}) == len(cube)]
    if count > 1 and sum(map(len, consistent)) > MOST_LITERALS:
        return _IMPOSSIBLE
    return _option(consistent, first.behind + second.behind)


def _option(cubes: list[Cube], behind: float) -> _Option:
    cubes = list(dict.fromkeys(cubes))
    if 1 < len(cubes) <= MOST_LITERALS:
        sets = [set(cube) for cube in cubes]
        cubes = [cube for cube, own in zip(cubes, sets, strict=True) if not any(other < own for other in sets)]
    return _Option(tuple(cubes), behind) if cubes else _IMPOSSIBLE


def _chosen(gates: list[int], roots: list[int], by_level: list[_Options]) -> Covers:
    allowed = dict.fromkeys(roots, len(by_level) - 1)
    covers: Covers = {}
    for node in reversed(gates):
        if node in allowed:
            options = by_level[allowed[node]]
            negated = options[2 * node + 1].cost < options[2 * node].cost
            covers[node] = options[2 * node + negated].cubes, negated
            for read in [wire >> 1 for cube in covers[node][0] for wire in cube]:
                allowed[read] = min(allowed.get(read, MOST_LEVELS), allowed[node] - 1)
    return covers


def _last_level(covers: Covers, last: int) -> set[int]:
    levels: dict[int, int] = {}
    for node, (cubes, _) in reversed(covers.items()):
        levels[node] = 1 + max([levels.get(wire >> 1, 0) for cube in cubes for wire in cube])
    return {node for node, level in levels.items() if level == last}
