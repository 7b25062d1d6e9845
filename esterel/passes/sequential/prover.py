"""A SAT solver that takes logic as wires and `and` gates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import pysolvers
from pysat.solvers import Minisat22

from esterel.ir.circuit.netlist import FALSE, TRUE, Wire
from esterel.passes.sequential.graph import Graph, copy_cone
from esterel.passes.sequential.specification import Specification


class Prover(Graph):
    """Knows the specification's logic, with its sources confined to the care set."""

    def __init__(self, specification: Specification) -> None:
        self._solver = Minisat22(bootstrap_with=[[_literal(TRUE)]])
        self._specified = specification.graph.fanins
        self._sources = specification.sources()
        self._image = {0: FALSE} | {wire >> 1: 2 * n for n, wire in enumerate(self._sources, 1)}
        super().__init__(len(self._image))
        for fact in [*specification.assumptions, *specification.invariants]:
            self._solver.add_clause([_literal(self.specified(fact))])

    def specified(self, wire: Wire) -> Wire:
        """The prover's wire for one of the specification."""
        return copy_cone(self._specified, wire, self._image, self.conjoin)

    def conjoin(self, wires: Iterable[Wire]) -> Wire:
        node = self.nodes
        wire = super().conjoin(wires)
        if node < self.nodes:
            gate, parts = _literal(wire), [_literal(part) for part in self.fanins[node]]
            add_clause = self._solver.add_clause
            for part in parts:
                add_clause([-gate, part])
            add_clause([gate, *[-part for part in parts]])
        return wire

    def can_differ(self, first: Wire, second: Wire, conflicts: int) -> bool | None:
        """None if that is not settled within so many conflicts. After True, `witness` shows how."""
        if first == second:
            return False
        answer = self._is_possible([first, second ^ 1], conflicts)
        return self._is_possible([first ^ 1, second], conflicts) if answer is False else answer

    def witness(self) -> dict[Wire, bool]:
        """The specification's sources in the last solution. It may leave out some that do not matter."""
        model = self._solver.get_model()
        return {wire: literal > 0 for wire, literal in zip(self._sources, model[1:], strict=False)}

    def _is_possible(self, wires: Sequence[Wire], conflicts: int) -> bool | None:
        self._solver.conf_budget(conflicts)
        try:
            answer: bool | None = self._solver.solve_limited([_literal(wire) for wire in wires])
        except pysolvers.error:  # how the library reports Ctrl-C
            raise KeyboardInterrupt from None
        return answer


def _literal(wire: Wire) -> int:
    return -(wire >> 1) - 1 if wire & 1 else (wire >> 1) + 1
