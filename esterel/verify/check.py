"""`check`, beyond the static rules. A program that cannot fail and needs no host loads nothing more."""

from __future__ import annotations

from esterel.diagnostics import Diagnostic, Undecided
from esterel.files import encode
from esterel.ir.grc.actions import Action, Require
from esterel.ir.grc.graph import Act, Graph, in_control_order
from esterel.ir.kernel.data import Apply, Literal
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import Fault, Op
from esterel.passes.grc.build import build_graph
from esterel.pipeline import check_clocks, prove_constructive


def check_program(program: Program, first_source: str | None) -> list[Diagnostic]:
    """Raises ProgramError, or gives warnings of run-time errors."""
    graph = build_graph(program)
    try:
        prove_constructive(graph)
    except Undecided as doubt:
        _try_on_the_interpreter(program, doubt)
        raise
    check_clocks(program)
    if program.needs_host and first_source:
        from esterel.simulate.native.c_host import check_header

        check_header(program, first_source)
    return runtime_warnings(program, graph)


def _try_on_the_interpreter(program: Program, doubt: Undecided) -> None:
    """It computes with real numbers, so it may confirm a deadlock that hangs on them."""
    from esterel.passes.causality.search import UnconfirmedDeadlock
    from esterel.verify.hosts import StandIn
    from esterel.verify.project import Part
    from esterel.verify.replay import Replayer

    if isinstance(doubt, UnconfirmedDeadlock):
        for run in map(Replayer([Part(program, StandIn())]).replay, doubt.scripts):
            if run.failure and run.failure.fault is Fault.CAUSALITY and run.exact == len(run.steps):
                raise doubt.confirmed(run.steps) from None


def runtime_warnings(program: Program, graph: Graph | None = None) -> list[Diagnostic]:
    """One for each run-time error that a short search shows to happen, whatever the host does."""
    nodes = in_control_order((graph or build_graph(program)).root)
    if not any(_can_fail(node.action, program) for node in nodes if isinstance(node, Act)):
        return []
    from esterel.verify.properties import reachable_errors

    return reachable_errors(program)


def _can_fail(action: Action, program: Program) -> bool:
    def is_a_literal_that_fits(e: Apply) -> bool:
        text = e.operands[0]
        return e.op is Op.FIT and isinstance(text, Literal) and len(encode(str(text.value))) <= program.string_capacity

    checked = [e for e in action.expressions() if isinstance(e, Apply) and e.failure]
    return not all(map(is_a_literal_that_fits, checked)) or any(isinstance(e, Require) for e in action.effects)
