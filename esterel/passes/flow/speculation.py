"""What the fast C wants to know of data: a guess at each test, and which actions can run under a mask."""

from __future__ import annotations

from esterel.backends.c.data import Data
from esterel.backends.c.host import value_type
from esterel.ir.grc.actions import Effect, Store
from esterel.ir.kernel.data import Apply, Expression, HostConstant, Literal, Read, subexpressions
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Type

GUARD = "\0"  # in a masked form, stands for the 0 or 1 that says whether control is there
MAX_OPERATIONS = 12
ODDS_OF_EQUALITY = 0.15

_CHEAP = {Op.NOT, Op.AND, Op.OR, Op.EQ, Op.NE, Op.LT, Op.LE, Op.GT, Op.GE, Op.NEG, Op.ADD, Op.SUB, Op.MUL, Op.WRAP}
_CHEAP |= {Op.BIT_NOT, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR}


def odds(test: Expression) -> float:
    if isinstance(test, Apply) and test.op is Op.NOT:
        return 1 - odds(test.operands[0])
    if isinstance(test, Apply) and test.op in (Op.EQ, Op.NE):
        return ODDS_OF_EQUALITY if test.op is Op.EQ else 1 - ODDS_OF_EQUALITY
    return 0.5


def _is_word(type_: Type) -> bool:
    return type_ == BOOLEAN or type_.is_whole and type_.width <= 32


def _is_harmless(root: Expression) -> bool:
    """Is it short, and free of effects and errors whatever the cells hold?"""
    for number, e in enumerate(subexpressions(root)):
        known = isinstance(e, (Literal, Read, HostConstant)) or isinstance(e, Apply) and e.op in _CHEAP
        if number > MAX_OPERATIONS or not known or not _is_word(e.type):
            return False
    return True


class Speculation:
    """Each method gives a masked form, or the empty string if there is none."""

    def __init__(self, data: Data) -> None:
        self._data = data

    def expression(self, e: Expression) -> str:
        if not _is_harmless(e):
            return ""
        if isinstance(e, Apply) and e.op in (Op.AND, Op.OR):
            return f"({(' & ' if e.op is Op.AND else ' | ').join([self.expression(part) for part in e.operands])})"
        return self._data.expression(e)

    def effects(self, effects: tuple[Effect, ...]) -> str:
        lines = []
        for effect in effects:
            if (
                not isinstance(effect, Store)
                or not _is_word(effect.cell.type)
                or not (value := self.expression(effect.value))
            ):
                return ""
            name = self._data.frame.cell(effect.cell)
            changed = f"((esterel_word){name} ^ (esterel_word){value}) & (0 - {GUARD})"
            lines.append(f"{name} = ({value_type(effect.cell.type)})((esterel_word){name} ^ ({changed}));")
        return " ".join(lines)
