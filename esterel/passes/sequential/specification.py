"""The circuit as it was given, and what is known about it. Every pass is judged against this."""

from __future__ import annotations

from collections.abc import Sequence

from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Gate, Wire
from esterel.passes.sequential.graph import Conjoin, Graph, disjoin, sum_of_products


class Specification:
    """Inputs, registers and steps keep their wires in `graph`.

    `ports` are the triggers of the steps, then the observed wires. `assumptions` hold for permitted inputs, and
    `invariants` in every reachable state: together they are the *care set*, outside which logic may do anything.
    A part cannot prove the structural exclusions alone: with `structure_is_given`, they are assumptions too.
    """

    def __init__(self, circuit: Circuit, structure_is_given: bool = False) -> None:
        self.circuit = circuit
        self.structure_is_given = structure_is_given
        self.graph = Graph(len(circuit.nodes))
        self.wires: list[Wire] = []  # in the graph, for each wire of the circuit
        for node in circuit.nodes:
            wire = len(self.wires)
            if isinstance(node, Gate):
                wire = sum_of_products(self.graph.conjoin, [[self.wires[part] for part in c] for c in node.cubes])
            self.wires += wire, wire ^ 1
        self.registers = circuit.registers()
        self.nexts = {wire: self.wires[register.next] for wire, register in self.registers.items()}
        steps, inputs = circuit.steps(), circuit.inputs()
        self.tests = [wire for wire, step in steps.items() if step.action.test]
        self.free = [*inputs.values(), *self.tests]
        self.port_wires = [*[step.trigger for step in steps.values()], *circuit.observed()]  # in the circuit
        self.ports = [self.wires[wire] for wire in self.port_wires]
        program = circuit.program
        self.exclusions = [[inputs[signal] for signal in group.signals] for group in program.exclusions]
        self.implications = [(inputs[rule.premise], inputs[rule.conclusion]) for rule in program.implications]
        self.assumptions: list[Wire] = []
        self.invariants: list[Wire] = []

    def assume_relations(self) -> None:
        conjoin = self.graph.conjoin
        self.assumptions += [at_most_one(conjoin, group) for group in self.exclusions]
        self.assumptions += [conjoin([premise, conclusion ^ 1]) ^ 1 for premise, conclusion in self.implications]

    def sources(self) -> list[Wire]:
        return [*self.free, *self.registers]

    def initial_state(self) -> dict[Wire, Wire]:
        return {wire: TRUE if register.initial else FALSE for wire, register in self.registers.items()}


def at_most_one(conjoin: Conjoin, wires: Sequence[Wire]) -> Wire:
    clashes = []
    some = FALSE
    for earlier, wire in zip(wires, wires[1:], strict=False):
        some = disjoin(conjoin, [some, earlier])
        clashes.append(conjoin([some, wire]))
    return disjoin(conjoin, clashes) ^ 1
