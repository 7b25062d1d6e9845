"""Arithmetic on lists of literals, the least significant bit first."""

from __future__ import annotations

from collections.abc import Callable

from esterel.logic.aig import FALSE, TRUE, Aig, Literal

Word = list[Literal]


def constant(value: int, width: int) -> Word:
    return [value >> position & 1 for position in range(width)]


def resize(word: Word, signed: bool, width: int) -> Word:
    return word[:width] + [word[-1] if signed else FALSE] * (width - len(word))


def inverse(word: Word) -> Word:
    return [bit ^ 1 for bit in word]


def bitwise(gate: Callable[[Literal, Literal], Literal], a: Word, b: Word) -> Word:
    return [gate(x, y) for x, y in zip(a, b, strict=True)]


def choose(aig: Aig, condition: Literal, yes: Word, no: Word) -> Word:
    return [aig.mux(condition, x, y) for x, y in zip(yes, no, strict=True)]


def equal(aig: Aig, a: Word, b: Word) -> Literal:
    return aig.any_of(bitwise(aig.xor, a, b)) ^ 1


def aligned(a: Word, a_signed: bool, b: Word, b_signed: bool) -> tuple[Word, Word]:
    """Unsigned words of one width that compare as the two numbers do."""
    if not a_signed and not b_signed:
        return resize(a, False, max(len(a), len(b))), resize(b, False, max(len(a), len(b)))
    width = max(len(a) + (not a_signed), len(b) + (not b_signed))
    a, b = resize(a, a_signed, width), resize(b, b_signed, width)
    return [*a[:-1], a[-1] ^ 1], [*b[:-1], b[-1] ^ 1]


def less(aig: Aig, a: Word, b: Word) -> Literal:
    """Of unsigned words."""
    below = FALSE
    for x, y in zip(a, b, strict=True):
        below = _majority(aig, x ^ 1, y, below)
    return below


def at_most(aig: Aig, word: Word, signed: bool, bound: int) -> Literal:
    return less(aig, *aligned(constant(bound, bound.bit_length() + 1), True, word, signed)) ^ 1


def confine(aig: Aig, word: Word, signed: bool, low: int, high: int) -> Word:
    """The word itself if it lies from `low` to `high`, and otherwise `low`."""
    within = aig.and_(at_most(aig, word, signed, low - 1) ^ 1, at_most(aig, word, signed, high))
    return choose(aig, within, word, constant(low, len(word)))


def _majority(aig: Aig, x: Literal, y: Literal, z: Literal) -> Literal:
    """Its shape must not depend on the numbers of the literals, or two copies of a program would differ."""
    least, *others = sorted((x, y, z))
    if least <= TRUE:
        return aig.any_of(others) if least == TRUE else aig.all_of(others)
    return aig.or_(aig.and_(x, y), aig.and_(z, aig.or_(x, y)))


def add(aig: Aig, a: Word, b: Word, carry: Literal = FALSE) -> Word:
    total = []
    for x, y in zip(a, b, strict=True):
        total.append(aig.xor(aig.xor(x, y), carry))
        carry = _majority(aig, x, y, carry)
    return total


def subtract(aig: Aig, a: Word, b: Word) -> Word:
    return add(aig, a, inverse(b), TRUE)


def negated_if(aig: Aig, condition: Literal, word: Word) -> Word:
    return add(aig, [aig.xor(bit, condition) for bit in word], constant(0, len(word)), condition)


def multiply(aig: Aig, a: Word, b: Word) -> Word:
    product = constant(0, len(a))
    for position, bit in enumerate(b):
        if bit != FALSE:
            row = [aig.and_(bit, x) for x in a[: len(a) - position]]
            product[position:] = add(aig, product[position:], row)
    return product


def divide(aig: Aig, a: Word, a_signed: bool, b: Word, b_signed: bool, width: int) -> tuple[Word, Word]:
    """The truncated quotient, and the remainder with the sign of a. Both are zero if b is."""
    a_negative, b_negative = a[-1] if a_signed else FALSE, b[-1] if b_signed else FALSE
    divisor = negated_if(aig, b_negative, b)
    while len(divisor) > 1 and divisor[-1] == FALSE:
        divisor.pop()
    quotient, remainder = [], constant(0, len(divisor))
    for bit in reversed(negated_if(aig, a_negative, a)):
        shifted, wide = [bit, *remainder], [*divisor, FALSE]
        quotient.append(less(aig, shifted, wide) ^ 1)
        remainder = choose(aig, quotient[-1], subtract(aig, shifted, wide), shifted)[:-1]
    defined = aig.any_of(b)

    def finished(magnitude: Word, negative: Literal) -> Word:
        return [aig.and_(defined, bit) for bit in negated_if(aig, negative, resize(magnitude, False, width))]

    return finished(quotient[::-1], aig.xor(a_negative, b_negative)), finished(remainder, a_negative)


def shift_down(aig: Aig, word: Word, distance: Word, fill: Literal) -> Word:
    for position, bit in enumerate(distance):
        moved = word[1 << position :] if 1 << position < len(word) else []
        word = choose(aig, bit, moved + [fill] * (len(word) - len(moved)), word)
    return word


def select(aig: Aig, elements: list[Word], index: Word) -> Word:
    """Any element will do for an index past the last."""
    for bit in index:
        pairs = [choose(aig, bit, elements[n + 1], elements[n]) for n in range(0, len(elements) - 1, 2)]
        elements = pairs + elements[2 * len(pairs) :]
    return elements[0]


def decode(aig: Aig, enable: Literal, index: Word, length: int) -> Word:
    """For each position below `length`: is it enabled, and named by the index?"""
    lines = [enable]
    for position in reversed(range(len(index))):
        needed = (length - 1 >> position) + 1
        lines = [aig.and_(line, index[position] ^ flip) for line in lines for flip in (1, 0)][:needed]
    return resize(lines, False, length)
