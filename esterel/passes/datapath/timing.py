"""Shortens the longest paths: what depends only on registers is computed a cycle early, and held in a register."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Form, StateElement, Term, within_instant
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.context import PassContext, has_words
from esterel.passes.datapath.costs import Arrivals, area, is_wiring, path_ends
from esterel.passes.datapath.liveness import GATES, Liveness
from esterel.passes.datapath.multiplexers import MultiplexerMaker

FEWEST_DECODED = {"1": 4, "area": 7, "speed": 3}  # registers, from which a control state must be decoded
MOST_CASES = 8  # ways in which the registers under a term can have been loaded
LEAST_GAIN = {"1": 0.7, "speed": 0.7, "eager": 0.3}  # levels
NEAR_CRITICAL = {"1": 1.0, "speed": 1.5, "eager": 3.0}  # levels of slack; the estimates are no finer than that
AFFORDABLE = {"1": 0.01, "speed": 0.1, "eager": 0.4}  # for one register: its logic, as a share of all the logic


def register_decodes(context: PassContext) -> None:
    """A control state that only many registers tell, as when it is none of the others, gets a register of its own.

    It saves little logic to do without, and the enables of whole words would wait for it.
    """
    flow, builder = context.flow, context.builder
    if not any(term.op is Op.CHOOSE for term in flow.live()) or not context.liveness().space.is_exact:
        return
    liveness, maker = context.liveness(), MultiplexerMaker(context)
    manager, space = liveness.manager, liveness.space
    decodes = {term for term in liveness.terms if term.op is Form.HELD and term not in liveness.live}
    for term in liveness.terms:
        if term.op in GATES and decodes.issuperset(term.operands):
            decodes.add(term)
    replacements, states, meanings = {}, {}, dict[Bdd, Term]()
    for term in liveness.terms:
        if term in decodes and term.op in (Op.AND, Op.OR):
            function = manager.and_(liveness.function(term), liveness.reachable)
            others = manager.and_(~function, liveness.reachable)
            if maker.reads(function, others) >= FEWEST_DECODED[context.level]:
                if function not in meanings:
                    held = builder.register("decoded", BOOLEAN, flow.circuit.program.place, hidden=True)
                    coming = liveness.an_instant_before(liveness.concise(function))
                    initial = builder.literal(BOOLEAN, manager.meet(function, space.initial))
                    states[held] = StateElement(initial, maker.select(coming, ~coming))
                    meanings[function], meanings[others] = held, builder.negation(held)
                replacements[term] = meanings[function]
    for term, held in replacements.items():
        context.claim(None, term, held)
    space.add_registers({held: function for function, held in meanings.items() if held in states})
    flow.states |= states
    builder.rewrite(flow, replacements)


class _EarlyTerm(NamedTuple):
    gain: float  # in levels, on the paths through the term
    term: Term
    held: Term
    initial: Term | None
    cases: list[tuple[dict[Term, Term], Bdd]]
    states: Bdd  # those of the control in which the register equals the term


def precompute(context: PassContext) -> None:
    """Takes the terms that gain most off the longest paths, where that is cheap.

    count = 0    becomes    done,  with    next done = choose(load, false, choose(step, count = 1, done))
    """
    if context.level == "area" or not has_words(context.flow):
        return
    search, chosen, taken = _EarlySearch(context), dict[Term, _EarlyTerm](), set[Term]()
    for early in sorted(filter(None, map(search.early, search.candidates())), key=lambda each: -each.gain):
        logic = within_instant([early.term])
        is_apart = early.term not in taken and chosen.keys().isdisjoint(logic)
        if is_apart and early.gain >= LEAST_GAIN[context.variant or context.level]:
            chosen[early.term] = early
            taken.update(logic)
    if chosen:
        images = context.transform(lambda term, _: chosen[term].held if term in chosen else None)
        maker, states = MultiplexerMaker(context, lambda term: images.get(term, term)), {}
        for early in chosen.values():
            cases = [
                (once_loaded(context.builder, early.term, loads, images) if loads else early.held, when)
                for loads, when in early.cases
            ]
            context.claim(early.states, early.term, early.held)
            states[early.held] = StateElement(early.initial, maker.for_register(early.held, maker.joined(cases)))
        context.install(images, states)


def precompute_operands(context: PassContext) -> None:
    """For speed, does the same with the multiplexers that shared adders have got."""
    if context.level == "speed":
        precompute(context)


class _EarlySearch:
    def __init__(self, context: PassContext) -> None:
        self._level, self._builder, self._flow = context.variant or context.level, context.builder, context.flow
        self._liveness, self._maker = context.liveness(), MultiplexerMaker(context)
        self._arrivals = Arrivals()
        ends = path_ends(self._flow)
        self._longest = self._arrivals.longest(ends)
        self._remaining = self._arrivals.remaining(self._liveness.terms, ends)
        self._affordable = AFFORDABLE[self._level] * sum(map(area, self._liveness.terms)) + 2

    def candidates(self) -> list[Term]:
        """The terms on the longest paths that come from data registers alone."""
        timed = [
            t for t in stored_terms(self._liveness) if t in self._remaining and not is_wiring(t) and not t.type.element
        ]
        return [
            t for t in timed if self._longest - self._arrivals[t] - self._remaining[t] <= NEAR_CRITICAL[self._level]
        ]

    def early(self, term: Term) -> _EarlyTerm | None:
        liveness, builder, logic = self._liveness, self._builder, within_instant([term])
        registers = [part for part in logic if part in liveness.live]
        states = liveness.states_of(liveness.care[term])
        initials = {held: value for held in registers if (value := self._flow.states[held].initial)}
        needs_reset = liveness.manager.meet(states, liveness.space.initial)
        stays = {held: held for held in registers}  # no loads: the term is known to stay
        ways = ways_of_loading(liveness, registers, states)
        cases = [({} if loads == stays and liveness.exclude(when, ~states) else loads, when) for loads, when in ways]
        if not cases or needs_reset and len(initials) < len(registers):
            return None
        label = self._flow.labels.get(term)
        name, place = (label.name, label.place) if label else ("", self._flow.circuit.program.place)
        held = builder.register(f"{name or 'value'}_early", term.type, place, hidden=True)
        values = [(once_loaded(builder, term, loads) if loads else held, when) for loads, when in cases]
        following = self._maker.for_register(held, self._maker.joined(values))
        kept = set(within_instant([following]))
        freed = [part for part in logic if part not in kept and (part is term or len(liveness.readers[part]) == 1)]
        if sum(area(part) for part in kept if part not in liveness.care) - sum(map(area, freed)) > self._affordable:
            return None
        # Selects that read the term will read its register instead.
        settled = max(self._arrivals.latest([value for value, _ in values]) + 1, Arrivals({term: 0})[following])
        gain = self._arrivals[term] + self._remaining[term] - max(self._remaining[term], settled)
        initial = once_loaded(builder, term, initials) if needs_reset else None
        return _EarlyTerm(gain, term, held, initial, cases, states)


def ways_of_loading(liveness: Liveness, registers: list[Term], states: Bdd) -> list[tuple[dict[Term, Term], Bdd]]:
    """What the registers can be loaded with on the way into these states, and when. It is empty if there are many."""
    cases = [(dict[Term, Term](), liveness.an_instant_before(liveness.concise(states)))]
    for held in registers:
        following = liveness.flow.states[held].next
        cases = [
            (loads | {held: load}, narrower)
            for loads, when in cases
            for load, narrower in liveness.arms(following, when, None).items()
            if liveness.can_hold(narrower)
        ]
        if len(cases) > MOST_CASES:
            return []
    return cases


def once_loaded(builder: TermBuilder, term: Term, loads: dict[Term, Term], images: Mapping[Term, Term] = {}) -> Term:
    values = {held: images.get(load, load) for held, load in loads.items()}
    wrapped = {held: builder.wrap(value, held.type) if held.type.is_whole else value for held, value in values.items()}
    return builder.substituted(term, wrapped)


def stored_terms(liveness: Liveness) -> list[Term]:
    """The data registers, and what is computed from them alone."""
    stored: dict[Term, None] = {}
    for term in liveness.terms:
        is_register = term in liveness.live and not term.type.element and not liveness.flow.states[term].domain
        is_computed = isinstance(term.op, Op) and all(operand in stored for operand in term.operands)
        if is_register or is_computed or term.op is Form.LITERAL:
            stored[term] = None
    return list(stored)
