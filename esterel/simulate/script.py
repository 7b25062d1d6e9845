"""The classic simulator's scripts: `A N(3);` is one instant, `!reset;` starts again, and `3 * { A; }` repeats.

Scripts, like vectors and transcripts, are read a block at a time, so that a run of any length needs little memory.
"""

from __future__ import annotations

import codecs
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeVar, cast

from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.files import StrPath, as_text, encoding_advice, read_text
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Op, compute
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import BITWISE_KINDS, Kind
from esterel.simulate.host import Host, PythonHost
from esterel.simulate.interface import InputError, Interface, wrong_value
from esterel.source import MAX_DIMENSIONS, Place, Source

STANDARD_INPUT = "-"
MAX_LINE_LENGTH = 1 << 20
MAX_REPETITIONS = 10**12  # of one `*`
MAX_REPEAT_DEPTH = 100
MAX_PARSED_INSTANTS = 2_000_000  # of a script that is held in memory
BLOCK_BYTES = 1 << 16
LONG_INPUT = 1 << 15  # bytes; a pipe holds twice as many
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


class TextFile(NamedTuple):
    """Each block holds the whole lines that have come so far, without their ends."""

    name: str
    blocks: Iterable[list[str]]


def open_text(path: str) -> TextFile:
    """Opens the file at once, and reads it on demand."""
    name = "<stdin>" if path == STANDARD_INPUT else path
    try:
        source = 0 if path == STANDARD_INPUT else path
        return TextFile(name, _blocks(name, open(source, "rb", buffering=0, closefd=source != 0)))  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None


def looks_long(path: str) -> bool:
    """Is it a large file, a pipe that already holds much, or a script with a long repetition? It consumes nothing."""
    source = 0 if path == STANDARD_INPUT else path
    with suppress(OSError, ImportError):
        status = os.stat(source)
        if stat.S_ISREG(status.st_mode) and status.st_size < LONG_INPUT:
            with open(source, "rb", buffering=0, closefd=source != 0) as file:
                start, text = file.tell(), file.read()
                file.seek(start)
            return bool(re.search(rb"[0-9]{5}\s*\*", text))
        if stat.S_ISFIFO(status.st_mode) and source == 0:
            import fcntl
            import termios

            return int.from_bytes(fcntl.ioctl(0, termios.FIONREAD, bytes(4)), sys.byteorder) >= LONG_INPUT
        return stat.S_ISREG(status.st_mode)
    return False


def _blocks(name: str, file: BinaryIO) -> Iterator[list[str]]:
    """A text file cannot be asked for only what a pipe holds, so this uses its decoder by itself."""
    with as_text(file) as text:
        characters = codecs.getincrementaldecoder(text.encoding)(text.errors or "strict")
        decoder, unfinished, data = io.IncrementalNewlineDecoder(characters, translate=True), "", b"..."
        while data:
            try:
                data = file.read(BLOCK_BYTES)
            except OSError as error:
                raise UsageError(f"cannot read {name}: {error.strerror}") from None
            lines = (unfinished + decoder.decode(data, final=not data)).split("\n")
            if len(lines[0]) > MAX_LINE_LENGTH:  # only the first can be longer than a block
                raise UsageError(f"cannot read {name}: a line is longer than {MAX_LINE_LENGTH:,} characters")
            unfinished = lines.pop() if data or not lines[-1] else ""
            yield lines


Key = TypeVar("Key", bound=Sized)
Value = TypeVar("Value")


class Memo(dict[Key, Value]):
    """Remembers what a function gave, as long runs repeat themselves. A hit runs no Python at all."""

    MAX_WEIGHT = 4_000_000  # the lengths of the keys, and 50 more for each: some tens of megabytes

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute
        self._weight = 0

    def __missing__(self, key: Key) -> Value:
        self._weight += len(key) + 50
        if self._weight > self.MAX_WEIGHT:
            self.clear()
            self._weight = 0
        value = self[key] = self._compute(key)
        return value


class NotPlain(Exception):
    """A line must be read in full, and may well be wrong."""


Converter = Callable[[str, str | None], object]  # from the name and the text of an input to its value, or NotPlain


def unquote(word: str) -> str:
    return word[1:-1].replace('""', '"') if word.startswith('"') else word


_NUMBER = r"-?(?:0[xX][0-9a-fA-F]++|0[bB][01]++|[0-9]++(?:\.[0-9]*+)?+(?:[eE][-+]?[0-9]++)?+)"
_NAME = r"[A-Za-z_]\w*+(?:\[[0-9]++\]|\.[A-Za-z]\w*+)*+"
_PARTS = r"\{(?:[-+\w.,:\ \t]++|" * MAX_DIMENSIONS + "(?!)" + r")++\}" * MAX_DIMENSIONS  # a structure or an array
_VALUE = f"{_NUMBER}|{_NAME}|{QUOTED}"
_TOKEN = (  # compiling it takes milliseconds, which a script of plain lines is spared
    rf"""(?xa)[ \t\f\v]++ | %.*
    | (?P<string>{QUOTED}|(?<!\*)(?<!\*\ ){_PARTS})
    | (?P<number>{_NUMBER}(?![\w.]))
    | (?P<name>{_NAME})
    | (?P<mark>[;,()=!*{{}}]|\.(?![\w.]))
    | (?P<stray>-?[0-9.][\w.]*+|.)"""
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


class Repetition(NamedTuple):
    times: int
    body: list[Instant | Reset | Repetition]
    place: Place

    def written(self) -> Iterator[Instant | Reset]:
        return chain.from_iterable(part.written() if isinstance(part, Repetition) else [part] for part in self.body)

    def played(self) -> Iterator[Instant | Reset]:
        parts = chain.from_iterable(repeat(self.body, self.times))
        if not any(isinstance(part, Repetition) for part in self.body):
            return cast(Iterator[Instant | Reset], parts)
        return chain.from_iterable(part.played() if isinstance(part, Repetition) else [part] for part in parts)


class _Token(NamedTuple):
    kind: str  # a group of _TOKEN; a mark is its own kind
    text: str
    place: Place


class CommandReader(Protocol):
    """Reads a script or vectors. Most lines of a long file are *plain*: they hold whole instants in the simplest
    spelling, and mean the same each time. Those can be read without their places, and far more quickly."""

    has_ended: bool

    @property
    def layout(self) -> object:
        """What the meaning of a plain line depends on. None if the next line cannot be taken for plain."""

    def read_plain(self, text: str) -> list[dict[str, object]]:
        """The inputs of each instant. Raises NotPlain. It changes nothing."""

    def read(self, line: Line) -> Iterator[Command | Repetition]: ...

    def finish(self) -> Iterator[Command]:
        """At the end of the file."""


_PLAIN_ITEM = re.compile(rf"(?P<name>[\w\[\].]+)(?:\((?P<bracketed>{_VALUE})\)|=(?P<equated>{_VALUE}))?", re.ASCII)


class ScriptParser:
    """Gives each command as soon as its `;` has been read, or the last `}` around it."""

    def __init__(self, convert: Converter = lambda name, text: text) -> None:
        self.has_ended = False
        self._tokens: list[_Token] = []
        self._next = 0
        self._repetitions: list[Repetition] = []  # those that are open
        self._problem: ScriptError | None = None  # the first within them
        self._convert = convert
        self._plain_items = Memo(self._plain_item)

    @property
    def within_command(self) -> bool:
        return bool(self._tokens or self._repetitions)

    @property
    def layout(self) -> object:
        return None if self._tokens or self._repetitions else True

    def read_plain(self, text: str) -> list[dict[str, object]]:
        *commands, rest = (text if '"' in text else text.partition("%")[0]).split(";")
        if rest.strip(" ") or not (text.isascii() and text.isprintable()):
            raise NotPlain
        instants = []
        for command in commands:
            words = [word.strip() for word in command.split(",")] if "," in command else command.split()
            instants.append(inputs := dict(map(self._plain_items.__getitem__, words)))
            if len(inputs) < len(words):
                raise NotPlain
        return instants

    def _plain_item(self, word: str) -> tuple[str, object]:
        if not (item := _PLAIN_ITEM.fullmatch(word)):
            raise NotPlain
        name, text = item["name"], item["bracketed"] or item["equated"]
        return name, self._convert(name, text and unquote(text))

    def commands(self, lines: Iterable[Line]) -> Iterator[Command]:
        """With each repetition played out."""
        for line in lines:
            for command in self.read(line):
                yield from command.played() if isinstance(command, Repetition) else [command]
            if self.has_ended:
                return
        yield from self.finish()

    def read(self, line: Line) -> Iterator[Command | Repetition]:
        for match in re.finditer(_TOKEN, line.text):
            if not (kind := match.lastgroup):
                continue
            if match[0] == "." and not self.within_command:
                self.has_ended = True
                return
            token = _Token(match[0] if kind == "mark" else kind, match[0], Place(line, *match.span()))
            if token.kind == "{":
                self._open_repetition(token)
            elif token.kind == "}" and self._repetitions:
                yield from self._close_repetition(token)
            else:
                self._tokens.append(token)
                if token.kind == ";":
                    yield from self._deliver(self._finish())

    def finish(self) -> Iterator[Command]:
        if self._repetitions:
            yield ScriptError(self._repetitions[0].place, "syntax error: this repetition has no `}`")
        elif self._tokens:
            yield ScriptError(self._tokens[-1].place, "syntax error: the last command has no `;`")

    def _open_repetition(self, brace: _Token) -> None:
        tokens, self._tokens = [*self._tokens, brace], []
        count, place = tokens[0].text, tokens[0].place
        is_right = [token.kind for token in tokens] == ["number", "*", "{"] and count.isdigit() and len(count) < 20
        if not is_right or int(count) > MAX_REPETITIONS:
            detail = f"write a count up to {MAX_REPETITIONS:,}, as in `3 * {{ A; }}`"
            self._problem = self._problem or ScriptError(place, "syntax error", detail)
        elif len(self._repetitions) >= MAX_REPEAT_DEPTH:
            self._problem = self._problem or ScriptError(place, "syntax error", "repetitions are nested too deeply")
        self._repetitions.append(Repetition(int(count) if is_right else 0, [], place))

    def _close_repetition(self, brace: _Token) -> Iterator[Command | Repetition]:
        if self._tokens:
            self._problem, self._tokens = self._problem or ScriptError(brace.place, "syntax error", "expected `;`"), []
        repetition = self._repetitions.pop()
        if self._problem and not self._repetitions:  # the whole of it is skipped
            problem, self._problem = self._problem, None
            yield problem
        elif repetition.times and repetition.body:
            yield from self._deliver(repetition)

    def _deliver(self, part: Command | Repetition) -> Iterator[Command | Repetition]:
        if not self._repetitions:
            yield part
        elif isinstance(part, ScriptError):
            self._problem = self._problem or part
        else:
            self._repetitions[-1].body.append(part)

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


def plain_value(interface: Interface, name: str, text: str | None) -> object:
    """A Converter. What involves the host or a task is not plain, since it may differ each time."""
    signal = interface.inputs.get(name)
    if signal is None or name in interface.launches or (signal.type is None) != (text is None):
        raise NotPlain
    if signal.type is None or text is None:
        return True
    is_small_number = text.isdigit() and len(text) < 20 and signal.type.kind in BITWISE_KINDS
    if is_small_number and signal.type.low <= int(text) <= signal.type.high:
        return int(text)  # by far the commonest
    if signal.type.kind is Kind.ABSTRACT:
        raise NotPlain
    try:
        return interface.parse(signal.type, text, "")
    except InputError:
        raise NotPlain from None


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
    for count, command in enumerate(ScriptParser().commands(numbered(name, io.StringIO(text, newline=None)))):
        if isinstance(command, ScriptError):
            raise command
        if count == MAX_PARSED_INSTANTS:
            raise ScriptError(command.place, f"here a script may have at most {MAX_PARSED_INSTANTS:,} commands")
        if isinstance(command, Reset):
            episodes.append([])
        else:
            episodes[-1].append(resolve(command, interface))
    return episodes


def read_script(path: StrPath, program: Program, host: Host | None = None) -> list[list[Stimulus]]:
    return parse_script(read_text(path), program, str(path), host)
