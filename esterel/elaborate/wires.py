"""Reading and emitting one signal, and what v7's qualifiers add around it.

- `emit next S` emits a hidden `S_next`, and a relay runs `present pre(S_next) then emit S(pre(?S_next)) end` in
  every instant. If S is `reg`, its readers look at `pre(S_next)` themselves: only `pre` and outputs need the relay.
- A sized signal that is combined with `+` is emitted as a wider `S_total`, whose sum a relay checks and passes on.
- `emit ?V[3] <= b` emits a hidden `V[3]`. A relay puts the bits that are present into the last value, and emits V.
- For `pre(?I)` on a `value` input, which is a sensor, a relay copies it to a hidden `I_copy`.
"""

from __future__ import annotations

from esterel.elaborate import build, vectors
from esterel.elaborate.entries import Wire
from esterel.elaborate.numbers import number
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition, Pre, Present, disjunction
from esterel.ir.kernel.data import Apply, Expression, Literal, Read, Role, Signal, Value, Variable
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN
from esterel.source import Place


def _hidden(model: Signal, suffix: str) -> Signal:
    return Signal(f"{model.name}_{suffix}", Role.LOCAL, model.type, model.place, None, model.combine, True)


def following(wire: Wire) -> Signal:
    if wire.following is None:
        wire.following = _hidden(wire.total or wire.signal, "next")
        wire.following.initial = wire.signal.initial if wire.registered else None
    return wire.following


def status(wire: Wire, place: Place) -> Condition:
    return Pre(following(wire)) if wire.registered else Present(wire.signal, place)


def previous_status(wire: Wire, absent: bool) -> Condition:
    wire.observed = True
    return Pre(wire.signal, absent)


def value(wire: Wire, place: Place, previous: bool) -> Expression:
    assert wire.signal.type
    if previous and wire.signal.role is Role.SENSOR:
        wire.copy = wire.copy or _hidden(wire.signal, "copy")
        return Value(wire.signal.type, wire.copy, place, True)
    if wire.registered and not previous and not wire.total:
        return Value(wire.signal.type, following(wire), place, True)
    wire.observed = True
    return Value(wire.signal.type, wire.signal, place, previous)


def emitted(wire: Wire, delayed: bool) -> Signal:
    wire.emitted_now |= not delayed
    return following(wire) if delayed else wire.total or wire.signal


def initialise(wire: Wire, initial: Literal) -> None:
    """For a signal that is declared without an initial value."""
    wire.signal.initial = wire.signal.initial or initial
    if wire.registered and wire.following:
        wire.following.initial = wire.signal.initial


def emitted_bit(wire: Wire, delayed: bool, position: int) -> Signal:
    """Since the other bits are kept, the vector starts with all of them false."""
    vector = emitted(wire, delayed)
    assert vector.type
    initialise(wire, Literal(vector.type, 0))
    bit = Signal(f"{wire.signal.name}[{position}]", Role.LOCAL, BOOLEAN, vector.place, None, None, True)
    return wire.bits.setdefault(vector, {}).setdefault(position, bit)


def hidden_signals(wires: list[Wire]) -> list[Signal]:
    companions = [signal for wire in wires for signal in (wire.following, wire.total, wire.copy) if signal]
    return companions + [bit for wire in wires for bits in wire.bits.values() for bit in bits.values()]


def is_needed(wire: Wire) -> bool:
    return not wire.registered or wire.observed or wire.signal.is_output


def relays(wires: list[Wire]) -> list[k.Statement]:
    """What must run in every instant for these signals to follow their hidden ones."""
    found = [_gathering(wire, vector) for wire in wires for vector in wire.bits]
    for wire in filter(is_needed, wires):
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
        updated = vectors.with_field(Read(type_, variable, place), number(position), Value(BOOLEAN, bit, place), place)
        steps.append(k.If(place, Present(bit, place), k.Assign(place, variable, updated), k.Nothing(place)))
    steps.append(k.Emit(place, vector, Read(type_, variable, place)))
    gathered = k.DeclareVariables(place, (variable,), build.sequence(place, steps))
    return k.If(place, disjunction([Present(bit, place) for bit in bits.values()]), gathered, k.Nothing(place))


def delivered(place: Place, body: k.Statement, wires: list[Wire]) -> k.Statement:
    """Lets a program that ends live one more instant if it has just emitted an output for that instant."""
    due = [Present(wire.following, place) for wire in wires if wire.following and wire.signal.is_output]
    if not due or build.never_ends(body):
        return body
    return build.sequence(place, [body, k.If(place, disjunction(due), k.Pause(place), k.Nothing(place))])
