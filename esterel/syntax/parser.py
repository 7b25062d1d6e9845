"""Runs the LALR automaton over the tokens to build the tree, and recovers from syntax errors.

Each of the STATES of `tables.py` lists `set:move` pairs, where `set` indexes SYMBOL_SETS. A move above 0 goes to that
state, -n reduces by the n-th rule of the grammar, and 0 accepts.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, alternatives, nearest
from esterel.source import MAX_ERRORS, MAX_NESTING, Place, Source
from esterel.syntax import tree as s
from esterel.syntax.grammar import CONTEXTUAL, RESERVED, RULES, TERM_OPERATORS, TEST_OPERATORS, Action, split_rule
from esterel.syntax.lexer import END, UNDECIDED, Tokens, tokenize
from esterel.syntax.tables import STATES, SYMBOL_SETS

# The automaton


class _Moves(dict[int, dict[str, int]]):
    """Decodes a state on its first visit: most programs see few of them."""

    def __missing__(self, state: int) -> dict[str, int]:
        moves = self[state] = {}
        for pair in STATES[state].split():
            symbols, move = pair.split(":")
            moves.update(dict.fromkeys(SYMBOL_SETS[int(symbols)].split(), int(move)))
        return moves


class _Reductions(dict[int, tuple[str, int, list[int], Action]]):
    """The head, the length, the marked positions and the action of each rule, likewise found on its first use."""

    def __missing__(self, number: int) -> tuple[str, int, list[int], Action]:
        rule, action = _RULES[number]
        head, body, _ = split_rule(rule)
        self[number] = head, len(body), [index for index, symbol in enumerate(body) if symbol[0] == "$"], action
        return self[number]


MOVES = _Moves()
_RULES = list(RULES.items())
_REDUCTIONS = _Reductions()


Trial = tuple[int, tuple[int, ...]]  # a stack that is only tried: the real one up to a height, then these states


def shifted(stack: list[int], trial: Trial, kind: str) -> Trial | None:
    """What becomes of a trial once it has taken a token, if it can."""
    height, pushed = trial[0], list(trial[1])
    while (move := MOVES[pushed[-1] if pushed else stack[height - 1]].get(kind)) is not None and move < 0:
        head, length, _, _ = _REDUCTIONS[~move]
        height -= max(0, length - len(pushed))
        del pushed[max(0, len(pushed) - length) :]
        pushed.append(MOVES[pushed[-1] if pushed else stack[height - 1]][head])
    return None if move is None else (height, (*pushed, move))


def progress(stack: list[int], kinds: Iterable[str], height: int | None = None) -> int:
    """How many of these tokens the parser would take, from the lowest `height` states of the stack."""
    trial: Trial = (len(stack) if height is None else height, ())
    taken = 0
    for kind in kinds:
        if not (following := shifted(stack, trial, kind)):
            break
        trial = following
        taken += 1
    return taken


def expected(stack: list[int]) -> list[str]:
    """The tokens that can come next."""
    candidates = [symbol for symbol in MOVES[stack[-1]] if not symbol[0].isupper() or symbol.isupper()]
    return [kind for kind in candidates if progress(stack, [kind])]


# Parsing

_KEYWORD_WINDOW = 500  # tokens read at most to tell a contextual keyword from a name; three nearly always do
_MAX_TRIALS = 8


def parse(source: Source) -> s.File:
    """Never raises: errors are in the result."""
    try:
        tokens = tokenize(source)
    except ProgramError as error:
        return s.File(source, [], [], [], [], [], list(error.diagnostics), [])
    parser = Parser(tokens)
    while not parser.advance():
        if not recover(parser):
            break
    units = parser.values[1] if len(parser.values) > 1 and isinstance(parser.values[1], list) else []
    errors = sorted(tokens.errors, key=lambda error: error.place.start)
    return s.File(
        source, units, parser.runs, parser.extensions, tokens.comments, tokens.starts, errors, tokens.warnings
    )


class Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.position = 0
        self.runs: list[s.Run] = []
        self.extensions: list[s.Extension] = []
        # The stack, as three lists:
        self.states = [0]
        self.values: list[Any] = [None]
        self.starts = [0]

    def advance(self) -> bool:
        """Parses to the end of the file, or stops at a token that is wrong."""
        tokens, states, values, starts = self.tokens, self.states, self.values, self.starts
        position, state = self.position, states[-1]
        kind = tokens.kinds[position]
        while True:
            move = MOVES[state].get(kind)
            if not move:
                self.position = position
                if kind != UNDECIDED:
                    return move == 0
                kind = self._decide()
            elif move > 0:
                states.append(state := move)
                values.append(tokens.values[position])
                starts.append(tokens.starts[position])
                position += 1
                kind = tokens.kinds[position]
            else:
                head, length, marked, action = _REDUCTIONS[~move]
                if length != 1 or action or not marked:
                    base = len(states) - length
                    start = starts[base] if length else tokens.starts[position]
                    picked = []
                    for index in marked:
                        picked.append(values[base + index])
                    if action:
                        value = action(start, tokens.ends[position - 1], *picked)
                    else:
                        value = picked[0] if picked else None
                    if head == "Run":
                        self.runs.append(value)
                    elif head == "Extension":
                        self.extensions.append(value)
                    del states[base:], values[base:], starts[base:]
                    states.append(0)
                    values.append(value)
                    starts.append(start)
                states[-1] = state = MOVES[states[-2]][head]

    def _is_default_of_cases(self) -> bool:
        """There, `await A default do` does not count `A` occurrences of a signal `default`."""
        has_cases = ("if", "case") in pairwise(self.values) or "switch" in self.values
        return self.tokens.kinds[self.position + 1] == "do" and has_cases

    def _decide(self) -> str:
        tokens, position = self.tokens, self.position
        word, kind = tokens.text(position), "NAME"
        if word in MOVES[self.states[-1]] and self._is_keyword(word):
            kind = tokens.values[position] = word
        tokens.kinds[position] = kind
        return kind

    def _is_keyword(self, word: str) -> bool:
        """A contextual word is a name unless the keyword reads further. So no v5 program changes its meaning."""
        tokens, position = self.tokens, self.position
        if word == "default" and progress(self.states, [word, "do"]) > 1 and self._is_default_of_cases():
            return True
        now: list[Trial] = [(len(self.states), ())]
        as_name, as_keyword = self._after(now, ["NAME"]), self._after(now, [word])
        for later, kind in enumerate(tokens.kinds[position + 1 : position + _KEYWORD_WINDOW], position + 1):
            if not as_name or not as_keyword or as_name == as_keyword:
                break
            readings = ["NAME", tokens.text(later)] if kind == UNDECIDED else [kind]
            as_name, as_keyword = self._after(as_name, readings), self._after(as_keyword, readings)
        return bool(as_keyword) and not as_name

    def _after(self, trials: list[Trial], readings: list[str]) -> list[Trial]:
        """The trials that survive one more token, those that take the most words for names first."""
        following = (shifted(self.states, trial, kind) for trial in trials for kind in readings)
        return list(dict.fromkeys(filter(None, following)))[:_MAX_TRIALS]


# Recovery. The first choice is an edit of one token after which the parser reads well ahead. Failing that, the rest of
# the unit is dropped.


LOOKAHEAD = 40  # tokens over which edits compete
CONVINCING = 4  # tokens that an edit must get past
QUIET = 12  # an error this few tokens after another is taken for its echo

_LIKELY = (";", ",", ")", "]", "}", "end", ":", ":=", "NAME", "then", "do", "in", "nothing")
_WORDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "a string", END: "the end of the file"}
_GROUPS = (  # a token that stands for a whole group, what to call the group, and its other tokens
    ("input", "a declaration", "output inputoutput return sensor relation type constant function procedure task"),
    ("nothing", "a statement", "pause halt [ { NAME emit sustain exit call present if loop repeat positive every await "
                               "abort weak do suspend trap signal var exec run copymodule"),
    ("true", "an expression", "false NAME NUMBER BITS STRING RESIZER ? ?? pre ( [ { - ~ not and or"),
    ("#", "an operator", TEST_OPERATORS),
    ("@", "an operator", f"{TERM_OPERATORS} [ ( {{ DOT"),
)  # fmt: skip
_OPENERS = (
    "present",
    "if",
    "loop",
    "repeat",
    "every",
    "await",
    "abort",
    "trap",
    "signal",
    "var",
    "exec",
    "for",
    "switch",
    "finalize",
)
_NO_END = {  # statements that users close by mistake
    "abort": "note: only an `abort` with `do` or `case` has an `end`",
    "await": "note: only an `await` with `do` or `case` has an `end`",
    "loop": "note: `loop ... each` has no `end`",
    "suspend": "note: `suspend` has no `end`",
    "weak": "note: `weak suspend` has no `end`, nor has a `weak abort` without `do` or `case`",
}
_OF_OTHER_LANGUAGES = {
    "==": "equality is written `=`",
    "&&": "write `and`",
    "<<<": "`<<` shifts numbers and vectors",
    ">>>": "`>>` shifts a signed number arithmetically, and a vector logically",
}
_LACKING = ("map", "open", "oracle", "reg1")  # words of v7
_ARRAY_OPERATORS = frozenset({"not", *TERM_OPERATORS.split(), *TEST_OPERATORS.split()})
_CLOSINGS: tuple[list[str], ...] = (
    ["nothing", "end", "module"],
    ["end", "module"],
    ["end", "multiclock"],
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
    if lacking := _lacking_form(tokens, parser.position):
        tokens.errors.append(lacking)
        return _drop_unit(parser) and len(tokens.errors) < MAX_ERRORS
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
    kinds += [kind for kind in options if kind not in (*_LIKELY, *CONTEXTUAL, END, "RESIZER", "DOT", "SETTING")]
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
    return tokens.text(position) in ("module", "multiclock", "data", "interface") and (
        tokens.ahead(position + 1, 2) == ["NAME", ":"]
    )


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
    before = tokens.text(position - 1) if position else ""
    if advice := _OF_OTHER_LANGUAGES.get(before + kind):
        notes += (f"help: {advice}",)
    elif kind == "=" and ":=" in options and "/" in options:
        notes += ("help: an assignment is written `:=`",)
    elif kind == "{" and before in ("enum", "struct"):
        notes += (f"help: give this `{before}` a name of its own, with `type T = {before} {{ ... }};`",)
    if kind in ("input", "output", "inputoutput", "constant", "type") and "nothing" in options:
        notes += ("note: a module's declarations come before its first statement",)
    return notes


def _lacking_form(tokens: Tokens, position: int) -> Diagnostic | None:
    """A form of v7 that we do not have passes for a name, so the error shows on it or just after it."""
    for at in (max(position - 1, 0), position):
        word = tokens.text(at)
        if at and tokens.kinds[at - 1] == "[" and tokens.kinds[at + 1 : at + 2] == ["]"] and word in _ARRAY_OPERATORS:
            notes = ("help: an operator applies to whole arrays as it is, and `and(T)` or `or(T)` reduces one",)
            return Diagnostic("syntax", f"the `[{word}]` of Esterel v7 is not supported", tokens.place(at), notes=notes)
        if word in _LACKING:
            return Diagnostic("syntax", f"the `{word}` of Esterel v7 is not supported", tokens.place(at))
    return None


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
    hidden |= {"DOT", "SETTING", "+:"}
    if ":=" in options:  # a name that opens a statement is seldom a label
        hidden.add("/")
    if "||" in options:  # after a statement: leave out the rare ways to go on
        hidden |= {".", "(", "[", "<=", "if"}
    plain = [kind for kind in options if kind not in hidden and (kind not in CONTEXTUAL or kind == "dopar")]
    names = list(dict.fromkeys(name for name, _ in groups))
    return alternatives(names + [_shown(kind) for kind in plain or ([] if groups else options)])


def _shown(kind: str) -> str:
    return _WORDS.get(kind, f"`{kind}`")
