"""The interpreter's state between two instants."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.uses import Uses
from esterel.simulate.interpreter.points import START, Point, walk
from esterel.simulate.interpreter.store import Memory


class State:
    """Never changes. States are equal if they differ at most in what the program cannot look at."""

    def __init__(self, uses: Uses, control: Point | None = START, memories: tuple[Memory, ...] = ()) -> None:
        self._uses = uses
        self.control = control  # None once the program has ended
        self.memories = memories  # of the interface, from the second instant on

    def pauses(self) -> list[k.Statement]:
        """Where control rests: each a Pause, Halt or Exec, or a WeakSuspend that has yet to start its body."""
        points = walk(self.control or START)
        return [p.statement for p in points if p.statement and p.inner is START and not p.threads]

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        """Flat, because comparing nested tuples recurses in C."""
        if self.control is None or self.control is START:
            return (self.control is None,)
        key = list(self._live_part(self._uses.interface, self.memories))
        for point in walk(self.control):
            key.append(point.statement)
            if isinstance(point.statement, k.DeclareSignals):
                key += self._live_part(point.statement.signals, point.data)
            else:
                key += map(_comparable, point.data)
        return tuple(key)

    def _live_part(self, signals: Iterable[Signal], memories: Iterable[Memory]) -> Iterator[Any]:
        for signal, (status, value) in zip(signals, memories, strict=True):
            if signal in self._uses.pre_tested:
                yield status
            if signal in self._uses.read:
                yield _comparable(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def _comparable(value: Any) -> Any:
    """A NaN must equal itself, and the two zeros must differ."""
    if isinstance(value, tuple):
        return tuple(map(_comparable, value))
    return value.hex() if isinstance(value, float) else value
