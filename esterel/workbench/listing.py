"""A correct source as tokens, a tree, and lines to colour."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from typing import NamedTuple

from esterel.source import Source
from esterel.support.record import fields
from esterel.syntax import tree as s
from esterel.syntax.lexer import tokenize
from esterel.syntax.parser import Parser
from esterel.workbench.text import legible

NO_TOKEN = -1
_STYLES = {"NAME": "name", "RESIZER": "name", "NUMBER": "number", "BITS": "number", "STRING": "string"}


class Piece(NamedTuple):
    """Some text within one line. `style` is keyword, name, number, string, comment or nothing."""

    text: str
    style: str
    token: int


class Listing:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._tokens = tokenize(source)
        parser = Parser(self._tokens)
        parser.advance()  # which also settles the contextual keywords
        self.units: list[s.Unit] = parser.values[1]
        self.comments = self._tokens.comments

    def token_at(self, offset: int) -> int:
        """The first token that starts at or after an offset."""
        return bisect_left(self._tokens.starts, offset)

    def kind_of(self, token: int) -> str:
        return self._tokens.kinds[token]

    def line_of(self, token: int) -> int:
        return self._tokens.place(token).line

    def phrase(self, first: int, stop: int) -> list[Piece]:
        """Some tokens, with one blank wherever anything comes between two."""
        tokens, pieces = self._tokens, []
        for token in range(first, stop):
            if token > first and tokens.ends[token - 1] < tokens.starts[token]:
                pieces.append(Piece(" ", "", NO_TOKEN))
            pieces.append(Piece(tokens.text(token), self._style(token), token))
        return pieces

    def lines(self) -> list[list[Piece]]:
        lines: list[list[Piece]] = [[]]
        for text, style, token in self._pieces():
            for number, part in enumerate(legible(text).replace("\r", "").split("\n")):
                if number:
                    lines.append([])
                if part:
                    lines[-1].append(Piece(part, style, token))
        return lines if lines[-1] else lines[:-1]

    def _pieces(self) -> Iterator[Piece]:
        tokens, text, done = self._tokens, self.source.text, 0
        words = zip(tokens.starts, tokens.ends, range(len(tokens.kinds) - 1), strict=False)
        for start, end, token in merge(words, [(comment.start, comment.end, NO_TOKEN) for comment in self.comments]):
            yield Piece(text[done:start], "", NO_TOKEN)
            yield Piece(text[start:end], "comment" if token == NO_TOKEN else self._style(token), token)
            done = end

    def _style(self, token: int) -> str:
        kind = self.kind_of(token)
        return _STYLES.get(kind, "keyword" if kind.isalpha() else "")


def nodes_of(root: s.Node | list[s.Unit] | None) -> Iterator[s.Node]:
    """Every node of a tree, parents first."""
    pending: list[object] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, s.Node):
            yield node
            pending += [getattr(node, name) for name in fields(node)]
