"""C types and literals, and the declarations of what the host supplies."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from esterel.backends.c.names import KEYWORDS, Names
from esterel.diagnostics import UsageError
from esterel.files import encode, runtime_text
from esterel.ir.kernel.data import Constant, Function, Literal, Procedure
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import HostObject
from esterel.ir.types import STRING, Kind, Type

_WHOLE = (
    (8, "unsigned char", "signed char"),
    (16, "unsigned short", "short"),
    (32, "esterel_word", "esterel_integer"),
    (64, "unsigned long long", "long long"),
)
_PROMOTED_AS_THEY_ARE = {"integer", "double", "char *"}


def unsigned_type(width: int) -> str:
    return next(unsigned for bits, unsigned, _ in _WHOLE if width <= bits)


def value_type(type_: Type) -> str:
    """How a value is passed and returned."""
    if type_.kind in (Kind.SIZED, Kind.BITS):
        return next(names[type_.signed] for bits, *names in _WHOLE if type_.width <= bits)
    if type_.element:
        return f"{stored_type(type_.element)[0]} *"
    return "char *" if type_ == STRING else type_.name


def passed_width(type_: Type) -> int:
    """The bits of the C type of a sized number or a vector."""
    return next(bits for bits, *_ in _WHOLE if type_.width <= bits)


def stored_type(type_: Type) -> tuple[str, str]:
    """What comes before and after the name in the declaration of a variable."""
    if type_.element:
        before, after = stored_type(type_.element)
        return before, f"[{type_.length}]{after}"
    return ("char", "[STRLEN]") if type_ == STRING else (value_type(type_), "")


def is_passed_as_pointer(type_: Type) -> bool:
    return type_.kind in (Kind.STRING, Kind.ARRAY)


def reference_type(type_: Type) -> str:
    return value_type(type_) if is_passed_as_pointer(type_) else f"{value_type(type_)} *"


def whole_literal(value: int) -> str:
    if value in (-1 << 31, -1 << 63):
        return f"({whole_literal(value + 1)} - 1)"
    suffix = "ULL" if value >= 1 << 63 else "LL" if abs(value) >= 1 << 31 else ""
    return f"({value}{suffix})" if value < 0 else f"{value}{suffix}"


def literal(constant: Literal) -> str:
    value = constant.value
    if isinstance(value, str):
        escaped = "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in encode(value))
        return f'(char *)"{escaped}"'
    if not constant.type.is_real:
        return whole_literal(int(value))
    suffix = "f" if constant.type.kind is Kind.FLOAT else ""
    if math.isinf(value):
        return f"({math.copysign(1, value)}{suffix} / 0.0{suffix})"
    return f"({float(value)!r}{suffix})"


def v5_environment(program: Program, own_code: str = "") -> str:
    """What a header written for v5 takes for granted. It opens a file, whose `own_code` may use the C library.

    The library's functions must not take the names of the user's. Its macros and types may be what the user means.
    """
    objects: list[Type | HostObject] = [*program.types, *program.constants, *program.functions, *program.procedures]
    used = re.findall(r"\w+(?=\()|\bstd\w+", own_code)  # functions and streams
    names = {program.name, *(item.name for item in objects)}.difference(KEYWORDS, used)
    hidden = sorted(name for name in names if name.islower() and not name.endswith("_t"))
    hiding = "".join(f"#define {name} esterel_library_{name}\n" for name in hidden)
    return hiding + runtime_text("c/v5_environment.h") + "".join(f"#undef {name}\n" for name in hidden)


class Host:
    """Gives the C name of each host object, and remembers to declare it."""

    def __init__(self, program: Program, names: Names, base: str) -> None:
        self._program = program
        self._names = names
        self._base = base
        self._declared: dict[str, str] = {}
        for type_ in program.types:
            names.host(type_.name, type_, program.place)

    def constant(self, constant: Constant) -> str:
        name = self._names.host(constant.name, constant, constant.place)
        self._declare(name, f"extern {value_type(constant.type)} {name};", "CONSTANT")
        return name

    def function(self, function: Function) -> str:
        name = self._names.host(function.name, function, function.place)
        return self.declare(value_type(function.result), name, [value_type(t) for t in function.parameters], "FUNCTION")

    def procedure(self, procedure: Procedure) -> str:
        name = self._names.host(procedure.name, procedure, procedure.place)
        parameters = [*map(reference_type, procedure.references), *map(value_type, procedure.parameters)]
        return self.declare("void", name, parameters, "PROCEDURE")

    def assignment(self, type_: Type) -> str:
        return self.declare("void", f"_{type_.name}", [f"{type_.name} *", type_.name], "PROCEDURE")

    def comparison(self, type_: Type, equal: bool) -> str:
        name = f"_{'eq' if equal else 'ne'}_{type_.name}"
        return self.declare("boolean", name, [type_.name, type_.name], "FUNCTION")

    def declare(self, result: str, name: str, parameters: Sequence[str], group: str = "") -> str:
        text = f"extern {result} {name}({', '.join(parameters) or 'void'});"
        if "char *" in parameters and all(p in _PROMOTED_AS_THEY_ARE or p.endswith("*") for p in parameters):
            # The user's header may say `const char *`, which only a declaration without a prototype agrees with.
            modern = "#if defined(__cplusplus) || __STDC_VERSION__ > 201710L"
            text = f"{modern}\n{text}\n#else\nextern {result} {name}();\n#endif"
        self._declare(name, text, group)
        return name

    def _declare(self, name: str, text: str, group: str) -> None:
        """As with v5, the user's header can turn off one declaration of a group, the whole group, or all groups."""
        switches = [f"_{name}_DEFINED", f"_NO_{group}_DEFINITIONS", "_NO_EXTERN_DEFINITIONS"] if group else []
        wanted = " && ".join(f"!defined {macro}" for macro in (name, *switches))
        self._declared[name] = f"#if {wanted}\n{text}\n#endif"

    def declarations(self) -> list[str]:
        return list(self._declared.values())

    def basic_types(self) -> list[str]:
        tasks = [runtime_text("c/exec_status.h")] if self._program.tasks else []
        return [runtime_text("c/prelude.h"), *tasks]

    def inclusion(self) -> list[str]:
        """The user's header. Only abstract types cannot do without it."""
        if not self._program.needs_host:
            return []
        if re.search(r'["\\\x00-\x1f]', self._base):
            raise UsageError(f"C cannot include a header called {self._base + '.h'!r}: choose another file name")
        quoted = '"' + self._base.replace("?", "?\\\n") + '.h"'  # a line splice keeps `??/` from being a trigraph
        lines = [
            "#ifdef __GNUC__\n#pragma GCC diagnostic push",
            '#pragma GCC diagnostic ignored "-Wpedantic"\n#endif',
            f"#include {quoted}",
            "#ifdef __GNUC__\n#pragma GCC diagnostic pop\n#endif",
        ]
        if not self._program.types:
            lines[2] = f"#ifndef __has_include\n{lines[2]}\n#elif __has_include({quoted})\n{lines[2]}\n#endif"
        return lines
