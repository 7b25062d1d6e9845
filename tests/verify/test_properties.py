"""What each kind of property means, through the Python interface."""

from functools import partial

import pytest

import esterel
from esterel.formal.product import Product
from esterel.verify.coverage import Probes

ABRO = "module ABRO: input A, B, R; output O; loop [await A || await B]; emit O each R end module "


def verdicts(text, main=None, **request):
    return {result.name: result.verdict for result in esterel.loads(text, main).verify(**request).results}


def first(text, main=None, **request):
    return esterel.loads(text, main).verify(**request).results[0]


def test_a_report_is_true_only_if_all_is_proved():
    report = esterel.loads(ABRO).verify(never="O")
    assert not report
    assert (report.status, report.counterexample.script) == (1, ";\nA B;\n")
    assert esterel.loads(ABRO).verify()


def test_always_includes_the_instants_after_the_end():
    assert first("module M: output O; sustain O end module", always="O").verdict == "proved"
    assert first("module M: output O; emit O end module", always="O").script == ";\n;\n"


def test_local_signals_of_each_instance_and_each_incarnation():
    text = """module M: input A; run First / N || run Second / N [signal tick / A] end module
    module N: input A; loop signal S in pause; present A else emit S end end end end module"""
    assert verdicts(text, never="S", checks=False) == {"never First.S": "refuted", "never Second.S": "proved"}
    assert verdicts(text, never="Second.S", checks=False) == {"never Second.S": "proved"}


def test_a_registered_signal_that_nothing_reads():
    assert first("module M: signal S : reg in emit next S; halt end end module", never="S").script == ";\n;\n"


def test_an_array_stands_for_its_elements():
    found = verdicts("module M: output T[2]; sustain T[1] end module", never="T", checks=False)
    assert found == {"never T[0]": "proved", "never T[1]": "refuted"}


def test_probes_leave_the_program_alone():
    program = esterel.loads("module M: signal S in emit S end end module").program
    body, probes = program.body.body, Probes(program)
    probes.emission(*probes.find("S"))
    assert len(probes.program().outputs) == 1
    assert (program.outputs, program.body.body) == ([], body)


@pytest.mark.parametrize(("name", "message"), [("OO", "did you mean O"), ("X.O", "no signal X.O"), ("T", "sensor")])
def test_unknown_signals(name, message):
    with pytest.raises(esterel.UsageError, match=message):
        first("module M: sensor T : integer; output O; halt end module", never=name)


def test_relations_are_assumed():
    text = """module M: input A, B, C; output O; {}
    loop present [A and B or C and not A] then emit O end each tick end module"""
    assert first(text.format("relation A # B, C => A;"), never="O").verdict == "proved"
    assert first(text.format("relation A # B;"), never="O").script == "C;\n"


def test_bounded_response_counts_from_the_oldest_trigger():
    text = "module M: input A; output B; loop await immediate A; await 3 tick; emit B; pause end end module"
    assert first(text, response=[("A", "B", 3)]).verdict == "proved"
    assert first(text, response=[("A", "B", 2)]).script == "A;\n;\n;\n"
    assert first(text, response=[("B", "B", 0)]).verdict == "proved"


def test_an_observer_sees_values_initial_values_and_emitted_inputs():
    text = """module M: input I : combine integer with +; output V := 7 : integer;
    pause; emit I(1); emit V(?I) end module
    module W: input I : integer, V : integer; output FIRST, LATER;
    if ?V <> 7 then emit FIRST end; pause; present I then if ?I <> ?V then emit LATER end else emit LATER end
    end module"""
    assert esterel.loads(text, "M").verify(observer="W")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("input Q; output X;", "has no signal `Q`"),
        ("output O;", "must not emit `O`"),
        ("input A : integer; output X;", "is pure in `ABRO`"),
        ("input A;", "no output and no assertion"),
    ],
)
def test_observers_that_do_not_fit(header, message):
    with pytest.raises(esterel.ProgramError, match=message):
        first(f"{ABRO} module W: {header} halt end module", "ABRO", observer="W")


DIVIDER = """module M: input X : integer; output Q : integer, Z;
every X do emit Q(100 / ?X); if ?X = 0 then emit Z end end end module """
NONZERO = "module E: input X : integer; output NO; every immediate X do if ?X = 0 then emit NO end end end module"


def test_a_run_ends_at_its_first_error():
    found = verdicts(DIVIDER, never="Z")
    assert found == {"never Z": "proved", "no division by zero": "refuted"}
    assert verdicts(DIVIDER, never="Z", checks=False) == {"never Z": "proved"}


def test_without_checks_a_proof_that_needs_an_error_is_pointed_out():
    (warning,) = esterel.loads(DIVIDER).verify(never="Z", checks=False).warnings
    assert "`never Z` may be vacuous" in warning.message
    assert not esterel.loads(DIVIDER).verify(never="Z").warnings
    assert not esterel.loads(DIVIDER.replace("?X = 0", "?X <> ?X")).verify(never="Z", checks=False).warnings


def test_without_checks_an_observer_must_still_have_no_error():
    watcher = "module W: input Q : integer; output BAD; loop if ?Q > 3 then emit BAD end each tick end module"
    report = esterel.loads(DIVIDER + watcher, "M").verify(observer="W", checks=False)
    assert [result.verdict for result in report.results] == ["proved", "refuted"]
    assert "read before being written" in report.counterexample.name


def test_without_checks_the_report_does_not_say_that_there_is_no_error():
    text = """module M: input X := 1 : integer; output Q : integer; signal S, T in
    if ?X > 5 then present S then emit T end end || if ?X < 3 then present T then emit S end end || emit Q(1 / ?X)
    end end module"""
    (line,) = str(esterel.loads(text).verify(checks=False)).splitlines()
    assert line.startswith("proved: no causality error")


def test_the_relations_of_an_assumption_restrict_what_is_received():
    text = "module M: input A, B; output O; {} await [A and B]; emit O end module module E: {}; nothing end module"
    assert first(text.format("", "input A, B; relation A # B"), "M", never="O", assume="E").verdict == "proved"
    emitting = text.format("sustain A ||", "input A, B; relation A # B")
    assert first(emitting, "M", never="O", assume="E").script == ";\nB;\n"
    with pytest.raises(esterel.ProgramError, match="`O` is an output of `M`"):
        first(text.format("", "input A, O; relation A # O"), "M", assume="E")


def test_the_relations_of_an_observer_restrict_nothing():
    text = ABRO + "module W: input A, B; output BAD; relation A # B; await [A and B]; emit BAD end module"
    assert first(text, "ABRO", observer="W").script == ";\nA B;\n"


def test_the_host_decides_whether_an_abstract_value_equals_itself():
    text = "module M: type T; input X : T; output O; await X; if ?X = ?X else emit O end end module"
    result = first(text, never="O")
    assert (result.verdict, result.depends_on) == ("undecided", ["the comparison of T values"])


def test_a_response_is_a_triple_in_a_list():
    with pytest.raises(esterel.UsageError, match="list of triples"):
        first(ABRO, response=("A", "O", 2))


def test_assumptions_hold_in_the_instant_of_an_error_too():
    assert esterel.loads(DIVIDER + NONZERO, "M").verify(assume="E")
    asserted = "module E: input X : integer; assert not X or ?X <> 0; end module"
    assert esterel.loads(DIVIDER + asserted, "M").verify(assume="E")


@pytest.mark.parametrize(
    ("body", "name", "script"),
    [
        ("var x : integer in present A then x := 1 end; emit V(x) end", "read before being written", ";\n"),
        ("present A then emit V(1) end; emit V(2)", "emitted twice", "A;\n"),
        (f'var s : string in present A then s := "{"x" * 81}" end end', "string longer", "A;\n"),
        ("var n := 0 : unsigned<3> in every A do n := n + 1 end end", "out of range", ";\nA;\nA;\nA;\n"),
        (
            "var t := 0 : integer[2], i := 0 : unsigned<4> in every A do i := sat(i + 1); t[i] := 1 end end",
            "out of range",
            ";\nA;\nA;\n",
        ),
        ("await A; assert Quiet = not pre(A)", "assert Quiet", "A;\nA;\n"),
        ("signal S in present A then present S else emit S end end end", "causality", "A;\n"),
    ],
)
def test_each_kind_of_error(body, name, script):
    result = esterel.loads(f"module M: input A; output V : integer; {body} end module").verify().counterexample
    assert name in result.name
    assert result.script == script


def test_an_error_that_another_always_hides_is_not_claimed():
    report = esterel.loads("module M: output V : integer; var x : integer in emit V(1 / x) end end module").verify()
    assert [result.verdict for result in report.results] == ["undecided", "refuted"]
    assert "another error comes first" in str(report)


def test_inputs_keep_to_their_types_and_integers_wrap():
    text = "module M: input N : unsigned<5>; output O; every N do if ?N > {} then emit O end end end module"
    assert first(text.format(4), never="O").verdict == "proved"
    assert first(text.format(3), never="O").script == ";\nN(4);\n"
    text = "module M: sensor S : integer; output O; if ?S + 1 < ?S then emit O end end module"
    assert first(text, never="O").script == "S(2147483647);\n"


HOSTED = """module M: function F(integer) : integer; constant K : integer; input A, B, X : integer; output P, Q, R, T;
every X do if F(?X) = 3 then emit P; emit Q end end || await A; await B; emit Q
|| if K = 1 then pause; if K <> 1 then emit R end end || await K tick; await 2 A; emit T end module"""


def test_free_values_leave_a_path_undecided_unless_another_does_without_them():
    p, q, r, t = esterel.loads(HOSTED).verify(never=["P", "Q", "R", "T"]).results[:4]
    assert (p.verdict, p.depends_on, p.script) == ("undecided", ["function F"], ";\nX(0);\n")
    assert (q.verdict, q.script) == ("refuted", ";\nA;\nB;\n")
    assert r.verdict == "proved"
    assert (t.verdict, t.depends_on) == ("undecided", ["constant K"])


def test_a_path_that_hangs_on_constants_names_values_under_which_it_replays():
    text = """module M: constant LOW : integer, HIGH : integer, ON : boolean; function F() : boolean;
    input X : integer; output O, P;
    every X do if ON and LOW > 2 and ?X > LOW and ?X < HIGH then emit O; if F() then emit P end end end end module"""
    o, p = esterel.loads(text).verify(never=["O", "P"]).results[:2]
    assert (o.verdict, set(o.constants), p.constants) == ("undecided", {"LOW", "HIGH", "ON"}, {})
    assert f"if the host has the constants HIGH = {o.constants['HIGH']}, LOW = " in str(o)
    machine = esterel.loads(text).machine("interpreter", host={**o.constants, "F": lambda: False})
    assert [machine.step(*step) for step in o.steps] == [{}, {"O": True}]


def test_a_host_settles_what_replays_on_it():
    report = esterel.loads(HOSTED).verify(never=["P", "T"], host={"F": lambda x: 3, "K": 9})
    assert [len(result.steps) for result in report.results[:2]] == [2, 12]
    assert report.verdict == "refuted"
    assert "K = 9" in report.notes[0]
    assert first(HOSTED, never="P", host={"F": lambda x: 4, "K": 9}).verdict == "undecided"


def test_floats_are_free_but_guessed_at():
    text = "module M: input T : float; output O; every T do if {} then emit O end end end module"
    assert first(text.format("?T > 99.5f"), never="O").script == ";\nT(100.5);\n"
    assert first(text.format("?T > 1.0f and ?T < 0.0f"), never="O").depends_on == ["float arithmetic"]


@pytest.mark.parametrize(
    ("body", "instants"),
    [
        ("every T do if ?T > 36.5f and ?T < 37.0f then emit O end end", 2),
        ("var x := 0.0f : float in every T do x := x + 0.5f; if x > 10.0f then emit O end end end", 22),
    ],
)
def test_runs_that_hang_on_floats_are_tried_on_the_interpreter(body, instants):
    result = first(f"module M: input T : float; output O; {body} end module", never="O")
    assert (result.verdict, len(result.steps)) == ("refuted", instants)


def test_strings_compare_exactly():
    text = 'module M: input W : string; output O; every W do if ?W = "open" and {} then emit O end end end module'
    assert first(text.format("true"), never="O").script == ';\nW("open");\n'
    assert first(text.format('?W = "shut"'), never="O").verdict == "proved"


def test_the_results_of_tasks_are_inputs():
    text = """module M: task T(integer)(); return R; output O;
    var x := 0 : integer in exec T(x)() return R; if x = 12 then emit O end end end module"""
    assert first(text, never="O").script == ";\nR return(12);\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("emit NO", "no run of 1 instant meets"),
        ("await 20 tick; emit NO", "no run of 32 instants meets"),
        ("every immediate A do emit NO end", "never allow the input A"),
    ],
)
def test_vacuous_proofs_are_pointed_out(body, message):
    text = f"module M: input A; output O; await 40 A; emit O end module module E: input A; output NO; {body} end module"
    report = esterel.loads(text, "M").verify(never="O", assume="E")
    assert report
    assert [message in warning.message for warning in report.warnings] == [True]


def test_a_trigger_that_never_comes_is_vacuous_and_a_fair_assumption_is_not():
    report = esterel.loads("module M: output A, B; halt end module").verify(response=[("A", "B", 1)])
    assert "A is never present" in report.warnings[0].message
    assert not esterel.loads(DIVIDER + NONZERO, "M").verify(assume="E").warnings


def test_dead_code():
    text = """module M: input X : integer; output O, P;
    every X do if ?X > 5 and ?X < 3 then
      emit O; pause
    else emit P end end end module"""
    dead = [(point.place.line, point.description) for point in esterel.loads(text).verify(dead_code=True).dead]
    assert dead == [
        (2, "the branch where the test holds"),
        (3, "the emission of O"),
        (3, "the pause"),
        (1, "O is never emitted"),
    ]


def test_a_program_of_too_many_gates_is_refused_with_a_reason(monkeypatch):
    monkeypatch.setattr("esterel.verify.properties.Product", partial(Product, limit=100))
    text = """module M: input I : unsigned<99>; output O;
    var t := 0 : integer[99] in every I do if t[?I] = 1 then emit O end; t[?I] := 1 end end end module"""
    with pytest.raises(esterel.ProgramError, match=r"error\[limit\]"):
        first(text, never="O")


def test_a_guessed_float_keeps_to_the_assumptions():
    text = """module M: input T : double; output V : integer;
    every T do if ?T < 1.0 then emit V(1); emit V(2) end end end module
    module E: input T : double; output NO; every T do if ?T < 2.0 then emit NO end end end module"""
    assert esterel.loads(text, "M").verify(assume="E").verdict == "undecided"
