"""Names in expressions, with their indices and fields: variables, constants, signals and traps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from esterel.diagnostics import alternatives, nearest
from esterel.elaborate.expressions import memories, operators
from esterel.elaborate.expressions.arguments import typed
from esterel.elaborate.expressions.arrays import pointwise, slice_length
from esterel.elaborate.expressions.operands import expression, whole
from esterel.elaborate.expressions.operators import literal_value, number
from esterel.elaborate.library import Mistake
from esterel.elaborate.scope import (
    DATA,
    SIGNAL,
    TRAP,
    TRAP_VALUE,
    TYPE,
    ConstantEntry,
    Entry,
    MemoryEntry,
    NotAMemory,
    Scope,
    SignalEntry,
    TrapEntry,
    TypeEntry,
    VariableEntry,
    Wire,
)
from esterel.ir.kernel import data as d
from esterel.ir.kernel.conditions import ALWAYS, Condition, Holds, Present, conjunction, disjunction
from esterel.ir.operators import Op
from esterel.ir.types import BITWISE_KINDS, BOOLEAN, Kind, StructField, Type, bits, sized
from esterel.source import Place
from esterel.syntax import tree as s

Selectors = list[s.Selector]
_FIRST = number(0)


def position(scope: Scope, name: s.Name, dimensions: tuple[int, ...], selectors: Selectors) -> d.Expression:
    """The place in a flattened array that the first selectors pick."""
    if len(selectors) < len(dimensions):
        scope.fail(
            "type", f"`{name.text}` is an array", name, f"pick an element: `{name.text}{'[i]' * len(dimensions)}`"
        )
    flat: d.Expression = _FIRST
    for size, selector in zip(dimensions, selectors, strict=False):
        if isinstance(selector, s.Field):
            scope.fail("type", f"`{name.text}` is an array", selector, "pick an element before its field")
        if isinstance(selector, s.Slice):
            scope.fail("type", "a slice of an array is an array", selector, "pick an element")
        inner = _index(scope, selector.index, size)
        flat = inner if flat is _FIRST else flattened(flat, size, inner, scope.place(selector))
    return flat


def _index(scope: Scope, node: s.Node, size: int) -> d.Expression:
    try:
        return within(whole(scope, node), size, scope.place(node))
    except Mistake as mistake:
        scope.blame(mistake, node)


def bit_range(scope: Scope, type_: Type, selector: s.Index | s.Slice) -> tuple[d.Expression, int | None]:
    """The first element of a vector that a selector picks and, for a slice, how many."""
    if type_.kind not in BITWISE_KINDS:
        scope.fail("type", f"`{type_}` has no elements", selector)
    if isinstance(selector, s.Index):
        return _index(scope, selector.index, type_.width), None
    count = slice_length(scope, selector)
    if count > type_.width:
        scope.fail("type", f"`{type_}` has only {type_.width} bits", selector)
    if not selector.counted and isinstance(whole(scope, selector.low), d.Literal):
        _index(scope, selector.high, type_.width)
    return _index(scope, selector.low, type_.width - count + 1), count


def named_field(scope: Scope, type_: Type, name: s.Name) -> StructField:
    if not type_.fields:
        scope.fail("type", f"`{type_}` has no fields", name)
    _note_part(scope, type_, name, [field.name for field in type_.fields], "field")
    return next(field for field in type_.fields if field.name == name.text)


def _note_part(scope: Scope, type_: Type, name: s.Name, known: list[str], noun: str) -> None:
    if name.text not in known:
        scope.note_choices(scope.place(name), [(part, scope.linkage.part_places[type_, part]) for part in known])
        near = nearest(name.text, known)
        scope.fail("name", f"`{type_}` has no {noun} `{name.text}`", name, f"did you mean `{near}`?" if near else "")
    scope.note_use(name, scope.linkage.part_places[type_, name.text])


def field_step(scope: Scope, type_: Type, selectors: Selectors) -> tuple[StructField, d.Expression, Selectors]:
    """The field that the first selector names, its index if it is an array, and the selectors that are left."""
    first, *rest = selectors
    assert isinstance(first, s.Field)
    field = named_field(scope, type_, first.name)
    return field, position(scope, first.name, field.dimensions, rest), rest[len(field.dimensions) :]


class Span:
    """The bits of a value that its selectors pick, narrowed down as each is translated."""

    def __init__(self) -> None:
        self.low: d.Expression = _FIRST
        self.width = 0

    def enter_bits(self, low: d.Expression, width: int, place: Place) -> None:
        self.low = low if literal_value(self.low) == 0 else operators.exact_result(Op.ADD, place, self.low, low)
        self.width = width

    def enter_field(self, field: StructField, index: d.Expression | None, place: Place) -> None:
        """Without an index, all the elements of the field."""
        each = field.type.storage_width
        low = flattened(index or _FIRST, each, number(field.offset), place)
        self.enter_bits(low, each if index else each * field.length, place)


def _part_of(scope: Scope, value: d.Expression, selectors: Selectors, span: Span | None = None) -> d.Expression:
    span = span or Span()
    if selectors:
        scope.reach(scope.linkage.nesting + len(selectors), selectors[-1])
    while selectors:
        selector, place = selectors[0], scope.place(selectors[0])
        if isinstance(selector, s.Field):
            field, index, selectors = field_step(scope, value.type, selectors)
            span.enter_field(field, index, place)
            value = operators.field_of(value, field, index, place)
        else:
            (low, width), selectors = bit_range(scope, value.type, selector), selectors[1:]
            span.enter_bits(low, width or 1, place)
            value = operators.field(value, low, width, place) if width else operators.bit(value, low, place)
    return value


def _part_of_element(scope: Scope, entry: VariableEntry, element: d.Apply, selectors: Selectors) -> d.Expression:
    """Only the bits that are read need be defined. To check them takes the indices again, which a host forbids."""
    span, index = Span(), element.operands[1]
    value = _part_of(scope, element, selectors, span)
    if operators.calls_host(index) or operators.calls_host(span.low):
        entry.is_read_by_host_index = True
    else:
        operators.duplicate(scope, index, 1, selectors[0])
        operators.duplicate(scope, span.low, 1, selectors[0])
        element.operands += (span.low, number(span.width))
    return value


def with_part(scope: Scope, old: d.Expression, selectors: Selectors, node: s.Node, span: Span) -> d.Expression:
    """The value `old`, with that of `node` in the part that the selectors pick.

    p.a[i] := e     p := with(p.a[i] := e)
    v[i] := b       v := v and not (1 << i) or b << i
    """
    if not selectors:
        return typed(scope, node, old.type)
    selector, place = selectors[0], scope.place(selectors[0])
    if isinstance(selector, s.Field):
        if len(selectors) == 1:
            field = named_field(scope, old.type, selector.name)
            span.enter_field(field, None, place)
            return with_whole_field(scope, old, field, node)
        field, index, rest = field_step(scope, old.type, selectors)
        operators.duplicate(scope, index, 2, selector)
        span.enter_field(field, index, place)
        value = with_part(scope, operators.field_of(old, field, index, place), rest, node, span)
        return operators.with_field(old, field, index, value, place)
    if old.type.kind is not Kind.BITS or len(selectors) > 1:
        help = "only the bits of a vector, such as `bool[8]`, can be assigned" if old.type.is_whole_number else ""
        scope.fail("type", f"`{old.type}` has no elements to assign in this way", selector, help=help)
    low, width = bit_range(scope, old.type, selector)
    operators.duplicate(scope, low, 2, selector)
    span.enter_bits(low, width or 1, place)
    return operators.with_bits(old, low, typed(scope, node, bits(width) if width else BOOLEAN), place)


def with_whole_field(scope: Scope, whole: d.Expression, field: StructField, node: s.Node) -> d.Expression:
    """An array takes its elements one by one."""
    for index, item in enumerate(pointwise(scope, node, field.dimensions) if field.dimensions else [node]):
        whole = operators.with_field(whole, field, number(index), typed(scope, item, field.type), scope.place(item))
    return whole


def enumerations_with(scope: Scope, name: str) -> list[Type]:
    """The visible ones that have a value of this name."""
    types = [entry.declared.element for entry in scope.names[TYPE].values() if isinstance(entry, TypeEntry)]
    return [type_ for type_ in dict.fromkeys(types) if (type_, name) in scope.linkage.part_places and type_.enumerators]


def _enumerator(scope: Scope, root: s.Name, selectors: Selectors, destination: Type | None) -> d.Literal | None:
    """`Phase.Idle`, or `Idle` alone if the type that is wanted has it, or else just one that is visible."""
    is_signal, qualifier = root.text in scope.names[SIGNAL], scope.names[TYPE].get(root.text)
    if (
        not selectors
        and destination
        and destination.enumerators
        and (destination, root.text) in scope.linkage.part_places
    ):
        types, name = [destination], root
    elif not selectors and not is_signal:
        types, name = enumerations_with(scope, root.text), root
        types = types or ([destination] if destination and destination.enumerators else [])
    elif isinstance(qualifier, TypeEntry) and len(selectors) == 1 and isinstance(selectors[0], s.Field):
        scope.note_use(root, qualifier.place)
        types, name = [qualifier.declared.element], selectors[0].name
    else:
        return None
    if len(types) > 1:
        message = f"`{name.text}` is a value of {alternatives([f'`{each}`' for each in types], 'and')}"
        scope.fail("name", message, name, f"write `{types[0]}.{name.text}`")
    if not types:
        return None
    _note_part(scope, types[0], name, [known for known, _ in types[0].enumerators], "value")
    scope.static_reads += 1
    return d.Literal(types[0], dict(types[0].enumerators)[name.text])


def signal_element(scope: Scope, node: s.Node) -> tuple[s.Name, SignalEntry, d.Expression]:
    """A signal as it is tested or emitted: its name, its declaration, and its position if that is an array."""
    name, selectors = scope.selectors(node)
    if not isinstance(name, s.Name):
        scope.fail("syntax", "expected a signal", node)
    entry = scope.find(SIGNAL, name, SignalEntry)
    if entry.role is d.Role.SENSOR:
        scope.fail(
            "type",
            f"`{name.text}` has a value but no status",
            name,
            f"only `?{name.text}` is allowed",
            see=[entry.place],
        )
    if len(selectors) > len(entry.dimensions):
        message = "has fewer dimensions" if entry.dimensions else "is not an array of signals"
        if isinstance(field := selectors[len(entry.dimensions)], s.Field):
            label = f"a field of its value is `?{name.text}.{field.name.text}`" if entry.type else ""
            scope.fail("type", f"`{name.text}` is not a port", node, label, see=[entry.place])
        help = f"a bit is read with `?{name.text}[i]`" if entry.type and entry.type.kind in BITWISE_KINDS else ""
        scope.fail("type", f"`{name.text}` {message}", node, help=help, see=[entry.place])
    return name, entry, position(scope, name, entry.dimensions, selectors)


def _tested_as_a_whole(scope: Scope, node: s.Node) -> list[Wire]:
    """The elements of a signal that carries an array, which is present if one of them is.

    Every test of a status comes this way.
    """
    name, selectors = scope.selectors(node)
    entry = scope.names[SIGNAL].get(name.text) if isinstance(name, s.Name) else None
    if isinstance(entry, MemoryEntry) and isinstance(name, s.Name) and entry.has_one_status and not selectors:
        scope.note_use(name, entry.place)
        return [entry.wire]
    if not isinstance(entry, SignalEntry):
        return []
    assert isinstance(name, s.Name)
    if not entry.has_status:
        label = f"only `?{name.text}` is allowed"
        scope.fail("type", f"`{name.text}` has a value but no status", name, label, see=[entry.place])
    for wire in entry.wires[:1]:
        wire.tested_at = wire.tested_at or scope.place(node)
    if selectors or not entry.has_one_status or entry.role is d.Role.SENSOR:
        return []
    scope.note_use(name, entry.place)
    scope.spend(len(entry.wires), node)
    return entry.wires


def status(scope: Scope, node: s.Node) -> Condition:
    place = scope.place(node)
    if elements := _tested_as_a_whole(scope, node):
        return disjunction([wire.status(place) for wire in elements])
    _, entry, index = signal_element(scope, node)
    if not entry.wires:
        return ALWAYS
    return choose_condition(scope, entry.wires, index, node, lambda wire: wire.status(place))


def _as_data(scope: Scope, condition: Condition, node: s.Node) -> d.Expression:
    place = scope.place(node)
    variable = d.Variable("status", BOOLEAN, place, None, True)
    scope.statuses[variable] = condition
    return d.Read(BOOLEAN, variable, place)


def _note_operands(scope: Scope, name: s.Name, destination: Type | None) -> None:
    """What an editor may offer in the place of this name. An enumeration that is wanted offers its own values."""
    place, parts = scope.place(name), scope.linkage.part_places
    scope.note_choices(place, scope.names_beside(DATA, name.text))
    if not (destination and destination.enumerators):
        scope.note_choices(place, scope.names_beside(SIGNAL, name.text))
        types = [entry.declared.element for entry in scope.names[TYPE].values() if isinstance(entry, TypeEntry)]
        values = ((value, parts[type_, value]) for type_ in types for value, _ in type_.enumerators)
        scope.note_choices(place, values if "." not in name.text else ())


def reference(scope: Scope, node: s.Node, statuses_first: bool, destination: Type | None) -> d.Expression:
    root, selectors = scope.selectors(node)
    if isinstance(root, s.ValueOf):
        return _signal_value(scope, root.name, selectors, node, False)
    if not isinstance(root, s.Name):
        return _part_of(scope, expression(scope, root), selectors)
    is_signal, is_data = root.text in scope.names[SIGNAL], root.text in scope.names[DATA]
    if scope.linkage.findings and not is_signal and not is_data:
        _note_operands(scope, root, destination)
    if scope.linkage.named_types and not is_data and (named := _enumerator(scope, root, selectors, destination)):
        return named
    if is_signal and (statuses_first or not is_data) or statuses_first and not is_data:
        return _as_data(scope, status(scope, node), node)
    entry = scope.find(DATA, root, Entry)
    if isinstance(entry, ConstantEntry):
        scope.static_reads += entry.fixed is None or scope.has_sizes
        index = position(scope, root, entry.dimensions, selectors)
        value = choose_value(scope, entry.values, index, node, lambda value: value)
        return _part_of(scope, value, selectors[len(entry.dimensions) :])
    assert isinstance(entry, VariableEntry)
    variable, (element, dimensions), place = entry.variable, entry.declared, scope.place(root)
    value, known = d.Read(variable.type, variable, place), None
    if dimensions:
        index = position(scope, root, dimensions, selectors)
        value, known = d.Apply(element, Op.INDEX, (value, index), scope.place(node)), literal_value(index)
    scope.linkage.sharing.read(variable, place, known)
    if isinstance(value, d.Apply) and len(selectors) > len(dimensions) and element.kind in (Kind.BITS, Kind.STRUCT):
        return _part_of_element(scope, entry, value, selectors[len(dimensions) :])
    return _part_of(scope, value, selectors[len(dimensions) :])


def _signal_value(scope: Scope, name: s.Name, selectors: Selectors, node: s.Node, previous: bool) -> d.Expression:
    if isinstance(stored := scope.names[SIGNAL].get(name.text), MemoryEntry):
        index = memory_index(scope, name, stored, selectors)
        value = memories.read(scope, stored.wire, index, node, previous)
        return _part_of(scope, value, selectors[len(stored.memory.dimensions) :])
    entry, place = scope.find(SIGNAL, name, SignalEntry), scope.place(node)
    if entry.type is None:
        scope.fail("type", f"`{name.text}` is a pure signal: it has no value", node, see=[entry.place])
    if previous and not entry.has_past:
        scope.fail("type", f"`{name.text}` is a sensor: it has no previous value", node, see=[entry.place])

    def read(wire: Wire) -> d.Expression:
        value, default = wire.value(place, previous), entry.default or wire.default
        if default is None:
            return value
        present = wire.previous_status(False) if previous else wire.status(place)
        return d.Apply(value.type, Op.CHOOSE, (_as_data(scope, present, node), value, default), place)

    value = choose_value(scope, entry.wires, position(scope, name, entry.dimensions, selectors), node, read)
    return _part_of(scope, value, selectors[len(entry.dimensions) :])


def memory_index(scope: Scope, name: s.Name, entry: MemoryEntry, selectors: Selectors) -> d.Expression:
    if len(selectors) < len(entry.memory.dimensions):
        raise NotAMemory(entry.memory.origin)
    scope.note_use(name, entry.place)
    return position(scope, name, entry.memory.dimensions, selectors)


def trap_value(scope: Scope, node: s.TrapValue) -> d.Expression:
    name = node.name
    if name.text not in scope.names[TRAP_VALUE]:
        label = f"`??{name.text}` is known only in a handler of `{name.text}`"
        if name.text in scope.names[TRAP]:
            scope.fail("name", f"the value of trap `{name.text}` cannot be read here", node, label)
        scope.unknown(TRAP_VALUE, name, label=label)
    entry = scope.find(TRAP_VALUE, name, TrapEntry)
    if not entry.signal or not entry.signal.type:
        scope.fail("type", f"trap `{name.text}` has no value", node, see=[entry.place])
    return d.Value(entry.signal.type, entry.signal, scope.place(node))


def following(scope: Scope, node: s.Node) -> d.Expression:
    """`next(S)` and `next(?S)`: what `emit next S` has given in this instant."""
    (root, selectors), place = scope.selectors(node), scope.place(node)
    if not isinstance(root, s.ValueOf):
        _, entry, index = signal_element(scope, node)
        if not entry.wires:
            scope.fail("type", "`next` does not apply to `tick`", node)
        emitted = choose_condition(scope, entry.wires, index, node, lambda wire: Present(wire.next_signal(), place))
        return _as_data(scope, emitted, node)
    entry = scope.find(SIGNAL, root.name, SignalEntry)
    if not (type_ := entry.type) or entry.role is d.Role.SENSOR:
        scope.fail("type", f"`{root.name.text}` has no next value", node, see=[entry.place])

    def read(wire: Wire) -> d.Expression:
        signal = wire.next_signal()
        return operators.narrowed(d.Value(signal.type or type_, signal, place), type_, place)  # a sum is wider

    value = choose_value(scope, entry.wires, position(scope, root.name, entry.dimensions, selectors), node, read)
    return _part_of(scope, value, selectors[len(entry.dimensions) :])


def pre(scope: Scope, node: s.Pre) -> d.Expression:
    root, selectors = scope.selectors(node.operand)
    if isinstance(root, s.ValueOf):
        return _signal_value(scope, root.name, selectors, node, True)
    return _as_data(scope, _previous(scope, node.operand, False, scope.linkage.nesting), node)


def _previous(scope: Scope, node: s.Node, negated: bool, depth: int) -> Condition:
    """Pushes `not` down to the signals, each of which has its own first instant."""
    scope.reach(depth, node)
    if isinstance(node, s.Bracketed) or isinstance(node, s.Unary) and node.operator == "not":
        return _previous(scope, node.operand, negated != isinstance(node, s.Unary), depth + 1)
    if isinstance(node, s.Binary) and node.operator in ("and", "or"):
        join = conjunction if (node.operator == "and") != negated else disjunction
        return join([_previous(scope, node.left, negated, depth + 1), _previous(scope, node.right, negated, depth + 1)])
    if not isinstance(node, (s.Name, s.Index, s.Field)):
        message = "`pre` cannot be nested" if isinstance(node, s.Pre) else "`pre` applies to statuses, or to one `?S`"
        scope.fail("type", message, node)
    if elements := _tested_as_a_whole(scope, node):
        return (conjunction if negated else disjunction)([wire.previous_status(negated) for wire in elements])
    _, entry, index = signal_element(scope, node)
    if not entry.wires:
        scope.fail("type", "`pre` does not apply to `tick`", node)
    return choose_condition(scope, entry.wires, index, node, lambda wire: wire.previous_status(negated))


# Computed indices. The elements of an array of signals or constants are separate objects, so tests choose among them

T = TypeVar("T")
R = TypeVar("R")


def within(index: d.Expression, size: int, place: Place) -> d.Expression:
    known = literal_value(index)
    if known is None:
        return operators.narrowed(index, sized(0, size - 1), place)
    if not 0 <= known < size:
        raise Mistake(f"index {known} is out of range: the indices are 0 to {size - 1}")
    return number(known)


def flattened(outer: d.Expression, size: int, inner: d.Expression, place: Place) -> d.Expression:
    return operators.exact_result(Op.ADD, place, operators.exact_result(Op.MUL, place, outer, number(size)), inner)


def choose(
    scope: Scope,
    items: Sequence[T],
    index: d.Expression,
    node: s.Node,
    leaf: Callable[[T], R],
    fork: Callable[[d.Expression, R, R], R],
) -> R:
    """A balanced tree of tests on the index."""
    if isinstance(index, d.Literal):
        return leaf(items[int(index.value)])
    place, first, last = scope.place(node), index.type.low, index.type.high
    operators.duplicate(scope, index, last - first + 1, node)

    def among(low: int, high: int) -> R:
        if low == high:
            return leaf(items[low])
        middle = (low + high) // 2
        return fork(_compared(Op.LE, index, middle, place), among(low, middle), among(middle + 1, high))

    if first == last:  # the index must still be checked
        return fork(_compared(Op.EQ, index, first, place), leaf(items[first]), leaf(items[first]))
    return among(first, last)


def choose_value(
    scope: Scope, items: Sequence[T], index: d.Expression, node: s.Node, leaf: Callable[[T], d.Expression]
) -> d.Expression:
    place = scope.place(node)
    return choose(scope, items, index, node, leaf, lambda test, a, b: d.Apply(a.type, Op.CHOOSE, (test, a, b), place))


def choose_condition(
    scope: Scope, items: Sequence[T], index: d.Expression, node: s.Node, leaf: Callable[[T], Condition]
) -> Condition:
    """T[i]        i = 0 and T[0] or i = 1 and T[1]"""
    if isinstance(index, d.Literal):
        return leaf(items[int(index.value)])
    place, positions = scope.place(node), range(index.type.low, index.type.high + 1)
    operators.duplicate(scope, index, len(positions), node)
    return disjunction(
        conjunction([Holds(_compared(Op.EQ, index, position, place), place), leaf(items[position])])
        for position in positions
    )


def _compared(op: Op, index: d.Expression, position: int, place: Place) -> d.Expression:
    return d.Apply(BOOLEAN, op, (index, number(position)), place)
