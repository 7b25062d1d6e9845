"""The variables of control, and the statements for each node that involves no other strand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from esterel.backends.c.readable.code import Code, location
from esterel.backends.c.readable.data import CText, ReadableData, choice, junction, negation
from esterel.backends.c.readable.layout import INPUTS, CVariable, Layout, Span
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Cell, Lifetime, Store, is_silent, read
from esterel.ir.grc.selection import Region, Selection, Thread
from esterel.ir.kernel.data import Signal
from esterel.passes.instances import thread_place
from esterel.source import Instance, Place
from esterel.support.names import Names
from esterel.support.record import replace


def place_of(node: g.Node) -> Place | None:
    """Where a reader would look for it: for a delay, at its signal and not at the start of its statement."""
    if isinstance(node, g.Test):
        places = [leaf.place for leaf in g.leaves(node.formula) if isinstance(leaf, g.Status)]
        return places[0] if places and places[0].instance is node.place.instance else node.place
    if isinstance(node, g.Enter) and node.stop is node.stop.thread.over or _counted_down(node):
        return None
    return node.place


def _counted_down(node: g.Node) -> Cell | None:
    if isinstance(node, g.Act) and node.action.test:
        return next((cell for cell in node.action.written() if cell.counts_for), None)
    return None


class NodePrinter:
    """A thread is a variable of an enumeration of its stops. A status, or the memory for a `pre`, is a `bool`."""

    def __init__(self, graph: g.Graph, layout: Layout, data: ReadableData, input_name: Callable[[Signal], str]) -> None:
        self.data = data
        self._program = graph.program
        self._layout = layout
        self._bits: dict[g.Incarnation | g.Memory, CVariable] = {}
        self._states: dict[Thread, CVariable] = {}
        self._constants: dict[Selection, str] = {}
        self._shadows: dict[tuple[Region, CVariable | Cell], CVariable | Cell] = {}
        runs = {thread_place(instance): instance for instance in graph.program.instances}
        names: dict[Instance | None, Names] = defaultdict(Names)
        for thread in graph.threads:
            if len(thread.stops) > 1:
                self._declare(thread, runs, names[thread.place.instance])
        for cell in sorted(graph.cells, key=lambda cell: cell.place.start):
            data.variable(cell)
        for signal, port in graph.inputs.items():
            bit = self.bit(port)
            bit.span, bit.access = Span.INPUT, f"{INPUTS}->{input_name(signal)}"
        self._contents: dict[Region, list[CVariable | Cell]] = defaultdict(list)  # what a weak suspension holds
        state: list[tuple[CVariable | Cell, Region | None]] = [
            *((variable, thread.region) for thread, variable in self._states.items()),
            *((self.bit(memory), memory.region) for memory in graph.memories),
            *((cell, cell.domain) for cell in graph.cells if cell.lifetime is Lifetime.KEPT),
        ]
        for item, region in state:
            while region := region and region.domain:
                self._contents[region].append(item)
                region = region.parent

    def _declare(self, thread: Thread, runs: dict[Place, Instance], names: Names) -> None:
        layout, home, lines = self._layout, thread.place.instance, []
        for stop in thread.stops:
            instance = runs.get(stop.branches[0].place) if len(stop.branches) == 1 else None
            self._constants[stop] = layout.name(
                home, names.fresh(f"at_run_{instance.name}" if instance else f"at_{stop.name}")
            )
            remark = "" if stop is thread.over else f" /* {location(stop.place)} */"
            lines.append(self._constants[stop] + "," * (stop is not thread.stops[-1]) + remark)
        variable = self._states[thread] = layout.variable(thread.name, layout.name(home, thread.name), home, Span.KEPT)
        variable.zero = self._constants[thread.stops[0]]
        layout.enumerate(variable, lines)

    def state(self, thread: Thread) -> CVariable:
        return self._states[thread]

    def constant(self, stop: Selection) -> str:
        return self._constants[stop]

    def rests_in(self, state: str, selection: Selection) -> CText:
        low, high = (self._constants[selection.thread.stops[n]] for n in (selection.low, selection.high))
        if low == high:
            return CText(f"{state} == {low}", "bool", "==")
        tests = [CText(f"{state} >= {low}", "bool", ">=")] * (selection.low > 0)
        return junction("&&", [*tests, CText(f"{state} <= {high}", "bool", "<=")])

    def is_selected(self, stop: Selection | None) -> CText:
        """At the end of an instant: does the stop's thread rest there, and each enclosing thread at its parallel?"""
        tests = [] if stop else [CText("false", "bool")]
        while stop:
            if stop.thread in self._states:
                tests.append(self.rests_in(self._states[stop.thread].read, stop))
            stop = stop.thread.parent
        return junction("&&", tests[::-1])

    def bit(self, item: g.Incarnation | g.Memory) -> CVariable:
        if item not in self._bits:
            signal, is_kept = item.signal, isinstance(item, g.Memory)
            name = signal.name + (
                f"_was_{'absent' if item.absent else 'present'}" if isinstance(item, g.Memory) else ""
            )
            self._bits[item] = self._layout.variable(
                name, "bool", signal.place.instance, Span.KEPT if is_kept else Span.FLAG
            )
            self._bits[item].signal = signal
        return self._bits[item]

    def formula(
        self, formula: g.Formula, leaf: Callable[[g.Status | g.Memory, bool], CText], holds: bool = True
    ) -> CText:
        """`leaf` says that a status or a memory is known to have a value."""
        if isinstance(formula, g.Inverse):
            return self.formula(formula.operand, leaf, not holds)
        if isinstance(formula, g.Junction):
            parts = [self.formula(operand, leaf, holds) for operand in formula.operands]
            return junction("&&" if formula.conjunctive == holds else "||", parts)
        return leaf(formula, holds)

    def leaf(self, leaf: g.Status | g.Memory, holds: bool) -> CText:
        bit = CText(self.bit(leaf.incarnation if isinstance(leaf, g.Status) else leaf).read, "bool")
        return bit if holds else negation(bit)

    def description(self, node: g.Node) -> str:
        """For the name of a flag. Signals go by the module's own names, so that its instances can share their code."""
        formals = self._program.instances[node.place.instance].interface if node.place.instance else []
        names = {formal.signal: formal.name for formal in reversed(formals)}
        match node:
            case g.Emit():
                return f"emit_{names.get(node.incarnation.signal, node.incarnation.signal.name)}"
            case g.Test():
                leaf = g.leaves(node.formula)[0]
                signal = leaf.incarnation.signal if isinstance(leaf, g.Status) else leaf.signal
                return f"test_{names.get(signal, signal.name)}"
            case g.Enter():
                return node.stop.name
            case g.Act():
                written = [
                    names.get(cell.signal, cell.name) if cell.signal else cell.name for cell in node.action.written()
                ]
                return "test" if node.action.test else f"set_{written[0]}" if written else "action"
        return type(node).__name__.lower()

    def is_idle(self, node: g.Node) -> bool:
        """Does it do nothing, apart from choosing a successor?"""
        match node:
            case g.Act():
                return not node.action.effects and (not node.action.test or is_silent(node.action.test))
            case g.Enter():
                return node.again or node.stop.thread not in self._states
            case g.Checkpoint() | g.Hold():
                return not node.region.weak
        return not isinstance(node, (g.Emit, g.Remember))

    def code(self, node: g.Node, arms: list[Code]) -> Code:
        """`arms` are the code of the two outcomes of a test."""
        match node:
            case g.Test():
                yes, no = arms
                return choice(self.formula(node.formula, self.leaf, bool(yes)), yes or no, no if yes else [])
            case g.Act():
                return self._act(node, arms)
            case g.Emit():
                return [f"{self.bit(node.incarnation).written} = true;"]
            case g.Enter() if not self.is_idle(node):
                return [f"{self._states[node.stop.thread].written} = {self._constants[node.stop]};"]
            case g.Remember():
                return [
                    f"{self.bit(node.memory).written} = {'!' * node.memory.absent}{self.bit(node.incarnation).read};"
                ]
            case g.Checkpoint() | g.Hold() if node.region.weak:
                return self._copy_state(node)
        return []

    def _act(self, node: g.Act, arms: list[Code]) -> Code:
        if not node.action.test:
            return self.data.effects(node.action.effects)
        before, test = self.data.test(node.action.test)
        yes, no = arms
        if counter := _counted_down(node):  # after its last count a counter is dead, or must stay as it is
            no = [f"{self.data.variable(counter).written}--;", *no]
        return [*before, *(choice(test, yes, no) or [f"(void){test.operand};"] * bool(before))]

    def _copy_state(self, node: g.Checkpoint | g.Hold) -> Code:
        """A weak suspension saves what its body may change, and copies it back."""
        code: Code = []
        own = [self._states[node.thread]] if node.thread in self._states else []
        for item in (*own, *self._contents[node.region]):
            if (node.region, item) not in self._shadows:
                self._shadows[node.region, item] = self._shadow(item, node.place)
            shadow = self._shadows[node.region, item]
            target, source = (shadow, item) if isinstance(node, g.Checkpoint) else (item, shadow)
            if isinstance(target, Cell) and isinstance(source, Cell):
                code += self.data.effects([Store(target, read(source))])
            elif isinstance(target, CVariable) and isinstance(source, CVariable):
                code.append(f"{target.written} = {source.read};")
        return code

    def _shadow(self, item: CVariable | Cell, place: Place) -> CVariable | Cell:
        name = f"{item.name}_saved"
        if isinstance(item, Cell):
            return replace(item, name=name, place=place, lifetime=Lifetime.SCRATCH, signal=None)
        shadow = self._layout.variable(name, item.type, place.instance, Span.SCRATCH)
        shadow.zero = item.zero
        return shadow
