"""The completion codes that each statement can give, judging by its structure alone."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS, NEVER

Codes = frozenset[int]

ENDED, PAUSED = 0, 1
_OUTERMOST_EXIT = 1 << 30
_NONE: Codes = frozenset()
_ENDS: Codes = frozenset({ENDED})
_PAUSES: Codes = frozenset({PAUSED})


def exit_code(label: k.Label) -> int:
    """Above PAUSED, and higher for traps further out."""
    return _OUTERMOST_EXIT - label.depth


def synchronise(branches: Iterable[Codes]) -> Codes:
    """The codes of a parallel whose branches have these."""
    sets = list(branches)
    if not all(sets):
        return _NONE
    floor = max(map(min, sets), default=ENDED)
    return frozenset(code for codes in sets for code in codes if code >= floor) if sets else _ENDS


class CodeTable:
    """`first[s]` holds the codes of the instant in which s starts, `later[s]` those of any later one.

    `later[s]` is empty if s never pauses. Both branches of a test count, unless `tick` decides it.
    `cut_off` holds the statements that their parent never resumes, though they may pause, and `never_started` those
    of them that it does not even start. The tables also cover the modules that the root runs.
    """

    def __init__(self, root: k.Statement) -> None:
        self.first: dict[k.Statement, Codes] = {}
        self.later: dict[k.Statement, Codes] = {}
        self.never_started: set[k.Statement] = set()
        self.cut_off: set[k.Statement] = set()
        self._add(root)
        self.cut_off |= self.never_started

    def _add(self, root: k.Statement) -> None:
        for statement in reversed(list(k.statements(root))):
            self.first[statement], self.later[statement] = self._codes(statement)

    def resumes(self, statement: k.Statement) -> bool:
        return bool(self.later[statement]) and statement not in self.cut_off

    def can_give(self, statement: k.Statement, code: int) -> bool:
        return code in self.first[statement] or code in self.later[statement]

    def resumed_branch(self, branch: k.Statement) -> Codes:
        """The codes of a branch when its parallel resumes. One that is over counts as ending."""
        return self.later[branch] | _ENDS if ENDED in self.first[branch] else self.later[branch]

    def _codes(self, s: k.Statement) -> tuple[Codes, Codes]:
        first, later = self.first, self.later
        match s:
            case k.Sequence():
                codes = _ENDS, _NONE
                for part in s.parts:
                    codes = self._followed(codes, ENDED, part)
                return codes
            case k.If():
                taken = {ALWAYS: [s.then], NEVER: [s.otherwise]}.get(s.condition, [s.then, s.otherwise])
                self.never_started.update({s.then, s.otherwise}.difference(taken))
                return _NONE.union(*map(first.__getitem__, taken)), _NONE.union(*map(later.__getitem__, taken))
            case k.Pause():
                return _PAUSES, _ENDS
            case k.Halt() | k.Exec():
                return _PAUSES, _PAUSES
            case k.Exit():
                return frozenset({exit_code(s.label)}), _NONE
            case k.Parallel():
                starting = synchronise([first[branch] for branch in s.branches])
                return starting, synchronise(map(self.resumed_branch, s.branches)) if PAUSED in starting else _NONE
            case k.Loop():
                again = first[s.body] if ENDED in later[s.body] else _NONE
                return first[s.body] - _ENDS, (later[s.body] | again) - _ENDS
            case k.Repeat():
                again = first[s.body] if ENDED in later[s.body] else _NONE
                return first[s.body] if s.positive else first[s.body] | _ENDS, later[s.body] | again
            case k.Trap():
                return self._followed((first[s.body], later[s.body]), exit_code(s.label), s.handler)
            case k.Abort() | k.WeakAbort():
                return self._abortion(s)
            case k.Suspend():
                return first[s.body], later[s.body] | _PAUSES if later[s.body] else _NONE
            case k.WeakSuspend():
                if s.immediate and first[s.body] & {ENDED, PAUSED}:
                    return first[s.body] | _PAUSES, first[s.body] | later[s.body] | _PAUSES
                return first[s.body], later[s.body] | _PAUSES if later[s.body] else _NONE
            case k.DeclareSignals() | k.DeclareVariables() | k.Finalize():
                return first[s.body], later[s.body]
            case k.Run():
                if s.module.body not in first:
                    self._add(s.module.body)
                return first[s.module.body], later[s.module.body]
        return _ENDS, _NONE

    def _followed(self, codes: tuple[Codes, Codes], code: int, follower: k.Statement) -> tuple[Codes, Codes]:
        """The codes of something that starts `follower` when it gives `code`."""
        first, later = codes
        if code not in first and code not in later:
            self.never_started.add(follower)
            return codes
        if code in first:
            first = first - {code} | self.first[follower]
        if code in later:
            later = later - {code} | self.first[follower]
        return first, later | self.later[follower]

    def _abortion(self, s: k.Abort | k.WeakAbort) -> tuple[Codes, Codes]:
        def attempt(body: Codes, cases: Iterable[k.Case]) -> tuple[Codes, list[k.Statement], bool]:
            """The codes of an instant, the handlers that it can start, and whether the body can go on."""
            exits = body - {ENDED, PAUSED} if isinstance(s, k.WeakAbort) else _NONE
            if body == exits:
                beaten.update(case.handler for case in cases if exits and case.condition is not NEVER)
                return body, [], False
            handlers = []
            for case in cases:
                if case.condition is not NEVER:
                    handlers.append(case.handler)
                if case.condition is ALWAYS and case.count is None:
                    return exits.union(*map(self.first.__getitem__, handlers)), handlers, False
            return body.union(*map(self.first.__getitem__, handlers)), handlers, PAUSED in body

        beaten: set[k.Statement] = set()  # handlers that always lose to an exit: v5 still refuses a bad loop in them
        first, started, resumes = attempt(self.first[s.body], [case for case in s.cases if case.immediate])
        later, started_later, _ = attempt(self.later[s.body], s.cases) if resumes else (_NONE, [], False)
        idle = {case.handler for case in s.cases}.difference(started, started_later)
        self.cut_off |= idle
        self.never_started |= idle - beaten
        at_once = isinstance(s, k.Abort) and any(case.immediate and case.condition is ALWAYS for case in s.cases)
        if not resumes:
            (self.never_started if at_once else self.cut_off).add(s.body)
        return first, later.union(*map(self.later.__getitem__, started + started_later))
