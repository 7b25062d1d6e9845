"""The checker notices broken kernel programs."""

import pytest

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.checker import check_program
from esterel.ir.kernel.data import Literal
from esterel.ir.types import BOOLEAN
from esterel.support.record import replace
from tests.elaborate.support import linked


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda trap: k.Sequence(trap.place, (trap, trap)), "twice"),
        (lambda trap: trap.body, "out of scope"),
        (lambda trap: replace(trap, label=k.Label("T", 1)), "depth"),
        (lambda trap: replace(trap.handler, value=Literal(BOOLEAN, True)), "does not fit"),
        (lambda trap: replace(trap.handler, value=None), "pure and valued"),
    ],
)
def test_damage_is_noticed(damage, complaint):
    program = linked("output O : integer; trap T in exit T handle T do emit O(1) end")
    with pytest.raises(AssertionError, match=complaint):
        check_program(replace(program, body=damage(program.body)))
