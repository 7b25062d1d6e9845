"""Gives operations that never run in the same instant one multiplier, divider or host module between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from esterel.ir.dataflow.builder import Builder, is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, Term, cone
from esterel.ir.grc.actions import Action
from esterel.ir.operators import Op
from esterel.ir.ranges import hull
from esterel.passes.datapath.exclusion import Exclusion
from esterel.passes.datapath.precedence import START, Track, analyse
from esterel.support.record import record

MAX_OPERATIONS = 1000  # the search is quadratic; any more keep hardware of their own


@record
class _Unit:
    """The first member has the unit unless another one asks for it."""

    members: list[Term]
    events: int  # the steps that use it, in the track of its kind
    met: int  # the steps that those can meet


def share_units(flow: Dataflow, builder: Builder, live: list[Term]) -> dict[Term, Term]:
    """What to put in the place of each operation that shares its unit."""
    costly = [term for term in live if term in flow.uses and not _is_shift(term)][:MAX_OPERATIONS]
    kinds: dict[object, list[Term]] = defaultdict(list)
    for term in costly:
        kinds[term.op, term.detail].append(term)
    groups = [group for group in kinds.values() if len(group) > 1]
    return _Sharing(flow, builder, groups).replacements() if groups else {}


def _is_shift(term: Term) -> bool:
    return term.op is Op.MUL and is_literal(term.operands[1]) and abs(term.operands[1].detail).bit_count() == 1


class _Sharing:
    def __init__(self, flow: Dataflow, builder: Builder, groups: list[list[Term]]) -> None:
        self._flow = flow
        self._builder = builder
        self._groups = groups
        operations = [term for group in groups for term in group]
        self._exclusion = Exclusion(flow.circuit, set(self._actions(operations)))
        self._meetings = [self._track(group, hiding=False) for group in groups]
        repeats = {term: self._track([term], hiding=True) for term in operations}
        analyse(flow.circuit.graph, [*self._meetings, *repeats.values()])
        # A step that can only follow another user of the operation need not ask: its trigger may hang on the result.
        self._requests = {
            term: builder.any_of([use.trigger for use in flow.uses[term] if track.seen_by(use.action) & START])
            for term, track in repeats.items()
        }
        self._bits = {term: 1 << n for n, term in enumerate(operations)}
        needs: dict[Term, int] = {}
        for term in cone([*operations, *self._requests.values()], {}):
            needs[term] = 0
            for operand in term.operands:
                needs[term] |= needs[operand] | self._bits.get(operand, 0)
        self._needs = {term: needs[term] for term in operations}  # the operations that come before it in the logic
        self._request_needs = {term: needs[ask] | self._bits.get(ask, 0) for term, ask in self._requests.items()}

    def _actions(self, operations: list[Term]) -> Iterator[Action]:
        return (use.action for term in operations for use in self._flow.uses[term])

    def _track(self, operations: list[Term], hiding: bool) -> Track:
        track = Track()
        for term in operations:
            for use in self._flow.uses[term]:
                track.add(use.action, hiding)
                track.watchers.append(use.action)
        return track

    def replacements(self) -> dict[Term, Term]:
        found: dict[Term, Term] = {}
        for group, meetings in zip(self._groups, self._meetings, strict=True):
            for unit in self._units(group, meetings):
                if len(unit.members) > 1:
                    found |= self._shared(unit.members)
        return found

    def _units(self, group: list[Term], meetings: Track) -> list[_Unit]:
        own_events: dict[object, int] = defaultdict(int)
        for number, (action, _) in enumerate(meetings.events):
            own_events[action] |= 2 << number
        units: list[_Unit] = []
        for term in group:
            events = met = 0
            for use in self._flow.uses[term]:
                events |= own_events[use.action]
                met |= own_events[use.action] | meetings.seen_by(use.action)
            for unit in units:
                apart = not (met & unit.events or unit.met & events)
                apart = apart or self._exclusion.holds(self._actions([term]), self._actions(unit.members))
                if apart and self._joins(unit, term):
                    unit.events, unit.met = unit.events | events, unit.met | met
                    break
            else:
                units.append(_Unit([term], events, met))
        return units

    def _joins(self, unit: _Unit, term: Term) -> bool:
        """Adds the member, unless the unit's inputs would then depend on its own result."""
        members = sum(self._bits[member] for member in (*unit.members, term))
        inputs = self._needs[unit.members[0]] | self._needs[term] | self._request_needs[term]
        for other, bit in self._bits.items():
            if bit & self._request_needs[term]:
                inputs |= self._needs[other]
        if inputs & members:
            return False
        for other, bit in self._bits.items():
            if (bit | self._needs[other]) & members:
                self._needs[other] |= inputs
        unit.members.append(term)
        return True

    def _shared(self, members: list[Term]) -> dict[Term, Term]:
        builder, first = self._builder, members[0]
        operands = []
        for position, operand in enumerate(first.operands):
            askers: dict[Term, list[Term]] = defaultdict(list)
            for member in members[1:]:
                if member.operands[position] is not operand:
                    askers[member.operands[position]].append(self._requests[member])
            for value, requests in askers.items():
                operand = builder.choose(builder.any_of(requests), value, operand)
            operands.append(operand)
        unit = builder.distinct(hull(*[member.type for member in members]), first.op, tuple(operands), first.detail)
        return {member: unit if first.op is Form.CALL else builder.wrap(unit, member.type) for member in members}
