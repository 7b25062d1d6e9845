"""Both managers against truth tables, and their budget."""

import itertools
import random
import sys

import pytest

from esterel.logic.bdd import create_manager
from esterel.logic.bdd.reachability import Reachability
from esterel.support.budget import OutOfBudget
from tests.support import call

pytestmark = pytest.mark.usefixtures("each_bdd_library")

VARIABLES = 5
POINTS = [dict(enumerate(bits)) for bits in itertools.product([False, True], repeat=VARIABLES)]


def manager_with(variables, budget=10**9):
    manager = create_manager(budget)
    for _ in range(variables):
        manager.new_variable()
    return manager


def test_operations_agree_with_truth_tables():
    manager, rng = manager_with(VARIABLES), random.Random(1)
    for _ in range(20):
        first, second = (rng.sample(POINTS, rng.randint(1, 31)) for _ in range(2))
        f, g = (manager.any_of(map(manager.cube, points)) for points in (first, second))
        assert manager.count(f, VARIABLES) == len(first)
        assert POINTS[0] | manager.pick(f) in first
        assert manager.and_(manager.restrict(f, g), g) == manager.and_(f, g)
        assert set(manager.support(manager.restrict(f, g))) <= set(manager.support(f))
        for point in POINTS:
            near = [point | {1: value} for value in (False, True)]
            expectations = [
                (manager.xor(f, g), (point in first) != (point in second)),
                (manager.and_exists(f, g, [1]), any(p in first and p in second for p in near)),
                (manager.forall([1], f), all(p in first for p in near)),
                (manager.cofactor(f, {1: True}), near[1] in first),
                (manager.rename(manager.exists([2], f), {1: 2}), any(near[point[2]] | {2: b} in first for b in (0, 1))),
            ]
            assert [manager.holds(function, point) for function, _ in expectations] == [e for _, e in expectations]


def equality(manager, pairs):
    return manager.all_of([~manager.xor(manager.variable(a), manager.variable(b)) for a, b in pairs])


def test_budget_stops_one_huge_operation():
    manager = manager_with(48, budget=200_000)
    first, second = (equality(manager, [(n, n + 24) for n in range(start, start + 12)]) for start in (0, 12))
    manager.budget.remaining = 100_000
    with pytest.raises(OutOfBudget):
        manager.and_(first, second)  # it has 50 million nodes
    assert manager.budget.remaining > -100
    manager.budget.remaining = 10**9
    assert manager.count(first, 48) == 2**36


def test_counts_are_exact_beyond_floats():
    manager = manager_with(1500)
    assert manager.count(~manager.cube(dict.fromkeys(range(1500), True)), 1500) == 2**1500 - 1


def test_only_cudd_rescues_a_bad_order():
    manager = manager_with(28)
    function = equality(manager, [(n, n + 14) for n in range(14)])
    manager.reorder_if_grown()
    assert (manager.size(function) < 100) == (type(manager).__name__ == "CuddManager")


def test_a_counter_reaches_each_state_by_its_shortest_path():
    """Three bits count up to 5 and stay there, in the instants where variable 6 holds."""
    manager = manager_with(7)
    bits, following = [0, 2, 4], {0: 1, 2: 3, 4: 5}

    def state(number):
        return manager.cube({bit: bool(number >> n & 1) for n, bit in enumerate(bits)})

    def next_function(bit):
        counted = manager.any_of([state(n) for n in range(8) if min(n + 1, 5) >> bits.index(bit) & 1])
        return manager.ite(manager.variable(6), counted, manager.variable(bit))

    search = Reachability(manager, following, next_function, state(0), manager.true)
    assert [instant.get(6) for instant in search.search(state(3))[:-1]] == [True] * 3
    assert search.search(state(6)) is None
    assert search.run() == manager.any_of(map(state, range(6)))


def test_the_caller_still_gets_all_of_dd():
    pytest.importorskip("dd")
    code = """
from esterel.logic.bdd import create_manager
manager = create_manager(10**6)
import dd.bdd
diagrams = dd.bdd.BDD()
print(len(dd.bdd.to_nx(diagrams, [diagrams.true])), dd.BDD().true.dag_size, manager.size(manager.true))
"""
    assert call(sys.executable, "-c", code).split() == ["1", "1", "1"]
