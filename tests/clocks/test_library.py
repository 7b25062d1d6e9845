"""The library's crossings: their proofs, and their HDL on real clocks."""

import re
from pathlib import Path

import pytest

from tests.support import ROOT, call, esterel, require

HERE = Path(__file__).parent
SCRIPT = """FromClock Send(3) Fire; ToClock; ToClock FromClock Send(1); ToClock; ; ToClock; FromClock; FromClock;
FromClock Send(2); !reset; ToClock; FromClock Fire; ToClock; ToClock; ToClock;"""


def succeeded(*arguments, **options):
    done = esterel(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("name", ["fifo_proof", "crossings"])
def test_nothing_is_lost_under_any_ratio_of_clocks(name):
    succeeded("check", HERE / f"{name}.strl")
    succeeded("verify", HERE / f"{name}.strl", "--timeout", 300)


def test_the_proof_finds_a_fifo_that_is_full_too_late(tmp_path):
    text = (ROOT / "runtime/library/asyncfifo.strl").read_text()
    (tmp_path / "asyncfifo.strl").write_text(text.replace("3 * 2 ** (Bits - 1)", "2 ** Bits"))
    done = esterel("verify", HERE / "fifo_proof.strl", "--path", tmp_path, "--timeout", 300)
    assert re.search("refuted: assert (InOrder|NeverOverfilled)", done.stdout)


@pytest.mark.parametrize(("write", "read"), [(7, 13), (31, 3), (3, 29), (10, 10), (100, 101)])
def test_the_fifo_runs_on_unrelated_clocks(tmp_path, write, read):
    require("iverilog")
    succeeded("compile", HERE / "fifo.strl", "-t", "verilog", "-o", "fifo.v", "--set", "Bits=4", cwd=tmp_path)
    periods = f"-Pbench.WRITE={write}", f"-Pbench.READ={read}"
    call("iverilog", *periods, "fifo.v", HERE / "plain.v", HERE / "bench.v", cwd=tmp_path)
    assert re.match("PASS: full in [1-9]", call("vvp", "a.out", cwd=tmp_path))


def test_the_fifo_is_as_small_as_its_twin(tmp_path):
    require("yosys")
    succeeded("compile", HERE / "fifo.strl", "-t", "verilog", "-o", "fifo.v", cwd=tmp_path)

    def cells(path, top):
        return dict(re.findall(r"(SB_\w+) +(\d+)", call("yosys", "-p", f"synth_ice40 -top {top}", path)))

    ours, plain = cells(tmp_path / "fifo.v", "Queue"), cells(HERE / "plain.v", "Plain")
    assert ours["SB_RAM40_4K"] == "1" and int(ours["SB_LUT4"]) <= 1.1 * int(plain["SB_LUT4"])


@pytest.mark.parametrize("level", ["0", "1", "area", "speed"])
def test_ports_attributes_and_lint(tmp_path, level):
    require("verilator")
    succeeded("compile", HERE / "fifo.strl", "-t", "verilog", "-o", "fifo.v", "-O", level, cwd=tmp_path)
    text = (tmp_path / "fifo.v").read_text()
    ports = re.findall(r"input  wire (\w+)", text[text.index("module Queue (") :])
    assert ports == ["WriteClock", "WriteClock_rst", "ReadClock", "ReadClock_rst", "Put", "Get"]
    assert text.count("ASYNC_REG") == 4
    call("verilator", "--lint-only", "-Wall", tmp_path / "fifo.v")


@pytest.mark.parametrize("options", ["", "--reset async --reset-active low --error-port", "--hierarchy --assertions"])
@pytest.mark.parametrize("target", ["verilog", "vhdl"])
def test_a_test_bench_pulses_the_clocks_of_each_instant(tmp_path, target, options):
    require("iverilog" if target == "verilog" else "ghdl")
    (tmp_path / "script.esi").write_text(SCRIPT)
    suffix = ".v" if target == "verilog" else ".vhd"
    arguments = "-t", target, "-o", f"x{suffix}", "--testbench", "script.esi", *options.split()
    succeeded("compile", HERE / "crossings.strl", *arguments, cwd=tmp_path)
    if target == "verilog":
        call("iverilog", "-g2012", "x.v", "x_tb.v", cwd=tmp_path)
        assert "PASS: 14 instants" in call("vvp", "a.out", cwd=tmp_path)
    else:
        assert "PASS: 14 instants" in call("ghdl", "-c", "x.vhd", "x_tb.vhd", "-r", "Crossings_tb", cwd=tmp_path)


@pytest.mark.parametrize("command", ["doc -o x.html", "run --vcd x.vcd", "compile --readable", "compile -t circt"])
def test_the_other_commands(tmp_path, command):
    succeeded(*command.split(), HERE / "fifo.strl", stdin="WriteClock Put(1); ReadClock;", cwd=tmp_path)


def test_a_module_that_reads_no_other_clock_can_be_kept():
    done = succeeded("compile", HERE / "crossings.strl", "-t", "verilog", "-o", "-", "--hierarchy")
    assert "module Crossings_ToClock_Arrived (" in done.stdout
    assert "`Synchroniser` is inlined: it reads `Request` from another clock" in done.stderr
