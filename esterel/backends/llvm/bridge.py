"""The C beside a module: the members of its state, and the bridge to a host that LLVM IR cannot call by itself.

Only a C compiler knows the size of an abstract type, how its machine passes a `struct`, and what a macro means. So the
module passes addresses to small functions, and reads sizes and offsets from a table:

    void M_bridge_to_Move(Point *result, Point *a0, integer a1) { *result = Move(*a0, a1); }
    void M_I_Start(Point a0) { M_bridge_from_M_I_Start(&a0); }
    const esterel_int32 M_bridge_numbers[] = {offsetof(M_state, e_clock), sizeof(Time)};
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from esterel.backends.c.frame import CVariable
from esterel.backends.c.host import HostDeclarations, reference_type, stored_type, value_type
from esterel.backends.c.layout import function, wrapped
from esterel.backends.c.names import Identifiers
from esterel.backends.c.unit import banner
from esterel.backends.ffi import as_declared, call_of, converted, is_pointed_to, signature_of
from esterel.backends.llvm.storage import LlvmStorage
from esterel.files import runtime_text
from esterel.ir.kernel.data import Constant, Function, Procedure, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import HostObject, Uses
from esterel.ir.types import Type

_C_TYPES = {"i8": "unsigned char", "i16": "unsigned short", "i32": "esterel_word", "i64": "unsigned long long"}


def needs_bridge(program: Program, reentrant: bool) -> bool:
    signatures = [signature_of(item) for item in Uses(program).host_objects]
    passed = [type_ for result, _, parameters in signatures for type_ in (result, *parameters)]
    if not reentrant:
        passed += [signal.type for signal in program.interface]
        passed += [type_ for launch in program.launches for type_ in launch.task.parameters]
    return bool(program.types) or any(type_ and is_pointed_to(type_) for type_ in passed)


def state_members(storage: LlvmStorage, public: Mapping[int, CVariable]) -> list[CVariable]:
    """In the module's order. `public` has those, by their index, that are no cells."""
    named = dict(public)
    for cell, name in storage.public_names.items():
        if cell in storage.fields:
            named[storage.fields[cell][1]] = _member(cell.type, name)
    members = []
    for index, (type_, comment) in enumerate(storage.module.fields):
        element = re.findall(r"[%\w]+", type_)[-1]
        dimensions = "".join(f"[{length}]" for length in re.findall(r"(\d+) x", type_))
        c_type = _C_TYPES.get(element) or element.removeprefix("%")
        members.append(named.get(index) or CVariable(c_type, storage.names.private(comment), dimensions))
    return members + [_member(cell.type, name) for cell, name in storage.abstract_cells.items()]


def _member(type_: Type, name: str) -> CVariable:
    element, dimensions = stored_type(type_)
    return CVariable(element, name, dimensions)


def layout_check(program: Program) -> str:
    """Refuses a user's header that changes a size which the module has built in."""
    sizes = f"sizeof(boolean) == 4 && sizeof(integer) == 4 && STRLEN == {program.string_capacity + 1}"
    return f"typedef char {program.name}_needs_the_sizes_of_its_LLVM_IR[{sizes} ? 1 : -1];\n"


class BridgePrinter:
    """The user's header is `base`.h."""

    def __init__(self, storage: LlvmStorage, base: str) -> None:
        self._storage, self._program = storage, storage.program
        self._host = HostDeclarations(storage.program, Identifiers(storage.program), base)
        self._prefix = storage.names.prefix
        self._code = [self._call(item) for item in storage.host_objects.values()]

    def _passing(self, item: HostObject) -> tuple[list[str], list[str]]:
        """The parameters of a function that gets the item's arguments from the module, and what it passes on."""
        _, references, parameters = signature_of(item)
        names = [f"{self._prefix}a{n}" for n in range(len(references + parameters))]
        stars = [""] * len(references) + ["*" * is_pointed_to(type_) for type_ in parameters]
        types = [*map(reference_type, references), *map(value_type, parameters)]
        declared = [f"{type_} {star}{name}" for type_, star, name in zip(types, stars, names, strict=True)]
        return as_declared(item, declared), [star + name for star, name in zip(stars, names, strict=True)]

    def _call(self, item: HostObject) -> str:
        (parameters, arguments), result = self._passing(item), signature_of(item).result
        self._declare(item)
        call, c_type = call_of(item, arguments), "void"
        if result and is_pointed_to(result):
            parameters.insert(0, f"{value_type(result)} *{self._prefix}result")
            call = f"*{self._prefix}result = {call}"
        elif result:
            call, c_type = f"return {converted(result, call)}", value_type(result)
        return _external(f"{c_type} {self._storage.symbol(item)[1:]}({', '.join(parameters) or 'void'})", call)

    def _declare(self, item: HostObject) -> None:
        role = item.name.removeprefix(self._storage.names.public(""))[:2]
        if isinstance(item, Constant):
            self._host.constant(item)
        elif role in ("O_", "S_") and item.name[:2] != role:  # the switches of v5 count these apart
            result, *parameters = signature_of(item).c_types()
            self._host.declare(result, item.name, parameters, "OUTPUT_FUNCTION" * (role == "O_"))
        elif isinstance(item, Function):
            self._host.function(item)
        else:
            self._host.procedure(item)

    def add_input(self, name: str, signal: Signal) -> None:
        assert signal.type
        type_, value, inner = value_type(signal.type), f"{self._prefix}a0", self._storage.bridge_name(f"from_{name}")
        self._code += [f"void {inner}({type_} *);", _external(f"void {name}({type_} {value})", f"{inner}(&{value})")]

    def add_start(self, name: str, task: Procedure) -> None:
        (parameters, arguments), status, callee = self._passing(task), f"{self._prefix}status", f"{self._prefix}task"
        types = ", ".join([*task.as_declared(signature_of(task).c_types()[1:]), "__ExecStatus *"])
        signature = f"void {name}({', '.join(parameters)}, __ExecStatus *{status}, void (*{callee})(void))"
        call = f"((void (*)({types})){callee})({', '.join(task.as_declared(arguments))}, {status})"
        self._code.append(_external(signature, call))

    def add_state(self, members: Sequence[CVariable]) -> None:
        """For the classic interface."""
        type_, name = self._storage.names.public("state"), self._storage.bridge_name("state")
        self._code.append("\n".join(["typedef struct {", *(f"  {member}" for member in members), f"}} {type_};"]))
        self._code.append(f"{type_} {name};\n")

    def text(self, types: Sequence[str]) -> str:
        """`types` are those of the re-entrant interface."""
        host, table = self._host, []
        if self._storage.asked:
            numbers = f"const esterel_int32 {self._storage.bridge_name('numbers')}[]"
            table = [f"extern {numbers};", f"{numbers} = {{{', '.join(self._storage.asked)}}};"]
        opening = [banner(self._program), "#include <stddef.h>", runtime_text("c/tolerance.h"), *host.basic_types()]
        linked = ['#ifdef __cplusplus\nextern "C" {\n#endif', *self._code, *table, "#ifdef __cplusplus\n}\n#endif\n"]
        checked = [*host.inclusion(), layout_check(self._program), *types]
        return wrapped("\n".join([*opening, *checked, *host.declarations(c_linkage=True), "", *linked]))


def _external(signature: str, statement: str) -> str:
    return f"{signature};\n{function(signature, [f'{statement};'])}"
