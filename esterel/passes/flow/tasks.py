"""The steps that tell how each task is at the end of an instant.

A plain flow finds out whether it is active, and the interface reports every task. In a wide flow a task that runs costs
nothing. Each has a *phase* in the state, and raises a signal when its report would differ from the last one: in the
instant in which its phase changes, and in the next, because a report also tells of the instant before.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from esterel.ir.flow.steps import FlowBuilder, FlowStep, WatchedTask
from esterel.ir.flow.words import TaskTerms, Var, WordTerm, combine
from esterel.ir.grc.actions import Cell
from esterel.ir.grc.graph import TaskSite
from esterel.ir.grc.selection import Region, regions_around
from esterel.ir.operators import Op

# Each phase has two values. The second says that it has lasted for two instants.
IDLE, RUNNING, SUSPENDED, PHASE_VALUES = 0, 2, 4, 6


class TaskWatch:
    """Of a wide flow, in which it replaces the flags `started` and `resumed` of each task."""

    def __init__(self, builder: FlowBuilder, returns: dict[TaskSite, Var]) -> None:
        self._builder = builder
        self.tasks = {
            site: WatchedTask(Var("phase", PHASE_VALUES, kept=True), _signal("started"), returned, _signal("changed"))
            for site, returned in returns.items()
        }
        self.flags = {flag: site for site in returns for flag in (site.started, site.resumed)}
        # Raised when the suspension holds its body, and lowered when a task in there is resumed.
        self._frozen = {region: Var("frozen", kept=True, packed=True) for site in returns for region in _around(site)}

    def _frozen_around(self, site: TaskSite) -> list[Var]:
        return [self._frozen[region] for region in _around(site)]

    def flagged(self, flag: Cell, then: FlowStep) -> FlowStep:
        """In place of setting one of the `flags`."""
        builder, site = self._builder, self.flags[flag]
        if flag is site.started:
            return builder.put(self.tasks[site].started, 1, then)
        for frozen in self._frozen_around(site):
            then = builder.if_set(frozen, builder.put(frozen, 0, then), then)
        return then

    def held(self, region: Region, then: FlowStep) -> FlowStep:
        frozen = self._frozen.get(region)
        return self._builder.if_set(frozen, then, self._builder.put(frozen, 1, then)) if frozen else then

    def report(self, site: TaskSite, then: FlowStep) -> tuple[FlowStep, FlowStep]:
        """What to do if the task is active, and what if it is not."""
        builder, task = self._builder, self.tasks[site]

        def becoming(value: int) -> FlowStep:
            return builder.put(task.phase, value, builder.put(task.changed, 1, then))

        def being(phase: int) -> FlowStep:
            runs = [(0, becoming(phase))] * (phase > 0) + [(phase, becoming(phase + 1)), (phase + 1, then)]
            return builder.switch(
                task.phase, runs + [(phase + 2, becoming(phase))] * (phase < SUSPENDED), PHASE_VALUES - 1
            )

        is_free = tuple([(frozen, False) for frozen in self._frozen_around(site)])
        going_on = builder.branch(is_free, being(RUNNING), being(SUSPENDED))
        return builder.if_set(task.started, becoming(RUNNING), going_on), being(IDLE)


def task_terms(task: WatchedTask, value: Callable[[Var], WordTerm]) -> TaskTerms:
    phase = value(task.phase)
    is_active, was_resumed = combine(Op.LT, RUNNING - 1, phase), combine(Op.LT, phase, SUSPENDED)
    return TaskTerms(is_active, value(task.started), was_resumed, value(task.returned))


def _signal(name: str) -> Var:
    return Var(name, packed=True, is_signal=True)


def _around(site: TaskSite) -> Iterable[Region]:
    return regions_around(site.stop.region if site.stop else None)
