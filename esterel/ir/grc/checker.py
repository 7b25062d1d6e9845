"""The invariants of a GRC graph, for tests to run after each pass."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from esterel.ir.grc import graph as g
from esterel.ir.grc.selection import Thread

Branch = tuple[g.Fork, int] | None  # what names a strand; None is the main one


def check_graph(graph: g.Graph) -> None:
    if problems := list(violations(graph)):
        raise AssertionError("\n".join(problems))


def violations(graph: g.Graph) -> Iterator[str]:
    """Nodes are named as `format_graph` names them."""
    for number, thread in enumerate(graph.threads):
        yield from (f"t{number}: {problem}" for problem in _thread_problems(thread))
    nodes = g.in_control_order(graph.root)
    numbers = {node: number for number, node in enumerate(nodes)}
    declared: set[object] = {*graph.threads, *graph.cells, *graph.memories}
    for node, number in numbers.items():
        if any(numbers[successor] <= number for successor in node.successors):
            yield f"n{number}: control flow has a cycle through it"
        if len(node.successors) != _arity(node) or not node.successors and not isinstance(node, g.Finish):
            yield f"n{number}: a {type(node).__name__} has {len(node.successors)} successors"
        yield from (f"n{number}: {problem}" for problem in _node_problems(node, declared))
    yield from (f"n{numbers[node]}: {problem}" for node, problem in _strand_problems(nodes))


def _thread_problems(thread: Thread) -> Iterator[str]:
    if any((stop.thread, stop.low, stop.high) != (thread, n, n) for n, stop in enumerate(thread.stops)):
        yield "its stops are not numbered in order"
    if thread.parent and thread not in thread.parent.branches:
        yield "its parallel does not list it"
    pending = [thread.body] if thread.body else []
    for selection in pending:
        pending += selection.alternatives
        covered = [bound for part in selection.alternatives for bound in (part.low, part.high + 1)]
        bounds = [selection.low, *covered, selection.high + 1]
        if covered and bounds[::2] != bounds[1::2]:
            yield f"the alternatives of {selection.low}..{selection.high} do not divide it"


def _arity(node: g.Node) -> int:
    match node:
        case g.Dispatch():
            return len(node.selections)
        case g.Join():
            return len(node.codes)
        case g.Fork():
            return len(node.successors)
        case g.Act():
            return 2 if node.action.test else 1
        case g.Test():
            return 2
    return 0 if isinstance(node, g.Finish) else 1


def _node_problems(node: g.Node, declared: set[object]) -> Iterator[str]:
    match node:
        case g.Dispatch():
            if any(a.thread is not b.thread or a.high >= b.low for a, b in pairwise(node.selections)):
                yield "its selections are not ascending ranges of one thread"
        case g.Join():
            if any(low >= high for low, high in pairwise(node.codes)):
                yield "its codes do not ascend"
        case g.Enter():
            thread = node.stop.thread
            if thread not in declared or node.stop not in thread.stops[node.stop.low : node.stop.low + 1]:
                yield "it enters no stop of the selection tree"
        case g.Emit():
            if node.incarnation.received:
                yield "it emits a status that is received"
        case g.Act():
            if not declared.issuperset([*node.action.read(), *node.action.written()]):
                yield "it uses a cell that the graph does not list"
        case g.Remember():
            if node.memory not in declared:
                yield "it writes a memory that the graph does not list"


def _strand_problems(nodes: list[g.Node]) -> Iterator[tuple[g.Node, str]]:
    branches: dict[g.Node, Branch] = {nodes[0]: None}
    forks: dict[g.Node, g.Fork] = {}  # by their joins
    for node in nodes:
        branch = branches.get(node)
        reached: list[tuple[g.Node, Branch]] = [(successor, branch) for successor in node.successors]
        if isinstance(node, g.Fork):
            if forks.setdefault(node.join, node) is not node:
                yield node, "its join belongs to another fork"
            reached = [(node.join, branch), *[(entry, (node, n)) for n, entry in enumerate(node.successors)]]
        elif isinstance(node, g.Terminate):
            reached = []
            if not branch or node.successors != [branch[0].join] or node.branch != branch[1]:
                yield node, "it does not lead from its own branch to the join of its fork"
            elif node.code > max(branch[0].join.codes, default=-1):
                yield node, "its join has no successor for so high a code"
        elif isinstance(node, g.Join) and node not in forks:
            yield node, "it joins no fork"
        elif isinstance(node, g.Finish) and branch:
            yield node, "it finishes the instant inside a branch"
        if not isinstance(node, g.Terminate) and any(isinstance(later, g.Join) for later in node.successors):
            yield node, "it leads to a join without a code"
        for later, strand in reached:
            if branches.setdefault(later, strand) != strand:
                yield node, "it leads into another strand"
