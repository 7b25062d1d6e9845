"""The state that a weak suspension holds: it saves what its body may change, and copies that back.

    checkpoint r        t_saved := t; x_saved := x
    hold r              t := t_saved; x := x_saved

In a wide program the copies outlive the instant, and each has a bit that is raised by a write of the original. So each
copy sleeps until it has something to do:

    t := 3              t := 3; t_changed := 1
    checkpoint r        if t_changed: t_saved := t; t_changed := 0
    hold r              if t_changed: t := t_saved; t_changed := 0
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from esterel.ir.flow.steps import FlowBuilder, FlowStep
from esterel.ir.flow.words import Var
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Cell, Lifetime, Store, read
from esterel.ir.grc.selection import Region, regions_around


class _Copy(NamedTuple):
    saved: Var | Cell
    changed: Var


class HeldState:
    def __init__(self, builder: FlowBuilder, state: Iterable[tuple[Var | Cell, Region | None]], wide: bool) -> None:
        """Each part of the `state` comes with the innermost region around it."""
        self._builder = builder
        self._wide = wide
        self._contents: dict[Region, list[Var | Cell]] = defaultdict(list)
        self._copies: dict[tuple[Region, Var | Cell], _Copy] = {}
        self.overwritten: set[Var] = set()  # the copies that need no clearing
        for item, innermost in state:
            for region in _weak_regions(innermost):
                self._contents[region].append(item)

    def _copy_of(self, region: Region, item: Var | Cell) -> _Copy:
        if (region, item) not in self._copies:
            name = f"{item.name}_saved"
            saved: Var | Cell
            if isinstance(item, Var):
                saved = Var(name, item.size, kept=self._wide)
                self.overwritten.add(saved)
            elif self._wide:
                saved = Cell(name, item.type, item.place, item.initial)
            else:
                saved = Cell(name, item.type, item.place, lifetime=Lifetime.SCRATCH)
            self._copies[region, item] = _Copy(saved, Var(f"{item.name}_changed", kept=True, packed=True))
        return self._copies[region, item]

    def noted(self, item: Var | Cell, innermost: Region | None, then: FlowStep) -> FlowStep:
        """What must follow a write within this region."""
        for region in _weak_regions(innermost) if self._wide else ():
            then = self._builder.put(self._copy_of(region, item).changed, 1, then)
        return then

    def put(self, var: Var, value: int, innermost: Region | None, then: FlowStep) -> FlowStep:
        """A write that changes nothing is not noted, so that the writer can sleep."""
        builder, noted = self._builder, self.noted(var, innermost, then)
        if noted is then:
            return builder.put(var, value, then)
        return builder.if_equal(var, value, then, builder.put(var, value, noted))

    def copied(self, node: g.Checkpoint | g.Hold, own: Var | None, then: FlowStep) -> FlowStep:
        """`own` is the variable of the thread that runs the suspension."""
        builder = self._builder
        for item in (*filter(None, [own]), *self._contents[node.region]):
            saved, changed = self._copy_of(node.region, item)
            target, source = (saved, item) if isinstance(node, g.Checkpoint) else (item, saved)
            step = builder.put(changed, 0, then) if self._wide else then
            if isinstance(target, Var) and isinstance(source, Var):
                step = builder.copy(target, source, step)
            elif isinstance(target, Cell) and isinstance(source, Cell):
                step = builder.do([Store(target, read(source))], step)
            then = builder.if_set(changed, step, then) if self._wide else step
        return then


def _weak_regions(innermost: Region | None) -> list[Region]:
    return [region for region in regions_around(innermost) if region.weak]
