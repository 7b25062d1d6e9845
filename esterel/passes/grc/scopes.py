"""The incarnation of each signal at the point being translated, and the nodes that use signals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Action, Lifetime, Store, read
from esterel.ir.grc.selection import Region, SelectionTree
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import All, AnyOf, Condition, Holds, Not, Pre, Present, tests_data
from esterel.ir.kernel.data import Expression, Literal, Signal, Value, Variable, awaited_signals
from esterel.ir.types import BOOLEAN
from esterel.passes.grc.storage import FALSE, TRUE, Storage
from esterel.source import Place


class Scopes:
    def __init__(self, program: k.Program, storage: Storage, tree: SelectionTree) -> None:
        self._program = program
        self._storage = storage
        self.token = object()  # differs wherever the incarnations do
        self.ports = {s: g.Incarnation(s, received=True) for s in program.interface if s.is_input}
        self.ports |= {s: g.Incarnation(s, received=True) for s in program.sensors if s in storage.slots}
        self.receptions: dict[Signal, g.Act] = {}
        self.emitted_values: dict[g.Act, Expression] = {}
        self._newborn: set[Signal] = set()
        emitted = storage.uses.emitted.union(program.outputs)
        regions: dict[Signal, Region | None] = {}
        for s in k.statements(program.body):
            if isinstance(s, k.DeclareSignals):
                regions.update(dict.fromkeys(s.signals, tree.region_around[s]))
        self.incarnations = self.ports | {s: g.Incarnation(s) for s in program.interface if s in emitted}
        self.memories = {key: g.Memory(*key, regions.get(key[0])) for key in storage.uses.pre_tests}

    @contextmanager
    def declare(self, signals: tuple[Signal, ...], resuming: bool) -> Iterator[tuple[g.Incarnation, ...]]:
        """A declaration is never translated inside itself, so there is no outer incarnation to restore."""
        outer, self.token = self.token, object()
        fresh = tuple(map(g.Incarnation, signals))
        self.incarnations.update(zip(signals, fresh, strict=True))
        (self._newborn.difference_update if resuming else self._newborn.update)(signals)
        yield fresh
        self.token = outer

    def act(self, action: Action, reads: Iterable[Expression | None], successors: list[g.Node]) -> g.Act:
        """`reads` are the kernel expressions that the action evaluates."""
        awaited = dict.fromkeys([signal for root in reads if root for signal in awaited_signals(root)])
        return g.Act(action.place, successors, action, tuple([self.incarnations[signal] for signal in awaited]))

    def emit(self, signal: Signal, value: Expression | None, place: Place, after: g.Node) -> g.Node:
        """The status is known first, so that tests need not wait for the value."""
        if value:
            after = self._write(signal, self._storage.lower(value), self.act(Action(place), [value], [after]))
        return g.Emit(place, [after], self.incarnations[signal])

    def _write(self, signal: Signal, value: Expression, node: g.Act) -> g.Act:
        """The effects are filled in once it is known which emissions can meet."""
        node.writes = self.incarnations[signal]
        self.emitted_values[node] = value
        return node

    def test(self, condition: Condition, place: Place, then: g.Node, otherwise: g.Node) -> g.Node:
        if isinstance(condition, Holds):
            action = Action(condition.place, (), self._storage.lower(condition.expression))
            return self.act(action, [condition.expression], [then, otherwise])
        if isinstance(condition, Not):
            return self.test(condition.operand, place, otherwise, then)
        if isinstance(condition, (All, AnyOf)) and tests_data(condition):
            for operand in reversed(condition.operands):
                node = self.test(operand, place, then, otherwise)
                then, otherwise = (node, otherwise) if isinstance(condition, All) else (then, node)
            return node
        formula = self._formula(condition)
        if isinstance(formula, bool):
            return then if formula else otherwise
        return g.Test(place, [then, otherwise], formula)

    def _formula(self, condition: Condition) -> g.Formula | bool:
        if isinstance(condition, Present):
            return g.Status(self.incarnations[condition.signal], condition.place)
        if isinstance(condition, Pre):
            return False if condition.signal in self._newborn else self.memories[condition.signal, condition.absent]
        if isinstance(condition, Not):
            return g.inverse(self._formula(condition.operand))
        assert not isinstance(condition, Holds)
        return g.junction(isinstance(condition, All), [self._formula(operand) for operand in condition.operands])

    def initialise(self, declared: tuple[Signal, ...] | tuple[Variable, ...], after: g.Node) -> g.Node:
        for item in declared[::-1]:
            if effects := self._storage.initialise(item):
                after = self.act(Action(item.place, tuple(effects)), [item.initial], [after])
        return after

    def keep_previous(self, signals: tuple[Signal, ...], after: g.Node) -> g.Node:
        effects = tuple(effect for signal in signals for effect in self._storage.keep_previous(signal))
        return g.Act(signals[0].place, [after], Action(signals[0].place, effects)) if effects else after

    def remember(self, signals: tuple[Signal, ...], after: g.Node, fate: g.Fate | None, permanent: bool) -> g.Node:
        for signal in reversed(signals):
            for absent in (False, True):
                if memory := self.memories.get((signal, absent)):
                    after = g.Remember(signal.place, [after], memory, self.incarnations[signal], fate, permanent)
        return after

    def receive(self, after: g.Node) -> g.Node:
        """The opening of each instant: an input that is present is emitted, with the value at its port."""
        for signal, port in reversed(self.ports.items()):
            node, place = after, signal.place
            if signal.type:
                node = self._write(signal, Value(signal.type, signal, place), g.Act(place, [node], Action(place)))
                settled = signal.initial is None or isinstance(signal.initial, Literal)
                settled = settled and signal not in self._storage.unsettled
                if self.incarnations[signal] is port and settled and signal not in self._storage.previous:
                    self.receptions[signal] = node
            if self.incarnations[signal] is not port:
                node = g.Emit(place, [node], self.incarnations[signal])
            if node is not after:
                after = g.Test(place, [node, after], g.Status(port, place))
        return self._initialise_once(self._storage.unsettled, self.keep_previous(self._program.interface, after))

    def _initialise_once(self, signals: list[Signal], after: g.Node) -> g.Node:
        if not signals:
            return after
        place = signals[0].place
        done = self._storage.cell("initialised", BOOLEAN, place, Lifetime.KEPT)
        done.initial = FALSE
        first = self.initialise(tuple(signals), g.Act(place, [after], Action(place, (Store(done, TRUE),))))
        return g.Act(place, [after, first], Action(place, (), read(done)))
