"""An explored automaton as constant tables.

One look-up replaces all the decisions on signals and state. A *point* is where a look-up starts: the
beginning of an instant in some state, or just after a data test. Its entry gives the next point, the bits to raise,
and a *block* of data actions, which may end in the next data test.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from esterel.ir.flow.steps import Back, DataAction, Do, Flow, FlowBuilder, FlowStep, Head, LookUp, Tally
from esterel.ir.flow.words import WORD, ConstantTable, Load, Packing, Var, WordTerm, combine, shifted
from esterel.ir.grc.actions import Cell, Lifetime
from esterel.ir.kernel.data import Literal
from esterel.ir.operators import Op
from esterel.ir.types import sized
from esterel.passes.flow.explore import Ask, Automaton, Leaf, Perform
from esterel.passes.flow.operands import merged_action, operand_type
from esterel.passes.flow.profile import EPISODE, RandomEvents, guessed_odds
from esterel.support.budget import OutOfBudget

WHOLE_ENTRIES = 1 << 14  # up to here, every row has all the asked bits, which spares decoding them
DIRECT_ENTRIES = 1 << 14  # and up to here, all those up to the last that it reads, which takes only a mask
CHUNK = 10  # bits that one row of offsets decodes
MAX_OPERANDS = 4  # literals that a block may take from the tables
SAMPLES_PER_BLOCK = 30  # look-ups that are run to see which blocks are frequent
MAX_SAMPLES = 1500

Block = tuple[DataAction, ...]  # only the last may have a test


def positions(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


class _TableEntry(NamedTuple):
    point: int  # after a data test: the point for false, and the one for true follows it
    block: int
    raised: int


class TransitionTable:
    """`supports[p]` is the mask of the asked bits that point p reads. Packed together, they index `rows[p]`.

    Raises OutOfBudget if the rows would have more than `max_entries`.
    """

    def __init__(self, automaton: Automaton, max_entries: int) -> None:
        self.asked, self.raised = tuple(automaton.asked), tuple(automaton.raised)
        self._automaton = automaton
        self._state_points = {root: number for number, root in enumerate(dict.fromkeys(automaton.roots))}
        self._test_points: dict[tuple[int, int], int] = {}
        starts = list(self._state_points)
        reads: list[int] = []  # the asked bits from each node up to the next data test
        for node in automaton.nodes:
            if isinstance(node, Ask):
                reads.append(reads[node.yes] | reads[node.no] | 1 << node.bit)
                continue
            reads.append(reads[node.yes] if isinstance(node, Perform) and not node.action.test else 0)
            if isinstance(node, Perform) and node.action.test and (node.no, node.yes) not in self._test_points:
                self._test_points[node.no, node.yes] = len(starts)
                starts += node.no, node.yes
        filled = [(1 << reads[start].bit_length()) - 1 for start in starts]
        self._are_rows_whole = len(starts) << len(self.asked) <= WHOLE_ENTRIES
        if self._are_rows_whole:
            filled = [(1 << len(self.asked)) - 1] * len(starts)
        self._is_direct = self._are_rows_whole or sum(filled) + len(filled) <= DIRECT_ENTRIES
        self.supports = filled if self._is_direct else [reads[start] for start in starts]
        if len(self.asked) > WORD or sum(1 << support.bit_count() for support in self.supports) > max_entries:
            raise OutOfBudget
        self.blocks: dict[Block, int] = {(): 0}
        self.rows = [self._row(start, support) for start, support in zip(starts, self.supports, strict=True)]

    @property
    def rounds(self) -> int:
        """The most look-ups in one instant."""
        tests: list[int] = []  # from each node on
        for node in self._automaton.nodes:
            later = 0 if isinstance(node, Leaf) else max(tests[node.yes], tests[node.no])
            tests.append(later + (isinstance(node, Perform) and bool(node.action.test)))
        return 1 + max(tests)

    def _row(self, start: int, support: int) -> list[_TableEntry]:
        weights = {bit: 1 << number for number, bit in enumerate(positions(support))}
        row = [_TableEntry(0, 0, 0)] * (1 << len(weights))
        # Of the bits of the index, a path has not asked for those in `free`, and has found those in `ones` set.
        stack: list[tuple[int, Block, int, int]] = [(start, (), len(row) - 1, 0)]
        while stack:
            position, actions, free, ones = stack.pop()
            node = self._automaton.nodes[position]
            run = []
            while isinstance(node, Perform) and not node.action.test:
                run.append(node.action)
                node = self._automaton.nodes[node.yes]
            actions += tuple(run)
            if isinstance(node, Ask):
                weight = weights[node.bit]
                stack += (node.yes, actions, free & ~weight, ones | weight), (node.no, actions, free & ~weight, ones)
                continue
            entry = row[ones] = self._entry(node, actions)
            subset = free
            while subset:  # counts down through the subsets of `free`
                row[ones | subset] = entry
                subset = (subset - 1) & free
        return row

    def _entry(self, node: Perform | Leaf, actions: Block) -> _TableEntry:
        if isinstance(node, Leaf):
            point, raised = self._state_points[self._automaton.roots[node.state]], node.raised
        else:
            point, raised, actions = self._test_points[node.no, node.yes], 0, (*actions, node.action)
        return _TableEntry(point, self.blocks.setdefault(actions, len(self.blocks)), raised)

    def sampled_blocks(self, events: RandomEvents) -> list[int]:
        """The blocks that run on these events."""
        tests = [block[-1].test if block else None for block in self.blocks]
        sampled = []
        point = instant = 0
        values = events.of_instant(instant)
        for _ in range(min(MAX_SAMPLES, SAMPLES_PER_BLOCK * len(tests))):
            index = sum(values.get(self.asked[bit], 0) << n for n, bit in enumerate(positions(self.supports[point])))
            point, block, _ = self.rows[point][index]
            sampled.append(block)
            if test := tests[block]:
                point += events.uniform() < guessed_odds(test)
            else:
                instant += 1
                point, values = point if instant % EPISODE else 0, events.of_instant(instant)
        return sampled

    def flattened(self, point: Cell) -> tuple[WordTerm, list[_TableEntry]]:
        """The entries in one list, and the index of the right one."""
        width = len(self.asked)
        if self._are_rows_whole:
            index = combine(Op.BIT_OR, shifted(point, width), Packing(tuple(enumerate(self.asked))))
            return index, [entry for row in self.rows for entry in row]
        entries: list[_TableEntry] = []
        known: dict[tuple[_TableEntry, ...], int] = {}
        starts = []
        for row in self.rows:
            starts.append(known.setdefault(tuple(row), len(entries)))
            if starts[-1] == len(entries):
                entries += row
        if self._is_direct:
            bits = combine(Op.BIT_AND, Packing(tuple(enumerate(self.asked))), Load(tuple(self.supports), point))
            return combine(Op.ADD, Load(tuple(starts), point), bits), entries
        chunks = (width + CHUNK - 1) // CHUNK
        offsets = [self._offset(point, n * width // chunks, (n + 1) * width // chunks) for n in range(chunks)]
        return combine(Op.ADD, Load(tuple(starts), point), *offsets), entries

    def _offset(self, point: Cell, low: int, high: int) -> WordTerm:
        """What the asked bits from `low` to `high` add to the position in a row: those of its support, packed."""
        offsets: list[int] = []
        starts: dict[tuple[int, int], int] = {}
        rows = []
        for support in self.supports:
            mask = support >> low & (1 << high - low) - 1
            below = (support & (1 << low) - 1).bit_count() if mask else 0  # bits of the support in earlier chunks
            if (mask, below) not in starts:
                starts[mask, below] = len(offsets)
                row, weight = [0], 1 << below
                for bit in range(high - low):
                    is_read = mask >> bit & 1
                    row += [offset + weight * is_read for offset in row]
                    weight <<= is_read
                offsets += row
            rows.append(starts[mask, below])
        chunk = Packing(tuple(enumerate(self.asked[low:high])))
        return Load(tuple(offsets), combine(Op.ADD, Load(tuple(rows), point), chunk))


def table_steps(flow: Flow, table: TransitionTable, after: FlowStep) -> FlowStep:
    """A look-up and a switch on the block. A block that ends in a test moves the point and goes back to the look-up."""
    builder, place = flow.builder, flow.builder.place
    type_ = sized(0, len(table.rows))
    point = Cell("point", type_, place, Literal(type_, 0), hidden=True)
    shared = _SharedBlocks(builder, table.blocks)
    again = Back((after,), place, object(), table.asked)
    targets = []
    for case in shared.cases:
        step = after
        for action in reversed(case):
            builder.place = action.place
            step = builder.step(Tally, (again,), action, point) if action.test else builder.step(Do, (step,), action)
        targets.append(step)
    builder.place = place
    sampled = table.sampled_blocks(RandomEvents(table.asked, flow.implied))
    size = max(3, len(targets))  # one of two values would be tested as a bit, without regard to its counts
    choice = Var("block", size, counts=Counter([shared.case_of[block] for block in sampled]))
    index, entries = table.flattened(point)
    columns: list[tuple[Var | Cell, ConstantTable]] = []
    if len(targets) > 1:
        columns.append((choice, tuple([shared.case_of[entry.block] for entry in entries])))
    columns.append((point, tuple([entry.point for entry in entries])))
    for cell, values in shared.operands:
        cell.type = operand_type(values)
        columns.append((cell, tuple([values[entry.block] for entry in entries])))
    masks = tuple([entry.raised for entry in entries])
    jump = builder.switch(choice, enumerate(targets), len(targets) - 1)
    step = builder.step(LookUp, (jump,), index, table.asked, tuple(columns), table.raised, masks)
    return (
        Head((step,), place, again.token, table.rounds) if any(case[-1].test for case in shared.cases if case) else step
    )


class _SharedBlocks:
    """Blocks that differ in a few literals become one case, which reads those from cells that the look-up sets.

    O := 3; x := x + 1
    O := 7; x := x + 1          O := operand; x := x + 1
    """

    def __init__(self, builder: FlowBuilder, blocks: dict[Block, int]) -> None:
        self.cases: list[Block] = []
        self.case_of = [0] * len(blocks)
        self.operands: list[tuple[Cell, list[int]]] = []  # with the value for each block
        self._builder = builder
        self._blocks = blocks
        self._cells = [
            Cell("operand", sized(0, 0), builder.place, hidden=True, lifetime=Lifetime.SCRATCH)
            for _ in range(MAX_OPERANDS)
        ]
        self._varying: list[list[int]] = []  # the literals that differ among the blocks at hand
        alike: dict[tuple[int, ...], list[Block]] = defaultdict(list)
        for block in blocks:
            alike[tuple([action.pattern for action in block])].append(block)
        for members in alike.values():
            self._add_case(members)

    def _add_case(self, members: list[Block]) -> None:
        self._varying = []
        case = tuple([merged_action(self._builder, alike, self._operand) for alike in zip(*members, strict=True)])
        if len(self._varying) > MAX_OPERANDS:
            for block in members:
                self._add_case([block])
            return
        while len(self.operands) < len(self._varying):
            self.operands.append((self._cells[len(self.operands)], [0] * len(self._blocks)))
        for position, block in enumerate(members):
            self.case_of[self._blocks[block]] = len(self.cases)
            for (_, values), literals in zip(self.operands, self._varying, strict=False):
                values[self._blocks[block]] = literals[position]
        self.cases.append(case)

    def _operand(self, values: list[int]) -> Cell:
        self._varying.append(values)
        return self._cells[(len(self._varying) - 1) % MAX_OPERANDS]  # with too many, the result is not used
