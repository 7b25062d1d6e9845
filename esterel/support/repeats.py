"""Sequences that are stored, and written, with their repeats counted."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")

MAX_PERIOD = 64  # in items and repeats
LEAST_SAVING = 3  # the items that a repeat must spare, to be worth writing


class Repeated(Generic[T]):
    """The `parts`, so many `times` over. It can be iterated, however long it is."""

    def __init__(self, parts: Iterable[T | Repeated[T]], times: int = 1) -> None:
        self.parts = tuple(parts)
        self.times = times
        self.length: int = times * sum([part.length if isinstance(part, Repeated) else 1 for part in self.parts])

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[T]:
        for _ in range(self.times):
            for part in self.parts:
                if isinstance(part, Repeated):
                    yield from part
                else:
                    yield part

    def items(self) -> Iterator[T]:
        """As they are stored: what is repeated comes once."""
        for part in self.parts:
            yield from part.items() if isinstance(part, Repeated) else [part]

    def simplified(self) -> Repeated[T]:
        """With each stretch of one item counted as a whole."""
        counted: list[tuple[T | Repeated[T], int]] = []
        for part in self.parts:
            item, times = part, 1
            if isinstance(part, Repeated):
                item = inner = part.simplified()
                if len(inner.parts) == 1 and not isinstance(inner.parts[0], Repeated):
                    item, times = inner.parts[0], inner.times
            if counted and counted[-1][0] == item:
                times += counted.pop()[1]
            counted.append((item, times))
        if len(counted) == 1:
            return Repeated([counted[0][0]], counted[0][1] * self.times)
        return Repeated([item if times == 1 else Repeated([item], times) for item, times in counted], self.times)

    def map(self, function: Callable[[T], U]) -> Repeated[U]:
        return Repeated(
            [one.map(function) if isinstance(one, Repeated) else function(one) for one in self.parts], self.times
        )


def with_repeats(items: Sequence[T]) -> Repeated[T]:
    """Counts the repeats of short periods, then the repeats of those, and so on."""
    numbers: dict[Hashable, int] = {}
    parts: list[T | Repeated[T]] = list(items)
    codes = [numbers.setdefault(item, len(numbers)) for item in items]
    period = 1
    while period <= min(MAX_PERIOD, len(parts) // 2):
        new_parts: list[T | Repeated[T]] = []
        new_codes, start = [], 0
        while start < len(parts):
            end = start + period
            while end < len(parts) and codes[end] == codes[end - period]:
                end += 1
            times = (end - start) // period
            if (times - 1) * period >= LEAST_SAVING:
                new_parts.append(Repeated(parts[start : start + period], times))
                new_codes.append(numbers.setdefault((Repeated, times, *codes[start : start + period]), len(numbers)))
                start += times * period
            else:
                new_parts.append(parts[start])
                new_codes.append(codes[start])
                start += 1
        period = 2 if len(new_parts) < len(parts) and period > 2 else period + 1
        parts, codes = new_parts, new_codes
    return Repeated(parts)
