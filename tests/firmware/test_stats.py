"""`esterel stats -t c`, held against what the C compilers and a simulated AVR really do."""

import json
import re
from itertools import chain

import pytest

from benchmarks.cortex_m0 import giving, stand_in_host
from esterel.cli.main import main
from esterel.ir.stimulus import Stimulus
from esterel.pipeline import link_files
from esterel.simulate import worst_reaction
from esterel.simulate.script import read_script
from tests.backends.c.support import CC, run_on_avr
from tests.random.stimuli import stimuli
from tests.support import EXAMPLES, call, esterel, require
from tests.test_examples import sources

COMPILERS = {
    "avr": (["avr-gcc", "-mmcu=atmega2560"], "gcc-avr"),
    "cortex-m0": (["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb"], "gcc-arm-none-eabi"),
    "cortex-m4": (["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb"], "gcc-arm-none-eabi"),
    "riscv32": (["clang", "--target=riscv32", "-ffreestanding"], "clang"),
    "host": (CC, "gcc"),
}
MIXED = """module M: input A, X : integer, Name : string, Wide : unsigned<[40]>; sensor Level : float;
output O : combine integer with +, Said : string, R : double; task T(integer)(boolean); return Done;
constant Squares : unsigned<[16]>[4] = {0, 1000, 4000, 9000};
var seen := 0 : integer[5], last := 0 : integer in
  every X do seen[?X mod 5] := ?X / 3; emit O(Squares[?X] + seen[2]); if ?Level > 1.0f then emit R(2.5) end end
  || every Name do emit Said(?Name); exec T(last)(?Wide / 3 > 1) return Done end
end end module"""


def figures(folder, *arguments):
    done = esterel("stats", *arguments, "-t", "c", "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("options", [[], ["--reentrant"]], ids=["classic", "reentrant"])
@pytest.mark.parametrize("cpu", COMPILERS)
def test_memory_is_what_the_compiler_takes(tmp_path, monkeypatch, capsys, cpu, options):
    compiler, package = COMPILERS[cpu]
    require(compiler[0], package)
    (tmp_path / "m.strl").write_text(MIXED)
    arguments = ["m.strl", "--cpu", cpu, "-O", "area", *options]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(worst_reaction, "WORK", 1000)
    assert main(["stats", *arguments, "-t", "c", "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    assert esterel("compile", *arguments, cwd=tmp_path).returncode == 0
    (tmp_path / "all.c").write_text('#include "m.c"\n' + "M_state state;\n" * len(options))
    for level in ("-Os", "-O2"):
        call(*compiler, level, "-fno-common", "-fstack-usage", "-c", "all.c", cwd=tmp_path)
        symbols = [line.split() for line in call("nm", "-S", "all.o", cwd=tmp_path).splitlines()]
        sizes = {name: (int(size, 16), kind) for _, size, kind, name in (each for each in symbols if len(each) == 4)}
        assert told["state_bytes"] == sum(size for size, kind in sizes.values() if kind in "bBdDsSgG")
        assert told["table_bytes"] == sum(size for name, (size, _) in sizes.items() if name.startswith("e_table")) > 0
        frames = sorted(map(int, re.findall(r"\t(\d+)\t", (tmp_path / "all.su").read_text())))
        assert sum(frames[-2:]) <= told["stack_bytes"]


def cycles_on_avr(folder, program, instants, stem):
    """Of each instant: the input functions, the reaction and the outputs."""
    lines = [f'#include "{stem}_interface.h"', "static unsigned spent;", stand_in_host(program)]
    lines.append("#define TIMED(call) { TCNT1 = 0; call; spent += TCNT1; }")
    lines.append(f"static void react(void) {{ TIMED({program.name}()) show(spent); spent = 0; }}")
    calls = [
        [call for name in each.inputs if (call := giving(program, Stimulus({name: each.inputs[name]})))]
        for each in instants
    ]
    numbers = {call: number for number, call in enumerate(dict.fromkeys(chain(*calls)), 1)}
    events = ", ".join(str(number) for each in calls for number in (*map(numbers.get, each), 0))
    cases = " ".join(f"case {number}: {call} break;" for call, number in numbers.items())
    lines.append(f"static const __flash unsigned char events[] = {{{events}}};")
    lines.append("static void test(void) { TCCR1B = 1; for (unsigned n = 0; n < sizeof events; n++) {")
    lines.append(f"switch (events[n]) {{ {cases} default: react(); }} }} }}")
    return list(map(int, run_on_avr(folder, "\n".join(lines), source=f"{stem}.c")))


@pytest.mark.parametrize(("name", "options"), [("abro", []), ("lift", []), ("kettle", ["--cpu", "avr", "-O", "speed"])])
def test_the_script_leads_to_a_reaction_as_dear_as_any_seen(tmp_path, name, options):
    files = [EXAMPLES / name / file for file in sources(name)]
    told = figures(tmp_path, *files, *options, "-o", "worst.esi")
    assert told["worst"]["steps"] <= told["bound"]["steps"]
    assert told["worst"]["host_calls"] <= told["bound"]["host_calls"]
    assert esterel("compile", *files, *options, "--header", "-o", "m.c", cwd=tmp_path).returncode == 0
    program = link_files(files)
    (script,) = read_script(tmp_path / "worst.esi", program)
    assert len(script) == told["worst"]["instant"]
    seen = cycles_on_avr(tmp_path, program, stimuli(program, 1, 1500), "m")
    assert cycles_on_avr(tmp_path, program, script, "m")[-1] >= 0.9 * max(seen)


GUARDED = """module M: input X : integer, Second; output O, P, Q; function Limit() : integer; procedure Log()(integer);
loop await X; if ?X = 4242 then await 300 Second; if Limit() = 17 then call Log()(1); emit O; emit P; emit Q end end
end end module"""


def test_the_search_passes_a_rare_value_a_timer_and_the_host(tmp_path):
    require("cc", "gcc")
    (tmp_path / "m.strl").write_text(GUARDED)
    (tmp_path / "host.c").write_text("int Limit(void) { return 17; } void Log(int n) { (void)n; }")
    told = figures(tmp_path, "m.strl", "--host", "host.c", "-o", "worst.esi")
    assert (told["bound"]["host_calls"], told["worst"]["host_calls"], told["worst"]["assumes_host"]) == (5, 5, False)
    played = esterel("run", "m.strl", "--host", "host.c", "--script", "worst.esi", cwd=tmp_path)
    assert played.stdout.rstrip().splitlines()[-1].split() == ["---", "Output:", "O", "P", "Q"]
    assert figures(tmp_path, "m.strl")["worst"]["assumes_host"]


def test_a_scenario_leads_the_search_past_a_password(tmp_path):
    text = """module M: input Word : string; output O[9];
    loop await Word; if ?Word = "open sesame" then await Word; for i < 9 dopar emit O[i] end end end
    end module"""
    (tmp_path / "m.strl").write_text(text)
    (tmp_path / "s.esi").write_text('; Word("open sesame");')
    assert figures(tmp_path, "m.strl", "--script", "s.esi")["worst"]["host_calls"] == 9


def test_the_bound_knows_which_states_exclude_each_other(tmp_path):
    text = "module M: output O, P; loop emit O; pause; pause end || loop pause; emit P; pause end end module"
    (tmp_path / "m.strl").write_text(text)
    assert figures(tmp_path, "m.strl", "-O", "0")["bound"]["host_calls"] == 1


def test_the_options_of_c_need_the_target(tmp_path):
    done = esterel("stats", EXAMPLES / "abro" / "abro.strl", "--cpu", "avr", cwd=tmp_path)
    assert done.returncode == 2 and "-t c" in done.stderr
