"""Warnings of likely mistakes, for `esterel check` and the editor. Each has a name by which it is turned off.

One that could be wrong is not given, and none is given for a file that was found on the search path.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise

from esterel.diagnostics import Diagnostic, UsageError
from esterel.elaborate.library import Member, UnitLibrary
from esterel.elaborate.scope import Findings
from esterel.files import read_text
from esterel.ir.kernel.data import Role
from esterel.source import LibrarySource, Place
from esterel.support.graphs import cone
from esterel.syntax import tree as s

_SILENCER = re.compile(r"no-warning:((?:\s*,?\s*[a-z-]+)+)")
_OPENING, _LONGEST_OPENING = re.compile(r"\b(?:emit *\{?|run|copymodule) *\Z"), 20
_WORD = re.compile(r"[A-Za-z]\w*")


def wanted_warnings(warnings: Iterable[Diagnostic], files: list[s.File]) -> list[Diagnostic]:
    """`% no-warning: unused` turns one off for the line that it ends or, on a line of its own, for the file."""
    listed = sorted(warnings, key=lambda each: (each.place.source.name, each.place.start))
    silenced = set()
    for comment in [comment for file in files for comment in file.comments] if listed else ():
        if found := _SILENCER.search(comment.source.text, comment.start, comment.end):
            line, column = comment.source.position(comment.start)
            is_alone = not comment.source.line(line)[: column - 1].strip()
            silenced |= {(comment.source, 0 if is_alone else line, name) for name in re.findall("[a-z-]+", found[1])}
    return [
        each
        for each in listed
        if not isinstance(each.place.source, LibrarySource)
        and not silenced & {(each.place.source, line, each.kind) for line in (0, each.place.line)}
    ]


def likely_mistakes(library: UnitLibrary, findings: Findings) -> list[Diagnostic]:
    found = [*_never_emitted(findings), *_inputs_emitted(findings), *_decided(findings), *_unbound(library, findings)]
    words = {name: _words(member) for name, member in library.members.items()}
    for member in library.members.values():
        found += [*_unused(member, library, words), *_misleading_layout(member)]
    return list({(each.kind, each.place[:3]): each for each in found}.values())


def _warning(
    kind: str, message: str, place: Place, help: str, related: tuple[tuple[Place, str], ...] = ()
) -> Diagnostic:
    return Diagnostic(kind, message, place, "", related, (f"help: {help}",), "warning")


def _never_emitted(findings: Findings) -> Iterator[Diagnostic]:
    """An array, or a signal of a generic module, is spared if any element or any instance is emitted."""
    own = [wire for wire in findings.wires if wire.signal.role in (Role.LOCAL, Role.OUTPUT) and not wire.signal.hidden]
    emitted = {wire.signal.place[:3] for wire in own if wire.is_emitted}
    for wire in own:
        place, name = wire.signal.place._replace(instance=None), re.sub(r"\[\d+\]", "", wire.signal.name)
        if wire.tested_at and place[:3] not in emitted:
            related = ((wire.tested_at._replace(instance=None), "it is tested here"),)
            yield _warning(
                "never-emitted", f"`{name}` is tested but never emitted", place, "is a renaming missing?", related
            )


def _inputs_emitted(findings: Findings) -> Iterator[Diagnostic]:
    for place, formal, actual in findings.inputs_emitted:
        message = f"the output `{formal}` is bound to the input `{actual}`"
        yield _warning(
            "input-emitted", message, place, "a renaming reads `actual / formal`; an `inputoutput` may be emitted"
        )


def _decided(findings: Findings) -> Iterator[Diagnostic]:
    for place, reasons in findings.comparisons.items():
        if len(reasons) == 1 and (reason := min(reasons)):
            help = "`unsigned<N>` holds N values, and `unsigned<[N]>` has N bits"
            yield _warning("decided-comparison", f"this comparison is {reason}", place, help)


def _unbound(library: UnitLibrary, findings: Findings) -> Iterator[Diagnostic]:
    """One that is never renamed may be meant for the host, which is believed if the user's header names it."""
    runs = [run for member in library.members.values() for run in member.runs] if findings.host_constants else []
    renamed = {
        (run.module.text, each.formal.text) for run in runs for each in run.renamings if isinstance(each.formal, s.Name)
    }
    for constant, is_generic in findings.host_constants:
        instance, name = constant.place.instance, constant.name
        assert instance
        if is_generic or (instance.module, name) in renamed or not _in_a_header(name, constant.place):
            message = f"this leaves the constant `{name}` of `{instance.module}` without a value"
            help = f"rename it, as in `[constant 1 / {name}]`, or declare it in the main module if the host defines it"
            related = ((constant.place._replace(instance=None), "declared here"),)
            yield _warning("unbound-constant", message, instance.place._replace(instance=None), help, related)


def _in_a_header(name: str, place: Place) -> bool:
    for source in {place.source, *(instance.place.source for instance in place.instances())}:
        with suppress(UsageError):
            if name in _WORD.findall(read_text(os.path.splitext(source.name)[0] + ".h")):
                return True
    return False


# Declarations that are never used. This goes by the text, since a branch that constants rule out is not elaborated.


def _nodes(root: s.Node) -> Iterator[s.Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += s.children(node)


def _words(member: Member) -> dict[str, list[int]]:
    """Where each name stands in a unit."""
    found = defaultdict(list)
    for node in set(_nodes(member.unit)):
        if isinstance(node, s.Name) and node is not member.unit.name:
            found[node.text].append(node.start)
    return {word: sorted(starts) for word, starts in found.items()}


def _unused(member: Member, library: UnitLibrary, words: dict[str, dict[str, list[int]]]) -> Iterator[Diagnostic]:
    """A unit that others extend is a list of declarations for them. A module that this one runs may take any name."""
    unit, own = member.unit, words[member.unit.name.text]
    is_extended = any(each.name.text == unit.name.text for other in library.files for each in other.extensions)
    declared = [(each.keyword, item, unit) for each in unit.declarations for item in each.items]
    scoped: list[tuple[str, s.Node, s.Node]] = [*declared] if unit.is_module and not is_extended else []
    for node in _nodes(unit):
        if isinstance(node, (s.LocalSignals, s.LocalVariables, s.Trap)):
            noun, items = (
                ("signal", node.signals)
                if isinstance(node, s.LocalSignals)
                else ("variable", node.variables)
                if isinstance(node, s.LocalVariables)
                else ("trap", node.traps)
            )
            scoped += [(noun, item, node) for item in items]
    for noun, item, extent in scoped:
        if isinstance(item, (s.SignalItem, s.DataItem, s.TypeItem, s.FunctionItem, s.ProcedureItem, s.PortItem)):
            body = item.definition if isinstance(item, s.TypeItem) else None
            names = [item.name, *(part.name for part in body.items)] if isinstance(body, s.TypeBody) else [item.name]
            counts = [bisect_left(own[n.text], extent.end) - bisect_left(own[n.text], extent.start) for n in names]
            if max(counts) > 1 or noun not in ("variable", "trap") and _is_named_below(item.name.text, unit, words):
                continue
            message = f"the {noun} `{item.name.text}` is never used"
            yield _warning("unused", message, member.place(item.name), "remove it")


def _is_named_below(name: str, unit: s.Unit, words: dict[str, dict[str, list[int]]]) -> bool:
    """In a unit that this one names, directly or not."""
    below = cone([unit.name.text], lambda each: words[each].keys() & words.keys())
    return any(name in words[each] for each in below if each != unit.name.text)


# `;` binds tighter than `||`, whatever the indentation says.


def _misleading_layout(member: Member) -> Iterator[Diagnostic]:
    """
    p;              p;              p || q;
    q || r            q             r
                    ||
                      r
    """
    position, start = member.file.source.position, partial(_start, member)
    for node in _nodes(member.unit):
        if not isinstance(node, s.Block):
            continue
        for left, right in pairwise(node.branches):
            (line, column), (next_line, next_column) = position(start(left[-1])), position(start(right[0]))
            follows = len(left) > 1 and position(left[-2].end)[0] < line
            is_inset = position(start(left[0]))[1] < column == next_column and _opens_its_line(member, left[0])
            precedes = len(right) > 1 and next_line == line < position(start(right[1]))[0]
            is_outset = precedes and position(start(right[1]))[1] <= column
            if follows and (next_line == line or is_inset) or is_outset:
                message = "this is laid out as if `||` bound tighter than `;`"
                place = member.place(s.Node(start(left[-1]), right[0].end))
                yield _warning("indentation", message, place, "`p; q || r` is `[p; q] || r`: write `p; [q || r]`")


def _start(member: Member, statement: s.Node) -> int:
    """The nodes of `emit` and `run` begin after that word."""
    found = _OPENING.search(member.file.source.text, max(0, statement.start - _LONGEST_OPENING), statement.start)
    return found.start() if found else statement.start


def _opens_its_line(member: Member, node: s.Node) -> bool:
    line, column = member.file.source.position(_start(member, node))
    return not member.file.source.line(line)[: column - 1].strip()
