"""Looks for signs that a proof holds only because the assumptions, or errors, leave too little to happen."""

from __future__ import annotations

from collections.abc import Mapping

from esterel.diagnostics import Diagnostic
from esterel.formal.effort import Effort
from esterel.logic import words
from esterel.logic.aig import TRUE, Literal
from esterel.source import Place
from esterel.verify.parts import Duty
from esterel.verify.product import Rig
from esterel.verify.results import counted
from esterel.verify.scheduler import Question, Verdict, decide

LENGTHS = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256)


def vacuity_warnings(rig: Rig, triggers: Mapping[str, Literal], effort: Effort) -> list[Diagnostic]:
    """`triggers` are the signals that properties wait for, by name."""
    program = rig.parts[0].program
    assumption = next((part.program for part in rig.parts if part.duty is Duty.ASSUMPTION), None)
    groups: list[list[tuple[Literal, str, Place]]] = []  # only the first finding of each is reported
    if assumption:
        messages = [f"no run of {counted(length, 'instant')} meets the assumptions" for length in LENGTHS]
        groups.append([(*pair, assumption.place) for pair in zip(_lasting(rig), messages, strict=True)])
    for signal in program.inputs if assumption or program.implications else ():
        message = f"the {'assumptions' if assumption else 'relations'} never allow the input {signal.name}"
        groups.append([(rig.environment.presence[signal.name], message, signal.place)])
    groups += [[(literal, f"{name} is never present", program.place)] for name, literal in triggers.items()]
    questions = [Question(literal, None) for group in groups for literal, _, _ in group]
    answers = iter(decide(rig, questions, Effort(seconds=min(effort.seconds, effort.vacuity_seconds))))
    warnings = []
    for group in groups:
        found = [(message, place) for _, message, place in group if next(answers).verdict is Verdict.PROVED]
        for message, place in found[:1]:
            warnings.append(Diagnostic("vacuous", f"the proof may be vacuous: {message}", place, severity="warning"))
        if assumption and len(found) == len(LENGTHS):
            break
    return warnings


def shielded_by_errors(name: str, place: Place) -> Diagnostic:
    message = f"the proof of `{name}` may be vacuous: the runs that could break it end in a run-time error"
    return Diagnostic("vacuous", message, place, notes=("help: leave out --no-checks to see it",), severity="warning")


def _lasting(rig: Rig) -> list[Literal]:
    aig, width = rig.aig, LENGTHS[-1].bit_length() - 1
    clock = [aig.latch() for _ in range(width)]
    for latch, bit in zip(clock, words.add(aig, clock, words.constant(0, width), TRUE), strict=True):
        aig.connect(latch, bit)
    return [words.equal(aig, clock, words.constant(length - 1, width)) for length in LENGTHS]
