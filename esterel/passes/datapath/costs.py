"""Estimates of area and delay, for a chip of four-input look-up tables with carry chains.

Area is in tables. A flip-flop's enable, and its synchronous load of one constant, are free. Delay is in levels of
tables, wiring included.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import ceil, log2

from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.operators import Op
from esterel.support.graphs import cone

TABLE_INPUTS = 4
CARRY_DELAY = 0.11  # of one bit
CHAIN_DELAY = 1.3  # to enter and to leave a carry chain
MULTIPLEXER_DELAY = 0.7  # of two inputs: some merge with the logic around them
FAN_OUT_DELAY = 0.2  # for each doubling of the bits that a select drives
HOST_DELAY = 2.0  # a guess, since the user's module is not seen

_SHIFTS = (Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
_BITWISE = (Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR)


def is_wiring(term: Term) -> bool:
    """Does it only move bits? A mask, and an `or` that puts fields side by side, do."""
    if term.op in (*_SHIFTS, *_BITWISE) and is_literal(term.operands[1]):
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
    masks = [possible_ones(side) % (1 << side.type.width) for side in term.operands if not is_literal(side)]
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
        case Op.INDEX:
            return width * _gate_tables(2 * term.operands[0].type.length)
    return width


def delay(term: Term, operand: Term) -> float:
    """From one operand to the term."""
    if term.op is Op.CHOOSE and operand is term.operands[0]:
        return MULTIPLEXER_DELAY + FAN_OUT_DELAY * log2((term.type.element or term.type).width)
    if is_wiring(term) or term.op is Form.WRITE:
        return 0
    width = max(each.type.width for each in term.operands)
    chain = CHAIN_DELAY + CARRY_DELAY * width
    inverter = 0 if any(map(is_literal, term.operands)) else 1
    match term.op:
        case Op.AND | Op.OR:
            return log2(len(term.operands)) / 2
        case Op.EQ:
            return log2(max(1, _compared_bits(term))) / 2
        case Op.LT if not inverter:
            return 0 if term.operands[1].detail == 0 else log2(2 * width) / 2  # a sign, or plain logic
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
        case Op.INDEX:
            return MULTIPLEXER_DELAY * log2(2 * term.operands[0].type.length)
        case Form.CALL:
            return HOST_DELAY
    return MULTIPLEXER_DELAY


class Arrivals(dict[Term, float]):
    """How long after the clock each term settles. Inputs count as coming from registers."""

    def __missing__(self, root: Term) -> float:
        for term in cone([root], lambda term: term.operands, self):
            self[term] = max([self[operand] + delay(term, operand) for operand in term.operands], default=0)
        return self[root]

    def latest(self, terms: Iterable[Term]) -> float:
        return max([self[term] for term in terms], default=0)


def path_ends(flow: Dataflow) -> list[Term]:
    """The terms that must settle within a cycle."""
    return [*flow.observed(), *[flow.states[term].next for term in flow.live() if term in flow.states]]
