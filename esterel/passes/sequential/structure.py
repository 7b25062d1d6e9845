"""What the syntax says for free about the reachable states."""

from __future__ import annotations

from esterel.ir.circuit.netlist import Circuit, Group, Wire, selection_groups
from esterel.passes.sequential.graph import disjoin
from esterel.passes.sequential.proof import inductive_invariants
from esterel.passes.sequential.specification import Specification, at_most_one


def exclusions(specification: Specification) -> list[Wire]:
    """For each thread, a wire which says that it rests in one place at most."""
    found: list[Wire] = []
    _activity(specification, selection_groups(specification.circuit), found)
    return found


def is_inductive(circuit: Circuit) -> bool:
    """Can all the exclusions be proved together?"""
    specification = Specification(circuit)
    specification.assume_relations()
    specification.invariants = exclusions(specification)
    return inductive_invariants(specification)[0] == specification.invariants


def _activity(specification: Specification, part: Group | Wire, found: list[Wire]) -> Wire:
    if not isinstance(part, Group):
        return part
    conjoin = specification.graph.conjoin
    parts = [_activity(specification, inner, found) for inner in part.parts]
    if part.exclusive and len(parts) > 1:
        found.append(at_most_one(conjoin, parts))
    return disjoin(conjoin, parts)
