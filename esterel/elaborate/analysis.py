"""What an editor or a documentation tool wants to know of some sources, whether or not they are correct."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.elaborate.library import Member, UnitLibrary
from esterel.elaborate.linker import check_alone, elaborate_main
from esterel.elaborate.scope import Findings
from esterel.elaborate.warnings import likely_mistakes, wanted_warnings
from esterel.source import Place, Source
from esterel.syntax import tree as s
from esterel.syntax.parser import parse

MAX_DESCRIPTION = 200
_DECLARING = (s.SignalItem, s.DataItem, s.TypeItem, s.FunctionItem, s.ProcedureItem, s.PortItem, s.Assert, s.For)


class Definition(NamedTuple):
    """`kind` is the keyword that declares it. `place` covers the name, and `extent` all that is said of it."""

    name: str
    kind: str
    place: Place
    extent: Place
    description: str  # such as `output O : integer`


class UnitOutline(NamedTuple):
    definition: Definition  # of kind module, interface or data
    header: list[Definition]
    locals: list[Definition]


class Analysis:
    """Each module that no other runs is linked as a main module. Syntax errors hide all other diagnostics."""

    def __init__(self, sources: list[Source]) -> None:
        files = [parse(source) for source in sources]
        library = UnitLibrary(files)
        findings = Findings()
        warnings = _link_everything(library, findings)
        if not library.report.errors:
            warnings += likely_mistakes(library, findings)
        warnings = wanted_warnings([*warnings, *(warning for file in files for warning in file.warnings)], files)
        syntax_errors = [error for file in files for error in file.errors]
        self.diagnostics: list[Diagnostic] = syntax_errors or library.report.sorted() + warnings
        self.comments: list[Place] = [comment for file in files for comment in file.comments]
        self.units = [_outline(member) for member in library.members.values()]
        declared = {
            definition.place[:2]: definition
            for unit in self.units
            for definition in (unit.definition, *unit.header, *unit.locals)
        }
        self.files = files
        self._declared, self._choices = declared, findings.choices
        self.namesakes = [
            (declared[a[:2]], declared[b[:2]]) for a, b in findings.namesakes if a[:2] in declared and b[:2] in declared
        ]
        self.uses: dict[Source, list[tuple[Place, Definition]]] = {source: [] for source in sources}
        named = {definition.place: definition for definition in declared.values()}
        named |= {
            use._replace(instance=None): declared[to[:2]] for use, to in findings.uses if to[:2] in declared and to.end
        }
        for place in sorted(named, key=lambda place: place.start):
            self.uses[place.source].append((place, named[place]))

    def name_at(self, source: Source, offset: int) -> tuple[Place, Definition] | None:
        """The name that covers or ends at an offset, and its definition."""
        uses = self.uses[source]
        index = bisect_right(uses, offset, key=lambda use: use[0].start) - 1
        return uses[index] if index >= 0 and offset <= uses[index][0].end else None

    def members(self, definition: Definition) -> list[Definition]:
        """The declarations at the head of a unit, or of a port's interface."""
        if definition.kind == "port":
            source, start, end, _ = definition.extent
            named = (found for place, found in self.uses[source] if start < place.start < end)
            definition = next((found for found in named if found.kind in ("interface", "module")), definition)
        return [each for unit in self.units if unit.definition is definition for each in unit.header]

    def choices_at(self, source: Source, offset: int) -> list[Definition] | None:
        """What would do in the place of the unknown name that starts there, if the walk has come to it."""
        if (known := self._choices.get((source, offset))) is None:
            return None
        return [self._declared[place[:2]] for place in known.values() if place.end and place[:2] in self._declared]


def mistakes_in(sources: list[Source]) -> list[Diagnostic]:
    """The warnings that `check` adds to those of linking."""
    library, findings = UnitLibrary([parse(source) for source in sources]), Findings()
    _link_everything(library, findings)
    return [] if library.report.errors else wanted_warnings(likely_mistakes(library, findings), library.files)


def _link_everything(library: UnitLibrary, findings: Findings) -> list[Diagnostic]:
    warnings: list[Diagnostic] = []
    visited: set[str] = set()
    with suppress(ProgramError):  # a limit, which is in the report
        for member in library.modules.values():
            library.measure(member)
        for root in library.roots():
            if not _lacks_parameters(root, library):
                program, used = elaborate_main(library, root, findings)
                warnings += program.warnings
                visited |= used
        check_alone(library, [member for name, member in library.members.items() if name not in visited], findings)
    return warnings


def _lacks_parameters(root: Member, library: UnitLibrary) -> bool:
    """Is this a generic module that waits for a caller?"""
    pending, seen = [root.unit], {root.unit}
    while pending:
        for declaration in pending.pop().declarations:
            for item in declaration.items:
                if isinstance(item, s.Extension) and not item.renamings:
                    member = library.members.get(item.name.text)
                    if member and member.unit not in seen:
                        seen.add(member.unit)
                        pending.append(member.unit)
                elif (
                    declaration.generic
                    and isinstance(item, s.DataItem)
                    and not (item.value or item.name.text in library.settings)
                ):
                    return True
    return False


def _outline(member: Member) -> UnitOutline:
    unit = member.unit
    kind = "module" if unit.is_module else unit.keyword
    items = [(declaration.keyword, item) for declaration in unit.declarations for item in declaration.items]
    return UnitOutline(
        Definition(unit.name.text, kind, member.place(unit.name), member.place(unit), f"{kind} {unit.name.text}"),
        [definition for keyword, item in items if (definition := _define(member, keyword, item))],
        [
            *(part for _, item in items for part in _parts_of_type(member, item)),
            *(definition for keyword, item in _local_items(unit) if (definition := _define(member, keyword, item))),
        ],
    )


def _parts_of_type(member: Member, item: s.Node) -> Iterator[Definition]:
    if isinstance(item, s.TypeItem) and isinstance(item.definition, s.TypeBody):
        for part in item.definition.items:
            if found := _define(member, "value" if item.definition.keyword == "enum" else "field", part):
                yield found._replace(description=found.description.replace(" ", f" {item.name.text}.", 1))


def _local_items(unit: s.Unit) -> Iterator[tuple[str, s.Node]]:
    pending = [unit.body] if unit.body else []
    while pending:
        node = pending.pop()
        if isinstance(node, s.LocalVariables):
            yield from (("var", item) for item in node.variables)
        elif isinstance(node, s.LocalSignals):
            yield from (("port" if isinstance(item, s.PortItem) else "signal", item) for item in node.signals)
        elif isinstance(node, s.Trap):
            yield from (("trap", item) for item in node.traps)
        elif isinstance(node, (s.For, s.Assert)):
            yield "for" if isinstance(node, s.For) else "assert", node
        elif isinstance(node, s.Labelled):
            yield "label", node
        pending += reversed(s.children(node))


def _define(member: Member, kind: str, item: s.Node) -> Definition | None:
    def text(start: int, end: int) -> str:
        return " ".join(member.file.source.text[start : min(end, start + MAX_DESCRIPTION)].split())

    if isinstance(item, s.Labelled):
        return Definition(
            item.label.text, kind, member.place(item.label), member.place(item), f"{kind} {item.label.text}"
        )
    if not isinstance(item, _DECLARING):
        return None
    name: s.Name | None = item.index if isinstance(item, s.For) else item.name
    if name is None:
        return None
    said = text(name.start, item.high.end if isinstance(item, s.For) else item.end)
    if isinstance(item, s.DataItem) and item.type:
        said += f" : {text(item.type.start, item.value.end if item.value and not item.classic else item.type.end)}"
    elif isinstance(item, s.SignalItem) and item.channel and item.channel.start > item.end:  # `{A, B} : T`
        said += f" : {text(item.channel.start, item.channel.end)}"
    description = f"{kind} {said}"
    if isinstance(item, s.TypeItem) and isinstance(item.definition, s.TypeBody):
        kind = item.definition.keyword
    return Definition(name.text, kind, member.place(name), member.place(item), description)
