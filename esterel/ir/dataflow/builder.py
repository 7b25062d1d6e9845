"""Makes and rewrites terms: each is made only once, and folded where its operands allow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import count

from esterel.ir.dataflow.terms import Dataflow, Detail, Form, Term, within_instant
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import OPERATORS, Op, compute
from esterel.ir.ranges import hull, result_type
from esterel.ir.types import BOOLEAN, KINDS, Scalar, Type, array, of_width, sized
from esterel.source import Place
from esterel.support.graphs import cone

_ZERO_WITH_ZERO = (Op.MUL, Op.DIV, Op.MOD, Op.BIT_AND)  # as the last operand; a failed division gives 0
_UNCHANGED_BY_ZERO = (Op.ADD, Op.SUB, Op.BIT_OR, Op.BIT_XOR, Op.SHIFT_LEFT, Op.SHIFT_RIGHT)


def is_literal(term: Term) -> bool:
    return term.op is Form.LITERAL and term.detail is not None


def offset_of(term: Term) -> tuple[Term, int] | None:
    """x and n, if the term's bits are the low bits of x + n."""
    inner = term.operands[0] if term.op is Op.WRAP and term.operands[0].type.width >= term.type.width else term
    if inner.op in (Op.ADD, Op.SUB) and inner.type.is_whole and is_literal(inner.operands[1]):
        return inner.operands[0], inner.operands[1].integer * (1 if inner.op is Op.ADD else -1)
    return None


class TermBuilder:
    def __init__(self) -> None:
        self._numbers = count()
        self._terms: dict[tuple[object, ...], Term] = {}
        self._elements: dict[tuple[Term, Term], Term] = {}
        self.false, self.true = self.literal(BOOLEAN, False), self.literal(BOOLEAN, True)

    def make(self, type_: Type, op: Op | Form, operands: tuple[Term, ...] = (), detail: Detail = None) -> Term:
        """With no folding."""
        key = type_, op, operands, repr(detail) if type_.is_real and op is Form.LITERAL else detail  # -0.0 is not 0.0
        if key not in self._terms:
            self._terms[key] = self.distinct(type_, op, operands, detail)
        return self._terms[key]

    def distinct(self, type_: Type, op: Op | Form, operands: tuple[Term, ...] = (), detail: Detail = None) -> Term:
        """A term that is no other."""
        return Term(next(self._numbers), type_, op, operands, detail)

    def register(self, name: str, type_: Type, place: Place, hidden: bool = False) -> Term:
        """The HELD term of a new cell, whose state element the caller adds."""
        return self.make(type_, Form.HELD, (), Cell(name, type_, place, hidden=hidden))

    def literal(self, type_: Type, value: Scalar) -> Term:
        return self.number(int(value)) if type_.is_whole else self.make(type_, Form.LITERAL, (), value)

    def number(self, value: int) -> Term:
        return self.make(sized(value, value), Form.LITERAL, (), value)

    def zero(self, type_: Type) -> Term:
        if type_.element:
            return self.make(type_, Op.FILL, (self.zero(type_.element),))
        if type_.is_whole:
            return self.number(max(type_.low, min(type_.high, 0)))
        python = KINDS[type_.kind].python
        return self.make(type_, Form.LITERAL, (), python() if python else None)

    # Logic

    def negation(self, term: Term) -> Term:
        if term.op is Form.LITERAL:
            return self.false if term.detail else self.true
        return term.operands[0] if term.op is Op.NOT else self.make(BOOLEAN, Op.NOT, (term,))

    def all_of(self, terms: Iterable[Term]) -> Term:
        return self._junction(Op.AND, terms, self.true, self.false)

    def any_of(self, terms: Iterable[Term]) -> Term:
        return self._junction(Op.OR, terms, self.false, self.true)

    def _junction(self, op: Op, terms: Iterable[Term], neutral: Term, decisive: Term) -> Term:
        kept = {term for term in terms if term is not neutral}
        if decisive in kept or any(term.op is Op.NOT and term.operands[0] in kept for term in kept):
            return decisive
        if len(kept) < 2:
            return kept.pop() if kept else neutral
        return self.make(BOOLEAN, op, tuple(sorted(kept, key=lambda term: term.number)))

    def choose(self, condition: Term, yes: Term, no: Term) -> Term:
        if condition.op is Form.LITERAL:
            return yes if condition.detail else no
        if yes is no:
            return yes
        if yes is self.true or yes is condition:
            return self.any_of([condition, no])
        if no is self.false or no is condition:
            return self.all_of([condition, yes])
        if yes is self.false:
            return self.all_of([self.negation(condition), no])
        if no is self.true:
            return self.any_of([self.negation(condition), yes])
        return self.make(hull(yes.type, no.type), Op.CHOOSE, (condition, yes, no))

    # Comparisons

    def equal(self, a: Term, b: Term) -> Term:
        if is_literal(a) and is_literal(b):
            return self.literal(BOOLEAN, a.detail == b.detail)
        if a is b and not a.type.is_real:
            return self.true
        if a.type.is_whole and (a.type.high < b.type.low or b.type.high < a.type.low):
            return self.false
        a, b = _ordered(a, b)
        if a.type == BOOLEAN and is_literal(b):
            return a if b.detail else self.negation(a)
        if is_literal(b) and (shifted := offset_of(a)):  # x + 1 = 9 is x = 8, without the adder
            x, added = shifted
            if x.type.width == a.type.width:
                return self.equal(x, self.number(x.type.wrap(b.integer - added)))
            if a.op is not Op.WRAP and a.type.holds(sized(x.type.low + added, x.type.high + added)):
                return self.equal(x, self.number(b.integer - added))
        return self.make(BOOLEAN, Op.EQ, (a, b))

    def less(self, a: Term, b: Term) -> Term:
        """Of whole numbers."""
        if a.type.high < b.type.low:
            return self.true
        if a is b or a.type.low >= b.type.high:
            return self.false
        # A comparison that only one value passes, or only one fails, is an equality, which needs no carry chain.
        if is_literal(b) and b.detail == a.type.low + 1:
            return self.equal(a, self.number(a.type.low))
        if is_literal(a) and a.detail == b.type.low:
            return self.negation(self.equal(b, a))
        if is_literal(a) and a.detail == b.type.high - 1:
            return self.equal(b, self.number(b.type.high))
        if is_literal(b) and b.detail == a.type.high:
            return self.negation(self.equal(a, b))
        return self.make(BOOLEAN, Op.LT, (a, b))

    def outside(self, term: Term, type_: Type) -> Term:
        return self.any_of([self.less(term, self.number(type_.low)), self.less(self.number(type_.high), term)])

    # Arithmetic

    def apply(self, type_: Type, op: Op, *operands: Term) -> Term:
        """Any of the kernel's operators but AND, OR, CHOOSE, INDEX and REQUIRE."""
        a, b = operands[0], operands[-1]
        if op is Op.NOT:
            return self.negation(a)
        if op in (Op.EQ, Op.NE):
            return self.equal(a, b) if op is Op.EQ else self.negation(self.equal(a, b))
        if op in (Op.FILL, Op.FIT):
            return self.make(type_, op, operands)
        known = [operand.value for operand in operands if operand.op is Form.LITERAL and operand.value is not None]
        if len(known) == len(operands):
            return self.literal(type_, compute(op, type_, *known))
        if op is Op.FIELD:
            return self._field(type_, a, operands[1].integer, b)
        if op is Op.WITH_FIELD:
            return self._with_field(type_, a, operands[1].integer, operands[2], b)
        if not a.type.is_whole or op is Op.REINTERPRET:
            return self.make(type_, op, operands)
        match op:
            case Op.LT | Op.GT:
                return self.less(a, b) if op is Op.LT else self.less(b, a)
            case Op.LE | Op.GE:
                return self.negation(self.less(b, a) if op is Op.LE else self.less(a, b))
            case Op.WRAP:
                return self.wrap(a, type_)
            case Op.NARROW:
                return self._within(type_, a, [(self.outside(a, type_), type_.low)])
            case Op.SATURATE:
                below, above = self.less(a, self.number(type_.low)), self.less(self.number(type_.high), a)
                return self._within(type_, a, [(below, type_.low), (above, type_.high)])
        if OPERATORS[op].commutative:
            operands = a, b = _ordered(a, b)
        type_ = result_type(type_, op, a.type, b.type)
        if type_.low == type_.high:
            return self.number(type_.low)
        simpler = self._with_literal(type_, op, a, b.integer) if is_literal(b) else None
        return simpler or self.make(type_, op, operands)

    def wrap(self, term: Term, type_: Type) -> Term:
        if is_literal(term):
            return self.number(type_.wrap(term.integer))
        if type_.low <= term.type.low and term.type.high <= type_.high:
            return term
        if term.op is Op.WRAP and term.type.width >= type_.width:
            return self.wrap(term.operands[0], type_)
        return self.make(type_, Op.WRAP, (term,))

    def field(self, term: Term, low: int, width: int) -> Term:
        """Some of its bits, as an unsigned number."""
        while term.op is Op.WRAP and low + width <= term.type.width:
            term = term.operands[0]
        bits = of_width(width, signed=False)
        if is_literal(term):
            return self.number(bits.wrap(term.integer >> low))
        # Nothing is folded by the term's range, so that these are its real bits even where it means nothing.
        shifted = self.make(of_width(term.type.width, term.type.signed), Op.SHIFT_RIGHT, (term, self.number(low)))
        return self.make(bits, Op.WRAP, (shifted if low else term,))

    def bit(self, term: Term, position: int) -> Term:
        return self.equal(self.field(term, position, 1), self.number(1))

    def _within(self, type_: Type, term: Term, exceptions: list[tuple[Term, int]]) -> Term:
        value = self.wrap(term, type_)
        for condition, replacement in exceptions:
            value = self.choose(condition, self.number(replacement), value)
        return value

    def _with_literal(self, type_: Type, op: Op, a: Term, value: int) -> Term | None:
        """`a op value` with less logic, if there is a way."""
        if value == 0 and op in _ZERO_WITH_ZERO or value == 1 and op is Op.MOD:
            return self.number(0)
        if value == 0 and op in _UNCHANGED_BY_ZERO or value == 1 and op in (Op.MUL, Op.DIV):
            return self.wrap(a, type_)
        if value < 0 or a.type.signed or op not in (Op.DIV, Op.MOD):
            return None
        if value.bit_count() == 1:  # a power of two
            if op is Op.MOD:
                return self.wrap(a, sized(0, value - 1))
            return self.make(type_, Op.SHIFT_RIGHT, (a, self.number(value.bit_length() - 1)))
        if op is Op.MOD and a.type.high < 2 * value:  # the usual way to step round a ring
            remainder, modulus = sized(0, value - 1), self.number(value)
            excess = self.number(0) if a.type.high == value else self.make(remainder, Op.SUB, (a, modulus))
            return self.choose(self.less(a, modulus), self.wrap(a, remainder), excess)
        return None

    # Structures, which are numbers here

    def unpacked(self, type_: Type, whole: Term, offset: int) -> Term:
        """The value whose bits start at this offset."""
        shifted = self.apply(of_width(whole.type.width, False), Op.SHIFT_RIGHT, whole, self.number(offset))
        if type_.is_whole:
            return self.wrap(shifted, type_)
        number = self.wrap(shifted, of_width(type_.storage_width, False))
        return self.apply(type_, Op.REINTERPRET, number) if type_.is_real else self.equal(number, self.number(1))

    def packed(self, type_: Type, values: list[Term]) -> Term:
        """The bits of these values side by side, the first lowest."""
        if len(values) > 1:
            half, whole = len(values) // 2, of_width(type_.storage_width * len(values), False)
            high = self.apply(
                whole, Op.SHIFT_LEFT, self.packed(type_, values[half:]), self.number(half * type_.storage_width)
            )
            return self.apply(whole, Op.BIT_OR, self.packed(type_, values[:half]), high)
        unsigned = of_width(type_.storage_width, False)
        if type_ == BOOLEAN:
            return self.choose(values[0], self.number(1), self.number(0))
        return self.apply(unsigned, Op.REINTERPRET if type_.is_real else Op.WRAP, values[0])

    def _field(self, type_: Type, whole: Term, offset: int, index: Term) -> Term:
        *others, last = range(max(index.type.low, 0), index.type.high + 1)
        value = self.unpacked(type_, whole, offset + last * type_.storage_width)
        for each in others:
            element = self.unpacked(type_, whole, offset + each * type_.storage_width)
            value = self.choose(self.equal(index, self.number(each)), element, value)
        return value

    def _with_field(self, type_: Type, whole: Term, offset: int, index: Term, value: Term) -> Term:
        field = type_.field_at(offset)
        width = field.type.storage_width
        raw, new = of_width(width, False), self.packed(field.type, [value])
        indices = range(max(index.type.low, 0), min(index.type.high + 1, field.length))
        elements = [
            self.choose(self.equal(index, self.number(each)), new, self.unpacked(raw, whole, offset + each * width))
            for each in indices
        ]
        offset += indices.start * width
        others = type_.high & ~((1 << len(indices) * width) - 1 << offset)
        placed = self.apply(type_, Op.SHIFT_LEFT, self.packed(raw, elements), self.number(offset))
        return self.apply(type_, Op.BIT_OR, self.apply(type_, Op.BIT_AND, whole, self.number(others)), placed)

    # Arrays

    def write(self, array: Term, condition: Term, index: Term, value: Term) -> Term:
        return array if condition is self.false else self.make(array.type, Form.WRITE, (array, condition, index, value))

    def table(self, entries: list[Term]) -> Term:
        """Of whole or boolean literals."""
        type_ = array(hull(*[entry.type for entry in entries]), len(entries))
        return self.make(type_, Form.LITERAL, (), tuple([entry.integer for entry in entries]))

    def lookup(self, entries: list[Term], index: Term) -> Term:
        return self.element(self.table(entries), index)

    def known_element(self, array: Term, index: Term) -> list[Term]:
        """What `element` gave, if it has been asked."""
        return [self._elements[array, index]] if (array, index) in self._elements else []

    def element(self, array: Term, index: Term) -> Term:
        """Looks through the writes of this instant, so that only stored arrays need read ports."""
        if (array, index) not in self._elements:
            self._elements[array, index] = self._element(array, index)
        return self._elements[array, index]

    def _element(self, array: Term, index: Term) -> Term:
        if array.op is Op.FILL:
            return array.operands[0]
        if array.op is Op.CHOOSE:
            condition, yes, no = array.operands
            return self.choose(condition, self.element(yes, index), self.element(no, index))
        if array.op is Form.WRITE:
            earlier, condition, position, value = array.operands
            hit = self.all_of([condition, self.equal(position, index)])
            return self.choose(hit, value, self.element(earlier, index))
        assert array.type.element
        if is_literal(array) and is_literal(index):
            return self.literal(array.type.element, array.entries[index.integer % array.type.length])
        return self.make(array.type.element, Op.INDEX, (array, index))

    # Rewriting

    def rebuilt(self, term: Term, operands: tuple[Term, ...]) -> Term:
        """The same operation on other operands, folded anew."""
        if operands == term.operands:
            return term
        match term.op:
            case Op.AND | Op.OR:
                return self.all_of(operands) if term.op is Op.AND else self.any_of(operands)
            case Op.CHOOSE:
                return self.choose(*operands)
            case Op.INDEX:
                return self.element(*operands)
            case Form.WRITE if term.detail is None:
                return self.write(*operands)
            case Form():
                return self.make(term.type, term.op, operands, term.detail)
        return self.apply(term.type, term.op, *operands)

    def substituted(self, root: Term, values: Mapping[Term, Term]) -> Term:
        """With all the values put in at once: nothing inside them is replaced."""
        images: dict[Term, Term] = {}
        for term in within_instant([root]):
            images[term] = values.get(term) or self.rebuilt(term, tuple([images[each] for each in term.operands]))
        return images[root]

    def rewrite(self, flow: Dataflow, replacements: Mapping[Term, Term]) -> None:
        """Puts each replacement in the place of its term, also inside the other replacements.

        Initial values are left alone, as they depend on constants only.
        """
        if not replacements:
            return

        def parts(term: Term) -> tuple[Term, ...]:
            return (replacements[term],) if term in replacements else term.operands

        roots = [
            *flow.observed(),
            *flow.enables.values(),
            *flow.states,
            *[state.next for state in flow.states.values()],
        ]
        images: dict[Term, Term] = {}
        for term in cone(roots, parts):
            operands = tuple([images[part] for part in parts(term)])
            images[term] = operands[0] if term in replacements else self.rebuilt(term, operands)
        flow.replace_terms(images)


def _ordered(a: Term, b: Term) -> tuple[Term, Term]:
    """A literal goes last."""
    return (b, a) if (is_literal(a), a.number) > (is_literal(b), b.number) else (a, b)
