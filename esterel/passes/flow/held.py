"""The state that a weak suspension holds: it saves what its body may change, and copies that back.

    checkpoint r        t_saved := t; x_saved := x
    hold r              t := t_saved; x := x_saved

In a wide program the copies outlive the instant, and each group of them has a bit that a write of an original raises.
So the group sleeps until it has something to do:

    t := 3              t := 3; t_changed := 1
    checkpoint r        if t_changed: t_saved := t; t_changed := 0
    hold r              if t_changed: t := t_saved; t_changed := 0
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from esterel.ir.flow.steps import Do, FlowBuilder, FlowStep
from esterel.ir.flow.words import Var
from esterel.ir.grc import graph as g
from esterel.ir.grc.actions import Cell, Effect, Lifetime, Store, read
from esterel.ir.grc.selection import Region, Thread, regions_around
from esterel.ir.kernel.data import Apply, Literal
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.support.record import record

MAX_GROUP = 4  # small parts of one thread's state that are copied together in a wide program


class HeldItem(NamedTuple):
    item: Var | Cell
    region: Region | None  # the innermost around it
    thread: Thread | None  # where it is known which one it belongs to


@record
class _Group:
    changed: Var
    copies: list[tuple[Var, Var] | tuple[Cell, Cell]]  # each original, with the place where it is saved


class HeldState:
    def __init__(self, builder: FlowBuilder, state: Iterable[HeldItem], wide: bool) -> None:
        self._builder = builder
        self._wide = wide
        self._contents: dict[Region, list[_Group]] = defaultdict(list)
        self._groups: dict[tuple[Region, Var | Cell], _Group] = {}
        self.overwritten: set[Var] = set()  # the copies that need no clearing
        latest: dict[tuple[Region, Thread | None], _Group] = {}
        for item, innermost, thread in state:
            may_join = wide and thread and (isinstance(item, Var) or _is_number(item))
            for region in _weak_regions(innermost):
                group = latest.get((region, thread)) if may_join else None
                if group and len(group.copies) < MAX_GROUP:
                    group.copies.append(self._copy(item))
                    self._groups[region, item] = group
                    continue
                self._contents[region].append(self._group(region, item))
                if may_join:
                    latest[region, thread] = self._group(region, item)

    def _copy(self, item: Var | Cell) -> tuple[Var, Var] | tuple[Cell, Cell]:
        name = f"{item.name}_saved"
        if isinstance(item, Var):
            self.overwritten.add(saved := Var(name, item.size, kept=self._wide))
            return item, saved
        if self._wide:
            return item, Cell(name, item.type, item.place, item.initial)
        return item, Cell(name, item.type, item.place, lifetime=Lifetime.SCRATCH)

    def _group(self, region: Region, item: Var | Cell) -> _Group:
        if (region, item) not in self._groups:
            self._groups[region, item] = _Group(Var("changed", kept=True, packed=True), [self._copy(item)])
        return self._groups[region, item]

    def noted(self, item: Var | Cell, innermost: Region | None, then: FlowStep) -> FlowStep:
        """What must follow a write within this region."""
        for region in _weak_regions(innermost) if self._wide else ():
            then = self._builder.put(self._group(region, item).changed, 1, then)
        return then

    def put(self, var: Var, value: int, innermost: Region | None, then: FlowStep) -> FlowStep:
        """A write that would change nothing is skipped, so that the writer can sleep."""
        builder, noted = self._builder, self.noted(var, innermost, then)
        if noted is then:
            return builder.put(var, value, then)
        return builder.if_equal(var, value, then, builder.put(var, value, noted))

    def store(self, store: Store, then: FlowStep) -> FlowStep:
        """The same for a store that `is_held_constant`. A body repeats those until its suspension lets it start."""
        builder, cell = self._builder, store.cell
        differs = builder.action((), Apply(BOOLEAN, Op.NE, (read(cell), store.value), cell.place))
        return builder.step(Do, (builder.do([store], self.noted(cell, cell.domain, then)), then), differs)

    def copied(self, node: g.Checkpoint | g.Hold, own: Var | None, then: FlowStep) -> FlowStep:
        """`own` is the variable of the thread that runs the suspension."""
        builder = self._builder
        for group in ([self._group(node.region, own)] if own else []) + self._contents[node.region]:
            step = builder.put(group.changed, 0, then) if self._wide else then
            for pair in group.copies:
                target, source = pair[::-1] if isinstance(node, g.Checkpoint) else pair
                if isinstance(target, Var) and isinstance(source, Var):
                    step = builder.copy(target, source, step)
                elif isinstance(target, Cell) and isinstance(source, Cell):
                    step = builder.do([Store(target, read(source))], step)
            then = builder.if_set(group.changed, step, then) if self._wide else step
        return then


def is_held_constant(effect: Effect) -> bool:
    """Does it give a literal to a number that a weak suspension holds?"""
    if not isinstance(effect, Store) or not isinstance(effect.value, Literal):
        return False
    return bool(effect.cell.domain) and effect.cell.lifetime is Lifetime.KEPT and _is_number(effect.cell)


def _is_number(cell: Cell) -> bool:
    return cell.type == BOOLEAN or cell.type.is_word


def _weak_regions(innermost: Region | None) -> list[Region]:
    return [region for region in regions_around(innermost) if region.weak]
