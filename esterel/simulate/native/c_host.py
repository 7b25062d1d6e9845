"""The user's C as a Host, so that every engine can call it: how it is checked, built and called."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from esterel import toolchain
from esterel.backends.c import host as c
from esterel.backends.c.names import Identifiers
from esterel.backends.ffi import (
    OWN_HEADER,
    HostOperation,
    HostTable,
    call_operation,
    is_pointed_to,
    library_preamble,
    signature_of,
)
from esterel.diagnostics import Diagnostic, ProgramError, UsageError, alternatives
from esterel.files import decode
from esterel.ir.kernel.data import Constant, Failure, Function
from esterel.ir.kernel.terms import Call, Program
from esterel.ir.kernel.uses import HostObject
from esterel.ir.operators import Fault
from esterel.ir.stimulus import zero
from esterel.ir.types import Kind, Type
from esterel.ir.values import is_value
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import BadHeader, HostError, HostFault, header_path
from esterel.simulate.native.library import HOST, LinkedHost
from esterel.simulate.native.prototypes import CFile, PrototypeChecker
from esterel.simulate.native.worker import Worker
from esterel.source import Place
from esterel.support.version import VERSION
from esterel.toolchain import Compiler, CompilerFailure, NoCompiler, words_of, write

SOURCE_SUFFIXES = (".c", ".C", ".cc", ".cpp", ".cxx", ".c++")
STANDARD_HEADERS = ("ctype", "math", "stdio", "stdlib", "string", "time")

# What old hosts do, and new compilers refuse. Undeclared calls are judged by `_refuse_undeclared_calls`.
_OLD_HABITS = ("implicit-function-declaration", "implicit-int", "incompatible-pointer-types", "int-conversion")
_WARNINGS = ("-Wno-error", "-Wimplicit-function-declaration", *(f"-Wno-error={habit}" for habit in _OLD_HABITS))
# What nothing calls is dropped, so a host file may also hold a `main` that uses the classic interface.
_SECTIONS = ("-ffunction-sections", "-fdata-sections")
_LINKING = ("-shared", "-lm", *["-Wl,-z,defs,--gc-sections,-Bsymbolic"] * (sys.platform == "linux"))

_UNDECLARED = re.compile(r"^(.+?:\d+):.*?'(\w+)'.*implicit-function-declaration", re.MULTILINE)
_UNDEFINED = re.compile(
    r"""undefined reference to [`'](\w+)|undefined (?:hidden )?symbol: (\w+)|"_(\w+)", referenced"""
)


class HostBuild:
    """Turns the user's files into one library with a source of ours.

    An object file is cached by its preprocessed text. What the linker reads besides cannot be known, so a library is
    cached only if it is made of such objects alone.
    """

    def __init__(self, folder: str, table: HostTable, header: str | None, files: Sequence[str] = ()) -> None:
        self._table, self._program, self._header_path = table, table.program, header
        paths = [os.path.join(os.curdir, path) if path[:1] in "-@" else path for path in files]
        self._sources = [path for path in paths if path.endswith(SOURCE_SUFFIXES)]
        self._linked = [os.path.abspath(path) for path in files if not path.endswith(SOURCE_SUFFIXES)]
        self._linked += words_of("LDFLAGS")
        quoted = ["-iquote", os.path.dirname(header) or os.curdir] if header else []
        self._compiler = Compiler(folder, [*quoted, *_SECTIONS, *without_builtins(table.program), "-O2"])
        self._compiler.command = [word for word in self._compiler.command if word != "-w"]  # it hides undeclared calls
        has_header = header is not None and os.path.isfile(header)
        base = os.path.basename(header or "").removesuffix(".h")
        host = c.HostDeclarations(self._program, Identifiers(self._program), base)
        self._inclusion = "\n".join([*(host.inclusion() if has_header else []), ""])
        self._environment = c.v5_environment(self._program)
        self._opening = "\n".join([library_preamble(), *host.basic_types(), ""])
        self._header = write(folder, "esterel-header.c", self._environment + self._opening + self._inclusion)

    @cached_property
    def _header_text(self) -> str:
        with self._blaming_the_header():
            return self._compiler.preprocessed(self._header)

    @contextmanager
    def _blaming_the_header(self) -> Iterator[None]:
        try:
            yield
        except CompilerFailure as failure:
            toolchain.build("", [])  # raises if the fault is the compiler's
            lines = [line.strip() for line in failure.excerpt.splitlines() if line and "esterel-" not in line]
            note = "\n".join(["note: the C compiler says:", *lines])
            raise self._header_fault("does not compile", note) from None

    def _header_fault(self, problem: str, note: str) -> BadHeader:
        message = f"the header {self._header_path} {problem}"
        return BadHeader(Diagnostic("host", message, self._program.place, notes=(note,)))

    def string_capacity(self) -> int:
        def measure() -> bytes:
            header = CFile(self._header, "", ())
            return b"%d" % header.probe(self._compiler, {"": ("(void)", ["STRLEN"])}).get("", [1])[0]

        return int(self._compiler.cached(["STRLEN", self._header_text], ".txt", measure)) - 1

    def checked_header(self, texts: Sequence[str] = (), with_library: bool = False) -> bytes:
        """The header for the program, once the user's and the preprocessed sources are found to agree with it."""
        names = {item.name for item in self._table.objects}
        header = CFile(self._header, self._header_text, names, with_static=True)
        with self._blaming_the_header():
            checker = PrototypeChecker(self._compiler, header, self._table)
        if missing := checker.undefined_types:
            listed = alternatives([f"`{type_}`" for type_ in missing], "and")
            problem = f"does not define the type{'s' * (len(missing) > 1)} {listed}"
            raise self._header_fault(problem, f"help: add a line such as `typedef struct {{ ... }} {missing[0]};`")
        sources = [CFile(path, text, names) for path, text in zip(self._sources, texts, strict=True)]
        library = None
        if with_library and names.difference(header.macros, *(file.declarations for file in (header, *sources))):
            includes = "".join(f"#include <{name}.h>\n" for name in STANDARD_HEADERS)
            path = write(self._compiler.folder, "esterel-library.c", includes)
            library = CFile(path, self._compiler.preprocessed(path), names)
        checker.check(sources, library)
        return os.fsencode(self._table.c_header(self._inclusion, header.declarations, checker.c_types))

    def library(self, program: str | None, flags: Sequence[str]) -> bytes:
        """`program` is the source of a Binding, if the library is for a native engine."""
        compiler, folder = self._compiler, self._compiler.folder
        source = self._environment + (program or f'{self._opening}#include "{OWN_HEADER}.h"\n')
        source += self._table.dispatcher(OWN_HEADER)
        try:
            header_text, texts = self._header_text, list(map(self._compiler.preprocessed, self._sources))
            objects = [self._object(path, [text]) for path, text in zip(self._sources, texts, strict=True)]
            signatures = repr([(item.name, signature_of(item)) for item in self._table.objects])
            inputs = [VERSION, signatures, self._table.c_header("", (), {}), header_text, *texts, *self._linked]
            header = compiler.cached(inputs, ".h", partial(self.checked_header, texts, with_library=not self._linked))
            write(folder, f"{OWN_HEADER}.h", header)
            main = write(folder, "esterel-program.c", source)
            objects.insert(0, self._object(main, [source, decode(header), header_text], flags))
            paths = [write(folder, f"esterel-{number}.o", content) for number, content in enumerate(objects)]
            link = partial(compiler.run, *paths, *self._linked, *_search_paths(self._linked), *_LINKING)
            return link() if self._linked else compiler.cached(objects, ".so", link)
        except CompilerFailure as failure:
            if missing := dict.fromkeys("".join(groups) for groups in _UNDEFINED.findall(failure.complaints)):
                raise HostError(f"the host's C does not define {', '.join(missing)}") from None
            raise HostError(f"the host's C does not compile:{failure.excerpt}") from None

    def _object(self, path: str, texts: Sequence[str], flags: Sequence[str] = ()) -> bytes:
        def compile_() -> bytes:
            content = self._compiler.run("-c", *flags, *_WARNINGS, path)
            self._refuse_undeclared_calls(self._compiler.warnings)
            return content

        reads_files = any(re.search(r'\.(incbin|include)\s*\\"', text) for text in texts)  # in inline assembly
        return compile_() if reads_files else self._compiler.cached([*texts, *flags], ".o", compile_)

    def _refuse_undeclared_calls(self, warnings: str) -> None:
        """C guesses their types. That is harmless only for the functions that the compiler knows by itself, such as
        `printf`, and for those of the classic interface, which a host's `main` calls and nothing here runs."""
        interface = re.compile(rf"{self._program.name}(_(run|reset|getError|I_\w+))?")
        calls = {name: where for where, name in _UNDECLARED.findall(warnings) if not interface.fullmatch(name)}
        if not calls:
            return
        tests = "".join(f"#if __has_builtin({name})\nbuiltin {name}\n#endif\n" for name in calls)
        path = write(self._compiler.folder, "esterel-builtins.c", f"#ifdef __has_builtin\n{tests}#endif\n")
        builtins = re.findall(r"^builtin (\w+)", self._compiler.preprocessed(path), re.MULTILINE)
        if unknown := [f"`{name}` ({where})" for name, where in calls.items() if name not in builtins]:
            raise HostError(
                f"the host's C calls {alternatives(unknown, 'and')} without a declaration, so C would guess the types: "
                "add the #include or the prototype"
            )


def _search_paths(linked: Sequence[str]) -> list[str]:
    """Flags by which the loader finds shared libraries where the linker did."""
    folders = [word[2:] or following for word, following in pairwise([*linked, ""]) if word.startswith("-L")]
    folders += [os.path.dirname(word) for word in linked if os.path.isfile(word)]
    paths = dict.fromkeys(map(os.path.abspath, folders))
    return [flag for path in paths for flag in ("-Xlinker", "-rpath", "-Xlinker", path)]


def without_builtins(program: Program) -> list[str]:
    """Flags that keep the compiler from taking the host's `abs` or `round` for its own."""
    names = [function.name for function in program.functions] + [procedure.name for procedure in program.procedures]
    return [f"-fno-builtin-{name}" for name in names]


def check_header(program: Program, first_source: str) -> None:
    """Raises HostFault if the header does not compile, lacks a type or disagrees with the program.

    All is well without a header or a compiler, and if C cannot have one of the host's names, since other targets can.
    """
    try:
        if os.path.isfile(header := header_path(first_source)):
            with toolchain.workspace() as folder:
                HostBuild(folder, HostTable(program, whole=True), header).checked_header()
    except HostFault:
        raise
    except (UsageError, ProgramError):
        pass


def string_capacity(program: Program, header: str | None, text: str) -> int:
    """By STRLEN. If no compiler here can read the header, only a plain definition in its `text` counts."""
    with suppress(NoCompiler, ProgramError), toolchain.workspace() as folder:
        return HostBuild(folder, HostTable(program, whole=False), header).string_capacity()
    defined = re.search(r"^\s*#\s*define\s+STRLEN\s+\(?([1-9][0-9]{0,8})\b", text, re.MULTILINE)
    return int(defined[1]) - 1 if defined else program.string_capacity


class CHost(LinkedHost):
    """To the user, a value of an abstract type is its text.

    A native engine links the program with the host's files, and that one library then serves both, so that the
    host's own variables exist once. A `quiet` host prints nothing to standard output. A call that is still running at
    the `deadline`, by `time.monotonic`, raises HostTimeout. A `table` spares it the program's body.
    """

    runs_apart = True  # in a process of its own, with the same standard output

    def __init__(
        self,
        program: Program,
        files: Sequence[str],
        header: str | None,
        quiet: bool = False,
        deadline: float = math.inf,
        table: HostTable | None = None,
    ) -> None:
        for path in files:
            try:
                open(path, "rb").close()
            except OSError as error:
                raise UsageError(f"cannot read {path}: {error.strerror}") from None
        if program.types and not (header and os.path.isfile(header)):
            where = f"a header {header}" if header else "a header beside the first source file"
            raise HostError(f"the host's C needs {where} that defines the type {program.types[0]}")
        self._table = table or HostTable(program, whole=True)
        self._files, self._header = files, header
        self._start_worker = partial(Worker, self._table.objects, program.place, quiet, deadline)
        self._image = b""
        self._worker: Worker | None = None
        self._has_run = False  # a function or a procedure, since the library was loaded

    def link(self, program: str | None, flags: Sequence[str] = ()) -> None:
        with toolchain.workspace() as folder:
            self._image = HostBuild(folder, self._table, self._header, self._files).library(program, flags)
        self._worker = None

    def library(self) -> Worker:
        if self._worker is None or self._worker.has_ended:
            if not self._image:
                self.link(None)
            worker = self._start_worker()
            worker.load(self._image)
            most = max((len(signature_of(item).arguments) for item in self._table.objects), default=0)
            self._worker, self._slots = worker, worker.attach("host", "esterel_slot", most + 1)
            worker.sizes = {type_: self.constant(helpers.size) for type_, helpers in self._table.helpers.items()}
        return self._worker

    def prepare(self, program: Program) -> None:
        self.library()

    def restart(self) -> None:
        """Later calls go to a new copy of the host's variables. Not for a host that is linked with a native engine."""
        if self._has_run:
            self.library().load(self._image)
            self._has_run = False

    def _call(self, subject: HostObject, values: Sequence[Any], aliases: tuple[int, ...] = ()) -> list[Any]:
        """The result of a constant or a function, or the references as a procedure leaves them."""
        library, signature = self.library(), signature_of(subject)
        slots, result = self._slots, signature.result
        library.release()
        if result and is_pointed_to(result):
            library.put(slots[0], result, zero(result))
        for index, (type_, value) in enumerate(zip(signature.arguments, values, strict=True), 1):
            library.put(slots[index], type_, value)
        library.perform(HOST, self._table.numbers[HostOperation(subject, aliases)])
        given = [(0, result)] if result else enumerate(signature.references, 1)
        return [library.get(slots[index], type_) for index, type_ in given]

    def constant(self, constant: Constant) -> Any:
        return _in_range(constant.type, self._call(constant, ())[0], constant.place)

    def function(self, function: Function, arguments: Sequence[Any]) -> Any:
        self._has_run = True
        return _in_range(function.result, self._call(function, arguments)[0], function.place)

    def procedure(self, call: Call, references: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
        self._has_run = True
        types = call.procedure.references
        copies = map(self._copy, types, references)
        after = self._call(call.procedure, (*copies, *arguments), call_operation(call).aliases)
        return tuple(_in_range(type_, value, call.place) for type_, value in zip(types, after, strict=True))

    def _copy(self, type_: Type, value: Any) -> Any:
        """A value that points elsewhere must not share what a procedure will change."""
        if type_.element and type_.element.kind is Kind.ABSTRACT:
            return tuple([self._copy(type_.element, element) for element in value])
        if type_.kind is not Kind.ABSTRACT or value is None:
            return value
        return self._call(self._table.helpers[type_].assign, (None, value))[0]

    def equal(self, type_: Type, left: Any, right: Any) -> bool:
        return bool(self._call(self._table.helpers[type_].equal, (left, right))[0])

    def differ(self, type_: Type, left: Any, right: Any) -> bool:
        return bool(self._call(self._table.helpers[type_].differ, (left, right))[0])

    def admit(self, type_: Type, given: Any) -> Any:
        helpers = self._table.helpers[type_]
        if not isinstance(given, str) or "\0" in given:
            raise ValueError(f"is not a text for {helpers.from_text.name}")
        if not self._call(helpers.check, (given,))[0]:
            raise ValueError(f"is refused by {helpers.check.name}")
        return self._call(helpers.from_text, (None, given))[0]

    def present(self, type_: Type, value: Any) -> Any:
        return self._call(self._table.helpers[type_].to_text, (value,))[0]


def _in_range(type_: Type, value: Any, place: Place) -> Any:
    if type_.element:
        return tuple([_in_range(type_.element, element, place) for element in value])
    if type_.is_whole and not is_value(type_, value):
        raise ReactionError(Failure(Fault.RANGE, place))
    return value
