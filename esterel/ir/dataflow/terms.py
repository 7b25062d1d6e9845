"""The dataflow graph: what an instant computes, with no order of execution left in it.

A term's `op` is a Form or one of the kernel's operators, with the meaning that `operators.compute` gives it:

- AND and OR take any number of operands. No operator is lazy and none fails.
- Booleans and whole numbers are compared with EQ and LT alone; reals keep all their comparisons but NE.
- A whole operand is a number: its type need not be that of the result, of the other operand or of the cell.
- SATURATE, NARROW, REQUIRE and the operators on fields never occur.
- The array of an INDEX is HELD, or a LITERAL table.

A term that comes from a step means nothing in an instant where that step does not run. Its bits may then lie
outside the range of its type.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple, TypeVar

from esterel.ir.circuit.netlist import Circuit, Origin, Register
from esterel.ir.grc.actions import Action, Cell
from esterel.ir.grc.selection import Region
from esterel.ir.kernel.data import Constant, Failure, Function, Procedure, Signal
from esterel.ir.operators import Op
from esterel.ir.types import Scalar, Type
from esterel.support import graphs
from esterel.support.record import record

T = TypeVar("T")

Detail = Scalar | tuple[int, ...] | Signal | Constant | Register | Cell | Function | Procedure | None


class Form(Enum):
    """The comments give the operands in brackets, then the accessor of the `detail`."""

    LITERAL = "literal"  # `value`, where None is some fixed value of an abstract type; `entries` for a table
    CONSTANT = "constant"  # `constant`, which the host supplies
    PRESENT = "present"  # `signal`: is this input received?
    PORT = "port"  # `signal`: the value of a sensor, or of an input that is received
    HELD = "held"  # `owner`: what this register or cell holds as the instant begins
    CALL = "call"  # (references, then arguments) `callee`. It has no value but its RESULTs
    RESULT = "result"  # (a CALL) `integer`: 0 for a function, or the position of a procedure's reference
    WRITE = "write"  # (array, condition, index, value): the array, with that element changed if the condition holds.
    # With `entries`, which are (lowest bit, width), the value is put into just those bits.
    FITS = "fits"  # (string): can a variable hold it?
    # Only the passes for hardware make the rest.
    CLOCK_ENABLE = "clock-enable"  # is this cycle an instant?
    LANE = "lane"  # stands for every index of the EACH that names it
    EACH = "each"  # (a LANE, element): the array that has this element at each value of the lane


@record
class Term:
    """Equal terms are one object, and `number` is greater than that of each operand."""

    number: int
    type: Type
    op: Op | Form
    operands: tuple[Term, ...]
    detail: Detail

    @property
    def value(self) -> Scalar | None:
        assert self.detail is None or isinstance(self.detail, Scalar)
        return self.detail

    @property
    def entries(self) -> tuple[int, ...]:
        return _as(tuple, self.detail)

    @property
    def integer(self) -> int:
        return _as(int, self.detail)

    @property
    def signal(self) -> Signal:
        return _as(Signal, self.detail)

    @property
    def constant(self) -> Constant:
        return _as(Constant, self.detail)

    @property
    def owner(self) -> Register | Cell:
        return self.detail if isinstance(self.detail, Register) else _as(Cell, self.detail)

    @property
    def callee(self) -> Function | Procedure:
        return self.detail if isinstance(self.detail, Function) else _as(Procedure, self.detail)


def _as(kind: type[T], detail: Detail) -> T:
    assert isinstance(detail, kind), f"this term has no {kind.__name__}"
    return detail


class StateElement(NamedTuple):
    """It takes `next` when the enable of its domain is true, and otherwise keeps its value.

    Until the pass `drop-holds`, `next` itself keeps the value in those instants, so the enable can be ignored.
    Without an `initial` value, reset leaves anything.
    """

    initial: Term | None
    next: Term
    domain: Region | None = None


class Demand(NamedTuple):
    """A step that needs an operation, in the instants where its trigger is true."""

    trigger: Term
    action: Action


@record
class Dataflow:
    """It agrees with the circuit in every reachable state; elsewhere it may not."""

    circuit: Circuit
    nodes: list[Term]  # before any pass: the wire of each node of the circuit; for a step, the outcome of its test
    states: dict[Term, StateElement]  # by their HELD terms
    outputs: dict[Signal, Term]
    values: dict[Signal, Term]  # of the valued outputs, in the instants where they are present
    enables: dict[Region | None, Term]  # for each weak suspension, and under None for what is outside them all
    failures: dict[Failure, Term]  # is it reported in this instant?
    labels: dict[Term, Origin]
    uses: dict[Term, list[Demand]]  # until the graph is first rewritten: for each MUL, DIV, MOD and CALL
    reads: list[tuple[int, Term, Term]]  # of arrays, before any pass: each with the length, when it is made, the index
    error: Term | None = None  # has any failure been reported, now or since reset?
    assertions: Mapping[Failure, Term] = {}  # the failures that the HDL names: does each happen in this instant?
    collision_free: tuple[Term, ...] = ()  # memories of which no read matters in the cycle of a write
    safe_divisions: tuple[Term, ...] = ()  # whose divisors are not zero whenever they matter
    synchronisers: tuple[Term, ...] = ()  # the registers that bring in signals of another clock

    def conditions(self) -> list[Term]:
        """All that is seen from outside, but for the values."""
        failures = [*self.failures.values(), *self.assertions.values(), *filter(None, [self.error])]
        return [*self.outputs.values(), *failures]

    def observed(self) -> list[Term]:
        return [*self.conditions(), *self.values.values()]

    def replace_terms(self, images: Mapping[Term, Term]) -> None:
        """Reads each term's image in its place, and drops the states that have none. Labels follow their terms."""
        for term, image in images.items():
            if term in self.labels and image.operands:
                self.labels.setdefault(image, self.labels[term])
        self.uses = {}
        self.states = {h: s._replace(next=images[s.next]) for h, s in self.states.items() if images.get(h) is h}
        self.outputs = {signal: images[term] for signal, term in self.outputs.items()}
        self.values = {signal: images[term] for signal, term in self.values.items()}
        self.enables = {domain: images.get(term, term) for domain, term in self.enables.items()}
        self.failures = {failure: images[term] for failure, term in self.failures.items()}
        self.assertions = {failure: images[term] for failure, term in self.assertions.items()}
        self.safe_divisions = tuple([images[term] for term in self.safe_divisions if term in images])
        self.error = self.error and images[self.error]

    def live(self) -> list[Term]:
        """Only these terms need logic, and only the HELD ones among them need storage."""
        return self.cone(self.observed())

    def cone(self, roots: Iterable[Term]) -> list[Term]:
        """All that the roots depend on, over any number of instants. Operands come first."""
        return sorted(graphs.cone(roots, self._sources), key=lambda term: term.number)

    def _sources(self, term: Term) -> Iterable[Term]:
        state = self.states.get(term)
        return filter(None, (state.initial, state.next, self.enables[state.domain])) if state else term.operands


def within_instant(roots: Iterable[Term]) -> list[Term]:
    """The roots and the logic that computes them from the inputs and the state. Operands come first."""
    return graphs.cone(roots, lambda term: term.operands)
