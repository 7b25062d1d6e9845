"""Maps a whole dataflow to look-up tables, as an FPGA flow would, to judge between forms of one design.

Carry chains, flip-flops, memories, products and quotients are cells of their own. ABC maps the gates between them, and
like the flow it sees no delay in the cells. Without ABC, the estimates of `costs` serve.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from math import exp, log, log2
from typing import NamedTuple

from esterel.formal.blasting import Operand, blast_operator
from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.operators import Op
from esterel.ir.types import Type
from esterel.logic import words
from esterel.logic.abc import AbcError, find_abc, map_luts
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.words import Word
from esterel.passes.datapath import costs
from esterel.passes.datapath.memory_reads import registered_reads
from esterel.support.graphs import cone

FLOW = "ifraig; dc2; strash; dch -f; if -K 4; mfs2; lutpack -S 1"
SHORTEST_CHAIN = 3  # bits; a narrower sum is plain logic
LONGEST_MAPPED_TABLE = 64  # entries
SPREAD = 0.3  # levels: placement makes any path that is so near the longest one as likely to be critical
INTO_CHAIN = 0.75  # levels, from an operand to its carry
OUT_OF_CHAIN = 0.6  # from a carry to its sum
LONG_WIRE = 0.08  # levels, for each doubling of the loads of a wire
MEMORY_OUTPUT = 1.8  # levels after a flip-flop's
FLIP_FLOP = 0.05  # in tables
TRADE = {"area": (1, 0.02), "speed": (0.05, 1)}  # the powers of the area and of the delay in a design's score
PINS = "data", "enable", "clear"


class MappedCost(NamedTuple):
    tables: float
    flip_flops: int
    levels: float  # of the longest path, and a little more for each that is nearly as long
    pins: Mapping[tuple[Term, str], float] = {}  # the longest path to the data, enable and clear of each register

    def score(self, level: str) -> float:
        of_area, of_delay = TRADE[level]
        return float((1 + self.tables + FLIP_FLOP * self.flip_flops) ** of_area * (1 + self.levels) ** of_delay)


def mapped_cost(flow: Dataflow) -> MappedCost:
    if program := find_abc():
        with suppress(AbcError):
            return _Netlist(flow).mapped(program)
    terms, arrivals = flow.live(), costs.Arrivals()
    flip_flops = sum([_width(term.type) for term in terms if term in flow.states and not term.type.element])
    ends = [arrivals[term] + after for term, after in costs.path_ends(flow).items()]
    return MappedCost(sum(map(costs.area, terms)), flip_flops, _soft_maximum(ends))


def _soft_maximum(delays: list[float]) -> float:
    longest = max(delays, default=0)
    return longest + SPREAD * log(max(1, sum([exp((each - longest) / SPREAD) for each in delays])))


def _width(type_: Type) -> int:
    return max(1, type_.width)


class _Cell(NamedTuple):
    """One output of something that ABC does not see. It reads each literal with a delay, which a flip-flop ends."""

    kind: str  # sum, carry, block or flip-flop
    inputs: list[tuple[Literal, float]]
    owner: Term
    tables: float = 0


class _Netlist:
    def __init__(self, flow: Dataflow) -> None:
        self._aig, self._flow = Aig(), flow
        self._cells: dict[int, _Cell] = {}
        self._words: dict[Term, Word] = {}
        self._reset = self._aig.input()
        self._memory_outputs = {
            held for read, held in registered_reads(flow).items() if costs.is_large(read.operands[0])
        }
        terms = flow.live()
        for term in terms:
            self._words[term] = self._blasted(term)
        for held in terms:
            if held in flow.states:
                self._connect(held)
        outputs = {term: [(bit, 0.0) for bit in self._words[term]] for term in flow.observed()}
        self._outputs = [self._cell(_Cell("output", bits, term)) >> 1 for term, bits in outputs.items()]

    def _cell(self, cell: _Cell) -> Literal:
        self._cells[(literal := self._aig.input()) >> 1] = cell
        return literal

    def _word(self, term: Term, type_: Type) -> Word:
        return words.resize(self._words[term], term.type.signed, _width(type_))

    def _blasted(self, term: Term) -> Word:
        aig, type_, operands = self._aig, term.type, term.operands
        if term.op is Form.LITERAL:
            return words.constant(0 if type_.element else int(term.value or 0), _width(type_))
        if not operands:
            return [aig.input() for _ in range(1 if type_.element else _width(type_))]
        first, last = operands[0], operands[-1]
        if term.op is Op.INDEX and is_literal(first) and first.type.length <= LONGEST_MAPPED_TABLE:
            return words.select(aig, [words.constant(entry, type_.width) for entry in first.entries], self._words[last])
        if term.op is Op.INDEX and is_literal(last):
            return [self._cell(_Cell("block", [(self._words[first][0], 0)], term)) for _ in range(_width(type_))]
        if type_.element or isinstance(term.op, Form) or term.op in (Op.INDEX, Op.MUL, Op.DIV, Op.MOD):
            inputs = [(bit, costs.delay(term, each)) for each in operands for bit in self._words[each]]
            block = self._cell(_Cell("block", inputs, term, costs.area(term)))
            return [
                self._cell(_Cell("block", [(block, 0)], term)) for _ in range(1 if type_.element else _width(type_))
            ]
        if term.op in (Op.ADD, Op.SUB, Op.NEG) and type_.width >= SHORTEST_CHAIN:
            return self._sum(term)
        if term.op is Op.LT and min(first.type.width, last.type.width) >= SHORTEST_CHAIN and not is_literal(last):
            a, b = words.aligned(self._words[first], first.type.signed, self._words[last], last.type.signed)
            return self._chain(term, [*words.inverse(a), FALSE], [*b, FALSE], FALSE)[-1:]
        return blast_operator(aig, term.op, type_, [Operand(each.type, self._words[each]) for each in operands])

    def _sum(self, term: Term) -> Word:
        a, b = (self._word(each, term.type) for each in (term.operands[0], term.operands[-1]))
        if term.op is not Op.ADD:
            return self._chain(term, a if term.op is Op.SUB else [FALSE] * len(a), words.inverse(b), TRUE)
        if costs.is_wiring(term):
            carry, inner = sorted(term.operands, key=lambda each: each.type.width != 1)
            if inner.op is Op.ADD:
                a, b = (self._word(each, term.type) for each in inner.operands)
                return self._chain(term, a, b, self._words[carry][0])
        return self._chain(term, a, b, FALSE)

    def _chain(self, term: Term, a: Word, b: Word, carry: Literal) -> Word:
        total = []
        for x, y in zip(a, b, strict=True):
            chained = carry >> 1 in self._cells and self._cells[carry >> 1].owner is term
            if sum([bit > TRUE for bit in (x, y, carry)]) < 2 and not chained:
                bit, carry = words.add(self._aig, [x, FALSE], [y, FALSE], carry)
                total.append(bit)
                continue
            total.append(self._cell(_Cell("sum", [(x, 1), (y, 1), (carry, OUT_OF_CHAIN if chained else 1)], term, 1)))
            delays = INTO_CHAIN, INTO_CHAIN, costs.CARRY_DELAY if chained else INTO_CHAIN
            carry = self._cell(_Cell("carry", list(zip((x, y, carry), delays, strict=True)), term))
        return total

    def _connect(self, held: Term) -> None:
        aig, (initial, following, domain) = self._aig, self._flow.states[held]
        if held.type.element:
            written = [(self._words[following][0], costs.PIN_DELAY)]
            self._cells[self._words[held][0] >> 1] = _Cell("memory", written, held)
            return
        loading = self._words[self._flow.enables[domain]][0]
        if enable := costs.pins_of(held, following).enable:
            is_negated = following.operands[1] is held
            loading, following = (
                aig.and_(loading, self._words[enable][0] ^ is_negated),
                following.operands[1 + is_negated],
            )
        loading = aig.or_(self._reset, loading) if initial else loading
        for position, stored in enumerate(self._words[held]):
            data, clearing = self._with_reset(held, following, position)
            pins = [(data, 0), (loading, costs.PIN_DELAY), (clearing, costs.PIN_DELAY)]
            if held in self._memory_outputs:  # it is inside the block, which has one enable
                pins = [(data, 0), (FALSE if position else loading, costs.PIN_DELAY)]
            self._cells[stored >> 1] = _Cell("flip-flop", pins, held)

    def _with_reset(self, held: Term, loaded: Term, position: int) -> tuple[Literal, Literal]:
        """The data and the reset of one flip-flop. The reset takes over the multiplexers that give one constant."""
        initial = self._flow.states[held].initial
        constant, clearing = (self._word(initial, held.type)[position], self._reset) if initial else (None, FALSE)
        while loaded.op is Op.CHOOSE:
            bits = [self._word(arm, held.type)[position] for arm in loaded.operands[1:]]
            side = next((side for side in (0, 1) if bits[side] <= TRUE and constant in (None, bits[side])), None)
            if side is None:
                break
            constant, clearing = bits[side], self._aig.or_(clearing, self._words[loaded.operands[0]][0] ^ side)
            loaded = loaded.operands[2 - side]
        return self._word(loaded, held.type)[position], clearing

    def _reads(self, node: int) -> list[int]:
        cell = self._cells.get(node)
        return [literal >> 1 for literal, _ in cell.inputs] if cell else self._aig.operands(node)

    def mapped(self, program: str) -> MappedCost:
        aig, nodes = self._aig, sorted(cone(self._outputs, self._reads))
        cells = {node: self._cells[node] for node in nodes if node in self._cells}
        read = sorted({literal for cell in cells.values() for literal, _ in cell.inputs if literal > TRUE})
        wanted = [literal for literal in read if literal & 1 or aig.is_gate(literal >> 1)]
        gates = {node: [aig.fanins[node]] for node in nodes if aig.is_gate(node)}
        sources = [node for node in nodes if node and node not in gates]
        tables, drivers = map_luts(program, FLOW, gates, sources, wanted) if wanted else ({}, [])
        driver = dict(zip(wanted, drivers, strict=True))
        inputs = {node: [(driver.get(bit, bit >> 1), after) for bit, after in cells[node].inputs] for node in cells}
        inputs |= {table: [(node, 1) for node in leaves] for table, leaves in tables.items()}
        return _Placement(cells, inputs).cost(self._memory_outputs)


class _Placement:
    """The mapped design. What has `inputs` and is no cell is a table."""

    def __init__(self, cells: dict[int, _Cell], inputs: dict[int, list[tuple[int, float]]]) -> None:
        self._cells, self._inputs = cells, inputs
        self._ends = {node for node, cell in cells.items() if cell.kind in ("flip-flop", "memory", "output")}
        self._loads = Counter([node for read in inputs.values() for node, _ in read if node])

    def cost(self, memory_outputs: Collection[Term]) -> MappedCost:
        cells, inputs = self._cells, self._inputs
        tables = len(inputs) - len(cells) + sum([cell.tables for cell in cells.values()]) - self._merge_into_sums()
        arrivals = {node: MEMORY_OUTPUT * (cells[node].owner in memory_outputs) for node in self._ends}

        def through(node: int, after: float) -> float:
            is_carry = node in cells and cells[node].kind == "carry"
            return arrivals[node] + after + (0 if is_carry else LONG_WIRE * log2(max(1, self._loads[node])))

        roots = [node for end in sorted(self._ends) for node, _ in inputs[end]]
        for node in cone(roots, lambda node: [read for read, _ in inputs.get(node, ())], self._ends):
            arrivals[node] = max([through(*each) for each in inputs.get(node, ()) if each[0]], default=0)
        delays: dict[tuple[Term, str], float] = {}  # for each register and kind of pin
        for end in sorted(self._ends):
            for pin, (node, after) in enumerate(inputs[end]):
                if node:
                    key = cells[end].owner, PINS[pin * (cells[end].kind == "flip-flop")]
                    delays[key] = max(delays.get(key, 0), arrivals[node] + self._entry(node, after))
        flip_flops = sum([cell.kind == "flip-flop" for cell in cells.values()])
        return MappedCost(tables, flip_flops, _soft_maximum(list(delays.values())), delays)

    def _entry(self, node: int, pin_delay: float) -> float:
        """A table shares a cell with the flip-flop that it feeds, unless something else reads it too."""
        if pin_delay:
            return pin_delay + costs.BUFFER_DELAY * (self._loads[node] >= costs.FEWEST_BUFFERED)
        return 0 if self._loads[node] == 1 and node in self._inputs and node not in self._ends else 1

    def _merge_into_sums(self) -> int:
        """The table of a sum has an input to spare, so it takes in a reader that needs just one more."""
        cells, inputs, merged = self._cells, self._inputs, 0
        for table in [node for node in inputs if node not in cells]:
            for node, _ in inputs[table]:
                if node in cells and cells[node].kind == "sum" and self._loads[node] == 1:
                    joined = dict([each for each in inputs[table] if each[0] != node] + inputs[node])
                    is_carry_out = not any(operand for operand, _ in inputs[node][:2])  # it needs a cell to leave by
                    if len(joined) <= costs.TABLE_INPUTS and not is_carry_out:
                        inputs[table], merged = list(joined.items()), merged + 1
                        break
        return merged
