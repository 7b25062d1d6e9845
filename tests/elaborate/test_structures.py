"""Enumerations, structures, wide vectors, ports and parameter modes, as a user meets them."""

import random

import pytest

import esterel
from esterel.passes.rtl.ports import HardwareOptions
from tests.backends.hdl.simulators import compile_design
from tests.elaborate.support import assert_one_error, linked, trace
from tests.support import esterel as command
from tests.support import require

TYPES = """type Phase = enum { Idle, Busy = 4, Done };
type Point = struct { x : signed<[5]>, ok : bool };
type Path = struct { phase : Phase, corners[2] : Point };
"""
MOVER = f"""module Mover: {TYPES}
function flip(Point) : Point;
procedure step(in integer, inout Path, out integer[2]);
input Go : Path; output Now : value Phase, Where : Path, Sum : integer;
every immediate Go do
  var path := ?Go : Path, pair : integer[2] in
    path.corners[1] := flip(path.corners[0]);
    call step(2, path, pair);
    emit {{ ?Where <= path, ?Sum <= pair[0] + pair[1] }};
    switch path.phase case Idle do nothing case Busy, Done do emit ?Now <= path.phase end
  end
end
end module"""
PYTHON_HOST = {
    "flip": lambda point: {"x": -point["x"], "ok": not point["ok"]},
    "step": lambda by, path, _: (path | {"phase": "Done"}, (by, path["corners"][0]["x"])),
}
C_HOST = """#include "mover_interface.h"
Point flip(Point p) { p.x = -p.x; p.ok = !p.ok; return p; }
void step(int by, Path *path, int *pair) { path->phase = Phase_Done; pair[0] = by; pair[1] = path->corners[0].x; }
"""
GIVEN = {"phase": "Idle", "corners": ({"x": 3, "ok": True}, (0, False))}
MOVED = {"phase": "Done", "corners": ({"x": 3, "ok": True}, {"x": -3, "ok": False})}


@pytest.mark.parametrize("engine", ["interpreter", "circuit", "c"])
def test_python_sees_names_and_dictionaries(engine):
    require("cc")
    machine = esterel.loads(MOVER).machine(engine, host=PYTHON_HOST)
    assert machine.react() == {"Now": "Idle"}
    assert machine.react(Go=GIVEN) == {"Now": "Done", "Where": MOVED, "Sum": 5}
    assert machine.react() == {"Now": "Done"}
    with pytest.raises(ValueError, match="field phase that is not one of Idle, Busy, Done"):
        machine.react(Go=GIVEN | {"phase": "Gone"})


@pytest.mark.parametrize("engine", ["interpreter", "c"])
def test_scripts_and_a_c_host_see_names(engine, tmp_path):
    require("cc")
    (tmp_path / "mover.strl").write_text(MOVER)
    assert command("compile", "mover.strl", "--header", cwd=tmp_path).returncode == 0
    script, run = (
        "Go({Idle, {{x: 3, ok: true}, {0, false}}});",
        ("run", "mover.strl", "--host", "host.c", "--engine", engine),
    )
    (tmp_path / "host.c").write_text(C_HOST)
    done = command(*run, stdin=script, cwd=tmp_path)
    assert "Now(Done) Where({phase: Done, corners: {{x: 3, ok: true}, {x: -3, ok: false}}}) Sum(5)" in done.stdout
    (tmp_path / "host.c").write_text(C_HOST.replace("Phase_Done", "3"))
    assert "out of range" in command(*run, stdin=script, cwd=tmp_path).stderr


def test_a_proof_knows_the_values_of_each_field():
    claims = "assert Known = not Go or ?Go.phase = Idle or enum2u(?Go.phase) >= 4;"
    claims += "assert Wrong = not Go or ?Go.corners[1].x < 15;"
    report = esterel.loads(f"module M: {TYPES} input Go : Path; {claims} end module").verify()
    assert "proved: assert Known" in str(report) and "refuted: assert Wrong" in str(report)
    assert "{x: 15, ok: " in str(report)


@pytest.mark.parametrize(
    ("text", "script", "expected"),
    [
        ("input N : unsigned<8>; output G : bool[3]; sustain ?G <= u2gray(?N)", "N=5 | N=7", "G=7 | G=4"),
        ("input V : bool[3]; output N : integer; sustain ?N <= gray2u(?V)", "V=7 | V=4", "N=5 | N=7"),
        ("input N : unsigned<4>; output V : bool[4]; sustain ?V <= reverse(u2onehot(?N))", "N=0 | N=2", "V=8 | V=2"),
        ("input V : bool[5]; output N : integer; sustain ?N <= onehot2u(?V) + 10 * countones(?V)", "V=16", "N=14"),
        (
            "input V : bool[2]; output A, B, C; sustain { A if and(?V), B if or(?V), C if xor(?V) }",
            "V=3 | V=1",
            "A B | B C",
        ),
        ("input I : unsigned<5>; output V : bool[4]; sustain ?V <= 'xA5[?I +: 4]", "I=0 | I=4", "V=5 | V=10"),
        ("output O : integer; for i < 2 dodown emit ?O <= i; pause end", " | ", "O=1 | O=0"),
        ("input A; output O; signal S : reg in sustain { next S if A, O if next(S) } end", "A | ", "O | "),
    ],
)
def test_small_forms(text, script, expected):
    assert trace(text, script).split() == expected.split()


def test_wide_vectors_in_c_agree_with_python():
    require("cc")
    text = """module M: input A : bool[130], B : bool[130], N : unsigned<200>; output X : bool[130], Y : bool[200], Z;
    sustain { ?X <= ((?A << ?N) xor not (?B >> ?N)), ?Y <= ?A @ ?B[60..129], Z if ?A = ?B } end module"""
    machine, rng, ones = esterel.loads(text).machine("c"), random.Random(0), (1 << 130) - 1
    for n in range(200):
        a = rng.getrandbits(130)
        b = a ^ (n % 2 << n % 130)
        wanted = {"X": (a << n ^ ~(b >> n)) & ones, "Y": a | b >> 60 << 130} | ({"Z": True} if a == b else {})
        assert machine.react(A=a, B=b, N=n) == wanted


LINK = """interface Link: input Ask; output Answer : integer; end interface
module Server: generic constant K : integer; port P : Link; output Spare;
sustain { ?P.Answer <= K if P.Ask, Spare } end module
"""


def test_ports_are_renamed_whole():
    body = "for i < 2 dopar run Server [constant i + 1 / K; Bus[i] / P, / Spare] end || sustain Any if or(Bus.Ask)"
    machine = esterel.loads(f"{LINK} module M: port Bus[2] : Link; output Any; {body} end module").machine(
        "interpreter"
    )
    assert machine.react({"Bus[1].Ask": True}) == {"Bus[1].Answer": 2, "Any": True}


@pytest.mark.parametrize(
    ("marked", "kind", "words"),
    [
        (TYPES + "output O : Phase; emit ?O <= §Bsy", "name", "did you mean `Busy`"),
        (TYPES + "input P : Point; await ?P.§y > 0", "name", "no field `y`"),
        (TYPES + "output P : Point; emit ?P <= §{x: 1}", "type", "lacks `ok`"),
        (TYPES + "input P : Phase; switch ?P case Idle do halt case §Idle do halt end", "type", "two cases"),
        ("type T = enum { A = 1, §B = 1 }; halt", "type", "code of `A`"),
        ("type T = struct { §s : string }; halt", "type", "cannot hold"),
        ("output O : value integer; await §O", "type", "no status"),
        ("finalize halt with §pause end", "type", "no time"),
        (LINK + "module M: port Q : Link; await §Q end module", "type", "is a port"),
    ],
)
def test_errors(marked, kind, words):
    assert_one_error(marked if "Server" not in marked else marked.replace("module M", "main module M"), kind, words)


@pytest.mark.parametrize("target", ["verilog", "vhdl"])
def test_hardware_names_the_values_inside_a_structure(target):
    text = f"""{TYPES} input A, B; output Where : value Path;
    var path := {{Done, {{{{1, true}}, {{2, false}}}}}} : Path in
      always if A then path.phase := Busy elsif B then path.phase := Idle end; emit Where(path) end
    end"""
    design = compile_design(linked(text), target, HardwareOptions()).text
    assert all(design.count(f"Path_phase_{name}") > 1 for name in ("Done", "Busy", "Idle_mask")), design
