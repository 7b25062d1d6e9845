"""Errors and warnings as data, and their rendering for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from esterel.source import Place

SHOWN_WIDTH = 120
SHOWN_INSTANCES = 8
SHOWN_AT_EACH_END = 8  # of a long list of related places, such as a cycle through hundreds of threads

# The kinds of warning. `not-equal`, `switch` and `type` come with every command, and the others only with `check`.
WARNINGS = (
    *("decided-comparison", "indentation", "input-emitted", "never-emitted", "not-equal"),
    *("runtime", "switch", "type", "unbound-constant", "unused"),
)


class Diagnostic(NamedTuple):
    kind: str
    message: str
    place: Place
    label: str = ""
    related: tuple[tuple[Place, str], ...] = ()
    notes: tuple[str, ...] = ()  # each opens with "note: " or "help: "
    severity: str = "error"

    def __str__(self) -> str:
        lines = [f"{self.place}: {self.severity}[{self.kind}]: {self.message}", *_excerpt(self.place, self.label)]
        first, last = self.related[:SHOWN_AT_EACH_END], self.related[-SHOWN_AT_EACH_END:]
        if (hidden := len(self.related) - len(first) - len(last)) > 1:
            lines += [*_related_lines(first), f"... {hidden} more places ...", *_related_lines(last)]
        else:
            lines += _related_lines(self.related)
        lines += ["      = " + note.replace("\n", "\n        ") for note in self.notes]
        return "\n".join(lines)


def _related_lines(related: Iterable[tuple[Place, str]]) -> list[str]:
    return [line for place, label in related for line in (f"{place}: note: {label}", *_excerpt(place, ""))]


def _excerpt(place: Place, label: str) -> list[str]:
    number, column = place.source.position(place.start)
    text = place.source.line(number)
    skipped = max(0, column - SHOWN_WIDTH + 20)
    text, column = text[skipped : skipped + SHOWN_WIDTH], column - skipped
    before = _printable(text[: column - 1])
    marked = _printable(text[column - 1 : column - 1 + place.end - place.start])
    lines = [
        f"{number:>5} | {_printable(text)}",
        f"      | {' ' * len(before)}{'^' * max(1, len(marked))} {label}".rstrip(),
    ]
    chain = list(place.instances())[:SHOWN_INSTANCES]
    return lines + [f"      = in module {instance.module}, run at {instance.place}" for instance in chain]


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text.replace("\t", "    "))


class EsterelError(Exception):
    """Anything that is reported to the user. `status` is the command's exit status."""

    status = 1


class UsageError(EsterelError):
    """Bad arguments, an unreadable file or a missing tool."""

    status = 2


class ProgramError(EsterelError):
    """Something is wrong at known places of the program."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class Undecided(ProgramError):
    """A question about the program was not settled within its budget."""

    status = 3


# Wording that several kinds of error share.

MAX_SPELLING = 64  # comparing longer names takes time and helps nobody
MAX_CANDIDATES = 2000


def alternatives(words: Sequence[str], conjunction: str = "or") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` most likely misspells."""
    from difflib import get_close_matches  # only errors need it

    spellings = {
        candidate.lower(): candidate
        for candidate in list(candidates)[-MAX_CANDIDATES:]
        if len(candidate) <= MAX_SPELLING
    }
    matches = get_close_matches(word.lower(), spellings, n=1, cutoff=0.66)
    return spellings[matches[0]] if matches else None
