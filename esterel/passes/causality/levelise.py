"""From the raw circuit to the levelised one, by way of the proof that every reaction is constructive.

A circuit without a cycle needs no proof, and loads no solver.
"""

from __future__ import annotations

from typing import Literal

from esterel.diagnostics import ProgramError, Undecided
from esterel.ir.circuit.netlist import Circuit, in_dependency_order
from esterel.passes.causality.cycles import Cycle, Finding, find_cycles
from esterel.passes.causality.unroll import unroll

BUDGET = 100_000_000  # for the proof on the control, in units of about one BDD node
# The proof on the control and the search with data take turns, so that neither holds up an easy answer of the other.
# Each round has a share of the budget for the control alone, and one for the control with its counters.
ROUNDS = ((1 / 4, 1 / 32), (1 / 4, 1 / 16), (1 / 2, 1 / 4))

Unproved = Literal["refuse", "monitor", "assume"]


def check_causality(raw: Circuit, budget: int = BUDGET, follow_data: bool = True) -> None:
    """Raises ProgramError if some reaction is not constructive, and Undecided if that cannot be settled."""
    if cycles := find_cycles(raw, in_dependency_order(raw)):
        _, problem = _prove(raw, cycles, "refuse", budget, follow_data, schedule=False)
        if problem:
            raise problem


def levelise(raw: Circuit, unproved: Unproved = "refuse", budget: int = BUDGET) -> Circuit:
    """The acyclic equivalent. A program whose control is not proved constructive is treated as `unproved` says:

    refuse:  as by `check_causality`;
    monitor: last steps report Fault.CAUSALITY in exactly the instants that are not constructive;
    assume:  the caller has a proof of its own.
    """
    components = in_dependency_order(raw)
    cycles = find_cycles(raw, components)
    findings: list[Finding] = []
    if cycles:
        findings, problem = _prove(raw, cycles, unproved, budget, unproved == "refuse", schedule=True)
        if problem and unproved == "refuse":
            raise problem
    return unroll(raw, components, findings, unproved == "monitor")


def _prove(
    raw: Circuit, cycles: list[Cycle], unproved: Unproved, budget: int, follow_data: bool, schedule: bool
) -> tuple[list[Finding], ProgramError | None]:
    """The problem is not raised here, where its traceback would keep the BDDs alive."""
    from esterel.passes.causality.proof import ControlProof
    from esterel.support.progress import BackgroundProgress

    proof = ControlProof(raw, cycles, budget)
    problem: ProgramError | None = None
    search = None
    with BackgroundProgress("proving causality", lambda: str(proof.suspicion())) as progress:
        progress.show("evaluating the cycles")
        proof.evaluate_cycles()
        for number, (share, counters_share) in enumerate(ROUNDS):
            progress.show("exploring the states of the control")
            problem = proof.advance(share, counters_share if unproved == "refuse" or number == 0 else 0)
            if isinstance(problem, Undecided) and follow_data and raw.graph:  # stored text has no program to search
                from esterel.passes.causality.search import DataSearch

                search = search or DataSearch(raw.program, progress)
                problem = search.advance(number, problem)
            if not isinstance(problem, Undecided) or search and search.is_over:
                break
        is_refused = problem and unproved == "refuse"
        return proof.findings() if schedule and not is_refused else [], problem
