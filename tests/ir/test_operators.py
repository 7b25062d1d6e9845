"""The tables of operators and types are complete, and the range analysis agrees with the operators' meanings."""

from itertools import combinations_with_replacement, product

import pytest

from esterel.ir.operators import OPERATORS, SPELLED, Bounds, Notation, Op, Typing, compute, is_well_typed
from esterel.ir.ranges import exact_range, result_type
from esterel.ir.types import BOOLEAN, DOUBLE, FLOAT, INTEGER, KINDS, STRING, Kind, array, integer_type, of_width, sized
from esterel.syntax.grammar import TERM_OPERATORS, TEST_OPERATORS

WIDE = of_width(64, True)
RANGES = [sized(low, high) for low, high in combinations_with_replacement((-9, -4, -1, 0, 1, 3, 8), 2)]
BOUNDED = [op for op, row in OPERATORS.items() if row.bounds]


def values(type_):
    return range(type_.low, type_.high + 1)


def test_the_tables_are_complete():
    assert list(OPERATORS) == list(Op) and list(KINDS) == list(Kind)
    assert len(SPELLED) == sum(len(kinds) for row in OPERATORS.values() for kinds in row.spellings.values())
    infix = {spelling for row in OPERATORS.values() if row.notation is Notation.INFIX for spelling in row.spellings}
    assert infix <= {*TERM_OPERATORS.split(), *TEST_OPERATORS.split()}


@pytest.mark.parametrize("op", BOUNDED)
def test_a_range_holds_every_result(op):
    row = OPERATORS[op]
    for types in product(RANGES, repeat=row.arity):
        if row.typing is Typing.SHIFT and types[1].signed:
            continue
        results = [compute(op, WIDE, *operands) for operands in product(*map(values, types))]
        found, real = exact_range(op, *types), sized(min(results), max(results))
        assert found.holds(real), types
        assert found == real or row.bounds in (Bounds.REMAINDER, Bounds.MASKED, Bounds.SAME_WIDTH), types


@pytest.mark.parametrize("op", [op for op in BOUNDED if OPERATORS[op].arity == 2])
def test_the_traits_are_true(op):
    row, nibble = OPERATORS[op], of_width(4, False)
    pairs = list(product(range(40), repeat=2))
    distance = 64 if row.typing is Typing.SHIFT else 16
    assert row.commutative == all(compute(op, WIDE, a, b) == compute(op, WIDE, b, a) for a, b in pairs)
    assert row.modular == all(compute(op, nibble, a, b) == compute(op, nibble, a % 16, b % distance) for a, b in pairs)


def test_a_result_type_is_narrowed_only_where_nothing_wraps():
    assert result_type(INTEGER, Op.DIV, sized(100, 200), sized(2, 4)) == sized(25, 100)
    assert result_type(INTEGER, Op.ADD, INTEGER, sized(1, 1)) == INTEGER
    assert result_type(integer_type(None), Op.MUL, sized(0, 200), sized(0, 200)) == integer_type(None)
    assert result_type(INTEGER, Op.SHIFT_LEFT, sized(1, 1), of_width(32, False)) == INTEGER


@pytest.mark.parametrize(
    ("op", "result", "good", "bad"),
    [
        (Op.AND, BOOLEAN, [BOOLEAN, BOOLEAN], [BOOLEAN, INTEGER]),
        (Op.EQ, BOOLEAN, [STRING, STRING], [FLOAT, DOUBLE]),
        (Op.LT, BOOLEAN, [INTEGER, sized(0, 3)], [STRING, STRING]),
        (Op.LT, BOOLEAN, [WIDE, INTEGER], [of_width(64, False), INTEGER]),
        (Op.ADD, FLOAT, [FLOAT, FLOAT], [FLOAT]),
        (Op.MOD, INTEGER, [INTEGER, INTEGER], [FLOAT, FLOAT]),
        (Op.SHIFT_LEFT, INTEGER, [INTEGER, sized(0, 99)], [INTEGER, INTEGER]),
        (Op.CHOOSE, sized(0, 3), [BOOLEAN, sized(0, 1), sized(3, 3)], [BOOLEAN, sized(0, 1), sized(4, 4)]),
        (Op.INDEX, FLOAT, [array(FLOAT, 4), sized(0, 3)], [array(FLOAT, 4), sized(0, 4)]),
        (Op.FILL, array(INTEGER, 2), [sized(0, 3)], [WIDE]),
        (Op.REQUIRE, STRING, [array(BOOLEAN, 2), STRING], [INTEGER, STRING]),
        (Op.FIT, STRING, [STRING], [INTEGER]),
    ],
)
def test_typing(op, result, good, bad):
    assert is_well_typed(op, result, good) and not is_well_typed(op, result, bad)
