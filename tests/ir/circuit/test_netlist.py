"""The circuit's checker, what the selection tree says of its registers, and the names that they get."""

import pytest

from esterel.formal.symbolic import Model
from esterel.ir.circuit.checker import violations
from esterel.ir.circuit.netlist import TRUE, After, Gate, selection_groups, thread_activities
from esterel.ir.grc.selection import stable_name
from esterel.logic.bdd import create_manager
from esterel.passes.causality.levelise import levelise
from esterel.support.record import replace
from tests.passes.causality.verdicts import raw_circuit
from tests.passes.circuit.test_sweep import circuit_of
from tests.random.generator import generate
from tests.support import program


def test_only_the_threads_of_a_parallel_are_active_together():
    circuit = circuit_of("await A; [await B; await A || await C; emit P]; await C; emit O", "input C;")
    names = {wire: register.label.name for wire, register in circuit.registers().items()}
    exclusive, parallel = thread_activities(selection_groups(circuit), names.get, lambda parts: "|".join(sorted(parts)))
    assert [sorted(parts) for parts in parallel] == [["await_A_2|await_B", "await_C"]]
    assert ["await_A_2", "await_B"] in map(sorted, exclusive)
    assert ["await_A", "await_A_2|await_B|await_C", "await_C_2"] in map(sorted, exclusive)


def test_names_come_from_instances_and_signals_and_not_from_lines():
    def names(first_line):
        text = f"""{first_line}
        module Timer: input Second; output Ring; await 3 Second; emit Ring; pause; emit Ring end module
        module M: input Second, Go; output Ring; await Go; run Timer; run Timer; run Alarm / Timer end module"""
        raw = raw_circuit(program(text))
        named = [*raw.cells, *(register.label for register in raw.registers().values())]
        return sorted(stable_name(item.name, item.place) for item in named)

    parts = "await_Second", "count_Second", "pause"
    inner = [f"{instance}_{part}" for instance in ("Alarm", "Timer", "Timer_2") for part in parts]
    assert names("") == names("% a comment\n") == sorted([*inner, "await_Go", "start"])


@pytest.mark.parametrize("seed", range(12))
def test_selection_tree_allows_every_reachable_state(seed):
    circuit = levelise(raw_circuit(program(generate(seed, "pure"), "Main")))
    manager = create_manager(10**8)
    model = Model(circuit, manager)
    reached = model.reachability(list(model.following), model.permitted()).run()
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
