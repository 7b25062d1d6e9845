"""`verify`: properties of signals, observers, assertions and run-time errors, and signs that a proof is vacuous."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.formal.environment import UNWATCHED_CELLS
from esterel.formal.liveness import liveness_question
from esterel.formal.portfolio import Effort
from esterel.formal.product import Duty, Product, ProductPart, identity
from esterel.formal.scheduler import Answer, Question, Scheduler, Verdict, strictly
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Failure, Role
from esterel.ir.operators import Fault
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Literal, TooLarge
from esterel.passes.causality.deadlock import script_note
from esterel.simulate.engine import describe
from esterel.source import Place
from esterel.support.progress import Progress
from esterel.support.record import replace
from esterel.verify.coverage import NamedSignal, Point, Probes, coverage_points
from esterel.verify.hosts import StandIn
from esterel.verify.project import Part, Project, compile_parts, within_limits
from esterel.verify.replay import Replayed, ReplayedQuestion, ReplayingScheduler
from esterel.verify.requirements import Requirements, Response, is_a_name, split_assumptions
from esterel.verify.results import Report, Result, constant_notes, counted, engine_warnings, host_results

# `check` counts work instead of seconds, so that its warnings are the same on every run.
FOR_WARNINGS = Effort((("bmc", 60_000), ("simulation", 60_000)), parallel=(), shrinking=30_000, traces=20)
MAX_NODES_FOR_WARNINGS = 100_000
MAX_WARNINGS = 20
WATCH_FROM = 5  # cells: a shorter array is no dearer whole
LATER_WATCHES = (
    (16, 2),
    (32, 4),
    (math.inf, 1),
)  # from which length, and how many reads: a word may take time to come out
LASTING_RUNS = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256)  # the lengths that the assumptions should allow

Status = tuple[str, ...]  # a signal is present when one of these inputs and outputs is


class Request(NamedTuple):
    """A property or an assumption is a condition, or else the name of a signal or of a module."""

    never: Sequence[str] = ()
    always: Sequence[str] = ()
    observers: Sequence[str] = ()
    assumptions: Sequence[str] = ()
    responses: Sequence[Response] = ()
    checks: bool = True  # of the program's run-time errors; assertions, causality and observers are always checked
    dead_code: bool = False
    fair: Sequence[str] = ()


class _Property(NamedTuple):
    kind: str
    name: str
    ask: Callable[[Product], Question]
    place: Place | None = None


class Verification:
    """The parts of a request, compiled, and its properties."""

    def __init__(self, project: Project, request: Request, level: str, is_exported: bool = False) -> None:
        self._is_exported = is_exported
        modules, conditions = split_assumptions(request.assumptions)
        looks_inside = any(
            (request.never, request.always, request.responses, request.fair, conditions, request.dead_code)
        )
        self.program = program = project.link([*request.observers, *modules], keep_unread=looks_inside)
        if both := [name for name in request.observers if name in (program.name, *modules)]:
            raise UsageError(f"{both[0]} cannot be an observer: it is the main module or an assumption")
        watchers = project.watchers(program, request.observers, modules)
        probes = Probes(program)
        self.points = _suspects(program, probes) if request.dead_code else {}
        self._requirements = requirements = Requirements(project, program, probes)
        self.properties = _signal_properties(probes, request, requirements)
        for response in request.responses:
            requirements.response(response)
        for text in conditions:
            requirements.assume(text)
        for text in request.fair:
            requirements.assume(text, again_and_again=True)
        watchers += requirements.observer()
        self._fair: list[_Mark] = []
        probed = [probes, *[Probes(part.program) for part in watchers]]
        duties = [Duty.SUBJECT, *[part.duty for part in watchers]]
        for number, (one, duty) in enumerate(zip(probed, duties, strict=True)):
            self.properties += self._liveness(number, one, duty)
        self.parts = [project.part(probes.program())]
        self.parts += [part._replace(program=one.program()) for part, one in zip(watchers, probed[1:], strict=True)]
        self.subject = self.parts[0]._replace(program=program)
        self.components = compile_parts(self.parts, "0" if self.points else level)
        last = len(watchers)
        for claim, alarm in requirements.alarms.items():
            self.properties.append(_Property(*requirements.claims[claim], partial(emission, part=last, name=alarm)))
        self.properties += _alarms(self.parts) + _failures(self.components, request.checks)

    def _liveness(self, part: int, probes: Probes, duty: Duty) -> list[_Property]:
        """Also notes the part's fairness. Either is about a mark that must, or must not, come by again and again."""
        claims: dict[Hashable, list[k.Assert]] = defaultdict(list)
        for s in k.statements(probes.body):
            if isinstance(s, k.Assert) and s.mark:
                claims[s.place[:3], s.place.path].append(s)
        properties = []
        for s, *others in claims.values():
            is_good = _Mark(part, probes.start([s, *others]), s.mark is k.Mark.FAIR)
            if not duty.is_error(Failure(s.fault, s.place)):
                self._fair.append(is_good)
            elif duty is Duty.REQUIREMENTS:
                properties.append(_Property(*self._requirements.claims[s.name], partial(self._never_good, is_good)))
            else:
                properties.append(
                    _Property("liveness", f"assert {s.name}", partial(self._never_good, is_good), s.place)
                )
        return properties

    def _never_good(self, mark: _Mark, product: Product) -> Question:
        fair = [one.literal(product) for one in self._fair]
        return liveness_question(product, mark.literal(product) ^ 1, fair, guides=not self._is_exported)

    def questions(self, product: Product) -> list[Question]:
        return [one.ask(product) for one in self.properties] + [
            emission(product, 0, n, True) for n in self.points.values()
        ]

    def signs_of_vacuity(self, product: Product) -> list[tuple[Question, str]]:
        """Each question should be refuted. With it comes what its proof would mean."""
        last, triggers = len(self.parts) - 1, self._requirements.triggers
        signs = [
            (
                Question(product.output(last, output)),
                f"{text} is never present" if is_a_name(text) else f"{text} never holds",
            )
            for text, output in triggers.items()
        ]
        if any(one.kind == "liveness" for one in self.properties) and (self._fair or product.permitted != TRUE):
            fair = [one.literal(product) for one in self._fair]
            signs.append((liveness_question(product, TRUE, fair), "no run goes on for ever and meets the assumptions"))
        return signs


class _Mark(NamedTuple):
    """A probe, and whether it is its presence that is good."""

    part: int
    output: str
    present: bool

    def literal(self, product: Product) -> Literal:
        return product.output(self.part, self.output) ^ (not self.present)


def verify(
    project: Project, request: Request, effort: Effort, on_result: Callable[[Result], None] = lambda _: None
) -> Report:
    """`on_result` is told of each property as soon as it is proved or refuted."""
    task = Verification(project.within(effort.seconds), request, effort.level)
    program, properties = task.program, task.properties
    settled: dict[int, Result] = {}

    def result(number: int, answer: Answer) -> Result:
        kind, name, _, place = properties[number]
        return Result(kind, name, answer, task.subject, place)

    def on_verdict(number: int, answer: Answer) -> None:
        if number < len(properties):
            on_result(settled.setdefault(number, result(number, answer)))

    with within_limits(program):
        scheduler, answers = _solve(task, effort, on_verdict)
        results = [settled.get(number) or result(number, answers[number]) for number in range(len(properties))]
        warnings = [*program.warnings, *engine_warnings(scheduler)]
        if any(result.verdict is Verdict.PROVED for result in results):
            warnings += vacuity_warnings(scheduler.product, task.signs_of_vacuity(scheduler.product), effort)
    if not request.checks:
        shielded = [one for one, answer in zip(properties, answers, strict=False) if answer.needs_errors]
        warnings += [shielded_by_errors(one.name, one.place or program.place) for one in shielded]
    elif not any(result.kind == "error" for result in results):
        results.append(Result("error", "no run-time error", Answer(Verdict.PROVED, "translation"), task.subject))
    fates = list(zip(task.points, answers[len(properties) :], strict=True))
    dead, doubtful = [[p for p, a in fates if a.verdict is v] for v in (Verdict.PROVED, Verdict.UNDECIDED)]
    notes = constant_notes(scheduler.product)
    if program.externs and any(result.steps for result in results):
        notes.append(
            "the scripts drive the ports of the external blocks: replay them with `esterel run --open-externs`"
        )
    if request.dead_code and not dead and not doubtful:
        notes.append("there is no dead code")
    if not request.dead_code and not results:
        notes.append("there is no property to verify")
    return Report(
        host_results(scheduler.crashed, task.subject) + results, warnings, notes, dead, doubtful, request.checks
    )


def _solve(
    task: Verification, effort: Effort, on_verdict: Callable[[int, Answer], None]
) -> tuple[ReplayingScheduler, list[Answer]]:
    """First with a few watched cells for each array. What hangs on the others is asked of more, then of them all."""

    def ask(product: Product, numbers: Sequence[int], effort: Effort) -> tuple[ReplayingScheduler, list[Answer]]:
        every = task.questions(product)
        questions = {every[number]: number for number in numbers}
        scheduler = ReplayingScheduler(product, task.parts, list(questions), effort)
        scheduler.on_verdict = lambda question, answer: on_verdict(questions[question], answer)
        return scheduler, scheduler.run()

    product = Product(task.components, watch_from=WATCH_FROM)
    first, answers = ask(product, range(len(task.properties) + len(task.points)), effort)
    for watch_from, watched_reads in LATER_WATCHES:
        again = [number for number, answer in enumerate(answers) if UNWATCHED_CELLS in answer.depends_on]
        if not again or time.monotonic() > first.deadline:
            break
        with suppress(TooLarge):
            rest = effort._replace(seconds=first.deadline - time.monotonic())
            second, exact = ask(
                Product(task.components, watch_from=watch_from, watched_reads=watched_reads), again, rest
            )
            first.failures, first.crashed = first.failures | second.failures, first.crashed or second.crashed
            for number, answer in zip(again, exact, strict=True):
                answers[number] = answer
    return first, answers


def bad_states(project: Project, request: Request) -> tuple[Product, list[tuple[str, Literal]]]:
    """The exact product machine, and for each property its name and the states that break it."""
    task = Verification(project, request, "0", is_exported=True)
    product = Product(task.components, watch_from=math.inf, narrows=False)
    with within_limits(task.program):
        names = [one.name + (f" ({one.place})" if one.place else "") for one in task.properties]
        return product, [
            (name, strictly(product, one.ask(product))) for name, one in zip(names, task.properties, strict=True)
        ]


def emission(product: Product, part: int, name: str, shares: bool = False) -> Question:
    return ReplayedQuestion(product.output(part, name), seen=lambda run: run.emitted.get((part, name)), shares=shares)


# Signals


def _signal_properties(probes: Probes, request: Request, requirements: Requirements) -> list[_Property]:
    """A name can stand for several signals, each a property. A condition goes to the requirements."""

    def status(named: NamedSignal) -> Status:
        if named.signal.is_output:
            return (named.name,)
        emitted = probes.emission(named)
        return (emitted, named.name) if named.signal.is_input else (emitted,)

    properties = []
    for kind, texts in (("never", request.never), ("always", request.always)):
        for named in dict.fromkeys([named for text in filter(is_a_name, texts) for named in probes.find(text)]):
            instance = named.signal.place.instance
            place = (instance or named.signal).place if named.signal.role is Role.LOCAL else None
            properties.append(_Property(kind, f"{kind} {named}", _invariant(status(named), kind == "always"), place))
        for text in dict.fromkeys(filterfalse(is_a_name, texts)):
            requirements.invariant(kind, text)
    return properties


def _literal(product: Product, status: Status) -> Literal:
    return product.aig.any_of(map(product.status, status))


def _history(run: Replayed, status: Status) -> list[bool]:
    return [not present.isdisjoint(status) for present in run.statuses()]


def _invariant(status: Status, present: bool) -> Callable[[Product], Question]:
    def seen(run: Replayed) -> int | None:
        return next((length for length, value in enumerate(_history(run, status), 1) if value != present), None)

    return lambda product: ReplayedQuestion(_literal(product, status) ^ present, seen=seen)


def _suspects(program: k.Program, probes: Probes) -> dict[Point, str]:
    """All that might be dead, each with the output that tells it is not."""
    points = {point: probes.start(point.statements) for point in coverage_points(program)}
    for named in probes.signals:
        if named.signal.role in (Role.OUTPUT, Role.LOCAL):
            points[Point("signal", f"{named.name} is never emitted", named.signal.place)] = probes.emission(named)
    return points


# Observers and errors


def _alarms(parts: list[Part]) -> list[_Property]:
    return [
        _Property(
            "observer", f"never {s.name}, in observer {part.program.name}", partial(emission, part=n, name=s.name)
        )
        for n, part in enumerate(parts)
        for s in part.program.outputs
        if part.duty is Duty.OBSERVER and not s.hidden
    ]


def _failures(components: list[ProductPart], checks: bool) -> list[_Property]:
    """The assertions come from the text, since the circuit has lost those that it can never reach."""

    def absence(kind: str, name: str, failure: Failure) -> _Property:
        return _Property(kind, name, partial(error_question, failure=failure), failure.place)

    bodies = [part.program.body for part in components if part.duty is not Duty.ASSUMPTION]
    asserts = [s for body in bodies for s in k.statements(body) if isinstance(s, k.Assert) and not s.mark]
    failures = [Failure(s.fault, s.place, s.name) for s in asserts if s.fault is Fault.ASSERTION]
    assertions = {identity(failure): failure for failure in failures}
    properties = [absence("assertion", f"assert {one.subject}".strip(), one) for one in assertions.values()]
    of_watchers = {identity(failure) for part in components[1:] for failure in part.flow.failures}
    for failure in possible_errors(components):
        if failure.fault is Fault.CAUSALITY:
            properties.append(absence("error", f"no causality error: {failure.subject}", failure))
        elif failure.fault is not Fault.ASSERTION and (checks or identity(failure) in of_watchers):
            properties.append(absence("error", f"no {describe(failure)}", failure))
    return properties


def possible_errors(components: list[ProductPart]) -> list[Failure]:
    """One of each identity, in the order of the text."""
    errors = [failure for part in components for failure in part.flow.failures if part.duty.is_error(failure)]
    firsts: dict[Hashable, Failure] = {}
    return [one for one in sorted(errors, key=_position) if firsts.setdefault(identity(one), one) is one]


def _position(failure: Failure) -> tuple[str, int]:
    return failure.place.source.name, failure.place.start


def error_question(product: Product, failure: Failure) -> Question:
    wanted = identity(failure)

    def seen(run: Replayed) -> int | None:
        last = run.outcomes[-1] if run.failure else ()
        return len(run.steps) if any(isinstance(one, Failure) and identity(one) == wanted for one in last) else None

    def others() -> Literal:
        return product.reporting(lambda other: identity(other) != wanted)

    event = product.aig.any_of([product.blasters[part].bit(term) for _, part, term in product.errors.get(wanted, ())])
    if failure.fault is Fault.CAUSALITY:  # a reaction gives up only when it has done all that it can
        return ReplayedQuestion(event, others, seen=seen, shares=True)
    minor = failure.fault is not Fault.ASSERTION
    return ReplayedQuestion(event, spoiler=lambda: FALSE, rival=others, minor=minor, seen=seen, shares=True)


def reachable_errors(program: k.Program) -> list[Diagnostic]:
    """A warning for each run-time error that a short search shows to happen, whatever the host does."""
    parts = [Part(program, StandIn())]
    try:
        product = Product(components := compile_parts(parts), MAX_NODES_FOR_WARNINGS)
        failures = [failure for failure in possible_errors(components) if failure.fault is not Fault.CAUSALITY]
        scheduler = ReplayingScheduler(product, parts, [error_question(product, one) for one in failures], FOR_WARNINGS)
        scheduler.run()
    except (TooLarge, ProgramError):
        return []
    warnings = []
    for run in filter(None, map(scheduler.runs.get, scheduler.answers)):
        failure = run.failure
        assert failure
        notes = (script_note(program, run.steps),)
        warnings.append(Diagnostic("runtime", describe(failure), failure.place, notes=notes, severity="warning"))
    return warnings[:MAX_WARNINGS]


# Vacuity


def vacuity_warnings(product: Product, signs: list[tuple[Question, str]], effort: Effort) -> list[Diagnostic]:
    """Looks for those `signs`, and for assumptions or relations that leave too little to happen."""
    program, assumes = product.components[0].program, product.permitted != TRUE
    place = next((part.program.place for part in product.components if part.duty is Duty.ASSUMPTION), program.place)
    groups: list[list[tuple[Question, str, Place]]] = []  # only the first finding of each is reported
    if assumes:
        messages = [f"no run of {counted(length, 'instant')} meets the assumptions" for length in LASTING_RUNS]
        groups.append([(Question(event), text, place) for event, text in zip(_lasting(product), messages, strict=True)])
    for signal in program.inputs if assumes or program.implications else ():
        message = f"the {'assumptions' if assumes else 'relations'} never allow the input {signal.name}"
        groups.append([(Question(product.environment.presence[signal.name]), message, signal.place)])
    groups += [[(question, message, program.place)] for question, message in signs]
    questions = [replace(question, needs_trace=False) for group in groups for question, _, _ in group]
    with Progress("looking for vacuity") as progress:
        brief = Effort(seconds=min(effort.seconds, effort.vacuity_seconds))
        answers = iter(Scheduler(product, questions, brief, progress).run())
    warnings = []
    for group in groups:
        found = [(message, place) for _, message, place in group if next(answers).verdict is Verdict.PROVED]
        for message, place in found[:1]:
            warnings.append(Diagnostic("vacuous", f"the proof may be vacuous: {message}", place, severity="warning"))
        if len(found) == len(LASTING_RUNS):
            break
    return warnings


def shielded_by_errors(name: str, place: Place) -> Diagnostic:
    message = f"the proof of `{name}` may be vacuous: the runs that could break it end in a run-time error"
    return Diagnostic("vacuous", message, place, notes=("help: leave out --no-checks to see it",), severity="warning")


def _lasting(product: Product) -> list[Literal]:
    aig, width = product.aig, LASTING_RUNS[-1].bit_length() - 1
    clock = [aig.latch() for _ in range(width)]
    for latch, bit in zip(clock, words.add(aig, clock, words.constant(0, width), TRUE), strict=True):
        aig.connect(latch, bit)
    return [words.equal(aig, clock, words.constant(length - 1, width)) for length in LASTING_RUNS]
