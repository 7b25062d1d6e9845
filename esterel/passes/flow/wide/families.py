"""Sorts the members of all batches into families, each of which gets one body."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import FlowStep
from esterel.ir.flow.words import WORD, Var
from esterel.ir.grc.actions import Cell
from esterel.ir.kernel.data import Failure
from esterel.passes.flow.wide.segments import (
    Batch,
    Footprint,
    Named,
    Outline,
    Segment,
    Stepping,
    all_steps,
    is_transient,
    own_parts,
    translated,
)
from esterel.support.record import record


class _Member(NamedTuple):
    slices: list[Segment]
    outline: Outline  # of the steps that stay in it
    batches: list[Batch]  # that it runs
    simulated: list[Var]


class Family:
    """Instances with one outline. Each is one segment, or the slices of one unit.

    What the first instance names is a *formal*. It stands for one of the `actuals`, or `batches`, in each instance.
    """

    def __init__(self, members: list[_Member], stepping: Stepping | None) -> None:
        first = members[0]
        self.stepping = stepping  # None for the main steps
        self.members = [member.slices for member in members]
        self.count = len(members)
        self.outlines = [member.outline for member in members]
        self.outline = first.outline
        objects = zip(*[outline.objects for outline in self.outlines], strict=True)
        self.actuals: dict[Named, Sequence[Named]] = {column[0]: column for column in objects}
        batches = zip(*[member.batches for member in members], strict=True)
        self.batches: dict[Batch, Sequence[Batch]] = {column[0]: column for column in batches}
        self.simulated = first.simulated  # only it reads these, and only it or its batches write them
        self.padding = 0  # instances that only fill the last vector
        self.in_lanes: list[Var | Cell] = []  # the formals that must lie in the order of the instances
        # What one slice leaves for a later one has to outlive the call.
        footprints = [Footprint(p for p in own_parts(each) if isinstance(p, FlowStep)) for each in first.slices]
        transient = [item for item in self.outline.private if is_transient(item)]
        users = Counter([item for each in footprints for item in {*each.reads, *each.writes}])
        self.linking = dict.fromkeys([item for item in transient if users[item] > 1])
        self.locals = dict.fromkeys([item for item in transient if item not in self.linking])

    def stored(self) -> list[Var | Cell]:
        """The formals that lie in the state."""
        named = [item for item in self.actuals if not isinstance(item, Failure) and item not in self.locals]
        return [item for item in named if not self.is_stamped(item)]

    def is_stamped(self, item: Named) -> bool:
        return isinstance(item, Var) and item.packed and not item.kept and item not in self.outline.private


@record
class _Part(FlowStep):
    part: FlowStep | Batch


class Families:
    """`batches` and `all` have each after those that it runs. The `outlines` and `footprints` are of whole segments."""

    def __init__(
        self,
        builder: f.FlowBuilder,
        root: Segment,
        whole: Footprint,
        outlines: dict[Segment, Outline],
        footprints: dict[Segment, Footprint],
        outline_of: Callable[[list[FlowStep]], Outline],
    ) -> None:
        self._builder = builder
        self._whole = whole
        self._outlines = outlines
        self._footprints = footprints
        self._outline_of = outline_of
        self.batches: list[Batch] = []
        self.batch_of: dict[Segment, Batch] = {}
        self._inner: dict[Segment, list[Batch]] = {}
        self._find_batches(root)
        self.held = {batch: self._bits_to_hold(batch) for batch in self.batches}
        self._kinds: dict[Segment, int] = {}
        numbers: dict[object, int] = {}
        alike: dict[int, list[_Member]] = defaultdict(list)
        units = self._units()
        self._slices_of = {segment: slices for slices in units for segment in slices}
        self._heights: dict[Batch, int] = {}
        for slices in units:
            member, key = self._described(slices)
            number = self._kinds[slices[0]] = numbers.setdefault(key, len(numbers))
            alike[number].append(member)
        ordered = sorted(alike.values(), key=lambda members: self._height(members[0].batches))
        self.all = [Family(members, self.batch_of[members[0].slices[0]].stepping) for members in ordered]
        self.main = Family([self._member([root])[0]], None)

    def _find_batches(self, segment: Segment) -> None:
        self._inner[segment] = [part for part in own_parts(segment) if isinstance(part, Batch)]
        for batch in self._inner[segment]:
            for member in batch.members:
                self.batch_of[member] = batch
                self._find_batches(member)
            self.batches.append(batch)

    def _height(self, batches: list[Batch]) -> int:
        """How deep they are nested at most. The slices of a unit count as one, since they get bodies together."""
        for batch in batches:
            if batch not in self._heights:
                slices = [each for member in batch.members for each in self._slices_of[member]]
                self._heights[batch] = 1 + self._height([inner for each in slices for inner in self._inner[each]])
        return max([self._heights[batch] for batch in batches], default=0)

    def _bits_to_hold(self, batch: Batch) -> dict[Var, None]:
        """Those that several sleepers raise to steer control after their batch."""
        footprints = [self._footprints[member] for member in batch.members if batch.stepping is Stepping.WAKING]
        raised = Counter([item for footprint in footprints for item in footprint.writes])
        read = {item for footprint in footprints for item in footprint.reads}
        shared = [item for item, count in raised.items() if count > 1 and item not in read]
        return dict.fromkeys([v for v in shared if isinstance(v, Var) and v.packed and not v.kept and not v.is_signal])

    def _units(self) -> list[list[Segment]]:
        """Each member alone, except that the slices of a unit go together, in the order of the flow, if all sleep."""
        sleeping: dict[object, list[Segment]] = defaultdict(list)
        members = [member for batch in self.batches for member in batch.members]
        for member in members:
            if isinstance(member.entry, f.Boundary) and self.batch_of[member].stepping is Stepping.WAKING:
                sleeping[member.entry.unit].append(member)
        units = []
        for member in members:
            entry = member.entry
            if not isinstance(entry, f.Boundary) or len(sleeping[entry.unit]) < entry.count:
                units.append([member])
            elif member is sleeping[entry.unit][-1]:
                units.append(sleeping[entry.unit])
        return units

    def _placeholder(self, part: FlowStep | Batch, targets: tuple[FlowStep, ...]) -> FlowStep:
        return _Part(targets, self._builder.place, part)

    def _member(self, slices: list[Segment]) -> tuple[_Member, object]:
        """With a key for the way in which its steps and batches are linked."""
        batches = [batch for segment in slices for batch in self._inner[segment]]
        links: list[object] = []
        if batches or slices[0] not in self._outlines:
            root: FlowStep = self._builder.end
            for segment in reversed(slices):
                root = _Part(
                    (translated(self._builder, segment, root, self._placeholder),), root.place, self._builder.end
                )
            numbers = {step: number for number, step in enumerate(f.in_order(root))}
            parts = [step.part for step in numbers if isinstance(step, _Part)]
            links = [(type(part), *map(numbers.get, step.targets)) for part, step in zip(parts, numbers, strict=False)]
            batches = [part for part in parts if isinstance(part, Batch)]
            outline = self._outline_of([part for part in parts if isinstance(part, FlowStep)])
        else:
            outline = self._outlines[slices[0]] if len(slices) == 1 else self._outline_of(all_steps(slices))
        inside = Footprint((), [self._footprints[each] for each in slices if each in self._footprints])
        variables = [item for item in outline.objects if isinstance(item, Var) and not item.kept]
        own = [var for var in variables if not outline.footprint.others_read(self._whole, var)]
        simulated = [var for var in own if var not in inside.reads or not inside.others_write(self._whole, var)]
        return _Member(slices, outline, batches, simulated), tuple(links)

    def _described(self, slices: list[Segment]) -> tuple[_Member, object]:
        """With a key that is the same for members that can share a body."""
        member, links = self._member(slices)
        batch, objects = self.batch_of[slices[0]], member.outline.objects
        if batch.stepping is Stepping.VECTOR:
            return member, batch

        def numbers(items: Sequence[Var] | dict[Var, None]) -> tuple[int, ...]:
            return tuple([number for number, item in enumerate(objects) if item in items]) if items else ()

        inner: list[object] = []
        for each in member.batches:
            if each.stepping is Stepping.VECTOR or len(numbers(self.held[each])) < len(self.held[each]):
                return member, slices[0]
            if each.stepping is Stepping.LOOP:
                inner.append((self._kinds[each.members[0]], len(each.members)))
            else:
                inner.append((self._height([each]), bitmap_levels(len(each.members)), numbers(self.held[each])))
        held = [numbers(self.held[self.batch_of[segment]]) for segment in slices]
        return member, (batch.stepping, member.outline.key, links, numbers(member.simulated), *held, *inner)


def bitmap_levels(bits: int) -> int:
    """Each level has a bit for each word of the one below, and the last is one word."""
    return 1 if bits <= WORD else 1 + bitmap_levels((bits + WORD - 1) // WORD)
