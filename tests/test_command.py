"""The installed command: bad usage, bad files and its outputs."""

import os
import subprocess

import pytest

from tests.support import COMMAND, EXAMPLES, call, esterel

ABRO = EXAMPLES / "abro" / "abro.strl"
TARGETS = {"c": "c", "c-eq": "c", "verilog": "v", "vhdl": "vhd", "blif": "blif", "aiger": "aig"}
DEADLOCK = "module M: input A; output O;\nawait A;\npresent O else emit O end\nend module\n"


def compiled(folder, *arguments, env=None):
    done = esterel("compile", *arguments, "-o", "out", cwd=folder, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return (folder / "out").read_bytes()


@pytest.mark.parametrize("target", TARGETS)
def test_the_default_output_is_named_after_the_source(tmp_path, target):
    assert esterel("compile", ABRO, "-t", target, cwd=tmp_path).returncode == 0
    assert os.listdir(tmp_path) == [f"abro.{TARGETS[target]}"]


@pytest.mark.parametrize("target", TARGETS)
def test_the_same_input_gives_the_same_bytes(tmp_path, target):
    files = sorted(set((EXAMPLES / "lift").glob("*.strl")) - {EXAMPLES / "lift" / "observers.strl"})
    assert len({compiled(tmp_path, *files, "-t", target, env={"PYTHONHASHSEED": seed}) for seed in "12"}) == 1


def test_a_file_as_people_save_it_gives_the_same_code(tmp_path):
    clean = ABRO.read_bytes()
    (tmp_path / "abro.strl").write_bytes(
        b"\xef\xbb\xbf" + clean.replace(b"\n", b" % caf\xe9\r\n").replace(b"  ", b"\t").rstrip()
    )
    assert compiled(tmp_path, "abro.strl") == compiled(tmp_path, ABRO)


@pytest.mark.parametrize("command", ["check", "compile", "run", "stats"])
@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (None, 2, "cannot read f.strl: No such file"),
        (b"", 1, "f.strl:1:1: error[syntax]"),
        (bytes(range(256)), 1, "error[syntax]"),
    ],
)
def test_a_bad_file_gives_one_message(tmp_path, command, content, status, message):
    if content is not None:
        (tmp_path / "f.strl").write_bytes(content)
    done = esterel(command, "f.strl", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("error"), done.stdout) == (status, 1, "")
    assert message in done.stderr


@pytest.mark.parametrize("output", ["f.strl", "./f.strl", "link.c"])
def test_an_input_is_never_overwritten(tmp_path, output):
    (tmp_path / "f.strl").write_bytes(ABRO.read_bytes())
    (tmp_path / "link.c").symlink_to("f.strl")
    done = esterel("compile", "f.strl", "-o", output, cwd=tmp_path)
    assert (done.returncode, (tmp_path / "f.strl").read_bytes()) == (2, ABRO.read_bytes())
    assert "it is an input file" in done.stderr


def test_the_users_header_is_never_overwritten(tmp_path):
    (tmp_path / "f.strl").write_text("module M: type T; input A : T; halt end module")
    (tmp_path / "f.h").write_text("typedef int T;\n")
    done = esterel("compile", "f.strl", "-t", "systemc", "-o", "f.h", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "f.h").read_text()) == (2, "typedef int T;\n")


@pytest.mark.parametrize(
    "options, name",
    [
        ("compile m.strl", "m.c"),
        ("compile m.strl --header -o out.c", "out_interface.h"),
        ("compile m.strl -t verilog --testbench s.esi", "m_tb.v"),
        ("compile m.strl -t vhdl --testbench s.esi", "m_tb.vhd"),
        ("compile m.strl -t vhdl", "m.vhd"),
        ("compile m.strl -t systemc", "m_systemc.h"),
        ("compile m.strl -t blif", "m.blif"),
        ("compile m.strl -t aiger", "m.aig"),
        ("doc m.strl", "m.html"),
    ],
)
def test_a_chosen_name_replaces_only_an_empty_or_a_generated_file(tmp_path, options, name):
    (tmp_path / "m.strl").write_text("module M: input A; output O; await A; emit O end module")
    (tmp_path / "s.esi").write_text("A;")
    (tmp_path / name).write_text("/* Mine. It calls what is compiled by esterel. */")
    done = esterel(*options.split(), cwd=tmp_path)
    assert (done.returncode, name in done.stderr, "Mine" in (tmp_path / name).read_text()) == (2, True, True)
    assert len(list(tmp_path.iterdir())) == 3
    (tmp_path / name).write_text("")
    assert [esterel(*options.split(), cwd=tmp_path).returncode for _ in range(2)] == [0, 0]


def test_a_named_output_replaces_anything_but_a_source(tmp_path):
    for name in ("m.strl", "other.strl", "mine.c"):
        (tmp_path / name).write_text("module M: halt end module")
    (tmp_path / "link.c").symlink_to("other.strl")
    statuses = [
        esterel("compile", "m.strl", "-o", o, cwd=tmp_path).returncode for o in ("other.strl", "link.c", "mine.c")
    ]
    assert (statuses, (tmp_path / "other.strl").read_text()) == ([2, 2, 0], "module M: halt end module")


def test_a_failure_leaves_the_old_output_and_nothing_else(tmp_path):
    (tmp_path / "f.strl").write_text(DEADLOCK)
    (tmp_path / "f.c").write_text("old")
    done = esterel("compile", "f.strl", cwd=tmp_path)
    assert done.returncode == 1 and "f.strl:3:9: error[causality]" in done.stderr
    (tmp_path / "f_interface.h").mkdir()
    assert esterel("compile", ABRO, "--header", "-o", "f.c", cwd=tmp_path).returncode == 2
    assert sorted(os.listdir(tmp_path)) == ["f.c", "f.strl", "f_interface.h"]
    assert (tmp_path / "f.c").read_text() == "old"


@pytest.mark.parametrize("target", ["c", "c-eq"])
def test_an_unproved_program_can_check_causality_at_run_time(tmp_path, target):
    (tmp_path / "f.strl").write_text(DEADLOCK)
    assert esterel("compile", "f.strl", "-I", "-t", target, cwd=tmp_path).returncode == 0
    (tmp_path / "main.c").write_text("""#include <stdio.h>
    #include "f.c"
    void M_O_O(void) {}
    int main(void) { for (int n = 0; n < 3; n++) { if (n != 1) M_I_A(); M(); printf("%d", M_getError()); } }""")
    call("cc", "main.c", cwd=tmp_path)
    assert call(tmp_path / "a.out") == "001"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-t", "blif", "--reentrant"], "--reentrant does not apply to -t blif"),
        (["--clock-gating"], "--clock-gating does not apply to -t c"),
        (["--header", "-o", "-"], "several files"),
        (["-o", f"{ABRO}/f.c"], "cannot write"),
        (["-t", "c-eq", "--cpu", "avr"], "--cpu does not apply to -t c-eq"),
        (["--main", "Other"], "Other"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    done = esterel("compile", ABRO, *arguments, cwd=tmp_path)
    assert (done.returncode, os.listdir(tmp_path)) == (2, [])
    assert message in done.stderr


def test_standard_output(tmp_path):
    assert "int ABRO(void)" in esterel("compile", ABRO, "-o", "-", cwd=tmp_path).stdout
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [("-o - >/dev/full", 2, "esterel: error: standard output: No space left on device\n"), (">&-", 0, "")],
)
def test_a_standard_output_that_takes_nothing(tmp_path, ending, status, message):
    shell = ["sh", "-c", f'"$0" compile "$1" {ending}', COMMAND, ABRO]
    done = subprocess.run(shell, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, message)


@pytest.mark.parametrize("target", ["c", "blif"])
def test_a_long_sequence_and_deep_nesting_compile(tmp_path, target):
    long = "; ".join(["emit O", "emit O", "emit O", "emit O", "pause"] * 10_000)
    deep = "abort trap T in [ pause ||" * 334 + " emit O " + "] end when A" * 334
    (tmp_path / "f.strl").write_text(f"module M: input A; output O; {long} || {deep} end module")
    assert compiled(tmp_path, "f.strl", "-t", target, "-O", "0")
