"""Rewrites that keep the function of every gate, and so need no proof."""

from __future__ import annotations

from collections import Counter

from esterel.ir.circuit.netlist import Wire
from esterel.passes.sequential.editor import Editor

WIDEST = 60  # of a gate whose pairs of wires are all tried


def factor(editor: Editor, node: int) -> None:
    """`a.b or a.c or d` becomes `a.(b or c) or d`."""
    network = editor.network
    while node in network.fanins:
        terms = [wire for wire in network.fanins[node] if wire & 1 and network.is_private(wire)]
        if len(terms) < 2:
            return
        editor.effort.spend(5 * len(terms))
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
    """Gives a gate of their own to wires that this gate and others all read."""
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
        editor.effort.spend(20 * len(users))


def _most_users_of_a_pair(editor: Editor, cube: tuple[Wire, ...]) -> list[int]:
    fanins, readers = editor.network.fanins, editor.network.readers
    shared = [wire for wire in cube if len(readers[wire >> 1]) > 1]
    best: list[int] = []
    for position, first in enumerate(shared):
        for second in shared[:position]:
            both = readers[first >> 1] & readers[second >> 1]
            if len(both) > max(1, len(best)):
                best = max(best, [user for user in both if first in fanins[user] and second in fanins[user]], key=len)
    editor.effort.spend(2 + len(shared) ** 2 // 4)
    return sorted(best)
