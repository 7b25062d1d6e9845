"""The work budget. It counts work, not seconds, so that a result does not depend on the machine or its load."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

UNLIMITED = 1 << 60


class OutOfBudget(Exception):
    """The work that was allowed is spent."""


class Budget:
    """Each user chooses its unit of work. `remaining` may be set, and is negative once the budget is overdrawn.

    `on_work` is called after each charge. It can show progress, or raise OutOfBudget at a deadline.
    """

    def __init__(self, work: int = UNLIMITED, on_work: Callable[[], None] | None = None) -> None:
        self.remaining = work
        self.on_work = on_work

    @property
    def left(self) -> int:
        return max(0, self.remaining)

    def charge(self, work: int) -> None:
        """For a job that can stop only at safe points, where it looks at what is `left`."""
        self.remaining -= work
        if self.on_work:
            self.on_work()

    def spend(self, work: int) -> None:
        """For a job that can be abandoned at any point: raises OutOfBudget if this overdraws the budget."""
        self.remaining -= work
        if self.on_work:
            self.on_work()
        if self.remaining < 0:
            raise OutOfBudget

    @contextmanager
    def refunded(self, work: int | None = None) -> Iterator[None]:
        """The block may spend what is left, or else this much, and is not charged for it."""
        remaining, self.remaining = self.remaining, work or self.remaining
        try:
            yield
        finally:
            self.remaining = remaining

    @contextmanager
    def at_most(self, work: int) -> Iterator[None]:
        """Ends the block quietly once it has spent this much. Raises OutOfBudget if the whole budget is spent too."""
        reserved = max(0, self.remaining - work)
        self.remaining -= reserved
        try:
            with suppress(OutOfBudget):
                yield
        finally:
            self.remaining += reserved
        self.spend(0)
