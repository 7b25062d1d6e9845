"""Plays text on a machine as `esterel run` does, for the mutation campaigns."""

import io
from contextlib import redirect_stderr, redirect_stdout
from functools import cache

import esterel
from esterel.simulate import simulator
from esterel.simulate.script import numbered
from tests.simulate.programs import ECHO, JOBS


@cache
def machines():
    return [esterel.loads(source).machine("interpreter") for source in (ECHO, JOBS)]


def lines(text):
    return numbered("mutant", io.StringIO(text, newline=None))


def play(text, read_commands):
    """On the machine whose names the text seems to use."""
    machine = machines()["DONE" in text]
    machine.reset()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        clean = simulator.play(machine, read_commands(machine, lines(text)), [simulator.TranscriptPrinter(machine)])
    if not clean:
        raise esterel.EsterelError(errors.getvalue())
