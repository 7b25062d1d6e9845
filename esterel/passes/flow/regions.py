"""Gives each remaining decision the form that the cost model prefers: plain, guarded or masked.

A *region* runs from a decision to a step where all its paths meet again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterator
from operator import itemgetter
from typing import NamedTuple

from esterel.ir.flow import steps as f
from esterel.ir.flow.steps import Branch, Flow, FlowStep, Put, Switch
from esterel.ir.flow.words import WORD, Var
from esterel.ir.grc.actions import Cell, Store
from esterel.ir.kernel.data import Apply, Expression, HostConstant, Literal, Read, subexpressions
from esterel.ir.operators import OPERATORS
from esterel.ir.types import BOOLEAN, Type
from esterel.passes.flow.profile import Profile

MAX_JOINED = 8  # regions in a row that one guard may cover
MAX_MASKED = 7  # steps. More pay only if their tests really are unpredictable, which the cost model cannot know
MAX_OPERATIONS = 12  # in an expression that is evaluated under a mask, perhaps in vain
MIN_SKIPPED = 3  # decisions that a guard must save
MAX_SKIPPED = 32  # decisions on one idle path
MAX_GUARDED_STATES = 256  # each has a mask in a table


def reshape_regions(flow: Flow, profile: Profile | None, *, guards: bool, masks: bool) -> None:
    """Without a profile, each technique is used wherever it can be."""
    builder, order = flow.builder, f.in_order(flow.root)
    after = f.post_dominators(order)
    task_cells = {cell for site in flow.tasks for cell in site.references}

    def stops(start: FlowStep) -> Iterator[FlowStep]:
        """Where all paths meet again, nearest first."""
        for _ in range(MAX_JOINED):
            if start in after:
                yield (start := after[start])

    def masked_region(start: FlowStep) -> tuple[FlowStep, ...]:
        region = _maskable_region(start, after[start], task_cells) if masks else ()
        return (
            region if region and (not profile or profile.cost_as_code(region) > profile.cost_as_masks(region)) else ()
        )

    def possible_guards(start: FlowStep) -> Iterator[tuple[float, _Guard]]:
        for stop in stops(start) if guards else ():
            if guard := _find_guard(start, stop):
                yield profile.gain_of_guard(start, guard.edges) if profile else len(guard.edges), guard
                if guard.rest is not stop:
                    break

    masked: dict[FlowStep, tuple[FlowStep, ...]] = {}
    chosen: dict[FlowStep, _Guard] = {}
    reached = {flow.root}
    guarded: set[FlowStep] = set()
    for step in filter(reached.__contains__, order):
        if len(step.targets) > 1 and (not profile or step in profile.visits):
            if region := masked_region(step):
                masked[step] = region
                reached.add(after[step])
                continue
            gain, guard = max(() if step in guarded else possible_guards(step), key=itemgetter(0), default=(0, None))
            if guard and gain > 0:
                chosen[step] = guard
                guarded.update(skipped for skipped, _ in guard.edges)
        reached.update(step.targets)
    plain: f.Images = {}

    def image(step: FlowStep, images: f.Images) -> FlowStep:
        if step in masked:
            return builder.step(f.Masked, (images[after[step]],), masked[step])
        plain[step] = flow.rebuilt(step, images)
        if guard := chosen.get(step):
            return builder.step(f.Wake, (plain[step], images[guard.rest]), guard.state, guard.masks)
        return plain[step]

    images = flow.rewrite(order, image)
    if profile:
        woken = {images[step]: profile.waking(guard.edges) for step, guard in chosen.items()}
        profile.follow(plain)
        for wake, instants in woken.items():
            profile.add_guard(wake, instants)


def _region(start: FlowStep, stop: FlowStep, most: int, admits: Callable[[FlowStep], bool]) -> list[FlowStep] | None:
    """The steps from `start` up to `stop`, in no particular order, if they are few and all are admitted."""
    steps, seen = [start], {start, stop}
    for step in steps:
        if len(steps) > most or not admits(step):
            return None
        steps += [target for target in dict.fromkeys(step.targets) if target not in seen]
        seen.update(step.targets)
    return steps


# Masks: every step of a small region runs, and changes nothing unless control would have reached it.


def is_harmless(root: Expression, task_cells: Container[Cell]) -> bool:
    """Is it short, and free of effects and errors whatever the cells hold? What the host gives may be checked."""
    for number, e in enumerate(subexpressions(root)):
        from_host = isinstance(e, HostConstant) or isinstance(e, Read) and e.variable in task_cells
        cheap = isinstance(e, (Literal, Read, HostConstant)) or isinstance(e, Apply) and OPERATORS[e.op].cheap
        if number > MAX_OPERATIONS or not cheap or not _is_word(e.type) or from_host and f.is_range_checked(e.type):
            return False
    return True


def only_stores_words(action: f.DataAction, task_cells: Container[Cell]) -> bool:
    return all(
        isinstance(e, Store) and _is_word(e.cell.type) and is_harmless(e.value, task_cells) for e in action.effects
    )


def _maskable_region(start: FlowStep, stop: FlowStep, task_cells: set[Cell]) -> tuple[FlowStep, ...]:
    def admits(step: FlowStep) -> bool:
        if not isinstance(step, f.Do):
            return isinstance(step, (Branch, Put))
        if test := step.action.test:
            return not step.action.effects and is_harmless(test, task_cells)
        return only_stores_words(step.action, task_cells)

    return tuple(f.in_order(start, stop)) if _region(start, stop, MAX_MASKED - 1, admits) else ()


def _is_word(type_: Type) -> bool:
    return type_ == BOOLEAN or type_.is_word and type_.width <= WORD


# Guards: one test of a whole word skips a thread that has nothing to react to.


class _Guard(NamedTuple):
    state: Var | None
    masks: tuple[tuple[Var, ...] | None, ...]  # as in Wake
    rest: FlowStep  # where it skips to
    edges: set[tuple[FlowStep, int]]  # the decisions that it skips, with their idle sides


class _IdlePath(NamedTuple):
    """Where control goes while all these signals are absent."""

    end: FlowStep
    signals: tuple[Var, ...]
    edges: list[tuple[FlowStep, int]]


def _find_guard(step: FlowStep, meeting: FlowStep) -> _Guard | None:
    """For a decision whose paths meet again at `meeting`."""
    paths, state = [_idle_path(step, meeting, None, 0)], None
    switch = paths[0].end
    if isinstance(switch, Switch) and switch is not meeting and switch.var.size <= MAX_GUARDED_STATES:
        paths, state = [_idle_path(step, meeting, switch.var, value) for value in range(switch.var.size)], switch.var
    rest = Counter(path.end for path in paths).most_common(1)[0][0]
    edges = {edge for path in paths if path.end is rest for edge in path.edges}
    masks = tuple(path.signals if path.end is rest else None for path in paths)
    return _Guard(state, masks, rest, edges) if len(edges) >= MIN_SKIPPED else None


def _idle_path(step: FlowStep, meeting: FlowStep, state: Var | None, value: int) -> _IdlePath:
    signals: list[Var] = []
    edges: list[tuple[FlowStep, int]] = []
    while step is not meeting and len(edges) < MAX_SKIPPED:
        if isinstance(step, Switch) and step.var is state:
            side = step.side(value)
        elif isinstance(step, Branch) and all(var.packed for var, _ in step.cube):
            wanted = [var for var, present in step.cube if present][-1:]  # one absent signal fails the whole cube
            signals += wanted or [var for var, _ in step.cube]
            side = len(wanted)
        else:
            break
        edges.append((step, side))
        step = step.targets[side]
    return _IdlePath(step, tuple(dict.fromkeys(signals)), edges)
