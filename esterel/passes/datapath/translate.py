"""Runs the steps of a levelised circuit on terms instead of values.

A step becomes the terms of its expressions, and a read of a cell a multiplexer over the writes that can precede it:

    present A then x := x + 1 end; emit O(x)    becomes    ?O = choose(A, $x + 1, $x)
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, assert_never

from esterel.ir.circuit.netlist import Circuit, Gate, Input, Node, Origin, Register, Step, Wire
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow, Demand, Form, StateElement, Term
from esterel.ir.grc.actions import Action, Cell, Effect, Invoke, Lifetime, Require, Store, cell_of
from esterel.ir.kernel import data as d
from esterel.ir.operators import OPERATORS, Fault, Op
from esterel.ir.types import BOOLEAN, Kind, Type, abstract, bits, sized
from esterel.passes.datapath.precedence import START, Track, analyse, event_bit
from esterel.passes.expressions import as_table
from esterel.support.record import record, replace

NO_VALUE = abstract("")  # the type of a CALL
SEARCHED_ARMS = 12  # of a multiplexer, for one that already gives the value being written
ARMS_PER_READ = 16  # past this average, readers share one chain through all the writes, which keeps the logic linear
LONGEST_CONJUNCTION = 16  # of flags; a longer array has a register that counts its false ones


def build_dataflow(
    circuit: Circuit,
    builder: TermBuilder | None = None,
    *,
    pure_host: bool = True,
    distinct_procedures: bool = False,
    homes: Mapping[Cell, Cell] | None = None,
    hardware: bool = False,
) -> Dataflow:
    """Pass a `builder` to make more terms afterwards.

    Host calls with equal arguments are one term if `pure_host`, but never those of `distinct_procedures`. `homes` puts
    counters that are never needed together into one. For `hardware`, a choice among constants by an index becomes an
    INDEX of a literal array, a number that is out of range keeps its low bits, and an array goes to the host and back
    as one vector.
    """
    merged = () if not pure_host else (d.Function,) if distinct_procedures else (d.Function, d.Procedure)
    return _DataflowTranslation(circuit, builder or TermBuilder(), merged, homes or {}, hardware).dataflow()


class _DataflowTranslation:
    def __init__(
        self,
        circuit: Circuit,
        builder: TermBuilder,
        merged: tuple[type, ...],
        homes: Mapping[Cell, Cell],
        hardware: bool,
    ) -> None:
        self._circuit = circuit
        self._builder = builder
        self._merged = merged  # the kinds of callee whose equal calls are one term
        self._homes = homes
        self._hardware = hardware
        self._nodes: list[Term] = []
        storage = dict.fromkeys(homes.get(cell, cell) for cell in circuit.cells)
        self._storage = {cell: _WriteHistory(builder, cell, self._at_start(cell)) for cell in storage}
        self._histories = {cell: self._storage[homes.get(cell, cell)] for cell in circuit.cells}
        self._undefined = _UndefinedCounts(builder)
        self._failures: dict[d.Failure, list[Term]] = defaultdict(list)
        self._labels: dict[Term, Origin] = {}
        self._uses: dict[Term, list[Demand]] = defaultdict(list)
        self._reads: list[tuple[int, Term, Term]] = []
        self._running = Demand(builder.false, Action(circuit.program.place))
        self._pending: dict[Cell, _CellWrite] = {}  # what the running step has written so far

    def dataflow(self) -> Dataflow:
        circuit, builder = self._circuit, self._builder
        self._announce_accesses()
        for node in circuit.nodes:
            term = self._node(node)
            self._nodes.append(term)
            if node.label:
                self._label(term, node.label)
        frozen = {domain: self._wire(wire) for domain, wire in circuit.frozen.items()}
        states = {
            self._wire(wire): StateElement(builder.literal(BOOLEAN, node.initial), self._wire(node.next), node.domain)
            for wire, node in circuit.registers().items()
        }
        for cell, history in self._storage.items():
            if cell.lifetime is Lifetime.KEPT:
                held, value = self._at_start(cell), history.read(None)
                self._label(value, Origin("next", cell.name, cell.place))
                if cell.domain:
                    value = builder.choose(frozen[cell.domain], held, value)
                initial = self._evaluate(cell.initial, builder.true) if cell.initial else None
                states[held] = StateElement(initial, value, cell.domain)
        states |= self._undefined.registers(states)
        outputs = {signal: self._wire(wire) for signal, wire in circuit.outputs.items()}
        values = {signal: self._histories[cell].read(None, written=True) for signal, cell in circuit.values.items()}
        failures = {failure: builder.any_of(conditions) for failure, conditions in self._failures.items()}
        enables = {domain: builder.negation(term) for domain, term in ({None: builder.false} | frozen).items()}
        return Dataflow(
            circuit, self._nodes, states, outputs, values, enables, failures, self._labels, self._uses, self._reads
        )

    def _announce_accesses(self) -> None:
        for step in self._circuit.steps().values():
            action = step.action
            for cell in action.read():
                self._histories[cell].announce_read(action)
            whole = dict.fromkeys(action.written(), False)
            for effect in action.effects:
                if isinstance(effect, Invoke):
                    whole.update(dict.fromkeys(effect.references, True))
                elif isinstance(effect, Store) and not effect.index:
                    whole[effect.cell] = True
            for cell in whole:
                self._histories[cell].announce_write(action, whole[cell])
        analyse(self._circuit.graph, [track for history in self._storage.values() for track in history.tracks])

    def _at_start(self, cell: Cell) -> Term:
        kept = cell.lifetime is Lifetime.KEPT
        return self._builder.make(cell.type, Form.HELD, (), cell) if kept else self._builder.zero(cell.type)

    def _label(self, term: Term, label: Origin) -> None:
        known = self._labels.get(term)
        if not known or not known.name or label.role == "signal" and known.role != "signal":
            self._labels[term] = label

    # Control

    def _wire(self, wire: Wire) -> Term:
        term = self._nodes[wire >> 1]
        return self._builder.negation(term) if wire & 1 else term

    def _node(self, node: Node) -> Term:
        builder = self._builder
        match node:
            case Input():
                return builder.make(BOOLEAN, Form.PRESENT, (), node.signal)
            case Register():
                return builder.make(BOOLEAN, Form.HELD, (), node)
            case Gate():
                return builder.any_of([builder.all_of(map(self._wire, cube)) for cube in node.cubes])
            case Step():
                return self._step(self._wire(node.trigger), node.action)
        return builder.false

    # Effects

    def _step(self, trigger: Term, action: Action) -> Term:
        self._running, self._pending = Demand(trigger, action), {}
        outcome = self._evaluate(action.test, trigger) if action.test else self._builder.false
        label = Origin("action", "", action.place)
        self._label(outcome, Origin("test", "test", action.place))
        if action.effects and not self._labels.get(trigger, label).name:
            self._labels[trigger] = label
        for effect in action.effects:
            self._perform(effect, trigger)
        for cell, write in self._pending.items():
            self._histories[cell].write(write)
        return outcome

    def _perform(self, effect: Effect, guard: Term) -> None:
        match effect:
            case Store(cell, value, index):
                position = self._evaluate(index, guard) if index else None
                self._store(cell, self._evaluate(value, guard), position)
            case Invoke(procedure, references, arguments):
                given = [self._evaluate(argument, guard) for argument in arguments]
                call = self._call(procedure, [*map(self._read, references), *given])
                for number, cell in enumerate(references):
                    self._store(cell, self._result(call, cell.type, number), None)
            case Require(condition, failure):
                self._report(failure, guard, self._builder.negation(self._evaluate(condition, guard)))
            case _:
                assert_never(effect)

    def _store(self, cell: Cell, value: Term, index: Term | None) -> None:
        trigger, action = self._running
        self._label(value, Origin("value", cell.name, action.place))
        if index:
            write = self._pending.get(cell, _CellWrite(trigger, None, ()))
            self._pending[cell] = write._replace(elements=(*write.elements, (index, value)))
        else:
            self._pending[cell] = _CellWrite(trigger, value, ())

    def _read(self, cell: Cell) -> Term:
        _, whole, elements = self._pending.get(cell) or (None, None, ())
        term = whole or self._histories[cell].read(self._running.action)
        for index, value in elements:
            term = self._builder.write(term, self._builder.true, index, value)
        return term

    def _report(self, failure: d.Failure, guard: Term, condition: Term) -> None:
        self._failures[failure].append(failing := self._builder.all_of([guard, condition]))
        self._label(failing, Origin("failure", "", failure.place))

    # Expressions

    def _evaluate(self, e: d.Expression, guard: Term) -> Term:
        """The program evaluates `e` in the instants where the guard holds."""
        builder = self._builder
        match e:
            case d.Literal():
                return builder.literal(e.type, e.value)
            case d.HostConstant():
                return builder.make(e.type, Form.CONSTANT, (), e.constant)
            case d.Read():
                return self._read(cell_of(e))
            case d.Value():
                return builder.make(e.type, Form.PORT, (), e.signal)
            case d.HostCall():
                call = self._call(e.function, [self._evaluate(operand, guard) for operand in e.operands])
                return builder.make(e.type, Form.RESULT, (call,), 0)
            case d.Apply():
                return self._evaluate_lazily(e, guard) if OPERATORS[e.op].lazy else self._apply(e, guard)
            case _:
                assert_never(e)

    def _apply(self, e: d.Apply, guard: Term) -> Term:
        builder, operands = self._builder, [self._evaluate(operand, guard) for operand in e.operands]
        if e.failure:
            self._report(e.failure, guard, self._fails(e, operands))
        if e.op is Op.REQUIRE:
            return operands[1]
        if e.op is Op.INDEX:
            self._reads.append((operands[0].type.length, guard, operands[1]))
            return builder.element(operands[0], operands[1])
        if operands[0].type.kind is Kind.ABSTRACT and e.op in (Op.EQ, Op.NE) and not self._merged:
            return builder.distinct(BOOLEAN, Op.EQ, tuple(operands))  # the host decides, even for `x = x`
        type_, first = e.type, e.operands[0]
        if e.op is Op.SUB and isinstance(first, d.Read) and cell_of(first) in self._homes:
            type_ = self._homes[cell_of(first)].type  # counters with one home then share the subtraction too
        unchecked = e.op is Op.NARROW and self._hardware  # a number out of range keeps its low bits, at no cost
        term = builder.apply(type_, Op.WRAP if unchecked else e.op, *operands)
        if term.op in (Op.MUL, Op.DIV, Op.MOD):
            self._uses[term].append(self._running)
        return term

    def _evaluate_lazily(self, e: d.Apply, guard: Term) -> Term:
        """All the operands are computed, but each can fail only where the program would evaluate it."""
        builder = self._builder
        if e.op is Op.CHOOSE and self._hardware and not e.type.is_real and (table := as_table(e)):
            index, entries = table
            position = builder.apply(
                sized(0, len(entries) - 1), Op.SUB, self._evaluate(index, guard), builder.number(index.type.low)
            )
            return builder.lookup([builder.literal(entry.type, entry.value) for entry in entries], position)
        if e.op is Op.CHOOSE:
            condition = self._evaluate(e.operands[0], guard)
            yes = self._evaluate(e.operands[1], builder.all_of([guard, condition]))
            no = self._evaluate(e.operands[2], builder.all_of([guard, builder.negation(condition)]))
            return builder.choose(condition, yes, no)
        operands = []
        for operand in e.operands:
            operands.append(term := self._evaluate(operand, guard))
            guard = builder.all_of([guard, term if e.op is Op.AND else builder.negation(term)])
        return builder.all_of(operands) if e.op is Op.AND else builder.any_of(operands)

    def _fails(self, e: d.Apply, operands: list[Term]) -> Term:
        builder, first, fault = self._builder, operands[0], OPERATORS[e.op].fault
        match fault:
            case Fault.DIVISION:
                return builder.equal(operands[1], builder.number(0))
            case Fault.RANGE:
                return builder.outside(first, e.type)
            case Fault.STRING_LENGTH:
                return builder.negation(builder.make(BOOLEAN, Form.FITS, (first,)))
            case Fault.UNDEFINED if e.op is Op.INDEX:
                return builder.negation(builder.element(operands[2], operands[1]))
            case Fault.UNDEFINED:
                return builder.negation(self._undefined.all_set(first) if first.type.element else first)
        raise AssertionError(f"{e.op} cannot fail with {fault}")

    def _passed(self, type_: Type, operand: Term) -> Term:
        if not (self._hardware and type_.element):
            return operand
        elements = [self._builder.element(operand, self._builder.number(index)) for index in range(type_.length)]
        return self._builder.packed(type_.element, elements)

    def _result(self, call: Term, type_: Type, number: int) -> Term:
        builder = self._builder
        if not (self._hardware and type_.element):
            return builder.make(type_, Form.RESULT, (call,), number)
        width = type_.element.storage_width
        vector, result = builder.make(bits(width * type_.length), Form.RESULT, (call,), number), builder.zero(type_)
        for index in range(type_.length):
            element = builder.unpacked(type_.element, vector, index * width)
            result = builder.write(result, builder.true, builder.number(index), element)
        return result

    def _call(self, callee: d.Function | d.Procedure, operands: list[Term]) -> Term:
        make = self._builder.make if isinstance(callee, self._merged) else self._builder.distinct
        types = callee.parameters if isinstance(callee, d.Function) else callee.references + callee.parameters
        call = make(NO_VALUE, Form.CALL, tuple(map(self._passed, types, operands)), callee)
        self._uses[call].append(self._running)
        self._label(call, Origin("call", callee.name, self._running.action.place))
        return call


# Multiplexers


class _CellWrite(NamedTuple):
    """What one step does to the cell: a new value as a whole, then for an array some (index, element) pairs."""

    trigger: Term
    whole: Term | None
    elements: tuple[tuple[Term, Term], ...]


@record
class _MultiplexerArm:
    """One input of a multiplexer, with priority over those `below`. It stands for the steps in the mask `events`."""

    write: _CellWrite
    events: int
    met: int  # the steps that can run in the same instant as those, and earlier
    below: _MultiplexerArm | None


class _WriteHistory:
    """The writes to a cell in one instant, and the multiplexer that each reader needs among them.

    Every access is announced first. After the analysis of `tracks` they are made, in the same order.
    """

    def __init__(self, builder: TermBuilder, cell: Cell, at_start: Term) -> None:
        self._builder = builder
        self._at_start = at_start
        self._visible, self._meeting = self.tracks = Track(cell), Track()
        self._writes: list[_CellWrite] = []
        self._arms: dict[int, _MultiplexerArm | None] = {0: None}
        self._terms: dict[tuple[_MultiplexerArm, bool], Term] = {}
        self._allowance = 0

    def announce_read(self, action: Action) -> None:
        self._visible.watchers.append(action)

    def announce_write(self, action: Action, whole: bool) -> None:
        self._visible.add(action, hiding=whole)
        self._meeting.add(action)
        self._meeting.watchers.append(action)

    def write(self, write: _CellWrite) -> None:
        self._writes.append(write)
        self._allowance += ARMS_PER_READ

    def read(self, reader: Action | None, written: bool = False) -> Term:
        """At the end of the instant if there is no reader. If `written`, it only matters when some write has run."""
        self._allowance += ARMS_PER_READ
        seen = self._visible.seen_by(reader)
        events = event_bit(len(self._writes)) - event_bit(0)  # all the writes so far
        if len(self._arms) < self._allowance:
            events &= seen
        arm = self._arm(events)
        if not arm:
            return self._at_start if seen & START and not written else self._builder.zero(self._at_start.type)
        return self._term(arm, bool(seen & START) and not written)

    def _arm(self, events: int) -> _MultiplexerArm | None:
        if events not in self._arms:
            number = events.bit_length() - event_bit(0).bit_length()  # the last write has the highest priority
            event = event_bit(number)
            met = self._meeting.seen_by(self._meeting.events[number][0]) & (event - 1)
            self._arms[events] = self._merged(
                _MultiplexerArm(self._writes[number], event, met, self._arm(events ^ event))
            )
        return self._arms[events]

    def _merged(self, new: _MultiplexerArm) -> _MultiplexerArm:
        """Joins the arm to one with the same effect, if either can pass those between them."""
        between: list[_MultiplexerArm] = []
        events = met = 0
        twin = new.below
        while twin and twin.write[1:] != new.write[1:] and len(between) < SEARCHED_ARMS:
            between.append(twin)
            events, met, twin = events | twin.events, met | twin.met, twin.below
        if not twin or twin.write[1:] != new.write[1:]:
            return new
        trigger = self._builder.any_of([twin.write.trigger, new.write.trigger])
        both = _MultiplexerArm(new.write._replace(trigger=trigger), twin.events | new.events, twin.met | new.met, None)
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

    def _term(self, arm: _MultiplexerArm, from_start: bool) -> Term:
        if (arm, from_start) not in self._terms:
            trigger, whole, elements = arm.write
            term = self._term(arm.below, from_start) if arm.below else self._at_start
            if whole:
                term = self._builder.choose(trigger, whole, term) if arm.below or from_start else whole
            for index, value in elements:
                term = self._builder.write(term, trigger, index, value)
            self._terms[arm, from_start] = term
        return self._terms[arm, from_start]


class _UndefinedCounts:
    """Tells whether all the elements of an array are defined, in logic that does not grow with its length.

    It counts the false ones in the array of flags, which are set one by one and only cleared as a whole.
    """

    def __init__(self, builder: TermBuilder) -> None:
        self._builder = builder
        self._counts: dict[Term, Term] = {}

    def all_set(self, flags: Term) -> Term:
        builder, length = self._builder, flags.type.length
        if length <= LONGEST_CONJUNCTION:
            return builder.all_of([builder.element(flags, builder.number(n)) for n in range(length)])
        return builder.equal(self._missing(flags), builder.number(0))

    def registers(self, states: dict[Term, StateElement]) -> dict[Term, StateElement]:
        """The counts that go with these states."""
        found = {}
        for flags, (initial, following, domain) in states.items():
            if count := self._counts.get(flags):
                found[count] = StateElement(initial and self._missing(initial), self._missing(following), domain)
        return found

    def _missing(self, flags: Term) -> Term:
        if flags not in self._counts:
            self._counts[flags] = self._count(flags)
        return self._counts[flags]

    def _count(self, flags: Term) -> Term:
        builder, type_ = self._builder, sized(0, flags.type.length)
        if flags.op is Op.FILL:
            return builder.choose(flags.operands[0], builder.number(0), builder.number(type_.high))
        if flags.op is Op.CHOOSE:
            condition, yes, no = flags.operands
            return builder.choose(condition, self._missing(yes), self._missing(no))
        if flags.op is Form.WRITE:
            earlier, condition, index, _ = flags.operands
            is_new = builder.all_of([condition, builder.negation(builder.element(earlier, index))])
            count = self._missing(earlier)
            return builder.choose(is_new, builder.apply(type_, Op.SUB, count, builder.number(1)), count)
        assert isinstance(flags.owner, Cell)
        return builder.register(f"{flags.owner.name}_missing", type_, flags.owner.place)
