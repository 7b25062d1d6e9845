"""Analyses of data expressions, for the back ends: arrays of constants, and the parts to compute ahead.

Host functions may keep state, so their calls must run from left to right, whereas a language such as C evaluates
operands in any order. Its compilers also limit the nesting of parentheses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from esterel.ir.kernel.data import Apply, Expression, HostCall, Literal
from esterel.ir.operators import OPERATORS, Op
from esterel.ir.types import STRING
from esterel.support.record import fields, replace

Save = Callable[[Apply | HostCall], Expression]  # computes it ahead, and gives what reads the result

MIN_ENTRIES = 4  # a shorter array is cheaper as tests
MAX_DEPTH = 40  # each level prints as a few parentheses, and clang allows 256


def as_table(choice: Apply) -> tuple[Expression, list[Literal]] | None:
    """An index and the result for each value of its type, if that is all that `choice` depends on.

    Elaboration turns an array of constants into a tree of tests on the index. This finds the array again.
    """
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


def with_ordered_calls(operands: Sequence[Expression], save: Save) -> Sequence[Expression]:
    """If two calls could be swapped, hands each call to `save` in turn.

    F(x) + G(y)   becomes   a := F(x); b := G(y); a + b
    """
    if sum([_unordered_calls(operand) for operand in operands]) < 2:
        return operands
    return [_with_saved_calls(operand, save) for operand in operands]


def with_limited_depth(root: Expression, save: Save) -> Expression:
    """Hands `save` the numbers that are nested too deep. The calls must be in order already."""

    def cut(e: Expression) -> tuple[Expression, int]:
        if not isinstance(e, (Apply, HostCall)) or _is_lazy(e) or not e.operands:
            return e, 0
        operands, depths = zip(*[cut(operand) for operand in e.operands], strict=True)
        e = e if operands == e.operands else replace(e, operands=operands)
        is_deep = max(depths) >= MAX_DEPTH and (e.type.is_whole or e.type.is_real)
        return (save(e), 0) if is_deep else (e, max(depths) + 1)

    return cut(root)[0]


def _is_lazy(e: Apply | HostCall) -> bool:
    """Its operands run in order, but perhaps not all of them, so none can be taken out."""
    return isinstance(e, Apply) and OPERATORS[e.op].lazy


def _unordered_calls(e: Expression) -> int:
    if not isinstance(e, (Apply, HostCall)):
        return 0
    count = sum([_unordered_calls(operand) for operand in e.operands])
    if isinstance(e, HostCall):
        return max(1, count)
    return min(1, count) if _is_lazy(e) else count


def _with_saved_calls(e: Expression, save: Save) -> Expression:
    if not isinstance(e, (Apply, HostCall)):
        return e
    if _is_lazy(e):
        return save(e) if _unordered_calls(e) else e
    e = replace(e, operands=tuple([_with_saved_calls(operand, save) for operand in e.operands]))
    return save(e) if isinstance(e, HostCall) else e
