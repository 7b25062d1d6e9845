"""Sums up the signals of a long test in a few others. The steps that do so can sleep, as the test itself could not.

await [S1 or S2 or ...]           if S1: any := 1; if S2: any := 1; ...; if any -> ...
await case S1 case S2 ...         the same for each group of cases; if any -> its cases, else the next group
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import isqrt

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import Branch, Flow, FlowBuilder, FlowStep
from esterel.ir.flow.words import Var

LEAST_ALTERNATIVES = 32  # signals in an `or`
LEAST_CASES = 128
AT_ONCE = 8  # signals of a long `and` that are tested together. It usually fails with the first of these
UNWEIGHED = 3  # takes the place of all three


def summarise_long_tests(flow: Flow, weighed: bool) -> None:
    """The rounds of a cycle would each need a summary of their own, so its tests stay as they are."""
    builder, order = flow.builder, f.in_order(flow.root)
    opaque = [step for step in order if isinstance(step, f.Boundary) and step.is_opaque]
    in_cycles = {step for start in opaque for step in f.in_order(start, start.targets[1])}
    alternatives, cases, at_once = (LEAST_ALTERNATIVES, LEAST_CASES, AT_ONCE) if weighed else [UNWEIGHED] * 3
    runs = {run[0]: run for run in _runs_of_cases(order) if len(run) >= cases and run[0] not in in_cycles}
    long_tests = {step for step in order if isinstance(step, Branch) and len(step.cube) >= alternatives} - in_cycles

    def image(step: FlowStep, images: f.Images) -> FlowStep:
        if step in runs:
            return _grouped_cases(builder, runs[step], images)
        if not isinstance(step, Branch) or step not in long_tests:
            return flow.rebuilt(step, images)
        yes, no = images[step.targets[0]], images[step.targets[1]]
        absent = {var: None for var, wanted in step.cube if not wanted and _is_status(var)}
        absent = absent if len(absent) >= alternatives else {}
        if absent:
            summary = _summary()
            yes = _summed_up(builder, [*absent], summary, builder.if_set(summary, no, yes))
        rest = tuple([literal for literal in step.cube if literal[0] not in absent])
        for start in reversed(range(0, len(rest), at_once)):
            yes = builder.branch(rest[start : start + at_once], yes, no)
        return yes

    if runs or long_tests:
        flow.rewrite(order, image)


def _is_status(var: Var) -> bool:
    """That of a sustained signal has become a bit of the state."""
    return var.is_signal or var.kept and var.packed


def _summary() -> Var:
    """It is no signal, so that sleepers can hold it."""
    return Var("any", packed=True)


def _summed_up(builder: FlowBuilder, signals: Sequence[Var], summary: Var, then: FlowStep) -> FlowStep:
    for signal in reversed(signals):
        then = builder.if_set(signal, builder.put(summary, 1, then), then)
    return then


def _runs_of_cases(order: list[FlowStep]) -> list[list[Branch]]:
    """Tests of one signal, each of which is reached only when the one before has failed."""
    entries = Counter([target for step in order for target in step.targets])
    runs: dict[FlowStep, list[Branch]] = {}  # by the step that might continue each
    found: list[list[Branch]] = []
    for step in order:
        if isinstance(step, Branch) and len(step.cube) == 1 and _is_status(step.cube[0][0]):
            if not (run := runs.get(step) if entries[step] == 1 else None):
                found.append(run := [])
            run.append(step)
            runs[step.targets[1]] = run
    return found


def _grouped_cases(builder: FlowBuilder, run: list[Branch], images: f.Images) -> FlowStep:
    size = isqrt(len(run) - 1) + 1
    groups = {_summary(): run[start : start + size] for start in range(0, len(run), size)}
    step = images[run[-1].targets[1]]
    for summary, group in reversed(groups.items()):
        choice = images[group[-1].targets[0]]
        for case in reversed(group[:-1]):
            choice = builder.branch(case.cube, images[case.targets[0]], choice)
        step = builder.if_set(summary, choice, step)
    for summary, group in reversed(groups.items()):
        step = _summed_up(builder, [case.cube[0][0] for case in group], summary, step)
    return step
