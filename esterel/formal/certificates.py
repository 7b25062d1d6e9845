"""Checks each proof from its invariant, before it counts.

The check shares nothing with the engines but the graph as it was first built. It has a solver of its own, and it trusts
neither the cone of influence, nor that merged latches are equal, nor the facts that the text of the program suggests.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from esterel.formal.system import Lemma, Original
from esterel.logic.aig import FALSE, Aig, Literal
from esterel.logic.sat import FOR_HARD_QUERIES, Sat
from esterel.support.budget import Budget
from esterel.support.graphs import cone


class InvalidProof(Exception):
    """An engine has given an invariant that does not show what it claims."""


class ProofChecker:
    """It remembers the lemmas that it has accepted, which later proofs may then build on."""

    def __init__(self, original: Original, budget: Budget) -> None:
        self._graph = original.graph.aig
        self._problem = original.problem
        self._budget = budget
        self._accepted: list[Lemma] = []

    def check(self, lemmas: Sequence[Lemma], goals: Iterable[int], depth: int = 0) -> None:
        """Raises InvalidProof unless all of this holds:

        - each lemma holds at reset, and is kept by every instant, given those before it;
        - no run of `depth` instants reaches a goal;
        - where the lemmas hold, no goal is the first to be reached after `depth` instants.
        """
        for lemma in lemmas:
            if not any(lemma is other for other in self._accepted):
                self._accept(lemma)
        literals = [self._problem.goals[goal] for goal in goals]
        base, step = self._path(from_reset=True), self._path(from_reset=False)
        for instant in range(depth):
            base.assume(instant, self._accepted)
            base.refute([base.at(instant, literal) for literal in literals], "a goal is reached from reset")
            step.assume(instant, self._accepted)
            for literal in literals:
                step.sat.require(step.at(instant, literal) ^ 1)
        step.assume(depth, self._accepted)
        step.refute([step.at(depth, literal) for literal in literals], "the invariant does not exclude the goal")

    def _accept(self, lemma: Lemma) -> None:
        base, step = self._path(from_reset=True), self._path(from_reset=False)
        base.refute([base.lemma_at(0, lemma) ^ 1], "the invariant does not hold at reset")
        step.assume(0, [*self._accepted, lemma])
        step.refute([step.lemma_at(1, lemma) ^ 1], "the invariant is not inductive")
        self._accepted.append(lemma)

    def _path(self, from_reset: bool) -> _Path:
        return _Path(self._graph, self._problem.constraint, from_reset, self._budget)


class _Path:
    """Successive instants of the graph, copied on demand."""

    def __init__(self, graph: Aig, constraint: Literal, from_reset: bool, budget: Budget) -> None:
        self._aig = Aig()
        self.sat = Sat(self._aig, budget, FOR_HARD_QUERIES)
        self._graph = graph
        self._constraint = constraint
        self._from_reset = from_reset
        self._leaders: dict[tuple[int, Literal], Literal] = {}
        self._images: list[dict[int, Literal]] = []

    def at(self, instant: int, literal: Literal) -> Literal:
        self._images += [{0: FALSE} for _ in range(len(self._images), instant + 1)]
        graph, image = self._graph, self._images[instant]
        for node in cone([literal >> 1], graph.operands, image):
            if node in image:  # a leader has been copied meanwhile
                continue
            if graph.fanins[node]:
                image[node] = self._aig.all_of([image[part >> 1] ^ part & 1 for part in graph.fanins[node]])
            elif (instant, 2 * node) in self._leaders:
                image[node] = self.at(instant, self._leaders[instant, 2 * node])
            elif 2 * node in graph.nexts and (instant or self._from_reset):
                image[node] = self.at(instant - 1, graph.nexts[2 * node]) if instant else FALSE
            else:
                image[node] = self._aig.input()
        return image[literal >> 1] ^ literal & 1

    def lemma_at(self, instant: int, lemma: Lemma) -> Literal:
        nodes = cone([lemma.literal >> 1], lemma.aig.operands, [0])
        image = {0: FALSE} | {n: self.at(instant, lemma.origins[2 * n]) for n in nodes if not lemma.aig.fanins[n]}
        unequal = [
            self._aig.xor(self.at(instant, one), self.at(instant, other)) for one, other in lemma.leaders.items()
        ]
        return self._aig.and_(lemma.aig.copy_to(self._aig, lemma.literal, image), self._aig.any_of(unequal) ^ 1)

    def assume(self, instant: int, lemmas: Sequence[Lemma]) -> None:
        """Equal latches become one, so that two copies of a multiplier do too. It must come first in its instant."""
        self._leaders |= {(instant, latch): leader for lemma in lemmas for latch, leader in lemma.leaders.items()}
        for literal in [self.at(instant, self._constraint), *[self.lemma_at(instant, lemma) for lemma in lemmas]]:
            self.sat.require(literal)

    def refute(self, literals: list[Literal], otherwise: str) -> None:
        if self.sat.solve([self._aig.any_of(literals)]):
            raise InvalidProof(otherwise)
