"""The reference interpreter, against reactions worked out from the language's rules."""

import random

import pytest

from benchmarks import growth
from esterel.ir.kernel import terms as k
from esterel.ir.operators import Fault
from esterel.simulate import interpreter
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import PythonHost
from esterel.simulate.interpreter import Interpreter, can, must
from esterel.simulate.interpreter.evaluation import with_element
from tests.passes.causality.tangles import tangle
from tests.random.trials import expected_traces, make_trial
from tests.support import program

DECLARATIONS = "input A, B, N : integer; output O, P, X : integer, Y : combine integer with +;"


def start(body, declarations="", host=None):
    return Interpreter(program(f"module M: {DECLARATIONS} {declarations}\n{body}\nend module"), host=PythonHost(host))


def event(text):
    pairs = (word.partition("=") for word in text.split())
    return {name: int(value) if value else True for name, _, value in pairs}


def trace(engine, inputs):
    return [engine.react(event(instant)).outputs for instant in inputs.split(";")]


REACTIONS = {
    "absence of a local signal under an undecided test": (
        "present O end; signal S in present S then emit O end end; emit P",
        "",
        "P",
    ),
    "absence of nested local signals": (
        "present O end; signal S, T in present T then emit S end; present S then emit O end end; emit P",
        "",
        "P",
    ),
    "three-valued or": ("present [O or A] then emit O end", "A", "O"),
    "status before value": ("emit X(?Y) || present X then emit Y(4) end", "", "X=4 Y=4"),
    "value after the last emission": ("emit X(?Y) || emit Y(1) || present O else emit Y(2) end", "", "X=3 Y=3"),
    "cycle cut by an input": (
        "loop present A then present O then emit P end else present P then emit O end end; pause end",
        "A;",
        ";",
    ),
    "fresh signal at each entry": (
        "loop signal S in present S then emit O else emit P end; pause; emit S end end",
        ";;",
        "P;P;P",
    ),
    "each supposed incarnation is its own": (
        "loop abort loop signal S in present S then emit O end; pause; emit S end end when O end",
        ";;",
        ";;",
    ),
    "pre starts afresh": (
        "loop signal S in present pre(S) then emit O end; emit S; pause;present pre(S) then emit P end; emit S end end",
        ";;",
        ";P;P",
    ),
    "pre of not": (
        "loop present pre(not A) then emit O end; present not pre(A) then emit P end; pause end",
        ";",
        "P;O P",
    ),
    "suspension stops a local clock": (
        "suspend signal S in emit S; pause; present pre(S) then emit O end end when A",
        ";A;",
        ";;O",
    ),
    "count read once, at least 1": ("loop await ?N A; emit O end", "N=2;A N=0;A;A", ";;O;O"),
    "counted suspension": ("suspend sustain O when 2 A", "A;A;A;;A", "O;O;;O;"),
    "repeat": ("repeat ?N times emit O; pause end; repeat ?N - 2 times pause end; emit P", "N=2;;", "O;O;P"),
    "outer trap wins": (
        "trap T in trap U in exit U || exit T || emit X(1) handle U do emit O end handle T do emit P end",
        "",
        "P X=1",
    ),
    "weak abortion by its own body": ("weak abort pause; sustain O when O; emit P", ";;", ";O P;"),
    "nothing after the end": ("emit O", ";A", "O;"),
    "weak suspension keeps inner variables only": (
        """var outer := 0 : integer in weak suspend var inner := 0 : integer in
             loop inner := inner + 1; outer := outer + 1; emit X(inner); emit Y(outer); pause end
           end when A end""",
        "A;A;;",
        "X=1 Y=1;X=2 Y=2;X=2 Y=3;X=3 Y=4",
    ),
    "immediate weak suspension starts again": (
        "weak suspend emit O when immediate A; emit P",
        "A;A;",
        "O;O;O P",
    ),
    "an exit beats weak suspension": ("trap T in weak suspend pause; exit T when A end; emit O", ";A", ";O"),
    "arrays": ("var a : integer[3] in a[?N] := 7; pause; emit X(a[?N]) end", "N=2;", ";X=7"),
    "and stops early": ("if ?N <> 0 and 10 / ?N > 1 then emit O else emit P end", "N=0", "P"),
}


@pytest.mark.parametrize("body, inputs, outputs", REACTIONS.values(), ids=REACTIONS)
def test_reactions(body, inputs, outputs):
    assert trace(start(body), inputs) == [event(instant) for instant in outputs.split(";")]


FAILURES = {
    "present O else emit O end": Fault.CAUSALITY,
    "present O then emit O end": Fault.CAUSALITY,
    "present O then emit O else emit O end": Fault.CAUSALITY,
    "present O end; emit O": Fault.CAUSALITY,
    "present [O or not O] then emit O end": Fault.CAUSALITY,
    "signal S in present S then emit S end end": Fault.CAUSALITY,
    "present O end; signal S in emit S; present S else emit O end end": Fault.CAUSALITY,
    "present O end; if false then emit O end": Fault.CAUSALITY,
    "abort pause; emit O when 5 O": Fault.CAUSALITY,
    "suspend pause; emit O when O": Fault.CAUSALITY,
    "trap T in weak abort pause; exit T when O end; emit O": Fault.CAUSALITY,
    "weak suspend pause when O; emit O": Fault.CAUSALITY,
    "emit Y(1); emit Y(?Y)": Fault.CAUSALITY,
    "emit X(1) || emit X(1)": Fault.EMITTED_TWICE,
    "emit X(?N)": Fault.UNDEFINED,
    "loop var x : integer in present pre(O) then emit X(x) end; x := 1; emit O; pause end end": Fault.UNDEFINED,
    "var a : integer[2] in a[0] := 1; emit X(a[1]) end": Fault.UNDEFINED,
    "var x := 0 : integer in emit X(1 mod x) end": Fault.DIVISION,
    "var x := 9 : integer, y : unsigned<4> in y := x end": Fault.RANGE,
    f'var s := "{"x" * 81}" : string in nothing end': Fault.STRING_LENGTH,
    "assert Seen = A": Fault.ASSERTION,
}


@pytest.mark.parametrize("body, fault", FAILURES.items())
def test_failures(body, fault):
    with pytest.raises(ReactionError) as raised:
        trace(start(body), ";")
    assert raised.value.failure.fault is fault


def test_a_causality_error_shows_the_waits_and_the_emissions():
    with pytest.raises(ReactionError) as raised:
        start("present O then\nemit P end ||\npresent P then\nemit O end").react({})
    assert raised.value.failure.subject == "O, P"
    assert [place.line for place, _ in raised.value.diagnostics[0].related] == [2, 5, 4, 3]


def test_a_blocked_thread_calls_the_host_once():
    calls = []
    host = {"F": lambda n: calls.append(n) or n}
    body = """emit X(F(1)); if F(2) = 2 and P then
                var a := F(3) : integer, b := ?Y : integer in await F(a + b) A end
              end || present O else emit P end; present B else emit Y(1) end || present A then emit O; emit B end"""
    assert trace(start(body, "function F(integer) : integer;", host), "") == [event("P X=1 Y=1")]
    assert calls == [1, 2, 3, 4]


def reachable_states(engine, events):
    seen, pending = {engine.save()}, [engine.save()]
    while pending:
        state = pending.pop()
        for inputs in events:
            engine.restore(state)
            engine.react(event(inputs))
            if engine.save() not in seen:
                seen.add(engine.save())
                pending.append(engine.save())
    return len(seen)


def test_states_hold_only_what_can_be_read():
    body = (
        "loop var x := 0 : integer in await A; x := 1 end; signal S : integer in emit S(2); emit X(3); await B end end"
    )
    assert reachable_states(start(body), ["", "A N=1", "B N=2"]) == 3


def test_states_tell_apart_what_can_be_read():
    body = "loop present [pre(A) or pre(not A)] then emit O end; await 2 B end"
    assert reachable_states(start(body), ["", "A", "B", "A B"]) == 5


def test_observation():
    engine = start("var x := 1 : integer in signal S : integer in\npresent A then emit S(x + 1) end;\npause end end")
    engine.observing = True
    engine.react({"A": True})
    seen = engine.observation
    assert {variable.name: value for variable, value in seen.variables.items()} == {"x": 1}
    assert {signal.name: view for signal, view in seen.signals.items() if view.status} == {
        "A": (True, None),
        "S": (True, 2),
    }
    assert [(type(statement), part) for statement, part in seen.branches] == [(k.If, 0)]
    assert sum(isinstance(statement, k.Emit) for statement in seen.executed) == 1
    assert [pause.place.line for pause in engine.save().pauses()] == [4]


def test_long_sequence():
    engine = start("present P end;" + "emit O;" * 10_000 + "pause; emit P")
    assert trace(engine, ";") == [{"O": True}, {"P": True}]


def test_deep_nesting():
    engine = start("abort signal S in present S end; [halt || " * 1000 + "sustain O" + "] end when A" * 1000)
    assert trace(engine, ";") == [{"O": True}] * 2
    state = engine.save()
    engine.react({})
    assert engine.save() == state and hash(engine.save()) == hash(state)


@pytest.mark.parametrize("family", [growth.presences, growth.absences, growth.values, growth.absences_in_sequence])
def test_a_chain_takes_steps_in_proportion_to_its_length(family, monkeypatch):
    steps = []
    for rules in must._RULES, can._RULES:
        for kind, rule in rules.items():
            monkeypatch.setitem(rules, kind, lambda *arguments, rule=rule: steps.append(None) or rule(*arguments))

    def count(size):
        steps.clear()
        engine = Interpreter(program(family(size)))
        assert [engine.react({"A": True}).outputs for _ in range(2)] == [{"O": True}] * 2
        return len(steps)

    assert count(400) < 11 * count(40)


@pytest.mark.parametrize("seed", range(30))
def test_a_search_that_serves_many_standstills_decides_as_fresh_ones_do(seed, monkeypatch):
    trial, traces = make_trial(tangle(seed), seed), []
    for plain in 0, 10**9:
        monkeypatch.setattr(interpreter, "PLAIN_SEARCHES", plain)
        traces.append(expected_traces(trial))
    assert traces[0] == traces[1]


@pytest.mark.parametrize("length", [1, 64, 65, 4096, 4097, 300_001])
def test_a_store_to_an_array_leaves_earlier_versions_alone(length):
    rng, array, model, versions = random.Random(length), (None,) * length, [None] * length, []
    for value, index in enumerate([0, length - 1, *rng.choices(range(length), k=6)]):
        array, model[index] = with_element(array, index, value), value
        versions.append((array, tuple(model), index))
    for array, model, index in versions:
        assert array == model and hash(array) == hash(model) and array[index] == model[index] and array[:9] == model[:9]


def test_an_emission_that_fails_shows_neither_a_status_nor_an_old_value():
    engine = start("emit X(5); pause; emit X(100 / ?N)")
    engine.observing = True
    engine.react({})
    with pytest.raises(ReactionError):
        engine.react({"N": 0})
    assert {signal.name: view for signal, view in engine.observation.signals.items()}["X"] == (None, None)
