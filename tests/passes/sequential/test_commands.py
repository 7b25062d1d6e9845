"""`esterel stats`, progress and interrupts."""

import io
import json
import os
import pty
import signal
import subprocess
import time

import pytest

from esterel.passes.sequential.recipes import RECIPES
from esterel.passes.sequential.states import count_states
from esterel.support import progress
from esterel.support.progress import ERASE_LINE, Progress
from tests.logic.test_abc import script
from tests.passes.sequential.support import plain
from tests.support import COMMAND, EXAMPLES, esterel

ABRO = EXAMPLES / "abro" / "abro.strl"


def test_stats_as_json():
    report = json.loads(esterel("stats", ABRO, "--json", "-O", "area", "--verify-passes").stdout)
    assert report["reachable_states"] == 5  # at the start, waiting for A, B or both, and done
    assert [row["name"] for row in report["passes"]] == ["translation", *[p.name for p in RECIPES["area"].passes]]
    assert report["registers"] == report["passes"][-1]["registers"] < report["passes"][0]["registers"]
    assert report["gates"] > 0 and report["levels"] > 0


def test_stats_as_a_table():
    lines = esterel("stats", ABRO, "-O", "0").stdout.splitlines()
    assert lines[2].split() == ["after", "registers", "gates", "literals", "levels"]
    assert lines[3].split()[:2] == ["translation", "4"]
    assert lines[4:] == ["", "reachable states: 5"]


def test_stats_counts_the_states_before_and_after_merging(tmp_path):
    source = tmp_path / "twins.strl"
    source.write_text(
        "module M: input A, B; output O; loop present B then await A else await A end; emit O end end module"
    )
    report = json.loads(esterel("stats", source, "--json").stdout)
    assert (report["translated_states"], report["reachable_states"]) == (3, 2)


def test_states_are_counted_under_the_relations():
    text = "module M: input A, B; output O; {} [await A || await B]; await A; emit O end module"
    assert count_states(plain(text.format(""))) == (6, True)
    assert count_states(plain(text.format("relation A => B, B => A;"))) == (4, True)


def test_a_count_that_runs_out_of_budget_says_so():
    circuit = plain(f"module M: input A; output O; {'await A; ' * 100} emit O end module")
    states, is_complete = count_states(circuit, work=400_000)
    assert not is_complete and 1 <= states < 102
    assert count_states(circuit) == (102, True)


def test_progress_is_shown_on_a_terminal_and_erased(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    reader, writer = pty.openpty()
    with open(writer, "w") as terminal, open(reader, "rb", buffering=0) as screen:
        with Progress("working", terminal) as line:
            line.show("3 registers")
        shown = b""
        while shown.count(ERASE_LINE.encode()) < 2:
            shown += screen.read(1000)
    assert shown.decode().startswith(f"{ERASE_LINE}working (") and shown.decode().endswith(f"3 registers{ERASE_LINE}")


def test_progress_is_silent_elsewhere(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    stream = io.StringIO()
    with Progress("working", stream) as line:
        line.show("3 registers")
    assert stream.getvalue() == ""


def test_an_interrupt_ends_abc_too_and_leaves_nothing(tmp_path):
    marker, scratch = tmp_path / "pid", tmp_path / "scratch"
    scratch.mkdir()
    slow_abc = script(tmp_path / "abc", f'echo $$ > "{marker}.new"; mv "{marker}.new" "{marker}"; exec sleep 600')
    running = subprocess.Popen(
        [COMMAND, "compile", EXAMPLES / "wristwatch" / "wristwatch.strl", "-t", "blif", "-O", "area"],
        cwd=scratch,
        env=os.environ | {"ESTEREL_ABC": slow_abc, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not marker.exists():
        assert running.poll() is None
        time.sleep(0.05)
    running.send_signal(signal.SIGINT)
    assert running.communicate(timeout=60) == (None, b"") and running.returncode == 130
    assert not list(scratch.iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)
