"""Tells when each variable, value and counter is out of scope, so that the verifier can clear it then.

Stale values are never read, but they multiply the states, and keep the cells of two equivalent programs apart.
"""

from __future__ import annotations

from collections import defaultdict

from esterel.ir.circuit.netlist import Circuit, Gate, Label, Wire
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.grc.selection import Selection, SelectionTree
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import CodeTable
from esterel.ir.kernel.data import Role, Signal
from esterel.support.record import replace


def with_scope_outputs(raw: Circuit) -> tuple[Circuit, dict[Cell, Signal]]:
    """Adds to a raw circuit, for some cells, an output that is present if their scope outlives the instant."""
    assert raw.graph
    program, nodes, outputs = raw.program, list(raw.nodes), dict(raw.outputs)
    tree = SelectionTree(program.body, CodeTable(program.body))  # a twin of the one that the circuit was made from
    twins = dict(zip(raw.graph.threads, tree.threads, strict=True))
    registers = raw.registers().values()
    wires: dict[Selection, Wire | None] = {twins[s.thread].stops[s.low]: r.next for r in registers for s in r.stops}

    def selected_next(parts: list[Selection], label: Label) -> Wire | None:
        for part in parts:
            if part not in wires:
                inner = part.alternatives or [thread.body for thread in part.branches if thread.body]
                wires[part] = selected_next(list(inner), label)
        known = [wire for part in parts if (wire := wires[part]) is not None]
        if not parts or len(known) < len(parts):
            return None
        nodes.append(Gate(label, tuple([(wire,) for wire in known])))
        return 2 * len(nodes) - 2

    found: dict[Cell, Signal] = {}
    for cell, scopes in _scopes(raw, tree).items():
        if all(scope in tree.of and scope not in tree.spine for scope in scopes):
            wire = selected_next([tree.of[scope] for scope in scopes], Label("control", "", cell.place))
            if wire is not None:
                found[cell] = Signal(f"_scope{len(found)}", Role.OUTPUT, None, cell.place, hidden=True)
                outputs[found[cell]] = wire
    return replace(raw, nodes=nodes, outputs=outputs), found


def _scopes(raw: Circuit, tree: SelectionTree) -> dict[Cell, list[k.Statement]]:
    """The copies of a `dopar` declare things that cannot be told apart here. Their scopes count together."""
    declarations: dict[object, list[k.Statement]] = defaultdict(list)
    for s in tree.of:
        if isinstance(s, (k.DeclareSignals, k.DeclareVariables)):
            for item in s.signals if isinstance(s, k.DeclareSignals) else s.variables:
                for name in item.name, f"{item.name}_defined":
                    declarations[name, item.place].append(s)
    kept = [cell for cell in raw.cells if cell.lifetime is Lifetime.KEPT and not cell.type.element]
    scopes = {cell: [cell.counts_for] if cell.counts_for else declarations[cell.name, cell.place] for cell in kept}
    return {cell: statements for cell, statements in scopes.items() if statements}
