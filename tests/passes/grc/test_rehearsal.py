"""A cycle that is rehearsed reacts as the interpreter does, in every instant up to the first that is not constructive.

`python -m tests.passes.grc.test_rehearsal FIRST COUNT` runs more seeds.
"""

import random
import sys
from collections import Counter
from unittest.mock import patch

from esterel import pipeline
from esterel.ir.grc import graph as g
from esterel.passes.flow import PLAIN
from esterel.passes.grc.rehearsal import _Rehearsal
from tests.passes.causality.tangles import tangle
from tests.random.adapters.classic import counted_traces
from tests.random.trials import DEADLOCK, expected_traces, first_difference, make_trial

SIGNALS, INPUTS = "STUV", "ABC"


def _statement(rng, depth):
    def inner():
        return _statement(rng, depth - 1)

    signal, other, given = *rng.sample(SIGNALS, 2), rng.choice(INPUTS)
    test = rng.choice([signal, signal, given, f"[{signal} and {given}]", f"[{signal} or not {other} and {given}]"])
    if not depth:
        return rng.choice([f"emit {signal}", f"emit {signal}", f"emit {signal}", "pause", f"await 2 {given}"])
    return rng.choice(
        [
            lambda: f"present {test} then {inner()} end",
            lambda: f"present {given} then present {signal} {rng.choice(['then', 'else'])} {inner()} end end",
            lambda: f"present {given} else present {signal} then {inner()} end end",
            lambda: f"await {rng.choice(['', '2 '])}{signal}; {inner()}",
            lambda: f"[ {inner()} || {inner()} ]",
            lambda: f"[ {inner()}; {inner()} ]",
            lambda: f"abort {inner()} when {test}",
            lambda: f"if ?N mod 2 = 0 then {inner()} else {inner()} end",
            lambda: f"trap X{depth} in {inner()}; exit X{depth} || {inner()} handle X{depth} do emit {signal} end",
        ]
    )()


def _program(seed):
    rng = random.Random(seed)
    threads = [f"loop {_statement(rng, rng.randint(1, 3))}; pause end" for _ in range(rng.randint(2, 4))]
    interface = f"input {', '.join(INPUTS)}, N := 0 : integer; output {', '.join(SIGNALS)};"
    return f"module Main: {interface} {' || '.join(threads)} end module"


def compare(seeds):
    """What the rehearsed cycles had in them."""
    seen, insert = Counter(), _Rehearsal.insert

    def noting(self, outside):
        versions = insert(self, outside)
        seen.update({type(node).__name__ for node in self.members} | {len(versions)})
        seen["data test"] += any(isinstance(node, g.Act) and bool(node.action.test) for node in self.members)
        return versions

    with patch.object(_Rehearsal, "insert", noting), patch.object(pipeline, "_is_constructive", return_value=True):
        for seed in seeds:
            trial, before = make_trial(_program(seed) if seed % 2 else tangle(seed), seed), seen.total()
            pipeline.build_routine(trial.program, strategy=PLAIN)
            if seen.total() > before:
                expected = [[step for step in trace if step != DEADLOCK] for trace in expected_traces(trial)]
                trial = trial._replace(
                    runs=[run[: len(trace)] for run, trace in zip(trial.runs, expected, strict=True)]
                )
                traces = counted_traces(trial, "1", PLAIN)
                assert first_difference(expected, traces) is None, (seed, trial.text)
                seen["instants"] += sum(map(len, expected))
    return seen


def test_random_tangles():
    seen = compare(range(200))
    assert all(seen[kind] for kind in (1, 2, "Fork", "Join", "data test")) and seen["instants"] > 300


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(compare(range(first, first + count)))
