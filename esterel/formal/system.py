"""What engines work on: a transition system, cut down to the cone of influence of some goals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from esterel.formal.blasting import WordGraph
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.support.repeats import Repeated

Instant = frozenset[Literal]  # the inputs that are true, by their origins
Trace = list[Instant]


class Lasso(Repeated[Instant]):
    """A trace whose `loop` can be repeated for ever."""

    def __init__(self, stem: Repeated[Instant], loop: Repeated[Instant]) -> None:
        super().__init__([*stem.parts, loop])
        self.stem_length = stem.length


class Wait(NamedTuple):
    """Can an endless run keep to the `constraint`, and from some instant on be `pending` through endless rounds?"""

    pending: Literal
    ends_a_round: Literal
    constraint: Literal


class SourceBit(NamedTuple):
    """An input or a latch. `origin` is its literal in the first graph. The rest suggests an order for BDDs."""

    origin: Literal
    bit: int = -1  # its place in a word of data
    position: float = -1  # among the others, from 0 to 1: those that work together are close


class Problem(NamedTuple):
    """Can a goal be true in the last instant of a run, in every instant of which the `constraint` holds?

    `facts` hold in every state that matters, and `hints` might. Both read latches only. `numbers` are words of latches.
    Some goals stand for `waits`. One that has None there only helps to prove another.
    """

    goals: Mapping[int, Literal]
    constraint: Literal = TRUE
    facts: Sequence[Literal] = ()
    hints: Sequence[Literal] = ()
    numbers: Sequence[list[Literal]] = ()
    waits: Mapping[int, Wait | None] = {}
    lengths: Sequence[int] = ()  # of the arrays
    kinds: Mapping[Literal, int] = {}  # for the latches of numbers that are only moved: equal if their values meet


class Original(NamedTuple):
    """The graph as it was first built, and the problem in its literals, which are the *origins* of all later ones."""

    graph: WordGraph
    problem: Problem


class Lemma(NamedTuple):
    """An invariant: a literal that reads only latches, in a graph where each has one of the `origins`.

    It also says that some latches are equal to their `leaders`, or false. Those are given by their origins.
    """

    aig: Aig
    origins: Mapping[Literal, Literal]
    literal: Literal
    leaders: Mapping[Literal, Literal] = {}


class System:
    """A problem, in a graph of its own: first the inputs, then the latches, then the gates."""

    def __init__(
        self,
        graph: Aig,
        problem: Problem,
        sources: Mapping[Literal, SourceBit],
        strengthened: bool = False,
    ) -> None:
        met = graph.influence([*problem.goals.values(), problem.constraint])
        leaves = [2 * node for node in met if not graph.fanins[node]]
        self.aig = aig = Aig()
        image = {FALSE: FALSE} | {leaf: aig.input() for leaf in leaves if leaf not in graph.nexts}
        self.inputs = list(image.values())[1:]
        image |= {leaf: aig.latch() for leaf in leaves if leaf in graph.nexts}
        self.latches = list(aig.nexts)
        self.sources = {image[leaf]: sources.get(leaf) or SourceBit(leaf) for leaf in leaves}

        fanins = aig.fanins

        def copy(nodes: Iterable[int]) -> None:
            """The graph has no two equal gates, so neither has the copy. A gate that reads outside it is left out."""
            for node in sorted(nodes):
                if operands := graph.fanins[node]:
                    a, b = operands
                    if a & ~1 in image and b & ~1 in image:
                        image[2 * node] = 2 * len(fanins)
                        fanins.append((image[a & ~1] ^ a & 1, image[b & ~1] ^ b & 1))

        def copied(literals: Iterable[Literal]) -> list[Literal]:
            return [image[literal & ~1] ^ literal & 1 for literal in literals if literal & ~1 in image]

        copy(met)
        self.size = len(aig.fanins)  # later nodes serve only facts and hints
        copy(graph.gates_behind([*problem.facts, *problem.hints], known=met))
        aig.nexts = dict(
            zip(self.latches, copied([graph.nexts[leaf] for leaf in leaves if leaf in graph.nexts]), strict=True)
        )
        self.goals = dict(zip(problem.goals, copied(problem.goals.values()), strict=True))
        (self.constraint,) = copied([problem.constraint])
        self.facts = [fact for fact in dict.fromkeys(copied(problem.facts)) if fact != TRUE]
        self.hints = [hint for hint in dict.fromkeys(copied(problem.hints)) if hint > TRUE]
        self.numbers = [
            kept for word in problem.numbers if (kept := copied(takewhile(lambda bit: bit & ~1 in image, word)))
        ]
        self.strengthened = strengthened
        self.plain: System | None = None  # what it was strengthened from, which has the hints that failed
        self.related = False  # has it been strengthened with relations too?
        self.original: Original | None = None
        self.lemmas: tuple[
            Lemma, ...
        ] = ()  # these justify its facts, and whatever else sets it apart from the original
        self.gates = aig.fanins[1 + len(leaves) : self.size]

    def restricted(self, goals: Iterable[int]) -> System:
        kept = {goal: self.goals[goal] for goal in goals}
        problem = Problem(kept, self.constraint, self.facts, self.hints, self.numbers)
        part = self.derive(self.aig, problem, self.sources, self.strengthened)
        part.related = self.related
        return part

    def derive(self, graph: Aig, problem: Problem, sources: Mapping[Literal, SourceBit], strengthened: bool) -> System:
        """Another system with the same history."""
        other = System(graph, problem, sources, strengthened)
        other.plain, other.original, other.lemmas = self.plain, self.original, self.lemmas
        return other

    def lemma(self, aig: Aig, literal: Literal) -> Lemma:
        """`aig` is a copy of the system's graph, which may have grown."""
        return Lemma(aig, {latch: self.sources[latch].origin for latch in self.latches}, literal)

    @cached_property
    def origins(self) -> list[Literal]:
        return [self.sources[literal].origin for literal in self.inputs]

    @cached_property
    def control(self) -> list[Literal]:
        """The latches that are no part of a number, a counter or a token."""
        numeric = {bit & ~1 for word in self.numbers if len(word) > 1 for bit in word}
        return [latch for latch in self.latches if self.sources[latch].bit < 0 and latch not in numeric]

    def instant(self, values: Iterable[object]) -> frozenset[Literal]:
        """One instant of a trace, from a truth value for each input."""
        return frozenset([origin for origin, value in zip(self.origins, values, strict=True) if value])

    def evaluate(self, inputs: Sequence[int], state: Sequence[int], lanes: int, whole: bool = False) -> list[int]:
        """The value of each literal. A value has a bit for each of the `lanes`. `whole` adds facts and hints."""
        first_gate, end = 1 + len(self.sources), len(self.aig.fanins) if whole else self.size
        values = [0, lanes] * end
        values[2 : 2 * first_gate : 2] = sources = [*inputs, *state]
        values[3 : 2 * first_gate : 2] = [value ^ lanes for value in sources]
        self.aig.simulate(range(first_gate, end), values)
        return values

    def following(self, values: list[int], skipped: int = 0) -> list[int]:
        """The next state. A lane that is `skipped`, or breaks the constraint, stays as it is."""
        stay = skipped | values[self.constraint ^ 1]
        if not stay:
            return [values[literal] for literal in self.aig.nexts.values()]
        return [values[new] ^ (values[new] ^ values[old]) & stay for old, new in self.aig.nexts.items()]

    def copy_into(
        self, aig: Aig, inputs: Sequence[Literal], state: Sequence[Literal], whole: bool = False
    ) -> list[Literal]:
        """One instant's logic in another graph: the image of each literal."""
        images = [FALSE, TRUE]
        for image in (*inputs, *state):
            images += image, image ^ 1
        for a, b in self.aig.fanins[1 + len(self.sources) :] if whole else self.gates:
            image = aig.and_(images[a], images[b])
            images += image, image ^ 1
        return images
