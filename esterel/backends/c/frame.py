"""Where the variables of the generated C live, and the error codes that it uses."""

from __future__ import annotations

from esterel.backends.c.host import stored_type
from esterel.backends.c.names import Names
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.kernel.data import Failure
from esterel.ir.types import BOOLEAN, Kind, array

_RANKS = {"unsigned char": 0, "signed char": 0, "unsigned short": 1, "short": 1}


class Frame:
    """The state is one struct whose reset value is all zeros.

    What does not outlive the instant is local to the reaction. If `spilled`, it is in the struct as well, where
    nothing clears it, so that the reaction can be split into several functions.
    """

    def __init__(self, names: Names, reentrant: bool, spilled: bool, checks: bool) -> None:
        self.names = names
        self.spilled = spilled
        self.checks = checks
        self.state = names.private("state")
        self.failures: dict[Failure, int] = {}
        self.cells: dict[Cell, str] = {}
        self.shared: set[Cell] = set()  # cells whose address the host gets
        self._access = f"{self.state}->" if reentrant else f"{self.state}."
        self._members: dict[str, tuple[str, str] | Cell] = {}
        self._locals: dict[str, tuple[str, str] | Cell] = {}
        self._tables: dict[tuple[str, str], str] = {}
        self._error = ""

    def member(self, type_: str, name: str, dimensions: str = "") -> str:
        self._members[name] = type_, dimensions
        return self._access + name

    def kept(self, type_: str, hint: str, dimensions: str = "") -> str:
        return self.member(type_, self.names.private(hint), dimensions)

    def temporary(self, type_: str, hint: str) -> str:
        """Zero at the start of the instant, unless spilled."""
        if self.spilled:
            return self.kept(type_, hint)
        name = self.names.private(hint)
        self._locals[name] = type_, ""
        return name

    def cell(self, cell: Cell, public: bool = False) -> str:
        if cell not in self.cells:
            name = self.names.unique(cell.name) if public else self.names.private(cell.name)
            scalar = cell.type.kind not in (Kind.STRING, Kind.ABSTRACT, Kind.ARRAY)
            local = scalar and cell.lifetime is not Lifetime.KEPT and not self.spilled
            (self._locals if local else self._members)[name] = cell
            self.cells[cell] = name if local else self._access + name
        return self.cells[cell]

    def table(self, type_: str, entries: list[str]) -> str:
        rows = ",\n  ".join(", ".join(entries[start : start + 16]) for start in range(0, len(entries), 16))
        if (type_, rows) not in self._tables:
            self._tables[type_, rows] = self.names.private("constants")
        return self._tables[type_, rows]

    def table_definitions(self, code: str) -> list[str]:
        """Some tables serve only code that was found dead."""
        used = [(type_, name, rows) for (type_, rows), name in self._tables.items() if f"{name}[" in code]
        return [f"static const {type_} {name}[] = {{\n  {rows}\n}};\n" for type_, name, rows in used]

    def error(self) -> str:
        self._error = self._error or self.kept("int", "error")
        return self._error

    def reporting(self, failure: Failure | None) -> str:
        """The last two arguments of a support function that can fail."""
        code = self.failures.setdefault(failure, len(self.failures) + 1) if failure else 0
        return f"&{self.error()}, {code}"

    def struct_members(self) -> list[str]:
        """Small members first, where short instructions reach them."""
        declared = [(*self._type(item), name) for name, item in self._members.items()]
        declared.sort(key=lambda member: 3 if member[1] else _RANKS.get(member[0], 2))
        return [f"  {type_} {name}{dimensions};" for type_, dimensions, name in declared] or ["  char unused;"]

    def local_declarations(self) -> list[str]:
        lines = [f"{self._type(item)[0]} {name} = 0;" for name, item in self._locals.items()]
        return lines + [f"(void){name};" for name in self._locals]

    def _type(self, item: tuple[str, str] | Cell) -> tuple[str, str]:
        if not isinstance(item, Cell):
            return item
        type_, dimensions = stored_type(item.type)
        private_flag = item.type in (BOOLEAN, array(BOOLEAN, item.type.length)) and item not in self.shared
        return "unsigned char" if private_flag else type_, dimensions
