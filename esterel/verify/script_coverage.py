"""Measures the coverage of the user's own scripts."""

from __future__ import annotations

from typing import Any

from esterel.diagnostics import UsageError
from esterel.ir.kernel.terms import Program, Statement
from esterel.ir.stimulus import Stimulus
from esterel.simulate.host import Host
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.machine import Machine
from esterel.simulate.script import parse_script
from esterel.source import Place
from esterel.verify.coverage import Point, coverage_points, tally


class Meter:
    """Watches a machine that runs on the interpreter. An instant that ends in an error covers nothing."""

    def __init__(self, machine: Machine) -> None:
        if not isinstance(machine.engine, Interpreter):
            raise UsageError(f"coverage needs the interpreter, not the engine {machine.engine_name}")
        self._interpreter = machine.engine
        self._interpreter.observing = True
        self._points = coverage_points(machine.program)
        self._started: set[Statement] = set()

    def reset(self) -> None:
        """Coverage adds up over resets."""

    def reaction(self, step: Stimulus, outputs: dict[str, Any] | None, place: Place) -> None:
        if outputs is not None:
            self.note_instant()

    def note_instant(self) -> None:
        self._started.update(self._interpreter.observation.executed)

    @property
    def covered(self) -> list[Point]:
        return [point for point in self._points if not self._started.isdisjoint(point.statements)]

    @property
    def missed(self) -> list[Point]:
        return [point for point in self._points if self._started.isdisjoint(point.statements)]

    def __str__(self) -> str:
        lines = [f"not covered: {point}" for point in self.missed]
        return "\n".join([*lines, f"covered: {tally(self._points, set(self.covered))}"])


def measure(program: Program, script: str, host: Host) -> Meter:
    machine = Machine(program, "interpreter", host=host)
    meter = Meter(machine)
    for episode in parse_script(script, program, host=host):
        machine.reset()
        for step in episode:
            machine.step(*step)
            meter.note_instant()
    return meter
