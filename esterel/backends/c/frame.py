"""What the code of one program draws on: its variables, constant tables, error codes and support functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from esterel.backends.c.host import stored_type
from esterel.backends.c.names import Identifiers
from esterel.files import runtime_text
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.grc.selection import stable_name
from esterel.ir.kernel.data import Failure
from esterel.ir.types import BOOLEAN, Kind

ENTRIES_PER_LINE = 16
MEMBERS_IN_REACH = 30  # a Cortex-M0 reaches 32 words or 32 bytes from a pointer with one instruction
_SMALL_TYPES = {"unsigned char": 1, "signed char": 1, "unsigned short": 2, "short": 2}  # and their bytes


class CVariable(NamedTuple):
    type: str
    name: str
    dimensions: str = ""
    length: int = 1  # its elements, of which a string is one

    def __str__(self) -> str:
        return f"{self.type} {self.name}{self.dimensions};"


class Frame:
    """The state is one struct whose reset value is all zeros.

    What does not outlive the instant is local to the reaction. If that is `split` into several functions, it
    is in the struct as well, where nothing clears it.
    """

    def __init__(self, names: Identifiers, reentrant: bool, split: bool, checks: bool) -> None:
        self.names = names
        self.split = split
        self.checks = checks
        self.state = names.private("state")
        self.failures: dict[Failure, int] = {}
        self.stand_ins: dict[Failure, str] = {}  # in a body for many instances: the code for the one at hand
        self.cells: dict[Cell, str] = {}
        self.shared: set[Cell] = set()  # cells whose address the host gets
        self.read: set[Cell] = set()
        self.support: set[str] = set()  # the sections of runtime/c/support.c that are used
        self.helpers: dict[object, tuple[str, str]] = {}  # the names and definitions of those of `aggregates.py`
        self._access = f"{self.state}->" if reentrant else f"{self.state}."
        self._members: dict[str, CVariable | Cell] = {}
        self._parts: dict[str, dict[str, CVariable | Cell]] = {}  # further structs of the state, on a small chip
        self._reentrant = reentrant
        self._locals: dict[str, CVariable | Cell] = {}
        self._declared: list[CVariable] = []  # by a printer, in any function
        self._tables: dict[tuple[str, tuple[str, ...]], str] = {}
        self._entry_types: dict[str, str] = {}  # of each table
        self._error = ""

    def member(self, type_: str, name: str, dimensions: str = "", length: int = 1) -> str:
        self._members[name] = CVariable(type_, name, dimensions, length)
        return self._access + name

    def kept(self, type_: str, hint: str, dimensions: str = "", length: int = 1) -> str:
        return self.member(type_, self.names.private(hint), dimensions, length)

    def temporary(self, type_: str, hint: str) -> str:
        """Zero at the start of the instant, unless the reaction is split."""
        if self.split:
            return self.kept(type_, hint)
        name = self.names.private(hint)
        self._locals[name] = CVariable(type_, name)
        return name

    def cell(self, cell: Cell, public: bool = False) -> str:
        if cell not in self.cells:
            name = self.names.unique(cell.name) if public else self.names.private(stable_name(cell.name, cell.place))
            scalar = cell.type.kind not in (Kind.STRING, Kind.ABSTRACT, Kind.ARRAY) and not cell.type.is_aggregate
            local = scalar and cell.lifetime is not Lifetime.KEPT and not self.split
            if scalar and not local and self._fills_the_state():
                self.cells[cell] = self._in_further_part(name, cell)
            else:
                (self._locals if local else self._members)[name] = cell
                self.cells[cell] = name if local else self._access + name
        return self.cells[cell]

    def _fills_the_state(self) -> bool:
        return "frugal" in self.support and not self._reentrant and len(self._members) >= MEMBERS_IN_REACH

    def _in_further_part(self, name: str, cell: Cell) -> str:
        """Numbers that are first used together share a struct, so that one pointer serves a stretch of code."""
        part = next(reversed(self._parts), None)
        if not part or len(self._parts[part]) == MEMBERS_IN_REACH:
            part = self.names.private("state")
        self._parts.setdefault(part, {})[name] = cell
        return f"{part}.{name}"

    def table(self, type_: str, entries: Iterable[str]) -> str:
        """The name of a constant array. It may lie in flash, so only `entry` can read it."""
        key = type_, tuple(entries)
        if key not in self._tables:
            self.support.add("flash")
            self._tables[key] = self.names.private("table")
            self._entry_types[self._tables[key]] = type_
        return self._tables[key]

    def entry(self, table: str, index: str) -> str:
        return f"ESTEREL_LOAD({self._entry_types[table]}, {table}[{index}])"

    def function_table(self, type_: str, functions: list[str]) -> tuple[str, str]:
        """The name and the definition of a table for `entry`, which must follow those of its functions and type."""
        self.support.add("flash")
        name = self.names.private("functions")
        self._entry_types[name] = type_
        return name, _table_definition(type_, name, tuple(functions))

    @property
    def table_entries(self) -> int:
        return sum([len(entries) for _, entries in self._tables])

    def table_definitions(self) -> list[str]:
        return [_table_definition(type_, name, entries) for (type_, entries), name in self._tables.items()] + [
            text for _, text in self.helpers.values()
        ]

    def call(self, function: str, *arguments: str) -> str:
        """A call of a support function."""
        self.support.add(function)
        return f"esterel_{function}({', '.join(arguments)})"

    def favour_size(self) -> None:
        """For a small chip: see `frugal` in runtime/c/support.c."""
        self.support.add("frugal")

    def error(self) -> str:
        self._error = self._error or self.kept("int", "error")
        return self._error

    def reporting(self, failure: Failure | None) -> str:
        """The last two arguments of a support function that can fail."""
        code = self.stand_ins.get(failure) or self.code(failure) if failure else 0
        return f"&{self.error()}, {code}"

    def code(self, failure: Failure) -> int:
        return self.failures.setdefault(failure, len(self.failures) + 1)

    def structs(self) -> dict[str, list[CVariable]]:
        """Those of the state, by name. Small members come first, where short instructions reach them."""
        structs = {}
        for struct, members in ({self.state: self._members} | self._parts).items():
            declared = [self._declaration(name, item) for name, item in members.items()]
            declared.sort(key=lambda member: (bool(member.dimensions), _SMALL_TYPES.get(member.type, 4)))
            structs[struct] = declared or [CVariable("char", self.names.prefix + "unused")]
        return structs

    def members(self) -> list[CVariable]:
        return [member for members in self.structs().values() for member in members]

    def locals(self) -> list[CVariable]:
        """Those of all functions, once they are printed."""
        return self._declared

    def declared(self, variables: list[CVariable], are_words: bool = True) -> list[str]:
        """Declarations of local variables that start as zero."""
        self._declared += variables
        opaque = variables if are_words and "frugal" in self.support else []
        lines = [f"{variable.type} {variable.name} = 0;" for variable in variables]
        return lines + [f"ESTEREL_OPAQUE({variable.name});" for variable in opaque]

    def local_declarations(self) -> list[str]:
        unread = self.cells.keys() - self.read - self.shared
        lines = self.declared([self._declaration(name, item) for name, item in self._locals.items()], are_words=False)
        return lines + [f"(void){name};" for name, item in self._locals.items() if item in unread]

    def _declaration(self, name: str, item: CVariable | Cell) -> CVariable:
        if not isinstance(item, Cell):
            return item
        type_, dimensions = stored_type(item.type)
        innermost, count = item.type, 1
        while innermost.element:
            innermost, count = innermost.element, count * innermost.length
        private_flag = innermost == BOOLEAN and item not in self.shared
        return CVariable("unsigned char" if private_flag else type_, name, dimensions, count)


def _table_definition(type_: str, name: str, entries: tuple[str, ...]) -> str:
    rows = [", ".join(entries[start : start + ENTRIES_PER_LINE]) for start in range(0, len(entries), ENTRIES_PER_LINE)]
    return f"static const {type_} {name}[] ESTEREL_FLASH = {{\n  " + ",\n  ".join(rows) + "\n};\n"


def support_sections(wanted: Iterable[str], file: str = "c/support.c") -> list[str]:
    """These sections of a file of `runtime/` and those that they need, in the order of that file."""
    needed, sections = set(wanted), []
    for section in reversed(runtime_text(file).split("/* --- ")[1:]):
        heading, _, text = section.partition(" */\n")
        name, *needs = heading.split()
        if name in needed:
            sections.append(text.rstrip() + "\n")
            needed.update(needs)
    return sections[::-1]
