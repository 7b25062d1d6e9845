"""Proofs about the pointers into an array, whose cost does not grow with its length.

Between instants only some *predicates* on the numbers are remembered, such as `head + length = tail` round the ring. A
SAT solver is slow at such sums unless they are narrow. So the search takes place in a *scale model*, in which the array
is short, and each constant lies as far from a multiple of its length as before, or nearer. Nothing is believed of that:
the invariant counts only if it passes the recheck with the real constants.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, permutations
from typing import NamedTuple

from esterel.formal.certificates import InvalidProof
from esterel.formal.engines import EngineContext
from esterel.formal.engines.counters.recheck import Recheck
from esterel.formal.engines.counters.regions import Affine, Form
from esterel.formal.engines.counters.skeleton import Cases, Skeleton
from esterel.formal.engines.pdr import Abstraction
from esterel.formal.engines.samples import Samples
from esterel.formal.integers import IntegerSystem
from esterel.formal.system import Problem, System
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word
from esterel.support.budget import Budget

MODEL_LENGTH = 8
MAX_NUMBERS = 12
MAX_TURNS = 4  # a constant beyond so many lengths counts as that many


class Predicates:
    """Literals of the skeleton for a system's one goal, about some of its `numbers` and an array of that `length`."""

    def __init__(self, system: System, numbers: Sequence[Word], samples: Samples, length: int, budget: Budget) -> None:
        assert system.original
        integers = IntegerSystem(system.original, system.goals, budget)
        self.skeleton = Skeleton(integers, budget)
        self.length = length
        registers = {
            integers.origins[node][0] & ~1: node
            for node in integers.origins
            if node in integers.nexts and not integers.is_boolean(node)
        }
        self._widths = {node: len(integers.origins[node]) for node in registers.values()}
        nodes = {word[0]: registers.get(system.sources[word[0] & ~1].origin, 0) for word in numbers if word[0] > TRUE}
        numbers = [word for word in numbers if nodes.get(word[0])]
        kinds = {node: system.original.problem.kinds.get(origin) for origin, node in registers.items()}
        self._moved = {node: kind for node, kind in kinds.items() if kind is not None}
        self._numbers = [node for node in registers.values() if node not in self._moved][:MAX_NUMBERS]
        self._sums = [[nodes[word[0]] for word in three] for three in samples.sums(numbers)]
        self._loose_sums = [[nodes[word[0]] for word in three] for three in samples.sums(numbers, any_two=True)]
        self._pointers = [nodes[word[0]] for word in numbers if samples.is_a_pointer(word)]
        self._tested = [atom for atom, (form, _) in self.skeleton.meanings.items() if self._is_on_one_number(form)]

    def _is_on_one_number(self, form: Form) -> bool:
        return len(form) == 1 and form[0][0] in self._widths

    def plain(self) -> Iterator[Literal]:
        """The program's tests of one number; which numbers are zero, equal, less, and the sum of two others."""
        skeleton = self.skeleton
        yield from self._tested
        for node in self._numbers:
            limits = (0, 1, self.length) if self._widths[node] >= (self.length - 1).bit_length() else (0, 1)
            yield from [skeleton.not_negative(self._sum(-limit, (1, _whole(node)))) for limit in limits]
        for a, b in combinations(self._numbers, 2):
            if self._are_alike(a, b):
                difference = self._sum(0, (1, _whole(a)), (-1, _whole(b)))
                yield from (self._is_zero(difference), skeleton.not_negative(difference))
        for a, b in combinations(self._moved, 2):
            if self._moved[a] == self._moved[b]:
                yield self._is_zero(self._sum(0, (1, _whole(a)), (-1, _whole(b))))
        for three in self._sums:
            yield self._adds_up(three, 0)

    def off_by_one(self) -> Iterator[Literal]:
        """For a stack, or a pointer that rests on the last word instead of the next."""
        return (self._adds_up(three, offset) for three in self._loose_sums for offset in (-1, 0, 1))

    def _adds_up(self, three: Sequence[int], offset: int) -> Literal:
        """Two terms and the offset make the total, round the ring."""
        modulus = self._modulus(*three)
        terms = [(sign, self._reduced(node, modulus)) for sign, node in zip((1, 1, -1), three, strict=True)]
        turns = range(-(offset < 0), 2)
        return self.skeleton.aig.any_of([self._is_zero(self._sum(offset - n * modulus, *terms)) for n in turns])

    def on_rings(self) -> Iterator[Literal]:
        """Is a number less far ahead of a pointer than a count is, or another pointer?"""
        for pointer in self._pointers:
            near = [node for node in self._numbers if node != pointer and self._are_alike(node, pointer)]
            for place, limit in permutations(near, 2):
                if place not in self._pointers:
                    span = self._distance(pointer, limit) if limit in self._pointers else _whole(limit)
                    yield self.skeleton.not_negative(self._sum(0, (1, self._distance(pointer, place)), (-1, span)))
            if self._modulus(pointer) > self.length:  # it has a bit more than an index
                for other in near:
                    ends = [self._reduced(node, self.length) for node in (pointer, other)]
                    yield self._is_zero(self._sum(0, (1, ends[0]), (-1, ends[1])))
                    yield self.skeleton.not_negative(self._sum(-self.length - 1, (1, self._distance(pointer, other))))
        for a, b in combinations(self._numbers, 2):
            if self._are_alike(a, b) and self._modulus(a, b) == self.length < max(map(self._modulus, (a, b))):
                yield self._is_zero(self._distance(a, b))

    def _are_alike(self, a: int, b: int) -> bool:
        """A number that is far wider than an index is taken for one as wide."""
        widest = self.length.bit_length()
        return abs(min(self._widths[a], widest) - min(self._widths[b], widest)) <= 1

    def _modulus(self, *nodes: int) -> int:
        size = 1 << min([self._widths[node] for node in nodes])
        return size if size == 2 * self.length else min(size, self.length)

    def _sum(self, constant: int, *terms: tuple[int, Cases]) -> Cases:
        return self.skeleton.sum(constant, terms)

    def _is_zero(self, number: Cases) -> Literal:
        skeleton = self.skeleton
        return skeleton.aig.and_(skeleton.not_negative(number), skeleton.not_negative(self._sum(-1, (1, number))) ^ 1)

    def _reduced(self, node: int, modulus: int) -> Cases:
        if self._modulus(node) != 2 * modulus:
            return _whole(node)
        lower = self._sum(-modulus, (1, _whole(node)))
        return self.skeleton.choice(self.skeleton.not_negative(lower), lower, _whole(node))

    def _distance(self, start: int, end: int) -> Cases:
        modulus = self._modulus(start, end)
        difference = self._sum(0, (1, self._reduced(end, modulus)), (-1, self._reduced(start, modulus)))
        round_the_end = self._sum(modulus, (1, difference))
        return self.skeleton.choice(self.skeleton.not_negative(difference), difference, round_the_end)


def _whole(node: int) -> Cases:
    return [({node: 1}, TRUE)]


class _Number(NamedTuple):
    """Its value is the word, without a sign, plus the offset."""

    word: Word
    offset: int


class ScaleModel:
    """Does in bits what the skeleton does, with smaller constants. It remembers the plain predicates, and `more`."""

    def __init__(self, predicates: Predicates, more: Iterable[Literal], context: EngineContext) -> None:
        self._skeleton = skeleton = predicates.skeleton
        self._length = predicates.length
        self._context = context
        self._graph = graph = Aig()
        integers, aig = skeleton.system, skeleton.aig
        tests = [*predicates.plain(), *more]
        self._numbers: dict[Form, _Number] = {}
        known = [self._add_source(node) for node in skeleton.ranges]
        image = {0: FALSE} | {bit >> 1: graph.latch() if bit in aig.nexts else graph.input() for bit in skeleton.bits}
        image |= {atom >> 1: self._reaches(form, limit) for atom, (form, limit) in skeleton.meanings.items()}

        def copy(literal: Literal) -> Literal:
            return aig.copy_to(graph, literal, image)

        for latch, following in aig.nexts.items():
            graph.connect(copy(latch), copy(following))
        forgotten = []
        for node in filter(integers.nexts.__contains__, skeleton.ranges):
            register, cases = self._numbers[(node, 1),], skeleton.cases[integers.nexts[node]]
            values = [(self._as_held(value, register), copy(when)) for value, when in cases]
            for place, latch in enumerate(register.word):
                graph.connect(latch, graph.any_of([graph.and_(word[place], when) for word, when in values]))
                forgotten.append(latch & ~1)
        self._meanings = {copy(test): test for test in [*tests, *aig.nexts]}  # in the skeleton
        self._goals = goals = {goal: copy(skeleton.literal(one)) for goal, one in integers.goals.items()}
        constraint = graph.all_of([*known, copy(skeleton.constraint), copy(skeleton.control)])
        self._abstraction = Abstraction(graph, Problem(goals, constraint), forgotten, list(map(copy, tests)), context)
        context.budget.charge(5 * len(graph.fanins))

    def prove(self) -> None:
        """It can go on after its budget has run out."""
        if (cubes := self._abstraction.unreachable_cubes()) is not None and (goals := self._context.open(self._goals)):
            aig, meanings = self._skeleton.aig, {bit ^ 1: meaning ^ 1 for bit, meaning in self._meanings.items()}
            meanings |= self._meanings
            excluded = aig.any_of([aig.all_of([meanings[bit] for bit in cube]) for cube in cubes])
            with suppress(InvalidProof):
                recheck = Recheck(self._skeleton, self._context.budget, excluded ^ 1)
                recheck.excludes(self._skeleton.system.goals[goals[0]])
                self._context.checked(goals)

    def _scaled(self, constant: int) -> int:
        if self._length <= MODEL_LENGTH:
            return _clipped(constant, MAX_TURNS * MODEL_LENGTH)
        turns = _clipped((constant + self._length // 2) // self._length, MAX_TURNS)
        return turns * MODEL_LENGTH + _clipped(constant - turns * self._length, MODEL_LENGTH // 2 - 1)

    def _add_source(self, node: int) -> Literal:
        """Gives the condition that it is within its range."""
        graph, (low, high), initial = self._graph, self._skeleton.ranges[node], self._skeleton.system.initial
        low, high = (low, high) if high - low < MODEL_LENGTH else (self._scaled(low), self._scaled(high))
        width = max(1, high - low).bit_length()
        if node in initial:
            word = [graph.latch() ^ bit for bit in words.constant(self._scaled(initial[node]) - low, width)]
        else:
            word = [graph.input() for _ in range(width)]
        self._numbers[(node, 1),] = _Number(word, low)
        return words.at_most(graph, word, False, high - low)

    def _reaches(self, form: Form, limit: int) -> Literal:
        word, offset = self._number(form)
        return words.at_most(self._graph, word, False, self._scaled(limit) - offset - 1) ^ 1

    def _as_held(self, value: Affine, register: _Number) -> Word:
        word, offset = self._number(tuple([term for term in sorted(value.items()) if term[0]]))
        constant = words.constant(offset + self._scaled(value.get(0, 0)) - register.offset, len(register.word))
        return words.add(self._graph, words.resize(word, False, len(constant)), constant)

    def _number(self, terms: Form) -> _Number:
        if terms and terms not in self._numbers:
            graph, (node, factor) = self._graph, terms[-1]
            (rest, offset), (word, low) = self._number(terms[:-1]), self._numbers[(node, 1),]
            if factor < 0:
                word, low = words.inverse(word), 1 - low - (1 << len(word))
            width = max(len(rest), len(word) + (abs(factor) - 1).bit_length()) + 1
            term = words.multiply(graph, words.resize(word, False, width), words.constant(abs(factor), width))
            total = words.add(graph, words.resize(rest, False, width), term)
            self._numbers[terms] = _Number(total, offset + abs(factor) * low)
        return self._numbers.get(terms, _Number([], 0))


def _clipped(number: int, most: int) -> int:
    return max(-most, min(number, most))
