"""Covers and rules against truth tables."""

from importlib.util import find_spec
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esterel.ir.circuit.netlist import FALSE, TRUE
from esterel.logic.bdd import create_manager
from esterel.logic.twolevel import espresso, irredundant, minimise
from esterel.passes.sequential.graph import Graph, assign, cone, simulate
from esterel.passes.sequential.rules import Guesser, build, evaluate, length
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


@settings(max_examples=60)
@given(tables, tables)
def test_guessed_rules_fit_the_samples_and_build_the_same_function(function, care):
    values = {FALSE: 0, TRUE: EVERY_ROW}
    wires = [2 * variable + 2 for variable in range(VARIABLES)]
    for wire, column in zip(wires, COLUMNS, strict=True):
        assign(values, wire, column)
    rules = Guesser(wires, values, Random(0)).guess(~function & care, function & care, limit=200)
    table = evaluate(rules, values, EVERY_ROW)
    assert table & care == function & care
    graph = Graph(VARIABLES + 1)
    root = build(rules, graph.conjoin, lambda wire: wire)
    simulate(graph.fanins, cone(graph.fanins, [root]), values)
    assert values[root] == table
    assert sum(len(cube) - 1 for cube in graph.fanins.values()) <= max(0, length(rules) - 1)
