"""The inputs of a program's instants, and how they and their values are written in a script."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from esterel.ir.kernel.terms import Program
from esterel.ir.operators import to_single
from esterel.ir.types import KINDS, Kind, Type
from esterel.ir.values import exported, first_value

ROUNDED = re.compile(r"-?[0-9]+\.[0-9]{6}")  # a real as a transcript shows it


class Stimulus(NamedTuple):
    """The inputs of one instant, as an engine takes them. A value of an abstract type is any object of the host's."""

    inputs: Mapping[str, object]
    results: Mapping[str, tuple[object, ...]] = MappingProxyType({})  # of the tasks that return, by signal


def format_value(type_: Type, value: object, exact: bool = False) -> str:
    """As the classic simulator prints it; with `exact`, a real has all the digits that it needs to be read back."""
    if type_.kind is Kind.BOOLEAN:
        return "true" if value else "false"
    if type_.fields or type_.element:
        return _format_parts(type_.element or type_, exported(type_, value), exact)
    if type_.is_whole:
        return str(exported(type_, value))
    if type_.is_real and not exact:
        return f"{value:f}"
    if type_.is_real and isinstance(value, (int, float)) and math.isfinite(value):
        return _shortest(type_, value)
    return '"' + str(value).replace('"', '""') + '"'


def _format_parts(type_: Type, value: object, exact: bool) -> str:
    """`{x: 1, ok: true}` for a structure, and `{1, 2}` for an array of this type."""
    if isinstance(value, tuple):
        return "{" + ", ".join(_format_parts(type_, element, exact) for element in value) + "}"
    if isinstance(value, dict):
        parts = (f"{field.name}: {_format_parts(field.type, value[field.name], exact)}" for field in type_.fields)
        return "{" + ", ".join(parts) + "}"
    return format_value(type_, value, exact).strip('"')  # even `inf` needs no quotes here


def _shortest(type_: Type, value: float) -> str:
    """Never with six decimals, which is how a recording says that it was rounded."""
    texts = (repr(float(f"{value:.{digits}g}")) for digits in range(6, 10)) if type_.kind is Kind.FLOAT else ()
    text = next((text for text in texts if to_single(float(text)) == value), repr(value))
    return text + "0" if ROUNDED.fullmatch(text) else text


def format_stimulus(program: Program, step: Stimulus) -> str:
    """One command, with its `;`. A value of an abstract type must be its text; missing results are zeros."""
    tasks = {launch.signal: launch.task for launch in program.launches}
    words = []
    for signal in program.interface:
        if signal.name in step.inputs:
            value = f"({format_value(signal.type, step.inputs[signal.name], exact=True)})" if signal.type else ""
            words.append(signal.name + value)
            if types := tasks[signal].references if signal in tasks else ():
                results = zip(types, step.results.get(signal.name) or map(zero, types), strict=True)
                words.append(f"return({', '.join(format_value(*result, exact=True) for result in results)})")
    return " ".join(words) + ";"


def format_script(program: Program, episodes: Iterable[Sequence[Stimulus]]) -> str:
    return "!reset;\n".join("".join(format_stimulus(program, step) + "\n" for step in steps) for steps in episodes)


def zero(type_: Type) -> object:
    """What the host is shown for an undefined variable that is passed by reference."""
    if type_.element:
        return (zero(type_.element),) * type_.length
    if type_.enumerators or type_.fields:
        return first_value(type_)
    python = KINDS[type_.kind].python
    return python() if python else None
