"""Proves by induction over the instants that a pass has kept the outputs, with no help from the pass but its claims.

The claims must hold after reset, and again after any instant that begins with them; in such an instant the outputs
must agree. Taken for granted are the relations, and that a value that matters is within its type, as it is in any run
without a run-time error. An array is a function of its index, and so are products, quotients and host calls of their
operands: the cost does not grow with a memory, nor with the width of a multiplier.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import assert_never

from esterel.diagnostics import Diagnostic, EsterelError, Undecided
from esterel.formal.blasting import Operand, blast_operator
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.checker import dataflow_violations
from esterel.ir.dataflow.terms import Dataflow, Form, Term, within_instant
from esterel.ir.kernel.data import Signal
from esterel.ir.kernel.terms import Program
from esterel.ir.operators import OPERATORS, Op
from esterel.ir.ranges import exact_range
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.bdd import Bdd
from esterel.logic.sat import Sat
from esterel.logic.words import Word
from esterel.passes.datapath.context import WORK, Claim, PassContext, copied, is_hardware
from esterel.passes.datapath.liveness import Liveness
from esterel.support.budget import Budget, OutOfBudget
from esterel.support.graphs import cone

CONFLICTS = 20_000  # for each bit
ABSTRACT_BITS = 4  # such values are only moved and compared
# A product or a quotient also gets its gates if at most so many bits of some operand can vary. Each is tried in turn.
GATES_UP_TO = (-1, 6, 1 << 16)
_OPAQUE = (Op.MUL, Op.DIV, Op.MOD)


class _Logic:
    """The gates of all the instants of one proof, and what is assumed of them."""

    def __init__(self, gates_up_to: int) -> None:
        self.aig = Aig()
        self.gates_up_to = gates_up_to
        self.is_exact = True  # no product or quotient is without its gates
        self.assumed: list[Literal] = []
        self.indices: dict[int, dict[tuple[Literal, ...], None]] = defaultdict(dict)  # by the length of the array
        self._applied: dict[object, dict[tuple[Literal, ...], Word]] = defaultdict(dict)

    def fresh(self, width: int) -> Word:
        return [self.aig.input() for _ in range(width)]

    def unknown(self, function: object, arguments: Word, width: int) -> Word:
        """All that is known of the function is that equal arguments give equal results."""
        aig, earlier = self.aig, self._applied[function]
        if tuple(arguments) not in earlier:
            result = self.fresh(width)
            for given, other in earlier.items():
                self.assume(words.equal(aig, list(given), arguments), words.equal(aig, other, result))
            earlier[tuple(arguments)] = result
        return earlier[tuple(arguments)]

    def assume(self, premise: Literal, conclusion: Literal) -> None:
        self.assumed.append(self.aig.or_(premise ^ 1, conclusion))

    def within(self, word: Word, type_: Type) -> Literal:
        if not _has_gaps(type_):
            return TRUE
        low, high = (words.at_most(self.aig, word, type_.signed, bound) for bound in (type_.low - 1, type_.high))
        return self.aig.and_(low ^ 1, high)


def _has_gaps(type_: Type) -> bool:
    """Can its bits stand for a number that is not of the type?"""
    return type_.is_whole and type_.high - type_.low + 1 < 1 << type_.width


def _width(type_: Type) -> int:
    return ABSTRACT_BITS if type_.kind is Kind.ABSTRACT else type_.width


def _index_bits(array: Type) -> int:
    return max(1, (array.length - 1).bit_length())


class _Instant:
    """The terms of one graph in one instant: the first, any one, or the one after another."""

    def __init__(self, logic: _Logic, flow: Dataflow, time: str, before: _Instant | None = None) -> None:
        self._logic, self._aig, self.flow, self._time, self._before = logic, logic.aig, flow, time, before
        self.words: dict[Term, Word] = {}

    def bit(self, term: Term) -> Literal:
        return self.word(term)[0]

    def word(self, root: Term, type_: Type | None = None) -> Word:
        for term in cone([root], lambda term: [each for each in term.operands if not each.type.element], self.words):
            self.words[term] = self._scalar(term)
        return Operand(root.type, self.words[root]).converted(type_ or root.type)

    def element(self, array: Term, index: Word, type_: Type) -> Word:
        aig, own, operands = self._aig, array.type.element, array.operands
        assert own
        index = words.resize(index, False, _index_bits(array.type))
        if array.op is Form.HELD:
            self._logic.indices[array.type.length][tuple(index)] = None
            word = self._held(array, lambda instant, value: instant.element(value, index, own), index)
        elif array.op is Form.LITERAL:
            word = words.select(aig, [words.constant(entry, own.width) for entry in array.entries], index)
        elif array.op is Op.FILL:
            return self.word(operands[0], type_)
        elif array.op is Op.CHOOSE:
            return words.choose(aig, self.bit(operands[0]), *[self.element(arm, index, type_) for arm in operands[1:]])
        elif array.op is Form.EACH:
            return self._at_lane(operands[0], index).word(operands[1], type_)
        else:
            old, value = self.element(operands[0], index, type_), self.word(operands[3], type_)
            if array.detail:
                low, width = array.entries
                value = [*old[:low], *value[:width], *old[low + width :]]
            hit = words.equal(aig, words.resize(self.word(operands[2]), False, len(index)), index)
            return words.choose(aig, aig.and_(self.bit(operands[1]), hit), value, old)
        return Operand(own, word).converted(type_)

    def _at_lane(self, lane: Term, index: Word) -> _Instant:
        other = _Instant(self._logic, self.flow, self._time, self._before)
        other.words[lane] = index
        return other

    def _held(self, held: Term, read: Callable[[_Instant, Term], Word], index: Word) -> Word:
        state, before = self.flow.states[held], self._before
        if before:
            enable = before.bit(self.flow.enables[state.domain])
            return words.choose(self._aig, enable, read(before, state.next), read(before, held))
        if self._time == "first" and state.initial:
            return read(self, state.initial)
        return self._logic.unknown((self.flow, self._time, held), index, _width(held.type.element or held.type))

    def _scalar(self, term: Term) -> Word:
        logic, type_, width = self._logic, term.type, _width(term.type)
        match term.op:
            case Op.INDEX:
                array, index = term.operands[0], self.words[term.operands[1]][: _index_bits(term.operands[0].type)]
                inside = words.at_most(self._aig, index, False, array.type.length - 1)  # or else hardware reads 0
                return [self._aig.and_(inside, bit) for bit in self.element(array, index, type_)]
            case Op():
                operands = [Operand(operand.type, self.words[operand]) for operand in term.operands]
                if term.op in _OPAQUE:
                    return self._opaque(term.op, type_, operands)
                return blast_operator(self._aig, term.op, type_, operands)
            case Form.LITERAL:
                return words.constant(int(term.value or 0), width)
            case Form.PRESENT | Form.PORT | Form.CONSTANT:
                word = logic.unknown((term, term.op is Form.CONSTANT or self._time), [], width)
                logic.assume(TRUE, logic.within(word, type_))
                return word
            case Form.HELD:
                return self._held(term, lambda instant, value: instant.word(value, type_), [])
            case Form.CALL:
                return [bit for each in term.operands for bit in _widened(Operand(each.type, self.words[each]))]
            case Form.RESULT:
                return logic.unknown((term.operands[0].callee, term.integer), self.words[term.operands[0]], width)
            case Form.CLOCK_ENABLE:
                return [TRUE]
            case Form.FITS | Form.WRITE | Form.LANE | Form.EACH:
                raise AssertionError(f"{term.op} is no word of hardware")
            case _:
                assert_never(term.op)

    def _opaque(self, op: Op, type_: Type, operands: list[Operand]) -> Word:
        logic, aig, (a, b) = self._logic, self._aig, map(_widened, operands)
        width = max(MAX_WIDTH + 1, type_.width)
        whole = logic.unknown(op, a + b, width)
        if OPERATORS[op].commutative:
            logic.assume(TRUE, words.equal(aig, whole, logic.unknown(op, b + a, width)))
        word = whole[: type_.width]
        exact = exact_range(op, *[operand.type for operand in operands])
        if exact and type_.holds(exact):
            fit = aig.all_of([logic.within(operand.word, operand.type) for operand in operands])
            extended = words.equal(aig, whole, words.resize(word, type_.signed, width))
            logic.assume(fit, aig.and_(extended, logic.within(word, type_)))
        if min(sum(bit > TRUE for bit in operand.word) for operand in operands) <= logic.gates_up_to:
            logic.assume(TRUE, words.equal(aig, word, blast_operator(aig, op, type_, operands)))
        else:
            logic.is_exact = False
        return word


def _widened(operand: Operand) -> Word:
    return words.resize(operand.word, operand.type.signed, max(MAX_WIDTH + 1, len(operand.word)))


class _Induction:
    def __init__(
        self, logic: _Logic, old: Dataflow, new: Dataflow, claims: list[Claim], cares: Mapping[Term, Term]
    ) -> None:
        self._logic = logic
        self._claims, self._cares = claims, cares
        self._first = _Instant(logic, old, "first"), _Instant(logic, new, "first")
        self._now = _Instant(logic, old, "now"), _Instant(logic, new, "now")
        self._next = _Instant(logic, old, "next", self._now[0]), _Instant(logic, new, "next", self._now[1])

    def _differences(self, claim: Claim, instants: tuple[_Instant, _Instant], index: Word | None = None) -> Word:
        """For each bit, whether the claim is broken there. For arrays, at this index or else at any."""
        aig, (old, new), element = self._logic.aig, instants, claim.old.type.element
        when = old.bit(claim.when)
        if element:
            index = index or self._logic.fresh(_index_bits(claim.old.type))
            when = aig.and_(when, words.at_most(aig, index, False, claim.old.type.length - 1))
            own = element if claim.old.op is not Op.FILL else claim.new.type.element or element
            a, b = old.element(claim.old, index, own), new.element(claim.new, index, own)
        else:
            a, b = words.aligned(old.word(claim.old), claim.old.type.signed, new.word(claim.new), claim.new.type.signed)
        return [aig.and_(when, bit) for bit in words.bitwise(aig.xor, a, b)]

    def _is_reset(self, claim: Claim) -> bool:
        """Otherwise it is about a value that no run may read yet."""
        states = self._first[0].flow.states
        return all(states[term].initial for term in within_instant([claim.old]) if term in states)

    def _goals(self) -> Iterator[tuple[str, Word]]:
        """Each is what is to be shown, with literals that must all be false."""
        aig, (old, new) = self._logic.aig, self._now
        for claim in self._claims:
            if self._is_reset(claim):
                yield "the registers start as claimed", self._differences(claim, self._first)
            yield "the registers stay as claimed", self._differences(claim, self._next)
        before, after = old.flow, new.flow
        pairs = [(before.outputs[s], after.outputs[s]) for s in before.outputs]
        pairs += [(term, after.failures[key]) for key, term in before.failures.items() if key in after.failures]
        pairs += [(term, after.assertions[key]) for key, term in before.assertions.items()]
        pairs += [(before.error, after.error)] if before.error and after.error else []
        yield "statuses and errors are unchanged", [aig.xor(old.bit(a), new.bit(b)) for a, b in pairs]
        for signal, value in before.values.items():
            bits = words.bitwise(aig.xor, old.word(value, signal.type), new.word(after.values[signal], signal.type))
            yield (
                f"the value of {signal.name} is unchanged",
                [aig.and_(old.bit(before.outputs[signal]), b) for b in bits],
            )

    def _assumptions(self) -> list[Literal]:
        """Once the goals are made, since a claim about arrays is assumed at each index that they read."""
        logic, old = self._logic, self._now[0]
        for term, care in self._cares.items():
            logic.assume(old.bit(care), logic.within(old.word(term), term.type))
        indices = {length: list(found) for length, found in logic.indices.items()}
        for claim in self._claims:
            for instants in (self._now,) if self._is_reset(claim) else (self._now, self._first):
                for index in indices.get(claim.old.type.length, [()]):
                    logic.assumed += words.inverse(self._differences(claim, instants, list(index)))
        return logic.assumed

    def flaw(self, relations: Term) -> tuple[str, bool] | None:
        """What is not proved, and whether the solver has found a case against it."""
        goals, sat = list(self._goals()), Sat(self._logic.aig)
        permitted = [instants[0].bit(relations) for instants in (self._first, self._now, self._next)]
        for literal in (*permitted, *self._assumptions()):
            sat.require(literal)
        if sat.solve_within([], CONFLICTS) is False:
            return "its claims can hold at all", True
        for goal, literals in goals:
            for literal in [literal for literal in literals if literal != FALSE]:
                if (outcome := sat.solve_within([literal], CONFLICTS)) is not False:
                    return goal, bool(outcome)
                sat.require(literal ^ 1)
        return None


def run_verified(name: str, run: Callable[[PassContext], None], context: PassContext) -> None:
    """Runs a pass, checks the graph that it leaves, and proves it."""
    flow, builder = context.flow, context.builder
    old = copied(flow)
    liveness = _liveness(context)
    budget = liveness.manager.budget if liveness else Budget()
    try:
        run(context)
    except OutOfBudget:
        return
    for problem in dataflow_violations(flow):
        raise EsterelError(f"the pass {name} is at fault: after it, {problem}")
    kept = set(flow.live())
    same = old.observed() == flow.observed() and all(
        flow.states[h] == old.states.get(h) for h in kept if h in flow.states
    )
    if not is_hardware(old) or same and old.enables == flow.enables:
        return
    claims, cares = [], dict[Term, Term]()
    with budget.refunded(WORK["area"]):

        def as_term(condition: Bdd | None) -> Term:
            if not liveness or condition is None:
                return builder.true
            return liveness.term_of(liveness.manager.restrict(condition, liveness.possible))

        terms = old.live()
        if liveness:
            invariants = [liveness.reachable, *map(liveness.without_unread, liveness.space.invariants())]
            claims += [Claim(builder.true, liveness.term_of(each), builder.true) for each in invariants]
            cares = {
                t: as_term(liveness.live.get(t, liveness.care[t]))
                for t in terms
                if _has_gaps(t.type) and t.op is not Form.LITERAL
            }
        claims += [Claim(as_term(when), before, after) for when, before, after in context.claims]
        if liveness:
            _extend_control(liveness, context)
        staying = [held for held in terms if held in old.states and held in kept]
        claims += [Claim(as_term(liveness.live.get(held) if liveness else None), held, held) for held in staying]
    for gates_up_to in GATES_UP_TO:
        logic = _Logic(gates_up_to)
        if not (flaw := _Induction(logic, old, flow, claims, cares).flaw(_relations(builder, flow.circuit.program))):
            return
        if logic.is_exact:
            break
    assert flaw
    goal, is_refuted = flaw
    if is_refuted:
        raise EsterelError(f"the pass {name} is at fault: after it, there is no proof that {goal}")
    message = f"the budget ran out before the proof that, after the pass {name}, {goal}"
    raise Undecided(Diagnostic("limit", message, flow.circuit.program.place))


def _extend_control(liveness: Liveness, context: PassContext) -> None:
    """A new register that always equals a function of the control is part of it, for the proofs that follow."""
    space, meanings = liveness.space, {}
    for when, old, new in context.claims:
        is_new = when is None and new.op is Form.HELD and new.type == BOOLEAN and not space.is_control(new)
        if is_new and all(space.is_control(term) for term in within_instant([old]) if not term.operands):
            meanings[new] = liveness.function(old)
    space.add_registers(meanings)


def _liveness(context: PassContext) -> Liveness | None:
    with suppress(OutOfBudget), context.budget().refunded(WORK["area"]):
        return context.liveness()
    return None


def _relations(builder: TermBuilder, program: Program) -> Term:
    def present(signal: Signal) -> Term:
        return builder.make(BOOLEAN, Form.PRESENT, (), signal)

    broken = [
        builder.all_of([present(each.premise), builder.negation(present(each.conclusion))])
        for each in program.implications
    ]
    for exclusion in program.exclusions:
        some = builder.false
        for signal in exclusion.signals:
            broken.append(builder.all_of([some, present(signal)]))
            some = builder.any_of([some, present(signal)])
    return builder.negation(builder.any_of(broken))
