"""The files that an editor has open, each analysed together with the neighbours that define what it lacks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from glob import escape, glob
from textwrap import dedent

from esterel.diagnostics import Diagnostic, UsageError
from esterel.elaborate.analysis import Analysis, Definition
from esterel.files import read_text
from esterel.source import Place, Source
from esterel.syntax import tree as s
from esterel.syntax.parser import parse
from esterel.workbench.project import ModuleSet, find_deadlock, needed_units
from esterel.workbench.text import comment_text


class AnalysedFile:
    """One open file. `reasons` gives, for each neighbour, the name in the open file that led to it."""

    def __init__(self, source: Source, reasons: dict[Source, Place]) -> None:
        self.source = source
        self.reasons = reasons
        self.analysis = Analysis([source, *reasons])

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        found = self.analysis.diagnostics
        if all(each.severity != "error" for each in found):
            found = [*[each for each in found if each.place.source is self.source], *self._deadlocks()]
        return [self._brought_home(each) for each in found]

    def _deadlocks(self) -> Iterator[Diagnostic]:
        project = ModuleSet([self.source, *self.reasons])
        own = [module for module in project.library.modules.values() if module.file.source is self.source]
        used = {run.module.text for module in own for run in module.runs}
        for module in own:
            program = None if module.unit.name.text in used else project.link(module)
            if deadlock := program and find_deadlock(program):
                yield from deadlock.diagnostics

    def _brought_home(self, found: Diagnostic) -> Diagnostic:
        """An error in a neighbour shows at the `run` that brings it in."""
        place = found.place
        if place.source.name == self.source.name:
            return found
        runs = [instance.place for instance in place.instances() if instance.place.source is self.source]
        return found._replace(
            place=runs[0] if runs else next(why for to, why in self.reasons.items() if to.name == place.source.name),
            message=f"in {os.path.basename(place.source.name)}: {found.message}",
            label="",
            related=((place, found.label or found.message), *found.related),
        )

    def comment_on(self, definition: Definition) -> str:
        """The comments that stand alone just above a definition, and those later on its line."""
        source, line = definition.place.source, definition.place.line
        comments = [comment for comment in self.analysis.comments if comment.source is source]
        chosen = [comment for comment in comments if comment.line == line]
        for comment in reversed([comment for comment in comments if comment.line < line]):
            first, column = source.position(comment.start)
            if source.position(comment.end)[0] < line - 1 or source.line(first)[: column - 1].strip():
                break
            chosen.insert(0, comment)
            line = first
        return dedent("\n".join(map(comment_text, chosen))).strip()


class Workspace:
    """Files are known by their paths. One that has none, since it was never saved, has no neighbours."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}  # of the open files
        self._parsed: dict[str, s.File] = {}
        self._studies: dict[str, AnalysedFile] = {}

    def change(self, path: str, text: str) -> None:
        """Some editors pass on a byte order mark, and count it as a column."""
        self.texts[path] = " " + text[1:] if text.startswith("\ufeff") else text

    def close(self, path: str) -> None:
        for table in (self.texts, self._parsed, self._studies):
            table.pop(path, None)

    def study(self, path: str) -> AnalysedFile:
        """The same one for as long as no file in it changes."""
        file = self._parse(path, self.texts[path])
        reasons, old = self._neighbours(file), self._studies.get(path)
        if not old or old.source is not file.source or list(old.reasons) != list(reasons):
            self._studies[path] = AnalysedFile(file.source, reasons)
        return self._studies[path]

    def _parse(self, path: str, text: str) -> s.File:
        if path not in self._parsed or self._parsed[path].source.text != text:
            self._parsed[path] = parse(Source(path, text))
        return self._parsed[path]

    def _neighbours(self, opened: s.File) -> dict[Source, Place]:
        files, reasons = [opened], dict[Source, Place]()
        settled = {unit.name.text for unit in opened.units}
        folder: dict[str, str] | None = None
        for file in files:
            for name in needed_units(file.units, file.runs):
                if name.text not in settled:
                    settled.add(name.text)
                    folder = self._texts_beside(opened.source.name) if folder is None else folder
                    if home := self._home(name.text, folder):
                        files.append(home)
                        settled.update(unit.name.text for unit in home.units)
                        reasons[home.source] = reasons.get(file.source) or Place(file.source, name.start, name.end)
        return reasons

    def _texts_beside(self, path: str) -> dict[str, str]:
        folder, texts = os.path.dirname(path), {}
        if os.path.isabs(path):
            for other in filter(os.path.isfile, glob(os.path.join(escape(folder), "*.strl"))):
                with suppress(UsageError):
                    texts[other] = read_text(other)
            texts.update((other, text) for other, text in self.texts.items() if os.path.dirname(other) == folder)
        return {other: texts[other] for other in sorted(texts) if other != path}

    def _home(self, name: str, folder: dict[str, str]) -> s.File | None:
        """Of the files that define a unit, the one that is named after it, or else the first."""
        paths = [path for path, text in folder.items() if name in text]
        paths.sort(key=lambda path: os.path.basename(path).lower() != f"{name.lower()}.strl")
        files = (self._parse(path, folder[path]) for path in paths)
        return next((file for file in files if _defines(file, name)), None)


def _defines(file: s.File, name: str) -> bool:
    if any(unit.name.text == name for unit in file.units):
        return True
    return bool(file.errors and re.search(rf"\b(?:module|interface|data)\s+{name}\s*:", file.source.text))
