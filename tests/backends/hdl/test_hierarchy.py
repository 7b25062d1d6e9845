"""Modules that are kept: written once, instantiated under their labels, and inlined only with a reason."""

import re

import pytest

from tests.backends.hdl.support import (
    TARGETS,
    assert_agrees,
    assert_clean,
    assert_traces,
    design,
    interpreted,
    random_runs,
    synthesised,
    word_cells,
)
from tests.backends.hdl.test_interface import compile_text
from tests.support import call, program, require

LIBRARY = """module Count: input A, Step : integer; output Total : combine integer with +, Twice;
var n := 0 : integer in
  repeat 3 times await A; n := n + ?Step; emit Total(n); present pre(A) then emit Twice end end
end end module
module Say: output Twice; emit Twice end module
module Brief: input A; output Twice; present A else emit Twice; await A end end module
module Tell: input A; output Twice; loop await 2 A; emit Twice end end module
module Close: input A; output Twice; finalize await A with emit Twice end end module
module Pair: input A, B, Step : integer; output Total : combine integer with +, Twice;
signal Again in run Left / Count || run Right / Count [B / A, Again / Twice] || every Again do run Brief end end
end module
"""


def main(body):
    return f"""{LIBRARY}main module M: input A, B, C, Step := 1 : integer;
output Total : combine integer with +, Twice, P;
{body} end module"""


KEPT = {
    "restarted as it ends": "loop run Count; emit P end",
    "restarted by abortion": "loop run Pair; emit P each C",
    "weakly killed and restarted": "loop weak abort run Pair; halt when C; emit P end",
    "suspended": "loop suspend run Pair when C; emit P; pause end",
    "ends at once": "loop run Brief; emit P; pause end",
    "killed by a trap": "loop trap T in run Count || await C; exit T end; pause; run Count [B / A] end",
    "on a reborn signal": "loop signal S in [emit S if B || run Brief [S / A]]; pause; emit S; emit P end end",
    "suspended and killed": "loop weak abort suspend run Pair when B; halt when C; emit P end",
    "killed as it starts": "loop weak abort suspend run Count when B when immediate C; await A end",
    "inside a finalize": "loop abort finalize suspend run Count when B with emit P end when C; pause end",
    "joined by wires": "signal S in run Tell [S / Twice] || run Tell [S / A, P / Twice] end",
    "sharing their control": "loop suspend run Tell || run Tell [B / A, P / Twice] when A and B each C",
    "reads what it emits": "signal S in loop run Count [S / Twice] end || loop run Brief [S / A]; pause end end",
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", KEPT)
def test_the_trace_is_the_interpreters(name, target):
    built = design(main(KEPT[name]), target, hierarchy=True)
    assert len(re.findall(r"^(module|entity) ", built.text, re.M)) > 1
    assert_agrees(main(KEPT[name]), target, hierarchy=True, clock_enable="e" in name[:2])


@pytest.mark.parametrize("target", TARGETS)
def test_the_tools_take_it(target):
    assert_clean(design(main(KEPT["suspended"]), target, hierarchy=True, asynchronous_reset=True))


def test_the_netlist_gives_the_trace():
    linked, built = program(main(KEPT["suspended"])), design(main(KEPT["suspended"]), hierarchy=True)
    runs = random_runs(linked)
    assert_traces(built._replace(text=synthesised(built.text, "M")[0]), runs, interpreted(linked, runs))


def test_a_kept_module_is_written_once_and_its_instances_have_their_labels():
    built = design(main("run Pair || run Count"), kept=("Count",))
    assert re.findall(r"^module (\w+)", built.text, re.M) == ["M_Count", "M"]
    assert re.findall(r"^  M_Count (\w+) ", built.text, re.M) == ["Pair_Left", "Pair_Right", "Count"]
    assert word_cells(built)["M_Count"] == 3


def test_the_control_ports_say_what_happens_to_an_instance(tmp_path):
    require("iverilog")
    inputs = [(0, 0), (0, 0), (1, 0), (0, 0), (0, 1)]
    cycles = "".join(
        f'B = {b}; C = {c}; #1 $display("%b%b%b%b", u.Tell.start, u.Tell.resume, u.Tell.suspend, u.Tell.kill); tick;'
        for b, c in inputs
    )
    bench = f"""module bench; reg clk = 0, rst = 1, B = 0, C = 0;
    M u(.clk(clk), .rst(rst), .A(1'b0), .B(B), .C(C));
    task tick; begin #1 clk = 1; #1 clk = 0; end endtask
    initial begin tick; rst = 0; {cycles} end endmodule"""
    (tmp_path / "m.v").write_text(design(main("abort suspend run Tell when B when C"), hierarchy=True).text + bench)
    call("iverilog", "m.v", cwd=tmp_path)
    assert call("vvp", "a.out", cwd=tmp_path).split() == ["1010", "0100", "0010", "0100", "0011"]


def test_instances_side_by_side_leave_no_logic_in_their_caller():
    text = f"""{LIBRARY}main module M: input A[50]; output T[50];
    for i < 50 dopar run Tell [A[i] / A, T[i] / Twice] end end module"""
    top = design(text, hierarchy=True).text.split("module M (")[1]
    assert top.count("M_Tell ") == 50 and len(re.findall(r"^  reg ", top, re.M)) == 1
    assert not re.search(r"assign .*[&|]", top)


def test_an_inputoutput_that_only_an_instance_tests_keeps_its_output():
    assert_agrees(
        f"{LIBRARY}main module M: inputoutput A; output Twice; run Tell end module", "verilog", hierarchy=True
    )


def test_an_error_in_an_instance_reaches_the_error_port():
    text = """module Share: input N : value unsigned<4>; output O : integer; sustain ?O <= 12 / ?N end module
    main module M: input A, N : value unsigned<4>; output O : integer; await A; run Share end module"""
    assert "M_Share" in design(text, hierarchy=True, error_port=True).text
    assert_agrees(text, "verilog", hierarchy=True, error_port=True)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("signal S in run Brief [S / A] || pause; emit S if not Twice end", "loop through `Brief_Twice_out`"),
        ("loop abort run Close when C; pause end", "it has a `finalize`"),
        ("loop abort finalize await B with run Say end when C; pause end", "in the ending of a `finalize`"),
        ("weak suspend run Count when C", "inside a `weak suspend`"),
        ("loop signal S in run Count [S / A] || repeat 3 times await B; emit S end end end", "restarted on a new `S`"),
    ],
)
def test_an_instance_that_cannot_be_a_unit_is_inlined_with_the_reason(tmp_path, body, reason):
    done = compile_text(tmp_path, main(body), "--hierarchy")
    assert done.returncode == 0 and re.search(
        r"m\.strl:14:\d+: warning\[target\]: this instance of `\w+` is inlined", done.stderr
    )
    assert reason in done.stderr
    assert_agrees(main(body), "verilog", hierarchy=True)


def test_a_cycle_through_an_instance_is_still_refused(tmp_path):
    text = """module Echo: input I; output O; present I then emit O else emit O end end module
    main module M: output S; run Echo [S / I, S / O] end module"""
    assert "error[causality]" in compile_text(tmp_path, text, "--hierarchy").stderr


def test_only_a_module_that_is_run_can_be_kept(tmp_path):
    done = compile_text(tmp_path, main("run Brief"), "--keep", "Count")
    assert done.returncode == 2 and "--keep Count" in done.stderr
