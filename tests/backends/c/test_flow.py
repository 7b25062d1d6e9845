"""Corners of the flow that random programs seldom reach."""

from esterel.backends.c import flow_printer as printer
from esterel.ir.flow.steps import Back, Builder, Flow, Head, Put, Var, in_order
from esterel.passes.flow.reaction import Shape
from esterel.passes.flow.specialise import specialise
from tests.random.adapters.classic import traces_of
from tests.random.trials import expected_traces, first_difference, make_trial
from tests.support import require


def test_a_bit_that_only_an_earlier_round_of_a_loop_raises_is_kept():
    builder, again, seen = Builder(), Var("again", packed=True), Var("seen", packed=True)
    after = builder.branch(((seen, True),), builder.do("report();", builder.end), builder.end)
    back = Back((after,), object(), (again,))
    first_round = builder.put(seen, 1, builder.put(again, 1, back))
    root = Head((builder.branch(((again, True),), builder.do("last();", after), first_round),), back.token)
    flow = Flow(builder, root, [], [], Var("first", packed=True), [], False, set())
    specialise(flow, {}, None)
    assert {step.var for step in in_order(flow.root) if isinstance(step, Put)} == {again, seen}


def test_a_cycle_samples_a_thread_that_rests_outside_it(monkeypatch):
    for tool in ("gcc", "clang", "g++"):
        require(tool)
    monkeypatch.setattr(printer, "STEPS_PER_FUNCTION", 2)
    monkeypatch.setattr(printer, "FAR_TARGETS", 1)
    text = """module Main: input A, B; output O, P; signal X, Y in
      loop
        pause; pause; pause;
        abort pause; emit X; pause; emit O; pause; emit X; pause when Y;
        pause; present B then emit Y end; pause
      end || loop present [X and A] then emit P end; pause end
      || loop present B then present P then emit O end else present [P and not A] then emit Y end end; pause end
    end end module"""
    trial = make_trial(text, 1)
    assert (
        first_difference(
            expected_traces(trial),
            traces_of("c", trial, "0", shape=Shape(split=True, weighed=False, tables=False, look_ups=False)),
        )
        is None
    )
