"""What the tests of hardware share: comparing a design with the interpreter, and running the synthesis tools."""

import re
import subprocess
import tempfile
from pathlib import Path

from esterel.backends.hdl import verilog
from esterel.ir.rtl import NetKind
from esterel.passes.rtl.ports import HardwareOptions
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import PythonHost
from esterel.simulate.machine import create_engine
from tests.backends.hdl.simulators import compile_design, simulate
from tests.random.stimuli import stimuli
from tests.random.trials import ERROR, Step, first_difference
from tests.support import call, program, require

TARGETS = ("verilog", "vhdl")
LEVELS = ("0", "1", "area", "speed")


def design(text, target="verilog", level="1", **options):
    return compile_design(program(text), target, HardwareOptions(**options), level)


def random_runs(linked, count=4, length=40):
    return [stimuli(linked, seed, length) for seed in range(count)]


def interpreted(linked, runs, host=None):
    engine = create_engine("interpreter", linked, host=PythonHost(host))
    traces = []
    for run in runs:
        engine.reset()
        traces.append(trace := [])
        try:
            trace.extend(Step(engine.react(*instant).outputs) for instant in run)
        except ReactionError:
            trace.append(ERROR)
    return traces


def assert_traces(built, runs, expected, others="", parameters=None):
    require("iverilog" if built.pinout.language.suffix == ".v" else "ghdl")
    assert any(step == ERROR or step.outputs for trace in expected for step in trace), "the runs show nothing"
    assert first_difference(expected, simulate([(built, runs)], others, parameters)[0]) is None


def assert_agrees(text, target, level="1", host=None, others="", **options):
    """The design gives the interpreter's traces, which are returned. `host` also gives the parameters."""
    linked = program(text)
    runs = random_runs(linked)
    expected = interpreted(linked, runs, host)
    assert_traces(compile_design(linked, target, HardwareOptions(**options), level), runs, expected, others, host)
    return expected


def yosys(text, script):
    """What Yosys prints, and what the script writes to out.v."""
    require("yosys")
    with tempfile.TemporaryDirectory() as work:
        Path(work, "design.v").write_text(text)
        Path(work, "out.v").touch()
        return call("yosys", "-p", f"read_verilog design.v; {script}", cwd=work), Path(work, "out.v").read_text()


def cell_counts(log):
    """From the last `stat`, by type; "cells" is the total."""
    table = log.rpartition("Number of cells:")[2]
    return {"cells": int(table.split()[0])} | {n: int(c) for n, c in re.findall(r"^ +(\S+) +(\d+)$", table, re.M)}


def word_cells(built, others=""):
    """Before Yosys has shared or mapped anything."""
    values = "".join(f" -chparam {net.name} 1" for net in built.pinout.parameters.values())
    script = f"hierarchy -top {built.pinout.name}{values}; proc; opt_clean; check -assert; stat {built.pinout.name}"
    return cell_counts(yosys(others + built.text, script)[0])


def synthesised(text, top):
    """The netlist and its number of cells."""
    log, netlist = yosys(text, f"synth -flatten -top {top}; check -assert; stat; write_verilog -noattr out.v")
    return netlist, cell_counts(log)["cells"]


def assert_clean(built, others=""):
    """Verilator has nothing to say; GHDL takes both standards, and synthesises. Each parameter is set to 1."""
    parameters = built.pinout.parameters.values()
    name, is_verilog = built.pinout.name, built.pinout.language.suffix == ".v"
    require("verilator" if is_verilog else "ghdl")
    with tempfile.TemporaryDirectory() as work:
        if is_verilog:
            Path(work, "design.v").write_text(built.text)
            Path(work, "others.v").write_text(f"/* verilator lint_off DECLFILENAME */\n{others}")
            values = [f"-G{net.name}={verilog.number(net.type, 1)}" for net in parameters]
            call("verilator", "--lint-only", "-Wall", *values, "--top-module", name, "design.v", "others.v", cwd=work)
        else:
            Path(work, "design.vhd").write_text(others + built.text)
            call("ghdl", "-a", "--std=93", "design.vhd", cwd=work)
            values = [f"-g{net.name}={_generic_one(net.type)}" for net in parameters]
            call("ghdl", "--synth", "--std=08", *values, "design.vhd", "-e", name, cwd=work)


def _generic_one(type_):
    return {NetKind.BIT: "'1'", NetKind.INTEGER: "1"}.get(type_.kind, "1".zfill(type_.width))


def run_bench(files, top):
    """The exit status and the output of a self-checking test bench."""
    is_verilog = files[0].suffix == ".v"
    require("iverilog" if is_verilog else "ghdl")
    with tempfile.TemporaryDirectory() as work:
        if is_verilog:
            call("iverilog", "-g2005", "-s", top, *files, cwd=work)
        command = ["vvp", "-n", "a.out"] if is_verilog else ["ghdl", "-c", "--std=08", *files, "-r", top]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True, timeout=600)
    return done.returncode, done.stdout + done.stderr
