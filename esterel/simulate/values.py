"""Python objects as values of Esterel's types."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

from esterel.files import encode
from esterel.ir.operators import to_single
from esterel.ir.types import STRING_CAPACITY, Kind, Type

_ZEROS = {Kind.BOOLEAN: False, Kind.FLOAT: 0.0, Kind.DOUBLE: 0.0, Kind.STRING: "", Kind.ABSTRACT: None}


def zero(type_: Type) -> Any:
    """What the host is shown for an undefined variable that is passed by reference."""
    return (zero(type_.element),) * type_.length if type_.element else _ZEROS.get(type_.kind, 0)


def fits(text: str) -> bool:
    return len(encode(text)) <= STRING_CAPACITY


def is_boolean(given: object) -> bool:
    """NumPy's booleans count too."""
    return isinstance(given, bool) or getattr(given, "dtype", None) == "bool" and not getattr(given, "shape", ())


def convert(type_: Type, given: Any) -> Any:
    """The value as engines hold it. The text of a ValueError goes on from the value: "is not of type..."."""
    kind = type_.kind
    if kind is Kind.ABSTRACT and given is not None:
        return given
    if kind is Kind.BOOLEAN and is_boolean(given):
        return bool(given)
    if type_.is_whole and isinstance(given, Integral) and not isinstance(given, bool):
        if not type_.low <= int(given) <= type_.high:
            raise ValueError(f"is outside the range of {type_}, {type_.low} to {type_.high}")
        return int(given)
    if type_.is_real and isinstance(given, Real) and not isinstance(given, bool):
        try:
            return to_single(float(given)) if kind is Kind.FLOAT else float(given)
        except OverflowError:
            raise ValueError(f"is outside the range of {type_}") from None
    if kind is Kind.STRING and isinstance(given, str):
        if b"\0" in encode(given):
            raise ValueError("holds a null character")
        return given
    if type_.element and isinstance(given, (tuple, list)) and len(given) == type_.length:
        return tuple(convert(type_.element, element) for element in given)
    raise ValueError(f"is not of type {type_}")
