"""Sized arithmetic against Python's, on every value of small types."""

from itertools import product

import pytest

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Literal, Value
from esterel.ir.operators import compute, fails
from tests.elaborate.support import linked, trace

TYPES = {"unsigned<6>": range(6), "unsigned<[3]>": range(8), "signed<5>": range(-5, 5), "signed<[2]>": range(-2, 2)}


def quotient(a, b):
    return int(a / b)


FORMULAS = {
    "?A + ?B": lambda a, b: a + b,
    "-?A - ?B": lambda a, b: -a - b,
    "(?A + 3) * (?B - 9)": lambda a, b: (a + 3) * (b - 9),
    "?A / ?B": quotient,
    "(?A - 20) / (?B + 7)": lambda a, b: quotient(a - 20, b + 7),
    "(?A + 9) mod ?B": lambda a, b: a + 9 - b * quotient(a + 9, b),
    "?A mod ?B": lambda a, b: a - b * quotient(a, b),
    "?A << ?B": lambda a, b: a << b,
    "(?A * 9) >> ?B": lambda a, b: a * 9 >> b,
    "2 ** (?B + 5)": lambda a, b: 2 ** (b + 5),
    "?A & ?B": lambda a, b: a & b,
    "(?A + 8) | ?B": lambda a, b: (a + 8) | b,
    "?A ^ ?B": lambda a, b: a ^ b,
    "abs(?A - ?B) + min(?A, ?B) * max(?A, 2)": lambda a, b: abs(a - b) + min(a, b) * max(a, 2),
    "mux(?A < ?B, ?A, ?B + 100)": lambda a, b: a if a < b else b + 100,
    "trunc<5>(?A * ?B - 50)": lambda a, b: (a * b - 50 + 5) % 10 - 5,
    "trunc<[3]>(?A * ?B - 50)": lambda a, b: (a * b - 50 + 4) % 8 - 4,
    "sat<4>(?A * ?B - 9)": lambda a, b: max(-4, min(3, a * b - 9)),
    "bin2s(s2bin(?A, 5)[1..4])": lambda a, b: a >> 1,
    "mux((?A + 6)[1], 1, 0)": lambda a, b: a + 6 >> 1 & 1,
}


def evaluate(expression, values):
    """Checks on the way that each result lies in the range of its type."""
    if isinstance(expression, Literal):
        return expression.value
    if isinstance(expression, Value):
        return values[expression.signal.name]
    operands = [evaluate(operand, values) for operand in expression.operands]
    if fails(expression.op, expression.type, *operands):
        raise ValueError
    result = compute(expression.op, expression.type, *operands)
    assert expression.type.low <= result <= expression.type.high, expression.op
    return result


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (ValueError, ZeroDivisionError):
        return "error"


@pytest.mark.parametrize("formula", FORMULAS)
def test_arithmetic_is_exact(formula):
    for first, second in product(TYPES, repeat=2):
        body = linked(f"input A : {first}, B : {second}; output O : signed<[40]>; emit O({formula})").body
        assert isinstance(body, k.Emit)
        for a, b in product(TYPES[first], TYPES[second]):
            assert outcome(evaluate, body.value, {"A": a, "B": b}) == outcome(FORMULAS[formula], a, b), (a, b)


VALUE_PROGRAM = "input I : integer, U : unsigned<256>; output O : {}; emit O({})"
VALUES = [
    ("integer", "2147483647 + 1", -(2**31)),
    ("integer", "4294967297", 1),
    ("integer", "(2147483647 + 1) / 2", -(2**30)),
    ("integer", "-2147483648 / -1", -(2**31)),
    ("integer", "?I + 0x7FFFFFFF", -(2**31) + 2),
    ("integer", "1 << ?I", 8),
    ("unsigned", "(2147483647 + 1) / 2", 2**30),
    ("unsigned", "4000000000", 4000000000),
    ("unsigned<[64]>", "2 ** 64 - 1", 2**64 - 1),
    ("signed<[64]>", "?I * (?U + 2_000_000_000)", 6000000600),
    ("unsigned<[8]>", "sat<[8]>(?U + ?U)", 255),
    ("unsigned<[8]>", "sat<256>(3 - ?U)", 0),
    ("unsigned<[8]>", "sat(?I - 4)", 0),
    ("integer", "sat<[7]>(?U)", 127),
    ("integer", "sat<[7]>(?I * 99)", 63),
    ("integer", "sat<9>(3 - ?U) + 0", 0),
    ("unsigned<7>", "trunc(3 - ?U)", -197 % 7),
    ("unsigned<[8]>", "~?U", 55),
    ("unsigned<[8]>", "~trunc<[8]>(5)", 250),
    ("integer", "binsize(256) * 10 + binsize(257)", 89),
    ("bool[4]", "'b01 @ 'b11", 0b1101),
    ("bool[3]", "{true, '0, ?I = 3}", 0b101),
    ("bool[8]", "u2bin(?U) << 1", 144),
    ("bool[8]", "not 'x0F xor u2bin(?U, 8) >> ?I", 0xF0 ^ 25),
    ("bool[3]", "u2bin(?U, 8)[3..5]", 1),
    ("bool[8]", "s2bin(-?I)", 253),
]


@pytest.mark.parametrize(("type_", "formula", "value"), VALUES)
def test_values(type_, formula, value):
    assert trace(VALUE_PROGRAM.format(type_, formula), "I=3 U=200") == f"O={value}"


def test_only_literals_that_wrap_are_warned_of():
    text = "output O : integer, U : unsigned; emit O(-2147483648); emit U(4000000000); pause; emit O(4000000000)"
    assert [warning.message for warning in linked(text).warnings] == [
        "this does not fit in an `integer`, and wraps to -294967296"
    ]
