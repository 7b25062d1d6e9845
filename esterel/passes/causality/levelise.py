"""From the raw circuit to the levelised one, by way of the proof that every reaction is constructive.

A circuit without a cycle needs no proof, and loads no BDD package.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.circuit.netlist import Circuit, in_dependency_order, is_cyclic
from esterel.passes.causality.cycles import Cycle, Move, cut_cycle
from esterel.passes.causality.unroll import Unrolling

if TYPE_CHECKING:
    from esterel.passes.causality.proof import Verdict

BUDGET = 100_000_000
MAX_MOVES = 2_000_000

Unproved = Literal["refuse", "monitor", "assume"]


def check_causality(raw: Circuit, budget: int = BUDGET) -> None:
    """Raises ProgramError if some reaction is not constructive, and Undecided if that hangs on data or the budget."""
    cycles = [cut_cycle(raw, component) for component in in_dependency_order(raw) if is_cyclic(raw, component)]
    if cycles and (problem := _verdict(raw, cycles, budget, schedule=False).problem):
        raise problem


def levelise(raw: Circuit, unproved: Unproved = "refuse", budget: int = BUDGET) -> Circuit:
    """The acyclic equivalent. A program that is not proved constructive is treated as `unproved` says:

    refuse:  as by `check_causality`;
    monitor: last steps report Fault.CAUSALITY in exactly the instants that are not constructive;
    assume:  the caller has a proof of its own.
    """
    components = in_dependency_order(raw)
    cycles = {component[0]: cut_cycle(raw, component) for component in components if is_cyclic(raw, component)}
    findings = {}
    if cycles:
        verdict = _verdict(raw, list(cycles.values()), budget, schedule=True)
        if verdict.problem and unproved == "refuse":
            raise verdict.problem
        findings = dict(zip(cycles, verdict.findings, strict=True))
    unrolling = Unrolling(raw)
    for index, *_ in components:
        if index not in cycles:
            unrolling.add_node(index)
            continue
        cycle = cycles[index]
        proved, moves = findings[index] if unrolling.has_known_inputs(cycle) else (False, None)
        watched = not proved and unproved == "monitor"
        unrolling.add_cycle(cycle, _every_move(raw, cycle) if moves is None else moves, watched)
    return unrolling.circuit()


def _verdict(raw: Circuit, cycles: list[Cycle], budget: int, schedule: bool) -> Verdict:
    from esterel.passes.causality.proof import prove

    return prove(raw, cycles, budget, schedule)


def _every_move(raw: Circuit, cycle: Cycle) -> list[Move]:
    if cycle.rounds * len(cycle.order) > MAX_MOVES:
        label = raw.nodes[cycle.feedback[0]].label
        assert label
        message = f"unrolling the cycle through {label.name} takes more than the limit of {MAX_MOVES:,} gates"
        raise ProgramError(Diagnostic("limit", message, label.place))
    return [Move(index) for index in cycle.order] * cycle.rounds
