"""The dataflow graph: what an instant computes, with no order of execution left in it.

A term's `op` is a Form or one of the kernel's operators, with the meaning that `operators.compute` gives it:

- AND and OR take any number of operands. No operator is lazy and none fails.
- Booleans and whole numbers are compared with EQ and LT alone; reals keep all their comparisons but NE.
- A whole operand is a number: its type need not be that of the result, of the other operand or of the cell.
- SATURATE, NARROW and REQUIRE never occur. The array of an INDEX is HELD, or a LITERAL table.

A term that comes from a step means nothing in an instant where that step does not run. Its bits may then lie
outside the range of its type.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from esterel.ir.circuit.netlist import Circuit, Label, Register
from esterel.ir.grc.actions import Action, Cell
from esterel.ir.grc.selection import Region
from esterel.ir.kernel.data import Constant, Failure, Function, Procedure, Signal
from esterel.ir.operators import Op
from esterel.ir.types import Scalar, Type
from esterel.support.record import record

T = TypeVar("T")


class Form(Enum):
    """The comments give the operands, then the `detail`."""

    LITERAL = "literal"  # the value; None stands for some fixed value of an abstract type
    CONSTANT = "constant"  # the host's Constant
    PRESENT = "present"  # the Signal: is this input received?
    PORT = "port"  # the Signal: the value of a sensor, or of an input that is received
    HELD = "held"  # the Register or Cell: what it holds as the instant begins
    CALL = "call"  # (references, then arguments); the Function or Procedure. It has no value but its RESULTs
    RESULT = "result"  # (a CALL); 0 for a function, or the position of a procedure's reference
    WRITE = "write"  # (array, condition, index, value): the array, with that element changed if the condition holds
    FITS = "fits"  # (string): can a variable hold it?


@record
class Term:
    """Equal terms are one object, and `number` is greater than that of each operand."""

    number: int
    type: Type
    op: Op | Form
    operands: tuple[Term, ...]
    detail: Any

    def _about(self, kind: type[T]) -> T:
        assert isinstance(self.detail, kind)
        return self.detail

    @property
    def value(self) -> Scalar | None:
        assert self.detail is None or isinstance(self.detail, Scalar)
        return self.detail

    @property
    def integer(self) -> int:
        return self._about(int)

    @property
    def signal(self) -> Signal:
        return self._about(Signal)

    @property
    def constant(self) -> Constant:
        return self._about(Constant)

    @property
    def owner(self) -> Register | Cell:
        return self.detail if isinstance(self.detail, Register) else self._about(Cell)

    @property
    def callee(self) -> Function | Procedure:
        return self.detail if isinstance(self.detail, Function) else self._about(Procedure)


class State(NamedTuple):
    """`next` is the whole next value, frozen domains included. Without an `initial` one, reset leaves anything."""

    owner: Register | Cell
    initial: Term | None
    next: Term
    domain: Region | None


class Use(NamedTuple):
    trigger: Term
    action: Action


@record
class Dataflow:
    """It agrees with the circuit in every reachable state; elsewhere it may not."""

    circuit: Circuit
    nodes: list[Term]  # the wire of each node of the circuit; for a step, the outcome of its test
    states: dict[Term, State]  # by their HELD terms
    outputs: dict[Signal, Term]
    values: dict[Signal, Term]  # of the valued outputs, in the instants where they are present
    frozen: dict[Region, Term]
    failures: dict[Failure, Term]  # is it reported in this instant?
    labels: dict[Term, Label]
    uses: dict[Term, list[Use]]  # the steps that need each MUL, DIV, MOD and CALL

    def cone(self, roots: Iterable[Term]) -> list[Term]:
        """All that the roots depend on, over any number of instants. Only its HELD terms need storage."""
        return cone(roots, self.states)


def cone(roots: Iterable[Term], states: dict[Term, State]) -> list[Term]:
    """Operands come first. The initial and next values of `states` are followed too."""
    found: set[Term] = set()
    stack = list(roots)
    while stack:
        term = stack.pop()
        if term not in found:
            found.add(term)
            stack += term.operands
            if state := states.get(term):
                stack += [state.next, state.initial] if state.initial else [state.next]
    return sorted(found, key=lambda term: term.number)
