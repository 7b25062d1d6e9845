"""Run-time errors as questions."""

from __future__ import annotations

from collections.abc import Hashable

from esterel.ir.kernel.data import Failure
from esterel.ir.operators import Fault
from esterel.logic.aig import FALSE, Literal
from esterel.verify.product import Rig
from esterel.verify.replay import Run
from esterel.verify.scheduler import Question


def identity(failure: Failure) -> Hashable:
    """What all engines agree on. Which emission is the second, or which test of a cycle waits, they may not."""
    if failure.fault is Fault.CAUSALITY:
        return failure.fault
    return failure.fault, failure.subject if failure.fault is Fault.EMITTED_TWICE else failure.place[:3]


def possible_errors(rig: Rig) -> list[Failure]:
    """One of each identity, in the order of the text."""
    errors = sorted(rig.errors(), key=lambda failure: (failure.place.source.name, failure.place.start))
    firsts: dict[Hashable, Failure] = {}
    return [failure for failure in errors if firsts.setdefault(identity(failure), failure) is failure]


def error_question(rig: Rig, failure: Failure) -> Question:
    wanted = identity(failure)

    def seen(run: Run) -> int | None:
        last = run.outcomes[-1] if run.failure else ()
        return len(run.steps) if any(isinstance(one, Failure) and identity(one) == wanted for one in last) else None

    def others() -> Literal:
        return rig.reporting(lambda other: identity(other) != wanted)

    event = rig.reporting(lambda other: identity(other) == wanted)
    if failure.fault is Fault.CAUSALITY:  # a reaction gives up only when it has done all that it can
        return Question(event, seen, spoiler=others, shares=True)
    return Question(
        event, seen, spoiler=lambda: FALSE, rival=others, shares=True, minor=failure.fault is not Fault.ASSERTION
    )
