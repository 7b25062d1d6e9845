"""The checker notices broken kernel programs."""

import pytest

from esterel.elaborate.linker import elaborate
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.checker import check_program
from esterel.ir.kernel.data import Literal
from esterel.ir.types import BOOLEAN
from esterel.source import Source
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


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda run: replace(run, actuals=run.actuals[::-1]), "not of the kind"),
        (lambda run: replace(run, actuals=tuple(formal.signal for formal in run.module.formals)), "out of scope"),
        (lambda run: replace(run, module=replace(run.module)), "cannot be run here"),
    ],
)
def test_damage_to_an_instance_is_noticed(damage, complaint):
    header = "input A, X : integer;"
    program = elaborate([Source("a", f"module N: {header} await A end module module M: {header} run N end module")])
    check_program(program)
    with pytest.raises(AssertionError, match=complaint):
        check_program(replace(program, body=damage(program.body)))
