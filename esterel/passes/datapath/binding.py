"""Lets values that are never live together share a register, where that saves more logic than it adds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from esterel.ir.dataflow.builder import is_literal
from esterel.ir.dataflow.terms import StateElement, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.ranges import hull
from esterel.ir.types import BOOLEAN, of_width
from esterel.logic.bdd import Bdd
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.costs import area
from esterel.passes.datapath.multiplexers import MultiplexerMaker
from esterel.support.graphs import cone

FLIP_FLOP = 0.1  # in tables: it comes with one, so it mostly breaks ties
SELECT = 1.0  # in tables, for each input of a multiplexer
SECOND_CONSTANT = 0.6  # in tables a bit: only the first is free, but some bits agree
INPUT_DELAY = {"1": 0.05, "area": 0.0, "speed": 0.3}  # in tables a bit, times the square of a multiplexer's inputs
MOST_ESTIMATES = 400_000  # terms looked at, in all

_Binding = dict[Term, Term]  # each register, with the first of those that it shares with


def bind_registers(context: PassContext) -> None:
    """Operations on the values that share a register often become one, so instances in sequence share their logic.

    a := ?A; ...; emit O(a + 1);  b := ?A; ...; emit O(b + 1)    becomes one register, one adder and no multiplexer
    """
    candidates = [held for held in context.flow.live() if held in context.flow.states and _can_share(held)]
    if len(candidates) > 1:
        candidates = [held for held in candidates if held in context.liveness().live]
        binding = _BindingSearch(context, candidates).best()
        groups: dict[Term, list[Term]] = defaultdict(list)
        for held, first in binding.items():
            groups[first].append(held)
        if shared := [group for group in groups.values() if len(group) > 1]:
            _merge(context, shared)


def _can_share(held: Term) -> bool:
    return isinstance(held.owner, Cell) and not held.type.element


def are_twins(a: Term, b: Term) -> bool:
    """Are they one declaration, in two instances?"""
    first, second = (held.owner.place._replace(instance=None) for held in (a, b) if isinstance(held.owner, Cell))
    return first == second


def _copied(term: Term, width: int) -> Term:
    """What a register of this width really loads: a WRAP that keeps all its bits makes no difference."""
    while term.op is Op.WRAP and term.type.width >= width:
        term = term.operands[0]
    return term


class _BindingSearch:
    """Takes the best step for as long as one lowers the estimate of the whole data path."""

    def __init__(self, context: PassContext, candidates: list[Term]) -> None:
        self._liveness = liveness = context.liveness()
        self._flow = context.flow
        self._delay_price = INPUT_DELAY[context.level]
        self._loads = {held: list(liveness.register_arms(held)) for held in candidates}
        self._inputs: dict[Term, list[Term]] = {}  # of the other multiplexers
        stored = [self._flow.states[held].next for held in liveness.terms if held in self._flow.states]
        roots = [*self._flow.observed(), *[load for loads in self._loads.values() for load in loads]]
        nexts = {self._flow.states[held].next for held in candidates}
        self._terms = cone([*roots, *[term for term in stored if term not in nexts]], self._parts)
        self._left = MOST_ESTIMATES
        # A register that a memory loads must have no other input, or the memory could not have it as its output.
        free = [held for held in candidates if not any(load.op is Op.INDEX for load in self._loads[held])]
        self._compatible = {pair for pair in combinations(free, 2) if self._are_compatible(*pair)}
        self._pairs = [pair for pair in combinations(free, 2) if pair in self._compatible]

    def _parts(self, term: Term) -> list[Term]:
        if term.op is not Op.CHOOSE or term.type.element:
            return list(term.operands)
        self._inputs[term] = list(self._liveness.arms(term, self._liveness.care[term], {term}))
        return self._inputs[term]

    def _are_compatible(self, a: Term, b: Term) -> bool:
        alike = a.type == b.type or a.type.is_whole and b.type.is_whole
        together = self._liveness.manager.meet(self._liveness.live[a], self._liveness.live[b])
        return alike and not together and self._flow.states[a].domain is self._flow.states[b].domain

    def best(self) -> _Binding:
        binding = {held: held for held in self._loads}
        cost = self._estimate(binding)
        while self._left > 0:
            trials = [(self._estimate(trial), trial) for trial in self._steps(binding) if self._left > 0]
            least, trial = min(trials, key=lambda each: each[0], default=(cost, binding))
            if least >= cost:
                break
            cost, binding = least, trial
        return binding

    def _steps(self, binding: _Binding) -> Iterator[_Binding]:
        """Joining two registers, or all that two instances of a module have in common, which pays only as a whole."""
        twins: dict[object, list[tuple[Term, Term]]] = defaultdict(list)
        for a, b in self._pairs:
            if are_twins(a, b) and isinstance(cell := a.owner, Cell):
                twins[cell.place.instance and cell.place.instance.module].append((a, b))
        singles = [[pair] for pair in self._pairs if all(binding[held] is held for held in pair)]
        for pairs in (*twins.values(), *singles):
            trial = binding
            for a, b in pairs:
                trial = self._joined(trial, trial[a], trial[b])
            if trial is not binding:
                yield trial

    def _joined(self, binding: _Binding, a: Term, b: Term) -> _Binding:
        members = [held for held, first in binding.items() if first in (a, b)]
        if a is b or not self._compatible.issuperset(combinations(members, 2)):
            return binding
        return binding | dict.fromkeys(members, members[0])

    def _estimate(self, binding: _Binding) -> float:
        """In tables. Terms that the binding makes equal get one key, and count once."""
        self._left -= len(self._terms)
        keys: dict[Term, object] = {}
        costs: dict[object, tuple[int, float]] = {}
        for term in self._terms:
            if term.op is Op.BIT_OR and is_literal(term.operands[1]) and term.operands[1].integer.bit_count() == 1:
                keys[term] = keys[term.operands[0]]  # a multiplexer has the two as one input, but for that bit
                continue
            if term in self._inputs:
                inputs = {keys[part]: part for part in self._inputs[term]}
                key: object = frozenset(inputs)
                cost = self._multiplexer(term.type.width, list(inputs.values()), free_constants=0)
                if len(inputs) == 1:
                    keys[term] = next(iter(inputs))
                    continue
            else:
                key = (term.op, term.detail, *[keys[operand] for operand in term.operands]) if term.operands else term
                key, cost = (*key, term.type.width) if isinstance(key, tuple) else binding.get(term, term), area(term)
            keys[term] = costs.setdefault(key, (len(costs), cost))[0]
        registers: dict[Term, dict[object, Term]] = defaultdict(dict)
        widths: dict[Term, int] = defaultdict(int)
        for held, first in binding.items():
            widths[first] = max(widths[first], held.type.width)
            for load in self._loads[held]:
                if not _is_kept(load, held, binding):
                    registers[first][keys[load]] = load
        loading = [self._multiplexer(width, list(registers[first].values()), 1) for first, width in widths.items()]
        return sum(cost for _, cost in costs.values()) + sum(loading) + FLIP_FLOP * sum(widths.values())

    def _multiplexer(self, width: int, inputs: list[Term], free_constants: int) -> float:
        constants = sum(map(is_literal, inputs))
        data = len(inputs) - constants
        for_each_bit = max(0, data - 1) + SECOND_CONSTANT * max(0, constants - free_constants)
        return width * (for_each_bit + self._delay_price * data * data) + SELECT * len(inputs)


def _is_kept(load: Term, held: Term, binding: _Binding) -> bool:
    """Is the value that `held` loads already in the register that it is bound to?"""
    source = _copied(load, held.type.width)
    return binding.get(source) is binding[held] and source.type.width >= held.type.width


def _merge(context: PassContext, groups: list[list[Term]]) -> None:
    builder, flow, liveness = context.builder, context.flow, context.liveness()
    binding: _Binding = {}
    for group in groups:
        first, type_ = group[0].owner, hull(*[held.type for held in group])
        assert isinstance(first, Cell)
        if type_.is_whole:  # each value needs only its own bits, whatever its sign
            widest = max([held.type for held in group], key=lambda each: each.width)
            type_ = widest if all(widest.holds(held.type) for held in group) else of_width(widest.width, widest.signed)
        binding |= dict.fromkeys(group, builder.register(first.name, type_, first.place, first.hidden))
    reads = {held: home if home.type == BOOLEAN else builder.wrap(home, held.type) for held, home in binding.items()}
    for group in groups:  # copies of one variable must read it alike, or their logic would not become one
        if all(are_twins(group[0], held) and binding[held].type.holds(held.type) for held in group):
            reads |= {held: binding[held] for held in group}
    images = context.transform(lambda term, _: reads.get(term))
    maker, states = MultiplexerMaker(context, lambda term: images.get(term, term)), {}
    for group in groups:
        home, initial = binding[group[0]], None
        arms: list[tuple[Term, Bdd]] = []
        for held in group:
            for load, condition in liveness.register_arms(held).items():
                arms += (
                    [(home, condition)] if _is_kept(load, held, binding) else maker.imaged({load: condition}).items()
                )
            if liveness.needs_reset(held):
                initial = flow.states[held].initial
        following = maker.for_register(home, maker.joined(arms))
        states[home] = StateElement(initial, following, flow.states[group[0]].domain)
    for held, read in reads.items():
        context.recodes(held, held, read)
    context.install(images, states)
