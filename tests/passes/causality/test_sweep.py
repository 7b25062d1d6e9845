"""The Boolean clean-up, and what it must leave alone."""

import pytest

from esterel.formal.reachability import Reachability
from esterel.formal.symbolic import Model
from esterel.ir.circuit.checker import check_circuit, violations
from esterel.ir.circuit.netlist import FALSE, TRUE, After, Gate, Register, statistics
from esterel.logic.bdd import create_manager
from esterel.passes.causality.levelise import levelise
from esterel.passes.sweep import GateBuilder, substitute, sweep
from esterel.support.record import replace
from tests.passes.causality.verdicts import raw_circuit
from tests.random.generator import generate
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


def test_steps_follow_the_text_and_outlive_their_triggers():
    circuit = circuit_of(
        "emit N(1); emit W(?V); emit K(3) || emit V(2)", "output N : integer, V(integer), W(integer), K(integer);"
    )
    assert [step.label.name for step in circuit.steps().values()] == ["N", "V", "W", "K"]
    dead = sweep(substitute(circuit, dict.fromkeys(circuit.registers(), FALSE)))
    assert [(s.trigger, s.action) for s in dead.steps().values()] == [
        (FALSE, s.action) for s in circuit.steps().values()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_selection_tree_allows_every_reachable_state(seed):
    circuit = levelise(raw_circuit(program(generate(seed, "pure"), "Main")))
    manager = create_manager(10**8)
    model = Model(circuit, manager)
    reached = Reachability(model, list(model.following), model.permitted()).run()
    assert model.structural() != manager.true
    assert not manager.meet(reached, ~model.structural())


@pytest.mark.parametrize(
    ("node", "problem"),
    [
        (Gate(None, ((2, 999),)), "does not exist"),
        (Gate(None, ((2, 3),)), "twice"),
        (Gate(None, ((2, TRUE),)), "not folded"),
        (After(None, 2), "raw circuit"),
    ],
)
def test_checker_finds_broken_nodes(node, problem):
    circuit = circuit_of("await A; emit O")
    ((index, found),) = violations(replace(circuit, nodes=[*circuit.nodes, node]))
    assert index == len(circuit.nodes) and problem in found
