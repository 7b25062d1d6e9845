"""Runs a machine with integers, and jumps over the stretches in which only counters move.

Within an instant, once every comparison has come out one way or the other, all the rest is linear. So if two successive
*periods* of the run make the same comparisons with the same outcomes, and move the counters by the same amounts, then
so does each further period, until one of the compared numbers changes its sign. Those numbers move by fixed amounts
too, which tells how many periods there are. A jump is in turn part of a longer period, so nested timers cost no more.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Generic, NamedTuple, TypeVar

from esterel.formal.integers import IntegerSystem, holds
from esterel.formal.system import Instant
from esterel.support.budget import Budget
from esterel.support.repeats import Repeated

T = TypeVar("T")
State = Mapping[int, int]

MAX_PERIOD = 200  # in stretches
MAX_INSTANTS = 1 << 62


class Step(NamedTuple, Generic[T]):
    """One instant, which the run records as the `item`. The run ends if no state is `following`.

    Two that have the same `way`, and the same signs of the numbers `compared`, compute the same linear function.
    """

    item: T
    way: Hashable
    compared: list[int]
    following: State | None


class Run(NamedTuple, Generic[T]):
    """If there is a `loop`, it leads back to the state in which the `stem` ends."""

    stem: Repeated[T]
    loop: Repeated[T] | None


class _Stretch(NamedTuple, Generic[T]):
    """One instant, or many periods. Two with the same `way` compute the same linear function of their `start`."""

    start: State
    way: int
    compared: list[int]
    items: T | Repeated[T]


def run_with_jumps(state: State, step: Callable[[State], Step[T] | None], most: int) -> Run[T] | None:
    """Until it ends or comes round. None if a step fails, or it needs more than the `most` steps."""
    ways: dict[Hashable, int] = {}
    stretches: list[_Stretch[T]] = []
    for _ in range(most):
        if not (taken := step(state)):
            return None
        way = taken.way, tuple([number >= 0 for number in taken.compared])
        stretches.append(_Stretch(state, ways.setdefault(way, known := len(ways)), taken.compared, taken.item))
        if taken.following is None:
            return _run(stretches, [])
        state = taken.following
        while stretches[-1].way < known and (period := _period(stretches, state)):
            first, second = stretches[-2 * period : -period], stretches[-period:]
            moved = {node: value - second[0].start[node] for node, value in state.items()}
            if not any(moved.values()):
                return _run(stretches[: -2 * period], first)
            earlier, later = [[number for one in half for number in one.compared] for half in (first, second)]
            limits = [_turns_with_its_sign(b, b - a) for a, b in zip(earlier, later, strict=True) if a != b]
            if (more := min(limits, default=MAX_INSTANTS)) >= MAX_INSTANTS:
                return None
            state = {node: value + more * moved[node] for node, value in state.items()}
            last = [b + more * (b - a) for a, b in zip(earlier, later, strict=True)]
            jump = tuple([one.way for one in first]), more, tuple(moved.values())
            body = Repeated[T]([one.items for one in first], more + 2)
            # A number that has one sign in the first period and in the last has it in all those between.
            stretches[-2 * period :] = [
                _Stretch[T](first[0].start, ways.setdefault(jump, known := len(ways)), earlier + last, body)
            ]
    return None


def _run(stem: list[_Stretch[T]], loop: list[_Stretch[T]]) -> Run[T] | None:
    before, turn = [Repeated[T]([stretch.items for stretch in part]) for part in (stem, loop)]
    return Run(before, turn if loop else None) if before.length + 2 * turn.length < MAX_INSTANTS else None


def _period(stretches: list[_Stretch[T]], state: State) -> int:
    """The fewest stretches that have just come twice, and have moved the state alike both times; or zero."""
    ways = [stretch.way for stretch in stretches[-2 * MAX_PERIOD :]]
    for period in range(1, len(ways) // 2 + 1):
        if ways[-1] == ways[-1 - period] and ways[-period:] == ways[-2 * period : -period]:
            first, second = stretches[-2 * period].start, stretches[-period].start
            if all(state[node] - second[node] == second[node] - first[node] for node in state):
                return period
    return 0


def _turns_with_its_sign(number: int, change: int) -> int:
    """How many times the change can be added before a negative number stops being so, or another becomes so."""
    if (number >= 0) == (change > 0):
        return MAX_INSTANTS
    return number // -change if number >= 0 else (-number - 1) // change


def ends_in_the_goal(system: IntegerSystem, trace: Repeated[Instant], budget: Budget) -> bool:
    """Does the trace keep to the constraint, and have the system's one goal in its last instant?

    The place in the trace is part of the state: under -1 the number of the instant as it is written, and below that how
    many turns are done of each repeat, by its depth.
    """
    written: list[tuple[Instant, list[tuple[int, int, int]]]] = []  # with the start, depth and count of what it ends

    def write(part: Repeated[Instant], depth: int) -> None:
        start = len(written)
        for inner in part.parts:
            if isinstance(inner, Repeated):
                write(inner, depth + 1)
            else:
                written.append((inner, []))
        written[-1][1].append((start, -2 - depth, part.times))

    write(trace, 0)
    (goal,), latches = system.goals.values(), list(filter(system.is_boolean, system.nexts))

    def step(state: State) -> Step[bool] | None:
        budget.spend(len(system.nodes) // 2 + 50)
        instant, repeats = written[state[-1]]
        values = system.evaluate({**state, **system.inputs_in(instant)})
        compared, quotients = system.decisions(values)
        following = {**state, **system.following(values), -1: state[-1] + 1}
        for start, turns, times in repeats:
            compared.append(left := times - state[turns] - 2)
            following[turns] = state[turns] + 1 if left >= 0 else 0
            if left >= 0:
                following[-1] = start
                break
        is_last = following[-1] == len(written)
        if not holds(values, system.constraint) or is_last and not holds(values, goal):
            return None
        way = state[-1], tuple([state[latch] for latch in latches]), quotients
        return Step(is_last, way, compared, None if is_last else following)

    place = dict.fromkeys([-1, *[turns for _, repeats in written for _, turns, _ in repeats]], 0)
    run = run_with_jumps(system.initial | place, step, MAX_INSTANTS)
    return bool(run and not run.loop)
