"""The invariants of the dataflow, which `--verify-passes` and the tests check after each pass."""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never

from esterel.ir.dataflow.terms import Dataflow, Form, Term, within_instant
from esterel.ir.kernel.data import Procedure
from esterel.ir.operators import Op, is_well_typed
from esterel.ir.types import BOOLEAN, STRING, Type, array, sized

_NUMBER = sized(0, 0)  # stands for every whole type, since any may be the operand of any other
_NEVER = (Op.NE, Op.SATURATE, Op.NARROW, Op.REQUIRE)
_ONLY_ON_REALS = (Op.LE, Op.GT, Op.GE)
_VARYING = (Form.PRESENT, Form.PORT, Form.HELD, Form.CLOCK_ENABLE)


def dataflow_violations(flow: Dataflow) -> Iterator[str]:
    """Of the terms that are live."""
    if any(term.type != BOOLEAN for term in (*flow.conditions(), *flow.enables.values())):
        yield "a status, enable or failure is not a boolean"
    if any(_erased(flow.values[s].type) != _erased(s.type) for s in flow.outputs if s.type):
        yield "the value of an output is of another type than its signal"
    for term in flow.live():
        yield from (f"term {term.number} ({term.op.value}): {problem}" for problem in _problems(flow, term))


def _problems(flow: Dataflow, term: Term) -> Iterator[str]:
    if any(operand.number >= term.number for operand in term.operands):
        yield "it comes before one of its operands"
    if term.op in _NEVER or term.op in _ONLY_ON_REALS and not term.operands[0].type.is_real:
        yield "this operator should have been translated away"
    elif not _is_typed(term):
        yield "its operands or its result are of the wrong type"
    elif term.op is Op.INDEX and term.operands[0].op not in (Form.HELD, Form.LITERAL):
        yield "it reads an array that is not stored"
    if state := flow.states.get(term):
        if any(_erased(value.type) != _erased(term.type) for value in (state.initial, state.next) if value):
            yield "it takes a value of another type"
        if state.initial and any(part.op in _VARYING for part in within_instant([state.initial])):
            yield "its initial value is not constant"
    elif term.op is Form.HELD:
        yield "it has no state element"


def _erased(type_: Type) -> Type:
    if type_.element:
        return array(_erased(type_.element), type_.length)
    return _NUMBER if type_.is_whole else type_


def _is_typed(term: Term) -> bool:
    result, operands = _erased(term.type), [_erased(operand.type) for operand in term.operands]
    match term.op:
        case Op.AND | Op.OR:
            return len(operands) > 1 and {result, *operands} == {BOOLEAN}
        case Op():
            return is_well_typed(term.op, result, operands)
        case Form.LITERAL | Form.CONSTANT | Form.PORT | Form.HELD | Form.LANE:
            return not operands
        case Form.PRESENT | Form.CLOCK_ENABLE | Form.FITS:
            return result == BOOLEAN and operands == [STRING] * (term.op is Form.FITS)
        case Form.CALL:
            references = term.callee.references if isinstance(term.callee, Procedure) else ()
            return operands == [*map(_erased, references + term.callee.parameters)]
        case Form.RESULT:
            return [operand.op for operand in term.operands] == [Form.CALL]
        case Form.WRITE:
            return operands == [result, BOOLEAN, _NUMBER, result.element]
        case Form.EACH:
            return operands == [_NUMBER, result.element] and term.operands[0].op is Form.LANE
        case _:
            assert_never(term.op)
