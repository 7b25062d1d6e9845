"""Marks the integer literals in data code, so that actions which differ in nothing else can share their code."""

from __future__ import annotations

import re
from collections.abc import Iterable

from esterel.backends.c.host import literal, whole_literal
from esterel.ir.kernel.data import Literal
from esterel.ir.types import INTEGER

_MARKED = re.compile("\1(-?[0-9]+)\1")  # no string of the user's can look like this: they are escaped


def marked_literal(constant: Literal) -> str:
    fits = constant.type.is_whole and INTEGER.low <= int(constant.value) <= INTEGER.high
    return f"\1{constant.value}\1" if fits else literal(constant)


def unmarked(code: str) -> str:
    return _MARKED.sub(lambda found: whole_literal(int(found[1])), code)


def pattern(code: str) -> str:
    return _MARKED.sub("\1", code)


def constants(code: str) -> list[int]:
    return list(map(int, _MARKED.findall(code)))


def filled(code: str, operands: Iterable[str]) -> str:
    """The code with other operands in the places of its literals."""
    remaining = iter(operands)
    return _MARKED.sub(lambda _: next(remaining), code)
