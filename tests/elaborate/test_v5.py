"""Derived statements and `run`, by their kernel terms and their reactions."""

import pytest

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.printer import format_program
from tests.elaborate.support import kernel, linked, trace

EVERYTHING = """
module Part:
  type T; constant N : integer, Seed : T; function F(T, T) : T, G(integer) : integer;
  procedure P(T)(integer); task W(T)(integer);
  input I; output O : combine T with F; sensor S : float; return R;
  var t := Seed : T in
    call P(t)(G(N)); exec W(t)(1) return R do emit O(F(t, t)) end exec;
    if ?S > 1.5f and "a""b" <> "" then await N I end
  end var
.
module Whole:
  type U; function H(U, U) : U; procedure Q(U)(integer); task V(U)(integer);
  input A, B; inputoutput C := -1.0 : double; output O : combine U with H; sensor S(float); return R;
  relation A # B, A => C;
  trap X, Y : integer in
    run One / Part [type U / T; constant -2 / N; function H / F, - / G; procedure Q / P; task V / W; signal A / I]
  ||
    do suspend sustain C(pre(?C)) when immediate pre(not A or B) watching 2 [A and not B] timeout exit Y(1) end
  handle X or Y do repeat ??Y times pause end
  end trap
end module
"""

REACTIONS = {
    "every": ("input A; output O; every 2 A do emit O end", "A|A|A|A|A", "| | O | | O"),
    "every reads its count first": (
        "input A; output O; var n := 1 : integer in every n A do n := 2; emit O end end",
        "|A|A|A|A",
        "| O | O | | O",
    ),
    "each ignores immediate": ("input A; output O; loop emit O each immediate A", "A||A", "O | | O"),
    "upto": ("input A; output O; do nothing upto A; emit O", "A||A", "| | O"),
    "watching": ("input A; output O, P; do sustain O watching A timeout emit P end", "|A", "O | P"),
    "immediate suspension": ("input A; output O; suspend sustain O when immediate A", "A||A|", "| O | | O"),
    "cases in order": (
        "input A, B; output O, P; loop present case A do emit O case B else emit P end each tick",
        "A B|B|",
        "O | | P",
    ),
    "weak abortion by a count": (
        "input A; output O, P; weak abort pause; pause; emit O when 2 A do emit P end",
        "|A|A",
        "| | O P",
    ),
    "weak abortion with cases": (
        "input A, B; output O, P; loop weak abort halt when case 2 A do emit O case B end; emit P end",
        "|A|A B|B",
        "| | O P | P",
    ),
    "an exit beats a weak abortion": (
        "input A; output O; trap T in weak abort pause; exit T when 1 A do emit O end end",
        "|A",
        "|",
    ),
    "a count is read first": (
        "input A; output O; var n := 1 : integer in weak abort n := 3; halt when n A end; emit O",
        "|A",
        "| O",
    ),
    "handlers": (
        "input A; output O, P; loop trap T, U in pause; [exit T || present A then exit U end]"
        " handle T do emit O handle T and not U do emit P end end",
        "|A|",
        "| O | O P",
    ),
    "a trap's value persists": (
        "output V : integer; trap T : combine integer with + in exit T(1) || exit T(2) handle T do sustain V(??T) end",
        "|",
        "V=3 | V=3",
    ),
    "initialisers see the outside": (
        "output V : integer; var x := 1 : integer in var x := 2, y := x : integer in emit V(x * 10 + y) end end",
        "",
        "V=21",
    ),
    "pre pushes not down": ("input A; output O, P; sustain { O if pre(not A), P if not pre(A) }", "|", "P | O P"),
    "counts before brackets": (
        "input A, N : integer; output O; var T := 1 : integer in await T [A]; await 1 + ?N [A or N] end; emit O",
        "N=1|A|A|A",
        "| | | O",
    ),
    "a count that looks like a number": ("input xA; output O; await 0xA; emit O", "|xA", "| O"),
    "swap": (
        "module N: input A; output B; sustain B end module module M: output A, B;"
        " run N [signal A / B, B / A] end module",
        "",
        "A",
    ),
    "tick as an actual": (
        "module N: input I; output O; await I; emit I; emit O end module module M: output O; run N [signal tick / I]"
        " end module",
        "|",
        "| O",
    ),
    "renamed from further out": (
        "module L: constant K : integer; function F(integer, integer) : integer; output O : integer; emit O(F(K, 2)) ."
        " module N: output O : integer; run L ."
        " module M: output O : integer; run N [constant 9 / K; function // F]; pause;"
        " run N [constant 1 / K; function */F] end module",
        "|",
        "O=4 | O=2",
    ),
}


@pytest.mark.parametrize("name", REACTIONS)
def test_reactions(name):
    text, script, expected = REACTIONS[name]
    assert trace(text, script) == expected


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("await tick; [nothing; [emit O]; nothing]", "pause; emit O"),
        ("emit O || nothing || emit O", "emit O; emit O"),
        ("every A do emit O end", "loop abort halt when [A] end abort; emit O end loop"),
        ("every immediate A do emit O end", "loop if A then emit O end if; pause end loop"),
        ("do emit O || halt upto A", "abort [ emit O || halt ] when [A] end abort"),
        ("loop emit O each tick", "loop emit O; pause end loop"),
        ("loop sustain O each A", "loop abort loop emit O; pause end loop when [A] end abort end loop"),
        (
            "trap T, U in exit U handle T do halt end",
            "signal T in trap T in exit T handle if T then halt end if end trap end signal",
        ),
        ("trap T in exit T handle T do halt end", "trap T in exit T handle halt end trap"),
        ("present A and not tick else halt end", "if not tick else halt end if"),
        ("present A or not A else halt end", "if A or not A else halt end if"),
        ("if 1 < 2 then halt end", "if {true} then halt end if"),
        ("weak abort halt when immediate A", "weak abort halt when immediate [A] end abort"),
        ("signal O in emit O end; emit O", "signal O'2 in emit O'2 end signal; emit O"),
    ],
)
def test_kernel_terms_are_lean(text, term):
    assert kernel(f"input A; output O; {text}") == term


def test_host_objects_are_those_that_no_renaming_catches():
    program = linked(EVERYTHING)
    groups = program.types, program.constants, program.functions, program.procedures, program.tasks
    assert [[each.name for each in group] for group in groups] == [["U"], ["Seed"], ["H"], ["Q"], ["V"]]
    assert program.constants[0].type == program.types[0]
    assert "call Q(t)(2)" in format_program(program)


def test_places_know_their_instances():
    program = linked("module L: halt end module module N: run First / L end module module M: run N end module")
    assert isinstance(program.body, k.Halt)
    assert [(each.module, each.label) for each in program.body.place.instances()] == [("L", "First"), ("N", "N")]
    assert [each.module for each in program.instances] == ["N", "L"]


@pytest.mark.parametrize(
    "text",
    [
        "loop repeat 3 times pause end end",
        "loop positive repeat 0 times pause end end",
        "loop present tick then pause end end",
        "loop await immediate [not tick] end",
        "halt; loop nothing end",
        "present [not tick] then loop nothing end end",
        "trap T in halt handle T do loop nothing end end",
        "abort nothing when A do loop nothing end end",
        "abort loop nothing end when immediate tick",
        "trap T in loop exit T end end",
        "loop trap T in exit T handle T do pause end end",
        "var x := 1 : integer in [await x A || await x A]; x := 2 end",
        "var x := 1 : integer in abort x := 2 when x A end",
    ],
)
def test_static_rules_accept(text):
    assert linked(f"input A; {text}").body
