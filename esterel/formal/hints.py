"""What the text of a program says about its states, and what it suggests."""

from __future__ import annotations

from collections.abc import Container
from itertools import product

from esterel.formal.blasting import Blaster
from esterel.ir.circuit.netlist import Group, Input, Step, selection_groups, variable_order
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.operators import Op
from esterel.logic import words
from esterel.logic.aig import Aig, Literal

TERMS_BEHIND_A_COMPARISON = 40
MAX_BOUNDS = 200
MAX_PAIRS = 40


def threads(aig: Aig, blaster: Blaster, cone: Container[int]) -> tuple[list[Literal], list[Literal]]:
    """About the registers of a cone. Facts: at most one part of a thread is active. Hints: a thread never ends."""
    flow, facts, hints = blaster.flow, [], []
    stored = {wire: blaster.stored.get(flow.nodes[wire >> 1]) for wire in flow.circuit.registers()}
    latches = {wire: word[0] for wire, word in stored.items() if word and word[0] >> 1 in cone}

    def is_active(part: Group | int) -> Literal:
        if not isinstance(part, Group):
            return latches[part]
        parts = [is_active(inner) for inner in part.parts]
        active = aig.any_of(parts)
        if part.exclusive:
            facts.append(aig.several(parts) ^ 1)
        else:
            hints.extend([aig.or_(active ^ 1, thread) for thread in parts])
        return active

    is_active(selection_groups(flow.circuit, latches))
    return facts, hints


def bounds(aig: Aig, blaster: Blaster, cone: Container[int]) -> list[Literal]:
    """Hints: a number may stay within its type, or on one side of something that it is compared with."""
    cells = {term: word for term, word in blaster.stored.items() if term.type.is_whole and word[-1] >> 1 in cone}
    limits: dict[tuple[Term, int], None] = {}
    pairs: dict[tuple[Term, Term], None] = {}
    for term, word in blaster.words.items():
        if term.op in (Op.EQ, Op.LT) and term.operands[0].type.is_whole and word[0] >> 1 in cone:
            left, right = [_origins(blaster, operand) for operand in term.operands]
            for cell, other in (*product(left, right), *product(right, left)):
                if cell in cells and other.op is Form.LITERAL:
                    limits.update({(cell, other.detail + offset): None for offset in (-1, 0)})
                elif cell in cells and other in cells and cell is not other:
                    pairs[cell, other] = None
    ends = [(cell, end) for cell in cells for end in (-1, cell.type.low - 1, cell.type.high)]
    useful = [(cell, limit) for cell, limit in dict.fromkeys([*ends, *limits]) if _divides(cell, limit)]
    hints = [words.at_most(aig, cells[cell], cell.type.signed, limit) for cell, limit in useful[:MAX_BOUNDS]]
    for a, b in list(pairs)[:MAX_PAIRS]:
        hints.append(words.less(aig, *words.aligned(cells[a], a.type.signed, cells[b], b.type.signed)))
    return [hint ^ negated for hint in hints for negated in (0, 1)]


def _divides(cell: Term, limit: int) -> bool:
    """Can the cell's bits hold both the limit and the number above it?"""
    return cell.type.wrap(limit) == limit and cell.type.wrap(limit + 1) == limit + 1


def _origins(blaster: Blaster, operand: Term) -> list[Term]:
    """The literal that the operand is, or else the nearest cells whose values flow into it."""
    if operand.op is Form.LITERAL:
        return [operand]
    met = [operand]
    for term in met:
        state = blaster.flow.states.get(term)
        behind = (state.next,) if state else term.operands
        met += [other for other in behind if other.type.is_whole and other not in met]
        del met[TERMS_BEHIND_A_COMPARISON:]
    return [term for term in met if term.op is Form.HELD]


def positions(flow: Dataflow) -> dict[object, float]:
    """For each register, cell and name of an input: its place in the order that suits the circuit's BDDs."""
    circuit, found = flow.circuit, {}
    order = variable_order(circuit, list(range(len(circuit.nodes))))
    for rank, wire in enumerate(order):
        node = circuit.nodes[wire >> 1]
        owners: list[object] = [node.signal.name if isinstance(node, Input) else node]
        if isinstance(node, Step):
            owners = [*node.action.read()]
        found.update(dict.fromkeys(owners, rank / len(order)))
    return found
