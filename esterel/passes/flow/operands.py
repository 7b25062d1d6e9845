"""One data action in place of several that differ in their literals, which then come from a table.

O := 3; x := x + 1
O := 7; x := x + 1          O := operand; x := x + 1
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from esterel.ir.flow.steps import DataAction, FlowBuilder
from esterel.ir.flow.words import Delivery
from esterel.ir.grc.actions import Cell, Effect, Invoke, Store, operands
from esterel.ir.kernel.data import Apply, Expression, HostCall, Literal, Read, Value
from esterel.ir.ranges import hull
from esterel.ir.types import Type, sized
from esterel.support.record import replace

Operand = Callable[[list[int]], Cell]  # gives the cell that will hold one of these values
_Joining = Callable[[Sequence[Expression]], Expression]  # makes one of the expressions at one place of several actions


def operand_type(values: Sequence[int]) -> Type:
    """It is signed, so that the cell compares as the literals did."""
    return sized(min(-1, *values), max(values))


def merged_action(builder: FlowBuilder, alike: Sequence[DataAction], operand: Operand) -> DataAction:
    """The actions must have one form. The result has the cells, failures and ports of the first."""
    if all(action.literals == alike[0].literals for action in alike):
        return alike[0]
    return _zipped(builder, alike, partial(_merged, operand), 0)


def with_ports(builder: FlowBuilder, action: DataAction, other: DataAction) -> DataAction:
    """The action on the ports of another, which has its form or is one of those that were merged into it."""
    return _zipped(builder, [action, other], _ported, 1)


def _zipped(builder: FlowBuilder, alike: Sequence[DataAction], join: _Joining, delivering: int) -> DataAction:
    effects = [_effect(column, join, delivering) for column in zip(*[action.effects for action in alike], strict=True)]
    tests = [action.test for action in alike if action.test]
    builder.place = alike[0].place
    return builder.action(effects, join(tests) if tests else None)


def _effect(alike: Sequence[Effect | Delivery], join: _Joining, delivering: int) -> Effect | Delivery:
    first = alike[0]
    if isinstance(first, Delivery):
        return Delivery([each.signal for each in alike if isinstance(each, Delivery)][delivering], first.value)
    merged = _columns([operands(effect) for effect in alike if not isinstance(effect, Delivery)], join)
    if isinstance(first, Store):
        return Store(first.cell, merged[-1], merged[0] if first.index else None)
    return replace(first, arguments=merged) if isinstance(first, Invoke) else replace(first, condition=merged[0])


def _columns(rows: list[tuple[Expression, ...]], join: _Joining) -> tuple[Expression, ...]:
    return tuple([join(column) for column in zip(*rows, strict=True)])


def _joined_operands(alike: Sequence[Expression], join: _Joining) -> tuple[Expression, ...]:
    return _columns([e.operands for e in alike if isinstance(e, (Apply, HostCall))], join)


def _ported(pair: Sequence[Expression]) -> Expression:
    first, other = pair
    if isinstance(first, (Apply, HostCall)):
        return replace(first, operands=_joined_operands(pair, _ported))
    return other if isinstance(first, Value) else first


def _merged(operand: Operand, alike: Sequence[Expression]) -> Expression:
    first, type_ = alike[0], hull(*[e.type for e in alike])
    if isinstance(first, (Apply, HostCall)):
        return replace(first, type=type_, operands=_joined_operands(alike, partial(_merged, operand)))
    values = [int(e.value) for e in alike if isinstance(e, Literal) and type_.is_whole]
    if len(set(values)) <= 1:
        return first
    cell = operand(values)
    return Read(type_, cell, cell.place)
