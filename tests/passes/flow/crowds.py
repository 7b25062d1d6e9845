"""Random programs of many instances: copies of one or two random modules, wired together and preempted.

`python -m tests.passes.flow.crowds FIRST COUNT` compares each wide shape of the fast C with the interpreter on them.
"""

import random
import re
import sys
from collections import Counter

from esterel.diagnostics import ProgramError
from esterel.support.recursion import deep_recursion
from tests.random.adapters import shapes
from tests.random.generator import generate
from tests.random.profiles import PROFILES
from tests.random.trials import expected_traces, first_difference, make_trial

WIDE_SHAPES = ("waking", "loops", "vectors", "wide-split")
KINDS = ("bare", "bare-data", "tiny", "tiny-data", "tiny-v7", "software", "tiny-cyclic")
INPUTS = [f"In{n}" for n in range(6)]
CONTEXTS = [
    "{}",
    "[ {} ]; emit Done",
    "loop abort {}; emit Done; halt when [In0 and In1 and In2] end",
    "loop weak abort {}; halt when [In3 and In4 and not In5]; pause end",
    "suspend {} when [In1 and In5]",
    "weak suspend {} when [In2 and In4]",
    "await In0; loop trap Out in {} || await 7 In3; exit Out end; pause end",
]
_PORT = re.compile(r"^(input|output|inputoutput|sensor) (\w+)(.*);$", re.MULTILINE)


def _module(rng, name):
    profile = PROFILES[rng.choice(KINDS)]._replace(size=rng.randint(3, 9), modules=False, relations=False, tasks=False)
    return generate(rng.randrange(1 << 30), profile).replace("main module", "module").replace("Main:", f"{name}:")


def crowd(seed):
    rng = random.Random(seed)
    modules = {name: _module(rng, name) for name in ["Unit", "Other"][: rng.randint(1, 2)]}
    lines = list(dict.fromkeys(re.findall(r"^(?:type|constant|function) .*", "".join(modules.values()), re.MULTILINE)))
    runs, emitted = [], []
    for number in range(rng.choice([2, 3, 5, 8, 18, 35])):
        name, renamings, own = rng.choice(list(modules)), [], []
        free = rng.sample(INPUTS, len(INPUTS))
        for direction, port, rest in _PORT.findall(modules[name]):
            actual = f"{port}_{number}"
            if direction == "input" and not rest:
                actual = emitted.pop() if emitted and rng.random() < 0.2 else free.pop()
            else:
                lines.append(f"{direction} {actual}{rest};")
                own += [actual] * (direction == "output" and not rest)
            renamings.append(f"{actual} / {port}")
        emitted += rng.sample(own, min(1, len(own)))
        runs.append(f"run {name} [signal {', '.join(renamings)}]")
    while len(runs) > 3 and rng.random() < 0.5:
        start = rng.randrange(len(runs) - 1)
        group = slice(start, start + rng.randint(2, len(runs)))
        runs[group] = ["[ " + rng.choice(CONTEXTS).format("[ " + "\n|| ".join(runs[group]) + " ]") + " ]"]
    body = rng.choice(CONTEXTS).format("[ " + "\n|| ".join(runs) + " ]")
    interface = "\n".join([f"input {', '.join(INPUTS)};", "output Done;", *lines])
    return "".join(modules.values()) + f"module Main:\n{interface}\n{body}\nend module\n"


def difference(text, seed, shape):
    """None if the shape reacts as the interpreter does. Raises ProgramError if the program is not constructive."""
    trial = make_trial(text, seed)
    return first_difference(expected_traces(trial), shapes.traces_of_shape(shape, trial, "1"))


def main(first, count):
    tally = Counter()
    for seed in range(first, first + count):
        shape = WIDE_SHAPES[seed % len(WIDE_SHAPES)]
        try:
            found = difference(crowd(seed), seed, shape)
        except ProgramError as error:
            tally[f"refused with error[{error.diagnostics[0].kind}]"] += 1
            continue
        except Exception as crash:
            found = repr(crash)[:600]
        tally["differ" if found else "agree"] += 1
        if found:
            print(f"seed {seed}, {shape}: {found}", flush=True)
    print(", ".join(f"{number} {what}" for what, number in tally.items()))
    return bool(tally["differ"])


if __name__ == "__main__":
    with deep_recursion:
        sys.exit(main(*map(int, sys.argv[1:])))
