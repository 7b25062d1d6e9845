"""One mistake gives one error, of the right kind, at the `§`."""

import pytest

from esterel.diagnostics import UsageError
from esterel.pipeline import link_files
from esterel.source import MAX_ERRORS
from tests.elaborate.support import assert_one_error, errors, linked

HEAD = "type T; constant K = 1 : integer; function F(integer) : T; procedure P(integer)(); task W()();\n"
HEAD += "input Alarm, X : integer; output O; sensor S : float; return R;\n"


@pytest.mark.parametrize(
    ("marked", "kind", "words"),
    [
        ("await §Alram; await Alram", "name", "did you mean `Alarm`?"),
        ("await §alarm", "name", "did you mean `Alarm`?"),
        ("await §K", "name", "`integer`"),
        ("exit §Alarm", "name", "the name of a signal"),
        ("var x : §integr in x := 1; emit X(x) end", "name", "did you mean `integer`?"),
        ("signal L, §L in halt end", "name", "twice"),
        ("signal §tick in halt end", "name", "predefined"),
        ("type §float; halt", "name", "predefined"),
        ("trap U in trap V, Y in halt handle §U do halt end end", "name", "`V` or `Y`"),
        ("trap U, V : integer in halt handle U do emit X(??§V) end", "name", "handler of `V`"),
        ("trap U in halt handle §not U do halt end", "type", "single trap"),
        ("trap U in exit U(§1) end", "type", "pure"),
        ("emit X(§X + 1)", "type", "`?X`"),
        ("emit X(§?S)", "type", "expected `integer`, found `float`"),
        ("if §F(1) < F(2) end", "type", "does not apply to `T`"),
        ("if §?S mod ?S = ?S end", "type", "`mod`"),
        ("if §pre(?S) = ?S end", "type", "sensor"),
        ("await pre(§pre(O))", "type", "nested"),
        ("await pre(§tick)", "type", "`tick`"),
        ("await §1.5 O", "type", "expected `integer`"),
        ("await §3", "syntax", "after the count"),
        ("await §immediate K [O]", "syntax", "immediate and counted"),
        ("emit §R", "type", "return signal"),
        ("call P(§K)()", "type", "constant"),
        ("call §P()()", "type", "1 reference argument"),
        ("var t : T in call P(§t)() end", "type", "found `T`"),
        ("exec W()() return §Alarm", "type", "return signal"),
        ("exec W()() return R; exec W()() return §R", "module", "two `exec`"),
        ("relation Alarm # §O; halt", "type", "not an input"),
        ("output V := §1 + 2 : integer; halt", "type", "literal or a constant"),
        ("output V : combine integer with §F; halt", "type", "F(integer, integer) : integer"),
        ("sensor §V; halt", "syntax", "sensor"),
        ("§loop if true then pause end end", "loop", "one branch"),
        ("§loop trap U, V in exit U handle U do pause end end", "loop", "left at once"),
        ("§loop weak abort halt when immediate O end", "loop", "immediate"),
        ("trap U in weak abort exit U when immediate O do §loop nothing end end end", "loop", "instant"),
        ("loop emit §Q end", "name", "`Q`"),
        ("var x : integer in emit X(x) || emit X(x); §x := 1; x := 2 end", "sharing", "read here"),
        ("var x : integer in [x := 1 || pause]; pause || [pause || await §x O] end", "sharing", "written here"),
    ],
)
def test_within_a_module(marked, kind, words):
    assert_one_error(HEAD + marked, kind, words)


@pytest.mark.parametrize(
    ("callee", "caller", "words"),
    [
        ("input Start; halt", "input A; run N [signal A / §Strat]", "did you mean `Start`?"),
        ("input I; halt", "input I; run N [signal I / I, I / §I]", "twice"),
        ("input I; halt", "sensor I : integer; run §N", "pure signal"),
        ("input I : integer; halt", "sensor I : integer; run §N", "given a sensor"),
        ("input I; halt", "return I; run §N", "return signal"),
        ("output O : combine integer with +; halt", "output O : integer; run §N", "a single one"),
        ("constant §K : integer; halt", "constant K = 3 : integer; run N", "[constant K / K]"),
        ("constant §K = 2 : integer; halt", "constant K = 3 : integer; run N", "in another module"),
        ("constant K = 2 : integer; halt", "run N [constant 1 / §K]", "cannot be renamed"),
        ("constant K : integer; halt", "run N [constant §true / K]", "`boolean`"),
        ("constant K : integer; halt", "var x : integer in run N [constant §x / K] end", "variable"),
        ("function F(boolean) : boolean; halt", "run N [function §- / F]", "operator `-`"),
        ("function §F() : float; halt", "function F() : double; run N", "`() : double`"),
        ("procedure P()(); halt", "procedure Q(integer)(); run N [procedure §Q / P]", "`(integer)()`"),
        ("halt", "run N [type float / §integer]", "no type"),
        ("run §M", "run N", "runs itself"),
        ("halt", "run §n", "did you mean `N`?"),
    ],
)
def test_between_modules(callee, caller, words):
    assert_one_error(f"module M: {caller} end module\nmodule N: {callee} end module", "module", words)


def test_a_module_that_runs_twice_is_blamed_once():
    assert_one_error("module N: §loop nothing end end module module M: run N || run N end module", "loop", "module N")


def test_several_errors_come_in_the_order_of_the_text():
    found = errors("output O;\nloop nothing end ||\nemit P;\nemit O(1);\nrun N")
    assert [(error.place.line, error.kind) for error in found] == [(3, "loop"), (4, "name"), (5, "type"), (6, "module")]


def test_errors_are_capped():
    assert len(errors(";".join(f"emit S{n}" for n in range(99)))) == MAX_ERRORS


def test_choosing_the_main_module():
    text = "module First: halt end module module §Second: run Absent end module"
    assert_one_error(text.replace("run Absent", "halt"), "module", "--main")
    text = text.replace("§", "")
    assert linked(text, "First").name == linked(f"main {text}").name == "First"
    with pytest.raises(UsageError, match="did you mean `First`"):
        linked(text, "Frist")


def test_files(tmp_path):
    paths = [tmp_path / "a.strl", tmp_path / "b.strl"]
    paths[0].write_bytes(b"\xef\xbb\xbf% caf\xe9\r\nmodule A:\r\n\trun B\r\nend module")
    with pytest.raises(UsageError, match="cannot read .*b.strl"):
        link_files(paths)
    paths[1].write_text("module B: halt.")
    assert link_files(paths).name == link_files(paths[::-1] * 2).name == "A"
