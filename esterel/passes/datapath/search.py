"""Runs the passes in turn. At `-O area` and `-O speed` it tries some in several ways, and maps the design of each.

What a way gains shows only in the finished design. So each trial runs the later passes too, in their usual ways.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from esterel.passes.datapath.context import PassContext, identity, is_hardware
from esterel.support.budget import OutOfBudget

Passes = Mapping[str, Callable[[PassContext], None]]

LEFT_OUT = "left out"
COSTLY = "recode-control"  # the trials of earlier passes do without it
# The ways besides the usual one. A pass finds its own in `context.variant`.
VARIANTS = {
    "area": {
        "bind-registers": (LEFT_OUT,),
        "share-adders": (LEFT_OUT,),
        "chain-multiplexers": (LEFT_OUT,),
        "invert-operands": (LEFT_OUT,),
        COSTLY: ("decoded", "dense", LEFT_OUT),
        "infer-enables": ("all", LEFT_OUT),
        "fold-loads": (LEFT_OUT,),
    },
    "speed": {
        "bind-registers": (LEFT_OUT,),
        "precompute": ("eager", LEFT_OUT),
        "share-adders": (LEFT_OUT,),
        "precompute-operands": (LEFT_OUT,),
        "invert-operands": (LEFT_OUT,),
        COSTLY: ("shared", "decoded", LEFT_OUT),
        "infer-enables": ("all", LEFT_OUT),
        "register-selects": ("eager", LEFT_OUT),
        "fold-loads": ("timely",),
    },
}
WORK = 30_000_000  # on BDDs, for the trials of all the passes but the costly one
WORK_TO_MAP_A_TERM = 2000


def run_passes(context: PassContext, passes: Passes) -> PassContext:
    """Gives the context that has the result."""
    search, names = _Search(passes), list(passes)
    variants = VARIANTS.get(context.level, {}) if context.level in VARIANTS and is_hardware(context.flow) else {}
    for position, name in enumerate(names):
        if name in variants:
            context = search.best(context, name, variants[name], [n for n in names[position + 1 :] if n != COSTLY])
        else:
            search.run(context, name)
    return context


class _Search:
    def __init__(self, passes: Passes) -> None:
        self._passes = passes
        self._left = WORK
        self._usual: float | None = None  # the score if all the remaining passes take their usual ways

    def run(self, context: PassContext, name: str, variant: str = "") -> None:
        context.claims, context.variant = [], variant
        if context.proving and variant != LEFT_OUT:
            from esterel.passes.datapath.proof import run_verified

            run_verified(name, self._passes[name], context)
        elif variant != LEFT_OUT:
            with suppress(OutOfBudget):
                self._passes[name](context)

    def best(self, context: PassContext, name: str, variants: tuple[str, ...], later: list[str]) -> PassContext:
        trials: dict[tuple[object, ...], PassContext] = {}
        for variant in ("", *variants) if self._left > 0 or name == COSTLY else ("",):
            with self._charged(context):
                self.run(trial := context.fork(), name, variant)
            trials.setdefault(identity(trial.flow), trial)
        usual, *others = trials.values()
        self._usual = None if name == COSTLY else self._usual
        if not others:
            return usual
        scores = [self._usual or self._score(usual, later), *[self._score(other, later) for other in others]]
        self._usual = min(scores)
        return [usual, *others][scores.index(self._usual)]

    def _score(self, trial: PassContext, later: list[str]) -> float:
        finished = trial.fork()
        finished.proving = False
        with self._charged(finished):
            for name in later:
                self.run(finished, name)
        self._left -= WORK_TO_MAP_A_TERM * len(finished.flow.live())
        return finished.mapped().score(trial.level)

    @contextmanager
    def _charged(self, context: PassContext) -> Iterator[None]:
        """A trial is paid for by the search, and leaves the passes their budget."""
        with (budget := context.budget()).refunded():
            before = budget.remaining
            yield
            self._left -= before - budget.remaining
