"""The files that an editor has open, each analysed together with the files that define what it lacks."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from textwrap import dedent

from esterel.diagnostics import Diagnostic
from esterel.elaborate.analysis import Analysis, Definition
from esterel.elaborate.search import Folder, find_units, read_folder
from esterel.source import LibrarySource, Place, Source
from esterel.syntax import tree as s
from esterel.syntax.parser import parse
from esterel.workbench.project import ModuleSet, find_deadlock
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
        reasons = self._needs(file)
        old = self._studies.get(path)
        if not old or old.source is not file.source or _outline(old.reasons) != _outline(reasons):
            self._studies[path] = AnalysedFile(file.source, reasons)
        return self._studies[path]

    def study_as(self, path: str, text: str) -> AnalysedFile:
        """A file that need not be open, or a text that is only tried."""
        file = parse(Source(path, text))
        return AnalysedFile(file.source, self._needs(file))

    def mentioning(self, word: str, paths: Iterable[str]) -> dict[str, str]:
        """The texts that hold a word, among the open files and those beside the given ones."""
        texts = dict(self.texts)
        for folder in dict.fromkeys(map(os.path.dirname, paths)):
            texts |= self._folder(folder)
        return {path: text for path, text in texts.items() if word in text}

    def _needs(self, file: s.File) -> dict[Source, Place]:
        return find_units([file], (), cache(self._folder), lambda name, text: parse(LibrarySource(name, text)))

    def _parse(self, path: str, text: str) -> s.File:
        if path not in self._parsed or self._parsed[path].source.text != text:
            self._parsed[path] = parse(Source(path, text))
        return self._parsed[path]

    def _folder(self, folder: str) -> Folder:
        """An open file counts as the editor has it."""
        if not os.path.isabs(folder):
            return {}
        opened = {path: text for path, text in self.texts.items() if os.path.dirname(path) == folder}
        return dict(sorted({**read_folder(folder), **opened}.items()))


def _outline(reasons: dict[Source, Place]) -> list[tuple[str, str]]:
    return [(source.name, source.text) for source in reasons]
