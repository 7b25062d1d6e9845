"""Declarations of signals."""

from __future__ import annotations

from itertools import product
from math import prod
from typing import NamedTuple

from esterel.elaborate import build, numbers, shapes, wires
from esterel.elaborate.entries import Entry, FunctionEntry, SignalEntry, Wire
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import FUNCTION, SIGNAL, TYPE, Scope
from esterel.elaborate.statuses import Operands
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Expression, Function, Literal, Role, Signal
from esterel.ir.operators import SPELLED, Op
from esterel.ir.types import MAX_WIDTH, Kind, Type, of_width
from esterel.source import MAX_SIGNAL_ELEMENTS, Place
from esterel.syntax import tree as s

SUM_HEADROOM = 16  # bits, so that 65,536 emissions in an instant add up exactly
_COMBINERS = ("+", "*", "and", "or", "xor", "&", "|", "^")
_QUALIFIERS = ("reg", "temp", "mem")


class Description(NamedTuple):
    """What a declaration says of a signal."""

    role: Role
    type: Type | None = None
    dimensions: tuple[int, ...] = ()
    combine: Op | Function | None = None
    qualifiers: frozenset[str] = frozenset()
    has_one_status: bool = False

    def entry(self, place: Place, wires: list[Wire]) -> SignalEntry:
        has_past = self.role is not Role.SENSOR or "value" in self.qualifiers
        return SignalEntry(place, self.role, self.type, wires, self.dimensions, has_past, self.has_one_status)


def describe(scope: Scope, item: s.SignalItem, role: Role) -> Description:
    dimensions = shapes.sizes(scope, item.dimensions, MAX_SIGNAL_ELEMENTS) if item.dimensions else ()
    channel = item.channel
    if channel is None:
        described = Description(role, None, dimensions)
    elif channel.type is None or _is_qualifier(scope, channel.type):
        qualifiers = channel.qualifiers | ({channel.type.name.text} if channel.type else set())
        described = Description(role, None, dimensions, None, qualifiers)
        if channel.initial or channel.combine:
            scope.fail("type", "a pure signal has no value to initialise or combine", channel)
    else:
        type_, carried = shapes.carried(scope, channel.type, dimensions)
        if role is Role.INPUT and "value" in channel.qualifiers and not channel.initial and not channel.combine:
            role = Role.SENSOR
        combine = _combiner(scope, channel.combine, type_) if channel.combine else None
        described = Description(role, type_, carried, combine, channel.qualifiers, bool(carried) and not dimensions)
    if role is Role.SENSOR and (not channel or not described.type or channel.initial or channel.combine):
        scope.fail("syntax", "a sensor has a type and nothing else", item, f"write `{item.name.text} : integer`")
    return described


def _is_qualifier(scope: Scope, node: s.TypeName) -> bool:
    name = node.name.text
    return name in _QUALIFIERS and name not in scope.names[TYPE] and not node.bound and not node.dimensions


def _combiner(scope: Scope, name: s.Name, type_: Type) -> Op | Function:
    operator = name.text
    if operator not in _COMBINERS or operator in scope.names[FUNCTION]:
        if not operator[0].isalpha() or operator in ("mod", "not"):
            scope.fail(
                "syntax", f"`{operator}` cannot combine values", name, "expected `+`, `*`, `and`, `or` or a function"
            )
        entry = scope.find(FUNCTION, name, FunctionEntry)
        if (entry.parameters, entry.result) != ((type_, type_), type_):
            label = f"expected `{operator}({type_}, {type_}) : {type_}`"
            scope.fail("type", f"`{operator}` cannot combine values of `{type_}`", name, label, see=[entry.place])
        if not isinstance(entry.target, str):
            return entry.target
        operator = entry.target
    op = SPELLED.get((operator, 2, type_.kind))
    if op is None or type_.kind is Kind.SIZED and not _combines_sized(op, type_):
        scope.fail("type", f"`{operator}` cannot combine values of `{type_}`", name)
    return op


def _combines_sized(op: Op, type_: Type) -> bool:
    """Is the result checked, or sure to stay in range?"""
    return op is Op.ADD or op in (Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR) and numbers.fills_its_bits(type_)


def create(scope: Scope, item: s.SignalItem, described: Description, initial: Expression | None) -> SignalEntry:
    role, type_, dimensions, combine, qualifiers, _ = described
    place = scope.place(item.name)
    if dimensions:
        scope.spend(prod(dimensions) * (1 if initial is None else scope.file.tokens_in(item)), item)
    created = []
    for indices in product(*map(range, dimensions)):
        name = item.name.text + "".join([f"[{index}]" for index in indices])
        created.append(Wire(Signal(name, role, type_, place, initial, combine), {}, combine))
    for wire in created:
        wire.observed = scope.linkage.ports is not None
        wire.registered = "reg" in qualifiers and not wire.signal.is_input and role is not Role.SENSOR
        if "temp" in qualifiers and initial:
            if not isinstance(initial, Literal):
                scope.fail("type", "the initial value of a `temp` signal must be known at compile time", item)
            wire.default = initial
        if type_ and type_.kind is Kind.SIZED and combine is Op.ADD:
            _widen_sum(scope, wire, type_, item)
    return described.entry(place, created)


def _widen_sum(scope: Scope, wire: Wire, type_: Type, item: s.SignalItem) -> None:
    signal, wide = wire.signal, of_width(type_.width + SUM_HEADROOM, type_.signed)
    if signal.is_input:
        scope.fail("type", f"an input of `{type_}` cannot be combined with `+`", item, "the sum might not fit")
    if wide.width > MAX_WIDTH:
        scope.fail("limit", f"`+` combines numbers of at most {MAX_WIDTH - SUM_HEADROOM} bits", item)
    wire.total = Signal(f"{signal.name}_total", Role.LOCAL, wide, signal.place, None, Op.ADD, True)
    signal.combine = None


def declare_locals(
    scope: Scope, items: list[s.SignalItem], operands: Operands, space: str = SIGNAL
) -> dict[str, Entry]:
    """Initial values are read in the enclosing scope."""
    entries: dict[str, Entry] = {}
    for item in items:
        entry = Entry(scope.place(item.name))
        try:
            described = describe(scope, item, Role.LOCAL)
            node = item.channel.initial if item.channel else None
            initial = operands.typed(node, described.type) if node and described.type else None
            entry = create(scope, item, described, initial)
        except Abandoned:
            pass
        scope.declare(space, item.name, entry, entries)
    return entries


def wires_of(entries: dict[str, Entry]) -> list[Wire]:
    return [wire for entry in entries.values() if isinstance(entry, SignalEntry) for wire in entry.wires]


def local_signals(scope: Scope, node: s.LocalSignals) -> k.Statement:
    place, operands = scope.place(node), Operands(scope)
    entries = declare_locals(scope, node.signals, operands)
    body = scope.lower_with(SIGNAL, entries, node.body, node)
    own = wires_of(entries)
    declared = [wire.signal for wire in own if wires.is_needed(wire)] + wires.hidden_signals(own)
    body = build.accompanied(place, body, wires.relays(own))
    return operands.before(k.DeclareSignals(place, tuple(declared), body) if declared else body)
