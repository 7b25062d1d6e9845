"""C that moves values into and out of slots.

The glue comes after the user's header, whose macros must not reach it, so `$` marks each of its own names.
"""

from __future__ import annotations

from collections.abc import Iterable

from esterel.backends.c.host import Host, value_type
from esterel.files import runtime_text
from esterel.ir.types import BOOLEAN, STRING, Kind, Type


def finish(lines: Iterable[str]) -> str:
    return "\n".join(lines).replace("$", "esterel_") + "\n"


def declarations(*headers: str) -> str:
    """What must come before the program and the glue. Only these functions are exported from a library."""
    exported = [runtime_text(name) for name in ("slots.h", *headers)]
    return runtime_text("glue.h").replace("/* EXPORTED */\n", "".join(exported))


def switch(selector: str, cases: Iterable[str]) -> list[str]:
    numbered = [f"  case {number}: {{ {case} break; }}" for number, case in enumerate(cases)]
    return [f"  switch ({selector}) {{", *numbered, "  default: break;", "  }"]


def _member(type_: Type, slot: str) -> str:
    """Found by its type, since the user's header may well define `real` or `pointer` as a macro."""
    c_type = "void *" if type_.kind in (Kind.STRING, Kind.ABSTRACT) else "double" if type_.is_real else "long long"
    return f"*({c_type} *)&{slot}"


def from_slot(type_: Type, slot: str) -> str:
    if type_.kind is Kind.ABSTRACT:
        return f"*({type_.name} *){_member(type_, slot)}"
    return f"({value_type(type_)}){_member(type_, slot)}"


def to_slot(type_: Type, slot: str, value: str) -> str:
    """A value of an abstract type must be a variable, to which the slot then points."""
    if type_.kind in (Kind.STRING, Kind.ABSTRACT):
        value = f"(void *){'&' * (type_ != STRING)}({value})"
    elif type_.is_real:
        value = f"({type_.name})({value})"
    else:
        value = f"({value}) != 0" if type_ == BOOLEAN else f"(long long)({value_type(type_)})({value})"
    return f"{_member(type_, slot)} = {value};"


def copy(host: Host, type_: Type, target: str, value: str) -> str:
    if type_ == STRING:
        return f"$copy_slot_text({target}, {value}, STRLEN);"
    return f"{host.assignment(type_)}(&{target}, {value});" if type_.kind is Kind.ABSTRACT else f"{target} = {value};"
