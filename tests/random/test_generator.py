"""The random programs are what their profiles promise, and they are worth running."""

import os
import random
import re
import subprocess
import sys

import pytest

from esterel.ir.kernel import terms
from esterel.ir.kernel.checker import check_program
from esterel.simulate.interpreter import Interpreter
from tests.random.generator import SIXTEEN_BITS, generate
from tests.random.host import DEFINITIONS, RandomHost
from tests.random.profiles import PROFILES
from tests.random.stimuli import stimuli
from tests.random.trials import DEADLOCK, ERROR, expected_traces, first_difference, link, make_trial, replay
from tests.support import ROOT

# Regular expressions, split at the commas.
V5_FORMS = r"""
nothing, pause, halt, sustain, call, elsif, present case, positive repeat, each, every immediate, await case,
await immediate, when case, weak abort, suspend, handle, exec case, copymodule, watching, timeout, upto, \?\?T, pre\(\?,
pre\(not, tick, sensor, inputoutput, relation .* #, relation .* =>, combine \w+ with larger, function \+ / F,
constant -\d / K, type integer / Item, run Copy\d+ / Part, \d\.\d+f, 2147483647"""
V7_FORMS = r"""
weak suspend, dopar, emit \{, sustain \{, next, assert Sure, : reg, : temp, extends, generic, if case, always, sat\(,
trunc<, assert<, mux\(, u2bin, bin2s, @, <<, \*\*, \[\d+\.\.\d+\] :=, <\[64\]>, signed<\d+>, var a\d+\[\d\]\[,
signal A\d+\[, pre\(\?[AVW]\d*\[, Table\["""
STRUCTURE_FORMS = r"""
enum \{ Mv0 =, struct, switch, emit \{ switch, default do, r\d+\.f\d\[.*:=, \?Y1\.f, Nest \{f, \?F\d+\.f0 <=, finalize,
doup, dodown, port P\d+\[2\], run Echo, extends Link, refine, next\(\?Q, value integer, call stir, bool\[200\], \+:,
gray2u, u2gray, onehot2u, u2onehot, bool2u, enum2u, u2enum, countones, reverse,
var m\d+\[, xor\("""


def last_steps(profile, count):
    """For each program, how its runs end."""
    return [[trace[-1] for trace in expected_traces(make_trial(generate(s, profile), s))] for s in range(count)]


def test_programs_do_not_depend_on_the_process():
    code = "from tests.random.generator import generate; print(generate(7, 'v7-software'), end='')"
    for hash_seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment, text=True)
        assert printed == generate(7, "v7-software") != generate(8, "v7-software")


@pytest.mark.parametrize("profile", PROFILES)
def test_programs_are_valid(profile):
    for seed in range(1 if profile.endswith("large") else 8):
        check_program(link(generate(seed, profile)))


@pytest.mark.parametrize(
    ("profile", "patterns"),
    [("software", V5_FORMS), ("v7", V7_FORMS), ("structures-software", STRUCTURE_FORMS)],
    ids=["v5", "v7", "structures"],
)
def test_every_form_comes_up(profile, patterns):
    text = "".join(generate(seed, profile) for seed in range(200))
    assert [pattern for pattern in patterns.split(",") if not re.search(pattern.strip(), text)] == []


@pytest.mark.parametrize("profile", ["software", "v7"])
def test_nothing_fails_without_faults_or_cycles(profile):
    ends = last_steps(PROFILES[profile]._replace(faults=0), 12)
    assert not any(step in (ERROR, DEADLOCK) for steps in ends for step in steps)


def test_run_time_errors_come_now_and_then():
    assert 1 <= sum(ERROR in steps for steps in last_steps("tiny-data", 60)) <= 15


def test_cyclic_programs_go_both_ways():
    assert 8 <= sum(DEADLOCK in steps for steps in last_steps("tiny-cyclic", 60)) <= 40


def test_inputs_respect_the_relations():
    program = link("module Main: input A, B, C, D; relation A # B, C => A, D => C; halt end module")
    instants = [frozenset(step.inputs) for step in stimuli(program, 0, 300)]
    assert set(instants) == set(map(frozenset, ["", "A", "B", "AC", "ACD"]))


def test_most_statements_run():
    reached = total = 0
    for seed in range(20):
        trial = make_trial(generate(seed, PROFILES["data"]._replace(faults=0)), seed)
        engine, executed = Interpreter(trial.program, host=RandomHost()), set()
        engine.observing = True
        for run in trial.runs:
            engine.reset()
            for instant in run:
                engine.react(*instant)
                executed.update(engine.observation.executed)
        statements = [s for s in terms.statements(trial.program.body) if not isinstance(s, terms.Nothing)]
        reached, total = reached + len(executed.intersection(statements)), total + len(statements)
    assert reached > 0.55 * total


def test_a_small_change_of_control_often_shows_at_the_outputs():
    noticed, rng = 0, random.Random(0)
    for seed in range(30):
        trial = make_trial(generate(seed, PROFILES["data"]._replace(faults=0, size=20)), seed)
        site = rng.choice(list(re.finditer(r"\bpause\b|\bawait (?!case)|\bpresent (?!case)(?=\S)", trial.text)))
        mutant = link(trial.text[: site.start()] + "pause; " + trial.text[site.start() :])
        noticed += first_difference(expected_traces(trial), expected_traces(trial._replace(program=mutant))) is not None
    assert noticed >= 12


def test_the_order_of_combination_often_shows_at_the_outputs():
    noticed = 0
    for seed in range(20):
        trial = make_trial(generate(seed, PROFILES["software"]._replace(faults=0)), seed)
        swapped = trial.text.replace("with mix", "with xim")
        swapped = swapped.replace("function mix(", "function xim(integer, integer) : integer; function mix(")
        host = RandomHost(xim=lambda first, second: DEFINITIONS["mix"](second, first))
        traces = replay(Interpreter(link(swapped), host=host), host, trial)
        noticed += first_difference(expected_traces(trial), traces) is not None
    assert noticed >= 7


def test_sixteen_bits_often_show_at_the_outputs():
    noticed = 0
    for seed in range(20):
        trial = make_trial(generate(seed, "data-16"), seed)
        wider = trial._replace(program=link(trial.text.removeprefix(SIXTEEN_BITS)))
        noticed += first_difference(expected_traces(trial), expected_traces(wider)) is not None
    assert noticed >= 4
