"""Lets a thread sleep while it sustains a signal, by making that signal a bit of the state which the thread keeps true.

    [ ... S := 1 ... ]            [ ... raised := 1 ...; if raised then S_level := 1 else S_level := 0 ]
    [ if S -> ... ]               [ if S_level -> ... ]

Writing the value that a variable has is no work, and its readers are woken only when it changes. This is right where
the thread has run before each test that it can reach, and nothing else has raised the signal by then.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import Boundary, Flow, FlowStep, Put
from esterel.ir.flow.words import Var

LEAST_SPAN = 100  # steps. The threads of a smaller parallel sleep as one, and so do the signals among them
MANY_EMITTERS = 32  # of an output, which their batch then counts as it does the branches that have paused

_Stop = tuple[Var, int] | None  # the state in which a thread has resumed, where that is known


class _Level(NamedTuple):
    raised: Var
    kept: Var


def keep_sustained_signals(flow: Flow, weighed: bool) -> None:
    order = f.in_order(flow.root)
    if not (sustaining := set(_sustaining_steps(order, flow.first))):
        return
    threads = _Threads(order)
    emitters: dict[Var, list[FlowStep]] = {
        step.var: [] for step in order if step in sustaining and isinstance(step, Put)
    }
    tests: dict[Var, list[FlowStep]] = defaultdict(list)
    for step in order:
        for var in filter(emitters.__contains__, f.writes(step)):
            emitters[var].append(step)
        for var in filter(emitters.__contains__, f.reads(step)):
            tests[var].append(step)
    outputs, inputs = set(flow.outputs), set(flow.inputs)
    sources: dict[Var, dict[FlowStep, list[FlowStep]]] = {}
    for signal, steps in emitters.items():
        is_plain = all(isinstance(step, Put) and step.value for step in steps) and signal not in inputs
        if not is_plain or not all(isinstance(test, f.Branch) for test in tests[signal]):
            continue
        if signal not in outputs:
            sources[signal] = threads.grouped(steps, tests[signal])
        elif len(steps) >= MANY_EMITTERS * weighed and not any(threads.around[test] for test in tests[signal]):
            signal.is_signal = False
    levels: dict[FlowStep, list[_Level]] = defaultdict(list)  # by the step that closes the thread
    renamed: dict[FlowStep, dict[Var, Var]] = defaultdict(dict)
    for signal, thread, readers in _sole_sources(order, sources):
        steps = sources[signal][thread]
        if not sustaining.isdisjoint(steps) and threads.span(thread) >= LEAST_SPAN * weighed:
            raised, kept = Var("raised", packed=True), Var(f"{signal.name}_level", kept=True, packed=True)
            levels[thread.targets[1]].append(_Level(raised, kept))
            for step in steps:
                renamed[step][signal] = raised
            for step in readers:
                renamed[step][signal] = kept
    if levels:
        _rewrite(flow, order, levels, renamed)


def _sustaining_steps(order: list[FlowStep], first: Var) -> Iterator[FlowStep]:
    """Those that raise a signal although no other is present, and leave their thread where it was. A guess will do."""
    stops: dict[FlowStep, set[_Stop]] = defaultdict(set, {order[0]: {None}})
    for step in filter(stops.__contains__, order):
        arriving = stops.pop(step)
        if isinstance(step, Put) and step.var.is_signal and not step.var.kept:
            later = step.targets[0]
            while isinstance(later, Put) and not later.var.kept:
                later = later.targets[0]
            if not isinstance(later, Put) or (later.var, later.value) in arriving:
                yield step
        for target, stop in _idle_edges(step, first):
            stops[target] |= {stop} if stop or isinstance(step, Boundary) else arriving


def _idle_edges(step: FlowStep, first: Var) -> list[tuple[FlowStep, _Stop]]:
    if isinstance(step, f.Switch):
        runs = [(values.start, target) for values, target in step.runs() if values.stop > step.var.has_start]
        return [(target, (step.var, value)) for value, target in runs]
    if isinstance(step, f.Branch):
        var = step.cube[0][0]
        if var.kept and not var.packed:
            return [(step.targets[0], (var, 1)), *[(step.targets[1], (var, 0))] * (not var.has_start)]
        if any(wanted and (var.is_signal or var is first) for var, wanted in step.cube):
            return [(step.targets[1], None)]
        if all(var.is_signal for var, _ in step.cube):
            return [(step.targets[0], None)]
    is_work = isinstance(step, f.Do) and step.action.effects
    return [] if is_work else [(target, None) for target in step.targets]


class _Threads:
    """A thread is the Boundary that opens it. Its steps follow it in the order, up to the one that closes it."""

    def __init__(self, order: list[FlowStep]) -> None:
        self._positions = {step: number for number, step in enumerate(order)}
        self.around: dict[FlowStep, FlowStep | None] = {}  # the innermost thread
        thread: FlowStep | None = None
        for step in order:
            if thread and step is thread.targets[1]:
                thread = self.around[thread]
            self.around[step] = thread
            if isinstance(step, Boundary) and len(step.targets) > 1:
                thread = step

    def span(self, thread: FlowStep) -> int:
        """The steps of the thread around it."""
        parent = self.around[thread]
        return self._positions[parent.targets[1]] - self._positions[parent] if parent else len(self._positions)

    def grouped(self, emitters: list[FlowStep], tests: list[FlowStep]) -> dict[FlowStep, list[FlowStep]]:
        """By the outermost thread around each that has none of the tests. Without one, an emitter stands for itself."""
        testing: set[FlowStep] = set()
        for test in tests:
            thread = self.around[test]
            while thread and thread not in testing:
                testing.add(thread)
                thread = self.around[thread]
        groups: dict[FlowStep, list[FlowStep]] = defaultdict(list)
        for emitter in emitters:
            source = emitter
            while (thread := self.around[source]) and thread not in testing:
                source = thread
            groups[source].append(emitter)
        return groups


def _sole_sources(
    order: list[FlowStep], sources: dict[Var, dict[FlowStep, list[FlowStep]]]
) -> Iterator[tuple[Var, FlowStep, list[FlowStep]]]:
    """The threads that alone decide a signal for all the tests that they can reach, with those tests."""
    starts = dict(zip(sources, accumulate(map(len, sources.values()), initial=0), strict=False))
    numbers: dict[FlowStep, list[int]] = defaultdict(list)  # a source has one for each of its signals
    for signal, groups in sources.items():
        for number, source in enumerate(groups, starts[signal]):
            numbers[source].append(number)
    readers: dict[tuple[Var, int], list[FlowStep]] = defaultdict(list)
    doubtful = dict.fromkeys(sources, 0)
    passed = {order[0]: (0, 0)}  # masks of the sources on some path to a step, and on all
    for step in order:
        some, every = passed.pop(step)
        for signal in filter(sources.__contains__, f.reads(step)):
            found = some >> starts[signal] & (1 << len(sources[signal])) - 1
            if found.bit_count() == 1 and found & every >> starts[signal]:
                readers[signal, found.bit_length() - 1].append(step)
            else:
                doubtful[signal] |= found
        for number in numbers.get(step, ()):
            some, every = some | 1 << number, every | 1 << number
        for target in step.targets:
            before = passed.get(target)
            passed[target] = (before[0] | some, before[1] & every) if before else (some, every)
    for signal, groups in sources.items():
        for number, source in enumerate(groups):
            if isinstance(source, Boundary) and not source.is_opaque and not doubtful[signal] >> number & 1:
                yield signal, source, readers[signal, number]


def _rewrite(
    flow: Flow, order: list[FlowStep], levels: dict[FlowStep, list[_Level]], renamed: dict[FlowStep, dict[Var, Var]]
) -> None:
    builder = flow.builder
    closings: f.Images = {}

    def image(step: FlowStep, images: f.Images) -> FlowStep:
        targets = [images[target] for target in step.targets]
        if isinstance(step, Put) and step in renamed:
            return builder.put(renamed[step][step.var], 1, targets[0])
        if isinstance(step, f.Branch) and step in renamed:
            return builder.branch(tuple([(renamed[step].get(var, var), value) for var, value in step.cube]), *targets)
        if isinstance(step, Boundary) and step.targets[-1] in closings and len(targets) > 1:
            return builder.retargeted(step, (targets[0], closings[step.targets[1]]))
        then = flow.rebuilt(step, images)
        for level in levels.get(step, ()):
            closings.setdefault(step, then)
            then = builder.if_set(level.raised, builder.put(level.kept, 1, then), builder.put(level.kept, 0, then))
        return then

    flow.rewrite(order, image)
