"""The checker sees each kind of damage."""

import re

import pytest

from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.checker import dataflow_violations
from esterel.ir.dataflow.terms import Form
from esterel.ir.operators import Op
from esterel.passes.datapath.translate import build_dataflow
from esterel.pipeline import build_circuit
from tests.support import program

TEXT = """module M: input A; output O : integer;
var x := 0 : integer in every A do x := x + 1; emit O(x) end end end module"""


def total(flow):
    return next(term for term in flow.live() if term.op is Op.ADD)


def counted(flow):
    return total(flow).operands[0]


def restate(flow, **changes):
    flow.states[counted(flow)] = flow.states[counted(flow)]._replace(**changes)


DAMAGE = {
    "before one of its operands": lambda flow, builder: setattr(total(flow), "number", -1),
    "translated away": lambda flow, builder: setattr(total(flow), "op", Op.NARROW),
    "wrong type": lambda flow, builder: setattr(total(flow), "operands", (counted(flow), builder.true)),
    r"\(write\).*wrong type": lambda flow, builder: setattr(total(flow), "op", Form.WRITE),
    "no state element": lambda flow, builder: flow.states.pop(counted(flow)),
    "takes a value of another type": lambda flow, builder: restate(flow, next=builder.true),
    "not constant": lambda flow, builder: restate(flow, initial=total(flow)),
    "not a boolean": lambda flow, builder: flow.outputs.update(flow.values),
    "another type than its signal": lambda flow, builder: flow.values.update(flow.outputs),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_reported(message):
    builder = TermBuilder()
    flow = build_dataflow(build_circuit(program(TEXT), "0"), builder)
    assert not list(dataflow_violations(flow))
    DAMAGE[message](flow, builder)
    assert re.search(message, "\n".join(dataflow_violations(flow)))
