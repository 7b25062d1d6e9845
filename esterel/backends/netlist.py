"""The flat control circuit as BLIF and as AIGER. Its data are outside it: each step is a port."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from esterel.ir.circuit.netlist import FALSE, Circuit, Cube, Gate, Register, Wire
from esterel.ir.grc.selection import stable_name
from esterel.logic.aig import Aig, encode_aiger
from esterel.support.names import Names
from esterel.support.version import VERSION

MOST_INPUTS = 12  # of a `.names` that Yosys reads

_Nets = dict[int, tuple[str, Wire]]  # for each node, the name of its net, and which of its two wires that carries


class _ControlPorts:
    """The signals as declared, then the steps in order. Only a name that we make up can get a suffix."""

    def __init__(self, circuit: Circuit) -> None:
        program, received = circuit.program, circuit.inputs()
        self.names = names = Names(legal=_one_word)
        own = {signal: names.fresh(signal.name) for signal in program.interface}
        self.inputs = {own[signal]: received[signal] for signal in program.interface if signal in received}
        self.outputs = {
            names.fresh(f"{s.name}_out") if s.is_input else own[s]: circuit.outputs[s] for s in program.outputs
        }
        self.comments = [f"Module {program.name}, compiled by esterel {VERSION}."]
        for number, (wire, step) in enumerate(circuit.steps().items()):
            name, place = names.fresh(f"{'test' if step.action.test else 'action'}{number}"), step.action.place
            self.outputs[name] = step.trigger
            self.comments.append(f"{name} is at {_one_word(os.path.basename(place.source.name))}:{place.line}")
            if step.action.test:
                self.inputs[names.fresh(f"{name}_holds")] = wire

    def latch_name(self, register: Register) -> str:
        label = register.label
        return self.names.fresh(stable_name(label.name, label.place) if label and label.name else "state")


def _one_word(name: str) -> str:
    """Both formats are lines of blank-separated words."""
    return re.sub(r"[^A-Za-z0-9_.\[\]]", "_", name)


def format_aiger(circuit: Circuit, binary: bool) -> bytes:
    """An and-inverter graph, in AIGER 1.9."""
    ports, registers, aig = _ControlPorts(circuit), circuit.registers(), Aig()
    images = {0: FALSE} | {wire >> 1: aig.input() for wire in ports.inputs.values()}
    images |= {wire >> 1: aig.latch() for wire in registers}

    def literal(wire: Wire) -> int:
        return images[wire >> 1] ^ (wire & 1)

    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Gate):
            images[index] = aig.any_of([aig.all_of(map(literal, cube)) for cube in node.cubes])
    for wire, register in registers.items():
        aig.connect(literal(wire), literal(register.next))
    starting_true = {literal(wire) for wire, register in registers.items() if register.initial}
    tables = {"i": [*ports.inputs], "l": [*map(ports.latch_name, registers.values())], "o": [*ports.outputs]}
    symbols = [f"{kind}{number} {name}" for kind, table in tables.items() for number, name in enumerate(table)]
    graph = encode_aiger(aig, [*map(literal, ports.outputs.values())], binary, starting_true)
    return graph + "\n".join([*symbols, "c", *ports.comments, ""]).encode()


def format_blif(circuit: Circuit) -> str:
    """The Berkeley Logic Interchange Format, with a `.names` for each gate. Negations go into the covers."""
    ports, registers = _ControlPorts(circuit), circuit.registers()
    nets, outputs = _nets(circuit, ports), ports.outputs
    carried = {wire: name for name, wire in nets.values()}
    lines = [*[f"# {comment}" for comment in ports.comments], f".model {circuit.program.name}"]
    lines += [" ".join([word, *names]) for word, names in ((".inputs", ports.inputs), (".outputs", outputs)) if names]
    copies = [(name, wire) for name, wire in outputs.items() if carried.get(wire) != name]
    for name, wire in copies:
        carried.setdefault(wire, name)
    for wire, register in registers.items():
        if register.next not in carried:
            carried[register.next] = ports.names.fresh(f"{carried[wire]}_next")
            copies.append((carried[register.next], register.next))
        lines.append(f".latch {carried[register.next]} {carried[wire]} {register.initial:d}")
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Gate):
            lines += _narrow_covers(node, *nets[index], nets, ports.names)
    for name, wire in copies:
        if wire >> 1:
            lines += _cover(Gate(None, ((wire,),)), name, FALSE, nets)
        else:
            lines += [f".names {name}", *["1"] * wire]  # a constant: true has one row, and false none
    return "\n".join([*lines, ".end", ""])


def _nets(circuit: Circuit, ports: _ControlPorts) -> _Nets:
    """A gate or a register takes the name of the first output that it drives."""
    nodes, registers = circuit.nodes, circuit.registers()
    nets = {wire >> 1: (name, wire) for name, wire in ports.inputs.items()}
    for name, wire in ports.outputs.items():
        node = nodes[wire >> 1]
        if isinstance(node, Gate) or isinstance(node, Register) and not wire & 1:
            nets.setdefault(wire >> 1, (name, wire))
    for wire, register in registers.items():
        if wire >> 1 not in nets:
            nets[wire >> 1] = ports.latch_name(register), wire
    polarities = {register.next >> 1: register.next for register in registers.values()}
    for index, node in enumerate(nodes):
        if isinstance(node, Gate) and index not in nets:
            wire = polarities.get(index, 2 * index)
            signal = node.label.name if node.label and node.label.role == "signal" else ""
            nets[index] = ports.names.fresh("not_" * (wire & 1) + signal if signal else f"n{index}"), wire
    return nets


def _narrow_covers(gate: Gate, name: str, carried: Wire, nets: _Nets, names: Names) -> list[str]:
    """A gate with too many inputs becomes a tree, whose inner nets get negative numbers."""
    lines: list[str] = []

    def inner(cubes: Sequence[Cube]) -> Wire:
        if len(cubes) == len(cubes[0]) == 1:
            return cubes[0][0]
        index = -len(nets)
        nets[index] = names.fresh(f"{name}_part"), 2 * index
        lines.extend(_cover(Gate(None, tuple(cubes)), *nets[index], nets))
        return 2 * index

    def narrow(cube: Cube) -> Cube:
        while len(cube) > MOST_INPUTS:
            cube = tuple([inner([cube[n : n + MOST_INPUTS]]) for n in range(0, len(cube), MOST_INPUTS)])
        return cube

    cubes = list(map(narrow, gate.cubes))
    while len({wire >> 1 for cube in cubes for wire in cube}) > MOST_INPUTS:
        groups: list[list[Cube]] = [[]]
        for cube in cubes:
            if len({wire >> 1 for each in [*groups[-1], cube] for wire in each}) > MOST_INPUTS:
                groups.append([])
            groups[-1].append(cube)
        cubes = [(inner(group),) for group in groups]
    return lines + _cover(Gate(None, tuple(cubes)), name, carried, nets)


def _cover(gate: Gate, name: str, carried: Wire, nets: _Nets) -> list[str]:
    """The rows of a gate, for a net that carries that one of its two wires."""
    cubes, value = gate.cubes, 0 if carried & 1 else 1
    columns = list(dict.fromkeys([wire >> 1 for cube in cubes for wire in cube]))
    # By its one false row, an `or` takes linear room. It has no such row if it reads a node in both senses.
    if 1 < len(cubes) == len(columns) and max(map(len, cubes)) == 1:
        cubes, value = (tuple([cube[0] ^ 1 for cube in cubes]),), value ^ 1
    lines = [" ".join([".names", *[nets[index][0] for index in columns], name])]
    for cube in cubes:
        bits = {wire >> 1: "1" if wire == nets[wire >> 1][1] else "0" for wire in cube}
        lines.append(f"{''.join([bits.get(index, '-') for index in columns])} {value}")
    return lines
