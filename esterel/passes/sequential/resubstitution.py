"""Expresses each gate anew from wires that are there anyway, its *divisors*, using every don't-care.

A gate's value matters only within the care set, and only where it reaches a sink. Moves that gain nothing are
taken too, since they open the way for others. Around each move come factoring and sharing, which keep the function of
every gate and so need no proof.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from esterel.ir.circuit.netlist import Wire
from esterel.passes.sequential.decision_lists import DIVISORS_PER_WORK, DecisionList, Learner, Rule, implying, length
from esterel.passes.sequential.editor import NODES_READ_PER_WORK, NODES_WALKED_PER_WORK, Editor, ProofResult, Window

DIVISORS = 200
STARTING_READERS = 4  # in a large circuit, divisors are sought around the gate and so many that it feeds
ATTEMPTS = 12  # each refuted guess teaches a sample
LARGEST_REGION = 12  # in two-input gates
REGION_SIZES = 2, 4, LARGEST_REGION, LARGEST_REGION  # a visit draws one
LIGHTENING = 2, 3, 5, 10  # a visit for timing draws one, and reads only wires that are so many times lighter
WIDEST = 60  # of a gate whose pairs of wires are all tried for sharing

WORK_PER_TERM = 5
WORK_PER_REWIRING = 20
WORK_PER_WEIGHED_GATE = 2
PAIRS_PER_WORK = 6


def resubstitute(editor: Editor, nodes: Iterable[int], uphill: float = 0, greedy: bool = False) -> None:
    """One visit to each gate. With probability `uphill`, a move may cost a gate. If `greedy`, each must gain."""
    network = editor.network
    for node in nodes:
        if not editor.budget.left:
            return
        if node in network.fanins and node not in network.sinks:
            first_new = network.nodes
            network.flatten(node)
            factor(editor, node)
            if node in network.fanins:
                _Visit(editor, node, -1 if greedy else int(editor.random.random() < uphill)).run()
            for gate in [node, *range(first_new, network.nodes)]:
                share(editor, gate)


def divisors_near(editor: Editor, window: Window, excluded: Iterable[int] = ()) -> list[Wire]:
    """The nearest wires that the node may read: none that it feeds, and none that would make it wait for a new test."""
    network = editor.network
    fanins, readers, tests = network.fanins, network.readers, network.support
    if len(readers) - len(window.downstream) - len(network.sinks) <= DIVISORS:
        nearby = sorted(readers)
    else:
        nearby = []
        seen = {window.node}
        front = [window.node, *window.watched[:STARTING_READERS]]
        while front and len(nearby) < DIVISORS:
            around = {wire >> 1 for node in front for wire in fanins.get(node, ())}
            around.update(*[readers[node] for node in front if node not in window.downstream])
            front = sorted(around - seen)
            seen |= around
            if len(front) > DIVISORS:
                front = editor.random.sample(front, DIVISORS)
            nearby += [node for node in front if node not in window.downstream]
    barred = window.downstream.union([0, window.node], excluded)
    new_tests = ~tests[window.node]
    editor.budget.charge(len(nearby) // NODES_WALKED_PER_WORK)
    return [
        2 * node
        for node in nearby
        if node not in barred and not tests[node] & new_tests and (readers[node] or node in editor.design.latches)
    ]


class _Visit:
    """One attempt to replace a gate, with some of the gates that only it reads, by a function of its divisors."""

    def __init__(self, editor: Editor, node: int, slack: int) -> None:
        self._editor = editor
        self._network = network = editor.network
        self._cube = network.fanins[node]
        self._window = editor.window(node)
        self._region: list[int] = []  # the gates that new rules would replace
        self._slack = slack  # the gates that a move may cost
        self._limit = 1 + slack
        wanted = editor.random.choice(REGION_SIZES)
        for gate in network.private(node):
            if self._limit > wanted:
                break
            self._region.append(gate)
            self._limit += len(network.fanins[gate]) - 1
        self._divisors = divisors_near(editor, self._window, self._region)
        self._for_timing = (
            editor.random.random() < editor.timing.goal.urgency
            and editor.timing.cost(self._window.downstream & network.sinks) > 0
        )
        if self._for_timing:
            heaviest = max(1, editor.timing.weight(node) / editor.random.choice(LIGHTENING))
            self._divisors = [wire for wire in self._divisors if editor.timing.weight(wire >> 1) <= heaviest]

    def run(self) -> None:
        editor = self._editor
        for _ in range(ATTEMPTS):
            off, on = editor.sides(self._window)
            rules = self._propose(off, on)
            if rules is None or editor.substitute(self._window, rules) is not ProofResult.REFUTED:
                return

    def _propose(self, off: int, on: int) -> DecisionList | None:
        editor = self._editor
        if not off or not on:
            return [Rule((), int(not off))]
        gain, cube = self._rewired(off, on)
        if gain > 0 and self._pays([Rule(cube, 1)], gain):
            return [Rule(cube, 1)]
        learner = Learner(self._divisors, editor.values, editor.random)
        rules = learner.guess(off, on, LARGEST_REGION if self._for_timing else min(self._limit, LARGEST_REGION))
        editor.budget.charge(learner.work)
        if rules and not self._is_as_before(rules) and self._pays(rules, self._limit - length(rules)):
            return rules
        return [Rule(cube, 1)] if gain == 0 <= self._slack and self._pays([Rule(cube, 1)], 0) else None

    def _pays(self, rules: DecisionList, gates_saved: int) -> bool:
        timing, window = self._editor.timing, self._window
        self._editor.budget.charge(WORK_PER_WEIGHED_GATE * len(window.ordered))
        return timing.cost_of_change(window.node, rules, window.ordered) <= gates_saved

    def _rewired(self, off: int, on: int) -> tuple[int, tuple[Wire, ...]]:
        """The best cube that has at most one new wire, and the gates that it saves (negative if there is none)."""
        editor = self._editor
        values = editor.values
        needed = self._needed_for(off)
        if not all(needed.values()):
            return self._without([wire for wire in self._cube if not needed[wire]], [], off)
        best: tuple[int, tuple[Wire, ...]] = -1, ()
        candidates = implying(self._divisors, values, off, on)
        editor.budget.charge(len(self._divisors) // DIVISORS_PER_WORK + len(candidates) * len(needed) // PAIRS_PER_WORK)
        editor.random.shuffle(candidates)
        for wire, covered in candidates:
            if wire ^ 1 not in needed and (spare := [w for w, only in needed.items() if only & covered == only]):
                best = max(best, self._without(spare, [wire ^ 1], off), key=lambda option: option[0])
        return best

    def _needed_for(self, off: int) -> dict[Wire, int]:
        """For each wire of the cube, the samples where it alone makes the gate false."""
        values = self._editor.values
        once = twice = 0
        for wire in self._cube:
            twice |= once & values[wire ^ 1]
            once |= values[wire ^ 1]
        single = off & ~twice
        return {wire: single & values[wire ^ 1] for wire in self._cube}

    def _without(self, spare: list[Wire], added: list[Wire], off: int) -> tuple[int, tuple[Wire, ...]]:
        """Drops as many of the spare wires as possible, the dearest first."""
        values = self._editor.values
        prices = {wire: self._price(wire) for wire in spare}
        kept = [wire for wire in self._cube if wire not in prices] + added
        for wire in kept:
            off &= values[wire]
        spare = sorted(spare, key=lambda wire: prices[wire] + self._editor.random.random())
        before = [off]
        for wire in spare:
            before.append(before[-1] & values[wire])
        gain, after = -len(added), off
        for wire, earlier in zip(reversed(spare), reversed(before[:-1]), strict=True):
            if earlier & after:
                kept.append(wire)
                after &= values[wire]
            else:
                gain += prices[wire]
        return gain, tuple(kept)

    def _price(self, wire: Wire) -> int:
        network = self._network
        if not network.is_private(wire):
            return 1
        return 1 + sum([len(network.fanins[gate]) - 1 for gate in islice(network.private(wire >> 1), LARGEST_REGION)])

    def _is_as_before(self, rules: DecisionList) -> bool:
        read = [wire >> 1 for gate in self._region for wire in self._network.fanins[gate]]
        leaves = sorted([node for node in read if node not in self._region])
        return leaves == sorted([wire >> 1 for rule in rules for wire in rule.cube])


def factor(editor: Editor, node: int) -> None:
    """`a.b or a.c or d` becomes `a.(b or c) or d`."""
    network = editor.network
    while node in network.fanins:
        terms = [wire for wire in network.fanins[node] if wire & 1 and network.is_private(wire)]
        if len(terms) < 2:
            return
        editor.budget.charge(WORK_PER_TERM * len(terms))
        common, count = Counter([part for term in terms for part in network.fanins[term >> 1]]).most_common(1)[0]
        if count < 2:
            return
        cubes = {term: network.fanins[term >> 1] for term in terms if common in network.fanins[term >> 1]}
        rests = [editor.conjoin([part for part in cube if part != common]) for cube in cubes.values()]
        none = editor.conjoin([rest ^ 1 for rest in rests])
        product = editor.conjoin([common, none ^ 1])
        network.rewire(node, [product ^ 1, *[wire for wire in network.fanins[node] if wire not in cubes]])
        network.release([product, none, *rests])


def share(editor: Editor, node: int) -> None:
    """Gives a gate of their own to wires that this gate and others all read: `a.b.c, a.b.d` become `s.c, s.d`."""
    network = editor.network
    while 0 < len(network.fanins.get(node, ())) <= WIDEST:
        users = _most_users_of_a_pair(editor, network.fanins[node])
        if len(users) < 2:
            return
        common = set.intersection(*[set(network.fanins[user]) for user in users])
        exact = [user for user in users if len(network.fanins[user]) == len(common)]
        shared = 2 * exact[0] if exact else editor.conjoin(common)
        network.rewire(shared >> 1, common)  # narrows its tests to those of the new readers
        for user in users:
            if shared >> 1 not in network.fanins:  # its readers have folded to constants, and taken it with them
                break
            if user != shared >> 1 and common.issubset(network.fanins.get(user, ())):
                network.rewire(user, [shared, *set(network.fanins[user]) - common])
        editor.budget.charge(WORK_PER_REWIRING * len(users))


def _most_users_of_a_pair(editor: Editor, cube: tuple[Wire, ...]) -> list[int]:
    fanins, readers = editor.network.fanins, editor.network.readers
    shared = [wire for wire in cube if len(readers[wire >> 1]) > 1]
    best: list[int] = []
    for position, first in enumerate(shared):
        for second in shared[:position]:
            both = readers[first >> 1] & readers[second >> 1]
            if len(both) > max(1, len(best)):
                best = max(best, [user for user in both if first in fanins[user] and second in fanins[user]], key=len)
    editor.budget.charge(2 + len(shared) ** 2 // NODES_READ_PER_WORK)
    return sorted(best)
