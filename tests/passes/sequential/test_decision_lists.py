"""Decision lists against truth tables."""

from random import Random

from hypothesis import given, settings

from esterel.logic.aig import FALSE, TRUE, Aig, assign
from esterel.passes.sequential.decision_lists import Learner, build, evaluate, length
from tests.logic.test_twolevel import COLUMNS, EVERY_ROW, VARIABLES, tables


@settings(max_examples=60)
@given(tables, tables)
def test_guessed_rules_fit_the_samples_and_build_the_same_function(function, care):
    values = {FALSE: 0, TRUE: EVERY_ROW}
    wires = [2 * variable + 2 for variable in range(VARIABLES)]
    for wire, column in zip(wires, COLUMNS, strict=True):
        assign(values, wire, column)
    rules = Learner(wires, values, Random(0)).guess(~function & care, function & care, limit=200)
    table = evaluate(rules, values, EVERY_ROW)
    assert table & care == function & care
    graph = Aig(inputs=VARIABLES)
    root = build(rules, graph.conjoin, lambda wire: wire)
    graph.simulate(graph.gates_behind([root]), values)
    assert values[root] == table
    assert sum(len(cube) - 1 for cube in graph.fanins if cube) <= max(0, length(rules) - 1)
