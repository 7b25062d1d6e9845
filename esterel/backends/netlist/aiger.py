"""The control circuit as an and-inverter graph, in AIGER 1.9."""

from __future__ import annotations

from esterel.backends.netlist.ports import control_ports, heading
from esterel.ir.circuit.netlist import Circuit, Gate, Wire


def format_aiger(circuit: Circuit, binary: bool) -> bytes:
    inputs, outputs, names = control_ports(circuit)
    registers = circuit.registers()
    graph = _Graph([*inputs.values(), *registers])
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Gate):
            terms = [graph.conjoin([graph.literal(wire) for wire in cube]) ^ 1 for cube in node.cubes]
            graph.literals[index] = graph.conjoin(terms) ^ 1
    counts = graph.sources + len(graph.gates), len(inputs), len(registers), len(outputs), len(graph.gates)
    lines = [" ".join(["aig" if binary else "aag", *map(str, counts)])]
    if not binary:
        lines += [str(graph.literal(wire)) for wire in inputs.values()]
    for wire, register in registers.items():
        latch = [] if binary else [graph.literal(wire)]
        latch += [graph.literal(register.next), 1] if register.initial else [graph.literal(register.next)]
        lines.append(" ".join(map(str, latch)))
    lines += [str(graph.literal(wire)) for wire in outputs.values()]
    gates = bytearray()
    for (high, low), own in graph.gates.items():
        gates += _number(own - high) + _number(high - low) if binary else b"%d %d %d\n" % (own, high, low)
    latches = [names.for_register(register.label) for register in registers.values()]
    tables = ("i", list(inputs)), ("l", latches), ("o", list(outputs))
    symbols = [f"{kind}{number} {name}" for kind, table in tables for number, name in enumerate(table)]
    return _text(lines) + gates + _text([*symbols, "c", heading(circuit)])


class _Graph:
    def __init__(self, sources: list[Wire]) -> None:
        self.sources = len(sources)
        self.literals = {0: 0} | {wire >> 1: 2 * number for number, wire in enumerate(sources, 1)}
        self.gates: dict[tuple[int, int], int] = {}

    def literal(self, wire: Wire) -> int:
        return self.literals[wire >> 1] ^ wire & 1

    def conjoin(self, literals: list[int]) -> int:
        """A balanced tree."""
        if len(literals) < 2:
            return literals[0] if literals else 1
        middle = len(literals) // 2
        low, high = sorted([self.conjoin(literals[:middle]), self.conjoin(literals[middle:])])
        return self.gates.setdefault((high, low), 2 * (self.sources + len(self.gates) + 1))


def _text(lines: list[str]) -> bytes:
    return "".join([line + "\n" for line in lines]).encode()


def _number(value: int) -> bytes:
    """Seven bits a byte, the low ones first."""
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])
