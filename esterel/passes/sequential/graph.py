"""Logic as `and` gates of any width, with wires numbered as in the netlist.

A node without an entry in `fanins` is a source: a constant, an input, a register or the outcome of a test.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping

from esterel.ir.circuit.netlist import FALSE, TRUE, Cube, Wire

Conjoin = Callable[[Iterable[Wire]], Wire]
Values = dict[Wire, int]  # for both polarities of a node, one bit per sample


def simplified(wires: Iterable[Wire]) -> Cube:
    """The canonical cube for the `and` of these wires. It has one wire if no gate is needed."""
    found = set(wires)
    found.discard(TRUE)
    if FALSE in found or not found.isdisjoint([wire ^ 1 for wire in found]):
        return (FALSE,)
    return tuple(sorted(found)) or (TRUE,)


def disjoin(conjoin: Conjoin, wires: Iterable[Wire]) -> Wire:
    return conjoin([wire ^ 1 for wire in wires]) ^ 1


def sum_of_products(conjoin: Conjoin, cubes: Iterable[Iterable[Wire]]) -> Wire:
    return disjoin(conjoin, [conjoin(cube) for cube in cubes])


def cone(fanins: Mapping[int, Cube], wires: Iterable[Wire], known: Container[int] = ()) -> list[int]:
    """The gates behind these wires, each after those that it reads. The search stops at `known` nodes."""
    order: list[int] = []
    seen: set[int] = set()
    stack = [wire >> 1 for wire in wires][::-1]
    while stack:
        node = stack.pop()
        if node < 0:
            order.append(~node)
        elif node not in seen and node in fanins and node not in known:
            seen.add(node)
            stack.append(~node)
            stack += [wire >> 1 for wire in fanins[node]]
    return order


def copy_cone(fanins: Mapping[int, Cube], wire: Wire, image: dict[int, Wire], conjoin: Conjoin) -> Wire:
    """Builds a wire again with `conjoin`. `image` gives the new wire for each source, and learns those of the gates."""
    if wire >> 1 not in image:
        for node in cone(fanins, [wire], image):
            image[node] = conjoin([image[part >> 1] ^ (part & 1) for part in fanins[node]])
    return image[wire >> 1] ^ (wire & 1)


def simulate(fanins: Mapping[int, Cube], order: Iterable[int], values: Values) -> None:
    everything = values[TRUE]
    for node in order:
        value = everything
        for wire in fanins[node]:
            value &= values[wire]
        values[2 * node] = value
        values[2 * node + 1] = value ^ everything


def assign(values: Values, wire: Wire, value: int) -> None:
    values[wire] = value
    values[wire ^ 1] = value ^ values[TRUE]


class Graph:
    """Gates are only ever added, and equal ones are shared. Nodes below `sources` are left for the caller."""

    def __init__(self, sources: int) -> None:
        self.fanins: dict[int, Cube] = {}
        self.nodes = sources
        self._shared: dict[Cube, Wire] = {}

    def conjoin(self, wires: Iterable[Wire]) -> Wire:
        cube = simplified(wires)
        if len(cube) == 1:
            return cube[0]
        if cube not in self._shared:
            self._shared[cube] = 2 * self.nodes
            self.fanins[self.nodes] = cube
            self.nodes += 1
        return self._shared[cube]
