"""The rule that the body of a loop cannot end in the instant it starts."""

from __future__ import annotations

from esterel.diagnostics import Diagnostic
from esterel.elaborate.library import Report
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, CodeTable, exit_code
from esterel.ir.kernel.conditions import ALWAYS, NEVER
from esterel.source import Place


def check_loops(root: k.Statement, report: Report) -> None:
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
    match term:
        case k.Sequence():
            for index, part in enumerate(term.parts):
                if not codes.can_give(part, ENDED):
                    return list(term.parts[: index + 1])
        case k.If() if term.condition is ALWAYS or term.condition is NEVER:
            return [term.then if term.condition is ALWAYS else term.otherwise]
        case k.Trap() if not codes.can_give(term.body, exit_code(term.label)):
            return [term.body]
        case k.Abort() | k.WeakAbort():
            return _reachable_cases(term, codes)
    return list(k.children(term))


def _reachable_cases(term: k.Abort | k.WeakAbort, codes: CodeTable) -> list[k.Statement]:
    found = []
    for case in term.cases:
        if case.immediate and case.condition is ALWAYS:
            found += [each.handler for each in term.cases[: term.cases.index(case) + 1] if each.immediate]
            return [term.body, *found] if isinstance(term, k.WeakAbort) else found
    resumes = PAUSED in codes.first[term.body]
    for case in term.cases:
        if case.condition is not NEVER and (resumes or case.immediate):
            found.append(case.handler)
        resumes = resumes and not (case.condition is ALWAYS and case.count is None)
    return [term.body, *found]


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
    while isinstance(term, (k.Sequence, k.Parallel, k.DeclareSignals, k.DeclareVariables, k.Suspend)):
        slow = [child for child in k.children(term) if PAUSED in codes.first[child]]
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
