"""Writes a GRC graph as text. A line ends with its place, and with the path of its instance if it has one.

The sections are:

    selection       where each thread can rest; its stops are numbered, so a statement is a range of them
    cells           storage: `kept` between instants, a `flag` that each instant clears, or `scratch`
    control         the graph of one instant, from n0; each node comes before its successors
    dependencies    `S: n4, n9 -> n12`: node 12 tests S, so it waits for 4 and 9; `?S` is the same for a value

The nodes are:

    dispatch t1 -> 0: n2, 1..3: n5     branches on the stop at which thread 1 rested
    enter t1.2, stay t1.2              chooses the stop for the next instant
    test A and not S#2, emit S         reads and writes statuses; S#2 is a second incarnation of S, and S'2 another
                                       signal of that name, such as one that carries a value to be combined
    open S                             starts an incarnation
    x := e, call, if e, require e      a data action, test or run-time check
    fork, terminate 1, join            runs branches, and takes their highest code: 0 ended, 1 paused, more for a trap
    remember S as pre(S)               keeps a status for the next instant
    hold r0, checkpoint r0             leaves a suspended region as it was; marks what a weak suspension goes back to
    kill                               marks the path on which an abortion undoes pauses
    finish, finish for good            ends the instant, or the program
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Action, Effect, Invoke, Store
from esterel.ir.grc.dependencies import channels_of
from esterel.ir.grc.selection import Region, Selection, Thread
from esterel.ir.kernel.data import Expression, Signal
from esterel.ir.kernel.printer import MAX_INDENT, DistinctNames, format_expression
from esterel.source import Place


def format_graph(graph: g.Graph) -> str:
    return "".join([line + "\n" for line in GraphText(graph).lines()])


def format_action(action: Action, names: DistinctNames) -> str:
    parts = [f"if {format_expression(action.test, names)}"] if action.test else []
    return "; ".join(parts + [_effect(effect, names) for effect in action.effects]) or "nothing"


def _effect(effect: Effect, names: DistinctNames) -> str:
    def text(expression: Expression) -> str:
        return format_expression(expression, names)

    if isinstance(effect, Store):
        return names(effect.cell) + (f"[{text(effect.index)}]" if effect.index else "") + f" := {text(effect.value)}"
    if isinstance(effect, Invoke):
        references, arguments = ", ".join(map(names, effect.references)), ", ".join(map(text, effect.arguments))
        return f"call {effect.procedure.name}({references})({arguments})"
    return f"require {text(effect.condition)} else {effect.failure.fault.value}"


def located(text: str, place: Place) -> str:
    """A line of a dump, with its place and its instance as a comment."""
    return f"{text:<59} % {place}" + f" in {'/'.join(place.path)}" * bool(place.path)


class GraphText:
    """Names the parts of a graph, and says what each node does."""

    def __init__(self, graph: g.Graph) -> None:
        self.graph = graph
        self.nodes = {node: f"n{number}" for number, node in enumerate(g.in_control_order(graph.root))}
        self._threads = {thread: f"t{number}" for number, thread in enumerate(graph.threads)}
        self._names = DistinctNames()
        self._incarnations: dict[Signal, dict[g.Incarnation, int]] = {}
        self._regions: dict[Region, int] = {}

    def lines(self) -> Iterator[str]:
        yield located(f"module {self.graph.program.name}", self.graph.program.place)
        titles = "selection", "cells", "control", "dependencies"
        sections = self._selection_tree(), self._cells(), self._control(), self._dependencies()
        for title, section in zip(titles, sections, strict=True):
            if lines := list(section):
                yield from ("", title, *["  " + line for line in lines])

    def _selection_tree(self) -> Iterator[str]:
        pending: list[tuple[int, Thread | Selection]] = [(0, self.graph.threads[0])]
        while pending:
            level, item = pending.pop()
            parts: list[Thread | Selection]
            if isinstance(item, Thread):
                text, parts = f"thread {self._threads[item]}", [part for part in (item.body, item.over) if part]
            else:
                text, parts = f"{_range(item)} {item.name or 'one of'}", [*item.alternatives, *item.branches]
            yield located("  " * min(level, MAX_INDENT) + text, item.place)
            pending += [(level + 1, part) for part in reversed(parts)]

    def _cells(self) -> Iterator[str]:
        for cell in self.graph.cells:
            initial = f" := {format_expression(cell.initial, self._names)}" if cell.initial else ""
            yield located(f"{cell.lifetime.value} {self._names(cell)}{initial} : {cell.type}", cell.place)

    def _control(self) -> Iterator[str]:
        for node, name in self.nodes.items():
            edges = [f"{label}: " * bool(label) + self.nodes[successor] for label, successor in self.edges(node)]
            yield located(f"{name}: {self.describe(node)}" + f" -> {', '.join(edges)}" * bool(edges), node.place)

    def _dependencies(self) -> Iterator[str]:
        for name, writers, readers in self.dependencies():
            yield f"{name}: {self._listed(writers)} -> {self._listed(readers)}"

    def _listed(self, nodes: Iterable[g.Node]) -> str:
        return ", ".join([self.nodes[node] for node in nodes])

    def dependencies(self) -> Iterator[tuple[str, list[g.Node], list[g.Node]]]:
        """Each status or value, the nodes that write it, and those that wait for them."""
        for channel in channels_of(self.nodes):
            writer = channel.writers[0]
            if isinstance(writer, g.Emit):
                name = self._incarnation(writer.incarnation)
            else:
                assert isinstance(writer, g.Act) and writer.writes
                name = "?" + self._incarnation(writer.writes)
            yield name, channel.writers, list(dict.fromkeys(channel.readers))

    def edges(self, node: g.Node) -> Iterator[tuple[str, g.Node]]:
        """The successors, each with the case in which it is taken."""
        labels = [""] * len(node.successors)
        if isinstance(node, g.Dispatch):
            labels = [_range(selection) for selection in node.selections]
        elif isinstance(node, g.Join):
            labels = [str(code) for code in node.codes]
        elif isinstance(node, (g.Test, g.Act)) and len(labels) == 2:
            labels = ["yes", "no"]
        return zip(labels, node.successors, strict=True)

    def describe(self, node: g.Node) -> str:
        match node:
            case g.Dispatch():
                return f"dispatch {self._threads[node.selections[0].thread]}"
            case g.Test():
                return f"test {self._formula(node.formula)}"
            case g.Act():
                return format_action(node.action, self._names)
            case g.Emit():
                return f"emit {self._incarnation(node.incarnation)}"
            case g.Open():
                return "open " + ", ".join(map(self._incarnation, node.incarnations))
            case g.Enter():
                return f"{'stay' if node.again else 'enter'} {self._threads[node.stop.thread]}.{node.stop.low}"
            case g.Remember():
                return f"remember {self._incarnation(node.incarnation)} as {self._formula(node.memory)}"
            case g.Checkpoint() | g.Hold():
                region = self._regions.setdefault(node.region, len(self._regions))
                return f"{type(node).__name__.lower()} r{region} of {self._threads[node.thread]}"
            case g.Fork():
                return f"fork until {self.nodes[node.join]}"
            case g.Terminate():
                return f"terminate {node.code}"
            case g.Finish():
                return "finish" if node.alive else "finish for good"
        return type(node).__name__.lower()

    def _incarnation(self, incarnation: g.Incarnation) -> str:
        known = self._incarnations.setdefault(incarnation.signal, {})
        number = known.setdefault(incarnation, len(known) + 1)
        return self._names(incarnation.signal) + f"#{number}" * (number > 1)

    def _formula(self, formula: g.Formula, nested: bool = False) -> str:
        match formula:
            case g.Status():
                return self._incarnation(formula.incarnation)
            case g.Memory():
                return f"pre({'not ' * formula.absent}{self._names(formula.signal)})"
            case g.Inverse():
                return "not " + self._formula(formula.operand, True)
        text = (" and " if formula.conjunctive else " or ").join([self._formula(f, True) for f in formula.operands])
        return f"({text})" if nested else text


def _range(selection: Selection) -> str:
    return str(selection.low) + f"..{selection.high}" * (selection.high > selection.low)
