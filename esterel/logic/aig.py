"""And-inverter graphs. A literal is twice a node's number, plus one if negated; node 0 is false."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.logic.bdd.manager import in_pairs

Literal = int

FALSE: Literal = 0
TRUE: Literal = 1


class TooLarge(Exception):
    """The graph has reached its limit."""


class Aig:
    """Each gate comes after its operands. Every latch is false in the first instant."""

    def __init__(self, limit: int = 1 << 62) -> None:
        self.fanins: list[tuple[Literal, ...]] = [()]  # empty for an input or a latch
        self.nexts: dict[Literal, Literal] = {}  # of the latches
        self._gates: dict[tuple[Literal, Literal], Literal] = {}
        self._limit = limit

    def copy(self) -> Aig:
        other = Aig(self._limit)
        other.fanins, other.nexts = list(self.fanins), dict(self.nexts)
        other._gates = {(pair[0], pair[1]): 2 * node for node, pair in enumerate(self.fanins) if pair}
        return other

    def input(self) -> Literal:
        return self._add(())

    def latch(self) -> Literal:
        latch = self._add(())
        self.nexts[latch] = FALSE
        return latch

    def connect(self, latch: Literal, following: Literal) -> None:
        """A negated latch stands for one that starts true."""
        self.nexts[latch & ~1] = following ^ latch & 1

    def delayed(self, literal: Literal) -> Literal:
        latch = self.latch()
        self.connect(latch, literal)
        return latch

    def earlier(self, literal: Literal) -> Literal:
        """Was it true in some earlier instant?"""
        if literal == FALSE:
            return FALSE
        latch = self.latch()
        self.connect(latch, self.or_(latch, literal))
        return latch

    def _add(self, fanins: tuple[Literal, ...]) -> Literal:
        if len(self.fanins) >= self._limit:
            raise TooLarge
        self.fanins.append(fanins)
        return 2 * len(self.fanins) - 2

    def and_(self, a: Literal, b: Literal) -> Literal:
        if a > b:
            a, b = b, a
        if a <= TRUE or a >> 1 == b >> 1:
            return b if a in (TRUE, b) else FALSE
        pair = a, b
        gate = self._gates.get(pair)
        if gate is None:
            gate = self._gates[pair] = self._add(pair)
        return gate

    def or_(self, a: Literal, b: Literal) -> Literal:
        return self.and_(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: Literal, b: Literal) -> Literal:
        return self.or_(self.and_(a, b ^ 1), self.and_(a ^ 1, b))

    def mux(self, condition: Literal, yes: Literal, no: Literal) -> Literal:
        if yes == no:
            return yes
        if TRUE in (yes, no):
            return self.or_(condition, no) if yes == TRUE else self.or_(condition ^ 1, yes)
        return self.or_(self.and_(condition, yes), self.and_(condition ^ 1, no))

    def all_of(self, literals: Iterable[Literal]) -> Literal:
        return in_pairs(self.and_, list(literals) or [TRUE])

    def any_of(self, literals: Iterable[Literal]) -> Literal:
        return self.all_of([literal ^ 1 for literal in literals]) ^ 1

    def several(self, literals: Iterable[Literal]) -> Literal:
        """Are two or more of them true?"""
        one = two = FALSE
        for literal in literals:
            one, two = self.or_(one, literal), self.or_(two, self.and_(one, literal))
        return two

    def cone(self, roots: Iterable[Literal], through_latches: bool = True) -> dict[int, None]:
        """The nodes that the roots depend on, in the order in which a depth-first walk meets them."""
        found = {0: None}
        pending = list(roots)
        for root in pending:
            stack = [root]
            while stack:
                node = stack.pop() >> 1
                if node not in found:
                    found[node] = None
                    stack += self.fanins[node]
                    if through_latches and 2 * node in self.nexts:
                        pending.append(self.nexts[2 * node])
        del found[0]
        return found
