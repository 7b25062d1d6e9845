"""One program's C under construction, what a reaction's code may ask of it, and how its parts make a file."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from esterel.backends.c.data import DataPrinter
from esterel.backends.c.frame import Frame, support_sections
from esterel.backends.c.host import HostDeclarations, v5_environment
from esterel.backends.c.layout import braced, function, wrapped
from esterel.backends.c.names import Identifiers
from esterel.files import runtime_text
from esterel.ir.flow.steps import Flow
from esterel.ir.flow.words import WORD as WORD
from esterel.ir.flow.words import Routine
from esterel.ir.grc.actions import Action, Cell, Lifetime, Store, read
from esterel.ir.grc.graph import TaskSite
from esterel.ir.kernel.data import Apply, Expression, Failure, Literal, Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Op
from esterel.support.version import VERSION

BYTES_PER_STATEMENT = 4


class ListCode(NamedTuple):
    array: str
    length: str


class ReactionCode(NamedTuple):
    """The code of one instant, and expressions that hold at its end."""

    definitions: list[str]  # the functions of a split reaction
    opening: list[str]
    first: str  # a statement to run between the opening and the body, in the first instant
    body: list[str]
    alive: str
    tasks: dict[TaskSite, list[str]]  # as in TaskTerms
    changed_tasks: ListCode | None = None  # these two as in a Routine
    emitted: ListCode | None = None


class CProgram(NamedTuple):
    unit: CUnit
    types: list[str]  # of the interface
    prototypes: list[str]  # of the interface; they have C linkage if there is a header
    overloads: list[str]  # for C++ hosts
    code: list[str]  # each part is whole, for C and for its preprocessor
    header_needs_host: bool
    accessors: Sequence[str] = ()  # inline functions, which only the header has
    flow: Flow | None = None  # these two are what the fast C was printed from
    routine: Routine | None = None
    for_small_chips: CProgram | None = None  # another body, which the preprocessor chooses on a microcontroller

    @property
    def source(self) -> str:
        return source_file([self], header=self.unit.reentrant)

    @property
    def header(self) -> str:
        return header_file([self])

    @property
    def size(self) -> int:
        """Roughly the bytes of flash that it takes."""
        return BYTES_PER_STATEMENT * sum([part.count(";") for part in self.code]) + self.unit.frame.table_entries

    @property
    def failures(self) -> list[Failure]:
        """The error code of each is its position, from 1."""
        return list(self.unit.frame.failures)


class CUnit(ABC):
    """Inputs and outputs are numbered as declared, and bit n of a mask is bit n % WORD of its word n // WORD."""

    reentrant = False
    parameters = ""  # of a function that holds part of the reaction
    arguments = ""

    def __init__(
        self, program: Program, base: str, split: bool, checks: bool, latched_sensors: bool, prefix: str = ""
    ) -> None:
        self.program = program
        self.names = Identifiers(program, prefix)
        self.frame = Frame(self.names, self.reentrant, split, checks)
        self.host = HostDeclarations(program, self.names, base)
        self.data = DataPrinter(self.frame, self.host, self._port)
        self.inputs = program.inputs + (program.sensors if latched_sensors else [])
        self.input_words = max(1, math.ceil(len(self.inputs) / WORD))
        self.output_words = max(1, math.ceil(len(program.outputs) / WORD))
        self.sites: list[TaskSite] = []
        self.received: dict[Signal, Action] = {}  # what the interface does itself when an input comes
        self._prepare()

    def share_tasks(self, sites: Iterable[TaskSite]) -> None:
        self.sites = list(sites)
        for site in self.sites:
            for cell in site.references + site.arguments:
                self.frame.cell(cell, public=True)
                self.frame.shared.add(cell)

    def take_receptions(  # noqa: B027
        self, receptions: dict[Signal, Action]
    ) -> None:
        """Notes in `received` those that the interface performs itself."""

    @abstractmethod
    def _prepare(self) -> None:
        """Names what the interface needs, before the reaction's code takes any name."""

    @abstractmethod
    def _port(self, signal: Signal) -> str:
        """The value of a sensor, or of an input that is present."""

    @abstractmethod
    def input_word(self, number: int, word: int = WORD) -> str:
        """Takes the inputs: the opening of the reaction must evaluate it exactly once. Its unused bits are zero."""

    @abstractmethod
    def for_each_input(self, statement: Callable[[str], str]) -> str:
        """Takes the inputs in place of `input_word`, and runs the statement for the number of each that is present."""

    def _for_each_bit(self, mask: str, start: str, body: Callable[[str], list[str]]) -> str:
        """The body gets the number of each bit that is set, counted from `start`."""
        rest, number = self.names.private("rest"), self.names.private("number")
        declaration = f"const unsigned {number} = {start} + {self.frame.call('lowest_bit', rest)};"
        return braced(f"for (esterel_word {rest} = {mask}; {rest}; {rest} &= {rest} - 1)", [declaration, *body(number)])

    @abstractmethod
    def deliver(self, signal: Signal, value: Cell | None) -> str:
        """What to do, if anything, at the end of an instant in which this output is present."""

    def export_word(self, number: int, mask: str) -> list[str]:
        """Statements that hand over one word of the mask of outputs."""
        return []

    def unless_listed(self, statements: list[str]) -> list[str]:
        """For those that export the masks, which a caller who takes the list of the outputs does not need."""
        return statements

    @abstractmethod
    def task_status(self, site: TaskSite) -> str: ...

    @abstractmethod
    def finish(self, reaction: ReactionCode) -> CProgram: ...

    def part_function(self, result: str, name: str, body: list[str], parameter: str = "") -> str:
        """A function that holds part of the reaction. Inlining it would slow the C compiler down again."""
        parameters = ", ".join(filter(None, [self.parameters, parameter])) or "void"
        unused = [f"(void){argument};" for argument in self.arguments.split(", ") if argument]
        return function(
            f"#ifdef __GNUC__\n__attribute__((noinline))\n#endif\nstatic {result} {name}({parameters})", unused + body
        )

    def _reaction_body(self, reaction: ReactionCode) -> list[str]:
        frame, i = self.frame, self.names.prefix + "i"
        reports = [
            frame.call("report_task", f"&{self.task_status(site)}", *facts) + ";"
            for site, facts in reaction.tasks.items()
        ]
        if changed := reaction.changed_tasks:
            cases = [f"case {number}: {report} break;" for number, report in enumerate(reports)]
            choice = braced(f"switch ({changed.array}[{i}])", cases)
            reports = [braced(f"for (unsigned {i} = 0; {i} < {changed.length}; {i}++)", [choice])]
        initial = self.data.effects(self.initialisations())
        opening = reaction.opening
        if initial or reaction.first:
            started = frame.kept("unsigned char", "started")
            opening = [*opening, braced(f"if (!{started})", [f"{started} = 1;", reaction.first, initial])]
        return [*frame.local_declarations(), *opening, *reaction.body, *reports, f"return {reaction.alive};"]

    def initialisations(self) -> list[Store]:
        """What the first instant must do, since reset only clears the state."""
        kept = [cell for cell in self.frame.cells if cell.lifetime is Lifetime.KEPT]
        return [Store(cell, cell.initial) for cell in kept if cell.initial and not is_zero(cell.initial)]

    def value(self, cell: Cell) -> str:
        return self.data.expression(read(cell))


def is_zero(value: Expression) -> bool:
    """Is its representation all zeros? That of -0.0 is not."""
    if isinstance(value, Apply) and value.op is Op.FILL:
        value = value.operands[0]
    return isinstance(value, Literal) and not value.value and str(value.value) != "-0.0"


def banner(program: Program) -> str:
    """The first line of every file, by which the compiler knows that it may replace it."""
    return f"/* Module {program.name}, compiled by esterel {VERSION}. Do not edit. */\n"


def source_file(compiled: Sequence[CProgram], *, header: bool = False, v5: bool = False) -> str:
    """One C file. Each program must have private names of its own: see `private_prefix`.

    With a `header`, the interface has C linkage in C++ too, as there. Without one, it is as the host declares it.
    """
    first, *others = [each.unit.program for each in compiled]
    lines = [banner(first), *[v5_environment(first, others=others)] * v5, runtime_text("c/tolerance.h")]

    def body(programs: Sequence[CProgram]) -> list[str]:
        support = {name for each in programs for name in each.unit.frame.support}
        parts = [*support_sections(support), "\n".join(_inclusion(programs))]
        for each in programs:
            in_cxx = _only_in_cxx([*_with_c_linkage(each.prototypes * header), *each.overloads])
            parts += _guarded(each.unit, [*each.types, *in_cxx])
        parts += dict.fromkeys(line for each in programs for line in each.unit.host.declarations(c_linkage=header))
        return parts + [part for each in programs for part in ("", *each.unit.frame.table_definitions(), *each.code)]

    lines += [*_basic_types(compiled), *_for_either_chip(body, compiled)]
    lines.append("#if defined __GNUC__ || defined __clang__\n#pragma GCC diagnostic pop\n#endif\n")
    return wrapped("\n".join(lines))


def header_file(compiled: Sequence[CProgram]) -> str:
    """The user's header may define functions, so it is included only where the interface depends on it."""

    def interface(programs: Sequence[CProgram]) -> list[str]:
        parts = []
        for each in programs:
            declared = [*each.types, *_with_c_linkage(each.prototypes), *_only_in_cxx(each.overloads)]
            parts += _guarded(each.unit, declared)
        return parts

    lines = [banner(compiled[0].unit.program), *_basic_types(compiled)]
    lines += _inclusion(compiled) * any(each.header_needs_host for each in compiled)
    lines += _for_either_chip(interface, compiled)
    for each in compiled:
        lines += _guarded(each.unit, [*each.unit.host.prototypes(), *each.accessors], "HELPERS_H")
    return wrapped("\n".join(lines) + "\n")


def _for_either_chip(parts_of: Callable[[Sequence[CProgram]], list[str]], compiled: Sequence[CProgram]) -> list[str]:
    """The parts of both bodies. Those that they share stand once, and the others under an `#if`."""
    usual = parts_of(compiled)
    if not any(each.for_small_chips for each in compiled):
        return usual
    from difflib import SequenceMatcher

    small, merged = parts_of([each.for_small_chips or each for each in compiled]), [runtime_text("c/small_chip.h")]
    for kind, a, b, c, d in SequenceMatcher(None, small, usual, autojunk=False).get_opcodes():
        merged += (
            usual[c:d] if kind == "equal" else ["#if ESTEREL_SMALL_CHIP", *small[a:b], "#else", *usual[c:d], "#endif"]
        )
    return merged


def _only_in_cxx(lines: list[str]) -> list[str]:
    return ["#ifdef __cplusplus", *lines, "#endif"] if lines else []


def _basic_types(compiled: Sequence[CProgram]) -> Iterable[str]:
    return dict.fromkeys(text for each in compiled for text in each.unit.host.basic_types())


def _inclusion(compiled: Sequence[CProgram]) -> list[str]:
    """The programs share the user's header, which may have no guard. The one that needs it most includes it."""
    unit = max([each.unit for each in compiled], key=lambda unit: (bool(unit.program.types), unit.program.needs_host))
    return _guarded(unit, unit.host.inclusion(), "HOST_H")


def _guarded(unit: CUnit, lines: list[str], suffix: str = "INTERFACE_H") -> list[str]:
    guard = f"ESTEREL_{unit.program.name}_{suffix}"
    return ["\n".join([f"#ifndef {guard}\n#define {guard}", *lines, "#endif"])] if lines else []


def _with_c_linkage(prototypes: list[str]) -> list[str]:
    opening, closing = '#ifdef __cplusplus\nextern "C" {\n#endif', "#ifdef __cplusplus\n}\n#endif"
    return [opening, *prototypes, closing] if prototypes else []
