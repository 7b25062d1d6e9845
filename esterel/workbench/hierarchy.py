"""The tree of a program's instances."""

from __future__ import annotations

from collections import Counter
from itertools import product
from typing import NamedTuple

from esterel.elaborate.entries import SignalEntry
from esterel.elaborate.scope import Ports
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Role, Signal, Variable
from esterel.source import Instance, Place


class Port(NamedTuple):
    """A signal as a module declares it, and the one that it stands for. Each element of an array is a port."""

    name: str
    role: Role
    signal: Signal


class Part:
    """The main module or one instance, with what it declares."""

    def __init__(self, module: str, place: Place, parent: Part | None, ports: list[Port]) -> None:
        self.module = module
        self.label = module  # unlike those of its siblings
        self.place = place  # of its `run`
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.ports = ports
        self.children: list[Part] = []
        self.signals: list[Signal] = []
        self.variables: list[Variable] = []


def parts_of(program: k.Program, formals: Ports) -> dict[Instance | None, Part]:
    """Each before its children, in the order of the text. `formals` is what the linker filled."""
    interface = [Port(signal.name, signal.role, signal) for signal in program.interface]
    parts: dict[Instance | None, Part] = {None: Part(program.name, program.place, None, interface)}
    copies = Counter((instance.place.instance, instance.label) for instance in program.instances)
    seen: Counter[tuple[Instance | None, str]] = Counter()
    for instance in program.instances:
        parent, key = parts[instance.place.instance], (instance.place.instance, instance.label)
        part = parts[instance] = Part(instance.module, instance.place, parent, _ports(formals[instance]))
        seen[key] += 1
        part.label = instance.label + f" #{seen[key]}" * (copies[key] > 1)
        parent.children.append(part)
    for statement in k.statements(program.body):
        part = parts[statement.place.instance]
        if isinstance(statement, k.DeclareSignals):
            part.signals += [signal for signal in statement.signals if not signal.hidden]
        elif isinstance(statement, k.DeclareVariables):
            part.variables += [variable for variable in statement.variables if not variable.hidden]
    return parts


def _ports(formals: dict[str, SignalEntry]) -> list[Port]:
    """A signal that is bound to `tick` has no wire, and makes no port."""
    return [
        Port(name + "".join([f"[{index}]" for index in indices]), entry.role, wire.signal)
        for name, entry in formals.items()
        for indices, wire in zip(product(*map(range, entry.dimensions)), entry.wires, strict=False)
    ]
