"""Compares an engine with the interpreter on random programs, and explains a mismatch."""

import traceback
from collections import Counter
from itertools import product
from typing import NamedTuple
from unittest.mock import patch

from esterel.diagnostics import ProgramError
from esterel.ir.stimulus import format_script
from esterel.passes.sequential.recipes import RECIPES
from tests.random.generator import generate, generate_tree
from tests.random.profiles import PROFILES
from tests.random.shrinker import shorten, shrink
from tests.random.tree import text
from tests.random.trials import DEADLOCK, ERROR, Trial, expected_traces, first_difference, link, make_trial

BATCH = 20
BRIEF_AREA = RECIPES["area"]._replace(least_work=500_000, work_per_literal=2500)  # every pass, but for less long
NO_REFERENCE = "the generator, the linker or the interpreter fails"


class Mismatch(NamedTuple):
    seed: int
    profile: str
    level: str
    kind: str  # shrinking keeps it
    details: str

    def __str__(self):
        return f"seed {self.seed}, profile {self.profile}, level {self.level}: {self.kind}\n{self.details}"


def compare(adapter, levels, profiles, seeds, tally=None, every_level=False):
    """Yields the mismatches. A seed takes its profile in turn from those given, and its level too unless `every_level`.

    `tally` counts the comparisons by their outcome, and the instants that were compared.
    """
    tallies = {adapter: Counter() if tally is None else tally}
    return (mismatch for _, mismatch in compare_all(tallies, levels, profiles, seeds, every_level))


def compare_all(tallies, levels, profiles, seeds, every_level=False):
    """Likewise for each adapter in `tallies`, which it yields too. A program is made and interpreted only once."""
    turns = [levels] if every_level else [[level] for level in levels]
    for turn, its_levels in enumerate(turns):
        mine = [seed for seed in seeds if seed // len(profiles) % len(turns) == turn]
        for start in range(0, len(mine), BATCH):
            batch = {seed: profiles[seed % len(profiles)] for seed in mine[start : start + BATCH]}
            for adapter, seed, level, problem in _problems(tallies, its_levels, batch):
                tallies[adapter]["differ"] += 1
                yield adapter, Mismatch(seed, batch[seed], level, *problem)


def _problems(tallies, levels, batch):
    trials = {}
    for seed, profile in batch.items():
        try:
            trial = make_trial(generate(seed, profile), seed)
            trials[seed] = trial._replace(expected=expected_traces(trial))
        except Exception:
            yield next(iter(tallies)), seed, levels[0], (NO_REFERENCE, traceback.format_exc(limit=-4))
    for (adapter, tally), level in product(tallies.items(), levels):
        for (seed, trial), actual in zip(trials.items(), _outcomes(adapter, [*trials.values()], level), strict=True):
            if problem := _problem(adapter, batch[seed], trial, trial.expected, actual):
                yield adapter, seed, level, problem
            else:
                _count(tally, trial.expected, actual)


def _count(tally, expected, actual):
    if isinstance(actual, ProgramError):
        tally["refused as not proved constructive"] += 1
        return
    tally["agree"] += 1
    tally["instants"] += sum(map(len, expected))
    tally.update(f"runs that end in a {trace[-1]}" for trace in expected if trace[-1] in (ERROR, DEADLOCK))


def _outcomes(adapter, trials, level):
    """A crash is an outcome too. That of a batch is pinned on its programs by running them one at a time."""
    try:
        with patch.dict(RECIPES, area=BRIEF_AREA):
            return adapter.run(trials, level)
    except Exception as crash:
        return [crash] if len(trials) == 1 else [_outcomes(adapter, [trial], level)[0] for trial in trials]


def _problem(adapter, profile, trial, expected, actual):
    """Its kind and its details, or None."""
    if isinstance(actual, ProgramError):
        kind = actual.diagnostics[0].kind
        return (
            None if kind == "causality" and PROFILES[profile].cycles else (f"refused with error[{kind}]", str(actual))
        )
    if isinstance(actual, Exception):
        return f"crash with {type(actual).__name__}", "".join(traceback.format_exception(actual, limit=-4))
    difference = first_difference(expected, actual, adapter.tolerance)
    if difference is None:
        return None
    inputs = format_script(trial.program, [trial.runs[difference.run][: difference.instant + 1]])
    kind = f"expected {_outline(difference.expected)}, got {_outline(difference.actual)}"
    steps = f"interpreter: {difference.expected}\nengine:      {difference.actual}"
    return kind, f"in run {difference.run}, after\n{inputs}{steps}"


def _outline(step):
    return step if isinstance(step, str) else "outputs"


def shrunk(adapter, mismatch):
    """The text of a small program with the same kind of mismatch, followed by the details."""
    if mismatch.kind == NO_REFERENCE:
        return mismatch.details
    tree = generate_tree(mismatch.seed, mismatch.profile)
    runs = make_trial(text(tree), mismatch.seed).runs

    def problem_of(source, runs):
        try:
            program = link(source)
        except ProgramError:
            return None
        trial = Trial(source, program, [_restricted(program, run) for run in runs])
        actual = _outcomes(adapter, [trial], mismatch.level)[0]
        return _problem(adapter, mismatch.profile, trial, expected_traces(trial), actual)

    def shows(source, runs):
        return (problem_of(source, runs) or [None])[0] == mismatch.kind

    runs = next(([run] for run in runs if shows(text(tree), [run])), runs)  # a faulty reset needs them all
    source = text(shrink(tree, lambda source: shows(source, runs)))
    if len(runs) == 1:
        runs = [shorten(runs[0], lambda run: shows(source, [run]))]
    return source + (problem_of(source, runs) or ["", "The mismatch does not show when the program runs alone."])[1]


def _restricted(program, run):
    """Without the inputs that the program has lost."""
    names = {signal.name for signal in program.inputs + program.sensors}
    return [step._replace(inputs={name: v for name, v in step.inputs.items() if name in names}) for step in run]
