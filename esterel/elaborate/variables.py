"""Declarations of variables, and the statements that write them."""

from __future__ import annotations

from math import prod

from esterel.elaborate import arrays, build, expressions, numbers, pointwise, references, shapes, vectors
from esterel.elaborate.entries import Entry, ProcedureEntry, Shape, VariableEntry
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import DATA, Scope
from esterel.elaborate.statuses import Operands
from esterel.elaborate.wires import status
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Apply, Expression, Literal, Procedure, Read, Role, Variable, subexpressions
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Kind, Type, array, bits
from esterel.syntax import tree as s


def local_variables(scope: Scope, node: s.LocalVariables) -> k.Statement:
    place, operands = scope.place(node), Operands(scope)
    entries: dict[str, Entry] = {}
    stores: list[k.Statement] = []
    for item in node.variables:
        entry = Entry(scope.place(item.name))
        try:
            shape = shapes.item_shape(scope, item)
            type_ = array(shape.element, prod(shape.dimensions)) if shape.dimensions else shape.element
            variable = Variable(item.name.text, type_, entry.place)
            entry = VariableEntry(entry.place, variable, shape)
            if item.value and _is_stored_by_element(scope, item.value, shape):
                stores += _store_elements(scope, entry, item.value, operands)
            elif item.value:
                variable.initial = _whole_value(scope, entry, item.value, operands)
        except Abandoned:
            pass
        scope.declare(DATA, item.name, entry, entries)
    body = scope.lower_with(DATA, entries, node.body, node)
    variables = tuple(entry.variable for entry in entries.values() if isinstance(entry, VariableEntry))
    return operands.before(
        k.DeclareVariables(place, variables, build.sequence(place, [*stores, body]) if stores else body)
    )


def _array_variable(scope: Scope, node: s.Node) -> VariableEntry | None:
    entry = scope.names[DATA].get(node.text) if isinstance(node, s.Name) else None
    return entry if isinstance(entry, VariableEntry) and entry.shape.dimensions else None


def _is_stored_by_element(scope: Scope, node: s.Node, shape: Shape) -> bool:
    """A list is, and so is an array of constants or signals, or a row."""
    if not shape.dimensions or _array_variable(scope, node):
        return False
    return isinstance(node, s.Table) or bool(pointwise.open_dimensions(scope, node))


def _store_elements(scope: Scope, entry: VariableEntry, node: s.Node, operands: Operands) -> list[k.Statement]:
    stores: list[k.Statement] = []
    for index, item in enumerate(pointwise.elements(scope, node, entry.shape.dimensions)):
        value = operands.typed(item, entry.shape.element)
        if any(isinstance(part, Read) and part.variable is entry.variable for part in subexpressions(value)):
            message = f"this reads `{entry.variable.name}` while its elements are being replaced"
            scope.fail("type", message, item, help="read a copy of the array")
        stores.append(k.Assign(scope.place(item), entry.variable, value, numbers.number(index)))
    return stores


def _whole_value(scope: Scope, entry: VariableEntry, node: s.Node, operands: Operands) -> Expression:
    """An array takes a copy of another, or one value for all its elements."""
    type_, shape, place = entry.variable.type, entry.shape, scope.place(node)
    source = _array_variable(scope, node) if shape.dimensions else None
    if source is None:
        value = operands.typed(node, shape.element)
        return Apply(type_, Op.FILL, (value,), place) if shape.dimensions else value
    assert isinstance(node, s.Name)
    if source.shape != shape:
        scope.fail("type", f"expected `{shape}`, found `{source.shape}`", node, see=[source.place])
    scope.note_use(node, source.place)
    scope.linkage.sharing.read(source.variable, place)
    return Read(type_, source.variable, place)


def _variable(scope: Scope, name: s.Name) -> VariableEntry:
    entry = scope.find(DATA, name, Entry)
    if not isinstance(entry, VariableEntry):
        scope.fail("type", f"`{name.text}` is a constant", name, "only a variable can be written", see=[entry.place])
    return entry


def assign(scope: Scope, node: s.Assign) -> k.Statement:
    name, selectors = arrays.selectors(node.target)
    assert isinstance(name, s.Name)
    entry, place, operands = _variable(scope, name), scope.place(node), Operands(scope)
    variable, shape = entry.variable, entry.shape
    index = element = None
    if shape.dimensions and selectors:
        index = element = operands.take(references.position(scope, name, shape.dimensions, selectors), node.target)
    if rest := selectors[len(shape.dimensions) :]:
        value, bit = _with_bits(scope, entry, index, rest, node, operands)
        element = index or bit
    elif index:
        value = operands.typed(node.value, shape.element)
    elif _is_stored_by_element(scope, node.value, shape):
        stores = _store_elements(scope, entry, node.value, operands)
        scope.linkage.sharing.write(variable, scope.place(name))
        return operands.before(build.sequence(place, stores))
    else:
        value = _whole_value(scope, entry, node.value, operands)
    scope.linkage.sharing.write(variable, scope.place(name), numbers.literal_value(element) if element else None)
    return operands.before(k.Assign(place, variable, value, index))


def _with_bits(
    scope: Scope,
    entry: VariableEntry,
    index: Expression | None,
    selectors: references.Selectors,
    node: s.Assign,
    operands: Operands,
) -> tuple[Expression, Expression | None]:
    """The new value of the whole vector, and the index if one bit is assigned.

    `v[i] := b` is `v := v and not (1 << i) or b << i`. Since that reads v, v starts with all bits false.
    """
    variable, type_, place = entry.variable, entry.shape.element, scope.place(node.target)
    if type_.kind is not Kind.BITS or len(selectors) > 1:
        help = "only the bits of a vector, such as `bool[8]`, can be assigned" if numbers.is_number(type_) else ""
        scope.fail(
            "type", f"`{type_}` has no elements to assign in this way", node.target, help=help, see=[entry.place]
        )
    low, width = references.bit_range(scope, type_, selectors[0])
    low = operands.take(low, node.target)
    arrays.duplicate(scope, low, 2, node.target)
    old: Expression = Read(variable.type, variable, place)
    cleared: Expression = Literal(type_, 0)
    if index:
        arrays.duplicate(scope, index, 2, node.target)
        old, cleared = Apply(type_, Op.INDEX, (old, index), place), Apply(variable.type, Op.FILL, (cleared,), place)
    variable.initial = variable.initial or cleared
    part = operands.typed(node.value, bits(width) if width else BOOLEAN)
    return vectors.with_field(old, low, part, place), None if width else low


def _invocation(
    scope: Scope, space: str, node: s.Invocation, operands: Operands
) -> tuple[Procedure, tuple[Variable, ...], tuple[Expression, ...]]:
    entry = scope.find(space, node.name, ProcedureEntry)
    procedure = entry.procedure
    expressions.check_count(
        scope, "reference argument", len(node.references), len(procedure.references), node.name, entry
    )
    written = tuple(_reference(scope, *pair) for pair in zip(node.references, procedure.references, strict=True))
    values = expressions.arguments(scope, node.arguments, procedure.parameters, node.name, entry)
    return procedure, written, tuple(operands.take(value, node) for value in values)


def _reference(scope: Scope, name: s.Name, type_: Type) -> Variable:
    entry = _variable(scope, name)
    scope.linkage.sharing.write(entry.variable, scope.place(name))
    if entry.variable.type != type_:
        scope.fail("type", f"expected `{type_}`, found `{entry.shape}`", name, see=[entry.place])
    return entry.variable


def call(scope: Scope, node: s.Invocation) -> k.Statement:
    operands = Operands(scope)
    return operands.before(k.Call(scope.place(node), *_invocation(scope, "procedure", node, operands)))


def execute(scope: Scope, node: s.Exec) -> k.Statement:
    """`exec T return R do q` is `abort Exec(T) when R do Collect(T); q`."""
    place, operands = scope.place(node), Operands(scope)
    launches, cases = [], []
    for case in node.cases:
        assert case.signal
        name, entry, index = references.signal_element(scope, case.signal)
        if entry.role is not Role.RETURN or not isinstance(index, Literal):
            scope.fail("type", f"`{name.text}` is not one return signal", name, see=[entry.place])
        wire = entry.wires[int(index.value)]
        launch = k.Launch(*_invocation(scope, "task", case, operands), wire.signal, scope.place(case))
        first = scope.linkage.launches.setdefault(wire.signal, launch)
        if first is not launch:
            message = f"return signal `{wire.signal.name}` serves two `exec` statements"
            scope.error("module", message, name, f"the first is at {first.place}")
        launches.append(launch)
        handler = build.sequence(place, [k.Collect(launch.place, launch), scope.lower(case.body, case)])
        cases.append(k.Case(status(wire, scope.place(case.signal)), handler))
    return operands.before(k.Abort(place, k.Exec(place, tuple(launches)), tuple(cases)))
