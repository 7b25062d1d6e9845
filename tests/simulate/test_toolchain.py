"""How the C compiler is found and called, and what its cache must notice."""

import os
import re
import shutil
import stat
import subprocess
import sys
import time

import pytest

import esterel
from esterel import toolchain
from tests import support
from tests.simulate.programs import ABRO, DIVIDE, outputs
from tests.support import call

CALLS_F = "module M: function F() : integer; output X : integer; sustain X(F()) end module"


@pytest.fixture
def cache(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    return folder / "cache" / "esterel"


def result(*host):
    return esterel.loads(CALLS_F).machine("interpreter", host=list(host)).react()["X"]


def test_the_cache_follows_included_files_and_flags(folder, cache, monkeypatch):
    (folder / "host.c").write_text('#include "n.h"\nint F(void) { return N; }')
    seen, entries = [], []
    for definition, flags in [("1", ""), ("1", ""), ("2", ""), ("M", "-DM=3"), ("M", "-DM=4")]:
        (folder / "n.h").write_text(f"#define N {definition}")
        monkeypatch.setenv("CFLAGS", flags)
        seen.append(result("host.c"))
        entries.append({path: path.stat().st_ino for path in cache.iterdir() if path.suffix != ".i"})
    assert seen == [1, 1, 2, 3, 4]
    assert entries[0] == entries[1] != entries[2]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "steps, host, ldflags",
    [
        (["cc -fPIC -c g.c"], "g.o", ""),
        (["cc -fPIC -c g.c"], "", "g.o"),
        (["cc -fPIC -c g.c", "ar rcs libg.a g.o"], "", "-L. -lg"),
        (["cc -fPIC -c g.c", "ar rcsT libg.a g.o"], "libg.a", ""),
        (["cc -fPIC -shared g.c -o libg.so"], "libg.so", ""),
        (["cc -fPIC -shared g.c -o libg.so"], "", "-L . -lg"),
        (["cc -fPIC -shared -Wl,-soname,libg.so.1 g.c -o libg.so.1"], "libg.so.1", ""),
        (["cc -fPIC -S g.c"], "g.s", ""),
        (["cc -fPIC -S g.c"], "outer.s", ""),
    ],
)
def test_what_is_rebuilt_is_seen(folder, monkeypatch, steps, host, ldflags):
    monkeypatch.setenv("LDFLAGS", ldflags)
    (folder / "host.c").write_text("int G(void); int F(void) { return G(); }")
    (folder / "outer.s").write_text('.include "g.s"\n')
    for number in (1, 2):
        (folder / "g.c").write_text(f"int G(void) {{ return {number}; }}")
        for step in steps:
            call(*step.split())
        assert result("host.c", *host.split()) == number


def test_a_changed_header_is_seen(command, engine):
    for number in (1, 2):
        header = f"#define F() {number}"
        done = command(f"run m.strl --engine {engine} --script s.esi", m_strl=CALLS_F, m_h=header, s_esi=";")
        assert outputs(done.out) == [f"X({number}) "]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 4], lambda data: data[:100] + bytes(4000) + data[4100:]],
    ids=["empty", "cut", "zeros"],
)
def test_a_damaged_entry_is_built_again(folder, cache, damage):
    (folder / "m.strl").write_text(CALLS_F)
    (folder / "host.c").write_text("int F(void) { return 7; }")
    support.esterel("run", "m.strl", "--host", "host.c")
    damaged = {path: damage(path.read_bytes()) for path in cache.iterdir()}
    for path, content in damaged.items():
        path.write_bytes(content)
    assert outputs(support.esterel("run", "m.strl", "--host", "host.c", stdin=";").stdout) == ["X(7) "]
    assert damaged and all(path.read_bytes() != content for path, content in damaged.items())


def test_a_cache_that_others_can_write_is_not_used(cache):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    assert esterel.loads(DIVIDE).machine("c").react(N=4) == {"Q": 25}
    assert not list(cache.iterdir())


def test_the_cache_drops_what_was_used_longest_ago(cache, monkeypatch):
    monkeypatch.setattr(toolchain, "MAX_CACHE_FILES", 3)
    made = []
    for name in "abcadacdb":
        for path in cache.glob("built-*"):
            os.utime(path, (0, path.stat().st_mtime - 10))
        toolchain.cached([name], ".txt", lambda name=name: made.append(name) or b"content")
    assert "".join(made) == "abcdb"


def test_concurrent_runs_share_the_cache(folder, cache):
    (folder / "m.strl").write_text(ABRO)
    (folder / "s.esi").write_text(";A B;")
    arguments = [support.COMMAND, "run", "m.strl", "--script", "s.esi", "--engine", "c"]
    runs = [subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [outputs(run.communicate()[0]) for run in runs] == [["", "O "]] * 3
    assert len(list(cache.glob("*.so"))) == 1 and not list(cache.glob("work-*"))


@pytest.mark.parametrize(
    "platform, text, words",
    [
        ("linux", r"""-DA='a b' -I"c d" e\ f -DG=#""", ["-DA=a b", "-Ic d", "e f", "-DG=#"]),
        ("win32", r"""-IC:\new\it's "-LC:\Program Files\lib" """, [r"-IC:\new\it's", r"-LC:\Program Files\lib"]),
    ],
)
def test_flags_are_split_as_the_system_does(monkeypatch, platform, text, words):
    monkeypatch.setenv("CFLAGS", text)
    monkeypatch.setattr(sys, "platform", platform)
    assert toolchain.words_of("CFLAGS") == words


@pytest.mark.parametrize("spelling", ["{}", "'{}' -O1"])
def test_the_compiler_may_have_a_blank_in_its_path(folder, monkeypatch, spelling):
    (path := folder / "my cc").write_text(f'#!/bin/sh\nexec {shutil.which("cc")} "$@"\n')
    path.chmod(0o755)
    monkeypatch.setenv("CC", spelling.format(path))
    assert esterel.loads(DIVIDE).machine("c").react(N=4) == {"Q": 25}


def test_a_host_runs_where_python_lacks_the_unix_calls(folder):
    (folder / "m.strl").write_text(CALLS_F)
    (folder / "host.c").write_text("int F(void) { return 7; }")
    program = """import os, runpy, signal, subprocess, tempfile
for name in "getuid geteuid uname fork nice killpg setpgid getpgid setsid memfd_create".split(): vars(os).pop(name, 0)
for name in "pthread_sigmask SIGHUP SIGPIPE SIGKILL".split(): delattr(signal, name)
runpy.run_module("esterel", run_name="__main__")"""
    assert outputs(call(sys.executable, "-c", program, "run", "m.strl", "--host", "host.c", stdin=";")) == ["X(7) "]


def test_preprocessed_text_is_kept_until_a_file_changes_or_is_hidden(folder, monkeypatch):
    monkeypatch.setattr(toolchain, "SETTLED_NANOSECONDS", 0)
    for name in ("near", "far"):
        (folder / name).mkdir()
    (folder / "h.c").write_text('#include "value.h"')
    runs, run = [], toolchain.Compiler.run
    monkeypatch.setattr(toolchain.Compiler, "run", lambda *arguments: runs.append(arguments) or run(*arguments))

    def last_word(**files):
        for name, text in files.items():
            (folder / name / "value.h").write_text(text)
        time.sleep(0.02)  # a tick of the file system's clock
        with toolchain.workspace() as work:
            text = toolchain.Compiler(work, ["-Inear", "-I", "far"]).preprocessed("h.c")
        return re.findall(r"value_\w+", text)[-1], len(runs)

    assert [last_word(far="value_a"), last_word()] == [("value_a", 1), ("value_a", 1)]
    assert [last_word(far="value_b"), last_word(near="value_c"), last_word()] == [("value_b", 2), *[("value_c", 3)] * 2]
