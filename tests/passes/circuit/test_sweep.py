"""The Boolean clean-up, and what it must leave alone."""

import pytest

from esterel.ir.circuit.checker import check_circuit
from esterel.ir.circuit.netlist import FALSE, TRUE, Gate, Register, statistics
from esterel.passes.causality.levelise import levelise
from esterel.passes.sweep import GateBuilder
from esterel.support.record import replace
from tests.passes.causality.verdicts import raw_circuit
from tests.support import program


def circuit_of(body, declarations=""):
    raw = raw_circuit(program(f"module M: input A, B; output O, P; {declarations} {body} end module"))
    circuit = levelise(replace(raw, alive=None))
    check_circuit(circuit)
    return circuit


def test_builder_folds_shares_and_merges():
    builder = GateBuilder()
    a, b, g, s = (builder.add(Register(None, False, FALSE)) for _ in range(4))
    assert builder.conjoin([a, b, TRUE]) == builder.disjoin([b ^ 1, a ^ 1]) ^ 1
    assert builder.disjoin([a, a ^ 1]) == TRUE
    assert builder.conjoin([builder.conjoin([a, b]), a ^ 1]) == FALSE
    outcomes = [builder.conjoin([builder.conjoin([g, wire]), s]) for wire in (a, a ^ 1)]
    assert builder.disjoin(outcomes) == builder.conjoin([g, s])


@pytest.mark.parametrize(
    ("body", "registers", "literals"),
    [
        ("present A then nothing end; present B then nothing end; emit O", 1, 0),
        ("signal S in await S; pause; emit O end", 0, 0),
        ("emit O; pause; pause; pause", 1, 0),
        ("pause; pause; emit O || pause; pause; emit P", 3, 0),
        ("await A; emit O || await A; emit P", 2, 5),
        ("every A do emit O end", 2, 6),
    ],
)
def test_sizes(body, registers, literals):
    figures = statistics(circuit_of(body))
    assert (figures.registers, figures.literals) == (registers, literals)


def test_a_signal_keeps_its_name():
    circuit = circuit_of("signal S in loop present [A and B] then emit S end; pause end || every S do emit O end end")
    assert "S" in [node.label.name for node in circuit.nodes if isinstance(node, Gate) and node.label.role == "signal"]


def test_steps_follow_the_text():
    circuit = circuit_of(
        "emit N(1); emit W(?V); emit K(3) || emit V(2)", "output N : integer, V(integer), W(integer), K(integer);"
    )
    assert [step.label.name for step in circuit.steps().values()] == ["N", "V", "W", "K"]
