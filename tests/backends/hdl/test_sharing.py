"""Multipliers, dividers, host modules and counters serve several states, and never close a loop."""

import pytest

from esterel.passes.datapath import sharing
from tests.backends.hdl.support import LEVELS, TARGETS, assert_agrees, assert_clean, design, word_cells

HEADER = "module M: input A, B; sensor X : integer, Y : integer, Z : integer; output O : integer, P : integer;"


def module(body):
    return f"{HEADER} {body} end module"


FOUR_STATES = module("""
loop
  await A; emit O(?X * ?Y);
  await A; emit O(?Y * ?Z);
  await B; emit P(?Z * 7);
  await A; if ?X * ?X > 9 then emit O(?X * ?X) end
end""")


@pytest.mark.parametrize("level", LEVELS)
def test_four_exclusive_states_need_one_multiplier(level):
    assert word_cells(design(FOUR_STATES, level=level))["$mul"] == 1
    assert_agrees(FOUR_STATES, "verilog", level)


def controlled(phases):
    """A controller beside its data path."""
    return f"""signal S, T, U in loop {phases} end
    || every S do emit O(?X * ?Y) end || every T do emit O(?Y * ?Z) end || every U do emit P(?X * ?Z) end end"""


@pytest.mark.parametrize(
    ("body", "units"),
    [
        (controlled("await A; emit S; await B; emit T; await A; emit U"), {"$mul": 1}),
        (controlled("await A; emit S; await B; emit T; await immediate A; emit U"), {"$mul": 2}),
        ("relation A # B; every A do emit O(?X * ?Y) end || every B do emit P(?Y * ?Z) end", {"$mul": 1}),
        ("every 2 A do emit O(?X * ?Y) end || every A and ?X > 0 do emit P(?Y * ?Z) end", {"$mul": 2}),
        ("loop pause; present A then emit O(?X * ?Y) else emit O(?Y * ?Z) end end", {"$mul": 1}),
        ("every A do emit O(?X * ?Y) end || every B do emit P(?Y * ?Z) end", {"$mul": 2}),
        ("loop await A; emit O(?X * ?Y); await immediate B; emit P(?Y * ?Z) end", {"$mul": 2}),
        ("loop await A; emit O(?X * ?Y * ?Z); await B; emit O(?Z * ?Z * ?Y) end", {"$mul": 2}),
        ("loop await A; emit O(?X / ?Y); await A; emit O(?Z / 3); await B; emit O(?Y / ?X) end", {"$div": 1}),
        # One multiplier and one divider would feed each other.
        ("loop await A; emit O(?X * ?Y / 7); await B; emit O(?Z / 5 * ?X) end", {"$mul": 1, "$div": 2}),
    ],
)
def test_units_are_shared_where_they_can_be(body, units):
    counts = word_cells(design(module(body)))
    assert {name: counts[name] for name in units} == units
    assert_agrees(module(body), "verilog", error_port=True)


@pytest.mark.parametrize("budget", [0, 10_000, 14_000])
def test_a_spent_budget_only_costs_units(monkeypatch, budget):
    monkeypatch.setattr(sharing, "BUDGET", budget)
    text = module(controlled("await A; emit S; await B; emit T; await immediate A; emit U"))
    assert word_cells(design(text, level="0"))["$mul"] == 3
    assert_agrees(text, "verilog", "0")


@pytest.mark.parametrize("level", LEVELS)
def test_no_unit_is_chosen_by_its_own_result(level):
    text = module("""signal S in
        loop await A; if ?X * ?Y > 5 then emit S end; await A; present S else emit O(?Y * ?Z) end end
    end""")
    word_cells(design(text, level=level))  # Yosys asserts that there is no loop
    assert_agrees(text, "verilog", level)


HOSTED = """module M:
type Code;
constant Offset : integer, Up : boolean, Blank : Code;
function Encode(integer) : Code, Decode(Code) : integer;
procedure Step(integer, boolean)(integer);
input A, I : integer;
output O : integer, Same, Odd : boolean;
var n := Offset : integer, odd := Up : boolean, code := Blank : Code in
  loop
    await I; code := Encode(?I); call Step(n, odd)(1); emit O(n); emit Odd(odd);
    await A; if code = Encode(n) or code = Blank then emit Same end; call Step(n, odd)(Decode(code))
  end
end
end module"""
HOST = {
    "Offset": -3,
    "Up": True,
    "Blank": 2,
    "Encode": lambda n: n % 4,
    "Decode": lambda code: code,
    "Step": lambda n, odd, step: (n + step, not odd),
}
LIBRARIES = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;"
WORD = "signed(31 downto 0)"
HOST_MODULES = {
    "verilog": """/* verilator lint_off UNUSED */
module Encode(input signed [31:0] arg0, output [1:0] result); assign result = arg0[1:0]; endmodule
module Decode(input [1:0] arg0, output signed [31:0] result); assign result = {30'd0, arg0}; endmodule
module Step(input signed [31:0] ref0, input ref1, input signed [31:0] arg0, output signed [31:0] ref0_out,
            output ref1_out);
  assign ref0_out = ref0 + arg0, ref1_out = !ref1;
endmodule
""",
    "vhdl": f"""{LIBRARIES}
entity Encode is port (arg0 : in {WORD}; result : out std_logic_vector(1 downto 0) := "00"); end;
architecture a of Encode is begin result <= std_logic_vector(arg0(1 downto 0)); end;
{LIBRARIES}
entity Decode is port (arg0 : in std_logic_vector(1 downto 0); result : out {WORD}); end;
architecture a of Decode is begin result <= signed(resize(unsigned(arg0), 32)); end;
{LIBRARIES}
entity Step is port (ref0 : in {WORD}; ref1 : in std_logic; arg0 : in {WORD}; ref0_out : out {WORD};
                     ref1_out : out std_logic); end;
architecture a of Step is begin ref0_out <= ref0 + arg0; ref1_out <= not ref1; end;
""",
}


@pytest.mark.parametrize("target", TARGETS)
def test_host_objects_are_the_users_modules_and_parameters(target):
    assert_agrees(HOSTED, target, host=HOST, others=HOST_MODULES[target], widths={"Code": 2})
    assert_clean(design(HOSTED, target, widths={"Code": 2}), HOST_MODULES[target])


def test_each_host_module_has_one_instance():
    counts = word_cells(design(HOSTED, widths={"Code": 2}), HOST_MODULES["verilog"])
    assert [counts[name] for name in ("Encode", "Decode", "Step")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("body", "widths"),
    [
        ("await 16 A", [4]),
        ("await 17 A", [5]),
        ("await 3 A; await 6 B; present A then await 2 B else await 4 A end", [3]),
        ("[await 3 A || await 6 B]; await 4 A", [2, 3]),
        ("repeat 3 times await 2 A end; await 5 B", [2, 3]),
        ("abort await 2 A when case 5 B case 3 A end", [1, 2, 3]),
    ],
)
def test_counters_are_as_few_and_as_narrow_as_can_be(body, widths):
    text = module(f"loop {body}; emit O(1) end")
    lines = [
        line for line in design(text, level="0").text.splitlines() if line.startswith("  reg [") and "count" in line
    ]
    assert sorted(int(line.split("[")[1].split(":")[0]) + 1 for line in lines) == widths
    assert_agrees(text, "verilog", "0")
    assert_agrees(text, "verilog")
