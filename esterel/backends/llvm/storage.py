"""Where values lie and how they are passed: the cells in the state, the error codes, and the host's symbols."""

from __future__ import annotations

import struct
from typing import assert_never

from esterel.backends.c.host import value_type, words_of
from esterel.backends.c.names import Identifiers
from esterel.backends.ffi import as_declared, is_pointed_to, signature_of
from esterel.backends.llvm.module import POINTER, LlvmFunction, LlvmModule, LlvmValue, constant
from esterel.ir.flow.words import Routine
from esterel.ir.grc.actions import Cell
from esterel.ir.kernel.data import Constant, Failure
from esterel.ir.kernel.terms import Program
from esterel.ir.kernel.uses import HostObject
from esterel.ir.types import BOOLEAN, MAX_WIDTH, STRING, Kind, Scalar, StructField, Type
from esterel.ir.values import field_values

EXEC_STATUS = "%__ExecStatus"


def passed_type(type_: Type) -> str:
    """As in C, except that a `struct` or a value of an abstract type goes by its address."""
    match type_.kind:
        case Kind.BOOLEAN | Kind.INTEGER:
            return "i32"
        case Kind.SIZED | Kind.BITS | Kind.ENUM:
            return POINTER if type_.is_aggregate else f"i{max(8, 1 << (type_.width - 1).bit_length())}"
        case Kind.FLOAT | Kind.DOUBLE:
            return type_.name
        case Kind.STRING | Kind.STRUCT | Kind.ABSTRACT | Kind.ARRAY:
            return POINTER
    assert_never(type_.kind)


def extension(type_: Type) -> str:
    """Many ABIs want a small number to fill its register."""
    if passed_type(type_) not in ("i8", "i16", "i32"):
        return ""
    return "signext " if type_.signed or passed_type(type_) == "i32" else "zeroext "


def result_type(type_: Type | None) -> str:
    """A result that goes by its address is written through a first parameter instead."""
    return extension(type_) + passed_type(type_) if type_ and not is_pointed_to(type_) else "void"


def parameter(type_: Type, name: str = "") -> str:
    return f"{passed_type(type_)} {extension(type_)}{name}".rstrip()


def host_parameters(item: HostObject) -> list[str]:
    """With names: `%result`, and `%argument0` and so on, counted with the references first."""
    result, references, parameters = signature_of(item)
    listed = [f"{POINTER} %argument{n}" for n in range(len(references))]
    listed += [parameter(type_, f"%argument{n}") for n, type_ in enumerate(parameters, len(references))]
    return [f"{POINTER} %result"] * bool(result and is_pointed_to(result)) + as_declared(item, listed)


class LlvmStorage:
    """What the functions of one module share. If it `is_bridged`, it reaches the host through `bridge.py`."""

    def __init__(
        self, program: Program, routine: Routine, checks: bool, with_lines: bool = True, is_bridged: bool = False
    ) -> None:
        self.program, self.checks, self.is_bridged = program, checks, is_bridged
        self.module = module = LlvmModule(program.place, with_lines)
        self.names = Identifiers(program)
        self.split = routine.split or bool(routine.subroutines)
        self.error = module.field("i32", "the first run-time error")
        self.failures: dict[Failure, int] = {}
        self.fields: dict[Cell, tuple[str, int]] = {}
        self.abstract_cells: dict[Cell, str] = {}  # their names in C, which lays them out after the fields
        self.public_names: dict[Cell, str] = {}  # of those that the re-entrant state shows
        self.task_cells = [cell for site in routine.tasks for cell in site.references + site.arguments]
        self.shared = set(self.task_cells)  # the host writes these, in the types of C
        self.homes: dict[Cell, tuple[Cell, int]] = {}  # of the cells that are elements of an array
        self.host_objects: dict[str, HostObject] = {}
        self.calls_constants = is_bridged  # each is a function, rather than a variable
        self.helpers: set[str] = set()  # the functions of `structures.py` that are defined
        self.asked: dict[str, int] = {}  # constant expressions of C, numbered
        if program.tasks:
            module.types[EXEC_STATUS] = "i32, i32, i32, i8*, i8*"
        for cell, home in routine.homes.items():
            assert isinstance(home.array, Cell) and isinstance(home.index, int)
            self.homes[cell] = home.array, home.index

    def stored_type(self, type_: Type, is_shared: bool = False) -> str:
        if (type_.element or type_).kind is Kind.ABSTRACT:
            return "i8"  # the first of an unknown number
        if type_.element:
            return f"[{type_.length} x {self.stored_type(type_.element, is_shared)}]"
        if type_ == STRING:
            return f"[{self.program.string_capacity + 1} x i8]"
        if not type_.is_aggregate:
            return "i8" if type_ == BOOLEAN and not is_shared else passed_type(type_)
        if (name := f"%{value_type(type_)}") not in self.module.types:
            self.module.types[name] = ", ".join(map(self.field_type, type_.fields)) or f"[{words_of(type_)} x i64]"
        return name

    def field_type(self, field: StructField) -> str:
        element = self.stored_type(field.type)
        return f"[{field.length} x {element}]" if field.dimensions else element

    def literal(self, type_: Type, value: Scalar) -> str:
        """As it is stored."""
        if type_.is_real:  # LLVM writes the bits of a double for either
            return "0x" + struct.pack(">d", value).hex().upper()
        if not type_.is_aggregate:
            return constant(int(self.stored_type(type_)[1:]), int(value)).text
        if not type_.fields:
            words = [str(constant(MAX_WIDTH, int(value) >> MAX_WIDTH * n)) for n in range(words_of(type_))]
            return f"{{ [{len(words)} x i64] [{', '.join(words)}] }}"
        members = []
        for field in type_.fields:
            values = [self.literal(field.type, each) for each in field_values(field, int(value))]
            listed = ", ".join([f"{self.stored_type(field.type)} {each}" for each in values])
            members.append(f"{self.field_type(field)} [{listed}]" if field.dimensions else listed)
        return f"{{ {', '.join(members)} }}"

    def code(self, failure: Failure) -> int:
        return self.failures.setdefault(failure, len(self.failures) + 1)

    def declare(self, cell: Cell) -> None:
        """Gives it a place in the state."""
        if cell in self.fields or cell in self.abstract_cells:
            return
        if (cell.type.element or cell.type).kind is Kind.ABSTRACT:
            self.abstract_cells[cell] = self.public_names.get(cell) or self.names.private(cell.name)
        else:
            self.fields[cell] = self.module.field(self.stored_type(cell.type, cell in self.shared), cell.name)

    def address(self, code: LlvmFunction, cell: Cell) -> LlvmValue:
        self.declare(cell)
        if cell in self.fields:
            return code.member(self.fields[cell])
        return self.c_member(code, code.state, "state", self.abstract_cells[cell])

    def c_member(self, code: LlvmFunction, structure: LlvmValue, role: str, member: str) -> LlvmValue:
        """Its address in a structure that C lays out: the state, the inputs or the outputs."""
        return code.offset(code.pointer(structure), self.ask_c(code, f"offsetof({self.names.public(role)}, {member})"))

    def ask_c(self, code: LlvmFunction, expression: str) -> LlvmValue:
        name = "@" + self.bridge_name("numbers")
        self.module.globals[name] = f"{name} = external constant [0 x i32]"
        index = self.asked.setdefault(expression, len(self.asked))
        return code.load(code.element(LlvmValue("[0 x i32]*", name), constant(32, index)))

    def clear_state(self, code: LlvmFunction) -> None:
        if self.program.types:
            size = self.ask_c(code, f"sizeof({self.names.public('state')})")
        else:
            size = code.call("i32", "@esterel.state_size")
        code.call("void", "@esterel.clear", code.state, size)

    def bridge_name(self, name: str) -> str:
        return self.names.public(f"bridge_{name}")

    def symbol(self, item: HostObject) -> str:
        """Of a function or a constant that is then declared."""
        known = self.host_objects.setdefault(item.name, item)
        if signature_of(known) != signature_of(item) or type(known) is not type(item):
            self.names.host(item.name, known, known.place)
            self.names.host(item.name, item, item.place)  # which refuses the two
        return "@" + (self.bridge_name(f"to_{item.name}") if self.is_bridged else item.name)

    def declare_host(self) -> None:
        """`nobuiltin` keeps LLVM from taking the host's `abs` or `round` for its own."""
        for name, item in self.host_objects.items():
            self.names.host(name, item, item.place)
            symbol, result = self.symbol(item), signature_of(item).result
            if isinstance(item, Constant) and not self.calls_constants:
                self.module.globals[symbol] = f"{symbol} = external global {passed_type(item.type)}"
            else:
                parameters = ", ".join(host_parameters(item))
                self.module.globals[symbol] = f"declare {result_type(result)} {symbol}({parameters}) nobuiltin"
