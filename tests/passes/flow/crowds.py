"""Random programs of many instances: copies of one or two random modules, wired together and preempted.

`python -m tests.passes.flow.crowds FIRST COUNT` compares each wide shape of the fast C with the interpreter on them.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from esterel import pipeline
from esterel.backends.c import interfaces
from esterel.diagnostics import ProgramError
from esterel.passes import flow
from esterel.passes.flow.wide import assembly, listing
from esterel.support.recursion import deep_recursion
from tests.backends.c.support import CC
from tests.random import host
from tests.random.adapters import llvm, shapes
from tests.random.adapters.classic import HEADER, SANITIZER
from tests.random.adapters.engines import native_traces
from tests.random.generator import generate
from tests.random.profiles import PROFILES
from tests.random.trials import DEADLOCK, ERROR, expected_traces, first_difference, make_trial
from tests.support import call

WIDE_SHAPES = ("waking", "loops", "vectors", "wide-split", "unproved", "lists", "llvm", "busy")
KINDS = ("bare", "bare-data", "tiny", "tiny-data", "tiny-v7", "software", "tiny-cyclic")
INPUTS = [f"In{n}" for n in range(6)]
CONTEXTS = [
    "{}",
    "[ {} ]; emit Done",
    "loop abort {}; emit Done; halt when [In0 and In1 and In2] end",
    "loop weak abort {}; halt when [In3 and In4 and not In5]; pause end",
    "suspend {} when [In1 and In5]",
    "weak suspend {} when [In2 and In4]",
    "weak suspend {} when immediate not In3",
    "loop weak abort weak suspend weak suspend {} when [In0 and In5] when [In1 and In2]; halt when 9 In4 end",
    "await In0; loop trap Out in {} || await 7 In3; exit Out end; pause end",
]
_PORT = re.compile(r"^(input|output|inputoutput|sensor) (\w+)(.*);$", re.MULTILINE)


def _module(rng, name):
    profile = PROFILES[rng.choice(KINDS)]._replace(size=rng.randint(3, 9), modules=False, relations=False, tasks=False)
    return generate(rng.randrange(1 << 30), profile).replace("main module", "module").replace("Main:", f"{name}:")


def _companions(rng, lines):
    """Threads that the modules seldom have: with tasks, with many slices, with signals in common, polls, cycles,
    sustained signals and long tests."""
    count, kind = rng.choice([2, 3, 9]), rng.choice([0, 1, 2, 3, 4, 5, 5, 5, 6])
    threads, signals = [], []
    for n in range(count):
        a, b, c = rng.sample(INPUTS, 3)
        lines.append(f"output Seen{n};")
        if kind == 0:
            lines += ["task Sleep()();"] * (not n) + [f"return Back{n};"]
            task = f"suspend exec Sleep()() return Back{n} when [{b} and {rng.choice(['', 'not '])}{c}]"
            threads.append(f"loop await {a}; {rng.choice(['', 'weak '])}abort {task}; emit Seen{n} when 2 {c} end")
        elif kind == 1:
            turns = [f"emit Ask{t}; present Reply{t} then emit Seen{n} else await {c} end" for t in range(6)]
            threads.append(f"loop await {a}; {'; '.join(turns)} end")
            signals = [f"Ask{t}, Reply{t}" for t in range(6)]
        elif kind == 2:
            lines.append(f"output Sum{n} : combine integer with +;")
            threads.append(f"every {a} do emit Sum{n}(1); emit Sum{rng.randrange(count)}(10) end")
        elif kind == 3:
            signals.append(f"Level{n} := {n % 3} : integer")
            threads.append(f"every {a} do emit Level{n}((pre(?Level{n}) + 1) mod 3) end")
            threads.append(f"loop await (?Level{rng.randint(0, n)} = {n % 3}); emit Seen{n}; await {b} end")
        elif kind == 5:
            signals.append(f"Busy{n}")
            threads += _sustainer_and_reader(rng, n, count)
        elif kind == 6:
            names = [*INPUTS, f"pre({a})", *(f"Seen{k}" for k in range(n))]
            cases = [f"case {name} do {rng.choice([f'emit Seen{n}', 'pause'])}" for name in rng.sample(names, 6)]
            threads.append(f"loop await {' '.join(cases)} end; await [{' or '.join(rng.sample(names, 4))}] end")
        else:
            signals.append(f"To{n}, Fro{n}")
            threads.append(f"loop abort every [To{n} or {a}] do emit Fro{n} end when {b}; await {b} end")
            other = f"every [Fro{n} or {c}] do emit To{n}; emit Seen{n} end || await {a}; emit Seen{n}"
            threads.append(f"loop await {rng.choice([b] * 9 + [c])}; abort [{other}] when {b} end")
    if kind == 1:
        replies = [f"present [Ask{t} and not {rng.choice(INPUTS)}] then emit Reply{t} end" for t in range(6)]
        threads.append(f"loop {'; '.join(replies)}; pause end")
    body = " || ".join(threads)
    body = _context(rng, f"[ {body} ]") if kind == 5 else body
    return f"signal {', '.join(signals)} in {body} end" if signals else f"[ {body} ]"


def _sustainer_and_reader(rng, n, count):
    a, b, c = rng.sample(INPUTS, 3)
    own, others = f"Busy{n}", [f"Busy{rng.randrange(count)}" for _ in range(3)]
    sustained = rng.choice([own] * 5 + [others[0], "Seen0"])
    sustainer = rng.choice(
        [
            f"loop await {a}; {rng.choice(['', 'weak '])}abort sustain {sustained} when {b} end",
            f"loop abort sustain {sustained} when {a}; await 2 {b} end",
            f"suspend sustain {sustained} when {a}",
            f"abort [sustain {sustained} || every {b} do emit Seen{n} end] when 5 {a}",
            f"loop present [{a} and {b}] else emit {sustained} end; pause end",
            f"loop await {a}; abort loop emit {sustained}; present Seen0 then emit Done end; pause end when {b} end",
        ]
    )
    test = rng.choice([own, f"not {own}", f"{own} and {c}", " or ".join(others), f"pre({own}) and not {own}"])
    reader = rng.choice(
        [
            f"every {c} do present [{test}] then emit Seen{n} end end",
            f"loop await [{test}]; emit Seen{n}; await {c} end",
            f"suspend every {c} do emit Seen{n} end when [{test}]",
        ]
    )
    threads = [_context(rng, sustainer) if rng.random() < 0.2 else sustainer, reader]
    return [f"[ {each} ]" for each in rng.sample(threads, 2)]


def _context(rng, body):
    contexts = [each for each in CONTEXTS if "weak suspend" not in each or "exec" not in body]
    return rng.choice(contexts).format(body)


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
    runs.insert(rng.randrange(len(runs)), _companions(rng, lines))
    while len(runs) > 3 and rng.random() < 0.5:
        start = rng.randrange(len(runs) - 1)
        group = slice(start, start + rng.randint(2, len(runs)))
        runs[group] = ["[ " + _context(rng, "[ " + "\n|| ".join(runs[group]) + " ]") + " ]"]
    body = _context(rng, "[ " + "\n|| ".join(runs) + " ]")
    interface = "\n".join([f"input {', '.join(INPUTS)};", "output Done;", *lines])
    return "".join(modules.values()) + f"module Main:\n{interface}\n{body}\nend module\n"


# One copy of the program reacts to masks, and one to lists. It prints the instants in which they differ.
TWINS = """#include <stdlib.h>
#include <string.h>
#include "random.c"
static Main_state states[2]; static Main_inputs in[2]; static Main_outputs out[2]; static Main_events events;
int printf(const char *, ...);
int main(void) {
  for (int instant = 0; instant < 60; instant++) {
    esterel_word listed[sizeof out->present / sizeof *out->present] = {0};
    memset(in[0].present, events.input_count = 0, sizeof in->present);
    for (unsigned n = sizeof events.inputs / sizeof *events.inputs; n--;)
      if (rand() % 4 == 0) in[0].present[n / 32] |= 1u << n % 32, events.inputs[events.input_count++] = n;
    int differs = Main_react(states, in, out) != Main_reactToList(states + 1, in + 1, out + 1, &events);
    for (unsigned n = 0; n < events.output_count; n++) listed[events.outputs[n] / 32] ^= 1u << events.outputs[n] % 32;
    memcpy(out[1].present, listed, sizeof listed);
    if (differs || memcmp(out, out + 1, sizeof *out)) printf("%d ", instant);
  }
}
"""


def _difference_of_lists(trial):
    """The engine of `run` reacts to masks."""
    with (
        patch.dict(flow.LEVELS, {"1": shapes.SHAPES["waking"]}),
        patch.object(assembly, "FEW_INPUTS", 1),
        patch.object(listing, "FEW_WORDS", 0),
        patch.object(interfaces, "FEW_SIGNALS", 0),
        tempfile.TemporaryDirectory() as work,
    ):
        source = pipeline.compile_c(trial.program, base="random", reentrant=True).source
        for name, text in (("random.c", source), ("random.h", HEADER), ("twins.c", TWINS)):
            Path(work, name).write_text(text)
        call(*CC, "-w", *SANITIZER, "twins.c", host.object_file(), cwd=work)
        return call(Path(work, "a.out")) or first_difference(expected_traces(trial), native_traces("c", trial, "1"))


def difference(text, seed, shape):
    """None if the shape reacts as the interpreter does. Raises ProgramError if the program is not constructive."""
    trial = make_trial(text, seed)
    if shape == "lists":
        return _difference_of_lists(trial)
    expected = expected_traces(trial)
    if shape == "llvm":
        return first_difference(expected, llvm.wide_traces(bool(seed % 2), trial, "1"))
    if shape != "unproved":
        return first_difference(expected, shapes.traces_of_shape(shape, trial, "1"))
    expected = [[ERROR if step == DEADLOCK else step for step in trace] for trace in expected]
    with patch.object(pipeline, "_is_constructive", return_value=False):
        return first_difference(expected, shapes.traces_of_shape(("waking", "loops")[len(text) % 2], trial, "1"))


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
