"""What a statement can test.

A condition on statuses alone is evaluated in three-valued logic. One that contains `Holds` is evaluated
from left to right, operand by operand, and stops early: `A and Holds(e)` is `if A then if e`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from esterel.ir.kernel.data import Expression, Signal
from esterel.source import Place
from esterel.support.record import record


@record
class Present:
    signal: Signal
    place: Place


@record
class Pre:
    """`pre(S)`, or with `absent`, `pre(not S)`. Both are false in the first instant of S."""

    signal: Signal
    absent: bool = False


@record
class Holds:
    """A data test. It is never decided before control reaches it, even on a literal."""

    expression: Expression
    place: Place


@record
class Not:
    operand: Condition


@record
class All:
    operands: tuple[Condition, ...]


@record
class AnyOf:
    operands: tuple[Condition, ...]


Condition = Present | Pre | Holds | Not | All | AnyOf

ALWAYS = All(())  # `tick`
NEVER = AnyOf(())


def negation(operand: Condition) -> Condition:
    if operand is ALWAYS or operand is NEVER:
        return NEVER if operand is ALWAYS else ALWAYS
    return operand.operand if isinstance(operand, Not) else Not(operand)


def conjunction(operands: Iterable[Condition]) -> Condition:
    return _combined(operands, ALWAYS, NEVER)


def disjunction(operands: Iterable[Condition]) -> Condition:
    return _combined(operands, NEVER, ALWAYS)


def _combined(operands: Iterable[Condition], neutral: All | AnyOf, absorbing: All | AnyOf) -> Condition:
    kept = tuple(operand for operand in operands if operand is not neutral)
    if absorbing in kept and not any(map(tests_data, kept)):
        return absorbing
    return type(neutral)(kept) if len(kept) > 1 else kept[0] if kept else neutral


def atoms(root: Condition) -> Iterator[Present | Pre | Holds]:
    stack = [root]
    while stack:
        condition = stack.pop()
        if isinstance(condition, Not):
            stack.append(condition.operand)
        elif isinstance(condition, (All, AnyOf)):
            stack += reversed(condition.operands)
        else:
            yield condition


def tests_data(condition: Condition) -> bool:
    return any(isinstance(atom, Holds) for atom in atoms(condition))
