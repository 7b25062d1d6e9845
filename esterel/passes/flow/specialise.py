"""Removes the decisions whose outcome is known: in the whole flow, or on the frequent paths through it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import Back, Branch, Cube, Flow, FlowStep, Head, Put, Switch, Wake, in_order, reads, writes
from esterel.ir.flow.words import Var
from esterel.passes.flow.profile import Profile, first_odds

SWEEPS = 4  # each may leave more variables dead
FREQUENT = 32  # a path is frequent if one in this many instants takes it
SPARE_STEPS = 500  # the copies have at most this many more steps than the flow
UNWEIGHED_VERSIONS = 3  # without a profile, this many paths to each step count as frequent

Instants = int  # a mask of those of the profile
Facts = int  # a bit for each value of each variable, set if the value is ruled out. `&` keeps what two paths share
EVERY_FACT = -1


def remove_dead_variables(flow: Flow) -> None:
    """Removes variables that nothing reads or nothing sets, and the decisions that this makes pointless."""
    observed = {*flow.outputs, *flow.results}
    for _ in range(SWEEPS):
        order = in_order(flow.root)
        read, raised = set(observed), {*flow.inputs, flow.first}
        written: set[Var] = set()
        for step in order:
            read.update(() if isinstance(step, Back) else reads(step))
            written.update(writes(step))
            if not isinstance(step, Put) or step.value:
                raised.update(writes(step))
        if written <= read and read - observed <= raised:
            return
        flow.rewrite(order, partial(_swept, flow, read, raised))


def _swept(flow: Flow, read: set[Var], raised: set[Var], step: FlowStep, images: f.Images) -> FlowStep:
    builder, targets = flow.builder, tuple([images[target] for target in step.targets])
    if isinstance(step, Put):
        if step.var not in read or step.var not in raised:
            return targets[0]
    elif isinstance(step, f.Copy):
        rest = targets[0]
        for var, source in reversed(step.pairs):
            if var in read:
                rest = builder.copy(var, source, rest) if source in raised else builder.put(var, 0, rest)
        return rest
    elif isinstance(step, Switch) and step.var not in raised:
        return targets[0]
    elif isinstance(step, Branch) and not raised.issuperset(reads(step)):
        if any(value and var not in raised for var, value in step.cube):
            return targets[1]
        return builder.branch(tuple((var, value) for var, value in step.cube if var in raised), *targets)
    return builder.retargeted(step, targets)


def specialise(flow: Flow, profile: Profile | None) -> None:
    """Gives the frequent paths their own copies of the steps, without the decisions that the path has settled.

    Paths that reach a step with the same facts share a *version* of it. The rare ones all share one more, which knows
    only what they have in common. So the code grows by a bounded factor, and only where it runs often.
    """
    specialiser = _Specialiser(flow, profile)
    flow.root = specialiser.root()
    flow.odds = specialiser.odds()


class _ValueAnalysis:
    """What is known of the control variables at a point of the flow, and what each step makes of it.

    `order` is the whole flow, whose variables are zero at the start of an instant unless they are kept or given.
    """

    def __init__(self, flow: Flow, order: list[FlowStep]) -> None:
        self._shifts: dict[Var, int] = {}
        self._fields: dict[Var, int] = {}
        written = dict.fromkeys(var for step in order for var in writes(step))
        read = [var for step in order for var in reads(step)]
        position = 0
        for var in dict.fromkeys([*flow.inputs, flow.first, *flow.outputs, *flow.results, *read, *written]):
            self._shifts[var], self._fields[var] = position, (1 << var.size) - 1 << position
            position += var.size
        cubes = {id(cube): cube for cubes in flow.implied.values() for cube in cubes}  # each is looked at once
        facts = {key: self.values(fact for fact in cube if fact[0] not in written) for key, cube in cubes.items()}
        self._implied = {
            (var, value): reduce(or_, [facts[id(cube)] for cube in cubes]) & ~self._fields[var]
            for (var, value), cubes in flow.implied.items()
            if var not in written
        }
        self._changed_in_loop: dict[FlowStep, int] = {}
        heads = {step.token: number for number, step in enumerate(order) if isinstance(step, Head)}
        for number, step in enumerate(order):
            if isinstance(step, Back):
                loop = order[heads[step.token] : number]
                self._changed_in_loop[loop[0]] = self.fields(var for inner in loop for var in writes(inner))
        self.state = self.fields(var for var in self._fields if var.kept)
        given = {*flow.inputs, flow.first}
        zeros = self.values((var, 0) for var in self._fields if var not in given)
        self.in_first_instant = zeros | self.values([(flow.first, 1)])
        self.in_later_instants = zeros & ~self.state | self.values([(flow.first, 0)]) | self._invariant(order)

    def _invariant(self, order: list[FlowStep]) -> Facts:
        """The values of the state that the first instant does not leave, and that no step writes."""
        arriving = {order[0]: self.in_first_instant}
        unwritten = self.state
        for step in order[:-1]:
            if isinstance(step, Put):
                unwritten &= ~(1 << self._shifts[step.var] + step.value)
            else:
                unwritten &= ~self.fields(writes(step))
            for side, facts in self.sides(step, arriving.pop(step)) if step in arriving else ():
                arriving[step.targets[side]] = arriving.get(step.targets[side], EVERY_FACT) & facts
        return arriving[order[-1]] & unwritten

    def fields(self, variables: Iterable[Var]) -> int:
        """The mask of all the facts about these variables."""
        fields = 0
        for var in variables:
            fields |= self._fields[var]
        return fields

    def values(self, pairs: Iterable[tuple[Var, int]]) -> Facts:
        """That each variable has its value: all the others are ruled out."""
        facts = 0
        for var, value in pairs:
            facts |= self._fields[var] ^ 1 << self._shifts[var] + value
        return facts

    def _may_be(self, facts: Facts, var: Var, value: int) -> bool:
        return not facts >> self._shifts[var] + value & 1

    def _assuming(self, facts: Facts, cube: Cube) -> Facts:
        for literal in cube:
            facts |= self._implied.get(literal, 0)
        return facts | self.values(cube)

    def open_cube(self, step: Branch, facts: Facts) -> Cube:
        """The part of the cube that is not known to hold."""
        return tuple([(var, value) for var, value in step.cube if self._may_be(facts, var, not value)])

    def open_masks(self, step: Wake, facts: Facts) -> dict[int, tuple[Var, ...] | None]:
        """For each value that the variable may have."""
        return {
            value: None
            if mask is None or not all(self._may_be(facts, var, 0) for var in mask)
            else tuple([var for var in mask if self._may_be(facts, var, 1)])
            for value, mask in enumerate(step.masks)
            if not step.var or self._may_be(facts, step.var, value)
        }

    def sides(self, step: FlowStep, facts: Facts) -> list[tuple[int, Facts]]:
        """The targets that the step may go to, at least one, and what is known there."""
        if isinstance(step, Put):
            return [(0, facts & ~self._fields[step.var] | self.values([(step.var, step.value)]))]
        if isinstance(step, Branch):
            if not all(self._may_be(facts, var, value) for var, value in step.cube):
                return [(1, facts)]
            if not (cube := self.open_cube(step, facts)):
                return [(0, facts)]
            failed = ((cube[0][0], not cube[0][1]),) if len(cube) == 1 else ()
            return [(0, self._assuming(facts, cube)), (1, self._assuming(facts, failed))]
        if isinstance(step, Switch):
            field, shift = self._fields[step.var], self._shifts[step.var]
            runs = [(1 << len(values)) - 1 << values.start + shift for values, _ in step.runs()]
            return [(side, facts | field ^ run) for side, run in enumerate(runs) if run & ~facts] or [(0, facts)]
        if isinstance(step, Wake):
            masks = set(self.open_masks(step, facts).values())
            return [(0, facts)] if masks <= {None} else [(1, facts)] if masks == {()} else [(0, facts), (1, facts)]
        facts &= ~(self._changed_in_loop.get(step, 0) | self.fields(writes(step)))
        return [(side, facts) for side in range(len(step.targets))]


class _Version(NamedTuple):
    step: FlowStep
    facts: Facts
    arrivals: list[Facts]  # that it stands for
    exits: list[tuple[int, Facts, Instants]]  # by the number of the target


class _Specialiser:
    def __init__(self, flow: Flow, profile: Profile | None) -> None:
        self._flow = flow
        self._profile = profile
        self._order = in_order(flow.root)
        self._known = known = _ValueAnalysis(flow, self._order)
        end = self._order[-1]
        self._live = {end: 0}
        for step in reversed(self._order):
            self._needs(step, self._live)
        self._needed = {end: known.state | known.fields([*flow.outputs * flow.exports, *flow.results])}
        self._first = known.fields([flow.first])
        self._least = 0.0  # instants that make a path frequent
        if profile:
            self._least = max(2, profile.instants / FREQUENT, profile.work / (len(self._order) + SPARE_STEPS))
        self._traffic: dict[FlowStep, Counter[FlowStep]] = defaultdict(Counter)

    def _needs(self, step: FlowStep, needs: dict[FlowStep, int]) -> int:
        """The variables whose values matter before a step."""
        if step not in needs:
            later = 0
            for target in step.targets:
                later |= self._needs(target, needs)
            overwritten = 0 if isinstance(step, f.Masked) else self._known.fields(writes(step))
            needs[step] = later & ~overwritten | self._known.fields(reads(step))
        return needs[step]

    def root(self) -> FlowStep:
        start, known = self._order[0], self._known
        firsts, every = (self._profile.first_instants, (1 << self._profile.instants) - 1) if self._profile else (0, 0)
        versions = self._versions({known.in_first_instant: 0, known.in_later_instants: every & ~firsts})
        images: dict[tuple[FlowStep, Facts], FlowStep] = {}
        for step, facts, arrivals, exits in reversed(versions):
            targets = {side: images[step.targets[side], after] for side, after, _ in exits}
            self._flow.builder.place = step.place
            image = self._rebuilt(step, facts, targets)
            if isinstance(step, Back):  # the next round knows less than this path does
                self._needed[image] = self._needed[self._order[-1]] | self._live[step]
            if len(set(targets.values())) > 1:
                for side, _, instants in exits:
                    self._traffic[image][targets[side]] += instants.bit_count()
            images.update({(step, arrival): image for arrival in arrivals})
        first, later = images[start, known.in_first_instant], images[start, known.in_later_instants]
        root = self._flow.builder.if_set(self._flow.first, first, later)
        if first is not later:
            self._traffic[root][later] = every.bit_count()
        return root

    def _versions(self, opening: dict[Facts, Instants]) -> list[_Version]:
        arrivals: dict[FlowStep, dict[Facts, Instants]] = defaultdict(dict, {self._order[0]: opening})
        versions = []
        for step in filter(arrivals.__contains__, self._order):
            for group in self._grouped(step, arrivals.pop(step)):
                facts, instants, exits = EVERY_FACT, 0, []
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

    def _grouped(self, step: FlowStep, arrivals: dict[Facts, Instants]) -> list[dict[Facts, Instants]]:
        """The first instant keeps apart from the others, except that a loop has one head."""
        if len(arrivals) == 1 or isinstance(step, Head):
            return [arrivals]
        groups: dict[tuple[bool, Facts], dict[Facts, Instants]] = defaultdict(dict)
        for number, (facts, when) in enumerate(arrivals.items()):
            frequent = when.bit_count() >= self._least if self._profile else number < UNWEIGHED_VERSIONS
            groups[frequent, facts if frequent else facts & self._first][facts] = when
        return list(groups.values())

    def _rebuilt(self, step: FlowStep, facts: Facts, targets: dict[int, FlowStep]) -> FlowStep:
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
            runs = [(step.starts[side], target) for side, target in targets.items()]
            return builder.switch(step.var, runs, step.last)
        if isinstance(step, Wake):
            masks = known.open_masks(step, facts)
            if len(distinct := tuple(set(masks.values()))) == 1:
                return builder.step(Wake, tuple(targets.values()), None, distinct)
            by_state = tuple([masks.get(value, ()) for value in range(len(step.masks))])
            return builder.step(Wake, tuple(targets.values()), step.var, by_state)
        return builder.retargeted(step, tuple(targets.values()))

    def odds(self) -> dict[FlowStep, float]:
        return {step: first_odds([seen[target] for target in step.targets]) for step, seen in self._traffic.items()}
