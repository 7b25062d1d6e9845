"""Which actions can have run before which in an instant: reaching definitions, on the control-flow graph.

The answers are about the program, so they hold however the circuit's logic and registers have been optimised.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Action, Cell, Lifetime
from esterel.ir.kernel.data import Signal

# A set of events is a mask. Its lowest bit is START, and the events follow in order.
START = 1  # none of the hiding events has run
ANYTHING = -1


def event_bit(number: int) -> int:
    return START << (1 + number)


class Track:
    """Some events, and the actions that watch them. An event that is `hiding` makes earlier ones invisible.

    The events of a `cell` are its writes, which lets the presence of its signal tell that there is one.
    """

    def __init__(self, cell: Cell | None = None) -> None:
        self.cell = cell
        self.events: list[tuple[Action, bool]] = []
        self.watchers: list[Action] = []
        self.answers: dict[Action | None, int] = {}

    def add(self, action: Action, hiding: bool = False) -> None:
        self.events.append((action, hiding))

    def seen_by(self, watcher: Action | None) -> int:
        """The events that it may come after or run beside. None is the end of the instant."""
        return self.answers.get(watcher, ANYTHING)


def analyse(graph: g.Graph | None, tracks: list[Track]) -> None:
    """Answers every track whose events are all in the graph."""
    if graph and tracks:
        nodes = g.in_control_order(graph.root)
        known = {node.action for node in nodes if isinstance(node, g.Act)}
        _ReachingEvents(nodes, [track for track in tracks if all(action in known for action, _ in track.events)]).run()


class _Rendezvous:
    """What reaches a Join. Branches arrive one after the other, and only the latest is held apart.

    The join leaves by the highest code of its branches, so for each code a branch may have given that or a lower one.
    """

    def __init__(self, join: g.Join, before: int) -> None:
        self._before = before
        self._in_all = dict.fromkeys(join.codes, ANYTHING)
        self._in_some = dict.fromkeys(join.codes, 0)
        self._branch = -1
        self._endings: dict[int, int] = {}

    def arrive(self, node: g.Terminate, visible: int) -> None:
        if node.branch != self._branch:
            self._close_branch()
        self._branch = node.branch
        self._endings[node.code] = visible

    def _close_branch(self) -> None:
        for code in self._in_all if self._endings else ():
            visible = 0
            for given, events in self._endings.items():
                visible |= events if given <= code else 0
            self._in_all[code] &= visible
            self._in_some[code] |= visible
        self._endings = {}

    def leaving(self) -> list[int]:
        """For each code. What came before the fork is hidden as soon as one branch hides it."""
        self._close_branch()
        return [self._in_all[code] | (self._in_some[code] & ~self._before) for code in self._in_all]


class _ReachingEvents:
    """All the tracks lie side by side in one bit mask."""

    def __init__(self, nodes: list[g.Node], tracks: list[Track]) -> None:
        self._nodes = nodes
        self._offsets: dict[Track, int] = {}
        self._bits: dict[Action, list[int]] = defaultdict(list)
        self._hides: dict[Action, list[Track]] = defaultdict(list)
        self._watches: dict[Action, list[Track]] = defaultdict(list)
        offset = 0
        for track in tracks:
            self._offsets[track] = offset
            for position, (action, hiding) in enumerate(track.events, offset + 1):
                self._bits[action].append(position)
                if hiding:
                    self._hides[action].append(track)
            for action in dict.fromkeys(track.watchers):
                self._watches[action].append(track)
            offset += len(track.events) + 1
        of_cell = {track.cell: track for track in tracks if track.cell}
        self._value_tracks: dict[Signal, set[Track]] = {}  # of the cells that every emission writes
        for node in nodes:
            if isinstance(node, g.Act) and node.writes:
                cells = [cell for cell in node.action.written() if cell.lifetime is not Lifetime.FLAG]
                written = {of_cell[cell] for cell in cells if cell in of_cell}
                self._value_tracks.setdefault(node.writes.signal, written).intersection_update(written)

    def run(self) -> None:
        self._follow_control()
        entries = {entry for node in self._nodes if isinstance(node, g.Fork) for entry in node.successors}
        self._look_aside(self._nodes, g.Fork, g.Join, entries)
        exits = {self._nodes[n - 1] for n, node in enumerate(self._nodes) if node in entries}
        self._look_aside(self._nodes[::-1], g.Join, g.Fork, {node for node in exits if not isinstance(node, g.Fork)})

    def _follow_control(self) -> None:
        arriving = {self._nodes[0]: sum(START << offset for offset in self._offsets.values())}
        joins: dict[g.Node, _Rendezvous] = {}
        at_end = 0
        for node in self._nodes:
            visible = arriving.pop(node, 0)
            if isinstance(node, g.Terminate):
                joins[node.successors[0]].arrive(node, visible)
                continue
            if isinstance(node, g.Fork):
                joins[node.join] = _Rendezvous(node.join, visible)
            elif isinstance(node, g.Finish):
                at_end |= visible
            elif isinstance(node, g.Act):
                visible = self._act(node, visible)
            leaving = joins.pop(node).leaving() if isinstance(node, g.Join) else [visible] * len(node.successors)
            if isinstance(node, g.Test):
                leaving = [self._emitted(visible, *_present(node.formula, outcome)) for outcome in (True, False)]
            for successor, events in zip(node.successors, leaving, strict=True):
                arriving[successor] = arriving[successor] | events if successor in arriving else events
        for track in self._offsets:
            self._answer(track, None, at_end)

    def _act(self, node: g.Act, visible: int) -> int:
        if node.writes:  # an emission reads its own signal only to combine with an earlier one
            visible = self._emitted(visible, node.writes.signal)
        self._watch(node.action, visible)
        for track in self._hides.get(node.action, ()):
            visible &= ~(_span(track) << self._offsets[track])
        return self._with_events(node.action, visible)

    def _emitted(self, visible: int, *signals: Signal) -> int:
        for signal in signals:
            for track in self._value_tracks.get(signal, ()):
                visible &= ~(START << self._offsets[track])
        return visible

    def _look_aside(self, nodes: list[g.Node], opener: type, closer: type, firsts: set[g.Node]) -> None:
        """Shows each action the branches that come before its own in `nodes`, where each branch is one stretch."""
        passed = beside = 0
        parallels: list[tuple[int, int]] = []
        for node in nodes:
            if node in firsts:
                outside, earlier = parallels[-1]
                beside = outside | (passed ^ earlier)  # with the events passed since this parallel opened
            if isinstance(node, opener):
                parallels.append((beside, passed))
            elif isinstance(node, closer):
                beside, _ = parallels.pop()
            elif isinstance(node, g.Act):
                self._watch(node.action, beside)
                passed = self._with_events(node.action, passed)

    def _with_events(self, action: Action, events: int) -> int:
        for position in self._bits.get(action, ()):
            events |= 1 << position
        return events

    def _watch(self, action: Action, visible: int) -> None:
        for track in self._watches.get(action, ()):
            self._answer(track, action, visible)

    def _answer(self, track: Track, watcher: Action | None, visible: int) -> None:
        own = (visible >> self._offsets[track]) & _span(track)
        track.answers[watcher] = track.answers.get(watcher, 0) | own


def _span(track: Track) -> int:
    """The mask of START and all the events."""
    return event_bit(len(track.events)) - 1


def _present(formula: g.Formula, outcome: bool) -> Iterator[Signal]:
    """The signals that must be present for the formula to come out this way."""
    stack = [(formula, outcome)]
    while stack:
        formula, outcome = stack.pop()
        if isinstance(formula, g.Status) and outcome:
            yield formula.incarnation.signal
        elif isinstance(formula, g.Inverse):
            stack.append((formula.operand, not outcome))
        elif isinstance(formula, g.Junction) and formula.conjunctive == outcome:
            stack += [(operand, outcome) for operand in formula.operands]
