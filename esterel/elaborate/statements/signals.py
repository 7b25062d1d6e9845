"""Declarations of signals."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from esterel.elaborate.expressions import operators, typenames
from esterel.elaborate.expressions.operators import number
from esterel.elaborate.expressions.statuses import Operands
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import FUNCTION, SIGNAL, TYPE, Entry, FunctionEntry, Scope, SignalEntry, Wire
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition, Pre, Present, disjunction
from esterel.ir.kernel.data import Apply, Expression, Function, Literal, Read, Role, Signal, Value, Variable
from esterel.ir.operators import SPELLED, Op
from esterel.ir.types import BOOLEAN, MAX_WIDTH, Kind, Type, of_width
from esterel.source import MAX_SIGNAL_ELEMENTS, Place
from esterel.syntax import tree as s

SUM_HEADROOM = 16  # bits, so that 65,536 emissions in an instant add up exactly
_COMBINERS = ("+", "*", "and", "or", "xor", "&", "|", "^")
_QUALIFIERS = ("reg", "temp", "mem")


class SignalDescription(NamedTuple):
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


def describe(scope: Scope, item: s.SignalItem, role: Role) -> SignalDescription:
    dimensions = typenames.sizes(scope, item.dimensions, MAX_SIGNAL_ELEMENTS) if item.dimensions else ()
    channel = item.channel
    if channel is None:
        described = SignalDescription(role, None, dimensions)
    elif channel.type is None or _is_qualifier(scope, channel.type):
        qualifiers = channel.qualifiers | ({channel.type.name.text} if channel.type else set())
        described = SignalDescription(role, None, dimensions, None, qualifiers)
        if channel.initial or channel.combine:
            scope.fail("type", "a pure signal has no value to initialise or combine", channel)
    else:
        type_, carried = typenames.carried(scope, channel.type, dimensions)
        if role is Role.INPUT and "value" in channel.qualifiers and not channel.initial and not channel.combine:
            role = Role.SENSOR
        combine = _combiner(scope, channel.combine, type_) if channel.combine else None
        described = SignalDescription(
            role, type_, carried, combine, channel.qualifiers, bool(carried) and not dimensions
        )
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
    return op is Op.ADD or op in (Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR) and operators.fills_its_bits(type_)


def element_names(name: str, dimensions: tuple[int, ...]) -> list[str]:
    names = [name]
    for size in dimensions:
        names = [f"{outer}[{index}]" for outer in names for index in range(size)]
    return names


def create(scope: Scope, item: s.SignalItem, described: SignalDescription, initial: Expression | None) -> SignalEntry:
    role, type_, dimensions, combine, qualifiers, _ = described
    place = scope.place(item.name)
    if dimensions:
        scope.spend(prod(dimensions) * (1 if initial is None else scope.file.tokens_in(item)), item)
    names = element_names(item.name.text, dimensions)
    created = [Wire(Signal(name, role, type_, place, initial, combine), {}, combine) for name in names]
    for wire in created:
        wire.observed = scope.linkage.every_signal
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
    """Hidden signals are declared beside their own, and their relays run beside the body.

    signal S in p end       signal S, S_next in  p  ||  loop present pre(S_next) then emit S end; pause end  end
    """
    place, operands = scope.place(node), Operands(scope)
    entries = declare_locals(scope, node.signals, operands)
    body = scope.lower_with(SIGNAL, entries, node.body, node)
    own = wires_of(entries)
    declared = [wire.signal for wire in own if wire.is_needed()] + hidden_signals(own)
    body = k.accompanied(place, body, relays(own))
    return operands.before(k.DeclareSignals(place, tuple(declared), body) if declared else body)


# Relays: see `Wire`


def hidden_signals(wires: list[Wire]) -> list[Signal]:
    companions = [signal for wire in wires for signal in (wire.following, wire.total, wire.copy) if signal]
    return companions + [bit for wire in wires for bits in wire.bits.values() for bit in bits.values()]


def relays(wires: list[Wire]) -> list[k.Statement]:
    """What must run in every instant for these signals to follow their hidden ones."""
    found = [_gathering(wire, vector) for wire in wires for vector in wire.bits]
    for wire in filter(Wire.is_needed, wires):
        place = wire.signal.place
        if wire.following:
            found.append(_relay(Pre(wire.following), wire.following, True, wire.total or wire.signal))
        if wire.total:
            found.append(_relay(Present(wire.total, place), wire.total, False, wire.signal))
        if wire.copy and wire.signal.type:
            found.append(k.Emit(place, wire.copy, Value(wire.signal.type, wire.signal, place)))
    return found


def _relay(condition: Condition, source: Signal, previous: bool, target: Signal) -> k.Statement:
    place = target.place
    carried: Expression | None = Value(source.type, source, place, previous) if source.type else None
    if carried and target.type and target.type != source.type:
        carried = Apply(target.type, Op.NARROW, (carried,), place)
    return k.If(place, condition, k.Emit(place, target, carried), k.Nothing(place))


def _gathering(wire: Wire, vector: Signal) -> k.Statement:
    """`present V[0] or V[1] then var v := pre(?V) in present V[0] then v[0] := ?V[0] end; ...; emit V(v) end end`"""
    place, type_, bits = vector.place, vector.type, wire.bits[vector]
    assert type_
    also_emitted_now = vector is wire.following and not wire.registered
    last = wire.default or (Value(type_, wire.signal, place) if also_emitted_now else Value(type_, vector, place, True))
    variable = Variable("bits", type_, place, last, True)
    steps: list[k.Statement] = []
    for position, bit in bits.items():
        updated = operators.with_field(
            Read(type_, variable, place), number(position), Value(BOOLEAN, bit, place), place
        )
        steps.append(k.If(place, Present(bit, place), k.Assign(place, variable, updated), k.Nothing(place)))
    steps.append(k.Emit(place, vector, Read(type_, variable, place)))
    gathered = k.DeclareVariables(place, (variable,), k.sequence(place, steps))
    return k.If(place, disjunction([Present(bit, place) for bit in bits.values()]), gathered, k.Nothing(place))


def delivered(place: Place, body: k.Statement, wires: list[Wire]) -> k.Statement:
    """Lets a program that ends live one more instant if it has just emitted an output for that instant.

    p       p; present O_next then pause end
    """
    due = [Present(wire.following, place) for wire in wires if wire.following and wire.signal.is_output]
    if not due or k.never_ends(body):
        return body
    return k.sequence(place, [body, k.If(place, disjunction(due), k.Pause(place), k.Nothing(place))])
