"""`verify`: properties of signals, observers, assertions and run-time errors, and signs that a proof is vacuous."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.formal.portfolio import Effort
from esterel.formal.product import Duty, Product, identity
from esterel.formal.scheduler import Answer, Question, Scheduler, Verdict
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Failure, Role
from esterel.ir.operators import Fault
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Literal, TooLarge
from esterel.passes.causality.deadlock import script_note
from esterel.simulate.engine import describe
from esterel.source import Place
from esterel.support.progress import Progress
from esterel.verify.coverage import NamedSignal, Point, Probes, coverage_points
from esterel.verify.hosts import StandIn
from esterel.verify.project import Part, Project, build_product, within_limits
from esterel.verify.replay import Replayed, ReplayedQuestion, ReplayingScheduler
from esterel.verify.results import Report, Result, constant_notes, counted, engine_warnings, host_results

# `check` counts work instead of seconds, so that its warnings are the same on every run.
FOR_WARNINGS = Effort((("bmc", 60_000), ("simulation", 60_000)), parallel=(), shrinking=30_000, traces=20)
MAX_NODES_FOR_WARNINGS = 100_000
MAX_WARNINGS = 20
LASTING_RUNS = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256)  # the lengths that the assumptions should allow

Status = tuple[str, ...]  # a signal is present when one of these inputs and outputs is


class Response(NamedTuple):
    """Whenever `trigger` is present, `reply` is too, in that instant or in one of the next `instants`."""

    trigger: str
    reply: str
    instants: int


class Request(NamedTuple):
    never: Sequence[str] = ()
    always: Sequence[str] = ()
    observers: Sequence[str] = ()
    assumptions: Sequence[str] = ()
    responses: Sequence[Response] = ()
    checks: bool = True  # of the program's run-time errors; assertions, causality and observers are always checked
    dead_code: bool = False


class _Property(NamedTuple):
    kind: str
    name: str
    ask: Callable[[Product], Question]
    place: Place | None = None


def verify(project: Project, request: Request, effort: Effort) -> Report:
    project = project.within(effort.seconds)
    looks_inside = any((request.never, request.always, request.responses, request.dead_code))
    program = project.link([*request.observers, *request.assumptions], keep_unread=looks_inside)
    if both := [name for name in request.observers if name in (program.name, *request.assumptions)]:
        raise UsageError(f"{both[0]} cannot be an observer: it is the main module or an assumption")
    watchers = project.watchers(program, request.observers, request.assumptions)
    probes = Probes(program)
    properties, triggers = _signal_properties(probes, request)
    points = _suspects(program, probes) if request.dead_code else {}
    parts = [project.part(probes.program()), *watchers]
    with within_limits(program):
        product = build_product(parts, "0" if points else effort.level)
        properties += _alarms(product) + _failures(product, request.checks)
        questions = [one.ask(product) for one in properties] + [
            emission(product, 0, name, True) for name in points.values()
        ]
        scheduler = ReplayingScheduler(product, parts, questions, effort)
        answers = scheduler.run()
        subject = parts[0]._replace(program=program)
        results = [Result(p.kind, p.name, a, subject, p.place) for p, a in zip(properties, answers, strict=False)]
        warnings = [*program.warnings, *engine_warnings(scheduler)]
        if any(result.verdict is Verdict.PROVED for result in results):
            warnings += vacuity_warnings(product, {name: _literal(product, s) for name, s in triggers.items()}, effort)
    if not request.checks:
        shielded = [one for one, answer in zip(properties, answers, strict=False) if answer.needs_errors]
        warnings += [shielded_by_errors(one.name, one.place or program.place) for one in shielded]
    elif not any(result.kind == "error" for result in results):
        results.append(Result("error", "no run-time error", Answer(Verdict.PROVED, "translation"), subject))
    fates = list(zip(points, answers[len(properties) :], strict=True))
    dead, doubtful = [[p for p, a in fates if a.verdict is v] for v in (Verdict.PROVED, Verdict.UNDECIDED)]
    notes = constant_notes(product)
    if request.dead_code and not dead and not doubtful:
        notes.append("there is no dead code")
    if not request.dead_code and not results:
        notes.append("there is no property to verify")
    return Report(host_results(scheduler.crashed, subject) + results, warnings, notes, dead, doubtful, request.checks)


def emission(product: Product, part: int, name: str, shares: bool = False) -> Question:
    return ReplayedQuestion(product.output(part, name), seen=lambda run: run.emitted.get((part, name)), shares=shares)


# Signals


def _signal_properties(probes: Probes, request: Request) -> tuple[list[_Property], dict[str, Status]]:
    """Also the triggers of the responses."""

    def status(named: NamedSignal) -> Status:
        if named.signal.is_output:
            return (named.name,)
        emitted = probes.emission(named)
        return (emitted, named.name) if named.signal.is_input else (emitted,)

    def only(text: str) -> Status:
        first, *others = probes.find(text)
        if others:
            raise UsageError(f"{text} can mean several signals, such as {first} and {others[0]}: name one")
        return status(first)

    properties, triggers = [], {}
    for kind, texts in (("never", request.never), ("always", request.always)):
        for named in dict.fromkeys([named for text in texts for named in probes.find(text)]):
            instance = named.signal.place.instance
            place = (instance or named.signal).place if named.signal.role is Role.LOCAL else None
            properties.append(_Property(kind, f"{kind} {named}", _invariant(status(named), kind == "always"), place))
    for trigger, reply, instants in request.responses:
        if not isinstance(instants, int) or instants < 0:
            raise UsageError(f"a response needs a whole number of instants, 0 or more, not {instants!r}")
        triggers[trigger] = only(trigger)
        name = f"{reply} within {counted(instants, 'instant')} of {trigger}"
        properties.append(_Property("response", name, _response(triggers[trigger], only(reply), instants)))
    return properties, triggers


def _literal(product: Product, status: Status) -> Literal:
    return product.aig.any_of(map(product.status, status))


def _history(run: Replayed, status: Status) -> list[bool]:
    return [not present.isdisjoint(status) for present in run.statuses()]


def _invariant(status: Status, present: bool) -> Callable[[Product], Question]:
    def seen(run: Replayed) -> int | None:
        return next((length for length, value in enumerate(_history(run, status), 1) if value != present), None)

    return lambda product: ReplayedQuestion(_literal(product, status) ^ present, seen=seen)


def _response(trigger: Status, reply: Status, instants: int) -> Callable[[Product], Question]:
    def seen(run: Replayed) -> int | None:
        waited = 0  # the instants that the oldest trigger has gone without a reply
        for length, (asked, answered) in enumerate(zip(_history(run, trigger), _history(run, reply), strict=True), 1):
            waited = waited + 1 if (waited or asked) and not answered else 0
            if waited > instants:
                return length
        return None

    def ask(product: Product) -> Question:
        aig, width = product.aig, instants.bit_length()
        waited = [aig.latch() for _ in range(width)]
        product.counters.append(waited)
        waiting = aig.and_(aig.any_of([*waited, _literal(product, trigger)]), _literal(product, reply) ^ 1)
        for latch, bit in zip(waited, words.add(aig, waited, [FALSE] * width, TRUE), strict=True):
            aig.connect(latch, aig.and_(waiting, bit))
        is_late = words.less(aig, waited, words.constant(instants, width)) ^ 1
        return ReplayedQuestion(aig.and_(waiting, is_late), seen=seen)

    return ask


def _suspects(program: k.Program, probes: Probes) -> dict[Point, str]:
    """All that might be dead, each with the output that tells it is not."""
    points = {point: probes.start(point.statements) for point in coverage_points(program)}
    for named in probes.signals:
        if named.signal.role in (Role.OUTPUT, Role.LOCAL):
            points[Point("signal", f"{named.name} is never emitted", named.signal.place)] = probes.emission(named)
    return points


# Observers and errors


def _alarms(product: Product) -> list[_Property]:
    def alarm(part: int, name: str) -> _Property:
        title = f"never {name}, in observer {product.components[part].program.name}"
        return _Property("observer", title, lambda product: emission(product, part, name))

    observers = [(n, part.program) for n, part in enumerate(product.components) if part.duty is Duty.OBSERVER]
    return [alarm(n, signal.name) for n, observer in observers for signal in observer.outputs]


def _failures(product: Product, checks: bool) -> list[_Property]:
    """The assertions come from the text, since the circuit has lost those that it can never reach."""

    def absence(kind: str, name: str, failure: Failure) -> _Property:
        return _Property(kind, name, lambda product: error_question(product, failure), failure.place)

    bodies = [part.program.body for part in product.components if part.duty is not Duty.ASSUMPTION]
    asserts = [s for body in bodies for s in k.statements(body) if isinstance(s, k.Assert)]
    assertions = {identity(failure := Failure(Fault.ASSERTION, s.place, s.name)): failure for s in asserts}
    properties = [absence("assertion", f"assert {one.subject}".strip(), one) for one in assertions.values()]
    of_watchers = {identity(failure) for flow in product.flows[1:] for failure in flow.failures}
    for failure in possible_errors(product):
        if failure.fault is Fault.CAUSALITY:
            properties.append(absence("error", f"no causality error: {failure.subject}", failure))
        elif failure.fault is not Fault.ASSERTION and (checks or identity(failure) in of_watchers):
            properties.append(absence("error", f"no {describe(failure)}", failure))
    return properties


def possible_errors(product: Product) -> list[Failure]:
    """One of each identity, in the order of the text."""
    firsts = [min([failure for failure, _, _ in alike], key=_position) for alike in product.errors.values()]
    return sorted(firsts, key=_position)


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
        product = build_product(parts, limit=MAX_NODES_FOR_WARNINGS)
        failures = [failure for failure in possible_errors(product) if failure.fault is not Fault.CAUSALITY]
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


def vacuity_warnings(product: Product, triggers: Mapping[str, Literal], effort: Effort) -> list[Diagnostic]:
    """Signs that the assumptions leave too little to happen. `triggers` are the signals that properties wait for."""
    program = product.components[0].program
    assumption = next((part.program for part in product.components if part.duty is Duty.ASSUMPTION), None)
    groups: list[list[tuple[Literal, str, Place]]] = []  # only the first finding of each is reported
    if assumption:
        messages = [f"no run of {counted(length, 'instant')} meets the assumptions" for length in LASTING_RUNS]
        groups.append([(*pair, assumption.place) for pair in zip(_lasting(product), messages, strict=True)])
    for signal in program.inputs if assumption or program.implications else ():
        message = f"the {'assumptions' if assumption else 'relations'} never allow the input {signal.name}"
        groups.append([(product.environment.presence[signal.name], message, signal.place)])
    groups += [[(literal, f"{name} is never present", program.place)] for name, literal in triggers.items()]
    questions = [Question(literal, needs_trace=False) for group in groups for literal, _, _ in group]
    with Progress("looking for vacuity") as progress:
        brief = Effort(seconds=min(effort.seconds, effort.vacuity_seconds))
        answers = iter(Scheduler(product, questions, brief, progress).run())
    warnings = []
    for group in groups:
        found = [(message, place) for _, message, place in group if next(answers).verdict is Verdict.PROVED]
        for message, place in found[:1]:
            warnings.append(Diagnostic("vacuous", f"the proof may be vacuous: {message}", place, severity="warning"))
        if assumption and len(found) == len(LASTING_RUNS):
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
