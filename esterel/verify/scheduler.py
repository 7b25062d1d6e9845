"""Answers questions of the form "can this ever happen?".

Each question becomes a series of ever stricter goals, and moves to the next when a run that an engine has found
proves nothing on the interpreter:

1. the event, even after a run-time error. This keeps the conditions of errors out of the cone;
2. the event, in a run that no error has ended;
3. for an error, with no other in its instant;
4. whatever the free values are.

If one of the first two is unreachable, the event cannot happen.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import count
from typing import Any, NamedTuple

from esterel.formal.certainty import Certainty, dependencies
from esterel.formal.effort import SECOND_TURNS, Effort, load_engine
from esterel.formal.engines.context import Board, Spent
from esterel.formal.engines.invariants import strengthen, without_twins
from esterel.formal.environment import constant_subject
from esterel.formal.shrinking import shrink
from esterel.formal.system import System, Trace
from esterel.ir.kernel.data import Failure
from esterel.ir.kernel.uses import Uses
from esterel.ir.stimulus import Stimulus
from esterel.logic.aig import FALSE, Literal
from esterel.support.progress import Progress
from esterel.verify.hosts import StandIn
from esterel.verify.product import Rig
from esterel.verify.replay import Replayer, Run
from esterel.verify.trials import random_scripts, shortened

INDEPENDENCE_WORK = 5_000_000
SHARE_IF_NOT_URGENT = 0.1
TRIAL_INSTANTS, MAX_TRIALS = 20_000, 1_000
LEAST_RACE_SECONDS = 1.0  # before the race starts again to take in new goals


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


class Question(NamedTuple):
    """`seen` gives the length of the shortest part of a run that shows the event. Without it, nothing is replayed."""

    event: Literal
    seen: Callable[[Run], int | None] | None
    spoiler: Callable[[], Literal] | None = None  # voids the event in its own instant; by default, any error
    rival: Callable[[], Literal] | None = None  # may hide the event from the interpreter
    shares: bool = False  # a run that was found for another question will do
    minor: bool = False  # nobody asked: it matters little once something is refuted


class Answer(NamedTuple):
    """`steps` refute the question, or if it is undecided, are a run that may."""

    verdict: Verdict = Verdict.UNDECIDED
    engine: str = ""
    depth: int = 0  # no run of so many instants or fewer shows the event
    steps: list[Stimulus] | None = None
    run: Run | None = None  # of which the steps are the beginning
    depends_on: Sequence[str] = ()
    constants: Mapping[str, Any] = {}  # with these, the steps surely refute it
    hidden_by: Failure | None = None
    needs_errors: bool = False  # it is proved only because run-time errors end the runs that lead to the event


class _Case:
    def __init__(self, question: Question) -> None:
        self.question = question
        self.answer = Answer()
        self.stages: Iterator[tuple[Literal, bool]] = iter(())
        self.goal = -1
        self.literal = FALSE
        self.proves = True


def decide(rig: Rig, questions: list[Question], effort: Effort) -> list[Answer]:
    with Progress("verifying") as progress:
        return _Inquiry(rig, questions, effort, progress).answers()


class _Inquiry:
    def __init__(self, rig: Rig, questions: list[Question], effort: Effort, progress: Progress) -> None:
        self._rig = rig
        self._replayer = Replayer(rig.parts)
        self._effort = effort
        self._progress = progress
        self._deadline = time.monotonic() + effort.seconds
        self._certainty = Certainty(rig.aig, rig.environment.free)
        self._cases = list(map(_Case, questions))
        self._numbers = count()
        self._wrong = False
        self._traces_left = effort.traces
        self._runs: dict[str, Run] = {}
        self._open: dict[int, _Case] = {}
        self._fresh: list[int] = []  # the goals that no engine has seen
        for case in self._cases:
            case.stages = self._stages(case.question)
            self._pose(case, *next(case.stages))

    def answers(self) -> list[Answer]:
        system = None
        while self._open and time.monotonic() < self._deadline:
            fresh, self._fresh = list(filter(self.is_open, self._fresh)), []
            if fresh:
                system = self._take_turns(self._system(fresh))
            elif not self._effort.racers:
                break
            else:
                self._race(system)
        if self._effort.racers:
            self._try_at_random()
        return [case.answer for case in self._cases]

    def _system(self, goals: list[int]) -> System:
        system = self._rig.system({goal: self._open[goal].literal for goal in goals})
        if self._rig.compares:
            with suppress(Spent):
                system = without_twins(system, Board(self, "", deadline=self._deadline))
        return system

    def _take_turns(self, system: System) -> System:
        turns = list(self._effort.turns)
        for name, work in turns:
            goals = list(filter(self.is_open, system.goals))
            if not goals:
                break
            if len(goals) < len(system.goals):
                system = system.restricted(goals)
            self._show_progress()
            board = Board(self, name, work, self._deadline)
            with suppress(Spent):
                if name in ("induction", "pdr"):  # so that later engines gain from it too
                    system = strengthen(system, board, work)
                load_engine(name)(system, board)
            if self._effort.racers and work < SECOND_TURNS.get(name, 0) and not all(map(self.is_open, goals)):
                turns.append((name, SECOND_TURNS[name]))
        return system

    def _race(self, earlier: System | None) -> None:
        """Goals that are not urgent wait for the others, and then get a small share of the time."""
        from esterel.formal.portfolio import race

        goals, started = self._urgent() or list(self._open), time.monotonic()
        end = restart = self._deadline

        def goes_on() -> bool:
            nonlocal end, restart
            now = time.monotonic()
            self._show_progress()
            if self._fresh:
                restart = min(restart, now + max(LEAST_RACE_SECONDS, now - started))
            if not self._urgent():
                end = min(end, now + self._effort.seconds * SHARE_IF_NOT_URGENT)
            return now < min(end, restart)

        system = earlier.restricted(goals) if earlier and earlier.goals.keys() >= set(goals) else self._system(goals)
        race(system, {name: load_engine(name) for name in self._effort.racers}, self, goes_on)
        if not restart <= time.monotonic() < end:  # the engines have given up, or their time is over
            for goal in goals:
                self._open.pop(goal, None)

    def _urgent(self) -> list[int]:
        """Not those that can prove nothing, nor run-time errors once the program is known to be wrong."""
        return [goal for goal, case in self._open.items() if case.proves and not (self._wrong and case.question.minor)]

    def _show_progress(self) -> None:
        depth = min([case.answer.depth for case in self._open.values()], default=0)
        self._progress.show(f"{len(self._open)} of {len(self._cases)} open, none within {depth} instants")

    # Goals

    def _stages(self, question: Question) -> Iterator[tuple[Literal, bool]]:
        """Each goal, and whether its being unreachable is a proof."""
        yield question.event, True
        yield (strict := self._strict(question)), True
        if question.rival:
            yield (strict := self._rig.aig.and_(strict, question.rival() ^ 1)), False
        yield self._certainty.surely(strict), False

    def _strict(self, question: Question) -> Literal:
        rig = self._rig
        spoiler = question.spoiler() if question.spoiler else rig.failing
        return rig.aig.all_of([question.event, spoiler ^ 1, rig.failed ^ 1])

    def _pose(self, case: _Case, literal: Literal, proves: bool) -> None:
        case.goal, case.literal, case.proves = next(self._numbers), literal, proves
        self._open[case.goal] = case
        if literal == FALSE:
            self.unreachable(case.goal, "translation")
        else:
            self._fresh.append(case.goal)

    def is_open(self, goal: int) -> bool:
        return goal in self._open

    def explored(self, goals: list[int], instants: int) -> None:
        for case in filter(None, map(self._open.get, goals)):
            if case.proves and instants > case.answer.depth:
                case.answer = case.answer._replace(depth=instants)

    def unreachable(self, goal: int, engine: str) -> None:
        case = self._open.pop(goal)
        if case.proves:
            case.answer = Answer(Verdict.PROVED, engine, needs_errors=case.literal != case.question.event)

    def reached(self, goal: int, trace: Trace, engine: str) -> None:
        case, rig = self._open.pop(goal), self._rig
        if not case.question.seen:
            case.answer = Answer(Verdict.REFUTED, engine)
            return
        self._traces_left -= 1
        if self._traces_left < 0:
            self._open.clear()
            return
        trace = shrink(rig.bare_system({0: case.literal}), trace, self._effort.shrinking, self._deadline)
        if self._judge(case, trace, engine):
            return
        for literal, proves in case.stages:
            if not rig.bare_system({0: literal}).up_to_a_goal(trace):
                self._pose(case, literal, proves)
                return

    # Replays

    def _judge(self, case: _Case, trace: Trace, engine: str) -> bool:
        """Does the trace refute the question? If not, it may still be worth showing."""
        rig, question = self._rig, case.question
        assert question.seen
        first = None
        for steps in rig.environment.scripts(trace):
            run = self._replay(steps, engine)
            first = first or (steps, run)
            length = question.seen(run)
            if length and (length <= run.exact or not self._dependencies(question, trace[:length])):
                case.answer = Answer(Verdict.REFUTED, engine, steps=steps[:length], run=run)
                self._wrong |= question.minor or not question.shares
                return True
        if first and rig.bare_system({0: self._strict(question)}).up_to_a_goal(trace):
            steps, run = first
            depends_on = self._dependencies(question, trace)
            constants = self._sufficient_constants(question, trace, steps, depends_on)
            if not case.answer.steps or constants and not case.answer.constants:
                hidden_by = None if depends_on else run.failure
                case.answer = case.answer._replace(
                    engine=engine, steps=steps, depends_on=depends_on, constants=constants, hidden_by=hidden_by
                )
        return False

    def _try_at_random(self) -> None:
        """For what hangs on real numbers. The user's host is spared, since random arguments could crash it."""
        needs_host = any(part.program.types or Uses(part.program).host_objects for part in self._rig.parts)
        cases = [case for case in self._cases if case.answer.depends_on and not needs_host]
        deadline = min(self._deadline, time.monotonic() + self._effort.seconds * SHARE_IF_NOT_URGENT)
        instants = 0
        for number, steps in enumerate(random_scripts(self._rig.environment) if cases else ()):
            run = self._replayer.replay(steps)
            for case in cases:
                if length := _surely_seen(case.question, run):
                    self._refute_by(case, steps[:length])
            cases = [case for case in cases if case.answer.verdict is Verdict.UNDECIDED]
            instants += len(run.steps)
            if not cases or instants > TRIAL_INSTANTS or number > MAX_TRIALS or time.monotonic() > deadline:
                return

    def _refute_by(self, case: _Case, steps: list[Stimulus]) -> None:
        replay = self._replayer.replay
        steps = shortened(steps, lambda fewer: _surely_seen(case.question, replay(fewer)) == len(fewer))
        case.answer = Answer(Verdict.REFUTED, "interpreter", steps=steps, run=replay(steps))

    def _sufficient_constants(
        self, question: Question, trace: Trace, steps: list[Stimulus], depends_on: list[str]
    ) -> dict[str, Any]:
        """Their values, if the trace depends on constants alone, and the steps then replay."""
        values = self._rig.environment.constants_in(trace)
        needed = {name: value for name, value in sorted(values.items()) if constant_subject(name) in depends_on}
        if not needed or len(needed) < len(depends_on):
            return {}
        parts = [part._replace(host=StandIn(values)) for part in self._rig.parts]
        return needed if question.seen and question.seen(Replayer(parts).replay(steps)) == len(steps) else {}

    def _dependencies(self, question: Question, trace: Trace) -> list[str]:
        system, free = self._rig.bare_system({0: self._strict(question)}), self._rig.environment.free
        return dependencies(system, trace, free, Board(self, "", INDEPENDENCE_WORK))

    def _replay(self, steps: list[Stimulus], engine: str) -> Run:
        key = repr(steps)
        if key not in self._runs:
            self._runs[key] = self._replayer.replay(steps)
            self._share(self._runs[key], engine)
        return self._runs[key]

    def _share(self, run: Run, engine: str) -> None:
        for case in self._cases:
            question = case.question
            is_waiting = question.shares and case.answer.verdict is Verdict.UNDECIDED
            if is_waiting and (length := _surely_seen(question, run)):
                self._open.pop(case.goal, None)
                case.answer = Answer(Verdict.REFUTED, engine, steps=run.steps[:length], run=run)


def _surely_seen(question: Question, run: Run) -> int | None:
    """The length of the run up to the event, unless a stand-in for the host had a say by then."""
    length = question.seen(run) if question.seen else None
    return length if length and length <= run.exact else None
