"""The C code and Python give the same runs, and what is done with traces holds on random systems."""

import random

import pytest

from esterel.formal import lockstep, traces
from esterel.formal.lockstep import Lockstep, up_to_a_goal
from esterel.formal.system import Problem, System
from esterel.logic.aig import TRUE, Aig
from esterel.support.budget import Budget
from tests.support import require


def random_system(rng, constrained=True):
    aig = Aig()
    literals = [aig.input() for _ in range(5)] + [aig.latch() for _ in range(6)]
    for _ in range(40):
        gate = rng.choice([aig.and_, aig.xor])
        literals.append(gate(*[literal ^ rng.getrandbits(1) for literal in rng.sample(literals, 2)]))
    for latch in aig.nexts:
        aig.connect(latch, rng.choice(literals))
    constraint = aig.any_of(rng.sample(literals, 2)) if constrained else TRUE
    return System(aig, Problem({0: aig.all_of(rng.sample(literals, 3))}, constraint), {})


def events(system, lanes, rows, order, live):
    runs, seen = Lockstep(system, lanes, rows, order, Budget()), []
    while hits := runs.run_until([system.goals[0], *system.latches[:1]], live):
        seen.append((runs.instants, hits, runs.state))
    return seen, runs.state, runs.taken


@pytest.mark.parametrize("lanes", [1, 63, 130, 256])
def test_native_runs_equal_those_of_python(lanes, monkeypatch):
    require("cc", "gcc")
    assert lockstep._native()
    rng, compared = random.Random(lanes), 0
    for _ in range(30):
        system = random_system(rng)
        rows = [[rng.getrandbits(lanes) for _ in range(len(system.inputs) + 1)] for _ in range(8)]
        given = lanes, rows, rng.choices(range(8), k=40), rng.getrandbits(lanes) | 1
        monkeypatch.setattr(lockstep, "NATIVE_FROM", 1 << 60)
        expected = events(system, *given)
        monkeypatch.setattr(lockstep, "NATIVE_FROM", 0)
        assert events(system, *given) == expected
        compared += len(expected[0])
    assert compared > 50


def systems_with_traces(count, constrained):
    rng = random.Random(count)
    while count:
        system = random_system(rng, constrained)
        trace = [system.instant([rng.random() < 0.5 for _ in system.inputs]) for _ in range(30)]
        if trace := up_to_a_goal(system, trace):
            count -= 1
            yield system, trace


@pytest.mark.parametrize("work", [0, 300, 10**9])
def test_a_shrunk_trace_ends_in_its_goal_whenever_the_budget_ends(work):
    for system, trace in systems_with_traces(40, constrained=True):
        shrunk = traces.shrink(system, trace, Budget(work))
        assert up_to_a_goal(system, shrunk) == shrunk
        for n, instant in enumerate(shrunk if work > 300 else ()):
            for origin in instant:
                assert not up_to_a_goal(system, [*shrunk[:n], instant - {origin}, *shrunk[n + 1 :]])


@pytest.mark.parametrize("unrolled_nodes", [0, 10**6])
def test_the_values_that_a_trace_does_not_depend_on_can_be_anything(unrolled_nodes, monkeypatch):
    monkeypatch.setattr(traces, "MAX_UNROLLED_NODES", unrolled_nodes)
    rng, spared = random.Random(0), 0
    for system, trace in systems_with_traces(60, constrained=False):
        free = {origin: f"value {origin}" for origin in system.origins[:3]}
        needed = traces.dependencies(system, trace, free)
        loose = {origin for origin, name in free.items() if name not in needed}
        spared += len(loose)
        for _ in range(10):
            other = [instant - loose | {origin for origin in loose if rng.getrandbits(1)} for instant in trace]
            assert up_to_a_goal(system, other)
    assert spared > 10
