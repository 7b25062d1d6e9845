"""A program with its inputs, the traces that engines give for it, and how those are compared."""

import math
from typing import NamedTuple

from esterel import pipeline
from esterel.elaborate.search import completed
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Fault
from esterel.ir.types import Kind
from esterel.simulate.engine import ReactionError
from esterel.simulate.machine import create_engine
from esterel.source import Source
from tests.random.generator import MAIN, SIXTEEN_BITS
from tests.random.host import RandomHost
from tests.random.stimuli import stimuli

RUNS = 3
INSTANTS = 40

# A trace is a list of Steps, of which the last may be one of these instead.
ERROR = "run-time error"
DEADLOCK = "causality error"


class Trial(NamedTuple):
    text: str
    program: Program
    runs: list  # each a list of Instants, from reset
    expected: list | None = None  # the interpreter's traces, where several engines share them


class Step(NamedTuple):
    """What an engine did in an instant. It leaves None in a field that it cannot tell."""

    outputs: dict  # by name; True for a pure signal, and its text for a value of an abstract type
    alive: bool | None = None
    started: list | None = None  # these three hold the names of return signals, sorted
    suspended: list | None = None
    killed: list | None = None
    arguments: dict | None = None  # of the tasks that start, by the name of their return signal


def link(text):
    sources = [Source("random.strl", text)]
    sources = completed(sources) if "multiclock" in text else sources
    return pipeline.link(sources, MAIN, integer_bits=16 if text.startswith(SIXTEEN_BITS) else 32)


def make_trial(text, seed):
    program = link(text)
    return Trial(text, program, [stimuli(program, seed * RUNS + run, INSTANTS) for run in range(RUNS)])


def replay(engine, host, trial):
    """The traces of anything that follows the Engine protocol."""
    abstract = {s.name: s.type for s in trial.program.interface if s.type and s.type.kind is Kind.ABSTRACT}

    def converted(values, convert):
        return {name: convert(abstract[name], value) if name in abstract else value for name, value in values.items()}

    traces = []
    for run in trial.runs:
        engine.reset()
        traces.append(trace := [])
        try:
            for inputs, results in run:
                reaction = engine.react(converted(inputs, host.admit), results)
                trace.append(_step(reaction, converted(reaction.outputs, host.present)))
        except ReactionError as error:
            trace.append(DEADLOCK if error.failure.fault is Fault.CAUSALITY else ERROR)
    return traces


def _step(reaction, outputs):
    started = [start.launch for start in reaction.started]
    names = [sorted(launch.signal.name for launch in some) for some in (started, reaction.suspended, reaction.killed)]
    return Step(outputs, reaction.alive, *names, {s.launch.signal.name: tuple(s.arguments) for s in reaction.started})


def expected_traces(trial):
    host = RandomHost()
    return replay(create_engine("interpreter", trial.program, host=host), host, trial)


class Difference(NamedTuple):
    run: int
    instant: int
    expected: object
    actual: object


def first_difference(expected, actual, tolerance=0.0):
    """Between two lists of traces, or None. What follows an error does not count."""
    for run, (wanted, given) in enumerate(zip(expected, actual, strict=True)):
        for instant, step in enumerate(wanted):
            other = given[instant] if instant < len(given) else "no reaction"
            if not _same_step(step, other, tolerance):
                return Difference(run, instant, step, other)
    return None


def _same_step(expected, actual, tolerance):
    if isinstance(expected, str) or isinstance(actual, str):
        # The interpreter stops at a run-time error, so it cannot tell whether another thread deadlocks in that instant.
        return expected == actual or (expected, actual) == (ERROR, DEADLOCK)
    if expected.outputs.keys() != actual.outputs.keys():
        return False
    same_values = all(_same_value(value, actual.outputs[name], tolerance) for name, value in expected.outputs.items())
    return same_values and all(b is None or a == b for a, b in zip(expected[1:], actual[1:], strict=True))


def _same_value(expected, actual, tolerance):
    if isinstance(expected, float) and isinstance(actual, float):
        both_nan = math.isnan(expected) and math.isnan(actual)
        return both_nan or math.isclose(expected, actual, rel_tol=0, abs_tol=tolerance)
    return expected == actual
