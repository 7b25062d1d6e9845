"""Runs the actions of a circuit's steps on Python values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from esterel.ir.grc.actions import Action, Cell, Invoke, Store, cell_of
from esterel.ir.kernel.data import Apply, Expression, HostCall, HostConstant, Literal, Read, Value
from esterel.ir.kernel.terms import Call
from esterel.ir.operators import Op, compute, fails
from esterel.ir.types import Kind
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import Host
from esterel.simulate.values import fits, zero


class DataPath:
    """The cells and the input ports during one instant. The first check that fails raises ReactionError."""

    def __init__(self, host: Host, cells: dict[Cell, Any], ports: Mapping[str, Any]) -> None:
        self.cells = cells
        self._host = host
        self._ports = ports

    def initial(self, cell: Cell) -> Any:
        return self._evaluate(cell.initial) if cell.initial else zero(cell.type)

    def run(self, action: Action) -> bool:
        """Gives the outcome of the test."""
        outcome = bool(action.test and self._evaluate(action.test))
        cells = self.cells
        for effect in action.effects:
            if isinstance(effect, Store) and effect.index:
                index, value = self._evaluate(effect.index), self._evaluate(effect.value)
                cells[effect.cell] = (*cells[effect.cell][:index], value, *cells[effect.cell][index + 1 :])
            elif isinstance(effect, Store):
                cells[effect.cell] = self._evaluate(effect.value)
            elif isinstance(effect, Invoke):
                call = Call(action.place, effect.procedure, effect.references, effect.arguments)
                arguments = [self._evaluate(argument) for argument in effect.arguments]
                results = self._host.procedure(call, [cells[cell] for cell in effect.references], arguments)
                cells.update(zip(effect.references, results, strict=True))
            elif not self._evaluate(effect.condition):
                raise ReactionError(effect.failure)
        return outcome

    def _evaluate(self, e: Expression) -> Any:
        match e:
            case Literal():
                return e.value
            case Read():
                return self.cells[cell_of(e)]
            case Value():
                return self._ports.get(e.signal.name, zero(e.type))
            case Apply():
                return self._apply(e)
            case HostCall():
                return self._host.function(e.function, [self._evaluate(operand) for operand in e.operands])
            case HostConstant():
                return self._host.constant(e.constant)

    def _apply(self, e: Apply) -> Any:
        op, first = e.op, e.operands[0]
        if op is Op.AND:
            return self._evaluate(first) and self._evaluate(e.operands[1])
        if op is Op.OR:
            return self._evaluate(first) or self._evaluate(e.operands[1])
        if op is Op.CHOOSE:
            return self._evaluate(e.operands[1 if self._evaluate(first) else 2])
        values = [self._evaluate(operand) for operand in e.operands]
        if e.failure and _fails(e, values):
            raise ReactionError(e.failure)
        if op is Op.INDEX:
            return values[0][values[1]]
        if op in (Op.REQUIRE, Op.FIT):
            return values[-1]
        if op is Op.FILL:
            return (values[0],) * e.type.length
        if first.type.kind is Kind.ABSTRACT:
            return (self._host.equal if op is Op.EQ else self._host.differ)(first.type, *values)
        return compute(op, e.type, *values)


def _fails(e: Apply, values: list[Any]) -> bool:
    if e.op is Op.INDEX:
        return len(values) > 2 and not values[2][values[1]]
    if e.op is Op.REQUIRE:
        return not (all(values[0]) if e.operands[0].type.element else values[0])
    return not fits(values[0]) if e.op is Op.FIT else fails(e.op, e.type, *values)
