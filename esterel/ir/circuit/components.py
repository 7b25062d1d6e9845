"""The order in which the nodes of a raw circuit can be evaluated, and its cycles."""

from __future__ import annotations

from esterel.ir.circuit.netlist import Circuit, Step, fanin
from esterel.support.graphs import strong_components


def in_dependency_order(raw: Circuit) -> list[list[int]]:
    """The strongly connected components, each after those that it reads, and steps close to the order of the text."""
    nodes = raw.nodes
    steps = [index for index, node in enumerate(nodes) if isinstance(node, Step)]
    return strong_components([*steps, *range(len(nodes))], lambda index: [wire >> 1 for wire in fanin(nodes[index])])


def is_cyclic(raw: Circuit, component: list[int]) -> bool:
    return len(component) > 1 or component[0] in [wire >> 1 for wire in fanin(raw.nodes[component[0]])]
