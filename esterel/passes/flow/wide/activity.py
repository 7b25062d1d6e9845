"""Runs the flow of a wide program on random events, to see how often each step has something to do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container
from functools import cache, partial

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import Flow, FlowStep
from esterel.ir.flow.words import Var
from esterel.ir.grc.actions import Cell, Lifetime, Store, cell_of
from esterel.ir.kernel.data import Apply, HostConstant, Literal, Read, subexpressions
from esterel.ir.operators import Op
from esterel.ir.types import Kind
from esterel.passes.flow.nodes import is_copy
from esterel.passes.flow.profile import RandomEvents, guessed_odds

MIN_INSTANTS = 8
MAX_INSTANTS = 64
MAX_STEPS = 40_000  # that the model runs, beyond its first instants
BUSY_INPUTS = 2  # that a busy instant has beyond the one that every instant has, however many there are


class Activity:
    """For each step, masks of the instants after the first in which it ran, and in which it did more than wait."""

    def __init__(self, flow: Flow, order: list[FlowStep], pinned: Container[Cell]) -> None:
        self.ran: dict[FlowStep, int] = defaultdict(int)
        self.acted: dict[FlowStep, int] = defaultdict(int)
        self.instants = 0
        self._events = RandomEvents(flow.inputs, flow.implied, BUSY_INPUTS / max(1, len(flow.inputs)))
        self._heads = {step.token: step for step in order if isinstance(step, f.Head)}
        self._written: dict[Cell, int] = {}  # the bit of the last instant in which each was
        self._is_poll = cache(partial(is_poll, pinned=pinned))
        self._versions: Counter[Cell] = Counter()  # how often each has been written
        self._constants: dict[Cell, object] = {}  # the values of those that were last given a literal
        self._polls: dict[f.DataAction, tuple[list[int], int]] = {}  # the versions that each last saw, and its side
        values = dict.fromkeys([flow.first, *flow.inputs], 1)  # so that whatever has a clock has started
        self._run(flow.root, values, 0)
        # That the start has changed all the state is no guide to how often it must be saved.
        values = {var: value for var, value in values.items() if var.is_signal or not var.packed}
        values = {var: value for var, value in values.items() if var.kept}
        self._run(flow.root, values, 0)  # nor that every `pre` is present after it
        work = 0
        while self.instants < MIN_INSTANTS or self.instants < MAX_INSTANTS and work < MAX_STEPS:
            values = {var: value for var, value in values.items() if var.kept} | self._events.of_instant(self.instants)
            work += self._run(flow.root, values, 1 << self.instants)
            self.instants += 1

    def _run(self, step: FlowStep, values: dict[Var, int], now: int) -> int:
        work = 0
        while step.targets:
            work += 1
            self.ran[step] |= now
            acts = isinstance(step, f.Copy)
            if isinstance(step, f.Put):
                acts = (step.var.kept or step.var.is_signal) and values.get(step.var, 0) != step.value
            elif isinstance(step, f.Branch):
                acts = any(var.is_signal and values.get(var, 0) for var, _ in step.cube)
            side = f.run_step(step, values)
            if isinstance(step, f.Do) and self._is_poll(step.action):
                side, acts = self._polled(step.action)
            elif isinstance(step, f.Do):
                acts = self._acts(step.action, now)
                side = bool(step.action.test and self._events.uniform() >= guessed_odds(step.action.test))
            if acts or isinstance(step, f.Put) and step.var.is_signal and not step.var.kept:
                self.acted[step] |= now
            step = self._heads[step.token] if isinstance(step, f.Back) else step.targets[side]
        return work

    def _polled(self, action: f.DataAction) -> tuple[int, bool]:
        """Its side, which is guessed anew if one of its cells has been written, and whether that was so."""
        assert action.test
        cells = [item for item in action.objects if isinstance(item, Cell)]
        versions = [self._versions[cell] for cell in cells]
        seen, _ = self._polls.setdefault(action, (versions, int(guessed_odds(action.test) <= 0.5)))
        if is_new := seen != versions:
            self._polls[action] = versions, int(self._events.uniform() >= guessed_odds(action.test))
        match action.test:
            case Apply(_, Op.NE, (_, Literal() as literal)) if cells and cells[0] in self._constants:
                return int(self._constants[cells[0]] == literal.value), is_new
        return self._polls[action][1], is_new

    def _acts(self, action: f.DataAction, now: int) -> bool:
        if is_lone_copy(action):
            return any(self._written.get(cell, 0) * 2 >= now for cell in action.objects if isinstance(cell, Cell))
        for cell in action.written():
            self._written[cell] = now
            self._versions[cell] += 1
            self._constants.pop(cell, None)
        for effect in action.effects:
            if isinstance(effect, Store) and isinstance(effect.value, Literal):
                self._constants[effect.cell] = effect.value.value
        return True


def is_lone_copy(action: f.DataAction) -> bool:
    return not action.test and len(action.effects) == 1 and is_copy(action.effects[0])


def is_poll(action: f.DataAction, pinned: Container[Cell]) -> bool:
    """Is it a mere test, whose outcome stays the same until the flow writes one of its cells?"""
    if not action.test or action.effects or action.is_visible:
        return False
    parts = list(subexpressions(action.test))
    cells = [cell_of(e) for e in parts if isinstance(e, Read)]
    is_ours = not any(isinstance(e, HostConstant) or e.type.kind is Kind.ABSTRACT for e in parts)
    return is_ours and all(cell.lifetime is Lifetime.KEPT and cell not in pinned for cell in cells)
