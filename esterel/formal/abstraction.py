"""Finds the data whose size does not matter, so that proofs cost the same at any width and depth.

*Narrowing* (Wolper's data independence, 1986). Numbers that are only copied and compared for equality behave alike
under any renaming of their values. So they need just enough values to tell apart all that are held at one time, and the
runs of the narrow machine are runs of the program.

*Watched cells.* An array that is only read and written by index is replaced by a few of its cells, at indices that are
chosen freely at reset. Reading another cell gives a free value. That admits more runs, so a proof holds for the
program, but a trace may not be one of its runs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.operators import Op
from esterel.ir.types import Type
from esterel.support.graphs import strong_components

MAX_WATCHED_CELLS = 3  # each place that reads gets its own, up to this many

_ON_ARRAYS = (Form.HELD, Form.WRITE, Op.FILL, Op.CHOOSE, Op.INDEX)

Carrier = Term | str  # holds a value: a term, or a signal of the interface by its name


class Abstraction(NamedTuple):
    watched: Mapping[int, int]  # by the length of arrays, how many cells stand for each
    widths: Mapping[Carrier, int]  # of those that are narrowed
    kinds: Mapping[Carrier, int]  # of all that are only copied and compared for equality: equal if their values meet


def abstraction_of(flows: Sequence[Dataflow], watch_from: float, narrows: bool, watched_reads: int) -> Abstraction:
    terms = [term for flow in flows for term in flow.cone(roots_of(flow))]
    tasks = [site for flow in flows for site in flow.circuit.tasks]
    shared = {cell for site in tasks for cell in site.references + site.arguments}  # with the host
    exposed = [term for term in terms if term.op is Form.HELD and term.owner in shared]
    whole = {term.type.length for term in [*exposed, *[value for flow in flows for value in flow.values.values()]]}
    whole.update(one.type.length for term in terms if term.op not in _ON_ARRAYS for one in (term, *term.operands))
    watched = {
        length: min(len(reads), MAX_WATCHED_CELLS) * watched_reads
        for length, reads in reads_by_length(flows).items()
        if length >= watch_from and length not in whole and not _names_most_cells(length, reads)
    }
    return _narrowed(flows, terms, exposed, watched) if narrows else Abstraction(watched, {}, {})


def _names_most_cells(length: int, reads: Iterable[tuple[int, Term]]) -> bool:
    """As a shift register does. Such an array is no dearer whole, and a few cells say little about it."""
    return 2 * len({index.integer for _, index in reads if index.op is Form.LITERAL}) > length


def roots_of(flow: Dataflow) -> list[Term]:
    """Of everything that a question can be about."""
    return [*flow.nodes, *flow.states, *flow.uses, *flow.values.values(), *flow.failures.values()]


def reads_by_length(flows: Sequence[Dataflow]) -> dict[int, dict[tuple[int, Term], list[Term]]]:
    """For the arrays of each length: the indices that are read, each with its part, and when it is read."""
    found: dict[int, dict[tuple[int, Term], list[Term]]] = defaultdict(lambda: defaultdict(list))
    for part, flow in enumerate(flows):
        for length, guard, index in flow.reads:
            found[length][part, index].append(guard)
    return found


def _narrowed(
    flows: Sequence[Dataflow], terms: list[Term], exposed: list[Term], watched: Mapping[int, int]
) -> Abstraction:
    neighbours: dict[Carrier, list[Carrier]] = defaultdict(list)
    computed: set[Carrier] = set(exposed)  # something looks at more than which value it is
    literals: dict[Carrier, set[int]] = defaultdict(set)  # that each meets. One term can serve unrelated groups.
    for meeting in _copies(flows, terms, computed):
        fixed = [one for one in meeting if isinstance(one, Term) and one.op is Form.LITERAL]
        for first, other in pairwise(carriers := [one for one in meeting if one not in fixed]):
            neighbours[first].append(other)
            neighbours[other].append(first)
        for carrier in carriers:
            literals[carrier].update([one.integer if one.type.is_whole else -1 for one in fixed])
    widths: dict[Carrier, int] = {}
    kinds: dict[Carrier, int] = {}
    for kind, group in enumerate(strong_components(list(literals), neighbours.__getitem__)):
        if not computed.isdisjoint(group):
            continue
        kinds.update(dict.fromkeys(group, kind))
        held = {term: count for term in group if isinstance(term, Term) and (count := _values_held(term, watched))}
        values = {0}.union(*[literals[carrier] for carrier in group])  # a cleared cell is zero
        width = max(sum(held.values()) + len(values) - 1, *values, 1).bit_length()
        can_be_narrow = all(_holds(term.type.element or term.type, width) for term in held)
        if held and can_be_narrow and min(values) >= 0:
            widths.update(dict.fromkeys(group, width))
    return Abstraction(watched, widths, kinds)


def _copies(flows: Sequence[Dataflow], terms: list[Term], computed: set[Carrier]) -> Iterator[Sequence[Carrier]]:
    """Groups of carriers whose values meet, by copying or by a test of equality. The rest go into `computed`."""
    for flow in flows:
        for held, state in flow.states.items():
            yield [held, state.next, *filter(None, [state.initial])]
        for signal, term in flow.values.items():
            yield signal.name, term
        computed.update([index for _, _, index in flow.reads])
    for term in terms:
        operands = term.operands
        if term.op is Form.PORT:
            yield term, term.signal.name
        elif term.op is Op.EQ:
            yield operands
        elif term.op is Op.CHOOSE:
            yield term, *operands[1:]
        elif term.op is Op.FILL or term.op is Op.WRAP and term.type.holds(operands[0].type):
            yield term, *operands
        elif term.op is Op.INDEX:
            yield term, operands[0]
            computed.add(operands[1])
        elif term.op is Form.WRITE:
            yield term, operands[0], operands[3]
            computed.add(operands[2])
        elif term.op not in (Form.HELD, Form.LITERAL):
            computed.update([term, *operands])


def _values_held(term: Term, watched: Mapping[int, int]) -> int:
    """How many values of its own the term can bring to an instant."""
    if term.op is Form.HELD:
        return watched.get(term.type.length) or term.type.length or 1
    return term.op is Form.PORT or term.op is Op.INDEX and term.operands[0].type.length in watched


def _holds(type_: Type, width: int) -> bool:
    """Every unsigned number of that width, and more?"""
    return type_.is_whole and not type_.fields and not type_.enumerators and type_.low <= 0 and type_.high >= 1 << width
