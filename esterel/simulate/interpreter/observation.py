"""What happened inside a program during one instant: for waveforms, coverage and debugging."""

from __future__ import annotations

from typing import Any, NamedTuple

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal, Variable
from esterel.simulate.interpreter.points import Point, walk
from esterel.simulate.interpreter.store import Store


class SignalView(NamedTuple):
    """Present if any incarnation was, with the value of the last such. The status is None if an error left it open."""

    status: bool | None
    value: Any


class Observation:
    """Tables with None for values are ordered sets. An undefined value is None."""

    def __init__(self) -> None:
        self.executed: dict[k.Statement, None] = {}  # the statements that started
        self.branches: dict[tuple[k.Statement, int], None] = {}  # (test, trap or abortion, index in its `children`)
        self.suspended: dict[k.Statement, None] = {}  # the suspensions that froze their body
        self.signals: dict[Signal, SignalView] = {}  # those whose scope was alive at some time in the instant
        self.variables: dict[Variable, Any] = {}  # likewise, with their last values

    def note_instant(self, store: Store) -> None:
        self.variables.update(store.variables)
        for signal, incarnation in store.incarnations:
            if incarnation.status or signal not in self.signals or not self.signals[signal].status:
                self.signals[signal] = SignalView(incarnation.status, incarnation.value)

    def note_rest(self, control: Point) -> None:
        """Adds the data of frozen statements."""
        for point in walk(control):
            if isinstance(point.statement, k.DeclareVariables):
                self.variables.update(zip(point.statement.variables, point.data, strict=True))
            elif isinstance(point.statement, k.DeclareSignals):
                for signal, (_, value) in zip(point.statement.signals, point.data, strict=True):
                    self.signals.setdefault(signal, SignalView(False, value))
