"""Blasts the terms of a dataflow graph into the product machine, as they are needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, assert_never

from esterel.files import encode
from esterel.formal.blasting import COUNT_BITS, Operand, Operation, count_true
from esterel.formal.environment import Environment, host_subject, is_exact
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.kernel.data import Constant, Function, Procedure, Signal
from esterel.ir.operators import OPERATORS, Op
from esterel.ir.types import BOOLEAN, STRING, Kind, Scalar, Type, array
from esterel.logic import words
from esterel.logic.aig import FALSE, TRUE, Literal
from esterel.logic.words import Word

_MIRRORS: dict[object, Op] = {Op.GT: Op.LT, Op.GE: Op.LE}


class Ports(NamedTuple):
    """Where a program's inputs come from."""

    presence: Callable[[Signal], Literal]
    value: Callable[[Signal], Word]


class Blaster:
    """A cell is cleared unless its term in `scopes` holds. `constants` are those whose values are known."""

    def __init__(
        self,
        flow: Dataflow,
        scopes: Mapping[Cell, Term],
        environment: Environment,
        ports: Ports,
        constants: Mapping[Constant, Scalar],
    ) -> None:
        self.flow = flow
        self.stored: dict[Term, Word] = {}  # the latches of each HELD term
        self.words: dict[Term, Word] = {}
        self._environment = environment
        self._aig = environment.aig
        self._graph = environment.graph
        self._scopes = scopes
        self._ports = ports
        self._constants = constants
        self._fitting: dict[Term, Literal] = {}
        self._unconnected: list[Term] = []
        self.calls = [term for term in flow.uses if term.op is Form.CALL and isinstance(term.callee, Procedure)]
        self._calls_of: dict[str, list[Term]] = defaultdict(list)
        for call in self.calls:
            self._calls_of[call.callee.name].append(call)
        self._results: dict[object, Word] = {  # the host writes these cells between instants
            cell: environment.results[site.launch.signal.name][position]
            for site in flow.circuit.tasks
            for position, cell in enumerate(site.references)
        }

    def bit(self, term: Term) -> Literal:
        return self.word(term, BOOLEAN)[0]

    def word(self, term: Term, type_: Type) -> Word:
        """The term's value, as the type holds it."""
        self._blast(term)
        while self._unconnected:
            held = self._unconnected.pop()
            following = self.flow.states[held].next
            scope = self._scopes.get(held.owner) if isinstance(held.owner, Cell) else None
            self._blast(following)
            in_scope = self._blast(scope)[0] if scope else TRUE
            pairs = zip(self._cells(held, self.stored[held]), self._cells(following), strict=True)
            for register, value in pairs:
                word = self._graph.convert(value, register.type)
                word = self._graph.choose(register.type, in_scope, word, [FALSE] * len(word))
                self._graph.connect(register.word, Operand(register.type, word))
        return self._graph.convert(self._operand(term), type_)

    def _cells(self, term: Term, word: Word | None = None) -> list[Operand]:
        """The watched cells of an array that has any, and otherwise the whole value."""
        word = word or self.words[term]
        if term.type.element and (watched := self._environment.watched(term.type.length)):
            cells = Operand(array(term.type.element, len(watched)), word).elements()
            return [Operand(term.type.element, cell) for cell in cells]
        return [Operand(term.type, word)]

    def _blast(self, root: Term) -> Word:
        stack = [root]
        while stack:
            term = stack.pop()
            if term in self.words:
                continue
            if missing := [operand for operand in self._operands(term) if operand not in self.words]:
                stack += term, *missing
            else:
                self.words[term] = self._translate(term)
        return self.words[root]

    def _operands(self, term: Term) -> Sequence[Term]:
        if term.op is Form.HELD:
            initial = self.flow.states[term].initial
            return (initial,) if initial else ()
        if not _is_free(term):
            return term.operands
        if self._is_pure(term):
            earlier = self._earlier_calls(term)
            return [*term.operands, *earlier, *map(self.trigger, earlier)]
        is_comparison = term.type == BOOLEAN  # its literals suggest values for real inputs
        return [operand for operand in term.operands if is_comparison and operand.op is Form.LITERAL]

    def _is_pure(self, term: Term) -> bool:
        """Does this free term give equal results for equal operands, within an instant?"""
        call = term.operands[0] if term.op is Form.RESULT else term
        return self._environment.functional or call.op is Form.CALL and call.callee.name in self._environment.pure

    def _operand(self, term: Term) -> Operand:
        return Operand(term.type, self.words[term])

    def _translate(self, term: Term) -> Word:
        environment, type_, op = self._environment, term.type, term.op
        length = (term.operands[0] if op is Op.INDEX else term).type.length
        if length and op is not Form.HELD and (watched := environment.watched(length)):
            return self._on_watched_cells(term, watched)
        if isinstance(op, Op):
            if _is_free(term):
                return self._free_operation(term)
            return self._graph.apply(op, type_, *map(self._operand, term.operands))
        match op:
            case Form.LITERAL:
                return environment.literal(type_, term.value)
            case Form.CONSTANT:
                if term.constant in self._constants:
                    return environment.literal(type_, self._constants[term.constant])
                return environment.constant(term.constant)
            case Form.PRESENT:
                return [self._ports.presence(term.signal)]
            case Form.PORT:
                return self._ports.value(term.signal)
            case Form.HELD:
                return self._results.get(term.owner) or self._held(term)
            case Form.CALL:
                return self._call(term) if self._is_pure(term) else []
            case Form.RESULT:
                (call,) = term.operands
                subject = host_subject(call.callee)
                return environment.unknown(type_, subject, (subject, term.integer), self.words.get(call))
            case Form.WRITE:
                old, condition, index, value = operands = tuple(map(self._operand, term.operands))
                assert type_.element
                hits = words.decode(self._aig, condition.word[0], index.word, type_.length)
                new, pairs = value.converted(type_.element), zip(hits, old.elements(), strict=True)
                word = [bit for hit, cell in pairs for bit in words.choose(self._aig, hit, new, cell)]
                self._graph.remember(word, Operation(op, type_, operands))
                return word
            case Form.FITS:
                return [self._fits(term.operands[0])]
            case Form.CLOCK_ENABLE | Form.LANE | Form.EACH:
                raise AssertionError(f"only the passes for hardware make {op}")
        assert_never(op)

    def _held(self, term: Term) -> Word:
        """A cell that reset leaves alone starts at zero: no run reads that without an error."""
        environment, owner, initial = self._environment, term.owner, self.flow.states[term].initial
        is_data = isinstance(owner, Cell) and not (owner.counts_for and owner.type.kind is Kind.SIZED)
        starts = self._cells(initial) if initial else ()
        stored: Word = []
        value: Word = []
        watched = environment.watched(term.type.length)
        type_ = term.type.element if watched and term.type.element else term.type
        for number in range(len(watched) or 1):
            latches = environment.sources_of(type_, self._aig.latch, is_data, environment.narrowed.get(term))
            start = self._graph.convert(starts[number], type_) if starts else [FALSE] * len(latches)
            register = [latch ^ (bit == TRUE) for latch, bit in zip(latches, start, strict=True)]
            self._graph.meanings.setdefault(tuple(register), None)
            stored += register
            value += register if max(start) <= TRUE else self._graph.choose(type_, environment.first, start, register)
        self.stored[term] = stored
        self._unconnected.append(term)
        return value

    def _on_watched_cells(self, term: Term, watched: list[Operand]) -> Word:
        """An array is only its cells at the `watched` indices. Reading any other gives a free value."""
        graph, element = self._graph, term.type.element or term.type
        *_, last = operands = term.operands
        if term.op is Op.INDEX:
            word = self._environment.unwatched_cell(element, self._environment.narrowed.get(term))
            for index, cell in zip(watched, self._cells(operands[0]), strict=True):
                word = graph.choose(element, self.is_at(operands[1], index), graph.convert(cell, element), word)
            return word
        if term.op is Op.FILL:
            return graph.convert(self._operand(last), element) * len(watched)
        if term.op is Form.WRITE:
            hits = [self._aig.and_(self.words[operands[1]][0], self.is_at(operands[2], index)) for index in watched]
            news, olds = [self._operand(last)] * len(watched), self._cells(operands[0])
        else:
            assert term.op is Op.CHOOSE
            hits, news, olds = self.words[operands[0]] * len(watched), self._cells(operands[1]), self._cells(last)
        cells = [
            graph.choose(element, hit, graph.convert(new, element), graph.convert(old, element))
            for hit, new, old in zip(hits, news, olds, strict=True)
        ]
        return [bit for cell in cells for bit in cell]

    def is_at(self, index: Term, watched: Operand) -> Literal:
        return self._graph.apply(Op.EQ, BOOLEAN, self._operand(index), watched)[0]

    def trigger(self, call: Term) -> Term:
        """Is this call of a procedure made in the instant?"""
        return self.flow.uses[call][0].trigger

    def _earlier_calls(self, term: Term) -> list[Term]:
        """For the call of a procedure, those of the same procedure that may come before it within an instant."""
        calls = self._calls_of.get(term.callee.name, ()) if term.op is Form.CALL else ()
        return [other for other in calls if other.number < term.number and isinstance(term.callee, Procedure)]

    def _call(self, call: Term) -> Word:
        """All that the results depend on: the arguments, then how many equal calls the instant has made already.

        A procedure may keep state. That count lets a repeated call give another result, which is the same in two
        programs as long as they make the same calls.
        """
        aig, callee = self._aig, call.callee
        types = callee.parameters if isinstance(callee, Function) else callee.references + callee.parameters
        given = zip(map(self._operand, call.operands), types, strict=True)
        arguments = [bit for operand, type_ in given for bit in operand.converted(type_)]
        repeats = [
            aig.and_(self.words[self.trigger(other)][0], words.equal(aig, theirs, arguments))
            for other in self._earlier_calls(call)
            if len(theirs := self.words[other][:-COUNT_BITS]) == len(arguments)
        ]
        return arguments + count_true(aig, repeats)

    def _free_operation(self, term: Term) -> Word:
        aig, type_, op = self._aig, term.type if term.type.is_real else term.operands[0].type, term.op
        given = [self.words[operand] for operand in self._operands(term)]
        if self._environment.functional and op in _MIRRORS:  # so that `a > b` is `b < a`
            op, given = _MIRRORS[op], given[::-1]
        if self._environment.functional and type_.is_real and isinstance(op, Op) and OPERATORS[op].commutative:
            ordered = words.less(aig, *given)
            given = [words.choose(aig, ordered, *given), words.choose(aig, ordered, *given[::-1])]
        arguments = [bit for word in given for bit in word]
        subject = f"{type_} arithmetic" if type_.is_real else f"the comparison of {type_} values"
        return self._environment.unknown(term.type, subject, (subject, op), arguments if self._is_pure(term) else None)

    def _fits(self, string: Term) -> Literal:
        """Only literals and what the host gives can be too long: all else has been stored."""
        if string not in self._fitting:
            fitting = TRUE
            if string.op is Form.LITERAL:
                fitting = int(len(encode(str(string.value))) <= self.flow.circuit.program.string_capacity)
            elif string.op is Op.CHOOSE:
                condition, yes, no = string.operands
                fitting = self._aig.mux(self.words[condition][0], self._fits(yes), self._fits(no))
            elif string.op in (Form.RESULT, Form.CONSTANT):
                name = string.operands[0].callee.name if string.operands else string.constant.name
                (too_long,) = self._environment.unknown(
                    BOOLEAN,
                    f"the length of {name}",
                    Form.FITS,
                    self.words[string] if self._environment.functional else None,
                )
                fitting = too_long ^ 1
            self._fitting[string] = fitting
        return self._fitting[string]


def _is_free(term: Term) -> bool:
    """Host calls, and whatever computes with reals or compares abstract values. Strings compare by their tokens."""
    if isinstance(term.op, Form):
        return term.op in (Form.CALL, Form.RESULT)
    if term.op in (Op.CHOOSE, Op.FILL, Op.INDEX):
        return False
    return term.op is Op.REINTERPRET or not is_exact(term.operands[0].type) and term.operands[0].type != STRING
