"""Makes Boolean logic in levelised order, folding and sharing gates as they come.

Its rewrites do not hold in three-valued logic: never give it the wires of a raw circuit as they are.
"""

from __future__ import annotations

from collections.abc import Iterable

from esterel.ir.circuit.netlist import FALSE, TRUE, Cube, Gate, Label, Node, Wire, Zero

# The two outcomes of a test reach an `or` side by side, so a short look back finds them, in linear time.
MERGE_WINDOW = 6
MERGE_DEPTH = 3
NARROW = 8  # the most wires of a gate that another one looks into

_LABEL_RANKS = {"signal": 2, "emit": 1}


class Builder:
    def __init__(self) -> None:
        self.nodes: list[Node] = [Zero(None)]
        self._by_cube: dict[Cube, Wire] = {}
        self._by_cover: dict[tuple[Cube, ...], Wire] = {}
        self._conjuncts: dict[Wire, Cube] = {}  # of each narrow `and`, and of the negation of each narrow `or`

    def add(self, node: Node) -> Wire:
        """Appends an input, a register or a step."""
        self.nodes.append(node)
        return 2 * len(self.nodes) - 2

    def conjoin(self, wires: Iterable[Wire], label: Label | None = None) -> Wire:
        return self._conjunction(set(wires), label, negated=False)

    def disjoin(self, wires: Iterable[Wire], label: Label | None = None) -> Wire:
        terms: list[Wire] = []
        for wire in wires:
            position = len(terms) - 1
            while position >= 0 and position >= len(terms) - MERGE_WINDOW:
                merged = self._merged(terms[position], wire, label, MERGE_DEPTH)
                if merged is None:
                    position -= 1
                else:
                    del terms[position]
                    wire, position = merged, len(terms) - 1
            if wire != FALSE:
                terms.append(wire)
        return self._conjunction({term ^ 1 for term in terms}, label, negated=True)

    def choose(self, condition: Wire, yes: Wire, no: Wire, label: Label | None = None) -> Wire:
        return self.disjoin([self.conjoin([condition, yes], label), self.conjoin([condition ^ 1, no], label)], label)

    def cover(self, cubes: Iterable[Iterable[Wire]], label: Label | None = None) -> Wire:
        """The `or` of the cubes, as one gate."""
        found: dict[Cube, None] = {}
        for cube in cubes:
            wires = set(cube)
            wires.discard(TRUE)
            if not wires:
                return TRUE
            if FALSE not in wires and (len(wires) == 1 or len({wire >> 1 for wire in wires}) == len(wires)):
                found[tuple(sorted(wires))] = None
        if len(found) == 1:
            return self.conjoin(next(iter(found)), label)
        singles = [cube[0] for cube in found if len(cube) == 1]
        if len(singles) == len(found):
            return self.disjoin(singles, label)
        if len({wire >> 1 for wire in singles}) < len(singles):
            return TRUE
        key = tuple(sorted(found))
        if key not in self._by_cover:
            self._by_cover[key] = self.add(Gate(label, key))
        return self._named(self._by_cover[key], label)

    def _conjunction(self, wires: set[Wire], label: Label | None, negated: bool) -> Wire:
        """With `negated`, the negation of the `and`, written as an `or`."""
        wires.discard(TRUE)
        if FALSE in wires:
            return FALSE ^ negated
        if len(wires) > 1:
            implied = {part for wire in wires for part in self._conjuncts.get(wire, ())}
            known = implied | wires
            if len({wire >> 1 for wire in known}) < len(known):
                return FALSE ^ negated
            wires -= implied
        if len(wires) < 2:
            return self._named((wires.pop() if wires else TRUE) ^ negated, label)
        cube = tuple(sorted(wires))
        if cube in self._by_cube:
            return self._named(self._by_cube[cube] ^ negated, label)
        gate = self.add(Gate(label, tuple([(wire ^ 1,) for wire in cube]) if negated else (cube,)))
        self._by_cube[cube] = gate ^ negated
        if len(cube) <= NARROW:
            self._conjuncts[gate ^ negated] = cube
        return gate

    def _merged(self, first: Wire, second: Wire, label: Label | None, depth: int) -> Wire | None:
        """`first or second` without an `or`, where they are `g.a` and `g.not a`, or `g` and `g.a`."""
        if first >> 1 == second >> 1:
            return first if first == second else TRUE
        left, right = self._conjuncts.get(first, ()), self._conjuncts.get(second, ())
        if first in right or second in left:
            return first if first in right else second
        if not depth or not left or len(left) != len(right):
            return None
        shared = set(left).intersection(right)
        if len(shared) != len(left) - 1:
            return None
        (own,), (other,) = set(left) - shared, set(right) - shared
        merged = self._merged(own, other, label, depth - 1)
        return None if merged is None else self.conjoin([*shared, merged], label)

    def _named(self, wire: Wire, label: Label | None) -> Wire:
        """A gate that stands for several wires of the source keeps the most telling label."""
        if label and label.role in _LABEL_RANKS and not wire & 1:
            node = self.nodes[wire >> 1]
            rank = _LABEL_RANKS.get(node.label.role, 0) if node.label else 0
            if isinstance(node, Gate) and rank < _LABEL_RANKS[label.role]:
                node.label = label
        return wire
