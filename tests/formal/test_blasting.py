"""The bit-level operators give what the kernel's do, for every mix of widths and signs."""

import itertools
import random

import pytest

from esterel.formal.blasting import Operand, blast_operator
from esterel.ir.operators import Op, compute
from esterel.ir.types import INTEGER, sized
from esterel.logic import words
from esterel.logic.aig import TRUE, Aig

TYPES = [sized(0, 1), sized(0, 5), sized(-4, 3), sized(-1, 0), sized(0, 15), INTEGER, sized(0, (1 << 64) - 1)]
ARITHMETIC = [Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MOD, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR, Op.NEG, Op.BIT_NOT, Op.WRAP]
UNARY = (Op.NEG, Op.BIT_NOT, Op.WRAP)


def samples(type_, rng):
    return {type_.low, type_.high, 0, max(type_.low, -1), *(rng.randint(type_.low, type_.high) for _ in range(2))}


def number(word, type_):
    assert len(word) == type_.width and set(word) <= {0, 1}
    return type_.wrap(sum(bit << position for position, bit in enumerate(word)))


def blasted(op, result, *operands):
    """Constants fold all the way through the gates, so the word is the answer."""
    given = [Operand(type_, words.constant(value, type_.width)) for type_, value in operands]
    return blast_operator(Aig(), op, result, given)


@pytest.mark.parametrize("op", [*ARITHMETIC, Op.SHIFT_LEFT, Op.SHIFT_RIGHT])
def test_arithmetic(op):
    rng = random.Random(op.name)
    for first, second in itertools.product(TYPES, TYPES):
        if op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT) and second.signed:
            continue
        result = rng.choice(TYPES)
        for a, b in rng.sample(list(itertools.product(samples(first, rng), samples(second, rng))), 4):
            operands = [(first, a), (second, b)][: 1 if op in UNARY else 2]
            expected = compute(op, result, *[value for _, value in operands])
            assert number(blasted(op, result, *operands), result) == expected, (first, a, second, b, result)


def test_comparisons():
    rng = random.Random(0)
    for first, second in itertools.product(TYPES, TYPES):
        for a, b in itertools.product(samples(first, rng), samples(second, rng)):
            assert blasted(Op.LT, sized(0, 1), (first, a), (second, b)) == [a < b]
            assert blasted(Op.EQ, sized(0, 1), (first, a), (second, b)) == [a == b]


@pytest.mark.parametrize("type_", [sized(0, 5), sized(-3, 2), sized(2, 6), sized(-5, 4)])
def test_any_bits_give_a_value_of_the_type_and_every_value_is_given(type_):
    patterns = [words.constant(bits, type_.width) for bits in range(1 << type_.width)]
    values = {number(words.confine(Aig(), word, type_.signed, type_.low, type_.high), type_) for word in patterns}
    assert values == set(range(type_.low, type_.high + 1))


def test_arrays_of_any_length():
    for length, width in itertools.product(range(1, 10), range(1, 6)):
        for index in range(min(length, 1 << width)):
            position = words.constant(index, width)
            assert words.decode(Aig(), TRUE, position, length) == [n == index for n in range(length)]
            assert words.select(Aig(), [words.constant(n, 4) for n in range(length)], position) == words.constant(
                index, 4
            )
