"""Writes the live part of a dataflow as text. docs/hardware.md has the format."""

from __future__ import annotations

import json

from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.types import Kind, Type
from esterel.support.names import Names


def format_dataflow(flow: Dataflow) -> str:
    """Terms are numbered as they are printed, so the text shows nothing of those that passes have left behind."""
    terms, cells = flow.live(), Names(separator=".")
    names = {term: cells.fresh(f"${_owner_name(term)}") for term in terms if term.op is Form.HELD}
    lines = [f"state {name} : {_type(held.type)}" for held, name in names.items()]
    computed = [term for term in terms if term not in names and not _leaf(term)]
    names |= {term: text for term in terms if (text := _leaf(term))}
    names |= {term: f"t{number}" for number, term in enumerate(computed, 1)}
    for term in computed:
        words = [term.op.value, *_details(term), *[names[operand] for operand in term.operands]]
        line = f"{names[term]} = ({' '.join(words)})" + f" : {_type(term.type)}" * (term.op is not Form.CALL)
        label = flow.labels.get(term)
        lines.append(f"{line} ; {label.role} {label.name}" if label and label.name else line)
    for held in filter(flow.states.__contains__, terms):
        state = flow.states[held]
        enable = flow.enables[state.domain]
        when = "" if enable.detail is True else f" when {names[enable]}"
        lines += [f"initial {names[held]} = {names[state.initial]}"] if state.initial else []
        lines.append(f"next {names[held]} = {names[state.next]}{when}")
    lines += [f"collision-free {names[held]}" for held in flow.collision_free if held in names]
    lines += [f"safe-division {names[term]}" for term in flow.safe_divisions if term in names]
    lines += [f"output {signal.name} = {names[term]}" for signal, term in flow.outputs.items()]
    lines += [f"output ?{signal.name} = {names[term]}" for signal, term in flow.values.items()]
    lines += [f"failure {failure.fault.value} = {names[term]}" for failure, term in flow.failures.items()]
    lines += [f"broken {failure.subject} = {names[term]}" for failure, term in flow.assertions.items()]
    lines += [f"error = {names[flow.error]}"] if flow.error else []
    return "\n".join([f"dataflow {flow.circuit.program.name}", *lines, ""])


def _owner_name(held: Term) -> str:
    named = held.owner if isinstance(held.owner, Cell) else held.owner.label
    return ".".join([*named.place.path, named.name]) if named and named.name else "state"


def _leaf(term: Term) -> str:
    """The text of a term that needs no line of its own; otherwise nothing."""
    if term.op in (Form.PRESENT, Form.PORT):
        return "?" * (term.op is Form.PORT) + term.signal.name
    if term.op is Form.CONSTANT:
        return term.constant.name
    return json.dumps(term.value) if term.op is Form.LITERAL and not term.type.element else ""


def _details(term: Term) -> list[str]:
    if term.op is Form.CALL:
        return [term.callee.name]
    return [] if term.detail is None else [json.dumps(term.detail)]


def _type(type_: Type) -> str:
    if type_.element:
        return f"{_type(type_.element)}[{type_.length}]"
    return f"{type_.low}..{type_.high}" if type_.kind is Kind.SIZED else str(type_)
