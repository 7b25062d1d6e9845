"""Finds the source's signals again among the optimised gates."""

from __future__ import annotations

from esterel.ir.circuit.netlist import TRUE, Gate, Label, Wire
from esterel.passes.sequential.editor import Editor, Verdict

NAMED_ROLES = "signal", "emit"  # the first is preferred
ATTEMPTS = 3


def surviving_labels(editor: Editor) -> dict[Wire, Label]:
    """For each wire of a gate that is proved to equal a named wire of the specification, that wire's label."""
    specification = editor.design.specification
    wanted = [
        (specification.wires[2 * index], node.label)
        for role in NAMED_ROLES
        for index, node in enumerate(specification.circuit.nodes)
        if isinstance(node, Gate) and node.label and node.label.role == role
    ]
    labels: dict[Wire, Label] = {}
    for _ in range(ATTEMPTS):
        wires = [2 * node + negated for node in editor.network.gates() for negated in (0, 1)]
        by_value = {editor.values[wire]: wire for wire in wires if editor.values[wire] not in (0, editor.values[TRUE])}
        values = editor.samples.evaluate([wire for wire, _ in wanted])
        # Rare signals look alike in the samples, so the gate that a signal had at first is the best guess.
        matches = [
            named if named >> 1 in editor.network.fanins and editor.values[named] == value else by_value.get(value)
            for (named, _), value in zip(wanted, values, strict=True)
        ]
        refuted = []
        for (named, label), wire in zip(wanted, matches, strict=True):
            if wire is not None and wire not in labels and wire ^ 1 not in labels:
                verdict = editor.equals_specified(wire, named)
                if verdict is Verdict.PROVED:
                    labels[wire] = label
                elif verdict is Verdict.REFUTED:
                    refuted.append((named, label))
        if not refuted:
            break
        wanted = refuted
        editor.refresh()
    return labels
