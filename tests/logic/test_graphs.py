"""And-inverter graphs, networks and SAT against truth tables."""

from random import Random

import pytest

from esterel.logic.aig import FALSE, TRUE, Aig, assign, encode_aiger
from esterel.logic.network import Network
from esterel.logic.sat import Sat
from esterel.support.budget import Budget, OutOfBudget
from tests.logic.test_twolevel import COLUMNS, EVERY_ROW, VARIABLES

INPUTS = [2 * node for node in range(1, VARIABLES + 1)]


def tables(graph, literals):
    values = {FALSE: 0, TRUE: EVERY_ROW}
    for literal, column in zip(INPUTS, COLUMNS, strict=True):
        assign(values, literal, column)
    graph.simulate(graph.gates_behind(literals), values)
    return [values[literal] for literal in literals]


def random_logic(graph, rng):
    literals = list(INPUTS)
    for _ in range(20):
        literals.append(graph.conjoin([rng.choice(literals) ^ rng.getrandbits(1) for _ in range(rng.randint(2, 3))]))
    return literals[VARIABLES:]


def test_at_most_one():
    aig = Aig(inputs=VARIABLES)
    expected = sum(1 << row for row in range(1 << VARIABLES) if row.bit_count() <= 1)
    assert tables(aig, [aig.at_most_one(INPUTS), aig.several(INPUTS) ^ 1]) == [expected, expected]


@pytest.mark.parametrize("seed", range(10))
def test_sat_finds_a_row_exactly_where_there_is_one(seed):
    aig = Aig(inputs=VARIABLES)
    literals, sat = random_logic(aig, Random(seed)), Sat(aig)
    for literal, table in zip(literals, tables(aig, literals), strict=True):
        assert sat.solve([literal]) == bool(table)
        if table:
            assert table >> sum(value << n for n, value in enumerate(sat.values(INPUTS))) & 1


def test_sat_stops_when_the_budget_is_spent():
    """Eleven pigeons do not fit in ten holes, but it takes a solver very long to see it."""
    aig, budget = Aig(), Budget(50_000)
    pigeons, sat = [[aig.input() for _ in range(10)] for _ in range(11)], Sat(aig, budget)
    for holes in pigeons:
        sat.require(*holes)
    for hole in zip(*pigeons, strict=True):
        sat.require(aig.at_most_one(hole))
    assert sat.solve_within([], conflicts=10) is None
    with pytest.raises(OutOfBudget):
        sat.solve()


@pytest.mark.parametrize("seed", range(30))
def test_a_network_stays_valid_while_equal_gates_are_merged(seed):
    network = Network(VARIABLES + 1, tracked=[])
    literals = random_logic(network, Random(seed))
    sinks = [2 * network.add_sink(literal) for literal in literals[-6:]]
    network.release(literals)
    expected, first = tables(network, sinks), dict(zip([0, *COLUMNS], [FALSE, *INPUTS], strict=True))
    for node in network.gates():
        if network.is_gate(node):
            (table,) = tables(network, [2 * node])
            if table in first and (first[table] <= INPUTS[-1] or network.is_gate(first[table] >> 1)):
                network.redirect(node, first[table])
            else:
                first[table] = 2 * node
        assert list(network.violations(range(VARIABLES + 1))) == []
    assert tables(network, sinks) == expected


def test_aiger_puts_inputs_before_latches():
    aig = Aig()
    latch, given = aig.latch(), aig.input()
    aig.connect(latch, aig.and_(latch ^ 1, given))
    assert encode_aiger(aig, [latch ^ 1], False, [latch]) == b"aag 3 1 1 1 1\n2\n4 6 1\n5\n6 5 2\n"
    assert encode_aiger(aig, [latch ^ 1]) == b"aig 3 1 1 1 1\n6\n5\n\x01\x03"
