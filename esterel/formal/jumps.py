"""Runs a system with integers, and jumps over the stretches in which only counters move.

Within an instant, once every comparison has come out one way or the other, all the rest is linear. So if two successive
*periods* of the run make the same comparisons with the same outcomes, and move the counters by the same amounts, then
so does each further period, until one of the compared numbers changes its sign. Those numbers move by fixed amounts
too, which tells how many periods there are. A jump is in turn part of a longer period, so nested timers cost no more.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from esterel.formal.integers import IntegerSystem, NodeKind, holds
from esterel.formal.system import Instant
from esterel.logic.aig import Literal
from esterel.support.budget import Budget
from esterel.support.repeats import Repeated

MAX_PERIOD = 200  # in stretches
MAX_STRETCHES = 5_000
MAX_INSTANTS = 1 << 62


class Move(NamedTuple):
    """The `inputs` of an instant, or None for those of the one before. They depend on the signs of `compared` alone."""

    inputs: Mapping[int, int] | None
    compared: list[int]


class _Stretch(NamedTuple):
    """One instant, or many periods. Two with the same `way` compute the same linear function of their `start`."""

    start: Mapping[int, int]
    way: int
    compared: list[int]
    instants: Instant | Repeated[Instant]


def run_with_jumps(
    system: IntegerSystem, goal: Literal, policy: Callable[[Mapping[int, int]], Move], budget: Budget
) -> Repeated[Instant] | None:
    """The trace from reset up to the goal, if the policy leads there."""
    compared_nodes = [parts[0] for kind, parts, _, _ in system.nodes if kind is NodeKind.NOT_NEGATIVE]
    latches = list(filter(system.is_boolean, system.nexts))
    ways: dict[Hashable, int] = {}
    stretches: list[_Stretch] = []
    state: Mapping[int, int] = system.initial
    inputs: Mapping[int, int] = {}
    while len(stretches) < MAX_STRETCHES:
        budget.spend(len(system.nodes) // 2 + MAX_PERIOD // 4)
        move = policy(state)
        inputs = inputs if move.inputs is None else move.inputs
        values = system.evaluate({**state, **inputs})
        if not holds(values, system.constraint):
            return None
        instant, compared = system.instant(values), move.compared + [values[node] for node in compared_nodes]
        way = instant, tuple([state[latch] for latch in latches]), tuple([number >= 0 for number in compared])
        stretches.append(_Stretch(state, ways.setdefault(way, len(ways)), compared, instant))
        if holds(values, goal):
            trace = Repeated([stretch.instants for stretch in stretches])
            return trace if trace.length < MAX_INSTANTS else None
        state = system.following(values)
        while period := _period(stretches, state):
            first, second = stretches[-2 * period : -period], stretches[-period:]
            earlier, later = [[number for one in half for number in one.compared] for half in (first, second)]
            limits = [_turns_with_its_sign(b, b - a) for a, b in zip(earlier, later, strict=True) if a != b]
            more = min(limits, default=MAX_INSTANTS)
            if more == MAX_INSTANTS:  # it goes round for ever
                return None
            moved = {node: value - second[0].start[node] for node, value in state.items()}
            state = {node: value + more * moved[node] for node, value in state.items()}
            last = [b + more * (b - a) for a, b in zip(earlier, later, strict=True)]
            jump = tuple([one.way for one in first]), more, tuple(moved.values())
            body = Repeated([one.instants for one in first], more + 2)
            # A number that has one sign in the first period and in the last has it in all those between.
            stretches[-2 * period :] = [
                _Stretch(first[0].start, ways.setdefault(jump, len(ways)), earlier + last, body)
            ]
    return None


def _period(stretches: list[_Stretch], state: Mapping[int, int]) -> int:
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
