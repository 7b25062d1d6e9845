"""Signals, variables, and the evaluation of expressions and conditions, during one instant."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import Any, Protocol

from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Expression, Failure, Signal, Variable
from esterel.ir.kernel.terms import BitRange, checked_bits
from esterel.ir.operators import Fault, Op, compute
from esterel.ir.stimulus import zero
from esterel.ir.types import Type
from esterel.ir.values import first_value
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import Host
from esterel.simulate.interpreter.evaluation import Evaluator
from esterel.source import Place
from esterel.support.record import record

# A signal's status and value at the end of its previous instant. The status is None in its first instant.
# Here and everywhere in the interpreter, None is the undefined value.
Carried = tuple[bool | None, Any]


class Partial(int):
    """An element of an array of which only some bits have been written."""

    missing: int  # the mask of the others

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Partial) and (int(self), self.missing) == (int(other), other.missing)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


class Waiter(Protocol):
    """A thread whose read has blocked."""

    def wake(self) -> None: ...


@record
class SignalState:
    """One instant of one entry into a signal's declaration."""

    previous_status: bool | None
    previous_value: Any
    value: Any
    status: bool | None = None
    complete: bool = False  # no emission is still to come
    has_new_value: bool = False
    waiters: dict[Waiter, None] | None = None  # an ordered set
    # Values from the branches of a parallel come in any order. They wait until all are known.
    gatherer: object = None  # that parallel

    def wake_waiters(self) -> None:
        waiters, self.waiters = self.waiters, None
        for waiter in waiters or ():
            waiter.wake()


class DataStore(Evaluator):
    """One entry per declaration is enough: an incarnation finishes its instant before the next one starts."""

    def __init__(
        self,
        host: Host,
        emitted: Container[Signal],
        awaited: dict[Expression, list[d.Value]],
        string_capacity: int,
        running: Waiter,
    ) -> None:
        super().__init__(host, string_capacity)
        self._emitted = emitted  # by some statement of the program
        self._awaited = awaited  # the reads of `?S` in each expression, filled in as needed and kept between instants
        self.signals: dict[Signal, SignalState] = {}
        self.incarnations: list[tuple[Signal, SignalState]] = []  # all of them, in the order of their making
        self.variables: dict[Variable, Any] = {}
        self.incomplete: list[SignalState] = []
        self.waits: list[d.Value | c.Present] = []  # the reads that have blocked
        self._gathered: dict[SignalState, list[tuple[tuple[int, ...], Signal, Any, Place]]] = {}
        self.running = running  # the thread that makes the reads

    def declare(self, signals: Iterable[Signal], memories: Iterable[Carried]) -> None:
        for signal, (status, value) in zip(signals, memories, strict=True):
            if signal in self._emitted:
                incarnation = SignalState(status, value, value)
                self.incomplete.append(incarnation)
            else:
                incarnation = SignalState(status, value, value, False, True)
            self.signals[signal] = incarnation
            self.incarnations.append((signal, incarnation))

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
        return tuple([(s.status or False, s.value) for s in map(self.signals.__getitem__, signals)])

    def complete(self, incarnation: SignalState) -> None:
        if incarnation.gatherer:
            self.combine_gathered(incarnation)
        incarnation.status, incarnation.complete = bool(incarnation.status), True
        if incarnation.waiters:
            incarnation.wake_waiters()

    def complete_all(self) -> None:
        """At the end of the instant, when no thread waits and no parallel gathers."""
        for incarnation in self.incomplete:
            incarnation.status = bool(incarnation.status)

    def set_present(self, signal: Signal) -> None:
        incarnation = self.signals[signal]
        if not incarnation.status:
            incarnation.status = True
            if incarnation.waiters:
                incarnation.wake_waiters()

    def gather_value(self, signal: Signal, value: Any, place: Place, rank: tuple[int, ...]) -> None:
        """`rank` sorts it into the order of combination."""
        value = self.storable(signal.type, value, place)
        self._gathered.setdefault(self.signals[signal], []).append((rank, signal, value, place))

    def combine_gathered(self, incarnation: SignalState) -> None:
        incarnation.gatherer = None
        for _, signal, value, place in sorted(self._gathered.pop(incarnation, []), key=lambda emission: emission[0]):
            self._combine(incarnation, signal, value, place)

    def add_value(self, signal: Signal, value: Any, place: Place) -> None:
        self._combine(self.signals[signal], signal, self.storable(signal.type, value, place), place)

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
        if variable.type.element and value is not None:
            blank = zero(variable.type.element)
            return tuple([blank if each is None else int(each) if type(each) is Partial else each for each in value])
        return zero(variable.type) if value is None else value

    def update(self, references: Iterable[Variable], values: Iterable[Any], place: Place) -> None:
        for variable, value in zip(references, values, strict=True):
            self.variables[variable] = self.storable(variable.type, value, place)

    def ready(self, *expressions: Expression | None) -> bool:
        """Is every `?S` in the expressions known?"""
        for expression in expressions:
            if expression is None:
                continue
            if expression not in self._awaited:
                values = [e for e in d.subexpressions(expression) if isinstance(e, d.Value)]
                self._awaited[expression] = [read for read in values if not read.previous]
            for read in self._awaited[expression]:
                if not self.signals[read.signal].complete:
                    self._wait(read)
                    return False
        return True

    def _wait(self, read: d.Value | c.Present) -> None:
        incarnation = self.signals[read.signal]
        incarnation.waiters = incarnation.waiters or {}
        incarnation.waiters[self.running] = None
        self.waits.append(read)

    def read(self, e: d.Read | d.Value) -> Any:
        if isinstance(e, d.Read):
            value = self.variables[e.variable]
            has_gaps = e.type.element and any(each is None or type(each) is Partial for each in value)
            return _defined(None if has_gaps else value, e.place, e.variable.name)
        signal = self.signals[e.signal]
        return _defined(signal.previous_value if e.previous else signal.value, e.place, f"?{e.signal.name}")

    def apply(self, e: d.Apply) -> Any:
        if e.op is not Op.INDEX:
            return super().apply(e)
        array, index = e.operands[:2]
        assert isinstance(array, d.Read)
        value = self.variables[array.variable][self.evaluate(index)]
        if value is not None and type(value) is not Partial:
            return value
        part = checked_bits(e)
        if not part or _missing_bits(e.type, value) & self._mask(part):
            raise ReactionError(Failure(Fault.UNDEFINED, array.place, array.variable.name))
        return first_value(e.type) if value is None else int(value)

    def _mask(self, part: BitRange) -> int:
        return (1 << part.width) - 1 << int(self.evaluate(part.low))

    def with_defined_bits(self, array: Variable, index: Any, value: int, part: BitRange) -> int:
        """The new value of an element, which tells what is still undefined once `part` is written."""
        assert array.type.element
        if missing := _missing_bits(array.type.element, self.variables[array][index]) & ~self._mask(part):
            value = Partial(value)
            value.missing = missing
        return value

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


def _missing_bits(type_: Type, element: int | None) -> int:
    return type_.high if element is None else element.missing if isinstance(element, Partial) else 0
