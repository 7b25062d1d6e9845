"""`check`, beyond the static rules. A program that cannot fail and needs no host loads nothing more."""

from __future__ import annotations

from esterel.diagnostics import Diagnostic
from esterel.ir.grc.graph import Act, Graph, in_control_order
from esterel.ir.kernel.terms import Program
from esterel.passes.grc.build import build_graph
from esterel.pipeline import prove_constructive


def check_program(program: Program, first_source: str | None) -> list[Diagnostic]:
    """Raises ProgramError, or gives warnings of run-time errors."""
    graph = build_graph(program)
    prove_constructive(graph)
    if program.needs_host and first_source:
        from esterel.simulate.native.c_host import check_header

        check_header(program, first_source)
    return runtime_warnings(program, graph)


def runtime_warnings(program: Program, graph: Graph | None = None) -> list[Diagnostic]:
    graph = graph or build_graph(program)
    if not any(any(node.action.failures()) for node in in_control_order(graph.root) if isinstance(node, Act)):
        return []
    from esterel.verify.safety import reachable_errors

    return reachable_errors(program)
