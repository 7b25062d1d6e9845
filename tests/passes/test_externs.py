"""Extern modules: models in Esterel and Python, open pins in proofs, and instances in both HDLs."""

import random

import pytest

import esterel
from esterel.simulate.engine import ENGINE_NAMES
from tests import support
from tests.backends.hdl.circt import exported_verilog
from tests.support import call, require

HEADER = """extern module Adder:
input Add : unsigned<[8]>, Peek;
output Sum : unsigned<[8]>, Full : reg;
relation Sum depends on Peek;
"""
MODEL = """var total := 0 : unsigned<[8]> in
  loop
    present Peek then emit Sum(total) end;
    present Add then total := trunc<[8]>(total + ?Add) end;
    if total > 99 then emit next Full end;
    pause
  end
end
"""
USER = """end module
module Half: input N : unsigned<[8]>, Ask, Hold; output Out : unsigned<[8]>, Over;
suspend run Adder [N / Add, Ask / Peek, Out / Sum, Over / Full] when Hold
end module
main module Top: input N : unsigned<[8]>, Ask, Hold, Stop;
output Out : unsigned<[8]>, Over, Again : unsigned<[8]>;
loop abort run Half when Stop; pause end
|| signal Full in run second / Adder [Out / Add, Ask / Peek, Again / Sum] end
end module
"""
PYTHON = """
class Adder:
    total, full = 0, False

    def outputs(self, inputs):
        return {"Sum": self.total if "Peek" in inputs else None, "Full": self.full}

    def step(self, inputs):
        self.total = (self.total + inputs.get("Add", 0)) % 256
        self.full = self.total > 99
"""
VERILOG = """module Adder(input clk, rst, Add, input [7:0] Add_value, input Peek, output Sum,
             output reg [7:0] Sum_value, output reg Full);
  wire [7:0] next = Sum_value + (Add ? Add_value : 8'd0);
  assign Sum = Peek;
  always @(posedge clk) {Sum_value, Full} <= rst ? 9'd0 : {next, next > 8'd99};
endmodule
"""
VHDL = """library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity Adder is port (clk, rst, Add : in std_logic; Add_value : in unsigned(7 downto 0); Peek : in std_logic;
  Sum : out std_logic; Sum_value : out unsigned(7 downto 0); Full : out std_logic); end;
architecture plain of Adder is signal total : unsigned(7 downto 0) := x"00"; begin
  Sum <= Peek; Sum_value <= total; Full <= '1' when total > 99 else '0';
  process (clk) begin if rising_edge(clk) then
    if rst = '1' then total <= x"00"; elsif Add = '1' then total <= total + Add_value; end if;
  end if; end process;
end;
"""


def instants(count=200):
    chance = random.Random(1)
    odds = {"N": 0.6, "Ask": 0.5, "Hold": 0.2, "Stop": 0.1}
    for _ in range(count):
        yield {name: chance.randrange(60) if name == "N" else True for name in odds if chance.random() < odds[name]}


SCRIPT = "".join(
    " ".join(f"N({v})" if name == "N" else name for name, v in each.items()) + ";\n" for each in instants()
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"m.strl": HEADER + MODEL + USER, "bare.strl": HEADER + USER, "m.py": PYTHON, "s.esi": SCRIPT}
    for name, text in (files | {"adder.v": VERILOG, "adder.vhd": VHDL}).items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_block_lives_on_while_its_run_is_suspended_or_killed():
    design = esterel.loads(HEADER + MODEL + USER)
    machine = design.machine("interpreter")
    assert design.warnings == () and design.check() == []
    assert machine.react(N=60) == {}
    assert machine.react(N=9, Ask=True, Hold=True) == {"Again": 0}  # it neither hears nor is heard
    assert machine.react(N=50, Ask=True) == {"Out": 60, "Again": 0}
    assert machine.react(Stop=True) == {}
    assert machine.react(Ask=True) == {"Out": 110, "Over": True, "Again": 60}


@pytest.mark.parametrize("engine", ENGINE_NAMES)
def test_a_model_in_python_reacts_as_one_in_esterel(engine):
    exec(PYTHON, models := {})
    reference = esterel.loads(HEADER + MODEL + USER).machine(engine)
    machine = esterel.loads(HEADER + USER).machine(engine, models={"Adder": models["Adder"]})
    for _ in range(2):
        assert [machine.react(each) for each in instants()] == [reference.react(each) for each in instants()]
        machine.reset(), reference.reset()


def test_run_takes_a_model_from_a_file(folder):
    wanted = support.esterel("run", "m.strl", "--script", "s.esi").stdout
    assert support.esterel("run", "bare.strl", "--script", "s.esi", "--model", "m.py").stdout == wanted
    assert "Over" in wanted


@pytest.mark.parametrize(
    "text, status, message",
    [
        (PYTHON.replace("% 256", "% 0"), 1, "the model of Adder fails: ZeroDivisionError"),
        (PYTHON.replace("0, False", "300, False"), 1, "gave 300 for Sum, which is outside the range"),
        (PYTHON.replace('"Full"', '"Fool"'), 1, "not a mapping from Sum, Full"),
        ("class Adder(", 1, "m.py fails: SyntaxError"),
        ("class Other: pass", 2, "no class that is named after an extern module"),
    ],
)
def test_a_bad_model_gets_a_message(folder, text, status, message):
    (folder / "m.py").write_text(text)
    done = support.esterel("run", "bare.strl", "--model", "m.py", "--engine", "interpreter", stdin="Ask;")
    assert done.returncode == status and message in done.stderr


@pytest.mark.parametrize("options", [[], ["--hierarchy"], ["-O", "area", "--error-port"]], ids=str)
def test_verilog_instantiates_the_block(folder, options):
    require("iverilog")
    assert support.esterel("compile", "m.strl", "-t", "verilog", "--testbench", "s.esi", *options).returncode == 0
    assert "module Adder" not in (folder / "m.v").read_text()
    call("iverilog", "m.v", "m_tb.v", "adder.v")
    assert "PASS" in call("vvp", "a.out")
    (folder / "adder.v").write_text(VERILOG.replace("99", "199"))
    call("iverilog", "m.v", "m_tb.v", "adder.v")
    assert "PASS" not in call("sh", "-c", "vvp a.out; true")


def test_vhdl_instantiates_the_block(folder):
    require("ghdl")
    assert support.esterel("compile", "m.strl", "-t", "vhdl", "--testbench", "s.esi").returncode == 0
    call("ghdl", "-a", "adder.vhd", "m.vhd", "m_tb.vhd")
    assert "PASS" in call("ghdl", "--elab-run", "Top_tb")


MACRO = """extern module Macro:
generic constant Bits : unsigned = 2;
input Write, At : value unsigned<[Bits]>, In : value unsigned<[8]>;
output Out : value unsigned<[8]>;
relation Out depends on At;
var cells := 0 : unsigned<[8]>[2 ** Bits] in always emit ?Out <= cells[?At]; if Write then cells[?At] := ?In end end end
end module
main module Top: input Write, Hold, Near : value unsigned<[2]>, Far : unsigned<[3]> init 5, In : value unsigned<[8]>;
output Small : unsigned<[8]>, Large : value unsigned<[8]>;
suspend run Macro [Near / At, Small / Out] when Hold || run Wide / Macro [constant 3 / Bits; Far / At, Large / Out]
end module
"""
MACRO_VERILOG = """module Macro #(parameter Bits = 1)(input clk, rst, Write, input [Bits-1:0] At_value,
    input [7:0] In_value, output [7:0] Out_value);
  reg [8*2**Bits-1:0] cells;
  assign Out_value = cells[8*At_value +: 8];
  always @(posedge clk) if (rst) cells <= 0; else if (Write) cells[8*At_value +: 8] <= In_value;
endmodule
"""
MACRO_VHDL = """library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity Macro is generic (Bits : integer); port (Out_value : out unsigned(7 downto 0); clk, rst, Write : in std_logic;
  At_value : in unsigned(Bits - 1 downto 0); In_value : in unsigned(7 downto 0)); end;
architecture plain of Macro is
  type words is array (0 to 2 ** Bits - 1) of unsigned(7 downto 0); signal cells : words; begin
  Out_value <= cells(to_integer(At_value));
  process (clk) begin if rising_edge(clk) then
    if rst = '1' then cells <= (others => x"00");
    elsif Write = '1' then cells(to_integer(At_value)) <= In_value; end if;
  end if; end process;
end;
"""
MACRO_SCRIPT = "Near(1) In(7) Write; Hold In(9) Write; Far(1); Far(5) Near(2) In(3) Write; Near(1); Near(2);"


class Macro:
    def __init__(self):
        self.cells = {}

    def outputs(self, inputs):
        return {"Out": self.cells.get(inputs["At"], 0)}

    def step(self, inputs):
        if "Write" in inputs:
            self.cells[inputs["At"]] = inputs["In"]


@pytest.mark.parametrize("models", [{}, {"Macro": Macro}], ids=["esterel", "python"])
def test_value_ports_have_no_status(models):
    design = esterel.loads(MACRO)
    machine = design.machine(models=models)
    assert design.warnings == ()
    assert machine.react(Near=1, In=7, Write=True) == {"Small": 0, "Large": 0}
    assert machine.react(In=9, Write=True, Hold=True) == {"Large": 7}
    assert machine.react(Far=1) == {"Small": 7, "Large": 0}
    assert machine.react(Far=5) == {"Small": 7, "Large": 9}
    assert not design.verify(never="?Large = 200")


@pytest.mark.parametrize("target", ["verilog", "vhdl", "circt"])
def test_generic_constants_become_parameters(folder, target):
    require("ghdl" if target == "vhdl" else "iverilog")
    for name, text in {"m.strl": MACRO, "s.esi": MACRO_SCRIPT, "ip.v": MACRO_VERILOG, "ip.vhd": MACRO_VHDL}.items():
        (folder / name).write_text(text)
    language = "vhdl" if target == "vhdl" else "verilog"
    assert support.esterel("compile", "m.strl", "-t", language, "--testbench", "s.esi").returncode == 0
    if target == "vhdl":
        call("ghdl", "-a", "ip.vhd", "m.vhd", "m_tb.vhd")
        assert "PASS" in call("ghdl", "--elab-run", "Top_tb")
        return
    if target == "circt":
        (folder / "m.v").write_text(exported_verilog(support.esterel("compile", "m.strl", "-t", "circt", "-o-").stdout))
    call("iverilog", "-g2012", "m.v", "m_tb.v", "ip.v")
    assert "PASS" in call("vvp", "a.out")


def test_value_ports_on_one_of_two_clocks(folder):
    require("iverilog")
    unit = """multiclock Both: input { Fast, Slow } : clock;
    input Write, Hold, Near : value unsigned<[2]>, Far : unsigned<[3]> init 5, In : value unsigned<[8]>;
    output Small : unsigned<[8]>, Other : unsigned<[8]>; signal Large : unsigned<[8]> in
    run Top [clock Fast] || run Macro [clock Slow; Near / At, Other / Out] end end multiclock"""
    (folder / "m.strl").write_text(MACRO.replace("main module", "module") + unit)
    (folder / "s.esi").write_text("Fast Near(1) In(7) Write; Slow In(9) Write; Fast Slow; Slow Near(0);")
    (folder / "ip.v").write_text(MACRO_VERILOG)
    assert "Small(7) Other(9)" in support.esterel("run", "m.strl", "--script", "s.esi").stdout
    assert support.esterel("compile", "m.strl", "-t", "verilog", "--testbench", "s.esi", "--hierarchy").returncode == 0
    call("iverilog", "m.v", "m_tb.v", "ip.v")
    assert "PASS" in call("vvp", "a.out")


def test_a_parameter_must_fit_an_integer(folder):
    (folder / "m.strl").write_text("""extern module E: generic constant K : unsigned = 2 ** 31; output Q; end module
    main module M: output Q; run E end module""")
    assert "`K` a known value that fits" in support.esterel("compile", "m.strl", "-t", "verilog").stderr


GRANTS = """extern module Arbiter: input Request; output Grant; relation Grant depends on Request; %s
sustain Grant if Request end module
main module Top: input Request; output Stray;
signal Grant in run Arbiter || sustain Stray if Grant and not Request end end module"""


def test_a_proof_leaves_the_block_free_but_for_its_assumptions(folder):
    (folder / "m.strl").write_text(GRANTS % "")
    assert support.esterel("verify", "m.strl", "--never", "Stray", "-o", "c.esi").returncode == 1
    assert "Arbiter_Grant" in (folder / "c.esi").read_text()
    assert "Stray" in support.esterel("run", "m.strl", "--open-externs", "--script", "c.esi").stdout
    promise = """module Fair: input Request, Arbiter_Grant; output Bad;
    sustain Bad if Arbiter_Grant and not Request end module"""
    assert esterel.loads(GRANTS % "" + "\n" + promise, main="Top").verify(never="Stray", assume="Fair")
    contract = GRANTS.replace("%s", "%s assume Asked = Grant => Request;", 1)
    assert esterel.loads(contract % "", main="Top").verify(never="Stray")


LOOPED = """extern module E: input A %s; output Q %s; %s end module
main module Top: output O; signal A %s, Q %s in run E || sustain %s || sustain O if Q end end module"""


@pytest.mark.parametrize("type_, emission", [("", "A if not Q"), (": integer", "?A <= ?Q if pre(Q)")])
def test_causality_follows_the_declared_dependencies(type_, emission):
    def design(relation):
        return esterel.loads(LOOPED % (type_, type_, relation, type_, type_, emission))

    design("").check()
    with pytest.raises(esterel.ProgramError, match="causality"):
        design("relation Q depends on A;").check()


def test_hardware_refuses_a_loop_that_no_instant_uses(folder):
    (folder / "m.strl").write_text("""extern module E: input A; output Q; relation Q depends on A; end module
    main module Top: input S, I; output O; signal A, Q, B, R in
      run E || run other / E [B / A, R / Q]
      || loop present S then emit A if I; emit B if Q else emit B if I; emit A if R end; pause end
      || sustain O if Q and R
    end end module""")
    assert support.esterel("check", "m.strl").returncode == 0
    done = support.esterel("compile", "m.strl", "-t", "verilog")
    assert done.returncode == 1 and "combinational loop through this instance of `E`" in done.stderr


def test_a_model_that_breaks_its_declaration_gets_a_warning():
    (warning,) = esterel.loads((GRANTS % "").replace("relation Grant depends on Request;", "")).warnings
    assert "`Grant` may depend on `Request`" in warning.message


@pytest.mark.parametrize(
    "source, message",
    [
        ("module M: input A; output Q; relation Q depends on A; halt end module", "only an `extern module`"),
        ("extern module E: input A; output Q; relation A depends on Q; end module", "this is not an output"),
        ("extern module E: inputoutput A; end module module M: inputoutput A; run E end module", "plain input"),
        ("extern module E: end module extern module F: run E end module module M: run F end module", "run another"),
        ("extern module E: input A; end module module M: run E [tick / A] end module", "a plain signal"),
        ("extern module E: output Q; end module module M: output Q : reg; run E end module", "`reg`"),
    ],
)
def test_what_an_extern_module_cannot_be(source, message):
    with pytest.raises(esterel.ProgramError, match=message):
        esterel.loads(source)


def test_the_new_words_are_still_names():
    design = esterel.loads(
        "module extern: input on, depends; output O; relation on => depends; emit O if on end module"
    )
    assert design.machine("interpreter").react(on=True, depends=True) == {"O": True}
