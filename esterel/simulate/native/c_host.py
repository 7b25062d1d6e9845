"""The user's C as a Host, so that every engine can call it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from esterel.backends.c.host import v5_environment
from esterel.backends.ffi import host as glue
from esterel.backends.ffi.host import Operation, Service
from esterel.diagnostics import UsageError
from esterel.ir.kernel.data import Constant, Failure, Function
from esterel.ir.kernel.terms import Call, Program
from esterel.ir.operators import Fault
from esterel.ir.types import BOOLEAN, INTEGER, STRING, Kind, Type
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import HostError
from esterel.simulate.native.marshal import Marshal
from esterel.simulate.native.toolchain import OWN_HEADER, Build, c_library, foreign, load, without_builtins
from esterel.source import Place


class CHost:
    """To the user, a value of an abstract type is its text.

    A native engine links the program with the host's files, and that one library then serves both, so that the
    host's own variables exist once.
    """

    def __init__(self, program: Program, files: Sequence[str], header: str | None) -> None:
        for path in files:
            try:
                open(path, "rb").close()
            except OSError as error:
                raise UsageError(f"cannot read {path}: {error.strerror}") from None
        found = header if header and os.path.isfile(header) else None
        if program.types and not found:
            where = f"a header {header}" if header else "a header beside the first source file"
            raise HostError(f"the host's C needs {where} that defines the type {program.types[0]}")
        self.base = os.path.basename(found).removesuffix(".h") if found else OWN_HEADER
        self.operations = glue.all_operations(program)
        self.sizes: dict[Type, int] = {}  # of the abstract types, once linked
        self._program = program
        self._files = files
        self._folder = os.path.dirname(header or "")
        self._library: Any = None
        self._has_run = False  # a function or a procedure of this library
        self._retired: list[Any] = []  # they stay loaded, since abstract values may point into them

    def link(self, source: str, flags: Sequence[str] = ()) -> Any:
        """Builds and loads the host's files together with a source that includes its header and has `esterel_host`."""
        flags = [*flags, *without_builtins(self._program)]
        source = v5_environment(self._program) + source
        self._library = load(Build(source, {}, self._files, self._folder, flags, private=True))
        for type_ in self._program.types:
            self.sizes[type_] = self._call(Operation(Service.SIZE, type_), INTEGER, (), ())[0]
        return self._library

    def prepare(self, program: Program) -> None:
        if self._library is None:
            self.link(glue.host_library(program, self.base, self.operations), ["-O2"])

    def restart(self) -> None:
        """Later calls go to a new copy of the host's variables. Not for a host that is linked with a native engine."""
        if self._has_run:
            self._retired.append(self._library)
            self._library, self._has_run = None, False

    def after_call(self) -> None:
        """Keeps what the host prints in its place among what Python prints."""
        c_library().fflush(foreign().NULL)

    def _call(
        self, operation: Operation, result: Type | None, types: Sequence[Type], values: Sequence[Any]
    ) -> list[Any]:
        """The result, then the arguments as the call leaves them."""
        self.prepare(self._program)
        marshal = Marshal(self.sizes)
        slots = marshal.slots(len(types))
        if result and result.kind is Kind.ABSTRACT:
            marshal.put(slots[0], result, None)
        for index, (type_, value) in enumerate(zip(types, values, strict=True), 1):
            marshal.put(slots[index], type_, value)
        self._library.esterel_host(self.operations[operation], slots)
        self.after_call()
        return [marshal.get(slots[index], type_) if type_ else None for index, type_ in enumerate((result, *types))]

    def constant(self, constant: Constant) -> Any:
        value = self._call(Operation(Service.CONSTANT, constant), constant.type, (), ())[0]
        return _in_range(constant.type, value, constant.place)

    def function(self, function: Function, arguments: Sequence[Any]) -> Any:
        self._has_run = True
        value = self._call(Operation(Service.FUNCTION, function), function.result, function.parameters, arguments)[0]
        return _in_range(function.result, value, function.place)

    def procedure(self, call: Call, references: Sequence[Any], arguments: Sequence[Any]) -> tuple[Any, ...]:
        self._has_run = True
        types = call.procedure.references + call.procedure.parameters
        copies = map(self._copy, call.procedure.references, references)
        _, *after = self._call(glue.call_operation(call), None, types, (*copies, *arguments))
        return tuple(_in_range(*pair, call.place) for pair in zip(call.procedure.references, after, strict=False))

    def _copy(self, type_: Type, value: Any) -> Any:
        """A value that points elsewhere must not share what a procedure will change."""
        if type_.kind is not Kind.ABSTRACT or value is None:
            return value
        return self._call(Operation(Service.COPY, type_), type_, (type_,), (value,))[0]

    def equal(self, type_: Type, left: Any, right: Any) -> bool:
        return bool(self._call(Operation(Service.EQUAL, type_), BOOLEAN, (type_, type_), (left, right))[0])

    def differ(self, type_: Type, left: Any, right: Any) -> bool:
        return bool(self._call(Operation(Service.DIFFER, type_), BOOLEAN, (type_, type_), (left, right))[0])

    def admit(self, type_: Type, given: Any) -> Any:
        if not isinstance(given, str) or "\0" in given:
            raise ValueError(f"is not a text for _text_to_{type_}")
        valid, value, _ = self._call(Operation(Service.FROM_TEXT, type_), BOOLEAN, (type_, STRING), (None, given))
        if not valid:
            raise ValueError(f"is refused by _check_{type_}")
        return value

    def present(self, type_: Type, value: Any) -> Any:
        return self._call(Operation(Service.TO_TEXT, type_), STRING, (type_,), (value,))[0]


def _in_range(type_: Type, value: Any, place: Place) -> Any:
    if type_.is_whole and not type_.low <= value <= type_.high:
        raise ReactionError(Failure(Fault.RANGE, place))
    return value
