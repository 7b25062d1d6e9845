"""The random events that the cost model assumes. They are the same in every run, and on every Python."""

from __future__ import annotations

from esterel.ir.flow.steps import Var
from esterel.passes.flow.explore import Implications

EPISODE = 80  # instants between two resets
BURST = 4  # instants with the same density
DENSITIES = (0.0, 0.25)  # the odds of each input; one is present in any case


class Events:
    def __init__(self, inputs: list[Var], implied: Implications) -> None:
        self._inputs = inputs
        self._implied = implied
        self._state = 1

    def uniform(self) -> float:
        self._state = (self._state * 6364136223846793005 + 1442695040888963407) % (1 << 64)
        return self._state / (1 << 64)

    def of_instant(self, number: int) -> dict[Var, int]:
        inputs, density = self._inputs, DENSITIES[number // BURST % len(DENSITIES)]
        wanted = [inputs[int(self.uniform() * len(inputs)) % len(inputs)]] if inputs else []
        wanted += [var for var in inputs if self.uniform() < density] if density else []
        values: dict[Var, int] = {}
        for var in wanted:
            if var not in values:
                for other, value in ((var, True), *self._implied.get((var, True), ())):
                    values.setdefault(other, value)
        return values
