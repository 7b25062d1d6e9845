"""Removes from the graph what cannot matter. This may hide a causality error, so prove the program first."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection

from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Action, Cell, Store, is_silent, operands
from esterel.ir.grc.selection import Selection, Thread, regions_around
from esterel.ir.kernel.data import Literal

ROUNDS = 3  # removing a test can leave an emission unreachable, which decides another test, and so on


def simplify(graph: g.Graph, omitted: Collection[g.Node] = ()) -> None:
    """`omitted` are actions that somebody else performs."""
    read = {*graph.values.values(), *(cell for site in graph.tasks for cell in site.cells())}
    nodes = g.in_control_order(graph.root)
    for node in nodes:
        if isinstance(node, g.Act):
            read.update(node.action.read())
    for node in nodes:
        if isinstance(node, g.Act):
            node.action = Action(node.place) if node in omitted else _without_dead_stores(node.action, read)
    for _ in range(ROUNDS):
        bypass = _Bypass(graph, nodes)
        graph.root = bypass.run()
        if not bypass.decided:
            break
        nodes = g.in_control_order(graph.root)


def _without_dead_stores(action: Action, read: set[Cell]) -> Action:
    kept = tuple(
        effect
        for effect in action.effects
        if not isinstance(effect, Store) or effect.cell in read or not all(map(is_silent, operands(effect)))
    )
    return action if len(kept) == len(action.effects) else Action(action.place, kept, action.test)


class _Bypass:
    """One backward pass that replaces each useless node by its successor."""

    def __init__(self, graph: g.Graph, nodes: list[g.Node]) -> None:
        self._nodes = nodes
        self.decided = False  # did a decision go? Then more may follow
        self._emitted: set[g.Incarnation] = set()
        self._observed: set[g.Incarnation | g.Memory] = set(graph.outputs.values())
        self._around_tasks = {r for site in graph.tasks if site.stop for r in regions_around(site.stop.region)}
        entered: dict[Thread, set[int]] = defaultdict(set)
        for node in nodes:
            if isinstance(node, g.Emit):
                self._emitted.add(node.incarnation)
            elif isinstance(node, g.Test):
                self._observed.update([x.incarnation if isinstance(x, g.Status) else x for x in g.leaves(node.formula)])
            elif isinstance(node, g.Remember):
                self._observed.add(node.incarnation)
            elif isinstance(node, g.Enter):
                entered[node.stop.thread].add(node.stop.low)
        self._entered = {thread: sorted({0, *entered[thread]}) for thread in graph.threads}  # 0 may be the start

    def run(self) -> g.Node:
        replacements: dict[g.Node, g.Node] = {}
        for node in reversed(self._nodes):
            node.successors = [replacements.get(successor, successor) for successor in node.successors]
            if replacement := self._replacement(node):
                replacements[node] = replacement
        return replacements.get(self._nodes[0], self._nodes[0])

    def _replacement(self, node: g.Node) -> g.Node | None:
        match node:
            case g.Emit():
                useless = node.incarnation not in self._observed
            case g.Test():
                formula = self._fold(node.formula)
                if isinstance(formula, bool):
                    return self._decide(node.successors[not formula])
                node.formula = formula
                return self._decide(node.successors[0]) if node.successors[0] is node.successors[1] else None
            case g.Act():
                test = node.action.test
                if isinstance(test, Literal) and not node.action.effects:
                    return self._decide(node.successors[not test.value])
                useless = not node.action.effects and node.successors[0] is node.successors[-1]
                useless = useless and (not test or is_silent(test))
            case g.Enter():
                useless = node.again
            case g.Dispatch():
                live = [n for n, selection in enumerate(node.selections) if self._is_entered(selection)] or [0]
                self.decided |= len(live) < len(node.selections)
                node.selections = [node.selections[n] for n in live]
                node.successors = [node.successors[n] for n in live]
                useless = len(set(node.successors)) == 1
            case g.Remember():
                useless = node.memory not in self._observed
            case g.Hold():
                useless = not node.region.weak and node.region not in self._around_tasks
            case _:
                useless = isinstance(node, g.Kill)
        return node.successors[0] if useless else None

    def _decide(self, successor: g.Node) -> g.Node:
        self.decided = True
        return successor

    def _is_entered(self, selection: Selection) -> bool:
        stops = self._entered[selection.thread]
        position = bisect_left(stops, selection.low)
        return position < len(stops) and stops[position] <= selection.high

    def _fold(self, formula: g.Formula) -> g.Formula | bool:
        if isinstance(formula, g.Status):
            return formula if formula.incarnation.received or formula.incarnation in self._emitted else False
        if isinstance(formula, g.Inverse):
            return g.inverse(self._fold(formula.operand))
        if isinstance(formula, g.Junction):
            return g.junction(formula.conjunctive, [self._fold(operand) for operand in formula.operands])
        return formula
