"""What every pass is given: the graph, the aim, the analyses, and a way to install its result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow, StateElement, Term
from esterel.ir.types import KINDS
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.liveness import ControlSpace, Liveness
from esterel.support.budget import OutOfBudget

# On BDDs, for all the passes together. A million takes up to 0.4 s, and the largest benchmark block needs 2.2 million.
WORK = {"0": 0, "1": 5_000_000, "area": 60_000_000, "speed": 60_000_000}
EXPLORING_SHARE = 5  # finding the reachable states may take one part in so many
MOST_NODES = {"0": 0, "1": 2500, "area": 20_000, "speed": 20_000}  # of a circuit whose states are explored


class Claim(NamedTuple):
    """What a pass says of the state that it leaves, so that it can be proved by induction.

    As any reachable instant begins, if `when` holds of the old state, then `old` over the old state equals `new` over
    the new one. Without a word from the pass, a register that is in both graphs is the same in both while it is live.
    """

    when: Term
    old: Term
    new: Term


def is_hardware(flow: Dataflow) -> bool:
    return all(KINDS[(term.type.element or term.type).kind].hardware for term in flow.live())


class PassContext:
    def __init__(self, flow: Dataflow, builder: TermBuilder, level: str, proving: bool = False) -> None:
        self.flow = flow
        self.builder = builder
        self.level = level
        self.proving = proving
        self.claims: list[tuple[Bdd | None, Term, Term]] = []  # of the pass that is running
        self._analysed: tuple[list[object], Liveness] | None = None

    @cached_property
    def space(self) -> ControlSpace | None:
        """None if the control is too large to explore, or the data are not for hardware."""
        if len(self.flow.circuit.nodes) <= MOST_NODES[
            "area" if self.proving and self.level == "0" else self.level
        ] and is_hardware(self.flow):
            with suppress(OutOfBudget):
                work = WORK[self.level] or WORK["area"]
                space = ControlSpace(self.flow, work // EXPLORING_SHARE)
                space.manager.budget.remaining += work - work // EXPLORING_SHARE
                return space
        return None

    def liveness(self) -> Liveness:
        """Of the graph as it is. Any use of it may raise OutOfBudget, so a pass changes the graph only at its end."""
        if not self.space:
            raise OutOfBudget
        flow = self.flow
        roots: list[object] = [*flow.observed(), *flow.enables.values(), *flow.states.items()]
        if not self._analysed or self._analysed[0] != roots:
            self._analysed = roots, Liveness(flow, self.builder, self.space)
        return self._analysed[1]

    def transform(self, rule: Callable[[Term, dict[Term, Term]], Term | None]) -> dict[Term, Term]:
        """The image of each live term, operands first: what the rule makes of it, or else the same operation."""
        images: dict[Term, Term] = {}
        for term in self.flow.live():
            images[term] = rule(term, images) or self.builder.rebuilt(
                term, tuple(map(images.__getitem__, term.operands))
            )
        return images

    def install(self, images: Mapping[Term, Term], states: Mapping[Term, StateElement] = {}) -> None:
        """Makes the graph that of the images. `states` are those that are new, or that differ from their images."""
        self.flow.replace_terms(images)
        self.flow.states |= states

    def claim(self, when: Bdd | None, old: Term, new: Term) -> None:
        """In these control states, or with None in all."""
        self.claims.append((when, old, new))

    def recodes(self, held: Term, old: Term, new: Term) -> None:
        """Claims what a register has become, in the states where it is live."""
        self.claim(self.liveness().live[held], old, new)
