"""For speed, leaves one table between the registers and each enable, reset or select of a word.

Such a wire has far to go, so all of it that does not wait for an input is computed a cycle early:

    Tick and sending and count = 0    becomes    Tick and due,  with    next due = next sending and next count = 0
"""

from __future__ import annotations

from functools import partial
from itertools import product

from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import Form, StateElement, Term, within_instant
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.context import PassContext, has_words
from esterel.passes.datapath.costs import Arrivals, path_ends, pins_of
from esterel.passes.datapath.liveness import GATES
from esterel.passes.datapath.memory_reads import registered_reads
from esterel.passes.datapath.multiplexers import MultiplexerMaker
from esterel.passes.datapath.timing import once_loaded, stored_terms, ways_of_loading
from esterel.support.graphs import cone
from esterel.support.record import record

MOST_AWAITED = 3  # inputs of a select, and tests that cannot be made early
# In levels.
SLACK = {"": 1.0, "eager": 2.5}  # of a select that is still taken; synthesis may use that up to save tables
QUICK = {"": 0.8, "eager": 0.55}  # a select that settles by then stays as it is
DEAREST_TEST = 1.2  # by so much may a test take longer when it is made a cycle early
DEEP = 2.0  # from here on, a gate of the control is made anew if the new registers shorten it


@record
class _Decode:
    """A function of the registers, which is true wherever `on` holds and false wherever `off` does."""

    held: Term
    on: Bdd
    off: Bdd


def register_selects(context: PassContext) -> None:
    if context.level == "speed" and has_words(context.flow) and context.liveness().space.is_exact:
        _Lookahead(context).install()


def _rebuilt(builder: TermBuilder, images: dict[Term, Term], root: Term) -> Term:
    for term in cone([root], lambda term: term.operands, images):
        images[term] = builder.rebuilt(term, tuple([images[each] for each in term.operands]))
    return images[root]


class _Lookahead:
    def __init__(self, context: PassContext) -> None:
        self._context, self._builder, self._flow = context, context.builder, context.flow
        self._liveness = liveness = context.liveness()
        self._manager, self._arrivals = liveness.manager, Arrivals()
        self._images: dict[Term, Term] = {}
        self._image = partial(_rebuilt, context.builder, self._images)  # no method, or the BDDs would be in a cycle
        self._maker = MultiplexerMaker(context, self._image)
        self._stored, self._memory_outputs = set(stored_terms(liveness)), set(registered_reads(self._flow).values())
        self._nexts: dict[int, Bdd | None] = {}  # of the variables
        self._composed = {self._manager.true: self._manager.true, self._manager.false: self._manager.false}
        self._decodes: list[_Decode] = []

    def install(self) -> None:
        context, flow, liveness, manager = self._context, self._flow, self._liveness, self._manager
        plans = {
            reader: plan for reader, select, care in self._late_selects() if (plan := self._plan(select, care, reader))
        }
        if not self._decodes:
            return
        known = manager.all_of([self._meaning(decode) for decode in self._decodes])
        for term in liveness.terms:
            if term in plans:
                on, off, kept = plans[term]
                sides = [manager.and_(side, known) for side in (on, off)]
                others = {variable for side in sides for variable in manager.support(side)} - kept
                operands = [self._image(operand) for operand in term.operands]
                operands[term.op is Form.WRITE] = self._maker.select_anew(*[manager.exists(others, s) for s in sides])
                self._images[term] = self._builder.rebuilt(term, tuple(operands))
            self._image(term)
        states = {}
        for decode in self._decodes:
            on, off = [manager.and_(self._an_instant_before(side), known) for side in (decode.on, decode.off)]
            first = self._builder.literal(BOOLEAN, manager.meet(decode.on, self._at_first(decode)))
            states[decode.held] = StateElement(first, self._maker.select_anew(on, off))
            context.claim(decode.on, self._builder.true, decode.held)
            context.claim(decode.off, self._builder.false, decode.held)
        for held in filter(liveness.space.is_control, liveness.terms):
            state = flow.states[held]
            states[held] = state._replace(next=self._shortened(state.next, known))
        outputs = {signal: self._shortened(term, known) for signal, term in flow.outputs.items()}
        context.install(self._images, states)
        flow.outputs = outputs
        context.space = None  # the states are as they were, but the control no longer shows that without the data

    def _meaning(self, decode: _Decode) -> Bdd:
        return self._manager.ite(self._liveness.space.variable(decode.held), ~decode.off, ~decode.on)

    def _shortened(self, gate: Term, known: Bdd) -> Term:
        if gate.op is Op.CHOOSE:  # an enable
            select, loaded, held = gate.operands
            known = self._manager.and_(known, self._liveness.function(select))
            return self._builder.choose(self._image(select), self._shortened(loaded, known), self._image(held))
        if self._arrivals[gate] < DEEP or gate.op not in GATES:
            return self._image(gate)
        function = self._liveness.function(gate)
        anew = self._maker.select_anew(self._manager.and_(function, known), self._manager.and_(~function, known))
        return min(self._image(gate), anew, key=self._arrivals.__getitem__)

    def _late_selects(self) -> list[tuple[Term, Term, Bdd]]:
        """Each with the multiplexer or the write that reads it, and its care."""
        flow, liveness, arrivals, variant = self._flow, self._liveness, self._arrivals, self._context.variant
        ends = path_ends(flow)
        longest, remaining = arrivals.longest(ends), arrivals.remaining(liveness.terms, ends)
        enabled = {
            state.next for held, state in flow.states.items() if state.initial and pins_of(held, state.next).enable
        }
        found = []
        for term in liveness.terms:
            if term.op is Form.WRITE or term.op is Op.CHOOSE and term.type != BOOLEAN:
                is_write = term.op is Form.WRITE
                select, care = term.operands[is_write], liveness.possible if is_write else liveness.care[term]
                is_late = arrivals[select] + remaining.get(select, 0) + SLACK[variant] >= longest
                if is_late and arrivals[select] > QUICK[variant] - 0.25 * (term in enabled):
                    found.append((term, select, care))
        return found

    def _plan(self, select: Term, care: Bdd, reader: Term) -> tuple[Bdd, Bdd, set[int]] | None:
        """The two sides of the select, and the variables that it will read."""
        liveness, manager, function = self._liveness, self._manager, self._liveness.function(select)
        on, off = liveness.where_possible(manager.and_(care, function), manager.and_(care, ~function))
        awaited: list[int] = []
        for variable in sorted({*manager.support(on), *manager.support(off)}, key=lambda v: -liveness.source(v).number):
            if self._next(variable) is None:
                wider = manager.exists([variable], on), manager.exists([variable], off)
                if not manager.meet(*wider):
                    on, off = wider
                elif len(awaited) == MOST_AWAITED or not liveness.is_read_before(variable, reader.number):
                    return None
                else:
                    awaited.append(variable)
        kept, before = set(awaited), [_Decode(each.held, each.on, each.off) for each in self._decodes]
        for values in product((False, True), repeat=len(awaited)):
            sides = [manager.cofactor(side, dict(zip(awaited, values, strict=True))) for side in (on, off)]
            if manager.false not in sides:
                if (found := self._register_for(sides[0], sides[1], kept)) is None:
                    self._decodes = before
                    return None
                kept.add(found)
        return on, off, kept

    def _register_for(self, on: Bdd, off: Bdd, preferred: set[int]) -> int | None:
        """The variable of one that tells the two apart: an old one, one that can take on this job too, or a new one."""
        manager, space = self._manager, self._liveness.space
        for variable in sorted({*manager.support(on), *manager.support(off)}, key=lambda v: (v not in preferred, v)):
            is_register = not self._arrivals[space.terms[variable]]
            for side in (manager.variable(variable), ~manager.variable(variable)):
                if is_register and not manager.meet(on, ~side) and not manager.meet(off, side):
                    return variable
        new = _Decode(self._builder.register("due", BOOLEAN, self._flow.circuit.program.place, hidden=True), on, off)
        if manager.meet(on, first := self._at_first(new)) and manager.meet(off, first):
            return None
        for decode in self._decodes:
            for high, low in ((on, off), (off, on)):
                joined = _Decode(decode.held, manager.or_(decode.on, high), manager.or_(decode.off, low))
                first = self._at_first(joined)
                is_alike = manager.meet(decode.on, high) and not manager.meet(joined.on, joined.off)
                if is_alike and not (manager.meet(joined.on, first) and manager.meet(joined.off, first)):
                    decode.on, decode.off = joined.on, joined.off
                    return space.variables[decode.held]
        self._decodes.append(new)
        space.variable(new.held)
        return space.variables[new.held]

    def _at_first(self, decode: _Decode) -> Bdd:
        """What is known of its variables in the first instant."""
        manager, space, states, known = self._manager, self._liveness.space, self._flow.states, {}
        for variable in {*manager.support(decode.on), *manager.support(decode.off)} - space.registers:
            term = space.terms[variable]
            initials = {
                part: first for part in within_instant([term]) if part in states and (first := states[part].initial)
            }
            if is_literal(value := once_loaded(self._builder, term, initials)):
                known[variable] = bool(value.value)
        return manager.and_(space.initial, manager.cube(known))

    def _next(self, variable: int) -> Bdd | None:
        """The value of a variable in the next instant, wherever it matters then. None if that is not known in time."""
        if variable not in self._nexts:
            self._nexts[variable] = self._next_of(self._liveness.space.terms[variable], self._liveness.source(variable))
        return self._nexts[variable]

    def _next_of(self, term: Term, source: Term) -> Bdd | None:
        liveness, manager, states = self._liveness, self._manager, self._flow.states
        if liveness.space.is_control(term):
            return None if term not in states or states[term].domain else liveness.next_function(term)
        registers = [part for part in within_instant([term]) if part in states]
        if source not in self._stored or not self._memory_outputs.isdisjoint(registers):
            return None
        ways = ways_of_loading(liveness, registers, manager.all_of([liveness.live[held] for held in registers]))
        cases = [(once_loaded(self._builder, term, loads), when) for loads, when in ways]
        if not cases or self._arrivals.latest([value for value, _ in cases]) > self._arrivals[term] + DEAREST_TEST:
            return None
        return manager.any_of([manager.and_(when, liveness.function(value)) for value, when in cases])

    def _an_instant_before(self, condition: Bdd) -> Bdd:
        manager, composed = self._manager, self._composed
        for node in cone([condition], lambda node: manager.branches(node)[1:], composed):
            variable, low, high = manager.branches(node)
            following = self._next(variable)
            assert following is not None
            composed[node] = manager.ite(following, composed[high], composed[low])
        return composed[condition]
