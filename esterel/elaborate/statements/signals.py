"""Declarations of signals."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import cycle
from math import prod
from typing import NamedTuple

from esterel.elaborate.expressions import memories, operators, typenames
from esterel.elaborate.expressions.arrays import is_structure, table_items
from esterel.elaborate.expressions.operands import expression
from esterel.elaborate.expressions.operators import number
from esterel.elaborate.expressions.statuses import Operands
from esterel.elaborate.library import Mistake
from esterel.elaborate.scope import (
    FUNCTION,
    SIGNAL,
    TYPE,
    Entry,
    FunctionEntry,
    Memory,
    MemoryEntry,
    Part,
    Scope,
    SignalEntry,
    Wire,
)
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition, Pre, Present, disjunction
from esterel.ir.kernel.data import Apply, Expression, Function, Literal, Read, Role, Signal, Value, Variable
from esterel.ir.operators import SPELLED, Op
from esterel.ir.types import BOOLEAN, KINDS, MAX_WIDTH, Kind, Type, of_width
from esterel.ir.values import first_value
from esterel.source import MAX_SIGNAL_ELEMENTS, Place
from esterel.syntax import tree as s

SUM_HEADROOM = 16  # bits, so that 65,536 emissions in an instant add up exactly
_COMBINERS = ("+", "*", "and", "or", "xor", "&", "|", "^")
InitialValue = Callable[[s.Node, Type], Expression]
_QUALIFIERS = ("reg", "temp", "mem", "clock")


class SignalDescription(NamedTuple):
    """What a declaration says of a signal."""

    role: Role
    type: Type | None = None
    dimensions: tuple[int, ...] = ()
    combine: Op | Function | None = None
    qualifiers: frozenset[str] = frozenset()
    has_one_status: bool = False


class DeclaredSignal(NamedTuple):
    """A signal or an array of them, ready to be made or bound."""

    name: str  # such as `P.S`
    place: Place
    elements: list[str]  # such as `P[0].S`
    described: SignalDescription
    initial: tuple[Expression, ...]  # none, one for all the elements, or one for each

    def entry(self, wires: list[Wire]) -> SignalEntry:
        role, type_, dimensions, _, _, has_one_status = self.described
        return SignalEntry(self.place, role, type_, wires, dimensions, role is not Role.SENSOR, has_one_status)


def declared_signal(scope: Scope, item: s.SignalItem, role: Role, initial_of: InitialValue) -> DeclaredSignal:
    described, node = _describe(scope, item, role), item.channel and item.channel.initial
    initial = _initial_values(scope, node, described.type, described.dimensions, initial_of)
    if described.dimensions:
        scope.spend(prod(described.dimensions) * (scope.file.tokens_in(item) if len(initial) == 1 else 1), item)
    names = element_names(item.name.text, described.dimensions)
    return DeclaredSignal(item.name.text, scope.place(item.name), names, described, initial)


def _initial_values(
    scope: Scope, node: s.Node | None, type_: Type | None, dimensions: tuple[int, ...], initial_of: InitialValue
) -> tuple[Expression, ...]:
    if not node or not type_:
        return ()
    is_list = dimensions and isinstance(node, s.Table) and not is_structure(node)
    if is_list and isinstance(node, s.Table) and type_.kind is Kind.BITS and not isinstance(node.items[0], s.Table):
        first = expression(scope, node.items[0]).type  # a narrower one begins a concatenation
        is_list = first == type_ or first.is_whole_number
    return tuple(initial_of(item, type_) for item in (table_items(scope, node, dimensions) if is_list else [node]))


def _describe(scope: Scope, item: s.SignalItem, role: Role) -> SignalDescription:
    dimensions = typenames.sizes(scope, item.dimensions, MAX_SIGNAL_ELEMENTS) if item.dimensions else ()
    channel = item.channel
    if channel is None:
        described = SignalDescription(role, None, dimensions)
    elif channel.type and channel.type.name.text == "reg1" and "reg1" not in scope.names[TYPE]:
        scope.fail("syntax", "the `reg1` of Esterel v7 is not supported", channel.type)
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
        has_one_status = bool(carried) and not dimensions
        described = SignalDescription(role, type_, carried, combine, channel.qualifiers, has_one_status)
    if role is Role.SENSOR and (not channel or not described.type or channel.initial or channel.combine):
        scope.fail("syntax", "a sensor has a type and nothing else", item, f"write `{item.name.text} : integer`")
    may_be_clock = scope.unit.keyword == "interface" or role is Role.INPUT and scope.unit.multiclock
    if "clock" in described.qualifiers and not may_be_clock:
        scope.fail("type", "only an input of a `multiclock` unit can be a clock", item)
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


def create(scope: Scope, declared: DeclaredSignal) -> SignalEntry:
    role, type_ = declared.described[:2]
    entry = declared.entry([Wire(Signal(name, role, type_, declared.place), {}) for name in declared.elements])
    if scope.linkage.findings and scope.linkage.expands:
        scope.linkage.findings.wires += entry.wires
    return qualified(scope, entry, declared.described.qualifiers, declared.described.combine, declared.initial)


def qualified(
    scope: Scope,
    entry: SignalEntry,
    qualifiers: frozenset[str],
    combine: Op | Function | None,
    initials: tuple[Expression, ...],
) -> SignalEntry:
    """Adds what a declaration or a `refine` says beside the type.

    A formal is mostly what its actual is. v5 ignores its initial value, but a module of v7 counts on its `init`.
    """
    qualifiers = entry.qualifiers = entry.qualifiers | qualifiers
    entry.has_past |= "value" in qualifiers
    entry.has_status = not ("value" in qualifiers and entry.role is Role.OUTPUT and entry.type)
    for wire, initial in zip(entry.wires, cycle(initials or (None,)), strict=False):
        wire.observed |= scope.linkage.every_signal
        wire.signal.clock = "clock" in qualifiers
        if not wire.actual:
            _qualify_own(scope, entry, wire, combine, initial)
            continue
        wire.reg_formal = "reg" in qualifiers
        if isinstance(initial, Literal) and "temp" in qualifiers:
            if any(not isinstance(each, Literal) or each.value != initial.value for each in initials):
                raise Mistake("the elements of a `temp` formal have one initial value")
            entry.default = initial
        elif isinstance(initial, Literal) and "init" in qualifiers and entry.role is Role.OUTPUT:
            wire.signal.initial = initial
    return entry


def _qualify_own(
    scope: Scope, entry: SignalEntry, wire: Wire, combine: Op | Function | None, initial: Expression | None
) -> None:
    signal = wire.signal
    signal.initial = initial or signal.initial
    wire.registered = "reg" in entry.qualifiers and not signal.is_input and entry.role is not Role.SENSOR
    if "temp" in entry.qualifiers and signal.initial:
        if not isinstance(signal.initial, Literal):
            raise Mistake("the initial value of a `temp` signal must be known at compile time")
        wire.default = signal.initial
    if combine:
        wire.combine = signal.combine = combine
        if signal.type and signal.type.kind is Kind.SIZED and combine is Op.ADD:
            _widen_sum(wire, signal.type)
    if not entry.has_status and not wire.port:
        wire.port = Signal(signal.name, Role.OUTPUT, signal.type, signal.place, held=True)
        signal.role, signal.hidden = Role.LOCAL, True


def refine(scope: Scope, node: s.Refinement, initial_of: InitialValue) -> None:
    name, selectors = scope.selectors(node.target)
    assert isinstance(name, s.Name)
    entry, channel = scope.find(SIGNAL, name, SignalEntry), node.channel
    if selectors or not entry.wires:
        scope.fail("type", "`refine` applies to a whole signal", node.target)
    if any(wire.tested_at or wire.following or wire.copy for wire in entry.wires):
        scope.fail("type", f"`{name.text}` is refined after an assertion has used it", node.target)
    if not entry.type and (channel.initial or channel.combine):
        scope.fail("type", "a pure signal has no value to initialise or combine", channel)
    initial = _initial_values(scope, channel.initial, entry.type, entry.dimensions, initial_of)
    combine = _combiner(scope, channel.combine, entry.type) if channel.combine and entry.type else None
    if combine and any(wire.combine not in (combine, None if not wire.actual else combine) for wire in entry.wires):
        scope.fail("type", f"`{name.text}` is not combined in this way where it is declared", node, see=[entry.place])
    if entry.role is Role.SENSOR and (initial or combine):  # as in a declaration, a `value` input then has a status
        if "value" not in entry.qualifiers:
            scope.fail("type", "a sensor has a type and nothing else", node)
        for wire in entry.wires:
            if not wire.actual:
                entry.role = wire.signal.role = Role.INPUT
    qualified(scope, entry, channel.qualifiers, combine, initial)


def _widen_sum(wire: Wire, type_: Type) -> None:
    signal, wide = wire.signal, of_width(type_.width + SUM_HEADROOM, type_.signed)
    if signal.is_input:
        raise Mistake(f"an input of `{type_}` cannot be combined with `+`", "the sum might not fit")
    if wide.width > MAX_WIDTH:
        raise Mistake(f"`+` combines numbers of at most {MAX_WIDTH - SUM_HEADROOM} bits", "", "limit")
    wire.total = Signal(f"{signal.name}_total", Role.LOCAL, wide, signal.place, None, Op.ADD, True)
    signal.combine = None


def declare_local(scope: Scope, item: s.SignalItem, operands: Operands, space: str, entries: dict[str, Entry]) -> None:
    """Its initial value is read in the enclosing scope."""
    entry = Entry(scope.place(item.name))
    with scope.blaming(item):
        declared = declared_signal(scope, item, Role.LOCAL, operands.typed)
        entry = space == SIGNAL and _memory(scope, declared) or create(scope, declared)
    scope.declare(space, item.name, entry, entries)


def _memory(scope: Scope, declared: DeclaredSignal) -> MemoryEntry | None:
    _, type_, dimensions, combine, qualifiers, has_one_status = declared.described
    linkage, origin = scope.linkage, (declared.place.source, declared.place.start)
    initial, *others = declared.initial or (None,)
    is_plain = not combine and "temp" not in qualifiers and isinstance(initial, Literal | None) and not others
    if not (type_ and is_plain and linkage.expands and prod(dimensions) >= memories.MIN_ELEMENTS):
        return None
    if not linkage.memories.setdefault(origin, True):
        return None
    if not linkage.serves_memories:
        linkage.serves_memories = True
        linkage.lowerings = {kind: memories.serving(lowering) for kind, lowering in linkage.lowerings.items()}
    memory = Memory(declared.name, origin, type_, dimensions, initial, [])
    status = Signal(declared.name, Role.LOCAL, None, declared.place)
    wire = Wire(status, {}, registered="reg" in qualifiers, memory=memory, observed=linkage.every_signal)
    return MemoryEntry(declared.place, wire, memory, has_one_status)


def wires_of(entries: dict[str, Entry]) -> list[Wire]:
    wires = [wire for entry in entries.values() if isinstance(entry, SignalEntry) for wire in entry.wires]
    return wires + [entry.wire for entry in entries.values() if isinstance(entry, MemoryEntry)]


def declaring(place: Place, wires: list[Wire], body: k.Statement, checks: Iterable[k.Statement] = ()) -> k.Statement:
    """Hidden signals are declared beside their own, and their relays run beside the body.

    signal S in p end       signal S, S_next in  p  ||  loop present pre(S_next) then emit S end; pause end  end
    """
    declared = [wire.signal for wire in wires if wire.is_needed()] + hidden_signals(wires)
    body = k.accompanied(place, body, [*checks, *relays(wires)])
    return k.DeclareSignals(place, tuple(declared), body) if declared else body


# Relays: see `Wire`


def hidden_signals(wires: list[Wire]) -> list[Signal]:
    companions = [signal for wire in wires for signal in (wire.following, wire.total, wire.copy) if signal]
    companions += [wire.signal for wire in wires if wire.port and wire.is_needed()]
    return companions + [bit for wire in wires for bits in wire.bits.values() for bit in bits.values()]


def relays(wires: list[Wire]) -> list[k.Statement]:
    """What must run in every instant for these signals to follow their hidden ones."""
    holding = [_holding(wire, wire.port) for wire in wires if wire.port]
    found = [_gathering(wire, vector) for wire in wires for vector in wire.bits]
    for wire in filter(Wire.is_needed, wires):
        place = wire.signal.place
        if wire.following:
            found.append(_relay(Pre(wire.following), wire.following, True, wire.total or wire.signal))
        if wire.total:
            found.append(_relay(Present(wire.total, place), wire.total, False, wire.signal))
        if wire.copy and wire.signal.type:
            found.append(k.Emit(place, wire.copy, Value(wire.signal.type, wire.signal, place)))
    return found + holding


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
        updated = _with_part(Read(type_, variable, place), position, Value(bit.type or BOOLEAN, bit, place), place)
        steps.append(k.If(place, Present(bit, place), k.Assign(place, variable, updated), k.Nothing(place)))
    steps.append(k.Emit(place, vector, Read(type_, variable, place)))
    gathered = k.DeclareVariables(place, (variable,), k.sequence(place, steps))
    return k.If(place, disjunction([Present(bit, place) for bit in bits.values()]), gathered, k.Nothing(place))


def _with_part(whole: Expression, part: Part, value: Expression, place: Place) -> Expression:
    if isinstance(part, int):
        return operators.with_bits(whole, number(part), value, place)
    (field, index), inner = part[0], part[1:]
    if inner:
        value = _with_part(operators.field_of(whole, field, number(index), place), inner, value, place)
    return operators.with_field(whole, field, number(index), value, place)


def _holding(wire: Wire, port: Signal) -> k.Statement:
    """A `value` output shows its value in every instant, and zero before the first emission."""
    assert port.type
    if python := KINDS[port.type.kind].python:
        wire.initialise(Literal(port.type, first_value(port.type) if port.type.is_whole else python()))
    emission = k.Emit(port.place, port, wire.value(port.place, False))
    if not wire.default:
        return emission
    return k.If(port.place, wire.status(port.place), emission, k.Emit(port.place, port, wire.default))


def delivered(place: Place, body: k.Statement, wires: list[Wire]) -> k.Statement:
    """Lets a program that ends live one more instant if it has just emitted an output for that instant.

    p       p; present O_next then pause end
    """
    if any(wire.port for wire in wires):  # it goes on showing its `value` outputs
        return k.then_halt(place, body)
    due = [Present(wire.following, place) for wire in wires if wire.following and wire.signal.is_output]
    if not due or k.never_ends(body):
        return body
    return k.sequence(place, [body, k.If(place, disjunction(due), k.Pause(place), k.Nothing(place))])
