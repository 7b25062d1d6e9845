"""A problem whose counters are integers instead of bits.

It is read off the and-inverter graph, with the help of the record of its words. A number becomes an integer if it is
only added to, chosen, compared, and multiplied or reduced by constants; one whose bits are needed stays as bits.
So the result is exact, wrapping included.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from esterel.formal.blasting import Operand, SourceWord
from esterel.formal.system import Original
from esterel.ir.operators import Op
from esterel.logic.aig import FALSE, TRUE, Literal
from esterel.logic.smt import smt_number, smt_sum
from esterel.support.budget import Budget
from esterel.support.graphs import cone


class NodeKind(Enum):
    """The kinds of node. A Boolean is referred to by a literal, as in the graph, and an integer by its node."""

    FALSE = auto()
    BIT = auto()  # an input or a latch
    AND = auto()  # (literal, literal)
    NOT_NEGATIVE = auto()  # (integer)
    NUMBER = auto()  # an input or a register
    SUM = auto()  # (constant, factor, integer, factor, integer...)
    CHOICE = auto()  # (literal, integer if it holds, integer if not)
    REMAINDER = auto()  # (integer, divisor), never negative


class IntegerNode(NamedTuple):
    kind: NodeKind
    parts: tuple[int, ...] = ()
    low: int = 0
    high: int = 1


class _NeedsBits(Exception):
    """The word is no linear function of integers."""


class IntegerSystem:
    """Each node comes after its parts. `nexts` and `initial` are by the nodes of the latches and registers."""

    def __init__(self, original: Original, goals: Iterable[int], budget: Budget) -> None:
        self._graph = original.graph
        self._as_bits: set[tuple[Literal, ...]] = set()  # the source words that cannot be integers
        goals = list(goals)
        while True:
            known = len(self._as_bits)
            self._read(original, goals)
            budget.spend(3 * len(self.nodes))
            self._as_bits.update(
                word
                for word, (_, source) in self._sources.items()
                if any(bit >> 1 in self._bits for bit in source.bits)
            )
            if len(self._as_bits) == known:
                break
        self.hints = [self._literal(hint) for hint in original.problem.hints if self._reads_only_known_bits(hint)]
        self.origins = {node: [2 * bit] for bit, node in self._bits.items()}  # of the sources, by their nodes
        self.origins |= {node: source.bits for node, source in self._sources.values()}
        self.inputs = [node for node in self.origins if node not in self.nexts]
        in_words = {bit >> 1 for word in original.problem.numbers if word[1:] for bit in word}
        self.data = {node for bit, node in self._bits.items() if bit in in_words}  # latches that are parts of numbers

    def _read(self, original: Original, goals: list[int]) -> None:
        self.nodes = [IntegerNode(NodeKind.FALSE)]
        self.nexts: dict[int, int] = {}
        self.initial: dict[int, int] = {}
        self._known: dict[IntegerNode, int] = {}
        self._literals = {0: FALSE}  # by node of the graph
        self._numbers: dict[tuple[tuple[Literal, ...], bool], int] = {}
        self._bits: dict[int, int] = {}
        self._sources: dict[tuple[Literal, ...], tuple[int, SourceWord]] = {}
        self._linear: dict[tuple[Literal, ...], bool] = {}
        self._unconnected: list[tuple[int, Literal | tuple[Literal, ...]]] = []
        self._residues: dict[tuple[int, int], int] = {}
        self.residues: list[tuple[int, int, int]] = []  # a register that is always another modulo a constant
        self.goals = {goal: self._literal(original.problem.goals[goal]) for goal in goals}
        self.constraint = self._literal(original.problem.constraint)
        while self._unconnected:
            node, source = self._unconnected.pop()
            if not isinstance(source, tuple):
                self.nexts[node], self.initial[node] = self._literal(self._graph.aig.nexts[source]), 0
                continue
            _, (bits, low, _, following) = self._sources[source]
            assert following
            self.initial[node] = _number_of([bit & 1 for bit in bits], low < 0)
            try:
                self.nexts[node] = self._number(following)
            except _NeedsBits:
                self._as_bits.add(source)
        for residue, register, modulus in self.residues:
            if register in self.nexts:  # if not, it turns into bits, and all is read again
                self.nexts[residue] = self._residue(self.nexts[register], modulus)
                self.initial[residue] = self.initial[register] % modulus

    def _add(self, node: IntegerNode) -> int:
        if node.kind in (NodeKind.BIT, NodeKind.NUMBER) or node not in self._known:
            self._known[node] = len(self.nodes)
            self.nodes.append(node)
        return self._known[node]

    # Booleans

    def _literal(self, literal: Literal) -> Literal:
        node, aig = literal >> 1, self._graph.aig
        if node not in self._literals:
            if (compared := self._comparison(node)) is not None:
                self._literals[node] = compared
            elif aig.fanins[node]:
                a, b = aig.fanins[node]
                self._literals[node] = self._and(self._literal(a), self._literal(b))
            else:
                self._bits[node] = self._add(IntegerNode(NodeKind.BIT))
                self._literals[node] = 2 * self._bits[node]
                self._unconnected += [(self._bits[node], 2 * node)] * (2 * node in aig.nexts)
        return self._literals[node] ^ literal & 1

    def _reads_only_known_bits(self, literal: Literal) -> bool:
        aig, stack, seen = self._graph.aig, [literal >> 1], {0}
        while stack:
            if (node := stack.pop()) not in seen:
                seen.add(node)
                if node in self._graph.comparisons or not (aig.fanins[node] or node in self._bits):
                    return False
                stack += aig.operands(node)
        return True

    def _and(self, a: Literal, b: Literal) -> Literal:
        if min(a, b) <= TRUE:
            return max(a, b) if min(a, b) == TRUE else FALSE
        return 2 * self._add(IntegerNode(NodeKind.AND, (a, b)))

    def _comparison(self, node: int) -> Literal | None:
        literal, operation = self._graph.comparisons.get(node, (FALSE, None))
        if not operation or operation.op is Op.INDEX or not all(map(self._is_linear, operation.operands)):
            return None
        try:
            a, b = self._number(operation.operands[0]), self._number(operation.operands[1])
        except _NeedsBits:
            return None
        at_least = self._not_negative(self._sum(0, 1, a, -1, b))
        if operation.op is Op.LT:
            return at_least ^ 1 ^ literal & 1
        return self._and(at_least, self._not_negative(self._sum(0, -1, a, 1, b))) ^ literal & 1

    def _not_negative(self, number: int) -> Literal:
        _, _, low, high = self.nodes[number]
        return int(low >= 0) if low >= 0 or high < 0 else 2 * self._add(IntegerNode(NodeKind.NOT_NEGATIVE, (number,)))

    # Integers

    def _is_linear(self, operand: Operand) -> bool:
        """Asked first, so that a comparison that stays as bits leaves no trace."""
        word = tuple(operand.word)
        if word not in self._linear:
            meaning = self._graph.meanings.get(word)
            if len(word) == 1 or max(word) <= TRUE or isinstance(meaning, SourceWord):
                self._linear[word] = word not in self._as_bits
            elif not meaning or meaning.op not in _FACTORS and meaning.op not in (Op.CHOOSE, Op.MUL, Op.MOD):
                self._linear[word] = False
            else:
                fixed = [max(bits) <= TRUE for _, bits in meaning.operands]
                has_a_factor = any(fixed) if meaning.op is Op.MUL else fixed[-1] or meaning.op is not Op.MOD
                self._linear[word] = has_a_factor and all(map(self._is_linear, meaning.operands))
        return self._linear[word] and (operand.type.is_whole or len(word) == 1)

    def _number(self, operand: Operand) -> int:
        key = tuple(operand.word), operand.type.signed
        if key not in self._numbers:
            if not self._is_linear(operand):
                raise _NeedsBits
            modulus = 1 << operand.type.width
            least = -modulus // 2 if operand.type.signed else 0
            self._numbers[key] = self._reduced(self._unwrapped(operand), modulus, least)
        return self._numbers[key]

    def _unwrapped(self, operand: Operand) -> int:
        """A number whose low bits are the word."""
        word, signed = tuple(operand.word), operand.type.signed
        if max(word) <= TRUE:
            return self._sum(_number_of(word, signed))
        if len(word) == 1:
            return self._choice(self._literal(word[0]), self._sum(-1 if signed else 1), self._sum(0))
        meaning = self._graph.meanings[word]
        assert meaning
        if isinstance(meaning, SourceWord):
            if word not in self._sources:
                self._sources[word] = self._add(IntegerNode(NodeKind.NUMBER, (), meaning.low, meaning.high)), meaning
                self._unconnected += [(self._sources[word][0], word)] * bool(meaning.next)
            return self._sources[word][0]
        op, _, operands = meaning
        if op is Op.CHOOSE:
            return self._choice(
                self._literal(operands[0].word[0]), self._number(operands[1]), self._number(operands[2])
            )
        if op is Op.MUL:
            factor, other = sorted(operands, key=lambda one: max(one.word))
            return self._sum(0, _number_of(factor.word, factor.type.signed), self._number(other))
        if op is Op.MOD:
            divisor = abs(_number_of(operands[1].word, operands[1].type.signed))
            return self._remainder(self._number(operands[0]), divisor, self._feeds_itself(word))
        terms = [
            part for pair in zip(_FACTORS[op], [self._number(one) for one in operands], strict=True) for part in pair
        ]
        return self._sum(0, *terms)

    def _feeds_itself(self, word: tuple[Literal, ...]) -> bool:
        def reads(word: tuple[Literal, ...]) -> list[tuple[Literal, ...]]:
            meaning = self._graph.meanings.get(word)
            operands = [meaning.next] if isinstance(meaning, SourceWord) else meaning.operands if meaning else ()
            return [tuple(operand.word) for operand in operands if operand]

        return word in cone(reads(word), reads)

    def _remainder(self, number: int, divisor: int, is_a_ring: bool) -> int:
        """It has the number's sign."""
        if not divisor:
            return self._sum(0)
        reduced = self._reduced if is_a_ring else self._residue
        if self.nodes[number].low >= 0:
            return reduced(number, divisor)
        negative = self._sum(0, -1, reduced(self._sum(0, -1, number), divisor))
        return self._choice(self._not_negative(number), reduced(number, divisor), negative)

    def _reduced(self, number: int, modulus: int, least: int = 0) -> int:
        """Into so many values from the least on. It is linear where that takes one step at most."""
        most, (_, _, low, high) = least + modulus - 1, self.nodes[number]
        if least <= low and high <= most:
            return number
        reduced = number
        for sign, beyond in (1, -most - 1), (-1, least - 1):
            is_beyond = self._not_negative(self._sum(beyond, sign, number))
            reduced = self._choice(is_beyond, self._sum(-sign * modulus, 1, number), reduced)
        is_far_above = self._not_negative(self._sum(-most - 1 - modulus, 1, number))
        is_near = self._and(is_far_above ^ 1, self._not_negative(self._sum(modulus - least, 1, number)))
        if is_near != TRUE:
            far = self._choice(is_near, self._sum(0), self._sum(-least, 1, number))
            rest = self._add(IntegerNode(NodeKind.REMAINDER, (far, modulus), 0, modulus - 1))
            reduced = self._choice(is_near, reduced, self._sum(least, 1, rest))
        return self._add(self.nodes[reduced]._replace(low=least, high=most))

    def _residue(self, number: int, modulus: int) -> int:
        """The same from zero on, but a register that runs freely gets another beside it, which goes round."""
        if (number, modulus) not in self._residues:
            kind, parts, low, high = self.nodes[number]
            if low == high:
                residue = self._sum(low % modulus)
            elif kind is NodeKind.CHOICE and high - low > 2 * modulus:
                residue = self._choice(parts[0], *[self._residue(arm, modulus) for arm in parts[1:]])
            elif kind is NodeKind.SUM and high - low > 2 * modulus:
                terms = [part for factor, n in pairs(parts[1:]) for part in (factor, self._residue(n, modulus))]
                residue = self._reduced(self._sum(parts[0] % modulus, *terms), modulus)
            elif high - low > 2 * modulus and any(node == number and one.next for node, one in self._sources.values()):
                residue = self._add(IntegerNode(NodeKind.NUMBER, (), 0, modulus - 1))
                self.residues.append((residue, number, modulus))
            else:
                residue = self._reduced(number, modulus)
            self._residues[number, modulus] = residue
        return self._residues[number, modulus]

    def _sum(self, constant: int, *terms: int) -> int:
        if constant == 0 and len(terms) == 2 and terms[0] == 1:
            return terms[1]
        ends = [sorted([factor * self.nodes[n].low, factor * self.nodes[n].high]) for factor, n in pairs(terms)]
        low, high = constant + sum([end[0] for end in ends]), constant + sum([end[1] for end in ends])
        return self._add(IntegerNode(NodeKind.SUM, (constant, *terms), low, high))

    def _choice(self, condition: Literal, yes: int, no: int) -> int:
        if condition <= TRUE or yes == no:
            return no if condition == FALSE else yes
        a, b = self.nodes[yes], self.nodes[no]
        return self._add(IntegerNode(NodeKind.CHOICE, (condition, yes, no), min(a.low, b.low), max(a.high, b.high)))

    # Additions, which change nothing of what is there

    def remember(self, terms: Sequence[tuple[int, int]], limit: int) -> int:
        """A new latch tells whether a sum of registers is on the other side of the limit than at reset."""
        later = self._sum(-limit, *[part for node, factor in terms for part in (factor, self.nexts[node])])
        at_reset = sum([factor * self.initial[node] for node, factor in terms]) >= limit
        latch = self._add(IntegerNode(NodeKind.BIT))
        self.nexts[latch], self.initial[latch] = self._not_negative(later) ^ at_reset, 0
        return latch

    def cases_of(self, literal: Literal) -> list[Literal]:
        """Literals that together cover it: one for each operand of its widest `or`, and one for whatever is left."""

        def factors(root: Literal) -> list[Literal]:
            def parts(one: Literal) -> Sequence[Literal]:
                return self.nodes[one >> 1].parts if self.nodes[one >> 1].kind is NodeKind.AND and not one & 1 else ()

            return [one for one in cone([root], parts) if not parts(one)]

        widest = max(every := factors(literal), key=lambda factor: len(factors(factor ^ 1)))
        rest = reduce(self._and, [factor for factor in every if factor != widest], TRUE)
        cases = [self._and(rest, operand ^ 1) for operand in factors(widest ^ 1)]
        return [*cases, reduce(self._and, [case ^ 1 for case in cases], literal)]

    # Meaning

    def is_boolean(self, node: int) -> bool:
        return self.nodes[node].kind is NodeKind.BIT

    def evaluate(self, sources: Mapping[int, int]) -> list[int]:
        """The value of each node. A source that is left out is as near to zero as it can be."""
        values: list[int] = []
        for node, (kind, parts, low, high) in enumerate(self.nodes):
            if kind is NodeKind.AND:
                a, b = parts
                value = (values[a >> 1] ^ a) & (values[b >> 1] ^ b) & 1
            elif kind is NodeKind.SUM:
                value = parts[0] + sum([factor * values[n] for factor, n in pairs(parts[1:])])
            elif kind is NodeKind.CHOICE:
                value = values[parts[1] if holds(values, parts[0]) else parts[2]]
            elif kind is NodeKind.NOT_NEGATIVE:
                value = int(values[parts[0]] >= 0)
            elif kind is NodeKind.REMAINDER:
                value = values[parts[0]] % parts[1]
            else:
                value = sources.get(node, max(low, min(high, 0)))
            values.append(value)
        return values

    def decisions(self, values: Sequence[int]) -> tuple[list[int], tuple[int, ...]]:
        """Numbers and quotients. While the first keep their signs and the others their values, all is linear."""
        numbers: list[int] = []
        quotients = []
        for kind, parts, _, _ in self.nodes:
            if kind is NodeKind.NOT_NEGATIVE:
                numbers.append(values[parts[0]])
            elif kind is NodeKind.REMAINDER:
                quotient, rest = divmod(values[parts[0]], parts[1])
                quotients.append(quotient)
                numbers += rest, rest - parts[1]
        return numbers, tuple(quotients)

    def following(self, values: Sequence[int]) -> dict[int, int]:
        return {node: holds(values, to) if self.is_boolean(node) else values[to] for node, to in self.nexts.items()}

    def instant(self, values: Sequence[int]) -> frozenset[Literal]:
        """The inputs, as one instant of a trace."""
        return frozenset(
            [bit for node in self.inputs for n, bit in enumerate(self.origins[node]) if values[node] >> n & 1]
        )

    def inputs_in(self, instant: Container[Literal]) -> dict[int, int]:
        """The reverse. Bits that are out of range stand for the least value."""
        values = {}
        for node in self.inputs:
            _, _, low, high = self.nodes[node]
            value = _number_of([bit in instant for bit in self.origins[node]], low < 0)
            values[node] = value if low <= value <= high else low
        return values

    @staticmethod
    def text(literal: Literal) -> str:
        return f"(not n{literal >> 1})" if literal & 1 else f"n{literal >> 1}"

    def following_text(self, node: int) -> str:
        return self.text(self.nexts[node]) if self.is_boolean(node) else f"n{self.nexts[node]}"

    def as_smt(self) -> str:
        """Declares each node as `n0`, `n1`... in SMT-LIB, with the ranges of the sources."""
        lines = []
        for node, (kind, parts, low, high) in enumerate(self.nodes):
            sort = "Bool" if kind in (NodeKind.FALSE, NodeKind.BIT, NodeKind.AND, NodeKind.NOT_NEGATIVE) else "Int"
            if kind in (NodeKind.BIT, NodeKind.NUMBER):
                lines.append(f"(declare-const n{node} {sort})")
                lines += [f"(assert (<= {smt_number(low)} n{node} {smt_number(high)}))"] * (kind is NodeKind.NUMBER)
                continue
            if kind is NodeKind.SUM:
                text = smt_sum(parts[0], [(factor, f"n{n}") for factor, n in pairs(parts[1:])])
            elif kind is NodeKind.CHOICE:
                text = f"(ite {self.text(parts[0])} n{parts[1]} n{parts[2]})"
            elif kind is NodeKind.REMAINDER:
                text = f"(mod n{parts[0]} {parts[1]})"
            elif kind is NodeKind.AND:
                text = f"(and {self.text(parts[0])} {self.text(parts[1])})"
            else:
                text = f"(>= n{parts[0]} 0)" if parts else "false"
            lines.append(f"(define-fun n{node} () {sort} {text})")
        return "\n".join(lines)


_FACTORS: Mapping[object, tuple[int, ...]] = {Op.WRAP: (1,), Op.NEG: (-1,), Op.ADD: (1, 1), Op.SUB: (1, -1)}


def _number_of(bits: Sequence[int], signed: bool) -> int:
    return sum([bit << n for n, bit in enumerate(bits)]) - (signed and bits[-1] << len(bits))


def pairs(parts: Sequence[int]) -> Iterable[tuple[int, int]]:
    return zip(parts[::2], parts[1::2], strict=True)


def holds(values: Sequence[int], literal: Literal) -> int:
    return (values[literal >> 1] ^ literal) & 1
