"""Turns the word-level terms of a dataflow graph into bits, as they are needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from esterel.formal.environment import Environment, is_exact
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.kernel.data import Constant, Function, Signal
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, STRING, Kind, Type
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Literal
from esterel.logic.words import Word
from esterel.simulate.host import fits

_MIRRORS: dict[object, Op] = {Op.GT: Op.LT, Op.GE: Op.LE}
_SYMMETRIC = (Op.ADD, Op.MUL, Op.EQ, Op.NE)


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
        constants: Mapping[Constant, Any],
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
        self._results = {  # the host writes these cells between instants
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
            following, scope = self.flow.states[held].next, self._scopes.get(held.detail)
            self._blast(following)
            in_scope = self._blast(scope)[0] if scope else TRUE
            for latch, bit in zip(self.stored[held], self._as(following, held.type), strict=True):
                self._aig.connect(latch, self._aig.and_(in_scope, bit))
        return self._as(term, type_)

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

    def _operands(self, term: Term) -> tuple[Term, ...]:
        if term.op is Form.HELD:
            initial = self.flow.states[term].initial
            return (initial,) if initial else ()
        if self._environment.functional or not _is_free(term):
            return term.operands
        is_comparison = term.type == BOOLEAN  # its literals suggest values for real inputs
        return tuple([operand for operand in term.operands if is_comparison and operand.op is Form.LITERAL])

    def _as(self, term: Term, type_: Type) -> Word:
        word = self.words[term]
        if type_.element and term.type.element and type_.element.is_whole:
            signed, width = term.type.element.signed, type_.element.width
            return [bit for part in self._elements(term) for bit in words.resize(part, signed, width)]
        return words.resize(word, term.type.signed, type_.width) if type_.is_whole else word

    def _elements(self, array: Term) -> list[Word]:
        word = self.words[array]
        width = len(word) // array.type.length
        return [word[start : start + width] for start in range(0, len(word), width)]

    def _translate(self, term: Term) -> Word:
        aig, environment, type_, operands = self._aig, self._environment, term.type, term.operands
        if _is_free(term):
            return self._free(term)
        match term.op:
            case Op.AND:
                return [aig.all_of([self.words[operand][0] for operand in operands])]
            case Op.OR:
                return [aig.any_of([self.words[operand][0] for operand in operands])]
            case Op.NOT:
                return words.inverse(self.words[operands[0]])
            case Form.LITERAL:
                return environment.literal(type_, term.detail)
            case Form.CONSTANT if term.detail in self._constants:
                return environment.literal(type_, self._constants[term.detail])
            case Form.CONSTANT:
                return environment.constant(term.detail)
            case Form.PRESENT:
                return [self._ports.presence(term.detail)]
            case Form.PORT:
                return self._ports.value(term.detail)
            case Form.HELD:
                return self._results.get(term.detail) or self._held(term)
            case Op.CHOOSE:
                return words.choose(aig, self.words[operands[0]][0], *[self._as(arm, type_) for arm in operands[1:]])
            case Op.EQ | Op.LT:
                a, b = operands
                pair = words.aligned(self.words[a], a.type.signed, self.words[b], b.type.signed)
                return [words.equal(aig, *pair) if term.op is Op.EQ else words.less(aig, *pair)]
            case Op.WRAP | Op.FIT:
                return self._as(operands[0], type_)
            case Form.FITS:
                return [self._fits(operands[0])]
            case Op.FILL | Op.INDEX | Form.WRITE:
                return self._array_operation(term)
        return self._arithmetic(term)

    def _held(self, term: Term) -> Word:
        """A cell that reset leaves alone starts at zero: no run reads that without an error."""
        environment, (owner, initial, _, _) = self._environment, self.flow.states[term]
        is_data = isinstance(owner, Cell) and not (owner.counts_for and owner.type.kind is Kind.SIZED)
        latches = environment.sources_of(term.type, self._aig.latch, is_data)
        start = self._as(initial, term.type) if initial else [FALSE] * len(latches)
        self.stored[term] = [latch ^ (bit == TRUE) for latch, bit in zip(latches, start, strict=True)]
        self._unconnected.append(term)
        pairs = zip(self.stored[term], start, strict=True)
        return [latch if bit <= TRUE else self._aig.mux(environment.first, bit, latch) for latch, bit in pairs]

    def _free(self, term: Term) -> Word:
        operands = self._operands(term)
        if term.op is Form.CALL:  # its word is that of its arguments
            callee = term.detail
            types = callee.parameters if isinstance(callee, Function) else callee.references + callee.parameters
            return [bit for operand, type_ in zip(operands, types, strict=False) for bit in self._as(operand, type_)]
        first = term.operands[0]
        if term.op is Form.RESULT:
            subject = f"{type(first.detail).__name__.lower()} {first.detail.name}"
        else:
            subject = f"{first.type} arithmetic" if first.type.is_real else f"the comparison of {first.type} values"
        op, given = term.op, [self.words[operand] for operand in operands]
        if self._environment.functional and op in _MIRRORS:  # so that `a > b` is `b < a`
            op, given = _MIRRORS[op], given[::-1]
        if self._environment.functional and first.type.is_real and op in _SYMMETRIC:
            ordered = words.less(self._aig, *given)
            given = [words.choose(self._aig, ordered, *given), words.choose(self._aig, ordered, *given[::-1])]
        arguments = [bit for word in given for bit in word]
        return self._environment.unknown(term.type, subject, (subject, op, term.detail), arguments)

    def _fits(self, string: Term) -> Literal:
        """Only literals and what the host gives can be too long: all else has been stored."""
        if string not in self._fitting:
            fitting = TRUE
            if string.op is Form.LITERAL:
                fitting = int(fits(string.detail))
            elif string.op is Op.CHOOSE:
                condition, yes, no = string.operands
                fitting = self._aig.mux(self.words[condition][0], self._fits(yes), self._fits(no))
            elif string.op in (Form.RESULT, Form.CONSTANT):
                name = (string.operands[0] if string.operands else string).detail.name
                (too_long,) = self._environment.unknown(BOOLEAN, f"the length of {name}", Form.FITS, self.words[string])
                fitting = too_long ^ 1
            self._fitting[string] = fitting
        return self._fitting[string]

    def _array_operation(self, term: Term) -> Word:
        aig, first = self._aig, term.operands[0]
        if term.op is Op.INDEX:
            return words.select(aig, self._elements(first), self.words[term.operands[1]])
        assert term.type.element
        value = self._as(term.operands[-1], term.type.element)
        if term.op is Op.FILL:
            return value * term.type.length
        (condition,), index = self.words[term.operands[1]], self.words[term.operands[2]]
        hits = zip(words.decode(aig, condition, index, term.type.length), self._elements(first), strict=True)
        return [bit for hit, old in hits for bit in words.choose(aig, hit, value, old)]

    def _arithmetic(self, term: Term) -> Word:
        aig, type_, first, last = self._aig, term.type, term.operands[0], term.operands[-1]
        a, b = self._as(first, type_), self._as(last, type_)
        match term.op:
            case Op.NEG:
                return words.negated_if(aig, TRUE, a)
            case Op.ADD:
                return words.add(aig, a, b)
            case Op.SUB:
                return words.subtract(aig, a, b)
            case Op.MUL:
                return words.multiply(aig, a, b)
            case Op.DIV | Op.MOD:
                a, b = self.words[first], self.words[last]
                return words.divide(aig, a, first.type.signed, b, last.type.signed, type_.width)[term.op is Op.MOD]
            case Op.BIT_NOT:
                return words.inverse(a)
            case Op.SHIFT_LEFT:
                return words.shift_down(aig, a[::-1], self.words[last], FALSE)[::-1]
            case Op.SHIFT_RIGHT:
                a, signed = self.words[first], first.type.signed
                shifted = words.shift_down(aig, a, self.words[last], a[-1] if signed else FALSE)
                return words.resize(shifted, signed, type_.width)
        assert isinstance(term.op, Op)
        return words.bitwise({Op.BIT_AND: aig.and_, Op.BIT_OR: aig.or_, Op.BIT_XOR: aig.xor}[term.op], a, b)


def _is_free(term: Term) -> bool:
    """Host calls, and whatever computes with reals or compares abstract values. Strings compare by their tokens."""
    if isinstance(term.op, Form):
        return term.op in (Form.CALL, Form.RESULT)
    if term.op in (Op.CHOOSE, Op.FILL, Op.INDEX):
        return False
    return not is_exact(term.operands[0].type) and term.operands[0].type != STRING
