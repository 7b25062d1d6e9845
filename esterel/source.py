"""Source files, the places in them that every stage remembers, and the sizes past which a program is refused."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple


class Source:
    """A file's text. Bytes that are not UTF-8 are kept as surrogate escapes."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.parsed_ahead: object = None  # its tree, from the search for units until the elaborator takes it

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self._line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None].rstrip("\r")


class LibrarySource(Source):
    """A file that was found on the search path. Only the units in `wanted` are part of the program."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(name, text)
        self.wanted: set[str] = set()


class Setting(Source):
    """`NAME=VALUE`, from the command line: the value of a constant that the files leave open."""

    def __init__(self, text: str) -> None:
        super().__init__("--set", text)


class Instance:
    """One expansion of `run`. The main module is no instance: None stands for it.

    `label` is what the `run` calls it, by default the module's name. `name` also tells it from its siblings, whatever
    lines they are on: three of one label are `M`, `M_2` and `M_3`, in the order of the text.
    """

    __slots__ = ("label", "module", "name", "place")

    def __init__(self, module: str, label: str, place: Place, name: str = "") -> None:
        self.module = module
        self.label = label
        self.place = place
        self.name = name or label

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.place.path, self.name)


class Place(NamedTuple):
    """A stretch of source text and, once modules are linked, the instance that it is part of."""

    source: Source
    start: int
    end: int
    instance: Instance | None = None

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    def instances(self) -> Iterator[Instance]:
        """The chain of `run` statements that brought this text in, innermost first."""
        instance = self.instance
        while instance:
            yield instance
            instance = instance.place.instance

    @property
    def path(self) -> tuple[str, ...]:
        """The names of those instances, outermost first. No two instances of a program have the same path."""
        return tuple([instance.name for instance in self.instances()][::-1])

    def __str__(self) -> str:
        line, column = self.source.position(self.start)
        return f"{self.source.name}:{line}:{column}"


# The sizes past which a program is refused. docs/limits.md states them.

MAX_SOURCE_CHARACTERS = 16 << 20
MAX_TOKENS = 2_000_000  # of a file, and of the program once `run` and `dopar` are expanded
MAX_NESTING = 20_000  # of statements and expressions together
MAX_NUMBER_BITS = 1024  # of a number that is known at compile time
MAX_VECTOR_BITS = 1024
MAX_STRUCT_BITS = 8192  # its value is one number, which Python must be able to print
MAX_CODE = 1 << 31  # of an enumeration, so that C can name it
MAX_DIMENSIONS = 8
MAX_ARRAY_ELEMENTS = 1 << 24
MAX_SIGNAL_ELEMENTS = 1 << 16
MAX_COMPARED_STATUSES = 8  # under `xor`, `=` and the like, each of which doubles the test
MAX_ERRORS = 20  # reported by one run
