"""The dataflow holds no more than a program needs."""

import pytest

from esterel.ir.dataflow.terms import Form
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.passes.datapath.translate import build_dataflow
from esterel.pipeline import build_circuit
from esterel.support.record import replace
from tests.ir.dataflow.test_builder import evaluate
from tests.support import program


def flow_of(body, declarations="input A, B, I : integer; output O : integer;", **options):
    return build_dataflow(build_circuit(program(f"module M: {declarations} {body} end module"), "0"), **options)


def live(flow):
    return flow.cone([*flow.outputs.values(), *flow.values.values()])


def stored(flow):
    return sorted(term.detail.name for term in live(flow) if isinstance(term.detail, Cell))


@pytest.mark.parametrize(
    ("body", "cells"),
    [
        ("every I do emit O(?I + 1) end", []),
        ("loop await [I and A]; emit O(?I) end", []),
        ("loop await [I or A]; emit O(?I) end", ["I"]),
        ("var x : integer in loop await I; x := ?I; present A then x := x * x end; emit O(x) end end", []),
        ("var x := 0 : integer in loop await I; present A then x := ?I end; emit O(x) end end", ["x"]),
        ("every A do emit O(pre(?O) + 1) end", ["O"]),
        ("signal S : combine integer with + in sustain S(1) || every A do emit S(2) end || sustain O(?S) end", ["S"]),
        (
            "signal S : combine integer with + in sustain S(1) || sustain S(2) || every S do emit O(?S) end end",
            [],
        ),
    ],
)
def test_only_values_that_outlive_their_instant_are_stored(body, cells):
    assert stored(flow_of(body)) == cells


COUNTING = "var x := 0 : integer in loop {} end end"
STATE = "await A; x := x + 1; emit O(x);"


def count(flow, op):
    return sum(term.op is op for term in live(flow))


def test_exclusive_states_share_their_operations_and_multiplexer_inputs():
    one, many = flow_of(COUNTING.format(STATE)), flow_of(COUNTING.format(f"{STATE} await B; x := 7;" * 20))
    assert count(one, Op.ADD) == count(many, Op.ADD) == 1
    assert count(many, Op.CHOOSE) == 2


def test_the_branches_of_a_test_do_not_chain():
    flow = flow_of(COUNTING.format("pause; present A then x := x + 1 else x := x + 1 end; emit O(x)"))
    assert count(flow, Op.ADD) == 1


def test_steps_chain_when_nothing_is_known_of_control():
    linked = program(f"module M: input A; output O : integer; {COUNTING.format(STATE * 3)} end module")
    assert count(build_dataflow(replace(build_circuit(linked, "0"), graph=None)), Op.ADD) == 3


def test_equal_host_calls_are_one_only_if_the_host_is_pure():
    text = ("emit O(F(1) - F(1))", "function F(integer) : integer; output O : integer;")
    assert [count(flow_of(*text, pure_host=pure), Form.CALL) for pure in (True, False)] == [1, 2]


@pytest.mark.parametrize(
    ("value", "failing"),
    [
        ("?I <> 1 and 10 / (?I * (?I - 1)) > 1", [0]),
        ("?I = 0 or 10 / (?I * (?I - 1)) > 1", [1]),
        ("mux(?I > 0, 1 / ?I, 1 / (?I + 1)) > 0", [-1]),
    ],
)
def test_a_lazy_operand_fails_only_when_it_is_evaluated(value, failing):
    flow = flow_of(f"emit O({value})", "input I := 0 : integer; output O : boolean;")

    def fails(number):
        leaves = {Form.PRESENT: True, Form.PORT: number}
        given = {term: leaves[term.op] for term in flow.cone(flow.failures.values()) if term.op in leaves}
        given |= {held: state.initial.detail for held, state in flow.states.items() if state.initial}
        return any(evaluate(term, given) for term in flow.failures.values())

    assert [number for number in range(-2, 3) if fails(number)] == failing
