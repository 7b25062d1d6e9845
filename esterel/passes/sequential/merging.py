"""Merges states that no run can tell apart, such as two pauses that wait for the same thing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from esterel.ir.circuit.netlist import FALSE, TRUE, Wire
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.folding import Fold, try_fold
from esterel.passes.sequential.graph import assign, simulate

CANDIDATES = 6  # for one register


def merge_states(editor: Editor) -> None:
    """Goes on while it succeeds: states are often equivalent because those after them are."""
    latches = editor.design.latches
    merged = True
    while merged and editor.effort.left:
        merged = False
        for plan in _candidates(editor):
            if editor.effort.left and all(wire >> 1 in latches for wire in [plan.register, *plan.hosts]):
                merged |= _is_invisible(editor, plan) and try_fold(editor, plan, price=len(plan.hosts) + 2)


def _candidates(editor: Editor) -> list[Fold]:
    return [*_into_second_state(editor), *_alike_pairs(editor)]


def _alike_pairs(editor: Editor) -> Iterator[Fold]:
    """Registers that are never true together, and reach the same ports."""
    design, values = editor.design, editor.values
    reached: dict[int, int] = defaultdict(int, {sink: 1 << n for n, sink in enumerate(design.ports)})
    for node in reversed(editor.network.order()):
        for wire in editor.network.fanins[node]:
            reached[wire >> 1] |= reached[node]
    editor.effort.spend(len(reached))
    alike: dict[object, list[Wire]] = defaultdict(list)
    for node, latch in design.latches.items():
        earlier = alike[reached[node], latch.domain]
        for host in reversed(earlier[-CANDIDATES:]):
            if not values[host] & values[2 * node]:
                yield Fold(2 * node, (host,), 0)
        earlier.append(2 * node)


def _into_second_state(editor: Editor) -> Iterator[Fold]:
    """The first instant may be like the one that follows it when no input is present."""
    latches, network = editor.design.latches, editor.network
    values = {FALSE: 0, TRUE: 1}
    for wire in editor.design.specification.free:
        assign(values, wire, 0)
    for node, latch in latches.items():
        assign(values, 2 * node, latch.initial)
    simulate(network.fanins, network.order(), values)
    hosts = [node for node, latch in latches.items() if values[2 * latch.sink] and not latch.initial]
    for node, latch in latches.items():
        if network.driver(latch.sink) == FALSE and all(latches[host].domain is latch.domain for host in hosts):
            yield Fold(2 * node, tuple([2 * host for host in hosts]), 0)


def _is_invisible(editor: Editor, plan: Fold) -> bool:
    """Do the samples react alike when control is moved from the register to the hosts?"""
    network, latches, before = editor.network, editor.design.latches, editor.values
    moved = [plan.register, *plan.hosts]
    affected = set[int]().union(*[network.downstream(wire >> 1) for wire in moved])
    after = dict(before)
    assign(after, plan.register, 0)
    for host in plan.hosts:
        assign(after, host, before[host] | before[plan.register])
    simulate(network.fanins, sorted(affected, key=network.rank.__getitem__), after)
    editor.effort.spend(len(before) // 50 + 2 * len(affected))
    own, *shared = [2 * latches[wire >> 1].sink for wire in moved]
    others = {2 * sink for sink in affected & network.sinks} - {own, *shared}
    return all(before[sink] == after[sink] for sink in others) and all(
        before[sink] | before[own] == after[sink] | after[own] for sink in shared
    )
