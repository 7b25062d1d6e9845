"""Signals, variables, and the evaluation of expressions and conditions, during one instant."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from typing import Any, assert_never

from esterel.files import encode
from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Expression, Failure, Signal, Variable
from esterel.ir.operators import OPERATORS, Fault, Op, compute, fails
from esterel.ir.stimulus import zero
from esterel.ir.types import STRING, Kind, Type
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import Host
from esterel.source import Place

# A signal's status and value at the end of its previous instant. The status is None in its first instant.
# Here and everywhere in the interpreter, None is the undefined value.
Carried = tuple[bool | None, Any]

# Sorts the events of an instant as one thread would make them: for each parallel around the event, when it
# started and the number of the branch; then when the event happened.
Position = tuple[int, ...]


class SignalState:
    """One instant of one entry into a signal's declaration."""

    def __init__(self, memory: Carried) -> None:
        self.previous_status, self.previous_value = memory
        self.status: bool | None = None
        self.value = self.previous_value
        self.has_new_value = False
        self.complete = False  # no emission is still to come
        self.awaited = False
        # Values from the branches of a parallel come in any order. They wait here until all are known.
        self.gatherer: object = None  # that parallel
        self.gathered: list[tuple[Position, Signal, Any, Place]] = []


class Evaluator(ABC):
    """Evaluates expressions on Python values. A subclass says where variables and signals are kept."""

    def __init__(self, host: Host, string_capacity: int) -> None:
        self.host = host
        self._string_capacity = string_capacity

    @abstractmethod
    def read(self, e: d.Read | d.Value) -> Any: ...

    def evaluate(self, e: Expression) -> Any:
        match e:
            case d.Literal():
                return e.value
            case d.Read() | d.Value():
                return self.read(e)
            case d.Apply():
                return self.apply(e)
            case d.HostCall():
                return self.host.function(e.function, [self.evaluate(operand) for operand in e.operands])
            case d.HostConstant():
                return self.host.constant(e.constant)
            case _:
                assert_never(e)

    def apply(self, e: d.Apply) -> Any:
        """Any operator but those that check whether a value is defined."""
        op, left, right = e.op, e.operands[0], e.operands[-1]
        if op is Op.AND:
            return self.evaluate(left) and self.evaluate(right)
        if op is Op.OR:
            return self.evaluate(left) or self.evaluate(right)
        if op is Op.CHOOSE:
            return self.evaluate(e.operands[1] if self.evaluate(left) else right)
        operands = [self.evaluate(operand) for operand in e.operands]
        if op is Op.FILL:
            return (self.storable(left.type, operands[0], e.place),) * e.type.length
        if left.type.kind is Kind.ABSTRACT:
            return (self.host.equal if op is Op.EQ else self.host.differ)(left.type, *operands)
        if (fault := OPERATORS[op].fault) and fails(op, e.type, *operands):
            self.report(e, fault)
        return compute(op, e.type, *operands)

    def report(self, e: d.Apply, fault: Fault) -> None:
        raise ReactionError(Failure(fault, e.place))

    def storable(self, type_: Type | None, value: Any, place: Place, subject: str = "") -> Any:
        """The value, unless it is a string that does not fit."""
        if type_ == STRING and value is not None and len(encode(value)) > self._string_capacity:
            raise ReactionError(Failure(Fault.STRING_LENGTH, place, subject))
        return value


class DataStore(Evaluator):
    """One entry per declaration is enough: an incarnation finishes its instant before the next one starts."""

    def __init__(self, host: Host, emitted: Container[Signal], string_capacity: int) -> None:
        super().__init__(host, string_capacity)
        self._emitted = emitted  # by some statement of the program
        self.signals: dict[Signal, SignalState] = {}
        self.incarnations: list[tuple[Signal, SignalState]] = []  # all of them, in the order of their making
        self.variables: dict[Variable, Any] = {}
        self.incomplete: list[SignalState] = []
        self.waits: list[d.Value | c.Present] = []  # the reads that have blocked
        self.news = False  # something has been learnt of a signal on which a read blocked

    def declare(self, signals: Iterable[Signal], memories: Iterable[Carried]) -> None:
        for signal, memory in zip(signals, memories, strict=True):
            incarnation = self.signals[signal] = SignalState(memory)
            self.incarnations.append((signal, incarnation))
            if signal in self._emitted:
                self.incomplete.append(incarnation)
            else:
                self.complete(incarnation)

    def declare_fresh(self, signals: Sequence[Signal], initial_values: Iterable[Any]) -> None:
        pairs = zip(signals, initial_values, strict=True)
        self.declare(signals, [(None, self.storable(s.type, value, s.place)) for s, value in pairs])

    def initialise(self, variables: Iterable[Variable], initial_values: Iterable[Any]) -> None:
        for variable, value in zip(variables, initial_values, strict=True):
            if value is None and variable.type.element:
                value = (None,) * variable.type.length
            self.variables[variable] = self.storable(variable.type, value, variable.place)

    def memories(self, signals: Iterable[Signal]) -> tuple[Carried, ...]:
        """What signals whose scope has finished the instant hand on to the next one."""
        return tuple([(bool(s.status), s.value) for s in map(self.signals.__getitem__, signals)])

    def complete(self, incarnation: SignalState) -> None:
        self.combine_gathered(incarnation)
        incarnation.complete = True
        incarnation.status = bool(incarnation.status)
        self.news |= incarnation.awaited

    def complete_all(self) -> None:
        for incarnation in self.incomplete:
            self.complete(incarnation)

    def set_present(self, signal: Signal) -> None:
        incarnation = self.signals[signal]
        if not incarnation.status:
            incarnation.status = True
            self.news |= incarnation.awaited

    def add_value(self, signal: Signal, value: Any, place: Place, position: Position = ()) -> None:
        incarnation, value = self.signals[signal], self.storable(signal.type, value, place)
        if incarnation.gatherer:
            incarnation.gathered.append((position, signal, value, place))
        else:
            self._combine(incarnation, signal, value, place)

    def combine_gathered(self, incarnation: SignalState) -> None:
        if incarnation.gatherer:
            gathered, incarnation.gathered, incarnation.gatherer = incarnation.gathered, [], None
            for _, signal, value, place in sorted(gathered, key=lambda emission: emission[0]):
                self._combine(incarnation, signal, value, place)

    def _combine(self, incarnation: SignalState, signal: Signal, value: Any, place: Place) -> None:
        assert signal.type is not None
        if incarnation.has_new_value:
            if signal.combine is None:
                raise ReactionError(Failure(Fault.EMITTED_TWICE, place, signal.name))
            if isinstance(signal.combine, Op):
                value = compute(signal.combine, signal.type, incarnation.value, value)
            else:
                value = self.host.function(signal.combine, (incarnation.value, value))
        incarnation.value, incarnation.has_new_value = self.storable(signal.type, value, place), True

    def reference(self, variable: Variable) -> Any:
        """The value that a procedure or task receives. Passing an undefined variable is no error."""
        value = self.variables[variable]
        if variable.type.element:
            return tuple(zero(variable.type.element) if element is None else element for element in value)
        return zero(variable.type) if value is None else value

    def update(self, references: Iterable[Variable], values: Iterable[Any], place: Place) -> None:
        for variable, value in zip(references, values, strict=True):
            self.variables[variable] = self.storable(variable.type, value, place)

    def ready(self, *expressions: Expression | None) -> bool:
        """Is every `?S` in the expressions known?"""
        if self.incomplete:
            for expression in filter(None, expressions):
                for read in d.subexpressions(expression):
                    if isinstance(read, d.Value) and not read.previous and not self.signals[read.signal].complete:
                        self._wait(read)
                        return False
        return True

    def _wait(self, read: d.Value | c.Present) -> None:
        self.signals[read.signal].awaited = True
        self.waits.append(read)

    def read(self, e: d.Read | d.Value) -> Any:
        if isinstance(e, d.Read):
            value = self.variables[e.variable]
            return _defined(None if e.type.element and None in value else value, e.place, e.variable.name)
        signal = self.signals[e.signal]
        return _defined(signal.previous_value if e.previous else signal.value, e.place, f"?{e.signal.name}")

    def apply(self, e: d.Apply) -> Any:
        if e.op is not Op.INDEX:
            return super().apply(e)
        array, index = e.operands
        assert isinstance(array, d.Read)
        return _defined(self.variables[array.variable][self.evaluate(index)], array.place, array.variable.name)

    def test(self, condition: c.Condition, answers: dict[c.Holds, bool]) -> bool | None:
        """None if the test must wait. `answers` keeps the data tests that are made, for the next attempt."""
        match condition:
            case c.Present():
                status = self.signals[condition.signal].status
                if status is None:
                    self._wait(condition)
                return status
            case c.Holds():
                if condition not in answers and self.ready(condition.expression):
                    answers[condition] = self.evaluate(condition.expression)
                return answers.get(condition)
            case c.Not():
                holds = self.test(condition.operand, answers)
                return None if holds is None else not holds
            case c.Pre():
                return self.signals[condition.signal].previous_status is (not condition.absent)
        decisive = isinstance(condition, c.AnyOf)
        verdict: bool | None = not decisive
        waits = len(self.waits)
        for operand in condition.operands:
            holds = self.test(operand, answers)
            if holds is decisive:
                del self.waits[waits:]
                return decisive
            if holds is None and verdict is not None:
                if c.tests_data(condition):
                    return None
                verdict = None
        return verdict


def _defined(value: Any, place: Place, name: str) -> Any:
    if value is None:
        raise ReactionError(Failure(Fault.UNDEFINED, place, name))
    return value
