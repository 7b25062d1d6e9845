"""What a name can stand for."""

from __future__ import annotations

from typing import NamedTuple

from esterel.ir.kernel.data import Expression, Function, Procedure, Role, Signal, Variable
from esterel.ir.kernel.terms import Label
from esterel.ir.operators import Op
from esterel.ir.types import Type
from esterel.source import Place
from esterel.support.record import record


class Shape(NamedTuple):
    """A type, or with dimensions (outermost first) an array of it."""

    element: Type
    dimensions: tuple[int, ...] = ()

    def __str__(self) -> str:
        name, bracket, width = str(self.element).partition("[")
        return name + "".join(f"[{size}]" for size in self.dimensions) + bracket + width


@record
class Entry:
    """A plain Entry stands for a declaration that was wrong: its uses are passed over in silence."""

    place: Place


@record
class TypeEntry(Entry):
    shape: Shape


@record
class ConstantEntry(Entry):
    """`fixed` says whether a constant in v5's spelling has a value; it is None for those of v7."""

    values: list[Expression]
    dimensions: tuple[int, ...] = ()
    fixed: bool | None = None


@record
class VariableEntry(Entry):
    variable: Variable
    shape: Shape


@record
class FunctionEntry(Entry):
    target: Function | str  # or an operator, after a renaming
    parameters: tuple[Type, ...]
    result: Type


@record
class ProcedureEntry(Entry):
    procedure: Procedure


@record
class Wire:
    """One signal, with the hidden ones that v7's forms add to it. `wires.py` ties them together."""

    signal: Signal
    bits: dict[Signal, dict[int, Signal]]  # take the emissions of single bits of `signal` and of `following`
    combine: Op | Function | None = None
    registered: bool = False
    following: Signal | None = None  # takes `emit next`
    total: Signal | None = None  # takes the emissions, if their sum may not fit
    copy: Signal | None = None  # remembers a sensor, for `pre`
    default: Expression | None = None  # the value of a `temp` signal that is absent
    reg_formal: bool = False  # an instance declares it `reg`
    emitted_now: bool = False  # by something else than `emit next`
    observed: bool = False  # a registered signal is itself emitted only if something needs that


@record
class SignalEntry(Entry):
    """`role` is the one that this module declares. `tick` has no wire."""

    role: Role
    type: Type | None
    wires: list[Wire]
    dimensions: tuple[int, ...] = ()
    has_past: bool = True  # False for a `sensor`, but not for a `value` input
    has_one_status: bool = False  # `S : T[4]`, unlike `S[4] : T`, can be tested as a whole
    default: Expression | None = None  # as a Wire's, where only this module declares the signal `temp`


@record
class TrapEntry(Entry):
    label: Label
    signal: Signal | None  # if a value or a handler needs one
