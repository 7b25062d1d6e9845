"""Scripts, vectors and transcripts are read line by line, so that a run of any length needs little memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TextIO

from esterel.diagnostics import UsageError
from esterel.files import as_text
from esterel.source import Source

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
