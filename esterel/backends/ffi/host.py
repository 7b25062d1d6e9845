"""`esterel_host`, which calls the user's C by number, and the reverse: a header whose functions call Python."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from esterel.backends.c.host import Host, reference_type, stored_type, value_type
from esterel.backends.c.names import Identifiers
from esterel.backends.ffi.slots import copy, declarations, finish, from_slot, switch, to_slot
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Constant, Function, Procedure
from esterel.ir.kernel.uses import HostObject, Uses
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, INTEGER, STRING, Kind, Type


class Service(Enum):
    CONSTANT = auto()
    FUNCTION = auto()
    PROCEDURE = auto()
    # The subject of the others is an abstract type.
    SIZE = auto()
    COPY = auto()
    EQUAL = auto()
    DIFFER = auto()
    TO_TEXT = auto()
    FROM_TEXT = auto()  # (room for the value, text), and gives whether the text is valid


class Operation(NamedTuple):
    service: Service
    subject: Any
    aliases: tuple[int, ...] = ()  # for each reference of a procedure, the first one that is the same variable


def call_operation(call: k.Call) -> Operation:
    return Operation(Service.PROCEDURE, call.procedure, tuple(map(call.references.index, call.references)))


def interface_operations(program: k.Program) -> dict[Operation, int]:
    """What it takes to read a program's inputs and print its outputs, numbered."""
    taken = [signal.type for signal in program.inputs + program.sensors]
    shown = [signal.type for signal in program.outputs]
    for launch in program.launches:
        taken += launch.task.references
        shown += launch.task.references + launch.task.parameters
    wanted = [Operation(Service.SIZE, type_) for type_ in program.types]
    wanted += [Operation(Service.FROM_TEXT, type_) for type_ in _abstract(taken)]
    wanted += [Operation(Service.TO_TEXT, type_) for type_ in _abstract(shown)]
    wanted += [Operation(Service.FUNCTION, s.combine) for s in program.inputs if isinstance(s.combine, Function)]
    return _numbered(wanted)


def all_operations(program: k.Program) -> dict[Operation, int]:
    """Also all that the program itself calls, for engines that are not C. The first numbers are the same."""
    uses = Uses(program)
    wanted = list(interface_operations(program))
    wanted += [Operation(Service.CONSTANT, used) for used in uses.host_objects if isinstance(used, Constant)]
    wanted += [Operation(Service.FUNCTION, used) for used in uses.host_objects if isinstance(used, Function)]
    wanted += [Operation(Service.EQUAL if op is Op.EQ else Service.DIFFER, type_) for type_, op in uses.comparisons]
    for statement in k.statements(program.body):
        if isinstance(statement, k.Call):
            wanted.append(call_operation(statement))
            wanted += [Operation(Service.COPY, type_) for type_ in _abstract(statement.procedure.references)]
    return _numbered(wanted)


def _abstract(types: Iterable[Type | None]) -> list[Type]:
    return [type_ for type_ in types if type_ and type_.kind is Kind.ABSTRACT]


def _numbered(operations: Iterable[Operation]) -> dict[Operation, int]:
    return {operation: number for number, operation in enumerate(dict.fromkeys(operations))}


def host_library(program: k.Program, base: str, operations: Iterable[Operation]) -> str:
    """A whole source file that includes the user's header `base`.h, but has no program."""
    host = Host(program, Identifiers(program), base)
    return "\n".join([declarations(), *host.basic_types(), *host.inclusion(), host_glue(program, base, operations)])


def host_glue(program: k.Program, base: str, operations: Iterable[Operation]) -> str:
    host = Host(program, Identifiers(program), base)
    cases = switch("$operation", [_perform(host, operation) for operation in operations])
    opening = ["void $host(int $operation, $slot *$slots) {", "  (void)$slots;"]
    return finish([*host.declarations(), *opening, *cases, "}"])


def _arguments(types: Sequence[Type], first: int = 1) -> list[str]:
    return [from_slot(type_, f"$slots[{index}]") for index, type_ in enumerate(types, first)]


def _result(host: Host, type_: Type, value: str) -> str:
    if type_.kind is Kind.ABSTRACT:
        return copy(host, type_, from_slot(type_, "$slots[0]"), value)
    return to_slot(type_, "$slots[0]", value)


def _perform(host: Host, operation: Operation) -> str:
    subject = operation.subject
    match operation.service:
        case Service.CONSTANT:
            return _result(host, subject.type, host.constant(subject))
        case Service.FUNCTION:
            return _result(
                host, subject.result, f"{host.function(subject)}({', '.join(_arguments(subject.parameters))})"
            )
        case Service.PROCEDURE:
            return _call(host, subject, operation.aliases)
        case Service.SIZE:
            return _result(host, INTEGER, f"sizeof({subject.name})")
        case Service.COPY:
            return _result(host, subject, *_arguments([subject]))
        case Service.EQUAL | Service.DIFFER:
            name = host.comparison(subject, operation.service is Service.EQUAL)
            return _result(host, BOOLEAN, f"{name}({', '.join(_arguments([subject, subject]))})")
        case Service.TO_TEXT:
            name = host.declare("char *", f"_{subject.name}_to_text", [subject.name])
            return _result(host, STRING, f"{name}({from_slot(subject, '$slots[1]')})")
    check = host.declare("int", f"_check_{subject.name}", ["char *"])
    parse = host.declare("void", f"_text_to_{subject.name}", [f"{subject.name} *", "char *"])
    value, text = _arguments([subject, STRING])
    checking, valid = _result(host, BOOLEAN, f"{check}({text})"), from_slot(BOOLEAN, "$slots[0]")
    return f"{checking} if ({valid}) {{ {parse}(&{value}, {text}); }}"


def _call(host: Host, procedure: Procedure, aliases: tuple[int, ...]) -> str:
    before, passed, after = [], [], []
    for index, (type_, first) in enumerate(zip(procedure.references, aliases, strict=True)):
        slot, variable = f"$slots[{index + 1}]", f"$reference{first}"
        if type_.kind is Kind.ABSTRACT:
            variable = from_slot(type_, f"$slots[{first + 1}]")
        elif index == first:
            element, dimensions = stored_type(type_)
            storage = "static " if type_ == STRING else ""  # a string outlives the call
            before.append(f"{storage}{element} {variable}{dimensions};")
            before.append(copy(host, type_, variable, from_slot(type_, slot)))
        passed.append("&" * (type_ != STRING) + variable)
        after.append(to_slot(type_, slot, variable))
    passed += _arguments(procedure.parameters, len(aliases) + 1)
    return " ".join([*before, f"{host.procedure(procedure)}({', '.join(passed)});", *after])


def python_header(objects: Sequence[HostObject]) -> str:
    """Defines each object as a call of `esterel_python` with its index. There must be no abstract type."""
    return finish(_stub(number, defined) for number, defined in enumerate(objects))


def _stub(number: int, defined: HostObject) -> str:
    references = defined.references if isinstance(defined, Procedure) else ()
    values = () if isinstance(defined, Constant) else defined.parameters
    result = (
        defined.type if isinstance(defined, Constant) else defined.result if isinstance(defined, Function) else None
    )
    parameters, before, after = [], [], []
    for index, type_ in enumerate(references + values, 1):
        is_reference = index <= len(references)
        parameters.append(f"{reference_type(type_) if is_reference else value_type(type_)} $argument{index}")
        pointed = is_reference and type_ != STRING
        before.append(to_slot(type_, f"$slots[{index}]", f"{'*' * pointed}$argument{index}"))
        after += [f"*$argument{index} = {from_slot(type_, f'$slots[{index}]')};"] * pointed
    if result:
        before += [to_slot(STRING, "$slots[0]", '""')] * (result == STRING)
        after.append(f"return {from_slot(result, '$slots[0]')};")
    name = f"$constant{number}" if isinstance(defined, Constant) else defined.name
    signature = f"static {value_type(result) if result else 'void'} {name}({', '.join(parameters) or 'void'})"
    body = [f"$slot $slots[{len(parameters) + 1}] = {{{{0}}}};", *before, f"$python({number}, $slots);", *after]
    macro = f"\n#define {defined.name} {name}()" if isinstance(defined, Constant) else ""
    return f"{signature} {{ {' '.join(body)} }}{macro}"
