"""Prints a flow as labels and jumps. A large one is split into functions, which a small loop calls in turn."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from esterel.backends.c.flow_layout import Layout
from esterel.backends.c.host import unsigned_type
from esterel.backends.c.unit import Unit
from esterel.ir.flow.steps import Back, Branch, Code, Copy, Decide, Do, End, Head, Put, Step, Switch, Var, Wake
from esterel.passes.flow.constants import unmarked

STEPS_PER_FUNCTION = 256
CODE_STEPS = 12  # what a Code counts for: gcc takes quadratic time on a long stretch without jumps
LIKELY = 0.7
FAR_TARGETS = 16  # with more in other functions, a `switch` becomes a table of addresses
MIN_SHARE = 0.015  # of the visits: targets that together have less are left to a `switch`
DENSITY = 4  # a `switch` lists at most this many values per target


class Printer:
    def __init__(self, order: list[Step], layout: Layout, unit: Unit, odds: dict[Step, float]) -> None:
        self._layout = layout
        self._unit = unit
        self._odds = odds  # that a decision takes its first target, where that is known
        self.definitions: list[str] = []
        self._tables: dict[tuple[int, ...], str] = {}
        self._heads = {step.token: step for step in order if isinstance(step, Head)}
        self._order = order
        self._numbers = {step: number for number, step in enumerate(self._order)}
        self._size = STEPS_PER_FUNCTION
        self._functions = [0] * len(order)  # of each step
        if unit.frame.spilled:
            weights = accumulate([min(CODE_STEPS, self._size) if isinstance(s, Code) else 1 for s in order], initial=0)
            self._functions = [weight // self._size for weight in weights][:-1]
        self._labelled: set[Step] = set()
        self._entries: dict[int, dict[Step, int]] = {0: {self._order[0]: 0}}  # of each function
        self._current = 0

    def body(self) -> list[str]:
        texts = []
        for number, step in enumerate(self._order):
            self._current = number
            texts.append(unmarked(self._text(step)))
        if not self._functions[-1]:
            return self._lines(self._order, texts)
        unit, at = self._unit, self._unit.names.private("at")
        names = []
        for number in range(self._functions[-1] + 1):
            own = slice(bisect_left(self._functions, number), bisect_left(self._functions, number + 1))
            names.append(unit.names.private("part"))
            cases = [
                f"case {entry}: goto {self._label(step)};" for step, entry in self._entries.get(number, {}).items()
            ]
            lines = [f"switch ({at}) {{", *cases, "}"]
            lines += self._lines(self._order[own], texts[own])
            lines += ["return -1;"] * (number == self._functions[-1])
            self.definitions.append(unit.part_function("long", names[-1], lines, f"int {at}"))
        parts, arguments = unit.names.private("parts"), f"{unit.arguments}, " * bool(unit.arguments)
        parameters = f"{unit.parameters}, " * bool(unit.parameters)
        self.definitions.append(f"static long (*const {parts}[])({parameters}int) = {{{', '.join(names)}}};\n")
        call = f"{parts}[(unsigned long){at} / {self._size}]({arguments}(int)((unsigned long){at} % {self._size}))"
        return [f"for (long {at} = 0; {at} >= 0;) {at} = {call};"]

    def table(self, values: list[int]) -> str:
        key = tuple(values)
        if key not in self._tables:
            name = self._tables[key] = self._unit.names.private("table")
            rows = [",".join(map(str, values[start : start + 32])) for start in range(0, len(values), 32)]
            type_ = unsigned_type(max(values).bit_length())
            self.definitions.append(f"static const {type_} {name}[] = {{\n" + ",\n".join(rows) + "};\n")
        return self._tables[key]

    def _lines(self, steps: list[Step], texts: list[str]) -> list[str]:
        lines = []
        for step, text in zip(steps, texts, strict=True):
            if step in self._labelled:
                lines.append(f"{self._label(step)}:;")
            if text:
                lines.append(text)
        return lines

    # Jumps

    def _label(self, step: Step) -> str:
        self._labelled.add(step)
        return f"{self._unit.names.prefix}{self._numbers[step]}"

    def _is_near(self, step: Step) -> bool:
        return self._functions[self._numbers[step]] == self._functions[self._current]

    def _address(self, step: Step) -> int:
        function = self._functions[self._numbers[step]]
        entries = self._entries.setdefault(function, {})
        self._labelled.add(step)
        return function * self._size + entries.setdefault(step, len(entries))

    def _jump(self, step: Step) -> str:
        return f"goto {self._label(step)};" if self._is_near(step) else f"return {self._address(step)};"

    def _follows(self, step: Step) -> bool:
        return self._numbers[step] == self._current + 1 and self._is_near(step)

    def _go_on(self, step: Step) -> str:
        return "" if self._follows(step) else f" {self._jump(step)}"

    def _either(self, step: Step, holds: str, fails: str) -> str:
        (yes, no), odds = step.targets, self._odds.get(step, 0.5)
        if self._follows(yes):
            yes, no, holds, odds = no, yes, fails, 1 - odds
        if not 1 - LIKELY < odds < LIKELY:
            holds = f"ESTEREL_EXPECT({holds}, {int(odds > 0.5)})"
        return f"if ({holds}) {{ {self._jump(yes)} }}{self._go_on(no)}"

    # Steps

    def _text(self, step: Step) -> str:
        layout = self._layout
        match step:
            case Put():
                return layout.assignment(step.var, step.value) + self._go_on(step.targets[0]) + _comment([step.var])
            case Branch():
                text = self._either(step, layout.condition(step.cube), layout.condition(step.cube, False))
                return text + _comment([var for var, _ in step.cube])
            case Do():
                return step.code + self._go_on(step.targets[0])
            case Decide():
                return f"{step.code} {self._either(step, f'!!{step.condition}', f'!{step.condition}')}".lstrip()
            case Switch():
                return self._weighed_switch(step)
            case Copy():
                return layout.copies(step.pairs) + self._go_on(step.targets[0])
            case Wake():
                awake = self._wake(step)
                return self._either(step, f"({awake}) != 0", f"({awake}) == 0")
            case Code():
                return step.code(layout, self.table) + self._go_on(step.targets[0])
            case Back():
                return self._jump(self._heads[step.token])
            case End():
                return ""
        return self._go_on(step.targets[0]).lstrip()

    def _weighed_switch(self, step: Switch) -> str:
        """Reaches the frequent targets by comparisons, which processors predict better than a jump through a table."""
        name, runs = self._layout.scalar(step.var), list(step.runs())
        weights = [0] * len(runs)
        for value, count in (step.var.counts or {}).items():
            weights[step.side(value)] += count * (step.starts[0] <= value <= step.last)
        before = [0, *accumulate(weights)]

        def tree(low: int, high: int) -> str:
            share = (before[high] - before[low]) / max(1, before[-1])
            if high - low <= 2 or share < MIN_SHARE:
                return self._switch(name, runs[low:high])
            middle = (before[low] + before[high]) / 2
            cuts = [n for n in range(low + 1, high) if weights[n - 1] or weights[n]]
            cut = min(cuts, key=lambda n: abs(before[n] - middle))
            return f"if ({name} < {runs[cut][0].start}) {{ {tree(low, cut)} }}\n  {tree(cut, high)}"

        return tree(0, len(runs))

    def _switch(self, name: str, runs: list[tuple[range, Step]]) -> str:
        """Long runs are told apart by comparisons, and the rest by a `switch` or a table of addresses."""
        if len(runs) == 1:
            return self._jump(runs[0][1])
        if len(runs) == 2:
            bound = runs[1][0].start
            return f"if ({name} < {bound}) {{ {self._jump(runs[0][1])} }} {self._jump(runs[1][1])}"
        low = runs[0][0].start
        if sum(not self._is_near(target) for _, target in runs) > FAR_TARGETS:
            addresses = [self._address(target) for values, target in runs for _ in values]
            return f"return (long){self.table(addresses)}[{name} - {low}];"
        weights: Counter[Step] = Counter()
        for values, target in runs:
            weights[target] += len(values)
        default, covered = weights.most_common(1)[0]
        if runs[-1][0].stop - low - covered > DENSITY * len(runs) + 16:
            half = len(runs) // 2
            below, above = self._switch(name, runs[:half]), self._switch(name, runs[half:])
            return f"if ({name} < {runs[half][0].start}) {{ {below} }} {above}"
        cases = [
            f"{''.join(f'case {v}: ' for v in values)}{self._jump(target)}"
            for values, target in runs
            if target is not default
        ]
        return "\n    ".join([f"switch ({name}) {{", *cases, f"default: {self._jump(default)}"]) + "\n  }"

    def _wake(self, step: Wake) -> str:
        masks = [None if mask is None else self._layout.masks(mask) for mask in step.masks]
        words = list(dict.fromkeys(word for mask in masks for word in mask or ()))
        if not step.var:
            return " | ".join(f"({word} & {mask[word]:#x}u)" for mask in masks if mask for word in words) or "0"
        index = self._layout.scalar(step.var)
        terms = [f"({word} & {self.table([(mask or {}).get(word, 0) for mask in masks])}[{index}])" for word in words]
        if None in masks:
            terms.append(f"{self.table([int(mask is None) for mask in masks])}[{index}]")
        return " | ".join(terms) or "0"


def _comment(variables: list[Var]) -> str:
    names = [var.name for var in variables[:6] if var.packed]
    return f" /* {' '.join(names)} */" if names else ""
