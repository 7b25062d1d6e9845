"""And-inverter graphs, their simulation, and the AIGER format.

A literal is twice a node's number, plus one if negated. Node 0 is false, so literals 0 and 1 are the constants.
Hence `literal >> 1` is the node, `literal ^ 1` the negation, and `literal & ~1` the literal without its negation.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from typing import Protocol

from esterel.support.graphs import cone, in_pairs

Literal = int
Cube = tuple[Literal, ...]  # stands for the `and` of its literals

FALSE: Literal = 0
TRUE: Literal = 1


class TooLarge(Exception):
    """The graph has reached its limit."""


class Values(Protocol):
    """A list or a dict that gives each literal's value in many runs at once, as one bit for each run."""

    def __getitem__(self, literal: Literal, /) -> int: ...

    def __setitem__(self, literal: Literal, value: int, /) -> None: ...


def assign(values: Values, literal: Literal, value: int) -> None:
    """Sets a literal and its negation. The value of TRUE says which bits are runs."""
    values[literal] = value
    values[literal ^ 1] = value ^ values[TRUE]


def simplified(literals: Iterable[Literal]) -> Cube:
    """The canonical cube for the `and` of these literals. It has one literal if no gate is needed."""
    found = set(literals)
    found.discard(TRUE)
    if FALSE in found or not found.isdisjoint([literal ^ 1 for literal in found]):
        return (FALSE,)
    return tuple(sorted(found)) or (TRUE,)


class AndGraph(ABC):
    """Logic made of `and` gates of any width, which read each other's literals. Any other node is a *source*."""

    fanins: list[Cube] | dict[int, Cube]  # what each gate reads

    @abstractmethod
    def conjoin(self, literals: Iterable[Literal]) -> Literal:
        """Their `and`, as one gate at most."""

    @abstractmethod
    def operands(self, node: int) -> list[int]:
        """The nodes that a gate reads. A source has none."""

    @abstractmethod
    def is_gate(self, node: int) -> bool: ...

    def disjoin(self, literals: Iterable[Literal]) -> Literal:
        return self.conjoin([literal ^ 1 for literal in literals]) ^ 1

    def sum_of_products(self, cubes: Iterable[Iterable[Literal]]) -> Literal:
        return self.disjoin([self.conjoin(cube) for cube in cubes])

    def at_most_one(self, literals: Sequence[Literal]) -> Literal:
        clashes = []
        some = FALSE
        for earlier, literal in zip(literals, literals[1:], strict=False):
            some = self.disjoin([some, earlier])
            clashes.append(self.conjoin([some, literal]))
        return self.disjoin(clashes) ^ 1

    def gates_behind(self, literals: Iterable[Literal], known: Container[int] = ()) -> list[int]:
        """The gates that these literals need, each after those that it reads. The search stops at `known` nodes."""
        return list(filter(self.is_gate, cone([literal >> 1 for literal in literals], self.operands, known)))

    def copy_to(self, target: AndGraph, literal: Literal, image: dict[int, Literal]) -> Literal:
        """Builds a literal again in `target`. `image` has the new literal of each source, and learns the gates'."""
        if literal >> 1 not in image:
            for node in cone([literal >> 1], self.operands, image):
                assert self.fanins[node], "a source has no image"
                image[node] = target.conjoin([image[part >> 1] ^ (part & 1) for part in self.fanins[node]])
        return image[literal >> 1] ^ (literal & 1)

    def simulate(self, gates: Iterable[int], values: Values) -> None:
        """Computes these gates in turn, in both polarities, from the `values` of what they read."""
        fanins, everything = self.fanins, values[TRUE]
        for node in gates:
            cube = fanins[node]
            if len(cube) == 2:  # by far the most common
                value = values[cube[0]] & values[cube[1]]
            else:
                value = everything
                for literal in cube:
                    value &= values[literal]
            values[2 * node] = value
            values[2 * node + 1] = value ^ everything


class Aig(AndGraph):
    """Gates are only ever added, each after its operands, and equal ones are shared. Every latch starts false.

    Only `conjoin`, and what AndGraph builds on it, makes gates that have more than two inputs.
    """

    def __init__(self, limit: int = 1 << 62, inputs: int = 0) -> None:
        self.fanins: list[Cube] = [()] * (1 + inputs)  # empty for an input or a latch
        self.nexts: dict[Literal, Literal] = {}  # of the latches
        self._gates: dict[Cube, Literal] = {}
        self._limit = limit

    def copy(self) -> Aig:
        other = Aig(self._limit)
        other.fanins, other.nexts = list(self.fanins), dict(self.nexts)
        other._gates = {cube: 2 * node for node, cube in enumerate(self.fanins) if cube}
        return other

    def operands(self, node: int) -> list[int]:
        return [literal >> 1 for literal in self.fanins[node]]

    def is_gate(self, node: int) -> bool:
        return bool(self.fanins[node])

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

    def _add(self, fanins: Cube) -> Literal:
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

    def conjoin(self, literals: Iterable[Literal]) -> Literal:
        cube = simplified(literals)
        if len(cube) == 1:
            return cube[0]
        if cube not in self._gates:
            self._gates[cube] = self._add(cube)
        return self._gates[cube]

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

    def influence(self, roots: Iterable[Literal]) -> dict[int, None]:
        """The nodes that can affect the roots: first those that do so at once, then an instant later, and so on."""
        found: dict[int, None] = {0: None}
        front = [root >> 1 for root in roots]
        while front:
            met = cone(front, self.operands, found)
            found.update(dict.fromkeys(met))
            front = [self.nexts[2 * node] >> 1 for node in met if 2 * node in self.nexts]
        del found[0]
        return found


def encode_aiger(
    aig: Aig, outputs: Sequence[Literal], binary: bool = True, starting_true: Container[Literal] = ()
) -> bytes:
    """AIGER 1.9 without a symbol table, for a graph of two-input gates. Inputs and latches keep their order."""
    nodes = range(1, len(aig.fanins))
    inputs = [node for node in nodes if not aig.fanins[node] and 2 * node not in aig.nexts]
    gates = [node for node in nodes if aig.fanins[node]]
    position = {node: n for n, node in enumerate([0, *inputs, *[latch >> 1 for latch in aig.nexts], *gates])}

    def renumbered(literal: Literal) -> Literal:
        return 2 * position[literal >> 1] + (literal & 1)

    rows = [[] if binary else [renumbered(2 * node)] for node in inputs]
    for latch, following in aig.nexts.items():
        rows.append([renumbered(latch)] * (not binary) + [renumbered(following)] + [1] * (latch in starting_true))
    rows += [[renumbered(output)] for output in outputs]
    counts = len(nodes), len(inputs), len(aig.nexts), len(outputs), len(gates)
    encoded = bytearray(b"aig " if binary else b"aag ")
    encoded += "".join([" ".join(map(str, row)) + "\n" for row in [list(counts), *rows] if row]).encode()
    for node in gates:
        own, (low, high) = renumbered(2 * node), sorted(map(renumbered, aig.fanins[node]))
        encoded += _varint(own - high) + _varint(high - low) if binary else b"%d %d %d\n" % (own, high, low)
    return bytes(encoded)


def _varint(value: int) -> bytes:
    """Seven bits a byte, the low ones first. The top bit says that more follow."""
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])
