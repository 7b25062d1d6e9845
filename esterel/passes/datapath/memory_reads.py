"""Finds the reads of memories and tables, and the registers that can be their outputs in a block of RAM."""

from __future__ import annotations

from collections import Counter
from functools import partial

from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import Dataflow, Term
from esterel.ir.operators import Op
from esterel.passes.datapath.costs import is_large, reader_counts
from esterel.support.graphs import cone


def arrays_and_reads(flow: Dataflow) -> dict[Term, list[Term]]:
    terms = flow.live()
    reads: dict[Term, list[Term]] = {held: [] for held in terms if held in flow.states and held.type.element}
    for term in terms:
        if term.op is Op.INDEX and term.operands[0] in reads:
            reads[term.operands[0]].append(term)
    return reads


def tables_and_reads(flow: Dataflow) -> dict[Term, list[Term]]:
    """The constants that are worth a block of RAM."""
    reads: dict[Term, list[Term]] = {}
    for term in flow.live():
        if term.op is Op.INDEX and is_literal(table := term.operands[0]) and is_large(table):
            reads.setdefault(table, []).append(term)
    return reads


def registered_reads(flow: Dataflow) -> dict[Term, Term]:
    """Those that go nowhere but into one register, which otherwise only holds or takes a constant.

    That register is the output of a block of RAM.
    """
    terms, readers = flow.live(), reader_counts(flow)

    arms, found = partial(loaded_through, readers=readers), {}
    for held in filter(flow.states.__contains__, terms):
        loads = [term for term in cone([flow.states[held].next], arms) if not arms(term) and term is not held]
        data = [term for term in loads if not is_literal(term)]
        if len(data) == 1 and len(loads) <= 2 and data[0].op is Op.INDEX and readers[data[0]] == 1:
            found[data[0]] = held
    return found


def loaded_through(term: Term, readers: Counter[Term]) -> tuple[Term, ...]:
    return term.operands[1:] if term.op is Op.CHOOSE and readers[term] == 1 else ()
