"""Rewrites arithmetic into forms that need less logic, and narrows registers to the values that they can hold."""

from __future__ import annotations

from collections import Counter, defaultdict

from esterel.ir.dataflow.builder import TermBuilder, is_literal
from esterel.ir.dataflow.terms import StateElement, Term, within_instant
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import OPERATORS, Op
from esterel.ir.ranges import exact_range, hull, result_type
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Type, of_width, sized
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import TABLE_INPUTS, reader_counts

ROUNDS_BEFORE_WIDENING = 2


def _is_exact(term: Term) -> bool:
    """Is its result sure not to wrap?"""
    exact = exact_range(term.op, *[operand.type for operand in term.operands]) if isinstance(term.op, Op) else None
    return bool(exact and term.type.holds(exact))


def rewrite_words(context: PassContext) -> None:
    """Each rule gives the same value for all operands within their types."""
    builder, readers = context.builder, reader_counts(context.flow)
    differences = {term.operands for term in readers if term.op is Op.SUB and not any(map(is_literal, term.operands))}
    compared = {term.operands for term in readers if term.op is Op.LT and term.operands in differences}

    def rule(term: Term, images: dict[Term, Term]) -> Term | None:
        if not isinstance(term.op, Op) or not term.operands[-1].type.is_whole:
            return None
        operands = [images[operand] for operand in term.operands]
        a, b, alone = operands[0], operands[-1], readers[term.operands[-1]] == 1
        match term.op:
            case Op.SUB | Op.LT if term.operands in compared:
                return _from_difference(builder, term, a, b)
            case Op.LT if b.op is Op.NEG and b.operands[0] is a and _is_exact(b):  # x < -x, which `abs` asks
                return builder.less(a, builder.number(0))
            case Op.LT if (
                b.op is Op.SUB and a.op is Op.SUB and a.operands == b.operands[::-1] and _is_exact(a) and _is_exact(b)
            ):
                return builder.less(a, builder.number(0))
            case Op.MUL if is_literal(b) and b.integer > 0 and b.integer.bit_count() == 1:
                return builder.apply(term.type, Op.SHIFT_LEFT, a, builder.number(b.integer.bit_length() - 1))
            case Op.CHOOSE:
                return _negated_if(builder, *operands)
            case Op.WRAP if a.op is Op.CHOOSE and alone:  # so that multiplexers join
                return builder.choose(a.operands[0], *[builder.wrap(arm, term.type) for arm in a.operands[1:]])
            case Op.ADD if b.op is Op.CHOOSE and alone:
                return _added_if(builder, term.type, a, *b.operands)
        return None

    context.install(context.transform(rule))


def _from_difference(builder: TermBuilder, term: Term, a: Term, b: Term) -> Term | None:
    """a < b    becomes    the sign of the a - b that is there anyway."""
    exact = exact_range(Op.SUB, a.type, b.type)
    if not exact or exact.width > MAX_WIDTH:
        return None
    difference = builder.apply(exact, Op.SUB, a, b)
    return builder.wrap(difference, term.type) if term.op is Op.SUB else builder.less(difference, builder.number(0))


def _added_if(builder: TermBuilder, type_: Type, a: Term, select: Term, x: Term, zero: Term) -> Term | None:
    """a + choose(c, x, 0)    becomes    choose(c, a + x, a), which fits into the tables of the adder."""
    if zero.detail != 0 or not is_literal(zero) or is_literal(x) or not type_.holds(a.type):
        return None
    return builder.choose(select, builder.apply(type_, Op.ADD, a, x), a)


def _negated_if(builder: TermBuilder, select: Term, yes: Term, no: Term) -> Term | None:
    """choose(c, -x, x)    becomes    (x + m) ^ m, with m = choose(c, -1, 0): one table a bit, and not two."""
    if no.op is Op.NEG:
        select, yes, no = builder.negation(select), no, yes
    if yes.op is not Op.NEG or yes.operands[0] is not no:
        return None
    type_, mask = hull(yes.type, no.type), builder.choose(select, builder.number(-1), builder.number(0))
    if not _is_exact(yes) and yes.type != type_:
        return None
    bits = of_width(type_.width, type_.signed)
    return builder.wrap(builder.apply(bits, Op.BIT_XOR, builder.apply(bits, Op.ADD, no, mask), mask), type_)


def expand_comparisons(context: PassContext) -> None:
    """A comparison with a constant becomes plain logic, where synthesis would give it a carry chain and inverters.

    x < 'b00110000    becomes    x[6..7] = 0 and x[4..5] <> 3
    """
    builder = context.builder

    def rule(term: Term, images: dict[Term, Term]) -> Term | None:
        if term.op is not Op.LT or not term.operands[0].type.is_whole:
            return None
        a, b = [images[operand] for operand in term.operands]
        if builder.less(a, b).op is not Op.LT:
            return None
        if not is_literal(a) and not is_literal(b):
            return _less_by_parts(builder, a, b)
        return _below(builder, a, b.integer) if is_literal(b) else builder.negation(_below(builder, b, a.integer + 1))

    context.install(context.transform(rule))


def _less_by_parts(builder: TermBuilder, a: Term, b: Term) -> Term | None:
    """Where one is much narrower, the high bits of the other need no place in the carry chain."""
    width, more = min(a.type.width, b.type.width), abs(a.type.width - b.type.width)
    if a.type.signed or b.type.signed or more < TABLE_INPUTS:
        return None
    wide = max(a, b, key=lambda each: each.type.width)
    fits = builder.equal(builder.field(wide, width, more), builder.number(0))
    low = builder.less(*[builder.field(each, 0, width) if each is wide else each for each in (a, b)])
    return builder.all_of([fits, low]) if wide is a else builder.any_of([builder.negation(fits), low])


def _below(builder: TermBuilder, word: Term, bound: int) -> Term:
    """From the lowest run of equal bits in the bound upwards. The bound is within the word's type."""
    width = word.type.width - word.type.signed  # the sign comes last, and counts the other way round
    below, low = builder.false, 0
    while low < width:
        one = bound >> low & 1
        end = next((bit for bit in range(low, width) if bound >> bit & 1 != one), width)
        same = builder.equal(builder.field(word, low, end - low), builder.number(one * ((1 << end - low) - 1)))
        below = builder.any_of([builder.negation(same), below]) if one else builder.all_of([same, below])
        low = end
    if not word.type.signed:
        return below
    sign = builder.bit(word, width)
    return builder.all_of([sign, below]) if bound < 0 else builder.any_of([sign, below])


# Ranges


def fix_flags(context: PassContext) -> None:
    """A boolean register that has one value whenever it is live becomes that constant."""
    flow, builder = context.flow, context.builder
    if not any(held.type == BOOLEAN and isinstance(held.owner, Cell) for held in flow.live() if held in flow.states):
        return
    liveness, fixed = context.liveness(), dict[Term, Term]()
    for held in [held for held in liveness.data if held.type == BOOLEAN]:
        loads, manager = liveness.arms(flow.states[held].next, liveness.loaded[held], None), liveness.manager
        for value, sense in ((builder.true, manager.true), (builder.false, manager.false)):
            is_value = ~manager.xor(liveness.function(held), sense)
            changes = [manager.and_(when, manager.xor(liveness.function(load), sense)) for load, when in loads.items()]
            starts_so = not liveness.needs_reset(held) or flow.states[held].initial is value
            if starts_so and all(liveness.exclude(change, is_value) for change in changes):
                kept = [manager.and_(change, ~liveness.live[held]) for change in changes]  # from when it was dead
                fixed |= {} if any(map(liveness.can_hold, kept)) else {held: value}
    if fixed:
        for held, value in fixed.items():
            context.recodes(held, held, value)
        builder.rewrite(flow, fixed)


def rule_out_zeros(context: PassContext) -> None:
    """Finds the divisions that only matter after a test which a divisor of zero would fail. They need no guard."""
    flow, builder, terms = context.flow, context.builder, context.flow.live()
    tests_of: dict[Term, list[Term]] = defaultdict(list)
    for test in [term for term in terms if term.op in (Op.EQ, Op.LT)]:
        for side in [side for side in test.operands if not is_literal(side)]:
            tests_of[side].append(test)
    for division in [term for term in terms if term.op in (Op.DIV, Op.MOD) and term.type.is_whole]:
        divisor = division.operands[1]
        for test in tests_of[divisor]:
            if is_literal(at_zero := builder.substituted(test, {divisor: builder.number(0)})):
                liveness = context.liveness()
                care, outcome = liveness.care[division], liveness.function(test)
                if liveness.exclude(care, outcome if at_zero.value else ~outcome):
                    flow.safe_divisions += (division,)
                    break


def narrow_registers(context: PassContext) -> None:
    """Finds the range of each register by induction, with the tests that guard each of its loads.

    var n := 0 : integer in ... if n = 9 then n := 0 else n := n + 1 end    needs 4 bits
    """
    flow, builder = context.flow, context.builder
    registers = [held for held in flow.live() if held in flow.states and held.type.is_whole]
    registers = [held for held in registers if isinstance(held.owner, Cell) and not held.owner.counts_for]
    if not registers:
        return
    ranges = _RangeInduction(context, registers).ranges()
    narrow = {}
    for held, type_ in ranges.items():
        if type_.low == type_.high:
            narrow[held] = builder.number(type_.low)
        elif type_.width < held.type.width and isinstance(cell := held.owner, Cell):
            narrow[held] = builder.register(cell.name, type_, cell.place, cell.hidden)
    if narrow:
        images = context.transform(lambda term, _: narrow.get(term))
        states: dict[Term, StateElement] = {}
        for held, new in narrow.items():
            initial, following, domain = flow.states[held]
            states |= {} if is_literal(new) else {new: StateElement(initial, images[following], domain)}
        for held, type_ in ranges.items():
            context.recodes(held, builder.outside(held, type_), builder.false)
            context.recodes(held, held, narrow.get(held, held))
        context.install(images, states)


class _RangeInduction:
    def __init__(self, context: PassContext, registers: list[Term]) -> None:
        self._liveness = liveness = context.liveness()
        states, self._registers = context.flow.states, registers
        self._tests = [t for t in liveness.terms if t.op in (Op.EQ, Op.LT) and t.operands[0].type.is_whole]
        constants = {side.integer for test in self._tests for side in test.operands if is_literal(side)}
        self._thresholds = sorted({constant + step for constant in constants for step in (-1, 0, 1)})
        self._ranges: dict[Term, Type] = {}  # of the registers that are known to get a value
        self._loads: list[tuple[Term, list[Term], list[tuple[Term, bool]]]] = []  # register, its logic, known tests
        for held in registers:
            if liveness.needs_reset(held):
                self._ranges[held] = (states[held].initial or context.builder.zero(held.type)).type
            for load, condition in liveness.arms(states[held].next, liveness.loaded[held], None).items():
                if load is not held:
                    self._loads.append((held, logic := within_instant([load]), self._known(logic, condition)))

    def _known(self, logic: list[Term], condition: Bdd) -> list[tuple[Term, bool]]:
        """The tests of this logic that come out one way whenever the condition holds."""
        liveness, inside, known = self._liveness, set(logic), []
        for test in self._tests:
            if any(side in inside and not is_literal(side) for side in test.operands):
                function = liveness.function(test)
                known += [
                    (test, way) for way in (True, False) if liveness.exclude(condition, ~function if way else function)
                ]
        return known

    def ranges(self) -> dict[Term, Type]:
        self._grow()
        self._ranges |= {held: held.type for held in self._registers if held not in self._ranges}
        self._grow()
        return self._ranges

    def _grow(self) -> None:
        growths: Counter[Term] = Counter()
        settled = False
        while not settled:
            settled, waiting = True, set(self._registers) - self._ranges.keys()
            for held, logic, known in [load for load in self._loads if waiting.isdisjoint(load[1])]:
                loaded = self._value(logic, known)
                loaded = loaded if held.type.holds(loaded) else held.type
                old = self._ranges.get(held)
                if not old or not old.holds(loaded):
                    growths[held] += 1
                    settled, new = False, hull(old or loaded, loaded)
                    self._ranges[held] = (
                        self._widened(held, old, new) if old and growths[held] > ROUNDS_BEFORE_WIDENING else new
                    )

    def _widened(self, held: Term, old: Type, new: Type) -> Type:
        """A bound that keeps moving jumps to the next constant that something is compared with."""
        low = max([held.type.low, *[bound for bound in self._thresholds if bound <= new.low]])
        high = min([held.type.high, *[bound for bound in self._thresholds if bound >= new.high]])
        return sized(low if new.low < old.low else new.low, high if new.high > old.high else new.high)

    def _value(self, logic: list[Term], known: list[tuple[Term, bool]]) -> Type:
        types: dict[Term, Type] = {}
        for term in logic:
            type_ = self._ranges.get(term, term.type)
            if term.op is Op.CHOOSE and type_.is_whole:
                type_ = hull(*[types[arm] for arm in term.operands[1:]])
            elif term.op is Op.WRAP and type_.holds(types[term.operands[0]]):
                type_ = types[term.operands[0]]
            elif isinstance(term.op, Op) and OPERATORS[term.op].bounds and type_.is_whole:
                type_ = result_type(type_, term.op, *[types[operand] for operand in term.operands])
            for test, outcome in known:
                if term in test.operands:
                    other = test.operands[term is test.operands[0]]
                    type_ = _refined(type_, self._ranges.get(other, other.type), test, outcome, term)
            types[term] = type_
        return types[logic[-1]]


def _refined(own: Type, other: Type, test: Term, outcome: bool, side: Term) -> Type:
    """What is left of the range of one side of a test that has had this outcome."""
    low, high = own.low, own.high
    if test.op is Op.EQ and outcome:
        low, high = max(low, other.low), min(high, other.high)
    elif test.op is Op.EQ and other.low == other.high:
        low, high = low + (low == other.low), high - (high == other.low)
    elif test.op is Op.LT and outcome == (side is test.operands[0]):
        high = min(high, other.high - outcome)
    elif test.op is Op.LT:
        low = max(low, other.low + outcome)
    return sized(low, high) if low <= high else own
