"""Writes the effects of valued emissions. Only those that can meet another pay for combination or for a check."""

from __future__ import annotations

from collections import Counter

from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Lifetime, Store
from esterel.ir.kernel.data import Expression
from esterel.ir.types import BOOLEAN
from esterel.passes.grc.storage import TRUE, Storage


def settle_emissions(root: g.Node, storage: Storage, values: dict[g.Act, Expression]) -> None:
    nodes = g.in_control_order(root)
    writers = {node: node.writes for node in nodes if isinstance(node, g.Act) and node.writes}
    counts = Counter(writers.values())
    shared = [i for i, count in counts.items() if count > 1 and (storage.checks or i.signal.combine)]
    latecomers = _latecomers(nodes, shared, writers) if shared else set()
    for node, incarnation in writers.items():
        if node in latecomers and not incarnation.written:
            signal = incarnation.signal
            incarnation.written = storage.cell(f"{signal.name}_written", BOOLEAN, signal.place, Lifetime.FLAG)
    for node, incarnation in writers.items():
        flag = incarnation.written
        if flag and node in latecomers:
            effects = storage.emit_again(incarnation.signal, values[node], flag, node.place)
        else:
            effects = storage.assign(incarnation.signal, values[node], node.place)
        node.action.effects = (*effects, Store(flag, TRUE)) if flag else tuple(effects)


def _latecomers(nodes: list[g.Node], shared: list[g.Incarnation], writers: dict[g.Act, g.Incarnation]) -> set[g.Act]:
    """The writers that can run after another of the same incarnation, in sequence or in parallel."""
    numbers = {incarnation: number for number, incarnation in enumerate(shared)}
    # What may have been written on the way to a node, as two masks: before its branch began, and since.
    arriving: dict[g.Node, tuple[int, int]] = {nodes[0]: (0, 0)}
    forked: dict[g.Node, tuple[int, int, list[int]]] = {}
    concurrent = 0
    found = set()
    for node in nodes:
        if isinstance(node, g.Join):
            before, since, branches = forked.pop(node)
            together = 0
            for written in branches:
                concurrent |= together & written
                together |= written
            since |= together
        else:
            before, since = arriving.pop(node)
        if isinstance(node, g.Terminate):
            forked[node.successors[0]][2][node.branch] |= since
            continue
        if isinstance(node, g.Fork):
            forked[node.join] = before, since, [0] * len(node.successors)
            before, since = before | since, 0
        elif isinstance(node, g.Act) and node.writes in numbers:
            bit = 1 << numbers[writers[node]]
            if (before | since) & bit:
                found.add(node)
            since |= bit
        for successor in node.successors:
            arriving[successor] = before, since | arriving[successor][1] if successor in arriving else since
    return found | {node for node, target in writers.items() if target in numbers and concurrent >> numbers[target] & 1}
