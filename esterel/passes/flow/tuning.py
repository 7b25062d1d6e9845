"""Gives each remaining decision the shape that the cost model prefers: plain, guarded or without jumps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from esterel.ir.flow.steps import Flow, Step, in_order, post_dominators
from esterel.passes.flow.guards import Guard, find_guard
from esterel.passes.flow.look_up import LookUps
from esterel.passes.flow.predication import predicable_region, predicated
from esterel.passes.flow.profile import Profile

MAX_JOINED = 8  # regions in a row that one look-up or guard may cover


class Techniques(NamedTuple):
    guards: bool
    masks: bool
    look_ups: bool


class _Straight(NamedTuple):
    """Code without jumps, for the steps up to `stop`."""

    gain: float
    stop: Step
    build: Callable[[str, Step], Step]


def tune(flow: Flow, profile: Profile | None, stem: str, use: Techniques) -> None:
    """Without a profile, each technique is used wherever it can be."""
    order = in_order(flow.root)
    after = post_dominators(order)
    look_ups = LookUps(flow, order)

    def stops(start: Step) -> Iterator[Step]:
        """Where all paths meet again, nearest first."""
        for _ in range(MAX_JOINED):
            if start in after:
                yield (start := after[start])

    def straight_forms(start: Step) -> Iterator[_Straight]:
        if use.masks and (region := predicable_region(start, after[start])):
            gain = profile.cost_as_code(region) - profile.cost_as_masks(region) if profile else 1
            yield _Straight(gain, after[start], partial(predicated, region))
        for stop in stops(start) if use.look_ups else ():
            if not (found := look_ups.between(start, stop)):
                break
            gain = profile.cost_as_code(found.steps) - profile.cost_as_look_up(found) if profile else len(found.steps)
            yield _Straight(gain, stop, found.replacement)

    def guards(start: Step) -> Iterator[tuple[float, Guard]]:
        for stop in stops(start) if use.guards else ():
            if guard := find_guard(start, stop):
                yield profile.gain_of_guard(start, guard.edges) if profile else len(guard.edges), guard
                if guard.wake.targets[1] is not stop:
                    break

    straight: dict[Step, _Straight] = {}
    chosen: dict[Step, Guard] = {}
    reached = {flow.root}
    guarded: set[Step] = set()
    for step in filter(reached.__contains__, order):
        if len(step.targets) > 1 and (not profile or step in profile.visits):
            best = max(straight_forms(step), key=lambda form: form.gain, default=None)
            if best and best.gain > 0:
                straight[step] = best
                reached.add(best.stop)
                continue
            gain, guard = max(() if step in guarded else guards(step), key=itemgetter(0), default=(0, None))
            if guard and gain > 0:
                chosen[step] = guard
                guarded.update(skipped for skipped, _ in guard.edges)
        reached.update(step.targets)
    images: dict[Step, Step] = {}
    plain = {}
    for step in reversed(order):
        if step in straight:
            images[step] = straight[step].build(stem, images[straight[step].stop])
            continue
        images[step] = plain[step] = flow.builder.retargeted(step, tuple([images[target] for target in step.targets]))
        if guard := chosen.get(step):
            wake = guard.wake
            images[step] = flow.builder.wake(wake.var, wake.masks, images[step], images[wake.targets[1]])
    flow.root = images[flow.root]
    if profile:
        woken = {images[step]: profile.waking(guard.edges) for step, guard in chosen.items()}
        profile.follow(plain)
        for wake_step, instants in woken.items():
            profile.add_guard(wake_step, instants)
