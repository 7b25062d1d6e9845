"""Corners of the flow that random programs seldom reach."""

import pytest

from esterel.ir.flow.steps import Back, Head, LookUp, Masked, Put, in_order
from esterel.ir.flow.words import Var
from esterel.passes.flow import PLAIN, Strategy, build_flow, lower
from esterel.passes.flow.specialise import specialise
from esterel.passes.grc.build import build_graph
from tests.random.adapters.classic import traces_of
from tests.random.trials import expected_traces, first_difference, make_trial
from tests.support import program, require


def flow_of(text, strategy=PLAIN):
    return build_flow(build_graph(program(text)), strategy, verify_passes=True)


def steps_of(text, strategy, kind):
    return [step for step in in_order(flow_of(text, strategy).root) if isinstance(step, kind)]


def assert_agrees(text, strategy):
    for tool in ("gcc", "clang", "g++"):
        require(tool)
    trial = make_trial(text, 1)
    assert first_difference(expected_traces(trial), traces_of("c", trial, "1", strategy=strategy)) is None


def test_a_bit_that_only_an_earlier_round_of_a_loop_raises_is_kept():
    flow = flow_of("module M: output O; halt end module")
    builder, again, seen = flow.builder, Var("again", packed=True), Var("seen", packed=True)
    after = builder.if_set(seen, builder.put(flow.ended, 1, builder.end), builder.end)
    back = Back((after,), builder.place, object(), (again,))
    first_round = builder.put(seen, 1, builder.put(again, 1, back))
    flow.root = Head((builder.if_set(again, after, first_round),), builder.place, back.token, 2)
    specialise(flow, None)
    assert {step.var for step in in_order(flow.root) if isinstance(step, Put)} == {again, seen, flow.ended}


def test_a_cycle_samples_a_thread_that_rests_outside_it(monkeypatch):
    monkeypatch.setattr(lower, "STEPS_PER_FUNCTION", 2)
    monkeypatch.setattr(lower, "FAR_TARGETS", 1)
    text = """module Main: input A, B; output O, P; signal X, Y in
      loop
        pause; pause; pause;
        abort pause; emit X; pause; emit O; pause; emit X; pause when Y;
        pause; present B then emit Y end; pause
      end || loop present [X and A] then emit P end; pause end
      || loop present B then present P then emit O end else present [P and not A] then emit Y end end; pause end
    end end module"""
    assert_agrees(text, PLAIN._replace(split=True, guards=True, masks=True, paths=True))


@pytest.mark.parametrize(
    ("type_", "expression", "literals"),
    [
        ("integer", "{}", [1, -1, 200, 70000, 2147483647]),
        ("boolean", "?I < {}", [0, 3, 200, 2147483647]),
        ("integer", "?I / {}", [2, -1, 7]),
        ("signed<[20]>", "?U * {}", [33, 40, 63]),
        ("unsigned<[12]>", "?U << {}", [1, 1, 2, 3, 4]),
        ("unsigned<[8]>", "sat<[8]>(?U + {})", [100, 130, 255]),
    ],
)
def test_literals_that_come_from_a_table_mean_what_they_did(type_, expression, literals):
    emissions = "; ".join(f"emit O({expression.format(literal)}); pause" for literal in literals * 2)
    text = f"""module Main: input I := -5 : integer, U := 9 : unsigned<[8]>; output O : {type_};
      loop {emissions} end end module"""
    strategy = Strategy(automaton=True)
    assert_agrees(text, strategy)
    if "<<" not in expression:  # each distance gives a result of another width
        (look_up,) = steps_of(text, strategy, LookUp)
        assert "operand" in [target.name for target, _ in look_up.columns]


def test_blocks_that_differ_in_many_literals_stay_apart():
    sums = (" + ".join(f"?I * {n + k}" for k in range(6)) for n in (2, 20))
    text = f"""module Main: input I := 3 : integer; output O : integer;
      loop {"; ".join(f"emit O({total}); pause" for total in sums)} end end module"""
    (look_up,) = steps_of(text, Strategy(automaton=True), LookUp)
    assert "operand" not in [target.name for target, _ in look_up.columns]
    assert_agrees(text, Strategy(automaton=True))


@pytest.mark.parametrize(("type_", "is_masked"), [("integer", True), ("unsigned<5>", False)])
def test_a_constant_whose_range_is_checked_is_not_read_in_vain(type_, is_masked):
    text = f"""module M: constant C : {type_}; input A; output O : {type_}; var x := 0 : {type_} in
      loop present A then x := C end; emit O(x); pause end end end module"""
    masked = steps_of(text, PLAIN._replace(masks=True), Masked)
    assert any(hasattr(inner, "action") for step in masked for inner in step.region) == is_masked
