"""What must run before what, beyond control flow: emissions before tests, and writes of a value before its reads."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable

from esterel.ir.grc import graph as g
from esterel.support.record import record

Waiters = dict[g.Node, list[g.Node]]  # for each node, those that wait for it


@record
class Strand:
    """One branch of one Fork, or the main thread. A thread of the program has a strand for each copy of its code."""

    fork: g.Fork | None
    parent: Strand | None
    depth: int


def strands_of(nodes: list[g.Node]) -> dict[g.Node, Strand]:
    """`nodes` are in control order. A Fork and its Join belong to the strand around them."""
    strands = {nodes[0]: Strand(None, None, 0)}
    for node in nodes:
        strand = strands[node]
        if isinstance(node, g.Fork):
            strands[node.join] = strand
            for entry in node.successors:
                strands[entry] = Strand(node, strand, strand.depth + 1)
        elif not isinstance(node, g.Terminate):
            for successor in node.successors:
                strands[successor] = strand
    return strands


@record
class Gather(g.Node):
    """Stands for all the nodes that it waits for, so that m writers and n readers need m + n edges."""


@record
class Accesses:
    """To one *channel*: the status or the value of one incarnation."""

    writers: list[g.Node]
    readers: list[g.Node]


def channels_of(nodes: Iterable[g.Node]) -> list[Accesses]:
    statuses: dict[g.Incarnation, Accesses] = defaultdict(lambda: Accesses([], []))
    values: dict[g.Incarnation, Accesses] = defaultdict(lambda: Accesses([], []))
    for node in nodes:
        if isinstance(node, g.Emit):
            statuses[node.incarnation].writers.append(node)
        elif isinstance(node, g.Test):
            for leaf in g.leaves(node.formula):
                if isinstance(leaf, g.Status):
                    statuses[leaf.incarnation].readers.append(node)
        elif isinstance(node, g.Act):
            if node.writes:
                values[node.writes].writers.append(node)
            for incarnation in node.awaits:
                values[incarnation].readers.append(node)
    return [channel for channel in (*statuses.values(), *values.values()) if channel.writers and channel.readers]


def all_dependencies(channels: list[Accesses]) -> Waiters:
    """Every reader waits for every writer. If that makes no cycle, the program is constructive."""
    waiters: Waiters = defaultdict(list)
    for channel in channels:
        waiters[_gather(channel.writers, waiters)] += channel.readers
    return waiters


def concurrent_dependencies(
    channels: list[Accesses], strands: dict[g.Node, Strand]
) -> tuple[Waiters, dict[object, list[object]]]:
    """Only those between parallel branches: in a constructive program, control flow takes care of the others.

    Also returns a graph in which a strand leads, through a hub, to the sibling strands that wait for it.
    """
    waiters: Waiters = defaultdict(list)
    precedes: dict[object, list[object]] = defaultdict(list)
    for channel in channels:
        levels: dict[int, dict[Strand, Accesses]] = defaultdict(lambda: defaultdict(lambda: Accesses([], [])))
        for node in channel.writers:
            levels[strands[node].depth][strands[node]].writers.append(node)
        for node in channel.readers:
            levels[strands[node].depth][strands[node]].readers.append(node)
        depth = max(levels)
        while len(levels) > 1 or len(levels[depth]) > 1:
            forks: dict[g.Node | None, dict[Strand, Accesses]] = defaultdict(dict)
            for strand, uses in levels.pop(depth).items():
                forks[strand.fork][strand] = uses
            depth -= 1
            for siblings in forks.values():
                if len(siblings) > 1:
                    _order_siblings(siblings, waiters, precedes)
                for strand, uses in siblings.items():
                    assert strand.parent
                    levels[depth][strand.parent].writers += uses.writers
                    levels[depth][strand.parent].readers += uses.readers
    return waiters, precedes


def _order_siblings(siblings: dict[Strand, Accesses], waiters: Waiters, precedes: dict[object, list[object]]) -> None:
    uses = list(siblings.values())
    if not any(use.writers for use in uses) or not any(use.readers for use in uses):
        return
    for use in uses:
        if len(use.writers) > 1:
            use.writers = [_gather(use.writers, waiters)]
    for direction in (uses, uses[::-1]):  # each branch waits for those on one side of it, then on the other
        passed: list[g.Node] = []
        for use in direction:
            if passed and use.readers:
                passed = [_gather(passed, waiters)]
                waiters[passed[0]] += use.readers
            passed += use.writers
    hub = object()
    for strand, use in siblings.items():
        if use.writers:
            precedes[strand].append(hub)
        if use.readers:
            precedes[hub].append(strand)


def _gather(nodes: list[g.Node], waiters: Waiters) -> g.Node:
    if len(nodes) == 1:
        return nodes[0]
    gather = Gather(nodes[0].place, [])
    for node in nodes:
        waiters[node].append(gather)
    return gather


def count_predecessors(nodes: list[g.Node], waiters: Waiters) -> dict[g.Node, int]:
    pending: dict[g.Node, int] = dict.fromkeys(nodes, 0)
    for node in nodes:
        for successor in node.successors:
            pending[successor] += 1
    for waiting in waiters.values():
        for node in waiting:
            pending[node] = pending.get(node, 0) + 1
    return pending


def is_acyclic(nodes: list[g.Node], waiters: Waiters) -> bool:
    pending = count_predecessors(nodes, waiters)
    ready = [nodes[0]]
    for node in ready:
        for later in node.successors + waiters[node] if node in waiters else node.successors:
            pending[later] -= 1
            if not pending[later]:
                ready.append(later)
    return len(ready) == len(pending)


def visiting_order(members: list[g.Node]) -> tuple[list[g.Node], list[g.Node]]:
    """All nodes of a cycle, in control order and if possible after what they wait for; and those that are not."""
    positions = {member: number for number, member in enumerate(members)}
    waiters = all_dependencies(channels_of(members))
    awaited = count_predecessors([], waiters)
    unreached = dict.fromkeys(members, 0)
    for successor in (n for member in members for n in member.successors if n in positions):
        unreached[successor] += 1
    blocked = [positions[member] for member in members if not unreached[member]]
    ready = [member for member in members if not unreached[member] and not awaited.get(member)][::-1]
    order: dict[g.Node, None] = {}
    early = []
    while ready or blocked:
        node = ready.pop() if ready else members[heapq.heappop(blocked)]
        if node in order:
            continue
        if awaited.get(node):
            early.append(node)
        order[node] = None
        for waiter in waiters.get(node, ()):
            awaited[waiter] -= 1
            if not awaited[waiter] and not unreached.get(waiter):
                ready.append(waiter)
        for successor in filter(positions.__contains__, node.successors):
            unreached[successor] -= 1
            if not unreached[successor]:
                heapq.heappush(blocked, positions[successor])
                ready += [] if awaited.get(successor) else [successor]
    return [node for node in order if node in positions], early
