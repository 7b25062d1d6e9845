"""Checks a proof about counters with a new SMT solver, which is told only the system with integers and the claim."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from esterel.formal.certificates import InvalidProof
from esterel.formal.engines.counters.automaton import CounterAutomaton, Location
from esterel.formal.engines.counters.barriers import Barrier
from esterel.formal.engines.counters.ranking import Ranking
from esterel.formal.engines.counters.regions import Affine
from esterel.formal.engines.counters.skeleton import Skeleton
from esterel.logic.aig import TRUE, Literal
from esterel.logic.smt import Smt, smt_number, smt_sum
from esterel.support.budget import Budget


class Recheck:
    """Creating it checks the invariant: the control's, a literal that `holds`, and the automaton with its barriers."""

    def __init__(
        self,
        skeleton: Skeleton,
        budget: Budget,
        holds: Literal = TRUE,
        automaton: CounterAutomaton | None = None,
        barriers: Sequence[Barrier] = (),
    ) -> None:
        self._skeleton = skeleton
        self._system = system = skeleton.system
        self._latches = automaton.latches if automaton else []
        self._smt = Smt(Budget(on_work=budget.on_work))
        self._smt.tell(system.as_smt())
        holds = skeleton.aig.and_(holds, skeleton.control)

        def invariant(following: bool) -> str:
            places = self._places(automaton, barriers, following) if automaton else ""
            name = partial(self._name, following=following)
            residues = [f"(= {name(rest)} (mod {name(whole)} {modulus}))" for rest, whole, modulus in system.residues]
            return f"(and {self._literal(holds, following)} {places} {' '.join(residues)})"

        now, later = invariant(following=False), invariant(following=True)
        reset = [f"(= n{n} {'false' if system.is_boolean(n) else smt_number(v)})" for n, v in system.initial.items()]
        self._refute(f"{' '.join(reset)} (not {now})", "the invariant does not hold at reset")
        self._smt.require(f"(and {system.text(system.constraint)} {now})")
        self._refute(f"(not {later})", "the invariant is not inductive")

    def excludes(self, goal: Literal) -> None:
        self._refute(self._system.text(goal), "the invariant does not exclude the goal")

    def ends(self, pending: Literal, ends_a_round: Literal, ranking: Ranking) -> None:
        """There are only so many states, so no rank falls for ever."""
        text = self._system.text
        falls = f"(not {text(ends_a_round)})"
        for place in reversed(range(max(map(len, ranking.values())))):
            now, later = [self._rank(ranking, place, following) for following in (False, True)]
            self._smt.tell(f"(define-fun fall{place} () Int (- {now} {later}))")
            falls = f"(or (> fall{place} 0) (and (= fall{place} 0) {falls}))"
        self._refute(f"{text(pending)} (not {falls})", "the rank does not fall")

    def _refute(self, claims: str, otherwise: str) -> None:
        with self._smt.scope():
            self._smt.require(f"(and {claims})")
            if self._smt.check():
                raise InvalidProof(otherwise)

    def _name(self, node: int, following: bool) -> str:
        return "1" if not node else self._system.following_text(node) if following else f"n{node}"

    def _sum(self, affine: Affine, following: bool) -> str:
        return smt_sum(0, [(factor, self._name(node, following)) for node, factor in affine.items()])

    def _is_at(self, location: Location, following: bool) -> str:
        names = [self._name(node, following) for node in self._latches]
        bits = [name if value else f"(not {name})" for name, value in zip(names, location.latches, strict=True)]
        return f"(and true {' '.join(bits)})"

    def _rank(self, ranking: Ranking, place: int, following: bool) -> str:
        cases = [
            f"(ite {self._is_at(location, following)} {self._sum(rank[place], following)} "
            for location, rank in ranking.items()
            if place < len(rank)
        ]
        return f"{''.join(cases)}0{')' * len(cases)}"

    def _places(self, automaton: CounterAutomaton, barriers: Sequence[Barrier], following: bool) -> str:
        places = []
        for location in automaton.locations.values():
            box, sums, zeros = location.region
            ranges = [*[({node: 1}, ends) for node, ends in box.items()], *[(dict(f), e) for f, e in sums.items()]]
            claims = [
                f"(<= {smt_number(a)} {self._sum(affine, following)} {smt_number(b)})" for affine, (a, b) in ranges
            ]
            claims += [f"(= {self._sum(zero, following)} 0)" for zero in zeros]
            claims += [f"(>= {self._sum(barrier.get(location, {}), following)} 0)" for barrier in barriers]
            places.append(f"(and {self._is_at(location, following)} {' '.join(claims)})")
        return f"(or false {' '.join(places)})"

    def _literal(self, root: Literal, following: bool) -> str:
        """Of the skeleton."""
        skeleton, prefix = self._skeleton, "gh"[following]

        def text(literal: Literal) -> str:
            if literal & 1:
                return f"(not {text(literal ^ 1)})"
            if literal in skeleton.meanings:
                form, limit = skeleton.meanings[literal]
                return f"(>= {self._sum(dict(form), following)} {smt_number(limit)})"
            if literal in skeleton.bits:
                return self._name(skeleton.bits[literal], following)
            return f"{prefix}{literal >> 1}" if literal else "false"

        gates = [(gate, " ".join(map(text, skeleton.aig.fanins[gate]))) for gate in skeleton.aig.gates_behind([root])]
        self._smt.tell("".join([f"(define-fun {prefix}{gate} () Bool (and {parts}))" for gate, parts in gates]))
        return text(root)
