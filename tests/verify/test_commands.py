"""`verify` and `equiv` as commands: their output, their files, their processes, and the examples' properties."""

import json
import multiprocessing
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from esterel.cli.main import main
from esterel.formal.portfolio import Effort
from esterel.source import Source
from esterel.verify.project import Project
from esterel.verify.properties import Request, verify
from tests.support import COMMAND, EXAMPLES, esterel, require

PROPERTIES = [
    (listing.parent, line)
    for listing in sorted(EXAMPLES.glob("*/verify.txt"))
    for line in listing.read_text().splitlines()
]
ABRO = EXAMPLES / "abro" / "abro.strl"
HARD = """module M: input X : integer; output O;
var x := 1 : integer in loop x := x * 1103515245 + 12345; if x = 0 then emit O end each X end end module"""


@pytest.mark.parametrize(("folder", "line"), PROPERTIES, ids=[f"{f.name} {line.split()[-1]}" for f, line in PROPERTIES])
def test_the_examples_properties(folder, line, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main([*shlex.split(line)[1:], "--timeout", "300"]) == 0
    assert capsys.readouterr().out.count("proved:") > 1


def test_a_counterexample_replays_and_has_a_waveform(tmp_path):
    script, waveform = tmp_path / "bug.esi", tmp_path / "bug.vcd"
    done = esterel("verify", ABRO, "--never", "O", "-o", script, "--vcd", waveform)
    assert done.returncode == 1
    assert done.stdout.startswith("refuted: never O\n  it fails in instant 2 of this script:\n    ;\n    A B;\n")
    assert esterel("run", ABRO, "--engine", "interpreter", stdin=script.read_text()).stdout.endswith("Output: O \n")
    assert " O $end" in waveform.read_text()


def test_each_replay_has_a_new_host_whose_printing_is_dropped(tmp_path):
    require("cc")
    source, host = tmp_path / "m.strl", tmp_path / "host.c"
    source.write_text("""module M: function count() : integer; input A, B; output FIRST, ALSO, SECOND;
    await [A or B]; var n := count() : integer in
    if n = 2 then emit SECOND else present A then emit FIRST else emit ALSO end end end end module""")
    host.write_text('#include <stdio.h>\nint count(void) { static int n; puts("called"); return ++n; }\n')
    asked = ["--never", "FIRST", "--never", "SECOND", "--never", "ALSO", "--no-checks"]
    done = esterel("verify", source, "--host", host, *asked, "--json", "--vcd", tmp_path / "m.vcd")
    verdicts = [result["verdict"] for result in json.loads(done.stdout)["properties"]]
    assert verdicts == ["refuted", "undecided", "refuted"]
    assert "called" not in esterel("testgen", source, "--host", host).stdout


def test_the_main_module_is_the_one_that_is_no_observer(capsys):
    assert (
        main(["verify", str(ABRO), str(ABRO.with_name("observers.strl")), "--observer", "OncePerReset", "--json"]) == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert [(one["kind"], one["verdict"]) for one in report["properties"][:2]] == [("observer", "proved")] * 2


def test_equiv_writes_the_script_that_tells_two_apart(tmp_path):
    (other := tmp_path / "other.strl").write_text(ABRO.read_text().replace("await B", "await immediate B"))
    assert esterel("equiv", ABRO, ABRO).returncode == 0
    assert esterel("equiv", ABRO, other, "-o", tmp_path / "apart.esi").returncode == 1
    assert (tmp_path / "apart.esi").read_text() == "B;\nA;\n"


@pytest.mark.parametrize("command", [["verify", ABRO, "--never", "R"], ["equiv", ABRO, ABRO]])
def test_no_stale_counterexample_outlives_a_proof(tmp_path, command):
    (relation := tmp_path / "no_reset.strl").write_text(
        "module Calm: input R; output BAD; await immediate R; emit BAD end module"
    )
    script, waveform, link = tmp_path / "bug.esi", tmp_path / "bug.vcd", tmp_path / "link.vcd"
    link.symlink_to(waveform)
    assert esterel("verify", ABRO, "--never", "O", "-o", script, "--vcd", link).returncode == 1
    assert script.read_text() and waveform.read_text()
    assuming = [relation, "--assume", "Calm"] if command[0] == "verify" else []
    assert esterel(*command, *assuming, "-o", script, "--vcd", link).returncode == 0
    assert not script.exists() and not waveform.read_text()


def test_a_proof_removes_no_source(tmp_path):
    (other := tmp_path / "other.strl").write_text("% mine")
    assert esterel("equiv", ABRO, ABRO, "-o", other).returncode == 2
    assert other.read_text() == "% mine"


@pytest.mark.parametrize(("fault", "status"), [("exit(0)", 1), ("*(volatile int *)0 = 0", 1), ("pause()", 3)])
@pytest.mark.parametrize("command", ["verify", "equiv", "testgen"])
def test_a_host_that_does_not_return_gives_no_success(tmp_path, command, fault, status):
    require("cc", "gcc")
    text = """module M: function F(integer) : integer; input A : integer; output O;
    every immediate A do if ?A = 2 and F(?A) = 2 then emit O end end end module"""
    (tmp_path / "m.strl").write_text(text)
    (tmp_path / "n.strl").write_text(text.replace("emit O", "nothing"))
    headers = "#include <stdlib.h>\n#include <unistd.h>\n"
    (tmp_path / "host.c").write_text(f"{headers}int F(int x) {{ if (x == 2) {fault}; return x; }}")
    asked = {"verify": ["--never", "O"], "equiv": ["n.strl"], "testgen": []}[command]
    asked += ["--timeout", "10"] if status == 3 else []  # a host that hangs takes it all
    done = esterel(command, "m.strl", *asked, "--host", "host.c", "-o", "out.esi", cwd=tmp_path)
    assert done.returncode == status
    assert re.search(r"the host's code returns.*\n.*\bF\b.*\n +A\(2\);", done.stdout), done.stdout
    if status == 1 and command != "testgen":
        assert (tmp_path / "out.esi").read_text() == "A(2);\n"


def test_integers_of_16_bits(tmp_path):
    text = "module M: input X : integer; output O; every X do if ?X > 0 and ?X < 32000 then {} end end end module"
    (tmp_path / "m.strl").write_text(text.format("if ?X + ?X < 0 then emit O; emit O; assert false end"))
    (tmp_path / "n.strl").write_text(text.format("nothing"))
    for command in ["verify", "m.strl"], ["equiv", "m.strl", "n.strl"]:
        assert [esterel(*command, "--integer-bits", bits, cwd=tmp_path).returncode for bits in (32, 16)] == [0, 1]
    warned = [esterel("check", "m.strl", "--integer-bits", bits, cwd=tmp_path).stderr for bits in (32, 16)]
    assert ["warning[runtime]" in text for text in warned] == [False, True]
    (tmp_path / "m.strl").write_text(text.format("if ?X + ?X < 0 then emit O end"))
    missed = [esterel("testgen", "m.strl", "--integer-bits", bits, cwd=tmp_path).stderr for bits in (32, 16)]
    assert ["unreachable" in text for text in missed] == [True, False]


@pytest.mark.parametrize(("length", "status"), [(8, 1), (18, 0)])
def test_a_literal_that_the_headers_strlen_would_cut(tmp_path, length, status):
    require("cc", "gcc")
    (tmp_path / "m.h").write_text(f"#define STRLEN {length}\n")
    (tmp_path / "m.strl").write_text('module M: output O : string; pause; emit O("longer than eight") end module')
    assert esterel("verify", "m.strl", cwd=tmp_path).returncode == status
    assert ("warning[runtime]" in esterel("check", "m.strl", cwd=tmp_path).stderr) == bool(status)


def test_a_failing_abc_is_reported(tmp_path, monkeypatch):
    (broken := tmp_path / "abc").write_text("#!/bin/sh\necho cannot load the library; exit 7\n")
    broken.chmod(0o755)
    done = esterel("verify", ABRO, "--never", "O", "--engine", "abc", env={"ESTEREL_ABC": str(broken)})
    assert done.returncode == 2 and "cannot load the library" in done.stderr
    monkeypatch.setenv("ESTEREL_ABC", str(broken))
    project = Project([Source("hard.strl", HARD)])
    report = verify(project, Request(never=["O"]), Effort((), ("abc", "control")))
    assert report.verdict == "undecided"
    assert [(one.kind, "cannot load the library" in one.message) for one in report.warnings] == [("engine", True)]


UNGUARDED_SCRIPT = """
import os, signal, sys
for name in ["fork", "nice", "killpg", "setpgid"]: delattr(os, name)
for name in ["pthread_sigmask", "SIGKILL"]: delattr(signal, name)
print("started", flush=True)
from esterel.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def test_workers_are_spawned_where_there_is_no_fork_and_do_not_run_the_callers_script(tmp_path):
    (script := tmp_path / "caller.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, script, "verify", ABRO, "--never", "O", "--engine", "pdr"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("started")) == (1, "", 1)
    assert "refuted: never O" in done.stdout


def test_a_worker_of_the_callers_pool_can_verify():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(main, [["verify", str(ABRO), "--never", "O", "--engine", "bdd"]]) == 1


def test_host_files_confirm_a_run(tmp_path):
    require("cc", "gcc")
    text = (
        "module M: type T; function F(T) : boolean; input X : T; output O; await X; if F(?X) then emit O end end module"
    )
    (tmp_path / "m.strl").write_text(text)
    (tmp_path / "m.h").write_text("typedef int T;")
    (tmp_path / "host.c").write_text(
        "int F(int x) { return 1; } void _T(int *to, int from) { *to = from; }\n"
        "int _check_T(char *text) { return 1; } void _text_to_T(int *to, char *text) { *to = *text; }"
    )
    assert esterel("verify", "m.strl", "--never", "O", cwd=tmp_path).returncode == 3
    assert esterel("verify", "m.strl", "--never", "O", "--host", "host.c", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["--never", "Q"],
        ["--response", "A", "O", "x"],
        ["--timeout", "0"],
        ["--observer", "None"],
        ["--never", "O", "-o", ABRO],
    ],
)
def test_bad_usage(arguments, capsys):
    assert main(["verify", str(ABRO), *map(str, arguments)]) == 2
    assert capsys.readouterr().err.startswith("esterel: error: ")


def members(session):
    """The live processes of a session."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,stat="], capture_output=True, text=True, check=True).stdout
    found = []
    for pid, state in map(str.split, listing.splitlines()):
        try:
            found += [int(pid)] * (os.getsid(int(pid)) == session and state[0] != "Z")
        except ProcessLookupError:
            continue
    return found


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.1)
    return False


@pytest.mark.parametrize(("ending", "status"), [(None, 3), (signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_process_or_file_is_left_behind(tmp_path, ending, status):
    require("ps", "procps")
    (tmp_path / "hard.strl").write_text(HARD)
    (scratch := tmp_path / "scratch").mkdir()
    command = [COMMAND, "verify", "hard.strl", "--never", "O", "--timeout", "200" if ending else "3"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as parent:
        if ending:
            assert eventually(lambda: len(members(parent.pid)) > 6)
            time.sleep(0.5)
            parent.send_signal(ending)
        _, errors = parent.communicate(timeout=120)
    assert (parent.returncode, errors) == (status, b"")
    assert eventually(lambda: not members(parent.pid))
    assert not list(Path(scratch).iterdir())


@pytest.mark.parametrize("engine", ["bdd", "abc", "simulation"])
def test_one_engine_in_a_child_process(engine, capsys):
    if engine == "abc":
        require("berkeley-abc")
    assert main(["verify", str(ABRO), "--never", "O", "--engine", engine, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["properties"][0]["engine"] == engine
