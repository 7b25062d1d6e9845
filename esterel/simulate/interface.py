"""Checks what a user gives to a program against its interface, and spells values as text."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

from esterel.diagnostics import EsterelError
from esterel.files import encode
from esterel.ir.kernel.data import Role, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.types import BITWISE_KINDS, Kind, Type
from esterel.ir.values import exported
from esterel.simulate.host import Host, convert, is_boolean

_WHOLE = re.compile(r"-?(?:[0-9]+|0[xX][0-9a-fA-F]+|0[bB][01]+)")
_ENOUGH_DIGITS = 320  # to be outside every type; Python refuses to read thousands
_REAL = re.compile(r"-?(?:[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?|inf|nan)")


class InputError(EsterelError, ValueError):
    """The inputs of an instant are refused, and the state is left alone. `message` is in the classic wording."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(f"{message} ({detail})" if detail else message)
        self.message = message
        self.detail = detail


class Interface:
    def __init__(self, program: Program, host: Host) -> None:
        self.program = program
        self.host = host
        self.inputs = {s.name: s for s in program.interface if s.is_input or s.role is Role.SENSOR}
        self.outputs = {signal.name: signal for signal in program.outputs}
        self.launches = {launch.signal.name: launch for launch in program.launches}
        self._usual: dict[str, tuple[type | None, Any, Any]] = {}
        self.has_relations = bool(program.exclusions or program.implications)

    @cached_property
    def _exclusions(self) -> dict[str, list[tuple[int, int, str]]]:
        """By signal: each relation, and its rank there."""
        members: dict[str, list[tuple[int, int, str]]] = {}
        for number, exclusion in enumerate(self.program.exclusions):
            for rank, signal in enumerate(exclusion.signals):
                members.setdefault(signal.name, []).append((number, rank, signal.name))
        return members

    @cached_property
    def _implications(self) -> dict[str, list[tuple[int, str, str]]]:
        """By premise."""
        rules: dict[str, list[tuple[int, str, str]]] = {}
        for number, rule in enumerate(self.program.implications):
            rules.setdefault(rule.premise.name, []).append((number, rule.premise.name, rule.conclusion.name))
        return rules

    def input(self, name: str) -> Signal:
        if name not in self.inputs:
            raise InputError(f"not an input : {name}", suggestion(name, self.inputs))
        return self.inputs[name]

    def _usual_values(self, name: str) -> tuple[type | None, Any, Any]:
        """The class and the bounds of those that an engine takes as they are."""
        type_ = self.input(name).type
        usual: tuple[type | None, Any, Any] = None, 0, 0
        if type_ is None or type_.kind is Kind.BOOLEAN:
            usual = bool, type_ is None, True
        elif type_.kind in BITWISE_KINDS:
            usual = int, type_.low, type_.high
        elif type_.kind is Kind.DOUBLE:
            usual = float, -math.inf, math.inf
        return self._usual.setdefault(name, usual)

    def admit_inputs(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The inputs as an engine takes them. None is an absent input, and so is False for a pure one."""
        inputs, usual = {}, self._usual
        for name, value in given.items():
            python, low, high = usual.get(name) or self._usual_values(name)
            if type(value) is python and low <= value <= high:
                inputs[name] = value
                continue
            signal = self.inputs[name]
            if value is None:
                continue
            if signal.type:
                inputs[name] = self.admit(signal.type, value, f"signal {name}")
            elif value is not True and not is_boolean(value):
                raise InputError(f"pure signal {name} should have no value", f"give True or False, not {value!r}")
            elif value:
                inputs[name] = True
        return inputs

    def admit_results(self, name: str, given: Collection[Any], as_text: bool = False) -> tuple[Any, ...]:
        """The new values of the references of the task that returns by this signal."""
        types = self.launches[name].task.references if name in self.launches else ()
        if len(given) != len(types):
            raise InputError(f"signal {name} should return {len(types)} value{'s' * (len(types) != 1)}")
        admit = self.parse if as_text else self.admit
        return tuple(admit(type_, value, f"each result of {name}") for type_, value in zip(types, given, strict=True))

    def admit(self, type_: Type, given: Any, subject: str) -> Any:
        try:
            return self._admit(type_, given)
        except ValueError as problem:
            raise wrong_value(subject, type_, f"the value {problem}") from None

    def parse(self, type_: Type, text: str, subject: str) -> Any:
        try:
            return self._admit(type_, parse_value(type_, text))
        except ValueError as problem:
            raise wrong_value(subject, type_, f"{text!r:.100} {problem}") from None

    def _admit(self, type_: Type, given: Any) -> Any:
        value = convert(type_, given)
        if type_.kind is Kind.STRING and len(encode(value)) > self.program.string_capacity:
            raise ValueError(f"is longer than {self.program.string_capacity} bytes")
        return self.host.admit(type_, value) if type_.kind is Kind.ABSTRACT else value

    def present(self, type_: Type | None, value: Any) -> Any:
        """An engine's value as the user sees it."""
        if type_ and type_.kind is Kind.ABSTRACT:
            return self.host.present(type_, value)
        return exported(type_, value) if type_ else value

    def broken_relation(self, present: Collection[str]) -> InputError | None:
        """The first that is broken, exclusions first. It looks only at the relations of the present signals."""
        if not self.has_relations or len(present) < 2 and not self.program.implications:
            return None
        members = sorted(member for name in present for member in self._exclusions.get(name, ()))
        for (exclusion, _, name), (other_exclusion, _, other) in pairwise(members):
            if exclusion == other_exclusion:
                return InputError(f"exclusion violated: {name} # {other}")
        unmet = [rule for name in present for rule in self._implications.get(name, ()) if rule[2] not in present]
        return InputError("implication violated: {1} => {2}".format(*min(unmet))) if unmet else None


def wrong_value(subject: str, type_: Type, detail: str = "") -> InputError:
    return InputError(f"{subject} should have a value of type {type_}", detail)


def suggestion(name: object, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    folded = {other.lower(): other for other in known}
    near = get_close_matches(str(name).lower()[:100], folded, n=1)
    return f"did you mean {folded[near[0]]}?" if near else ""


def parse_value(type_: Type, text: str) -> Any:
    """The value of a text without its quotes; that of an abstract type is still the text. Raises ValueError."""
    if type_.kind in (Kind.STRING, Kind.ABSTRACT, Kind.ENUM):
        return text
    if type_.fields or type_.element:
        words = re.findall(r"[{},:]|[^\s{},:]+", text)[::-1]
        value = _parse_parts(type_.element or type_, (type_.length,) * bool(type_.element), words)
        if words:
            raise ValueError(f"goes on after its end, with {words[-1]!r:.40}")
        return value
    if type_.kind is Kind.BOOLEAN and text in ("true", "false"):
        return text == "true"
    if type_.is_whole and _WHOLE.fullmatch(text):
        if not (digits := text.removeprefix("-")).isdigit():
            return int(text, 0)
        magnitude = int(digits.lstrip("0")[:_ENOUGH_DIGITS] or "0")
        return -magnitude if text[0] == "-" else magnitude
    if type_.is_real and _REAL.fullmatch(text):
        value = convert(type_, float(text))
        if math.isinf(value) and "inf" not in text:
            raise ValueError(f"is outside the range of {type_}")
        return value
    raise ValueError(f"is not of type {type_}")


def _parse_parts(type_: Type, dimensions: tuple[int, ...], words: list[str]) -> Any:
    """Takes `{1, 2}` or `{x: 1, ok: true}` from the end of the words. The names of fields may be left out."""
    word = words.pop() if words else ""
    if not dimensions and not type_.fields:
        try:
            return parse_value(type_, word)
        except ValueError as problem:
            raise ValueError(f"has {word!r:.40}, which {problem}") from None
    if word != "{":
        raise ValueError("lacks an opening brace")
    parts: dict[object, Any] = {}
    while word != "}":
        if dimensions:
            parts[len(parts)] = _parse_parts(type_, dimensions[1:], words)
        else:
            name = words[-1] if words[-2:-1] == [":"] else None
            del words[len(words) - 2 * bool(name) :]
            fields = [field for field in type_.fields if field.name not in parts and name in (field.name, None)]
            if not fields:
                raise ValueError(f"has a field {name} too many" if name else "has too many fields")
            parts[fields[0].name] = _parse_parts(fields[0].type, fields[0].dimensions, words)
        if (word := words.pop() if words else "") not in (",", "}"):
            raise ValueError("lacks a comma or a closing brace")
    return tuple(parts.values()) if dimensions else parts
