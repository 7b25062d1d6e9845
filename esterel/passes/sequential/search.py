"""Repeats resubstitution towards a goal, and keeps the best design that it meets."""

from __future__ import annotations

from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.resubstitution import resubstitute
from esterel.passes.sequential.timing import Aim

EFFORT_PER_VISIT = 1000  # with less, moves that gain nothing are not worth their proofs
UPHILL = 0.1
TIGHTENING = 0.75
STRICT = Aim(bound=4, price=20, urgency=0.7)  # no sink needs to be lighter than one look-up table


def visit_all(editor: Editor, backwards: bool = True, uphill: float = 0) -> None:
    gates = editor.network.gates()
    greedy = editor.effort.left < EFFORT_PER_VISIT * len(gates)
    resubstitute(editor, gates[::-1] if backwards else gates, uphill, greedy)
    editor.design.remove_unobserved_latches()


def simplify(editor: Editor, rounds: int) -> None:
    """Stops early when a round gains nothing."""
    for number in range(rounds):
        before = editor.cost()
        visit_all(editor, backwards=number % 2 == 0)
        if editor.cost() >= before:
            return


def anneal(editor: Editor, patience: int) -> None:
    """Lets the logic grow a little and shrinks it again, until that has failed so many times in a row."""
    best, least, failures = editor.design.snapshot(), editor.cost(), 0
    while failures < patience and editor.effort.left:
        visit_all(editor, backwards=failures % 2 == 0, uphill=UPHILL)
        simplify(editor, 3)
        cost = editor.cost()
        failures = 0 if cost < least - 0.5 else failures + 1
        if cost <= least:
            best, least = editor.design.snapshot(), cost
        elif cost > least * 1.02 + 1:
            editor.restore(best)
    editor.restore(best)


def tighten(editor: Editor, factor: float = TIGHTENING) -> float:
    """Sets a strict bound at this factor of the heaviest sink's weight, and returns that weight."""
    editor.timing.forget()
    heaviest = editor.timing.heaviest()
    editor.timing.aim = STRICT._replace(bound=max(STRICT.bound, heaviest * factor))
    return heaviest


def shorten_paths(editor: Editor, patience: int) -> None:
    """Lowers the timing bound as far as it will go, and leaves it there for the passes that follow."""
    timing = editor.timing
    best, lightest, failures = editor.design.snapshot(), tighten(editor), 0
    while failures < patience and lightest > STRICT.bound and editor.effort.left:
        visit_all(editor, backwards=failures % 2 == 0)
        timing.forget()
        failures += 1
        if timing.heaviest() < lightest * 0.97:
            best, lightest, failures = editor.design.snapshot(), tighten(editor), 0
    editor.restore(best)
    tighten(editor, factor=1)
