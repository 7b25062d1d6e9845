"""`verify`: properties of signals, observers, assertions and run-time errors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from esterel.diagnostics import UsageError
from esterel.formal.effort import Effort
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Failure, Role
from esterel.ir.operators import Fault
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Literal
from esterel.simulate.engine import describe
from esterel.source import Place
from esterel.verify.coverage import Point, coverage_points
from esterel.verify.errors import error_question, identity, possible_errors
from esterel.verify.parts import Duty
from esterel.verify.probes import Named, Probes
from esterel.verify.product import Rig
from esterel.verify.project import Project
from esterel.verify.replay import Run
from esterel.verify.results import Report, Result, constant_notes, counted, within_limits
from esterel.verify.scheduler import Answer, Question, Verdict, decide
from esterel.verify.vacuity import shielded_by_errors, vacuity_warnings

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
    ask: Callable[[Rig], Question]
    place: Place | None = None


def verify(project: Project, request: Request, effort: Effort) -> Report:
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
        rig = Rig(parts, "0" if points else effort.level)
        properties += _alarms(rig) + _failures(rig, request.checks)
        questions = [one.ask(rig) for one in properties] + [emission(rig, 0, name, True) for name in points.values()]
        answers = decide(rig, questions, effort)
        subject = parts[0]._replace(program=program)
        results = [Result(p.kind, p.name, a, subject, p.place) for p, a in zip(properties, answers, strict=False)]
        warnings = list(program.warnings)
        if any(result.verdict is Verdict.PROVED for result in results):
            warnings += vacuity_warnings(rig, {name: _literal(rig, s) for name, s in triggers.items()}, effort)
    if not request.checks:
        shielded = [one for one, answer in zip(properties, answers, strict=False) if answer.needs_errors]
        warnings += [shielded_by_errors(one.name, one.place or program.place) for one in shielded]
    elif not any(result.kind == "error" for result in results):
        results.append(Result("error", "no run-time error", Answer(Verdict.PROVED, "translation"), subject))
    fates = list(zip(points, answers[len(properties) :], strict=True))
    dead, doubtful = [[p for p, a in fates if a.verdict is v] for v in (Verdict.PROVED, Verdict.UNDECIDED)]
    notes = constant_notes(rig)
    if request.dead_code and not dead and not doubtful:
        notes.append("there is no dead code")
    if not request.dead_code and not results:
        notes.append("there is no property to verify")
    return Report(results, warnings, notes, dead, doubtful, request.checks)


def emission(rig: Rig, part: int, name: str, shares: bool = False) -> Question:
    return Question(rig.output(part, name), lambda run: run.emitted.get((part, name)), shares=shares)


# Signals


def _signal_properties(probes: Probes, request: Request) -> tuple[list[_Property], dict[str, Status]]:
    """Also the triggers of the responses."""

    def status(named: Named) -> Status:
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


def _literal(rig: Rig, status: Status) -> Literal:
    return rig.aig.any_of(map(rig.status, status))


def _history(run: Run, status: Status) -> list[bool]:
    return [not present.isdisjoint(status) for present in run.statuses()]


def _invariant(status: Status, present: bool) -> Callable[[Rig], Question]:
    def seen(run: Run) -> int | None:
        return next((length for length, value in enumerate(_history(run, status), 1) if value != present), None)

    return lambda rig: Question(_literal(rig, status) ^ present, seen)


def _response(trigger: Status, reply: Status, instants: int) -> Callable[[Rig], Question]:
    def seen(run: Run) -> int | None:
        waited = 0  # the instants that the oldest trigger has gone without a reply
        for length, (asked, answered) in enumerate(zip(_history(run, trigger), _history(run, reply), strict=True), 1):
            waited = waited + 1 if (waited or asked) and not answered else 0
            if waited > instants:
                return length
        return None

    def ask(rig: Rig) -> Question:
        aig, width = rig.aig, instants.bit_length()
        waited = [aig.latch() for _ in range(width)]
        rig.counters.append(waited)
        waiting = aig.and_(aig.any_of([*waited, _literal(rig, trigger)]), _literal(rig, reply) ^ 1)
        for latch, bit in zip(waited, words.add(aig, waited, [FALSE] * width, TRUE), strict=True):
            aig.connect(latch, aig.and_(waiting, bit))
        return Question(aig.and_(waiting, words.less(aig, waited, words.constant(instants, width)) ^ 1), seen)

    return ask


def _suspects(program: k.Program, probes: Probes) -> dict[Point, str]:
    """All that might be dead, each with the output that tells it is not."""
    points = {point: probes.start(point.statements) for point in coverage_points(program)}
    for named in probes.signals:
        if named.signal.role in (Role.OUTPUT, Role.LOCAL):
            points[Point("signal", f"{named.name} is never emitted", named.signal.place)] = probes.emission(named)
    return points


# Observers and errors


def _alarms(rig: Rig) -> list[_Property]:
    def alarm(part: int, name: str) -> _Property:
        title = f"never {name}, in observer {rig.parts[part].program.name}"
        return _Property("observer", title, lambda rig: emission(rig, part, name))

    observers = [(n, part.program) for n, part in enumerate(rig.parts) if part.duty is Duty.OBSERVER]
    return [alarm(n, signal.name) for n, observer in observers for signal in observer.outputs]


def _failures(rig: Rig, checks: bool) -> list[_Property]:
    """The assertions come from the text, since the circuit has lost those that it can never reach."""

    def absence(kind: str, name: str, failure: Failure) -> _Property:
        return _Property(kind, name, lambda rig: error_question(rig, failure), failure.place)

    bodies = [part.program.body for part in rig.parts if part.duty is not Duty.ASSUMPTION]
    asserts = [s for body in bodies for s in k.statements(body) if isinstance(s, k.Assert)]
    assertions = {identity(failure := Failure(Fault.ASSERTION, s.place, s.name)): failure for s in asserts}
    properties = [absence("assertion", f"assert {one.subject}".strip(), one) for one in assertions.values()]
    of_watchers = {identity(failure) for flow in rig.flows[1:] for failure in flow.failures}
    for failure in possible_errors(rig):
        if failure.fault is Fault.CAUSALITY:
            properties.append(absence("error", f"no causality error: {failure.subject}", failure))
        elif failure.fault is not Fault.ASSERTION and (checks or identity(failure) in of_watchers):
            properties.append(absence("error", f"no {describe(failure)}", failure))
    return properties
