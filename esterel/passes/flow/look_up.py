"""Replaces a region that only tests and sets control variables by one look-up, indexed by all that it reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from esterel.backends.c.flow_layout import Layout
from esterel.ir.flow.steps import Branch, Code, Flow, Put, Step, Switch, Var, reads, writes

MAX_BITS = 9
MAX_STEPS = 80


def _width(var: Var) -> int:
    return (var.size - 1).bit_length()


class LookUp(NamedTuple):
    steps: list[Step]
    given: list[Var]  # they make up the index
    assigned: list[Var]
    raised: list[Var]  # bits that it may set, and never clears

    def replacement(self, stem: str, after: Step) -> Code:
        @cache
        def code(layout: Layout, table: Callable[[list[int]], str]) -> str:
            return "{ " + " ".join(self._lines(layout, table, stem)) + " }"

        return Code((after,), tuple(self.given), (*self.assigned, *self.raised), code)

    def _lines(self, layout: Layout, table: Callable[[list[int]], str], at: str) -> Iterator[str]:
        shifts, position = {}, 0
        for var in sorted(self.given, key=lambda var: not var.packed):
            shifts[var], position = position, position + _width(var)
        terms = [f"(esterel_word){layout.scalar(var)} << {shift}" for var, shift in shifts.items() if not var.packed]
        terms.append(layout.gathered((shift, var) for var, shift in shifts.items() if var.packed))
        yield f"const esterel_word {at} = {' | '.join(terms)}; (void){at};"
        inside = set(self.steps)
        rows = [
            self._outcome(
                inside, {var: min(row >> shift & (1 << _width(var)) - 1, var.size - 1) for var, shift in shifts.items()}
            )
            for row in range(1 << position)
        ]
        for var in self.assigned:
            yield layout.assignment(var, f"{table([row.get(var, 0) for row in rows])}[{at}]")
        masks = [layout.masks(filter(row.get, self.raised)) for row in rows]
        for word, mask in layout.masks(self.raised).items():
            shift = (mask & -mask).bit_length() - 1
            yield f"{word} |= (esterel_word){table([row.get(word, 0) >> shift for row in masks])}[{at}] << {shift};"

    def _outcome(self, inside: set[Step], values: dict[Var, int]) -> dict[Var, int]:
        step = self.steps[0]
        while step in inside:
            side = 0
            if isinstance(step, Put):
                values[step.var] = step.value
            elif isinstance(step, Branch):
                side = any(values.get(var, 0) != wanted for var, wanted in step.cube)
            elif isinstance(step, Switch):
                side = step.side(values.get(step.var, 0))
            step = step.targets[side]
        return values


class LookUps:
    def __init__(self, flow: Flow, order: list[Step]) -> None:
        self._positions = {step: number for number, step in enumerate(order)}
        self._uses = Counter(var for step in order for var in (*reads(step), *writes(step)))
        self._uses.update([*flow.inputs, flow.first, *flow.results, *flow.outputs])

    def between(self, start: Step, stop: Step) -> LookUp | None:
        """All paths from `start` must reach `stop`."""
        steps, seen = [start], {start, stop}
        for step in steps:
            if not isinstance(step, (Branch, Switch, Put)) or len(steps) > MAX_STEPS:
                return None
            steps += [target for target in dict.fromkeys(step.targets) if target not in seen]
            seen.update(step.targets)
        steps.sort(key=self._positions.__getitem__)
        uses = Counter(var for step in steps for var in (*reads(step), *writes(step)))
        shared = [var for var, count in uses.items() if var.kept or count < self._uses[var]]
        certain: dict[Step, frozenset[Var]] = {start: frozenset()}  # written on every path to a step
        given: set[Var] = set()
        lowered: dict[Var, bool] = {}  # for each one that is written
        for step in steps:
            written = certain[step]
            if isinstance(step, Put):
                written |= {step.var}
                lowered[step.var] = lowered.get(step.var, False) or not step.value or not step.var.packed
            given.update(var for var in reads(step) if var not in written)
            for target in step.targets:
                certain[target] = certain.get(target, written) & written
        assigned = [var for var in shared if lowered.get(var)]
        index = [var for var in shared if var in given or var in assigned and var not in certain[stop]]
        if sum(map(_width, index)) > MAX_BITS:
            return None
        return LookUp(steps, index, assigned, [var for var in shared if lowered.get(var) is False])
