"""Works out what a thread waits for, by following its steps on its new state while all signals are absent.

That *idle path* ends every visit. Where it tests a signal or a cell, the thread joins its list; if it would do
anything, the thread stays awake. So a thread that is not awake would do nothing if it ran, and can be skipped.

    switch t -> 1: s1, 2: s2               switch t -> 1: s1, 2: s2
    s1: if A -> s3, end                s1: wait for A -> end
    s2: O := 1 -> end                  s2: stay awake -> end
    s3: t := 2 -> end

One effect is allowed. A branch of a parallel that can end raises a bit in each instant in which it pauses. While it
sleeps it *holds* that bit, and its batch raises the bit for as long as it counts any holder.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import NamedTuple

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import FlowBuilder, FlowStep
from esterel.ir.flow.words import Var, WordTerm
from esterel.ir.grc.actions import Cell
from esterel.passes.flow.wide.activity import is_lone_copy, is_poll
from esterel.passes.flow.wide.families import Family
from esterel.passes.flow.wide.segments import Batch, Footprint, Stepping, translated
from esterel.support.record import record, replace


@record
class WaitFor(FlowStep):
    """Asks that a slice be woken when the signal is raised, or the variable or cell is written."""

    slice: int
    item: Var | Cell


@record
class HoldBit(FlowStep):
    slice: int
    var: Var


@record
class StayAwake(FlowStep):
    pass


class InnerBatches(NamedTuple):
    """What an idle path must know of the batches that a sleeper runs."""

    any_awake: Callable[[Batch], WordTerm]
    holders: Callable[[Batch], dict[Var, WordTerm]]


class Start(NamedTuple):
    """How a family is after reset. If it has a `state`, the first instant may pass it over.

    It would only set `values` and run `actions` on its own cells then, which its first visit can make up for.
    """

    waits: list[FlowStep]  # the WaitFor and HoldBit steps that it passes
    state: Var | None  # 0 until it has started
    values: dict[Var, int]
    actions: list[f.Do]


class IdlePaths:
    """Of the first instance of a family. `held` has, for each slice, the bits that its batch may hold."""

    def __init__(
        self, builder: FlowBuilder, family: Family, first: Var, inner: InnerBatches, held: Sequence[Container[Var]]
    ) -> None:
        self._builder = builder
        self._family = family
        self._outline = family.outline
        self._slices = family.members[0]
        self._first = first
        self._inner = inner
        self._held = held
        self._copies = {var: Var(var.name, var.size, packed=var.packed) for var in family.simulated}

    def steps(self, pinned: Container[Cell], action: Callable[[f.Do], f.DataAction], then: FlowStep) -> FlowStep:
        """The idle path of all the slices. `action` gives the one that serves all the instances."""
        self._pinned, self._action = pinned, action
        builder, entry = self._builder, self._slices[0].entry
        self._awake = builder.step(StayAwake, (then,))
        watched = [i for i in self._outline.objects if i in self._outline.written_by_others]
        if isinstance(entry, f.Do) and is_lone_copy(entry.action) and not any(cell in pinned for cell in watched):
            for cell in watched:
                then = builder.step(WaitFor, (then,), 0, cell)
            return then
        # A parent that starts a thread again writes its state. That is waited for last, to keep the switch on it first.
        read = {var for step in f.in_order(self._path(then)) for var in f.reads(step) if not var.packed}
        for var in filter(read.__contains__, watched):
            then = builder.step(WaitFor, (then,), 0, var)
        return self._path(then)

    def _path(self, then: FlowStep) -> FlowStep:
        self._tokens: dict[object, object] = defaultdict(object)  # each copy of a loop needs its own
        for number in reversed(range(len(self._slices))):
            then = translated(self._builder, self._slices[number], then, partial(self._idle, number))
        return then

    def _idle(self, number: int, step: FlowStep | Batch, targets: tuple[FlowStep, ...]) -> FlowStep:
        builder, copies = self._builder, self._copies
        match step:
            case Batch(stepping=Stepping.WAKING):
                then = targets[0]
                for var, holders in self._inner.holders(step).items():
                    then = builder.test(holders, self._put(number, var, 1, then), then)
                return builder.test(self._inner.any_awake(step), self._awake, then)
            case f.Branch():
                return self._branch(number, step, targets)
            case f.Switch() if step.var.kept or step.var in copies:
                return builder.switch(copies.get(step.var, step.var), zip(step.starts, targets, strict=True), step.last)
            case f.Put():
                return self._put(number, step.var, step.value, targets[0])
            case f.Do() if is_poll(step.action, self._pinned):
                then = builder.step(f.Do, targets, self._action(step))
                for cell in step.action.objects:
                    if isinstance(cell, Cell) and cell in self._outline.written_by_others:
                        then = builder.step(WaitFor, (then,), number, cell)
                return then
            case f.Head() | f.Back():
                return replace(step, targets=targets, token=self._tokens[step.token])
        return self._awake

    def _branch(self, number: int, step: f.Branch, targets: tuple[FlowStep, ...]) -> FlowStep:
        """One absent signal fails the whole cube, so that one is enough to wait for."""
        known = [(self._copies.get(var, var), wanted) for var, wanted in step.cube if var.kept or var in self._copies]
        absent = [(var, wanted) for var, wanted in step.cube if not var.kept and var not in self._copies]
        if not all(var.packed for var, _ in absent):
            return self._awake
        if needed := [var for var, wanted in absent if wanted]:
            return self._waiting(number, [self._first] if self._first in needed else needed[-1:], targets[1])
        return self._waiting(number, [var for var, _ in step.cube], self._builder.branch(tuple(known), *targets))

    def _waiting(self, number: int, variables: list[Var], then: FlowStep) -> FlowStep:
        for var in variables:
            if (
                var.packed
                and var in self._outline.written_by_others
                and var not in self._copies
                and var is not self._first
            ):
                then = self._builder.step(WaitFor, (then,), number, var)
        return then

    def _put(self, number: int, var: Var, value: int, then: FlowStep) -> FlowStep:
        """A variable of the state that has the value already does not change."""
        if var in self._copies:
            return self._builder.put(self._copies[var], value, then)
        if not var.kept:
            return self._builder.step(HoldBit, (then,), number, var) if var in self._held[number] else self._awake
        return self._waiting(number, [var], self._builder.if_equal(var, value, then, self._awake))

    def start(self, idle: FlowStep) -> Start | None:
        """None if the family has to be awake after reset."""
        own: Footprint = self._outline.footprint
        starts = [var for var in self._outline.private if isinstance(var, Var) and var.has_start and own.reads[var]]
        values: dict[Var, int] = {}
        actions: list[f.Do] = []
        raised: set[tuple[int, Var]] = set()
        if starts and not self._run_first_instant(values, actions, raised):
            return None
        values = {var: value for var, value in values.items() if var.kept}
        state = next((var for var in starts if values.get(var)), None)
        if not state and (starts or self._first in own.reads or isinstance(self._slices[0].entry, f.Do)):
            return None
        waits, step, running = [], idle, dict(values)
        while step.targets and not isinstance(step, f.Compute):
            if isinstance(step, (StayAwake, f.TestWord, f.Head, f.Do)):
                return None
            waits += [step] * isinstance(step, (WaitFor, HoldBit))
            step = step.targets[f.run_step(step, running)]
        holds = {(step.slice, step.var) for step in waits if isinstance(step, HoldBit)}
        return Start(waits, state, values, actions) if not state or holds == raised else None

    def _run_first_instant(self, values: dict[Var, int], actions: list[f.Do], raised: set[tuple[int, Var]]) -> bool:
        """Does it concern nobody else?"""
        values[self._first] = 1
        for number, segment in enumerate(self._slices):
            step = segment.entry
            while step is not segment.stop:
                used: list[object] = [*f.reads(step), *f.writes(step)]
                if isinstance(step, f.Put) and step.var in self._held[number] and step.var not in self._copies:
                    raised.add((number, step.var))
                    used = []
                elif isinstance(step, f.Do):
                    action = step.action
                    if action.test or action.is_visible or any(cell in self._family.linking for cell in action.objects):
                        return False
                    actions.append(step)
                    used = [*action.objects]
                if isinstance(step, (f.Head, f.Copy)) or any(
                    i not in self._outline.private and i is not self._first for i in used
                ):
                    return False
                step = step.targets[f.run_step(step, values)]
        return True

    def replay(
        self,
        number: int,
        inner: Callable[[Batch, FlowStep], FlowStep],
        action: Callable[[f.Do], f.DataAction],
        then: FlowStep,
    ) -> FlowStep:
        """Runs a slice of a unit in which a later one has woken, to learn where it would have left the threads.

        Its signals were absent, or it would have been visited. `inner` raises what the sleepers of a batch hold.
        """
        builder = self._builder

        def image(step: FlowStep | Batch, targets: tuple[FlowStep, ...]) -> FlowStep:
            if isinstance(step, Batch):
                return inner(step, targets[0])
            if isinstance(step, f.Branch):
                absent = {var for var in f.reads(step) if self._family.is_stamped(var) and var not in self._copies}
                absent.discard(self._first)
                if any(wanted and var in absent for var, wanted in step.cube):
                    return targets[1]
                return builder.branch(tuple([literal for literal in step.cube if literal[0] not in absent]), *targets)
            if isinstance(step, f.Do) and not step.action.is_visible:  # only the first instant has any
                return builder.step(f.Do, targets, action(step))
            is_own = isinstance(step, f.Put) and (step.var in self._outline.private or step.var in self._copies)
            steers = isinstance(step, (f.Switch, f.Head, f.Back))
            return builder.retargeted(step, targets) if is_own or steers else targets[-1]

        return translated(builder, self._slices[number], then, image)
