"""The two static rules that go beyond names and types: no variable is shared, and no loop is instantaneous."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

from esterel.diagnostics import Diagnostic
from esterel.elaborate.library import ErrorLog
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, CodeTable
from esterel.ir.kernel.data import Variable
from esterel.source import Place

# Sharing


class _Access(NamedTuple):
    date: int
    place: Place
    verb: str


class Sharing:
    """The rule that a variable written in one branch of a parallel appears in no other.

    Accesses are dated in the order of the text. An earlier one is concurrent with the present one if it lies in an
    earlier branch of a parallel that is still open, so one read and one write per variable are enough to remember.
    """

    def __init__(self, report: ErrorLog) -> None:
        self.report = report
        self.date = 0
        self.watchers: list[ElementSharing] = []
        self._opened: list[int] = []  # when each open parallel started
        self._branched: list[int] = []  # when its present branch did
        self._notes: list[tuple[str, ...]] = []
        self._reads: dict[Variable, _Access] = {}
        self._writes: dict[Variable, _Access] = {}

    def open(self, *notes: str) -> None:
        self.date += 1
        self._opened.append(self.date)
        self._branched.append(self.date)
        self._notes.append(notes)

    def next_branch(self) -> None:
        self.date += 1
        self._branched[-1] = self.date

    def close(self) -> None:
        del self._opened[-1], self._branched[-1], self._notes[-1]

    def read(self, variable: Variable, place: Place, element: int | None = None) -> None:
        access = _Access(self.date, place, "read")
        self._check(variable, access, self._writes.get(variable))
        earlier = self._reads.get(variable)
        if not earlier or self._separating(earlier) is None:
            self._reads[variable] = access
        for watcher in self.watchers:
            watcher.note(variable, element, access)

    def write(self, variable: Variable, place: Place, element: int | None = None) -> None:
        access = _Access(self.date, place, "written")
        self._check(variable, access, self._writes.get(variable))
        self._check(variable, access, self._reads.get(variable))
        self._writes[variable] = access
        for watcher in self.watchers:
            watcher.note(variable, element, access)

    def written_since(self, variable: Variable, date: int) -> bool:
        return variable in self._writes and self._writes[variable].date > date

    def _separating(self, earlier: _Access) -> int | None:
        """The open parallel that has this access in an earlier branch."""
        level = bisect_right(self._opened, earlier.date) - 1
        return level if level >= 0 and earlier.date < self._branched[level] else None

    def _check(self, variable: Variable, access: _Access, earlier: _Access | None) -> None:
        if earlier and (level := self._separating(earlier)) is not None:
            self.refuse(variable, access, earlier, self._notes[level])

    def refuse(self, variable: Variable, access: _Access, earlier: _Access, notes: tuple[str, ...]) -> None:
        error = Diagnostic(
            "sharing",
            f"variable `{variable.name}` is shared between parallel branches",
            access.place._replace(instance=None),
            f"{access.verb} here",
            ((earlier.place._replace(instance=None), f"and {earlier.verb} here, in another branch"),),
            (*notes, "help: branches communicate through signals"),
        )
        self.report.add(error, ("sharing", variable.place.source, variable.place.start))


class ElementSharing:
    """The same rule for one parallel, where a constant element counts as a variable of its own."""

    _ANY = -1  # stands for every access to a variable, as None does for those to all of it

    def __init__(self, sharing: Sharing) -> None:
        self.sharing = sharing
        self._notes: tuple[str, ...] = ()
        self._first: dict[tuple[Variable, int | None, str], _Access] = {}
        self._branched = 0

    def open(self, *notes: str) -> None:
        self._notes = notes
        self.sharing.watchers.append(self)

    def next_branch(self) -> None:
        self.sharing.date += 1
        self._branched = self.sharing.date

    def close(self) -> None:
        self.sharing.watchers.pop()

    def note(self, variable: Variable, element: int | None, access: _Access) -> None:
        for overlapping in (self._ANY,) if element is None else (element, None):
            for verb in ("written", "read") if access.verb == "written" else ("written",):
                earlier = self._first.get((variable, overlapping, verb))
                if earlier and earlier.date < self._branched:
                    self.sharing.refuse(variable, access, earlier, self._notes)
        for part in (element, self._ANY):
            self._first.setdefault((variable, part, access.verb), access)


# Instantaneous loops


def check_loops(root: k.Statement, report: ErrorLog) -> None:
    """The body of a loop cannot end in the instant it starts, unless control cannot reach the loop."""
    codes = CodeTable(root)
    suspects = {
        term for term in codes.first if isinstance(term, (k.Loop, k.Repeat)) and ENDED in codes.first[term.body]
    }
    pending = [root] if suspects else []
    while pending:
        term = pending.pop()
        if term in suspects and not report.is_full:
            report.add(_instantaneous(term, codes))
        pending += reversed(_reachable_children(term, codes))


def _reachable_children(term: k.Statement, codes: CodeTable) -> list[k.Statement]:
    if isinstance(term, k.Run):
        return [term.module.body]
    return [child for child in k.children(term) if child not in codes.never_started]


def _instantaneous(loop: k.Statement, codes: CodeTable) -> Diagnostic:
    word = "loop" if isinstance(loop, k.Loop) else "repeat"
    culprit = _way_through(k.children(loop)[0], codes)
    return Diagnostic(
        "loop",
        f"the body of this `{word}` can end in the instant it starts",
        loop.place,
        related=(culprit,) if culprit else (),
        notes=("help: put a `pause` or an `await` on every path through it",),
    )


def _way_through(term: k.Statement, codes: CodeTable) -> tuple[Place, str] | None:
    """A statement that looks as if it took time, and need not."""
    while isinstance(term, (k.Sequence, k.Parallel, k.DeclareSignals, k.DeclareVariables, k.Suspend, k.Run)):
        slow = [child for child in _reachable_children(term, codes) if PAUSED in codes.first[child]]
        if not slow:
            return None
        term = slow[0]
    match term:
        case k.If():
            return term.place, "one branch of this test takes no time"
        case k.Repeat():
            return term.place, "its count may be 0: write `positive repeat` if it never is"
        case k.Abort() | k.WeakAbort() if any(case.immediate for case in term.cases):
            return term.place, "an immediate delay can elapse at once"
        case k.Trap():
            return term.place, "this can be left at once"
    return None
