"""Compares the proof of causality with an exhaustive search by the interpreter.

python -m tests.passes.causality.verdicts [COUNT [FIRST]]
"""

import itertools
import re
import sys
from collections import Counter

from esterel.diagnostics import ProgramError, Undecided
from esterel.ir.circuit.checker import check_circuit
from esterel.ir.circuit.netlist import in_dependency_order, is_cyclic
from esterel.passes.causality.levelise import levelise
from esterel.passes.circuit import translate
from esterel.passes.grc.build import build_graph
from esterel.simulate.circuit_engine import CircuitSimulator
from esterel.simulate.engine import ReactionError
from esterel.simulate.machine import create_engine
from esterel.support.recursion import deep_recursion
from tests.passes.causality.tangles import tangle
from tests.random.generator import generate
from tests.random.profiles import PROFILES
from tests.random.trials import link

SMALL = [PROFILES["tiny-cyclic"], PROFILES["tiny-cyclic"]._replace(size=14, inputs=3), PROFILES["tiny"]]


def raw_circuit(program):
    return translate(build_graph(program, True, True))


def permitted_events(program):
    for bits in itertools.product([False, True], repeat=len(program.inputs)):
        present = set(itertools.compress(program.inputs, bits))
        excluded = any(len(present.intersection(relation.signals)) > 1 for relation in program.exclusions)
        if not excluded and all(r.conclusion in present for r in program.implications if r.premise in present):
            yield {signal.name: True for signal in program.inputs if signal in present}


def outcome(engine, state, event):
    engine.restore(state)
    try:
        return engine.react(event)
    except ReactionError as error:
        return error.failure.fault


def first_deadlock(program, circuit):
    """The earliest instant that can fail, or None. The circuit must match the interpreter on every transition."""
    engines = create_engine("interpreter", program), CircuitSimulator(circuit)
    events = list(permitted_events(program))
    frontier = [tuple(engine.save() for engine in engines)]
    seen, earliest, instant = set(frontier), None, 0
    while frontier:
        following, instant = [], instant + 1
        for states, event in itertools.product(frontier, events):
            expected, actual = (outcome(engine, state, event) for engine, state in zip(engines, states, strict=True))
            assert actual == expected, f"in instant {instant}, on {event}"
            pair = tuple(engine.save() for engine in engines)
            if not hasattr(expected, "outputs"):
                earliest = earliest or instant
            elif pair not in seen:
                seen.add(pair)
                following.append(pair)
        frontier = following
    return earliest


def script_of(error):
    return [dict.fromkeys(re.findall(r"\w+", line), True) for line in error.script.split("\n")]


def judge(text):
    """Checks the verdict on a pure program, its script, and its circuits. Gives the kind of program."""
    program = link(text)
    raw = raw_circuit(program)
    check_circuit(raw, raw=True)
    try:
        circuit = levelise(raw)
    except ProgramError as error:
        assert not isinstance(error, Undecided), error
        script = script_of(error)
        assert first_deadlock(program, levelise(raw, "monitor")) == len(script)
        interpreter = create_engine("interpreter", program)
        outcomes = [outcome(interpreter, interpreter.save(), event) for event in script]
        assert not hasattr(outcomes[-1], "outputs"), error
        return "refuted"
    check_circuit(circuit)
    assert first_deadlock(program, circuit) is None
    return "cyclic and proved" if any(is_cyclic(raw, part) for part in in_dependency_order(raw)) else "acyclic"


@deep_recursion
def campaign(seeds):
    tally = Counter()
    for seed in seeds:
        text = generate(seed, SMALL[seed // 2 % len(SMALL)]) if seed % 2 else tangle(seed)
        try:
            tally[judge(text)] += 1
        except Exception as error:
            error.add_note(f"seed {seed}:\n{text}")
            raise
    return tally


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:]), 0, 0][:2]
    print(dict(campaign(range(first, first + (count or 1000)))))
