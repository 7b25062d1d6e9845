"""Can: finds the emissions that may still be reached while every thread is blocked, and rules out the others.

Nothing here is certainly reached, so no data test or counter is looked at, and no signal becomes present.
"""

from __future__ import annotations

from collections.abc import Mapping

from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.simulate.interpreter.state import BODY, ENDED, PAUSED, START, UNFINISHED, ControlPoint, exit_code
from esterel.simulate.interpreter.store import DataStore, SignalState

Codes = frozenset[int]

_NEVER: Codes = frozenset()
_ENDS: Codes = frozenset({ENDED})
_PAUSES: Codes = frozenset({PAUSED})
_ACTIONS = (k.Nothing, k.Assign, k.Call, k.Assert, k.Collect)


class Can:
    """Serves one standstill of the threads.

    A declaration that may be entered has a supposed incarnation, which can be found absent like a real one. Loops
    may enter it several times, so each is known by the loop whose restart leads to it.
    """

    def __init__(self, store: DataStore) -> None:
        self.store = store
        self.emissions: dict[SignalState, k.Emit] = {}  # one that may be reached, for each incarnation
        self._scope = dict(store.signals)
        self._supposed: dict[tuple[k.Statement | None, Signal], SignalState] = {}
        self._restarting: k.Statement | None = None

    def unblock(self, body: k.Statement, at: ControlPoint) -> bool:
        """Completes signals until one of them is awaited. False if none can be: a causality error."""
        store = self.store
        while not store.news:
            self.emissions = {}
            self._codes(body, at)
            supposed = [incarnation for incarnation in self._supposed.values() if not incarnation.complete]
            ruled_out = [s for s in store.incomplete + supposed if s not in self.emissions]
            if not ruled_out:
                return False
            for incarnation in ruled_out:
                store.complete(incarnation)
            store.incomplete = [incarnation for incarnation in store.incomplete if not incarnation.complete]
        return True

    def _codes(self, s: k.Statement, at: ControlPoint) -> Codes:
        match s:
            case k.Emit():
                self.emissions.setdefault(self._scope[s.signal], s)
                return _ENDS
            case k.Sequence():
                return self._sequence(s, at)
            case k.If():
                holds = self._test(s.condition, at.answers) if at.first else at.part == 0
                then = _NEVER if holds is False else self._codes(s.then, at.inner)
                return then if holds else then | self._codes(s.otherwise, at.inner)
            case k.Pause():
                return _PAUSES if at.first else _ENDS
            case k.Halt() | k.Exec():
                return _PAUSES
            case k.Abort() | k.WeakAbort():
                if at.part != BODY:
                    return self._codes(s.cases[at.part - 1].handler, at.inner)
                return self._abort(s, at) if isinstance(s, k.Abort) else self._weak_abort(s, at)
            case k.Loop():
                codes = self._codes(s.body, at)
                return codes - _ENDS | self._restart(s) if ENDED in codes else codes
            case k.Parallel():
                return self._parallel(s, at)
            case k.Exit():
                return frozenset({exit_code(s.label)})
            case k.Trap():
                if at.part != BODY:
                    return self._codes(s.handler, at.inner)
                codes, caught = self._codes(s.body, at.inner), exit_code(s.label)
                return codes - {caught} | self._codes(s.handler, START) if caught in codes else codes
            case k.Repeat():
                codes = self._codes(s.body, at.inner)
                if ENDED in codes:
                    return codes | self._restart(s)
                return codes | _ENDS if at.first and not s.positive else codes
            case k.Suspend():
                holds = not at.first and not at.passed and self._test(s.condition, at.answers)
                if holds and s.count is None:
                    return _PAUSES
                return self._codes(s.body, at.inner) | (_NEVER if holds is False else _PAUSES)
            case k.WeakSuspend():
                return self._weak_suspend(s, at)
            case k.DeclareSignals():
                return self._codes(s.body, at.inner) if at.passed else self._suppose(s, at)
            case k.DeclareVariables():
                return self._codes(s.body, at.inner)
        assert isinstance(s, _ACTIONS)
        return _ENDS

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
            codes = codes - _ENDS | self._codes(s.parts[part], START)
        return codes

    def _parallel(self, s: k.Parallel, at: ControlPoint) -> Codes:
        codes = _ENDS
        for branch, code, inner in [(branch, UNFINISHED, START) for branch in s.branches] if at.first else at.threads:
            others = self._codes(branch, inner) if code == UNFINISHED else frozenset({code})
            if others != codes:
                codes = frozenset({max(one, other) for one in codes for other in others})
        return codes

    def _abort(self, s: k.Abort, at: ControlPoint) -> Codes:
        codes = _NEVER
        for index in range(at.passed, len(s.cases)):
            case = s.cases[index]
            answers = at.answers if index == at.passed else {}
            holds = (case.immediate or not at.first) and self._test(case.condition, answers)
            if holds is not False:
                codes |= self._codes(case.handler, START)
            if holds and case.count is None:
                return codes
        return codes | self._codes(s.body, at.inner)

    def _body_codes(self, s: k.WeakAbort | k.WeakSuspend, at: ControlPoint) -> Codes:
        return self._codes(s.body, at.inner) if at.code == UNFINISHED else frozenset({at.code})

    def _weak_abort(self, s: k.WeakAbort, at: ControlPoint) -> Codes:
        body = self._body_codes(s, at)
        codes = body - _ENDS - _PAUSES
        if codes == body:
            return codes
        for case in s.cases:
            holds = (case.immediate or not at.first) and self._test(case.condition, {})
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

    def _suppose(self, s: k.DeclareSignals, at: ControlPoint) -> Codes:
        outer = {signal: self._scope[signal] for signal in s.signals if signal in self._scope}
        for index, signal in enumerate(s.signals):
            key = self._restarting, signal
            if key not in self._supposed:
                self._supposed[key] = SignalState((None, None) if at.first else at.data[index])
            self._scope[signal] = self._supposed[key]
        codes = self._codes(s.body, at.inner)
        self._scope.update(outer)
        return codes

    def _test(self, condition: c.Condition, answers: Mapping[c.Holds, bool]) -> bool | None:
        """None if it may turn out either way."""
        match condition:
            case c.Present():
                return self._scope[condition.signal].status
            case c.Holds():
                return answers.get(condition)
            case c.Not():
                holds = self._test(condition.operand, answers)
                return None if holds is None else not holds
            case c.Pre():
                return self._scope[condition.signal].previous_status is (not condition.absent)
        decisive = isinstance(condition, c.AnyOf)
        verdicts = [self._test(operand, answers) for operand in condition.operands]
        return decisive if decisive in verdicts else None if None in verdicts else not decisive
