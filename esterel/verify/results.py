"""What users get back: as objects, as text and as JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from esterel.diagnostics import Diagnostic, Undecided, alternatives
from esterel.ir.kernel.terms import Program
from esterel.ir.stimulus import Stimulus, format_script
from esterel.logic.aig import TooLarge
from esterel.simulate.engine import ReactionError, describe
from esterel.simulate.interface import Interface
from esterel.simulate.interpreter import Interpreter
from esterel.source import Place
from esterel.support.record import record
from esterel.verify.coverage import Point
from esterel.verify.hosts import restart
from esterel.verify.parts import Part
from esterel.verify.product import MAX_NODES, Rig
from esterel.verify.replay import admitted
from esterel.verify.scheduler import Answer, Verdict

INSTANTS_ON_THEIR_OWN_LINES = 24
WIDTH = 100


class Result:
    """The verdict on one property.

    `steps` and `script` are the run that refutes it. If it is undecided, they are a run that would, were the values
    that it `depends_on` suitable, as any `constants` are; or else no run of `depth` instants or fewer refutes it.
    """

    def __init__(self, kind: str, name: str, answer: Answer, subject: Part, place: Place | None = None) -> None:
        self.kind = kind
        self.name = name
        self.place = place
        self.verdict = answer.verdict
        self.engine = answer.engine
        self.depth = answer.depth
        self.depends_on = list(answer.depends_on)
        self.constants = dict(answer.constants)
        self.steps: list[Stimulus] | None = answer.steps
        self.script = format_script(subject.program, [answer.steps]) if answer.steps else None
        self.reason = explanation(answer)
        self._subject = subject

    def vcd(self) -> str:
        """The waveform of the steps, with local signals."""
        from esterel.simulate.waveform import Waveform

        program, host, _ = self._subject
        restart(host)
        interface, interpreter = Interface(program, host), Interpreter(program, host=host)
        waveform, interpreter.observing = Waveform(interface, with_locals=True), True
        for step in filter(None, [admitted(self._subject, step) for step in self.steps or ()]):
            with suppress(ReactionError):
                interpreter.react(*step)
            waveform.add_instant(step.inputs, {}, interpreter.observation)
        return waveform.finish()

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "name": self.name,
            "place": str(self.place) if self.place else None,
            "verdict": self.verdict.value,
            "reason": self.reason or None,
            "engine": self.engine or None,
            "depth": self.depth if self.verdict is Verdict.UNDECIDED else None,
            "depends_on": self.depends_on,
            "constants": self.constants,
            "instants": len(self.steps) if self.steps else None,
            "script": self.script,
        }

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {self.name}" + (f" ({self.place})" if self.place else "")]
        if self.reason:
            lines.append(f"  {self.reason}")
        return "\n".join(lines + [f"    {line}" for line in compact(self.script or "")])

    def __repr__(self) -> str:
        return f"<{self.verdict}: {self.name}>"


def compact(script: str) -> list[str]:
    """The lines of a script, with several instants on each if it is long."""
    commands = script.split("\n")[:-1]
    if len(commands) <= INSTANTS_ON_THEIR_OWN_LINES:
        return commands
    lines = commands[:1]
    for command in commands[1:]:
        if len(lines[-1]) + len(command) >= WIDTH:
            lines.append(command)
        else:
            lines[-1] += f" {command}"
    return lines


def explanation(answer: Answer) -> str:
    if answer.verdict is Verdict.PROVED:
        return ""
    if not answer.steps:
        searched = f"no run of up to {counted(answer.depth, 'instant')} is a counterexample, but "
        return f"{searched if answer.depth else ''}no proof was found in time"
    when = f"instant {len(answer.steps)} of this script"
    if answer.verdict is Verdict.REFUTED:
        return f"it fails in {when}:"
    if answer.constants:
        return f"it fails in {when}, if the host has the constants {_equations(answer.constants.items())}:"
    if answer.depends_on:
        return f"it may fail in {when}, depending on {alternatives(list(answer.depends_on), 'and')}:"
    if failure := answer.hidden_by:
        return f"it may fail in {when}, but another error comes first ({describe(failure)}, at {failure.place}):"
    return f"the circuit fails in {when}, but the interpreter does not:"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def exit_status(verdicts: Iterable[Verdict]) -> int:
    found = set(verdicts)
    return 1 if Verdict.REFUTED in found else 3 if Verdict.UNDECIDED in found else 0


def point_as_json(point: Point) -> dict[str, Any]:
    instances = [{"label": one.label, "place": str(one.place)} for one in point.place.instances()][::-1]
    return {"kind": point.kind, "description": point.description, "place": str(point.place), "instances": instances}


@record
class Report:
    """`dead` and `doubtful` are the points and signals that no run reaches, and those that were not settled."""

    results: list[Result]
    warnings: Sequence[Diagnostic] = ()
    notes: Sequence[str] = ()
    dead: Sequence[Point] = ()
    doubtful: Sequence[Point] = ()
    checks: bool = True  # was every run-time error looked for?

    @property
    def status(self) -> int:
        """As the command exits: 0 if all is proved, 1 if something is refuted, and otherwise 3."""
        return exit_status(result.verdict for result in self.results)

    @property
    def verdict(self) -> Verdict:
        return {0: Verdict.PROVED, 1: Verdict.REFUTED, 3: Verdict.UNDECIDED}[self.status]

    @property
    def counterexample(self) -> Result | None:
        """The first property that is refuted."""
        return next((result for result in self.results if result.verdict is Verdict.REFUTED), None)

    def __bool__(self) -> bool:
        """So that `assert design.verify(...)` means what it seems to."""
        return self.status == 0

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "properties": [result.as_json() for result in self.results],
            "warnings": [warning.message for warning in self.warnings],
            "notes": list(self.notes),
            "dead": list(map(point_as_json, self.dead)),
            "doubtful": list(map(point_as_json, self.doubtful)),
        }

    def __str__(self) -> str:
        """Run-time errors that cannot happen take one line together, if all were looked for."""
        errors = [result for result in self.results if result.kind == "error"]
        safe = {result for result in errors if self.checks and result.verdict is Verdict.PROVED}
        lines = [str(result) for result in self.results if result not in safe]
        if safe:
            lines.append("proved: no run-time error" if len(safe) == len(errors) else "proved: no other run-time error")
        lines += [f"dead: {point}" for point in self.dead] + [f"perhaps dead: {point}" for point in self.doubtful]
        return "\n".join(lines + [textwrap.fill(f"note: {note}", WIDTH, subsequent_indent="  ") for note in self.notes])


def constant_notes(rig: Rig) -> list[str]:
    values = _equations((constant.name, value) for known in rig.constants for constant, value in known.items())
    return [f"the verdicts are for the host's constants {values}"] if values else []


def _equations(constants: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(dict.fromkeys(f"{name} = {str(value).lower()}" for name, value in constants))


@contextmanager
def within_limits(program: Program) -> Iterator[None]:
    try:
        yield
    except TooLarge:
        message = f"undecided: at the level of bits, the program has more than the limit of {MAX_NODES:,} gates"
        raise Undecided(Diagnostic("limit", message, program.place, notes=("help: try smaller arrays",))) from None
