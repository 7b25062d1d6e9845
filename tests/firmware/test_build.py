"""Fitting into a build: make, CMake, the header, and the example that is real firmware."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.backends.c.support import CC, COMPILERS, STRICT, run_c, write_c
from tests.support import EXAMPLES, call, esterel, require

MAIN = "module M: input A; output O; run Part end module"
PART = "module Part: input A; output O; await A; emit O end module"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def age(path):
    os.utime(path, (1, 1))


@pytest.mark.parametrize("command", [["compile", "-o", "out/deep/m.c"], ["-D", "out/deep", "-B", "m"]])
def test_make_reads_the_depfile(folder, command):
    require("make")
    odd = folder / "a part #1$.strl"
    (folder / "m.strl").write_text(MAIN)
    odd.write_text(PART)
    assert esterel(*command, "m.strl", odd.name, "--header", "--depfile", "deps/m.d").returncode == 0
    (folder / "Makefile").write_text("out/deep/m.c:\n\t@echo rebuilt\ninclude deps/m.d\n")
    assert "rebuilt" not in call("make")
    age("m.strl")
    os.utime("out/deep/m.c", (2, 2))
    assert "rebuilt" in call("make")
    odd.unlink()
    assert "rebuilt" in call("make")


def test_the_depfile_has_what_the_search_path_gave(folder):
    (folder / "lib").mkdir()
    (folder / "lib/Ports.strl").write_text("interface Ports: input A; output O; end interface")
    (folder / "m.strl").write_text("module M: extends Ports; await A; emit O end module")
    assert esterel("compile", "m.strl", "--path", "lib", "--depfile", "m.d").returncode == 0
    assert (folder / "m.d").read_text().splitlines()[0] == "m.c: m.strl lib/Ports.strl"


def test_an_output_that_would_not_change_is_left_untouched(folder):
    outputs = [folder / "m.c", folder / "m_interface.h"]
    for text, untouched in [(PART, None), (PART, [True, True]), (PART.replace("await A", "await 2 A"), [False, True])]:
        (folder / "m.strl").write_text(text)
        assert esterel("compile", "m.strl", "--header").returncode == 0
        assert untouched in (None, [path.stat().st_mtime == 1 for path in outputs])
        for path in outputs:
            age(path)


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_cmake_rebuilds_what_a_change_needs(folder, generator):
    require("cmake")
    require("ninja" if generator == "Ninja" else "make", "ninja-build make")
    source = folder / "my project"
    source.mkdir()
    files = {
        "m.strl": "module M: input A; output O; constant K : integer; if K = 2 then run Part end end module",
        "part.strl": PART,
        "control.h": "#define K 2\n",
        "main.c": """#include <stdio.h>
        #include "control_interface.h"
        void M_O_O(void) { puts("O"); } int main(void) { M(); M_I_A(); M(); return 0; }""",
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
        project(p C)
        find_package(Esterel REQUIRED)
        add_executable(p main.c)
        esterel_sources(p SOURCES m.strl part.strl NAME control MAIN M OPTIONS -O area)""",
    }
    for name, text in files.items():
        (source / name).write_text(text)
    call(
        "cmake", "-S", source, "-B", "build", "-G", generator, f"-DEsterel_DIR={esterel('--cmake-dir').stdout.strip()}"
    )
    call("cmake", "--build", "build")
    assert call("build/p") == "O\n"
    assert "Compiling Esterel" not in call("cmake", "--build", "build")
    (source / "part.strl").write_text(PART.replace("await A", "await 2 A"))
    rebuilt = call("cmake", "--build", "build")
    assert "control.c.o" in rebuilt and "main.c.o" not in rebuilt
    assert call("build/p") == ""


@pytest.mark.parametrize(
    ("board", "compiler", "package"),
    [("atmega328p", "avr-gcc", "gcc-avr"), ("stm32f030", "arm-none-eabi-gcc", "gcc-arm-none-eabi")],
)
def test_the_kettle_is_firmware(folder, board, compiler, package):
    require("cmake")
    require(compiler, package)
    source = shutil.copytree(EXAMPLES / "kettle", folder / "kettle")
    call(
        "cmake",
        "-S",
        source,
        "-B",
        "build",
        "--toolchain",
        source / f"{board}.cmake",
        "-DCMAKE_COMPILE_WARNING_AS_ERROR=1",
    )
    call("cmake", "--build", "build")
    assert " T Kettle\n" in call(compiler.replace("gcc", "nm"), "build/kettle.elf")
    if board == "atmega328p":
        require("simavr")
        printed = call("sh", "-c", "simavr -m atmega328p -f 16000000 -i kettle/keys.vcd build/kettle.elf 2>&1")
        changes = re.findall(r"\x1b\[32m(.*?)\.*\n", printed)
        assert changes == ["7 heater", "31 buzzer", "51 off", "63 heater lamp", "83 off"]


HOSTED = """module M: constant K : integer; function Half(float) : float; procedure Log(integer)(string);
output O : float; var n := K : integer in call Log(n)("n"); emit O(Half(1.0f)) end end module"""


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("option", ["--header", "--reentrant"])
@pytest.mark.parametrize(
    ("definition", "agrees"),
    [
        ("int K = 1; float Half(float x) { return x / 2; } void Log(int *n, char *text) { *n = *text; }", True),
        ("void Log(int *n, const char *text) { *n = *text; }", True),
        ("double Half(float x) { return x / 2; }", False),
        ("long K = 1;", False),
    ],
)
def test_the_header_checks_the_hosts_definitions(folder, compiler, option, definition, agrees):
    require(COMPILERS[compiler][0])
    (folder / "m.strl").write_text(HOSTED)
    assert esterel("compile", "m.strl", option).returncode == 0
    (folder / "host.c").write_text(f'#include "m_interface.h"\n{definition}\n')
    done = subprocess.run([*COMPILERS[compiler], "-Wall", "-Werror", "-c", "host.c"], capture_output=True, text=True)
    assert (done.returncode == 0) == agrees, done.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_named_accessors(tmp_path, compiler):
    text = """module M: type T; input I[40], Name : string, Token : T; sensor Level : integer;
    output O[40], Said : string, N : integer, Same : T;
    loop present I[39] then emit O[35] end; present Name then emit Said(?Name); emit N(?Level); emit Same(?Token) end
    each tick end module"""
    write_c(tmp_path, text, reentrant=True)
    (tmp_path / "prog.h").write_text("#define STRLEN 6\ntypedef struct { int n; } T;\n")
    main = """#include "prog_interface.h"
    void _T(T *to, T from) { to->n = from.n; }
    int main(void) {
      M_state state; M_inputs in; M_outputs out; T token = {8};
      M_reset(&state); M_clearInputs(&in); M_set_I_39(&in); M_set_Level(&in, 7); M_set_Token(&in, token);
      printf("%d", M_set_Name(&in, "sixsix")); printf("%d ", M_set_Name(&in, "five!"));
      M_react(&state, &in, &out);
      printf("%d%d %s %d %d ", M_has_O_35(&out), M_has_O_3(&out), M_get_Said(&out), M_get_N(&out), M_get_Same(&out).n);
      M_clearInputs(&in); M_react(&state, &in, &out); printf("%d%d", M_has_O_35(&out), M_has_Said(&out));
    }"""
    assert run_c(tmp_path, main, compiler) == "01 10 five! 7 8 00"


@pytest.mark.parametrize("target", ["c", "c-eq"])
@pytest.mark.parametrize("reentrant", [False, True])
def test_a_reset_tells_a_running_task_to_stop(tmp_path, target, reentrant):
    text = (
        "module M: task T()(); input Go; return R, Q; exec T()() return R || await Go; exec T()() return Q end module"
    )
    write_c(tmp_path, text, target, reentrant=reentrant)
    classic = "#define RESET M_reset()\n#define REACT M()\n#define OF(name) M_exec_status_##name\n"
    structs = """M_state s; M_inputs in; M_outputs out;
    #define RESET M_restart(&s)\n#define REACT M_react(&s, &in, &out)\n#define OF(name) s.name##_status\n"""
    main = """static void show(void) { printf("%d%d%d%d ", OF(R).kill, OF(R).start, OF(R).active, OF(Q).kill); }
    int main(void) { RESET; show(); REACT; show(); RESET; show(); REACT; show(); RESET; RESET; show(); }"""
    printed = run_c(tmp_path, '#include "prog_interface.h"\n' + (structs if reentrant else classic) + main)
    assert printed == "0000 0110 1000 0110 0000 "


@pytest.mark.parametrize("option", ["--header", "--reentrant"])
def test_a_small_chip_builds_the_compact_body(folder, option):
    require("avr-gcc", "gcc-avr")
    sources = [path for path in (EXAMPLES / "lift").glob("*.strl") if path.stem != "observers"]
    assert esterel("compile", *sources, option, "-o", "m.c").returncode == 0
    (folder / "both.c").write_text('#include "m_interface.h"\n#include "m.c"\n')

    def flash(*flags):
        call("avr-gcc", "-mmcu=atmega328p", "-std=c99", "-Os", *STRICT, *flags, "-c", "both.c")
        return int(call("avr-size", "both.o").splitlines()[1].split()[0])

    assert flash() == flash("-DESTEREL_SMALL_CHIP=1") < flash("-DESTEREL_SMALL_CHIP=0") / 2
    call(*CC, *STRICT, "-c", "both.c")
