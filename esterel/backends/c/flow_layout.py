"""Gives each control variable its place: a bit of a word, or a small integer of its own."""

from __future__ import annotations

from collections.abc import Iterable

from esterel.backends.c.host import unsigned_type
from esterel.backends.c.unit import WORD, Unit
from esterel.ir.flow.steps import Code, Cube, Flow, Step, Var, reads, writes


class Layout:
    """Inputs and outputs lie as in their masks. Other bits follow in the order of their tests, to share words."""

    def __init__(self, flow: Flow, order: list[Step], unit: Unit) -> None:
        self._flow = flow
        self._unit = unit
        self._frame = unit.frame
        self.bits: dict[Var, tuple[str, int]] = {}
        self._scalars: dict[Var, str] = {}
        self._words: dict[bool, list[str]] = {False: [], True: []}  # by whether they are kept
        self._next = {False: 0, True: 0}
        apart = any(isinstance(step, Code) for step in order)  # such code waits for every write to a word that it reads
        for var in flow.inputs:
            self.place(var)
        if apart or self._next[False] % WORD + len(flow.outputs) > WORD:
            self._next[False] += -self._next[False] % WORD
        for var in flow.outputs:
            self.place(var)
        if apart:
            self._next[False] += -self._next[False] % WORD
        tested = [var for step in order for var in reads(step) if var.packed]
        if self._frame.spilled:  # few words then need clearing
            tested.sort(key=flow.cleared.__contains__)
        for var in tested:
            self.place(var)
        self._written = {var for step in order for var in writes(step)}

    def place(self, var: Var) -> tuple[str, int]:
        if var not in self.bits:
            words = self._words[var.kept]
            word, bit = divmod(self._next[var.kept], WORD)
            if word == len(words):
                words.append(
                    self._frame.kept("esterel_word", "pre")
                    if var.kept
                    else self._frame.temporary("esterel_word", "bits")
                )
            self._next[var.kept] += 1
            self.bits[var] = words[word], bit
        return self.bits[var]

    def scalar(self, var: Var) -> str:
        if var not in self._scalars:
            type_ = unsigned_type((var.size - 1).bit_length())
            if var.kept or self._frame.spilled:
                self._scalars[var] = self._frame.kept(type_, var.name)
            else:
                self._scalars[var] = self._frame.temporary("unsigned" if var.size <= 1 << 16 else type_, var.name)
        return self._scalars[var]

    def value(self, var: Var) -> str:
        if not var.packed:
            return self.scalar(var)
        word, bit = self.place(var)
        return f"({word} >> {bit} & 1)"

    def result(self, var: Var) -> str:
        """The value of a variable at the end of the flow."""
        return f"(int){self.value(var)}" if var in self._written or var in self.bits else "0"

    def masks(self, variables: Iterable[Var]) -> dict[str, int]:
        masks: dict[str, int] = {}
        for var in variables:
            word, bit = self.place(var)
            masks[word] = masks.get(word, 0) | 1 << bit
        return masks

    def gathered(self, variables: Iterable[tuple[int, Var]]) -> str:
        """A word that has each variable at the bit of its number."""
        runs: dict[tuple[str, int], int] = {}  # bits that move the same distance move together
        for number, var in variables:
            word, bit = self.place(var)
            runs[word, bit - number] = runs.get((word, bit - number), 0) | 1 << number
        terms = [f"({word} {'>>' if by >= 0 else '<<'} {abs(by)} & {mask:#x}u)" for (word, by), mask in runs.items()]
        return " | ".join(terms) or "0"

    def condition(self, cube: Cube, holds: bool = True) -> str:
        """A C expression that is 1 if the cube `holds`, and otherwise 0. It has no branch inside."""
        ones = self.masks([var for var, value in cube if var.packed and value])
        parts = [(self.scalar(var), "!=" if value else "==", "0") for var, value in cube if not var.packed]
        for word, mask in self.masks([var for var, _ in cube if var.packed]).items():
            wanted = ones.get(word, 0)
            single = wanted == mask and not mask & mask - 1
            parts.append(
                (f"({word} & {mask:#x}u)", "!=" if single else "==", f"{wanted:#x}u" if wanted and not single else "0")
            )
        tests = [f"{left} {sign if holds else {'==': '!=', '!=': '=='}[sign]} {right}" for left, sign, right in parts]
        return tests[0] if len(tests) == 1 else (" & " if holds else " | ").join(f"({test})" for test in tests)

    def assignment(self, var: Var, value: int | str) -> str:
        if not var.packed:
            return f"{self.scalar(var)} = {value};"
        word, bit = self.place(var)
        mask = f"(esterel_word){1 << bit:#x}u"
        if isinstance(value, str):
            return f"{word} = ({word} & ~{mask}) | (esterel_word){value} << {bit};"
        return f"{word} |= {1 << bit:#x}u;" if value else f"{word} &= ~{mask};"

    def copies(self, pairs: Iterable[tuple[Var, Var]]) -> str:
        lines = []
        words: dict[str, list[tuple[int, Var]]] = {}
        for var, source in pairs:
            if var.packed and source.packed:
                word, bit = self.place(var)
                words.setdefault(word, []).append((bit, source))
            else:
                lines.append(self.assignment(var, self.value(source)))
        for word, sources in words.items():
            mask = sum(1 << bit for bit, _ in sources)
            lines.append(f"{word} = ({word} & ~(esterel_word){mask:#x}u) | {self.gathered(sources)};")
        return " ".join(lines)

    def opening(self) -> list[str]:
        """Call it last: it gives the variables that do not outlive the instant their first values."""
        unit, flow, words = self._unit, self._flow, self._words[False]
        values = {words[n]: unit.input_word(n) for n in range(unit.input_words) if flow.inputs}
        if self._frame.spilled:
            stale = [word for var, (word, _) in self.bits.items() if not var.kept and var not in flow.cleared]
            stale += [name for var, name in self._scalars.items() if not var.kept and var not in flow.cleared]
            values = dict.fromkeys(stale, "0") | values
        return [f"{word} = {value};" for word, value in values.items()]

    def exports(self) -> list[str]:
        lines = []
        for number in range(self._unit.output_words):
            outputs = self._flow.outputs[number * WORD : (number + 1) * WORD]
            word, bit = self.bits[outputs[0]] if outputs else ("0u", 0)
            lines += self._unit.export_word(number, f"{word} >> {bit} & {(1 << len(outputs)) - 1:#x}u")
        return lines
