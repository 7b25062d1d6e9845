"""The styles of reset, the names of the clock and reset ports, and values at power-up."""

import re
import shlex

import pytest

from esterel.passes.rtl.ports import HardwareOptions
from esterel.support.record import replace
from tests.backends.hdl.simulators import compile_design, simulate
from tests.backends.hdl.support import (
    TARGETS,
    assert_clean,
    cell_counts,
    design,
    interpreted,
    random_runs,
    run_bench,
    yosys,
)
from tests.backends.hdl.test_gating import NESTED
from tests.backends.hdl.test_interface import SUFFIXES, compile_text
from tests.random.trials import first_difference
from tests.support import program, require

STYLES = [
    HardwareOptions(clock_gating=gating, clock_enable=not gating, asynchronous_reset=asynchronous, reset_level=level)
    for gating in (False, True)
    for asynchronous in (False, True)
    for level in (0, 1)
]
COUNTER = """module M: constant K : unsigned<8>; input A, rst, clock; output O : unsigned<8>;
var n : unsigned<8> := K, last : unsigned<8> in every A do last := n; n := trunc(n + 1); pause; emit O(last) end end
end module"""


@pytest.mark.parametrize("target", TARGETS)
def test_each_style_gives_the_trace(target):
    require("iverilog" if target == "verilog" else "ghdl")
    linked = program(NESTED)
    runs = random_runs(linked)
    jobs = [(compile_design(replace(linked, name=f"M{n}"), target, o, "0"), runs) for n, o in enumerate(STYLES)]
    for style, traces in zip(STYLES, simulate(jobs), strict=True):
        assert first_difference(interpreted(linked, runs), traces) is None, style


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("text", [NESTED, COUNTER])
def test_the_tools_take_an_asynchronous_reset(text, target):
    assert_clean(design(text, target, "0", asynchronous_reset=True, reset_level=0, clock_gating=True, clock_name="ck"))


@pytest.mark.parametrize(("level", "cell"), [(1, r"\$_DFFE?_PP[01]"), (0, r"\$_DFFE?_PN[01]")])
def test_synthesis_finds_flip_flops_with_an_asynchronous_reset(level, cell):
    built = design(COUNTER, asynchronous_reset=True, reset_level=level)
    counts = cell_counts(yosys(built.text, "chparam -set K 5 M; synth -top M; stat")[0])
    assert any(re.match(cell, name) for name in counts) and not any("ALDFF" in name for name in counts)


@pytest.mark.parametrize("target", TARGETS)
def test_the_options_name_the_ports_and_the_test_bench_follows(tmp_path, target):
    (tmp_path / "s.esi").write_text("; A; ; A; ; !reset; ; A; ;")
    options = shlex.split("--reset async --reset-active low --clock-name clock --no-power-up --testbench s.esi")
    text = COUNTER.replace("constant K : unsigned<8>", "constant K = 3 : integer")
    assert compile_text(tmp_path, text, *options, target=target).returncode == 0
    files = [tmp_path / f"m{part}{SUFFIXES[target]}" for part in ("", "_tb")]
    written = files[0].read_text()
    assert re.search(r"clock\b.*\n.*rst_n\b.*\n.*A\b.*\n.*rst\b.*\n.*clock_1", written)
    assert "initial" not in written and not re.search(r"signal n_reg .*:=", written)
    status, printed = run_bench(files, "M_tb")
    assert status == 0 and "PASS: 8 instants" in printed


@pytest.mark.parametrize("options", ["--clock-name wire", "--reset-name clk", "--reset-name 9-lives"])
def test_a_name_that_a_port_cannot_have_is_refused(tmp_path, options):
    done = compile_text(tmp_path, COUNTER, *options.split())
    assert done.returncode == 2 and "a port cannot be named" in done.stderr
