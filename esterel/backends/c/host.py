"""C types and literals, and the declarations of what the host supplies."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, assert_never
from zlib import crc32

from esterel.backends.c.names import KEYWORDS, Identifiers, host_names
from esterel.diagnostics import UsageError
from esterel.files import encode, runtime_text
from esterel.ir.kernel.data import Constant, Function, Literal, Procedure
from esterel.ir.kernel.terms import Program
from esterel.ir.types import MAX_WIDTH, STRING, Kind, Type, of_width

_WHOLE = (  # the bits, the unsigned type and the signed one
    (8, "unsigned char", "signed char"),
    (16, "unsigned short", "short"),
    (32, "esterel_word", "esterel_int32"),
    (64, "unsigned long long", "long long"),
)
TEXT = "char *"
LITERAL_COLUMNS = 88
_PASSED_UNPROMOTED = ("integer", "double")  # beside pointers: a function without a prototype can take these


def unsigned_type(width: int) -> str:
    return next(unsigned for bits, unsigned, _ in _WHOLE if width <= bits)


def value_type(type_: Type) -> str:
    """How a value is passed and returned."""
    match type_.kind:
        case Kind.BOOLEAN | Kind.INTEGER | Kind.FLOAT | Kind.DOUBLE | Kind.ABSTRACT | Kind.ENUM | Kind.STRUCT:
            return type_.name
        case Kind.BITS if type_.is_aggregate:
            return f"esterel_bits{MAX_WIDTH * words_of(type_)}"
        case Kind.SIZED | Kind.BITS:
            return next(names[type_.signed] for bits, *names in _WHOLE if type_.width <= bits)
        case Kind.STRING:
            return TEXT
        case Kind.ARRAY:
            assert type_.element
            return f"{stored_type(type_.element)[0]} *"
        case _:
            assert_never(type_.kind)


def words_of(vector: Type) -> int:
    return math.ceil(vector.width / MAX_WIDTH)


def field_type(type_: Type) -> str:
    """The user's header may change `boolean` and `integer`, but not the layout of a structure."""
    return {Kind.BOOLEAN: "unsigned char", Kind.INTEGER: "esterel_integer"}.get(type_.kind) or value_type(type_)


def enumerator_name(type_: Type, name: str) -> str:
    return f"{type_.name}_{name}"


def _type_definitions(program: Program, names: Identifiers) -> list[str]:
    """Two programs may share a type. If they differ on what a name means, a file that includes both is refused."""
    texts = {
        f"bits{width}": f"typedef struct {{ unsigned long long word[{width // MAX_WIDTH}]; }} esterel_bits{width};"
        for width in range(2 * MAX_WIDTH, program.widest_vector + MAX_WIDTH, MAX_WIDTH)
    }
    for type_ in program.named_types:
        codes = [(enumerator_name(type_, name), whole_literal(code)) for name, code in type_.enumerators]
        if type_.fields:
            members = [
                f"  {field_type(field.type)} {names.field(field.name)}{f'[{field.length}]' * bool(field.dimensions)};"
                for field in type_.fields
            ]
            lines = ["typedef struct {", *members, f"}} {type_.name};"]
        elif type_.width < 16:  # the constants of an `enum` must fit an `int`
            lines = ["enum { " + ", ".join(map(" = ".join, codes)) + " };"]
        else:
            lines = [f"#define {name} (({type_.name}){code})" for name, code in codes]
        text = "\n".join([f"typedef {unsigned_type(type_.width)} {type_.name};", *lines] if codes else lines)
        texts[f"{type_.name}_{crc32(text.encode()):08x}"] = text
    return [f"#ifndef ESTEREL_TYPE_{key}\n#define ESTEREL_TYPE_{key}\n{text}\n#endif" for key, text in texts.items()]


def passed_range(type_: Type) -> Type:
    """What the C type of a whole type holds. A 16-bit `integer` is an `int`, so that one host fits every chip."""
    bits = 32 if type_.kind is Kind.INTEGER else next(bits for bits, *_ in _WHOLE if type_.width <= bits)
    return of_width(bits, type_.signed)


def is_narrower_than_c(type_: Type) -> bool:
    return type_.is_word and (type_.low, type_.high) != (passed_range(type_).low, passed_range(type_).high)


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
    if value in (-1 << 31, -1 << 63):  # C would negate a number that is too large for the type
        return f"({whole_literal(value + 1)} - 1)"
    suffix = "ULL" if value >= 1 << 63 else "LL" if abs(value) >= 1 << 31 else ""
    return f"({value}{suffix})" if value < 0 else f"{value}{suffix}"


def quoted(text: str) -> str:
    """A long text becomes several literals in a row, between which a line can break."""
    spelled = [chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in encode(text)]
    size = LITERAL_COLUMNS // max(map(len, spelled), default=1)
    return " ".join(['"' + "".join(spelled[at : at + size]) + '"' for at in range(0, len(spelled) or 1, size)])


def literal(constant: Literal) -> str:
    value = constant.value
    if isinstance(value, str):
        return f"({TEXT}){quoted(value)}"
    if names := [name for name, code in constant.type.enumerators if code == value]:
        return enumerator_name(constant.type, names[0])
    if not constant.type.is_real:
        return whole_literal(int(value))
    suffix = "f" if constant.type.kind is Kind.FLOAT else ""
    if math.isinf(value):
        return f"({math.copysign(1, value)}{suffix} / 0.0{suffix})"
    return f"({float(value)!r}{suffix})"


def v5_environment(program: Program, own_code: str = "", others: Sequence[Program] = ()) -> str:
    """What a header written for v5 takes for granted. It opens a file, whose `own_code` may use the C library.

    The library's functions must not take the names of the user's. Its macros and types may be what the user means.
    """
    used = re.findall(r"\w+(?=\()|\bstd\w+", own_code)  # functions and streams
    names = {name for each in (program, *others) for name in (each.name, *host_names(each))}.difference(KEYWORDS, used)
    hidden = sorted(name for name in names if name.islower() and not name.endswith("_t"))
    hiding = [
        f'#pragma push_macro("{name}")\n#undef {name}\n#define {name} esterel_library_{name}\n' for name in hidden
    ]
    restoring = [f'#undef {name}\n#pragma pop_macro("{name}")\n' for name in hidden]
    return "".join([*hiding, runtime_text("c/v5_environment.h"), *restoring])


class HostDeclarations:
    """Gives the C name of each host object, and remembers to declare it. The user's header is `base`.h, if any."""

    def __init__(self, program: Program, names: Identifiers, base: str) -> None:
        self._program = program
        self._names = names
        self._base = base or program.name * bool(program.types)
        self._declared: dict[str, _HostSymbol] = {}
        for type_ in program.types + program.named_types:
            names.host(type_.name, type_, program.place)
            for name, _ in type_.enumerators:
                names.host(enumerator_name(type_, name), (type_, name), program.place)

    def constant(self, constant: Constant) -> str:
        name = self._names.host(constant.name, constant, constant.place)
        self._declared[name] = _HostSymbol(value_type(constant.type), name, None, "CONSTANT")
        return name

    def function(self, function: Function) -> str:
        name = self._names.host(function.name, function, function.place)
        return self.declare(value_type(function.result), name, [value_type(t) for t in function.parameters], "FUNCTION")

    def procedure(self, procedure: Procedure) -> str:
        name = self._names.host(procedure.name, procedure, procedure.place)
        parameters = [*map(reference_type, procedure.references), *map(value_type, procedure.parameters)]
        return self.declare("void", name, procedure.as_declared(parameters), "PROCEDURE")

    def assignment(self, type_: Type) -> str:
        return self.declare("void", f"_{type_.name}", [f"{type_.name} *", type_.name], "PROCEDURE")

    def comparison(self, type_: Type, equal: bool) -> str:
        name = f"_{'eq' if equal else 'ne'}_{type_.name}"
        return self.declare("boolean", name, [type_.name, type_.name], "FUNCTION")

    def declare(self, result: str, name: str, parameters: Sequence[str], group: str = "") -> str:
        self._declared[name] = _HostSymbol(result, name, parameters, group)
        return name

    def declarations(self, c_linkage: bool = False) -> list[str]:
        """For the generated code. With `c_linkage`, they agree in C++ with those of `prototypes`."""
        symbols = self._declared.values()
        takes_text = any(symbol.takes_text for symbol in symbols)
        linkage = self._cxx_prototypes() if c_linkage else []
        return [*[runtime_text("c/text_argument.h")] * takes_text, *linkage, *(symbol.tolerant() for symbol in symbols)]

    def prototypes(self) -> list[str]:
        """For the interface's header, so that the C compiler checks the host's definitions."""
        symbols = self._host_objects()
        in_c = [symbol.switched(symbol.in_c()) for symbol in symbols]
        if any(symbol.takes_text for symbol in symbols):
            push, pop = [f"#ifdef __GNUC__\n#pragma GCC diagnostic {action}\n#endif" for action in ("push", "pop")]
            in_c = [push, runtime_text("c/text_argument.h"), *in_c, pop]
        return [
            "\n/* The host defines these too. */\n#ifndef __cplusplus",
            *in_c,
            "#endif",
            *self._cxx_prototypes(),
        ] * bool(in_c)

    def _host_objects(self) -> list[_HostSymbol]:
        return [symbol for symbol in self._declared.values() if symbol.group in ("CONSTANT", "FUNCTION", "PROCEDURE")]

    def _cxx_prototypes(self) -> list[str]:
        """In C++ the user's header chooses their linkage, so these are only for a user who has none."""
        lines = [symbol.switched(c_prototype(*symbol[:3])) for symbol in self._host_objects()]
        absent = f"!__has_include({self._header()})" if self._header() else "1"
        opening = f'#if defined __cplusplus && defined __has_include\n#if {absent}\nextern "C" {{'
        return ["\n".join([opening, *lines, "}\n#endif\n#endif"])] if lines else []

    def _header(self) -> str:
        """The name of the user's header as C quotes it, if there is one."""
        unspellable = re.search(r'["\\\x00-\x1f]', self._base)
        if unspellable and self._program.needs_host:
            raise UsageError(f"C cannot include a header called {self._base + '.h'!r}: choose another file name")
        spliced = self._base.replace("?", "?\\\n")  # which keeps `??/` from being a trigraph
        return f'"{spliced}.h"' if self._base and not unspellable else ""

    def basic_types(self) -> list[str]:
        integer = self._program.integer
        is_int = integer.least_width or integer.width < 32
        kind, signed, unsigned = ("INT", "int", "unsigned") if is_int else ("32", "esterel_int32", "esterel_word")
        prelude = runtime_text("c/prelude.h").replace("@KIND", kind)
        tasks = [runtime_text("c/exec_status.h")] if self._program.tasks else []
        return [
            prelude.replace("@SIGNED", signed).replace("@UNSIGNED", unsigned),
            *tasks,
            *_type_definitions(self._program, self._names),
        ]

    def inclusion(self) -> list[str]:
        """The user's header, if it exists. Only abstract types cannot do without it."""
        if not (header := self._header()):
            return []
        include = f"#include {header}"
        if not self._program.types:
            guess = f"{include}\n" * self._program.needs_host  # for a compiler that cannot look
            include = f"#ifndef __has_include\n{guess}#elif __has_include({header})\n{include}\n#endif"
        return [
            "#ifdef __GNUC__\n#pragma GCC diagnostic push",
            '#pragma GCC diagnostic ignored "-Wpedantic"\n#endif',
            include,
            "#ifdef __GNUC__\n#pragma GCC diagnostic pop\n#endif",
        ]


def c_prototype(result: str, name: str, parameters: Sequence[str] | None) -> str:
    """For C linkage. A C++ host may take its strings as `const char *`, through an overload with the same symbol."""
    if parameters is None:
        return f"extern {result} {name};"
    prototype = f"extern {result} {name}({', '.join(parameters) or 'void'});"
    if TEXT not in parameters:
        return prototype
    constant = ", ".join([f"const {TEXT}" if type_ == TEXT else type_ for type_ in parameters])
    overload = f'extern "C++" {result} {name}({constant}) ESTEREL_SYMBOL({name});'
    return f"{prototype}\n#ifdef ESTEREL_SYMBOL\n{overload}\n#endif"


class _HostSymbol(NamedTuple):
    """A function of the host's or, without parameters, a constant. The user may declare a string as `const char *`."""

    result: str
    name: str
    parameters: Sequence[str] | None
    group: str

    @property
    def takes_text(self) -> bool:
        return TEXT in (self.parameters or ())

    def switched(self, text: str) -> str:
        """As with v5, the user's header can turn off one declaration of a group, the whole group, or all groups."""
        switches = [f"_{self.name}_DEFINED", f"_NO_{self.group}_DEFINITIONS", "_NO_EXTERN_DEFINITIONS"]
        unwanted = " || ".join(f"defined {macro}" for macro in (self.name, *(switches if self.group else ())))
        return f"#if !({unwanted})\n{text}\n#endif"

    def tolerant(self) -> str:
        if not self.takes_text:
            return self.switched(self.in_c())
        return self.switched(f"#ifdef __cplusplus\n{self._in_cxx()}\n#else\n{self.in_c()}\n#endif")

    def in_c(self) -> str:
        """A declaration without a prototype agrees with both, where C has one; else see runtime/c/text_argument.h."""
        result, name, parameters, _ = self
        if not parameters or not self.takes_text:
            return c_prototype(result, name, parameters)
        either = f"ESTEREL_TOLERANT\nextern {result} {name}({self._listed('esterel_text_argument')});"
        if not all(type_ in _PASSED_UNPROMOTED or type_.endswith("*") for type_ in parameters):
            return either
        return f"#if __STDC_VERSION__ <= 201710L\nextern {result} {name}();\n#else\n{either}\n#endif"

    def _in_cxx(self) -> str:
        """A plain declaration would be a better overload than the user's.

        So ours is the worst possible match, and calls a function that only its own body declares.
        """
        result, name, parameters, _ = self
        arguments = ", ".join(f"({TEXT})" * (t == TEXT) + f"esterel_{n}" for n, t in enumerate(parameters or ()))
        return f"""inline {result} esterel_call_{name}({self._listed(TEXT, True)}) {{
  extern {result} ESTEREL_PLAIN({name})({self._listed(TEXT)}) ESTEREL_PLAIN_SYMBOL({name});
  return ESTEREL_PLAIN({name})({arguments});
}}
extern "C++" inline {result} {name}({self._listed("const volatile char *", True)}) {{
  return esterel_call_{name}({arguments});
}}"""

    def _listed(self, text: str, named: bool = False) -> str:
        types = [text if type_ == TEXT else type_ for type_ in self.parameters or ()]
        return ", ".join(type_ + f" esterel_{n}" * named for n, type_ in enumerate(types))
