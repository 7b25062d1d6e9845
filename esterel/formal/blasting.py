"""Bit-blasting: the gates of each operator, and a record of the words that have been built from them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from esterel.ir.dataflow.terms import Form
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Kind, Type
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word

COUNT_BITS = 20  # for counting the calls of one instant. Bits that cannot be set cost no gates.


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


class Operation(NamedTuple):
    op: Op | Form
    type: Type
    operands: tuple[Operand, ...]


class SourceWord(NamedTuple):
    """A number that is an input, or with a `next` value, a register. It is held in the `bits`, which may be fewer."""

    bits: Word
    low: int
    high: int
    next: Operand | None = None


class WordGraph:
    """Builds words in an and-inverter graph, and remembers where they came from, for tools that work on numbers.

    A word is known by its bits. It keeps the first meaning that it was given, so no word is defined by itself.
    """

    def __init__(self, aig: Aig) -> None:
        self.aig = aig
        self.meanings: dict[tuple[Literal, ...], Operation | SourceWord | None] = {}
        self.comparisons: dict[int, tuple[Literal, Operation]] = {}  # by node
        self._latest_conditions: dict[tuple[Literal, ...], Literal] = {}  # of all the choices within a word

    def apply(self, op: Op, type_: Type, *operands: Operand) -> Word:
        word = blast_operator(self.aig, op, type_, operands)
        self.remember(word, Operation(op, type_, operands))
        return word

    def remember(self, word: Word, operation: Operation) -> None:
        op, type_, operands = operation
        if type_.kind is Kind.BOOLEAN and op not in (Op.EQ, Op.LT, Op.INDEX):
            return
        keys = [tuple(operand.word) for operand in operands]
        for key in keys:
            self.meanings.setdefault(key, None)
        latest = max([key[0] if len(key) == 1 else self._latest_conditions.get(key, FALSE) for key in keys])
        if type_.kind is not Kind.BOOLEAN:
            if self.meanings.setdefault(key := tuple(word), operation) is operation:
                self._latest_conditions[key] = latest
        elif word[0] >> 1 > latest >> 1:  # otherwise it may have folded into one of its own conditions
            self.comparisons.setdefault(word[0] >> 1, (word[0], operation))

    def convert(self, operand: Operand, type_: Type) -> Word:
        return self.apply(Op.WRAP, type_, operand) if type_.is_whole else operand.converted(type_)

    def choose(self, type_: Type, condition: Literal, yes: Word, no: Word) -> Word:
        return self.apply(Op.CHOOSE, type_, Operand(BOOLEAN, [condition]), Operand(type_, yes), Operand(type_, no))

    def declare(self, type_: Type, word: Word, bits: Word) -> None:
        """Makes the word a source. Its range is its type's, or if it has fewer bits than that, all that they hold."""
        low, high = (type_.low, type_.high) if len(bits) == len(word) else (0, (1 << len(bits)) - 1)
        self.meanings[tuple(word)] = SourceWord(bits, low, high)

    def connect(self, register: Word, following: Operand) -> None:
        """A negated latch starts true. Bits of the register that are constant stay so."""
        for latch, bit in zip(register, following.word, strict=True):
            if latch > TRUE:
                self.aig.connect(latch, bit)
        if following.type.is_whole or following.type.element:
            bits = [bit for bit in register if bit > TRUE]
            half = 1 << len(bits) - 1 if following.type.signed and len(bits) == len(register) else 0
            self.meanings[tuple(register)] = SourceWord(bits, -half, (1 << len(bits)) - half - 1, following)
