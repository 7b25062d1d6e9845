"""CIRCT's own verifier accepts what we print, and the Verilog that it exports gives the interpreter's trace."""

from pathlib import Path

import pytest

from esterel.passes.rtl.ports import HardwareOptions
from esterel.pipeline import link_files
from tests.backends.hdl.circt import exported_verilog, through_circt
from tests.backends.hdl.simulators import compile_design
from tests.backends.hdl.support import assert_traces, interpreted, random_runs
from tests.passes.datapath.blocks import generate_block
from tests.support import EXAMPLES, esterel, program

HARDWARE = ["abro", "arbiter", "fifo", "kettle", "lift", "round_robin", "uart"]


def assert_agrees(linked, others="", host=None, **options):
    runs = random_runs(linked, 2, 100)
    assert_traces(
        through_circt(linked, HardwareOptions(**options)), runs, interpreted(linked, runs, host), others, host
    )


@pytest.mark.parametrize("hierarchy", [False, True])
@pytest.mark.parametrize("name", HARDWARE)
def test_the_examples(name, hierarchy):
    files = [path for path in sorted((EXAMPLES / name).glob("*.strl")) if path.stem != "observers"]
    assert_agrees(link_files(files), hierarchy=hierarchy, asynchronous_reset=hierarchy, error_port=True)


def test_the_example_with_a_host_module():
    def crc8(crc, byte):
        crc = (crc ^ byte) & 0xFF
        for _ in range(8):
            crc = (crc << 1 ^ (0x07 if crc & 0x80 else 0)) & 0xFF
        return crc

    users = (EXAMPLES / "checksum" / "crc8.v").read_text()
    assert_agrees(link_files([EXAMPLES / "checksum" / "checksum.strl"]), users, {"crc8": crc8})


@pytest.mark.parametrize("seed", range(10))
def test_blocks_with_memories_and_partial_writes(seed):
    assert_agrees(program(generate_block(seed)), clock_enable=seed % 2 == 0, error_port=True)


def test_a_later_write_to_the_same_address_wins():
    text = """module M: input A, B, I : value unsigned<[2]>, J : value unsigned<[2]>; output O : integer;
    var m : integer[4] in
      m[0] := 0; pause; m[1] := 0; pause; m[2] := 0; pause; m[3] := 0; pause;
      loop emit O(m[?J]); if A then m[?I] := 1 end; if B then m[?J] := 2 end; pause end
    end end module"""
    assert "seq.hlmem" in compile_design(program(text), "circt", HardwareOptions()).text
    assert_agrees(program(text))


def test_constants_are_parameters_and_host_functions_are_external_modules():
    text = """module M: constant K : integer; function twice(integer) : integer; input I : integer; output O : integer;
    every I do emit O(twice(?I) + K) end end module"""
    twice = "module twice(input [31:0] arg0, output [31:0] result); assign result = arg0 + arg0; endmodule"
    printed = compile_design(program(text), "circt", HardwareOptions()).text
    assert "hw.module @M<K: i32>" in printed and "hw.module.extern @twice(" in printed
    host = {"K": -5, "twice": lambda a: (2 * a + 2**31) % 2**32 - 2**31}
    assert_agrees(program(text), twice, host)


def test_assertions_and_gated_clocks_are_exported():
    text = """module M: input A, B; output O; relation A # B;
    weak suspend loop await A; emit O; assert Apart = not B; pause end when B end module"""
    options = HardwareOptions(assertions=True, clock_gating=True)
    verilog = exported_verilog(compile_design(program(text), "circt", options).text)
    assert "Apart: assert(" in verilog and "exclusion: assume(" in verilog and "M_clock_gate " in verilog


def test_the_command_writes_the_expected_text(golden):
    printed = esterel("compile", EXAMPLES / "abro" / "abro.strl", "-t", "circt", "-O", "0", "-o", "-").stdout
    golden(Path(__file__).with_name("abro.mlir"), printed.partition("\n")[2])
