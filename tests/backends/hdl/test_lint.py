"""Random programs give text that the tools take without a word."""

import pytest

from esterel.passes.rtl.ports import HardwareOptions
from tests.backends.hdl.simulators import compile_design
from tests.backends.hdl.support import TARGETS, assert_clean
from tests.random.generator import generate
from tests.random.trials import link


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(6))
def test_random_programs_are_clean(seed, target):
    options = HardwareOptions(clock_enable=seed % 3 == 0, error_port=seed % 2 == 0, clock_gating=seed % 4 < 2)
    assert_clean(compile_design(link(generate(seed, "v7")), target, options))
