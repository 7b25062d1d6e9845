"""Compares each engine's verdicts on random programs with an exhaustive search by the interpreter.

python -m tests.verify.campaign [COUNT [FIRST_SEED]]
"""

import itertools
import random
import sys
from collections import Counter

from esterel.diagnostics import ProgramError
from esterel.formal.portfolio import ENGINES, Effort
from esterel.formal.scheduler import Verdict
from esterel.ir.kernel.data import Failure, Role
from esterel.ir.operators import Fault
from esterel.logic.abc import find_abc
from esterel.simulate.engine import ReactionError
from esterel.simulate.interpreter import Interpreter
from esterel.simulate.script import parse_script
from esterel.source import Source
from esterel.support.recursion import deep_recursion
from esterel.verify.coverage import Probes, coverage_points
from esterel.verify.project import Project
from esterel.verify.properties import Request, verify
from esterel.verify.requirements import Response
from tests.random.generator import generate
from tests.random.profiles import PROFILES
from tests.verify.search import TooMany, explore, narrowing_observer

SMALL = [
    PROFILES["tiny"]._replace(size=14),
    PROFILES["tiny-data"]._replace(faults=0.5),
    PROFILES["tiny-cyclic"],
    PROFILES["tiny-v7"]._replace(faults=0.5),
    PROFILES["pure"]._replace(size=22, inputs=3),
    PROFILES["tiny-data"]._replace(cycles=1),
]
FINDERS = {"simulation": 15_000, "bmc": 15_000}  # they prove nothing, so they always spend all their work
INCOMPLETE = (*FINDERS, "control", "induction", "relations", "counters")
WORK = 1_000_000


def alone(engine):
    """Optimisation costs more than all the rest here, so it comes with one engine only."""
    turns, level = ((engine, FINDERS.get(engine, WORK)),), "1" if engine == "induction" else "0"
    return Effort(turns, parallel=(), shrinking=2_000, level=level, vacuity_seconds=0)


class Trial:
    """A program, properties of all its signals, and the truth about them."""

    def __init__(self, seed):
        self.text = generate(seed, SMALL[seed % len(SMALL)])
        self.project = Project([Source("random.strl", self.text)], "Main")
        self.program = self.project.link(keep_unread=True)
        narrowing = narrowing_observer(self.program)
        self.project.sources.extend([Source("few.strl", narrowing)] if narrowing else [])
        self.has_data = SMALL[seed % len(SMALL)].data
        probes = Probes(self.program)
        self.named = {str(n): n.signal for n in probes.signals if probes.find(str(n)) == [n]}
        rng = random.Random(seed)
        response = Response(rng.choice(list(self.named)), rng.choice(list(self.named)), rng.randrange(4))
        self.truth = explore(self.program, self.named.values(), [*map(self.named.get, response[:2]), response[2]])
        inner = [name for name, signal in self.named.items() if signal.role is not Role.INPUT]
        never, always = (rng.sample(inner, min(len(inner), count)) for count in (3, 1))
        self.request = Request(never, always, (), ["Few"] if narrowing else [], [response])

    def earliest(self, result):
        """The first instant in which the property can fail, or None."""
        if result.kind in ("never", "always"):
            table = self.truth.present if result.kind == "never" else self.truth.absent
            return table.get(self.named[result.name.split()[1]])
        if result.kind == "response":
            return min(self.truth.late, default=None)
        return min([instant for key, instant in self.truth.errors.items() if is_about(result, key)], default=None)

    def may_give_up(self, engine):
        """Arithmetic on 32 bits can be too much for any one engine: a product has no small BDD."""
        return engine in INCOMPLETE or self.has_data

    def check(self, engine, effort, dead_code):
        """Gives a count of the verdicts."""
        report, tally = verify(self.project, self.request._replace(dead_code=dead_code), effort), Counter()
        for key in self.truth.errors:
            assert any(is_about(result, key) for result in report.results), f"{engine} does not ask about {key}"
        for result in report.results:
            earliest = self.earliest(result)
            if result.verdict is Verdict.UNDECIDED:
                hidden = "another error" in result.reason
                assert hidden or self.may_give_up(engine) and not result.steps, f"{engine}: {result}"
                assert earliest is None or earliest > result.depth, f"{engine} is too sure of its depth: {result}"
                tally["hidden by another error" if hidden else "bug left" if earliest else "proof left"] += 1
                continue
            assert (result.verdict is Verdict.REFUTED) == (earliest is not None), f"{engine}: {result}"
            if earliest:
                self.replay(result)
            tally[result.verdict.value] += 1
        if dead_code:
            self.check_dead_code(engine, report)
        return tally

    def check_dead_code(self, engine, report):
        dead, doubtful = ({point[:2] + point.place[1:3] for point in part} for part in (report.dead, report.doubtful))
        starts = Counter()
        for point in coverage_points(self.program):
            starts[point[:2] + point.place[1:3]] += not any(s in self.truth.started for s in point.statements)
        assert self.may_give_up(engine) or not doubtful, f"{engine}: {report.doubtful}"
        assert {key for key in dead if key[0] != "signal"} - doubtful == set(+starts) - doubtful, engine

    def replay(self, result):
        """On the program as it is written, from the text of the script."""
        interpreter = Interpreter(self.program)
        interpreter.observing = True
        (steps,) = parse_script(result.script, self.program)
        for step in steps[:-1]:
            interpreter.react(*step)
        try:
            outputs = interpreter.react(*steps[-1]).outputs
        except ReactionError:
            assert result.kind in ("error", "assertion"), result
            return
        assert result.kind in ("never", "always", "response"), result
        if result.kind != "response":
            signal = self.named[result.name.split()[1]]
            view = interpreter.observation.signals.get(signal)
            outside = signal.role is not Role.LOCAL and signal.name in {*outputs, *steps[-1].inputs}
            assert bool(outside or view and view.status) == (result.kind == "never"), result


def is_about(result, key):
    if result.kind not in ("error", "assertion") or not result.place:
        return False
    if key is Fault.CAUSALITY:
        return "causality" in result.name
    fault, subject = key
    words = str(ReactionError(Failure(fault, result.place)).diagnostics[0].message)
    if fault is Fault.EMITTED_TWICE:
        return result.name == f"no {words}: {subject}"
    return subject == result.place[:3] and (words in result.name or fault is Fault.ASSERTION)


def trials(first):
    for seed in itertools.count(first):
        try:
            yield seed, Trial(seed)
        except TooMany:
            continue


@deep_recursion
def campaign(count, first=0, engines=None):
    engines = engines or [name for name in ENGINES if name != "abc" or find_abc()]
    tallies = {engine: Counter() for engine in engines}
    for number, (seed, trial) in enumerate(itertools.islice(trials(first), count)):
        if number % 50 == 49:
            print(f"{number} programs agree, up to seed {seed}", file=sys.stderr, flush=True)
        for engine in engines:
            try:
                tallies[engine] += trial.check(engine, alone(engine), engine == engines[number % len(engines)])
            except (AssertionError, ProgramError) as error:
                error.add_note(f"seed {seed}:\n{trial.text}")
                raise
    return tallies


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:3]), 0, 0][:2]
    for name, tally in campaign(count or 1000, first, sys.argv[3:]).items():
        print(name, dict(tally))
