"""A system as a circuit, for the tools that work on those."""

from __future__ import annotations

from collections.abc import Mapping

from esterel.ir.circuit.netlist import Circuit, Gate, Input, Node, Register, Zero
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.kernel.terms import Nothing, Program
from esterel.logic.aig import Aig, Literal
from esterel.source import Place, Source

_NOWHERE = Place(Source("", ""), 0, 0)


def as_circuit(aig: Aig, outputs: Mapping[int, Literal]) -> Circuit:
    """Its wires are the literals of the graph."""
    nodes: list[Node] = [Zero(None)]
    inputs: list[Signal] = []
    for number, fanins in enumerate(aig.fanins[1:], 1):
        if fanins:
            nodes.append(Gate(None, (fanins,)))
        elif 2 * number in aig.nexts:
            nodes.append(Register(None, False, aig.nexts[2 * number]))
        else:
            inputs.append(Signal(f"i{len(inputs)}", Role.INPUT, None, _NOWHERE))
            nodes.append(Input(None, inputs[-1]))
    wires = {Signal(f"o{number}", Role.OUTPUT, None, _NOWHERE): wire for number, wire in outputs.items()}
    program = Program("goals", _NOWHERE, (*inputs, *wires), Nothing(_NOWHERE))
    return Circuit(program, nodes, wires, {}, [], {}, {}, None)
