"""The classic simulator's scripts: `A N(3);` is one instant, and `!reset;` starts again.

Scripts, like vectors and transcripts, are read line by line, so that a run of any length needs little memory.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TextIO

from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.files import StrPath, as_text, encoding_advice, read_text
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Op, compute
from esterel.ir.stimulus import Stimulus
from esterel.simulate.host import Host, PythonHost
from esterel.simulate.interface import InputError, Interface, wrong_value
from esterel.source import Place, Source

STANDARD_INPUT = "-"
MAX_LINE_LENGTH = 1 << 20
QUOTED = r'"(?:[^"]++|"")*+"'


class Line(Source):
    """One line of a file, as the source of the places in it."""

    def __init__(self, name: str, number: int, text: str) -> None:
        super().__init__(name, text)
        self.number = number

    def position(self, offset: int) -> tuple[int, int]:
        return self.number, offset + 1

    def line(self, number: int) -> str:
        return self.text


def numbered(name: str, texts: Iterable[str]) -> Iterator[Line]:
    for number, text in enumerate(texts, 1):
        yield Line(name, number, text.removesuffix("\n"))


def read_lines(path: str) -> Iterator[Line]:
    """Opens the file at once, and reads it on demand."""
    name = "<stdin>" if path == STANDARD_INPUT else path
    try:
        source = 0 if path == STANDARD_INPUT else path
        file = as_text(open(source, "rb", closefd=source != 0))  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
    return numbered(name, _texts(name, file))


def _texts(name: str, file: TextIO) -> Iterator[str]:
    with file:
        try:
            while text := file.readline(MAX_LINE_LENGTH + 1):
                if len(text) > MAX_LINE_LENGTH:
                    raise UsageError(f"cannot read {name}: a line is longer than {MAX_LINE_LENGTH:,} characters")
                yield text
        except OSError as error:
            raise UsageError(f"cannot read {name}: {error.strerror}") from None


def unquote(word: str) -> str:
    return word[1:-1].replace('""', '"') if word.startswith('"') else word


_TOKEN = re.compile(
    rf"""[ \t\f\v]++ | %.*
    | (?P<string>{QUOTED})
    | (?P<number>-?(?:0[xX][0-9a-fA-F]++|0[bB][01]++|[0-9]++(?:\.[0-9]*+)?+(?:[eE][-+]?[0-9]++)?+)(?![\w.]))
    | (?P<name>[A-Za-z_]\w*+(?:\[[0-9]++\])*+)
    | (?P<mark>[;,()=!]|\.(?![\w.]))
    | (?P<stray>-?[0-9.][\w.]*+|.)""",
    re.VERBOSE | re.ASCII,
)


class ScriptError(ProgramError):
    """A command that is skipped."""

    def __init__(self, place: Place, message: str, detail: str = "") -> None:
        super().__init__(Diagnostic("script", message, place, detail))


class Item(NamedTuple):
    """One input as it is written. Values are texts without their quotes."""

    name: str
    value: str | None
    results: tuple[str, ...] | None  # None leaves a task's references as they are
    place: Place


class Instant(NamedTuple):
    items: tuple[Item, ...]
    place: Place


class Reset(NamedTuple):
    place: Place


Command = Instant | Reset | ScriptError


class _Token(NamedTuple):
    kind: str  # a group of _TOKEN; a mark is its own kind
    text: str
    place: Place


class ScriptParser:
    """Gives each command as soon as its `;` has been read."""

    def __init__(self) -> None:
        self._tokens: list[_Token] = []
        self._next = 0

    @property
    def within_command(self) -> bool:
        return bool(self._tokens)

    def commands(self, lines: Iterable[Line]) -> Iterator[Command]:
        for line in lines:
            for match in _TOKEN.finditer(line.text):
                if not (kind := match.lastgroup):
                    continue
                if match[0] == "." and not self._tokens:
                    return
                self._tokens.append(_Token(match[0] if kind == "mark" else kind, match[0], Place(line, *match.span())))
                if match[0] == ";":
                    yield self._finish()
        if self._tokens:
            yield ScriptError(self._tokens[-1].place, "syntax error: the last command has no `;`")

    def _finish(self) -> Command:
        try:
            return self._command()
        except ScriptError as error:
            return error
        finally:
            self._tokens, self._next = [], 0

    def _command(self) -> Instant | Reset:
        place = self._tokens[0].place
        if self._accept("!"):
            word = self._expect("`reset`", "name")
            if word.text != "reset":
                raise ScriptError(word.place, f"unknown command: !{word.text}", "the only command is `!reset;`")
            self._expect("`;`", ";")
            return Reset(place)
        items = [] if self._at(";") else [self._item()]
        with_commas = self._at(",")
        while not self._at(";"):
            if with_commas:
                self._expect("`,` or `;`", ",")
            items.append(self._item())
        return Instant(tuple(items), place)

    def _item(self) -> Item:
        name = self._expect("the name of an input", "name")
        value, results = None, []
        if self._accept("="):
            value = self._value()
        elif self._accept("("):
            value = self._value()
            self._expect("`)`", ")")
        if self._tokens[self._next].text == "return":
            self._next += 1
            self._expect("`(`", "(")
            results.append(self._value())
            while self._accept(","):
                results.append(self._value())
            self._expect("`,` or `)`", ")")
        return Item(name.text, value, tuple(results), name.place)

    def _value(self) -> str:
        return unquote(self._expect("a value", "string", "number", "name").text)

    def _at(self, kind: str) -> bool:
        return self._tokens[self._next].kind == kind

    def _accept(self, kind: str) -> bool:
        found = self._at(kind)
        self._next += found
        return found

    def _expect(self, wanted: str, *kinds: str) -> _Token:
        token = self._tokens[self._next]
        if token.kind not in kinds:
            detail = f"expected {wanted}"
            if token.text == '"':
                detail = "this string does not end on its line"
            elif not token.text.isascii() or not token.text.isprintable():
                detail = encoding_advice(token.text) or f"found {token.text!a}"
            raise ScriptError(token.place, "syntax error", detail)
        self._next += 1
        return token


def resolve(instant: Instant, interface: Interface) -> Stimulus:
    """Checks an instant's names, values and relations. Raises ScriptError."""
    given: dict[str, list[Any]] = {}
    results = {}
    for name, text, returned, place in instant.items:
        try:
            signal = interface.input(name)
            if signal.type is None and text is not None:
                raise InputError(f"pure signal {name} should have no value")
            if signal.type and text is None:
                raise wrong_value(f"signal {name}", signal.type)
            if name in given and signal.combine is None:
                raise InputError(f"single signal input more than once: {name}")
            value = interface.parse(signal.type, text or "", f"signal {name}") if signal.type else True
            given.setdefault(name, []).append(value)
            if returned or returned is not None and name in interface.launches:
                results[name] = interface.admit_results(name, returned, as_text=True)
        except InputError as error:
            raise ScriptError(place, error.message, error.detail) from None
    if broken := interface.broken_relation(given):
        raise ScriptError(instant.place, broken.message)
    return Stimulus({name: _combined(interface, name, values) for name, values in given.items()}, results)


def _combined(interface: Interface, name: str, values: list[Any]) -> Any:
    signal = interface.inputs[name]
    total = values[0]
    for value in values[1:]:
        assert signal.type and signal.combine
        if isinstance(signal.combine, Op):
            total = compute(signal.combine, signal.type, total, value)
        else:
            total = interface.host.function(signal.combine, (total, value))
    return total


def parse_script(text: str, program: Program, name: str = "<script>", host: Host | None = None) -> list[list[Stimulus]]:
    """The episodes of a script, each of which runs from reset. Raises ScriptError at the first bad command."""
    interface = Interface(program, host or PythonHost())
    episodes: list[list[Stimulus]] = [[]]
    for command in ScriptParser().commands(numbered(name, io.StringIO(text, newline=None))):
        if isinstance(command, ScriptError):
            raise command
        if isinstance(command, Reset):
            episodes.append([])
        else:
            episodes[-1].append(resolve(command, interface))
    return episodes


def read_script(path: StrPath, program: Program, host: Host | None = None) -> list[list[Stimulus]]:
    return parse_script(read_text(path), program, str(path), host)
