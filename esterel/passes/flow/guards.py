"""Lets one test of a whole word skip a thread that has nothing to react to."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from esterel.ir.flow.steps import Branch, Step, Switch, Var, Wake

MIN_DECISIONS = 3  # that a guard must save
MAX_DECISIONS = 32  # on one idle path
MAX_STATES = 256


class Guard(NamedTuple):
    wake: Wake
    edges: set[tuple[Step, int]]  # the decisions that it skips, with their idle sides


class _Idle(NamedTuple):
    """Where control goes while all these signals are absent."""

    end: Step
    signals: tuple[Var, ...]
    edges: list[tuple[Step, int]]


def find_guard(step: Step, meeting: Step) -> Guard | None:
    """For a decision whose paths meet again at `meeting`."""
    paths, state = [_idle(step, meeting, None, 0)], None
    switch = paths[0].end
    if isinstance(switch, Switch) and switch is not meeting and switch.var.size <= MAX_STATES:
        paths, state = [_idle(step, meeting, switch.var, value) for value in range(switch.var.size)], switch.var
    rest = Counter(path.end for path in paths).most_common(1)[0][0]
    edges = {edge for path in paths if path.end is rest for edge in path.edges}
    if len(edges) < MIN_DECISIONS:
        return None
    return Guard(Wake((step, rest), state, tuple(path.signals if path.end is rest else None for path in paths)), edges)


def _idle(step: Step, meeting: Step, state: Var | None, value: int) -> _Idle:
    signals: list[Var] = []
    edges: list[tuple[Step, int]] = []
    while step is not meeting and len(edges) < MAX_DECISIONS:
        if isinstance(step, Switch) and step.var is state:
            side = step.side(value)
        elif isinstance(step, Branch) and all(var.packed for var, _ in step.cube):
            wanted = [var for var, present in step.cube if present][-1:]  # one absent signal fails the whole cube
            signals += wanted or [var for var, _ in step.cube]
            side = len(wanted)
        else:
            break
        edges.append((step, side))
        step = step.targets[side]
    return _Idle(step, tuple(dict.fromkeys(signals)), edges)
