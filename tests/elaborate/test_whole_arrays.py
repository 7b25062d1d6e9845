"""Arrays that are used as a whole, vectors that are emitted bit by bit, and arithmetic that wraps at 64 bits.

The random programs have none of these, so each case runs on every engine and in hardware.
"""

import pytest

from esterel.simulate.engine import ENGINES
from tests.backends.hdl.support import TARGETS, assert_agrees
from tests.elaborate.support import module, trace
from tests.support import require

TOP = (1 << 64) - 1

CASES = {
    "statuses in a branch that is not chosen": (
        """input A, I : integer; output V : integer, W : integer, O, P;
        signal T[2] in sustain {
          T[1] if A,
          ?V <= mux(?I = 0, 3, mux(A and 10 / ?I > 1, 1, 2)),
          ?W <= mux(?I < 2, mux(T[?I], 1, 2), 3),
          O if mux(?I >= 2, true, T[?I]),
          P if (?I < 2 and T[?I]) xor (?I >= 2 or T[?I - ?I])
        } end""",
        "A I=0|A I=1|I=1|A I=9|A I=-1",
        "V=3 W=2 | V=1 W=1 O P | V=2 W=2 | V=2 W=3 O P | !range",
    ),
    "a status that is read twice in a branch that is not chosen": (
        """input A, I : integer; output O, P;
        signal T[2] in sustain {
          T[1] if A,
          O if min(mux(?I < 2, mux(T[?I], 0, 1), 2), 5) = 0,
          P if (A and ?I < 2 and T[?I]) xor (?I >= 2 or not T[?I])
        } end""",
        "A I=0|A I=1|I=1|A I=9|I=9",
        "P | O P | P | P | P",
    ),
    "tables of constants": (
        f"""constant Small : signed<8>[2][3] = {{{{0, -8, 7}}, {{3, 2, -1}}}},
          Large : unsigned<[64]>[4] = {{1, {TOP}, 0, 9}}, Odd : bool[4][1] = {{0, 1, 0, 1}};
        input I : unsigned<4>; output S : signed<8>, L : unsigned<[64]>, O;
        every immediate I do emit {{ ?S <= Small[1][?I] + Small[?I / 2][?I], ?L <= Large[?I], O if Odd[?I][0] }} end""",
        "I=0|I=1|I=2|I=3",
        f"S=3 L=1 | S=-6 L={TOP} O | S=-2 L=0 | !range",
    ),
    "a vector that is filled": (
        "output V : bool[4], W : bool[4] init '1;"
        "var v : bool[4] := false in v[1] := '1; emit {?V <= v, ?W <= pre(?W)} end",
        "",
        "V=2 W=15",
    ),
    "copies of a variable": (
        """input I : unsigned<3>, Save, Restore; output V : integer;
        var a[3] : integer := 1, b[3] : integer := 7 in
          always
            if I then a[?I] := a[?I] + 1 end; if Save then b := a end; if Restore then a := b end;
            var c[3] : integer := a in c[0] := b[0]; emit V(c[0] * 100 + c[1] * 10 + c[2]) end
          end
        end""",
        "I=1|I=0 Save|I=2|Restore",
        "V=721 | V=221 | V=222 | V=221",
    ),
    "swap": (
        """input I : unsigned<2>; output V : integer;
        var a[2] : integer := {1, 2}, b[2] : integer := {3, 4} in
          always var t[2] : integer in t := a; a := b; b := t end; emit V(a[?I]) if I end
        end""",
        "I=0|I=1|I=1",
        "V=3 | V=2 | V=4",
    ),
    "copy of an undefined element": (
        """input A, B; output V : integer; var a[2], b[2] : integer in
          a[0] := 1; emit V(0); await A; if B then a[1] := 2 end; b := a; emit V(b[0])
        end""",
        "|A",
        "V=0 | !undefined",
    ),
    "from and to other arrays": (
        """constant K : integer[2] = {4, 5}; input I[2] : integer init 0, A; output O : integer[2];
        var a : integer[2] := K in loop emit ?O <= a + 1; pause; if A then a := ?I else a := {8, 9} end end end""",
        "|A I[1]=2|",
        "O[0]=5 O[1]=6 | O[0]=1 O[1]=3 | O[0]=9 O[1]=10",
    ),
    "pure arrays": (
        "input I[2], A; output O[2], P[2][2]; sustain { O <= I and not pre(I), P[1] if A }",
        "I[0]|I[0] I[1] A",
        "O[0] | O[1] P[1][0] P[1][1]",
    ),
    "signal that carries an array": (
        """input I : unsigned<2>; output V : integer, Now, Not; signal M : reg integer[2] init 3 in
          sustain { next ?M[?I] <= ?M[?I] + 1 if I, ?V <= ?M[0] * 10 + ?M[1], Now if M, Not if pre(not M) }
        end""",
        "I=1||I=0|",
        "V=33 | V=34 Now Not | V=34 | V=44 Now Not",
    ),
    "bits of a signal": (
        """input A, B, I : unsigned<2>; output V : bool[4];
        sustain { ?V[?I] <= A if I, ?V[2..3] <= A @ true if B }""",
        "I=1 A||B|I=1 B",
        "V=2 | | V=10 | V=8",
    ),
    "bits of a next value": (
        """input A, B; output R : reg bool[2] init 2, V : bool[2], T : temp bool[2] init 2;
        sustain { next { ?R[0] <= true, ?V[0] <= true } if A, ?V <= 2 if B, ?T[0] <= true if A, ?T <= 0 if B }""",
        "B|A|",
        "V=2 T=0 | T=3 | R=3 V=3",
    ),
    "bits of each incarnation": (
        """output O : bool[2]; loop signal S[2] : bool[2] in
          emit ?S[1][0] <= true; emit O(?S[1]); pause; pause; emit ?S[1][1] <= true
        end end""",
        "||",
        "O=1 | | O=1",
    ),
    "a bit emitted twice": (
        "input A; output V : bool[2]; sustain { ?V[0] <= true, ?V[0..1] <= 0 if A }",
        "|A",
        "V=1 | !emitted-twice",
    ),
    "low bits": (
        """input U : unsigned<[64]> init 0, S : signed<[64]> init 0;
        output A : unsigned<[64]>, B : unsigned<[64]>, C : signed<[64]>, D : unsigned<[8]>, Zero;
        sustain {
          ?A <= trunc<[64]>(?U + 1), ?B <= trunc(?U * 3 - 1), ?C <= trunc(?S + ?U * 2), ?D <= trunc(?U * ?S),
          Zero if trunc<[64]>(?U + 1) = 0
        }""",
        f"U={TOP} S={-(1 << 63)}|U=0|U=5 S=-1",
        f"A=0 B={TOP - 3} C={(1 << 63) - 2} D=0 Zero | A=1 B={TOP} C={-(1 << 63)} D=0 | A=6 B=14 C=9 D=251",
    ),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CASES)
def test_reactions(name, engine):
    require("cc", "gcc")
    text, script, expected = CASES[name]
    assert trace(text, script, engine) == expected


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_hardware(name, target):
    assert_agrees(module(CASES[name][0]), target, error_port=True)
