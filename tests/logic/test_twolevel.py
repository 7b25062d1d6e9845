"""Covers against truth tables."""

from importlib.util import find_spec

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esterel.logic.bdd import create_manager
from esterel.logic.twolevel import espresso, irredundant, minimise
from tests.support import missing

VARIABLES = 5
ROWS = 1 << VARIABLES
EVERY_ROW = (1 << ROWS) - 1
COLUMNS = [sum(1 << row for row in range(ROWS) if row >> variable & 1) for variable in range(VARIABLES)]
tables = st.integers(0, EVERY_ROW)


def table_of(products):
    table = 0
    for product in products:
        rows = EVERY_ROW
        for variable, value in product:
            rows &= COLUMNS[variable] if value else ~COLUMNS[variable]
        table |= rows
    return table


def minterms(table):
    return [tuple((v, bool(row >> v & 1)) for v in range(VARIABLES)) for row in range(ROWS) if table >> row & 1]


def diagrams(*wanted):
    manager = create_manager(10**8)
    for _ in range(VARIABLES):
        manager.new_variable()
    return manager, *[manager.any_of([manager.cube(dict(row)) for row in minterms(table)]) for table in wanted]


@pytest.mark.usefixtures("each_bdd_library")
@settings(max_examples=25)
@given(tables, tables)
def test_a_cover_separates_the_two_sets(function, care):
    on, off = function & care, ~function & care
    assert table_of(minimise(*diagrams(on, off), most_products=ROWS)) & care == on


@settings(max_examples=25)
@given(tables)
def test_no_product_of_an_irredundant_cover_can_go(table):
    manager, function = diagrams(table)
    products = irredundant(manager, function, function, ROWS)
    assert table_of(products) == table
    assert all(table_of(set(products) - {product}) != table for product in products)


def test_a_long_cover_is_refused():
    parity = sum(1 << row for row in range(ROWS) if row.bit_count() % 2)
    assert minimise(*diagrams(parity, EVERY_ROW ^ parity), most_products=15) is None


def test_espresso_uses_dont_cares():
    if not find_spec("pyeda"):
        missing("needs pyeda: pip install pyeda")
    on, dont_care = COLUMNS[0] & ~COLUMNS[3] & COLUMNS[4], COLUMNS[0] & ~COLUMNS[3] & ~COLUMNS[4]
    assert espresso(list(range(VARIABLES)), minterms(on), minterms(dont_care)) == [((0, True), (3, False))]
