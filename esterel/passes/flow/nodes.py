"""The control variables of a GRC, and the steps for each node that does not involve other strands."""

from __future__ import annotations

from collections import defaultdict

from esterel.backends.c.data import Data
from esterel.backends.c.unit import Unit
from esterel.ir.flow.steps import Builder, Step, Var
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Action, Cell, Lifetime, Store, read
from esterel.ir.grc.selection import Region, Selection, Thread
from esterel.passes.flow.constants import marked_literal
from esterel.passes.flow.speculation import Speculation, odds


class Nodes:
    def __init__(self, graph: g.Graph, unit: Unit, builder: Builder) -> None:
        self._unit = unit
        self._builder = builder
        self.first = Var("first", packed=True)
        self.ended = Var("ended", packed=True)
        self.cleared: set[Var] = set()
        self.cleared_cells: set[Cell] = set()
        self._bits: dict[g.Incarnation | g.Memory, Var] = {}
        self._outcome = ""
        self._data = Data(unit.frame, unit.host, unit.data.port, marked_literal)
        self._speculation = Speculation(unit.data)
        self._states: dict[Thread, Var] = {}
        self._owners: dict[Thread, tuple[Var, int] | None] = {}
        for thread in graph.threads:
            self._declare(thread)
        self._contents: dict[Region, list[Var | Cell]] = defaultdict(list)  # the state that a weak suspension holds
        self._shadows: dict[tuple[Region, Var | Cell], Var | Cell] = {}
        state: list[tuple[Var | Cell, Region | None]] = [
            *((self._states[thread], thread.region) for thread in self._states),
            *((self.bit(memory), memory.region) for memory in graph.memories),
            *((cell, cell.domain) for cell in graph.cells if cell.lifetime is Lifetime.KEPT),
        ]
        for item, region in state:
            while region := region and region.domain:
                self._contents[region].append(item)
                region = region.parent

    def _declare(self, thread: Thread) -> None:
        """A thread with one stop needs no variable, and one with a start stop besides can do with `first`."""
        owner = None
        if stop := thread.parent:
            owner = (self._states[stop.thread], stop.low) if stop.thread in self._states else self._owners[stop.thread]
        self._owners[thread] = owner
        if len(thread.stops) > 1 + thread.stops[0].is_start:
            self._states[thread] = Var(f"line{thread.place.line}", len(thread.stops), kept=True, owner=owner)

    def bit(self, item: g.Incarnation | g.Memory) -> Var:
        if item not in self._bits:
            kept = isinstance(item, g.Memory)
            self._bits[item] = Var("pre_" * kept + item.signal.name, kept=kept, packed=True)
        return self._bits[item]

    def test(self, formula: g.Formula, yes: Step, no: Step) -> Step:
        while isinstance(formula, g.Inverse):
            formula, yes, no = formula.operand, no, yes
        if not isinstance(formula, g.Junction):
            return self._builder.branch(((self._leaf(formula), True),), yes, no)
        wanted = formula.conjunctive  # an `or` fails if all its operands do
        if not wanted:
            yes, no = no, yes
        cube = []
        for operand in reversed(formula.operands):
            leaf = operand.operand if isinstance(operand, g.Inverse) else operand
            if isinstance(leaf, (g.Status, g.Memory)):
                cube.append((self._leaf(leaf), wanted == (leaf is operand)))
            else:
                yes = self.test(operand, yes, no) if wanted else self.test(operand, no, yes)
        return self._builder.branch(tuple(reversed(cube)), yes, no)

    def _leaf(self, leaf: g.Status | g.Memory) -> Var:
        return self.bit(leaf.incarnation if isinstance(leaf, g.Status) else leaf)

    def dispatch(self, choices: list[tuple[Selection, Step]]) -> Step:
        return self._switch(choices[0][0].thread, [(stop.low, step) for stop, step in choices], choices[-1][0].high)

    def sample(self, choices: list[tuple[Selection, Step]], otherwise: Step) -> Step:
        """A dispatch that may also run while its thread rests elsewhere."""
        thread, runs = choices[0][0].thread, [(stop.low, step) for stop, step in choices]
        if thread not in self._states:
            return self.dispatch(choices)
        beyond, size = choices[-1][0].high + 1, self._states[thread].size
        runs = [(0, otherwise)] * (runs[0][0] > 0) + runs + [(beyond, otherwise)] * (beyond < size)
        return self._switch(thread, runs, size - 1)

    def _switch(self, thread: Thread, runs: list[tuple[int, Step]], last: int) -> Step:
        if thread in self._states:
            return self._builder.switch(self._states[thread], runs, last)
        return self._builder.branch(((self.first, True),), runs[0][1], runs[-1][1])

    def if_selected(self, stop: Selection | None, yes: Step, no: Step) -> Step:
        """At the end of an instant."""
        if not stop:
            return no
        while stop:
            if state := self._states.get(stop.thread):
                runs = (
                    [(0, no)] * (stop.low > 0) + [(stop.low, yes)] + [(stop.low + 1, no)] * (stop.low + 1 < state.size)
                )
                yes = self._builder.switch(state, runs, state.size - 1)
            stop = stop.thread.parent
        return yes

    def act(self, action: Action, targets: list[Step]) -> Step:
        data = self._data
        if not action.test:
            return self._builder.do(data.effects(action.effects), targets[0], self._speculation.effects(action.effects))
        code, condition, masked = "", data.expression(action.test), ""
        if action.effects:
            self._outcome = self._outcome or self._unit.frame.temporary("int", "outcome")
            code, condition = f"{self._outcome} = {condition}; {data.effects(action.effects)}", self._outcome
        else:
            masked = self._speculation.expression(action.test)
        return self._builder.decide(code, condition, targets[0], targets[1], masked, odds(action.test))

    def clear(self, variables: list[Var], then: Step) -> Step:
        """Local variables start as zero anyway."""
        if self._unit.frame.spilled:
            self.cleared.update(variables)
            for var in variables:
                then = self._builder.put(var, 0, then)
        return then

    def effect(self, node: g.Node, then: Step) -> Step:
        """For a node that decides nothing."""
        builder = self._builder
        match node:
            case g.Emit():
                return builder.put(self.bit(node.incarnation), 1, then)
            case g.Enter() if node.stop.thread in self._states and not node.again:
                return builder.put(self._states[node.stop.thread], node.stop.low, then)
            case g.Open() if self._unit.frame.spilled:
                flags = [incarnation.written for incarnation in node.incarnations if incarnation.written]
                self.cleared_cells.update(flags)
                then = builder.do(" ".join(f"{self._unit.frame.cell(flag)} = 0;" for flag in flags), then)
                return self.clear([self.bit(incarnation) for incarnation in node.incarnations], then)
            case g.Remember():
                memory, status = self.bit(node.memory), self.bit(node.incarnation)
                if not node.memory.absent:
                    return builder.copy(memory, status, then)
                return builder.branch(((status, False),), builder.put(memory, 1, then), builder.put(memory, 0, then))
            case g.Snapshot() | g.Hold() if node.region.weak:
                return self._copy_state(node, then)
            case g.Finish() if not node.alive:
                return builder.put(self.ended, 1, then)
        return then

    def _copy_state(self, node: g.Snapshot | g.Hold, then: Step) -> Step:
        """A weak suspension saves what its body may change, and copies it back."""
        own = [self._states[node.thread]] if node.thread in self._states else []
        for item in (*own, *self._contents[node.region]):
            if (node.region, item) not in self._shadows:
                name = f"{item.name}_saved"
                self._shadows[node.region, item] = (
                    Var(name, item.size)
                    if isinstance(item, Var)
                    else Cell(name, item.type, item.place, lifetime=Lifetime.SCRATCH)
                )
            shadow = self._shadows[node.region, item]
            target, source = (shadow, item) if isinstance(node, g.Snapshot) else (item, shadow)
            if isinstance(target, Var) and isinstance(source, Var):
                if isinstance(node, g.Snapshot):
                    self.cleared.add(target)
                then = self._builder.copy(target, source, then)
            elif isinstance(target, Cell) and isinstance(source, Cell):
                then = self._builder.do(self._unit.data.effects([Store(target, read(source))]), then)
        return then
