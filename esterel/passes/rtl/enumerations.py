"""Names for the numbers in the HDL that hold values of enumerations, alone or as fields of a packed structure."""

from __future__ import annotations

from esterel.ir.dataflow.terms import Dataflow, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.rtl import SizedNumber
from esterel.ir.types import Type
from esterel.ir.values import exported, from_bits, leaves

MAX_FIELDS = 3  # in one name


def declared_types(flow: Dataflow) -> dict[Term, Type]:
    """Of each register, that of the source: a pass may have put a narrower one in its place."""
    declared = {(cell.name, cell.place): cell.type for cell in flow.circuit.cells}
    owners = {held: (held.owner.name, held.owner.place) for held in flow.states if isinstance(held.owner, Cell)}
    return {held: declared.get(owners[held], held.type) if held in owners else held.type for held in flow.states}


def named_types(flow: Dataflow, terms: list[Term]) -> dict[Term, Type]:
    """The enumeration or structure that each term is a value of, as far as its destination tells."""
    roots = [(term, signal.type) for signal, term in flow.values.items()]
    roots += [(flow.states[held].next, type_) for held, type_ in declared_types(flow).items()]
    found = {term: type_ for term, type_ in roots if type_ and (type_.enumerators or type_.fields)}
    for term in reversed(terms):
        if term.type.enumerators or term.type.fields:
            found.setdefault(term, term.type)
        if term in found and term.op in (Op.CHOOSE, Op.WRAP, Op.BIT_AND, Op.BIT_OR):
            for operand in term.operands[term.op is Op.CHOOSE :]:
                found.setdefault(operand, found[term])
    return found


def constant_name(type_: Type, number: SizedNumber, under: Op | None = None) -> str:
    """Empty if the number says nothing of an enumeration. A field is written by an `and`, and then an `or`.

    Busy                        Phase_Busy
    {phase: Busy, tries: 3}     Job_phase_Busy
    job.phase := Busy           job & Job_phase_Idle_mask | Job_phase_Busy       if Idle has the code 0
    """
    parts = []
    for path, leaf, offset in leaves(type_):
        if leaf.enumerators and (offset < number.type.width or not under):
            code = from_bits(leaf, number.value >> offset)
            if under is Op.BIT_AND and code or under is Op.BIT_OR and not code:
                continue
            if isinstance(name := exported(leaf, code), str):
                parts.append(f"{path}_{name}")
            elif under is Op.BIT_AND:
                parts.append(path)
    return f"{type_}{''.join(parts[:MAX_FIELDS])}{'_mask' * (under is Op.BIT_AND)}" if parts else ""


def legend(type_: Type) -> str:
    """The codes of each enumeration in a type, and the bits of each field."""
    parts = [f"{name} = {code}" for name, code in type_.enumerators]
    for field in reversed(type_.fields):
        bits = f"{field.name} [{field.offset + field.length * field.type.width - 1}:{field.offset}]"
        parts.append(f"{bits} ({inner})" if (inner := legend(field.type)) else bits)
    return f"{type_}: {', '.join(parts)}" if parts else ""
