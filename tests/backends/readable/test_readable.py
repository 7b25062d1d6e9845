"""The form of `--readable`. Its reactions are compared with the interpreter's in tests/random."""

import difflib
import re
import subprocess
from pathlib import Path

import pytest

from benchmarks import families
from esterel.backends.c.readable import data
from esterel.pipeline import compile_readable_c
from tests.backends.c.support import COMPILERS, run_c, run_on_avr
from tests.support import EXAMPLES, ROOT, call, esterel, program, require

LAMPS = Path(__file__).with_name("lamps.strl")


def write(folder, text, **options):
    source = compile_readable_c(program(text), base="prog", **options)
    (folder / "prog.c").write_text(source, errors="surrogateescape")
    return source


def modules_of(source):
    return source[source.index("/* ==== Module") : source.index("/* ==== The interface")]


def test_the_code_of_the_modules(golden):
    source = compile_readable_c(program(LAMPS.read_text()))
    golden(LAMPS.with_suffix(".c"), modules_of(source))
    assert source.count("void Blink_react(") == 1 and source.count("Blink_react(&self->") == 2


@pytest.mark.parametrize(
    ("old", "new", "most"),
    [
        ("module Blink:", "% A comment.\nmodule Blink:", 0),
        ("await 2 Clock\n", "await 3 Clock\n", 6),
        ("emit Total(total)", "emit Total(total + 1)", 4),
        ("|\n  run Blink [signal R", "|\n  await Hazard; emit Total(0)\n||\n  run Blink [signal R", 60),
    ],
)
def test_a_local_edit_makes_a_local_change(old, new, most):
    def lines(text):
        return re.sub(r"strl:\d+", "strl", compile_readable_c(program(text))).splitlines()

    text = LAMPS.read_text()
    assert old in text
    changes = [line for line in difflib.ndiff(lines(text), lines(text.replace(old, new))) if line[0] in "+-"]
    assert bool(changes) == bool(most) and len(changes) <= most


SOURCES = {
    "uart": [EXAMPLES / "uart/uart.strl"],
    "lift": [EXAMPLES / f"lift/{name}.strl" for name in ("lift", "door", "request", "sweep")],
    "pid": [ROOT / "benchmarks/blocks/pid/pid.strl"],
}


@pytest.mark.parametrize("name", SOURCES)
def test_misra_finds_only_the_documented_deviations(name, tmp_path):
    require("cppcheck")
    assert esterel("compile", *SOURCES[name], "--readable", "-o", "prog.c", cwd=tmp_path).returncode == 0
    source = (tmp_path / "prog.c").read_text()
    assert "goto" not in source and max(map(len, source.splitlines())) < 120
    command = ["cppcheck", "-q", "--addon=misra", "--enable=style", "--template={id}", "prog.c"]
    found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300).stderr.split()
    rules = {finding.removeprefix("misra-c2012-") for finding in found if finding.startswith("misra")}
    assert "syntaxError" not in found and "8.7" in rules and rules <= {"2.3", "2.4", "8.7", "17.3", "20.1"}


def test_line_directives_give_each_statement_its_place(tmp_path):
    (tmp_path / "prog.h").write_text('#include <stdio.h>\n#define Here() printf("%s:%d ", __FILE__, __LINE__)\n')
    text = "module M: procedure Here()();\n\ncall Here()();\npause;\n\n\ncall Here()()\nend module"
    source = write(tmp_path, text, own_name="prog.c")
    assert run_c(tmp_path, "int M(void); int main(void) { M(); M(); }") == "test.strl:3 test.strl:7 "
    own = [(number, line) for number, line in enumerate(source.split("\n"), 1) if line.endswith('"prog.c"')]
    assert own and all(line == f'#line {number + 1} "prog.c"' for number, line in own)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_any_name_and_any_comment_is_safe(compiler, tmp_path):
    text = """module self: input int, value; output inputs : integer;
    var bool := 2, M_react := 3, self_state := 4 : integer in % */ /* // ??/ é \\
      await int; emit inputs(bool + M_react + self_state) % */ /* // ??/ é \\
    end end module
    module M: input int, value, present_; output inputs : integer; run self end module"""
    write(tmp_path, text)
    main = """int M(void); void M_I_int(void); void M_O_inputs(int n) { printf("%d", n); }
    int main(void) { M(); M_I_int(); M(); }"""
    assert run_c(tmp_path, main, compiler) == "9"


def test_an_input_given_during_a_reaction_belongs_to_the_next(tmp_path):
    body = "loop call P()(); present I then emit O(?I) end each tick"
    write(tmp_path, f"module M: procedure P()(); input I : integer; output O : integer; {body} end module")
    main = """int M(void), n; void M_I_I(int); void P(void) { M_I_I(++n); } void M_O_O(int v) { printf("%d ", v); }
    int main(void) { M(); M(); M_I_I(9); M(); M(); }"""
    assert run_c(tmp_path, main) == "1 9 3 "


def test_a_deadlock_that_was_not_ruled_out_is_a_run_time_error(tmp_path):
    body = "loop present [A and O] then emit P end; present [not P and A] then emit O end each tick"
    write(tmp_path, f"module M: input A; output O, P; {body} end module", unproved="monitor")
    main = """int M(void), M_getError(void); void M_I_A(void); void M_O_O(void) {} void M_O_P(void) {}
    int main(void) { M(); printf("%d", !M_getError()); M_I_A(); M(); printf("%d", !M_getError()); }"""
    assert run_c(tmp_path, main) == "10"


def test_an_operator_that_is_not_known_here_is_printed_as_in_other_c(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "_BITWISE", ())
    write(tmp_path, "module M: input I : unsigned<[8]>; output O : unsigned<[8]>; emit O(?I ^ 5) end module")
    main = """int M(void); void M_I_I(unsigned char); void M_O_O(unsigned char v) { printf("%d", v); }
    int main(void) { M_I_I(3); M(); }"""
    assert run_c(tmp_path, main) == "6"


@pytest.mark.parametrize(
    "text",
    [families.nesting(300), f"module M: input A, B; output O; {'await immediate A; emit O; ' * 400} end module"],
    ids=["nested", "immediate"],
)
def test_deep_programs_stay_within_the_limits_of_c_compilers(text, tmp_path):
    require("clang")
    source = write(tmp_path, text)
    call("clang", "-std=c99", "-fbracket-depth=127", "-fsyntax-only", "prog.c", cwd=tmp_path)
    assert source.count("\n") < 100 * 400


def test_integers_have_32_bits_on_an_8_bit_chip(tmp_path):
    write(tmp_path, "module M: input I : integer; output O : integer; emit O(?I * 1000 + 7) end module")
    host = "int M(void); void M_I_I(long); void M_O_O(long v) { show(v); } static void test(void) { M_I_I(300); M(); }"
    assert run_on_avr(tmp_path, host) == ["300007"]


def test_the_header_serves_a_cxx_host(tmp_path):
    require("g++")
    assert esterel("compile", LAMPS, "--readable", "--header", cwd=tmp_path).returncode == 0
    outputs = "void Lamps_O_LeftLamp() { n++; } void Lamps_O_RightLamp() { n++; } void Lamps_O_Total(int) {}"
    main = f'#include "lamps_interface.h"\nint n; {outputs} int main() {{ Lamps_I_Hazard(); Lamps(); return n != 2; }}'
    (tmp_path / "main.cpp").write_text(main)
    call("g++", "-x", "c++", "lamps.c", "main.cpp", cwd=tmp_path)
    call(tmp_path / "a.out")


@pytest.mark.parametrize(
    "options", [["--line-directives"], ["--readable", "--reentrant"], ["--readable", "-t", "blif"]]
)
def test_options_that_do_not_go_together(options, tmp_path):
    assert esterel("compile", LAMPS, *options, cwd=tmp_path).returncode == 2 and not list(tmp_path.iterdir())
