"""Reports a syntax error, and finds a way on that does not cause more.

The first choice is an edit of one token after which the parser reads well ahead. Failing that, the rest of the
unit is dropped.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from esterel.diagnostics import Diagnostic, alternatives, nearest
from esterel.source import MAX_ERRORS, MAX_NESTING, Place
from esterel.syntax.automaton import expected, progress
from esterel.syntax.grammar import CONTEXTUAL, RESERVED
from esterel.syntax.lexer import END, Tokens

if TYPE_CHECKING:
    from esterel.syntax.parser import Parser

LOOKAHEAD = 40  # tokens over which edits compete
CONVINCING = 4  # tokens that an edit must get past
QUIET = 12  # an error this few tokens after another is taken for its echo

_LIKELY = (";", ",", ")", "]", "}", "end", ":", ":=", "NAME", "then", "do", "in", "nothing")
_WORDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "a string", END: "the end of the file"}
_ARITHMETIC = "@ | ^ & << >> + - * / mod ** [ ("
_GROUPS = (  # a token that stands for a whole group, what to call the group, and its other tokens
    ("input", "a declaration", "output inputoutput return sensor relation type constant function procedure task"),
    ("nothing", "a statement", "pause halt [ { NAME emit sustain exit call present if loop repeat positive every await "
                               "abort weak do suspend trap signal var exec run copymodule"),
    ("true", "an expression", "false NAME NUMBER BITS STRING RESIZER ? ?? pre ( [ { - ~ not"),
    ("#", "an operator", "=> <=> or xor and = <> < <= > >="),
    ("@", "an operator", _ARITHMETIC),
)  # fmt: skip
_OPENERS = ("present", "if", "loop", "repeat", "every", "await", "abort", "trap", "signal", "var", "exec", "for")
_NO_END = {  # statements that users close by mistake
    "abort": "note: only an `abort` with `do` or `case` has an `end`",
    "await": "note: only an `await` with `do` or `case` has an `end`",
    "loop": "note: `loop ... each` has no `end`",
    "suspend": "note: `suspend` has no `end`",
    "weak": "note: `weak suspend` has no `end`, nor has a `weak abort` without `do` or `case`",
}
_LACKING = ("enum", "finalize", "map", "oracle", "port", "switch")  # words of v7
_CLOSINGS: tuple[list[str], ...] = (
    ["nothing", "end", "module"],
    ["end", "module"],
    ["end", "data"],
    ["end", "interface"],
    [],
)


class _Edit(NamedTuple):
    removed: int
    inserted: list[str]


def recover(parser: Parser) -> bool:
    """Can parsing go on?"""
    tokens = parser.tokens
    if len(parser.states) > MAX_NESTING:  # each trial might unwind all of it
        tokens.errors.append(Diagnostic("syntax", "this is not expected here", tokens.place(parser.position)))
        return False
    options = expected(parser.states)
    if _mend_keyword(parser):
        return len(tokens.errors) < MAX_ERRORS
    edit = max(_edits(options), key=lambda edit: _reach(parser, edit))
    convincing = _reach(parser, edit) >= CONVINCING + 1
    echo = _is_echo(tokens, parser.position)
    if not echo:
        tokens.errors.append(_describe(parser, options, edit if convincing else None))
    if convincing and not echo:
        tokens.splice(parser.position, edit.removed, edit.inserted, tokens.starts[parser.position])
        return len(tokens.errors) < MAX_ERRORS
    return _drop_unit(parser) and len(tokens.errors) < MAX_ERRORS


def _edits(options: list[str]) -> Iterator[_Edit]:
    """The likelier come first, and win a tie."""
    kinds = [kind for kind in _LIKELY if kind in options]
    kinds += [kind for kind in options if kind not in (*_LIKELY, *CONTEXTUAL, END, "RESIZER")]
    yield from (_Edit(0, [kind]) for kind in kinds if kind in _LIKELY)
    yield _Edit(1, [])
    yield from (_Edit(1, [kind]) for kind in kinds)
    yield from (_Edit(0, [kind]) for kind in kinds if kind not in _LIKELY)


def _reach(parser: Parser, edit: _Edit) -> int:
    """How many of the file's tokens are behind the parser when it next stops."""
    ahead = parser.tokens.ahead(parser.position, LOOKAHEAD)
    if edit.removed and ahead[0] == END:
        return 0
    kinds = edit.inserted + ahead[edit.removed :]
    taken = progress(parser.states, kinds)
    return LOOKAHEAD if taken == len(kinds) else taken - len(edit.inserted) + edit.removed


def _mend_keyword(parser: Parser) -> bool:
    """A misspelt keyword passes for a name, so the error shows on it or just after it."""
    tokens = parser.tokens
    for back in (0, 1):
        position, height = parser.position - back, len(parser.states) - back
        if position < 0 or tokens.kinds[position] != "NAME":
            continue
        if back and parser.values[-1] is not tokens.values[position]:
            continue
        word, ahead = tokens.text(position), tokens.ahead(position + 1, CONVINCING)
        keyword = (
            nearest(word, sorted(each for each in RESERVED if each[0] == word[0].lower())) if len(word) > 2 else None
        )
        if keyword and progress(parser.states, [keyword, *ahead], height) > len(ahead):
            label = f"did you mean `{keyword}`?"
            tokens.errors.append(Diagnostic("syntax", f"`{word}` is not a keyword", tokens.place(position), label))
            tokens.kinds[position] = tokens.values[position] = keyword
            parser.position = position
            del parser.states[height:], parser.values[height:], parser.starts[height:]
            return True
    return False


def _is_echo(tokens: Tokens, position: int) -> bool:
    first, last = tokens.starts[max(0, position - QUIET)], tokens.ends[position]
    line = tokens.place(position).line
    return any(
        first <= error.place.start <= last and (error.place.line >= line - 1 or tokens.kinds[position] == END)
        for error in tokens.errors
    )


def _drop_unit(parser: Parser) -> bool:
    """Closes the unit with what it has so far, and skips to the next."""
    tokens, resume = parser.tokens, parser.position
    while tokens.kinds[resume] != END and not (_opens_unit(tokens, resume) and parser.values[-1] != "end"):
        resume += 1
        if _opens_unit(tokens, resume):
            break
    if tokens.kinds[resume] != END:
        tokens.kinds[resume] = tokens.values[resume] = tokens.text(resume)  # it may have been taken for a name
    following = [tokens.kinds[resume]]
    for height in range(min(len(parser.states), 8), 0, -1):  # above that, a statement is open
        for closing in _CLOSINGS:
            if progress(parser.states, closing + following, height) > len(closing):
                del parser.states[height:], parser.values[height:], parser.starts[height:]
                tokens.splice(parser.position, resume - parser.position, closing, tokens.starts[resume])
                return True
    return False


def _opens_unit(tokens: Tokens, position: int) -> bool:
    return tokens.text(position) in ("module", "data", "interface") and (tokens.ahead(position + 1, 2) == ["NAME", ":"])


def _describe(parser: Parser, options: list[str], edit: _Edit | None) -> Diagnostic:
    tokens, position = parser.tokens, parser.position
    kind, place = tokens.kinds[position], tokens.place(position)
    if len(tokens.kinds) == 1:
        message = "the file holds only comments" if tokens.comments else "the file is empty"
        return Diagnostic("syntax", message, place, "expected a module", notes=_line_end_notes(tokens))
    found = _WORDS[END] if kind == END else f"`{tokens.text(position)[:40]}`"
    if kind in RESERVED and edit == _Edit(1, ["NAME"]):
        return Diagnostic("syntax", f"expected a name, found the keyword {found}", place, "this word is reserved")
    opening = _open_statement(parser)
    if position and tokens.kinds[position - 1] == "end" and kind in (*_OPENERS, *_NO_END, "module"):
        word = opening[0] if opening else "module"
        if kind != word and (opening or "module" in options):
            still_open = ((opening[1], f"this `{word}` is still open"),) if opening else ()
            hints = (_NO_END[kind],) if kind in _NO_END else ()
            return Diagnostic("syntax", f"expected `end {word}`, found `end {kind}`", place, "", still_open, hints)
    label, related = "", []
    if edit and edit.inserted and edit.inserted[0] in _LIKELY[:-1] and not edit.removed:
        label = f"{_shown(edit.inserted[0])} is missing before this"
    if opening and kind in (END, "."):
        related.append((opening[1], f"this `{opening[0]}` is still open"))
    message = f"expected {_summary(options)}, found {found}"
    return Diagnostic("syntax", message, place, label, tuple(related), _notes(parser, options))


def _notes(parser: Parser, options: list[str]) -> tuple[str, ...]:
    tokens, position = parser.tokens, parser.position
    kind, notes = tokens.kinds[position], _line_end_notes(tokens)
    if "immediate" in parser.values[-3:] and kind == "NAME":
        notes += ("note: a delay cannot be both immediate and counted",)
    if kind in ("input", "output", "inputoutput", "constant", "type") and "nothing" in options:
        notes += ("note: a module's declarations come before its first statement",)
    words = tokens.text(max(position - 1, 0)), tokens.text(position)
    return notes + tuple(f"note: the `{word}` of Esterel v7 is not supported" for word in _LACKING if word in words)


def _line_end_notes(tokens: Tokens) -> tuple[str, ...]:
    if tokens.comments and "\r" in tokens.source.text and "\n" not in tokens.source.text.rstrip():
        return ("help: lines end with CR alone, so the first comment never ends: save the file with LF or CRLF",)
    return ()


def _open_statement(parser: Parser) -> tuple[str, Place] | None:
    """The innermost statement that waits for its `end`."""
    for value, start in zip(reversed(parser.values), reversed(parser.starts), strict=True):
        if isinstance(value, str) and value in _OPENERS:
            return value, Place(parser.tokens.source, start, start + len(value))
    return None


def _summary(options: list[str]) -> str:
    groups = [(name, {key, *others.split()}) for key, name, others in _GROUPS if key in options]
    hidden = {kind for _, kinds in groups for kind in kinds}
    if "||" in options:  # after a statement: leave out the rare ways to go on
        hidden |= {".", "(", "[", "<=", "if"}
    plain = [kind for kind in options if kind not in hidden and (kind not in CONTEXTUAL or kind == "dopar")]
    names = list(dict.fromkeys(name for name, _ in groups))
    return alternatives(names + [_shown(kind) for kind in plain or ([] if groups else options)])


def _shown(kind: str) -> str:
    return _WORDS.get(kind, f"`{kind}`")
