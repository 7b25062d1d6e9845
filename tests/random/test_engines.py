"""A quick slice of each campaign."""

import os
from collections import Counter

import pytest

from tests.random.adapters import all_adapters
from tests.random.comparison import compare
from tests.support import require

ADAPTERS = all_adapters()


@pytest.mark.parametrize(("name", "level"), [(name, level) for name in ADAPTERS for level in ADAPTERS[name].levels])
def test_engine_agrees_with_the_interpreter(name, level):
    adapter, tally = ADAPTERS[name], Counter()
    if adapter.variable and adapter.variable not in os.environ:
        pytest.skip(f"needs ${adapter.variable}")
    for tool in adapter.tools:
        require(tool)
    first = adapter.levels.index(level) * adapter.quick
    profiles = [profile for profile in adapter.profiles if not profile.endswith("large")]
    for mismatch in compare(adapter, [level], profiles, range(first, first + adapter.quick), tally):
        shrink = f"--engine {name} --level {level} --profile {mismatch.profile} --first {mismatch.seed} --count 1"
        pytest.fail(f"{mismatch}\nTo shrink it: python -m tests.random {shrink}")
    assert tally["agree"] > 0


def test_many_bare_programs_go_through_every_level():
    tally = Counter()
    adapter = ADAPTERS["circuit-verified"]
    mismatches = compare(adapter, adapter.levels, adapter.profiles, range(150), tally, every_level=True)
    assert list(map(str, mismatches)) == []
    assert tally["agree"] == 150 * len(adapter.levels)
