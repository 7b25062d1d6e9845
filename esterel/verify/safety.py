"""What the compiler itself asks of the engines. The budgets count work, so the answers are the same on every run."""

from __future__ import annotations

from typing import Literal

from esterel.diagnostics import Diagnostic, ProgramError, Undecided
from esterel.formal.effort import FIRST_TURNS, Effort
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Fault
from esterel.ir.stimulus import Stimulus, format_script
from esterel.logic.aig import TooLarge
from esterel.simulate.engine import ReactionError, describe
from esterel.simulate.interpreter import Interpreter
from esterel.verify.errors import error_question, possible_errors
from esterel.verify.hosts import StandIn
from esterel.verify.parts import Part
from esterel.verify.product import Rig
from esterel.verify.results import compact
from esterel.verify.scheduler import Verdict, decide

LATER_TURNS = (
    ("relations", 2_000_000),
    ("simulation", 2_500_000),
    ("pdr", 3_000_000),
    ("bdd", 5_000_000),
    ("bmc", 3_000_000),
    ("induction", 3_000_000),
)
FOR_CAUSALITY = Effort(FIRST_TURNS + LATER_TURNS, racers=())
FOR_WARNINGS = Effort((("bmc", 60_000), ("simulation", 60_000)), racers=(), shrinking=30_000, traces=20)
MAX_NODES_FOR_WARNINGS = 100_000
MAX_WARNINGS = 20


def settle_causality(program: Program, doubt: Undecided) -> Literal["assume"]:
    """For a program whose causality the control alone has left in `doubt`: how to build it, once data settle that.

    Raises ProgramError if some run is not constructive, and the doubt itself if it remains.
    """
    try:
        rig = Rig([Part(program, StandIn())], "0")
        cycles = [failure for failure in possible_errors(rig) if failure.fault is Fault.CAUSALITY]
        answers = decide(rig, [error_question(rig, failure) for failure in cycles], FOR_CAUSALITY)
    except (TooLarge, ProgramError):
        raise doubt from None
    for answer in answers:
        if answer.verdict is Verdict.REFUTED and answer.steps:
            raise _deadlock(program, answer.steps, doubt) from None
        if answer.verdict is Verdict.UNDECIDED:
            first = doubt.diagnostics[0]
            cause = f"that depends on {', '.join(answer.depends_on)}" if answer.depends_on else "the budget ran out"
            note = f"note: following the values of data did not settle it: {cause}"
            raise Undecided(first._replace(notes=(note, *first.notes))) from None
    return "assume"


def _deadlock(program: Program, steps: list[Stimulus], doubt: Undecided) -> ProgramError:
    interpreter = Interpreter(program, host=StandIn())
    try:
        for step in steps:
            interpreter.react(*step)
    except ReactionError as error:
        (stuck,), names = error.diagnostics, error.failure.subject
        message = (
            f"the program is not constructive: {names} {'wait for each other' if ',' in names else 'waits for itself'}"
        )
        (_, label), *related = stuck.related
        notes = _script_note(program, steps), doubt.diagnostics[0].notes[-1]
        return ProgramError(Diagnostic("causality", message, stuck.place, label, tuple(related), notes))
    raise AssertionError("a run that has been replayed must replay again")


def reachable_errors(program: Program) -> list[Diagnostic]:
    """A warning for each run-time error that a short search shows to happen, whatever the host does."""
    try:
        rig = Rig([Part(program, StandIn())], "0", limit=MAX_NODES_FOR_WARNINGS)
        failures = [failure for failure in possible_errors(rig) if failure.fault is not Fault.CAUSALITY]
        answers = decide(rig, [error_question(rig, failure) for failure in failures], FOR_WARNINGS)
    except (TooLarge, ProgramError):
        return []
    warnings = []
    for answer in answers:
        if answer.run and answer.steps and (failure := answer.run.failure):
            notes = (_script_note(program, answer.steps),)
            warnings.append(Diagnostic("runtime", describe(failure), failure.place, notes=notes, severity="warning"))
    return warnings[:MAX_WARNINGS]


def _script_note(program: Program, steps: list[Stimulus]) -> str:
    script = "\n".join(compact(format_script(program, [steps])))
    return f"note: that happens in instant {len(steps)} of this script:\n{script}"
