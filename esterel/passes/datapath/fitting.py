"""Fits the dataflow to hardware: enables, the error latch, arrays as ports or lanes, and shared units."""

from __future__ import annotations

from esterel.backends.c.lookup import as_table
from esterel.backends.hdl.interface import Interface
from esterel.backends.hdl.rtl import Net
from esterel.ir.circuit.netlist import Circuit, Label
from esterel.ir.dataflow.builder import Builder
from esterel.ir.dataflow.terms import Form, State, Term, cone
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, sized
from esterel.passes.datapath.counters import shared_counters
from esterel.passes.datapath.memories import fills_of, split_arrays
from esterel.passes.datapath.sharing import share_units
from esterel.passes.datapath.translate import build_dataflow

LONGEST_VECTOR = 1 << 16  # that every Verilog tool must take


class Machine:
    """Here a state's `next` is the value that it takes when the enable of its domain is true.

    An array that is only ever changed an element at a time is a memory: its `next` is a chain of WRITEs. In an
    array of bits, the chain may also hold fills. Any other has a *lane*, a term that stands for every index, and its
    `initial` and `next` are those of that element.
    """

    def __init__(self, circuit: Circuit, interface: Interface) -> None:
        self._builder = builder = Builder()
        flow = build_dataflow(circuit, builder, homes=shared_counters(circuit), as_table=as_table)
        self.labels = flow.labels
        self.lanes: dict[Term, Term] = {}  # by array
        self.clock_enable = builder.distinct(BOOLEAN, Form.PRESENT) if interface.enable else builder.true
        self.enables = {
            domain: builder.all_of([self.clock_enable, builder.negation(frozen)])
            for domain, frozen in ({None: builder.false} | flow.frozen).items()
        }
        self.states = {
            held: state._replace(next=self._unless(flow.frozen[state.domain], state.next)) if state.domain else state
            for held, state in flow.states.items()
        }
        self.outputs: dict[Net, Term] = {}
        for signal, (presence, value) in interface.outputs.items():
            assert presence
            self.outputs[presence] = builder.all_of([self.clock_enable, flow.outputs[signal]])
            if value:
                self.outputs[value] = flow.values[signal]
        if interface.error:
            self.outputs[interface.error] = self._latched(builder.any_of(flow.failures.values()), circuit)
        live = self.live_terms()
        self._replace(share_units(flow, builder, live), live)
        if any(held.type.element for held in self.states):
            live = self.live_terms()
            self._replace(split_arrays(builder, self.states, live), live)
            self.states |= {held: self._fitted(held, state) for held, state in self.states.items() if held.type.element}

    def live_terms(self) -> list[Term]:
        """Operands first. The enable of a domain is needed once one of its registers is."""
        roots, needed = list(self.outputs.values()), set[Term]()
        while True:
            terms = cone(roots, self.states)
            enables = {self.enables[self.states[term].domain] for term in terms if term in self.states}
            if enables <= needed:
                return terms
            needed |= enables
            roots += enables

    def _fitted(self, held: Term, state: State) -> State:
        builder, initial = self._builder, state.initial
        fills = fills_of(held, state)
        if fills == [] or fills and held.type.element == BOOLEAN and held.type.length <= LONGEST_VECTOR:
            return state
        lane = self.lanes[held] = builder.distinct(sized(0, held.type.length - 1), Form.CONSTANT)
        return state._replace(
            initial=initial and builder.element(initial, lane), next=builder.element(state.next, lane)
        )

    def _unless(self, frozen: Term, term: Term, depth: int = 3) -> Term:
        """Drops from a next value the logic that holds it, which the enable makes needless."""
        builder = self._builder
        if term is frozen or term is builder.negation(frozen):
            return builder.false if term is frozen else builder.true
        if term.op is Op.CHOOSE and term.operands[0] is frozen:
            return term.operands[2]
        if term.op not in (Op.AND, Op.OR) or not depth:
            return term
        operands = [self._unless(frozen, operand, depth - 1) for operand in term.operands]
        return builder.all_of(operands) if term.op is Op.AND else builder.any_of(operands)

    def _latched(self, failing: Term, circuit: Circuit) -> Term:
        builder = self._builder
        if failing is builder.false:
            return failing
        cell = Cell("error", BOOLEAN, circuit.program.place)
        failed = builder.make(BOOLEAN, Form.HELD, (), cell)
        error = builder.any_of([failed, builder.all_of([self.clock_enable, failing])])
        self.labels[error] = Label("next", cell.name, cell.place)
        self.states[failed] = State(cell, builder.false, error, None)
        return error

    def _replace(self, replacements: dict[Term, Term], live: list[Term]) -> None:
        if not replacements:
            return
        images: dict[Term, Term] = {}
        roots = [*self.enables.values(), *[state.next for state in self.states.values()], *live]
        stack = roots[::-1]
        while stack:
            term = stack[-1]
            parts = (replacements[term],) if term in replacements else term.operands
            if missing := [part for part in parts if part not in images]:
                stack += missing
            elif stack.pop() not in images:
                operands = tuple([images[part] for part in parts])
                images[term] = operands[0] if term in replacements else self._rebuilt(term, operands)
                if term in self.labels:
                    self.labels.setdefault(images[term], self.labels[term])
        self.outputs = {net: images[term] for net, term in self.outputs.items()}
        self.enables = {domain: images[term] for domain, term in self.enables.items()}
        self.states = {held: state._replace(next=images[state.next]) for held, state in self.states.items()}

    def _rebuilt(self, term: Term, operands: tuple[Term, ...]) -> Term:
        if term.op is Op.CHOOSE and operands[1] is operands[2]:
            return operands[1]
        return term if operands == term.operands else self._builder.make(term.type, term.op, operands, term.detail)
