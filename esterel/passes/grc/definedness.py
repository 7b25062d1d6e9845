"""Finds the reads that may meet an undefined value. The others need no check at run time."""

from __future__ import annotations

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import All, AnyOf, Condition, Holds, Not, Pre, Present, atoms
from esterel.ir.kernel.data import Apply, Expression, Read, Role, Signal, Value, Variable, subexpressions

_EVERYTHING = -1  # the mask with every bit set: what is defined where control never arrives


def doubtful_reads(program: k.Program) -> set[Read | Value]:
    analysis = _Definedness()
    analysis.walk(program.body, 0)
    return analysis.doubtful


class _Definedness:
    """Carries along the set of objects that are certainly defined, as a bit mask. It only grows within a scope."""

    def __init__(self) -> None:
        self.doubtful: set[Read | Value] = set()
        self._numbers: dict[tuple[Signal | Variable, bool], int] = {}
        self._at_exits: dict[k.Label, int] = {}

    def _bit(self, item: Signal | Variable, previous: bool = False) -> int:
        if item.initial or not item.type:
            return 0
        return 1 << self._numbers.setdefault((item, previous), len(self._numbers))

    def _read(self, defined: int, *expressions: Expression | None) -> None:
        for root in filter(None, expressions):
            overwritten = set()
            for e in subexpressions(root):
                if isinstance(e, Apply) and (part := k.checked_bits(e)) and not part.width:
                    overwritten.add(e.operands[0])
                elif isinstance(e, (Read, Value)) and e not in overwritten and self._is_doubtful(e, defined):
                    self.doubtful.add(e)

    def _is_doubtful(self, e: Read | Value, defined: int) -> bool:
        if isinstance(e, Read):
            return bool(self._bit(e.variable) & ~defined)
        return e.signal.role is Role.SENSOR or bool(self._bit(e.signal, e.previous) & ~defined)

    def _implied(self, condition: Condition, outcome: bool) -> int:
        """The values that must exist if the condition comes out this way."""
        if isinstance(condition, Not):
            return self._implied(condition.operand, not outcome)
        implied = 0
        if isinstance(condition, Present) and outcome:
            implied = self._bit(condition.signal)
        elif isinstance(condition, Pre) and outcome and not condition.absent:
            implied = self._bit(condition.signal) | self._bit(condition.signal, True)
        elif isinstance(condition, (All, AnyOf)) and isinstance(condition, All) == outcome:
            for operand in condition.operands:
                implied |= self._implied(operand, outcome)
        return implied

    def _test(self, condition: Condition, defined: int) -> None:
        if isinstance(condition, (All, AnyOf)):
            for operand in condition.operands:
                self._test(operand, defined)
                defined |= self._implied(operand, isinstance(condition, All))
        else:
            self._read(defined, *[atom.expression for atom in atoms(condition) if isinstance(atom, Holds)])

    def walk(self, s: k.Statement, defined: int) -> int:
        """What is defined when s ends, given what is when it starts."""
        match s:
            case k.Sequence():
                for part in s.parts:
                    defined = self.walk(part, defined)
            case k.Emit():
                self._read(defined, s.value)
                defined |= self._bit(s.signal)
            case k.Assign():
                self._read(defined, s.index, s.value)
                defined |= 0 if s.index else self._bit(s.variable)
            case k.If():
                self._test(s.condition, defined)
                then = self.walk(s.then, defined | self._implied(s.condition, True))
                return then & self.walk(s.otherwise, defined | self._implied(s.condition, False))
            case k.Abort() | k.WeakAbort():
                ended = self.walk(s.body, defined)
                for case in s.cases:
                    self._read(defined, case.count)
                    self._test(case.condition, defined)
                    ended &= self.walk(case.handler, defined | self._implied(case.condition, True))
                return ended
            case k.Parallel():
                for ended in [self.walk(branch, defined) for branch in s.branches]:
                    defined |= ended
            case k.Halt():
                return _EVERYTHING
            case k.Loop():
                self.walk(s.body, defined)
                return _EVERYTHING
            case k.Exit():
                self._at_exits[s.label] = self._at_exits.get(s.label, _EVERYTHING) & defined
                return _EVERYTHING
            case k.Trap():
                ended = self.walk(s.body, defined)
                return ended & self.walk(s.handler, self._at_exits.pop(s.label, _EVERYTHING))
            case k.Repeat():
                self._read(defined, s.count)
                ended = self.walk(s.body, defined)
                return ended if s.positive else defined
            case k.Suspend() | k.WeakSuspend():
                self._read(defined, s.count if isinstance(s, k.Suspend) else None)
                self._test(s.condition, defined)
                return self.walk(s.body, defined)
            case k.DeclareSignals() | k.DeclareVariables():
                declared: tuple[Signal | Variable, ...] = s.signals if isinstance(s, k.DeclareSignals) else s.variables
                self._read(defined, *[item.initial for item in declared])
                return self.walk(s.body, defined)
            case k.Call():
                self._read(defined, *s.arguments)
                for variable in s.references:
                    defined |= self._bit(variable)
            case k.Collect():
                for variable in s.launch.references:
                    defined |= self._bit(variable)
            case k.Exec():
                self._read(defined, *[argument for launch in s.launches for argument in launch.arguments])
                return _EVERYTHING
            case k.Assert():
                self._test(s.condition, defined)
        return defined
