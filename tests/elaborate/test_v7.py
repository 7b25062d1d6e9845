"""The forms of docs/v7.md, by their reactions."""

import pytest

from esterel.ir.kernel.data import Role
from tests.elaborate.support import assert_one_error, kernel, linked, trace

COUNTER = """
data Sizes: generic constant N : unsigned = 2; type Count = unsigned<N>; constant Last : unsigned = N - 1; end data
interface Counting: extends Sizes; input Up; output C : Count; end interface
module Counter: extends Counting;
  var c : Count := Last in always if Up then c := mux(c = Last, 0, c + 1) end; emit ?C <= c end always end
end module
"""

REACTIONS = {
    "comments and braces": ("output O, P; // emit P\n { emit O /* ; emit P */ || nothing }", "", "O"),
    "conditional emission": ("input A; output O, V : integer; sustain { O if A, ?V <= 3 if not A }", "A|", "O | V=3"),
    "guarded value": ("input X : integer; output V : integer; sustain ?V <= 6 / ?X if X", "|X=2", "| V=3"),
    "equation": ("input A, B; output O, V : bool; sustain { O <= A and B, V <= A or B }", "A B|", "O V | V=False"),
    "lists are parallel": ("output O, P, Q; emit { O if P, P if Q, Q, }", "", "O P Q"),
    "if in a list": (
        "input A, B; output O, P, Q; sustain { if A then O, P elsif B then P else Q end if }",
        "A|B|",
        "O P | P | Q",
    ),
    "if case": ("input A; output O, P; always if case A do emit O default do emit P end if end", "A|", "O | P"),
    "default after a delay": ("input A; output O; if case A do await A default do emit O end if", "", "O"),
    "status in an index": (
        "input A, T[2]; output O, P; sustain { O if T[mux(A, 1, 0)], P if pre(T[mux(A, 1, 0)]) }",
        "T[0]|T[0] A|T[1] A|A",
        "O | | O | P",
    ),
    "mixed delay": (
        "input Req, Addr : unsigned<[16]>; output O; await Req and (?Addr > 0x00FF); emit O",
        "||Req Addr=255|Addr=256|Req",
        "| | | | O",
    ),
    "mixed weak abortion": (
        "input X : integer; output O, P; weak abort sustain O when X and ?X > 1 do emit P end",
        "|X=1|X=2|",
        "O | O | O P |",
    ),
    "counted with times": ("input A, B; output O; await 2 times A or B; emit O", "|A||B", "| | | O"),
    "xor of statuses": ("input A, B; output O; sustain O if A xor B", "|A|B|A B", "| O | O |"),
    "implication": ("input A, B; output O; sustain O if A => B", "|A|B|A B", "O | | O | O"),
    "exclusion": ("input A, B, C; output O; sustain O if A # B # C", "|A|C|A C|B C", "O | O | O | |"),
    "status in data": (
        "input A; output V : integer; sustain V(mux(A and not pre(A), 5, 7))",
        "A|A|",
        "V=5 | V=7 | V=7",
    ),
    "status under a comparison": ("input A; output O; await mux(A, 5, 7) < 6; emit O", "||A", "| | O"),
    "data first in if": (
        "input A; output O, P; var A := true : bool in emit O if A; present A then emit P end end",
        "",
        "O",
    ),
    "registered output": ("input A; output O : reg; sustain next O if A", "A||A|A|", "| O | | O | O"),
    "registered feedback": (
        "output O; signal S : reg in sustain { next S if not S, O if pre(S) } end",
        "||||",
        "| | O | | O",
    ),
    "registered value": (
        "input A; output C : reg unsigned<4> init 2, V : integer; sustain { next ?C <= trunc(?C + 1) if A, ?V <= ?C }",
        "A|A||",
        "V=2 | C=3 V=3 | C=0 V=0 | V=0",
    ),
    "last next is delivered": ("output O : reg; emit next O", "||", "| O |"),
    "next is lost with its scope": (
        "output O; loop signal S : reg in emit O if S; emit next S; pause end end",
        "||",
        "| |",
    ),
    "next on a plain signal": ("output O, P; emit O; emit next { O, P }; halt", "||", "O | O P |"),
    "next through run": (
        "module N: output O : reg; emit next O end module module M: output P; signal O in run N; await O end; emit P"
        " end module",
        "|",
        "| P",
    ),
    "guarded list": ("input A; output O, P; sustain { O, P } if A", "A|", "O P |"),
    "past of a value input": (
        "input I : value unsigned<9>; output V : integer; pause; sustain V(pre(?I))",
        "I=1|I=2||",
        "| V=1 | V=2 | V=2",
    ),
    "temp": ("input X : temp integer init 9; output V : integer; sustain V(?X)", "|X=1|", "V=9 | V=1 | V=9"),
    "checked sum": (
        "input A; output S : unsigned<5> combine +; sustain { ?S <= 2, ?S <= 2, ?S <= 1 if A }",
        "|A",
        "S=4 | !range",
    ),
    "combined vectors": ("output V : bool[2] combine or; emit { ?V <= 'b01, ?V <= 'b10 }", "", "V=3"),
    "assertion in a header": ("input A; assert Never = not A; output O; sustain O", "||A", "O | O | !assertion"),
    "assertion ends with its module": (
        "module N: input A; assert not A; pause end module module M: input A; run N; halt end module",
        "||A",
        "| |",
    ),
    "assertion as a statement": ("input A; pause; assert Now = A; halt", "|A|", "| |"),
    "assertion in a list": ("input A; sustain { assert (not A) }", "|A", "| !assertion"),
    "observer": ("input A; assert (A) or not pre(A);", "|A|", "| | !assertion"),
    "weak suspension": (
        "input S; output O, P; weak suspend emit O; pause; emit P when immediate S",
        "S||S||",
        "O | O | P | P |",
    ),
    "generic default": (COUNTER, "Up|Up|Up", "C=0 | C=1 | C=0"),
    "generic instances": (
        COUNTER + "main module M: constant K : unsigned = 2; input Up; output A : unsigned<3>, B : unsigned<8>;"
        " run Counter [constant K + 1 / N; signal A / C] || run Counter [constant K * 8 / 2 / N; B / C] end module",
        "|Up",
        "A=2 B=7 | A=0 B=0",
    ),
    "generic capture": (
        COUNTER + "module M: extends Counting [constant 5 / N]; run Counter end module",
        "",
        "C=4",
    ),
    "generic type": (
        "module Id: generic type T; input I : T; output O : T; sustain ?O <= ?I if I end module"
        " module M: input I : bool[4]; output O : bool[4]; run Id [type bool[4] / T] end module",
        "I=9",
        "O=9",
    ),
    "mirror": (COUNTER + "main module M: extends mirror Counting; sustain Up if C end module", "C=1|", "Up |"),
    "narrowing": ("input X : integer; output U : unsigned<10>; sustain ?U <= ?X", "X=9|X=10", "U=9 | !range"),
    "bits assigned": (
        "input I : unsigned<9>; output V : bool[8];"
        " var v : bool[8] in always v[?I] := true; v[0..1] := 'b10; emit V(v) end end",
        "I=7|I=0|I=8",
        "V=130 | V=130 | !range",
    ),
    "array": (
        "input I : integer; output V : integer;"
        " var a : unsigned<9>[4] := 1 in always a[?I] := a[?I] + 2; emit V(a[0] * 10 + a[3]) end end",
        "I=0|I=3|I=3|I=-1",
        "V=31 | V=33 | V=35 | !range",
    ),
    "each dimension is checked": (
        "input I : integer; output V : integer; var a[2][3] : integer := {{1, 2, 3}, {4, 5, 6}} in"
        " sustain V(a[0][?I] + a[1][0]) end",
        "I=2|I=3",
        "V=7 | !range",
    ),
    "array of vectors": (
        "output V : bool[4]; var m : bool[3][4] := 0 in m[2][3] := true; emit V(m[2] or m[0]) end",
        "",
        "V=8",
    ),
    "undefined element": ("output V : integer; var a[2] : integer in a[0] := 1; emit V(a[1]) end", "", "!undefined"),
    "constant table": (
        "constant K : unsigned<99>[3] = {7, 8, 98}; input I : unsigned<4>; output V : integer; sustain V(K[?I])",
        "I=2|I=0|I=3",
        "V=98 | V=7 | !range",
    ),
    "shift register": (
        "input A; output T[3]; for i < 3 dopar sustain T[i] if mux(i = 0, A, pre(T[i - 1])) end for",
        "A|||",
        "T[0] | T[1] | T[2] |",
    ),
    "static branch": (
        "output T[3]; for i in 1..3 dopar if i < 3 and not T[i] then emit T[i - 1] end end",
        "",
        "T[1]",
    ),
    "computed signal indices": (
        "input I : integer, T[3] : integer; output U[3] : integer; sustain ?U[2 - ?I] <= ?T[?I] if T[?I]",
        "I=0 T[0]=5 T[1]=6|I=1 T[0]=5|I=2 T[2]=7|I=3",
        "U[2]=5 | | U[0]=7 | !range",
    ),
    "one element is checked too": ("input I : integer; output T[1]; sustain T[?I]", "I=0|I=1", "T[0] | !range"),
    "await an element": (
        "input T[2], i; output O; var i := 1 : integer in await T[i] end; emit O",
        "|T[0] i|T[1]",
        "| | O",
    ),
    "await a bit": ("input V : unsigned<4>; output O; await ?V[1]; emit O", "|V=1|V=2", "| | O"),
    "count an element": ("input T[2]; output O; await 2 T[1]; emit O", "|T[1]|T[0]|T[1]", "| | | O"),
    "renamed arrays": (
        "module N: input I[2]; output O[2]; sustain { for i < 2 dopar O[1 - i] if I[i] end } end module"
        " module M: input T[2][2]; output P, O[2]; run N [signal T[1] / I, P / O[0]] end module",
        "T[1][0]|T[1][1]|T[0][0]",
        "O[1] | P |",
    ),
    "dopar on elements": (
        "input T[3]; output V : bool[3], S : integer; var v : bool[3], a[3] : integer := 5 in"
        " for i < 3 dopar v[i] := T[i]; a[i] := a[i] + i end; emit { ?V <= v, ?S <= a[2] } end",
        "T[0] T[2]",
        "V=5 S=7",
    ),
    "for in sequence": ("output T[3]; for i in [1..2] do emit T[i]; pause end for", "||", "T[1] | T[2] |"),
    "for shares variables": (
        "output V : integer; var s := 0 : integer in for i < 4 do s := s * 10 + i end; emit V(s) end",
        "",
        "V=123",
    ),
    "for in a list": ("output T[2]; emit { for i < 2 do T[i] if i = 1 or T[i + 1] end for }", "", "T[0] T[1]"),
    "static test after a dynamic one": (
        "input X : integer; output T[2], U[2]; for i < 2 dopar"
        " emit T[i - 1] if ?X > 0 and i > 0; if ?X > 1 or i = 0 else emit U[i - 1] end end",
        "X=1",
        "T[0] U[0]",
    ),
    "static equation": ("input A; output T[2]; for i < 2 dopar emit T[i - 1] <= i > 0 and A end", "A", "T[0]"),
    "size in the spelling of v5": (
        "constant N = 2 : integer; output T[N]; if N > 2 then emit T[2] else emit T[0] end",
        "",
        "T[0]",
    ),
    "destination through mux": (
        "input A, I : unsigned<9>; output O : unsigned<4>; sustain ?O <= mux(A, sat(?I), trunc(?I))",
        "A I=6|",
        "O=3 | O=2",
    ),
    "assertion that compares": (
        "input A; var x := 1 : integer in always assert x = 2 - 1 or A; x := 2 end end",
        "|A|",
        "| | !assertion",
    ),
    "the init of an instance's output": (
        "module N: output C : reg unsigned<8> init 3; sustain next ?C <= ?C + 1 end module"
        " module M: output O : unsigned<8>, P : unsigned<8>, Q : unsigned<8> init 5; signal L : reg unsigned<8> in"
        " sustain ?O <= ?L || run N [L / C] || run N [P / C] || run N [Q / C] end end module",
        "|",
        "O=3 | O=4 P=4 Q=6",
    ),
    "an initial value in v5's spelling stays in its module": (
        "module N: output C := 3 : integer; emit C(pre(?C)) end module module M: output C : integer; run N end module",
        "",
        "!undefined",
    ),
    "a temp input of an instance": (
        "module N: input I : temp integer init 9; output O : integer; sustain ?O <= ?I end module"
        " module M: input I : integer; output O : integer, P : integer; run N || pause; sustain ?P <= ?I end module",
        "I=1|",
        "O=1 | O=9 P=1",
    ),
    "empty dopar": ("output O; for i < 0 dopar halt end; emit O", "", "O"),
}


@pytest.mark.parametrize("name", REACTIONS)
def test_reactions(name):
    text, script, expected = REACTIONS[name]
    assert trace(text, script) == expected


@pytest.mark.parametrize(
    ("marked", "kind", "words"),
    [
        ("output O : reg; emit §O", "type", "emit next"),
        ("input I : value integer; await §I", "type", "no status"),
        ("output O : unsigned<4>; emit O(§4)", "type", "0 to 3"),
        ("output O : unsigned<§0>; halt", "type", "at least 1"),
        ("output O : unsigned<§[65]>; halt", "limit", "64 bits"),
        ("output O : §bool[1025]; halt", "limit", "1,024 bits"),
        ("input X : unsigned<[64]>; await §?X + 1 > 0", "limit", "64 bits"),
        ("input X : unsigned<[64]>, Y : signed<2>; await §?X > ?Y", "limit", "64 bits"),
        ("input V : bool[4]; output O : unsigned; emit O(§?V)", "type", "bin2u"),
        ("input V : bool[4]; await (§?V and 'b1) = 0", "type", "cannot mix"),
        ("input V : bool[4]; await §?V[3..0] = 0", "type", "[0..3]"),
        ("input X : unsigned<8>; await §~(?X + 1) = 0", "type", "trunc"),
        ("output T[4]; emit T[§4]", "type", "0 to 3"),
        ("input T[4]; await §T", "type", "is an array"),
        ("function F() : §integer[4]; halt", "type", "array"),
        ("input I[3]; output O[2]; emit O <= §I", "type", "array of 2"),
        ("var a[2] : integer, b[3] : integer in a := §b end", "type", "integer[3]"),
        ("var a[2] : integer in a := {§a[1], 0} end", "type", "copy"),
        ("var a[2], b[2] : integer in a := b || §b[0] := 1 end", "sharing", "`b`"),
        ("output V : bool[2] combine or; emit ?§V[0] <= true", "type", "combined"),
        ("output V : reg bool[2]; emit ?§V[0] <= true", "type", "emit next"),
        ("output V : bool[2]; emit ?V[§2] <= true", "type", "0 to 1"),
        ("input X : unsigned<[64]>; await trunc<10>(§?X + 1) > 0", "limit", "64 bits"),
        ("input X : unsigned<[64]>; await trunc<[64]>((§?X + 1) / 2) > 0", "limit", "64 bits"),
        ("input X : unsigned<4>; await (§?X and 1) = 0", "type", "`&`"),
        ("var x := 1 : integer in assert §x = x > 0 end", "name", "assert (x = ...)"),
        ("input S; weak suspend halt when S end §suspend", "syntax", "has no `end`"),
        ("§oracle X; halt", "syntax", "not supported"),
        ("for i < 2 §then halt end", "syntax", "an operator, `do` or `dopar`"),
        ("input X : integer; signal T[§?X] in halt end", "type", "compile time"),
        ("generic constant N : unsigned; output T[§N], U[N]; for i < N dopar emit T[i] end", "type", "needs a value"),
        ("var a[2] : integer in for i < 2 dopar §a[0] := i end end", "sharing", "index"),
        ("var a[2] : integer in for i < 2 dopar a[i] := §a[1 - i] end end", "sharing", "`a`"),
        ("var a[2] : integer in for i < 2 dopar pause; §a[i] := 0 end end", "sharing", "`a`"),
        ("var x := 0 : integer in weak abort x := 1; halt when §x > 0 end", "sharing", "weak abortion"),
        ("task T()(); return R; input S; weak suspend exec T()() return R when §S", "type", "task"),
        ("input S; weak suspend halt when §2 S", "syntax", "count"),
        ("input A; await §mux(A, 1, 2) tick", "type", "status"),
        ("var b := true : bool in assert §b = true end", "name", "assert (b = ...)"),
        ("function F() : bool; input A, B; output O; emit O if §A # F() # B", "type", "host function cannot"),
        ("extends §Nowhere; emit O", "module", "cannot find"),
        ("interface I: extends §I; end interface module M: extends I; halt end module", "module", "itself"),
        ("data D: §input A; end data module M: extends D; halt end module", "syntax", "data unit"),
        ("interface I: end interface module M: run §I end module", "module", "extends"),
        (COUNTER + "module M: extends Counting; run Counter [constant 1 / §Last] end module", "module", "generic"),
        ("module N: input T[2]; halt end module module M: input T[3]; run §N end module", "module", "array of 3"),
    ],
)
def test_errors(marked, kind, words):
    assert_one_error(marked, kind, words)


def test_unused_generic_module_is_checked_without_its_sizes():
    library = "module G: generic constant N : unsigned; output T[N]; for i < N dopar emit T[i]; emit {} end end module "
    linked(library.replace("{}", "T[0]") + "main module M: halt end module")
    assert_one_error(library.replace("{}", "§U") + "main module M: halt end module", "name")


def test_value_input_is_a_sensor():
    assert [signal.role for signal in linked("input { A, B } : value bool, C : temp; halt").interface] == [
        Role.SENSOR,
        Role.SENSOR,
        Role.INPUT,
    ]


def test_checks_are_left_out_where_ranges_prove_them():
    text = "input X : unsigned<16>; output O : unsigned<31>; var a[16] : bool := false in emit O({}) if a[?X] end"
    assert "narrow" not in kernel(text.format("?X + ?X"))
    assert "narrow<unsigned<31>>" in kernel(text.format("?X + ?X + 1"))


def test_array_of_variables_is_not_expanded():
    text = "input I : integer; var a[{}] : integer := 0 in a[?I] := a[0] end"
    assert kernel(text.format(4096)).replace("4096", "16") == kernel(text.format(16))


def test_local_register_costs_no_thread():
    assert kernel("output O; signal S : reg in emit next S; await S end") == (
        "signal S_next in emit S_next; abort halt when [pre(S_next)] end abort end signal"
    )


@pytest.mark.parametrize("engine", ["interpreter", "circuit"])
@pytest.mark.parametrize(
    ("claim", "script", "fails_at"),
    [
        ("assume not (A and B)", "A | B | A B", 2),
        ("assert whenever A then B within 0", "A B | B | A", 2),
        ("assert whenever A then B within 2", "A B | A | A | B | A | A | A", 6),
        ("assert whenever A then B within 1 unless C", "A | C | A C | | A | ", 5),
        ("assume Soon = whenever A then B within 2 C", "A C | C | | | C", 4),
        ("assert whenever A eventually B unless C", "A | | ", None),
        ("assume always eventually A", " | | ", None),
    ],
)
def test_claims_over_time(engine, claim, script, fails_at):
    for text in (f"{claim}; halt", f"loop {claim}; pause end"):
        instants = trace(f"input A, B, C; {text}", script, engine).split("|")
        assert next((number for number, each in enumerate(instants) if "!" in each), None) == fails_at


def test_a_claim_over_time_ends_with_its_module():
    text = "module W: input A, B; assert whenever A then B within 1; pause end module"
    text += " module M: input A, B; output O; run W; emit O; halt end module"
    assert trace(text, " | A | ") == trace(text, " | | ")


def test_marks_reach_the_linked_program():
    text = kernel("input A, B; assert Live = whenever A eventually B; assume Fair = always eventually B; halt")
    assert "assert Live = pending" in text and "assume Fair = fair" in text


def test_words_of_claims_are_names_in_v5():
    text = "input whenever, within; output assume : integer; await whenever; emit assume(1); await 2 within"
    assert "assume=1" in trace(text, " | whenever")
