"""When each term matters, and in which control states each register holds a value that will matter.

Conditions are BDDs over the control registers, the inputs, and *atoms*: the boolean terms that are no gates, such as
comparisons. Atoms count as free, so whatever is proved here holds for any data.

The *care* of a term is the condition under which its value can reach an output or the control, now or later. A care
holds only in instants that are possible, which keeps its BDD small. The cares are compatible: all terms may be wrong at
once, each outside its own care.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from copy import copy
from heapq import heappop, heappush

from esterel.ir.circuit.netlist import Circuit
from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.logic.bdd import Bdd, create_manager
from esterel.support.budget import Budget
from esterel.support.graphs import cone, in_pairs

GATES = (Op.AND, Op.OR, Op.NOT)
WIDEST_DECODED = 5  # bits of a word whose comparisons are followed bit by bit, as an opcode's are
LARGEST_EXACT = 60  # nodes; over states that cannot be, a sum of `state and test` grows exponentially
# In nodes. Without the exact states, a larger gate becomes an atom, and a larger care is widened.
LARGEST_FOLLOWED, LARGEST_SIGNAL, LARGEST_PART = 40, 6, 400
CLUSTER_SIZES = 8, 16, 32  # the most registers of a cluster, in each round
FEWEST_CASES = 3  # comparisons of such a word with constants

Arms = dict[Term, Bdd]  # the inputs of a multiplexer, each with the condition under which it must be chosen


class ControlSpace:
    """The reachable control states. Passes on the data path do not change them, so they are found once.

    If they are too many, then `is_exact` is false, and only clusters of registers are explored, with all others free.
    `possible` then has just the relations. What is known of a cluster joins a condition that reads its registers.
    """

    def __init__(self, circuit: Circuit, terms: Sequence[Term] | Mapping[int, Term], work: int, is_exact: bool) -> None:
        """`terms` has those of the circuit's registers and inputs, by their nodes."""
        from esterel.formal.symbolic import Model  # pure control does not pay for loading it
        from esterel.passes.sequential.states import StateSpace

        registers, self.is_exact = list(circuit.registers()), is_exact
        self.clusters: dict[int, Bdd] = {}  # for each register's variable, the states of its cluster
        if is_exact:
            self.manager = manager = create_manager(work)
            model = Model(circuit, manager)
            self.possible = manager.and_(model.reachability(registers, model.permitted()).run(), model.permitted())
        else:
            space = StateSpace(circuit, Budget(work))
            space.explore_clusters(CLUSTER_SIZES)
            self.manager, model, self.possible = space.manager, space.model, space.model.permitted()
            self.clusters = {model.variables[wire]: states for members, states in space.sets for wire in members}
        self._model = model
        self.initial = model.initial(registers)
        wires = [*registers, *circuit.inputs().values()]
        self.variables = {terms[wire >> 1]: model.variables[wire] for wire in wires}
        self.terms = {variable: term for term, variable in self.variables.items()}
        self.registers = {model.variables[wire] for wire in registers}

    def invariants(self) -> list[Bdd]:
        """What the clusters say, and what their exploration took for granted."""
        return [] if self.is_exact else [*dict.fromkeys(self.clusters.values()), self._model.structural()]

    def variable(self, term: Term) -> Bdd:
        if term not in self.variables:
            self.variables[term] = self.manager.new_variable()
            self.terms[self.variables[term]] = term
        return self.manager.variable(self.variables[term])

    def add_registers(self, meanings: dict[Term, Bdd]) -> None:
        """Makes new registers part of the control. Each always equals a function of the old ones."""
        manager, possible, initial = self.manager, self.possible, self.initial
        for held, meaning in meanings.items():
            agrees = ~manager.xor(self.variable(held), meaning)
            possible, initial = manager.and_(possible, agrees), manager.and_(initial, agrees)
        self.possible, self.initial = possible, initial
        self.registers |= {self.variables[held] for held in meanings}

    def copy(self) -> ControlSpace:
        """One that can get other registers. The two share their manager and its variables."""
        other = copy(self)
        other.registers = set(self.registers)
        return other

    def is_control(self, term: Term) -> bool:
        return self.variables.get(term) in self.registers


class Liveness:
    """Of one graph: a pass that changes the graph needs a new one."""

    def __init__(
        self, flow: Dataflow, builder: TermBuilder, space: ControlSpace, watched: Collection[Term] = ()
    ) -> None:
        """The `watched` registers count as always live."""
        self.flow, self.space, self.manager = flow, space, space.manager
        self._builder = builder
        self.terms = flow.live()
        self.readers: dict[Term, list[Term]] = defaultdict(list)  # an output reads itself, and a register its next
        for term in self.terms:
            for operand in (flow.states[term].next,) if term in flow.states else term.operands:
                self.readers[operand].append(term)
        for term in flow.observed():
            self.readers[term].append(term)
        live = set(self.terms)
        unread = [variable for variable in space.registers if space.terms[variable] not in live]
        self.possible = self.manager.exists(sorted(unread), space.possible)
        self._unread, self._known = set(unread), dict[frozenset[int], Bdd]()
        self._inputs = [variable for variable in self.manager.support(self.possible) if variable not in space.registers]
        self.reachable = self.manager.exists(self._inputs, self.possible)
        self._cases = Counter([term.operands[0] for term in self.terms if _is_case(term)])
        self._functions: dict[Term, Bdd] = {}
        self._earlier = {self.manager.true: self.possible, self.manager.false: self.manager.false}
        self.decoded: dict[Term, tuple[Term, int]] = {}  # the atoms that stand for a bit, with its word and position
        self._on_data: set[Term] = set()
        for term in self.terms:
            is_logic = term.op in GATES or term.op is Form.PRESENT or space.is_control(term)
            if not is_logic or not self._on_data.isdisjoint(term.operands):
                self._on_data.add(term)
        self.data = [term for term in self.terms if term in flow.states and not space.is_control(term)]
        self.care = dict.fromkeys(self.terms, self.manager.false)  # it stays false for terms of pure control
        self.live = dict.fromkeys(self.data, self.manager.false)  # over the control registers alone
        self.loaded = dict(self.live)  # when the next value of each matters
        self._solve(watched)

    # Conditions

    def function(self, root: Term) -> Bdd:
        """Of a boolean term, in the instants that are possible."""
        functions = self._functions
        if root not in functions:
            for term in cone([root], lambda term: term.operands if term.op in GATES else (), functions):
                if term.op is Op.NOT:
                    functions[term] = ~functions[term.operands[0]]
                elif term.op in GATES:
                    functions[term] = self._gate(term)
                else:
                    functions[term] = self._atom(term)
        return functions[root]

    def _gate(self, gate: Term) -> Bdd:
        join = self.manager.and_ if gate.op is Op.AND else self.manager.or_

        def joined(first: Bdd | None, second: Bdd | None) -> Bdd | None:
            if first is None or second is None or self._is_unwieldy(first) or self._is_unwieldy(second):
                return None
            return join(first, second)

        parts: list[Bdd | None] = [self._functions[operand] for operand in gate.operands]
        exact = in_pairs(joined, parts)
        if exact is None:
            return self.space.variable(gate)
        function = self.concise_condition(exact) if self.manager.size(exact) > LARGEST_EXACT else exact
        return self.space.variable(gate) if not self.space.is_exact and self._is_cut(gate, function) else function

    def _is_unwieldy(self, condition: Bdd) -> bool:
        """A gate of many operands could take the whole budget, so work on it stops part of the way."""
        return not self.space.is_exact and self.manager.size(condition) > LARGEST_PART

    def _is_cut(self, gate: Term, function: Bdd) -> bool:
        """Signals go first, since they are what ties the threads together."""
        label = self.flow.labels.get(gate)
        return self.manager.size(function) > (LARGEST_SIGNAL if label and label.role == "signal" else LARGEST_FOLLOWED)

    def _atom(self, term: Term) -> Bdd:
        if is_literal(term):
            return self.manager.true if term.value else self.manager.false
        if not self.is_decoded(term):
            return self.space.variable(term)
        (word, case), bits = term.operands, []
        for position in range(word.type.width):
            self.decoded[bit := self._builder.bit(word, position)] = word, position
            bits.append(self.space.variable(bit) if case.integer >> position & 1 else ~self.space.variable(bit))
        return self.manager.all_of(bits)

    def is_decoded(self, term: Term) -> bool:
        return _is_case(term) and self._cases[term.operands[0]] >= FEWEST_CASES

    def known(self, *conditions: Bdd) -> Bdd:
        """The instants that are possible, as far as that bears on these conditions."""
        manager, clusters = self.manager, self.space.clusters
        if not clusters:
            return self.possible
        read = frozenset([v for condition in conditions for v in manager.support(condition) if v in clusters])
        if read not in self._known:
            touched = list(dict.fromkeys([clusters[variable] for variable in sorted(read)]))
            if len(touched) > 1:  # their product would be large
                touched = [
                    manager.exists([v for v in manager.support(each) if v not in read], each) for each in touched
                ]
            self._known[read] = manager.all_of([self.possible, *map(self.without_unread, touched)])
        return self._known[read]

    def where_possible(self, on: Bdd, off: Bdd) -> tuple[Bdd, Bdd]:
        """The two sides of a select. A cluster that is not needed to tell them apart is left out."""
        manager, clusters = self.manager, self.space.clusters
        read = sorted({*manager.support(on), *manager.support(off)}) if clusters else []
        for cluster in dict.fromkeys([clusters[variable] for variable in read if variable in clusters]):
            wider = [manager.and_exists(side, cluster, manager.support(cluster)) for side in (on, off)]
            on, off = (on, off) if manager.meet(*wider) else wider
        possible = self.known(on, off)
        return manager.and_(on, possible), manager.and_(off, possible)

    def without_unread(self, states: Bdd) -> Bdd:
        return self.manager.exists([v for v in self.manager.support(states) if v in self._unread], states)

    def can_hold(self, condition: Bdd) -> bool:
        return self.manager.meet(condition, self.known(condition))

    def exclude(self, first: Bdd, second: Bdd) -> bool:
        return not self.can_hold(self.manager.and_(first, second))

    def next_function(self, held: Term) -> Bdd:
        """Of a control register, which may have an enable of its own."""
        following = self.flow.states[held].next
        if following.op is Op.CHOOSE:
            return self.manager.ite(*map(self.function, following.operands))
        return self.function(following)

    def an_instant_before(self, states: Bdd) -> Bdd:
        """The condition under which the next control state is one of these."""
        manager = self.manager
        if states not in self._earlier:
            variable, low, high = manager.branches(states)
            held = self.space.terms[variable]
            state = self.flow.states[held]
            enable = self.function(self.flow.enables[state.domain])
            following = manager.ite(enable, self.next_function(held), self.function(held))
            self._earlier[states] = manager.ite(following, self.an_instant_before(high), self.an_instant_before(low))
        return self._earlier[states]

    def arms(self, root: Term, care: Bdd, also_open: Container[Term] | None = ()) -> Arms:
        """What a tree of CHOOSE gives within `care`.

        A multiplexer that something else reads counts as one input, unless its choice is settled or it is in
        `also_open`, where None stands for them all.
        """
        arms: Arms = {}
        reaching, pending = {root: care}, [(-root.number, root)]
        while pending:
            _, term = heappop(pending)
            condition = reaching[term]
            if term.op is not Op.CHOOSE:
                arms[term] = condition
                continue
            select = self.function(term.operands[0])
            ways = zip(term.operands[1:], (select, ~select), strict=True)
            taken = [(arm, way) for arm, side in ways if self.can_hold(way := self.manager.and_(condition, side))]
            if len(taken) == 2 and len(self.readers[term]) > 1 and also_open is not None and term not in also_open:
                arms[term] = condition
                continue
            for arm, way in taken:
                if arm not in reaching:
                    heappush(pending, (-arm.number, arm))
                reaching[arm] = self.manager.or_(reaching.get(arm, self.manager.false), way)
        return arms

    def settled(self, term: Term, care: Bdd) -> Term:
        """The input that a multiplexer always gives within `care`, or else the term itself."""
        while term.op is Op.CHOOSE and len(self.readers[term]) > 1:
            select = self.function(term.operands[0])
            if self.exclude(care, select):
                term = term.operands[2]
            elif self.exclude(care, ~select):
                term = term.operands[1]
            else:
                break
        return term

    def register_arms(self, held: Term) -> Arms:
        """What a register is loaded with. Every multiplexer through which it holds is opened, for its enable."""
        following, holding = self.flow.states[held].next, {held}
        for term in cone([following], lambda term: term.operands[1:] if term.op is Op.CHOOSE else ()):
            if term.op is Op.CHOOSE and not holding.isdisjoint(term.operands[1:]):
                holding.add(term)
        return self.arms(following, self.loaded[held], holding)

    # Cares

    def _solve(self, watched: Collection[Term]) -> None:
        """Spreads care backwards from what is always seen, an instant at a time, until no register gains a state."""
        flow, manager = self.flow, self.manager
        control = [flow.states[term].next for term in self.terms if self.space.is_control(term)]
        enables = [flow.enables[flow.states[term].domain] for term in self.terms if term in flow.states]
        seen = [*flow.conditions(), *control, *enables, *watched]
        demands = [(term, self.possible) for term in seen]
        demands += [
            (value, manager.and_(self.possible, self.function(flow.outputs[s]))) for s, value in flow.values.items()
        ]
        while demands:
            grown, demands = self._spread(demands), []
            for held in grown:
                live = self.states_of(self.care[held])
                if live != self.live[held]:
                    self.live[held], state = live, flow.states[held]
                    needed = self.an_instant_before(self.concise(live))
                    enable = self.function(flow.enables[state.domain])
                    self.loaded[held] = manager.and_(needed, enable)
                    demands += [(state.next, self.loaded[held]), (held, manager.and_(needed, ~enable))]

    def states_of(self, condition: Bdd) -> Bdd:
        """The reachable control states in which it can hold. Of clusters, it tells only what holds of each alone."""
        manager, clusters, read = self.manager, self.space.clusters, self.manager.support(condition)
        others = [v for v in read if v not in self.space.registers]
        if self.space.is_exact:
            return manager.and_exists(condition, self.possible, {*others, *self._inputs})
        states, parts = manager.exists(others, condition), []
        for cluster in dict.fromkeys([clusters[v] for v in read if v in clusters]):
            own = manager.exists([v for v in read if clusters.get(v) != cluster], states)
            parts.append(own if manager.meet(~own, cluster) else manager.true)
        return manager.all_of(parts) if states != manager.false else states

    def needs_reset(self, held: Term) -> bool:
        return self.manager.meet(self.live[held], self.space.initial)

    def concise(self, states: Bdd) -> Bdd:
        """The same reachable states, with as few registers as is quick to find."""
        known = self.reachable if self.space.is_exact else self.manager.exists(self._inputs, self.known(states))
        return self.manager.restrict(states, known)

    def concise_condition(self, condition: Bdd) -> Bdd:
        """The same in the instants that are possible."""
        return self.manager.restrict(condition, self.known(condition))

    def _spread(self, demands: list[tuple[Term, Bdd]]) -> list[Term]:
        """Adds these cares and all that they entail within the instant. Gives the registers whose care has grown."""
        pending: list[tuple[int, Term]] = []
        waiting: set[Term] = set()
        registers: list[Term] = []
        while True:
            for term, care in demands:
                if term in self._on_data and (wider := self.manager.or_(self.care[term], care)) != self.care[term]:
                    is_large = not self.space.is_exact and self.manager.size(wider) > LARGEST_FOLLOWED
                    self.care[term] = self.states_of(wider) if is_large else wider
                    if term not in waiting:
                        waiting.add(term)
                        heappush(pending, (-term.number, term))
            if not pending:
                return registers
            _, term = heappop(pending)
            waiting.remove(term)
            registers += [term] * (term in self.live)
            demands = list(self.entailed(term, self.care[term]))

    def entailed(self, term: Term, care: Bdd) -> Iterator[tuple[Term, Bdd]]:
        """The cares of the operands. One of a gate matters unless one before it decides.

        Pure control goes first, and flags last, so that they are dead for longest.
        """
        manager = self.manager
        if term.op in (Op.AND, Op.OR):
            for operand in sorted(term.operands, key=self._rank):
                yield operand, care
                if not self._is_unwieldy(care):
                    passes = self.function(operand) if term.op is Op.AND else ~self.function(operand)
                    care = manager.and_(care, passes)
        elif term.op is Op.CHOOSE:
            select, yes, no = term.operands
            chosen = self.function(select)
            yield from ((select, care), (yes, manager.and_(care, chosen)), (no, manager.and_(care, ~chosen)))
        elif term.op is Form.WRITE:
            array, condition, index, value = term.operands
            written = manager.and_(care, self.function(condition))
            yield from ((array, care), (condition, care), (index, written), (value, written))
        else:
            yield from ((operand, care) for operand in term.operands)

    def _rank(self, operand: Term) -> int:
        flag = operand.operands[0] if operand.op is Op.NOT else operand
        return (operand in self._on_data) + (flag in self.live)

    def term_of(self, function: Bdd, image: Callable[[Term], Term] = lambda term: term) -> Term:
        """A multiplexer for each node of the diagram, so this is for when nothing better is found."""
        manager, builder = self.manager, self._builder
        terms = {manager.true: builder.true, manager.false: builder.false}
        for node in cone([function], lambda node: manager.branches(node)[1:], terms):
            variable, low, high = manager.branches(node)
            select = self.literal(variable, image)
            sides = builder.all_of([select, terms[high]]), builder.all_of([builder.negation(select), terms[low]])
            terms[node] = builder.any_of(sides)
        return terms[function]

    def source(self, variable: int) -> Term:
        """The term of this graph that a variable is read from."""
        term = self.space.terms[variable]
        return self.decoded[term][0] if term in self.decoded else term

    def is_read_before(self, variable: int, number: int) -> bool:
        """Can it be read without the terms from this number on?"""
        source = self.source(variable)
        return not source.operands or source.number < number

    def literal(self, variable: int, image: Callable[[Term], Term]) -> Term:
        """The variable in a graph where each term of this one has become its image."""
        term = self.space.terms[variable]
        if term in self.decoded:
            word, position = self.decoded[term]
            return self._builder.bit(image(word), position)
        return image(term)


def _is_case(term: Term) -> bool:
    if term.op is not Op.EQ or not is_literal(term.operands[1]):
        return False
    type_ = term.operands[0].type
    return type_ != BOOLEAN and type_.is_whole and 1 < type_.width <= WIDEST_DECODED
