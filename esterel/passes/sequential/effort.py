"""The optimiser's budget. It counts work, so that a result does not depend on the machine or its load."""

from __future__ import annotations

from collections.abc import Callable


class Effort:
    """A unit is roughly a microsecond on a current processor. Passes stop at a safe point once theirs are spent."""

    def __init__(self) -> None:
        self.spent = 0
        self._limit = 0
        self.on_work: Callable[[], None] = lambda: None

    def allow(self, units: int) -> None:
        self._limit = self.spent + units

    def spend(self, units: int) -> None:
        self.spent += units
        self.on_work()

    @property
    def left(self) -> int:
        return max(0, self._limit - self.spent)
