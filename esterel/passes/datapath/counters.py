"""Gives the counters of `await n`, `repeat n times` and the like the cheapest code that can count."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations, product, starmap
from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder, is_literal, offset_of
from esterel.ir.dataflow.terms import StateElement, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import of_width, sized
from esterel.passes.datapath.binding import are_twins
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.liveness import Arms, Liveness
from esterel.passes.datapath.multiplexers import MultiplexerMaker

WIDEST_SHIFTED = 12  # bits; the codes are listed one by one
LONGEST_THERMOMETER = 4  # values; up to here a plain shift register needs no logic at all


class _Counter(NamedTuple):
    """A register that is only loaded, decremented and compared with constants. It is in its type while it is live."""

    held: Term
    step: Term
    arms: Arms
    tests: list[Term]
    initial: Term | None

    @property
    def loads(self) -> list[Term]:
        return [*{term: None for term in (*self.arms, self.initial) if term and term not in (self.held, self.step)}]

    @property
    def first(self) -> int | None:
        """The one constant that it counts down from, if that is all that it loads."""
        return self.loads[0].integer if len(self.loads) == 1 and is_literal(self.loads[0]) else None


def _counters(context: PassContext) -> Iterator[_Counter]:
    for held in context.flow.live():
        if held in context.flow.states and isinstance(held.owner, Cell) and held.owner.counts_for:
            liveness = context.liveness()
            readers = [term for term in liveness.readers[held] if term.op is not Op.CHOOSE and term is not held]
            steps = [term for term in readers if term.op is Op.SUB and term.operands[1].detail == 1]
            tests = [term for term in readers if term.op is Op.EQ and is_literal(term.operands[1])]
            if len(steps) == 1 and len(readers) == 1 + len(tests) and _only_loads(liveness, held, steps[0]):
                initial, following, _ = context.flow.states[held]
                arms, lowest = liveness.arms(following, liveness.loaded[held], None), held.type.low
                at_end = liveness.function(context.builder.equal(held, context.builder.number(lowest)))
                if steps[0] not in arms or liveness.exclude(arms[steps[0]], at_end):
                    yield _Counter(held, steps[0], arms, tests, initial)


def _only_loads(liveness: Liveness, held: Term, step: Term) -> bool:
    """Do the multiplexers that take the counter or its step lead to nothing but the counter?"""
    pending = [*[term for term in liveness.readers[held] if term.op is Op.CHOOSE], *liveness.readers[step]]
    for term in pending:
        if term is not held:
            if term.op is not Op.CHOOSE or term in liveness.readers[term]:
                return False
            pending += [reader for reader in liveness.readers[term] if reader not in pending]
    return True


def follow_indices(context: PassContext) -> None:
    """Drops a counter beside a variable that is set when it is loaded, and goes up or down by one when it steps.

    i := 0; repeat 14 times ...; i := i + 1 end    ends when i = 13
    """
    builder, replacements = context.builder, {}
    for counter in _counters(context):
        held, first = counter.held, counter.first
        if first is not None and not counter.initial and (found := _index_beside(context, counter)):
            index, start, stride = found
            bits = of_width(index.type.width, index.type.signed)
            for test in counter.tests:
                reached = bits.wrap(start + stride * (first - test.operands[1].integer))
                replacements[test] = builder.equal(index, builder.number(reached))
            steps = builder.apply(
                bits, Op.MUL, builder.apply(bits, Op.SUB, builder.number(first), held), builder.number(stride)
            )
            context.recodes(held, builder.wrap(builder.apply(bits, Op.ADD, steps, builder.number(start)), bits), index)
    builder.rewrite(context.flow, replacements)


def _index_beside(context: PassContext, counter: _Counter) -> tuple[Term, int, int] | None:
    """The variable, its first value and its stride."""
    liveness, flow, held = context.liveness(), context.flow, counter.held
    for index in liveness.data:
        is_variable = isinstance(index.owner, Cell) and not index.owner.counts_for and index.type.is_whole
        if not is_variable or index.type.high - index.type.low < held.type.high - held.type.low:
            continue
        if flow.states[index].domain is not flow.states[held].domain:
            continue
        beside = {term: list(liveness.arms(flow.states[index].next, when, None)) for term, when in counter.arms.items()}
        if any(len(terms) != 1 for terms in beside.values()) or beside.get(held, [index]) != [index]:
            continue
        (start,), (step,) = beside[counter.loads[0]], beside.get(counter.step, [index])
        for stride in (1, -1):
            if is_literal(start) and offset_of(step) == (index, stride) and step.type.width >= index.type.width:
                return index, start.integer, stride
    return None


def recode_counters(context: PassContext) -> None:
    """A counter of a fixed number of steps needs no adder. It becomes a shift register with feedback.

    That starts from zero, and each test reads only the bits that tell its code from the counter's others. Counters
    that are never live together share one register. A counter that loads `n + 1` counts from n instead.
    """
    counters = list(_counters(context))
    fixed = [c for c in counters if c.first is not None and _values(c) < 1 << WIDEST_SHIFTED and c.step in c.arms]
    groups = [[counter] for counter in sorted(fixed, key=_values, reverse=True)]
    # The copies of one counter stay together, or the instances could no longer share their control.
    groups = _joined(groups, lambda a, b: are_twins(a.held, b.held) and _are_apart(context, a, b))
    recoding = _Recoding(context)
    for group in _joined(groups, partial(_are_apart, context)):
        recoding.shift(group)
    for counter in counters:
        low = counter.held.type.low
        if low and counter not in fixed and all(is_literal(t) or _sum_with(t, low) for t in counter.loads):
            recoding.lower(counter)
    if recoding.tests:
        recoding.install()


def _joined(groups: list[list[_Counter]], fit: Callable[[_Counter, _Counter], bool]) -> list[list[_Counter]]:
    """Each group joins the first in which its counters fit with all the others."""
    joined: list[list[_Counter]] = []
    for group in groups:
        if host := next((each for each in joined if all(starmap(fit, product(group, each)))), None):
            host += group
        else:
            joined.append([*group])
    return joined


def _values(counter: _Counter) -> int:
    return (counter.first or 0) - counter.held.type.low + 1


def _sum_with(term: Term, constant: int) -> bool:
    return (
        term.op is Op.ADD
        and term.operands[1].detail == constant
        and term.type.low == term.operands[0].type.low + constant
    )


def _are_apart(context: PassContext, a: _Counter, b: _Counter) -> bool:
    liveness, states = context.liveness(), context.flow.states
    together = liveness.manager.meet(liveness.live[a.held], liveness.live[b.held])
    return not together and states[a.held].domain is states[b.held].domain


class _Recoding:
    def __init__(self, context: PassContext) -> None:
        self._context, self._builder = context, context.builder
        self.tests: dict[Term, Term] = {}  # the new form of each
        self._plans: list[tuple[Term, Term, list[_Counter], dict[Term, Term]]] = []  # register, step, members, loads

    def _register(self, counter: _Counter, high: int) -> Term:
        cell = counter.held.owner
        assert isinstance(cell, Cell)
        return self._builder.register(cell.name, sized(0, high), cell.place, hidden=True)

    def shift(self, group: list[_Counter]) -> None:
        builder, (width, taps) = self._builder, _shift_register(max(map(_values, group)))
        register, codes = self._register(group[0], (1 << width) - 1), _codes(width, taps)
        loads = {}
        for counter in group:
            first, own = counter.first or 0, codes[: _values(counter)]
            for test in counter.tests:
                position = first - test.operands[1].integer
                self.tests[test] = (
                    _decoder(builder, register, own, position) if 0 <= position < len(own) else builder.false
                )
            loads[counter.loads[0]] = builder.number(0)
            steps = builder.apply(sized(0, len(own) - 1), Op.SUB, builder.number(first), counter.held)
            if self._context.proving:
                self._context.recodes(counter.held, builder.lookup([*map(builder.number, own)], steps), register)
        feedback = builder.true
        for tap in taps:
            feedback = builder.equal(feedback, builder.negation(builder.bit(register, tap)))
        shifted = builder.apply(register.type, Op.SHIFT_LEFT, register, builder.number(1))
        entering = builder.choose(feedback, builder.number(1), builder.number(0))
        self._plans.append((register, builder.apply(register.type, Op.BIT_OR, shifted, entering), group, loads))

    def lower(self, counter: _Counter) -> None:
        builder, held, low = self._builder, counter.held, counter.held.type.low
        register = self._register(counter, held.type.high - low)
        for test in counter.tests:
            self.tests[test] = builder.equal(register, builder.number(test.operands[1].integer - low))
        loads = {t: builder.number(t.integer - low) if is_literal(t) else t.operands[0] for t in counter.loads}
        self._context.recodes(held, builder.apply(register.type, Op.SUB, held, builder.number(low)), register)
        self._plans.append(
            (register, builder.apply(register.type, Op.SUB, register, builder.number(1)), [counter], loads)
        )

    def install(self) -> None:
        context, states = self._context, {}
        images = context.transform(lambda term, _: self.tests.get(term))
        maker = MultiplexerMaker(context, lambda term: images.get(term, term))
        for register, step, group, loads in self._plans:
            arms, initial = [], None
            for counter in group:
                if counter.initial and maker.liveness.needs_reset(counter.held):
                    initial = loads[counter.initial]
                new = {term: images.get(load, load) for term, load in loads.items()}
                new |= {counter.held: register, counter.step: step}
                arms += [(new[term], condition) for term, condition in counter.arms.items()]
            following = maker.for_register(register, maker.joined(arms))
            states[register] = StateElement(initial, following, context.flow.states[group[0].held].domain)
        context.install(images, states)


@cache
def _shift_register(values: int) -> tuple[int, tuple[int, ...]]:
    """The width and taps of the smallest one with so many codes. It shifts in a one when the taps' sum is even."""
    if values <= LONGEST_THERMOMETER:
        return max(1, values - 1), ()
    width = values.bit_length()
    choices = [(*others, width - 1) for count in (1, 3) for others in combinations(range(width - 1), count)]
    return width, next(taps for taps in choices if len(_codes(width, taps)) >= values)


@cache
def _codes(width: int, taps: tuple[int, ...]) -> list[int]:
    """From zero, until one comes again."""
    codes, code = {}, 0
    while code not in codes:
        codes[code] = True
        parity = sum(code >> tap & 1 for tap in taps) & 1
        code = (code << 1 | parity ^ 1) & (1 << width) - 1
    return list(codes)


def _decoder(builder: TermBuilder, register: Term, codes: list[int], position: int) -> Term:
    """Reads bits one by one, each time that which rules out most of the other codes."""
    wanted, mask = codes[position], 0
    differences = [code ^ wanted for code in codes if code != wanted]
    while differences:
        bit = max(range(register.type.width), key=lambda bit: sum(each >> bit & 1 for each in differences))
        differences = [each for each in differences if not each >> bit & 1]
        mask |= 1 << bit
    return builder.equal(
        builder.apply(register.type, Op.BIT_AND, register, builder.number(mask)), builder.number(wanted & mask)
    )
