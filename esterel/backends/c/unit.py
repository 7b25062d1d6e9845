"""One C file under construction: what the two interfaces share, and what a reaction's code may ask of them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from esterel.backends.c.data import Data
from esterel.backends.c.frame import Frame
from esterel.backends.c.host import Host
from esterel.backends.c.names import Names
from esterel.backends.c.support import call, functions_for
from esterel.files import runtime_text
from esterel.ir.grc.actions import Cell, Lifetime, Store, read
from esterel.ir.grc.graph import Act, TaskSite
from esterel.ir.kernel.data import Apply, Expression, Failure, Literal, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Op
from esterel.support.version import VERSION

WORD = 32


class Reaction(NamedTuple):
    """The code of one instant, and expressions that hold at its end."""

    definitions: list[str]  # tables and functions
    opening: list[str]
    first: str  # a statement to run between the opening and the body, in the first instant
    body: list[str]
    alive: str
    tasks: dict[TaskSite, tuple[str, str]]  # is it active, and is its return signal present?


class CProgram(NamedTuple):
    source: str
    header: str  # declares the interface; the source does not need it
    failures: list[Failure]  # the error code of each is its position, from 1
    unit: Unit


class Unit(ABC):
    """Inputs and outputs are numbered as declared, and bit n of a mask is bit n % WORD of its word n // WORD."""

    reentrant = False
    parameters = ""  # of a function that holds part of the reaction
    arguments = ""

    def __init__(self, program: Program, base: str, spilled: bool, checks: bool, latched_sensors: bool) -> None:
        self.program = program
        self.names = Names(program)
        self.frame = Frame(self.names, self.reentrant, spilled, checks)
        self.host = Host(program, self.names, base)
        self.data = Data(self.frame, self.host, self._port)
        self.inputs = program.inputs + (program.sensors if latched_sensors else [])
        self.input_words = max(1, math.ceil(len(self.inputs) / WORD))
        self.output_words = max(1, math.ceil(len(program.outputs) / WORD))
        self.sites: list[TaskSite] = []
        self._early: dict[Cell, Signal] = {}  # cells that are written before the instant, when this input is present

    def share_tasks(self, sites: Iterable[TaskSite]) -> None:
        self.sites = list(sites)
        for site in self.sites:
            for cell in site.references + site.arguments:
                self.frame.cell(cell, public=True)
                self.frame.shared.add(cell)
            self.frame.cell(site.started)
            self.frame.cell(site.resumed)

    def take_receptions(self, receptions: dict[Signal, Act]) -> list[Act]:
        """Those that the interface performs itself."""
        return []

    @abstractmethod
    def _port(self, signal: Signal) -> str:
        """The value of a sensor, or of an input that is present."""

    @abstractmethod
    def input_word(self, number: int) -> str:
        """Only for the opening of the reaction. Its unused bits are zero."""

    @abstractmethod
    def _inputs_taken(self) -> list[str]:
        """Statements that make ready for the inputs of the next instant."""

    @abstractmethod
    def deliver(self, signal: Signal, value: Cell | None) -> str:
        """What to do, if anything, at the end of an instant in which this output is present."""

    def export_word(self, number: int, mask: str) -> list[str]:
        """Statements that hand over one word of the mask of outputs."""
        return []

    @abstractmethod
    def task_status(self, site: TaskSite) -> str: ...

    @abstractmethod
    def finish(self, reaction: Reaction) -> CProgram: ...

    def part_function(self, result: str, name: str, body: list[str], parameter: str = "") -> str:
        """A function that holds part of the reaction. Inlining it would slow the C compiler down again."""
        parameters = ", ".join(filter(None, [self.parameters, parameter])) or "void"
        unused = [f"  (void){argument};" for argument in self.arguments.split(", ") if argument]
        return function(
            f"#ifdef __GNUC__\n__attribute__((noinline))\n#endif\nstatic {result} {name}({parameters})", unused + body
        )

    def _reaction_body(self, reaction: Reaction) -> list[str]:
        frame, reports = self.frame, []
        for site, (active, returned) in reaction.tasks.items():
            flags = [frame.cell(site.started), frame.cell(site.resumed)]
            reports.append(call("report_task", f"&{self.task_status(site)}", active, *flags, returned) + ";")
        opening, initial = reaction.opening, self._initial_values()
        if initial or reaction.first:
            started = frame.kept("unsigned char", "started")
            opening = [*opening, f"if (!{started}) {{ {started} = 1; {reaction.first} {' '.join(initial)} }}"]
        opening = opening + self._inputs_taken()
        lines = [*frame.local_declarations(), *opening, *reaction.body, *reports, f"return {reaction.alive};"]
        return [line if line.endswith(":;") else f"  {line}" for line in lines]

    def _initial_values(self) -> list[str]:
        lines = []
        for cell in list(self.frame.cells):
            if cell.initial and cell.lifetime is Lifetime.KEPT and not _is_zero(cell.initial):
                line = self.data.effects([Store(cell, cell.initial)])
                if cell in self._early:
                    word, bit = divmod(self.inputs.index(self._early[cell]), WORD)
                    line = f"if (!({self.input_word(word)} >> {bit} & 1)) {{ {line} }}"
                lines.append(line)
        return lines

    def _value(self, cell: Cell) -> str:
        return self.data.expression(read(cell))

    def _banner(self) -> str:
        return f"/* Module {self.program.name}, compiled by esterel {VERSION}. Do not edit. */\n"

    def _program(self, code: list[str], header: list[str]) -> CProgram:
        text = "\n".join(code) + "\n"
        preamble = [self._banner(), runtime_text("c/tolerance.h"), *self.host.basic_types(), *functions_for(text)]
        preamble += self.frame.table_definitions(text)
        return CProgram("\n".join([*preamble, text]), "\n".join(header) + "\n", list(self.frame.failures), self)


def function(signature: str, body: list[str]) -> str:
    return "\n".join([f"{signature} {{", *body, "}\n"])


def _is_zero(value: Expression) -> bool:
    """Is its representation all zeros? That of -0.0 is not."""
    if isinstance(value, Apply) and value.op is Op.FILL:
        value = value.operands[0]
    return isinstance(value, Literal) and not value.value and str(value.value) != "-0.0"
