"""The circuit as it was given, what is known about it, and samples of that. Every pass is judged against this."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from random import Random
from typing import NamedTuple

from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Gate, Wire
from esterel.logic.aig import Aig, assign

RUNS = 768  # random runs, which give the first samples
INSTANTS = 16
MOST_SAMPLES = 6000  # past this, new samples overwrite old ones

Signatures = dict[Wire, int]  # for both polarities of a node, one bit for each sample


class Surroundings(NamedTuple):
    """What is known of a data path around the circuit. The keys are the wires of steps. `Timing` explains weights."""

    cares: Mapping[Wire, Wire] = {}  # a trigger matters only while this wire of the circuit is true
    lateness: Mapping[Wire, float] = {}  # the weight of a test's outcome, or the factor on that of a trigger
    independent: Collection[Wire] = ()  # tests that wait for no trigger, so that any gate may read them
    pinned: Collection[Wire] = ()  # registers that must stay as they are


NO_SURROUNDINGS = Surroundings()


class Specification:
    """Inputs, registers and steps keep their wires in `graph`.

    `ports` are the triggers of the steps, then the observed wires. `assumptions` hold for permitted inputs, and
    `invariants` in every reachable state: together they are the *care set*, outside which logic may do anything.
    A part cannot prove the structural exclusions alone: with `structure_is_given`, they are assumptions too.
    """

    def __init__(
        self, circuit: Circuit, structure_is_given: bool = False, surroundings: Surroundings = NO_SURROUNDINGS
    ) -> None:
        self.circuit = circuit
        self.surroundings = surroundings
        self.structure_is_given = structure_is_given
        self.graph = Aig(inputs=len(circuit.nodes) - 1)
        self.wires: list[Wire] = []  # in the graph, for each wire of the circuit
        for node in circuit.nodes:
            wire = len(self.wires)
            if isinstance(node, Gate):
                wire = self.graph.sum_of_products([[self.wires[part] for part in c] for c in node.cubes])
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
        graph = self.graph
        self.assumptions += [graph.at_most_one(group) for group in self.exclusions]
        self.assumptions += [graph.disjoin([premise ^ 1, conclusion]) for premise, conclusion in self.implications]

    def sources(self) -> list[Wire]:
        return [*self.free, *self.registers]

    def initial_state(self) -> dict[Wire, Wire]:
        return {wire: TRUE if register.initial else FALSE for wire, register in self.registers.items()}


class Samples:
    """Starts with the ends of random runs, and learns each point where a guess made from it was wrong."""

    def __init__(self, specification: Specification, random: Random) -> None:
        self._specification = specification
        self._random = random
        self._count = RUNS
        self.values: Signatures = {FALSE: 0, TRUE: (1 << RUNS) - 1}
        self._run()

    def add(self, point: Mapping[Wire, bool]) -> None:
        values = self.values
        bit = 1 << self._count % MOST_SAMPLES
        self._count += 1
        values[TRUE] |= bit
        for wire in self._specification.sources():
            holds = wire ^ (not point.get(wire))
            values[holds] |= bit
            values[holds ^ 1] &= ~bit

    def evaluate(self, wires: list[Wire]) -> list[int]:
        """The values of wires of the specification."""
        graph = self._specification.graph
        graph.simulate(graph.gates_behind(wires), self.values)
        return [self.values[wire] for wire in wires]

    def _run(self) -> None:
        """Some runs stop early, and any that would leave the care set stays where it is."""
        specification, values = self._specification, self.values
        order = specification.graph.gates_behind(specification.nexts.values())
        for wire, constant in specification.initial_state().items():
            assign(values, wire, values[constant])
        self._draw_inputs()
        first_of_each_group = sum(1 << run for run in range(0, RUNS, INSTANTS))
        for instant in range(INSTANTS):
            specification.graph.simulate(order, values)
            before = {wire: values[wire] for wire in specification.nexts}
            after = {wire: values[following] for wire, following in specification.nexts.items()}
            for wire, value in after.items():
                assign(values, wire, value)
            stopped = (2 << instant // 2) - 1  # in each group of runs, one more stops every second instant
            moving = values[TRUE] & ~(first_of_each_group * stopped)
            for holds in self.evaluate(specification.assumptions):
                moving &= holds
            for wire, value in after.items():
                assign(values, wire, value & moving | before[wire] & ~moving)
            self._draw_inputs()

    def _draw_inputs(self) -> None:
        """In half of the runs inputs are rare, so that a reset does not keep the program in its first states."""
        specification, draw = self._specification, self._random.getrandbits
        busy = (1 << RUNS // 2) - 1
        drawn = {wire: draw(RUNS) & (draw(RUNS) & draw(RUNS) | busy) for wire in specification.free}
        premises = defaultdict(list)
        for premise, conclusion in specification.implications:  # from here on, inputs are made to obey the relations
            drawn[conclusion] |= drawn[premise]
            premises[conclusion].append(premise)
        for group in specification.exclusions:
            taken = 0
            for wire in self._random.sample(group, len(group)):
                drawn[wire] &= ~taken
                taken |= drawn[wire]
        unchecked = list(premises)
        while unchecked:
            conclusion = unchecked.pop()
            for premise in premises[conclusion]:
                if drawn[premise] & ~drawn[conclusion]:
                    drawn[premise] &= drawn[conclusion]
                    unchecked.append(premise)
        for wire, value in drawn.items():
            assign(self.values, wire, value)
