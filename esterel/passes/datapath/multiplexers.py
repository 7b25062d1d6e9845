"""Builds multiplexers from the conditions under which each input must be chosen, and the passes that only do that.

Wherever no input must be chosen, any may be. The selects and enables are made as simple as that freedom allows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import partial
from math import inf

from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Form, StateElement, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import TABLE_INPUTS, Arrivals
from esterel.passes.datapath.liveness import Arms
from esterel.support.budget import UNLIMITED, OutOfBudget

ANYWHERE = 1 << 62  # as the number that a select's terms must come before
MOST_PRODUCTS = 12  # of a select; past this, its BDD is copied
MOST_COMPARED = 6  # inputs whose selects are all tried for the first place
FEWEST_FOR_A_TREE, MOST_FOR_A_TREE = 4, 64  # inputs
LEAD = {"0": inf, "1": 2.0, "area": inf, "speed": 1.5}  # levels by which an input is later than the rest, to go last
WORK_FOR_ONE = {"0": 60_000, "1": 60_000, "area": 600_000, "speed": 600_000}  # multiplexer, without the exact states

_Product = dict[int, bool]


class MultiplexerMaker:
    """The conditions are about the graph that has been analysed. What it makes is over the `image` of that graph."""

    def __init__(self, context: PassContext, image: Callable[[Term], Term] = lambda term: term) -> None:
        self.liveness = liveness = context.liveness()
        self._builder, self._manager, self._flow = context.builder, liveness.manager, context.flow
        self._image = image
        self._lead = LEAD[context.level]
        self._arrivals = Arrivals()
        self._gates = [term for term in liveness.terms if term.op in (Op.AND, Op.OR)]
        states = [state for held, state in self._flow.states.items() if held not in liveness.live]
        self._kept = {*self._flow.outputs.values(), *[state.next for state in states]}  # they cost no more logic
        read = [term.operands[0] for term in liveness.terms if term.op is Op.CHOOSE]
        self._selects = {term.operands[0] if term.op is Op.NOT else term for term in read}
        self._made: list[tuple[Bdd, Term, int]] = []  # each select, with the number of its last source
        self._covers: dict[tuple[Bdd, Bdd], tuple[bool, list[_Product]] | None] = {}

    def joined(self, arms: Iterable[tuple[Term, Bdd]]) -> Arms:
        """With equal inputs as one."""
        found: Arms = {}
        for term, condition in arms:
            found[term] = self._manager.or_(found[term], condition) if term in found else condition
        return found

    def imaged(self, arms: Arms, before: int = ANYWHERE) -> Arms:
        """A gate among the inputs is made anew, as it need only be right while it is chosen."""

        def image(term: Term, condition: Bdd) -> Term:
            if term.op not in (Op.AND, Op.OR, Op.NOT) or not self.liveness.space.is_exact:
                return self._image(term)
            value = self.liveness.function(term)
            return self.select(self._manager.and_(condition, value), self._manager.and_(condition, ~value), before)

        return self.joined((image(term, condition), condition) for term, condition in arms.items())

    def for_register(self, held: Term, arms: Arms) -> Term:
        """In the form that a flip-flop has for free: choose(enable, choose(clear, constant, data), held)."""
        loads = _without(arms, held)
        constants = {term: condition for term, condition in loads.items() if is_literal(term)}
        data = {term: condition for term, condition in loads.items() if term not in constants}
        if not loads:
            return held
        value = self._either(constants, data, ANYWHERE) if constants and data else self.multiplexer(loads)
        if held not in arms:
            return value
        return self._builder.choose(self.select(self._any(loads), arms[held]), value, held)

    def multiplexer(self, arms: Arms, before: int = ANYWHERE) -> Term:
        """Its selects read only terms whose numbers are below `before`, which must be able to tell the arms apart."""
        inputs = list(arms)
        if len(inputs) == 1:
            return inputs[0]
        *_, second, last = sorted(inputs, key=self._arrivals.__getitem__)
        chosen = [last] if self._arrivals[last] - self._arrivals[second] >= self._lead and inputs[2:] else None
        if not chosen and FEWEST_FOR_A_TREE <= len(inputs) <= MOST_FOR_A_TREE:
            chosen = self._halved(arms, before)
        if (
            not chosen and FEWEST_FOR_A_TREE < len(inputs) <= 2 * MOST_COMPARED
        ):  # one input may be all that keeps the rest from a tree
            chosen = next(([term] for term in inputs if self._halved(_without(arms, term), before)), None)
        if not chosen:  # the simplest select goes first, since the others then need not exclude it

            def price(term: Term) -> tuple[float, float]:
                return self.reads(arms[term], self._any(_without(arms, term)), before), -self._arrivals[term]

            chosen = [min(inputs[:MOST_COMPARED], key=price)] if self.liveness.space.is_exact else inputs[:1]
        first = {term: arms[term] for term in chosen}
        return self._either(first, {term: arms[term] for term in inputs if term not in first}, before)

    def _either(self, first: Arms, second: Arms, before: int) -> Term:
        select = self.select(self._any(first), self._any(second), before)
        return self._builder.choose(select, self.multiplexer(first, before), self.multiplexer(second, before))

    def _halved(self, arms: Arms, before: int) -> list[Term] | None:
        """The inputs on one side of the variable that parts them most evenly, if one parts off more than one."""
        liveness, manager = self.liveness, self._manager
        best: list[Term] = []
        for variable in sorted({v for condition in arms.values() for v in manager.support(condition)}):
            if liveness.is_read_before(variable, before):
                side = manager.variable(variable)
                high = [term for term in arms if not liveness.exclude(arms[term], side)]
                is_better = min(len(high), len(arms) - len(high)) > max(1, min(len(best), len(arms) - len(best)))
                if is_better and all(liveness.exclude(arms[term], ~side) for term in high):
                    best = high
        return best

    def _any(self, arms: Arms) -> Bdd:
        return self._manager.any_of(arms.values())

    # Selects

    def reads(self, on: Bdd, off: Bdd, before: int = ANYWHERE) -> int:
        """How many variables a select needs."""
        cover = self._cover(*self._visible(on, off, before))
        return len(_support(cover[1])) if cover else ANYWHERE

    def can_select(self, on: Bdd, off: Bdd, before: int) -> bool:
        return not self._manager.meet(*self._visible(on, off, before))

    def select_anew(self, on: Bdd, off: Bdd) -> Term:
        """As `select`, but it reads no gate that exists."""
        return self.select(on, off, reusing=False)

    def select(self, on: Bdd, off: Bdd, before: int = ANYWHERE, reusing: bool = True) -> Term:
        """A cheap term that is true wherever `on` holds, and false wherever `off` does."""
        liveness, builder, manager = self.liveness, self._builder, self._manager
        on, off = self._visible(on, off, before)
        if not liveness.space.is_exact and manager.meet(on, off):  # only what is known of other clusters parts them
            raise OutOfBudget
        cover = self._cover(on, off)
        size = len(_support(cover[1])) if cover else ANYWHERE
        if cover:
            inverted, products = cover
            term = self._factored(products)
            function = manager.any_of(map(manager.cube, products))
            term, function = (builder.negation(term), ~function) if inverted else (term, function)
        else:
            function = manager.restrict(on, manager.or_(on, off))
            term = liveness.term_of(function, self._image)
        if size > 1 and reusing:
            if known := self._known(on, off, before, size > TABLE_INPUTS, self._arrivals[term]):
                return known
            self._made.append(
                (function, term, max([liveness.source(v).number for v in manager.support(function)], default=0))
            )
        return term

    def _known(self, on: Bdd, off: Bdd, before: int, any_gate: bool, arrival: float) -> Term | None:
        """A select or a gate that exists anyway and will do. It may be later by one level."""
        manager = self._manager
        gates = [gate for gate in self._gates if gate.number < before and (any_gate or gate in self._kept)]
        if not self.liveness.space.is_exact:  # there are too many to try
            gates = [gate for gate in gates if gate in self._selects]
        candidates = [(self.liveness.function(gate), self._image(gate), gate.number) for gate in gates]
        for function, term, last in (*self._made, *candidates):
            if last < before and self._arrivals[term] <= arrival + 1:
                if not manager.meet(on, ~function) and not manager.meet(off, function):
                    return term
                if not manager.meet(on, function) and not manager.meet(off, ~function):
                    return self._builder.negation(term)
        return None

    def _factored(self, products: list[_Product]) -> Term:
        """a and b or a and c    becomes    a and (b or c)."""
        builder, counts = self._builder, Counter([literal for product in products for literal in product.items()])
        if not counts or max(counts.values()) == 1:
            return builder.any_of([builder.all_of(map(self._literal, product.items())) for product in products])
        common = max(counts, key=counts.__getitem__)
        sharing = [{v: way for v, way in p.items() if v != common[0]} for p in products if common in p.items()]
        others = self._factored([product for product in products if common not in product.items()])
        return builder.any_of([builder.all_of([self._literal(common), self._factored(sharing)]), others])

    def _literal(self, literal: tuple[int, bool]) -> Term:
        term = self.liveness.literal(literal[0], self._image)
        return term if literal[1] else self._builder.negation(term)

    def _visible(self, on: Bdd, off: Bdd, before: int) -> tuple[Bdd, Bdd]:
        """Where they can hold, as far as the terms that a select may read can tell."""
        manager, liveness = self._manager, self.liveness
        on, off = liveness.where_possible(on, off)
        if before == ANYWHERE:
            return on, off
        late = [v for v in {*manager.support(on), *manager.support(off)} if not liveness.is_read_before(v, before)]
        return manager.exists(late, on), manager.exists(late, off)

    def _cover(self, on: Bdd, off: Bdd) -> tuple[bool, list[_Product]] | None:
        """Products whose sum, or with True its negation, parts the two. It reads as little data as it can."""
        if (on, off) not in self._covers:
            manager, space, key = self._manager, self.liveness.space, (on, off)
            data = [v for v in sorted({*manager.support(on), *manager.support(off)}) if v not in space.registers]
            for variable in sorted(data, key=lambda v: -self._arrivals[space.terms[v]]):
                wider = manager.exists([variable], on), manager.exists([variable], off)
                on, off = (on, off) if manager.meet(*wider) else wider
            covers = [(False, self._products(on, off)), (True, self._products(off, on))]
            found = [(inverted, products) for inverted, products in covers if products is not None]
            self._covers[key] = min(found, key=lambda c: (len(_support(c[1])), sum(map(len, c[1]))), default=None)
            return self._covers[key]
        return self._covers[on, off]

    def _products(self, on: Bdd, off: Bdd) -> list[_Product] | None:
        """Each grows from one point. Control is mostly one-hot, so the registers that are false are dropped first."""
        manager, registers = self._manager, self.liveness.space.registers
        variables = sorted({*manager.support(on), *manager.support(off)})
        products: list[_Product] = []
        while on != manager.false:
            if len(products) == MOST_PRODUCTS:
                return None
            point, used = manager.pick(on), _support(products)
            product = {variable: point.get(variable, False) for variable in variables}
            brief = {variable: value for variable, value in product.items() if value or variable not in registers}
            product = brief if manager.cofactor(off, brief) == manager.false else product
            product = self._grown(
                product, sorted(product, key=lambda v: (v in used, product[v] and v in registers)), off
            )
            products.append(product)
            on = manager.and_(on, ~manager.cube(product))
        return products

    def _grown(self, product: _Product, variables: list[int], off: Bdd) -> _Product:
        """Drops the variables in turn, unless it would then meet `off`. Most can go, so many are tried at once."""
        dropped = set(variables)
        rest = {variable: value for variable, value in product.items() if variable not in dropped}
        if self._manager.cofactor(off, rest) == self._manager.false:
            return rest
        if half := len(variables) // 2:
            return self._grown(self._grown(product, variables[:half], off), variables[half:], off)
        return product


def _without(arms: Arms, left_out: Term) -> Arms:
    return {term: condition for term, condition in arms.items() if term is not left_out}


def _support(products: list[_Product]) -> set[int]:
    return {variable for product in products for variable in product}


def rebuild_multiplexers(
    context: PassContext,
    arms_of: Callable[[MultiplexerMaker, Arms, int], Arms] = MultiplexerMaker.imaged,
    only: Container[Term] | None = None,
) -> None:
    """Makes every multiplexer anew, or `only` some, from what `arms_of` makes of its inputs.

    Without the exact states, one that takes too much work stays as it is, so that the others still gain.
    """
    if not any(term.op is Op.CHOOSE for term in context.flow.live()):
        return
    liveness, flow, builder = context.liveness(), context.flow, context.builder
    images: dict[Term, Term] = {}
    maker = MultiplexerMaker(context, lambda term: images.get(term, term))
    attempt = partial(context.budget().at_most, UNLIMITED if liveness.space.is_exact else WORK_FOR_ONE[context.level])

    def rebuilt(term: Term, care: Bdd, before: int) -> Term:
        arms = liveness.arms(term, care, {term} if term.number == before else ()) if liveness.can_hold(care) else {}
        return maker.multiplexer(arms_of(maker, arms, before), before) if arms else builder.zero(term.type)

    for term in liveness.terms:
        readers, operands = liveness.readers[term], tuple([images[operand] for operand in term.operands])
        if term.op is Op.CHOOSE and not term.type.element:
            reader = readers[0] if len(readers) == 1 else term  # an initial value has none
            is_inner = reader in liveness.live or reader.op is Op.CHOOSE and term in reader.operands[1:]
            if readers and not is_inner and (only is None or term in only):
                with attempt():
                    images[term] = rebuilt(term, liveness.care[term], term.number)
                    continue
        elif not term.type.element and liveness.can_hold(liveness.care[term]):
            operands = tuple([images[liveness.settled(operand, liveness.care[term])] for operand in term.operands])
        images[term] = builder.rebuilt(term, operands)
    states = {}
    for held in [h for h in liveness.data if not h.type.element and (only is None or flow.states[h].next in only)]:
        with attempt():
            state, needs_reset = flow.states[held], liveness.needs_reset(held)
            arms = liveness.register_arms(held) if liveness.can_hold(liveness.loaded[held]) else {}
            holding = {held: arms.pop(held)} if held in arms else {}
            arms = maker.joined([*arms_of(maker, arms, ANYWHERE).items(), *holding.items()])
            following = maker.for_register(held, arms)
            states[held] = state._replace(initial=state.initial if needs_reset else None, next=following)
    context.install(images, states)


def simplify_selects(context: PassContext) -> None:
    """A register may load anything while it is dead, and a value may be anything while its output is absent.

    next x = choose(idle and Start, ?Start, x)    becomes, if x is dead while idle,    choose(idle, ?Start, x)
    """
    rebuild_multiplexers(context)


def preload_constants(context: PassContext) -> None:
    """Where a register is dead and a constant stands in for it, it takes that constant a cycle before, or from reset.

    choose(start, 7, x) + 1    becomes    x + 1,  with    initial x = 7
    """
    flow, builder, terms = context.flow, context.builder, context.flow.live()
    choices = [term for term in terms if term.op is Op.CHOOSE and term.operands[2].op in (Form.HELD, Op.INDEX)]
    varying = _varying(terms)
    choices = [term for term in choices if term.operands[1] not in varying]
    if not choices:
        return
    liveness, maker = context.liveness(), MultiplexerMaker(context)
    manager, first = liveness.manager, liveness.space.initial
    states: dict[Term, StateElement] = {}
    replacements, preloaded = {}, dict[Term, tuple[Bdd, Term]]()
    for term in [term for term in choices if term.operands[2] in liveness.live]:
        select, constant, held = term.operands
        state, chosen = (
            flow.states[held],
            liveness.states_of(manager.and_(liveness.function(select), liveness.care[term])),
        )
        coming = liveness.an_instant_before(liveness.concise(chosen))
        by_reset_alone = not liveness.can_hold(coming)
        is_counter = isinstance(held.owner, Cell) and held.owner.counts_for is not None  # it is loaded anyway
        feeds_logic = any(reader.op is not Op.CHOOSE and reader is not held for reader in liveness.readers[term])
        pays = by_reset_alone and not is_counter or feeds_logic and is_literal(constant) and not state.domain
        if pays and held not in states and not manager.meet(chosen, liveness.live[held]):
            following = builder.choose(
                maker.select(coming, manager.and_(~coming, liveness.loaded[held])), constant, state.next
            )
            initial = constant if manager.meet(chosen, first) else state.initial
            states[held] = state._replace(initial=initial, next=state.next if by_reset_alone else following)
            replacements[term], preloaded[held] = held, (chosen, constant)
    for term in choices:  # the same, as a read of an array sees it
        select, constant, read = term.operands
        if read.op is Op.INDEX and read.operands[0] in preloaded:
            chosen, fill = preloaded[read.operands[0]]
            if fill.operands == (constant,) and liveness.exclude(liveness.function(select), ~chosen):
                replacements[term] = read
    for held, (when, value) in preloaded.items():
        context.claim(when, value, held)
    flow.states |= states
    builder.rewrite(flow, replacements)


def _varying(terms: list[Term]) -> set[Term]:
    """Those that are no constants. Operands come before their readers."""
    varying: set[Term] = set()
    for term in terms:
        if term.op in (Form.PRESENT, Form.PORT, Form.HELD, Form.CALL) or not varying.isdisjoint(term.operands):
            varying.add(term)
    return varying
