"""Lets what is never needed in the same instant share hardware: multipliers, dividers, host modules and counters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from esterel.ir.circuit.netlist import Circuit, Wire
from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, Term, within_instant
from esterel.ir.grc.actions import Action, Cell
from esterel.ir.kernel import terms as k
from esterel.ir.operators import Op
from esterel.ir.ranges import hull
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.precedence import START, Track, analyse, event_bit
from esterel.support.budget import OutOfBudget
from esterel.support.record import record, replace

if TYPE_CHECKING:
    from esterel.logic.bdd import Bdd, Manager

MAX_OPERATIONS = 1000  # the search is quadratic; any more keep hardware of their own
BUDGET = 1_000_000  # of work on BDDs for the reachable states, and as much for the questions


@record
class _SharedUnit:
    """The first member has the unit unless another one asks for it."""

    members: list[Term]
    events: int  # the steps that use it, in the track of its kind
    met: int  # the steps that those can meet


def share_units(context: PassContext) -> None:
    """Gives operations that never run in the same instant one unit, behind multiplexers.

    x * y;  pause;  y * z    becomes, for both,    choose(second, y, x) * choose(second, z, y)
    """
    flow, builder = context.flow, context.builder
    live = flow.live() if len(flow.uses) > 1 else []
    costly = [term for term in live if term in flow.uses and not term.type.is_real and not _is_shift(term)][
        :MAX_OPERATIONS
    ]
    kinds: dict[object, list[Term]] = defaultdict(list)
    for term in costly:
        kinds[term.op, term.detail].append(term)
    if groups := [group for group in kinds.values() if len(group) > 1]:
        builder.rewrite(flow, _UnitSharing(flow, builder, groups).replacements())


def _is_shift(term: Term) -> bool:
    return term.op is Op.MUL and is_literal(term.operands[1]) and abs(term.operands[1].integer).bit_count() == 1


class _UnitSharing:
    def __init__(self, flow: Dataflow, builder: TermBuilder, groups: list[list[Term]]) -> None:
        self._flow = flow
        self._builder = builder
        self._groups = groups
        operations = [term for group in groups for term in group]
        self._exclusion = _ExclusionProver(flow.circuit, set(self._actions(operations)))
        self._meetings = [self._track(group, hiding=False) for group in groups]
        repeats = {term: self._track([term], hiding=True) for term in operations}
        analyse(flow.circuit.graph, [*self._meetings, *repeats.values()])
        # A step that can only follow another user of the operation need not ask: its trigger may hang on the result.
        self._requests = {
            term: builder.any_of([use.trigger for use in flow.uses[term] if track.seen_by(use.action) & START])
            for term, track in repeats.items()
        }
        # To keep loops out, each operation has a bit, and each term a mask of the operations that its logic contains.
        self._bits = {term: 1 << n for n, term in enumerate(operations)}
        needs: dict[Term, int] = {}
        for term in within_instant([*operations, *self._requests.values()]):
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

    def _units(self, group: list[Term], meetings: Track) -> list[_SharedUnit]:
        own_events: dict[object, int] = defaultdict(int)
        for number, (action, _) in enumerate(meetings.events):
            own_events[action] |= event_bit(number)
        units: list[_SharedUnit] = []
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
                units.append(_SharedUnit([term], events, met))
        return units

    def _joins(self, unit: _SharedUnit, term: Term) -> bool:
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


class _ExclusionProver:
    """Proves by the relations and the reachable states that actions of parallel branches never run together.

    It does no work, and loads no BDD package, before the first question.
    """

    def __init__(self, circuit: Circuit, actions: set[Action]) -> None:
        self._circuit = circuit
        self._triggers: dict[Action, list[Wire]] = defaultdict(list)
        for step in circuit.steps().values():
            if step.action in actions:
                self._triggers[step.action].append(step.trigger)

    def holds(self, first: Iterable[Action], second: Iterable[Action]) -> bool:
        manager, runs = self._instants
        with suppress(OutOfBudget):
            if runs and manager.budget.remaining > 0:
                return not manager.meet(*[manager.any_of([runs[a] for a in side]) for side in (first, second)])
        return False

    @cached_property
    def _instants(self) -> tuple[Manager, dict[Action, Bdd]]:
        """Those in which each action may run. There is no entry if the budget did not reach that far."""
        from esterel.formal.symbolic import Model
        from esterel.logic.bdd import create_manager

        manager, runs = create_manager(BUDGET), {}
        with suppress(OutOfBudget):
            model = Model(self._circuit, manager, [wire for wires in self._triggers.values() for wire in wires])
            triggers = {a: manager.any_of(map(model.function, wires)) for a, wires in self._triggers.items()}
            care = model.permitted()
            with suppress(OutOfBudget):
                care = manager.and_(care, model.reachability(list(model.following), care).run())
            manager.budget.remaining = BUDGET
            runs = {action: manager.and_(trigger, care) for action, trigger in triggers.items()}
        return manager, runs


# Counters

# For each domain and signedness, the groups that each need a register. Those of inner statements come first.
_Groups = dict[object, list[list[Cell]]]


def shared_counters(circuit: Circuit) -> dict[Cell, Cell]:
    """The cell that stands for each counter that shares one: those of statements that are never alive together do."""
    owned: dict[k.Statement, list[Cell]] = defaultdict(list)
    for cell in circuit.cells:
        if cell.counts_for:
            owned[cell.counts_for].append(cell)
    needs: dict[k.Statement, _Groups] = {}
    for statement in reversed(list(k.statements(circuit.program.body))):
        groups: _Groups = {}
        for child in k.children(statement):
            groups = _combined(groups, needs.pop(child), isinstance(statement, k.Parallel))
        for cell in owned.get(statement, ()):
            groups.setdefault((cell.domain, cell.type.signed), []).append([cell])
        needs[statement] = groups
    found: dict[Cell, Cell] = {}
    for group in [group for groups in needs[circuit.program.body].values() for group in groups if len(group) > 1]:
        found |= dict.fromkeys(group, replace(group[0], type=hull(*[cell.type for cell in group])))
    return found


def _combined(first: _Groups, second: _Groups, together: bool) -> _Groups:
    """The groups of two statements, which it uses up. Unless they are alive `together`, the groups pair off."""
    if len(first) < len(second):
        first, second = second, first
    for key, groups in second.items():
        known = first.setdefault(key, [])
        shared = 0 if together else len(known)
        for group, more in zip(known[:shared], groups, strict=False):
            group += more
        known += groups[shared:]
    return first
