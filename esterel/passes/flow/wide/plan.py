"""The cost model of wide programs: which segments sleep, which run in a loop, and which are stepped as vectors.

All costs are in cycles, roughly.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import groupby
from typing import NamedTuple

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import Flow, FlowStep
from esterel.ir.flow.words import WORD, Delivery, Var
from esterel.ir.grc.actions import Cell
from esterel.passes.flow.profile import DECISION, MISPREDICTION, SWITCH
from esterel.passes.flow.wide.activity import Activity, is_lone_copy
from esterel.passes.flow.wide.segments import (
    Batch,
    Chain,
    Footprint,
    Outline,
    Resource,
    Segment,
    Stepping,
    all_steps,
    segments_of,
)
from esterel.passes.flow.wide.vectors import LANES, Lanes
from esterel.support.record import record

VISIT = 24.0  # to wake a thread, find it, and let it wait again
SWEEP = 3.0  # to see that no thread of a batch is awake
ROUND = 1.0  # of a loop
LANE_STEP = 0.12  # one step, for one instance in a vector
GATHER = 2.0  # to fetch the status of one signal for one lane
OPENING = 16.0  # of an instant in the wide form
LEAST_SAVING = 3.0  # that a batch of sleepers must bring
# The other passes make a plain flow faster than this model says, and the wide form must beat that. They gain little on
# many threads that are alike, whose states a processor cannot predict, and much on a program without such order.
ADVANTAGE_IF_REGULAR = 1.5
ADVANTAGE = 5.0
REGULAR = 0.75  # the share of the decisions that must lie in segments of which there are several
SEVERAL = 3
BUSY = 0.8  # the share of its plain cost that remains of a program whose threads seldom wait

LEAST_LOOP = 16  # instances
LEAST_LOOP_STEPS = 100  # in all of them
LEAST_PORTED = 8  # steps of an instance that has ports. With fewer, the switch to its port outweighs what is shared
LARGE = 200  # steps. From here on a few instances share their body too, which keeps it in the instruction cache
SHARED_STEPS = 3_000  # if loops replace more than this, and most of the flow, it is worth it for the size alone
MAX_SUBROUTINE = 2_000  # steps. A larger segment stays in the main flow, which can be split
USUALLY = 0.25  # of the instants. A chain that runs more seldom does not get the arrays laid out for its vectors

UNSEEN_SHARE = 0.5  # that is assumed for a chain which the model has not reached
RARE = 0.3  # a lower rate of a few segments is mostly noise, and gives way to the mean of all such


class WideForms(NamedTuple):
    """Unless they are `weighed`, each is used wherever it can be."""

    waking: bool
    loops: bool
    vectors: bool
    weighed: bool


@record
class _Estimate:
    """Of a segment, each time that it runs."""

    plain: float  # its cost without any batch
    planned: float
    acted: int  # the instants in which it does more than wait
    steps: int  # that stay in it
    has_batches: bool


class Planner:
    """Replaces segments by batches, inner chains first."""

    def __init__(self, flow: Flow, whole: Footprint, pinned: Collection[Cell], forms: WideForms) -> None:
        self._flow = flow
        self._whole = whole
        self._pinned = pinned
        self._forms = forms
        order = f.in_order(flow.root)
        self.root = segments_of(order)
        self.outlines: dict[Segment, Outline] = {}  # of segments that could leave their chain, and have no batch
        self.footprints: dict[Segment, Footprint] = {}  # of all that could, with their batches
        self._activity = Activity(flow, order, pinned)
        self._estimates: dict[Segment, _Estimate] = {}
        self._in_vectors: set[Var | Cell] = set()  # what is laid out for the lanes of some batch
        self._shared_steps = 0
        self.has_sleepers = False
        total = self._estimated(self.root)
        kinds = Counter([outline.key for outline in self.outlines.values()])
        repeated = {
            step for outline in self.outlines.values() if kinds[outline.key] >= SEVERAL for step in outline.steps
        }
        decisions = [step for step in order if len(step.targets) > 1 and not isinstance(step, f.Boundary)]
        is_regular = len(repeated.intersection(decisions)) > REGULAR * len(decisions)
        advantage = ADVANTAGE_IF_REGULAR if is_regular else ADVANTAGE
        is_faster = (total.planned + OPENING) * advantage < total.plain
        is_smaller = self._shared_steps > max(SHARED_STEPS, len(order) / 2)
        self.is_busy = is_regular and total.planned > BUSY * total.plain
        self.is_worthwhile = total.has_batches and (is_faster or is_smaller or not forms.weighed)

    def outline(self, steps: list[FlowStep]) -> Outline:
        return Outline(steps, self._whole, self._pinned, self._flow.first)

    def _ran(self, step: FlowStep) -> int:
        return self._activity.ran.get(step, 0).bit_count()

    def _estimated(self, segment: Segment) -> _Estimate:
        """The cost is that of the inner chains, as often as they run, and of the first few decisions around them."""
        ran = self._ran(segment.entry)
        own = plain = planned = 0.0
        estimate = self._estimates[segment] = _Estimate(0, 0, 0, 0, False)
        for item in segment.body:
            if isinstance(item, Chain):
                inner = self._planned(item)
                share = self._ran(item.entry) / ran if self._ran(item.entry) and ran else UNSEEN_SHARE
                share = 1 if len(segment.body) <= 3 and isinstance(segment.entry, f.Boundary) else share
                plain, planned = plain + share * inner.plain, planned + share * inner.planned
                estimate.acted |= inner.acted
                estimate.steps += inner.steps
                estimate.has_batches |= inner.has_batches
                continue
            estimate.acted |= self._activity.acted.get(item, 0)
            estimate.steps += not isinstance(item, f.Boundary)
            if len(item.targets) > 1 and not isinstance(item, f.Boundary):
                own = min(own + (SWITCH if len(item.targets) > 2 else DECISION), SWITCH + DECISION)
        estimate.plain, estimate.planned = own + plain, own + planned
        return estimate

    def _planned(self, chain: Chain) -> _Estimate:
        segments = [part for part in chain.parts if isinstance(part, Segment)]
        total = _Estimate(0, 0, 0, 0, False)
        for estimate in [self._estimated(segment) for segment in segments]:
            total.plain += estimate.plain
            total.planned += estimate.planned
            total.acted |= estimate.acted
            total.steps += estimate.steps
            total.has_batches |= estimate.has_batches
        is_promising = total.planned > LEAST_SAVING + SWEEP or len(segments) >= LEAST_LOOP
        if len(segments) > 1 and (is_promising or not self._forms.weighed):
            self._form_batches(chain, segments, total)
        return total

    def _described(self, segment: Segment) -> object:
        """Notes what it uses, and gives a key that is the same for those that are alike."""
        if not self._estimates[segment].has_batches and self._estimates[segment].steps <= MAX_SUBROUTINE:
            outline = self.outlines[segment] = self.outline(all_steps([segment]))
            self.footprints[segment] = outline.footprint
            return outline.key
        steps, inner = [], []
        pending: list[FlowStep | Chain | Segment | Batch] = [segment]
        for item in pending:
            if isinstance(item, FlowStep):
                steps.append(item)
            elif isinstance(item, Segment) and item in self.footprints:
                inner.append(self.footprints[item])
            else:
                pending += (
                    item.body if isinstance(item, Segment) else item.parts if isinstance(item, Chain) else item.members
                )
        self.footprints[segment] = Footprint(steps, inner)
        self.footprints[segment].forget_private(self._whole)
        return segment

    def _form_batches(self, chain: Chain, segments: list[Segment], total: _Estimate) -> None:
        kinds: dict[object, list[Segment]] = defaultdict(list)
        for segment in segments:
            kinds[self._described(segment)].append(segment)
        ran = self._ran(chain.entry)
        rates = [self._rate(members, ran) for members in kinds.values()]
        rare = {
            n: len(members) for n, members in enumerate(kinds.values()) if len(members) < LEAST_LOOP and rates[n] < RARE
        }
        pooled = sum(rates[number] * count for number, count in rare.items()) / max(1, sum(rare.values()))
        choices: dict[Segment, _Choice] = {}
        for number, members in enumerate(kinds.values()):
            choices |= dict.fromkeys(
                members, self._choice(number, members, pooled if number in rare else rates[number], ran)
            )
        if self._forms.weighed:
            _agree_within_units(choices)
        outputs = [segment for segment in segments if _delivers(segment)]
        if len(outputs) < LEAST_LOOP and self._forms.weighed:  # a few tests cost less than one visit
            choices |= {segment: choices[segment]._replace(stepping=None) for segment in outputs}
        deciding = [segment for segment in segments if self._estimates[segment].plain]
        mispredictions = sum(MISPREDICTION * choices[segment].rate for segment in deciding)
        total.plain += mispredictions
        total.planned += mispredictions
        ordered = self._gathered(segments, choices)
        parts: list[Segment | Batch] = []
        for (stepping, _), run in groupby(ordered, lambda segment: choices[segment].grouping()):
            members = list(run)
            saving = sum(choices[member].saving for member in members) - SWEEP
            if stepping is Stepping.VECTOR and not self._claim_lanes(members):
                stepping, saving = Stepping.LOOP, 0
            if stepping and self._is_enough(stepping, members, saving):
                parts += [Batch(stepping, some) for some in _halves(members, choices)]
                steps = sum(self._estimates[member].steps for member in members)
                self._shared_steps += steps if stepping is not Stepping.WAKING else 0
                self.has_sleepers |= stepping is Stepping.WAKING
                total.planned, total.steps, total.has_batches = total.planned - saving, total.steps - steps + 1, True
            else:
                parts += members
        if any(isinstance(part, Batch) for part in parts):
            chain.parts = parts

    def _is_enough(self, stepping: Stepping, members: list[Segment], saving: float) -> bool:
        if not self._forms.weighed:
            return len(members) > 1
        if stepping is Stepping.WAKING:
            return saving >= LEAST_SAVING
        steps = self._estimates[members[0]].steps
        return steps >= LARGE or len(members) >= LEAST_LOOP and len(members) * steps >= LEAST_LOOP_STEPS

    def _rate(self, members: list[Segment], ran: int) -> float:
        """How often they do more than wait. Where the model has not been, only what decides nothing is taken to."""
        if not ran:
            return float(not self._estimates[members[0]].plain)
        return sum(self._estimates[member].acted.bit_count() for member in members) / (ran * len(members))

    def _choice(self, kind: int, members: list[Segment], rate: float, ran: int) -> _Choice:
        """For segments that are alike, of a chain that `ran` in so many instants."""
        forms, estimate = self._forms, self._estimates[members[0]]
        if estimate.steps > MAX_SUBROUTINE or self._must_stay(members[0]):
            return _Choice(None, kind, rate, 0, None)
        is_copy = isinstance(members[0].entry, f.Do) and is_lone_copy(members[0].entry.action)
        cost = estimate.planned + DECISION * is_copy
        savings: dict[Stepping | None, float] = {None: 0}
        asleep = cost - rate * (cost + VISIT) if forms.waking else None
        if asleep is not None and (cost or not forms.weighed):
            savings[Stepping.WAKING] = asleep
        if len(members) >= (2 if not forms.weighed else SEVERAL if estimate.steps >= LARGE else LEAST_LOOP):
            if forms.loops and not (forms.weighed and estimate.steps < LEAST_PORTED and self._has_ports(members[0])):
                del savings[None]
                savings[Stepping.LOOP] = -ROUND
            is_frequent = cost and ran > USUALLY * self._activity.instants
            if forms.vectors and (is_frequent or not forms.weighed):
                lanes = Lanes([self.outlines[member] for member in members], self._pinned, ())
                if lanes.fast:
                    padded = len(members) + -len(members) % LANES
                    stepping = LANE_STEP * len(lanes.fast) * padded / len(members) + GATHER * lanes.gathered_ports()
                    scalar = self._share_of_slow(members, lanes, ran) * (cost + VISIT + MISPREDICTION)
                    savings[Stepping.VECTOR] = cost + rate * MISPREDICTION - stepping - scalar
        best = max(savings, key=savings.__getitem__) if forms.weighed else list(savings)[-1]
        return _Choice(best, kind, rate, savings[best], asleep)

    def _has_ports(self, segment: Segment) -> bool:
        return any(isinstance(step, f.Do) and step.action.ports for step in self.outlines[segment].steps)

    def _must_stay(self, segment: Segment) -> bool:
        """A join does: what its branches tell it, such as that they have paused, they tell in every instant."""
        if isinstance(segment.entry, f.Boundary):
            return not segment.entry.unit
        footprint = self.footprints[segment]
        steering = [var for var in footprint.reads if isinstance(var, Var) and not var.kept and not var.is_signal]
        return any(footprint.others_write(self._whole, var) for var in steering if var is not self._flow.first)

    def _share_of_slow(self, members: list[Segment], lanes: Lanes, ran: int) -> float:
        positions = [number for number, step in enumerate(self.outlines[members[0]].steps) if step in lanes.slow]
        count = 0
        for member in members:
            steps = self.outlines[member].steps
            instants = 0
            for number in positions:
                instants |= self._activity.ran.get(steps[number], 0)
            count += instants.bit_count()
        return count / max(1, ran * len(members))

    def _claim_lanes(self, members: list[Segment]) -> bool:
        """A variable can lie in the lanes of one batch only."""
        lanes = Lanes([self.outlines[member] for member in members], self._pinned, ())
        claimed = [item for formal in lanes.in_lanes for item in lanes.actuals[formal]]
        if not lanes.fast or not self._in_vectors.isdisjoint(claimed):
            return False
        self._in_vectors.update(claimed)
        return True

    def _gathered(self, segments: list[Segment], choices: dict[Segment, _Choice]) -> list[Segment]:
        """The same segments with those of one kind together, as far as what they read and write allows.

        Each gets the lowest rank after all that it conflicts with: one of its own kind may have the same round.
        """
        readers: dict[Resource, tuple[int, int, int]] = {}  # the highest rank of those so far
        writers: dict[Resource, tuple[int, int, int]] = {}
        ranks = {}
        for segment in segments:
            footprint, choice = self.footprints[segment], choices[segment]
            earlier = [writers[item] for item in footprint.reads if item in writers]
            for item in footprint.writes:
                earlier += [readers[item]] if item in readers else []
                earlier += [writers[item]] if item in writers and not _is_only_raised(item) else []
            order = list(Stepping).index(choice.stepping) if choice.stepping else len(Stepping)
            latest = max(earlier, default=(0, 0, 0))
            rank = ranks[segment] = latest[0] + ((order, choice.kind) < latest[1:]), order, choice.kind
            for last, items in ((readers, footprint.reads), (writers, footprint.writes)):
                last.update({item: max(rank, last.get(item, rank)) for item in items})
        return sorted(segments, key=ranks.__getitem__)


class _Choice(NamedTuple):
    stepping: Stepping | None  # None leaves the segment where it is
    kind: int
    rate: float  # how often it does more than wait
    saving: float
    asleep: float | None  # the saving if it slept, where it can

    def grouping(self) -> tuple[Stepping | None, int]:
        """Sleepers of all kinds can be in one batch."""
        return self.stepping, 0 if self.stepping is Stepping.WAKING else self.kind


def _agree_within_units(choices: dict[Segment, _Choice]) -> None:
    """The slices of a unit all sleep if that pays for them together. Otherwise none does, for it would stay awake."""
    units: dict[object, list[Segment]] = defaultdict(list)
    for segment in choices:
        if isinstance(segment.entry, f.Boundary) and segment.entry.unit and segment.entry.count > 1:
            units[segment.entry.unit].append(segment)
    for slices in units.values():
        savings = [choices[each].asleep for each in slices]
        total = sum(filter(None, savings))
        sleeps = None not in savings and total > max(
            0, sum([choices[each].saving for each in slices if choices[each].stepping is not Stepping.WAKING])
        )
        for each in slices:
            if sleeps:
                choices[each] = choices[each]._replace(
                    stepping=Stepping.WAKING, saving=max(total / len(slices), SWEEP + LEAST_SAVING)
                )
            elif choices[each].stepping is Stepping.WAKING:
                choices[each] = choices[each]._replace(stepping=None, saving=0)


def _halves(members: list[Segment], choices: dict[Segment, _Choice]) -> list[list[Segment]]:
    """Two sweeps of two levels cost less than one of three. Threads and the updates for their `pre` often fit so."""
    fitting = range(max(1, len(members) - WORD * WORD), min(len(members), WORD * WORD + 1))
    cuts = [n for n in fitting if choices[members[n - 1]].kind != choices[members[n]].kind]
    return [members[: cuts[-1]], members[cuts[-1] :]] if cuts and len(members) > WORD * WORD else [members]


def _delivers(segment: Segment) -> bool:
    actions = [step.action for step in segment.entry.targets if isinstance(step, f.Do)]
    return any(isinstance(effect, Delivery) for action in actions for effect in action.effects)


def _is_only_raised(item: Resource) -> bool:
    """The order of two such writes does not matter."""
    return isinstance(item, Var) and item.packed and not item.kept
