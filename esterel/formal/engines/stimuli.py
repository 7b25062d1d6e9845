"""Random inputs for many runs at once, each in one bit of an integer."""

from __future__ import annotations

import random


class Stimuli:
    """In each lane an input is always, mostly, often, seldom or never true: deep states need such persistence."""

    def __init__(self, inputs: int, width: int, seed: int) -> None:
        self.lanes = (1 << width) - 1
        self._width = width
        self._bits = random.Random(seed).getrandbits
        self._inputs = inputs
        self.change_habits()

    def change_habits(self) -> None:
        def half() -> int:
            return self._bits(self._width)

        calm, steady = half(), half() & half()  # lanes where most inputs are absent, and where most never change
        self._habits = []
        for _ in range(self._inputs):
            varying = (half() | half()) & ~(steady & (half() | half()))
            self._habits.append((varying, half() & ~calm, half() & ~(calm & (half() | half()))))

    def draw(self) -> list[int]:
        bits, width = self._bits, self._width
        return [
            bits(width) & varying & (even | bits(width) & bits(width)) ^ high for varying, even, high in self._habits
        ]
