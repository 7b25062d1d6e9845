"""The units of all the files: which is the main module, how large it grows, and the errors found in them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, UsageError, alternatives, nearest
from esterel.source import MAX_ERRORS, MAX_NESTING, MAX_TOKENS, LibrarySource, Place
from esterel.syntax import tree as s

LISTED_NAMES = 8


class Abandoned(Exception):
    """The construct at hand cannot be translated. Whatever needs saying has been reported."""


class Mistake(Exception):
    """Raised by code that knows no places. The construct that was being translated takes the blame."""

    def __init__(self, message: str, help: str = "", kind: str = "type") -> None:
        self.message, self.help, self.kind = message, help, kind


class ErrorLog:
    """Collects the errors of one run."""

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


class Member(NamedTuple):
    file: s.File
    unit: s.Unit
    runs: list[s.Run]

    def place(self, node: s.Node) -> Place:
        return Place(self.file.source, node.start, node.end)


class UnitLibrary:
    def __init__(self, files: list[s.File]) -> None:
        self.files = files
        self.report = ErrorLog()
        self.members: dict[str, Member] = {}
        self.settings: dict[str, Member] = {}
        self.recursive: set[s.Run] = set()
        self._sizes: dict[str, int | None] = {}  # None while the module is being measured
        for file in files:
            starts = [run.start for run in file.runs]
            for unit in file.units:
                member = Member(file, unit, file.runs[bisect_left(starts, unit.start) : bisect_left(starts, unit.end)])
                if unit.keyword == "setting":
                    self.settings[unit.name.text] = member
                elif not isinstance(file.source, LibrarySource) or unit.name.text in file.source.wanted:
                    self._add(member)
        self.modules = {name: member for name, member in self.members.items() if member.unit.is_module}

    def _add(self, member: Member) -> None:
        name = member.unit.name
        first = self.members.setdefault(name.text, member)
        if first is not member:
            related = ((first.place(first.unit.name), "it was first defined here"),)
            self.report.add(Diagnostic("module", f"`{name.text}` is defined twice", member.place(name), "", related))

    def check_settings(self) -> None:
        """Each must name a constant that some unit leaves open."""
        open_names = [
            item.name.text
            for member in self.members.values()
            if self.settings
            for declaration in member.unit.declarations
            for item in declaration.items
            if isinstance(item, s.DataItem) and (declaration.generic or not item.value)
        ]
        for name in self.settings:
            if name not in open_names:
                hint = f": did you mean `{near}`?" if (near := nearest(name, open_names)) else ""
                raise UsageError(f"--set {name}: there is no generic or valueless constant of that name{hint}")

    def roots(self) -> list[Member]:
        """The modules marked `main`, or else those that no other runs."""
        given = {name: each for name, each in self.modules.items() if not isinstance(each.file.source, LibrarySource)}
        if marked := [member for member in given.values() if member.unit.keyword == "main"]:
            return marked
        used = {run.module.text for name, each in self.modules.items() for run in each.runs if run.module.text != name}
        return [member for name, member in given.items() if name not in used]

    def main(self, name: str | None) -> Member | None:
        """None comes with an error in the report."""
        if name is not None:
            if name in self.modules:
                return self.modules[name]
            near = nearest(name, self.modules)
            hint = f"did you mean `{near}`?" if near else f"the files define {_listed(list(self.modules)) or 'none'}"
            raise UsageError(f"there is no module `{name}`: {hint}")
        roots = self.roots()
        if len(roots) == 1:
            return roots[0]
        if not any(not isinstance(each.file.source, LibrarySource) for each in self.modules.values()):
            first = next(iter(self.members.values()))
            self.report.add(Diagnostic("module", "there is no module to compile", first.place(first.unit.name)))
        elif not roots:
            for member in self.modules.values():
                self.measure(member)  # finds the recursion
        elif not self._report_unknown_modules():  # a misspelt `run` leaves its module unused
            message = f"{_listed([root.unit.name.text for root in roots])} could each be the main module"
            notes = ("help: choose one with `--main NAME`",)
            self.report.add(Diagnostic("module", message, roots[-1].place(roots[-1].unit.name), notes=notes))
        return None

    def _report_unknown_modules(self) -> bool:
        runs = [(each, run) for each in self.modules.values() for run in each.runs]
        unknown = [(member, run) for member, run in runs if run.module.text not in self.modules]
        for member, run in unknown:
            self.report_unknown(run.module.text, member.place(run.module), "module")
        return bool(unknown)

    def report_unknown(self, name: str, place: Place, noun: str) -> None:
        if self.report.is_full:
            return
        if name in self.members:
            error = Diagnostic("module", f"`{name}` is not a module", place, "it can be used with `extends`")
        else:
            near = nearest(name, self.members)
            label = (
                f"did you mean `{near}`?"
                if near
                else "is its file missing from the command, or its folder from `--path`?"
            )
            error = Diagnostic("module", f"cannot find the {noun} `{name}`", place, label)
        self.report.add(error, ("unit", name))

    def measure(self, member: Member, depth: int = 0) -> int:
        """The tokens of a module once every `run` is expanded, found without expanding any."""
        name = member.unit.name.text
        if size := self._sizes.get(name):
            return size
        self._sizes[name] = None
        size = member.file.tokens_in(member.unit)
        for run in member.runs:
            callee, place = self.modules.get(run.module.text), member.place(run.module)
            if callee and self._sizes.get(run.module.text, 0) is None:
                self.recursive.add(run)
                through = "" if callee is member else f", through `{name}`"
                self.report.add(Diagnostic("module", f"module `{run.module.text}` runs itself{through}", place))
            elif callee:
                if depth >= MAX_NESTING:
                    raise self.report.stop(too_deep(place))
                size += self.measure(callee, depth + 1)
                if size > MAX_TOKENS:
                    raise self.report.stop(too_large(place))
        self._sizes[name] = size
        return size


def too_large(place: Place) -> Diagnostic:
    return Diagnostic("limit", f"once this is expanded, the program has more than {MAX_TOKENS:,} tokens", place)


def too_deep(place: Place) -> Diagnostic:
    return Diagnostic("limit", f"this is nested more than {MAX_NESTING:,} levels deep", place)


def _listed(names: list[str]) -> str:
    rest = [f"{len(names) - LISTED_NAMES} more"] if len(names) > LISTED_NAMES else []
    return alternatives([f"`{name}`" for name in names[:LISTED_NAMES]] + rest, "and")
