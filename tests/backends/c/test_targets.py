"""Microcontrollers and SystemC."""

import ast

import pytest

from esterel.pipeline import compile_c, link_files
from esterel.simulate.machine import create_engine
from tests.backends.c.support import AVR_DIALECTS, STRICT, run_on_avr, write_c
from tests.random.stimuli import stimuli
from tests.support import EXAMPLES, call, esterel, missing, require
from tests.test_examples import NAMES, sources

CROSS = {"avr-gcc": ("gcc-avr", "-mmcu=atmega328p"), "arm-none-eabi-gcc": ("gcc-arm-none-eabi", "-mcpu=cortex-m0")}


@pytest.mark.parametrize("compiler", CROSS)
@pytest.mark.parametrize("level", ["1", "area"])
@pytest.mark.parametrize("name", NAMES)
def test_examples_build_for_microcontrollers(tmp_path, name, level, compiler):
    package, processor = CROSS[compiler]
    require(compiler, package)
    linked = link_files([EXAMPLES / name / file for file in sources(name)])
    proof = "\ntypedef char integer_has_32_bits[sizeof(integer) == 4 ? 1 : -1];\n"
    (tmp_path / "prog.c").write_text(compile_c(linked, level=level, base=name).source + proof)
    call(compiler, processor, "-std=c99", "-Os", *STRICT, "-I", EXAMPLES / name, "-c", "prog.c", cwd=tmp_path)


@pytest.mark.parametrize("target", ["c", "c-eq"])
def test_a_16_bit_int_changes_no_result(tmp_path, target):
    """Runs on a simulated AVR, with more signals than an `int` has bits."""
    text = """module M: input I[40], X : integer; output O : integer;
    loop await 2 [I[20] and not I[39]]; emit O(?X * 300 + 200 * 200 + ?X / 7 - 70000 mod 9) end end module"""
    write_c(tmp_path, text, target, reentrant=True)
    host = """#include "prog_interface.h"
    static void test(void) {
      M_state s; M_inputs in = {{1ul << 20, 1ul << 8}, 100000}; M_outputs out;
      M_reset(&s);
      for (int n = 0; n < 4; n++) {
        in.present[1] ^= (n == 1 || n == 2) << 7; M_react(&s, &in, &out); show(out.present[0]);
      }
      show(out.O_value);
    }"""
    assert run_on_avr(tmp_path, host) == ["0", "0", "0", "1", "30054278"]


CONSTANTS = """module AVR: input A, B, C, D, E, R, I : unsigned<4>; output O, N : integer, S : string;
constant Bytes : signed<[8]>[4] = {1, -2, 3, -4}, Shorts : signed<[16]>[4] = {1, -2000, 3, 4},
  Longs : integer[4] = {1, -200000, 3, 4}, Huge : signed<[40]>[4] = {1, -20000000 * 100, 3, 4},
  Reals : float[4] = {1.0f, -2.5f, 3.0f, 4.0f};
loop [await A || await B || await C || await D || await E]; emit O each R
|| every I do
  emit N(Bytes[?I] + Shorts[?I] + Longs[?I] + Huge[?I]);
  var s := "in flash" : string in if s = "in flash" and Reals[?I] = -2.5f then emit S(s) end end
end end module"""


@pytest.mark.parametrize("dialect", AVR_DIALECTS)
@pytest.mark.parametrize("target", ["c", "c-eq"])
def test_constant_data_takes_no_ram_on_an_avr(tmp_path, target, dialect):
    write_c(tmp_path, CONSTANTS, target)
    host = """#include "prog_interface.h"
    void AVR_O_O(void) { say("O"); } void AVR_O_N(integer n) { show(n); } void AVR_O_S(char *s) { say(s); }
    static void test(void) {
      AVR_run(); AVR_I_A(); AVR_I_E(); AVR_run(); AVR_I_B(); AVR_I_C(); AVR_run(); AVR_I_D(); AVR_run();
      AVR_I_I(1); AVR_run();
    }"""
    assert sorted(run_on_avr(tmp_path, host, dialect)) == ["-2000202002", "O", "in flash"]
    sections = dict(line.split()[:2] for line in call("avr-size", "-A", tmp_path / "prog.o").splitlines()[2:] if line)
    assert int(sections[".progmem.data"]) > 0
    assert [name for name, size in sections.items() if name.startswith((".data", ".rodata")) and int(size)] == []


TRICKY = """module wait: input clk, name : string, int : integer, X : boolean, X_value;
input ESHUTDOWN, SC_METHOD, esterel_text : string; sensor state : double;
inputoutput B : combine integer with +; output rst : string, Y : double, T[2];
every int do emit B(?int) end || every name do emit rst(?name) end || every X do if ?X then emit Y(?state) end end
|| every clk do emit T[1] end end module"""


def systemc_bench(linked, module, run):
    """Binds the ports by position, and prints each output as Python."""
    types = {"integer": "int", "boolean": "bool", "string": "esterel_text", "double": "double"}
    lines, ports, shown = [], ["clk", "rst"], []
    for n, signal in enumerate(linked.interface):
        for side in "i" * (signal not in linked.outputs or signal.is_input) + "o" * signal.is_output:
            wires = [("bool", f"{side}{n}")] * (signal not in linked.sensors)
            if signal.type:
                wires.append(
                    (types.get(str(signal.type)) or f"decltype(dut.{signal.name}_value)::data_type", f"{side}{n}v")
                )
            lines += [f"sc_core::sc_signal<{type_}> {name};" for type_, name in wires]
            ports += [name for _, name in wires]
        if signal.is_output:
            value = (
                "1"
                if not signal.type
                else f"""'"' << o{n}v.read() << '"'"""
                if str(signal.type) == "string"
                else f"+o{n}v.read()"
            )
            shown.append(f"""if (o{n}.read()) std::cout << "'{signal.name}': " << {value} << ", ";""")
    lines += [
        f"dut({', '.join(ports)});",
        "auto edge = [&] { for (int n : {0, 1}) { clk = n; sc_core::sc_start(1, sc_core::SC_NS); } };",
    ]
    lines += [f'auto show = [&] {{ std::cout << "{{"; {" ".join(shown)} std::cout << "}}\\n"; }};']
    for _ in range(2):
        lines.append("rst = true; edge(); rst = false;")
        for instant in run:
            for n, signal in enumerate(linked.interface):
                value = instant.inputs.get(signal.name)
                lines += [f"i{n} = {int(value is not None)};"] * signal.is_input
                if signal.type and value is not None:
                    lines.append(f"i{n}v = " + (f'"{value}";' if isinstance(value, str) else f"{+value};"))
            lines.append("edge(); show();")
    opening = f'#include "prog.h"\nint sc_main(int, char **) {{ {module} dut("dut"); sc_core::sc_signal<bool> clk, rst;'
    return "\n".join([opening, "std::cout.precision(17);", *lines, "return 0; }"])


@pytest.mark.parametrize("name", ["lift", "fifo", "tricky"])
def test_the_systemc_module_gives_the_trace(tmp_path, name):
    require("g++")
    if "systemc" not in call("/sbin/ldconfig", "-p"):
        missing("needs SystemC: apt-get install libsystemc-dev")
    (tmp_path / "tricky.strl").write_text(TRICKY)
    files = [tmp_path / "tricky.strl"] if name == "tricky" else [EXAMPLES / name / file for file in sources(name)]
    assert esterel("compile", *files, "-t", "systemc", "-o", tmp_path / "prog.h").returncode == 0
    linked = link_files(files)
    run, judge = stimuli(linked, 1, 40), create_engine("interpreter", linked)
    expected = [judge.react(*instant).outputs for instant in run]
    (tmp_path / "bench.cpp").write_text(systemc_bench(linked, "wait_module" if name == "tricky" else linked.name, run))
    call("g++", "-std=c++17", "-Wall", "-Werror", "bench.cpp", "-lsystemc", cwd=tmp_path)
    printed = [ast.literal_eval(line) for line in call(tmp_path / "a.out").splitlines() if line.startswith("{")]
    assert any(expected) and printed == expected * 2


@pytest.mark.parametrize("header", ["", "void Log(const char *);"])
def test_a_systemc_module_calls_a_host_in_c(tmp_path, header):
    require("g++")
    if "systemc" not in call("/sbin/ldconfig", "-p"):
        missing("needs SystemC: apt-get install libsystemc-dev")
    (tmp_path / "m.strl").write_text('module M: procedure Log()(string); call Log()("logged") end module')
    (tmp_path / "m.h").write_text(header)
    (tmp_path / "host.c").write_text("#include <stdio.h>\nvoid Log(const char *text) { puts(text); }")
    (tmp_path / "bench.cpp").write_text("""#include "m_systemc.h"
    int sc_main(int, char **) { M_state s{}; M_inputs in{}; M_outputs out; return M_react(&s, &in, &out); }""")
    assert esterel("compile", "m.strl", "-t", "systemc", cwd=tmp_path).returncode == 0
    call("cc", "-c", "host.c", cwd=tmp_path)
    call("g++", "-std=c++17", "-Wall", "-Werror", "bench.cpp", "host.o", "-lsystemc", cwd=tmp_path)
    assert "logged" in call(tmp_path / "a.out")
