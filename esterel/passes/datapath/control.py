"""Optimises the control a second time, with the data path in view.

The circuit had a trigger for every action of every instance, each exact in every instant. The passes on data have
merged them into a few selects and enables, which matter only at times. So now more states are equivalent, instances in
sequence differ only in where they return to, and it is known which wires come late and which have far to go.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Gate, Node, Origin, Register, Wire, Zero, fanin, statistics
from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Form, StateElement, Term
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.context import PassContext, has_words
from esterel.passes.datapath.costs import Arrivals, delay, path_ends, pins_of, weight
from esterel.passes.datapath.liveness import GATES, Liveness
from esterel.passes.datapath.memory_reads import registered_reads
from esterel.support.graphs import cone
from esterel.support.record import replace

if TYPE_CHECKING:
    from esterel.passes.sequential.specification import Surroundings

MOST_LITERALS = 3000  # of control that is optimised again
LARGEST_CARE = 80  # nodes of a BDD; a select with a larger one must be exact
SHALLOW = 2.5  # levels, which no path need be shorter than


def recode_control(context: PassContext) -> None:
    """Hands the gates and the control registers to the circuit optimiser, and puts its result in their place.

    The variant names the encoding of the states.
    """
    from esterel.passes.sequential.driver import follow_with_meanings
    from esterel.passes.sequential.recipes import ENCODINGS

    flow = context.flow
    labels = [register.label for register in flow.circuit.registers().values()]
    modules = [instance.module for instance in {label.place.instance for label in labels if label} if instance]
    if not has_words(flow) and len(set(modules)) == len(modules) or statistics(flow.circuit).literals > MOST_LITERALS:
        return
    control = _Control(context)
    recipe = ENCODINGS[context.level][context.variant or "one-hot"]
    recipe = recipe._replace(goal=recipe.goal._replace(bound=weight(max(SHALLOW, control.longest - 1))))
    result, meanings, invariants, graph = follow_with_meanings(recipe, control.circuit, control.surroundings)
    sources = control.install(result)
    registers = [sources[wire >> 1] for wire in result.registers()]
    if context.proving:
        builder, terms = context.builder, dict(control.terms)

        def term_of(wire: Wire) -> Term:
            return builder.negation(terms[wire >> 1]) if wire & 1 else terms[wire >> 1]

        for node in graph.gates_behind([*meanings, *invariants]):
            terms[node] = builder.all_of(map(term_of, graph.fanins[node]))
        context.claims += [(None, term_of(wire), builder.true) for wire in invariants]
        context.claims += [(None, term_of(w), held) for w, held in zip(meanings, registers, strict=True)]
        kept = set(flow.live())
        context.claims += [(live, held, held) for held, live in control.liveness.live.items() if held in kept]
    context.recoded(result, sources)


def _own_registers(context: PassContext) -> dict[Term, Register]:
    """Those of the control, and the flags that may join it. One with an enable stays as it is, like one of data."""
    flow, found = context.flow, {}
    memory_outputs = set(registered_reads(flow).values())
    for held in flow.live():
        if held.type == BOOLEAN and held in flow.states and held not in memory_outputs:
            (initial, following, domain), owner = flow.states[held], held.owner
            is_plain = is_literal(initial) if initial else context.level == "speed"
            if is_plain and not domain and not pins_of(held, following).enable:
                label = owner.label if isinstance(owner, Register) else Origin("control", owner.name, owner.place)
                found[held] = Register(label, initial is context.builder.true, FALSE)
    return found


class _Control:
    """The control of a dataflow as a circuit.

    A boolean that the data path computes enters as the outcome of a test, and one that it reads leaves as a trigger.
    The optimiser makes no trigger wait for a new test, so the two fit together again without a cycle.
    """

    def __init__(self, context: PassContext) -> None:
        from esterel.passes.sequential.parts import entering, leaving

        self._flow, self._builder = flow, builder = context.flow, context.builder
        registers = _own_registers(context)
        self.liveness = liveness = context.liveness(watched=registers)
        self._nodes: list[Node] = [Zero(None)]
        self._wires = {builder.false: FALSE, builder.true: TRUE}
        self.terms = {0: builder.false}  # of the sources
        for signal, wire in flow.circuit.inputs().items():
            self._add(builder.make(BOOLEAN, Form.PRESENT, (), signal), flow.circuit.nodes[wire >> 1])
        for held, register in registers.items():
            self._add(held, register)
        gates = dict(_gates(context, liveness))
        nexts = [flow.states[held].next for held in registers]
        place = flow.circuit.program.place
        read = [literal for cubes in gates.values() for cube in cubes for literal in cube]
        self._tests = [
            t for t in dict.fromkeys([*[t for t, _ in read], *nexts]) if t not in self._wires and t not in gates
        ]
        for term in self._tests:
            self._add(term, entering(place))
        for gate, cubes in gates.items():
            wires = tuple([tuple([self._wires[term] ^ negated for term, negated in cube]) for cube in cubes])
            self._wires[gate] = wires[0][0] if gate.op is Op.NOT else self._node(Gate(flow.labels.get(gate), wires))
        for register, following in zip(registers.values(), nexts, strict=True):
            register.next = self._wires[following]
        self._own = own = {*gates, *registers}
        self._data = [term for term in liveness.terms if term not in own]
        cares = self._cares()
        self._exported = list(cares)
        steps = {term: self._node(leaving(flow.labels.get(term), self._wires[term], place)) for term in cares}
        self._ends = path_ends(flow)
        self._arrivals = Arrivals()
        self.longest = self._arrivals.longest(self._ends)
        self.surroundings = self._surroundings(steps, cares)
        self.circuit = replace(flow.circuit, nodes=self._nodes, outputs={}, frozen={}, tasks={}, alive=None)

    def _node(self, node: Node) -> Wire:
        self._nodes.append(node)
        return 2 * len(self._nodes) - 2

    def _add(self, term: Term, node: Node) -> None:
        self.terms[len(self._nodes)] = term
        self._wires[term] = self._node(node)

    def _cares(self) -> dict[Term, Bdd]:
        """For each of its terms that something else reads, when that matters."""
        flow, liveness, manager = self._flow, self.liveness, self.liveness.manager
        demands = [(term, manager.true) for term in flow.observed()]
        for term in self._data:
            if state := flow.states.get(term):
                demands += [(state.next, liveness.loaded.get(term, manager.true))]
                demands += [(flow.enables[state.domain], manager.true)]
            elif term.op is Form.WRITE:  # a write that nothing needs could still meet a read
                demands += [(term.operands[1], manager.true), *liveness.entailed(term, liveness.care[term])]
            else:
                demands += liveness.entailed(term, liveness.care[term])
        cares: dict[Term, Bdd] = {}
        for term, care in demands:
            if term in self._own:
                cares[term] = manager.or_(cares.get(term, manager.false), care)
        return cares

    def _surroundings(self, steps: dict[Term, Wire], cares: dict[Term, Bdd]) -> Surroundings:
        from esterel.passes.sequential.specification import Surroundings

        flow, remaining = self._flow, self._arrivals.remaining(self.liveness.terms, self._ends)
        following: dict[Term, float] = defaultdict(float, self._ends)
        fed = set(self._own)
        for term in self._data:
            for operand in term.operands:
                following[operand] = max(following[operand], remaining.get(term, 0) + delay(term, operand))
        for term in cone(self._tests, lambda term: term.operands):
            fed.update([term] * (not fed.isdisjoint(term.operands)))
        lateness = {step: weight(following[term]) for term, step in steps.items()}
        lateness |= {self._wires[test]: weight(self._arrivals[test]) for test in self._tests}
        ports = [term for signal, term in (*flow.outputs.items(), *flow.values.items()) if signal.registered]
        return Surroundings(
            {step: wire for term, step in steps.items() if (wire := self._care_wire(cares[term])) != TRUE},
            lateness,
            {self._wires[test] for test in self._tests if test not in fed},
            {self._wires[term] for term in ports if term in self._own and term in flow.states},
        )

    def _care_wire(self, care: Bdd) -> Wire:
        manager, terms = self.liveness.manager, self.liveness.space.terms
        care = self.liveness.concise_condition(care)
        care = manager.exists([v for v in manager.support(care) if terms[v] not in self._wires], care)
        if manager.size(care) > LARGEST_CARE:
            return TRUE
        wires = {manager.true: TRUE, manager.false: FALSE}
        for node in cone([care], lambda node: manager.branches(node)[1:], wires):
            variable, low, high = manager.branches(node)
            select = self._wires[terms[variable]]
            wires[node] = self._node(Gate(None, ((select, wires[high]), (select ^ 1, wires[low]))))
        return wires[care]

    def install(self, result: Circuit) -> dict[int, Term]:
        """Puts the optimised circuit in the place of the control, and gives the terms of its registers and inputs."""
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
        return sources | {index: terms[index] for index in registers}


def _gates(context: PassContext, liveness: Liveness) -> Iterator[tuple[Term, list[list[tuple[Term, bool]]]]]:
    """Each as a sum of products of terms, which may be negated. The multiplexer that is a flag's enable is no gate."""
    enabled = {state.next for held, state in context.flow.states.items() if pins_of(held, state.next).enable}
    for term in liveness.terms:
        if term.op in GATES:
            literals = [(operand, term.op is Op.NOT) for operand in term.operands]
            yield term, [[literal] for literal in literals] if term.op is Op.OR else [literals]
        elif term.op is Op.CHOOSE and term.type == BOOLEAN and term not in enabled:
            select, yes, no = term.operands
            yield term, [[(select, False), (yes, False)], [(select, True), (no, False)]]
        elif liveness.is_decoded(term) and not term.operands[0].type.enumerators:
            word, case = term.operands
            bits = [(context.builder.bit(word, n), not case.integer >> n & 1) for n in range(word.type.width)]
            yield term, [bits]
