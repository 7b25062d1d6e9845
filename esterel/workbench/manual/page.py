"""Puts the page together from the sources and their comments: a section for each unit, main modules first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from os.path import basename
from textwrap import dedent

from esterel.elaborate.library import Member
from esterel.elaborate.search import needed_names
from esterel.files import runtime_text
from esterel.source import Place, Source
from esterel.syntax import tree as s
from esterel.workbench.listing import NO_TOKEN, Listing, Marks, Piece
from esterel.workbench.manual.markup import Markup, joined, tag
from esterel.workbench.manual.mealy import MealyState, NotDrawn, state_machine
from esterel.workbench.manual.state_diagram import draw_states, state_name
from esterel.workbench.manual.wiring import draw_wiring
from esterel.workbench.project import InstanceNode, ModuleSet, instance_tree
from esterel.workbench.text import comment_text

_RULER = re.compile(r"[-=*%/#_~ \t]*")
_LAID_OUT = re.compile(r"^\s|\S {3}|\t|^[-*] ", re.MULTILINE)


class Comments:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._trailing: dict[int, list[Place]] = {}  # by the line of the token that they follow
        self._leading: dict[int, list[Place]] = {}  # on lines of their own, by the token after them
        for comment in listing.comments:
            token = listing.token_at(comment.start)
            if token and listing.line_of(token - 1) == comment.line:
                self._trailing.setdefault(comment.line, []).append(comment)
            else:
                self._leading.setdefault(token, []).append(comment)

    def about(self, token: int) -> Markup:
        """Those before the first token of a line, and those after any of its tokens."""
        leading, trailing = self._leading.get(token, []), self._trailing.get(self._listing.line_of(token), [])
        return joined(_prose(leading), _prose(trailing))


def _prose(comments: list[Place]) -> Markup:
    """Paragraphs. One that is indented, a list or a table keeps its layout."""
    lines, line = [], 0
    for comment in comments:
        lines += [""] * (comment.line > line + 1) + comment_text(comment).split("\n")
        line = comment.source.position(comment.end)[0]
    lines = dedent("\n".join(["" if _RULER.fullmatch(text) else text.rstrip() for text in lines])).split("\n")
    paragraphs = ["\n".join(group) for filled, group in groupby(lines, bool) if filled]
    return joined(*[tag("pre" if _LAID_OUT.search(text) else "p", text) for text in paragraphs])


MAX_EXPLORED_TOKENS = 2_000  # of a module with its `run` statements expanded

_HEAD = """<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
_BEFORE_A_UNIT = ("run", "copymodule", "extends", "mirror", "data", "interface")
_WIRING_KEY = "● emits, ○ reads. A name beside one is the instance's own name for the signal."
_MACHINE_KEY = (
    "Each line is “inputs / outputs”. ¬ means absent, and [1] is a test of data, which is taken to come out "
    "either way. With other inputs the module stays in its state and emits nothing."
)


def format_manual(project: ModuleSet, roots: list[Member]) -> str:
    return _Page(project, roots).text()


class _File:
    def __init__(self, source: Source) -> None:
        self.listing = Listing(source)
        self.lines = self.listing.lines()
        self.marks = Marks(self.listing)
        self.comments = Comments(self.listing)


class _Page:
    def __init__(self, project: ModuleSet, roots: list[Member]) -> None:
        self._project = project
        self._roots = [root.unit.name.text for root in roots]
        self._members = project.library.members
        sources = dict.fromkeys(member.file.source for member in self._members.values())
        self._files = {source: _File(source) for source in sources}
        self._parts: dict[str, InstanceNode] = {}  # the first instance of each module
        for root in roots:
            if program := project.link(root):
                for part in instance_tree(program).values():
                    self._parts.setdefault(part.module, part)
        self._users: dict[str, list[str]] = {}
        for name, member in self._members.items():
            for used in dict.fromkeys(each.text for each in needed_names(member.file, member.unit)):
                self._users.setdefault(used, []).append(name)

    def text(self) -> str:
        names = list(dict.fromkeys([*self._roots, *self._parts, *sorted(self._members)]))
        title = ", ".join(self._roots or names)
        style = tag("style", Markup(runtime_text("syntax.css") + runtime_text("manual.css")))
        contents = tag("nav", *[self._link(name) for name in names])
        sections = [joined(self._section(self._members[name]), "\n") for name in names]
        head = tag("head", Markup(_HEAD), tag("title", title), style)
        body = tag("body", contents, tag("main", *sections))
        return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"

    def _link(self, name: str) -> Markup:
        return tag("a", name, href=f"#unit-{name}")

    def _section(self, member: Member) -> Markup:
        unit, file = member.unit, self._files[member.file.source]
        name, place = unit.name.text, member.place(unit)
        users = [each for user in self._users.get(name, ()) for each in (", ", self._link(user))]
        return tag(
            "section",
            tag("h2", tag("span.kind", "module" if unit.is_module else unit.keyword), " ", name),
            tag("p.note", _where(place), *(["; used by ", *users[1:]] if users else [])),
            tag("div.about", file.comments.about(file.listing.token_at(unit.start))),
            *_titled("Interface", tag("table.header", *self._declarations(file, unit)) if unit.declarations else ""),
            *self._wiring(member),
            *self._machine(member),
            tag("details", tag("summary", "Source"), self._source(file, place)),
            id=f"unit-{name}",
        )

    def _declarations(self, file: _File, unit: s.Unit) -> Iterator[Markup]:
        """A row for each line of each declaration. The first row of a line gets its comments."""
        listing, commented = file.listing, file.listing.line_of(file.listing.token_at(unit.start))
        for declaration in unit.declarations:
            tokens = range(listing.token_at(declaration.start), listing.token_at(declaration.end))
            for line, group in groupby(tokens, listing.line_of):
                own = list(group)
                first, stop = own[0], own[-1] + (listing.kind_of(own[-1]) not in (";", ","))
                pieces = listing.phrase(first, stop)
                opening = pieces.pop(0).text if first == tokens.start else ""
                about = file.comments.about(first) if line != commented else ""
                code = tag("td", tag("code", self._code(pieces, opening)))
                yield tag("tr", tag(f"td.word.{declaration.keyword}", opening), code, tag("td.about", about))
                commented = line

    def _code(self, pieces: Iterable[Piece], previous: str = "") -> Markup:
        spans: list[str] = []
        for text, style, token in pieces:
            if text in self._members and previous in _BEFORE_A_UNIT:
                spans.append(self._link(text))
            else:
                spans.append(text if style in ("", "name") else tag(f"span.{style}", text))
            previous = previous if token == NO_TOKEN else text
        return joined(*spans)

    def _source(self, file: _File, place: Place) -> Markup:
        numbers = range(place.line, place.source.position(place.end)[0] + 1)
        return tag("pre.source", *[joined(tag("i", str(n)), self._code(file.lines[n - 1]), "\n") for n in numbers])

    def _wiring(self, member: Member) -> list[str]:
        part = self._parts.get(member.unit.name.text)
        if not part or not part.children and not part.signals and part.parent:
            return []
        return _titled("Instances and signals", draw_wiring(part, member.unit), tag("p.note", _WIRING_KEY))

    def _machine(self, member: Member) -> list[str]:
        project = self._project
        if not member.unit.is_module:
            return []
        try:
            if project.library.measure(member) > MAX_EXPLORED_TOKENS:
                raise NotDrawn(f"with its instances it has more than {MAX_EXPLORED_TOKENS:,} words")
            if not (program := project.link(member)):
                raise NotDrawn("it depends on a generic value that only its caller gives")
            machine = state_machine(program)
        except NotDrawn as reason:
            return _titled("State machine", tag("p.note", f"Not drawn, because {reason}."))
        rows = [
            tag("tr", tag("td.word", state_name(number, state)), tag("td", *self._meaning(state)))
            for number, state in enumerate(machine.states)
            if state.kind == "waiting" and (state.pauses or state.remembered)
        ]
        rows += [tag("tr", tag("td.word", n), tag("td", tag("code", text))) for n, text in machine.tests.items()]
        figure = draw_states(member.unit.name.text, machine)
        return _titled("State machine", tag("div.beside", figure, tag("table", *rows)), tag("p.note", _MACHINE_KEY))

    def _meaning(self, state: MealyState) -> Iterator[Markup]:
        for place in state.pauses:
            file = self._files[place.source]
            inside = f" of {'.'.join(place.path)}" if place.instance else ""
            for first, stop in dict.fromkeys(file.marks.resting(place)):
                where = f" line {file.listing.line_of(first)}{inside}"
                yield tag("div", tag("code", self._code(file.listing.phrase(first, stop))), tag("span.note", where))
        yield from (tag("div", tag("code", name)) for name in state.remembered)


def _titled(title: str, content: str, *notes: str) -> list[str]:
    return [tag("h3", title), content, *notes] if content else []


def _where(place: Place) -> str:
    return f"{basename(place.source.name)}, line {place.line}"
