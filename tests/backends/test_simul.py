"""The simulator of `-simul` reads and shows enumerations, structures, arrays, ports and wide vectors as `run` does."""

import subprocess

import pytest

from tests.backends.c.support import CC, COMPILERS, STRICT
from tests.support import call, esterel, require

SOURCE = """interface Link: input Ask : bool[70]; output Answer : bool[70]; end interface
module M:
type Phase = enum { Idle, Busy = 300 };
type Point = struct { x : signed<[5]>, ok : bool, int : integer };
type Path = struct { phase : Phase, corners[2] : Point, grid[2][2] : bool, big : bool[128], f : float, d : double };
function later(Point, Point) : Point;
task Walk(Point, integer[2])(Path);
input P : Point, Q : Path, Any : combine bool[65] with |, Last : combine Point with later, Go; return Back;
output OP : Point, OQ : Path, OAny : bool[65], Second;
port Side[2] : Link;
  sustain { ?OP <= ?P if P, ?OQ <= ?Q if Q, ?OAny <= ?Any if Any, ?Side[1].Answer <= ?Side[1].Ask if Side[1].Ask }
||
  every Last do emit OP(?Last) end
||
  var p := {1, true, 2} : Point, pair : integer[2] := 0 in
    await Go; exec Walk(p, pair)(?Q) return Back; emit OP(p); emit Second if pair[1] = 7
  end
end module"""
HEADER = "#define later(a, b) (b)\n"
PATH = "{Busy, {{-16, true, 1}, {ok: false, 15, -7}}, {{true, false}, {false, true}}, %s, 1.5, -inf}"
ACCEPTED = [
    *("P({x: -3, ok: true, int: -2147483648})", "P = { int: 1 , 2,false }", 'P("{1, true, 0x10}")'),
    *(f"Q({PATH % number})" for number in (0, 2**128 - 1, hex(2**64), 10**30)),
    *(
        f"Any(1) Any({2**64}) Any(0b110)",
        "Any(-0)",
        f"Side[1].Ask({2**70 - 1})",
        "Last({1, true, 1}) Last({2, true, 2})",
    ),
    *("2 * { P({1, true, 1}); }", "Go", "Back return({3, false, 4}, {6, 7})"),
]
REFUSED = [
    *("P({1, true})", "P({1, true, 1, 1})", "P({16, true, 1})", "P({x: 1, x: 1, 1})", "P({y: 1, true, 1})", "P(1 )"),
    *("P({1 true 1})", "P({1, true, 1,})", 'P("{1, true, 1} 1")', "P({{1}, true, 1})", "P({: 1, true, 1})"),
    *(f"Q({PATH % 2**128})", f"Q({PATH.replace('Busy', 'Gone') % 0})", f"Any({2**65})", "Any(-1)", "Any({1})"),
    *("Back return({3, false, 4}, {6})", "Back return({3, false, 4}, {6, 7, 8})"),
]


def errors(text):
    return [line for line in text.splitlines() if line.startswith("***")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    require("cc")
    folder = tmp_path_factory.mktemp("simul")
    (folder / "m.strl").write_text(SOURCE)
    (folder / "m.h").write_text(HEADER)
    (folder / "host.c").write_text('#include "m.h"\nint unused;\n')
    done = esterel("-simul", "m.strl", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_it_prints_what_run_does(folder):
    script = "".join(f"{command}{';' * (command[0] != '2')}\n" for command in REFUSED + ACCEPTED)
    expected = esterel("run", "m.strl", "--engine", "interpreter", "--host", "host.c", stdin=script, cwd=folder)
    call(*CC, *STRICT, "-fsanitize=undefined", "-fno-sanitize-recover", "m.c", cwd=folder)
    done = subprocess.run([folder / "a.out"], input=script, capture_output=True, text=True, check=True)
    assert done.stdout == expected.stdout
    assert f"OAny({2**64 + 7})" in done.stdout and "OP({x: 3, ok: false, int: 4}) Second" in done.stdout
    assert errors(done.stderr) == errors(expected.stderr) and len(errors(done.stderr)) == len(REFUSED)


@pytest.mark.parametrize("compiler", ["clang", "g++"])
def test_it_is_clean(folder, compiler):
    require(COMPILERS[compiler][0])
    call(*COMPILERS[compiler], *STRICT, "-fsyntax-only", "m.c", cwd=folder)
