"""Requirements of every form, on small random programs with timers and arrays, against their graphs of states.

Each engine is asked alone. So are ABC, on the exported AIGER, and Patronus, on the BTOR2 of every tenth program.

python -m tests.verify.requirements_campaign [COUNT [FIRST_SEED [CHECK...]]]
"""

import itertools
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from esterel.formal.export import format_aiger, format_btor2
from esterel.formal.portfolio import ENGINES, Effort
from esterel.logic.abc import find_abc
from esterel.simulate.interpreter import Interpreter
from esterel.source import Source
from esterel.support.graphs import strong_components
from esterel.support.recursion import deep_recursion
from esterel.verify.project import Project
from esterel.verify.properties import Request, Verification, bad_states, verify
from esterel.verify.requirements import Response
from tests.support import call, missing
from tests.verify.search import TooMany, react

MAX_STATES = 120
EVENTS = [{}, {"A": True}, {"B": True}, {"A": True, "B": True}]
WORK = dict.fromkeys(ENGINES, 60_000) | {"counters": 400_000, "relations": 150_000, "bdd": 150_000}
WORK |= {"bmc": 10_000, "simulation": 15_000}  # they prove nothing, so they spend it all
MIXED = ("bmc", 10_000), ("counters", 200_000), ("bdd", 150_000)
CHECKS = (*ENGINES, "source", "contract", "AIGER", "BTOR2")
BTOR2_INSTANTS = 7

# Each thread emits what its name says, and reads only inputs and the signals of earlier threads.
THREADS = {
    "S": ["every {n} {i} do emit S end", "loop await {n} {i}; emit S each {j}", "sustain S if {i} and not pre({j})"],
    "O": [
        "loop await {n} {s}; sustain O each {i}",
        "loop await {i}; abort sustain O when {n} {s} end",
        "loop repeat {m} times await {n} {s}; pause end; emit O; await {i} end",
        "await {i}; suspend await {n} tick when {s}; sustain O",
    ],
    "L": [
        """var c := 0 : integer in loop
          if {s} and c < {n} then c := c + 1 end; if {i} then c := 0 end; emit L(c) each tick end""",
        "var c := 0 : unsigned<[3]> in every {s} do c := trunc<[3]>(c + {m}); emit L(c) end end",
        """var c := {n} : integer in loop
          if {i} and c > 0 then c := c - 1 elsif O then c := {n} end; emit L(c) each tick end""",
        "var c := {m} - 2 : integer in every {s} do c := (c + {m}) mod ({n} + 1); emit L(c) end end",
        """var c := -{m} : integer in every {s} do
          c := mux(c > {n} + 3, -{m}, c + 1); emit L(c mod ({m} + 1)) end end""",
        """var c := {m} : integer, d := 0 : integer in loop
          if {s} and c > 0 then c := c - 1; d := d + 1 elsif {i} and d > c then d := d - 1; c := c + 1 end;
          emit L(d) each tick end""",
        """var c := 0 : integer, top := {m} : integer in loop
          if {i} and c = 0 then top := 4 - top end; if {s} then c := mux(c = top, 0, c + 1) end;
          emit L(c) each tick end""",
        """var cells := 0 : integer[5], at := 0 : unsigned<5> in every {s} do
          emit L(cells[at]); if {i} then cells[at] := 1 end;
          at := mux(at = 4, 0, sat<5>(at + 1)) end end""",
        """loop var bits := {m} : unsigned<[3]> in
          repeat 2 times await {n} {s}; bits := bits >> 1 | mux(bits[0], 4, 0) end; emit L(bits) end; await {i} end""",
        """var cells := 0 : integer[3], head := 0, tail := 0 : unsigned<3>, count := 0 : unsigned<4> in loop
          if {i} and count > 0 then emit L(cells[head]); head := (head + 1) mod 3; count := sat(count - 1)
          elsif {j} and count < {m} then cells[tail] := {n}; tail := (tail + 1) mod 3; count := sat(count + 1) end;
          pause end end""",
    ],
}


def small_threads(rng):
    def thread(name):
        i, j = rng.sample(["A", "B"], 2)
        numbers = {"n": rng.randint(1, 5), "m": rng.randint(1, 3)}
        return rng.choice(THREADS[name]).format(i=i, j=j, s=rng.choice(["S", "S", "tick", j]), **numbers)

    return "\n||\n".join(map(thread, THREADS))


def module(threads, declarations=""):
    body = f"signal S, L : integer in\n{threads}\nend signal"
    return f"main module Main: input A, B; output O; {declarations}\n{body} end module"


def condition(rng):
    """Its text, and its meaning on the present signals with their values."""
    name, limit = rng.choice("ABSOO"), rng.randint(0, 4)
    return rng.choice(
        [
            (name, lambda now: name in now),
            (f"not {name}", lambda now: name not in now),
            (f"L and ?L > {limit}", lambda now: now.get("L", -1) > limit),
            (f"{name} or (L and ?L = {limit})", lambda now: name in now or now.get("L") == limit),
        ]
    )


def graph_of(program):
    """For each state, from 0 on, the next one and the present signals under each event."""
    interpreter = Interpreter(program)
    interpreter.observing = True
    numbers, edges = {interpreter.save(): 0}, []
    for state in (states := list(numbers)):
        edges.append([])
        for event in EVENTS:
            outputs = react(interpreter, state, event).outputs
            views = interpreter.observation.signals.items()
            now = {**event, **outputs, **{s.name: view.value for s, view in views if view.status and s.name in "SL"}}
            if (after := interpreter.save()) not in numbers:
                numbers[after] = len(states)
                states.append(after)
            edges[-1].append((numbers[after], now))
        if len(states) > MAX_STATES:
            raise TooMany
    return edges


class Trial:
    """A monitor takes its state and the present signals, and gives its next state. It starts at None."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.seed, self.threads = seed, small_threads(rng)
        self.text = module(self.threads)
        self.project = Project([Source("random.strl", self.text)])
        self.edges = graph_of(self.project.link(keep_unread=True))
        never, trigger, reply, unless, clock = [condition(rng) for _ in range(5)]
        unless = unless if rng.random() < 0.4 else (None, lambda _: False)
        clock = rng.choice([clock, ("tick", lambda _: True)])
        fair = [condition(rng) for _ in range(rng.choice([0, 1, 1, 2]))]
        assumed = [("not (A and B)", lambda now: not ("A" in now and "B" in now))] * (rng.random() < 0.3)
        bound = rng.choice([0, 1, 2, 4, 9, 20])
        responses = [Response(trigger[0], reply[0], within, unless[0]) for within in (f"{bound} {clock[0]}", None)]
        invariant = {"never": [f"({never[0]})"]} if seed % 2 else {"always": [f"not ({never[0]})"]}
        self.request = Request(
            **invariant, assumptions=[a for a, _ in assumed], responses=responses, fair=[f for f, _ in fair]
        )
        cancelled = f" unless ({unless[0]})" if unless[0] else ""
        self.claims = {
            "never": f"not ({never[0]})",
            "response": f"whenever ({trigger[0]}) then ({reply[0]}) within {bound} times ({clock[0]}){cancelled}",
            "liveness": f"whenever ({trigger[0]}) eventually ({reply[0]}){cancelled}",
        }
        self.allows = lambda now: all(holds(now) for _, holds in assumed)
        self.fair = [holds for _, holds in fair]

        def waiting(waited, now, counts):
            if reply[1](now) or unless[1](now):
                return None
            return waited + counts if waited is not None else 0 if trigger[1](now) else None

        self.monitors = {
            "never": lambda _, now: "bad" if never[1](now) else None,
            "response": lambda state, now: "bad" if (after := waiting(state, now, clock[1](now))) == bound else after,
            "liveness": lambda state, now: waiting(state, now, 0),
        }

    @cached_property
    def compiled(self):
        return Verification(self.project, self.request, "0")

    def can_fail(self, kind):
        """For liveness, whether it can. Otherwise the length of the shortest run that fails, or 0."""
        monitor, successors, lengths = self.monitors[kind], defaultdict(list), {(0, None): 0}
        for node in (nodes := list(lengths)):
            successors[node] = [
                ((to, monitor(node[1], now)), now) for to, now in self.edges[node[0]] if self.allows(now)
            ]
            for after, _ in successors[node]:
                if after[1] == "bad":
                    return lengths[node] + 1
                if after not in lengths:
                    lengths[after] = lengths[node] + 1
                    nodes.append(after)
        pending = [node for node in nodes if node[1] is not None and kind == "liveness"]
        for component in strong_components(
            pending, lambda node: [to for to, _ in successors[node] if to[1] is not None]
        ):
            inside = [now for node in component for to, now in successors[node] if to in component]
            if inside and all(any(map(holds, inside)) for holds in self.fair):
                return 1
        return 0

    def check_script(self, result, kind):
        steps = list(result.steps)
        loop = steps[result.loop :] if kind == "liveness" else []
        state, watching, history = 0, None, []
        for step in steps + loop * 40:
            state, now = self.edges[state][EVENTS.index(step.inputs)]
            watching = self.monitors[kind](watching, now)
            assert self.allows(now)
            history.append((watching, now))
        if not loop:
            assert watching == "bad"
        for start in range(len(steps), len(history), len(loop) or 1):
            turn = history[start : start + len(loop)]
            assert all(watching is not None for watching, _ in turn)
            assert all(any(holds(now) for _, now in turn) for holds in self.fair)

    def check(self, name):
        """Gives a count of the verdicts."""
        if name in ENGINES:
            with patch("esterel.verify.properties.Verification", return_value=self.compiled):
                return self.compare(self.text, self.request, ((name, WORK[name]),))
        return getattr(self, f"check_{name.lower()}")()

    def compare(self, text, request, turns, kind_in_source=None):
        effort = Effort(turns, parallel=(), shrinking=3_000, level="0", vacuity_seconds=0)
        report, tally = verify(Project([Source("random.strl", text)]), request, effort), Counter()
        assert not (failed := [warning.message for warning in report.warnings if warning.kind == "engine"]), failed
        for result in report.results:
            if result.kind == "error":
                assert result.verdict != "refuted", result
                continue
            kind = kind_in_source or result.kind.replace("always", "never")
            verdict = "refuted" if result.depends_on and result.steps and "answer" in text else result.verdict
            if verdict != "undecided":
                assert (verdict == "refuted") == bool(self.can_fail(kind)), result
            elif kind != "liveness":
                assert not 0 < self.can_fail(kind) <= result.depth, result
            if verdict == "refuted":
                self.check_script(result, kind)
            tally[f"{kind} {verdict}"] += 1
        return tally

    def check_source(self):
        """One claim at a time, since a broken assertion ends the run."""
        kind = list(self.claims)[self.seed % 3]
        lines = [f"assert Claim = {self.claims[kind]};"]
        lines += [f"assume Always = {text};" for text in self.request.assumptions]
        lines += [f"assume Fair{n} = always eventually ({text});" for n, text in enumerate(self.request.fair)]
        text = f"main module Main: input A, B; output O, S, L : integer;\n{' '.join(lines)}\n{self.threads}\nend module"
        return self.compare(text, Request(), MIXED, kind)

    def check_contract(self):
        """The program asks the host instead of testing B, and only the contract says that the answer is the same."""
        threads = re.sub(r"\bB\b", "Told", self.threads)
        text = module(f"signal Told in sustain Told if answer(1) || {threads} end", "function answer(integer) : bool;")
        return self.compare(
            text, self.request._replace(assumptions=[*self.request.assumptions, "B = answer(1)"]), MIXED
        )

    def exports(self):
        product, bads = bad_states(self.project, self.request)
        for bad in bads[: len(self.claims)]:
            yield "liveness" if "eventually" in bad[0] else "response" if "within" in bad[0] else "never", product, bad

    def check_aiger(self):
        abc, tally = find_abc() or missing("needs ABC: apt-get install berkeley-abc"), Counter()
        with tempfile.TemporaryDirectory() as folder:
            for kind, product, bad in self.exports():
                Path(folder, "m.aig").write_bytes(format_aiger(product, [bad], binary=True))
                printed = call(abc, "-s", "-q", "read m.aig; fold; scorr; pdr -T 5", cwd=folder)
                verdict = "proved" if "proved" in printed else "refuted" if "was asserted" in printed else "undecided"
                assert verdict != ("proved" if self.can_fail(kind) else "refuted"), bad
                tally[f"{kind} {verdict}"] += 1
        return tally

    def check_btor2(self):
        """A bounded search must find a failure just as early. A loop may close later than it first can."""
        try:
            import pypatronus
        except ImportError:
            missing("needs Patronus: pip install pypatronus")
        tally = Counter()
        for kind, product, bad in self.exports():
            machine = pypatronus.parse_btor2_str(format_btor2(product, [bad]), "m")
            found, shortest = len(pypatronus.bmc("z3", machine, BTOR2_INSTANTS - 1)), self.can_fail(kind)
            assert shortest or not found if kind == "liveness" else found == shortest * (shortest <= BTOR2_INSTANTS), (
                bad
            )
            tally[f"{kind} {'refuted' if found else 'undecided'}"] += 1
        return tally


def trials(first):
    for seed in itertools.count(first):
        try:
            yield seed, Trial(seed)
        except TooMany:
            continue


@deep_recursion
@patch("esterel.formal.engines.counters.search.LEAST_WIDTH", 2)
@patch("esterel.formal.engines.counters.search.MAX_EDGES_FOR_ALL_CASES", 30)
@patch("esterel.formal.engines.counters.search.LEAST_CASES", 2)
@patch("esterel.formal.engines.predicates.MAX_LENGTH_BY_BITS", 2)
@patch("esterel.formal.engines.pdr.SAMPLED_INSTANTS", 16)
@patch("esterel.verify.properties.WATCH_FROM", 3)
@patch("esterel.formal.liveness.AGE_BITS", 6)
@patch("esterel.formal.liveness.ROUND_BITS", 7)
def campaign(count, first=0, checks=CHECKS):
    tallies = {name: Counter() for name in checks}
    for number, (seed, trial) in enumerate(itertools.islice(trials(first), count), 1):
        for name in [name for name in checks if name != "BTOR2" or number % 10 == 0 or len(checks) == 1]:
            try:
                tallies[name] += trial.check(name)
            except Exception as error:
                error.add_note(f"seed {seed}, {name}:\n{trial.text}\n{trial.request}")
                raise
        if number % 25 == 0:
            print(f"{number} programs agree, up to seed {seed}", file=sys.stderr, flush=True)
    return tallies


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:3]), 0, 0][:2]
    for name, tally in campaign(count or 1000, first, sys.argv[3:] or CHECKS).items():
        print(name, dict(sorted(tally.items())))
