"""What the text of a program does with its signals, and which host objects it really needs."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.operators import Op
from esterel.ir.types import Kind, Type

HostObject = d.Constant | d.Function | d.Procedure


class Uses:
    def __init__(self, program: k.Program) -> None:
        self.interface = program.interface
        self.emitted: set[d.Signal] = set()
        self.tested: set[d.Signal] = set()
        self.read: set[d.Signal] = set()
        self.read_previous: set[d.Signal] = set()  # by pre(?S)
        self.pre_tests: dict[tuple[d.Signal, bool], None] = {}  # each pre(S) and, with True, each pre(not S)
        self.host_objects: dict[HostObject, None] = {}  # without the tasks, which no engine calls
        self.comparisons: dict[tuple[Type, Op], None] = {}  # of abstract types
        self.written_parts: dict[d.Variable, list[k.BitRange]] = {}  # of the elements of arrays
        self.read_parts: dict[d.Read, list[k.BitRange]] = {}  # likewise, by the read of the array
        for signal in program.interface:
            self._note_expression(signal.initial)
            if signal.is_input:
                self._note_combination(signal)
        for statement in k.statements(program.body):
            if isinstance(statement, k.Emit):
                self.emitted.add(statement.signal)
                self._note_combination(statement.signal)
            elif isinstance(statement, k.Call):
                self.host_objects[statement.procedure] = None
            elif isinstance(statement, k.Assign) and statement.part:
                self.written_parts.setdefault(statement.variable, []).append(statement.part)
            for expression in expressions_of(statement):
                self._note_expression(expression)
            for condition in conditions_of(statement):
                self._note_condition(condition)
        self.pre_tested = {signal for signal, _ in self.pre_tests}

    def observes(self, signal: d.Signal) -> bool:
        return signal in self.tested or signal in self.pre_tested or signal in self.read

    def _note_combination(self, signal: d.Signal) -> None:
        if isinstance(signal.combine, d.Function):
            self.host_objects[signal.combine] = None

    def _note_condition(self, condition: c.Condition) -> None:
        for atom in c.atoms(condition):
            if isinstance(atom, c.Holds):
                self._note_expression(atom.expression)
            elif isinstance(atom, c.Present):
                self.tested.add(atom.signal)
            elif isinstance(atom, c.Pre):
                self.pre_tests[atom.signal, atom.absent] = None

    def _note_expression(self, root: d.Expression | None) -> None:
        for e in d.subexpressions(root) if root else ():
            if isinstance(e, d.Value):
                self.read.add(e.signal)
                if e.previous:
                    self.read_previous.add(e.signal)
            elif isinstance(e, d.HostCall):
                self.host_objects[e.function] = None
            elif isinstance(e, d.HostConstant):
                self.host_objects[e.constant] = None
            elif isinstance(e, d.Apply) and e.op in (Op.EQ, Op.NE) and e.operands[0].type.kind is Kind.ABSTRACT:
                self.comparisons[e.operands[0].type, e.op] = None
            elif isinstance(e, d.Apply) and isinstance(e.operands[0], d.Read) and (part := k.checked_bits(e)):
                self.read_parts.setdefault(e.operands[0], []).append(part)


def conditions_of(s: k.Statement) -> list[c.Condition]:
    if isinstance(s, (k.If, k.Assert, k.Suspend, k.WeakSuspend)):
        return [s.condition]
    return [case.condition for case in s.cases] if isinstance(s, (k.Abort, k.WeakAbort)) else []


def expressions_of(s: k.Statement) -> Iterable[d.Expression | None]:
    match s:
        case k.Emit():
            return [s.value]
        case k.Assign():
            return [s.index, s.value]
        case k.Call():
            return s.arguments
        case k.Repeat() | k.Suspend():
            return [s.count]
        case k.Abort():
            return [case.count for case in s.cases]
        case k.DeclareSignals():
            return [signal.initial for signal in s.signals]
        case k.DeclareVariables():
            return [variable.initial for variable in s.variables]
        case k.Exec():
            return [argument for launch in s.launches for argument in launch.arguments]
    return []
