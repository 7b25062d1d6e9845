"""Both managers against truth tables, and their budget."""

import itertools
import random

import pytest

from esterel.logic.bdd import OutOfBudget, create_manager

ENGINES = ["cudd", "autoref"]
VARIABLES = 5
POINTS = [dict(enumerate(bits)) for bits in itertools.product([False, True], repeat=VARIABLES)]


def manager_with(variables, engine, budget=10**9):
    manager = create_manager(budget, engine)
    for _ in range(variables):
        manager.new_variable()
    return manager


@pytest.mark.parametrize("engine", ENGINES)
def test_operations_agree_with_truth_tables(engine):
    manager, rng = manager_with(VARIABLES, engine), random.Random(1)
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


@pytest.mark.parametrize("engine", ENGINES)
def test_budget_stops_one_huge_operation(engine):
    manager = manager_with(48, engine)
    first, second = (equality(manager, [(n, n + 24) for n in range(start, start + 12)]) for start in (0, 12))
    manager.remaining = 100_000
    with pytest.raises(OutOfBudget):
        manager.and_(first, second)  # it has 50 million nodes
    assert manager.remaining > -100
    manager.remaining = 10**9
    assert manager.count(first, 48) == 2**36


def test_counts_are_exact_beyond_floats():
    manager = manager_with(1500, "cudd")
    assert manager.count(~manager.cube(dict.fromkeys(range(1500), True)), 1500) == 2**1500 - 1


def test_reordering_rescues_a_bad_order():
    manager = manager_with(28, "cudd")
    if type(manager).__name__ != "CuddManager":
        pytest.skip("this platform has no CUDD")
    function = equality(manager, [(n, n + 14) for n in range(14)])
    manager.reorder_if_grown()
    assert manager.size(function) < 100
