"""Sources in which any module can be looked at as a main one."""

from __future__ import annotations

from esterel.diagnostics import ProgramError
from esterel.elaborate.library import Library, Member
from esterel.elaborate.linker import link_main
from esterel.elaborate.report import Report
from esterel.elaborate.scope import Ports
from esterel.ir.kernel.terms import Program
from esterel.source import Source
from esterel.syntax import tree as s
from esterel.syntax.parser import parse


class Project:
    """The sources must have no error."""

    def __init__(self, sources: list[Source]) -> None:
        self.library = Library([parse(source) for source in sources], Report())

    def link(self, module: Member, ports: Ports | None = None) -> Program | None:
        """None if the module cannot stand alone, as when it lacks a generic size."""
        self.library.report.errors.clear()
        try:
            program, _ = link_main(self.library, module, ports=ports)
        except ProgramError:
            return None
        return None if self.library.report.errors else program


def needed_units(units: list[s.Unit], runs: list[s.Run]) -> list[s.Name]:
    """The names after `extends` and `run`."""
    items = [item for unit in units for declaration in unit.declarations for item in declaration.items]
    return [item.name for item in items if isinstance(item, s.Extension)] + [run.module for run in runs]
