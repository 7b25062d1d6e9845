"""Finds the arrays of constants again, which the linker has turned into trees of tests on the index."""

from __future__ import annotations

from esterel.ir.kernel.data import Apply, Expression, HostCall, Literal
from esterel.ir.operators import Op
from esterel.ir.types import STRING
from esterel.support.record import fields

MIN_ENTRIES = 4


def as_table(choice: Apply) -> tuple[Expression, list[Literal]] | None:
    """An index and the result for each value of its type, if that is all that `choice` depends on."""
    test = choice.operands[0]
    if not isinstance(test, Apply) or test.op is not Op.LE or not test.operands[0].type.is_whole:
        return None
    index, entries = test.operands[0], []
    pending: list[tuple[Expression, int, int]] = [(choice, index.type.low, index.type.high)]
    while pending:
        e, low, high = pending.pop()
        if isinstance(e, Literal) and low == high and e.type != STRING:
            entries.append(e)
            continue
        match e:
            case Apply(_, Op.CHOOSE, (Apply(_, Op.LE, (tested, Literal(_, int(middle)))), yes, no)) if (
                low <= middle < high and _same(tested, index)
            ):
                pending += [(no, middle + 1, high), (yes, low, middle)]
            case _:
                return None
    return (index, entries) if len(entries) >= MIN_ENTRIES else None


def _same(a: Expression, b: Expression) -> bool:
    """Are they sure to have one value? Two calls of the host are not."""
    if isinstance(a, Apply) and isinstance(b, Apply):
        alike = (a.op, a.type, len(a.operands)) == (b.op, b.type, len(b.operands))
        return alike and all(map(_same, a.operands, b.operands))
    if isinstance(a, HostCall) or type(a) is not type(b):
        return False
    return all(getattr(a, name) == getattr(b, name) for name in fields(a))
