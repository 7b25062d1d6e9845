"""Cuts a flow into nested stretches with one entry and one exit, and says what each uses and which are alike.

A *segment* runs from a step up to the point where all its paths meet, and nothing else leads into it. Segments that
follow each other form a *chain*: the branches of a parallel, the updates for `pre`, or the deliveries of the outputs.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from enum import Enum

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import FlowStep
from esterel.ir.flow.words import Var
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.kernel.data import Failure
from esterel.support.record import record

Resource = Var | Cell | None  # None is the host, which sees the order of calls and errors
Named = Var | Cell | Failure


class Stepping(Enum):
    WAKING = "waking"  # only those that a signal concerns are visited
    LOOP = "loop"  # all are visited, in a loop over one body
    VECTOR = "vector"  # all are stepped at once, without jumps


@record
class Segment:
    entry: FlowStep
    stop: FlowStep
    body: list[FlowStep | Chain]  # in order. The steps are those that lie in no inner chain


@record
class Chain:
    entry: FlowStep
    stop: FlowStep
    parts: list[Segment | Batch]


@record
class Batch:
    """Segments that leave their chain, and are run from there as subroutines."""

    stepping: Stepping
    members: list[Segment]


def segments_of(order: list[FlowStep]) -> Segment:
    """The whole flow as one segment."""
    position = {step: number for number, step in enumerate(order)}
    after, before = f.post_dominators(order), f.dominators(order)

    def body_from(starts: Iterable[FlowStep], stop: FlowStep) -> list[FlowStep | Chain]:
        body: list[FlowStep | Chain] = []
        seen = set(starts)
        pending = sorted([position[step] for step in seen])
        while pending and (entry := order[heapq.heappop(pending)]) is not stop:
            parts: list[Segment | Batch] = []
            step = entry
            while step is not stop and before[after[step]] is step:
                if not isinstance(step, f.Boundary) or len(step.targets) > 1:
                    parts.append(segment(step))
                step = after[step]
            body.append(entry if step is entry else Chain(entry, step, parts))
            for target in entry.targets if step is entry else [step]:
                if target not in seen:
                    seen.add(target)
                    heapq.heappush(pending, position[target])
        return body

    def segment(entry: FlowStep) -> Segment:
        stop = after[entry]
        if len(entry.targets) == 1 or isinstance(entry, f.Boundary) and entry.is_opaque:
            return Segment(entry, stop, [*f.in_order(entry, stop)])
        return Segment(entry, stop, [entry, *body_from(entry.targets, stop)])

    return Segment(order[0], order[-1], body_from(order[:1], order[-1]))


def own_parts(segment: Segment) -> Iterator[FlowStep | Batch]:
    """The steps that stay in the segment, and the batches that it runs."""
    pending: list[FlowStep | Chain | Segment | Batch] = [segment]
    while pending:
        item = pending.pop()
        if isinstance(item, Segment):
            pending += reversed(item.body)
        elif isinstance(item, Chain):
            pending += reversed(item.parts)
        else:
            yield item


def all_steps(segments: Iterable[Segment]) -> list[FlowStep]:
    """With those of their batches, in an order that depends only on how they are linked."""
    return [step for segment in segments for step in f.in_order(segment.entry, segment.stop)]


class Footprint:
    """How many of some steps read and write each resource. A data action reads all its cells."""

    def __init__(self, steps: Iterable[FlowStep], inner: Iterable[Footprint] = ()) -> None:
        read: list[Resource] = []
        written: list[Resource] = []
        for step in steps:
            if isinstance(step, f.Do):
                read += [item for item in step.action.objects if isinstance(item, Cell)]
                written += step.action.written()
                written += [None] * step.action.is_visible
            elif not isinstance(step, f.Back):
                read += f.reads(step)
                written += f.writes(step)
        self.reads, self.writes = Counter(read), Counter(written)
        for other in inner:
            self.reads.update(other.reads)
            self.writes.update(other.writes)

    def forget_private(self, whole: Footprint) -> None:
        """What nothing else uses does not matter further out, and deep nesting would copy it for each level."""
        for item in {*self.reads, *self.writes}:
            if item and not self.others_read(whole, item) and not self.others_write(whole, item):
                del self.reads[item], self.writes[item]

    def others_read(self, whole: Footprint, item: Resource) -> bool:
        return whole.reads.get(item, 0) > self.reads.get(item, 0)

    def others_write(self, whole: Footprint, item: Resource) -> bool:
        return whole.writes.get(item, 0) > self.writes.get(item, 0)


class Outline:
    """What some steps do, apart from the objects that they do it to. Steps with equal keys can share one body.

    The `pinned` cells have a place of their own in the interface, so no other cell can stand for them.
    """

    def __init__(self, steps: list[FlowStep], whole: Footprint, pinned: Container[Cell], first: Var) -> None:
        self.steps = steps
        self.footprint = footprint = Footprint(steps)
        numbers = {step: number for number, step in enumerate(steps)}
        objects: dict[object, int] = {}
        key: list[object] = []
        for step in steps:
            details, named = _details(step)
            targets = [numbers.get(target) for target in step.targets]
            key.append((type(step), details, *targets, *[objects.setdefault(item, len(objects)) for item in named]))
        self.objects: list[Named] = [item for item in objects if isinstance(item, (Var, Cell, Failure))]
        self.private: dict[Var | Cell, None] = {}
        self.written_by_others: set[Var | Cell] = set()
        for item in self.objects:
            if isinstance(item, Failure):
                continue
            is_read, is_written = footprint.others_read(whole, item), footprint.others_write(whole, item)
            if isinstance(item, Cell):
                key.append(item if item in pinned else (item.lifetime, is_read, is_written))
            else:
                if item.is_signal and not item.kept:  # who else uses a signal makes no difference
                    is_read = is_written = is_read or is_written
                kind = item.size, item.kept, item.packed, item.is_signal, item.has_start
                key.append((*kind, item is first, is_read, is_written))
            self.written_by_others.update([item] * is_written)
            self.private.update([(item, None)] * (not is_read and not is_written))
        self.key = tuple(key)


def _details(step: FlowStep) -> tuple[object, Iterable[object]]:
    """What a step does, and the objects that it names."""
    match step:
        case f.Put():
            return step.value, (step.var,)
        case f.Branch():
            return tuple([value for _, value in step.cube]), f.reads(step)
        case f.Switch():
            return (step.starts, step.last), (step.var,)
        case f.Do():
            return step.action.form, (*step.action.objects, *step.action.ports)
        case f.Copy():
            return None, [var for pair in step.pairs for var in pair]
        case f.Head() | f.Back():
            return None, (step.token,)
        case f.Boundary():
            return bool(step.unit), ()
    return None, ()


def is_transient(item: Var | Cell) -> bool:
    """Does its value end with the instant?"""
    return not item.kept if isinstance(item, Var) else item.lifetime is not Lifetime.KEPT


def translated(
    builder: f.FlowBuilder,
    segment: Segment,
    then: FlowStep,
    image: Callable[[FlowStep | Batch, tuple[FlowStep, ...]], FlowStep],
) -> FlowStep:
    """A copy of the segment that goes on to `then`, with the `image` of each step and batch, given its new targets."""
    images = {segment.stop: then}
    for item in reversed(segment.body):
        if isinstance(item, Chain):
            step = images[item.stop]
            for part in reversed(item.parts):
                step = translated(builder, part, step, image) if isinstance(part, Segment) else image(part, (step,))
            images[item.entry] = step
        elif isinstance(item, f.Boundary):
            images[item] = images[item.targets[0]]
        else:
            builder.place = item.place
            images[item] = image(item, tuple([images[target] for target in item.targets]))
    return images[segment.entry]
