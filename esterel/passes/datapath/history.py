"""The writes to a cell in one instant, and the multiplexer that each reader needs among them."""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.dataflow.builder import Builder
from esterel.ir.dataflow.terms import Term
from esterel.ir.grc.actions import Action, Cell
from esterel.passes.datapath.precedence import START, Track
from esterel.support.record import record, replace

SEARCHED_ARMS = 12  # for one that already gives the value being written
ARMS_PER_READ = 16  # past this average, readers share one chain through all the writes


class Write(NamedTuple):
    """What one step does to the cell: a new value as a whole, then for an array some (index, element) pairs."""

    trigger: Term
    whole: Term | None
    elements: tuple[tuple[Term, Term], ...]


@record
class _Arm:
    """One input of a multiplexer, with priority over those `below`. It stands for the steps in the mask `events`."""

    write: Write
    events: int
    met: int  # the steps that can run in the same instant as those, and earlier
    below: _Arm | None


class History:
    """Every access is announced first. After the analysis of `tracks` they are made, in the same order."""

    def __init__(self, builder: Builder, cell: Cell, at_start: Term) -> None:
        self._builder = builder
        self._at_start = at_start
        self._visible, self._meeting = self.tracks = Track(cell), Track()
        self._writes: list[Write] = []
        self._arms: dict[int, _Arm | None] = {0: None}
        self._terms: dict[tuple[_Arm, bool], Term] = {}
        self._allowance = 0

    def announce_read(self, action: Action) -> None:
        self._visible.watchers.append(action)

    def announce_write(self, action: Action, whole: bool) -> None:
        self._visible.add(action, hiding=whole)
        self._meeting.add(action)
        self._meeting.watchers.append(action)

    def write(self, write: Write) -> None:
        self._writes.append(write)
        self._allowance += ARMS_PER_READ

    def read(self, reader: Action | None, written: bool = False) -> Term:
        """At the end of the instant if there is no reader. If `written`, it only matters when some write has run."""
        self._allowance += ARMS_PER_READ
        seen = self._visible.seen_by(reader)
        events = (2 << len(self._writes)) - 2
        if len(self._arms) < self._allowance:
            events &= seen
        arm = self._arm(events)
        if not arm:
            return self._at_start if seen & START and not written else self._builder.zero(self._at_start.type)
        return self._term(arm, bool(seen & START) and not written)

    def _arm(self, events: int) -> _Arm | None:
        if events not in self._arms:
            event = 1 << events.bit_length() - 1
            number = events.bit_length() - 2
            met = self._meeting.seen_by(self._meeting.events[number][0]) & event - 1
            self._arms[events] = self._merged(_Arm(self._writes[number], event, met, self._arm(events ^ event)))
        return self._arms[events]

    def _merged(self, new: _Arm) -> _Arm:
        """Joins the arm to one with the same effect, if either can pass those between them."""
        between: list[_Arm] = []
        events = met = 0
        twin = new.below
        while twin and twin.write[1:] != new.write[1:] and len(between) < SEARCHED_ARMS:
            between.append(twin)
            events, met, twin = events | twin.events, met | twin.met, twin.below
        if not twin or twin.write[1:] != new.write[1:]:
            return new
        trigger = self._builder.any_of([twin.write.trigger, new.write.trigger])
        both = _Arm(new.write._replace(trigger=trigger), twin.events | new.events, twin.met | new.met, None)
        if not new.met & events:
            order = [*between, both]
        elif not met & twin.events:
            order = [both, *between]
        else:
            return new
        top = twin.below
        for arm in reversed(order):
            top = replace(arm, below=top)
        assert top
        return top

    def _term(self, arm: _Arm, from_start: bool) -> Term:
        if (arm, from_start) not in self._terms:
            trigger, whole, elements = arm.write
            term = self._term(arm.below, from_start) if arm.below else self._at_start
            if whole:
                term = self._builder.choose(trigger, whole, term) if arm.below or from_start else whole
            for index, value in elements:
                term = self._builder.write(term, trigger, index, value)
            self._terms[arm, from_start] = term
        return self._terms[arm, from_start]
