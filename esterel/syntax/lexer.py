"""Cuts a source into tokens, with the pattern that PLY made from `grammar.py`."""

from __future__ import annotations

import re

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.files import encoding_advice
from esterel.source import MAX_ERRORS, MAX_SOURCE_CHARACTERS, MAX_TOKENS, Place, Setting, Source
from esterel.syntax import tree as s
from esterel.syntax.grammar import BLANKS, CONTEXTUAL, RESERVED, RESIZERS
from esterel.syntax.tables import TOKEN_PATTERN

END = "$end"
UNDECIDED = "WORD"  # a contextual word: the parser makes it a name or a keyword
LEAVES = {"NAME": s.Name, "NUMBER": s.Number, "BITS": s.Bits, "STRING": s.String}

_TOKEN = re.compile(f"[{BLANKS}]*+(?:{TOKEN_PATTERN}|\\Z)", re.VERBOSE)
_WORD_KINDS = dict.fromkeys(CONTEXTUAL, UNDECIDED) | {word: word for word in RESERVED}
_SECTIONS = frozenset({"module", "run", "copymodule", "type", "constant", "function", "procedure", "task", "signal"})
_IN_BOUND = frozenset({"NAME", UNDECIDED, "NUMBER", "+", "-", "*", "/", "mod", "**", "<<", "(", ")", "[", "]"})
# Any other dot ends a module, as in v5.
_FIELD_DOT = re.compile(
    r"(?<=[\w\])])\.(?=[A-Za-z])(?!(?:(?:main|extern)\s+)?module\b|(?:data|interface)\s+\w+\s*:[^=])"
)
_GAP = r"(?:\s|%\{(?s:.{0,999}?)\}%|%[^\n]*)*+"


class Tokens:
    """Parallel lists that end with END. A value is a leaf of the tree, or else the token's text."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.kinds: list[str] = []
        self.values: list[object] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.comments: list[Place] = []
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []

    def place(self, position: int) -> Place:
        return Place(self.source, self.starts[position], self.ends[position])

    def text(self, position: int) -> str:
        return self.source.text[self.starts[position] : self.ends[position]]

    def ahead(self, position: int, count: int) -> list[str]:
        """The kinds of some tokens, with contextual words taken for names."""
        return ["NAME" if kind == UNDECIDED else kind for kind in self.kinds[position : position + count]]

    def splice(self, position: int, removed: int, kinds: list[str], offset: int) -> None:
        """Replaces some tokens by made-up ones."""
        span = slice(position, position + removed)
        self.kinds[span] = kinds
        self.values[span] = [LEAVES[kind](offset, offset, "0") if kind in LEAVES else kind for kind in kinds]
        self.starts[span] = self.ends[span] = [offset] * len(kinds)


def tokenize(source: Source) -> Tokens:
    """Raises ProgramError for a file that is not worth parsing."""
    _refuse_unreadable(source)
    return _Scanner(source).scan()


def _refuse_unreadable(source: Source) -> None:
    text, start = source.text, Place(Source(source.name, ""), 0, 0)
    if len(text) > MAX_SOURCE_CHARACTERS:
        raise ProgramError(Diagnostic("limit", f"the file is larger than {MAX_SOURCE_CHARACTERS >> 20} MiB", start))
    if "\0" in text:
        message = "this is not a text file: it holds NUL bytes"
        raise ProgramError(Diagnostic("syntax", message, start, notes=(f"help: {encoding_advice(text)}",)))


class _Scanner:
    def __init__(self, source: Source) -> None:
        self.text = source.text
        self.tokens = Tokens(source)
        self.section = ""  # the last of _SECTIONS among the first `self.reviewed` tokens
        self.after_run = False
        self.reviewed = 0

    def scan(self) -> Tokens:
        tokens = self.tokens
        if isinstance(tokens.source, Setting):
            tokens.splice(0, 0, ["SETTING"], 0)
        offset: int | None = 0
        while offset is not None:
            offset = self._scan_from(offset)
        tokens.splice(len(tokens.kinds), 0, [END], tokens.ends[-1] if tokens.ends else 0)
        if any(word in self.text for word in RESIZERS):
            self._mark_resizers()
        return tokens

    def _scan_from(self, offset: int) -> int | None:
        """Scans up to something that a pattern cannot match, and gives the offset after it."""
        tokens = self.tokens
        kinds, values, starts, ends = tokens.kinds, tokens.values, tokens.starts, tokens.ends
        value: object
        for match in _TOKEN.finditer(self.text, offset):
            rule = match.lastgroup
            if rule is None:
                break
            start, end = match.span(rule)
            kind = value = text = match[rule]
            if rule == "t_WORD":
                kind = _WORD_KINDS.get(text, "NAME")
                if text not in RESERVED:
                    value = s.Name(start, end, text)
            elif rule == "t_COMMENT":
                tokens.comments.append(Place(tokens.source, start, end))
                continue
            elif rule == "t_OPENING":
                return self._comment(text, start)
            elif rule == "t_STRAY":
                self._stray(text[0], start, end)
                continue
            elif text == "." and _FIELD_DOT.match(self.text, start):
                kind = "DOT"
            elif text == "!=":
                kind = value = "<>"
                place = Place(tokens.source, start, end)
                tokens.warnings.append(Diagnostic("not-equal", "Esterel spells this `<>`", place, severity="warning"))
            elif rule != "t_SYMBOL":
                kind = rule[2:]
                value = LEAVES[kind](start, end, text)
                if kind == "STRING" and text.count('"') % 2:
                    self._error("this string has no closing quote", start, end, "a string ends on its own line")
            kinds.append(kind)
            values.append(value)
            starts.append(start)
            ends.append(end)
            if len(kinds) > MAX_TOKENS:
                message = f"the file has more than {MAX_TOKENS:,} tokens"
                raise ProgramError(Diagnostic("limit", message, tokens.place(-1)))
        return None

    def _comment(self, opening: str, start: int) -> int:
        if opening == "//" and self._renames_division(start):
            for offset in (start, start + 1):
                self.tokens.splice(len(self.tokens.kinds), 0, ["/"], offset)
                self.tokens.ends[-1] += 1
            return start + 2
        end = self._comment_end(opening, start + 2)
        if end is None:
            closing = "}%" if opening == "%{" else "*/"
            self._error("this comment is never closed", start, start + 2, f"`{closing}` is missing")
            raise ProgramError(*self.tokens.errors)
        self.tokens.comments.append(Place(self.tokens.source, start, end))
        return end

    def _comment_end(self, opening: str, offset: int) -> int | None:
        if opening == "//":
            end = self.text.find("\n", offset)
            return end if end >= 0 else len(self.text)
        if opening == "/*":
            end = self.text.find("*/", offset)
            return end + 2 if end >= 0 else None
        depth = 1
        for mark in re.compile(r"%\{|\}%").finditer(self.text, offset):
            depth += 1 if mark[0] == "%{" else -1
            if not depth:
                return mark.end()
        return None

    def _renames_division(self, start: int) -> bool:
        """Is this the `//` of `run M [function // F]`?"""
        kinds = self.tokens.kinds
        if not kinds or kinds[-1] not in ("function", ","):
            return False
        for kind in kinds[self.reviewed :]:
            if kind in _SECTIONS:
                self.section = kind
                self.after_run = kind in ("run", "copymodule") or self.after_run and kind != "module"
        self.reviewed = len(kinds)
        if not self.after_run or self.section != "function":
            return False
        return bool(re.compile(rf"//{_GAP}[A-Za-z]\w*{_GAP}[,;\]]").match(self.text, start))

    def _mark_resizers(self) -> None:
        """Finds each `sat<N>(`. As two comparisons it would order booleans, which no v5 program does."""
        kinds = self.tokens.kinds
        for position, kind in enumerate(kinds):
            if kind == "<" and position and self.tokens.text(position - 1) in RESIZERS:
                closing = position + 1
                while kinds[closing] in _IN_BOUND:
                    closing += 1
                if kinds[closing : closing + 2] == [">", "("]:
                    kinds[position - 1] = "RESIZER"

    def _stray(self, character: str, start: int, end: int) -> None:
        errors = self.tokens.errors
        if errors and errors[-1].place.line == self.tokens.source.position(start)[0]:
            return  # one error a line is enough
        if "\udc80" <= character <= "\udcff":
            shown = f"byte 0x{ord(character) & 0xFF:02X}"
        else:
            shown = f"character `{character}`" if "!" <= character <= "~" else f"character U+{ord(character):04X}"
        label = "" if character.isascii() else "only comments and strings may hold more than ASCII"
        label = {"_": "a name starts with a letter", "!": "negation is written `not`"}.get(character, label)
        self._error(f"unexpected {shown}", start, end, label)

    def _error(self, message: str, start: int, end: int, label: str) -> None:
        self.tokens.errors.append(Diagnostic("syntax", message, Place(self.tokens.source, start, end), label))
        if len(self.tokens.errors) == MAX_ERRORS:
            raise ProgramError(*self.tokens.errors)
