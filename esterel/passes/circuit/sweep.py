"""The clean-up that follows a change to a levelised circuit. It takes linear time, and keeps every input and step."""

from __future__ import annotations

from collections.abc import Mapping

from esterel.ir.circuit.builder import Builder
from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Cube, Gate, Input, Node, Register, Step, Wire, fanin
from esterel.ir.grc.selection import Selection
from esterel.support.record import replace

ROUNDS = 3  # sharing two registers can make two more equal, and so on down a chain
ABSORBED_LITERALS = 24  # a gate stops swallowing others at this size


def sweep(circuit: Circuit) -> Circuit:
    """Folds constants, removes buffers, shares equal gates and registers, and removes what nothing observes."""
    return tidy(substitute(circuit, {}))


def tidy(circuit: Circuit) -> Circuit:
    """`sweep`, for gates that have just come from a Builder."""
    circuit = _compact(circuit)
    for _ in range(ROUNDS):
        replacements = _equal_registers(circuit) | _constant_registers(circuit)
        if not replacements:
            break
        circuit = _compact(substitute(circuit, replacements))
    return circuit


def _compact(circuit: Circuit) -> Circuit:
    return prune(_absorb(prune(circuit)))


def substitute(circuit: Circuit, replacements: Mapping[Wire, Wire]) -> Circuit:
    """Rebuilds the gates, with each register or gate in `replacements` replaced by a constant or an earlier wire."""
    builder = Builder()
    images = [FALSE, TRUE]
    registers = []
    inherited: dict[Register, list[Selection]] = {}
    for node in circuit.nodes[1:]:
        if len(images) in replacements:
            wire = images[replacements[len(images)]]
            heir = builder.nodes[wire >> 1]
            if isinstance(node, Register) and isinstance(heir, Register) and not wire & 1:
                inherited.setdefault(heir, []).extend(node.stops)
        elif isinstance(node, Gate):
            wire = builder.cover([[images[wire] for wire in cube] for cube in node.cubes], node.label)
        elif isinstance(node, Step):
            wire = builder.add(Step(node.label, images[node.trigger], node.action))
        elif isinstance(node, Register):
            registers.append(replace(node))
            wire = builder.add(registers[-1])
        else:
            wire = builder.add(node)
        images += wire, wire ^ 1
    for register in registers:
        register.next = images[register.next]
    for register, stops in inherited.items():
        register.stops += tuple(stops)
    return circuit.rebuilt(builder.nodes, images.__getitem__)


def prune(circuit: Circuit) -> Circuit:
    """Removes the gates and registers that nothing observes, and changes nothing else."""
    old = circuit.nodes
    live = [False] * len(old)
    pending = [FALSE, *circuit.observed(), *[2 * n for n, node in enumerate(old) if isinstance(node, (Input, Step))]]
    while pending:
        index = pending.pop() >> 1
        if not live[index]:
            live[index] = True
            node = old[index]
            pending += [node.next] if isinstance(node, Register) else fanin(node)
    if all(live):
        return circuit
    images: list[Wire] = []
    wire = 0
    for is_live in live:
        images += wire, wire + 1
        wire += 2 * is_live
    nodes = [_renumbered(node, images) for node, is_live in zip(old, live, strict=True) if is_live]
    return circuit.rebuilt(nodes, images.__getitem__)


def _renumbered(node: Node, images: list[Wire]) -> Node:
    if isinstance(node, Gate):
        return Gate(node.label, tuple([tuple([images[wire] for wire in cube]) for cube in node.cubes]))
    if isinstance(node, Step):
        return Step(node.label, images[node.trigger], node.action)
    return replace(node, next=images[node.next]) if isinstance(node, Register) else node


def _equal_registers(circuit: Circuit) -> dict[Wire, Wire]:
    """Those with the same next wire, or with the same next gate once each is put in the place of the other."""
    firsts: dict[tuple[object, ...], Wire] = {}
    found = {}
    for wire, register in circuit.registers().items():
        kind = register.initial, register.domain
        first = firsts.setdefault((*kind, register.next), wire)
        gate = circuit.nodes[register.next >> 1]
        if first == wire and isinstance(gate, Gate):
            itself = {wire: -1, wire ^ 1: -2}
            shape = frozenset([frozenset([itself.get(part, part) for part in cube]) for cube in gate.cubes])
            first = firsts.setdefault((*kind, register.next & 1, shape), wire)
        if first != wire:
            found[wire] = first
    return found


def _constant_registers(circuit: Circuit) -> dict[Wire, Wire]:
    """Spreads "may be true" from the initial state and the inputs. What it never reaches is constant."""
    # A rule makes its wire possible once all its clauses are met; a clause is met by any one of its wires.
    clauses_with: list[list[int]] = [[] for _ in range(2 * len(circuit.nodes))]
    rule_of: list[int] = []
    unmet: list[int] = []
    conclusions: list[Wire] = []
    pending = [TRUE]

    def add_rule(conclusion: Wire, clauses: list[list[Wire]]) -> None:
        for clause in clauses:
            for wire in clause:
                clauses_with[wire].append(len(rule_of))
            rule_of.append(len(unmet))
        unmet.append(len(clauses))
        conclusions.append(conclusion)

    for index, node in enumerate(circuit.nodes):
        wire = 2 * index
        if isinstance(node, Gate):
            for cube in node.cubes:
                add_rule(wire, [[part] for part in cube])
            add_rule(wire ^ 1, [[part ^ 1 for part in cube] for cube in node.cubes])
        elif isinstance(node, Register):
            pending.append(wire ^ (not node.initial))
            add_rule(wire ^ node.initial, [[node.next ^ node.initial]])
        elif index:
            pending += wire, wire ^ 1
    possible = [False] * len(clauses_with)
    met = [False] * len(rule_of)
    while pending:
        wire = pending.pop()
        if not possible[wire]:
            possible[wire] = True
            for clause in clauses_with[wire]:
                if not met[clause]:
                    met[clause] = True
                    rule = rule_of[clause]
                    unmet[rule] -= 1
                    if not unmet[rule]:
                        pending.append(conclusions[rule])
    registers = circuit.registers().items()
    return {wire: int(register.initial) for wire, register in registers if not possible[wire ^ register.initial]}


def _absorb(circuit: Circuit) -> Circuit:
    """Moves each gate that is read once, and is no signal, into its reader where that multiplies nothing out."""
    nodes = list(circuit.nodes)
    readers = [0] * len(nodes)
    for wire in circuit.observed():
        readers[wire >> 1] += 1
    for node in nodes:
        for wire in [node.next] if isinstance(node, Register) else fanin(node):
            readers[wire >> 1] += 1
    covers: dict[Wire, tuple[Cube, ...]] = {}  # of the wires that may be absorbed
    for index, node in enumerate(nodes):
        if isinstance(node, Gate):
            cubes = _expanded(node.cubes, covers)
            nodes[index] = Gate(node.label, cubes)
            if readers[index] == 1 and not (node.label and node.label.role == "signal"):
                covers[2 * index] = cubes
                if len(cubes) == 1:
                    covers[2 * index + 1] = tuple([(wire ^ 1,) for wire in cubes[0]])
                elif max(map(len, cubes)) == 1:
                    covers[2 * index + 1] = (tuple([cube[0] ^ 1 for cube in cubes]),)
    return replace(circuit, nodes=nodes)


def _expanded(cubes: tuple[Cube, ...], covers: dict[Wire, tuple[Cube, ...]]) -> tuple[Cube, ...]:
    room = ABSORBED_LITERALS - sum(map(len, cubes))
    result: list[Cube] = []
    for cube in cubes:
        wires: set[Wire] = set()
        for wire in cube:
            inner = covers.get(wire, ())
            growth = sum(map(len, inner)) - 1
            if not inner or growth > room or len(inner) > 1 and len(cube) > 1:
                wires.add(wire)
                continue
            room -= growth
            result += inner[:-1]
            wires.update(inner[-1])
        if len({wire >> 1 for wire in wires}) < len(wires):  # a contradiction: leave it to the next Builder
            return cubes
        result.append(tuple(sorted(wires)))
    return tuple(dict.fromkeys(result))
