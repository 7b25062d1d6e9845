"""A circuit as C that evaluates every gate, in the same order in every instant: for one instance, or for many.

Each wire is a word, and negation is `~`. In a reaction only bit 0 counts. In the bit-sliced engine the words are
vectors, and each bit belongs to another instance of the program.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from esterel.backends.c.layout import braced, function
from esterel.backends.c.unit import WORD, CUnit, ReactionCode
from esterel.files import runtime_text
from esterel.ir.circuit.netlist import Circuit, Gate, Input, Register, Step, Wire, fanin
from esterel.ir.grc.actions import Cell, Lifetime, Store, read

NODES_PER_FUNCTION = 1500  # on a longer function, C compilers take more than linear time


def is_large(circuit: Circuit) -> bool:
    return len(circuit.nodes) > NODES_PER_FUNCTION


def _gate_expression(gate: Gate, wire: Callable[[Wire], str]) -> str:
    cubes = [" & ".join(map(wire, cube)) or wire(1) for cube in gate.cubes]
    return " | ".join([f"({cube})" if len(cubes) > 1 and "&" in cube else cube for cube in cubes]) or wire(0)


def equational_reaction(circuit: Circuit, unit: CUnit) -> ReactionCode:
    return _Equations(circuit, unit).reaction()


class _Equations:
    def __init__(self, circuit: Circuit, unit: CUnit) -> None:
        self._circuit = circuit
        self._unit = unit
        self._frame = frame = unit.frame
        self._stem = unit.names.private("w")
        self._registers = circuit.registers()
        self._state = frame.kept("unsigned char", "registers", f"[{max(1, len(self._registers))}]")
        self._inputs = [frame.temporary("esterel_word", "present") for _ in range(unit.input_words)]
        self._numbers = {signal: number for number, signal in enumerate(unit.inputs)}
        self._slots = {wire: number for number, wire in enumerate(self._registers)}
        self._returns = {site: circuit.inputs()[site.launch.signal] for site in circuit.tasks}
        next_values = [register.next for register in self._registers.values()]
        read_last = {wire >> 1 for wire in (*circuit.observed(), *self._returns.values(), *next_values)}
        self._needed = read_last | {wire >> 1 for node in circuit.nodes for wire in fanin(node)}
        # A wire that another function reads lives in the state.
        crossing = read_last | {
            wire >> 1
            for index, node in enumerate(circuit.nodes)
            for wire in fanin(node)
            if (wire >> 1) // NODES_PER_FUNCTION != index // NODES_PER_FUNCTION
        }
        self._stored = {index: n for n, index in enumerate(sorted(crossing - {0}))} if frame.split else {}
        self._wires = frame.kept("unsigned char", "wires", f"[{len(self._stored)}]") if self._stored else ""

    def _wire(self, wire: Wire) -> str:
        index = wire >> 1
        name = f"{self._wires}[{self._stored[index]}]" if index in self._stored else f"{self._stem}{index}"
        return "~" * (wire & 1) + (f"(unsigned){name}" if index in self._stored else name if index else "0u")

    def _bit(self, wire: Wire) -> str:
        return f"({self._wire(wire)} & 1)"

    def _define(self, index: int, value: str) -> str:
        if index in self._stored:
            return f"{self._wires}[{self._stored[index]}] = (unsigned char)({value});"
        return f"const unsigned {self._stem}{index} = {value};" if index in self._needed else f"(void)({value});"

    def _node(self, index: int) -> str:
        node = self._circuit.nodes[index]
        if isinstance(node, Step):
            data, action, triggered = self._unit.data, node.action, self._bit(node.trigger)
            lines = [self._define(index, f"{triggered} && {data.expression(action.test)}")] if action.test else []
            lines += [braced(f"if {triggered}", [data.effects(action.effects)])] if action.effects else []
            return "\n".join(lines) or f"(void){self._wire(node.trigger)};"
        if isinstance(node, Gate):
            value = _gate_expression(node, self._wire)
        elif isinstance(node, Register):  # stored so that reset is zero
            value = f"{'~' * node.initial}(unsigned){self._state}[{self._slots[2 * index]}]"
        elif isinstance(node, Input):
            word, bit = divmod(self._numbers[node.signal], WORD)
            value = f"(unsigned)({self._inputs[word]} >> {bit})"
        else:
            return ""
        return self._define(index, value) + (f" /* {node.label.name} */" if node.label and node.label.name else "")

    def reaction(self) -> ReactionCode:
        circuit, unit = self._circuit, self._unit
        equations = [self._node(index) for index in range(len(circuit.nodes))]
        updates = [
            f"{self._state}[{number}] = (unsigned char){self._bit(register.next ^ register.initial)};"
            for number, register in enumerate(self._registers.values())
        ]
        snapshots, rollbacks = self._weak_suspensions()
        opening = [f"{word} = {unit.input_word(number)};" for number, word in enumerate(self._inputs)]
        opening += [f"(void){word};" for word in self._inputs]  # nothing may read it
        if self._frame.split:
            opening += [f"{name} = 0;" for cell, name in self._frame.cells.items() if cell.lifetime is Lifetime.FLAG]
        definitions: list[str] = []
        body = snapshots
        for lines in (equations, updates + self._outputs()):
            body += self._in_functions(lines, definitions) if self._frame.split else filter(None, lines)
        assert circuit.alive is not None
        tasks = {
            site: [self._bit(wire), unit.value(site.started), unit.value(site.resumed), self._bit(self._returns[site])]
            for site, wire in circuit.tasks.items()
        }
        return ReactionCode(definitions, opening, "", body + rollbacks, f"(int){self._bit(circuit.alive)}", tasks)

    def _in_functions(self, lines: list[str], definitions: list[str]) -> list[str]:
        calls = []
        for start in range(0, len(lines), NODES_PER_FUNCTION):
            name = self._unit.names.private("part")
            definitions.append(self._unit.part_function("void", name, lines[start : start + NODES_PER_FUNCTION]))
            calls.append(f"{name}({self._unit.arguments});")
        return calls

    def _outputs(self) -> list[str]:
        circuit, unit = self._circuit, self._unit
        lines = [
            braced(f"if {self._bit(wire)}", [delivery])
            for signal, wire in circuit.outputs.items()
            if (delivery := unit.deliver(signal, circuit.values.get(signal)))
        ]
        wires = [circuit.outputs[signal] for signal in circuit.program.outputs]
        for number in range(unit.output_words):
            word = wires[number * WORD : (number + 1) * WORD]
            bits = [f"(esterel_word){self._bit(wire)} << {bit}" for bit, wire in enumerate(word)]
            lines += unit.export_word(number, " | ".join(bits) or "0")
        return lines

    def _weak_suspensions(self) -> tuple[list[str], list[str]]:
        snapshots, rollbacks = [], []
        for cell in list(self._frame.cells):
            if cell.domain and cell.lifetime is Lifetime.KEPT:
                saved = Cell(f"{cell.name}_saved", cell.type, cell.place, lifetime=Lifetime.SCRATCH)
                snapshots.append(self._unit.data.effects([Store(saved, read(cell))]))
                restore = self._unit.data.effects([Store(cell, read(saved))])
                rollbacks.append(braced(f"if {self._bit(self._circuit.frozen[cell.domain])}", [restore]))
        return snapshots, rollbacks + [f"(void){self._wire(wire)};" for wire in self._circuit.frozen.values()]


# The bit-sliced engine, around runtime/c/sliced.c

_PARAMETERS = "vector *state, const vector *in, vector *out, long row, vector *wires"


def sliced_source(circuit: Circuit, outputs: list[Wire]) -> str:
    """For a circuit without steps. The input rows are those of `circuit.inputs()`, the output rows `outputs`."""
    large = is_large(circuit)

    def wire(w: Wire) -> str:
        return "~" * (w & 1) + ("(vector){0}" if w < 2 else f"wires[{w >> 1}]" if large else f"w{w >> 1}")

    lines = [f"{'' if large else 'const vector '}{wire(w)} = {value};" for w, value in _sliced_equations(circuit, wire)]
    lines += [f"out[{n} * row] = {wire(w)};" for n, w in enumerate(outputs)]
    lines += [f"state[{n} * row] = {wire(r.next ^ r.initial)};" for n, r in enumerate(circuit.registers().values())]
    parts: list[str] = []
    if large:
        for start in range(0, len(lines), NODES_PER_FUNCTION):
            signature = f"__attribute__((noinline)) static void part{len(parts)}({_PARAMETERS})"
            parts.append(function(signature, lines[start : start + NODES_PER_FUNCTION]))
        lines = [f"part{number}(state, in, out, row, wires);" for number in range(len(parts))]
    sizes = {"INPUTS": len(circuit.inputs()), "OUTPUTS": len(outputs), "WIRES": len(circuit.nodes) if large else 1}
    return "\n".join(
        [
            *(f"#define {name} {size}" for name, size in sizes.items()),
            runtime_text("c/sliced.c"),
            *parts,
            function(f"static inline void react({_PARAMETERS})", lines),
            _breaches(circuit),
        ]
    )


def _sliced_equations(circuit: Circuit, wire: Callable[[Wire], str]) -> Iterator[tuple[Wire, str]]:
    rows = {w: n for ports in (circuit.inputs().values(), circuit.registers()) for n, w in enumerate(ports)}
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Gate):
            yield 2 * index, _gate_expression(node, wire)
        elif isinstance(node, Register):  # stored so that reset is zero
            yield 2 * index, f"{'~' * node.initial}state[{rows[2 * index]} * row]"
        elif isinstance(node, Input):
            yield 2 * index, f"in[{rows[2 * index]} * row]"


def _breaches(circuit: Circuit) -> str:
    """The function that finds the instances whose inputs break a relation."""
    ports = {signal: f"in[{number} * row]" for number, signal in enumerate(circuit.inputs())}
    lines = ["vector broken = {0}, seen;"]
    for exclusion in circuit.program.exclusions:
        lines.append("seen = (vector){0};")
        lines += [f"broken |= seen & {ports[s]}; seen |= {ports[s]};" for s in exclusion.signals if s in ports]
    for rule in circuit.program.implications:
        if rule.premise in ports and rule.conclusion in ports:
            lines.append(f"broken |= {ports[rule.premise]} & ~{ports[rule.conclusion]};")
    return function("static inline vector breaches(const vector *in, long row)", [*lines, "return broken;"])
