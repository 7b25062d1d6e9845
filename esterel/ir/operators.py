"""The one table of operators on data: how each is written and typed, what it gives, and when it fails.

One rule covers all whole types: compute the exact result, then wrap it to the width of the result's type.
So `integer` wraps, and sized arithmetic is exact because its result type is wide enough, except at 64 bits under
`trunc`. Whole operands may differ in type; those of a division or of a comparison of numbers fit one 64-bit type
together with the result.

A new operator needs a row here, and a translation to C, to LLVM IR, to the HDLs and to gates. The grammar, the
checks, the printers, the interpreters and the range analysis read the table. With Notation.CALL it is a predefined
function. An infix one also joins a level below, and then `python -m esterel.syntax.generate` remakes the parser.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, assert_never

from esterel.ir.types import (
    BITWISE_KINDS,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    MAX_WIDTH,
    NUMBER_KINDS,
    STRING,
    WHOLE_NUMBER_KINDS,
    Kind,
    Scalar,
    Type,
    sized,
)
from esterel.ir.values import from_bits, to_bits, with_field


class Op(Enum):
    """The value is the operator's name in the text of every representation."""

    NOT = "not"
    AND = "and"
    OR = "or"
    CHOOSE = "choose"  # (condition, if true, if false)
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
    # defined, the data layer adds a third operand, an array of flags. The kernel may have two more instead: the lowest
    # of the bits that must be defined, and their number as a literal.
    INDEX = "index"
    FILL = "fill"  # an array with this value everywhere; only ever the whole value of an assignment
    FIELD = "field"  # (structure, the field's offset as a literal, an index that is 0 unless the field is an array)
    WITH_FIELD = "with"  # (the same three, a value): the structure with that value in the field
    REINTERPRET = "bits"  # a real from the bits of a field, or the reverse; only the dataflow needs it
    # Only the data layer makes the last two.
    REQUIRE = "require"  # (flag or array of flags, value): the value; a false flag is a run-time error
    FIT = "fit"  # the same string; one longer than a variable holds is a run-time error


class Fault(Enum):
    """The kinds of run-time error."""

    DIVISION = "division"
    UNDEFINED = "undefined"
    EMITTED_TWICE = "emitted-twice"
    STRING_LENGTH = "string-length"
    RANGE = "range"
    ASSERTION = "assertion"
    ASSUMPTION = "assumption"
    CAUSALITY = "causality"


class Notation(Enum):
    PREFIX = auto()  # not a
    INFIX = auto()  # a + b
    CALL = auto()  # choose(c, a, b)
    CAST = auto()  # sat<unsigned<8>>(a)
    SUBSCRIPT = auto()  # a[i]
    SELECTION = auto()  # a.x, with(a.x := b)


class Typing(Enum):
    """The families of operators that `is_well_typed` treats alike."""

    LOGIC = auto()  # booleans to a boolean
    EQUALITY = auto()  # two alike values to a boolean
    ORDER = auto()  # two alike numbers to a boolean
    ARITHMETIC = auto()  # whole types to a whole type, or reals to the same real
    WHOLE = auto()  # whole types to a whole type
    SHIFT = auto()
    CHOICE = auto()
    ELEMENT = auto()
    FILLING = auto()
    PART = auto()
    REINTERPRETATION = auto()
    REQUIREMENT = auto()
    TEXT = auto()


class Bounds(Enum):
    """How `ranges.py` finds the least and the greatest exact result."""

    CORNERS = auto()  # monotonic in each operand, so they come from the operands' own extremes
    QUOTIENT = auto()
    REMAINDER = auto()
    SHIFTED = auto()  # as CORNERS, unless the distance makes the numbers huge
    MASKED = auto()  # an unsigned operand bounds it
    SAME_WIDTH = auto()  # it has no more bits than its widest operand


class OperatorRow(NamedTuple):
    notation: Notation
    arity: int
    typing: Typing
    # The exact result, from the result's type and the operands. It is None where each engine has its own way to hold
    # the arrays and flags involved.
    meaning: Callable[..., Scalar] | None = None
    spellings: Mapping[str, tuple[Kind, ...]] = {}  # in the source, each with the kinds of operand that it takes
    bounds: Bounds | None = None
    fault: Fault | None = None  # the run-time error that it can give
    commutative: bool = False
    modular: bool = False  # the low bits of the result depend only on those of the operands, a shift's distance apart
    lazy: bool = False  # the first operand decides which others are evaluated
    cheap: bool = False  # one instruction that cannot fail, so it may be evaluated in vain


def _quotient(type_: Type, a: int, b: int) -> float:
    if type_.is_real:
        return a / b if b else a * math.copysign(math.inf, b)
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _field(type_: Type, whole: int, offset: int, index: int) -> Scalar:
    return from_bits(type_, whole >> offset + index * type_.storage_width)


def _reinterpreted(type_: Type, value: Scalar) -> Scalar:
    if type_.is_real:
        return from_bits(type_, int(value))
    return to_bits(FLOAT if type_.width == FLOAT.storage_width else DOUBLE, value)


def _infix(
    typing: Typing,
    meaning: Callable[..., Scalar],
    spellings: Mapping[str, tuple[Kind, ...]],
    bounds: Bounds | None = None,
    fault: Fault | None = None,
    **traits: bool,
) -> OperatorRow:
    return OperatorRow(Notation.INFIX, 2, typing, meaning, spellings, bounds, fault, **traits)


_BOOLEANS, _VECTORS = (Kind.BOOLEAN,), (Kind.BITS,)
_SCALARS = tuple(kind for kind in Kind if kind is not Kind.ARRAY)

# fmt: off
OPERATORS = {
    Op.NOT: OperatorRow(Notation.PREFIX, 1, Typing.LOGIC, lambda _, a: not a,
        {"not": _BOOLEANS, "~": _BOOLEANS}, cheap=True),
    Op.AND: _infix(Typing.LOGIC, lambda _, a, b: a and b,
        {"and": _BOOLEANS, "&": _BOOLEANS}, lazy=True, cheap=True),
    Op.OR: _infix(Typing.LOGIC, lambda _, a, b: a or b,
        {"or": _BOOLEANS, "|": _BOOLEANS}, lazy=True, cheap=True),
    Op.CHOOSE: OperatorRow(Notation.CALL, 3, Typing.CHOICE, lambda _, test, a, b: a if test else b, lazy=True),
    Op.EQ: _infix(Typing.EQUALITY, lambda _, a, b: a == b,
        {"=": _SCALARS, "<=>": _BOOLEANS}, commutative=True, cheap=True),
    Op.NE: _infix(Typing.EQUALITY, lambda _, a, b: a != b,
        {"<>": _SCALARS, "xor": _BOOLEANS, "^": _BOOLEANS}, commutative=True, cheap=True),
    Op.LT: _infix(Typing.ORDER, lambda _, a, b: a < b, {"<": NUMBER_KINDS}, cheap=True),
    Op.LE: _infix(Typing.ORDER, lambda _, a, b: a <= b, {"<=": NUMBER_KINDS}, cheap=True),
    Op.GT: _infix(Typing.ORDER, lambda _, a, b: a > b, {">": NUMBER_KINDS}, cheap=True),
    Op.GE: _infix(Typing.ORDER, lambda _, a, b: a >= b, {">=": NUMBER_KINDS}, cheap=True),
    Op.NEG: OperatorRow(Notation.PREFIX, 1, Typing.ARITHMETIC, lambda _, a: -a,
        {"-": NUMBER_KINDS}, Bounds.CORNERS, modular=True, cheap=True),
    Op.ADD: _infix(Typing.ARITHMETIC, lambda _, a, b: a + b,
        {"+": NUMBER_KINDS}, Bounds.CORNERS, commutative=True, modular=True, cheap=True),
    Op.SUB: _infix(Typing.ARITHMETIC, lambda _, a, b: a - b,
        {"-": NUMBER_KINDS}, Bounds.CORNERS, modular=True, cheap=True),
    Op.MUL: _infix(Typing.ARITHMETIC, lambda _, a, b: a * b,
        {"*": NUMBER_KINDS}, Bounds.CORNERS, commutative=True, modular=True, cheap=True),
    Op.DIV: _infix(Typing.ARITHMETIC, _quotient,
        {"/": NUMBER_KINDS}, Bounds.QUOTIENT, Fault.DIVISION),
    Op.MOD: _infix(Typing.WHOLE, lambda type_, a, b: a - b * _quotient(type_, a, b),
        {"mod": WHOLE_NUMBER_KINDS}, Bounds.REMAINDER, Fault.DIVISION),
    Op.BIT_NOT: OperatorRow(Notation.PREFIX, 1, Typing.WHOLE, lambda _, a: ~a,
        {"~": BITWISE_KINDS, "not": _VECTORS}, Bounds.CORNERS, modular=True, cheap=True),
    Op.BIT_AND: _infix(Typing.WHOLE, lambda _, a, b: a & b,
        {"&": BITWISE_KINDS, "and": _VECTORS}, Bounds.MASKED, commutative=True, modular=True, cheap=True),
    Op.BIT_OR: _infix(Typing.WHOLE, lambda _, a, b: a | b,
        {"|": BITWISE_KINDS, "or": _VECTORS}, Bounds.SAME_WIDTH, commutative=True, modular=True, cheap=True),
    Op.BIT_XOR: _infix(Typing.WHOLE, lambda _, a, b: a ^ b,
        {"^": BITWISE_KINDS, "xor": _VECTORS}, Bounds.SAME_WIDTH, commutative=True, modular=True, cheap=True),
    Op.SHIFT_LEFT: _infix(Typing.SHIFT, lambda type_, a, b: a << min(b, type_.width),
        {"<<": BITWISE_KINDS}, Bounds.SHIFTED, modular=True),
    Op.SHIFT_RIGHT: _infix(Typing.SHIFT, lambda _, a, b: a >> b, {">>": BITWISE_KINDS}, Bounds.CORNERS),
    Op.WRAP: OperatorRow(Notation.CAST, 1, Typing.WHOLE, lambda _, a: a, modular=True, cheap=True),
    Op.SATURATE: OperatorRow(Notation.CAST, 1, Typing.WHOLE, lambda type_, a: max(type_.low, min(type_.high, a))),
    Op.NARROW: OperatorRow(Notation.CAST, 1, Typing.WHOLE, lambda _, a: a, fault=Fault.RANGE),
    Op.INDEX: OperatorRow(Notation.SUBSCRIPT, 2, Typing.ELEMENT, fault=Fault.UNDEFINED),
    Op.FILL: OperatorRow(Notation.CALL, 1, Typing.FILLING),
    Op.FIELD: OperatorRow(Notation.SELECTION, 3, Typing.PART, _field),
    Op.WITH_FIELD: OperatorRow(Notation.SELECTION, 4, Typing.PART, with_field),
    Op.REINTERPRET: OperatorRow(Notation.CAST, 1, Typing.REINTERPRETATION, _reinterpreted),
    Op.REQUIRE: OperatorRow(Notation.CALL, 2, Typing.REQUIREMENT, fault=Fault.UNDEFINED),
    Op.FIT: OperatorRow(Notation.CALL, 1, Typing.TEXT, fault=Fault.STRING_LENGTH),
}
# fmt: on

# How the infix spellings group, loosest first. `not` binds between the connectives and the comparisons, and the signs
# and `**` tighter than all of these. The grammar and the lexer are made from this.
CONNECTIVE_LEVELS = (("right", "=>", "<=>"), ("left", "#"), ("left", "or", "xor"), ("left", "and"))
COMPARISON_LEVEL = ("left", "=", "<>", "<", "<=", ">", ">=")
ARITHMETIC_LEVELS = (
    ("left", "@"),
    ("left", "|", "^"),
    ("left", "&"),
    ("left", "<<", ">>"),
    ("left", "+", "-"),
    ("left", "*", "/", "mod"),
)

COMPARISONS = tuple(op for op, row in OPERATORS.items() if row.typing in (Typing.EQUALITY, Typing.ORDER))
SPELLED = {  # the operator that the source means by a spelling, with this many operands of this kind
    (spelling, row.arity, kind): op
    for op, row in OPERATORS.items()
    for spelling, kinds in row.spellings.items()
    for kind in kinds
}


def fails(op: Op, type_: Type, *operands: Scalar) -> bool:
    """Is this arithmetic a run-time error? The operator's row says which."""
    fault = OPERATORS[op].fault
    if fault is Fault.DIVISION:
        return type_.is_whole and operands[1] == 0
    return fault is Fault.RANGE and not type_.low <= int(operands[0]) <= type_.high


def compute(op: Op, type_: Type, *operands: Scalar) -> Scalar:
    """The result of an operator that has a `meaning`, as a value of `type_`."""
    row = OPERATORS[op]
    assert row.meaning, f"{op} is left to each engine"
    if row.fault and fails(op, type_, *operands):
        return type_.low if row.fault is Fault.RANGE else 0
    result = row.meaning(type_, *operands)
    if type_.is_whole:
        return type_.wrap(int(result))
    return to_single(float(result)) if type_.kind is Kind.FLOAT else result


def to_single(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def is_well_typed(op: Op, result: Type, operands: Sequence[Type]) -> bool:
    """The rule for every representation that holds expressions."""
    row = OPERATORS[op]
    if len(operands) != row.arity and not (op is Op.INDEX and len(operands) in (3, 4)):
        return False
    first, last, whole = operands[0], operands[-1], all(operand.is_whole for operand in operands)
    match row.typing:
        case Typing.LOGIC:
            return {result, *operands} == {BOOLEAN}
        case Typing.EQUALITY | Typing.ORDER:
            alike = first == last and (row.typing is Typing.EQUALITY or first.is_real)
            return result == BOOLEAN and (alike or whole and share_a_machine_type(*operands))
        case Typing.ARITHMETIC | Typing.WHOLE:
            if result.is_real:
                return row.typing is Typing.ARITHMETIC and set(operands) == {result}
            divides = row.fault is Fault.DIVISION
            return whole and result.is_whole and (not divides or share_a_machine_type(result, *operands))
        case Typing.SHIFT:
            return whole and result.is_whole and not last.signed
        case Typing.CHOICE:
            return first == BOOLEAN and result.holds(operands[1]) and result.holds(last)
        case Typing.ELEMENT:
            flags = all(each.element == BOOLEAN and each.length == first.length for each in operands[2:])
            flags = flags or len(operands) == 4 and operands[2].high + operands[3].high <= result.width
            return first.element == result and sized(0, first.length - 1).holds(operands[1]) and flags
        case Typing.FILLING:
            return result.element is not None and result.element.holds(first)
        case Typing.PART:
            is_replacement, offset = len(operands) == 4, operands[1]
            return (result == first or not is_replacement) and any(
                offset == sized(field.offset, field.offset)
                and sized(0, field.length - 1).holds(operands[2])
                and (field.type.holds(last) if is_replacement else field.type == result)
                for field in first.fields
            )
        case Typing.REINTERPRETATION:
            return result.is_real and first.is_whole or result.is_whole and first.is_real
        case Typing.REQUIREMENT:
            return BOOLEAN in (first, first.element) and last == result
        case Typing.TEXT:
            return first == result == STRING
        case _:
            assert_never(row.typing)


def share_a_machine_type(*types: Type) -> bool:
    """Does one type of MAX_WIDTH bits, signed or not, hold all these whole types?"""
    return sized(min(type_.low for type_ in types), max(type_.high for type_ in types)).width <= MAX_WIDTH
