"""Runs the steps of a levelised circuit on terms instead of values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping

from esterel.ir.circuit.netlist import Circuit, Gate, Input, Label, Node, Register, Step, Wire
from esterel.ir.dataflow.builder import Builder
from esterel.ir.dataflow.terms import Dataflow, Form, State, Term, Use
from esterel.ir.grc.actions import Action, Cell, Effect, Invoke, Lifetime, Store, cell_of
from esterel.ir.kernel.data import (
    Apply,
    Expression,
    Failure,
    Function,
    HostCall,
    HostConstant,
    Literal,
    Procedure,
    Read,
    Value,
)
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Kind, Type, abstract, sized
from esterel.passes.datapath.definedness import Tallies
from esterel.passes.datapath.history import History, Write
from esterel.passes.datapath.precedence import analyse

NO_VALUE = abstract("")  # the type of a CALL

TableFinder = Callable[[Apply], tuple[Expression, list[Literal]] | None]


def build_dataflow(
    circuit: Circuit,
    builder: Builder | None = None,
    pure_host: bool = True,
    homes: Mapping[Cell, Cell] | None = None,
    as_table: TableFinder = lambda _: None,
    distinct_procedures: bool = False,
) -> Dataflow:
    """Pass a `builder` to make more terms afterwards. Unless `pure_host`, calls with equal arguments stay apart.

    `homes` puts counters that are never needed together into one. A choice that `as_table` turns into an index and
    its entries becomes an INDEX of a literal array.
    """
    translation = _Translation(circuit, builder or Builder(), pure_host, homes or {}, as_table)
    translation.distinct_procedures = distinct_procedures
    return translation.dataflow()


class _Translation:
    def __init__(
        self, circuit: Circuit, builder: Builder, pure_host: bool, homes: Mapping[Cell, Cell], as_table: TableFinder
    ) -> None:
        self._circuit = circuit
        self._builder = builder
        self._pure_host = pure_host
        self._homes = homes
        self.distinct_procedures = False
        self._as_table = as_table
        self._nodes: list[Term] = []
        storage = dict.fromkeys(homes.get(cell, cell) for cell in circuit.cells)
        self._storage = {cell: History(builder, cell, self._at_start(cell)) for cell in storage}
        self._histories = {cell: self._storage[homes.get(cell, cell)] for cell in circuit.cells}
        self._tallies = Tallies(builder)
        self._failures: dict[Failure, list[Term]] = defaultdict(list)
        self._labels: dict[Term, Label] = {}
        self._uses: dict[Term, list[Use]] = defaultdict(list)
        self._running = Use(builder.false, Action(circuit.program.place))
        self._pending: dict[Cell, Write] = {}  # what the running step has written so far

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
            self._wire(wire): State(node, builder.literal(BOOLEAN, node.initial), self._wire(node.next), node.domain)
            for wire, node in circuit.registers().items()
        }
        for cell, history in self._storage.items():
            if cell.lifetime is Lifetime.KEPT:
                held, value = self._at_start(cell), history.read(None)
                self._label(value, Label("next", cell.name, cell.place))
                if cell.domain:
                    value = builder.choose(frozen[cell.domain], held, value)
                initial = self._evaluate(cell.initial, builder.true) if cell.initial else None
                states[held] = State(cell, initial, value, cell.domain)
        states |= self._tallies.registers(states)
        outputs = {signal: self._wire(wire) for signal, wire in circuit.outputs.items()}
        values = {signal: self._histories[cell].read(None, written=True) for signal, cell in circuit.values.items()}
        failures = {failure: builder.any_of(conditions) for failure, conditions in self._failures.items()}
        return Dataflow(circuit, self._nodes, states, outputs, values, frozen, failures, self._labels, self._uses)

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

    def _label(self, term: Term, label: Label) -> None:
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
        self._running, self._pending = Use(trigger, action), {}
        outcome = self._evaluate(action.test, trigger) if action.test else self._builder.false
        label = Label("action", "", action.place)
        self._label(outcome, Label("test", "test", action.place))
        if action.effects and not self._labels.get(trigger, label).name:
            self._labels[trigger] = label
        for effect in action.effects:
            self._perform(effect, trigger)
        for cell, write in self._pending.items():
            self._histories[cell].write(write)
        return outcome

    def _perform(self, effect: Effect, guard: Term) -> None:
        if isinstance(effect, Store):
            index = self._evaluate(effect.index, guard) if effect.index else None
            self._store(effect.cell, self._evaluate(effect.value, guard), index)
        elif isinstance(effect, Invoke):
            arguments = [self._evaluate(argument, guard) for argument in effect.arguments]
            call = self._call(effect.procedure, [*map(self._read, effect.references), *arguments])
            for position, cell in enumerate(effect.references):
                self._store(cell, self._builder.make(cell.type, Form.RESULT, (call,), position), None)
        else:
            self._report(effect.failure, guard, self._builder.negation(self._evaluate(effect.condition, guard)))

    def _store(self, cell: Cell, value: Term, index: Term | None) -> None:
        trigger, action = self._running
        self._label(value, Label("value", cell.name, action.place))
        if index:
            write = self._pending.get(cell, Write(trigger, None, ()))
            self._pending[cell] = write._replace(elements=(*write.elements, (index, value)))
        else:
            self._pending[cell] = Write(trigger, value, ())

    def _read(self, cell: Cell) -> Term:
        _, whole, elements = self._pending.get(cell) or (None, None, ())
        term = whole or self._histories[cell].read(self._running.action)
        for index, value in elements:
            term = self._builder.write(term, self._builder.true, index, value)
        return term

    def _report(self, failure: Failure | None, guard: Term, condition: Term) -> None:
        if failure:
            self._failures[failure].append(failing := self._builder.all_of([guard, condition]))
            self._label(failing, Label("failure", "", failure.place))

    # Expressions

    def _evaluate(self, e: Expression, guard: Term) -> Term:
        """The program evaluates `e` in the instants where the guard holds."""
        builder = self._builder
        match e:
            case Literal():
                return builder.literal(e.type, e.value)
            case HostConstant():
                return builder.make(e.type, Form.CONSTANT, (), e.constant)
            case Read():
                return self._read(cell_of(e))
            case Value():
                return builder.make(e.type, Form.PORT, (), e.signal)
            case HostCall():
                call = self._call(e.function, [self._evaluate(operand, guard) for operand in e.operands])
                return builder.make(e.type, Form.RESULT, (call,), 0)
        if e.op is Op.CHOOSE and (table := self._as_table(e)):
            index, entries = table
            position = builder.apply(
                sized(0, len(entries) - 1), Op.SUB, self._evaluate(index, guard), builder.number(index.type.low)
            )
            return builder.lookup([builder.literal(entry.type, entry.value) for entry in entries], position)
        if e.op in (Op.AND, Op.OR, Op.CHOOSE):
            return self._evaluate_lazily(e, guard)
        operands = [self._evaluate(operand, guard) for operand in e.operands]
        if e.failure:
            self._report(e.failure, guard, self._fails(e.op, e.type, operands))
        if e.op is Op.REQUIRE:
            return operands[1]
        if e.op is Op.INDEX:
            return builder.element(operands[0], operands[1])
        if operands[0].type.kind is Kind.ABSTRACT and e.op in (Op.EQ, Op.NE) and not self._pure_host:
            return builder.distinct(BOOLEAN, Op.EQ, tuple(operands))  # the host decides, even for `x = x`
        term = builder.apply(self._result_type(e), e.op, *operands)
        if term.op in (Op.MUL, Op.DIV, Op.MOD):
            self._uses[term].append(self._running)
        return term

    def _result_type(self, e: Apply) -> Type:
        """Counters with one home count down in its width, so that they share the subtraction too."""
        first = e.operands[0]
        return self._homes.get(cell_of(first), e).type if e.op is Op.SUB and isinstance(first, Read) else e.type

    def _evaluate_lazily(self, e: Apply, guard: Term) -> Term:
        builder = self._builder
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

    def _fails(self, op: Op, type_: Type, operands: list[Term]) -> Term:
        builder, first = self._builder, operands[0]
        match op:
            case Op.DIV | Op.MOD:
                return builder.equal(operands[1], builder.number(0))
            case Op.NARROW:
                return builder.outside(first, type_)
            case Op.INDEX:
                return builder.negation(builder.element(operands[2], operands[1]))
            case Op.FIT:
                return builder.negation(builder.make(BOOLEAN, Form.FITS, (first,)))
        return builder.negation(self._tallies.all_set(first) if first.type.element else first)

    def _call(self, callee: Function | Procedure, operands: list[Term]) -> Term:
        merges = self._pure_host and not (self.distinct_procedures and isinstance(callee, Procedure))
        make = self._builder.make if merges else self._builder.distinct
        call = make(NO_VALUE, Form.CALL, tuple(operands), callee)
        self._uses[call].append(self._running)
        self._label(call, Label("call", callee.name, self._running.action.place))
        return call
