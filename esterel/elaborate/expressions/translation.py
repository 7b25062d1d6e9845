"""Translates the expressions of the syntax tree. Each function raises Abandoned once it has reported an error.

A status in an expression becomes the Read of a hidden boolean variable, which `scope.statuses` maps to the
condition that it stands for. `statuses.py` then turns the whole into a condition, or sets the variables.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from esterel.elaborate.expressions import operators
from esterel.elaborate.expressions.operators import literal_value, number
from esterel.elaborate.library import Abandoned, Mistake
from esterel.elaborate.scope import (
    DATA,
    FUNCTION,
    SIGNAL,
    TRAP,
    TRAP_VALUE,
    ConstantEntry,
    Entry,
    FunctionEntry,
    Scope,
    SignalEntry,
    TrapEntry,
    VariableEntry,
    Wire,
)
from esterel.ir.kernel import data as d
from esterel.ir.kernel.conditions import ALWAYS, Condition, Holds, conjunction, disjunction
from esterel.ir.kernel.data import subexpressions as parts_of
from esterel.ir.operators import Op, to_single
from esterel.ir.types import BOOLEAN, DOUBLE, FLOAT, MAX_WIDTH, STRING, Kind, Type, abstract, of_width, sized
from esterel.source import MAX_NUMBER_BITS, Place
from esterel.syntax import tree as s

# Asking for an expression of some type or kind


def expression(
    scope: Scope, node: s.Node, statuses_first: bool = False, destination: Type | None = None
) -> d.Expression:
    """With `statuses_first`, as after `present` and `await`, a name that is both a signal and data is the signal."""
    linkage = scope.linkage
    linkage.nesting += 1
    try:
        if linkage.nesting > linkage.deepest:
            scope.reach(linkage.nesting, node)
        return _translate(scope, node, statuses_first, destination)
    except Mistake as mistake:
        scope.blame(mistake, node)
    finally:
        linkage.nesting -= 1


def typed(scope: Scope, node: s.Node, type_: Type, statuses_first: bool = False) -> d.Expression:
    return fitted(scope, expression(scope, node, statuses_first, type_), type_, node)


def fitted(scope: Scope, value: d.Expression, type_: Type, node: s.Node) -> d.Expression:
    if value.type == type_:
        return value
    if type_.kind is Kind.BITS and value.type == BOOLEAN and isinstance(value, d.Literal):  # it fills, as in any array
        return d.Literal(type_, type_.high if value.value else 0)
    if isinstance(value, d.Read) and value.variable in scope.statuses and isinstance(node, s.Name):
        label = f"this is the status of a signal; its value is `?{node.text}`"
        scope.fail("type", f"expected `{type_}`, found `boolean`", node, label)
    try:
        return operators.converted(scope, value, type_, scope.place(node))
    except Mistake as mistake:
        scope.blame(mistake, node)


def whole(scope: Scope, node: s.Node, destination: Type | None = None) -> d.Expression:
    value = expression(scope, node, False, destination)
    if not value.type.is_whole_number:
        scope.fail("type", f"expected a whole number, found `{value.type}`", node)
    return operators.exactly(scope, value)


def static(scope: Scope, node: s.Node, least: int = 0) -> int:
    """A number that must be known at compile time."""
    scope.has_sizes = True
    value = whole(scope, node)
    known = literal_value(value)
    if known is None:
        missing = [part.constant for part in parts_of(value) if isinstance(part, d.HostConstant)]
        if not missing:
            scope.fail("type", "this must be known at compile time", node)
        if scope.linkage.expands:  # on its own, a generic unit is checked as far as it can be
            name, place = missing[0].name, missing[0].place
            help = f"give it one in its declaration, or with `run ... [constant 8 / {name}]`"
            scope.fail_once("type", f"this needs a value for the constant `{name}`", node, place, help)
        raise Abandoned
    if known < least:
        scope.fail("type", f"this must be at least {least}, but it is {known}", node)
    return known


def bound(scope: Scope, node: s.Node, signed: bool) -> Type:
    """The range that `<N>` or `<[bits]>` stands for."""
    if isinstance(node, s.Bracketed):
        type_ = of_width(min(static(scope, node.operand, 1), MAX_WIDTH + 1), signed)
    else:
        type_ = operators.of_bound(static(scope, node, 1), signed)
    if type_.width > MAX_WIDTH:
        scope.fail("limit", f"a number has at most {MAX_WIDTH} bits", node)
    return type_


def arguments(
    scope: Scope, nodes: list[s.Node], types: tuple[Type, ...], name: s.Name, entry: Entry
) -> list[d.Expression]:
    check_count(scope, "argument", len(nodes), len(types), name, entry)
    values = []
    for node, type_ in zip(nodes, types, strict=True):
        values.append(typed(scope, node, type_))
    return values


def check_count(scope: Scope, noun: str, given: int, wanted: int, name: s.Name, entry: Entry) -> None:
    if given != wanted:
        message = f"`{name.text}` takes {wanted} {noun}{'s' * (wanted != 1)}, but is given {given}"
        scope.fail("type", message, name, see=[entry.place])


# Operators, calls and literals

_CONNECTIVES = ("and", "or", "xor", "=>", "<=>")
_MODULAR = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL}
_LOW_BITS = abstract("low bits")  # the destination of an operand of `trunc`, which may wrap where it is too wide


def _translate(scope: Scope, node: s.Node, statuses_first: bool, destination: Type | None) -> d.Expression:
    match node:
        case s.Name() | s.ValueOf() | s.Index() | s.Slice():
            return reference(scope, node, statuses_first)
        case s.Number():
            return _number(scope, node)
        case s.Binary() if destination is _LOW_BITS and node.operator in _MODULAR:
            return _modular(scope, node)
        case s.Binary():
            return _binary(scope, node, statuses_first)
        case s.Unary():
            return _unary(scope, node, statuses_first)
        case s.Bracketed():
            return expression(scope, node.operand, statuses_first)
        case s.Truth():
            return d.Literal(BOOLEAN, node.text == "true")
        case s.Application() | s.Resize():
            return _application(scope, node, destination)
        case s.Pre():
            return pre(scope, node)
        case s.TrapValue():
            return trap_value(scope, node)
        case s.String():
            return d.Literal(STRING, node.text[1:-1].replace('""', '"'))
        case s.Bits():
            return operators.vector_literal(node.text)
    assert isinstance(node, s.Table)
    return _table(scope, node)


def _unary(scope: Scope, node: s.Unary, statuses_first: bool) -> d.Expression:
    operand = expression(scope, node.operand, statuses_first and node.operator == "not")
    return operators.unary(scope, node.operator, operand, scope.place(node))


def _binary(scope: Scope, node: s.Binary, statuses_first: bool) -> d.Expression:
    operator, place, static_reads = node.operator, scope.place(node), scope.static_reads
    reads_before = static_reads
    if operator == "#":
        return _exclusive(scope, node, statuses_first)
    statuses_first = statuses_first and operator in _CONNECTIVES
    left = expression(scope, node.left, statuses_first)
    if operator in ("and", "or", "=>") and (truth := _decided(scope, left, static_reads)) is not None:
        if truth == (operator == "or"):
            return d.Literal(BOOLEAN, operator != "and")
        return typed(scope, node.right, BOOLEAN, statuses_first)
    static_reads = scope.static_reads
    right = expression(scope, node.right, statuses_first)
    if operator in ("and", "or") and _decided(scope, right, static_reads) == (operator == "or") and _is_idle_test(left):
        return right
    if operator not in _CONNECTIVES and scope.statuses and left.type != right.type:
        for value, side, other in ((left, node.left, right), (right, node.right, left)):
            if operator != "@" and isinstance(value, d.Read) and value.variable in scope.statuses:
                fitted(scope, value, other.type, side)  # a forgotten `?`
    result = operators.binary(scope, operator, left, right, place)
    return operators.folded(scope, result) if scope.static_reads > reads_before else result


def _decided(scope: Scope, test: d.Expression, static_reads: int) -> bool | None:
    """The value of a test that v7 constants settle. What it rules out may make no sense, and is left out."""
    settled = test.type == BOOLEAN and scope.static_reads > static_reads
    return bool(test.value) if settled and isinstance(test, d.Literal) else None


def _is_idle_test(test: d.Expression) -> bool:
    return test.type == BOOLEAN and not any(isinstance(part, d.HostCall) for part in d.subexpressions(test))


def _modular(scope: Scope, node: s.Binary) -> d.Expression:
    left, right = expression(scope, node.left, False, _LOW_BITS), expression(scope, node.right, False, _LOW_BITS)
    types, place = (left.type, right.type), scope.place(node)
    if all(type_.is_whole_number for type_ in types) and any(
        type_.kind is Kind.SIZED and type_.low < type_.high for type_ in types
    ):
        left, right = operators.exactly(scope, left), operators.exactly(scope, right)
        return operators.wrapping(_MODULAR[node.operator], place, left, right)
    return operators.binary(scope, node.operator, left, right, place)


def _operand_destination(function: str, target: Type | None) -> Type | None:
    return _LOW_BITS if function == "trunc" and target and operators.fills_its_bits(target) else None


def _exclusive(scope: Scope, node: s.Node, statuses_first: bool) -> d.Expression:
    """No operand holds together with a later one.

    A # B # C       not (A and B or (A or B) and C)
    """
    place, whole_node, sides = scope.place(node), node, []
    while isinstance(node, s.Binary) and node.operator == "#":
        sides.append(node.right)
        node = node.left
    scope.spend(len(sides) * scope.file.tokens_in(whole_node), whole_node)
    seen = typed(scope, node, BOOLEAN, statuses_first)
    clash: d.Expression | None = None
    values = [typed(scope, side, BOOLEAN, statuses_first) for side in reversed(sides)]
    for value in (seen, *values) if len(values) > 1 else ():
        operators.duplicate(scope, value, 1, whole_node)
    for value in values:
        both = operators.apply(BOOLEAN, Op.AND, place, seen, value)
        clash = operators.apply(BOOLEAN, Op.OR, place, clash, both) if clash else both
        seen = operators.apply(BOOLEAN, Op.OR, place, seen, value)
    assert clash
    return operators.apply(BOOLEAN, Op.NOT, place, clash)


def _application(scope: Scope, node: s.Application | s.Resize, destination: Type | None) -> d.Expression:
    name, place = node.name, scope.place(node)
    if isinstance(node, s.Resize):
        value = whole(scope, node.operand, _operand_destination(name.text, bound(scope, node.bound, False)))
        target = bound(scope, node.bound, operators.resizes_as_signed(value, destination))
        return operators.resized(name.text, value, target, place)
    if name.text not in scope.names[FUNCTION]:
        return _builtin(scope, node, destination)
    entry = scope.find(FUNCTION, name, FunctionEntry)
    values = arguments(scope, node.arguments, entry.parameters, name, entry)
    if not isinstance(entry.target, str):
        return d.HostCall(entry.result, entry.target, tuple(values), place)
    return fitted(scope, operators.applied(scope, entry.target, values, place), entry.result, node)


def _builtin(scope: Scope, node: s.Application, destination: Type | None) -> d.Expression:
    name, nodes, static_reads = node.name.text, node.arguments, scope.static_reads
    if name not in operators.SIGNATURES:
        scope.unknown(FUNCTION, node.name, operators.SIGNATURES)
    values = [expression(scope, argument, False, _operand_destination(name, destination)) for argument in nodes[:1]]
    if name == "mux" and len(nodes) == 3 and (truth := _decided(scope, values[0], static_reads)) is not None:
        return expression(scope, nodes[1] if truth else nodes[2], False, destination)
    values += [expression(scope, argument, False, destination if name == "mux" else None) for argument in nodes[1:]]
    return operators.predefined(scope, node, values, destination)


def _table(scope: Scope, node: s.Table) -> d.Expression:
    place = scope.place(node)
    vector = operators.as_vector(expression(scope, node.items[0]), place)
    for item in node.items[1:]:
        vector = operators.concatenated(vector, expression(scope, item), place)
    return vector


def _number(scope: Scope, node: s.Number) -> d.Expression:
    text = node.text.replace("_", "")
    if not text.isdigit() and text[1].lower() not in "xbo":
        return d.Literal(FLOAT, to_single(float(text[:-1]))) if text.endswith("f") else d.Literal(DOUBLE, float(text))
    if len(text.lstrip("0")) > MAX_NUMBER_BITS:
        raise operators.too_wide(MAX_NUMBER_BITS)
    if text.isdigit():
        return operators.numeral(scope, int(number(int(text.lstrip("0") or "0")).value), scope.place(node))
    value, integer = int(text, 0), scope.linkage.integer
    return d.Literal(integer, value) if value <= integer.high else number(value)


# Names, with their indices: variables, constants, signals and traps

Selectors = list[s.Index | s.Slice]
_FIRST = number(0)


def position(scope: Scope, name: s.Name, dimensions: tuple[int, ...], selectors: Selectors) -> d.Expression:
    """The place in a flattened array that the first selectors pick."""
    if len(selectors) < len(dimensions):
        scope.fail(
            "type", f"`{name.text}` is an array", name, f"pick an element: `{name.text}{'[i]' * len(dimensions)}`"
        )
    flat: d.Expression = _FIRST
    for size, selector in zip(dimensions, selectors, strict=False):
        if isinstance(selector, s.Slice):
            scope.fail("type", "only a bit vector can be sliced", selector)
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
    if not type_.is_whole:
        scope.fail("type", f"`{type_}` has no elements", selector)
    if isinstance(selector, s.Index):
        return _index(scope, selector.index, type_.width), None
    low, high = static(scope, selector.low), static(scope, selector.high)
    if low > high:
        scope.fail("type", "a slice goes from its low index to its high one", selector, f"write `[{high}..{low}]`")
    _index(scope, selector.high, type_.width)
    return number(low), high - low + 1


def _bits_of(scope: Scope, value: d.Expression, selectors: Selectors) -> d.Expression:
    for depth, selector in enumerate(selectors, scope.linkage.nesting):
        scope.reach(depth, selector)
        low, width = bit_range(scope, value.type, selector)
        place = scope.place(selector)
        value = operators.field(value, low, width, place) if width else operators.bit(value, low, place)
    return value


def signal_element(scope: Scope, node: s.Node) -> tuple[s.Name, SignalEntry, d.Expression]:
    """A signal as it is tested or emitted: its name, its declaration, and its position if that is an array."""
    name, selectors = s.split_selectors(node)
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
        help = f"a bit is read with `?{name.text}[i]`" if entry.type and entry.type.is_whole else ""
        scope.fail("type", f"`{name.text}` {message}", node, help=help, see=[entry.place])
    return name, entry, position(scope, name, entry.dimensions, selectors)


def _tested_as_a_whole(scope: Scope, node: s.Node) -> list[Wire]:
    """The elements of a signal that carries an array, which is present if one of them is."""
    entry = scope.names[SIGNAL].get(node.text) if isinstance(node, s.Name) else None
    if not isinstance(entry, SignalEntry) or not entry.has_one_status or entry.role is d.Role.SENSOR:
        return []
    assert isinstance(node, s.Name)
    scope.note_use(node, entry.place)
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


def reference(scope: Scope, node: s.Node, statuses_first: bool) -> d.Expression:
    root, selectors = s.split_selectors(node)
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
        value = choose_value(scope, entry.values, index, node, lambda value: value)
        return _bits_of(scope, value, selectors[len(entry.dimensions) :])
    assert isinstance(entry, VariableEntry)
    variable, (element, dimensions), place = entry.variable, entry.declared, scope.place(root)
    value, known = d.Read(variable.type, variable, place), None
    if dimensions:
        index = position(scope, root, dimensions, selectors)
        value, known = d.Apply(element, Op.INDEX, (value, index), scope.place(node)), literal_value(index)
    scope.linkage.sharing.read(variable, place, known)
    return _bits_of(scope, value, selectors[len(dimensions) :])


def _signal_value(scope: Scope, name: s.Name, selectors: Selectors, node: s.Node, previous: bool) -> d.Expression:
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
    return _bits_of(scope, value, selectors[len(entry.dimensions) :])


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


def pre(scope: Scope, node: s.Pre) -> d.Expression:
    root, selectors = s.split_selectors(node.operand)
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
    if not isinstance(node, (s.Name, s.Index)):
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
