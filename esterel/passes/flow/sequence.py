"""From the schedule to the flow. A strand that is cut stores where it stopped, and its next slice switches on that."""

from __future__ import annotations

from collections import defaultdict

from esterel.ir.flow.steps import Boundary, Flow, FlowStep, Implications
from esterel.ir.flow.words import Delivery, Var
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Lifetime
from esterel.ir.grc.selection import Selection
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Program
from esterel.passes.flow.island import IslandEvaluation
from esterel.passes.flow.nodes import NodeTranslator
from esterel.passes.flow.units import Units
from esterel.passes.grc.schedule import BranchSlices, Island, Schedule, StrandSlice
from esterel.support.record import record

Item = g.Node | BranchSlices

WHOLE_THREAD = 1_500  # nodes. In a wide program, the branches of a larger thread may join those of its parent


def sequential_flow(
    graph: g.Graph, slices: Schedule, *, split: bool, callbacks: bool, constructive: bool, wide: bool = False
) -> Flow:
    """The scheduled graph, then a test of whether each task is active, then the delivery of the outputs.

    The flow for the `wide` passes has a Boundary around each thread.
    """
    program, nodes = graph.program, NodeTranslator(graph, split, wide)
    builder = nodes.builder
    step: FlowStep = builder.end
    outputs = [nodes.bit(graph.outputs[signal]) for signal in program.outputs]
    for signal, bit in zip(reversed(program.outputs), reversed(outputs), strict=True):
        if callbacks or signal in graph.values:
            builder.place = signal.place
            step = builder.if_set(bit, builder.do([Delivery(signal, graph.values.get(signal))], step), step)
    inputs = {s: nodes.bit(graph.inputs[s]) for s in program.inputs + program.sensors if s in graph.inputs}
    tasks = {site: (Var("active", packed=True), inputs[site.launch.signal]) for site in graph.tasks if not wide}
    for site in graph.tasks:
        builder.place = site.launch.signal.place
        yes, no = nodes.watch.report(site, step) if wide else (builder.put(tasks[site][0], 1, step), step)
        step = nodes.if_selected(site.stop, yes, no)
    return Flow(
        builder,
        _Sequencer(slices, nodes, constructive).slice(slices.main, step),
        inputs=list(inputs.values()),
        implied=_implications(program, inputs),
        first=nodes.first,
        outputs=outputs,
        exports=not callbacks,
        ended=nodes.ended,
        tasks=tasks,
        split=split,
        cleared=nodes.cleared | nodes.held.overwritten,
        stale_flags=[c for c in graph.cells if c.lifetime is Lifetime.FLAG and c not in nodes.cleared_flags],
        odds={},
        watched=nodes.watch.tasks,
    )


def _implications(program: Program, bits: dict[Signal, Var]) -> Implications:
    implied: Implications = defaultdict(list)
    for exclusion in program.exclusions:
        absent = tuple([(bits[signal], False) for signal in exclusion.signals])
        for signal in exclusion.signals:
            implied[bits[signal], True].append(absent)
    for implication in program.implications:
        implied[bits[implication.premise], True].append(((bits[implication.conclusion], True),))
        implied[bits[implication.conclusion], False].append(((bits[implication.premise], False),))
    return implied


@record
class _Resumption:
    """How a slice begins: at one of `entries` or, if it is `optional`, perhaps not at all."""

    entries: list[Item]
    optional: bool
    position: Var | None  # where the strand stopped
    is_first: bool


class _Sequencer:
    """Below, the first strand is cut where it has to wait for the second, and resumes there if it got that far.

    present A then                       if A -> s1, s3
      emit R;                        s1: R := 1
      present S then p end               resume := 1
    end                              s3: if R -> s4, s5
    ||                               s4: S := 1
    present R then emit S end        s5: if resume -> s6, end
                                     s6: if S -> p, end
    """

    def __init__(self, schedule: Schedule, nodes: NodeTranslator, constructive: bool) -> None:
        self._nodes = nodes
        self._builder = nodes.builder
        self._constructive = constructive
        self._sizes: dict[StrandSlice, int] = {}
        self._codes: dict[g.Node, dict[int, Var]] = {}
        self._next: dict[Item, Item] = {}  # a Fork leads through its parts to its Join
        self._numbers: dict[Item, int] = {}
        self._resumptions: dict[StrandSlice, _Resumption] = {}
        for slices in schedule.slices.values():
            self._link_parts(slices)
            self._plan_resumptions(slices)
        self._units = Units(schedule if nodes.wide else None)
        self._entered: dict[g.Incarnation, Var] = {}  # for an entry of an island: has control come by any?
        for island in self._units.islands:
            self._entered |= dict.fromkeys(island.entries.values(), Var("entered", packed=True))
        for island in self._units.tying:
            for gate in (*island.entries.values(), *island.exits.values()):
                nodes.bit(gate).is_signal = False

    def _link_parts(self, slices: list[StrandSlice]) -> None:
        last: dict[g.Fork, Item] = {}
        for current in slices:
            for item in current.items:
                if isinstance(item, BranchSlices):
                    self._next[last.get(item.fork, item.fork)] = last[item.fork] = item
                    self._next[item] = item.fork.join

    def _successors(self, item: Item) -> list[Item]:
        if isinstance(item, (BranchSlices, g.Fork)):
            return [self._next[item]]
        return [] if isinstance(item, g.Terminate) else [*item.successors]

    def _plan_resumptions(self, slices: list[StrandSlice]) -> None:
        position = Var("resume", 1) if len(slices) > 1 else None
        self._resumptions[slices[0]] = _Resumption(slices[0].items[:1], False, position, True)
        if not position:
            return
        waiting: set[Item] = set()
        may_be_over = False
        for current in slices:
            if current is not slices[0]:
                entries = [item for item in current.items if item in waiting]
                for entry in entries:
                    self._numbers[entry] = position.size
                    position.size += 1
                optional = may_be_over or len(entries) < len(waiting)
                self._resumptions[current] = _Resumption(entries, optional, position, False)
            for item in current.items:
                successors = self._successors(item)
                waiting.update(successors)
                may_be_over |= not successors
            waiting.difference_update(current.items)
        position.packed = position.size == 2

    def slice(self, current: StrandSlice, after: FlowStep) -> FlowStep:
        builder, resumption = self._builder, self._resumptions[current]
        position = resumption.position
        steps: dict[Item, FlowStep] = {}

        def go_to(item: Item) -> FlowStep:
            if item in steps:
                return steps[item]
            assert position
            return builder.put(position, self._numbers[item], after)

        nested = self._nested_dispatches(current)
        for item in reversed(current.items):
            builder.place = (item.fork if isinstance(item, BranchSlices) else item).place
            if isinstance(item, BranchSlices):
                steps[item] = go_to(self._next[item])
                for inner in reversed(item.slices):
                    steps[item] = (self._bounded if self._nodes.wide else self.slice)(inner, steps[item])
            elif isinstance(item, g.Dispatch):
                if item not in nested:
                    steps[item] = self._nodes.dispatch([(s, go_to(n)) for s, n in _flattened(item, nested)])
            else:
                steps[item] = self._step(item, [go_to(n) for n in self._successors(item)] or [after])
        if resumption.is_first or not position:
            return self._nodes.clear([position] if position else [], steps[resumption.entries[0]])
        runs = [(self._numbers[entry], steps[entry]) for entry in resumption.entries]
        if self._nodes.wide and not position.packed:  # nothing clears it between instants
            runs = [(number, builder.put(position, 0, step)) for number, step in runs]
        last = runs[-1][0]
        if resumption.optional:
            runs = [(0, after), *runs, *[(last + 1, after)] * (last + 1 < position.size)]
            last = position.size - 1
        return builder.switch(position, runs, last)

    def _bounded(self, current: StrandSlice, after: FlowStep) -> FlowStep:
        step = self._builder.step
        closing = step(Boundary, (after,), current, 1, False)  # naming the slice keeps it from being shared
        body = self.slice(current, closing)
        has_codes = any(isinstance(item, g.Join) and len(item.codes) > 1 for item in current.items)
        if (
            self._units.of(current.strand) == (current.strand, 1)
            and not has_codes
            and self._size(current) > WHOLE_THREAD
        ):
            return body
        return step(Boundary, (body, closing), *self._units.of(current.strand), False)

    def _size(self, current: StrandSlice) -> int:
        if current not in self._sizes:
            inner = [part for item in current.items if isinstance(item, BranchSlices) for part in item.slices]
            self._sizes[current] = len(current.items) + sum([self._size(part) for part in inner])
        return self._sizes[current]

    def _nested_dispatches(self, current: StrandSlice) -> set[g.Node]:
        """Those that come straight after another, and are merged into it."""
        dispatches = {item for item in current.items if isinstance(item, g.Dispatch)}
        nested: set[g.Node] = {
            successor for node in dispatches for successor in node.successors if successor in dispatches
        }
        others = [item for item in current.items if item not in dispatches]
        return nested.difference(self._resumptions[current].entries, *map(self._successors, others))

    def _code_bits(self, join: g.Node) -> dict[int, Var]:
        """The lowest code needs no bit."""
        assert isinstance(join, g.Join)
        if join not in self._codes:
            self._codes[join] = {code: Var("code", packed=True) for code in join.codes[1:]}
        return self._codes[join]

    def _step(self, node: g.Node, targets: list[FlowStep]) -> FlowStep:
        """A branch of a parallel raises the bit of its completion code, and the join tests the highest code first.

        terminate 2                   code'2 := 1
        join -> 0: a, 1: b, 2: c      if code'2 -> c, s1
                                  s1: if code -> b, a
        """
        builder, nodes = self._builder, self._nodes
        match node:
            case g.Test():
                return nodes.test(node.formula, *targets)
            case g.Act():
                return nodes.act(node.action, targets)
            case g.Terminate():
                bit = self._code_bits(node.successors[0]).get(node.code)
                return builder.put(bit, 1, targets[0]) if bit else targets[0]
            case g.Fork():
                return nodes.clear(list(self._code_bits(node.join).values()), targets[0])
            case g.Join():
                step = targets[0]
                for bit, target in zip(self._code_bits(node).values(), targets[1:], strict=True):
                    step = builder.if_set(bit, target, step)
                return step
            case Island() if nodes.wide:
                closing = builder.step(Boundary, (targets[0],), node, 1, False)
                body = IslandEvaluation(node, nodes).steps(self._constructive, closing)
                entered = self._entered[next(iter(node.entries.values()))]
                return builder.step(Boundary, (builder.if_set(entered, body, closing), closing), None, 1, True)
            case Island():
                body = IslandEvaluation(node, nodes).steps(self._constructive, targets[0])
                return builder.branch(tuple([(nodes.bit(e), False) for e in node.entries.values()]), targets[0], body)
            case g.Emit() if node.incarnation in self._entered:
                return nodes.effect(node, builder.put(self._entered[node.incarnation], 1, targets[0]))
        return nodes.effect(node, targets[0])


def _flattened(dispatch: g.Dispatch, nested: set[g.Node]) -> list[tuple[Selection, g.Node]]:
    choices = []
    stack = list(zip(dispatch.selections, dispatch.successors, strict=True))[::-1]
    while stack:
        selection, node = stack.pop()
        if node in nested and isinstance(node, g.Dispatch):
            stack += list(zip(node.selections, node.successors, strict=True))[::-1]
        else:
            choices.append((selection, node))
    return choices
