"""Microcontrollers and SystemC."""

import ast

import pytest

from esterel.pipeline import compile_c, link_files
from esterel.simulate.machine import create_engine
from tests.backends.c.support import STRICT, write_c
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
    require("avr-gcc", "gcc-avr")
    require("simavr")
    text = """module M: input I[40], X : integer; output O : integer;
    loop await 2 [I[20] and not I[39]]; emit O(?X * 300 + 200 * 200 + ?X / 7 - 70000 mod 9) end end module"""
    write_c(tmp_path, text, target, reentrant=True)
    (tmp_path / "main.c").write_text("""#include <avr/io.h>
    #include <avr/sleep.h>
    #include <stdlib.h>
    #include "prog_interface.h"
    static void put(char c) { while (!(UCSR0A & 1 << UDRE0)); UDR0 = c; }
    int main(void) {
      M_state s; M_inputs in = {{1ul << 20, 1ul << 8}, 100000}; M_outputs out; char text[12];
      UCSR0B = 1 << TXEN0; M_reset(&s);
      for (int n = 0; n < 4; n++) {
        in.present[1] ^= (n == 1 || n == 2) << 7; M_react(&s, &in, &out); put('0' + out.present[0]);
      }
      put(' '); for (char *c = ltoa(out.O_value, text, 10); *c; c++) put(*c);
      put('\\n'); put('\\n'); sleep_mode();
    }""")
    call("avr-gcc", "-mmcu=atmega328p", "-std=gnu99", "-Os", "main.c", "prog.c", "-o", "m.elf", cwd=tmp_path)
    assert "0001 30054278" in call("sh", "-c", "simavr -m atmega328p -f 16000000 m.elf 2>&1", cwd=tmp_path)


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
