"""What an editor does with a name: find its references, rename it, and complete it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from string import ascii_letters, digits

from esterel.elaborate.analysis import Analysis, Definition
from esterel.elaborate.search import needed_names
from esterel.files import runtime_path
from esterel.source import Place
from esterel.support.graphs import cone
from esterel.syntax import tree as s
from esterel.syntax.grammar import LEXER_RULES, RESERVED
from esterel.workbench.editors.workspace import AnalysedFile, Workspace
from esterel.workbench.listing import nodes_of

Spot = tuple[str, int]  # a place as every analysis knows it: the path and the offset
_CURSOR = "zzCursor"  # a name that no program has


class CannotRename(Exception):
    """Its text tells the user why."""


def _spot(place: Place) -> Spot:
    return place.source.name, place.start


def _users(files: Workspace, study: AnalysedFile, definition: Definition) -> list[AnalysedFile]:
    """No file says which others need it, so each neighbour that has the word is analysed."""
    texts = files.mentioning(definition.name, [study.source.name, definition.place.source.name])
    return [study, *(files.study_as(path, text) for path, text in texts.items() if path != study.source.name)]


def _places(studies: list[AnalysedFile], definitions: set[Spot]) -> list[Place]:
    uses = (use for study in studies for listed in study.analysis.uses.values() for use in listed)
    return list({_spot(place): place for place, found in uses if _spot(found.place) in definitions}.values())


def references(files: Workspace, study: AnalysedFile, definition: Definition) -> list[Place]:
    return _places(_users(files, study, definition), {_spot(definition.place)})


def renamed_places(files: Workspace, study: AnalysedFile, definition: Definition, name: str) -> list[Place]:
    """With those of its namesakes, such as a formal that a `run` does not rename. No program may change its meaning."""
    if not re.fullmatch(LEXER_RULES["WORD"], name) or name in RESERVED:
        raise CannotRename(f"`{name}` cannot be a name")
    studies, joined = _users(files, study, definition), defaultdict[Spot, list[Spot]](list)
    for one, other in (pair for each in studies for pair in each.analysis.namesakes):
        joined[_spot(one.place)].append(_spot(other.place))
        joined[_spot(other.place)].append(_spot(one.place))
    places = _places(studies, set(cone([_spot(definition.place)], joined.__getitem__)))
    if shipped := next((p for p in places if os.path.dirname(p.source.name) == runtime_path("library")), None):
        raise CannotRename(f"`{definition.name}` is also a name of the standard library, at {shipped}")
    changed = _with_name(places, name)
    concerned = [each for each in studies if any(file.source.name in changed for file in each.analysis.files)]
    _refuse_unresolved([each.analysis for each in concerned], definition.name)
    after = Workspace()
    after.texts = files.texts | changed
    for before in concerned:
        path = before.source.name
        result = after.study_as(path, changed.get(path, before.source.text)).analysis
        if _bindings(result) != _bindings(before.analysis):
            errors = [each.message for each in result.diagnostics if each.severity == "error"]
            cause = errors[0] if errors else "another name would change its meaning"
            raise CannotRename(f"`{name}` will not do in {os.path.basename(path)}: {cause}")
    return places


def _with_name(places: Iterable[Place], name: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for source, start, end, _ in sorted(places, key=lambda place: -place.start):
        text = texts.get(source.name, source.text)
        texts[source.name] = text[:start] + name + text[end:]
    return texts


def _refuse_unresolved(analyses: list[Analysis], word: str) -> None:
    """A wrong statement, or a branch that constants rule out, does not tell what its names mean."""
    resolved = {_spot(place) for analysis in analyses for uses in analysis.uses.values() for place, _ in uses}
    for analysis in analyses:
        if errors := [error for file in analysis.files for error in file.errors]:
            raise CannotRename(f"mend the syntax error at {errors[0].place} first")
        file = analysis.files[0]
        labels = {run.label for run in file.runs}
        for node in nodes_of(file.units):
            is_named = isinstance(node, s.Name) and node.text == word and node not in labels
            if is_named and (file.source.name, node.start) not in resolved:
                place = Place(file.source, node.start, node.end)
                raise CannotRename(f"the `{word}` at {place} is in text that is wrong or that constants leave out")


def _bindings(analysis: Analysis) -> object:
    """Which name means what, without the names."""
    uses = [use for listed in analysis.uses.values() for use in listed]
    numbers = {_spot(place): number for number, (place, _) in enumerate(uses)}
    errors = sum(each.severity == "error" for each in analysis.diagnostics)
    return errors, [numbers[_spot(found.place)] for _, found in uses], len(analysis.namesakes)


def completions(files: Workspace, path: str, offset: int) -> list[Definition]:
    """The elaborator meets an unknown name at the cursor, and tells which it would have taken."""
    text = files.texts[path]
    start = len(text[:offset].rstrip(ascii_letters + digits + "_"))
    rest = re.sub(r"\A\w+", "", text[offset:])
    study = files.study_as(path, text[:start] + _CURSOR + rest)
    analysis = study.analysis
    if any(each.source is study.source and each.start <= start < each.end for each in analysis.comments):
        return []
    if (found := analysis.choices_at(study.source, start)) is not None:
        return found
    if needed_names(analysis.files[0], s.Node(start, start + 1)):
        return [unit.definition for unit in analysis.units]
    if text[:start].endswith("."):
        return []
    around = [unit for unit in analysis.units if unit.definition.place.source is study.source]
    around = [unit for unit in around if unit.definition.extent.start <= start][-1:]
    return [each for unit in around for each in unit.header + unit.locals if each.name != _CURSOR]
