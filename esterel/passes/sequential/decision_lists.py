"""Small functions as decision lists (Rivest 1987), and how to learn one from samples.

The first rule whose cube holds gives the value. If none does, the value is the opposite of the last rule's.

    a -> 1, b.c -> 0, d -> 1        is        a or not (b and c) and d

Rules with n wires in all take n - 1 two-input gates.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from esterel.ir.circuit.netlist import Cube, Wire
from esterel.passes.sequential.specification import Signatures

PAIRED = 12  # how many of the best single wires are tried two at a time
OVERSHOOT = 2  # a greedy guess may pass its limit by this much before it is pruned
SINGLES = 3  # and how many compete to be the next rule
WORK_TO_START = 20
DIVISORS_PER_WORK = 5  # in one scan


class Rule(NamedTuple):
    cube: Cube
    value: int


DecisionList = list[Rule]
Sides = list[int]  # the samples where the function must be 0, then those where it must be 1


def length(rules: DecisionList) -> int:
    return sum([len(rule.cube) for rule in rules])


def build(rules: DecisionList, conjoin: Callable[[list[Wire]], Wire], image: Callable[[Wire], Wire]) -> Wire:
    side = rules[-1].value
    missed: list[Wire] = []  # their `and` says that the value is not `side`
    for cube, value in reversed(rules):
        if value != side:
            missed, side = [conjoin(missed) ^ 1], value
        missed.append(conjoin([image(wire) for wire in cube]) ^ 1)
    return conjoin(missed) ^ side


def evaluate(rules: DecisionList, values: Signatures, everything: int) -> int:
    result = 0 if rules[-1].value else everything
    for cube, value in reversed(rules):
        holds = everything
        for wire in cube:
            holds &= values[wire]
        result = result | holds if value else result & ~holds
    return result


def implying(divisors: Sequence[Wire], values: Signatures, wanted: int, avoided: int) -> list[tuple[Wire, int]]:
    """The wires, of either polarity, that hold for no `avoided` sample, each with the `wanted` ones where it does."""
    found = []
    for wire in divisors:
        clashes = values[wire] & avoided
        if not clashes or clashes == avoided:
            wire ^= bool(clashes)
            if covered := values[wire] & wanted:
                found.append((wire, covered))
    return found


class Learner:
    """Looks for short rules over the `divisors`. It is greedy, and makes different choices each time."""

    def __init__(self, divisors: Sequence[Wire], values: Signatures, random: Random) -> None:
        self._divisors = divisors
        self._values = values
        self._random = random
        self._scans = 0  # of the divisors

    @property
    def work(self) -> int:
        """What its guesses have cost."""
        return WORK_TO_START + self._scans * len(self._divisors) // DIVISORS_PER_WORK

    def guess(self, off: int, on: int, limit: int) -> DecisionList | None:
        """DecisionList with at most `limit` wires."""
        if not off or not on:
            return [Rule((), int(not off))]
        rules: DecisionList = []
        sides = [off, on]
        room = limit + min(OVERSHOOT, limit // 3)
        while all(sides):
            found = self._next_rules(sides, room - length(rules))
            if not found:
                return None
            for rule in found:
                sides[rule.value] &= ~evaluate([Rule(rule.cube, 1)], self._values, off | on)
            rules += found
        rules = self._pruned(rules, off, on)
        return rules if length(rules) <= limit else None

    def _next_rules(self, sides: Sides, room: int) -> DecisionList:
        if room < 1:
            return []
        self._scans += 2
        singles = [implying(self._divisors, self._values, sides[value], sides[1 - value]) for value in (0, 1)]
        for value in (0, 1):
            if whole := [wire for wire, covered in singles[value] if covered == sides[value]]:
                return [Rule((self._random.choice(whole),), value)]
        if room < 2:
            return []
        options: list[tuple[float, Rule]] = []
        for value in (0, 1):
            ranked = sorted(singles[value], key=lambda single: -single[1].bit_count())[:PAIRED]
            pairs = [(a, b) for n, (a, x) in enumerate(ranked) for b, y in ranked[:n] if x | y == sides[value]]
            if pairs:
                return [Rule((wire,), value) for wire in self._random.choice(pairs)]
            total = sides[value].bit_count()
            options += [(covered.bit_count() / total, Rule((wire,), value)) for wire, covered in ranked[:SINGLES]]
        if room < 3:
            return []
        if all(share < 1 / 2 for share, _ in options):
            options += self._cube(sides, self._random.getrandbits(1), room - 1)
        if not options:
            return []
        # Up to half as much again is added at random, so that a second attempt finds something else.
        return [max(options, key=lambda option: option[0] * (1 + self._random.random() / 2))[1]]

    def _cube(self, sides: Sides, value: int, room: int) -> list[tuple[float, Rule]]:
        """A rule for one sample of a side and many like it, with the share of the side that each wire covers."""
        values = self._values
        wanted, avoided = sides[value], sides[1 - value]
        later = wanted >> (start := self._random.randrange(wanted.bit_length()))
        seed = (later & -later) << start  # the first wanted sample from a random place on
        wires = [wire if values[wire] & seed else wire ^ 1 for wire in self._divisors]
        cube: list[Wire] = []
        while avoided:
            self._scans += 2
            wires = [wire for wire in wires if values[wire ^ 1] & avoided]
            if len(cube) == room or not wires:
                return []
            merits = [(values[w] & wanted).bit_count() * (values[w ^ 1] & avoided).bit_count() for w in wires]
            cube.append(wires[merits.index(max(merits))])
            wanted &= values[cube[-1]]
            avoided &= values[cube[-1]]
        return [(wanted.bit_count() / sides[value].bit_count() / len(cube), Rule(tuple(cube), value))]

    def _pruned(self, rules: DecisionList, off: int, on: int) -> DecisionList:
        """Later choices can make earlier ones needless."""
        if length(rules) < 3:
            return rules
        for position in reversed(range(len(rules))):
            before, (cube, value), after = rules[:position], rules[position], rules[position + 1 :]
            if len(rules) > 1 and evaluate(before + after, self._values, off | on) == on:
                rules = before + after
                continue
            for wire in cube[:-1]:
                shorter = Rule(tuple([part for part in rules[position].cube if part != wire]), value)
                if evaluate([*before, shorter, *after], self._values, off | on) == on:
                    rules = [*before, shorter, *after]
        return rules
