"""Identifiers of the generated C. No name that a user chooses may break it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.kernel.data import Constant, Function, Procedure, Signal
from esterel.ir.kernel.terms import Program
from esterel.source import Place
from esterel.support import names

KEYWORDS = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t char8_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default
    defined delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int
    long main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual
    void volatile wchar_t while xor xor_eq linux unix
    boolean integer string STRLEN BASIC_TYPES_DEFINED""".split()  # noqa: SIM905
)
_MACROS = ("EOF", "NULL", "errno", "stderr", "stdin", "stdout")  # of the C library
OWN_PREFIXES = ("esterel_", "ESTEREL_")
# A host function may well be one of these, but a module must not replace it.
_LIBRARY = r"""
    (a?(cos|sin|tan)h?|atan2|cbrt|ceil|copysign|erfc?|exp(2|m1)?|fabs|fdim|floor|fma|fmax|fmin|fmod|frexp|hypot
    |ilogb|ldexp|[lt]gamma|l{0,2}(rint|round)|log(10|1p|2|b)?|modf|nan|nearbyint|next(after|toward)|pow|remainder|remquo
    |scalbl?n|sqrt|trunc|c(abs|arg|a?(cos|sin|tan)h?|exp|imag|log|onj|pow|proj|real|sqrt))[fl]?
    |l{0,2}(abs|div)|abort|assert|atexit|ato(f|i|ll?)|bsearch|[cm]alloc|realloc|free|exit|getenv|qsort|s?rand|system
    |clearerr|f(close|eof|error|flush|[gs]etpos|open|read|reopen|seek|tell|write)|f?(get|put)w?(c|s|char)|ungetw?c
    |v?(f|s|sn)?w?(printf|scanf)|perror|remove|rename|rewind|setv?buf|tmp(file|nam)|std(in|out|err)?|errno
    |isw?(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)|tow?(lower|upper)|is(inf|nan)
    |w?mem(chr|cmp|cpy|move|set)|(str|wcs)(n?(cat|cmp|cpy)|r?chr|coll|c?spn|dup|error|ftime|len|pbrk|str|to\w{1,3}|xfrm)
    |(asc|c|diff|gm|local|mk)?time|clock|raise|signal|(set|long)jmp|setlocale|localeconv|NULL|EOF
    |FILE|BUFSIZ|SEEK_(SET|CUR|END)|(FILENAME|FOPEN|TMP)_MAX|va_(list|start|arg|end)|(s?size|off|fpos|time|u?int\d+)_t
    |CHAR_BIT|(S?CHAR|SHRT|INT|L?LONG)_M(IN|AX)|U(CHAR|SHRT|INT|L?LONG)_MAX""".replace("\n    ", "")


def host_names(program: Program) -> set[str]:
    objects: list[Constant | Function | Procedure] = [*program.constants, *program.functions, *program.procedures]
    types = {type_.name for type_ in program.types + program.named_types}
    values = {f"{type_.name}_{name}" for type_ in program.named_types for name, _ in type_.enumerators}
    return types | values | {item.name for item in objects}


def private_prefix(programs: Sequence[Program], number: int = 0) -> str:
    """What begins the private names of one of the programs of a file. The user's macros must not reach those."""
    prefix = f"e{number or ''}_"
    taken = [name for program in programs for name in (*host_names(program), f"{program.name}_")]
    while any(name.startswith(prefix) for name in taken):
        prefix = f"e{prefix}"
    return prefix


class Identifiers:
    def __init__(self, program: Program, prefix: str = "") -> None:
        self._program = program
        self._host = host_names(program)
        self._owners: dict[str, object] = {}
        self.prefix = prefix or private_prefix([program])
        self.unique = names.Names([*self._host, f"{self.prefix}i"], legal=_identifier).fresh  # `i` is for loops
        self._signals = {s: s.name for s in program.interface if s.name.isidentifier()}
        used = set(self._signals.values())
        for signal in program.interface:
            if signal not in self._signals:
                name = _identifier(signal.name)
                while name in used:
                    name += "_"
                used.add(name)
                self._signals[signal] = name

    def private(self, *hints: str) -> str:
        return self.unique(self.prefix + "_".join(map(_identifier, hints)))

    def signal(self, signal: Signal) -> str:
        """Its own name. An element `T[1]` is `T_1`, with more underscores after it if that is taken."""
        return self._signals[signal]

    def field(self, name: str) -> str:
        """Of a structure. It must not be a keyword, or what the host may define as a macro."""
        is_taken = name.rstrip("_") in KEYWORDS or name.rstrip("_") in self._host or name in _MACROS
        return name + "_" * is_taken

    def public(self, suffix: str) -> str:
        name = f"{self._program.name}_{suffix}"
        if name in self._host:
            raise _refusal(f"`{name}` is part of the C interface, so it cannot name a host object", self._program.place)
        return name

    def reaction(self) -> str | None:
        """The module's own name, unless C or the host has it."""
        name = self._program.name
        taken = name in KEYWORDS or name in self._host or name.startswith(OWN_PREFIXES) or re.fullmatch(_LIBRARY, name)
        return None if taken else name

    def is_free(self, name: str) -> bool:
        """Of the host's names, which may be macros, and of ours."""
        return name not in self._host and not name.startswith(self.prefix) or name.endswith("_")

    def host(self, name: str, owner: object, place: Place) -> str:
        if name in KEYWORDS or name.startswith(OWN_PREFIXES):
            raise _refusal(f"C reserves the name `{name}`, so the host cannot define it", place)
        if self._owners.setdefault(name, owner) != owner:
            raise _refusal(f"two host objects are called `{name}`, which C does not allow", place)
        return name


def _identifier(text: str) -> str:
    return text if text.isidentifier() else "_".join(re.findall(r"[A-Za-z0-9]+", text))


def _refusal(message: str, place: Place) -> ProgramError:
    return ProgramError(Diagnostic("target", message, place, notes=("help: rename it",)))
