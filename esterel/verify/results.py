"""What users get back: as objects, as text and as JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress

from esterel.diagnostics import Diagnostic, UsageError, alternatives
from esterel.formal.product import Product
from esterel.formal.scheduler import Answer, Scheduler, Verdict
from esterel.ir.types import Scalar
from esterel.passes.causality.deadlock import script_lines
from esterel.simulate.engine import ReactionError, describe
from esterel.simulate.host import HostCrash, HostTimeout
from esterel.simulate.interface import Interface
from esterel.simulate.interpreter import Interpreter
from esterel.source import Place
from esterel.support.record import record
from esterel.support.recursion import deep_recursion
from esterel.verify.coverage import Point
from esterel.verify.hosts import restart
from esterel.verify.project import Part
from esterel.verify.replay import Replayed, admitted

WIDTH = 100
MAX_WAVEFORM_INSTANTS = 1_000_000


class Result:
    """The verdict on one property.

    `steps` and `script` are the run that refutes it. If it is undecided, they are a run that would, were the values
    that it `depends_on` suitable, as any `constants` are; or else no run of `depth` instants or fewer refutes it.
    For liveness, the steps from position `loop` on can be repeated for ever.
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
        self.steps = answer.steps
        self.loop = answer.loop
        self._lines = script_lines(subject.program, answer.steps or [], answer.loop)
        self.script = "".join([f"{line}\n" for line in self._lines]) or None
        self.reason = explanation(answer)
        self._subject = subject

    @deep_recursion
    def vcd(self) -> str:
        """The waveform of the steps, with local signals."""
        from esterel.simulate.waveform import Waveform

        if len(self.steps or ()) > MAX_WAVEFORM_INSTANTS:
            raise UsageError(f"the run is too long for a waveform, whose limit is {MAX_WAVEFORM_INSTANTS:,} instants")
        program, host, *_ = self._subject
        restart(host)
        interface, interpreter = Interface(program, host), Interpreter(program, host=host)
        waveform, interpreter.observing = Waveform(interface, with_locals=True), True
        for step in self.steps or ():
            with suppress(ReactionError, HostCrash):
                step = admitted(self._subject, step) or step
                interpreter.react(*step)
            waveform.add_instant(step.inputs, {}, interpreter.observation)
        return waveform.finish()

    def as_json(self) -> dict[str, object]:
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
            "loop": self.loop,
            "script": self.script,
        }

    def __str__(self) -> str:
        lines = [f"{self.verdict}: {self.name}" + (f" ({self.place})" if self.place else "")]
        if self.reason:
            lines.append(f"  {self.reason}")
        return "\n".join(lines + [f"    {line}" for line in self._lines])

    def __repr__(self) -> str:
        return f"<{self.verdict}: {self.name}>"


def explanation(answer: Answer) -> str:
    if answer.verdict is Verdict.PROVED:
        return ""
    if not answer.steps:
        searched = f"no run of up to {counted(answer.depth, 'instant')} is a counterexample, but "
        return f"{searched if answer.depth else ''}no proof was found in time"
    when = f"instant {len(answer.steps)} of this script" if answer.loop is None else "this script, which ends in a loop"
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


def point_as_json(point: Point) -> dict[str, object]:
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

    def as_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict.value,
            "properties": [result.as_json() for result in self.results],
            "warnings": [warning.message for warning in self.warnings],
            "notes": list(self.notes),
            "dead": list(map(point_as_json, self.dead)),
            "doubtful": list(map(point_as_json, self.doubtful)),
        }

    def __str__(self) -> str:
        return self.text()

    def text(self, shown: Container[Result] = ()) -> str:
        """Without the results already `shown`. Errors that cannot happen take one line, if all were looked for."""
        errors = [result for result in self.results if result.kind == "error"]
        safe = {result for result in errors if self.checks and result.verdict is Verdict.PROVED}
        lines = [str(result) for result in self.results if result not in safe and result not in shown]
        if safe:
            lines.append("proved: no run-time error" if len(safe) == len(errors) else "proved: no other run-time error")
        lines += [f"dead: {point}" for point in self.dead] + [f"perhaps dead: {point}" for point in self.doubtful]
        return "\n".join(lines + [textwrap.fill(f"note: {note}", WIDTH, subsequent_indent="  ") for note in self.notes])


def host_results(crashed: Replayed | None, subject: Part) -> list[Result]:
    """A host that exits or crashes in a replay refutes a property of its own. One that hangs leaves it undecided."""
    if not crashed or not crashed.crash:
        return []
    cause = crashed.crash.diagnostics[0]
    verdict = Verdict.UNDECIDED if isinstance(crashed.crash, HostTimeout) else Verdict.REFUTED
    answer = Answer(verdict, "interpreter", steps=crashed.steps)
    result = Result("host", "the host's code returns", answer, subject, cause.place)
    result.reason = f"{cause.message}, in instant {len(crashed.steps)} of this script:"
    return [result]


def engine_warnings(scheduler: Scheduler) -> list[Diagnostic]:
    """If the only engine has failed, that is an error."""
    messages = [f"the engine {name} has failed: {cause}" for name, cause in scheduler.failures.items()]
    if messages and len(scheduler.effort.parallel) == 1:
        raise UsageError(messages[0])
    place = scheduler.product.components[0].program.place
    return [Diagnostic("engine", message, place, severity="warning") for message in messages]


def constant_notes(product: Product) -> list[str]:
    values = _equations((item.name, value) for one in product.components for item, value in one.constants.items())
    return [f"the verdicts are for the host's constants {values}"] if values else []


def _equations(constants: Iterable[tuple[str, Scalar]]) -> str:
    return ", ".join(dict.fromkeys(f"{name} = {str(value).lower()}" for name, value in constants))
