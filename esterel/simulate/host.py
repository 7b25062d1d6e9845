"""The constants, functions, procedures and abstract types that a program leaves to its user, and values in Python."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Protocol, assert_never

from esterel.diagnostics import EsterelError, ProgramError, UsageError
from esterel.files import StrPath, encode
from esterel.ir.kernel.data import Constant, Function
from esterel.ir.kernel.terms import Call, Program
from esterel.ir.kernel.uses import HostObject, Uses
from esterel.ir.operators import to_single
from esterel.ir.types import Kind, Type
from esterel.ir.values import exported, with_field


class HostError(EsterelError):
    """The user's code gave something that the program cannot take."""


class HostFault(HostError, ProgramError):
    """The user's C is wrong about an object that the program declares."""


class BadHeader(HostFault):
    """The user's header does not compile, or lacks a type. It may be meant for another machine."""


class HostCrash(HostFault):
    """The user's C has ended its process. Its variables start afresh in the next one."""


class HostTimeout(HostCrash):
    """The user's C has been stopped at a deadline."""

    status = 3


def header_path(first_source: StrPath) -> str:
    return os.path.splitext(first_source)[0] + ".h"


class Host(Protocol):
    """Takes and gives values in the form that engines hold."""

    def prepare(self, program: Program) -> None:
        """Raises an error now for whatever the program would miss later. Engines need not call it."""

    def constant(self, constant: Constant) -> Any: ...

    def function(self, function: Function, arguments: Sequence[Any]) -> Any: ...

    def procedure(self, call: Call, references: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
        """The new values of the references."""

    def equal(self, type_: Type, left: Any, right: Any) -> bool:
        """`=` on an abstract type."""

    def differ(self, type_: Type, left: Any, right: Any) -> bool:
        """`<>` on an abstract type."""

    def admit(self, type_: Type, given: Any) -> Any:
        """The value of an abstract type for what the user gave as an input. Raises ValueError if there is none."""

    def present(self, type_: Type, value: Any) -> Any:
        """What the user is shown for a value of an abstract type."""


class SharedObjects:
    """The part of a Host for which a value of an abstract type is a Python object, as the user gives and sees it."""

    def equal(self, type_: Type, left: Any, right: Any) -> bool:
        return bool(left == right)

    def differ(self, type_: Type, left: Any, right: Any) -> bool:
        return bool(left != right)

    def admit(self, type_: Type, given: Any) -> Any:
        return given

    def present(self, type_: Type, value: Any) -> Any:
        return value


class PythonHost(SharedObjects):
    """Finds definitions by name in a mapping, or among the attributes of an object such as a module.

    A value of an abstract type is any object but None. It is shared, not copied, so it must never be changed.
    """

    def __init__(self, definitions: object = None) -> None:
        self._definitions: Any = definitions
        self._is_mapping = isinstance(definitions, Mapping)

    def find(self, name: str) -> Any:
        """The definition of a name, or None."""
        if self._is_mapping:
            return self._definitions.get(name)
        return getattr(self._definitions, name, None)

    def prepare(self, program: Program) -> None:
        if program.needs_host:
            self._require(Uses(program).host_objects)

    def _require(self, objects: Iterable[HostObject]) -> None:
        missing = [wanted for wanted in objects if self.find(wanted.name) is None]
        if missing:
            listed = ", ".join(f"{type(one).__name__.lower()} {one.name} ({one.place})" for one in missing)
            raise UsageError(
                f"the program needs host code that defines {listed}; give it with --host, or host= in Python"
            )

    def constant(self, constant: Constant) -> Any:
        return _checked(constant.name, constant.type, self._get(constant))

    def function(self, function: Function, arguments: Sequence[Any]) -> Any:
        return _checked(
            function.name, function.result, self._get(function)(*map(exported, function.parameters, arguments))
        )

    def procedure(self, call: Call, references: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
        procedure = call.procedure
        types = procedure.references
        shown = list(map(exported, types + procedure.parameters, [*references, *arguments]))
        given = self._get(procedure)(*procedure.as_declared(shown))
        if len(types) < 2:
            given = (given,)[: len(types)]
        elif not isinstance(given, (tuple, list)) or len(given) != len(types):
            raise HostError(f"{procedure.name} must return a tuple of {len(types)} values, not {given!r}")
        return tuple(_checked(procedure.name, type_, value) for type_, value in zip(types, given, strict=True))

    def _get(self, wanted: HostObject) -> Any:
        if (found := self.find(wanted.name)) is None:
            self._require([wanted])
        return found


def _checked(name: str, type_: Type, given: Any) -> Any:
    try:
        return convert(type_, given)
    except ValueError as problem:
        raise HostError(f"the host's {name} gave {given!r}, which {problem}") from None


# Python objects as values of Esterel's types.


def is_boolean(given: object) -> bool:
    """NumPy's booleans count too."""
    return isinstance(given, bool) or getattr(given, "dtype", None) == "bool" and not getattr(given, "shape", ())


def convert(type_: Type, given: Any) -> Any:
    """The value as engines hold it. The text of a ValueError goes on from the value: "is not of type..."."""
    match type_.kind:
        case Kind.INTEGER | Kind.SIZED | Kind.BITS:
            if isinstance(given, (int, Integral)) and not isinstance(given, bool):
                if not type_.low <= int(given) <= type_.high:
                    raise ValueError(f"is outside the range of {type_}, {type_.low} to {type_.high}")
                return int(given)
        case Kind.ENUM:
            if isinstance(name := getattr(given, "name", given), str):  # a member of one of Python's has a name
                if name not in (codes := dict(type_.enumerators)):
                    raise ValueError(f"is not one of {', '.join(codes)}")
                return codes[name]
        case Kind.STRUCT:
            return _convert_structure(type_, given)
        case Kind.BOOLEAN:
            if is_boolean(given):
                return bool(given)
        case Kind.FLOAT | Kind.DOUBLE:
            if isinstance(given, (float, Real)) and not isinstance(given, bool):
                try:
                    return to_single(float(given)) if type_.kind is Kind.FLOAT else float(given)
                except OverflowError:
                    raise ValueError(f"is outside the range of {type_}") from None
        case Kind.STRING:
            if isinstance(given, str):
                if b"\0" in encode(given):
                    raise ValueError("holds a null character")
                return given
        case Kind.ABSTRACT:
            if given is not None:
                return given
        case Kind.ARRAY:
            if type_.element and isinstance(given, (tuple, list)) and len(given) == type_.length:
                return tuple(convert(type_.element, element) for element in given)
        case _:
            assert_never(type_.kind)
    raise ValueError(f"is not of type {type_}")


def _convert_structure(type_: Type, given: Any) -> int:
    """From a mapping, a sequence of the fields in their order, or an object that has them as attributes."""
    names = [field.name for field in type_.fields]
    if isinstance(given, (tuple, list)) and len(given) == len(names):
        given = dict(zip(names, given, strict=True))
    elif not isinstance(given, Mapping):
        given = {name: getattr(given, name) for name in names if hasattr(given, name)}
    if given.keys() != set(names):
        raise ValueError(f"does not have just the fields of {type_}: {', '.join(names)}")
    whole = 0
    for field in type_.fields:
        elements = [given[field.name]]
        for size in field.dimensions:
            if not all(isinstance(row, (tuple, list)) and len(row) == size for row in elements):
                raise ValueError(f"lacks an array of {size} in its field {field.name}")
            elements = [element for row in elements for element in row]
        for index, element in enumerate(elements):
            try:
                whole = with_field(type_, whole, field.offset, index, convert(field.type, element))
            except ValueError as problem:
                raise ValueError(f"has a field {field.name} that {problem}") from None
    return whole
