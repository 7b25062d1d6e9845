"""Says in the source's terms what the data path has become: for `stats`, and for the warning about large arrays."""

from __future__ import annotations

from typing import NamedTuple

from esterel.diagnostics import Diagnostic
from esterel.ir.circuit.netlist import Origin
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.grc.actions import Cell
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.passes.datapath.context import has_words, is_hardware
from esterel.passes.datapath.costs import Arrivals, delay, is_large, is_wiring, path_ends
from esterel.passes.datapath.liveness import GATES
from esterel.passes.datapath.memories import changes_of, fills_of
from esterel.passes.datapath.memory_reads import arrays_and_reads, registered_reads, tables_and_reads
from esterel.source import Place
from esterel.support.record import replace


class DataPathItem(NamedTuple):
    """A register, an array, an operator, or a stage of the longest path. `place` is empty if the source has none."""

    name: str
    bits: int
    place: str
    remark: str = ""


class DataPathReport(NamedTuple):
    data_registers: list[DataPathItem]
    arrays: list[DataPathItem]
    operators: list[DataPathItem]
    longest_path: list[DataPathItem]

    def lines(self) -> list[str]:
        lines = []
        for title, items in self._asdict().items():
            lines += ["", f"{title.replace('_', ' ')}:"] * bool(items)
            lines += [f"  {name:<32}{bits:>7} bits  {place}  {remark}".rstrip() for name, bits, place, remark in items]
        return lines


class _ArrayForm(NamedTuple):
    what: str
    why: str
    cure: str = ""  # if a block of RAM is not used, and could be


def describe_data_path(flow: Dataflow) -> DataPathReport:
    """It is empty for pure control, and for data that only software can hold."""
    if not is_hardware(flow) or not has_words(flow):
        return DataPathReport([], [], [], [])
    terms = flow.live()
    flow = replace(flow, labels=_inherited_labels(flow, terms))
    stored = [term for term in terms if term in flow.states and isinstance(term.owner, Cell) and not term.type.element]
    operators = [term for term in terms if not is_wiring(term) and term.op not in (*GATES, Form.WRITE)]
    return DataPathReport(
        [_item(flow, held) for held in stored],
        [
            _item(flow, held, f"{form.what}: {form.why}")
            for held, form in (_array_forms(flow) | _table_forms(flow)).items()
        ],
        [_item(flow, term) for term in operators if max(_bits(operand) for operand in term.operands) > 1],
        _longest_path(flow),
    )


def _inherited_labels(flow: Dataflow, terms: list[Term]) -> dict[Term, Origin]:
    """A term that a pass has made is named after what it is for."""
    labels = {term: label for term, label in flow.labels.items() if label.name}
    for held in terms:
        if held in flow.states and isinstance(held.owner, Cell):
            labels.setdefault(flow.states[held].next, Origin("next", held.owner.name, held.owner.place))
    for signal, term in [*flow.outputs.items(), *flow.values.items()]:
        labels.setdefault(term, Origin("signal", signal.name, signal.place))
    for term in reversed(terms):
        for operand in term.operands if term in labels else ():
            labels.setdefault(operand, labels[term])
    return labels


def array_warnings(flow: Dataflow) -> list[Diagnostic]:
    """For each array that is worth a block of RAM and cannot be one."""
    warnings = []
    for held, (what, why, cure) in _array_forms(flow).items():
        if cure and is_large(held) and isinstance(cell := held.owner, Cell):
            message = f"the {_bits(held):,} bits of `{cell.name}` cannot be a block of RAM, and become {what}"
            notes = f"note: {why}", f"help: {cure}"
            warnings.append(Diagnostic("target", message, cell.place, notes=notes, severity="warning"))
    return warnings


def _array_forms(flow: Dataflow) -> dict[Term, _ArrayForm]:
    direct, forms = registered_reads(flow), {}
    for held, reads in arrays_and_reads(flow).items():
        state = flow.states[held]
        ports = len({write.operands[2] for write in changes_of(state.next)[1:] if write.op is Form.WRITE})
        if state.next.op is Form.EACH:
            why = "it is copied or filled as a whole, which no memory can do in one cycle"
            forms[held] = _ArrayForm("flip-flops", why, "copy or fill it one element an instant, in a loop")
        elif fills_of(held, state):
            why = "these flags are all set at once: an array that is filled or checked has one for each element"
            cure = "give the array no initial value, and write one element an instant before reading any"
            forms[held] = _ArrayForm("flip-flops", why, cure)
        elif ports > 1:
            why = f"up to {ports} of its elements are written in one instant"
            forms[held] = _ArrayForm("flip-flops", why, "put a `pause` between the writes")
        elif not direct.keys() >= set(reads):
            why = "an element is used in the instant that gives its index, or shares a `reg` output with other values"
            cure = "read it into a variable of its own, or with `emit next`, and use that an instant later"
            forms[held] = _ArrayForm("flip-flops or distributed RAM", why, cure)
        else:
            apart = ", which never meet" * (held in flow.collision_free)
            forms[held] = _ArrayForm("block RAM", f"{ports} write and {len(reads)} registered read ports{apart}")
    return forms


def _table_forms(flow: Dataflow) -> dict[Term, _ArrayForm]:
    direct, forms = registered_reads(flow), {}
    for table, reads in tables_and_reads(flow).items():
        if direct.keys() >= set(reads):
            forms[table] = _ArrayForm("block RAM", f"it is constant, with {len(reads)} registered read ports")
        else:
            forms[table] = _ArrayForm(
                "logic", "it is constant, and an element is used in the instant that gives its index"
            )
    return forms


def _longest_path(flow: Dataflow) -> list[DataPathItem]:
    """From a register or an input, through what takes time, to a register or an output."""
    arrivals, path = Arrivals(), []
    end = term = max(path_ends(flow, with_pins=False), key=arrivals.__getitem__, default=None)
    while term:
        if not term.operands or not is_wiring(term):
            path.append(_item(flow, term, f"after {arrivals[term]:.1f} levels"))
        ways = [(arrivals[each] + delay(term, each), each.op is not Form.LITERAL) for each in term.operands]
        term = term.operands[ways.index(max(ways))] if ways else None
    targets = [_item(flow, held) for held, state in flow.states.items() if state.next is end]
    ports = [*flow.outputs.items(), *flow.values.items()]
    targets += [DataPathItem(f"output {s.name}", _bits(value), _where(s.place)) for s, value in ports if value is end]
    return [*path[::-1], *targets[:1]]


def _item(flow: Dataflow, term: Term, remark: str = "") -> DataPathItem:
    label = flow.labels.get(term)
    kind = "multiplexer" if term.op is Op.CHOOSE else term.op.value
    name, place = kind + (f" for {label.name}" if label and label.name else ""), label and label.place
    if term.op in (Form.PRESENT, Form.PORT):
        name, place = f"input {term.signal.name}", term.signal.place
    elif term.op is Form.HELD and (named := term.owner if isinstance(term.owner, Cell) else term.owner.label):
        name, place = ".".join([*named.place.path, named.name or "state"]), named.place
    elif term.op is Form.LITERAL and term.type.element:
        name = "table of constants"
    elif term.op is Form.CALL:
        name = term.callee.name
    compares = term.type == BOOLEAN and term.op in (Op.EQ, Op.LT)
    return DataPathItem(name, max(map(_bits, term.operands)) if compares else _bits(term), _where(place), remark)


def _bits(term: Term) -> int:
    return (term.type.element or term.type).width * (term.type.length or 1)


def _where(place: Place | None) -> str:
    return f"{place.source.name}:{place.line}" if place else ""
