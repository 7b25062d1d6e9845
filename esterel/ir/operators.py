"""The operators on data, and the values that they give.

One rule covers all whole types: compute the exact result, then wrap it to the width of the result's type.
So `integer` wraps at 32 bits, and sized arithmetic is exact because its result type is wide enough, except
at 64 bits under `trunc`. Whole operands may differ in type; those of a division or a comparison fit one 64-bit type
together with the result.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from enum import Enum
from typing import Any

from esterel.ir.types import Kind, Type


class Op(Enum):
    NOT = "not"
    AND = "and"  # stops early, like OR
    OR = "or"
    CHOOSE = "choose"  # (condition, if true, if false); evaluates only the chosen operand
    EQ = "="
    NE = "<>"
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    NEG = "neg"
    ADD = "+"
    SUB = "-"
    MUL = "*"
    DIV = "/"  # on whole types: truncates; a zero divisor is a run-time error and gives 0
    MOD = "mod"  # has the sign of its left operand; a zero divisor as for DIV
    BIT_NOT = "~"
    BIT_AND = "&"
    BIT_OR = "|"
    BIT_XOR = "^"
    SHIFT_LEFT = "<<"  # the distance has an unsigned type, and may exceed the width
    SHIFT_RIGHT = ">>"  # rounds down
    WRAP = "wrap"  # from one whole type to another, by the rule above
    SATURATE = "sat"  # the nearest value of the result's type
    NARROW = "narrow"  # the same value; one outside the result's type is a run-time error and gives `low`
    # (Read of an array, index); the index's type lies within the array's bounds. To check that the element is
    # defined, the data layer adds a third operand, an array of flags.
    INDEX = "index"
    FILL = "fill"  # an array with this value everywhere; only ever the whole value of an assignment
    # Only the data layer makes the last two.
    REQUIRE = "require"  # (flag or array of flags, value): the value; a false flag is a run-time error
    FIT = "fit"  # the same string; one longer than a variable holds is a run-time error


COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE, Op.GT, Op.GE)


def fails(op: Op, type_: Type, *operands: Any) -> bool:
    """Is this arithmetic a run-time error?"""
    if op in (Op.DIV, Op.MOD):
        return type_.is_whole and operands[1] == 0
    return op is Op.NARROW and not type_.low <= operands[0] <= type_.high


def compute(op: Op, type_: Type, *operands: Any) -> Any:
    """The result of NOT to NARROW on evaluated operands, as a value of `type_`."""
    if fails(op, type_, *operands):
        return type_.low if op is Op.NARROW else 0
    if op is Op.SATURATE:
        return max(type_.low, min(type_.high, operands[0]))
    if op is Op.SHIFT_LEFT:
        operands = operands[0], min(operands[1], type_.width)
    result: Any = (_divide_reals if op is Op.DIV and type_.is_real else _EXACT[op])(*operands)
    if type_.is_whole:
        return type_.wrap(result)
    return to_single(result) if type_.kind is Kind.FLOAT else result


def to_single(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _divide_reals(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_EXACT: dict[Op, Callable[..., Any]] = {
    Op.NOT: operator.not_,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.CHOOSE: lambda condition, yes, no: yes if condition else no,
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.GT: operator.gt,
    Op.GE: operator.ge,
    Op.NEG: operator.neg,
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: _quotient,
    Op.MOD: lambda a, b: a - b * _quotient(a, b),
    Op.BIT_NOT: operator.invert,
    Op.BIT_AND: operator.and_,
    Op.BIT_OR: operator.or_,
    Op.BIT_XOR: operator.xor,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.WRAP: operator.pos,
    Op.NARROW: operator.pos,
}
