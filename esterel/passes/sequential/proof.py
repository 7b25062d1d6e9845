"""Proofs by SAT: that two wires agree in the care set, that invariants are inductive, and that a pass was right."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.ir.circuit.netlist import FALSE, TRUE, Circuit, Wire, selection_groups, thread_activities
from esterel.logic.aig import Aig
from esterel.logic.sat import Sat
from esterel.passes.sequential.specification import Specification
from esterel.support.budget import Budget

CONFLICTS = 1_000_000  # for a claim about a whole pass, which the user asked to have proved
CONFLICTS_FOR_AN_INVARIANT = 10_000
WORK_PER_NODE = 15  # of an induction


class Prover:
    """Compares wires of its own `graph`, in which the specification's sources are confined to the care set."""

    def __init__(self, specification: Specification) -> None:
        self._specified = specification.graph
        self._sources = specification.sources()
        self.graph = Aig()
        self._image = {0: FALSE} | {wire >> 1: self.graph.input() for wire in self._sources}
        self._sat = Sat(self.graph)
        self._encoded = 1
        for fact in [*specification.assumptions, *specification.invariants]:
            wire = self.specified(fact)
            self._encode_new_nodes()
            self._sat.require(wire)

    @property
    def nodes(self) -> int:
        return len(self.graph.fanins)

    def specified(self, wire: Wire) -> Wire:
        """The prover's wire for one of the specification."""
        return self._specified.copy_to(self.graph, wire, self._image)

    def can_differ(self, first: Wire, second: Wire, conflicts: int) -> bool | None:
        """None if that is not settled within so many conflicts. After True, `witness` shows how."""
        if first == second:
            return False
        self._encode_new_nodes()
        answer = self._sat.solve_within([first, second ^ 1], conflicts)
        return self._sat.solve_within([first ^ 1, second], conflicts) if answer is False else answer

    def witness(self) -> dict[Wire, bool]:
        """The specification's sources in the last solution."""
        values = self._sat.values([self._image[wire >> 1] for wire in self._sources])
        return dict(zip(self._sources, values, strict=True))

    def _encode_new_nodes(self) -> None:
        self._sat.encode(range(2 * self._encoded, 2 * self.nodes, 2))
        self._encoded = self.nodes


class _Induction:
    """The specification's wires in the initial state, and in the state that follows any of the care set."""

    def __init__(self, specification: Specification) -> None:
        self.prover = prover = Prover(specification)
        self._graph = specification.graph
        self._first = {0: FALSE} | {wire >> 1: value for wire, value in specification.initial_state().items()}
        self._next = {0: FALSE} | {wire >> 1: prover.specified(to) for wire, to in specification.nexts.items()}

    def at_first(self, wire: Wire) -> Wire:
        return self._graph.copy_to(self.prover.graph, wire, self._first)

    def following(self, wire: Wire) -> Wire:
        return self._graph.copy_to(self.prover.graph, wire, self._next)


def keep_inductive(specification: Specification, budget: Budget) -> None:
    """Drops invariants until the rest prove each other, so that the optimiser takes nothing on trust."""
    while True:
        proved, size = inductive_invariants(specification)
        budget.charge(WORK_PER_NODE * size)
        if proved == specification.invariants:
            return
        specification.invariants = proved if budget.left else []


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
    """The first claim that cannot be proved, if `result` is not shown sequentially equivalent to the specification.

    The passes give no help but their claims: the invariants, and for each register its meaning, a wire of the
    specification. Those are proved by induction over the instants.
    """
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
        return found.graph.copy_to(prover.graph, wire, image)

    for invariant in specification.invariants:
        yield "the initial state is among the reachable ones", induction.at_first(invariant), TRUE
        yield "no reaction leaves the reachable states", induction.following(invariant), TRUE
    for own, specified in zip(found.ports, specification.ports, strict=True):
        yield "outputs and triggers are unchanged", computed(own), prover.specified(specified)
    for (wire, initial), meaning in zip(found.initial_state().items(), meanings, strict=True):
        yield "each register starts right", initial, induction.at_first(meaning)
        yield "each register keeps its meaning", computed(found.nexts[wire]), induction.following(meaning)


def exclusions(specification: Specification) -> list[Wire]:
    """What the syntax says for free: for each thread, a wire which says that it rests in one place at most."""
    graph = specification.graph
    exclusive, _ = thread_activities(selection_groups(specification.circuit), lambda wire: wire, graph.disjoin)
    return [graph.at_most_one(parts) for parts in exclusive]


def structure_is_inductive(circuit: Circuit) -> bool:
    """Can all the exclusions be proved together?"""
    specification = Specification(circuit)
    specification.assume_relations()
    specification.invariants = exclusions(specification)
    return inductive_invariants(specification)[0] == specification.invariants
