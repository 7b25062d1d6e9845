"""Texts that release 0.1.0 wrote, with `dump --stage circuit`, for the programs beside them. Never refresh them."""

from pathlib import Path

import pytest

from esterel.circuit.reader import parse_circuit
from esterel.files import read_text
from esterel.ir.circuit.printer import format_circuit
from esterel.passes.causality.levelise import levelise
from esterel.simulate.circuit_engine import CircuitSimulator
from esterel.simulate.host import PythonHost
from esterel.simulate.machine import create_engine
from esterel.source import Source
from tests.random.stimuli import stimuli
from tests.support import program

STORED = sorted(Path(__file__).with_name("stored").glob("*.circuit"))
HOST = {
    "Empty": (),
    "Fee": 3,
    "Weight": sum,
    "Heavier": max,
    "Pack": lambda box, item: (*box[-1:], item % 100) if item % 3 else (),
}


def read(path):
    return parse_circuit(Source(path.name, read_text(str(path))), raw=".raw" in path.suffixes)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_nothing_is_lost(path):
    assert format_circuit(read(path)) == path.read_text("utf-8")


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_it_reacts_as_its_source_does(path):
    linked = program(path.with_suffix("").with_suffix(".strl").read_text("utf-8"))
    circuit = levelise(read(path)) if ".raw" in path.suffixes else read(path)
    engines = create_engine("interpreter", linked, host=PythonHost(HOST)), CircuitSimulator(circuit, PythonHost(HOST))
    seen, readings = set(), {}
    for inputs, results in stimuli(linked, seed=1, length=400):
        changes = {name: value for name, value in inputs.items() if readings.get(name) != value}
        readings = {sensor.name: inputs[sensor.name] for sensor in linked.sensors}
        expected, actual = (engine.react(changes, results).outputs for engine in engines)
        assert actual == expected
        seen.update(expected)
    assert seen == {signal.name for signal in linked.outputs}
