"""The size and depth of a levelised circuit's control logic."""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.circuit.netlist import Circuit, Gate, fanin


class Statistics(NamedTuple):
    """`literals` counts the covers as they are, unfactored. A data test starts a path, as an input does."""

    registers: int
    gates: int
    literals: int
    levels: int


def statistics(circuit: Circuit) -> Statistics:
    gates = literals = 0
    levels = [0] * len(circuit.nodes)
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Gate):
            wires = fanin(node)
            gates, literals = gates + 1, literals + len(wires)
            levels[index] = 1 + max([levels[wire >> 1] for wire in wires], default=0)
    return Statistics(len(circuit.registers()), gates, literals, max(levels))
