"""The control variables of a GRC, and the steps for each node that does not involve other strands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from esterel.ir.flow.steps import Branch, Do, FlowBuilder, FlowStep, reads
from esterel.ir.flow.words import Var
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import FALSE, Action, Cell, Effect, Lifetime, Store, cell_of
from esterel.ir.grc.selection import Selection, Thread, stable_name
from esterel.ir.kernel.data import Expression, Read
from esterel.ir.types import Kind
from esterel.passes.flow.held import HeldItem, HeldState, is_held_constant
from esterel.passes.flow.tasks import TaskWatch


def is_copy(effect: object) -> bool:
    """Does it change nothing when it is repeated, as long as neither of its two cells is written?"""
    if not isinstance(effect, Store) or effect.index or not isinstance(effect.value, Read):
        return False
    kept = effect.cell.lifetime is not Lifetime.FLAG and cell_of(effect.value).lifetime is Lifetime.KEPT
    return kept and (effect.cell.type.element or effect.cell.type).kind is not Kind.ABSTRACT


class NodeTranslator:
    """A thread is a variable that holds the number of its stop. A status, or the memory for a `pre`, is a bit."""

    def __init__(self, graph: g.Graph, split: bool, wide: bool) -> None:
        self.builder = FlowBuilder(graph.program.place)
        self.first = Var("first", packed=True)
        self.ended = Var("ended", packed=True)
        self.cleared: set[Var] = set()
        self.cleared_flags: set[Cell] = set()
        self.wide = wide  # then each signal gets steps of its own, which can be skipped while it is absent
        self._split = split
        self._bits: dict[g.Incarnation | g.Memory, Var] = {}
        self._states: dict[Thread, Var] = {}
        self._owners: dict[Thread, tuple[Var, int] | None] = {}
        for thread in graph.threads:
            self._declare(thread)
        kept = [cell for cell in graph.cells if cell.lifetime is Lifetime.KEPT]
        state = [
            *(HeldItem(self._states[thread], thread.region, thread) for thread in self._states),
            *(HeldItem(self.bit(memory), memory.region, None) for memory in graph.memories),
            *(HeldItem(cell, cell.domain, cell.scope.thread if cell.scope else None) for cell in kept),
        ]
        self.held = HeldState(self.builder, state, wide)
        returns = {site: self.bit(graph.inputs[site.launch.signal]) for site in graph.tasks if wide}
        self.watch = TaskWatch(self.builder, returns)
        self._entering: set[tuple[FlowStep, Var]] = set()  # steps that begin by setting the variable of a thread
        self._flags_in_use: dict[Cell, Var] = defaultdict(lambda: Var("written", packed=True, is_signal=True))

    def _declare(self, thread: Thread) -> None:
        """A thread with one stop needs no variable, and one with a start stop besides can do with `first`."""
        owner = None
        if stop := thread.parent:
            owner = (self._states[stop.thread], stop.low) if stop.thread in self._states else self._owners[stop.thread]
        self._owners[thread] = owner
        if len(thread.stops) > 1 + thread.stops[0].is_start:
            name = stable_name(thread.name, thread.place)
            self._states[thread] = Var(
                name, len(thread.stops), kept=True, owner=owner, has_start=thread.stops[0].is_start
            )

    def bit(self, item: g.Incarnation | g.Memory) -> Var:
        if item not in self._bits:
            kept = isinstance(item, g.Memory)
            self._bits[item] = Var("pre_" * kept + item.signal.name, kept=kept, packed=True, is_signal=True)
        return self._bits[item]

    def test(self, formula: g.Formula, yes: FlowStep, no: FlowStep) -> FlowStep:
        """The plain operands of a junction are one cube, tested first. An `or` is the failure of the opposite cube.

        test A and not B and (C or D)         if A and not B -> s1, no
                                          s1: if not C and not D -> no, yes
        """
        while isinstance(formula, g.Inverse):
            formula, yes, no = formula.operand, no, yes
        if not isinstance(formula, g.Junction):
            return self.builder.if_set(self._leaf(formula), yes, no)
        wanted = formula.conjunctive
        if not wanted:
            yes, no = no, yes
        cube = []
        for operand in reversed(formula.operands):
            leaf = operand.operand if isinstance(operand, g.Inverse) else operand
            if isinstance(leaf, (g.Status, g.Memory)):
                cube.append((self._leaf(leaf), wanted == (leaf is operand)))
            else:
                yes = self.test(operand, yes, no) if wanted else self.test(operand, no, yes)
        return self.builder.branch(tuple(reversed(cube)), yes, no)

    def _leaf(self, leaf: g.Status | g.Memory) -> Var:
        return self.bit(leaf.incarnation if isinstance(leaf, g.Status) else leaf)

    def dispatch(self, choices: list[tuple[Selection, FlowStep]]) -> FlowStep:
        return self._switch(choices[0][0].thread, [(stop.low, step) for stop, step in choices], choices[-1][0].high)

    def sample(self, choices: list[tuple[Selection, FlowStep]], otherwise: FlowStep) -> FlowStep:
        """A dispatch that may also run while its thread rests elsewhere."""
        thread, runs = choices[0][0].thread, [(stop.low, step) for stop, step in choices]
        if thread not in self._states:
            return self.dispatch(choices)
        beyond, size = choices[-1][0].high + 1, self._states[thread].size
        runs = [(0, otherwise)] * (runs[0][0] > 0) + runs + [(beyond, otherwise)] * (beyond < size)
        return self._switch(thread, runs, size - 1)

    def _switch(self, thread: Thread, runs: list[tuple[int, FlowStep]], last: int) -> FlowStep:
        if thread in self._states:
            return self.builder.switch(self._states[thread], runs, last)
        return self.builder.if_set(self.first, runs[0][1], runs[-1][1])

    def if_selected(self, stop: Selection | None, yes: FlowStep, no: FlowStep) -> FlowStep:
        """At the end of an instant: does the stop's thread rest there, and each enclosing thread at its parallel?"""
        if not stop:
            return no
        while stop:
            yes = self.sample([(stop, yes)], no)
            stop = stop.thread.parent
        return yes

    def act(self, action: Action, targets: list[FlowStep]) -> FlowStep:
        return self._wide_act(action, targets) if self.wide else self._do(action.effects, action.test, targets)

    def _do(self, effects: Iterable[Effect], test: Expression | None, targets: list[FlowStep]) -> FlowStep:
        if not test:
            return self.builder.do(effects, targets[0])
        return self.builder.step(Do, tuple(targets), self.builder.action(effects, test))

    def _wide_act(self, action: Action, targets: list[FlowStep]) -> FlowStep:
        """No flag is cleared between instants. That of a signal is cleared by its first use in each:

        S := 1; require not S_written; S_written := true         if not written: S_written := false; written := 1
                                                                 S := 1; require not S_written; S_written := true
        """
        builder, effects = self.builder, []
        for effect in action.effects:
            if isinstance(effect, Store) and effect.cell in self.watch.flags:
                targets = [self.watch.flagged(effect.cell, target) for target in targets]
            else:
                effects.append(effect)
        if not action.test and all(map(is_held_constant, effects)):
            for store in reversed(effects):
                assert isinstance(store, Store)
                targets = [self.held.store(store, targets[0])]
            return targets[0]
        written = dict.fromkeys(action.written())
        for cell in written:
            if cell.lifetime is Lifetime.KEPT:
                targets = [self.held.noted(cell, cell.domain, target) for target in targets]
        if not action.test and all(map(is_copy, effects)):
            for effect in reversed(effects):
                targets = [builder.do([effect], targets[0])]
            return targets[0]
        step = self._do(effects, action.test, targets)
        for flag in [cell for cell in written if cell.lifetime is Lifetime.FLAG and cell not in self.watch.flags]:
            in_use = self._flags_in_use[flag]
            step = builder.if_set(in_use, step, builder.do([Store(flag, FALSE)], builder.put(in_use, 1, step)))
        return step

    def clear(self, variables: list[Var], then: FlowStep, always: bool = False) -> FlowStep:
        """Only a split flow needs it: the local variables of one function start as zero anyway."""
        if self._split or always:
            self.cleared.update(variables)
            for var in variables:
                then = self.builder.put(var, 0, then)
        return then

    def _enter(self, state: Var, stop: Selection, then: FlowStep) -> FlowStep:
        """In a wide flow it gives way to a later one, so that a thread which ends up where it was can sleep."""
        if (then, state) in self._entering:
            return then
        if (
            isinstance(then, Branch)
            and state not in reads(then)
            and any((t, state) in self._entering for t in then.targets)
        ):
            step = self.builder.branch(then.cube, *[self._enter(state, stop, target) for target in then.targets])
        else:
            step = self.held.put(state, stop.low, stop.region, then)
        if self.wide:
            self._entering.add((step, state))
        return step

    def effect(self, node: g.Node, then: FlowStep) -> FlowStep:
        """For a node that decides nothing.

        emit S                    S := 1
        enter t.3                 t := 3
        open S                    S := 0, if the flow is split
        remember S as pre(S)      pre_S := S
        finish for good           ended := 1
        """
        builder = self.builder
        builder.place = node.place
        match node:
            case g.Emit():
                return builder.put(self.bit(node.incarnation), 1, then)
            case g.Enter() if node.stop.thread in self._states and not node.again:
                return self._enter(self._states[node.stop.thread], node.stop, then)
            case g.Open() if self._split:
                flags = [incarnation.written for incarnation in node.incarnations if incarnation.written]
                self.cleared_flags.update(flags)
                then = builder.do([Store(flag, FALSE) for flag in flags], then)
                return self.clear([self.bit(incarnation) for incarnation in node.incarnations], then)
            case g.Remember():
                memory, status = self.bit(node.memory), self.bit(node.incarnation)
                if not node.memory.absent and not self.wide:
                    return builder.copy(memory, status, then)
                values = [int(not node.memory.absent), int(node.memory.absent)]
                present, absent = [self.held.put(memory, value, node.memory.region, then) for value in values]
                return builder.if_set(status, present, absent)
            case g.Checkpoint() | g.Hold() if node.region.weak:
                return self.held.copied(node, self._states.get(node.thread), then)
            case g.Hold():
                return self.watch.held(node.region, then)
            case g.Finish() if not node.alive:
                return builder.put(self.ended, 1, then)
        return then
