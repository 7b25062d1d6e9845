"""Folding keeps every value."""

import itertools
import random

import pytest

from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Form
from esterel.ir.operators import Op, compute
from esterel.ir.types import BOOLEAN, sized

COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE, Op.GT, Op.GE)
UNARY = (Op.NEG, Op.BIT_NOT, Op.WRAP, Op.SATURATE, Op.NARROW)
SHIFTS = (Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
BINARY = (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MOD, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR, *SHIFTS)


def evaluate(term, given):
    if term in given or term.op is Form.LITERAL:
        return given.get(term, term.detail)
    operands = [evaluate(operand, given) for operand in term.operands]
    if term.op in (Op.AND, Op.OR):
        return (all if term.op is Op.AND else any)(operands)
    return compute(term.op, term.type, *operands)


@pytest.mark.parametrize("op", [*COMPARISONS, *UNARY, *BINARY])
def test_folding_keeps_the_value_and_its_range(op):
    rng, builder = random.Random(op.name), TermBuilder()

    def operand(lowest):
        low = rng.choice([0, rng.randint(lowest, 8)])
        if rng.random() < 0.4:
            return builder.number(rng.choice([low, 1, 2, 4]))
        return builder.distinct(sized(low, low + rng.randint(0, 9)), Form.PORT)

    for _ in range(150):
        operands = [operand(-8), operand(0 if op in SHIFTS else -8)][: 1 if op in UNARY else 2]
        type_ = rng.choice([sized(0, 3), sized(-4, 3), sized(0, 15), sized(-128, 127)])
        type_ = BOOLEAN if op in COMPARISONS else sized(1, 5) if op in UNARY[-2:] and rng.random() < 0.5 else type_
        term = builder.apply(type_, op, *operands)
        for values in itertools.product(*[range(each.type.low, each.type.high + 1) for each in operands]):
            value = evaluate(term, dict(zip(operands, values, strict=True)))
            assert value == compute(op, type_, *values)
            assert term.type.low <= value <= term.type.high


@pytest.mark.parametrize("op", [*COMPARISONS, *BINARY])
def test_substitution_folds_to_the_value(op):
    builder = TermBuilder()
    a, b = builder.distinct(sized(-3, 4), Form.PORT), builder.distinct(sized(0, 3), Form.PORT)
    type_ = BOOLEAN if op in COMPARISONS else sized(-8, 7)
    term = builder.apply(type_, op, a, b)
    for x, y in itertools.product(range(-3, 5), range(4)):
        folded = builder.substituted(term, {a: builder.number(x), b: builder.number(y)})
        assert folded is builder.literal(type_, compute(op, type_, x, y))
