import random

from esterel.support.repeats import Repeated, with_repeats


def test_counting_loses_nothing():
    rng = random.Random(0)
    for _ in range(200):
        items = [rng.choice("ab")]
        for _ in range(3):
            items = [rng.choice("abc")] * rng.randint(0, 2) + items * rng.randint(1, 6)
        counted = with_repeats(items)
        assert list(counted) == list(counted.simplified()) == items and len(counted) == len(items)


def test_nested_repeats_are_found():
    counted = with_repeats((["tick"] * 99 + ["second"]) * 120)
    assert list(counted.items()) == ["tick", "second"]


def test_a_stretch_of_one_item_is_counted_whole():
    simple = Repeated(["a", Repeated([Repeated(["a"], 10**9), "a"], 7)]).simplified()
    assert (simple.parts, simple.times) == (("a",), 7 * 10**9 + 8)
