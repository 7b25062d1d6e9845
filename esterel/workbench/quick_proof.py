"""The proof of constructiveness, for tools in which somebody is waiting."""

from __future__ import annotations

from esterel.diagnostics import ProgramError
from esterel.ir.kernel.terms import Program, statements
from esterel.passes.causality.deadlock import NotConstructive
from esterel.passes.grc.build import build_graph
from esterel.pipeline import prove_constructive

BUDGET = 2_000_000
MAX_STATEMENTS = 10_000


def find_deadlock(program: Program) -> NotConstructive | None:
    """A causality error that is certain and quickly found. None proves nothing."""
    if sum(1 for _ in statements(program.body)) > MAX_STATEMENTS:
        return None
    try:
        prove_constructive(build_graph(program), BUDGET)
    except ProgramError as error:
        return error if isinstance(error, NotConstructive) else None
    return None
