"""Computes a small region without jumps: every step runs, under a mask that says whether control reaches it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from esterel.backends.c.flow_layout import Layout
from esterel.ir.flow.steps import Branch, Code, Decide, Do, Put, Step, Var, in_order, reads, writes
from esterel.passes.flow.speculation import GUARD

MAX_STEPS = 7  # a larger region pays only if its tests really are unpredictable, which the cost model cannot know


def predicable_region(start: Step, stop: Step) -> list[Step] | None:
    """The steps between a decision and the point where its paths meet, if all of them can run unconditionally."""
    seen, stack = {stop, start}, [start]
    while stack:
        step = stack.pop()
        harmless = isinstance(step, (Branch, Put)) or isinstance(step, (Do, Decide)) and step.masked
        fresh = set(step.targets) - seen
        seen |= fresh
        stack += fresh
        if not harmless or len(seen) > MAX_STEPS:
            return None
    return in_order(start, stop)


def predicated(steps: list[Step], stem: str, after: Step) -> Code:
    def code(layout: Layout, table: Callable[[list[int]], str]) -> str:
        return "{ " + " ".join(_Predication(layout, stem).lines(steps)) + " }"

    read = tuple(dict.fromkeys(var for step in steps for var in reads(step)))
    return Code((after,), read, tuple(dict.fromkeys(var for step in steps for var in writes(step))), code)


class _Predication:
    def __init__(self, layout: Layout, stem: str) -> None:
        self._layout = layout
        self._stem = stem
        self._lines: list[str] = []
        self._raised: dict[Var, list[str]] = defaultdict(list)  # held back, so that tests need not wait for them

    def _named(self, value: str) -> str:
        name = f"{self._stem}{len(self._lines)}"
        self._lines.append(f"const esterel_word {name} = {value}; (void){name};")
        return name

    def lines(self, steps: list[Step]) -> list[str]:
        layout = self._layout
        arriving: dict[Step, list[str]] = defaultdict(list, {steps[0]: ["1u"]})
        for step in steps:
            guard = self._named(" | ".join(arriving[step]))
            if any(var in self._raised for var in reads(step)):
                self._flush()
            leaving = [guard]
            if isinstance(step, (Branch, Decide)):
                condition = (
                    layout.condition(step.cube) if isinstance(step, Branch) else step.masked.replace(GUARD, guard)
                )
                holds = self._named(f"{guard} & ({condition})")
                leaving = [holds, f"({guard} ^ {holds})"]
            elif isinstance(step, Do):
                self._lines.append(step.masked.replace(GUARD, guard))
            elif isinstance(step, Put):
                self._put(step.var, step.value, guard)
            for target, edge in zip(step.targets, leaving, strict=True):
                arriving[target].append(edge)
        self._flush()
        return self._lines

    def _put(self, var: Var, value: int, guard: str) -> None:
        if var.size == 2 and value:
            self._raised[var].append(guard)
            return
        if var in self._raised:
            self._flush()
        if var.packed:
            word, bit = self._layout.place(var)
            self._lines.append(f"{word} &= ~({guard} << {bit});")
        else:
            name = self._layout.scalar(var)
            self._lines.append(f"{name} ^= ({name} ^ {value}) & (0 - {guard});")

    def _flush(self) -> None:
        terms: dict[str, list[str]] = defaultdict(list)
        for var, guards in self._raised.items():
            name, bit = self._layout.place(var) if var.packed else (self._layout.scalar(var), 0)
            terms[name].append(f"({' | '.join(guards)}) << {bit}")
        self._lines += [f"{name} |= {' | '.join(parts)};" for name, parts in terms.items()]
        self._raised.clear()
