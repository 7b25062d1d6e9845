"""The ports of the flat control circuit, which BLIF and AIGER share."""

from __future__ import annotations

import re
from typing import NamedTuple

from esterel.ir.circuit.netlist import Circuit, Label, Wire
from esterel.support.version import VERSION


class Names:
    """Hands out names that are unique, and safe in a line of blank-separated words."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        name = stem = re.sub(r"[^A-Za-z0-9_\[\]]", "_", wanted)
        while name in self._taken:
            self._taken[stem] += 1
            name = f"{stem}_{self._taken[stem]}"
        self._taken[name] = 1
        return name

    def for_register(self, label: Label | None) -> str:
        if label and label.role == "pause":
            return self.fresh(f"pause_line{label.place.line}")
        return self.fresh(label.name if label and label.name else "state")


class ControlPorts(NamedTuple):
    inputs: dict[str, Wire]
    outputs: dict[str, Wire]
    names: Names


def control_ports(circuit: Circuit) -> ControlPorts:
    """The signals as declared, then the steps in order. Only a name that we make up can get a suffix."""
    program, names = circuit.program, Names()
    own = {signal: names.fresh(signal.name) for signal in program.interface}
    received = circuit.inputs()
    inputs = {own[signal]: received[signal] for signal in program.interface if signal in received}
    outputs = {names.fresh(f"{s.name}_out") if s.is_input else own[s]: circuit.outputs[s] for s in program.outputs}
    for number, (wire, step) in enumerate(circuit.steps().items()):
        stem = f"{'test' if step.action.test else 'action'}{number}_line{step.action.place.line}"
        outputs[names.fresh(stem)] = step.trigger
        if step.action.test:
            inputs[names.fresh(f"{stem}_holds")] = wire
    return ControlPorts(inputs, outputs, names)


def heading(circuit: Circuit) -> str:
    return f"Module {circuit.program.name}, compiled by esterel {VERSION}."
