"""`emit`, in all its spellings, and `assert`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeVar

from esterel.elaborate import arrays, build, pointwise, vectors, wires
from esterel.elaborate.entries import Entry, SignalEntry, VariableEntry, Wire
from esterel.elaborate.numbers import number
from esterel.elaborate.references import bit_range, signal_element
from esterel.elaborate.scope import DATA, SIGNAL, Scope
from esterel.elaborate.statuses import Operands, condition
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import NEVER, Holds
from esterel.ir.kernel.data import Expression, Role
from esterel.ir.types import BOOLEAN, Kind, Type, bits
from esterel.support.record import replace
from esterel.syntax import tree as s

T = TypeVar("T")
_CONNECTIVES = ("and", "or", "xor", "#", "=>", "<=>")
_OTHER_TESTS = ("not", "=", "<>", "<", "<=", ">", ">=")


def emit(scope: Scope, node: s.Emit) -> k.Statement:
    name, selectors = arrays.selectors(node.target)
    assert isinstance(name, s.Name)
    if name.text == "assert" and node.value and name.text not in scope.names[SIGNAL]:  # `assert (c)` reads like `S(c)`
        return assertion(scope, s.Assert(node.start, node.end, None, node.value))
    entry, place = scope.find(SIGNAL, name, SignalEntry), scope.place(node)
    if entry.role is Role.RETURN:
        scope.fail("type", f"`{name.text}` is a return signal: only its task can emit it", name, see=[entry.place])
    if dimensions := entry.dimensions[len(selectors) :]:
        return _emit_array(scope, node, dimensions)
    if node.value and node.equation and not entry.type:
        static_reads = scope.static_reads
        guard = condition(scope, node.value, False)
        if guard is NEVER and scope.static_reads > static_reads:
            return k.Nothing(place)
        return k.If(place, guard, emit(scope, replace(node, value=None)), k.Nothing(place))
    check_value(scope, "signal", name, entry, entry.type, node.value)
    if len(selectors) > len(entry.dimensions) and entry.type and entry.type.kind is Kind.BITS:
        return _emit_bits(scope, node, selectors[-1], entry.type)
    operands = Operands(scope)
    index = operands.take(signal_element(scope, node.target)[2], node.target)
    value = operands.typed(node.value, entry.type) if node.value and entry.type else None
    if not entry.wires:
        return k.Nothing(place)

    def one(wire: Wire) -> k.Statement:
        _check_timing(scope, wire, name)
        return k.Emit(place, wires.emitted(wire, scope.delayed), value)

    return operands.before(_chosen(scope, entry.wires, index, node, one))


def _emit_array(scope: Scope, node: s.Emit, dimensions: tuple[int, ...]) -> k.Statement:
    """`emit ?O <= ?I` is `emit { ?O[0] <= ?I[0], ?O[1] <= ?I[1] }`."""
    scope.spend(prod(dimensions) * scope.file.tokens_in(node.target), node)
    targets = pointwise.indexed(node.target, dimensions)
    values = pointwise.elements(scope, node.value, dimensions) if node.value else [None] * len(targets)
    each = [replace(node, target=target, value=value) for target, value in zip(targets, values, strict=True)]
    return build.parallel(scope.place(node), [emit(scope, element) for element in each])


def _emit_bits(scope: Scope, node: s.Emit, selector: s.Index | s.Slice, vector: Type) -> k.Statement:
    assert node.value
    name, entry, index = signal_element(scope, selector.base)
    if entry.wires[0].combine:
        scope.fail("type", f"`{name.text}` is combined, so it is emitted as a whole", node.target, see=[entry.place])
    place, operands = scope.place(node), Operands(scope)
    low, width = bit_range(scope, vector, selector)
    index, low = operands.take(index, node.target), operands.take(low, node.target)
    value = operands.typed(node.value, bits(width) if width else BOOLEAN)
    if width:
        arrays.duplicate(scope, value, width, node.value)

    def into(wire: Wire) -> k.Statement:
        def one(position: int, bit: Expression = value) -> k.Statement:
            return k.Emit(place, wires.emitted_bit(wire, scope.delayed, position), bit)

        _check_timing(scope, wire, name)
        if not width:
            return _chosen(scope, range(vector.width), low, node, one)
        parts = [one(low.type.low + offset, vectors.bit(value, number(offset), place)) for offset in range(width)]
        return build.sequence(place, parts)

    return operands.before(_chosen(scope, entry.wires, index, node, into))


def _chosen(
    scope: Scope, items: Sequence[T], index: Expression, node: s.Emit, leaf: Callable[[T], k.Statement]
) -> k.Statement:
    place = scope.place(node)
    return arrays.choose(
        scope, items, index, node.target, leaf, lambda test, a, b: k.If(place, Holds(test, place), a, b)
    )


def _check_timing(scope: Scope, wire: Wire, name: s.Name) -> None:
    if wire.registered and not scope.delayed:
        scope.fail("type", f"`{wire.signal.name}` is registered", name, "write `emit next`", see=[wire.signal.place])


def check_value(scope: Scope, noun: str, name: s.Name, entry: Entry, type_: Type | None, value: s.Node | None) -> None:
    if value and not type_:
        scope.fail("type", f"{noun} `{name.text}` is pure: it takes no value", value, see=[entry.place])
    if type_ and not value:
        example = "true" if type_ == BOOLEAN else "..."
        message = f"{noun} `{name.text}` needs a value of `{type_}`"
        scope.fail("type", message, name, f"write `{name.text}({example})`", see=[entry.place])


def emit_next(scope: Scope, node: s.Next) -> k.Statement:
    outer, scope.delayed = scope.delayed, True
    term = scope.lower(node.body, node)
    scope.delayed = outer
    return term


def _as_comparison(scope: Scope, name: s.Name, test: s.Node) -> s.Node | None:
    """`assert x = 1 and A` has been parsed as an assertion named x. If x is no boolean, `1` cannot be its test."""
    entry = scope.names[DATA].get(name.text)
    if not isinstance(entry, VariableEntry) or entry.variable.type == BOOLEAN:
        return None
    spine = []
    while isinstance(test, s.Binary) and test.operator in _CONNECTIVES:
        spine.append(test)
        test = test.left
    if isinstance(test, (s.Unary, s.Binary)) and test.operator in _OTHER_TESTS:
        return None
    test = s.Binary(name.start, test.end, name, "=", test)
    for above in reversed(spine):
        test = replace(above, start=name.start, left=test)
    return test


def assertion(scope: Scope, node: s.Assert) -> k.Statement:
    place, name = scope.place(node), node.name
    if name and (comparison := _as_comparison(scope, name, node.test)):
        return assertion(scope, replace(node, name=None, test=comparison))
    if name and (name.text in scope.names[DATA] or name.text in scope.names[SIGNAL]):
        help = f"to compare it, write `assert ({name.text} = ...)`"
        scope.error("name", f"`{name.text}` is already in use, so it cannot name an assertion", name, help=help)
        return k.Nothing(place)
    return k.Assert(place, name.text if name else f"line_{place.line}", condition(scope, node.test, False))
