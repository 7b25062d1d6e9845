"""Holds the declarations in the user's C against those of the program, which no linker does.

A scan of each preprocessed file finds where it declares the host's objects. The C compiler then says what their types
are: a *probe* follows the file, and leaves the class and the size of each type in the object file (runtime/probe.h).
For `double Half(const real x) { ... }`, the probe is about this:

    void probe(const real x) { RECORD(LAYOUT(typeof(Half(x))), LAYOUT(typeof(x))) }

So qualifiers, typedefs and the old style of definition make no difference.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from esterel.backends.c.host import is_passed_as_pointer, value_type
from esterel.backends.ffi import HostTable, as_declared, is_pointed_to, prototype, signature_of
from esterel.diagnostics import Diagnostic
from esterel.files import runtime_text
from esterel.ir.kernel.data import Constant, Procedure
from esterel.ir.kernel.uses import HostObject
from esterel.ir.types import BOOLEAN, STRING, Kind, Type
from esterel.simulate.host import HostFault
from esterel.toolchain import Compiler, CompilerFailure, write

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\.\.\.|::|\S""")
_LINE_MARKER = re.compile(r'# (\d+) "(.*)"(.*)')
_MACRO = re.compile(r"#(define|undef) (\w+)")
_TAGS = ("struct", "union", "enum", "class")
_QUALIFIER = re.compile(r"(__)?(const|volatile|restrict|register|attribute)(__)?")
_BASIC_TYPE = re.compile(r"void|char|short|int|long|float|double|signed|unsigned|_Bool|bool")
_AFTER_PROTOTYPE = re.compile(r"[;,=(\[]|__\w+|asm|throw|noexcept|const")
_RECORD_MARK = struct.pack("=2I", 0xE57E2E1, 0x920BE5)

# The classes of `__builtin_classify_type`, which has four for whole numbers.
_VOID, _WHOLE, _POINTER, _REAL = 0, 1, 5, 8
_WHOLE_TYPES = {1: "char", 2: "short", 4: "int", 8: "long long"}


class Layout(NamedTuple):
    """All about a C type that decides how a value is passed."""

    kind: int
    size: int


_CHARACTER = Layout(_WHOLE, 1)


class Style(Enum):
    """From the declaration that tells least to the one that tells most."""

    VARIABLE = auto()
    ARRAY = auto()
    UNSPECIFIED = auto()  # int F();
    OLD = auto()  # int F(x) int x; { ... }
    PROTOTYPE = auto()


class CDeclaration(NamedTuple):
    style: Style
    quotation: str  # with its file and line
    is_definition: bool
    in_system_header: bool
    parameters: Sequence[Sequence[str]] = ()  # the tokens of each
    parameter_declarations: str = ""  # of the old style


class _Item(NamedTuple):
    """A token outside all brackets, or an opening bracket with its `content`."""

    text: str
    content: list[str]
    line: str
    where: str
    in_system_header: bool


class CFile:
    """One translation unit. `text` is its source at `path` after preprocessing, with its definitions of macros."""

    def __init__(self, path: str, text: str, wanted: Collection[str], with_static: bool = False) -> None:
        self.path = path
        self.macros: set[str] = set()
        self.names: set[str] = set()  # those outside all brackets, among which are its typedefs
        self.declarations: dict[str, CDeclaration] = {}
        items = list(self._top_level(text))
        specifiers: set[str] = set()
        skipped_until: tuple[str, ...] = ()  # an initialiser, or the declarations of old-style parameters
        for index, item in enumerate(items):
            if skipped_until and item.text not in skipped_until:
                continue
            skipped_until = (";", ",") if item.text == "=" else ("{",) if _is_old_style(items, index) else ()
            specifiers = set() if item.text in (";", "{") else specifiers | {item.text}
            is_bracketed = item.text == "(" and item.content[:-1] in ([], ["*"]) and _after(items, index).text == "("
            name = item.content[-1] if is_bracketed and item.content else item.text  # as in `int (*F)(int)`
            if items[index - 1].text not in (*_TAGS, "::"):
                self.names.add(name)
                if name in wanted and (with_static or "static" not in specifiers):
                    self._add(name, _declaration(items, index, "extern" in specifiers))

    def _add(self, name: str, new: CDeclaration) -> None:
        old = self.declarations.get(name, new)
        best = new if new.style.value > old.style.value else old
        self.declarations[name] = best._replace(is_definition=old.is_definition or new.is_definition)

    def _top_level(self, text: str) -> Iterator[_Item]:
        file, number, is_system, previous = "", 0, False, ""
        groups: list[list[str]] = []  # the open brackets, each with what it holds so far
        for line in text.split("\n"):
            number += 1
            if marker := _LINE_MARKER.match(line):
                file, number, is_system = marker[2].removeprefix("./"), int(marker[1]) - 1, "3" in marker[3]
            elif macro := _MACRO.match(line):
                (self.macros.add if macro[1] == "define" else self.macros.discard)(macro[2])
            for token in [] if line.startswith("#") else _TOKEN.findall(line):
                if token in ("(", "[", "{") and not (token == "{" and previous in ('"C"', '"C++"') and not groups):
                    groups.append([token])
                elif token in (")", "]", "}") and groups:
                    opening, *content = groups.pop()
                    if groups:
                        groups[-1].append(" ".join([opening, *content, token]))
                    else:
                        yield _Item(opening, content, line, f"{file}:{number}", is_system)
                elif groups:
                    groups[-1].append(token)
                else:
                    yield _Item(token, [], line, f"{file}:{number}", is_system)
                previous = token

    def probe(self, compiler: Compiler, probes: Mapping[str, tuple[str, Sequence[str]]]) -> dict[str, list[int]]:
        """The values of C expressions, each list of which stands in a function with the given parameter list.

        Raises CompilerFailure if the file does not compile. A probe that does not is left out.
        """
        names = list(probes)
        functions = [
            f"void esterel_probe{number}{head} {{ ESTEREL_RECORD({number}, {len(values)}, {', '.join(values)}) }}\n"
            for number, (head, values) in enumerate(probes.values())
        ]
        source = runtime_text("probe.h") + "".join(functions)
        path = write(compiler.folder, f"esterel-probe.{self.path.rpartition('.')[2]}", source)
        try:
            data = compiler.run("-c", "-O0", "-fno-lto", "-w", "-include", self.path, path)
        except CompilerFailure:
            if not probes:
                raise
            parts = [{name: probes[name]} for name in names] if len(names) > 1 else []
            return self.probe(compiler, {}) | {n: v for part in parts for n, v in self.probe(compiler, part).items()}
        found = {}
        for record in data.split(_RECORD_MARK)[1:]:
            number, count = struct.unpack_from("=2I", record)
            found[names[number]] = list(struct.unpack_from(f"={count}I", record, offset=8))
        return found


def _after(items: Sequence[_Item], index: int) -> _Item:
    return items[min(index + 1, len(items) - 1)]


def _is_old_style(items: Sequence[_Item], index: int) -> bool:
    """Is this the `(a, b)` of `int F(a, b) float a; { ... }`?"""
    names = items[index].content[::2]
    return (
        items[index].text == "("
        and not items[index - 1].text.startswith("__")
        and set(items[index].content[1::2]) <= {","}
        and all(name.isidentifier() and not _BASIC_TYPE.fullmatch(name) for name in names)
        and not _AFTER_PROTOTYPE.fullmatch(_after(items, index).text)
    )


def _declaration(items: Sequence[_Item], index: int, is_extern: bool) -> CDeclaration:
    """The one whose name is at this index."""
    name, following = items[index], _after(items, index)
    quotation = f"{name.where} has `{name.line.partition('{')[0].strip():.200}`"
    if following.text != "(" or "*" in name.content:
        style = Style.ARRAY if following.text == "[" else Style.VARIABLE
        return CDeclaration(style, quotation, not is_extern or following.text == "=", name.in_system_header)
    parameters = [list(words) for is_comma, words in groupby(following.content, ",".__eq__) if not is_comma]
    is_old = _is_old_style(items, index + 1)
    ends = ("{",) if is_old else ("{", ";", ",")
    end = next((at for at in range(index + 2, len(items)) if items[at].text in ends), index)
    is_definition = items[end].text == "{"
    if is_old:
        words = ["[]" if item.text == "[" else item.text for item in items[index + 2 : end]]
        return CDeclaration(Style.OLD, quotation, True, False, parameters, " ".join(words))
    style = Style.PROTOTYPE if parameters or is_definition else Style.UNSPECIFIED
    return CDeclaration(
        style, quotation, is_definition, name.in_system_header, [p for p in parameters if p != ["void"]]
    )


def _named(words: Sequence[str], spare_name: str) -> tuple[str, str]:
    """The name of a parameter, and its declaration. In a prototype it may have none."""
    *type_words, last = [word for word in words if word[0] not in "([" and not _QUALIFIER.fullmatch(word)] or [""]
    if type_words and type_words[-1] not in _TAGS and last.isidentifier() and not _BASIC_TYPE.fullmatch(last):
        return last, " ".join(words)
    dimensions = [word for word in words if word[0] == "["]
    return spare_name, " ".join([*(word for word in words if word[0] != "["), spare_name, *dimensions])


def _layout_of(c_type: str, wanted: str | None = None) -> list[str]:
    return [f"ESTEREL_CLASS({c_type}, {wanted or c_type})", f"ESTEREL_SIZE({c_type})"]


def _layouts(numbers: Sequence[int]) -> list[Layout]:
    kinds = [_WHOLE if _VOID < kind < _POINTER else kind for kind in numbers[::2]]
    return list(map(Layout, kinds, numbers[1::2]))


class _Position(NamedTuple):
    """The result or an argument of one of the host's objects."""

    title: str
    type: Type | None
    is_reference: bool = False

    @property
    def is_pointer(self) -> bool:
        return self.is_reference or self.type is not None and is_passed_as_pointer(self.type)


def _positions(item: HostObject) -> list[_Position]:
    signature = signature_of(item)
    result = _Position("value" if isinstance(item, Constant) else "result", signature.result)
    declared, count = as_declared(item, range(len(signature.arguments))), len(signature.references)
    numbered = enumerate(signature.arguments)
    return [result, *(_Position(f"parameter {declared.index(n) + 1}", type_, n < count) for n, type_ in numbered)]


class PrototypeChecker:
    """`header` is a file that includes the user's header as the program does."""

    def __init__(self, compiler: Compiler, header: CFile, table: HostTable) -> None:
        objects = table.objects
        self._compiler = compiler
        self._header = header
        self._objects = [item for item in objects if not self._is_left_to_the_user(item)]
        found = [p.type.element or p.type for item in objects for p in _positions(item) if p.type]
        types = {str(type_): type_ for type_ in found}
        measured = header.probe(compiler, {name: ("(void)", _layout_of(value_type(t))) for name, t in types.items()})
        self._layouts = {types[name]: _layouts(numbers)[0] for name, numbers in measured.items()}
        self.undefined_types = [type_ for type_ in table.program.types if type_ not in self._layouts]
        self.c_types: dict[str, list[str]] = {}  # of the objects that agree, but not in the types that we would declare

    def _is_left_to_the_user(self, item: HostObject) -> bool:
        """A macro, or a prototype in the header that replaces ours by a switch of v5's: C converts what they take."""
        switches = {f"_{item.name}_DEFINED", f"_NO_{type(item).__name__.upper()}_DEFINITIONS", "_NO_EXTERN_DEFINITIONS"}
        own = self._header.declarations.get(item.name)
        is_replaced = own is not None and own.style is not Style.UNSPECIFIED and switches & self._header.macros
        return item.name in self._header.macros or bool(is_replaced)

    def check(self, sources: Sequence[CFile], library: CFile | None = None) -> None:
        """Raises HostFault for all that disagrees. `library` declares what may be found without any of the sources."""
        checked: dict[CFile, list[HostObject]] = {file: [] for file in (self._header, *sources, library) if file}
        for item in self._objects:
            declaring = [file for file in sources if item.name in file.declarations]
            files = [file for file in declaring if file.declarations[item.name].is_definition] or declaring
            files += [self._header] * (item.name in self._header.declarations)
            for file in files or ([library] if library and item.name in library.declarations else []):
                checked[file].append(item)
        problems = {}
        for file, items in checked.items():
            probes = {item.name: probe for item in items if (probe := _probe(file, item))}
            measured = file.probe(self._compiler, probes) if probes else {}
            for item in items:
                found = file.declarations[item.name]
                if difference := self._difference(item, found, _layouts(measured.get(item.name, [])), file):
                    wanted = prototype(item, signature_of(item).c_types())
                    notes = f"note: {found.quotation}", f"help: the program calls for `{wanted}`"
                    message = f"the host's `{item.name}` disagrees with the program: {difference}"
                    problems[item] = Diagnostic("host", message, item.place, notes=notes)
        if problems:
            raise HostFault(*problems.values())

    def _difference(self, item: HostObject, found: CDeclaration, layouts: Sequence[Layout], file: CFile) -> str | None:
        """Also notes the types by which to reach an object that agrees, where they are not ours."""
        if file is self._header and found.style in (Style.VARIABLE, Style.ARRAY) and not layouts:
            return None  # the C compiler sees it where it is used, so it may be a pointer to a function, or a text
        if difference := _difference_in_shape(item, found):
            return difference
        own = signature_of(item).c_types()
        c_types = list(own)
        for index, (position, value, target) in enumerate(
            zip(_positions(item), layouts[::2], layouts[1::2], strict=False)
        ):
            if (c_type := self._c_type(position, own[index], value, target, found)) is None:
                return f"its {position.title} has another type"
            c_types[index] = c_type
        if c_types != own:
            self.c_types.setdefault(item.name, c_types)
        return None

    def _c_type(self, position: _Position, own: str, value: Layout, target: Layout, found: CDeclaration) -> str | None:
        """The type that passes a value as the user's does: our `own` if it can be. None if the two disagree."""
        type_ = position.type
        if type_ is None:  # nobody reads the `int` of an old procedure, but a structure comes back by a hidden argument
            return own if value.kind <= _REAL else None
        if position.is_pointer and value.kind != _POINTER:
            return None
        theirs = target if position.is_pointer else value
        ours = _CHARACTER if type_ == STRING else self._layouts[type_.element or type_]
        if type_.kind is Kind.FLOAT and found.style is Style.OLD and position.title != "result" and theirs is value:
            return "double" if theirs.kind == _REAL else None  # without a prototype, C passes a float as a double
        if theirs == ours or position.is_pointer and theirs.kind == _VOID:
            return own
        if theirs.kind != _WHOLE or not (type_.is_word or type_ == BOOLEAN) or type_.width > 8 * theirs.size:
            return None
        if position.is_reference:  # `bool` for a boolean, or the `int` of a 16-bit chip
            is_harmless = theirs.size <= 4 and type_.kind in (Kind.BOOLEAN, Kind.INTEGER)
        else:  # what C passes as an `int` anyway, or the `size_t` of the C library
            is_harmless = theirs.size <= 4 or found.in_system_header
        c_type = "esterel_flag" if type_ == BOOLEAN and theirs.size == 1 else _WHOLE_TYPES[theirs.size]
        return c_type + " *" * position.is_reference if is_harmless else None


def _difference_in_shape(item: HostObject, found: CDeclaration) -> str | None:
    if found.style is Style.ARRAY:
        return "it is an array"
    if isinstance(item, Constant) != (found.style is Style.VARIABLE):
        return "it is a function" if isinstance(item, Constant) else "it is a variable"
    count, wanted = len(found.parameters), len(signature_of(item).arguments)
    if found.style is Style.UNSPECIFIED or count == wanted or ["..."] in found.parameters and count - 1 <= wanted:
        return None
    return f"it has {count} parameter{'s' * (count != 1)}, not {wanted}"


def _probe(file: CFile, item: HostObject) -> tuple[str, list[str]] | None:
    """For each position, the layout of its type and that of what it points to."""
    found = file.declarations[item.name]
    if _difference_in_shape(item, found):
        return None
    if found.style is Style.OLD:
        names = declarations = [words[0] for words in found.parameters]
    else:
        pairs = [_named(words, f"esterel_{n}") for n, words in enumerate(found.parameters) if words != ["..."]]
        names, declarations = [name for name, _ in pairs], [declaration for _, declaration in pairs]
    result = item.name if isinstance(item, Constant) else f"{item.name}({', '.join(names)})"
    if isinstance(item, Procedure) and len(item.order) == len(names):
        names = [names[item.order.index(position)] for position in range(len(names))]
    values = []
    for position, expression in zip(_positions(item), [result, *names], strict=False):
        c_type = f"__typeof__({expression})"
        type_ = position.type and (position.type.element or position.type)
        wanted = value_type(type_) if type_ and is_pointed_to(type_) else ""
        wanted = wanted if wanted in file.names else ""
        values += _layout_of(c_type, None if position.is_pointer else wanted)
        values += _layout_of(f"ESTEREL_TARGET({c_type})", wanted) if position.is_pointer else ["0", "0"]
    return f"({', '.join(declarations) or 'void'}) {found.parameter_declarations}", values
