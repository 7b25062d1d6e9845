"""The way in: from source files to a kernel program in which each `run` is still an instance."""

from __future__ import annotations

from esterel.diagnostics import Diagnostic, ProgramError, UsageError, alternatives
from esterel.elaborate.expressions.translation import translate
from esterel.elaborate.library import Member, UnitLibrary
from esterel.elaborate.modules.instances import ModuleTable, root_module
from esterel.elaborate.rules import check_loops
from esterel.elaborate.scope import (
    ConstantEntry,
    Findings,
    FunctionEntry,
    Linkage,
    NotAMemory,
    Origin,
    ProcedureEntry,
    Scope,
    TypeEntry,
)
from esterel.elaborate.search import tree_of
from esterel.elaborate.warnings import wanted_warnings
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Function, HostConstant, Role
from esterel.ir.types import INTEGER, INTEGER_WIDTHS, MAX_WIDTH, Type, integer_type
from esterel.source import MAX_ERRORS, Source
from esterel.support.record import replace


def elaborate(
    sources: list[Source], main: str | None = None, *, integer_bits: int | None = 32, every_signal: bool = False
) -> k.Program:
    """Raises ProgramError with the errors of all the sources, or UsageError if `main` names no module.

    `every_signal` is for tools that look inside: no signal is left out for being unread.
    `integer_bits` is 16 or 32, or None for C's `int`: then nothing is computed here that depends on its width.
    """
    if integer_bits not in (*INTEGER_WIDTHS, None):
        raise UsageError(f"an integer has {alternatives(list(map(str, INTEGER_WIDTHS)))} bits, not {integer_bits!r}")
    if not sources:
        raise UsageError("no source file is given")
    files = list(map(tree_of, sources))
    if errors := [error for file in files for error in file.errors]:
        raise ProgramError(*errors[:MAX_ERRORS])
    library = UnitLibrary(files)
    library.check_settings()
    root = library.main(main)
    program, visited = (
        elaborate_main(library, root, None, every_signal, integer_type(integer_bits)) if root else (None, set())
    )
    check_alone(library, [member for name, member in library.members.items() if name not in visited])
    library.report.check()
    assert program
    warnings = [*(warning for file in files for warning in file.warnings), *program.warnings]
    return replace(program, warnings=tuple(wanted_warnings(warnings, files)))


def elaborate_main(
    library: UnitLibrary,
    root: Member,
    findings: Findings | None = None,
    every_signal: bool = False,
    integer: Type = INTEGER,
) -> tuple[k.Program, set[str]]:
    """The program, which means nothing if the report has errors, and the units that went into it."""
    library.measure(root)
    memories: dict[Origin, bool] = {}
    while True:  # each round but the last finds one more array that cannot be a memory
        table = ModuleTable()
        linkage = Linkage(library, table.lowerings, translate, expands=True, integer=integer)
        linkage.findings, linkage.every_signal, linkage.memories = findings, every_signal, memories
        scope = Scope(linkage, root, None, None)
        scope.spend(root.file.tokens_in(root.unit), root.unit.name)
        try:
            header, module = root_module(scope)
            break
        except NotAMemory as refusal:
            memories[refusal.origin] = False
    for wire in header.wires:
        delayed = wire.registered or wire.reg_formal and not wire.emitted_now
        shown = wire.port or wire.signal
        shown.registered = delayed and shown.role is Role.OUTPUT
    check_loops(module.body, library.report)
    host = linkage.host
    values = [entry.values[0] for entry in host.values() if isinstance(entry, ConstantEntry)]
    targets = [entry.target for entry in host.values() if isinstance(entry, FunctionEntry)]
    procedures = [(space, entry.procedure) for (space, _), entry in host.items() if isinstance(entry, ProcedureEntry)]
    program = k.Program(
        root.unit.name.text,
        root.place(root.unit.name),
        tuple(formal.signal for formal in module.formals),
        module.body,
        tuple(header.rules.exclusions),
        tuple(header.rules.implications),
        types=tuple(entry.declared.element for entry in host.values() if isinstance(entry, TypeEntry)),
        constants=tuple(value.constant for value in values if isinstance(value, HostConstant)),
        functions=tuple(target for target in targets if isinstance(target, Function)),
        procedures=tuple(procedure for space, procedure in procedures if space == "procedure"),
        tasks=tuple(procedure for space, procedure in procedures if space == "task"),
        launches=tuple(launch for launch, _ in scope.launches.values()),
        modules=(*table.modules, module),
        warnings=(*_overflow_warnings(linkage), *linkage.warnings.values()),
        named_types=tuple(linkage.named_types.values()),
        widest_vector=linkage.widest_vector if linkage.widest_vector > MAX_WIDTH else 0,
        finalizes=linkage.finalizes,
        integer=integer,
    )
    return program, linkage.visited


def check_alone(library: UnitLibrary, members: list[Member], findings: Findings | None = None) -> None:
    """Checks the names and types of units that the program does not use."""
    spent = 0
    for member in members:
        linkage = Linkage(library, ModuleTable().lowerings, translate, expands=False, integer=INTEGER)
        linkage.findings, linkage.tokens = findings, spent
        root_module(Scope(linkage, member, None, None))
        spent = linkage.tokens


def _overflow_warnings(linkage: Linkage) -> tuple[Diagnostic, ...]:
    """v5 lets a numeral wrap at 32 bits. At 16 it is an error, since C would make it a `long`."""
    integer = linkage.integer
    for literal, place in linkage.overflows.items():
        if literal in linkage.oversized and integer.width < INTEGER.width:
            message = f"this does not fit in an `integer` of {integer.width} bits"
            linkage.report.add(Diagnostic("type", message, place, f"it holds {integer.low} to {integer.high}"))
    warnings = {
        place[:3]: Diagnostic(
            "type", f"this does not fit in an `integer`, and wraps to {literal.value}", place, severity="warning"
        )
        for literal, place in linkage.overflows.items()
    }
    return tuple(warnings.values())[:MAX_ERRORS]
