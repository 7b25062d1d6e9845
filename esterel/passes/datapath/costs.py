"""Estimates of area and delay, for a chip of four-input look-up tables with carry chains.

Area is in tables. A flip-flop's enable, and its synchronous load of one constant, are free. Delay is in levels of
tables, wiring included.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from math import ceil, log, log2
from typing import NamedTuple

from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.operators import Op
from esterel.support.graphs import cone

TABLE_INPUTS = 4
CARRY_DELAY = 0.13  # of one bit
CHAIN_DELAY = 1.3  # to enter and to leave a carry chain
GATE_DELAY = 0.3  # at least; it is more if the logic before has many inputs
MULTIPLEXER_DELAY = 0.7  # of two inputs: some merge with the logic around them
FAN_OUT_DELAY = 0.1  # for each doubling of the bits that a select drives
PIN_DELAY = 1.5  # to the enable or the reset of a flip-flop, or to a memory
BUFFER_DELAY = 1.2  # more, through the global buffer that such a wire gets if it has many loads
FEWEST_BUFFERED = 16
MOST_BITS_IN_REGISTERS = 256
MOST_BITS_IN_TABLES = 1024  # of constants
HOST_DELAY = 2.0  # a guess, since the user's module is not seen

_SHIFTS = (Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
BITWISE = (Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR)


def reader_counts(flow: Dataflow) -> Counter[Term]:
    terms = flow.live()
    nexts = [flow.states[term].next for term in terms if term in flow.states]
    return Counter([*flow.observed(), *nexts, *[operand for term in terms for operand in term.operands]])


def is_large(array: Term) -> bool:
    """Is it worth a block of RAM?"""
    element, most = array.type.element, MOST_BITS_IN_TABLES if array.op is Form.LITERAL else MOST_BITS_IN_REGISTERS
    return element is not None and array.type.length * element.width > most


def is_wiring(term: Term) -> bool:
    """Does it only move bits? A mask, and an `or` that puts fields side by side, do."""
    if term.op in (*_SHIFTS, *BITWISE) and is_literal(term.operands[1]):
        return True
    if term.op is Op.BIT_OR:
        return not possible_ones(term.operands[0]) & possible_ones(term.operands[1])
    if term.op is Op.ADD and Op.ADD in [operand.op for operand in term.operands]:  # the carry into that adder
        return any(operand.type.width == 1 for operand in term.operands)
    return not term.operands or term.op in (Op.WRAP, Op.NOT, Op.BIT_NOT, Op.FILL, Form.RESULT, Form.EACH)


def possible_ones(term: Term, depth: int = 4) -> int:
    """A mask of the bits that may be set. It is negative if the sign may be."""
    if not term.type.is_whole:
        return 1
    if is_literal(term):
        return term.integer
    if term.op is Op.SHIFT_LEFT and is_literal(term.operands[1]):
        ones = -1 << min(term.operands[1].integer, term.type.width)
    elif term.op is Op.BIT_AND and is_literal(term.operands[1]):
        ones = term.operands[1].integer
    elif depth and term.op in (Op.CHOOSE, Op.BIT_OR):
        ones = possible_ones(term.operands[-2], depth - 1) | possible_ones(term.operands[-1], depth - 1)
    else:
        ones = possible_ones(term.operands[0], depth - 1) if depth and term.op is Op.WRAP else -1
    return ones | -1 << term.type.width - 1 if term.type.signed else ones & (1 << term.type.width) - 1


def _gate_tables(inputs: int) -> int:
    return ceil((inputs - 1) / (TABLE_INPUTS - 1))


def _compared_bits(term: Term) -> int:
    """An order does not depend on the bits below the lowest one of a constant bound."""
    masks = [possible_ones(side) % (1 << side.type.width) for side in term.operands if not is_literal(side)]
    first, last = term.operands
    if term.op is Op.LT and len(masks) == 1 and first.type.is_whole:
        bound = last.integer if is_literal(last) else first.integer + 1
        return (masks[0] // (bound & -bound)).bit_count() if bound else 1
    return sum(mask.bit_count() for mask in masks)


def area(term: Term) -> float:
    """Of the term's own operation."""
    if is_wiring(term) or term.type.element:
        return 0
    width, last = term.type.width, term.operands[-1]
    match term.op:
        case Op.AND | Op.OR:
            return (len(term.operands) - 1) / (TABLE_INPUTS - 1)
        case Op.EQ:
            return _gate_tables(_compared_bits(term))
        case Op.LT:
            return _gate_tables(_compared_bits(term)) if any(map(is_literal, term.operands)) else last.type.width
        case Op.SUB | Op.NEG:
            return width if is_literal(last) else 2 * width  # the carry chain has no inverter of its own
        case Op.SHIFT_LEFT | Op.SHIFT_RIGHT:
            return width * min(last.type.width, log2(2 * width))
        case Op.MUL | Op.DIV | Op.MOD | Form.CALL:
            return 2 * term.operands[0].type.width * last.type.width
        case Op.INDEX if is_large(term.operands[0]) or is_literal(last):
            return 0
        case Op.INDEX:
            return width * _gate_tables(2 * term.operands[0].type.length)
    return width


def delay(term: Term, operand: Term) -> float:
    """From one operand to the term."""
    if term.op is Op.CHOOSE and operand is term.operands[0]:
        return MULTIPLEXER_DELAY + FAN_OUT_DELAY * log2((term.type.element or term.type).width)
    if is_wiring(term) or term.op is Form.WRITE:
        return 0
    if term.op in (Op.AND, Op.OR):  # first, since a gate can have thousands of operands
        return GATE_DELAY
    width = max(each.type.width for each in term.operands)
    chain = CHAIN_DELAY + CARRY_DELAY * width
    inverter = 0 if any(map(is_literal, term.operands)) else 1
    match term.op:
        case Op.EQ | Op.LT if term.op is Op.EQ or not inverter:
            return log2(max(1, _compared_bits(term))) / 2
        case Op.ADD:
            return chain
        case Op.SUB | Op.NEG | Op.LT:
            return chain + inverter
        case Op.SHIFT_LEFT | Op.SHIFT_RIGHT:
            return MULTIPLEXER_DELAY * min(term.operands[1].type.width, log2(2 * width))
        case Op.MUL:
            return chain + 2 * log2(2 * width)
        case Op.DIV | Op.MOD:
            return (chain + 1) * width
        case Op.INDEX if is_literal(term.operands[1]):
            return 0
        case Op.INDEX if is_large(term.operands[0]):
            return PIN_DELAY
        case Op.INDEX:
            return MULTIPLEXER_DELAY * log2(2 * term.operands[0].type.length)
        case Form.CALL:
            return HOST_DELAY
    return MULTIPLEXER_DELAY


class Arrivals(dict[Term, float]):
    """How long after the clock each term settles. Inputs count as coming from registers."""

    def __missing__(self, root: Term) -> float:
        for term in cone([root], lambda term: term.operands, self):
            arrival = max([self[operand] + delay(term, operand) for operand in term.operands], default=0)
            if term.op in (Op.AND, Op.OR, Op.CHOOSE):  # no tree of tables is faster than this
                inputs = sum([weight(self[operand]) for operand in term.operands if not is_literal(operand)])
                arrival = max(arrival, log(inputs, TABLE_INPUTS))
            self[term] = arrival
        return self[root]

    def latest(self, terms: Iterable[Term]) -> float:
        return max([self[term] for term in terms], default=0)

    def longest(self, ends: Mapping[Term, float]) -> float:
        return max([self[term] + after for term, after in ends.items()], default=0)

    def remaining(self, terms: list[Term], ends: Mapping[Term, float]) -> dict[Term, float]:
        """From each term to the end of its longest path."""
        remaining = dict(ends)
        for term in reversed(terms):
            for operand, step in self._steps(term) if term in remaining else ():
                remaining[operand] = max(remaining.get(operand, 0), remaining[term] + step)
        return remaining

    def _steps(self, term: Term) -> list[tuple[Term, float]]:
        """The `delay` from each operand, with the levels that the number of inputs adds."""
        delays = [(operand, delay(term, operand)) for operand in term.operands]
        latest = max([self[operand] + own for operand, own in delays], default=0)
        return [(operand, own + self[term] - latest) for operand, own in delays]


def weight(levels: float) -> float:
    """The inputs of a tree of tables that is so deep."""
    return float(TABLE_INPUTS ** min(levels, 40))


class Pins(NamedTuple):
    """As synthesis sees a register: next = choose(enable, choose(clear, constant, data), held), in any polarity."""

    enable: Term | None
    clear: Term | None
    data: Term


def pins_of(held: Term, following: Term) -> Pins:
    enable = clear = None
    if following.op is Op.CHOOSE and held in following.operands[1:]:
        enable, yes, no = following.operands
        following = yes if no is held else no
    if following.op is Op.CHOOSE and any(map(is_literal, following.operands[1:])):
        clear, yes, no = following.operands
        following = no if is_literal(yes) else yes
    elif following.op is Op.CHOOSE and any(_has_fixed_bits(arm, held) for arm in following.operands[1:]):
        clear = following.operands[0]
    return Pins(enable, clear, following)


def _has_fixed_bits(term: Term, held: Term) -> bool:
    """Synthesis gives those a reset of their own."""
    if not held.type.is_whole:
        return False
    is_constant = term.op is Op.CHOOSE and all(map(is_literal, term.operands[1:]))
    varying = term.operands[1].integer ^ term.operands[2].integer if is_constant else possible_ones(term)
    return bool(~varying & (1 << held.type.width) - 1)


def pin_delay(held: Term) -> float:
    return PIN_DELAY + BUFFER_DELAY * (held.type.width >= FEWEST_BUFFERED)


def path_ends(flow: Dataflow, with_pins: bool = True) -> dict[Term, float]:
    """The terms that must settle within a cycle, each with the delay that follows it."""
    ends = dict.fromkeys(flow.observed(), 0.0)
    for held in [term for term in flow.live() if term in flow.states]:
        following = flow.states[held].next
        if held.type.element:
            found = [(following, PIN_DELAY)]
        else:
            enable, clear, data = pins_of(held, following) if with_pins else (None, None, following)
            found = [(data, 0), *[(pin, pin_delay(held)) for pin in (enable, clear) if pin]]
        for term, after in found:
            ends[term] = max(ends.get(term, 0), after)
    return ends
