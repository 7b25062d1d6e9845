"""Compares control circuits without using any of the optimiser's own machinery."""

from random import Random

from esterel.ir.circuit.checker import check_circuit
from esterel.ir.circuit.netlist import Gate, Input, Register, Step
from esterel.pipeline import build_circuit
from tests.support import program

RUNS = 200
ALL = (1 << RUNS) - 1


def plain(text, **options):
    return build_circuit(program(text), "0", **options)


def permitted_inputs(main, random):
    """Random inputs, one bit per run. A run that breaks a relation gets none."""
    inputs = {signal: random.getrandbits(RUNS) & random.getrandbits(RUNS) for signal in main.interface}
    broken = 0
    for rule in main.implications:
        broken |= inputs[rule.premise] & ~inputs[rule.conclusion]
    for group in main.exclusions:
        taken = 0
        for signal in group.signals:
            broken |= taken & inputs[signal]
            taken |= inputs[signal]
    return {signal: bits & ~broken for signal, bits in inputs.items()}


def control_trace(circuit, instants=40):
    """The triggers and observed wires in each instant of many random runs, with free data tests."""
    random = Random(1)
    state = {wire: ALL * register.initial for wire, register in circuit.registers().items()}
    trace = []
    for _ in range(instants):
        values = evaluate(circuit, state, permitted_inputs(circuit.program, random), random)
        triggers = [step.trigger for step in circuit.steps().values()]
        trace.append([values[wire] for wire in [*triggers, *circuit.observed()]])
        for wire, register in circuit.registers().items():
            state[wire] = values[register.next]
            if register.domain:
                assert not (state[wire] ^ values[wire]) & values[circuit.frozen[register.domain]], "a frozen change"
    return trace


def evaluate(circuit, state, inputs, random):
    values = []
    for node in circuit.nodes:
        bits = 0
        if isinstance(node, Input):
            bits = inputs[node.signal]
        elif isinstance(node, Register):
            bits = state[len(values)]
        elif isinstance(node, Step):
            bits = random.getrandbits(RUNS)
        elif isinstance(node, Gate):
            for cube in node.cubes:
                product = ALL
                for wire in cube:
                    product &= values[wire]
                bits |= product
        values += bits, bits ^ ALL
    return values


def assert_same_control(before, after):
    check_circuit(after)
    assert [step.action for step in after.steps().values()] == [step.action for step in before.steps().values()]
    assert control_trace(after) == control_trace(before)
