"""The text form. For a long campaign of mutations: python -m tests.circuit.test_reader 20000"""

import random
import re
import sys
from collections import Counter
from contextlib import suppress

import pytest

from esterel.backends.netlist import format_aiger, format_blif
from esterel.circuit.reader import parse_circuit
from esterel.diagnostics import EsterelError, ProgramError
from esterel.ir.circuit.printer import format_circuit
from esterel.passes.causality.levelise import levelise
from esterel.simulate.circuit_engine import CircuitSimulator
from esterel.source import Source
from esterel.support.record import replace
from tests.passes.causality.tangles import tangle
from tests.passes.causality.verdicts import raw_circuit
from tests.random.generator import generate
from tests.random.host import RandomHost
from tests.random.profiles import PROFILES
from tests.random.trials import expected_traces, first_difference, link, make_trial, replay
from tests.support import program

HEAD = 'origin o0 "m.strl"\nmodule M @o0:1:8\ninput A\noutput O\nn1 = input A\n'


def parse(text, raw=False):
    return parse_circuit(Source("m.circuit", text), raw)


@pytest.mark.parametrize("seed", range(10))
def test_circuit_read_back_prints_and_reacts_the_same(seed):
    trial = make_trial(generate(seed, ["software", "v7-software"][seed % 2]), seed)
    raw = raw_circuit(trial.program)
    assert format_circuit(parse(format_circuit(raw), raw=True)) == format_circuit(raw)
    text = format_circuit(levelise(raw))
    circuit, host = parse(text), RandomHost()
    assert format_circuit(circuit) == text
    assert first_difference(expected_traces(trial), replay(CircuitSimulator(circuit, host), host, trial)) is None


def test_the_settings_and_the_names_of_instances_are_kept():
    text = """module Add: input N : integer; output O : integer; await immediate N; emit O(?N + 1) end module
    module M: input N : integer; output O : integer; run Add; pause; run Add end module"""
    linked = replace(program(text, integer_bits=16), string_capacity=7)
    circuit = parse(format_circuit(levelise(raw_circuit(linked))))
    assert (circuit.program.integer, circuit.program.string_capacity) == (linked.integer, 7)
    assert {step.label.place.path for step in circuit.steps().values()} == {(), ("Add",), ("Add_2",)}
    assert CircuitSimulator(circuit).react({"N": 32767}).outputs == {"O": -32768}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('origin o0 "m"\nmodule M @o0:1:8 integer-bits 12', "expected `integer-bits 16`"),
        ('origin o0 "m"\ninput A integer\nmodule M @o0:1:8 integer-bits 16', "before the declarations"),
    ],
)
def test_wrong_settings(text, message):
    with pytest.raises(ProgramError, match=message):
        parse(text)


def test_text_as_users_save_it():
    text = HEAD + "n2 = register 0 n1\nn3 = n1 & !n2\nemit O n3"
    simulator = CircuitSimulator(parse("% an edge\r\n\r\n" + text.replace("\n", "\r\n").replace(" ", "\t")))
    assert [simulator.react({"A": True}).outputs for _ in range(2)] == [{"O": True}, {}]


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("n2 = n1 & n3\nn3 = !n2\nemit O n2", "6:1: error[circuit]: it reads a node that does not come before it"),
        ("n5 = n1", "6:1: error[syntax]: expected n2, not 'n5'"),
        ("n2 = n1 &", "expected a wire, not 'the end of the line'"),
        ("n2 = step n1 (store $x 1)", "expected a declared cell, not '$x'"),
        ("n2 = step n1 (test (+ boolean 1))\nemit O 0", "the operands of + have the wrong number or types"),
        ("n2 = step n1 " + "(" * 30_000, "nest deeper than the limit"),
        ("", "2:1: error[circuit]: the outputs are not those declared"),
    ],
    ids=range(7),
)
def test_errors(tail, message):
    with pytest.raises(ProgramError, match=re.escape(message)):
        parse(HEAD + tail)


def mutated(text, rng):
    words = re.findall(r"[()\n]|[^\s()]+| +", text)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = rng.randrange(len(words)), rng.choice(words)
        similar = rng.choice([word for word in words if word[:1] == words[at][:1]])
        odd = rng.choice(['"', "()", "-1", "9" * 30, "n0", "!", "\0", "é", ";", "in", '"\\q"', "1e999", "(array)"])
        words[at] = rng.choice(["", other, similar, similar, odd, words[at][:-1], f"{words[at]} {other}"])
    lines = "".join(words).split("\n")
    if rng.random() < 0.2:
        lines.insert(rng.randrange(len(lines)), lines[rng.randrange(len(lines))])
    return "\n".join(lines)


def campaign(count):
    """A mutant is refused with a located error, or is a circuit that every consumer can take."""
    small = PROFILES["software"]._replace(size=8, inputs=2)
    sources = [generate(seed, small) for seed in range(12)] + [tangle(seed, data=True) for seed in range(8)]
    texts = [format_circuit(levelise(raw_circuit(link(source)), "monitor")) for source in sources]
    rng, tally = random.Random(0), Counter()
    for _ in range(count):
        text = mutated(rng.choice(texts), rng)
        try:
            circuit = parse(text)
        except ProgramError as error:
            assert re.match(r"m\.circuit:\d+:1: error", str(error))
            tally["refused"] += 1
            continue
        assert format_blif(circuit) and format_aiger(circuit, binary=True)
        assert format_circuit(parse(format_circuit(circuit))) == format_circuit(circuit)
        with suppress(EsterelError):
            CircuitSimulator(circuit).react({})
        tally["accepted"] += 1
    return tally


def test_mutants_never_crash():
    assert min(campaign(400).values()) > 10


if __name__ == "__main__":
    print(dict(campaign(int(sys.argv[1]))))
