"""The one order in which values are combined. For a long campaign: python -m tests.passes.grc.test_combination 500"""

import random
import sys

import pytest

from esterel.ir.grc.checker import check_graph
from esterel.ir.grc.printer import format_graph
from esterel.ir.operators import Fault
from esterel.passes.grc.build import build_graph
from esterel.simulate.engine import ENGINES, ReactionError
from esterel.simulate.host import PythonHost
from esterel.simulate.machine import create_engine
from tests.backends.hdl.support import assert_agrees
from tests.support import esterel, program, require

# `Join` appends a digit, so the digits of a result spell the order.
HEAD = """module M: function Join(integer, integer) : integer; input A, B, C;
inputoutput S : combine integer with Join; output O : integer, F : combine float with +, D : combine double with *;"""
CALLEE = "module Say: constant N : integer; input Go; output S : integer; await immediate Go; emit S(N) end module"


def join(a, b):
    return (10 * a + b) % (1 << 31)


def start(engine, body, level="1", function=join):
    if engine.startswith("c") and engine != "circuit":
        require("cc", "gcc")
    linked = program(f"{HEAD} signal U, V in {body} end end module {CALLEE}", "M")
    return create_engine(engine, linked, level, PythonHost({"Join": function}))


# In each, the signals make some emission run before one that must be combined ahead of it.
CASES = {
    "branches": ("present U then emit S(1) end || emit S(2); emit U || emit S(3)", [({}, {"S": 123})]),
    "received first": ("present U then emit S(1) end || emit S(2); emit U", [({"S": 9}, {"S": 912})]),
    "around and inside parallels": (
        "emit S(1); [emit S(2); [present U then emit S(3) end || emit S(4)]; emit S(5) || emit S(6); emit U];emit S(7)",
        [({}, {"S": 1234567})],
    ),
    "reincarnation": (
        "loop present U then emit S(1) end; pause; emit S(2) end || loop [emit S(3) || emit S(4); emit U; pause] end",
        [({}, {"S": 134}), ({}, {"S": 2134})],
    ),
    "a parallel that ends and starts again": (
        "loop [present U then emit S(1) end; pause; emit S(2) || emit S(3); pause; emit S(4)] end || sustain U",
        [({}, {"S": 13}), ({}, {"S": 2413})],
    ),
    "read beside the emissions": (
        "emit O(?S) || present U then emit S(1) end || emit S(2); emit U",
        [({}, {"S": 12, "O": 12})],
    ),
    "valued trap": (
        "trap T : combine integer with Join in present U then exit T(1) end || emit U; exit T(2) || exit T(3)"
        " handle T do emit O(??T) end",
        [({}, {"O": 123})],
    ),
    "instances": (
        "run Say [constant 1 / N; signal U / Go] || run Say [constant 2 / N; signal A / Go]; emit U",
        [({"A": True}, {"S": 12})],
    ),
    "on a cycle": (
        "loop present A then emit U else emit V end; pause end"
        " || loop present U then emit S(1); emit V end; pause end"
        " || loop present V then emit S(2); emit U end; pause end",
        [({"A": True}, {"S": 12}), ({}, {"S": 12})],
    ),
    "emissions ruled out before their parallel is reached": (
        "emit S(1); if ?S = 1 then [present A then emit S(2) end || present A then emit S(3) end]; emit O(0) end",
        [({}, {"S": 1, "O": 0})],
    ),
    "floats": ("present U then emit F(1.0f) end || emit U; emit F(1.0e8f) || emit F(-1.0e8f)", [({}, {"F": 0.0})]),
    "doubles": (
        "present U then emit D(1.0e-200) end || emit D(1.0e200) || emit D(1.0e200); emit U",
        [({}, {"D": 1e-200 * 1e200 * 1e200})],
    ),
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CASES)
def test_order(name, engine):
    body, reactions = CASES[name]
    machine = start(engine, body)
    assert [(inputs, machine.react(inputs).outputs) for inputs, _ in reactions] == reactions


@pytest.mark.parametrize("engine", ENGINES)
def test_the_function_is_called_once_for_each_further_value(engine):
    calls = []
    body = "signal L : combine integer with Join in present U then emit L(1) end || emit L(2); emit U || emit L(3) end"
    start(engine, body, function=lambda a, b: calls.append((a, b)) or join(a, b)).react({})
    assert calls == [(1, 2), (12, 3)]


def test_an_exact_operator_needs_no_branch_of_its_own():
    def graph(type_, one):
        body = " || ".join([f"sustain S({one})"] * 3)
        return format_graph(build_graph(program(f"module M: output S : combine {type_} with +; {body} end module")))

    assert ": test S" not in graph("integer", "1") and ": test S" in graph("double", "1.0")


WORD = "signed(31 downto 0)"
JOIN_MODULES = {
    "verilog": """module Join(input signed [31:0] arg0, arg1, output signed [31:0] result);
  assign result = (10 * arg0 + arg1) & 32'h7fffffff;
endmodule
""",
    "vhdl": f"""library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity Join is port (arg0, arg1 : in {WORD}; result : out {WORD}); end;
architecture a of Join is begin
  result <= (shift_left(arg0, 3) + shift_left(arg0, 1) + arg1) and x"7fffffff";
end;
""",
}


@pytest.mark.parametrize(("target", "level"), [("verilog", "0"), ("verilog", "area"), ("vhdl", "1")])
def test_hardware_combines_in_the_same_order(target, level):
    text = """module M: function Join(integer, integer) : integer; input A, B, C;
    inputoutput S : combine integer with Join; output O : integer;
    signal U in
      loop present U then emit S(1) end; pause; emit S(2) end
      || every A do emit S(3); emit U; [await B || emit S(4)] end
      || every C do emit S(5); emit U end || every S do emit O(?S) end
    end end module"""
    assert_agrees(text, target, level, host={"Join": join}, others=JOIN_MODULES[target])


def test_the_verifier_finds_the_same_value(tmp_path):
    require("cc", "gcc")
    (tmp_path / "host.c").write_text("int Join(int a, int b) { return 10 * a + b; }")
    (tmp_path / "m.strl").write_text("""module M: function Join(integer, integer) : integer; output InOrder;
    signal U, S : combine integer with Join in
      present U then emit S(1) end || emit S(2); emit U || emit S(3) || if ?S = 123 then emit InOrder end
    end end module""")
    assert esterel("verify", "m.strl", "--never", "InOrder", "--host", "host.c", cwd=tmp_path).returncode == 1


def statement(rng, size, traps=0):
    """Dense in emissions. It may deadlock, and engines must then stop in the same instant."""
    signal = rng.choice("ABCUV")
    if size < 2:
        emission = f"emit S({rng.randint(1, 9)})"
        rare = ["emit O(?S)", "emit U", "emit V", f"exit T{rng.randrange(traps)}" if traps else "pause"]
        return rng.choice([*[emission] * 3, f"{emission}; emit {rng.choice('UV')}", "pause", rng.choice(rare)])
    left = rng.randint(1, size - 1)
    if rng.random() < 0.1:
        return f"trap T{traps} in {statement(rng, size - 1, traps + 1)} end"
    p, q = statement(rng, left, traps), statement(rng, size - left, traps)
    return rng.choice(
        [
            *[f"[{p} || {q}]"] * 4,
            f"{p}; {q}",
            f"present {signal} then {p} else {q} end",
            f"loop {p}; pause; {q} end",
            f"{rng.choice(['', 'weak'])} abort {p} when {signal} do {q} end",
            f"{rng.choice(['', 'weak'])} suspend {p} when {signal}; {q}",
            f"signal L : combine integer with Join in [{p.replace('S(', 'L(')} || emit L(0)]; emit S(?L) end; {q}",
        ]
    )


def trace(machine, seed):
    rng, reactions = random.Random(seed), []
    for _ in range(25):
        inputs = {name: 7 if name == "S" else True for name in "ABCS" if rng.random() < 0.4}
        try:
            reactions.append(machine.react(inputs).outputs)
        except ReactionError as error:
            reactions.append(error.failure.fault)
            machine.reset()
    return reactions


def compare(seed, engine):
    body = f"emit S(0); loop {statement(random.Random(seed), 6 + seed % 12)}; pause end"
    reference = start("interpreter", body)
    check_graph(build_graph(reference.program))
    actual = trace(start(engine, body, ["1", "0", "speed", "area"][seed % 4]), seed)
    for wanted, given in zip(trace(reference, seed), actual, strict=True):
        assert wanted == given or isinstance(wanted, Fault) and isinstance(given, Fault), (seed, engine, body)


@pytest.mark.parametrize(("engine", "programs"), [("circuit", 40), ("c", 8), ("c-eq", 2)])
def test_random_programs_agree_with_the_interpreter(engine, programs):
    for seed in range(programs):
        compare(seed, engine)


if __name__ == "__main__":
    for number in range(int(sys.argv[1])):
        for name in sys.argv[2:] or ["circuit", "c"]:
            compare(number, name)
