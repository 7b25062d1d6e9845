"""INRIA's Esterel v5_100, whose folder is $ESTEREL, through its simulator."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from esterel.ir.stimulus import format_script
from esterel.ir.types import Kind
from tests.random import host
from tests.random.adapters import Adapter, one_by_one
from tests.random.trials import DEADLOCK, ERROR, Step, expected_traces, first_difference
from tests.support import call

TOLERANCE = 1e-6  # reals are printed with six decimals
OUTPUT = re.compile(r'(\w+)(?:\(("(?:[^"]|"")*"|[^)]*)\))?')
MISTAKEN_DECREMENT = re.compile(r"(?<=[\w)])--(?=\()")  # v5_100 writes `1 - -1` as `1--(1)`
REPORT = re.compile(r"--- (?:Started|Suspended|Killed): \d+\n((?:\w+ \(.*\n)*)")


def traces_of(trial, _level):
    """Those of `-I`, which takes static cycles. It may update `pre(?S)` too early, so where it differs from the
    interpreter the default back end is asked instead, if that accepts the program.
    """
    interpreted = _traces(trial, "-I")
    if first_difference(expected_traces(trial), interpreted, TOLERANCE) is None:
        return interpreted
    try:
        return _traces(trial)
    except AssertionError:
        return interpreted


def _traces(trial, *options):
    folder = Path(os.environ["ESTEREL"])
    with tempfile.TemporaryDirectory() as work:
        Path(work, "random.strl").write_text(trial.text)
        Path(work, "random.h").write_text(host.HEADER)
        call(folder / "bin/esterel", *options, "-simul", "-main", trial.program.name, "random.strl", cwd=work)
        code = Path(work, "random.c")
        code.write_text(MISTAKEN_DECREMENT.sub("- -", code.read_text()))
        call("gcc", "-no-pie", "-w", "-fwrapv", "random.c", host.object_file(), folder / "lib/libcoresim.a", cwd=work)
        return [_simulate(trial.program, run, work) for run in trial.runs]


def _simulate(program, run, work):
    # Unbuffered, so that an error comes after the reactions that precede it.
    done = subprocess.run(
        ["stdbuf", "-o0", "./a.out"],
        input=format_script(program, [run]),
        cwd=work,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    )
    reactions, *error = done.stdout.split("***", 1)
    trace = [_step(program, reaction) for reaction in reactions.split("--- Output:")[1:]]
    return trace + [DEADLOCK if "ausality" in message else ERROR for message in error]


def _step(program, reaction):
    types = {signal.name: signal.type for signal in program.outputs}
    outputs = {name: _value(types[name], text) for name, text in OUTPUT.findall(reaction.split("\n")[0])}
    reports = [sorted(re.findall(r"return (\w+)$", lines, re.M)) for lines in REPORT.findall(reaction)]
    return Step(outputs, None, *reports)


def _value(type_, text):
    if type_ is None or type_.kind is Kind.BOOLEAN:
        return text != "false"
    if type_.is_whole or type_.is_real:
        return (int if type_.is_whole else float)(text)
    return text[1:-1].replace('""', '"') if type_.kind is Kind.STRING else text


ADAPTERS = {
    "v5": Adapter(one_by_one(traces_of), ("v5",), ("0",), ("gcc",), quick=10, variable="ESTEREL", tolerance=TOLERANCE),
}
