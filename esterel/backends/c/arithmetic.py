"""Arithmetic on whole types, without undefined behaviour whatever the width of `int`."""

from __future__ import annotations

from collections.abc import Callable

from esterel.backends.c.frame import Frame
from esterel.backends.c.host import value_type, whole_literal
from esterel.backends.c.support import call
from esterel.ir.kernel.data import Apply, Expression, Literal
from esterel.ir.operators import Op
from esterel.ir.types import Type

_RING = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.BIT_AND: "&", Op.BIT_OR: "|", Op.BIT_XOR: "^"}
_CARRIERS = (
    ("esterel_integer", -(1 << 31), (1 << 31) - 1),
    ("esterel_word", 0, (1 << 32) - 1),
    ("long long", -(1 << 63), (1 << 63) - 1),
)
_UNSIGNED = "unsigned long long"


def carrier(*types: Type) -> str:
    """The smallest C type of at least 32 bits that holds all these."""
    low, high = min(type_.low for type_ in types), max(type_.high for type_ in types)
    return next((name for name, least, most in _CARRIERS if least <= low and high <= most), _UNSIGNED)


def _modular(type_: Type) -> str:
    return "esterel_word" if type_.width <= 32 else _UNSIGNED


def _unsigned_literal(value: int) -> str:
    return f"{value % (1 << 64)}ULL"


def wrapped(type_: Type, bits: str) -> str:
    """The number whose low bits are those of the unsigned expression `bits`."""
    if type_.width not in (32, 64):
        mask, sign = (1 << type_.width) - 1, 1 << type_.width - 1
        bits = f"(({bits}) & {mask:#x}u)"
        if type_.signed:
            bits = f"({bits} ^ {sign:#x}u) - {sign:#x}u"
    return f"({carrier(type_)})({bits})"


def narrowed(type_: Type, low: int, high: int, number: str, reporting: str) -> str:
    """The number if it lies from `low` to `high`, and else the lowest of the type."""
    bounds = map(_unsigned_literal, (low, max(0, high - low + 1), type_.low))
    return f"({value_type(type_)}){call('narrow', f'({_UNSIGNED}){number}', *bounds, reporting)}"


class Arithmetic:
    def __init__(self, frame: Frame, text: Callable[[Expression], str]) -> None:
        self._frame = frame
        self._text = text

    def result(self, e: Apply) -> str:
        first, last = e.operands[0], e.operands[-1]
        match e.op:
            case Op.DIV | Op.MOD:
                return self._division(e)
            case Op.SHIFT_RIGHT:
                if not first.type.signed and last.type.high < first.type.width:
                    bits = f"({_modular(first.type)}){self._text(first)} >> {self._text(last)}"
                else:
                    function = "shift_right" if first.type.signed else "shift_right_unsigned"
                    bits = call(function, self._text(first), self._text(last))
                return wrapped(e.type, f"({_modular(e.type)})({bits})")
            case Op.SATURATE | Op.NARROW:
                return f"({carrier(e.type)}){self._restricted(e)}"
        return wrapped(e.type, self._bits(e))

    def _bits(self, e: Apply) -> str:
        """Computes modulo 2^32 or 2^64. A chain such as `a + b - c` stays flat, since compilers limit nesting."""
        cast = f"({_modular(e.type)})"
        first = e.operands[0]
        if e.op in _RING:
            level = (Op.ADD, Op.SUB) if e.op in (Op.ADD, Op.SUB) else (e.op,)
            parts = [f" {_RING[e.op]} {cast}{self._text(e.operands[1])}"]
            while isinstance(first, Apply) and first.op in level and first.type == e.type:
                parts.append(f" {_RING[first.op]} {cast}{self._text(first.operands[1])}")
                first = first.operands[0]
            return cast + self._text(first) + "".join(reversed(parts))
        operand = cast + self._text(first)
        if e.op is Op.SHIFT_LEFT:
            distance = e.operands[1]
            if distance.type.high < 32:
                return f"{operand} << {self._text(distance)}"
            return cast + call("shift_left", operand, self._text(distance))
        return {Op.NEG: "0u - ", Op.BIT_NOT: "~", Op.WRAP: ""}[e.op] + operand

    def _division(self, e: Apply) -> str:
        dividend, divisor = e.operands
        type_ = carrier(dividend.type, divisor.type)
        a, b = f"({type_}){self._text(dividend)}", f"({type_}){self._text(divisor)}"
        if isinstance(divisor, Literal) and divisor.value not in (0, -1):
            exact = f"({a} {'/' if e.op is Op.DIV else '%'} {b})"
        else:
            type_ = carrier(dividend.type, divisor.type, e.type)
            suffix = {"esterel_integer": "", "long long": "_long"}.get(type_, "_unsigned")
            exact = call(("divide" if e.op is Op.DIV else "modulo") + suffix, a, b, self._frame.reporting(e.failure))
        return f"({carrier(e.type)}){exact}"

    def _restricted(self, e: Apply) -> str:
        source = e.operands[0]
        low, high = max(e.type.low, source.type.low), min(e.type.high, source.type.high)
        text = self._text(source)
        if (low, high) == (source.type.low, source.type.high):
            return text
        if e.op is Op.NARROW:
            return narrowed(e.type, low, high, text, self._frame.reporting(e.failure))
        if low > high:
            return f"((void){text}, {whole_literal(e.type.low if source.type.high < e.type.low else e.type.high)})"
        function = "saturate" if source.type.signed else "saturate_unsigned"
        return call(function, text, whole_literal(low), whole_literal(high))
