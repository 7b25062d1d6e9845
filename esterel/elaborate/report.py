"""Collects the diagnostics of one run."""

from __future__ import annotations

from collections.abc import Hashable

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.syntax.limits import MAX_ERRORS


class Abandoned(Exception):
    """The construct at hand cannot be translated. Whatever needs saying has been reported."""


class Mistake(Exception):
    """Raised by code that knows no places. The construct that was being translated takes the blame."""

    def __init__(self, message: str, help: str = "", kind: str = "type") -> None:
        self.message, self.help, self.kind = message, help, kind


class Report:
    def __init__(self) -> None:
        self.errors: dict[Hashable, Diagnostic] = {}

    def add(self, error: Diagnostic, cause: Hashable = None) -> None:
        """Keeps one error per cause, which by default is the place: a module may be run many times."""
        self.errors.setdefault(cause or (error.place.source, error.place.start), error)

    def stop(self, error: Diagnostic) -> ProgramError:
        self.add(error)
        return ProgramError(*self.sorted())

    @property
    def is_full(self) -> bool:
        return len(self.errors) >= MAX_ERRORS

    def sorted(self) -> list[Diagnostic]:
        errors = list(self.errors.values())[:MAX_ERRORS]
        return sorted(errors, key=lambda error: (error.place.source.name, error.place.start))

    def check(self) -> None:
        if self.errors:
            raise ProgramError(*self.sorted())
