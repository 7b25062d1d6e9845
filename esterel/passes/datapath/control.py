"""Shares the control of instances that run in sequence, once their data has been bound to the same registers.

The circuit had a trigger for every action of every instance, so sharing their states would have cost more logic than
it saved. The passes on data have merged those triggers. What is left differs only in where each instance returns to.
"""

from __future__ import annotations

from esterel.ir.circuit.netlist import FALSE, Circuit, Gate, Node, Register, Wire, Zero, fanin
from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Form, StateElement, Term
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.passes.datapath.context import PassContext
from esterel.support.graphs import cone
from esterel.support.record import replace

FEWEST_SAVED = 2  # registers; for fewer, new logic only undoes the selects that the passes on data have chosen


def share_control(context: PassContext) -> None:
    """Hands the gates and the control registers to the circuit optimiser, and puts its result in their place."""
    from esterel.passes.sequential.driver import follow_with_meanings
    from esterel.passes.sequential.recipes import AFTER_DATA

    labels = [register.label for register in context.flow.circuit.registers().values()]
    instances = {label.place.instance for label in labels if label}
    modules = [instance.module for instance in instances if instance]
    if len(set(modules)) == len(modules) or not context.space:
        return
    control = _Control(context)
    result, meanings, invariants, graph = follow_with_meanings(AFTER_DATA[context.level], control.circuit)
    if len(control.circuit.registers()) - len(result.registers()) < FEWEST_SAVED:
        return
    registers = control.install(result)
    if context.proving:
        builder, terms = context.builder, dict(control.terms)

        def term_of(wire: Wire) -> Term:
            return builder.negation(terms[wire >> 1]) if wire & 1 else terms[wire >> 1]

        for node in graph.gates_behind([*meanings, *invariants]):
            terms[node] = builder.all_of(map(term_of, graph.fanins[node]))
        context.claims += [(None, term_of(wire), builder.true) for wire in invariants]
        context.claims += [(None, term_of(w), held) for w, held in zip(meanings, registers, strict=True)]


class _Control:
    """The control of a dataflow as a circuit.

    A boolean that the data path computes enters as the outcome of a test, and one that it reads leaves as a trigger.
    The optimiser makes no trigger wait for a new test, so the two fit together again without a cycle.
    """

    def __init__(self, context: PassContext) -> None:
        from esterel.passes.sequential.parts import entering, leaving

        self._flow, self._builder = flow, builder = context.flow, context.builder
        self._live = live = flow.live()
        self._nodes: list[Node] = [Zero(None)]
        self._wires = {builder.false: FALSE, builder.true: FALSE ^ 1}
        self.terms = {0: builder.false}  # of the sources
        for signal, wire in flow.circuit.inputs().items():
            self._add(builder.make(BOOLEAN, Form.PRESENT, (), signal), flow.circuit.nodes[wire >> 1])
        registers = {t: replace(t.detail, stops=()) for t in live if isinstance(t.detail, Register) and self._is_own(t)}
        for held, register in registers.items():
            self._add(held, register)
        gates = [term for term in live if _is_gate(term)]
        nexts = [flow.states[held].next for held in registers]
        place = flow.circuit.program.place
        for term in [*[operand for gate in gates for operand in gate.operands], *nexts]:
            if term not in self._wires and not _is_gate(term):
                self._add(term, entering(place))
        for gate in gates:
            self._wires[gate] = self._gate(gate)
        for (held, register), following in zip(registers.items(), nexts, strict=True):
            register.initial, register.next = flow.states[held].initial is builder.true, self._wires[following]
        own = {*gates, *registers}
        self._data = [term for term in live if term not in own]
        read = [operand for term in self._data for operand in term.operands]
        read += [t for held in self._data if (state := flow.states.get(held)) for t in self._needed_by(state)]
        self._exported = [term for term in dict.fromkeys([*flow.observed(), *read]) if term in own]
        self._nodes += [leaving(flow.labels.get(term), self._wires[term], place) for term in self._exported]
        self.circuit = replace(flow.circuit, nodes=self._nodes, outputs={}, frozen={}, tasks={}, alive=None)

    def _is_own(self, held: Term) -> bool:
        """A register with an enable stays as it is, like one of data."""
        state = self._flow.states[held]
        return not state.domain and state.initial is not None and is_literal(state.initial)

    def _needed_by(self, state: StateElement) -> tuple[Term, Term]:
        return state.next, self._flow.enables[state.domain]

    def _add(self, term: Term, node: Node) -> None:
        self.terms[len(self._nodes)], self._wires[term] = term, 2 * len(self._nodes)
        self._nodes.append(node)

    def _gate(self, term: Term) -> Wire:
        wires = [self._wires[operand] for operand in term.operands]
        if term.op is Op.NOT:
            return wires[0] ^ 1
        if term.op is Op.CHOOSE:
            cubes: list[tuple[Wire, ...]] = [(wires[0], wires[1]), (wires[0] ^ 1, wires[2])]
        else:
            cubes = [tuple(wires)] if term.op is Op.AND else [(wire,) for wire in wires]
        self._nodes.append(Gate(self._flow.labels.get(term), tuple(cubes)))
        return 2 * len(self._nodes) - 2

    def install(self, result: Circuit) -> list[Term]:
        """Puts the optimised circuit in the place of the control, and gives its registers."""
        flow, builder = self._flow, self._builder
        old_sources = [*self.circuit.inputs().values(), *[w for w, s in self.circuit.steps().items() if s.action.test]]
        new_sources = [*result.inputs().values(), *[w for w, s in result.steps().items() if s.action.test]]
        sources = {new >> 1: self.terms[old >> 1] for old, new in zip(old_sources, new_sources, strict=True)}
        triggers = [step.trigger for step in result.steps().values() if not step.action.test]
        drivers = dict(zip(self._exported, triggers, strict=True))
        registers = {wire >> 1: register for wire, register in result.registers().items()}
        images: dict[Term, Term] = {}
        terms = {0: builder.false} | {n: builder.make(BOOLEAN, Form.HELD, (), r) for n, r in registers.items()}

        def reads(item: Term | int) -> list[Term | int]:
            """Terms of the data path and nodes of the new circuit read each other."""
            if isinstance(item, Term):
                return [drivers[item] >> 1] if item in drivers else [*item.operands]
            return [sources[item]] if item in sources else [wire >> 1 for wire in fanin(result.nodes[item])]

        def term_of(wire: Wire) -> Term:
            return builder.negation(terms[wire >> 1]) if wire & 1 else terms[wire >> 1]

        roots: list[Term | int] = [*self._data, *drivers, *[register.next >> 1 for register in registers.values()]]
        for item in cone(roots, reads):
            if isinstance(item, Term):
                operands = () if item in drivers else tuple([images[operand] for operand in item.operands])
                images[item] = term_of(drivers[item]) if item in drivers else builder.rebuilt(item, operands)
            elif item in sources:
                terms[item] = images[sources[item]]
            elif isinstance(gate := result.nodes[item], Gate):
                terms[item] = builder.any_of([builder.all_of(map(term_of, cube)) for cube in gate.cubes])
                if gate.label and gate.label.name:
                    flow.labels.setdefault(terms[item], gate.label)
        flow.replace_terms(images)
        for index, register in registers.items():
            flow.states[terms[index]] = StateElement(builder.literal(BOOLEAN, register.initial), term_of(register.next))
        return [terms[index] for index in registers]


def _is_gate(term: Term) -> bool:
    return term.op in (Op.AND, Op.OR, Op.NOT) or term.op is Op.CHOOSE and term.type == BOOLEAN
