"""Ports, names, refusals and test benches, as a user meets them."""

import re
import shlex
import subprocess

import pytest

from esterel.passes.rtl.ports import HardwareOptions
from esterel.pipeline import link
from esterel.source import Source
from tests.backends.hdl.simulators import compile_design
from tests.backends.hdl.support import TARGETS, assert_agrees, assert_clean, design, run_bench, synthesised
from tests.support import esterel, require

SUFFIXES = {"verilog": ".v", "vhdl": ".vhd"}


def declared_ports(built):
    """From the text."""
    if built.pinout.language.suffix == ".v":
        return re.findall(r"^  (in|out)put +wire (.*?) ?(\w+),?(?:  //.*)?$", built.text, re.M)
    found = re.findall(r"^    (\w+) : (in|out) (.*?);?(?:  --.*)?$", built.text, re.M)
    return [(direction, type_, name) for name, direction, type_ in found]


PORTS = """module M:
output O : integer; sensor S : boolean; input A; inputoutput B : signed<[5]>; input V : bool[3], T[2] : unsigned<5>;
every A do emit O(1 / ?T[0]) end
end module"""


@pytest.mark.parametrize(
    ("target", "bit", "integer", "signed", "vector", "unsigned"),
    [
        ("verilog", "", "signed [31:0]", "signed [4:0]", "[2:0]", "[2:0]"),
        (
            "vhdl",
            "std_logic",
            "signed(31 downto 0)",
            "signed(4 downto 0)",
            "std_logic_vector(2 downto 0)",
            "unsigned(2 downto 0)",
        ),
    ],
)
def test_ports(target, bit, integer, signed, vector, unsigned):
    assert declared_ports(design(PORTS, target, clock_enable=True, error_port=True)) == [
        ("in", bit, "clk"),
        ("in", bit, "rst"),
        ("out", bit, "O"),
        ("out", integer, "O_value"),
        ("in", bit, "S_value"),
        ("in", bit, "A"),
        ("in", bit, "B"),
        ("in", signed, "B_value"),
        ("out", bit, "B_out"),
        ("out", signed, "B_out_value"),
        ("in", bit, "V"),
        ("in", vector, "V_value"),
        ("in", bit, "T_0"),
        ("in", unsigned, "T_0_value"),
        ("in", bit, "T_1"),
        ("in", unsigned, "T_1_value"),
        ("in", bit, "clk_enable"),
        ("out", bit, "run_error"),
    ]


AWKWARD = """module entity:
input clk, reg, reg_1, X : integer, X_value, x, a__b, a_b_, T[1], T_0, resize, int, ns, switch;
output Out, entity, start, O : integer;
signal process, rising_edge : integer in
  var always := 0, unsigned := 1, w7 := 2 : integer in
    loop
      present [clk and reg or reg_1 and X_value] then emit process; always := always + unsigned end;
      present [x or a__b and not a_b_] then emit Out; unsigned := w7 + always end;
      present [T_0 and resize or int and ns or switch and process] then emit entity; w7 := w7 + 1 end;
      present X then emit rising_edge(?X + always); emit O(?rising_edge) end;
      if T[0] then emit start end;
      pause
    end
  end
end
end module"""
AWKWARD_PORTS = {
    "verilog": "clk rst clk_1 reg_2 reg_1 X X_value_1 X_value x a__b a_b_ T_0_1 T_0 resize int_1 ns switch "
    "Out entity_1 start O O_value",
    "vhdl": "clk rst clk_1 reg reg_1 X X_value_1 X_value x_1 a_b a_b_1 T_0_1 T_0 resize_1 int ns switch "
    "Out_1 entity_2 start O O_value",
}


@pytest.mark.parametrize("target", TARGETS)
def test_any_name_is_safe(target):
    built = design(AWKWARD, target)
    assert [name for _, _, name in declared_ports(built)] == AWKWARD_PORTS[target].split()
    assert_agrees(AWKWARD, target)
    assert_clean(built)


@pytest.mark.parametrize("target", TARGETS)
def test_a_long_path_of_instances_gives_names_that_the_tools_take(target):
    names = ["M", *[f"A_rather_long_name_for_the_module_at_depth_{depth}" for depth in range(40)]]
    bodies = [*[f"run {name}" for name in names[1:]], "await A; await A; emit O"]
    text = "".join(f"module {n}: input A; output O; {b} end module\n" for n, b in zip(names, bodies, strict=True))
    assert_agrees(text, target)
    assert_clean(design(text, target))


@pytest.mark.parametrize("target", TARGETS)
def test_a_file_name_stays_a_comment(target):
    name = "folder/verilator x */\nendmodule `y \\ \udcff é\r.strl"
    linked = link([Source(name, "module M: input A; output O; await A; emit O end module")], None)
    built = compile_design(linked, target, HardwareOptions())
    assert built.text.isascii() and "endmodule??y" in built.text
    assert_clean(built)


@pytest.mark.parametrize("body", ["nothing", "halt", "emit O", "sustain O", "loop weak suspend halt when A end"])
@pytest.mark.parametrize("target", TARGETS)
def test_programs_that_leave_almost_no_logic(target, body):
    text = f"module M: input A, I : integer; output O, Never : integer; {body} end module"
    built = design(text, target, error_port=True, clock_gating=True)
    assert_clean(built)
    if target == "verilog":
        assert synthesised(built.text, "M")[1] < 6


def compile_text(folder, text, *options, target="verilog"):
    (folder / "m.strl").write_text(text)
    return esterel("compile", "m.strl", "-t", target, "-o", f"m{SUFFIXES[target]}", *options, cwd=folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("input A;\noutput O : float; halt", "type float"),
        ("input A;\nvar s : string in halt end", "type string"),
        ("sensor A : bool; output O;\nif mux(?A, 1.0, 2.0) > 1.5 then emit O end", "type double"),
        ("task T()(); return R;\nexec T()() return R", "task"),
        ("type T;\ninput A : T; halt", "--width T=8"),
        ("output O : integer;\nfunction wire() : integer; emit O(wire())", "the host's wire"),
    ],
)
def test_what_hardware_cannot_express_is_refused_at_its_line(tmp_path, text, cause):
    done = compile_text(tmp_path, f"module M: {text} end module")
    assert done.returncode == 1
    assert re.match(r"m\.strl:2:\d+: error\[target\]", done.stderr) and cause in done.stderr
    assert not (tmp_path / "m.v").exists()


@pytest.mark.parametrize(
    "options",
    ["--width T", "--width T=0", "--width U=8", "--error-port --no-checks", "--testbench missing.esi", "--host h.c"],
)
def test_bad_options(tmp_path, options):
    done = compile_text(tmp_path, "module M: type T; halt end module", *options.split())
    assert done.returncode == 2 and done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["m.strl"]


DIVIDER = """module M: input I : integer, ns; output O : integer, react : boolean;
every I do emit O(60 / ?I); emit react(?I < 0) end end module"""


@pytest.mark.parametrize("target", TARGETS)
def test_a_test_bench_passes_its_design_and_fails_another(tmp_path, target):
    (tmp_path / "s.esi").write_text("; I(7) ns; I(0); I(1); !reset; ; I(-4);")
    options = "--testbench", "s.esi", "--error-port", "--clock-enable"
    assert compile_text(tmp_path, DIVIDER, *options, target=target).returncode == 0
    files = [tmp_path / f"m{part}{SUFFIXES[target]}" for part in ("", "_tb")]
    status, printed = run_bench(files, "M_tb")
    assert status == 0 and "PASS: 5 instants" in printed
    files[0].write_text(design(DIVIDER.replace("60", "59"), target, error_port=True, clock_enable=True).text)
    status, printed = run_bench(files, "M_tb")
    assert status != 0 and "FAIL: in instant 5, O_value" in printed


def test_a_script_that_meets_an_error_needs_the_error_port(tmp_path):
    (tmp_path / "s.esi").write_text("; I(0);")
    done = compile_text(tmp_path, DIVIDER, "--testbench", "s.esi")
    assert done.returncode == 1 and "division by zero" in done.stderr
    assert not (tmp_path / "m.v").exists()


@pytest.mark.parametrize("target", TARGETS)
def test_a_test_bench_takes_constants_and_abstract_values_from_the_hosts_c(tmp_path, target):
    (tmp_path / "m.h").write_text("typedef int Tag;\n#define Step 5\n")
    (tmp_path / "host.c").write_text(
        '#include <stdio.h>\n#include <stdlib.h>\n#include "m.h"\n'
        "void _Tag(Tag *to, Tag from) { *to = from; }\n"
        "int _check_Tag(char *text) { return *text != 0; }\n"
        "void _text_to_Tag(Tag *to, char *text) { *to = atoi(text); }\n"
        'char *_Tag_to_text(Tag tag) { static char text[16]; sprintf(text, "%d", tag); return text; }\n'
    )
    (tmp_path / "s.esi").write_text("I(6); I(3); ;")
    text = """module M: type Tag; constant Step : integer; input I : Tag; output O : Tag, N : integer;
    await I; emit O(pre(?I)); emit N(Step) end module"""
    done = compile_text(tmp_path, text, "--testbench", "s.esi", "--host", "host.c", "--width", "Tag=3", target=target)
    assert done.returncode == 0, done.stderr
    status, printed = run_bench([tmp_path / f"m{part}{SUFFIXES[target]}" for part in ("", "_tb")], "M_tb")
    assert status == 0 and "PASS: 3 instants" in printed


@pytest.mark.parametrize("target", [*TARGETS, "blif", "aiger"])
def test_every_generated_file_can_be_generated_again(tmp_path, target):
    (tmp_path / "a file.strl").write_text("module M: input A; output O; present A then emit O end end module")
    (tmp_path / "s.esi").write_text("A;")
    bench = ["--testbench", "s.esi"] * (target in TARGETS)
    for _ in range(2):
        assert esterel("compile", "a file.strl", "-t", target, *bench, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("target", TARGETS)
def test_a_reachable_error_gets_a_warning_unless_a_port_reports_it(tmp_path, target):
    warned = compile_text(tmp_path, DIVIDER, target=target)
    assert warned.returncode == 0 and re.match(r"m\.strl:2:\d+: warning\[runtime\]: division by zero", warned.stderr)
    assert warned.stderr == esterel("check", "m.strl", "--no-warning", "unused", cwd=tmp_path).stderr
    assert compile_text(tmp_path, DIVIDER, "--error-port", target=target).stderr == ""
    assert compile_text(tmp_path, DIVIDER.replace("60 / ?I", "?I / 60"), target=target).stderr == ""


WITH_CONSTANT = "module M: constant K : {0}, Unread : integer; output V : {0}; emit V(K) end module"
VERILOG_TOOLS = {
    "iverilog": "iverilog -g2005 -s {} top.v m.v",
    "verilator": "verilator --lint-only -Wno-fatal --top-module {} top.v m.v",
    "yosys": "yosys -q -p 'read_verilog top.v m.v; prep -top {}'",
}


def elaborated(folder, command):
    words = shlex.split(command)
    require(words[0])
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=600)
    return done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("type_", "values"), [("integer", ["0", "-1", "32'h80000000"]), ("boolean", ["0", "1"])])
@pytest.mark.parametrize("tool", VERILOG_TOOLS)
def test_a_verilog_parameter_must_be_set_and_takes_any_value(tmp_path, tool, type_, values):
    (tmp_path / "m.v").write_text(design(WITH_CONSTANT.format(type_)).text)
    instances = "".join(f"Middle #({value}) m{n} (clk);" for n, value in enumerate(values))
    (tmp_path / "top.v").write_text(
        f"module Set(input clk); {instances} endmodule\n"
        "module Middle #(parameter J = 1) (input clk); M #(.K(J)) m (.clk(clk), .rst(clk)); endmodule\n"
        "module Forgetful(input clk); M #(.Unread(1)) m (.clk(clk), .rst(clk)); endmodule\n"
    )
    assert elaborated(tmp_path, VERILOG_TOOLS[tool].format("Set"))[0]
    for top in ("M", "Forgetful"):
        succeeded, printed = elaborated(tmp_path, VERILOG_TOOLS[tool].format(top))
        assert not succeeded and re.search("K.*must_be_set", printed)


@pytest.mark.parametrize(
    ("type_", "value", "ports"),
    [("integer", "integer'left", "w"), ("boolean", "'0'", "b"), ("signed<[32]>", "to_signed(0, 32)", "w")],
)
@pytest.mark.parametrize("command", ["ghdl -c m.vhd top.vhd -r {}", "ghdl --synth m.vhd top.vhd -e {}"])
def test_a_vhdl_generic_must_be_set_and_takes_any_value(tmp_path, command, type_, value, ports):
    (tmp_path / "m.vhd").write_text(design(WITH_CONSTANT.format(type_), "vhdl").text)
    (tmp_path / "top.vhd").write_text(
        "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
        "entity Set is port (w : out signed(31 downto 0); b : out std_logic); end; architecture a of Set is begin\n"
        f"dut : entity work.M generic map (K => {value}) port map ('0', '0', open, {ports}); end;"
    )
    assert elaborated(tmp_path, command.format("Set"))[0]
    succeeded, printed = elaborated(tmp_path, command.format("M"))
    assert not succeeded and re.search('generic ("k"|K must be set)', printed)
