"""Can: finds the emissions that may still be reached while every thread is blocked, and rules out the others.

Nothing here is certainly reached, so no data test or counter is looked at, and no signal becomes present.

One search can serve many standstills, if it notes which statement holds each emission that it finds. When Must
finishes a statement, the emissions in it are over, and a signal is complete as soon as its last one is. So a chain
of absences or of values does not take a search for each link.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any

from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.simulate.interpreter.state import (
    BODY,
    ENDED,
    PAUSED,
    START,
    UNFINISHED,
    ControlPoint,
    RunningParallel,
    RunningThread,
    exit_code,
)
from esterel.simulate.interpreter.store import DataStore, SignalState

Codes = frozenset[int]

Visit = list["Visit | SignalState"]  # of one statement: the visits to its children, or the signal that it emits

_NEVER: Codes = frozenset()
_ENDS: Codes = frozenset({ENDED})
_PAUSES: Codes = frozenset({PAUSED})


class Can:
    """Searches from one standstill of the threads.

    A declaration that may be entered has a supposed incarnation, which can be found absent like a real one. Loops
    may enter it several times, so each is known by the loop whose restart leads to it.
    """

    def __init__(self, store: DataStore, keeps_visits: bool) -> None:
        self._keeps_visits = keeps_visits
        self.store = store
        self.emissions: dict[SignalState, k.Emit] = {}  # one that may be reached, for each incarnation
        self._scope = dict(store.signals)
        self._supposed: dict[tuple[k.Statement | None, Signal], SignalState] = {}
        self._restarting: k.Statement | None = None
        self._pending: Counter[SignalState] = Counter()  # how many of the emissions found are not over yet
        self._visits: dict[k.Statement, deque[Visit]] = defaultdict(deque)  # in the order in which they could run
        self._visit: Visit = []

    def unblock(self, main: RunningParallel) -> bool:
        """Completes signals until one of them is awaited. False if none can be: a causality error."""
        store = self.store
        while not main.woken:
            self.emissions, self._pending, self._visits = {}, Counter(), defaultdict(deque)
            self._thread(main.threads[0])
            supposed = [incarnation for incarnation in self._supposed.values() if not incarnation.complete]
            ruled_out = [s for s in store.incomplete + supposed if not s.complete and s not in self.emissions]
            if not ruled_out:
                return False
            for incarnation in ruled_out:
                store.complete(incarnation)
            store.incomplete = [incarnation for incarnation in store.incomplete if not incarnation.complete]
        return True

    def note_finished(self, s: k.Statement) -> None:
        """Loops can start s again in the same instant. Its first visit is the one that has finished, or an earlier."""
        visits = self._visits.get(s)
        over: Visit = [visits.popleft()] if visits else []
        for item in over:
            if isinstance(item, list):
                over += item
                item.clear()
            else:
                self._pending[item] -= 1
                if not self._pending[item]:
                    self.store.complete(item)

    def _codes(self, s: k.Statement, at: ControlPoint) -> Codes:
        if not self._keeps_visits:
            return _RULES[type(s)](self, s, at)
        outer, self._visit = self._visit, []
        outer.append(self._visit)
        self._visits[s].append(self._visit)
        codes = _RULES[type(s)](self, s, at)
        self._visit = outer
        return codes

    def _action(self, s: k.Statement, at: ControlPoint) -> Codes:
        return _ENDS

    def _emit(self, s: k.Emit, at: ControlPoint) -> Codes:
        incarnation = self._scope[s.signal]
        self.emissions.setdefault(incarnation, s)
        if self._keeps_visits:
            self._pending[incarnation] += 1
            self._visit.append(incarnation)
        return _ENDS

    def _pause(self, s: k.Pause, at: ControlPoint) -> Codes:
        return _PAUSES if at.first else _ENDS

    def _halt(self, s: k.Halt | k.Exec, at: ControlPoint) -> Codes:
        return _PAUSES

    def _exit(self, s: k.Exit, at: ControlPoint) -> Codes:
        return frozenset({exit_code(s.label)})

    def _if(self, s: k.If, at: ControlPoint) -> Codes:
        holds = self._test(s.condition, at.answers) if at.first else at.part == 0
        if holds is None:
            return self._codes(s.then, at.inner) | self._codes(s.otherwise, at.inner)
        return self._codes(s.then if holds else s.otherwise, at.inner)

    def _loop(self, s: k.Loop, at: ControlPoint) -> Codes:
        codes = self._codes(s.body, at)
        return codes - _ENDS | self._restart(s) if ENDED in codes else codes

    def _repeat(self, s: k.Repeat, at: ControlPoint) -> Codes:
        codes = self._codes(s.body, at.inner)
        if ENDED in codes:
            return codes | self._restart(s)
        return codes | _ENDS if at.first and not s.positive else codes

    def _trap(self, s: k.Trap, at: ControlPoint) -> Codes:
        if at.part != BODY:
            return self._codes(s.handler, at.inner)
        codes, caught = self._codes(s.body, at.inner), exit_code(s.label)
        return codes - {caught} | self._codes(s.handler, START) if caught in codes else codes

    def _suspend(self, s: k.Suspend, at: ControlPoint) -> Codes:
        holds = not at.first and not at.passed and self._test(s.condition, at.answers)
        if holds and s.count is None:
            return _PAUSES
        return self._codes(s.body, at.inner) | (_NEVER if holds is False else _PAUSES)

    def _declare_variables(self, s: k.DeclareVariables, at: ControlPoint) -> Codes:
        return self._codes(s.body, at.inner)

    def _restart(self, loop: k.Loop | k.Repeat) -> Codes:
        self._restarting = loop
        codes = self._codes(loop.body, START)
        self._restarting = None
        return codes

    def _sequence(self, s: k.Sequence, at: ControlPoint) -> Codes:
        codes = self._codes(s.parts[at.part], at.inner) if s.parts else _ENDS
        for part in range(at.part + 1, len(s.parts)):
            if ENDED not in codes:
                break
            following = self._codes(s.parts[part], START)
            codes = following if codes is _ENDS else codes - _ENDS | following
        return codes

    def _parallel(self, s: k.Parallel, at: ControlPoint) -> Codes:
        if at.running:
            return _highest([self._thread(thread) for thread in at.running.threads])
        branches = [(branch, START) for branch in s.branches] if at.first else at.threads
        return _highest([self._codes(branch, inner) for branch, inner in branches])

    def _thread(self, thread: RunningThread) -> Codes:
        return self._codes(thread.statement, thread.at) if thread.code == UNFINISHED else frozenset({thread.code})

    def _abort(self, s: k.Abort, at: ControlPoint) -> Codes:
        if at.part != BODY:
            return self._codes(s.cases[at.part - 1].handler, at.inner)
        codes = _NEVER
        for index in range(at.passed, len(s.cases)):
            case = s.cases[index]
            answers = at.answers if index == at.passed else None
            holds = (case.immediate or not at.first) and self._test(case.condition, answers)
            if holds is not False:
                codes |= self._codes(case.handler, START)
            if holds and case.count is None:
                return codes
        return codes | self._codes(s.body, at.inner)

    def _body_codes(self, s: k.WeakAbort | k.WeakSuspend, at: ControlPoint) -> Codes:
        return self._codes(s.body, at.inner) if at.code == UNFINISHED else frozenset({at.code})

    def _weak_abort(self, s: k.WeakAbort, at: ControlPoint) -> Codes:
        if at.part != BODY:
            return self._codes(s.cases[at.part - 1].handler, at.inner)
        body = self._body_codes(s, at)
        codes = body - _ENDS - _PAUSES
        if codes == body:
            return codes
        for case in s.cases:
            holds = (case.immediate or not at.first) and self._test(case.condition, None)
            if holds is not False:
                codes |= self._codes(case.handler, START)
            if holds:
                return codes
        return codes | body

    def _weak_suspend(self, s: k.WeakSuspend, at: ControlPoint) -> Codes:
        codes = self._body_codes(s, at)
        holds = ENDED in codes and (s.immediate or not at.first) and self._test(s.condition, at.answers)
        if holds is False:
            return codes
        return (codes - _ENDS if holds else codes) | _PAUSES

    def _declare_signals(self, s: k.DeclareSignals, at: ControlPoint) -> Codes:
        if at.passed:
            return self._codes(s.body, at.inner)
        outer = {signal: self._scope[signal] for signal in s.signals if signal in self._scope}
        for index, signal in enumerate(s.signals):
            key = self._restarting, signal
            if key not in self._supposed:
                status, value = (None, None) if at.first else at.data[index]
                self._supposed[key] = SignalState(status, value, value)
            self._scope[signal] = self._supposed[key]
        codes = self._codes(s.body, at.inner)
        self._scope.update(outer)
        return codes

    def _test(self, condition: c.Condition, answers: dict[c.Holds, bool] | None) -> bool | None:
        """None if it may turn out either way."""
        match condition:
            case c.Present():
                return self._scope[condition.signal].status
            case c.Holds():
                return answers.get(condition) if answers else None
            case c.Not():
                holds = self._test(condition.operand, answers)
                return None if holds is None else not holds
            case c.Pre():
                return self._scope[condition.signal].previous_status is (not condition.absent)
        decisive = isinstance(condition, c.AnyOf)
        verdicts = [self._test(operand, answers) for operand in condition.operands]
        return decisive if decisive in verdicts else None if None in verdicts else not decisive


def _highest(branches: list[Codes]) -> Codes:
    """The codes of a parallel: the highest of one code from each branch."""
    codes = _ENDS
    for others in set(branches):
        codes = frozenset({max(one, other) for one in codes for other in others})
    return codes


_RULES: dict[type[k.Statement], Callable[[Can, Any, ControlPoint], Codes]] = {
    **dict.fromkeys([k.Nothing, k.Assign, k.Call, k.Assert, k.Collect], Can._action),
    k.Emit: Can._emit,
    k.Pause: Can._pause,
    k.Halt: Can._halt,
    k.Exec: Can._halt,
    k.Exit: Can._exit,
    k.If: Can._if,
    k.Sequence: Can._sequence,
    k.Parallel: Can._parallel,
    k.Loop: Can._loop,
    k.Repeat: Can._repeat,
    k.Trap: Can._trap,
    k.Abort: Can._abort,
    k.WeakAbort: Can._weak_abort,
    k.Suspend: Can._suspend,
    k.WeakSuspend: Can._weak_suspend,
    k.DeclareSignals: Can._declare_signals,
    k.DeclareVariables: Can._declare_variables,
}
