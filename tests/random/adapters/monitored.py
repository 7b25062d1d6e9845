"""Circuits that are not proved constructive: they must stop in the very instants in which the interpreter does."""

from esterel.ir.circuit.checker import check_circuit
from esterel.passes.causality.levelise import BUDGET, levelise
from esterel.passes.circuit import translate
from esterel.passes.grc.build import build_graph
from esterel.simulate.circuit_engine import CircuitSimulator
from tests.random.adapters import Adapter, one_by_one
from tests.random.host import RandomHost
from tests.random.trials import replay


def _monitored(budget):
    def traces(trial, level):
        circuit = levelise(translate(build_graph(trial.program, True, True)), "monitor", budget)
        check_circuit(circuit)
        host = RandomHost()
        return replay(CircuitSimulator(circuit, host), host, trial)

    return Adapter(one_by_one(traces), ("data-cyclic", "pure-cyclic", "tiny-cyclic", "v5"), ("0",), quick=12)


ADAPTERS = {"circuit-monitored": _monitored(BUDGET), "circuit-unproved": _monitored(0)}
