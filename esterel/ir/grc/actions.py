"""The data layer: what is left of variables, values, counters, tasks and checks is actions on cells.

Its expressions are the kernel's, except that `Read` reads a Cell and `Value` reads a port: a sensor, or an
input that is present. An `Apply` with a `failure` reports it when it fails, and gives its harmless result.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum

from esterel.ir.grc.selection import Region, Selection
from esterel.ir.kernel import data as d
from esterel.ir.kernel.data import Apply, Expression, Failure, Literal, Read, subexpressions
from esterel.ir.kernel.terms import Statement
from esterel.ir.types import BOOLEAN
from esterel.source import Place
from esterel.support.record import record

TRUE, FALSE = Literal(BOOLEAN, True), Literal(BOOLEAN, False)


class Lifetime(Enum):
    KEPT = "kept"  # from one instant to the next
    FLAG = "flag"  # false at the start of every instant
    SCRATCH = "scratch"  # what it holds at the start of an instant does not matter


@record
class Cell(d.Variable):
    """A storage location. Reset gives it `initial`, made of literals and host constants; without one, anything.

    `domain` is the innermost weak suspension around it.
    """

    lifetime: Lifetime = Lifetime.KEPT
    domain: Region | None = None
    counts_for: Statement | None = None  # the statement whose counter it is
    scope: Selection | None = None  # if it is dead whenever control rests elsewhere
    signal: d.Signal | None = None  # if it holds something of a signal; its name then begins with the signal's


@record
class Store:
    """The index is evaluated first. A string that is too long is truncated."""

    cell: Cell
    value: Expression
    index: Expression | None = None


@record
class Invoke:
    procedure: d.Procedure
    references: tuple[Cell, ...]
    arguments: tuple[Expression, ...]


@record
class Require:
    """Reports a run-time error unless the condition holds."""

    condition: Expression
    failure: Failure


Effect = Store | Invoke | Require


@record
class Action:
    """Evaluates the test, if there is one, then has the effects in order."""

    place: Place
    effects: tuple[Effect, ...] = ()
    test: Expression | None = None

    def expressions(self) -> Iterator[Expression]:
        """Every expression and subexpression."""
        if self.test:
            yield from subexpressions(self.test)
        for effect in self.effects:
            for operand in operands(effect):
                yield from subexpressions(operand)

    def read(self) -> Iterator[Cell]:
        yield from (cell_of(e) for e in self.expressions() if isinstance(e, Read))
        for effect in self.effects:
            if isinstance(effect, Invoke):
                yield from effect.references

    def written(self) -> Iterator[Cell]:
        for effect in self.effects:
            if isinstance(effect, Store):
                yield effect.cell
            elif isinstance(effect, Invoke):
                yield from effect.references

    def failures(self) -> Iterator[Failure]:
        yield from (e.failure for e in self.expressions() if isinstance(e, Apply) and e.failure)
        yield from (effect.failure for effect in self.effects if isinstance(effect, Require))


def operands(effect: Effect) -> tuple[Expression, ...]:
    if isinstance(effect, Store):
        return (effect.index, effect.value) if effect.index else (effect.value,)
    return effect.arguments if isinstance(effect, Invoke) else (effect.condition,)


def read(cell: Cell) -> Read:
    return Read(cell.type, cell, cell.place)


def cell_of(reading: Expression) -> Cell:
    assert isinstance(reading, Read) and isinstance(reading.variable, Cell)
    return reading.variable


def is_silent(expression: Expression) -> bool:
    """Can nobody tell whether it was evaluated? (A sensor is read on demand, which promises nothing.)"""
    return not any(isinstance(e, d.HostCall) or isinstance(e, Apply) and e.failure for e in subexpressions(expression))
