"""A module's summary names every input that really changes an output, or its end, within an instant."""

import random
from collections import Counter
from itertools import islice

import pytest

from esterel.ir.kernel.codes import ENDED, PAUSED
from esterel.ir.kernel.summary import has_no_cycle, summarise
from esterel.passes.grc.build import build_graph
from esterel.pipeline import prove_constructive
from esterel.simulate.machine import create_engine
from tests.elaborate.support import linked
from tests.random.generator import generate
from tests.random.host import RandomHost
from tests.random.profiles import PROFILES
from tests.random.stimuli import stimuli
from tests.random.trials import Trial, link, replay

PROGRAMS = 6  # of each profile, all with instances
INSTANTS = 8


def shown(summary):
    effects = [(signal.name, causes) for signal, causes in summary.emissions.items()]
    effects += [("end" if code == ENDED else "pause", causes) for code, causes in summary.completions.items()]
    return " ".join(f"{name}({' '.join(cause.name for cause in causes)})" for name, causes in effects)


@pytest.mark.parametrize(
    ("body", "first", "later"),
    [
        ("await A; emit O; await B; emit P", "pause()", "O(A) P(B) end(B) pause(A B)"),
        ("present pre(A) then emit O end; emit V(pre(?X))", "O() V() end()", ""),
        ("loop present A then emit O end; pause end || sustain V(?X)", "O(A) V(X) pause(A X)", "O(A) V(X) pause(A X)"),
        ("signal S in present S then emit O end || present A then emit S end end", "O(A) end(A)", ""),
        ("present O then emit P end || present A then emit O end", "O(A) P(A O) end(A O)", ""),
        ("abort sustain O when A", "O() pause()", "O(A) end(A) pause(A)"),
        ("weak abort sustain O when A do emit P end", "O() pause()", "O() P(A) end(A) pause(A)"),
        ("suspend sustain O when A", "O() pause()", "O(A) pause(A)"),
        ("trap T in await A; exit T || halt handle T do emit O end", "pause()", "O(A) end(A) pause(A)"),
        ("var x := ?X : integer in emit V(x) end", "V(X) end(X)", ""),
        ("loop [await A || present B end]; emit O end", "pause(B)", "O(A) pause(A B)"),
    ],
)
def test_summaries_are_precise(body, first, later):
    header = "input A, B, X : integer; output O, P, V : integer;"
    program = linked(f"module N: {header} {body} end module module M: {header} run N end module")
    assert [list(map(shown, summary[:2])) for summary in summarise(program).values()] == [[first, later]] * 2


@pytest.mark.parametrize("profile", ["pure-cyclic", "data-cyclic", "v7-cyclic"])
def test_a_program_whose_summaries_have_no_cycle_is_constructive(profile):
    programs = [link(generate(seed, PROFILES[profile]._replace(cycles=0.5, size=15))) for seed in range(20)]
    acyclic = list(filter(has_no_cycle, programs))
    assert 0 < len(acyclic) < len(programs)
    for program in acyclic:
        prove_constructive(build_graph(program, checks=False))


def variations(program, seed):
    """Pairs of runs that differ only in one input of their last instant."""
    rng, others = random.Random(seed), stimuli(program, seed + 1, INSTANTS)
    run = stimuli(program, seed, INSTANTS)
    for length, last in enumerate(run):
        for signal in program.inputs + program.sensors:
            donor = rng.choice(others).inputs
            changed = {name: value for name, value in last.inputs.items() if name != signal.name}
            changed |= {signal.name: donor[signal.name]} if signal.name in donor else {}
            if changed != last.inputs:
                yield signal, run[: length + 1], [*run[:length], last._replace(inputs=changed)]


@pytest.mark.parametrize("profile", ["pure", "data", "v7", "pure-cyclic"])
def test_summaries_cover_the_real_dependencies(profile):
    seen, unrelated = Counter(), PROFILES[profile]._replace(relations=False, size=20)
    programs = ((seed, link(generate(seed, unrelated))) for seed in range(1000))
    for seed, program in islice((each for each in programs if each[1].instances), PROGRAMS):
        summary, host = summarise(program)[program.modules[-1]], RandomHost()
        engine = create_engine("interpreter", program, host=host)
        for signal, *runs in variations(program, seed):
            traces = replay(engine, host, Trial("", program, runs))
            if any(isinstance(step, str) or not step.alive for trace in traces for step in trace[:-1]):
                continue
            one, other = traces[0][-1], traces[1][-1]
            if isinstance(one, str) or isinstance(other, str):
                continue
            emissions, completions = summary.first if len(runs[0]) == 1 else summary.later
            assert (PAUSED if one.alive else ENDED) in completions, seed
            assert one.alive == other.alive or signal in completions[ENDED], seed
            for output in program.outputs:
                if output is not signal and one.outputs.get(output.name) != other.outputs.get(output.name):
                    assert signal in emissions[output], (seed, signal.name, output.name)
                    seen["dependent"] += 1
                else:
                    seen["independent"] += signal not in emissions.get(output, [])
    assert seen["dependent"] and seen["independent"], seen
