"""Names in expressions, with their indices: variables, constants, signals and traps."""

from __future__ import annotations

from esterel.elaborate import arrays, vectors, wires
from esterel.elaborate.entries import ConstantEntry, Entry, SignalEntry, TrapEntry, VariableEntry, Wire
from esterel.elaborate.expressions import expression, static, whole
from esterel.elaborate.library import Mistake
from esterel.elaborate.numbers import literal_value, number
from esterel.elaborate.scope import DATA, SIGNAL, TRAP, TRAP_VALUE, Scope
from esterel.ir.kernel.conditions import ALWAYS, Condition, conjunction, disjunction
from esterel.ir.kernel.data import Apply, Expression, Read, Role, Value, Variable
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Type
from esterel.source import MAX_NESTING
from esterel.syntax import tree as s

Selectors = list[s.Index | s.Slice]
_FIRST = number(0)


def position(scope: Scope, name: s.Name, dimensions: tuple[int, ...], selectors: Selectors) -> Expression:
    """The place in a flattened array that the first selectors pick."""
    if len(selectors) < len(dimensions):
        scope.fail(
            "type", f"`{name.text}` is an array", name, f"pick an element: `{name.text}{'[i]' * len(dimensions)}`"
        )
    flat: Expression = _FIRST
    for size, selector in zip(dimensions, selectors, strict=False):
        if isinstance(selector, s.Slice):
            scope.fail("type", "only a bit vector can be sliced", selector)
        inner = _index(scope, selector.index, size)
        flat = inner if flat is _FIRST else arrays.flattened(flat, size, inner, scope.place(selector))
    return flat


def _index(scope: Scope, node: s.Node, size: int) -> Expression:
    try:
        return arrays.within(whole(scope, node), size, scope.place(node))
    except Mistake as mistake:
        scope.blame(mistake, node)


def bit_range(scope: Scope, type_: Type, selector: s.Index | s.Slice) -> tuple[Expression, int | None]:
    """The first element of a vector that a selector picks and, for a slice, how many."""
    if not type_.is_whole:
        scope.fail("type", f"`{type_}` has no elements", selector)
    if isinstance(selector, s.Index):
        return _index(scope, selector.index, type_.width), None
    low, high = static(scope, selector.low), static(scope, selector.high)
    if low > high:
        scope.fail("type", "a slice goes from its low index to its high one", selector, f"write `[{high}..{low}]`")
    _index(scope, selector.high, type_.width)
    return number(low), high - low + 1


def _bits_of(scope: Scope, value: Expression, selectors: Selectors) -> Expression:
    for depth, selector in enumerate(selectors, scope.linkage.nesting):
        if depth > MAX_NESTING:
            raise scope.too_deep(selector)
        low, width = bit_range(scope, value.type, selector)
        place = scope.place(selector)
        value = vectors.field(value, low, width, place) if width else vectors.bit(value, low, place)
    return value


def signal_element(scope: Scope, node: s.Node) -> tuple[s.Name, SignalEntry, Expression]:
    """A signal as it is tested or emitted: its name, its declaration, and its position if that is an array."""
    name, selectors = arrays.selectors(node)
    if not isinstance(name, s.Name):
        scope.fail("syntax", "expected a signal", node)
    entry = scope.find(SIGNAL, name, SignalEntry)
    if entry.role is Role.SENSOR:
        scope.fail(
            "type",
            f"`{name.text}` has a value but no status",
            name,
            f"only `?{name.text}` is allowed",
            see=[entry.place],
        )
    if len(selectors) > len(entry.dimensions):
        message = "has fewer dimensions" if entry.dimensions else "is not an array of signals"
        help = f"a bit is read with `?{name.text}[i]`" if entry.type and entry.type.is_whole else ""
        scope.fail("type", f"`{name.text}` {message}", node, help=help, see=[entry.place])
    return name, entry, position(scope, name, entry.dimensions, selectors)


def _tested_as_a_whole(scope: Scope, node: s.Node) -> list[Wire]:
    """The elements of a signal that carries an array, which is present if one of them is."""
    entry = scope.names[SIGNAL].get(node.text) if isinstance(node, s.Name) else None
    if not isinstance(entry, SignalEntry) or not entry.has_one_status or entry.role is Role.SENSOR:
        return []
    assert isinstance(node, s.Name)
    scope.note_use(node, entry.place)
    scope.spend(len(entry.wires), node)
    return entry.wires


def status(scope: Scope, node: s.Node) -> Condition:
    place = scope.place(node)
    if elements := _tested_as_a_whole(scope, node):
        return disjunction([wires.status(wire, place) for wire in elements])
    _, entry, index = signal_element(scope, node)
    if not entry.wires:
        return ALWAYS
    return arrays.choose_condition(scope, entry.wires, index, node, lambda wire: wires.status(wire, place))


def _as_data(scope: Scope, condition: Condition, node: s.Node) -> Expression:
    place = scope.place(node)
    variable = Variable("status", BOOLEAN, place, None, True)
    scope.statuses[variable] = condition
    return Read(BOOLEAN, variable, place)


def reference(scope: Scope, node: s.Node, statuses_first: bool) -> Expression:
    root, selectors = arrays.selectors(node)
    if isinstance(root, s.ValueOf):
        return _signal_value(scope, root.name, selectors, node, False)
    if not isinstance(root, s.Name):
        return _bits_of(scope, expression(scope, root), selectors)
    is_signal, is_data = root.text in scope.names[SIGNAL], root.text in scope.names[DATA]
    if is_signal and (statuses_first or not is_data) or statuses_first and not is_data:
        return _as_data(scope, status(scope, node), node)
    entry = scope.find(DATA, root, Entry)
    if isinstance(entry, ConstantEntry):
        scope.static_reads += entry.fixed is None or scope.has_sizes
        index = position(scope, root, entry.dimensions, selectors)
        value = arrays.choose_value(scope, entry.values, index, node, lambda value: value)
        return _bits_of(scope, value, selectors[len(entry.dimensions) :])
    assert isinstance(entry, VariableEntry)
    variable, (element, dimensions), place = entry.variable, entry.shape, scope.place(root)
    value, known = Read(variable.type, variable, place), None
    if dimensions:
        index = position(scope, root, dimensions, selectors)
        value, known = Apply(element, Op.INDEX, (value, index), scope.place(node)), literal_value(index)
    scope.linkage.sharing.read(variable, place, known)
    return _bits_of(scope, value, selectors[len(dimensions) :])


def _signal_value(scope: Scope, name: s.Name, selectors: Selectors, node: s.Node, previous: bool) -> Expression:
    entry, place = scope.find(SIGNAL, name, SignalEntry), scope.place(node)
    if entry.type is None:
        scope.fail("type", f"`{name.text}` is a pure signal: it has no value", node, see=[entry.place])
    if previous and not entry.has_past:
        scope.fail("type", f"`{name.text}` is a sensor: it has no previous value", node, see=[entry.place])

    def read(wire: Wire) -> Expression:
        value, default = wires.value(wire, place, previous), entry.default or wire.default
        if default is None:
            return value
        present = wires.previous_status(wire, False) if previous else wires.status(wire, place)
        return Apply(value.type, Op.CHOOSE, (_as_data(scope, present, node), value, default), place)

    value = arrays.choose_value(scope, entry.wires, position(scope, name, entry.dimensions, selectors), node, read)
    return _bits_of(scope, value, selectors[len(entry.dimensions) :])


def trap_value(scope: Scope, node: s.TrapValue) -> Expression:
    name = node.name
    if name.text not in scope.names[TRAP_VALUE]:
        label = f"`??{name.text}` is known only in a handler of `{name.text}`"
        if name.text in scope.names[TRAP]:
            scope.fail("name", f"the value of trap `{name.text}` cannot be read here", node, label)
        scope.unknown(TRAP_VALUE, name, label=label)
    entry = scope.find(TRAP_VALUE, name, TrapEntry)
    if not entry.signal or not entry.signal.type:
        scope.fail("type", f"trap `{name.text}` has no value", node, see=[entry.place])
    return Value(entry.signal.type, entry.signal, scope.place(node))


def pre(scope: Scope, node: s.Pre) -> Expression:
    root, selectors = arrays.selectors(node.operand)
    if isinstance(root, s.ValueOf):
        return _signal_value(scope, root.name, selectors, node, True)
    return _as_data(scope, _previous(scope, node.operand, False, scope.linkage.nesting), node)


def _previous(scope: Scope, node: s.Node, negated: bool, depth: int) -> Condition:
    """Pushes `not` down to the signals, each of which has its own first instant."""
    if depth > MAX_NESTING:
        raise scope.too_deep(node)
    if isinstance(node, s.Bracketed) or isinstance(node, s.Unary) and node.operator == "not":
        return _previous(scope, node.operand, negated != isinstance(node, s.Unary), depth + 1)
    if isinstance(node, s.Binary) and node.operator in ("and", "or"):
        join = conjunction if (node.operator == "and") != negated else disjunction
        return join([_previous(scope, node.left, negated, depth + 1), _previous(scope, node.right, negated, depth + 1)])
    if not isinstance(node, (s.Name, s.Index)):
        message = "`pre` cannot be nested" if isinstance(node, s.Pre) else "`pre` applies to statuses, or to one `?S`"
        scope.fail("type", message, node)
    if elements := _tested_as_a_whole(scope, node):
        return (conjunction if negated else disjunction)([wires.previous_status(wire, negated) for wire in elements])
    _, entry, index = signal_element(scope, node)
    if not entry.wires:
        scope.fail("type", "`pre` does not apply to `tick`", node)
    return arrays.choose_condition(scope, entry.wires, index, node, lambda wire: wires.previous_status(wire, negated))
