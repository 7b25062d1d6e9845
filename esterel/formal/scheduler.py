"""Answers questions of the form "can this ever happen?".

Each question becomes a series of ever stricter goals. It moves to the next when a trace that an engine has found does
not refute it:

1. the event, even after a run-time error. This keeps the conditions of errors out of the cone;
2. the event, in a run that no error has ended;
3. for an error, with no other in its instant;
4. whatever the free values are.

If one of the first two is unreachable, the event cannot happen.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import count
from typing import NamedTuple

from esterel.formal.engines.invariants import merge_identical_latches, with_proved_facts
from esterel.formal.lockstep import follow, up_to_a_goal
from esterel.formal.portfolio import (
    INDUCTION_WORK_PER_GATE,
    MAX_INDUCTION_WORK,
    SECOND_TURNS,
    Effort,
    run_in_parallel,
    take_turn,
)
from esterel.formal.product import Product
from esterel.formal.system import Instant, Lasso, Original, Problem, System, Trace, Wait
from esterel.formal.traces import Certainty, dependencies, shrink
from esterel.ir.kernel.data import Failure
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import Scalar
from esterel.logic.aig import FALSE, Literal
from esterel.support.budget import Budget, OutOfBudget
from esterel.support.progress import Progress
from esterel.support.record import record
from esterel.support.repeats import Repeated

SHARE_IF_NOT_URGENT = 0.1  # of the timeout
LEAST_PARALLEL_SECONDS = 1.0  # before the workers start again to take in new goals
MAX_SORTED_GOALS, SMALL_CONE = 64, 1_000
MAX_REPLAYED_INSTANTS = 5_000  # a longer trace is believed from the bits, unless it hangs on the host
MAX_EXPANDED_INSTANTS = 5_000_000
# For a counted trace, and for each instant as it is written. If that is too little, the engines are asked again.
RERUNNING_WORK, RERUNNING_WORK_PER_INSTANT = 2_000_000, 1_000


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


class Liveness(NamedTuple):
    """What else is known of a question whose event closes a loop in which something is `pending` all the way."""

    pending: Literal
    ends_a_round: Literal
    too_long: Literal  # another goal, which is reachable if the event is, and may be easier to rule out
    loop_start: Literal  # the instants from the last in which it holds can be repeated for ever
    starts_loop: Literal  # an input that makes it hold


@record
class Question:
    """Can the `event` hold in some instant? The two other literals are built only if they are needed."""

    event: Literal
    spoiler: Callable[[], Literal] | None = None  # voids the event in its own instant; by default, any error
    rival: Callable[[], Literal] | None = None  # may hide the event from the interpreter
    minor: bool = False  # nobody asked: it matters little once something is refuted
    needs_trace: bool = True  # if not, reaching the event in any way refutes it
    liveness: Liveness | None = None


class Answer(NamedTuple):
    """`steps` refute the question, or if it is undecided, are a run that may. They stand for the `trace`."""

    verdict: Verdict = Verdict.UNDECIDED
    engine: str = ""
    depth: int = 0  # no run of so many instants or fewer shows the event
    trace: Trace | Repeated[Instant] | None = None
    steps: list[Stimulus] | Repeated[Stimulus] | None = None
    loop: int | None = None  # how many of the steps come before those that repeat for ever
    depends_on: Sequence[str] = ()
    constants: Mapping[str, Scalar] = {}  # with these, the steps surely refute it
    hidden_by: Failure | None = None
    needs_errors: bool = False  # it is proved only because run-time errors end the runs that lead to the event


def strictly(product: Product, question: Question) -> Literal:
    """The event, in a run that no error has ended."""
    spoiler = question.spoiler() if question.spoiler else product.failing
    return product.aig.all_of([product.focused(question.event), spoiler ^ 1, product.failed ^ 1])


class _Goal(NamedTuple):
    question: Question
    literal: Literal
    proves: bool  # does its being unreachable prove the question?
    refutes: bool = True  # can a trace to it say anything?


class Scheduler:
    """It is the engines' listener. By itself it trusts the bits; a subclass can `judge` traces by replaying them."""

    def __init__(self, product: Product, questions: Sequence[Question], effort: Effort, progress: Progress) -> None:
        self.product = product
        self.effort = effort
        self.deadline = time.monotonic() + effort.seconds
        self.answers = dict.fromkeys(questions, Answer())
        self.failures: dict[str, str] = {}  # why an engine could not do its work
        self.has_found_a_fault = False
        self.on_verdict: Callable[[Question, Answer], None] = lambda question, answer: None
        self.progress = progress
        self._certainty = Certainty(product.aig, product.environment.free)
        self._traces_left = effort.traces
        self._numbers = count()
        self._last_finder = ""
        self._open: dict[int, _Goal] = {}
        self._goal_numbers: dict[Question, list[int]] = defaultdict(list)
        self._fresh: list[int] = []  # the goals that no engine has seen
        self._stages = {question: self._goals_of(question) for question in questions}

    def run(self) -> list[Answer]:
        for question, stages in self._stages.items():
            self._pose(next(stages))
            if question.liveness and self.answers[question].verdict is Verdict.UNDECIDED:
                self._pose(
                    _Goal(question, self.product.focused(question.liveness.too_long), proves=True, refutes=False)
                )
        system = None
        while self._open and time.monotonic() < self.deadline:
            fresh, self._fresh = list(filter(self.is_open, self._fresh)), []
            if fresh:
                for goals in self._by_size(fresh):
                    system = self._take_turns(self._system(goals)) if any(map(self.is_open, goals)) else system
            elif not self.effort.parallel:
                break
            else:
                self._run_in_parallel(system)
        self._stages.clear()  # they refer back to the scheduler, which would keep it alive
        return list(self.answers.values())

    def _by_size(self, goals: list[int]) -> list[list[int]]:
        """Those with small cones take their turns first and apart, so that a large one cannot use up the work.

        So do the goals that can only prove, which are made to be easy.
        """
        if len(goals) > MAX_SORTED_GOALS or len(goals) == 1:
            return [goals]
        groups: dict[tuple[bool, int], list[int]] = {}
        for goal in goals:
            size = len(self.product.aig.influence([self._open[goal].literal]))
            groups.setdefault((self._open[goal].refutes, (size // SMALL_CONE).bit_length() // 2), []).append(goal)
        return [groups[key] for key in sorted(groups)]

    def _system(self, goals: list[int]) -> System:
        posed = {goal: self._open[goal] for goal in filter(self.is_open, goals)}
        waits = {number: self._wait_of(goal) for number, goal in posed.items() if goal.question.liveness}
        system = self.product.system({number: goal.literal for number, goal in posed.items()}, waits)
        with suppress(OutOfBudget):
            budget = Budget(on_work=self._watch_the_clock)
            if self.effort.proves:
                system = with_proved_facts(system, budget)
            if self.product.compares:
                system = merge_identical_latches(system, budget)
        return system

    def _wait_of(self, goal: _Goal) -> Wait | None:
        product, liveness = self.product, goal.question.liveness
        if not (liveness and goal.proves and goal.refutes):
            return None
        failing = FALSE if goal.literal == product.focused(goal.question.event) else product.failing
        return Wait(liveness.pending, liveness.ends_a_round, product.aig.and_(product.permitted, failing ^ 1))

    def _watch_the_clock(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfBudget

    def _take_turns(self, system: System) -> System:
        can_prove = any(self._open[goal].proves for goal in system.goals)
        turns = list(self.effort.turns if can_prove else self.effort.weaker_turns or self.effort.turns)
        if self.effort.parallel:  # a stricter goal is most often reached in the same way
            turns.sort(key=lambda turn: turn[0] != self._last_finder)
        for name, work in turns:
            goals = list(filter(self.is_open, system.goals))
            if not goals:
                break
            if len(goals) < len(system.goals):
                system = system.restricted(goals)
            self._show_progress(name)
            grown = min(INDUCTION_WORK_PER_GATE * system.size, MAX_INDUCTION_WORK)
            if self.effort.parallel and name == "induction" and can_prove and work < grown:
                if self._last_finder:  # more traces are likely, so their finders have their second turns first
                    turns.append((name, grown))
                else:
                    work = grown
            system = take_turn((name, work), system, self, self._watch_the_clock)
            if self.effort.parallel and work < SECOND_TURNS.get(name, 0) and not all(map(self.is_open, goals)):
                turns.append((name, SECOND_TURNS[name]))
        return system

    def _run_in_parallel(self, earlier: System | None) -> None:
        """Goals that are not urgent wait for the others, and then get a small share of the time."""
        goals, started = self._urgent() or list(self._open), time.monotonic()
        end = restart = self.deadline

        def goes_on() -> bool:
            nonlocal end, restart
            now = time.monotonic()
            self._show_progress("all engines")
            if self._fresh:
                restart = min(restart, now + max(LEAST_PARALLEL_SECONDS, now - started))
            if not self._urgent():
                end = min(end, now + self.effort.seconds * SHARE_IF_NOT_URGENT)
            return now < min(end, restart)

        system = earlier.restricted(goals) if earlier and earlier.goals.keys() >= set(goals) else self._system(goals)
        run_in_parallel(system, self.effort.parallel, self, goes_on)
        if not restart <= time.monotonic() < end:  # the engines have given up, or their time is over
            for goal in goals:
                self._open.pop(goal, None)

    def _urgent(self) -> list[int]:
        """Not those that can prove nothing, nor run-time errors once the program is known to be wrong."""
        return [
            number
            for number, goal in self._open.items()
            if goal.proves and not (self.has_found_a_fault and goal.question.minor)
        ]

    def _show_progress(self, engine: str) -> None:
        depth = min([self.answers[goal.question].depth for goal in self._open.values()], default=0)
        questions = f"{len(self._open)} of {len(self.answers)} open, " if len(self.answers) > 1 else ""
        self.progress.show(f"{questions}none within {depth} instants, trying {engine}")

    # Goals

    def _goals_of(self, question: Question) -> Iterator[_Goal]:
        yield _Goal(question, self.product.focused(question.event), True)
        yield _Goal(question, strict := strictly(self.product, question), True)
        if question.rival:
            yield _Goal(question, strict := self.product.aig.and_(strict, question.rival() ^ 1), False)
        yield _Goal(question, self._certainty.surely(strict), False)

    def strict_system(self, question: Question) -> System:
        return self.product.bare_system(strictly(self.product, question))

    def _pose(self, goal: _Goal) -> None:
        self._open[number := next(self._numbers)] = goal
        self._goal_numbers[goal.question].append(number)
        if goal.literal == FALSE:
            self.unreachable(number, "translation")
        else:
            self._fresh.append(number)

    def settle(self, question: Question, answer: Answer) -> None:
        """It is proved or refuted. The first answer stands, since it has been shown."""
        if self.answers[question].verdict is not Verdict.UNDECIDED:
            return
        self.answers[question] = answer
        for number in self._goal_numbers[question]:
            self._open.pop(number, None)
        self.progress.clear()
        self.on_verdict(question, answer)

    # What engines report

    def is_open(self, goal: int) -> bool:
        return goal in self._open

    def explored(self, goals: list[int], instants: int) -> None:
        for question, _, proves, refutes in filter(None, map(self._open.get, goals)):
            if proves and refutes and instants > self.answers[question].depth:
                self.answers[question] = self.answers[question]._replace(depth=instants)

    def unreachable(self, goal: int, engine: str) -> None:
        question, literal, proves, refutes = self._open.pop(goal)
        if proves:
            needs_errors = refutes and literal != self.product.focused(question.event)
            self.settle(question, Answer(Verdict.PROVED, engine, needs_errors=needs_errors))

    def failed(self, engine: str, cause: str) -> None:
        self.failures[engine] = cause

    def reached(self, goal: int, trace: Trace | Repeated[Instant], engine: str) -> None:
        question, literal, _, refutes = self._open.pop(goal)
        if not refutes:
            return
        self._last_finder = engine
        if not question.needs_trace:
            self.settle(question, Answer(Verdict.REFUTED, engine))
            return
        if isinstance(trace, Lasso):
            trace = self._as_bits_close_it(question, literal, trace)
        self._traces_left -= 1
        if self._traces_left < 0:
            self._open.clear()
        elif isinstance(trace, Repeated) and self._stays_counted(question, trace):
            self._judge_unexpanded(question, literal, trace, engine)
        else:
            system, budget = self.product.bare_system(literal), Budget(self.effort.shrinking, self._watch_the_clock)
            is_crowded = len(self._open) > self.effort.shrinks_up_to
            trace = up_to_a_goal(system, list(trace)) if is_crowded else shrink(system, list(trace), budget)
            if not self.judge(question, trace, engine):
                for stricter in self._stages[question]:
                    if not up_to_a_goal(self.product.bare_system(stricter.literal), trace):
                        self._pose(stricter)
                        return

    def _as_bits_close_it(self, question: Question, goal: Literal, lasso: Lasso) -> Trace | Lasso:
        """An ordinary trace, if it is short and reaches the goal. It may bring back only part of the state."""
        assert question.liveness
        if len(lasso) > MAX_REPLAYED_INSTANTS:
            return lasso
        trace = list(lasso)
        trace[lasso.stem_length] |= {question.liveness.starts_loop}
        return up_to_a_goal(self.product.bare_system(goal), trace) or lasso

    def _free_values_of(self, question: Question) -> list[str]:
        free = self.product.environment.free
        return sorted({free[origin] for origin in self.strict_system(question).origins if origin in free})

    def _stays_counted(self, question: Question, trace: Repeated[Instant]) -> bool:
        most = MAX_EXPANDED_INSTANTS if self._free_values_of(question) else MAX_REPLAYED_INSTANTS
        return isinstance(trace, Lasso) or len(trace) > most

    def _judge_unexpanded(self, question: Question, literal: Literal, trace: Repeated[Instant], engine: str) -> None:
        """The engine has run it on the bits of its goal. To learn that no error comes first, it must be run again."""
        strict = strictly(self.product, question)
        if literal == self.product.focused(question.event) != strict and not self._ends_in(strict, trace):
            self._pose(next(self._stages[question]))
            return
        steps, depends_on = self.product.environment.long_script(trace), self._free_values_of(question)
        loop = trace.stem_length if isinstance(trace, Lasso) else None
        self._keep(question, Answer(engine=engine, trace=trace, steps=steps, loop=loop, depends_on=depends_on))
        if depends_on and loop is not None:  # the bits may show a loop that needs no free value
            self._pose(_Goal(question, self._certainty.surely(literal), False))

    def _ends_in(self, goal: Literal, trace: Repeated[Instant]) -> bool:
        from esterel.formal.integers import IntegerSystem
        from esterel.formal.jumps import ends_in_the_goal

        if not isinstance(trace, Lasso):
            with suppress(OutOfBudget):
                written = sum(1 for _ in trace.items())
                budget = Budget(RERUNNING_WORK + RERUNNING_WORK_PER_INSTANT * written, self._watch_the_clock)
                original = Original(self.product.environment.graph, Problem({0: goal}, self.product.permitted))
                return ends_in_the_goal(IntegerSystem(original, [0], budget), trace, budget)
        return False

    def judge(self, question: Question, trace: Trace, engine: str) -> bool:
        """Does the trace end the search for this question? If not, it may still be kept as one worth showing."""
        system, environment = self.strict_system(question), self.product.environment
        if not up_to_a_goal(system, trace):
            return False
        depends_on = dependencies(system, trace, environment.free)
        steps, loop = environment.script(trace), None
        if question.liveness:
            run = follow(starts := self.product.bare_system(question.liveness.loop_start), trace)
            while run.run_until([starts.goals[0]]):
                loop = run.instants - 1
            again = environment.script(trace + trace[loop:])[len(trace) :]
            if again != steps[loop:]:  # a sensor must be given back its value
                steps, loop = steps + again, len(steps)
        self._keep(question, Answer(engine=engine, trace=trace, steps=steps, loop=loop, depends_on=depends_on))
        return not depends_on

    def _keep(self, question: Question, answer: Answer) -> None:
        if not answer.depends_on:
            self.has_found_a_fault = True
            self.settle(question, answer._replace(verdict=Verdict.REFUTED))
        elif not self.answers[question].steps:
            self.answers[question] = answer._replace(depth=self.answers[question].depth)
