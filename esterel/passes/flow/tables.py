"""An automaton as constant tables, a look-up in them, and a jump to the block that it gives."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from esterel.backends.c.flow_layout import Layout
from esterel.backends.c.frame import Frame
from esterel.backends.c.host import unsigned_type, whole_literal
from esterel.backends.c.unit import WORD
from esterel.ir.flow.steps import Back, Builder, Code, Head, Step, Var
from esterel.passes.flow.automaton import Automaton, Entry, positions
from esterel.passes.flow.constants import constants, filled, pattern
from esterel.passes.flow.events import Events

CHUNK = 7  # bits that one row of offsets decodes
MAX_OPERANDS = 4  # literals that a block may take from the tables
FLAT_ENTRIES = 1 << 14  # past this, equal entries are stored once, at the price of one more load

Table = Callable[[list[int]], str]  # defines a table, and gives its name


class Tables:
    def __init__(self, automaton: Automaton, frame: Frame) -> None:
        self._automaton = automaton
        self._point = frame.kept(unsigned_type(len(automaton.rows).bit_length()), "point")
        self._at = frame.temporary("esterel_word", "entry")
        self._registers = [frame.temporary("esterel_integer", "operand") for _ in range(MAX_OPERANDS)]
        self._case_of = [0] * len(automaton.blocks)
        self._operands_of: list[tuple[int, ...]] = [()] * len(automaton.blocks)
        self._cases: list[list[str]] = []  # the actions of each, then its condition
        alike: dict[str, dict[int, str]] = defaultdict(dict)
        for block, number in automaton.blocks.items():
            text = "\n".join((*block.actions, block.condition))
            alike[pattern(text)][number] = text
        for texts in alike.values():
            self._add_cases(texts)

    def _add_cases(self, texts: dict[int, str]) -> None:
        """Blocks that differ in a few literals become one case, which takes those from the tables."""
        literals = {number: constants(text) for number, text in texts.items()}
        varying = [n for n, column in enumerate(zip(*literals.values(), strict=True)) if len(set(column)) > 1]
        if len(varying) > MAX_OPERANDS:
            for number, text in texts.items():
                self._add_cases({number: text})
            return
        for number, own in literals.items():
            self._case_of[number] = len(self._cases)
            self._operands_of[number] = tuple(own[n] % (1 << WORD) for n in varying)
        registers = dict(zip(varying, self._registers, strict=False))
        operands = [registers.get(n) or whole_literal(value) for n, value in enumerate(own)]
        self._cases.append(filled(texts[number], operands).split("\n"))

    def steps(self, events: Events, builder: Builder, after: Step) -> Step:
        token = object()
        again = Back((after,), token, tuple(self._automaton.asked))
        targets = []
        for *actions, condition in self._cases:
            step = builder.do(f"{self._point} += {condition} != 0;", again) if condition else after
            for action in reversed(actions):
                step = builder.do(action, step)
            targets.append(step)
        counts: Counter[int] = Counter()
        for block, count in self._automaton.block_counts(events).items():
            counts[self._case_of[block]] += count
        choice = Var("block", max(3, len(targets)), counts=counts)

        def code(layout: Layout, table: Table) -> str:
            lines, entries = self._index(layout.gathered(enumerate(self._automaton.asked)), table)
            return " ".join([*lines, *self._columns(layout, table, entries, choice)])

        jump = builder.switch(choice, enumerate(targets), len(targets) - 1)
        look_up = Code((jump,), tuple(self._automaton.asked), (choice, *self._automaton.raised), code)
        return Head((look_up,), token) if any(case[-1] for case in self._cases) else look_up

    def _index(self, asked: str, table: Table) -> tuple[list[str], list[Entry]]:
        """Statements that find the position of the entry, and the entries."""
        automaton, point, at = self._automaton, self._point, self._at
        width = len(automaton.asked)
        if automaton.is_direct:
            return [f"{at} = (esterel_word){point} << {width} | {asked};"], [e for row in automaton.rows for e in row]
        entries: list[Entry] = []
        known: dict[tuple[Entry, ...], int] = {}
        starts = []
        for row in automaton.rows:
            starts.append(known.setdefault(tuple(row), len(entries)))
            if starts[-1] == len(entries):
                entries += row
        terms = [f"(esterel_word){table(starts)}[{point}]"]
        chunks = -(-width // CHUNK)
        for number in range(chunks):
            low, high = number * width // chunks, (number + 1) * width // chunks
            offsets, rows = self._offsets(low, high)
            terms.append(f"{table(offsets)}[{table(rows)}[{point}] + ({at} >> {low} & {(1 << high - low) - 1})]")
        lines = [f"{at} = {asked};", f"{at} = {' + '.join(terms)};"]
        distinct = {entry: number for number, entry in enumerate(dict.fromkeys(entries))}
        if len(entries) > max(FLAT_ENTRIES, 2 * len(distinct)):
            return [*lines, f"{at} = {table([distinct[entry] for entry in entries])}[{at}];"], list(distinct)
        return lines, entries

    def _offsets(self, low: int, high: int) -> tuple[list[int], list[int]]:
        """What the asked bits from `low` to `high` add to the position in a row: all such rows, and each point's."""
        offsets: list[int] = []
        starts: dict[tuple[int, int], int] = {}
        rows = []
        for support in self._automaton.supports:
            mask = support >> low & (1 << high - low) - 1
            below = (support & (1 << low) - 1).bit_count() if mask else 0
            if (mask, below) not in starts:
                starts[mask, below] = len(offsets)
                row = [0]
                for bit in range(high - low):
                    weight = (mask >> bit & 1) << below + (mask & (1 << bit) - 1).bit_count()
                    row += [offset + weight for offset in row]
                offsets += row
            rows.append(starts[mask, below])
        return offsets, rows

    def _columns(self, layout: Layout, table: Table, entries: list[Entry], choice: Var) -> Iterator[str]:
        def column(values: list[int]) -> str:
            return f"{table(values)}[{self._at}]"

        if len(self._cases) > 1:
            yield layout.assignment(choice, column([self._case_of[entry.block] for entry in entries]))
        yield f"{self._point} = {column([entry.point for entry in entries])};"
        for number, register in enumerate(self._registers[: max(map(len, self._operands_of))]):
            values = [own[number] if number < len(own) else 0 for own in self._operands_of]
            yield f"{register} = (esterel_integer){column([values[entry.block] for entry in entries])};"
        raised = self._automaton.raised
        subsets = sorted({entry.raised for entry in entries})
        masks = {subset: layout.masks(raised[n] for n in positions(subset)) for subset in subsets}
        for word, mask in layout.masks(raised).items():
            shift = positions(mask)[0]
            bits = column([masks[entry.raised].get(word, 0) >> shift for entry in entries])
            yield f"{word} |= (esterel_word){bits} << {shift};"
