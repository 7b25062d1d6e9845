"""The parts of an expression that are computed ahead of it.

C evaluates operands in any order, but host functions may keep state, so their calls must run from left to right.
C compilers also limit the nesting of parentheses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from esterel.ir.kernel.data import Apply, Expression, HostCall
from esterel.ir.operators import Op
from esterel.support.record import replace

Save = Callable[[Apply | HostCall], Expression]

_ORDERED_BY_C = (Op.AND, Op.OR, Op.CHOOSE)
MAX_DEPTH = 40


def in_order(operands: Sequence[Expression], save: Save) -> Sequence[Expression]:
    """If C could swap two calls, hands each call to `save` in turn, and puts what that gives in its place."""
    if sum([_unordered_calls(operand) for operand in operands]) < 2:
        return operands
    return [_with_saved_calls(operand, save) for operand in operands]


def shallow(root: Expression, save: Save) -> Expression:
    """Hands `save` the numbers that are nested too deep. Call `in_order` first."""

    def cut(e: Expression) -> tuple[Expression, int]:
        if not isinstance(e, (Apply, HostCall)) or isinstance(e, Apply) and e.op in _ORDERED_BY_C or not e.operands:
            return e, 0
        operands, depths = zip(*[cut(operand) for operand in e.operands], strict=True)
        e = e if operands == e.operands else replace(e, operands=operands)
        is_deep = max(depths) >= MAX_DEPTH and (e.type.is_whole or e.type.is_real)
        return (save(e), 0) if is_deep else (e, max(depths) + 1)

    return cut(root)[0]


def _unordered_calls(e: Expression) -> int:
    if not isinstance(e, (Apply, HostCall)):
        return 0
    count = sum([_unordered_calls(operand) for operand in e.operands])
    if isinstance(e, HostCall):
        return max(1, count)
    return min(1, count) if e.op in _ORDERED_BY_C else count


def _with_saved_calls(e: Expression, save: Save) -> Expression:
    if not isinstance(e, (Apply, HostCall)):
        return e
    if isinstance(e, Apply) and e.op in _ORDERED_BY_C:  # its operands may not all run, so it stays whole
        return save(e) if _unordered_calls(e) else e
    e = replace(e, operands=tuple([_with_saved_calls(operand, save) for operand in e.operands]))
    return save(e) if isinstance(e, HostCall) else e
