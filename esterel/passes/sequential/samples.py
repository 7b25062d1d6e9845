"""Points of the care set, as one bit each in a long integer for every source."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from random import Random

from esterel.ir.circuit.netlist import FALSE, TRUE, Wire
from esterel.passes.sequential.graph import Values, assign, cone, simulate
from esterel.passes.sequential.specification import Specification

RUNS = 768
INSTANTS = 16
MOST_SAMPLES = 6000  # past this, new samples overwrite old ones


class Samples:
    """Starts with the ends of random runs, and learns each point where a guess made from it was wrong."""

    def __init__(self, specification: Specification, random: Random) -> None:
        self._specification = specification
        self._random = random
        self._count = RUNS
        self.values: Values = {FALSE: 0, TRUE: (1 << RUNS) - 1}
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
        fanins = self._specification.graph.fanins
        simulate(fanins, cone(fanins, wires), self.values)
        return [self.values[wire] for wire in wires]

    def _run(self) -> None:
        """Some runs stop early, and any that would leave the care set stays where it is."""
        specification, values = self._specification, self.values
        fanins = specification.graph.fanins
        order = cone(fanins, specification.nexts.values())
        for wire, constant in specification.initial_state().items():
            assign(values, wire, values[constant])
        self._draw_inputs()
        every_group = sum(1 << run for run in range(0, RUNS, INSTANTS))
        for instant in range(INSTANTS):
            simulate(fanins, order, values)
            before = {wire: values[wire] for wire in specification.nexts}
            after = {wire: values[following] for wire, following in specification.nexts.items()}
            for wire, value in after.items():
                assign(values, wire, value)
            moving = values[TRUE] & ~(every_group * ((2 << instant // 2) - 1))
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
        for premise, conclusion in specification.implications:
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
