"""v5's command line, and the simulator that `-simul` makes."""

import subprocess

import pytest

from tests.backends.c.support import CC, COMPILERS, STRICT
from tests.simulate import programs
from tests.simulate.programs import ABRO, ACCEPTED, DIVIDE, ECHO, JOBS, JOBS_SCRIPT, REFUSED
from tests.support import call, esterel, require

CALLER = "module Caller: input A, B, R; output O; run ABRO end module"
GUESSES = "module M: output O; present O else emit O end end module"

DRIVER = """#include <stdio.h>
void M_I_A(void), M_I_B(void); int M(void);
void M_O_O(void) { puts("O"); }
int main(void) { M(); M_I_A(); M(); puts("then"); M_I_B(); M(); return 0; }"""


@pytest.mark.parametrize(
    "arguments, written, module",
    [
        ("src/f.strl", "f.c", "ABRO"),
        ("src/f.strl g.strl", "esterel.c", "Caller"),
        ("src/f.strl g.strl -main ABRO -B name -D src", "src/name.c", "ABRO"),
        ("-Lc:-ansi -W -single src/f.strl -B f", "f.c", "ABRO"),
        ("src/f.strl -B src/name", "name.c", "ABRO"),
        ("src/f.strl src/f.strl -Dsrc", "src/f.c", "ABRO"),
        ("src/f.strl -Bname -Lblif -Lc", "name.c", "ABRO"),
        ("-A src/f.strl", "f.c", "ABRO"),
        ("src/f.strl -Ic:-ansi -w", "f.c", "ABRO"),
    ],
)
def test_c_for_a_makefile(folder, arguments, written, module):
    (folder / "src").mkdir()
    (folder / "src/f.strl").write_text(ABRO)
    (folder / "g.strl").write_text(CALLER)
    (folder / "driver.c").write_text(DRIVER.replace("M_", f"{module}_").replace("M(", f"{module}("))
    done = esterel(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    call(*CC, written, "driver.c")
    assert call("./a.out") == "then\nO\n"


@pytest.mark.parametrize("options", ["-O area", "-O0 --no-checks", "--reentrant", "--header -O speed", "--main ABRO"])
def test_our_options_mean_what_they_do_for_compile(command, folder, options):
    def written(arguments):
        assert (
            command(f"{arguments} {options} --integer-bits 16", f_strl=ABRO + DIVIDE * ("main" in options)).status == 0
        )
        files = {path.name: path.read_text() for path in folder.glob("f*.[ch]")}
        return {name: text[text.index("ESTEREL_TYPES") :] for name, text in files.items()}

    classic = written("f.strl")
    assert classic == written("compile f.strl")
    assert len(classic) == 1 + ("--header" in options or "--reentrant" in options)


def test_a_file_that_the_user_wrote_is_not_replaced(command, folder):
    for arguments, name in [("f.strl", "f.c"), ("f.strl -B g", "g.c"), ("f.strl -Lblif", "f.blif")]:
        (folder / name).write_text("mine")
        assert command(arguments, f_strl=ABRO).status == 2
        assert (folder / name).read_text() == "mine"
        (folder / name).unlink()
        assert command(arguments).status == command(arguments).status == 0


ROOTS = """module Shared: type Token; function Log(string) : Token, Read(Token) : integer; output N : integer;
emit N(Read(Log("x")) / Read(Log("y"))) end module
module First: input I; output N : integer; await I; run Shared end module
module Second: constant e_state : integer; output N : integer; run Shared; pause; emit N(e_state) end module
module Third: input I : string; output N : integer; await I; emit N(3) end module"""
ROOTS_HEADER = """typedef struct { int n; } Token;
#define e_state 7
#define _Token(to, from) (*(to) = (from))
static Token Log(const char *text) { Token token = {*text == 'x' ? 8 : 4}; return token; }
static int Read(Token token) { return token.n; }
"""


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("header", ["", "--header"])
def test_every_root_module_is_compiled(command, folder, compiler, header):
    require(COMPILERS[compiler][0])
    assert command(f"m.strl {header}", m_strl=ROOTS, m_h=ROOTS_HEADER).status == 0
    outputs = [f'void {m}_O_N(int n) {{ printf("{m}%d ", n); }}' for m in ("First", "Second", "Third")]
    calls = 'First(); Second(); Third(); First_I_I(); Third_I_I("go"); First(); Second(); return Third();'
    inclusions = '#include "m_interface.h"\n' * bool(header) + '#include "m.c"\n'
    (folder / "main.c").write_text(f"{inclusions}{' '.join(outputs)} int main(void) {{ {calls} }}\n")
    call(*COMPILERS[compiler], *STRICT, "main.c")
    assert call("./a.out") == "Second2 First2 Second7 Third3 "


def test_only_the_first_root_becomes_a_circuit_or_a_simulator(command, folder):
    for option, name in [("-Lblif", "m.blif"), ("-simul", "m.c")]:
        done = command(f"m.strl {option}", m_strl=ABRO + GUESSES)
        assert done.status == 0 and "is that of `ABRO`" in done.err and "Module ABRO" in (folder / name).read_text()


def test_an_error_in_any_root_writes_nothing(command, folder):
    assert "error[causality]" in command("m.strl", m_strl=ABRO + GUESSES).err
    assert not (folder / "m.c").exists()
    assert command("m.strl -main ABRO").status == 0


def test_blif(command, folder):
    assert command("-Lblif:-soft f.strl -v", f_strl=ABRO).out == "esterel: wrote f.blif\n"
    assert command("-Lblif -Lc f.strl -v").out == "esterel: wrote f.c and f.blif\n"
    assert command("compile f.strl -t blif -o g.blif").status == 0
    assert (folder / "f.blif").read_text() == (folder / "g.blif").read_text()


def test_single_warns_of_a_double_emission(command):
    source = "module M: input A; output X : integer; await A; emit X(1); emit X(2) end module"
    assert "warning[runtime]: single signal emitted twice: X" in command("-single f.strl", f_strl=source).err
    assert command("-single -w f.strl").err == command("f.strl").err == ""


def test_causality_options(command, folder):
    assert [command(f"f.strl {flags}", f_strl=GUESSES).status for flags in ("", "-I -causal", "-I -s")] == [1, 1, 0]
    assert not (folder / "f.c").exists()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("-cosimul f.strl", "the option -cosimul is not supported"),
        ("f.strl -Lada", "the option -Lada is not supported"),
        ("f.strl -Lc:-other", "the option -Lc:-other is not supported"),
        ("f.strl -O fast", "invalid choice: 'fast'"),
        ("f.strl --integer-bits", "expected one argument"),
        ("f.strl --testbench s.esi", "the option --testbench is not supported"),
        ("f.strl -oc", "the option -oc is not supported"),
        ("f.strl -simul --header", "cannot go with -simul"),
        ("f.strl -B", "the option -B needs a value"),
        ("f.strl -B out/", "the option -B needs a file name"),
        ("compile f.strl -o out/", "it names a folder"),
        ("f.strl -D f.strl", "cannot write in f.strl"),
        ("f.strl -Lblif -simul", "cannot go with -Lblif"),
        ("f.oc", "intermediate code"),
        ("-simul", "no source file"),
        ("none.strl", "cannot read none.strl"),
        ("compil f.strl --main M", "did you mean `esterel compile`?"),
        ("xyz f.strl", "the commands are check, run"),
        ("f.strl run", "the command must come first"),
    ],
)
def test_refusals(command, folder, arguments, message):
    done = command(arguments, f_strl=ABRO)
    assert (done.status, [path.name for path in folder.iterdir()]) == (2, ["f.strl"])
    assert message in done.err


def classic_errors(text):
    return [line for line in text.splitlines() if line.startswith("***")]


SIMULATIONS = {
    "values": (ECHO, "\ufeff" + "\r\n".join([*ACCEPTED, *REFUSED, "A;\rN\n(1) ; % ;\n!reset;B;;\n.\nA;"])),
    "errors": (DIVIDE, "N(5);N(0);N(1);Q;!reset;N(2);N"),
    "causality": (GUESSES, ";;"),
    "tasks": (JOBS, JOBS_SCRIPT),
    "host": (programs.POINTS, programs.POINTS_SCRIPT),
}


@pytest.mark.parametrize("source, script", SIMULATIONS.values(), ids=SIMULATIONS)
def test_the_simulator_prints_what_run_does(command, source, script):
    hosted = source is programs.POINTS
    files = {"m_strl": source, "m_h": programs.POINTS_HEADER, "m_data_c": programs.POINTS_HOST, "s_esi": script}
    expected = command("run m.strl --engine interpreter --script s.esi" + " --host m_data.c" * hosted, **files)
    assert command("-simul -I m.strl").status == 0
    call(*CC, *STRICT, "-fno-builtin", "-fsanitize=undefined", "-fno-sanitize-recover", "m.c", *["m_data.c"] * hosted)
    done = subprocess.run(["./a.out"], input=script.encode(), capture_output=True, check=True)
    assert done.stdout.decode() == expected.out
    assert classic_errors(done.stderr.decode()) == classic_errors(expected.err)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_simulator_is_clean_c_and_cpp(command, compiler):
    require(COMPILERS[compiler][0])
    command("-simul m.strl", m_strl=JOBS)
    call(*COMPILERS[compiler], *STRICT, "-fsyntax-only", "m.c")
