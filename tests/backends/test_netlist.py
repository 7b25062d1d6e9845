"""BLIF and AIGER: their ports, and their behaviour as other programs read them."""

import random

import pytest

from esterel.backends.netlist import format_aiger, format_blif
from esterel.pipeline import build_circuit
from esterel.simulate.machine import create_engine
from tests.passes.causality.verdicts import permitted_events
from tests.random.generator import generate
from tests.support import call, program, require


def blif_of(text):
    return format_blif(build_circuit(program(text), "0"))


def simulate_aiger(text, events):
    header, *lines = text.decode().split("\nc\n")[0].splitlines()
    counts = map(int, header.split()[2:])
    inputs, latches, outputs, gates = ([list(map(int, lines.pop(0).split())) for _ in range(n)] for n in counts)
    names = dict(line.split() for line in lines)
    state = {latch[0]: latch[2:] == [1] for latch in latches}
    for event in events:
        values = {0: False} | state | {own: names[f"i{n}"] in event for n, (own,) in enumerate(inputs)}
        for own, *operands in gates:
            values[own] = all(values[literal & ~1] ^ literal & 1 for literal in operands)
        yield {names[f"o{n}"] for n, (literal,) in enumerate(outputs) if values[literal & ~1] ^ literal & 1}
        state = {latch[0]: values[latch[1] & ~1] ^ latch[1] & 1 for latch in latches}


@pytest.mark.parametrize("seed", range(8))
def test_aiger_reacts_like_the_interpreter_and_abc_equates_it_with_blif(seed, tmp_path):
    linked = program(generate(seed, "pure"), "Main")
    circuit, interpreter = build_circuit(linked, "0"), create_engine("interpreter", linked)
    events = random.Random(seed).choices(list(permitted_events(linked)), k=40)
    ports = {signal.name: signal.name + "_out" * signal.is_input for signal in linked.outputs}
    expected = [{ports[name] for name in interpreter.react(event).outputs} for event in events]
    assert list(simulate_aiger(format_aiger(circuit, binary=False), events)) == expected
    require("berkeley-abc")
    (tmp_path / "m.aig").write_bytes(format_aiger(circuit, binary=True))
    (tmp_path / "m.blif").write_text(format_blif(circuit))
    assert "Networks are equivalent" in call("berkeley-abc", "-q", "dsec m.aig m.blif", cwd=tmp_path)


def test_ports():
    declarations = "input N : integer, A_out; inputoutput A; sensor G : integer; output n5;"
    lines = blif_of(f"module M: {declarations}\nif ?N > ?G then emit n5 end end module").splitlines()
    assert lines[1:3] == ["# action0 is at test.strl:1", "# test1 is at test.strl:2"]
    assert lines[4] == ".inputs N A_out A test1_holds"
    assert lines[5] == ".outputs A_out_2 n5 action0 test1"


def test_only_a_second_port_on_a_wire_costs_a_buffer():
    body = "loop present [A and B] else emit O; emit P end; pause end"
    text = blif_of(f"module M: input A, B; output O, P, Never; {body} end module")
    assert text.count(".names O P\n1 1\n") == 1
    assert ".names Never\n" in text


def test_a_wide_or_takes_linear_room():
    body = "; ".join(["emit O; pause"] * 2000)
    assert len(blif_of(f"module M: output O; {body} end module")) < 200_000


def test_an_or_that_reads_a_wire_in_both_senses(tmp_path):
    text = "module M: input A, B, C, D; output O; present [{}] then emit O end end module"
    require("berkeley-abc")
    (tmp_path / "m.blif").write_text(blif_of(text.format("A or not (B and not (C or not (D and A)))")))
    (tmp_path / "always.blif").write_text(blif_of(text.format("tick")))
    assert "Networks are equivalent" in call("berkeley-abc", "-q", "dsec m.blif always.blif", cwd=tmp_path)


@pytest.mark.parametrize("level", ["0", "speed"])
def test_no_gate_is_wider_than_yosys_reads(level, tmp_path):
    require("yosys")
    require("berkeley-abc")
    names = [f"I{n}" for n in range(160)]
    pairs = " or ".join(f"{first} and not {second}" for first, second in zip(names, names[1:30], strict=False))
    tests = {"O": " and ".join(names), "P": " or ".join(names), "Q": pairs}
    body = "; ".join(f"present [{test}] then emit {name} end" for name, test in tests.items())
    text = f"module M: input {', '.join(names)}; output O, P, Q; loop {body}; pause end end module"
    circuit = build_circuit(program(text), level)
    (tmp_path / "m.blif").write_text(blif := format_blif(circuit))
    (tmp_path / "m.aig").write_bytes(format_aiger(circuit, True))
    assert max(len(line.split()) - 2 for line in blif.splitlines() if line.startswith(".names")) == 12
    call("yosys", "-q", "-p", "read_blif m.blif", cwd=tmp_path)
    command = f"{'dsec' if circuit.registers() else 'cec'} m.blif m.aig"
    assert "Networks are equivalent" in call("berkeley-abc", "-s", "-q", command, cwd=tmp_path)
