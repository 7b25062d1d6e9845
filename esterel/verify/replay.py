"""Replays on the interpreter whatever the engines find, with the parts wired as in the product machine."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import cast

from esterel.formal.engines.invariants import RandomInputs
from esterel.formal.environment import UNWATCHED_CELLS, Environment, Guess, host_subject
from esterel.formal.lockstep import up_to_a_goal
from esterel.formal.portfolio import Effort
from esterel.formal.product import Duty, Product
from esterel.formal.scheduler import MAX_REPLAYED_INSTANTS, SHARE_IF_NOT_URGENT, Answer, Question, Scheduler, Verdict
from esterel.formal.system import Trace
from esterel.formal.traces import dependencies
from esterel.ir.kernel.data import Failure
from esterel.ir.kernel.terms import Call
from esterel.ir.kernel.uses import Uses
from esterel.ir.stimulus import Stimulus, format_value
from esterel.ir.types import Kind, Scalar, Type
from esterel.simulate.engine import Reaction, ReactionError
from esterel.simulate.host import Host, HostCrash
from esterel.simulate.interpreter import Interpreter
from esterel.support.progress import Progress
from esterel.support.record import record
from esterel.verify.hosts import StandIn, restart
from esterel.verify.project import Part

# Random runs on the interpreter
TRIAL_LANES = 8
TRIAL_LENGTHS = (8, 32, 8, 256)
TRIAL_INSTANTS, MAX_TRIALS = 20_000, 1_000
SHORTENING_INSTANTS = 3_000


class Replayed:
    """What the interpreter makes of some inputs. It stops after an error, or before a broken assumption."""

    def __init__(self) -> None:
        self.steps: list[Stimulus] = []
        self.outcomes: list[list[Reaction | Failure]] = []  # by instant, then by part
        self.calls: list[list[list[str]]] = []  # likewise, if they are recorded: the calls of procedures, in order
        self.failure: Failure | None = None  # in the last instant
        self.crash: HostCrash | None = None  # then the last of the steps has no outcome
        self.exact = 0  # how many instants owe nothing to a stand-in for the host
        self.emitted: dict[tuple[int, str], int] = {}  # for an output of a part, the length of the run that emits it

    def statuses(self) -> list[set[str]]:
        """The present inputs and outputs of the first part, in each instant that has no error."""
        instants = zip(self.steps[: len(self.steps) - bool(self.failure)], self.outcomes, strict=False)
        return [{*step.inputs, *first.outputs} for step, (first, *_) in instants if isinstance(first, Reaction)]


class Replayer:
    def __init__(self, parts: list[Part], records_calls: bool = False) -> None:
        self._parts = parts
        self._recorders = [_CallRecorder(part.host) for part in parts] if records_calls else []
        hosts = cast("list[Host]", self._recorders) or [part.host for part in parts]
        self._interpreters = [Interpreter(part.program, host=host) for part, host in zip(parts, hosts, strict=True)]
        self._outputs = {signal.name for signal in parts[0].program.outputs}

    def replay(self, steps: list[Stimulus], deadline: float | None = None) -> Replayed:
        """Given a deadline, a long run is cut short there, or as soon as it owes something to a stand-in."""
        run = Replayed()
        for part, interpreter in zip(self._parts, self._interpreters, strict=True):
            restart(part.host)
            interpreter.reset()
        stand_ins = [part.host for part in self._parts if isinstance(part.host, StandIn)]
        for number, step in enumerate(steps):
            if deadline and len(steps) > MAX_REPLAYED_INSTANTS and (run.exact < number or time.monotonic() > deadline):
                break
            for recorder in self._recorders:
                recorder.calls = []
            try:
                outcomes = self._react(step)
            except HostCrash as crash:
                run.steps.append(step)
                run.crash = crash.with_traceback(None)
                break
            if outcomes is None:
                break
            run.steps.append(step)
            run.outcomes.append(outcomes)
            run.calls.append([recorder.calls for recorder in self._recorders])
            run.exact += not any(host.consulted for host in stand_ins)
            run.failure = next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None)
            if run.failure:
                break
            for number, outcome in enumerate(outcomes):
                for name in outcome.outputs if isinstance(outcome, Reaction) else ():
                    run.emitted.setdefault((number, name), len(run.steps))
        return run

    def _react(self, step: Stimulus) -> list[Reaction | Failure] | None:
        """None if the instant is not one that the environment may give."""
        outcomes: list[Reaction | Failure] = []
        seen: dict[str, object] = {}
        for part, interpreter in zip(self._parts, self._interpreters, strict=True):
            if part.duty is Duty.SUBJECT:
                if (given := admitted(part, step)) is None:
                    return None
                seen = seen or {**given.inputs}
            elif isinstance(outcomes[0], Reaction) or self._assumes_of_inputs_alone(part):
                given = Stimulus({s.name: seen[s.name] for s in part.program.interface if s.name in seen})
            else:
                continue
            try:
                reaction = interpreter.react(*given)
            except ReactionError as error:
                if not part.duty.is_error(error.failure):
                    return None
                outcomes.append(error.failure)
                continue
            if part.duty is Duty.ASSUMPTION and reaction.outputs:
                return None
            if not outcomes:
                seen |= reaction.outputs
            outcomes.append(reaction)
        return outcomes

    def _assumes_of_inputs_alone(self, part: Part) -> bool:
        """Then it can judge even an instant in which the program fails, and so has no outputs."""
        return part.duty is Duty.ASSUMPTION and not any(s.name in self._outputs for s in part.program.inputs)


def admitted(part: Part, step: Stimulus) -> Stimulus | None:
    """With the host's values for the texts of abstract ones, unless it refuses one."""
    program = part.program
    if not program.types:
        return step

    def admit(type_: Type | None, value: object) -> object:
        return part.host.admit(type_, value) if type_ and type_ in program.types else value

    tasks = {launch.signal.name: launch.task for launch in program.launches}
    try:
        inputs = {s.name: admit(s.type, step.inputs[s.name]) for s in program.interface if s.name in step.inputs}
        return Stimulus(
            inputs, {name: tuple(map(admit, tasks[name].references, r)) for name, r in step.results.items()}
        )
    except ValueError:
        return None


def show_value(host: Host, type_: Type, value: object) -> str:
    is_abstract = type_.kind is Kind.ABSTRACT and value is not None
    return format_value(type_, host.present(type_, value) if is_abstract else value, exact=True)


class _CallRecorder:
    """A host that also writes down each call of a procedure."""

    def __init__(self, host: Host) -> None:
        self.calls: list[str] = []
        self._host = host

    def __getattr__(self, name: str) -> object:
        return getattr(self._host, name)

    def procedure(self, call: Call, references: Sequence[object], arguments: Sequence[object]) -> tuple[object, ...]:
        lists = zip((call.procedure.references, call.procedure.parameters), (references, arguments), strict=True)
        texts = [[show_value(self._host, *pair) for pair in zip(*both, strict=True)] for both in lists]
        self.calls.append(call.procedure.name + "".join(f"({', '.join(values)})" for values in texts))
        return self._host.procedure(call, references, arguments)


@record
class ReplayedQuestion(Question):
    """`seen` gives the length of the shortest part of a run that shows the event."""

    seen: Callable[[Replayed], int | None] = lambda _: None
    shares: bool = False  # a run that was found for another question will do

    def surely_seen(self, run: Replayed) -> int | None:
        """Not if a stand-in for the host had a say by then."""
        length = self.seen(run)
        return length if length and length <= run.exact else None


class ReplayingScheduler(Scheduler):
    """A trace refutes a ReplayedQuestion only if the interpreter shows the event too."""

    def __init__(self, product: Product, parts: list[Part], questions: Sequence[Question], effort: Effort) -> None:
        super().__init__(product, questions, effort, Progress("verifying"))
        product.environment.listed = parts[0].values
        self.runs: dict[Question, Replayed] = {}  # of which the steps of each refutation are the beginning
        self.crashed: Replayed | None = None  # the first run in which the host did not return
        self.replayer = Replayer(parts, records_calls=product.compares)
        self._parts = parts
        self._replayed = [question for question in questions if isinstance(question, ReplayedQuestion)]
        self._known_runs: dict[str, Replayed] = {}

    def run(self) -> list[Answer]:
        with self.progress:
            super().run()
        if self.effort.parallel:
            self._try_at_random()
        return list(self.answers.values())

    def judge(self, question: Question, trace: Trace, engine: str) -> bool:
        if not isinstance(question, ReplayedQuestion):
            return super().judge(question, trace, engine) or self._needs_whole_arrays(question)
        if len(trace) > MAX_REPLAYED_INSTANTS and self._dependencies(question, trace) == []:
            return super().judge(question, trace, engine)
        first = None
        for steps in self.product.environment.scripts(trace):
            run = self._replay(steps, engine)
            first = first or (steps, run)
            length = question.seen(run)
            if length and (length <= run.exact or self._dependencies(question, trace[:length]) == []):
                self._refute({question: length}, run, engine)
                self.has_found_a_fault |= question.minor or not question.shares
                return True
        if first and (depends_on := self._dependencies(question, trace)) is not None:
            (steps, run), answer = first, self.answers[question]
            constants = self._sufficient_constants(question, trace, steps, depends_on)
            if not answer.steps or constants and not answer.constants:
                hidden_by = None if depends_on else run.failure
                self.answers[question] = answer._replace(
                    engine=engine, steps=steps, depends_on=depends_on, constants=constants, hidden_by=hidden_by
                )
        return self._needs_whole_arrays(question)

    def _needs_whole_arrays(self, question: Question) -> bool:
        return UNWATCHED_CELLS in self.answers[question].depends_on

    def _dependencies(self, question: Question, trace: Trace) -> list[str] | None:
        """None if the trace does not reach the event without an error."""
        system = self.strict_system(question)
        return dependencies(system, trace, self.product.environment.free) if up_to_a_goal(system, trace) else None

    def _sufficient_constants(
        self, question: ReplayedQuestion, trace: Trace, steps: list[Stimulus], depends_on: list[str]
    ) -> dict[str, Scalar]:
        """Their values, if the trace depends on constants alone, and the steps then replay."""
        values = self.product.environment.constants_in(trace)
        needed = {item.name: values[item] for item in values if host_subject(item) in depends_on}
        if not needed or len(needed) < len(depends_on):
            return {}
        host = StandIn({constant.name: value for constant, value in values.items()})
        run = Replayer([part._replace(host=host) for part in self._parts], self.product.compares).replay(steps)
        return dict(sorted(needed.items())) if question.seen(run) == len(steps) else {}

    def _replay(self, steps: list[Stimulus], engine: str) -> Replayed:
        key = repr(steps)
        if key not in self._known_runs:
            run = self._known_runs[key] = self.replayer.replay(steps, self.deadline)
            if run.crash:
                self.crashed, self.has_found_a_fault = self.crashed or run, True
            waiting = [one for one in self._replayed if one.shares and self.answers[one].verdict is Verdict.UNDECIDED]
            self._refute({one: length for one in waiting if (length := one.surely_seen(run))}, run, engine)
        return self._known_runs[key]

    def _refute(self, lengths: dict[Question, int], run: Replayed, engine: str) -> None:
        self.runs.update(dict.fromkeys(lengths, run))
        for question, length in lengths.items():
            self.settle(question, Answer(Verdict.REFUTED, engine, steps=run.steps[:length]))

    def _try_at_random(self) -> None:
        """For what hangs on real numbers. The user's host is spared, since random arguments could crash it."""
        needs_host = any(part.program.types or Uses(part.program).host_objects for part in self._parts)
        questions = [question for question in self._replayed if self.answers[question].depends_on and not needs_host]
        deadline = min(self.deadline, time.monotonic() + self.effort.seconds * SHARE_IF_NOT_URGENT)
        instants = 0
        for number, steps in enumerate(_random_scripts(self.product.environment) if questions else ()):
            run = self.replayer.replay(steps)
            for question in questions:
                if length := question.surely_seen(run):
                    shorter = self._shortened(question, steps[:length])
                    self._refute({question: len(shorter)}, self.replayer.replay(shorter), "interpreter")
            questions = [question for question in questions if question not in self.runs]
            instants += len(run.steps)
            if not questions or instants > TRIAL_INSTANTS or number > MAX_TRIALS or time.monotonic() > deadline:
                return

    def _shortened(self, question: ReplayedQuestion, steps: list[Stimulus]) -> list[Stimulus]:
        """Without the instants that are not needed. The first stays, since it gives each sensor a value."""
        size, allowance = len(steps) // 2, SHORTENING_INSTANTS
        while size:
            start = 1
            while start + size < len(steps) and allowance > 0:
                fewer = steps[:start] + steps[start + size :]
                allowance -= len(fewer)
                works = question.surely_seen(self.replayer.replay(fewer)) == len(fewer)
                steps, start = (fewer, start) if works else (steps, start + size)
            size //= 2
        return steps


def _random_scripts(environment: Environment) -> Iterator[list[Stimulus]]:
    """The interpreter computes with the real numbers that the engines leave free."""
    system, choose = environment.inputs, random.Random(0).choice
    inputs = RandomInputs(system, TRIAL_LANES)
    for length in cycle(TRIAL_LENGTHS):
        inputs.change_habits()
        draws = [inputs.draw() for _ in range(length)]
        for lane in range(TRIAL_LANES):
            trace = [system.instant([lanes >> lane & 1 for lanes in draw]) for draw in draws]
            yield environment.script(trace, Guess(lambda _: choose(environment.thresholds)))
