"""The nodes that emit, test and remember signals, and the incarnation that each of them uses."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import FALSE, TRUE, Action, Lifetime, Store, read
from esterel.ir.grc.dependencies import Strand, strands_of
from esterel.ir.grc.selection import Region, SelectionTree
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED
from esterel.ir.kernel.conditions import All, AnyOf, Condition, Holds, Not, Pre, Present, tests_data
from esterel.ir.kernel.data import Expression, Function, Literal, Role, Signal, Value, Variable, awaited_signals
from esterel.ir.types import BOOLEAN
from esterel.passes.grc.storage import Storage
from esterel.source import Place


class Signals:
    """Follows the builder through the declarations. `incarnations` are those of the point being translated."""

    def __init__(self, program: k.Program, storage: Storage, tree: SelectionTree) -> None:
        self._program = program
        self._storage = storage
        self.scope = object()  # differs wherever the incarnations do
        self.ports = {s: g.Incarnation(s, received=True) for s in program.interface if s.is_input}
        self.ports |= {s: g.Incarnation(s, received=True) for s in program.sensors if s in storage.slots}
        self.receptions: dict[Signal, g.Act] = {}
        self._emitted_values: dict[g.Act, Expression] = {}
        self._newborn: set[Signal] = set()  # in their first instant, where `pre` is false
        emitted = storage.uses.emitted.union(program.outputs)
        regions: dict[Signal, Region | None] = {}
        for s in tree.declarations:
            if isinstance(s, k.DeclareSignals):
                regions.update(dict.fromkeys(s.signals, tree.region_around[s]))
        self.incarnations = self.ports | {s: g.Incarnation(s) for s in program.interface if s in emitted}
        self.memories = {key: g.Memory(*key, regions.get(key[0])) for key in storage.uses.pre_tests}

    @contextmanager
    def declare(self, signals: tuple[Signal, ...], resuming: bool) -> Iterator[tuple[g.Incarnation, ...]]:
        """A declaration is never translated inside itself, so there is no outer incarnation to restore."""
        outer, self.scope = self.scope, object()
        fresh = tuple(map(g.Incarnation, signals))
        self.incarnations.update(zip(signals, fresh, strict=True))
        (self._newborn.difference_update if resuming else self._newborn.update)(signals)
        yield fresh
        self.scope = outer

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
        """`finish_emissions` fills in the effects, once it is known which emissions can meet."""
        node.writes = self.incarnations[signal]
        self._emitted_values[node] = value
        return node

    def test(self, condition: Condition, place: Place, then: g.Node, otherwise: g.Node) -> g.Node:
        """
        A and not B    Test (A and not B) ? then : otherwise
        A and x > 0    Test A ? (Act x > 0 ? then : otherwise) : otherwise
        """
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
        """The opening of each instant: an input that is present is emitted, with the value at its port.

        input I : T    Test port I ? (Emit I → Act I := its port → after) : after

        An input that the program never emits needs no Emit: the port is its incarnation.
        """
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
        """input I := "text"    initialised ? after : (Act I := "text" → Act initialised := true → after)"""
        if not signals:
            return after
        place = signals[0].place
        done = self._storage.cell("initialised", BOOLEAN, place, Lifetime.KEPT)
        done.initial = FALSE
        first = self.initialise(tuple(signals), g.Act(place, [after], Action(place, (Store(done, TRUE),))))
        return g.Act(place, [after, first], Action(place, (), read(done)))

    # Emissions that meet in one instant

    def finish_emissions(self, root: g.Node) -> None:
        """Writes the effects of valued emissions. Only one that can meet another pays for combination or a check."""
        storage, nodes = self._storage, g.in_control_order(root)
        if self._order_combinations(nodes):
            nodes = g.in_control_order(root)
        writers = {node: node.writes for node in nodes if isinstance(node, g.Act) and node.writes}
        counts = Counter(writers.values())
        shared = [i for i, count in counts.items() if count > 1 and (storage.checks or i.signal.combine)]
        latecomers = _latecomers(nodes, shared, writers) if shared else set()
        for node, incarnation in writers.items():
            if node in latecomers and not incarnation.written:
                signal = incarnation.signal
                incarnation.written = storage.cell(f"{signal.name}_written", BOOLEAN, signal.place, Lifetime.FLAG)
                incarnation.written.signal = signal
        for node, incarnation in writers.items():
            flag, value = incarnation.written, self._emitted_values[node]
            if flag and node in latecomers:
                effects = storage.emit_again(incarnation.signal, value, flag, node.place)
            else:
                effects = storage.assign(incarnation.signal, value, node.place)
            node.action.effects = (*effects, Store(flag, TRUE)) if flag else tuple(effects)

    def _order_combinations(self, nodes: list[g.Node]) -> bool:
        """Takes the order of combination out of the hands of the schedule, where it matters. Did the graph change?"""
        writers: dict[g.Incarnation, list[g.Act]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, g.Act) and node.writes:
                writers[node.writes].append(node)
        ordered = {i: acts for i, acts in writers.items() if _depends_on_order(i.signal, len(acts))}
        strands = strands_of(nodes) if ordered else {}
        for incarnation, acts in ordered.items():
            for fork, inside in _by_outermost_meeting(acts, strands).items():
                self._combine_in_new_branch(incarnation, fork, inside)
        return bool(ordered)

    def _combine_in_new_branch(self, incarnation: g.Incarnation, fork: g.Fork, writers: list[g.Act]) -> None:
        """Each value goes to a hidden signal, and one more branch combines those in the order of `writers`.

        emit S(a); p || emit S(b); q       emit S; emit S1(a); p || emit S; emit S2(b); q
                                        || present S1 then emit S(?S1) end; present S2 then emit S(?S2) end

        Only the new branch waits, and only for what a reader of ?S waits for anyway. So causality is unchanged.
        """
        signal = incarnation.signal
        assert signal.type
        node: g.Node = g.Terminate(fork.place, [fork.join], len(fork.successors), ENDED)
        for writer in reversed(writers):
            place = writer.place
            term = writer.writes = g.Incarnation(Signal(signal.name, Role.LOCAL, signal.type, place, hidden=True))
            writer.successors = [g.Emit(place, writer.successors, term)]
            combines = g.Act(place, [node], Action(place), awaits=(term,), writes=incarnation)
            self._emitted_values[combines] = read(self._storage.hold_emitted(term.signal))
            node = g.Test(place, [combines, node], g.Status(term, place))
        fork.successors.append(node)


def _depends_on_order(signal: Signal, values: int) -> bool:
    """The operators all commute. They also associate exactly, except on reals. Of a function, nothing is known."""
    if isinstance(signal.combine, Function):
        return values > 1
    return bool(signal.combine and signal.type and signal.type.is_real and values > 2)


def _by_outermost_meeting(writers: list[g.Act], strands: dict[g.Node, Strand]) -> dict[g.Fork, list[g.Act]]:
    """The outermost forks that have writers in several branches, each with all the writers inside it."""
    branches: Counter[g.Fork] = Counter()
    around: dict[Strand, g.Fork | None] = {}
    for strand in [strands[writer] for writer in writers]:
        while strand.fork and strand.parent and strand not in around:
            around[strand] = None
            branches[strand.fork] += 1
            strand = strand.parent
    for strand in sorted(around, key=lambda strand: strand.depth):
        assert strand.fork and strand.parent
        around[strand] = around.get(strand.parent) or (strand.fork if branches[strand.fork] > 1 else None)
    found = defaultdict(list)
    for writer in writers:
        if fork := around.get(strands[writer]):
            found[fork].append(writer)
    return found


def _latecomers(nodes: list[g.Node], shared: list[g.Incarnation], writers: dict[g.Act, g.Incarnation]) -> set[g.Act]:
    """The writers that can run after another of the same incarnation, in sequence or in parallel."""
    numbers = {incarnation: number for number, incarnation in enumerate(shared)}
    # What may have been written on the way to a node, as two masks: before its branch began, and since.
    arriving: dict[g.Node, tuple[int, int]] = {nodes[0]: (0, 0)}
    forked: dict[g.Node, tuple[int, int, list[int]]] = {}
    concurrent = 0
    found = set()
    for node in nodes:
        if isinstance(node, g.Join):
            before, since, branches = forked.pop(node)
            together = 0
            for written in branches:
                concurrent |= together & written
                together |= written
            since |= together
        else:
            before, since = arriving.pop(node)
        if isinstance(node, g.Terminate):
            forked[node.successors[0]][2][node.branch] |= since
            continue
        if isinstance(node, g.Fork):
            forked[node.join] = before, since, [0] * len(node.successors)
            before, since = before | since, 0
        elif isinstance(node, g.Act) and node.writes in numbers:
            bit = 1 << numbers[writers[node]]
            if (before | since) & bit:
                found.add(node)
            since |= bit
        for successor in node.successors:
            arriving[successor] = before, since | arriving[successor][1] if successor in arriving else since
    return found | {node for node, target in writers.items() if target in numbers and concurrent >> numbers[target] & 1}
