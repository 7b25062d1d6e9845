"""The threads of the control-flow graph."""

from __future__ import annotations

from esterel.ir.grc import graph as g


class Strand:
    """One branch of one Fork, or the main thread. A thread of the program has a strand for each copy of its code."""

    __slots__ = ("depth", "fork", "parent")

    def __init__(self, fork: g.Fork | None, parent: Strand | None) -> None:
        self.fork = fork
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0


def strands_of(nodes: list[g.Node]) -> dict[g.Node, Strand]:
    """`nodes` are in control order. A Fork and its Join belong to the strand around them."""
    strands = {nodes[0]: Strand(None, None)}
    for node in nodes:
        strand = strands[node]
        if isinstance(node, g.Fork):
            strands[node.join] = strand
            for entry in node.successors:
                strands[entry] = Strand(node, strand)
        elif not isinstance(node, g.Terminate):
            for successor in node.successors:
                strands[successor] = strand
    return strands
