"""`check`: causality that hangs on data, warnings of errors, and the user's header."""

import subprocess
import sys

import pytest

from tests.support import esterel, require

GUARDED = """module M: input X : integer; output A, B; {}
every X do
  if {} then present A then emit B end end
||
  if {} then present B then emit A end end
||
  if ?X = 1 then emit A end
end end module"""


@pytest.fixture
def source(tmp_path):
    def write(text):
        (tmp_path / "m.strl").write_text(text)
        return tmp_path / "m.strl"

    return write


def test_every_command_accepts_what_data_make_constructive(source):
    require("cc", "gcc")
    path = source(GUARDED.format("", "?X > 0", "?X <= 0"))
    for command in (["check"], ["compile", "-o", "-"], ["compile", "-t", "verilog", "-o", "-"]):
        done = esterel(*command, path)
        assert (done.returncode, done.stderr) == (0, "")
    done = esterel("run", path, stdin=";X(1);X(2);")
    assert (done.stdout.count("--- Output: A B"), done.stderr) == (1, "")


def test_a_deadlock_comes_with_real_values(source):
    path = source(GUARDED.format("", "?X >= 48611", "?X <= 48611"))
    done = esterel("check", path)
    assert done.returncode == 1
    assert "error[causality]: the program is not constructive" in done.stderr
    assert "X(48611);" in done.stderr
    assert "Causality error" in esterel("run", path, "--engine", "interpreter", stdin=";X(48611);").stderr


def test_a_deadlock_behind_a_long_timer_is_found(source):
    require("cc", "gcc")
    done = esterel(
        "check", source("module M: input MS; output A; await 20000 MS; present A else emit A end end module")
    )
    assert done.returncode == 1
    assert "in instant 20001 of this script" in done.stderr


def test_a_cycle_that_hangs_on_the_host_stays_undecided(source):
    done = esterel("check", source(GUARDED.format("function F(integer) : boolean;", "F(?X)", "not F(?X)")))
    assert done.returncode == 3
    assert "depends on function F" in done.stderr


def test_only_errors_that_are_shown_to_happen_are_warned_of(source):
    text = """module M: function F() : integer; input X : integer; output P : integer, Q : integer;
    every X do if ?X <> 0 then emit P(1 / ?X) end;
      emit Q(1 / (?X - 77)) end || await 9 X; if 1 / F() = 0 then halt end end module"""
    done = esterel("check", source(text))
    assert done.returncode == 0
    assert done.stderr.count("warning[") == 1
    assert "m.strl:3:" in done.stderr
    assert "X(77);" in done.stderr


def test_a_program_that_cannot_fail_loads_no_solver(source):
    path = source("module M: input X : integer; output V : integer; every X do emit V(?X / 2) end end module")
    script = f"import sys; from esterel.cli.main import main; main(['check', {str(path)!r}]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "esterel.verify.check" in loaded
    assert not {"pysat", "dd", "cffi", "esterel.formal.product"}.intersection(loaded)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (None, ""),
        ("typedef int boolean; typedef struct { int x; } T, U;", ""),
        ("typedef int T;", "does not define the type `U`"),
        ("struct opaque; typedef struct opaque T;", "does not define the types `T` and `U`"),
        ("typedef int T, U oops", "m.h does not compile"),
    ],
)
def test_the_header(source, header, message):
    require("cc", "gcc")
    path = source("module M: type T, U; input X : T; halt end module")
    if header:
        path.with_suffix(".h").write_text(header)
    done = esterel("check", path)
    assert (done.returncode, done.stderr.count("error[")) == (bool(message), bool(message))
    assert message in done.stderr
    assert not message or esterel("check", path, env={"CC": "no-such-compiler"}).returncode == 0
