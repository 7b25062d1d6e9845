"""Puts the flow of a wide program together: a body for each family, the code for each batch, and the main steps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from esterel.ir.flow import steps as f
from esterel.ir.flow import words as w
from esterel.ir.flow.steps import Flow, FlowStep
from esterel.ir.flow.words import (
    WORD,
    WORD_VALUES,
    ArrayElement,
    Load,
    SetWord,
    Var,
    WordArray,
    WordTerm,
    combine,
    updated,
)
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.passes.flow.profile import Profile
from esterel.passes.flow.specialise import specialise
from esterel.passes.flow.tasks import task_terms
from esterel.passes.flow.wide.binding import Binding, Storage, column, counted_loop, each_bit, plus
from esterel.passes.flow.wide.families import Families, Family
from esterel.passes.flow.wide.listing import Listing
from esterel.passes.flow.wide.plan import Planner
from esterel.passes.flow.wide.segments import (
    Batch,
    Footprint,
    Named,
    Segment,
    Stepping,
    translated,
)
from esterel.passes.flow.wide.sleep import HoldBit, IdlePaths, InnerBatches, Start, StayAwake, WaitFor
from esterel.passes.flow.wide.vectors import LANES, PORT_SIGNALS, Lanes, vector_steps
from esterel.passes.flow.wide.waking import WakeUps
from esterel.support.graphs import strong_components
from esterel.support.record import record, replace

FEW_INPUTS = 2 * WORD  # up to here the interface gives them as words


@record
class _Sleep:
    """Of a family of sleepers."""

    paths: IdlePaths
    idle: FlowStep
    exit: FlowStep  # where the idle path ends
    start: Start | None
    links: dict[tuple[int, Named], range]  # by slice and what is waited for
    holds: dict[tuple[int, Var], tuple[ArrayElement, WordTerm]]  # whether an instance holds the bit, and its counter


class _Replay(NamedTuple):
    subroutine: w.Subroutine  # runs the slices before that of the number in `woken`
    woken: Var


class Assembly:
    def __init__(self, flow: Flow, whole: Footprint, pinned: Collection[Cell], planner: Planner) -> None:
        self._flow = flow
        self._builder = flow.builder
        self._pinned = pinned
        self._root = planner.root
        families = Families(self._builder, planner.root, whole, planner.outlines, planner.footprints, planner.outline)
        self._families, self._main, self._batch_of, self._held = (
            families.all,
            families.main,
            families.batch_of,
            families.held,
        )
        for family in self._families:
            if family.stepping is Stepping.VECTOR:
                family.padding = -family.count % LANES
                family.in_lanes = Lanes(family.outlines, pinned, ()).in_lanes
        self._storage = Storage([*self._families, self._main])
        for signal in flow.inputs:
            self._storage.number(signal)
        listing = partial(Listing, self._builder, self._storage)
        self._outputs = listing("outputs", flow.outputs * flow.exports, always=False)
        self._reports = listing("tasks", [task.changed for task in flow.watched.values()], always=True)
        self._storage.first_inputs = flow.inputs[:PORT_SIGNALS] if len(flow.inputs) <= FEW_INPUTS else []
        self._wake_ups = WakeUps(self._builder, self._storage, families.batches)
        # How many sleepers of a batch hold a bit, and how many of those have not been visited in this instant.
        self._holders, self._asleep = [WordArray(name, len(self._batch_of) + 1) for name in ("holders", "asleep")]
        self._counters: dict[tuple[Batch, Named], int] = {}
        self._bodies: dict[w.Subroutine, FlowStep] = {}
        self._bodies_of: dict[Segment, tuple[w.Subroutine, int]] = {}  # with the number of the instance
        self._vectors: dict[Batch, tuple[w.Subroutine, WordTerm | None]] = {}  # with what says that it has work

    # Sleep

    def _sleep(self, family: Family, binding: Binding) -> _Sleep:
        builder, slices = self._builder, family.members[0]
        inner = InnerBatches(
            lambda batch: self._wake_ups.any_awake(family.batches[batch], binding.instance),
            lambda batch: {var: ArrayElement(self._holders, n) for var, n in self._counters_in(binding, batch).items()},
        )
        paths = IdlePaths(
            builder, family, self._flow.first, inner, [self._held[self._batch_of[each]] for each in slices]
        )
        exit_ = f.Compute((builder.end,), slices[0].entry.place, tuple(self._forgetting(family, binding)))
        idle = paths.steps(self._pinned, binding.action, exit_)
        sleep = _Sleep(paths, idle, exit_, None if family.batches else paths.start(idle), {}, {})
        for step in f.in_order(idle):
            if isinstance(step, WaitFor) and (step.slice, step.item) not in sleep.links:
                awaited = binding.actuals(step.item)
                sleep.links[step.slice, step.item] = self._wake_ups.new_links(family.members, step.slice, awaited)
            elif isinstance(step, HoldBit) and (step.slice, step.var) not in sleep.holds:
                holds = ArrayElement(WordArray("holds", 2, family.count), binding.instance)
                sleep.holds[step.slice, step.var] = holds, binding.column(self._counters_of(family, binding, step))
        self._set_start(family, binding, sleep)
        return sleep

    def _forgetting(self, family: Family, binding: Binding) -> list[w.Command]:
        """What the slices of a unit have told each other."""
        commands: list[w.Command] = [SetWord(binding.home(var), 0) for var in family.linking if isinstance(var, Var)]
        return commands + ([SetWord(binding.is_running, 0)] if len(family.members[0]) > 1 else [])

    def _counter(self, batch: Batch, var: Named) -> int:
        if (batch, var) not in self._counters:
            self._counters[batch, var] = self._holders.length
            self._holders.length = self._asleep.length = len(self._counters)
        return self._counters[batch, var]

    def _counters_of(self, family: Family, binding: Binding, step: HoldBit) -> list[int]:
        batches = [self._batch_of[member[step.slice]] for member in family.members]
        return list(map(self._counter, batches, binding.actuals(step.var)))

    def _counters_in(self, binding: Binding, batch: Batch) -> dict[Var, WordTerm]:
        """The number of the counter for each bit that the sleepers of an inner batch do hold."""
        pairs = {
            var: list(zip(binding.family.batches[batch], binding.actuals(var), strict=True))
            for var in self._held[batch]
        }
        held = {var: found for var, found in pairs.items() if not self._counters.keys().isdisjoint(found)}
        return {var: binding.column([self._counter(*pair) for pair in found]) for var, found in held.items()}

    def _set_start(self, family: Family, binding: Binding, sleep: _Sleep) -> None:
        initial = self._storage.initial
        if not sleep.start:
            for member in family.members:
                self._wake_ups.start_awake(member[0])
            return
        for key in dict.fromkeys((s.slice, s.item) for s in sleep.start.waits if isinstance(s, WaitFor)):
            for link, awaited in zip(sleep.links[key], binding.actuals(key[1]), strict=True):
                self._wake_ups.start_waiting(link, awaited)
        for step in {(s.slice, s.var): s for s in sleep.start.waits if isinstance(s, HoldBit)}.values():
            holds = sleep.holds[step.slice, step.var][0].array
            assert isinstance(holds, WordArray)
            initial[holds] = dict.fromkeys(range(family.count), 1)
            for number in self._counters_of(family, binding, step):
                initial[self._holders][number] = initial[self._holders].get(number, 0) + 1

    # Bodies

    def _notifying(
        self, actuals: Sequence[Named], writers: Sequence[Segment | None], number: Callable[[], WordTerm]
    ) -> list[w.Command]:
        """A sleeper need not wake itself."""
        commands: list[w.Command] = []
        for listing in (self._outputs, self._reports):
            if any(item in listing.signals for item in actuals):
                commands.append(w.call(listing.note, number()))
        watchers = [self._wake_ups.watchers.get(item, set()) for item in actuals]
        if any(len(found) > (writer in found) for found, writer in zip(watchers, writers, strict=True)):
            commands.append(self._wake_ups.waking(number()))
        return commands

    def _copy(self, binding: Binding, segment: Segment, then: FlowStep) -> FlowStep:
        """With the instance's literals, and a call of each batch."""

        def image(step: FlowStep | Batch, targets: tuple[FlowStep, ...]) -> FlowStep:
            if isinstance(step, Batch):
                return self._run(binding, step, targets[0])
            if isinstance(step, f.Do):
                return self._builder.step(f.Do, targets, binding.action(step))
            return self._builder.retargeted(step, targets)

        return translated(self._builder, segment, then, image)

    def _bound(self, binding: Binding, root: FlowStep, sleep: _Sleep | None = None) -> FlowStep:
        builder = self._builder
        images: f.Images = {}
        for step in reversed(f.in_order(root)):
            builder.place = step.place
            targets: tuple[FlowStep, ...] = tuple([images[target] for target in step.targets])
            if sleep and isinstance(step, (WaitFor, HoldBit, StayAwake)):
                images[step] = builder.compute(self._falling_asleep(binding, sleep, step), targets[0])
            else:
                images[step] = binding.bound(step, targets)
        return images[root]

    def _falling_asleep(self, binding: Binding, sleep: _Sleep, step: WaitFor | HoldBit | StayAwake) -> list[w.Command]:
        if isinstance(step, WaitFor):
            return self._wake_ups.waiting(binding.column(sleep.links[step.slice, step.item]), binding.number(step.item))
        if isinstance(step, StayAwake):
            return [self._marking(binding, 0)]
        holds, counter = sleep.holds[step.slice, step.var]
        return [updated(ArrayElement(self._holders, counter), Op.ADD, combine(Op.BIT_XOR, holds, 1)), SetWord(holds, 1)]

    def _marking(self, binding: Binding, number: int) -> w.Command:
        return self._wake_ups.marking(binding.column([self._wake_ups.bits[m[number]] for m in binding.family.members]))

    def _define(self, family: Family, binding: Binding, sleep: _Sleep | None) -> None:
        builder, slices = self._builder, family.members[0]
        replay = self._replay(binding, sleep) if sleep and len(slices) > 1 else None
        instance = slices[0].entry.place.instance
        for number, segment in enumerate(slices):
            builder.place = segment.entry.place
            root = self._visit(binding, sleep, number, replay) if sleep else self._busy_body(binding)
            subroutine = binding.subroutine(instance.module if instance else "thread")
            self._bodies[subroutine] = self._bound(binding, root, sleep)
            self._bodies_of.update((member[number], (subroutine, n)) for n, member in enumerate(family.members))
        if family.stepping is Stepping.VECTOR:
            lanes = Lanes(family.outlines, self._pinned, self._wake_ups.watchers)
            if lanes.fast:
                vector = binding.subroutine(f"{subroutine.name}_vector")
                self._vectors[self._batch_of[slices[0]]] = vector, self._any_present(lanes)
                self._bodies[vector] = vector_steps(lanes, binding, subroutine)

    def _any_present(self, lanes: Lanes) -> WordTerm | None:
        """Of the signals that may give the lanes work, if those are few, and fewer than the inputs."""
        if (formals := lanes.waking_signals()) is None:
            return None
        signals = dict.fromkeys([self._flow.first, *(each for var in formals for each in lanes.actuals[var])])
        if len(signals) > PORT_SIGNALS or signals.keys() >= set(self._flow.inputs):
            return None
        return combine(Op.BIT_OR, *[self._storage.is_present(self._storage.number(each)) for each in signals])

    def _busy_body(self, binding: Binding) -> FlowStep:
        """One that runs from the first instant on, with a state all its own, is a flow whose paths can be copied."""
        family, first = binding.family, self._flow.first
        root = self._copy(binding, family.members[0][0], self._builder.end)
        variables = [item for item in family.outline.objects if isinstance(item, Var) and item is not first]
        ports = [var for var in variables if var not in family.outline.private]
        is_closed = all(map(family.is_stamped, ports)) and any(var.has_start for var in variables)
        if not is_closed or family.batches or family.stepping is not Stepping.LOOP:
            return root
        body = replace(self._flow, root=root, inputs=ports, implied={}, outputs=ports, exports=True, watched={})
        specialise(body, Profile(body))
        family.actuals.setdefault(first, [first] * family.count)  # the first instant now has steps of its own
        return body.root

    def _replay(self, binding: Binding, sleep: _Sleep) -> _Replay:
        builder, last = self._builder, len(binding.family.members[0]) - 1
        replay = _Replay(binding.subroutine("replay"), Var("woken", last + 1, kept=True))
        raise_held = partial(self._raise_held, binding, self._holders)
        step: FlowStep = builder.end
        for number in reversed(range(last)):
            step = builder.test(combine(Op.EQ, replay.woken, number + 1), builder.end, step)
            step = sleep.paths.replay(number, raise_held, binding.action, step)
        self._bodies[replay.subroutine] = self._bound(binding, step)
        return replay

    def _visit(self, binding: Binding, sleep: _Sleep, number: int, replay: _Replay | None) -> FlowStep:
        """A slice wakes the next, and the last one puts the whole unit to sleep."""
        builder, slices = self._builder, binding.family.members[0]
        opening: list[w.Command] = []
        for (holder, _), (holds, counter) in sleep.holds.items():
            opening += [updated(ArrayElement(self._asleep, counter), Op.SUB, holds)] * (holder == number)
        then = sleep.idle
        if number + 1 < len(slices):
            then = builder.compute([SetWord(binding.is_running, 1), self._marking(binding, number + 1)], builder.end)
        else:
            for holds, counter in sleep.holds.values():
                opening += [updated(ArrayElement(self._holders, counter), Op.SUB, holds), SetWord(holds, 0)]
        whole = step = self._copy(binding, slices[number], then)
        if replay and number:
            whole = builder.compute([SetWord(replay.woken, number), w.call(replay.subroutine, binding.instance)], step)
        if sleep.start and sleep.start.state:
            late = whole
            for var, value in sleep.start.values.items():
                late = builder.put(var, value, late)
            for action in reversed(sleep.start.actions):
                late = builder.step(f.Do, (late,), binding.action(action))
            late = builder.test(self._storage.is_present(self._storage.number(self._flow.first)), whole, late)
            whole = builder.test(binding.home(sleep.start.state), whole, late)
        return builder.compute(opening, builder.test(binding.is_running, step, whole) if number else whole)

    # Batches

    def _raise_held(self, binding: Binding, counts: WordArray, batch: Batch, then: FlowStep) -> FlowStep:
        for var, number in self._counters_in(binding, batch).items():
            raising = binding.assignment(var, 1) if var in binding.family.actuals else binding.raising(var)
            then = self._builder.test(ArrayElement(counts, number), self._builder.compute(raising, then), then)
        return then

    def _run(self, binding: Binding, batch: Batch, then: FlowStep) -> FlowStep:
        builder, batches = self._builder, binding.family.batches[batch]
        builder.place = batch.members[0].entry.place
        if batch in self._vectors:
            vector, waking = self._vectors[batch]
            stepping = builder.compute([w.call(vector)], then)
            return builder.test(waking, stepping, then) if waking else stepping
        if batch.stepping is not Stepping.WAKING:
            body, index = self._bodies_of[batch.members[0]][0], Var("member", len(batch.members) + 1)
            start = binding.column([self._bodies_of[each.members[0]][1] for each in batches])
            visit = partial(builder.compute, [w.call(body, plus(index, start))])
            return counted_loop(builder, index, len(batch.members), visit, then)
        numbers = self._counters_in(binding, batch).values()
        counting = [SetWord(ArrayElement(self._asleep, n), ArrayElement(self._holders, n)) for n in numbers]
        sweeping = w.call(self._sweep(batches), binding.instance if len(batches) > 1 else 0)
        return builder.compute([*counting, sweeping], self._raise_held(binding, self._asleep, batch, then))

    def _sweep(self, batches: Sequence[Batch]) -> w.Subroutine:
        """For the batches of all the instances of a family. The tables of their members follow each other."""
        sweep = w.Subroutine("sweep", Var("instance", len(batches)), {}, {})
        bodies, instances = zip(
            *[self._bodies_of[member] for batch in batches for member in batch.members], strict=True
        )
        choices = {body: number for number, body in enumerate(dict.fromkeys(bodies))}
        starts = column([0, *accumulate([len(batch.members) for batch in batches[:-1]])], sweep.parameter)

        def visit(member: Var) -> list[w.Command]:
            row = Var("row", len(bodies)) if starts else member
            call = w.SubroutineCall(
                tuple(choices), column([choices[body] for body in bodies], row), column(instances, row)
            )
            return [SetWord(row, plus(starts, member)), call] if starts else [call]

        self._bodies[sweep] = self._wake_ups.sweep(batches, sweep.parameter, visit)
        return sweep

    # The main steps

    def flow(self, largest_unsplit: int) -> Flow:
        old, builder, storage = self._flow, self._builder, self._storage
        bindings = {
            family: Binding(builder, storage, family, self._notifying) for family in (*self._families, self._main)
        }
        sleepers = [family for family in self._families if family.stepping is Stepping.WAKING]
        sleeps = {family: self._sleep(family, bindings[family]) for family in sleepers}
        for family in self._families:
            self._define(family, bindings[family], sleeps.get(family))
        ended, first = Var("ended", packed=True), Var("first", packed=True)
        closing = [SetWord(ended, self._final_value(old.ended))]
        tasks = {site: task_terms(task, self._final_value) for site, task in old.watched.items()}
        builder.place = builder.end.place
        main = bindings[self._main]
        root = self._bound(main, self._copy(main, self._root, builder.compute(closing, builder.end)))
        builder.place = builder.end.place
        inputs = [Var(var.name, packed=True) for var in old.inputs] if len(old.inputs) <= FEW_INPUTS else []
        root = self._opening(first, self._outputs.emptied(self._reports.emptied(self._receiving(inputs, root))))
        outputs, reports = self._outputs, self._reports
        return Flow(
            builder,
            root,
            inputs,
            implied={},
            first=first,
            outputs=[],
            exports=old.exports,
            ended=ended,
            tasks={},
            split=len(f.in_order(root)) > largest_unsplit,
            cleared=old.cleared,
            stale_flags=[],
            odds={},
            watched={},
            shared=f.SharedCode(
                self._called_bodies(root), storage.homes, outputs.words, tasks, reports.list, outputs.list
            ),
        )

    def _final_value(self, var: Var) -> WordTerm:
        storage = self._storage
        if not var.kept:
            return storage.is_present(storage.number(var))
        return storage.place([var], var) or storage.single(var)

    def _receiving(self, inputs: list[Var], then: FlowStep) -> FlowStep:
        builder, count = self._builder, len(self._flow.inputs)
        receive = w.Subroutine("receive", Var("input", count), {}, {})
        number = combine(Op.ADD, receive.parameter, 1)
        stamping = SetWord(ArrayElement(self._storage.stamps, number), self._storage.now)
        self._bodies[receive] = builder.compute(
            [stamping, *self._notifying(self._flow.inputs, [None] * count, lambda: number)], builder.end
        )
        if count > FEW_INPUTS:
            return builder.compute([w.TakeInputs(receive)], then)
        for start in reversed(range(0, count, WORD)):
            word = w.Packing(tuple(enumerate(inputs[start : start + WORD])))
            then = each_bit(builder, word, lambda bit: [w.call(receive, plus(bit, start))], then)  # noqa: B023
        byte = w.Packing(tuple(enumerate(inputs[: len(self._storage.first_inputs)])))
        return builder.compute([SetWord(self._storage.input_byte, byte)], then)

    def _opening(self, first: Var, then: FlowStep) -> FlowStep:
        """`now` counts from 1 up to the number of stamps, and then again. Each instant clears the stamp of that number.

        So every stamp is cleared before `now` has its value again.
        """
        builder, storage, index = self._builder, self._storage, Var("index", WORD_VALUES)
        now, stamps = storage.now, storage.stamps
        starting = builder.compute([SetWord(ArrayElement(stamps, storage.number(self._flow.first)), now)], then)
        self._bodies |= self._wake_ups.bodies()
        for array, values in storage.initial.items():
            low, high = min(values), max(values) + 1
            if high - low > LANES:  # so that the C compiler copies whole vectors
                high += (low - high) % LANES
                array.length = max(array.length, high)
            table = Load(tuple([values.get(n, 0) for n in range(low, high)]), index)
            copy = partial(builder.compute, [SetWord(ArrayElement(array, plus(index, low)), table)])
            starting = counted_loop(builder, index, high - low, copy, starting)
        last = len(storage.numbers)
        now.size = stamps.size = stamps.length = last + 1
        self._bodies |= {listing.note: listing.body() for listing in (self._outputs, self._reports)}
        ticking = [updated(now, Op.ADD, 1), SetWord(ArrayElement(stamps, now), 0)]
        step = builder.compute(ticking, builder.if_set(first, starting, then))
        return builder.test(combine(Op.EQ, now, last), builder.compute([SetWord(now, 0)], step), step)

    def _called_bodies(self, root: FlowStep) -> dict[w.Subroutine, FlowStep]:
        """Each after those that it calls."""

        def called(entry: FlowStep) -> list[w.Subroutine]:
            commands = [c for step in f.in_order(entry) if isinstance(step, f.Compute) for c in step.commands]
            receivers = [command.receiver for command in commands if isinstance(command, w.TakeInputs)]
            return receivers + [each for c in commands if isinstance(c, w.SubroutineCall) for each in c.choices]

        ordered = strong_components(called(root), lambda subroutine: called(self._bodies[subroutine]))
        return {subroutine: self._bodies[subroutine] for (subroutine,) in ordered}
