"""What every pass is given: the graph, the aim, the analyses, and a way to install its result."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from esterel.ir.circuit.netlist import Circuit
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow, StateElement, Term
from esterel.ir.types import BOOLEAN, KINDS
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.liveness import ControlSpace, Liveness
from esterel.support.budget import Budget, OutOfBudget
from esterel.support.record import replace

if TYPE_CHECKING:
    from esterel.passes.datapath.mapping import MappedCost

# On BDDs, for all the passes together. A million takes up to 0.4 s, and the largest benchmark block needs 2.2 million.
WORK = {"0": 60_000_000, "1": 5_000_000, "area": 60_000_000, "speed": 60_000_000}  # -O 0 only uses it for proofs
EXPLORING_SHARE = 5  # finding the reachable states may take one part in so many
# The nodes of a circuit that is explored as a whole, or else cluster by cluster.
MOST_EXPLORED = {"0": 20_000, "1": 2500, "area": 20_000, "speed": 20_000}
MOST_CLUSTERED = {"0": 0, "1": 4000, "area": 40_000, "speed": 40_000}
# For each node of a circuit that is explored cluster by cluster: to do that, and for the passes.
WORK_FOR_CLUSTERS = 400
WORK_PER_NODE = 12_000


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


def has_words(flow: Dataflow) -> bool:
    return any(term.type != BOOLEAN for term in flow.live())


def identity(flow: Dataflow) -> tuple[object, ...]:
    """It is equal for two graphs that are the same."""
    return *flow.observed(), *[(term, flow.states[term]) for term in flow.live() if term in flow.states]


def copied(flow: Dataflow) -> Dataflow:
    """One that passes on the original leave as it is."""
    return replace(flow, states=dict(flow.states), outputs=dict(flow.outputs), values=dict(flow.values))


class PassContext:
    def __init__(self, flow: Dataflow, builder: TermBuilder, level: str, proving: bool = False) -> None:
        self.flow = flow
        self.builder = builder
        self.level = level
        self.proving = proving
        self.variant = ""  # of the pass that is running, if it is to take another way than its usual one
        self.claims: list[tuple[Bdd | None, Term, Term]] = []  # of the pass that is running
        self._control: tuple[Circuit, Sequence[Term] | Mapping[int, Term]] = flow.circuit, flow.nodes
        self._mapped: dict[tuple[object, ...], MappedCost] = {}
        self._analysed: tuple[list[object], Liveness] | None = None

    @cached_property
    def exact_space(self) -> ControlSpace | None:
        """None if the control is too large to explore as a whole."""
        if self._can_explore(MOST_EXPLORED):
            with suppress(OutOfBudget):
                work = WORK[self.level]
                space = ControlSpace(*self._control, work // EXPLORING_SHARE, is_exact=True)
                space.manager.budget.remaining += work - work // EXPLORING_SHARE
                return space
        return None

    @cached_property
    def space(self) -> ControlSpace | None:
        if self.exact_space or not self._can_explore(MOST_CLUSTERED) or not has_words(self.flow):
            return self.exact_space
        nodes = len(self.flow.circuit.nodes)
        space = ControlSpace(*self._control, WORK_FOR_CLUSTERS * nodes, is_exact=False)
        space.manager.budget.remaining = max(WORK[self.level], WORK_PER_NODE * nodes)
        return space

    def recoded(self, circuit: Circuit, terms: Mapping[int, Term]) -> None:
        """The control is now that of this circuit. Its states are explored when they are next needed."""
        self._control, self._analysed = (circuit, terms), None
        if self.space and not self.space.is_exact:
            self.exact_space = None  # it would fail again
        else:
            vars(self).pop("exact_space", None)
        del self.space

    def _can_explore(self, most_nodes: Mapping[str, int]) -> bool:
        is_wanted = self.level != "0" or self.proving
        return is_wanted and len(self.flow.circuit.nodes) <= most_nodes[self.level] and is_hardware(self.flow)

    def fork(self) -> PassContext:
        """A copy in which passes can be tried. The budget stays common."""
        other = PassContext(copied(self.flow), self.builder, self.level, self.proving)
        other._mapped = self._mapped
        other.space = self.space and self.space.copy()
        return other

    def mapped(self) -> MappedCost:
        """The cost of the graph as it is."""
        from esterel.passes.datapath.mapping import mapped_cost

        if (key := identity(self.flow)) not in self._mapped:
            self._mapped[key] = mapped_cost(self.flow)
        return self._mapped[key]

    def budget(self) -> Budget:
        return self.space.manager.budget if self.space else Budget()

    def liveness(self, watched: Collection[Term] = ()) -> Liveness:
        """Of the graph as it is. Any use of it may raise OutOfBudget, so a pass changes the graph only at its end."""
        if not self.space:
            raise OutOfBudget
        flow = self.flow
        roots: list[object] = [*flow.observed(), *flow.enables.values(), *flow.states.items()]
        roots += [held for held in watched if not self.space.is_control(held)]
        if not self._analysed or self._analysed[0] != roots:
            self._analysed = roots, Liveness(flow, self.builder, self.space, watched)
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
