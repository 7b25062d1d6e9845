"""Lets generated C call a host that is not C."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from esterel.backends.ffi import host as glue
from esterel.diagnostics import UsageError
from esterel.files import encode
from esterel.ir.kernel.data import Constant, Failure, Function, Procedure
from esterel.ir.kernel.terms import Call, Program
from esterel.ir.kernel.uses import Uses
from esterel.ir.operators import Fault
from esterel.ir.types import Kind, Type
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import Host
from esterel.simulate.native.marshal import Marshal
from esterel.simulate.native.toolchain import OWN_HEADER, Build, load, without_builtins
from esterel.simulate.values import fits


class Callbacks:
    """An exception cannot cross C. It is kept for `after_call`, and until then every call gives C a zero."""

    base = OWN_HEADER

    def __init__(self, program: Program, host: Host) -> None:
        if program.types:
            raise UsageError(
                f"native code cannot hold values of the type {program.types[0]} unless the host is C: "
                "give its C, or choose the interpreter or the circuit engine"
            )
        host.prepare(program)
        self.operations: dict[glue.Operation, int] = {}
        self.sizes: dict[Type, int] = {}
        self._program = program
        self._objects = list(Uses(program).host_objects)
        self._host = host
        self._marshal = Marshal(self.sizes)
        self._raised: BaseException | None = None

    def link(self, source: str, flags: Sequence[str]) -> Any:
        """The library may call back for as long as this object lives."""
        headers = {f"{self.base}.h": glue.python_header(self._objects)}
        flags = [*flags, *without_builtins(self._program)]
        library = load(Build(source, headers, flags=flags, private=bool(self._objects)))
        if self._objects:
            self._callback = self._marshal.ffi.callback("void(int, esterel_slot *)", self._answer)
            library.esterel_python = self._callback
        return library

    def after_call(self) -> None:
        self._marshal.release()
        raised, self._raised = self._raised, None
        if raised:
            raise raised

    def _answer(self, operation: int, slots: Any) -> None:
        if self._raised is None:
            try:
                self._serve(self._objects[operation], slots)
            except BaseException as raised:
                self._raised = raised

    def _serve(self, wanted: Constant | Function | Procedure, slots: Any) -> None:
        marshal = self._marshal
        if isinstance(wanted, Constant):
            marshal.put(slots[0], wanted.type, self._host.constant(wanted))
            return
        references = wanted.references if isinstance(wanted, Procedure) else ()
        given = [marshal.get(slots[index], type_) for index, type_ in enumerate(references + wanted.parameters, 1)]
        if isinstance(wanted, Function):
            marshal.put(slots[0], wanted.result, self._host.function(wanted, given))
            return
        call = Call(wanted.place, wanted, (), ())
        results = self._host.procedure(call, given[: len(references)], given[len(references) :])
        for index, (type_, value) in enumerate(zip(references, results, strict=True), 1):
            if type_.kind is not Kind.STRING:
                marshal.put(slots[index], type_, value)
            elif fits(value):
                data = encode(value) + b"\0"
                marshal.ffi.memmove(slots[index].pointer, data, len(data))
            else:
                raise ReactionError(Failure(Fault.STRING_LENGTH, wanted.place))
