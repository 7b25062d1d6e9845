"""A system with integers as Boolean logic over *atoms*, each of which says that a sum of its sources reaches a limit.

Choices are moved out of the sums, so each integer is one of a few linear functions, with a condition for each. A SAT
solver can then list what an instant may do, many times faster than one that knows arithmetic.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, product

from esterel.formal.engines.counters.regions import Affine, Form, Range, combined, form_of, range_over
from esterel.formal.engines.invariants import Candidates
from esterel.formal.integers import IntegerSystem, NodeKind, pairs
from esterel.formal.system import Problem, System
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.support.budget import Budget

MAX_CASES = 64  # an integer that has more is taken for an input
INVARIANTS_WORK = 1_000_000
MAX_EXCLUSIVE_LATCHES = 300

Cases = list[tuple[Affine, Literal]]


class Skeleton:
    def __init__(self, system: IntegerSystem, budget: Budget) -> None:
        self.system = system
        self.aig = aig = Aig()
        self.ranges: dict[int, Range] = {}  # of the integers that the sums read
        self.atoms: dict[Form, dict[int, Literal]] = defaultdict(dict)  # by the limit
        self.meanings: dict[Literal, tuple[Form, int]] = {}  # of the atoms
        self.bits: dict[Literal, int] = {}  # the node of each Boolean input and latch
        self.cases: dict[int, Cases] = {}
        self._images = {0: FALSE}
        for node, (kind, parts, _, _) in enumerate(system.nodes):
            if kind is NodeKind.BIT:
                self._images[node] = aig.latch() if node in system.nexts else aig.input()
                self.bits[self._images[node]] = node
            elif kind is NodeKind.AND:
                self._images[node] = aig.and_(*map(self.literal, parts))
            elif kind is NodeKind.NOT_NEGATIVE:
                self._images[node] = self.not_negative(self.cases[parts[0]])
            elif kind is not NodeKind.FALSE:
                self.cases[node] = self._cases_of(node)
                budget.spend(10 * len(self.cases[node]))
        for latch in list(aig.nexts):
            aig.connect(latch, self.literal(system.nexts[self.bits[latch]]))
        self.constraint = self.literal(system.constraint)
        self.control = self._control_invariant(budget)

    def literal(self, literal: Literal) -> Literal:
        """From the system's."""
        return self._images[literal >> 1] ^ literal & 1

    def holds(self, source: Literal, values: Sequence[int]) -> bool:
        """Of a bit or an atom, given the values of the system's nodes."""
        form, limit = self.meanings.get(source & ~1) or (((self.bits[source & ~1], 1),), 1)
        return (sum([factor * values[node] for node, factor in form]) >= limit) != source & 1

    def following(self, source: Literal) -> Literal | None:
        """What a latch or an atom is in the next instant, unless it reads an input."""
        if source & ~1 in self.bits:
            return self.aig.nexts[source & ~1] ^ source & 1
        (form, limit), nexts = self.meanings[source & ~1], self.system.nexts
        if any(node not in nexts for node, _ in form):
            return None
        later = self.sum(-limit, [(factor, self.cases[nexts[node]]) for node, factor in form])
        return self.not_negative(later) ^ source & 1

    def order_of_atoms(self) -> list[Literal]:
        """A sum that reaches a limit reaches the lower ones."""
        steps = [(atoms[a], atoms[b]) for atoms in self.atoms.values() for a, b in pairwise(sorted(atoms))]
        return [self.aig.or_(lower, higher ^ 1) for lower, higher in steps]

    def choice(self, condition: Literal, yes: Cases, no: Cases) -> Cases:
        arms = (condition, yes), (condition ^ 1, no)
        return self._merged([(value, self.aig.and_(taken, when)) for taken, arm in arms for value, when in arm])

    def sum(self, constant: int, terms: Iterable[tuple[int, Cases]]) -> Cases:
        total: Cases = [({0: constant} if constant else {}, TRUE)]
        for factor, term in terms:
            both = product(total, term)
            total = self._merged([(combined((1, a), (factor, b)), self.aig.and_(x, y)) for (a, x), (b, y) in both])
        return total

    def not_negative(self, number: Cases) -> Literal:
        return self.aig.any_of([self.aig.and_(when, self._atom(value)) for value, when in number])

    def _merged(self, cases: Cases) -> Cases:
        merged: dict[Form, Literal] = {}
        for value, when in cases:
            key = tuple(sorted(value.items()))
            merged[key] = self.aig.or_(merged.get(key, FALSE), when)
        return [(dict(value), when) for value, when in merged.items() if when != FALSE]

    def _cases_of(self, node: int) -> Cases:
        kind, parts, low, high = self.system.nodes[node]
        cases: Cases = []
        if kind is NodeKind.CHOICE:
            cases = self.choice(self.literal(parts[0]), self.cases[parts[1]], self.cases[parts[2]])
        elif kind is NodeKind.SUM:
            cases = self.sum(parts[0], [(factor, self.cases[term]) for factor, term in pairs(parts[1:])])
        ranges = [range_over(value.items(), self.ranges) for value, _ in cases]
        cases = [case for case, (least, most) in zip(cases, ranges, strict=True) if least <= high and most >= low]
        if 0 < len(cases) <= MAX_CASES:
            return cases
        self.ranges[node] = low, high
        return [({node: 1}, TRUE)]

    def _atom(self, value: Affine) -> Literal:
        """It says that the value is not negative."""
        low, high = range_over(value.items(), self.ranges)
        if low >= 0 or high < 0:
            return int(low >= 0)
        (form, scale), constant = form_of(value), value.get(0, 0)
        limit = -(constant // scale) if scale > 0 else constant // -scale + 1
        if limit not in self.atoms[form]:
            self.atoms[form][limit] = atom = self.aig.input()
            self.meanings[atom] = form, limit
        return self.atoms[form][limit] ^ (scale < 0)

    def _control_invariant(self, budget: Budget) -> Literal:
        """What holds of the latches even if every atom may come out either way."""
        aig = self.aig
        hints = list(map(self.literal, self.system.hints))
        control = System(aig, Problem(dict(enumerate(aig.nexts)), self.constraint, hints=hints), {})
        with budget.at_most(INVARIANTS_WORK):
            control = Candidates(control, budget, control.latches[:MAX_EXCLUSIVE_LATCHES]).settle()
        claims = []
        for lemma in control.lemmas:
            image = {0: FALSE} | {latch >> 1: origin for latch, origin in lemma.origins.items()}
            claims.append(lemma.aig.copy_to(aig, lemma.literal, image))
            claims += [aig.xor(latch, leader) ^ 1 for latch, leader in lemma.leaders.items()]
        return aig.all_of(claims)
