"""Plays text on a machine as `esterel run` does, for the mutation campaigns."""

import io
from contextlib import redirect_stderr, redirect_stdout
from functools import cache

import esterel
from esterel.simulate.script import TextFile
from esterel.simulate.simulator import Simulator
from tests.simulate.programs import ECHO, JOBS


@cache
def machines():
    return [esterel.loads(source).machine("interpreter") for source in (ECHO, JOBS)]


def as_file(text):
    return TextFile("mutant", [[line.removesuffix("\n") for line in io.StringIO(text, newline=None)]])


def play(text, method, expectation=None):
    """On the machine whose names the text seems to use."""
    machine = machines()["DONE" in text]
    machine.reset()
    simulator = Simulator(machine, expectation=expectation)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        method(simulator, as_file(text))
    if not simulator.is_clean:
        raise esterel.EsterelError(errors.getvalue())
