"""Proves a circuit sequentially equivalent to its specification, with no help from the passes but their claims.

The claims are the invariants, and the meaning of each register. They are proved by induction over the instants.
"""

from __future__ import annotations

from collections.abc import Iterator

from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Wire
from esterel.passes.sequential.effort import Effort
from esterel.passes.sequential.graph import copy_cone
from esterel.passes.sequential.prover import Prover
from esterel.passes.sequential.specification import Specification

CONFLICTS = 1_000_000
CONFLICTS_FOR_AN_INVARIANT = 10_000


class _Induction:
    """The specification's wires in the initial state, and in the state that follows any of the care set."""

    def __init__(self, specification: Specification) -> None:
        self.prover = prover = Prover(specification)
        self._fanins = specification.graph.fanins
        self._first = {0: FALSE} | {wire >> 1: value for wire, value in specification.initial_state().items()}
        self._next = {0: FALSE} | {wire >> 1: prover.specified(to) for wire, to in specification.nexts.items()}

    def at_first(self, wire: Wire) -> Wire:
        return copy_cone(self._fanins, wire, self._first, self.prover.conjoin)

    def following(self, wire: Wire) -> Wire:
        return copy_cone(self._fanins, wire, self._next, self.prover.conjoin)


def keep_inductive(specification: Specification, effort: Effort) -> None:
    """Drops invariants until the rest prove each other, so that the optimiser takes nothing on trust."""
    while True:
        proved, size = inductive_invariants(specification)
        effort.spend(15 * size)
        if proved == specification.invariants:
            return
        specification.invariants = proved if effort.left else []


def inductive_invariants(specification: Specification) -> tuple[list[Wire], int]:
    """Those that hold at first and after any instant in the care set, and the size of the proof in gates."""
    induction = _Induction(specification)
    proved = [
        invariant
        for invariant in specification.invariants
        if induction.at_first(invariant) == TRUE
        and induction.prover.can_differ(induction.following(invariant), TRUE, CONFLICTS_FOR_AN_INVARIANT) is False
    ]
    return proved, induction.prover.nodes


def find_flaw(specification: Specification, result: Circuit, meanings: list[Wire]) -> str | None:
    """The first claim that cannot be proved. `meanings` has a wire of the specification for each register."""
    induction = _Induction(specification)
    for claim, first, second in _claims(specification, result, meanings, induction):
        if induction.prover.can_differ(first, second, CONFLICTS) is not False:
            return claim
    return None


def _claims(
    specification: Specification, result: Circuit, meanings: list[Wire], induction: _Induction
) -> Iterator[tuple[str, Wire, Wire]]:
    prover, found = induction.prover, Specification(result)
    sources = zip([FALSE, *found.sources()], [FALSE, *specification.free, *meanings], strict=True)
    image = {own >> 1: prover.specified(specified) for own, specified in sources}

    def computed(wire: Wire) -> Wire:
        return copy_cone(found.graph.fanins, wire, image, prover.conjoin)

    for invariant in specification.invariants:
        yield "the initial state is among the reachable ones", induction.at_first(invariant), TRUE
        yield "no reaction leaves the reachable states", induction.following(invariant), TRUE
    for own, specified in zip(found.ports, specification.ports, strict=True):
        yield "outputs and triggers are unchanged", computed(own), prover.specified(specified)
    for (wire, initial), meaning in zip(found.initial_state().items(), meanings, strict=True):
        yield "each register starts right", initial, induction.at_first(meaning)
        yield "each register keeps its meaning", computed(found.nexts[wire]), induction.following(meaning)
