"""Assertions, assumptions and relations in the HDL, as a prover and the simulators take them."""

import subprocess

import pytest

from tests.backends.hdl.support import TARGETS, assert_agrees, assert_clean, design, synthesised, yosys
from tests.support import require

ARBITER = """module Grant: input Ask; output Has; loop await Ask; emit Has end end module
main module M:
input A, B, Last, Hold; relation A # B # Hold, Last => B;
output HasA, HasB;
assert Exclusive = not (HasA and HasB);
assume NoHold = not Hold;
assert not (Hold and not A);
run Grant [A / Ask, HasA / Has] || run Grant [B / Ask, HasB / Has]
end module"""
BROKEN = ARBITER.replace("relation A # B # Hold, Last => B;", "")


def is_proved(text, **options):
    """By induction in Yosys, on the text as SymbiYosys reads it."""
    built = design(text, level="0", assertions=True, **options)
    script = "design -reset; read_verilog -formal design.v; prep -top M; async2sync; dffunmap;"
    printed = yosys(built.text, f"{script} sat -tempinduct -maxsteps 6 -prove-asserts -set-assumes")[0]
    assert ("SUCCESS" in printed) != ("FAIL" in printed.replace("Induction step failed", ""))
    return "SUCCESS" in printed


@pytest.mark.parametrize("options", [{}, {"clock_enable": True, "asynchronous_reset": True, "reset_level": 0}])
def test_yosys_proves_them_under_the_assumptions_and_refutes_a_planted_bug(options):
    assert is_proved(ARBITER, **options)
    assert not is_proved(BROKEN, **options)
    assert not is_proved(ARBITER.replace("assume NoHold = not Hold;", ""), **options)


@pytest.mark.parametrize("target", TARGETS)
def test_they_keep_their_names_and_the_tools_take_them(target):
    built = design(ARBITER, target, assertions=True)
    assert all(f" {name}" in built.text for name in ("Exclusive", "NoHold", "assertion", "exclusion", "implication"))
    assert "line_" not in built.text and "assert" not in design(ARBITER, target).text
    assert_clean(built)


def test_synthesis_leaves_them_out():
    built = design(BROKEN, assertions=True)
    assert "assert" in built.text and "assert" not in synthesised(built.text, "M")[0]


def test_ghdl_stops_at_one_that_fails(tmp_path):
    require("ghdl")
    assert_agrees(
        ARBITER.replace("assume NoHold = not Hold;", "").replace("assert not (Hold and not A);", ""),
        "vhdl",
        assertions=True,
    )
    bench = """library ieee; use ieee.std_logic_1164.all; entity bench is end; architecture a of bench is
    signal clk, rst : std_logic := '1'; begin dut : entity work.M port map (clk, rst, '1', '1', '0', '0', open, open);
    rst <= '0' after 3 ns; clk <= not clk after 1 ns; end;"""
    (tmp_path / "m.vhd").write_text(design(BROKEN, "vhdl", assertions=True).text + bench)
    command = ["ghdl", "-c", "m.vhd", "-r", "bench", "--stop-time=20ns"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode and "assertion Exclusive does not hold" in done.stdout + done.stderr
