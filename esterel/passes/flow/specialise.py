"""Gives the frequent paths their own copies of the steps, without the decisions that the path has settled.

Paths that reach a step with the same facts share a *version* of it. The rare ones all share one more, which knows only
what they have in common. So the code grows by a bounded factor, and only where it runs often.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from esterel.ir.flow.steps import Back, Branch, Code, Flow, Head, Put, Step, Switch, Wake, in_order, reads, writes
from esterel.passes.flow.explore import Implications
from esterel.passes.flow.facts import Facts, Knowledge
from esterel.passes.flow.profile import Profile, first_odds

FREQUENT = 32  # a path is frequent if one in this many instants takes it
SPARE_STEPS = 500  # the copies have at most this many more steps than the flow
UNWEIGHED_VERSIONS = 3

Instants = int  # a mask of those of the profile


class _Version(NamedTuple):
    step: Step
    facts: Facts
    arrivals: list[Facts]  # that it stands for
    exits: list[tuple[int, Facts, Instants]]  # by the number of the target


def specialise(flow: Flow, implied: Implications, profile: Profile | None) -> dict[Step, float]:
    """Without a profile, the first few paths count as frequent. Returns the odds of the new decisions."""
    specialiser = _Specialiser(flow, implied, profile)
    flow.root = specialiser.root()
    return specialiser.odds()


class _Specialiser:
    def __init__(self, flow: Flow, implied: Implications, profile: Profile | None) -> None:
        self._flow = flow
        self._profile = profile
        self._order = in_order(flow.root)
        self._known = known = Knowledge(flow, self._order, implied)
        end = self._order[-1]
        self._live = {end: 0}
        for step in reversed(self._order):
            self._needs(step, self._live)
        self._needed = {end: known.state | known.fields([*flow.outputs * flow.exports, *flow.results])}
        self._first = known.fields([flow.first])
        self._least = 0.0  # instants that make a path frequent
        if profile:
            self._least = max(2, profile.instants / FREQUENT, profile.work / (len(self._order) + SPARE_STEPS))
        self._traffic: dict[Step, Counter[Step]] = defaultdict(Counter)

    def _needs(self, step: Step, needs: dict[Step, int]) -> int:
        """The variables whose values matter before a step."""
        if step not in needs:
            later = 0
            for target in step.targets:
                later |= self._needs(target, needs)
            overwritten = 0 if isinstance(step, Code) else self._known.fields(writes(step))
            needs[step] = later & ~overwritten | self._known.fields(reads(step))
        return needs[step]

    def root(self) -> Step:
        start, known = self._order[0], self._known
        firsts, every = (self._profile.first_instants, (1 << self._profile.instants) - 1) if self._profile else (0, 0)
        versions = self._versions({known.in_first_instant: 0, known.in_later_instants: every & ~firsts})
        images: dict[tuple[Step, Facts], Step] = {}
        for step, facts, arrivals, exits in reversed(versions):
            targets = {side: images[step.targets[side], after] for side, after, _ in exits}
            image = self._rebuilt(step, facts, targets)
            if isinstance(step, Back):  # the next round knows less than this path does
                self._needed[image] = self._needed[self._order[-1]] | self._live[step]
            if len(set(targets.values())) > 1:
                for side, _, instants in exits:
                    self._traffic[image][targets[side]] += instants.bit_count()
            images.update({(step, arrival): image for arrival in arrivals})
        first, later = images[start, known.in_first_instant], images[start, known.in_later_instants]
        root = self._flow.builder.branch(((self._flow.first, True),), first, later)
        if first is not later:
            self._traffic[root][later] = every.bit_count()
        return root

    def _versions(self, opening: dict[Facts, Instants]) -> list[_Version]:
        arrivals: dict[Step, dict[Facts, Instants]] = defaultdict(dict, {self._order[0]: opening})
        versions = []
        for step in filter(arrivals.__contains__, self._order):
            for group in self._grouped(step, arrivals.pop(step)):
                facts, instants, exits = -1, 0, []
                for arrival, when in group.items():
                    facts, instants = facts & arrival, instants | when
                sides = self._known.sides(step, facts)
                for side, after in sides:
                    target = step.targets[side]
                    after &= self._live[target] | self._first
                    when = instants & self._profile.taking(step, side) if self._profile and len(sides) > 1 else instants
                    arrivals[target][after] = arrivals[target].get(after, 0) | when
                    exits.append((side, after, when))
                versions.append(_Version(step, facts, list(group), exits))
        return versions

    def _grouped(self, step: Step, arrivals: dict[Facts, Instants]) -> list[dict[Facts, Instants]]:
        """The first instant keeps apart from the others, except that a loop has one head."""
        if len(arrivals) == 1 or isinstance(step, Head):
            return [arrivals]
        groups: dict[tuple[bool, Facts], dict[Facts, Instants]] = defaultdict(dict)
        for number, (facts, when) in enumerate(arrivals.items()):
            frequent = when.bit_count() >= self._least if self._profile else number < UNWEIGHED_VERSIONS
            groups[frequent, facts if frequent else facts & self._first][facts] = when
        return list(groups.values())

    def _rebuilt(self, step: Step, facts: Facts, targets: dict[int, Step]) -> Step:
        if not targets:
            return step
        builder, known, only = self._flow.builder, self._known, next(iter(targets.values()))
        if isinstance(step, Put):
            is_read = self._needs(only, self._needed) & known.fields([step.var])
            return builder.put(step.var, step.value, only) if is_read else only
        if isinstance(step, (Branch, Switch, Wake)) and len(set(targets.values())) == 1:
            return only
        if isinstance(step, Branch):
            return builder.branch(known.open_cube(step, facts), targets[0], targets[1])
        if isinstance(step, Switch):
            return builder.switch(
                step.var, [(step.starts[side], target) for side, target in targets.items()], step.last
            )
        if isinstance(step, Wake):
            masks = known.open_masks(step, facts)
            if len(distinct := tuple(set(masks.values()))) == 1:
                return builder.wake(None, distinct, targets[0], targets[1])
            return builder.wake(step.var, tuple([masks.get(n, ()) for n in range(len(step.masks))]), *targets.values())
        return builder.retargeted(step, tuple(targets.values()))

    def odds(self) -> dict[Step, float]:
        return {step: first_odds([seen[target] for target in step.targets]) for step, seen in self._traffic.items()}
