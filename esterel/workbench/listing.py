"""A correct source as tokens and coloured lines, and the tokens that stand for each kernel statement."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from typing import NamedTuple

from esterel.ir.kernel import terms as k
from esterel.source import Place, Source
from esterel.support.record import fields
from esterel.syntax import tree as s
from esterel.syntax.lexer import tokenize
from esterel.syntax.parser import Parser
from esterel.workbench.text import legible

NO_TOKEN = -1
_STYLES = {"NAME": "name", "RESIZER": "name", "NUMBER": "number", "BITS": "number", "STRING": "string", "DOT": ""}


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


Span = tuple[int, int]  # of tokens: the first, and the one after the last

_LEFT_OUT = ("run", "copymodule", "emit", "next", "elsif", "case")  # of the nodes that they introduce
_WHOLE = (s.Basic, s.Emit, s.Assign, s.Exit, s.Assert, s.Run, s.Delay)
_OPENED_BY_A_WORD = (
    *(s.Loop, s.Abort, s.Suspend, s.Trap, s.LocalSignals, s.LocalVariables),
    *(s.For, s.Sustain, s.Next, s.Await, s.Exec, s.Finalize),
)
_MARKED = (*_WHOLE, *_OPENED_BY_A_WORD, s.Choice, s.Arm, s.Switch, s.SwitchArm, s.Every, s.Repeat, s.Invocation)


class Marks:
    """Which tokens stand for a kernel statement.

    A statement's place covers all its text, and those that the linker makes up borrow the place of the form that they
    expand. So the syntax at that place decides: the head of a compound statement runs, and its delays wait.
    """

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self._nodes: dict[tuple[int, int], s.Node] = {}
        for node in nodes_of(listing.units):
            if isinstance(node, _MARKED):
                self._nodes.setdefault((node.start, node.end), node)

    def whole(self, place: Place) -> Span:
        return self._phrase(place.start, max(place.end, place.start + 1))

    def started(self, statement: k.Statement) -> list[Span]:
        node = self._node(statement.place)
        if not node or isinstance(statement, (k.Pause, k.Halt)) and not isinstance(node, (s.Basic, s.Await)):
            return []
        if isinstance(node, s.Choice) and (arm := node.arms[0]).body and arm.body.start == node.start:
            return [self._span(arm.body.end, node.end)]  # only the test of `emit S if c`
        return [self._phrase(node.start, _end_of_head(node))]

    def resting(self, pause: Place) -> list[Span]:
        node = self._node(pause)
        delays = [self._delay(delay) for delay in _delays(node)]
        if isinstance(node, (s.Basic, s.Sustain, s.Await, s.Exec, s.Every)):
            head = self._phrase(node.start, _end_of_head(node))
            return [head, *[delay for delay in delays if delay[0] >= head[1]]]
        return delays

    def elapsed(self, statement: k.Statement, case: int) -> list[Span]:
        """The delay of an abortion's case, counted from 0."""
        return [self._delay(delay) for delay in _delays(self._node(statement.place))[case : case + 1]]

    def _node(self, place: Place) -> s.Node | None:
        return self._nodes.get((place.start, place.end))

    def _phrase(self, start: int, end: int) -> Span:
        first, stop = self._span(start, end)
        while self.listing.kind_of(first - 1) in _LEFT_OUT:
            first -= 1
        return first, stop

    def _delay(self, delay: s.Node) -> Span:
        """With the word before it, such as `when`. `always` has a delay without text."""
        first, end = self._span(delay.start, delay.end)
        return (first - 1, end) if end > first else (first, first + 1)

    def _span(self, start: int, end: int) -> Span:
        return self.listing.token_at(start), self.listing.token_at(end)


def _end_of_head(node: s.Node) -> int:
    match node:
        case s.Choice(arms=[first, *_]):
            return first.test.end
        case s.Arm():
            return node.test.end
        case s.Switch():
            return node.subject.end
        case s.SwitchArm():
            return node.values[-1].end
        case s.Every():
            return node.delay.end
        case s.Repeat():
            return node.count.end
        case s.Invocation():
            return (node.signal or node).end
        case s.Await(cases=[only]):
            return only.delay.end
        case s.Exec(cases=[only]):
            return _end_of_head(only)
        case s.Sustain(body=s.Emit()):
            return node.end
    return node.end if isinstance(node, _WHOLE) else node.start + 1


def _delays(node: s.Node | None) -> list[s.Node]:
    match node:
        case s.Await() | s.Abort():
            return [case.delay for case in node.cases]
        case s.Exec():
            return [case.signal for case in node.cases if case.signal]
        case s.Every() | s.Suspend():
            return [node.delay]
        case s.Loop(each=s.Delay() as delay):
            return [delay]
    return []
