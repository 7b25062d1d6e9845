"""Must: runs what is certainly reached. A statement that blocks gives the point from which to try again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Expression, Failure, Signal
from esterel.simulate.engine import ReactionError, Results, Start
from esterel.simulate.interpreter import state
from esterel.simulate.interpreter.can import Can
from esterel.simulate.interpreter.evaluation import with_element
from esterel.simulate.interpreter.state import BODY, ENDED, PAUSED, START, UNFINISHED, ControlPoint, exit_code
from esterel.simulate.interpreter.store import DataStore

Outcome = tuple[int, ControlPoint]  # the point means nothing once the statement has ended or exited

_DONE: Outcome = ENDED, START
_CANNOT_START: Outcome = UNFINISHED, START


Meetings = dict[k.Statement, dict[Signal, None]]  # ordered sets


def find_meetings(body: k.Statement) -> Meetings:
    """For each parallel, the combined signals that several of its branches emit, if there are any."""
    meetings: Meetings = {}
    emitted: Meetings = {}
    for s in reversed(list(k.statements(body))):
        own = {s.signal: None} if isinstance(s, k.Emit) and s.signal.combine else {}
        *others, emitted[s] = sorted([own, *map(emitted.pop, k.children(s))], key=len)
        for signals in others:
            if isinstance(s, k.Parallel) and (shared := {one: None for one in signals if one in emitted[s]}):
                meetings.setdefault(s, {}).update(shared)
            emitted[s] |= signals
    return meetings


class Must:
    def __init__(
        self, store: DataStore, meetings: Meetings, results: Results, observation: state.Observation | None
    ) -> None:
        self._meetings = meetings
        self._clock = count(1)
        self._thread: state.RunningThread | None = None
        self.can: Can | None = None  # the latest, which is told of what finishes
        self.store = store
        self.results = results
        self.observation = observation
        self.starts: dict[k.Launch, Start] = {}  # the latest of each task in this instant
        self.resumed: set[k.Launch] = set()

    def run(self, s: k.Statement, at: ControlPoint) -> Outcome:
        if self.observation and at is START:
            self.observation.executed[s] = None
        outcome = _RULES[type(s)](self, s, at)
        if self.can and outcome[0] != UNFINISHED:
            self.can.note_finished(s)
        return outcome

    def run_woken(self, parallel: state.RunningParallel) -> None:
        """Runs its threads until each has finished the instant or is blocked."""
        while parallel.woken:
            thread, _ = parallel.woken.popitem()
            if thread.code == UNFINISHED:
                self._thread = self.store.running = thread
                thread.code, thread.at = self.run(thread.statement, thread.at)
                parallel.unfinished -= thread.code != UNFINISHED
        if parallel.owner:
            self._thread = self.store.running = parallel.owner

    def _nothing(self, s: k.Nothing, at: ControlPoint) -> Outcome:
        return _DONE

    def _pause(self, s: k.Pause, at: ControlPoint) -> Outcome:
        return (PAUSED, ControlPoint(s, START)) if at.first else _DONE

    def _halt(self, s: k.Halt, at: ControlPoint) -> Outcome:
        return PAUSED, ControlPoint(s, START) if at.first else at

    def _exit(self, s: k.Exit, at: ControlPoint) -> Outcome:
        return exit_code(s.label), START

    def _emit(self, s: k.Emit, at: ControlPoint) -> Outcome:
        store = self.store
        store.set_present(s.signal)
        if s.value is None:
            return _DONE
        if not store.ready(s.value):
            return _CANNOT_START
        if store.signals[s.signal].gatherer and self._thread:
            store.gather_value(
                s.signal, store.evaluate(s.value), s.place, (*self._thread.position(), next(self._clock))
            )
        else:
            store.add_value(s.signal, store.evaluate(s.value), s.place)
        return _DONE

    def _assign(self, s: k.Assign, at: ControlPoint) -> Outcome:
        store = self.store
        if not store.ready(s.index, s.value):
            return _CANNOT_START
        index = store.evaluate(s.index) if s.index else None
        value = store.storable(s.value.type, store.evaluate(s.value), s.place)
        if s.part:
            value = store.with_defined_bits(s.variable, index, value, s.part)
        if index is not None:
            value = with_element(store.variables[s.variable], index, value)
        store.variables[s.variable] = value
        return _DONE

    def _call(self, s: k.Call, at: ControlPoint) -> Outcome:
        store = self.store
        if not store.ready(*s.arguments):
            return _CANNOT_START
        arguments = [store.evaluate(argument) for argument in s.arguments]
        references = [store.reference(variable) for variable in s.references]
        store.update(s.references, store.host.procedure(s, references, arguments), s.place)
        return _DONE

    def _assert(self, s: k.Assert, at: ControlPoint) -> Outcome:
        answers = at.answers or {}
        holds = self.store.test(s.condition, answers)
        if holds is None:
            return UNFINISHED, ControlPoint(s, START, first=True, answers=answers)
        if not holds:
            raise ReactionError(Failure(s.fault, s.place, s.name))
        return _DONE

    def _enter(self, s: k.Statement, part: int, child: k.Statement, at: ControlPoint) -> Outcome:
        """Runs the branch or handler that a statement has chosen."""
        if self.observation and at is START:
            self.observation.branches[s, part] = None
        code, inner = self.run(child, at)
        return _DONE if code == ENDED else (code, ControlPoint(s, inner, part))

    def _if(self, s: k.If, at: ControlPoint) -> Outcome:
        part = at.part
        if at.first:
            answers = at.answers or {}
            holds = self.store.test(s.condition, answers)
            if holds is None:
                return UNFINISHED, ControlPoint(s, START, first=True, answers=answers)
            part = 0 if holds else 1
        return self._enter(s, part, s.otherwise if part else s.then, at.inner)

    def _sequence(self, s: k.Sequence, at: ControlPoint) -> Outcome:
        inner = at.inner
        for part in range(at.part, len(s.parts)):
            code, inner = self.run(s.parts[part], inner)
            if code != ENDED:
                return code, ControlPoint(s, inner, part)
            inner = START
        return _DONE

    def _parallel(self, s: k.Parallel, at: ControlPoint) -> Outcome:
        running = at.running or self._begin_parallel(s, at)
        self.run_woken(running)
        if running.unfinished:
            return UNFINISHED, at if at.running else ControlPoint(s, START, running=running)
        for signal in self._meetings.get(s, ()):
            if self.store.signals[signal].gatherer is running:
                self.store.combine_gathered(self.store.signals[signal])
        code, resting = running.finish()
        return code, ControlPoint(s, START, threads=resting)

    def _begin_parallel(self, s: k.Parallel, at: ControlPoint) -> state.RunningParallel:
        branches = [(branch, START) for branch in s.branches] if at.first else at.threads
        running = state.RunningParallel(branches, self._thread, next(self._clock))
        for signal in self._meetings.get(s, ()):
            incarnation = self.store.signals[signal]
            incarnation.gatherer = incarnation.gatherer or running
        return running

    def _loop(self, s: k.Loop, at: ControlPoint) -> Outcome:
        code, inner = self.run(s.body, at)
        return self.run(s.body, START) if code == ENDED else (code, inner)

    def _repeat(self, s: k.Repeat, at: ControlPoint) -> Outcome:
        if at.first and not self.store.ready(s.count):
            return _CANNOT_START
        rounds = max(self.store.evaluate(s.count), int(s.positive)) if at.first else at.data[0]
        code, inner = self.run(s.body, at.inner) if rounds else _DONE
        if code == ENDED and rounds > 1:
            rounds -= 1
            code, inner = self.run(s.body, START)
        return code, ControlPoint(s, inner, data=(rounds,))

    def _trap(self, s: k.Trap, at: ControlPoint) -> Outcome:
        if at.part != BODY:
            return self._enter(s, 1, s.handler, at.inner)
        code, inner = self.run(s.body, at.inner)
        return self._enter(s, 1, s.handler, START) if code == exit_code(s.label) else (code, ControlPoint(s, inner))

    def _evaluate_rest(self, expressions: Sequence[Expression | None], values: tuple[Any, ...]) -> tuple[Any, ...]:
        """Goes on evaluating the expressions in order, up to the first that must wait."""
        more = []
        for e in expressions[len(values) :]:
            if not self.store.ready(e):
                break
            more.append(self.store.evaluate(e) if e else None)
        return (*values, *more)

    def _abort(self, s: k.Abort, at: ControlPoint) -> Outcome:
        if at.part != BODY:
            return self._enter(s, at.part, s.cases[at.part - 1].handler, at.inner)
        counters, size = at.data, len(s.cases)
        for index in range(at.passed, size):
            case = s.cases[index]
            answers = index == at.passed and at.answers or {}
            holds = (case.immediate or not at.first) and self.store.test(case.condition, answers)
            if holds is None:
                return UNFINISHED, ControlPoint(
                    s, at.inner, data=counters, first=at.first, passed=index, answers=answers
                )
            if holds and (case.count is None or counters[index] == 1):
                return self._enter(s, index + 1, case.handler, START)
            if holds:
                counters = (*counters[:index], counters[index] - 1, *counters[index + 1 :])
        if at.first:
            counters = self._evaluate_rest([case.count for case in s.cases], counters)
            if len(counters) < size:
                return UNFINISHED, ControlPoint(s, START, data=counters, first=True, passed=size)
            counters = tuple([None if count is None else max(count, 1) for count in counters])
        code, inner = self.run(s.body, at.inner)
        return code, ControlPoint(s, inner, data=counters, passed=size if code == UNFINISHED else 0)

    def _weak_abort(self, s: k.WeakAbort, at: ControlPoint) -> Outcome:
        if at.part != BODY:
            return self._enter(s, at.part, s.cases[at.part - 1].handler, at.inner)
        code, inner = self.run(s.body, at.inner) if at.code == UNFINISHED else (at.code, at.inner)
        if code == UNFINISHED:
            return code, ControlPoint(s, inner, first=at.first)
        for index, case in enumerate(s.cases):
            holds = (case.immediate or not at.first) and self.store.test(case.condition, {})
            if holds is None:
                return UNFINISHED, ControlPoint(s, inner, first=at.first, code=code)
            if holds:
                return self._enter(s, index + 1, case.handler, START) if code <= PAUSED else (code, START)
        return code, ControlPoint(s, inner)

    def _suspend(self, s: k.Suspend, at: ControlPoint) -> Outcome:
        if at.first and not self.store.ready(s.count):
            return _CANNOT_START
        count = at.data[0] if not at.first else max(self.store.evaluate(s.count), 1) if s.count else 1
        if not at.first and not at.passed:
            answers = at.answers or {}
            holds = self.store.test(s.condition, answers)
            if holds is None:
                return UNFINISHED, ControlPoint(s, at.inner, data=at.data, answers=answers)
            if holds and count == 1:
                return self._freeze(s, at.inner, at.data)
            count -= holds
        code, inner = self.run(s.body, at.inner)
        return code, ControlPoint(s, inner, data=(count,), passed=int(code == UNFINISHED))

    def _weak_suspend(self, s: k.WeakSuspend, at: ControlPoint) -> Outcome:
        before = at.before or at.inner
        code, inner = self.run(s.body, at.inner) if at.code == UNFINISHED else (at.code, at.inner)
        if code == UNFINISHED:
            return code, ControlPoint(s, inner, first=at.first, before=before)
        answers = at.answers or {}
        holds = code <= PAUSED and (s.immediate or not at.first) and self.store.test(s.condition, answers)
        if holds is None:
            return UNFINISHED, ControlPoint(s, inner, first=at.first, code=code, before=before, answers=answers)
        return self._freeze(s, before, ()) if holds else (code, ControlPoint(s, inner))

    def _freeze(self, s: k.Suspend | k.WeakSuspend, inner: ControlPoint, data: tuple[Any, ...]) -> Outcome:
        if self.observation:
            self.observation.suspended[s] = None
        return PAUSED, ControlPoint(s, inner, data=data)

    def _declare_signals(self, s: k.DeclareSignals, at: ControlPoint) -> Outcome:
        if at.first:
            values = self._evaluate_rest([signal.initial for signal in s.signals], at.data)
            if len(values) < len(s.signals):
                return UNFINISHED, ControlPoint(s, START, data=values, first=True)
            self.store.declare_fresh(s.signals, values)
        elif not at.passed:
            self.store.declare(s.signals, at.data)
        code, inner = self.run(s.body, at.inner)
        if code == UNFINISHED:
            return code, ControlPoint(s, inner, passed=1)
        return code, ControlPoint(s, inner, data=self.store.memories(s.signals))

    def _declare_variables(self, s: k.DeclareVariables, at: ControlPoint) -> Outcome:
        if at.first:
            values = self._evaluate_rest([variable.initial for variable in s.variables], at.data)
            if len(values) < len(s.variables):
                return UNFINISHED, ControlPoint(s, START, data=values, first=True)
            self.store.initialise(s.variables, values)
        elif not at.passed:
            self.store.variables.update(zip(s.variables, at.data, strict=True))
        code, inner = self.run(s.body, at.inner)
        if code == UNFINISHED:
            return code, ControlPoint(s, inner, passed=1)
        return code, ControlPoint(s, inner, data=tuple([self.store.variables[variable] for variable in s.variables]))

    def _exec(self, s: k.Exec, at: ControlPoint) -> Outcome:
        store = self.store
        if not at.first:
            self.resumed.update(s.launches)
            return PAUSED, at
        for index, launch in enumerate(s.launches[at.passed :], at.passed):
            if not store.ready(*launch.arguments):
                return UNFINISHED, ControlPoint(s, START, first=True, passed=index)
            arguments = tuple(store.storable(e.type, store.evaluate(e), launch.place) for e in launch.arguments)
            self.starts[launch] = Start(launch, tuple(map(store.reference, launch.references)), arguments)
        return PAUSED, ControlPoint(s, START)

    def _collect(self, s: k.Collect, at: ControlPoint) -> Outcome:
        if s.launch.references:
            self.store.update(s.launch.references, self.results[s.launch.signal.name], s.place)
        return _DONE


_RULES: dict[type[k.Statement], Callable[[Must, Any, ControlPoint], Outcome]] = {
    k.Nothing: Must._nothing,
    k.Pause: Must._pause,
    k.Halt: Must._halt,
    k.Exit: Must._exit,
    k.Emit: Must._emit,
    k.Assign: Must._assign,
    k.Call: Must._call,
    k.Assert: Must._assert,
    k.If: Must._if,
    k.Sequence: Must._sequence,
    k.Parallel: Must._parallel,
    k.Loop: Must._loop,
    k.Repeat: Must._repeat,
    k.Trap: Must._trap,
    k.Abort: Must._abort,
    k.WeakAbort: Must._weak_abort,
    k.Suspend: Must._suspend,
    k.WeakSuspend: Must._weak_suspend,
    k.DeclareSignals: Must._declare_signals,
    k.DeclareVariables: Must._declare_variables,
    k.Exec: Must._exec,
    k.Collect: Must._collect,
}
