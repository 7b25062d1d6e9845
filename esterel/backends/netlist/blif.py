"""The control circuit in the Berkeley Logic Interchange Format."""

from __future__ import annotations

from esterel.backends.netlist.ports import Names, control_ports, heading
from esterel.ir.circuit.netlist import FALSE, Circuit, Gate, Register, Wire

_Nets = dict[int, tuple[str, Wire]]  # for each node, the name of its net, and which of its two wires that carries


def format_blif(circuit: Circuit) -> str:
    """One `.names` for each gate. Negations cost no node: they go into the covers."""
    inputs, outputs, names = control_ports(circuit)
    nodes, registers, nets = circuit.nodes, circuit.registers(), _nets(circuit, inputs, outputs, names)
    carried = {wire: name for name, wire in nets.values()}
    lines = [f"# {heading(circuit)}", f".model {circuit.program.name}"]
    lines += [" ".join([keyword, *ports]) for keyword, ports in ((".inputs", inputs), (".outputs", outputs)) if ports]
    copies = [(name, wire) for name, wire in outputs.items() if carried.get(wire) != name]
    for name, wire in copies:
        carried.setdefault(wire, name)
    for wire, register in registers.items():
        if register.next not in carried:
            carried[register.next] = names.fresh(f"{carried[wire]}_next")
            copies.append((carried[register.next], register.next))
        lines.append(f".latch {carried[register.next]} {carried[wire]} {register.initial:d}")
    for index, node in enumerate(nodes):
        if isinstance(node, Gate):
            lines += _cover(node, *nets[index], nets)
    for name, wire in copies:
        if wire >> 1:
            lines += _cover(Gate(None, ((wire,),)), name, FALSE, nets)
        else:
            lines += [f".names {name}", *["1"] * wire]
    return "\n".join([*lines, ".end", ""])


def _nets(circuit: Circuit, inputs: dict[str, Wire], outputs: dict[str, Wire], names: Names) -> _Nets:
    """A gate or a register takes the name of the first output that it drives."""
    nodes, registers = circuit.nodes, circuit.registers()
    nets = {wire >> 1: (name, wire) for name, wire in inputs.items()}
    for name, wire in outputs.items():
        node = nodes[wire >> 1]
        if isinstance(node, Gate) or isinstance(node, Register) and not wire & 1:
            nets.setdefault(wire >> 1, (name, wire))
    for wire, register in registers.items():
        if wire >> 1 not in nets:
            nets[wire >> 1] = names.for_register(register.label), wire
    polarities = {register.next >> 1: register.next for register in registers.values()}
    for index, node in enumerate(nodes):
        if isinstance(node, Gate) and index not in nets:
            wire = polarities.get(index, 2 * index)
            signal = node.label.name if node.label and node.label.role == "signal" else ""
            nets[index] = names.fresh("not_" * (wire & 1) + signal if signal else f"n{index}"), wire
    return nets


def _cover(gate: Gate, name: str, carried: Wire, nets: _Nets) -> list[str]:
    cubes, value = gate.cubes, carried & 1 ^ 1
    columns = list(dict.fromkeys([wire >> 1 for cube in cubes for wire in cube]))
    # By its one false row, an `or` takes linear room. It has no such row if it reads a node in both senses.
    if 1 < len(cubes) == len(columns) and max(map(len, cubes)) == 1:
        cubes, value = (tuple([cube[0] ^ 1 for cube in cubes]),), value ^ 1
    lines = [" ".join([".names", *[nets[index][0] for index in columns], name])]
    for cube in cubes:
        bits = {wire >> 1: "1" if wire == nets[wire >> 1][1] else "0" for wire in cube}
        lines.append(f"{''.join([bits.get(index, '-') for index in columns])} {value}")
    return lines
