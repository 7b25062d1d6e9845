"""Random runs on the interpreter, which computes with the real numbers that the engines leave free."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from itertools import count

from esterel.formal.engines.stimuli import Stimuli
from esterel.formal.environment import Environment
from esterel.ir.stimulus import Stimulus

LANES = 8
LENGTHS = (8, 32, 8, 256)
SHORTENING_INSTANTS = 3_000


def random_scripts(environment: Environment) -> Iterator[list[Stimulus]]:
    origins, rng = environment.origins, random.Random(0)
    for seed in count():
        stimuli = Stimuli(len(origins), LANES, seed)
        draws = [list(zip(origins, stimuli.draw(), strict=True)) for _ in range(LENGTHS[seed % len(LENGTHS)])]
        for lane in range(LANES):
            trace = [frozenset([origin for origin, lanes in draw if lanes >> lane & 1]) for draw in draws]
            yield environment.script(trace, lambda _: rng.choice(environment.thresholds))


def shortened(steps: list[Stimulus], works: Callable[[list[Stimulus]], bool]) -> list[Stimulus]:
    """Without the instants that are not needed. The first stays, since it gives each sensor a value."""
    size, effort = len(steps) // 2, SHORTENING_INSTANTS
    while size:
        start = 1
        while start + size < len(steps) and effort > 0:
            fewer = steps[:start] + steps[start + size :]
            effort -= len(fewer)
            steps, start = (fewer, start) if works(fewer) else (steps, start + size)
        size //= 2
    return steps
