"""What the passes share while they work on one circuit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from esterel.ir.circuit.netlist import Circuit, Wire
from esterel.passes.sequential.design import Design
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.effort import Effort
from esterel.passes.sequential.export import literals, to_circuit, two_level_covers
from esterel.passes.sequential.labels import surviving_labels
from esterel.passes.sequential.proof import keep_inductive
from esterel.passes.sequential.shallow import shallow_covers
from esterel.passes.sequential.specification import Specification
from esterel.passes.sequential.timing import Aim

if TYPE_CHECKING:
    from esterel.passes.sequential.states import StateSpace

LITERALS_FOR_FEWER_LEVELS = 1.6  # times those of the smallest grouping


class Session:
    def __init__(self, specification: Specification, effort: Effort, aim: Aim) -> None:
        self.specification = specification
        self.design = Design(self.specification)
        self.effort = effort
        self._aim = aim
        self.space: StateSpace | None = None
        self._editor: Editor | None = None

    @property
    def editor(self) -> Editor:
        self._editor = self._editor or Editor(self.design, self.effort, self._aim)
        return self._editor

    def refresh(self) -> None:
        """After a change to the design that the editor did not make."""
        if self._editor:
            self._editor.refresh()

    def learn(self, invariants: list[Wire]) -> None:
        self.specification.invariants = invariants
        keep_inductive(self.specification, self.effort)
        self._editor = None  # its samples may lie outside the new care set

    def draft(self) -> Circuit:
        """The design as it stands. Asking for it has no effect on the result."""
        return to_circuit(self.design, two_level_covers(self.design.network, ()), {})

    def result(self, shallow: bool, keep_signals: bool) -> Circuit:
        network = self.design.network
        labels = surviving_labels(self.editor)
        signals = {wire >> 1 for wire, label in labels.items() if keep_signals and label.role == "signal"}
        covers = two_level_covers(network, signals)
        if shallow and (found := shallow_covers(network, LITERALS_FOR_FEWER_LEVELS * literals(covers))):
            return to_circuit(self.design, found[0], labels, unshared=found[1])
        return to_circuit(self.design, covers, labels)
