"""The control circuit over vector words: each bit of a word belongs to another instance of the program."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain

from esterel.backends.c.equations import NODES_PER_FUNCTION, gate_expression, is_large
from esterel.backends.c.unit import function
from esterel.files import runtime_text
from esterel.ir.circuit.netlist import Circuit, Gate, Input, Register, Wire

_PARAMETERS = "vector *state, const vector *in, vector *out, long row, vector *wires"


def sliced_source(circuit: Circuit, watched: list[Wire]) -> str:
    """For a circuit without steps. The input rows are those of `circuit.inputs()`, the output rows `watched`."""
    large = is_large(circuit)

    def wire(w: Wire) -> str:
        return "~" * (w & 1) + ("(vector){0}" if w < 2 else f"wires[{w >> 1}]" if large else f"w{w >> 1}")

    lines = [f"  {'' if large else 'const vector '}{wire(w)} = {value};" for w, value in _equations(circuit, wire)]
    lines += [f"  out[{n} * row] = {wire(w)};" for n, w in enumerate(watched)]
    lines += [f"  state[{n} * row] = {wire(r.next ^ r.initial)};" for n, r in enumerate(circuit.registers().values())]
    parts: list[str] = []
    if large:
        for start in range(0, len(lines), NODES_PER_FUNCTION):
            signature = f"__attribute__((noinline)) static void part{len(parts)}({_PARAMETERS})"
            parts.append(function(signature, lines[start : start + NODES_PER_FUNCTION]))
        lines = [f"  part{number}(state, in, out, row, wires);" for number in range(len(parts))]
    sizes = {"INPUTS": len(circuit.inputs()), "OUTPUTS": len(watched), "WIRES": len(circuit.nodes) if large else 1}
    return "\n".join(
        [
            *(f"#define {name} {size}" for name, size in sizes.items()),
            runtime_text("c/sliced.c"),
            *parts,
            function(f"static inline void react({_PARAMETERS})", lines),
            *_relations(circuit),
        ]
    )


def _equations(circuit: Circuit, wire: Callable[[Wire], str]) -> Iterator[tuple[Wire, str]]:
    rows = {w: n for ports in (circuit.inputs().values(), circuit.registers()) for n, w in enumerate(ports)}
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Gate):
            yield 2 * index, gate_expression(node, wire)
        elif isinstance(node, Register):  # stored so that reset is zero
            yield 2 * index, f"{'~' * node.initial}state[{rows[2 * index]} * row]"
        elif isinstance(node, Input):
            yield 2 * index, f"in[{rows[2 * index]} * row]"


def _relations(circuit: Circuit) -> list[str]:
    """Functions that find the breaches, and that remove inputs until there is none."""
    ports = {signal: f"in[{number} * row]" for number, signal in enumerate(circuit.inputs())}
    groups = [[ports[s] for s in exclusion.signals if s in ports] for exclusion in circuit.program.exclusions]
    pairs = [(i.premise, i.conclusion) for i in circuit.program.implications]
    implied = [(ports[a], ports[b]) for a, b in pairs if a in ports and b in ports]
    start = ["  vector broken = {0}, seen;"]
    finding = [["  seen = (vector){0};", *(f"  broken |= seen & {p}; seen |= {p};" for p in group)] for group in groups]
    removing = [["  seen = (vector){0};", *(f"  {p} &= ~seen; seen |= {p};" for p in group)] for group in groups]
    closing = [
        f"  for (int round = 0; round < {len(implied)}; round++) {{",
        *(f"    {a} &= {b};" for a, b in implied),
        "  }",
    ]
    unmet = [f"  broken |= {a} & ~{b};" for a, b in implied]
    return [
        function(
            "static inline vector breaches(const vector *in, long row)",
            [*start, *chain(*finding), *unmet, "  return broken;"],
        ),
        function("static inline void obey(vector *in, long row)", [*start, *chain(*removing), *closing]),
    ]
