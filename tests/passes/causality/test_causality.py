"""Verdicts, their explanations, and the circuits that replace cycles."""

import random
import subprocess
import sys
from collections import Counter

import pytest

from esterel.diagnostics import ProgramError, Undecided
from esterel.ir.circuit.checker import check_circuit
from esterel.ir.circuit.netlist import statistics
from esterel.ir.operators import Fault
from esterel.passes.causality.levelise import BUDGET, check_causality, levelise
from esterel.simulate.circuit_engine import CircuitSimulator
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import PythonHost
from esterel.simulate.machine import create_engine
from esterel.simulate.script import read_script
from tests.passes.causality import families
from tests.passes.causality.tangles import tangle
from tests.passes.causality.verdicts import campaign, judge, outcome, raw_circuit
from tests.support import ROOT, program


def module(body, declarations=""):
    return f"module M:\ninput A, B;\noutput X, Y;\n{declarations}\n{body}\nend module\n"


def refusal(text, budget=BUDGET):
    with pytest.raises(ProgramError) as caught:
        check_causality(raw_circuit(program(text)), budget, follow_data=False)
    assert caught.value.diagnostics[0].kind == "causality"
    return caught.value


@pytest.mark.parametrize(("engine", "seeds"), [("cudd", range(150)), ("oxidd", range(150, 210))])
def test_verdicts_equal_an_exhaustive_search(engine, seeds, monkeypatch):
    monkeypatch.setenv("ESTEREL_BDD", engine)
    tally = campaign(seeds)
    assert min(tally["refuted"], tally["cyclic and proved"]) > len(seeds) / 10


@pytest.mark.parametrize(
    ("body", "declarations", "verdict"),
    [
        ("present [X or not X] then emit X end", "", "refuted"),
        ("signal S in present S else emit S end end", "", "refuted"),
        ("emit X; present X then emit X end", "", "cyclic and proved"),
        ("present [A and X] then emit Y end || present [B and Y] then emit X end", "", "refuted"),
        (
            "present [A and X] then emit Y end || present [B and Y] then emit X end",
            "relation A # B;",
            "cyclic and proved",
        ),
        ("present X then emit Y end; pause; present Y then emit X end", "", "cyclic and proved"),
        ("if false then present X else emit X end end", "", "cyclic and proved"),
        ("await 1 A; present X else emit X end", "", "refuted"),
        ("await 5 A; present X else emit X end", "", "refuted"),
        ("await 2 A; present X then emit Y end || await 3 A; present Y then emit X end", "", "cyclic and proved"),
    ],
)
def test_known_verdicts(body, declarations, verdict):
    assert judge(module(body, declarations).replace("module M", "module Main")) == verdict


@pytest.mark.parametrize(("engine", "stations"), [("cudd", 100), ("oxidd", 100)])
def test_token_ring_is_proved_and_takes_two_rounds(engine, stations, monkeypatch):
    monkeypatch.setenv("ESTEREL_BDD", engine)
    circuit = levelise(raw_circuit(program(families.token_ring(stations))))
    assert statistics(circuit).literals < 20 * stations
    simulator = CircuitSimulator(circuit)
    grants = [list(simulator.react({"R1": True, "R3": True}).outputs) for _ in range(5)]
    assert grants == [["G1"], ["G1"], ["G3"], ["G3"], ["G1"]]


def test_ring_without_a_token_names_every_station():
    (diagnostic,) = refusal(families.token_ring(3, tokens=())).diagnostics
    places = [diagnostic.place, *[place for place, _ in diagnostic.related]]
    assert len(places) == 6
    assert len({place.instance for place in places}) == 3
    assert "in module Station, run at test.strl:" in str(diagnostic)


def test_the_shortest_cycle_is_shown():
    body = "present X then emit Y end || present Y then emit Z; emit X end || present Z then emit X end"
    (diagnostic,) = refusal(module(body, "output Z;")).diagnostics
    shown = [diagnostic.label, *[text for _, text in diagnostic.related]]
    assert shown == [
        "this waits for X",
        "X may still be emitted here",
        "this waits for Y",
        "Y may still be emitted here",
    ]


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("abort pause; emit X when X", "`weak abort`"),
        ("loop pause; emit X; halt each X", "the body cannot run until X is known"),
        ("await X || pause; present X else emit X end", "`pre(X)`"),
        ("emit N(?N + 1)", "`pre(?N)`"),
    ],
)
def test_hints(body, hint):
    assert hint in str(refusal(module(body, "output N : integer;")))


def test_script_with_data_replays_to_the_error(tmp_path):
    declarations = "input N : integer, W : string; sensor G : float; return R; task T(boolean)();"
    text = module(
        "await [N and W]; var b : boolean in exec T(b)() return R end; present X else emit X end", declarations
    )
    script = tmp_path / "deadlock.esi"
    script.write_text(refusal(text).script)
    linked = program(text)
    ((*before, last),) = read_script(script, linked)
    interpreter = create_engine("interpreter", linked)
    for step in before:
        interpreter.react(*step)
    with pytest.raises(ReactionError, match="causality"):
        interpreter.react(*last)


DATA_CUT = module(
    "loop [if ?N > 0 then present X then emit Y end end || if ?N < 0 then present Y else emit X end end]; pause end",
    "input N := 0 : integer;",
)


def test_verdict_that_hangs_on_data_is_undecided():
    error = refusal(DATA_CUT)
    assert isinstance(error, Undecided)
    assert "depends on data tests" in str(error)
    assert [text for _, text in error.diagnostics[0].related].count("the verdict hangs on this data test") == 2


@pytest.mark.parametrize("unproved", ["assume", "monitor"])
def test_undecided_program_still_compiles(unproved):
    circuit = levelise(raw_circuit(program(DATA_CUT)), unproved)
    simulator = CircuitSimulator(circuit)
    assert [simulator.react({"N": n}).outputs for n in (1, -1, 0)] == [{}, {"X": True}, {}]
    faults = [failure.fault for step in circuit.steps().values() for failure in step.action.failures()]
    assert faults.count(Fault.CAUSALITY) == (unproved == "monitor")


def test_data_tests_that_do_not_matter_leave_a_refutation():
    body = "if ?N > 0 then emit Y end; pause; present X else emit X end || if ?N > 1 then pause; present X end end"
    assert not isinstance(refusal(module(body, "input N := 0 : integer;")), Undecided)


@pytest.mark.parametrize("budget", [0, 50_000, 100_000])
def test_spent_budget_is_undecided(budget):
    error = refusal(families.token_ring(20), budget)
    assert isinstance(error, Undecided)
    assert "budget ran out" in str(error)


def test_acyclic_program_loads_no_bdd_package():
    code = (
        "import sys; from tests.passes.causality.verdicts import *;"
        "levelise(raw_circuit(link('module Main: input A; await A end module'))); assert 'dd' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_nested_reincarnation_stays_quadratic():
    small, large = (len(raw_circuit(program(families.nested_loops(depth))).nodes) for depth in (6, 12))
    assert large < 4 * small


def noting_host(calls):
    def note(site, value):
        calls.append((site, value))
        return (site + 3 * value) % 11

    return PythonHost({"Note": note})


def compare_host_calls(seed):
    """Gives the number of instants compared in a circuit that has copies of a step."""
    linked = program(tangle(seed, data=True))
    raw = raw_circuit(linked)
    circuit = levelise(raw, "monitor", BUDGET if seed % 3 else 0)
    check_circuit(circuit)
    expected, actual, rng, compared = [], [], random.Random(seed), 0
    engines = (
        create_engine("interpreter", linked, host=noting_host(expected)),
        CircuitSimulator(circuit, noting_host(actual)),
    )
    for _ in range(30):
        event = {name: True for name in "AB" if rng.random() < 0.5}
        wanted, given = (outcome(engine, engine.save(), event) for engine in engines)
        assert (given, Counter(actual)) == (wanted, Counter(expected)), f"seed {seed}"
        compared += wanted is not Fault.CAUSALITY
    return compared * (len({step.action for step in circuit.steps().values()}) < len(circuit.steps()))


def test_cycles_call_the_host_exactly_as_the_interpreter_does():
    assert sum(map(compare_host_calls, range(120))) > 300


def test_host_calls_follow_the_signals_between_them():
    links = [
        f"present {test} then call P()({n}); present {source} then call P()({n + 1}); emit {target} end end"
        for test, n, source, target in (("A", 10, "X", "Y"), ("not A", 20, "Y", "X"))
    ]
    feed = "call P()(0); present A then emit X else emit Y end"
    body = " || ".join([*links, feed, "present [X and Y] then call P()(99) end"])
    linked = program(module(body, "procedure P()(integer);"))
    for event, middle in ({"A": True}, 11), ({}, 21):
        calls = []
        CircuitSimulator(levelise(raw_circuit(linked)), PythonHost({"P": calls.append})).react(event)
        assert calls[2:] == [middle, 99]


@pytest.mark.parametrize("count", [1, 2, 7, 8])
@pytest.mark.parametrize("wait", ["await {} A", "repeat {} times await A end", "weak abort halt when {} A"])
def test_a_literal_count_is_followed_exactly(wait, count):
    error = refusal(module(wait.format(count) + "; present X else emit X end"))
    assert error.script.split() == [";", *["A;"] * count]


@pytest.mark.parametrize(
    "stations", ["for i < 40 dopar sustain {{ {} }} end for", "sustain {{ for i < 40 dopar {} end for }}"]
)
def test_a_ring_whose_stations_have_no_state_but_their_signals(stations):
    station = """next Token[(i + 1) mod 40] if Token[i], Grant[i] if Request[i] and (Token[i] or Offer[i]),
      Offer[(i + 1) mod 40] if not Request[i] and (Token[i] or Offer[i])"""
    text = f"""module Ring: input Request[40]; output Grant[40];
    signal Token[40] : reg, Offer[40] in emit next Token[0]; pause; {stations.format(station)} end end module"""
    check_causality(raw_circuit(program(text)), BUDGET // 50)


def test_the_message_of_a_long_cycle_shows_its_ends():
    names = [f"S{n}" for n in range(100)]
    links = "\n|| ".join(f"present {name} then emit {names[n - 1]} end" for n, name in enumerate(names))
    error = refusal(module(f"signal {', '.join(names)} in {links} end"))
    (diagnostic,) = error.diagnostics
    assert len(diagnostic.related) == 199  # editors and the debugger mark them all
    notes = [line for line in str(error).splitlines() if ": note: " in line and not line.startswith(" ")]
    assert notes == [f"{place}: note: {label}" for place, label in (*diagnostic.related[:8], *diagnostic.related[-8:])]
    assert "... 183 more places ..." in str(error)
