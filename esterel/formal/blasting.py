"""Bit-blasting: turns the word-level terms of a dataflow graph into gates, as they are needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, assert_never

from esterel.files import encode
from esterel.formal.environment import Environment, host_subject, is_exact
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.kernel.data import Constant, Function, Procedure, Signal
from esterel.ir.operators import OPERATORS, Op
from esterel.ir.types import BOOLEAN, STRING, Kind, Scalar, Type
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word

COUNT_BITS = 20  # for counting the calls of one instant. Bits that cannot be set cost no gates.

_MIRRORS: dict[object, Op] = {Op.GT: Op.LT, Op.GE: Op.LE}


class Operand(NamedTuple):
    type: Type
    word: Word

    def elements(self) -> list[Word]:
        width = len(self.word) // self.type.length
        return [self.word[start : start + width] for start in range(0, len(self.word), width)]

    def converted(self, type_: Type) -> Word:
        """As the type holds it."""
        if type_.element and self.type.element and type_.element.is_whole:
            signed, width = self.type.element.signed, type_.element.width
            return [bit for element in self.elements() for bit in words.resize(element, signed, width)]
        return words.resize(self.word, self.type.signed, type_.width) if type_.is_whole else self.word


def blast_operator(aig: Aig, op: Op, type_: Type, operands: Sequence[Operand]) -> Word:
    """The gates of each operator, on booleans, whole numbers, tokens and arrays of them."""
    first, last = operands[0], operands[-1]
    a, b = first.converted(type_), last.converted(type_)
    match op:
        case Op.AND:
            return [aig.all_of([word[0] for _, word in operands])]
        case Op.OR:
            return [aig.any_of([word[0] for _, word in operands])]
        case Op.NOT | Op.BIT_NOT:
            return words.inverse(a)
        case Op.CHOOSE:
            return words.choose(aig, first.word[0], operands[1].converted(type_), b)
        case Op.EQ | Op.LT:
            pair = words.aligned(first.word, first.type.signed, last.word, last.type.signed)
            return [words.equal(aig, *pair) if op is Op.EQ else words.less(aig, *pair)]
        case Op.WRAP | Op.FIT:
            return a
        case Op.NEG:
            return words.negated_if(aig, TRUE, a)
        case Op.ADD:
            return words.add(aig, a, b)
        case Op.SUB:
            return words.subtract(aig, a, b)
        case Op.MUL:
            return words.multiply(aig, a, b)
        case Op.DIV | Op.MOD:
            quotient, remainder = words.divide(
                aig, first.word, first.type.signed, last.word, last.type.signed, type_.width
            )
            return quotient if op is Op.DIV else remainder
        case Op.BIT_AND:
            return words.bitwise(aig.and_, a, b)
        case Op.BIT_OR:
            return words.bitwise(aig.or_, a, b)
        case Op.BIT_XOR:
            return words.bitwise(aig.xor, a, b)
        case Op.SHIFT_LEFT:
            return words.shift_down(aig, a[::-1], last.word, FALSE)[::-1]
        case Op.SHIFT_RIGHT:
            shifted = words.shift_down(aig, first.word, last.word, first.word[-1] if first.type.signed else FALSE)
            return words.resize(shifted, first.type.signed, type_.width)
        case Op.INDEX:
            return words.select(aig, first.elements(), operands[1].word)
        case Op.FILL:
            assert type_.element
            return last.converted(type_.element) * type_.length
        case Op.NE | Op.LE | Op.GT | Op.GE | Op.SATURATE | Op.NARROW | Op.REQUIRE | Op.FIELD | Op.WITH_FIELD:
            raise AssertionError(f"the dataflow writes {op} with other operators")
        case Op.REINTERPRET:
            raise AssertionError("what is done with a real is free")
    assert_never(op)


def count_true(aig: Aig, literals: Sequence[Literal]) -> Word:
    total: Word = []
    for number, literal in enumerate(literals, 1):
        width = number.bit_length()
        total = words.add(aig, words.resize(total, False, width), words.constant(0, width), literal)
    return words.resize(total, False, COUNT_BITS)


class Ports(NamedTuple):
    """Where a program's inputs come from."""

    presence: Callable[[Signal], Literal]
    value: Callable[[Signal], Word]


class Blaster:
    """A cell is cleared unless its term in `scopes` holds. `constants` are those whose values are known."""

    def __init__(
        self,
        flow: Dataflow,
        scopes: Mapping[Cell, Term],
        environment: Environment,
        ports: Ports,
        constants: Mapping[Constant, Scalar],
    ) -> None:
        self.flow = flow
        self.stored: dict[Term, Word] = {}  # the latches of each HELD term
        self.words: dict[Term, Word] = {}
        self._environment = environment
        self._aig = environment.aig
        self._scopes = scopes
        self._ports = ports
        self._constants = constants
        self._fitting: dict[Term, Literal] = {}
        self._unconnected: list[Term] = []
        self.calls = [term for term in flow.uses if term.op is Form.CALL and isinstance(term.callee, Procedure)]
        self._calls_of: dict[str, list[Term]] = defaultdict(list)
        for call in self.calls:
            self._calls_of[call.callee.name].append(call)
        self._results: dict[object, Word] = {  # the host writes these cells between instants
            cell: environment.results[site.launch.signal.name][position]
            for site in flow.circuit.tasks
            for position, cell in enumerate(site.references)
        }

    def bit(self, term: Term) -> Literal:
        return self.word(term, BOOLEAN)[0]

    def word(self, term: Term, type_: Type) -> Word:
        """The term's value, as the type holds it."""
        self._blast(term)
        while self._unconnected:
            held = self._unconnected.pop()
            following = self.flow.states[held].next
            scope = self._scopes.get(held.owner) if isinstance(held.owner, Cell) else None
            self._blast(following)
            in_scope = self._blast(scope)[0] if scope else TRUE
            for latch, bit in zip(self.stored[held], self._operand(following).converted(held.type), strict=True):
                self._aig.connect(latch, self._aig.and_(in_scope, bit))
        return self._operand(term).converted(type_)

    def _blast(self, root: Term) -> Word:
        stack = [root]
        while stack:
            term = stack.pop()
            if term in self.words:
                continue
            if missing := [operand for operand in self._operands(term) if operand not in self.words]:
                stack += term, *missing
            else:
                self.words[term] = self._translate(term)
        return self.words[root]

    def _operands(self, term: Term) -> Sequence[Term]:
        if term.op is Form.HELD:
            initial = self.flow.states[term].initial
            return (initial,) if initial else ()
        if not _is_free(term):
            return term.operands
        if self._environment.functional:
            earlier = self._earlier_calls(term)
            return [*term.operands, *earlier, *map(self.trigger, earlier)]
        is_comparison = term.type == BOOLEAN  # its literals suggest values for real inputs
        return [operand for operand in term.operands if is_comparison and operand.op is Form.LITERAL]

    def _operand(self, term: Term) -> Operand:
        return Operand(term.type, self.words[term])

    def _translate(self, term: Term) -> Word:
        environment, type_, op = self._environment, term.type, term.op
        if isinstance(op, Op):
            if _is_free(term):
                return self._free_operation(term)
            return blast_operator(self._aig, op, type_, list(map(self._operand, term.operands)))
        match op:
            case Form.LITERAL:
                return environment.literal(type_, term.value)
            case Form.CONSTANT:
                if term.constant in self._constants:
                    return environment.literal(type_, self._constants[term.constant])
                return environment.constant(term.constant)
            case Form.PRESENT:
                return [self._ports.presence(term.signal)]
            case Form.PORT:
                return self._ports.value(term.signal)
            case Form.HELD:
                return self._results.get(term.owner) or self._held(term)
            case Form.CALL:
                return self._call(term) if environment.functional else []
            case Form.RESULT:
                (call,) = term.operands
                subject = host_subject(call.callee)
                return environment.unknown(type_, subject, (subject, term.integer), self.words.get(call, []))
            case Form.WRITE:
                array, (_, (condition,)), index, value = map(self._operand, term.operands)
                assert type_.element
                hits, new = words.decode(self._aig, condition, index.word, type_.length), value.converted(type_.element)
                pairs = zip(hits, array.elements(), strict=True)
                return [bit for hit, old in pairs for bit in words.choose(self._aig, hit, new, old)]
            case Form.FITS:
                return [self._fits(term.operands[0])]
            case Form.CLOCK_ENABLE | Form.LANE | Form.EACH:
                raise AssertionError(f"only the passes for hardware make {op}")
        assert_never(op)

    def _held(self, term: Term) -> Word:
        """A cell that reset leaves alone starts at zero: no run reads that without an error."""
        environment, owner, initial = self._environment, term.owner, self.flow.states[term].initial
        is_data = isinstance(owner, Cell) and not (owner.counts_for and owner.type.kind is Kind.SIZED)
        latches = environment.sources_of(term.type, self._aig.latch, is_data)
        start = self._operand(initial).converted(term.type) if initial else [FALSE] * len(latches)
        self.stored[term] = [latch ^ (bit == TRUE) for latch, bit in zip(latches, start, strict=True)]
        self._unconnected.append(term)
        pairs = zip(self.stored[term], start, strict=True)
        return [latch if bit <= TRUE else self._aig.mux(environment.first, bit, latch) for latch, bit in pairs]

    def trigger(self, call: Term) -> Term:
        """Is this call of a procedure made in the instant?"""
        return self.flow.uses[call][0].trigger

    def _earlier_calls(self, term: Term) -> list[Term]:
        """For the call of a procedure, those of the same procedure that may come before it within an instant."""
        calls = self._calls_of.get(term.callee.name, ()) if term.op is Form.CALL else ()
        return [other for other in calls if other.number < term.number and isinstance(term.callee, Procedure)]

    def _call(self, call: Term) -> Word:
        """All that the results depend on: the arguments, then how many equal calls the instant has made already.

        A procedure may keep state. That count lets a repeated call give another result, which is the same in two
        programs as long as they make the same calls.
        """
        aig, callee = self._aig, call.callee
        types = callee.parameters if isinstance(callee, Function) else callee.references + callee.parameters
        given = zip(map(self._operand, call.operands), types, strict=True)
        arguments = [bit for operand, type_ in given for bit in operand.converted(type_)]
        repeats = [
            aig.and_(self.words[self.trigger(other)][0], words.equal(aig, theirs, arguments))
            for other in self._earlier_calls(call)
            if len(theirs := self.words[other][:-COUNT_BITS]) == len(arguments)
        ]
        return arguments + count_true(aig, repeats)

    def _free_operation(self, term: Term) -> Word:
        aig, type_, op = self._aig, term.type if term.type.is_real else term.operands[0].type, term.op
        given = [self.words[operand] for operand in self._operands(term)]
        if self._environment.functional and op in _MIRRORS:  # so that `a > b` is `b < a`
            op, given = _MIRRORS[op], given[::-1]
        if self._environment.functional and type_.is_real and isinstance(op, Op) and OPERATORS[op].commutative:
            ordered = words.less(aig, *given)
            given = [words.choose(aig, ordered, *given), words.choose(aig, ordered, *given[::-1])]
        subject = f"{type_} arithmetic" if type_.is_real else f"the comparison of {type_} values"
        return self._environment.unknown(term.type, subject, (subject, op), [bit for word in given for bit in word])

    def _fits(self, string: Term) -> Literal:
        """Only literals and what the host gives can be too long: all else has been stored."""
        if string not in self._fitting:
            fitting = TRUE
            if string.op is Form.LITERAL:
                fitting = int(len(encode(str(string.value))) <= self.flow.circuit.program.string_capacity)
            elif string.op is Op.CHOOSE:
                condition, yes, no = string.operands
                fitting = self._aig.mux(self.words[condition][0], self._fits(yes), self._fits(no))
            elif string.op in (Form.RESULT, Form.CONSTANT):
                name = string.operands[0].callee.name if string.operands else string.constant.name
                (too_long,) = self._environment.unknown(BOOLEAN, f"the length of {name}", Form.FITS, self.words[string])
                fitting = too_long ^ 1
            self._fitting[string] = fitting
        return self._fitting[string]


def _is_free(term: Term) -> bool:
    """Host calls, and whatever computes with reals or compares abstract values. Strings compare by their tokens."""
    if isinstance(term.op, Form):
        return term.op in (Form.CALL, Form.RESULT)
    if term.op in (Op.CHOOSE, Op.FILL, Op.INDEX):
        return False
    return term.op is Op.REINTERPRET or not is_exact(term.operands[0].type) and term.operands[0].type != STRING
