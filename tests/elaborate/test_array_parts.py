"""Rows and slices of arrays, arrays as vectors and as arguments, and the values of codes."""

import pytest

import esterel
from tests.elaborate.support import assert_one_error, trace
from tests.support import esterel as command
from tests.support import require

PAIR = "module Pair: input A[2]; output O : integer; sustain O(bin2u(A)) end module module M: input I[4]; "
CODES = "type E = enum { A = 1, B = 4, C }; input N : integer; output O : E; sustain O(u2enum(?N))"
OF_PAIRS = "function F(integer[2]) : bool; input X : integer[2], C; output O : bool;"


def digits(statements):
    return f"""input N : integer; output O : integer; var a : integer[3] := {{1, 2, 3}}, m : integer[2][3] := 7 in
    {statements}; emit O(a[0] * 100 + a[1] * 10 + a[2]) end"""


# By name: the program, the script and the trace.
REACTIONS = {
    "overlapping slices": (digits("a[1..2] := a[0..1]"), "", "O=112"),
    "computed slice": (digits("a[?N +: 2] := {4, 5}"), "N=1", "O=145"),
    "slice out of range": (digits("a[?N +: 2] := 0"), "N=2", "!range"),
    "rows": (digits("m[1] := {4, 5, 6}; m[0][1..2] := m[1][0..1]; a := m[0]"), "", "O=745"),
    "slices of signals": ("input I[4]; output O[4]; sustain O[0..1] <= I[2..3]", "I[0] I[3] | I[2]", "O[1] | O[0]"),
    "renamed slice": (PAIR + "output O : integer; run Pair [I[1..2] / A] end module", "I[2] I[3]", "O=2"),
    "statuses as bits": ("input I[3]; output O : integer; sustain O(countones(I))", "I[0] I[2] | ", "O=2 | O=0"),
    "bits as statuses": ("input N : unsigned<3>; output O[3]; sustain O <= u2onehot(?N)", "N=2 | N=0", "O[2] | O[0]"),
    "one status for all": ("input A; output O[2]; sustain O <= A", "A | ", "O[0] O[1] |"),
    "a list as the initial value": ("output O : value integer[2] init {4, 5}; halt", "", "O[0]=4 O[1]=5"),
    "a list of vectors": ("output O : value bool[2][2] init {'b01, 'b10}; halt", "", "O[0]=1 O[1]=2"),
    "a concatenation for all": ("output O : value bool[2][2] init {'0, '1}; halt", "", "O[0]=2 O[1]=2"),
    "codes": (CODES, "N=1 | N=4 | N=5 | N=3", "O=1 | O=4 | O=5 | !range"),
}


@pytest.mark.parametrize("name", REACTIONS)
def test_reactions(name):
    text, script, expected = REACTIONS[name]
    assert trace(text, script) == trace(text, script, "circuit") == expected


@pytest.mark.parametrize(
    ("marked", "kind", "words"),
    [
        (f"{OF_PAIRS} await F(§?X)", "type", "must be a variable"),
        (f"{OF_PAIRS} assert F(§?X);", "type", "must be a variable"),
        (f"{OF_PAIRS} emit O(C and F(§?X))", "type", "must be a variable"),
        ("procedure P(in integer[2]); input X : integer[3]; call P(§?X)", "type", "one of 3 elements"),
        ("var a : integer[3] := 0 in §a[a[0] +: 2] := 1 end", "type", "being replaced"),
        (PAIR + "output O : integer; run Pair [§I[3..4] / A] end module", "type", "out of range"),
        ("type E = enum { A = 1, }; output O : E; emit O(§u2enum(0))", "type", "no code"),
        ("type E = enum { A }; input X : E; switch §X case A do halt end", "type", "`?X`"),
        ("type T = struct { ok : bool, }; input X : T; await §X.ok", "type", "`?X.ok`"),
        ("output O : §reg1; halt", "syntax", "not supported"),
    ],
)
def test_errors(marked, kind, words):
    assert_one_error(marked, kind, words)


HOSTED = """module M: type Box;
type Rows = struct { first[2] : integer };
constant Table : integer[2] = {3, 4};
function sum(integer[2]) : integer, boxed(integer) : Box, opened(Box[2]) : integer;
procedure swap(inout integer[2]), rotate(inout Box[2]);
input X : integer[2]; output O : integer, P : integer, Q : integer;
var m : integer[2][2] := {{1, 2}, {3, 4}}, r := {{5, 6}} : Rows, boxes : Box[2] in signal S : Box[2] in
  call swap(m[1]); call swap(r.first);
  emit O(sum(?X) + sum(Table) + sum({m[1][0], r.first[0]}));
  emit { ?S[0] <= boxed(1), ?S[1] <= boxed(2) };
  emit P(opened(?S));
  boxes := ?S; call rotate(boxes); emit Q(opened(boxes))
end end
end module"""
C_HOST = """#include "m.h"
void _Box(Box *to, Box from) { *to = from; }
int sum(int *a) { return 10 * a[0] + a[1]; }
Box boxed(int n) { Box box = {0.5, n}; return box; }
int opened(Box *a) { return 10 * a[0].n + a[1].n; }
void swap(int *a) { int first = a[0]; a[0] = a[1]; a[1] = first; }
void rotate(Box *a) { Box first = a[0]; a[0] = a[1]; a[1] = first; }
"""


@pytest.mark.parametrize("engine", ["interpreter", "c"])
def test_a_c_host_takes_any_array(engine, tmp_path):
    require("cc")
    for name, text in {"m.strl": HOSTED, "m.h": "typedef struct { double pad; int n; } Box;", "host.c": C_HOST}.items():
        (tmp_path / name).write_text(text)
    done = command("run", "m.strl", "--host", "host.c", "--engine", engine, stdin="X[0](1) X[1](2);", cwd=tmp_path)
    assert "O(92) P(12) Q(21)" in done.stdout, done.stderr


def test_a_python_host_takes_any_array():
    host = dict.fromkeys(["swap", "rotate"], lambda a: a[::-1]) | {"sum": lambda a: 10 * a[0] + a[1]}
    host |= {"boxed": lambda n: [n], "opened": lambda a: 10 * a[0][0] + a[1][0]}
    assert esterel.loads(HOSTED).machine(host=host).react(**{"X[0]": 1, "X[1]": 2}) == {"O": 92, "P": 12, "Q": 21}
