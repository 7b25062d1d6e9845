"""Makes a trace shorter and plainer. Each pass tries many omissions at once, one in each lane."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from esterel.formal.system import System, Trace
from esterel.logic.aig import Literal

T = TypeVar("T")

MAX_LANES = 1024


def shrink(system: System, trace: Trace, effort: int, deadline: float) -> Trace:
    """The system has one goal, which the trace reaches. The result reaches it in its last instant and no earlier."""
    return _Shrinking(system, trace, effort, deadline).run()


class _Shrinking:
    def __init__(self, system: System, trace: Trace, effort: int, deadline: float) -> None:
        self._system = system
        (self._goal,) = system.goals.values()
        self._effort = effort
        self._deadline = deadline
        self._lanes = 0
        relevant = frozenset(system.origins)
        self._trace = [instant & relevant for instant in trace]

    def run(self) -> Trace:
        self._trim()
        while self._may_go_on():
            length = len(self._trace)
            self._omit_instants()
            self._omit_inputs()
            if len(self._trace) == length:
                break
        return self._trace

    def _may_go_on(self) -> bool:
        return self._effort > 0 and time.monotonic() < self._deadline

    def _trim(self) -> None:
        self._effort -= len(self._trace) * self._system.size // 12
        self._trace = self._system.up_to_a_goal(self._trace)
        assert self._trace, "an engine's trace must reach its goal"

    def _omit_instants(self) -> None:
        size = max(1, len(self._trace) // 4)
        while size and self._may_go_on() and (length := len(self._trace)) > 1:
            starts = range(0, length - size, max(1, size // 4, length // MAX_LANES))
            omitted = self._choose([range(start, start + size) for start in starts], lambda n: self._try(n, {}))
            self._trace = [instant for n, instant in enumerate(self._trace) if n not in omitted]
            if omitted:
                self._trim()
            else:
                size //= 2

    def _omit_inputs(self) -> None:
        """First a bit of all the numbers, which may have to stay equal. Then an input, always and in one instant."""
        bits = {source.origin: source.bit for source in self._system.sources.values() if source.bit >= 0}
        keys: list[Callable[[int, Literal], object]] = [
            lambda _, origin: bits.get(origin, -origin),
            lambda _, origin: origin,
            lambda n, origin: (n, origin),
        ]
        for key in keys[not bits :]:
            while self._may_go_on():
                groups: dict[object, list[tuple[int, Literal]]] = {}
                for n, instant in enumerate(self._trace):
                    for origin in sorted(instant, reverse=True):
                        groups.setdefault(key(n, origin), []).append((n, origin))
                omitted = self._choose(list(groups.values()), lambda inputs: self._try({}, inputs))
                if not omitted:
                    break
                self._trace = [
                    frozenset([origin for origin in instant if (n, origin) not in omitted])
                    for n, instant in enumerate(self._trace)
                ]
                self._trim()

    def _choose(self, options: Sequence[Sequence[T]], attempt: Callable[[dict[T, int]], int]) -> set[T]:
        """Finds the options that work alone, then the most of those, from the first on, that work together."""

        def working(options: Sequence[Sequence[T]], together: bool) -> int:
            masks: dict[T, int] = {}
            self._lanes = (1 << len(options)) - 1
            for lane, option in enumerate(options):
                mask = self._lanes >> lane << lane if together else 1 << lane
                self._effort -= len(option) // 3
                for item in option:
                    masks[item] = masks.get(item, 0) | mask
            return attempt(masks) if options else 0

        alone = working(options, together=False)
        options = [option for lane, option in enumerate(options) if alone >> lane & 1]
        most = working(options, together=True).bit_length() if len(options) > 1 else len(options)
        return {item for option in options[:most] for item in option}

    def _try(self, skipped: dict[int, int], cleared: dict[tuple[int, Literal], int]) -> int:
        """The lanes that still reach the goal."""
        system, lanes, state, reached = self._system, self._lanes, [0] * len(self._system.latches), 0
        self._effort -= len(self._trace) * (system.size * (1 + lanes.bit_length() // 2000) // 6 + 5)
        for n, instant in enumerate(self._trace):
            inputs = [lanes ^ cleared.get((n, origin), 0) if origin in instant else 0 for origin in system.origins]
            values = system.evaluate(inputs, state, lanes)
            reached |= values[self._goal] & values[system.constraint] & ~skipped.get(n, 0)
            state = system.following(values, skipped.get(n, 0))
        return reached
