"""Unique names, for whatever is generated."""

from __future__ import annotations

from collections.abc import Callable, Iterable


class Names:
    """Hands out each name once. One that is taken gets a number: `x`, `x_2`, `x_3`.

    `legal` respells a name so that the target accepts it. Names with the same `key` clash: `str.lower` suits a
    target that ignores case.
    """

    def __init__(
        self,
        reserved: Iterable[str] = (),
        *,
        legal: Callable[[str], str] = str,
        key: Callable[[str], str] = str,
        separator: str = "_",
        first_number: int = 2,
    ) -> None:
        self._legal = legal
        self._key = key
        self._separator = separator
        self._first_number = first_number
        self._taken = set(map(key, reserved))
        self._next_number: dict[str, int] = {}  # so that n equal names take linear time

    def is_free(self, name: str) -> bool:
        return name == self._legal(name) and self._key(name) not in self._taken

    def claim(self, name: str) -> bool:
        """Takes the name if it can be used as it stands."""
        free = self.is_free(name)
        if free:
            self._taken.add(self._key(name))
        return free

    def fresh(self, wanted: str) -> str:
        name = stem = self._legal(wanted)
        while self._key(name) in self._taken:
            number = self._next_number.get(stem, self._first_number)
            self._next_number[stem] = number + 1
            name = self._legal(f"{stem}{self._separator}{number}")
        self._taken.add(self._key(name))
        return name
