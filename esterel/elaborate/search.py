"""Reads the files of a program: those that are given, and those in which the units that they lack are found.

A unit is looked for in the `.strl` files of one folder after another: beside the file that needs it, on the search
path, and in the standard library. Within a folder, the file that is named after the unit comes first.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache

from esterel.diagnostics import UsageError
from esterel.files import PATH_VARIABLE, StrPath, read_text, runtime_path
from esterel.source import LibrarySource, Place, Setting, Source
from esterel.syntax import tree as s
from esterel.syntax.parser import parse

Folder = Mapping[str, str]  # the texts of its files, by path
_MAY_NEED_UNITS = re.compile(r"\b(?:run|copymodule|extends|port)\b")


def read_sources(
    paths: Iterable[StrPath], search_path: Iterable[StrPath] = (), settings: Iterable[str] = ()
) -> list[Source]:
    """A file that is named twice is read once. Each setting is `NAME=VALUE`."""
    names = {os.path.realpath(path): os.fspath(path) for path in paths}
    return completed([Source(name, read_text(name)) for name in names.values()], search_path, settings)


def completed(sources: list[Source], search_path: Iterable[StrPath] = (), settings: Iterable[str] = ()) -> list[Source]:
    """With the files that they need, and the settings."""
    folders = [os.fspath(folder) for folder in search_path]
    for folder in folders:
        if not os.path.isdir(folder):
            raise UsageError(f"--path {folder}: there is no such folder")
    settings = list(settings)
    if bare := next((text for text in settings if "=" not in text), None):
        raise UsageError(f"--set {bare}: give a value too, as in `--set {bare}=8`")
    found: Iterable[Source] = ()
    if any(_MAY_NEED_UNITS.search(source.text) for source in sources):
        found = find_units([_parsed_ahead(source) for source in sources], folders, cache(read_folder), _library_file)
    return [*sources, *found, *map(Setting, settings)]


def _parsed_ahead(source: Source) -> s.File:
    file = source.parsed_ahead = parse(source)
    return file


def _library_file(path: str, text: str) -> s.File:
    return _parsed_ahead(LibrarySource(path, text))


def tree_of(source: Source) -> s.File:
    """The search has parsed most sources. The tree is handed over once, so that no program keeps it alive."""
    file, source.parsed_ahead = source.parsed_ahead, None
    return file if isinstance(file, s.File) else parse(source)


def read_folder(folder: str) -> Folder:
    texts = {}
    with suppress(OSError):
        for name in sorted(os.listdir(folder or os.curdir)):
            if name.endswith(".strl") and os.path.isfile(path := os.path.join(folder, name)):
                with suppress(UsageError):
                    texts[path] = read_text(path)
    return texts


def find_units(
    given: list[s.File], search_path: Iterable[str], read: Callable[[str], Folder], load: Callable[[str, str], s.File]
) -> dict[Source, Place]:
    """The files that define what the given ones lack, each with the name in a given file that led to it."""
    folders = [
        *search_path,
        *map(os.path.abspath, filter(None, os.environ.get(PATH_VARIABLE, "").split(os.pathsep))),
        runtime_path("library"),
    ]
    settled = {unit.name.text for file in given for unit in file.units}
    pending = [(file, name) for file in given for name in needed_names(file, s.Node(0, len(file.source.text)))]
    load, reasons = cache(load), dict[Source, Place]()
    for file, name in pending:
        if name.text in settled:
            continue
        settled.add(name.text)
        beside = [os.path.dirname(file.source.name)] if file.source.name.endswith(".strl") else []
        homes = (home for folder in (*beside, *folders) for home in _definitions(name.text, read(folder), load))
        if home := next(homes, None):
            reasons.setdefault(home.source, reasons.get(file.source) or Place(file.source, name.start, name.end))
            if isinstance(home.source, LibrarySource):
                home.source.wanted.add(name.text)
            units = [unit for unit in home.units if unit.name.text == name.text]
            pending += [(home, needed) for unit in units for needed in needed_names(home, unit)]
    return reasons


def needed_names(file: s.File, within: s.Node) -> list[s.Name]:
    """Those after `run`, `extends` and `port`."""
    names = [run.module for run in file.runs] + [extension.name for extension in file.extensions]
    return [name for name in names if within.start <= name.start < within.end]


def _definitions(name: str, folder: Folder, load: Callable[[str, str], s.File]) -> Iterator[s.File]:
    """A file whose syntax is wrong counts if it seems to define the unit, so that its error is shown."""
    paths = [path for path, text in folder.items() if name in text]
    for path in sorted(paths, key=lambda path: os.path.basename(path).lower() != f"{name.lower()}.strl"):
        file = load(path, folder[path])
        seems_to = file.errors and re.search(rf"\b(?:module|multiclock|interface|data)\s+{name}\s*:", file.source.text)
        if seems_to or any(unit.name.text == name for unit in file.units):
            yield file
