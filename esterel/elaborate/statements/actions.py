"""The statements that act on signals and data: emissions, assertions, assignments, calls and tasks.

A docstring shows the source on the left, and on the right the kernel term that it becomes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeVar

from esterel.elaborate.expressions import memories, operators, references, typenames
from esterel.elaborate.expressions.arguments import arguments, check_count
from esterel.elaborate.expressions.arrays import indexed, is_structure, open_dimensions, pointwise
from esterel.elaborate.expressions.operands import expression
from esterel.elaborate.expressions.operators import number
from esterel.elaborate.expressions.references import bit_range, signal_element
from esterel.elaborate.expressions.statuses import Operands, condition
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import (
    DATA,
    SIGNAL,
    DeclaredType,
    Entry,
    MemoryEntry,
    ProcedureEntry,
    Scope,
    SignalEntry,
    VariableEntry,
    Wire,
)
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS, NEVER, Holds
from esterel.ir.kernel.data import Apply, Expression, Literal, Procedure, Read, Role, Variable, subexpressions
from esterel.ir.operators import Fault, Op
from esterel.ir.types import BOOLEAN, Kind, Type, array, bits
from esterel.ir.values import first_value
from esterel.support.record import replace
from esterel.syntax import tree as s

# Emissions and assertions

T = TypeVar("T")
CLAIMS = {"assert": Fault.ASSERTION, "assume": Fault.ASSUMPTION}
_CONNECTIVES = ("and", "or", "xor", "#", "=>", "<=>")
_OTHER_TESTS = ("not", "=", "<>", "<", "<=", ">", ">=")


def emit(scope: Scope, node: s.Emit) -> k.Statement:
    """The signal that is really emitted may be a hidden one: see `Wire`.

    emit ?O <= e        emit O(e)
    emit S <= c         if c then emit S end                                if S is pure
    emit T[i]           if i <= 0 then emit T[0] else emit T[1] end         a balanced tree of tests
    """
    name, selectors = scope.selectors(node.target)
    assert isinstance(name, s.Name)
    if name.text in CLAIMS and node.value and name.text not in scope.names[SIGNAL]:  # `assert (c)` reads like `S(c)`
        return assertion(scope, s.Assert(node.start, node.end, name.text, None, node.value))
    stored = scope.names[SIGNAL].get(name.text)
    if isinstance(stored, MemoryEntry) and node.value and len(selectors) == len(stored.memory.dimensions):
        operands = Operands(scope)
        index = operands.take(references.memory_index(scope, name, stored, selectors), node.target)
        written = operands.typed(node.value, stored.memory.element)
        return operands.before(memories.write(scope, stored.wire, index, written, scope.place(node)))
    entry, place = scope.find(SIGNAL, name, SignalEntry), scope.place(node)
    if entry.role is Role.RETURN:
        scope.fail("type", f"`{name.text}` is a return signal: only its task can emit it", name, see=[entry.place])
    if dimensions := open_dimensions(scope, _value_of(node.target)) if selectors else entry.dimensions:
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
    if len(selectors) > len(entry.dimensions) and entry.type and entry.type.fields:
        return _emit_field(scope, node, name, entry, selectors)
    operands = Operands(scope)
    index = operands.take(signal_element(scope, node.target)[2], node.target)
    value = operands.typed(node.value, entry.type) if node.value and entry.type else None
    if not entry.wires:
        return k.Nothing(place)

    def one(wire: Wire) -> k.Statement:
        _check_timing(scope, wire, name)
        return k.Emit(place, wire.emitted(scope.delayed), value)

    return operands.before(_chosen(scope, entry.wires, index, node, one))


def _value_of(target: s.Node) -> s.Node:
    """`?P.x` for `P.x`."""
    if isinstance(target, s.Name):
        return s.ValueOf(target.start, target.end, target)
    assert isinstance(target, (s.Index, s.Slice, s.Field))
    return replace(target, base=_value_of(target.base))


def _emit_array(scope: Scope, node: s.Emit, dimensions: tuple[int, ...]) -> k.Statement:
    """emit ?O <= ?I       emit O[0](?I[0]) || emit O[1](?I[1])"""
    scope.spend(prod(dimensions) * scope.file.tokens_in(node.target), node)
    targets = indexed(node.target, dimensions)
    values = _emitted_elements(scope, node, node.value, dimensions) if node.value else [None] * len(targets)
    each = [replace(node, target=target, value=value) for target, value in zip(targets, values, strict=True)]
    return k.parallel(scope.place(node), [emit(scope, element) for element in each])


def _emitted_elements(scope: Scope, node: s.Emit, value: s.Node, dimensions: tuple[int, ...]) -> list[s.Node]:
    """emit T <= v       emit T[0] <= v[0] || emit T[1] <= v[1]        if T is pure and v a vector"""
    name = scope.selectors(node.target)[0]
    assert isinstance(name, s.Name)
    is_pure = not scope.find(SIGNAL, name, SignalEntry).type
    if is_pure and not isinstance(value, s.Table) and not _holds_array(scope, value):
        found = expression(scope, value)
        scope.statuses.clear()
        if found.type.kind is Kind.BITS and dimensions == (found.type.width,):
            operators.duplicate(scope, found, found.type.width, value)
            return indexed(s.Bracketed(value.start, value.end, value), dimensions)
    return pointwise(scope, value, dimensions)


def _holds_array(scope: Scope, node: s.Node) -> bool:
    calls = [node.operand] if isinstance(node, s.Resize) else node.arguments if isinstance(node, s.Application) else []
    parts = s.children(node) if isinstance(node, (s.Binary, s.Unary, s.Bracketed)) else calls
    return bool(open_dimensions(scope, node)) or any(_holds_array(scope, part) for part in parts)


def _emit_bits(scope: Scope, node: s.Emit, selector: s.Selector, vector: Type) -> k.Statement:
    """Each bit is a hidden signal, which a relay gathers.

    emit ?V[2..3] <= v      emit V[2](v[0]); emit V[3](v[1])
    """
    assert node.value
    name, entry, index = signal_element(scope, selector.base)
    if isinstance(selector, s.Field):
        scope.fail("type", f"`{vector}` has no fields", selector.name)
    if entry.wires[0].combine:
        scope.fail("type", f"`{name.text}` is combined, so it is emitted as a whole", node.target, see=[entry.place])
    place, operands = scope.place(node), Operands(scope)
    low, width = bit_range(scope, vector, selector)
    index, low = operands.take(index, node.target), operands.take(low, node.target)
    value = operands.typed(node.value, bits(width) if width else BOOLEAN)
    if width:
        operators.duplicate(scope, value, width * (low.type.high - low.type.low + 1), node.value)

    def into(wire: Wire) -> k.Statement:
        def one(position: int, bit: Expression = value) -> k.Statement:
            return k.Emit(place, wire.emitted_part(scope.delayed, position), bit)

        _check_timing(scope, wire, name)
        if not width:
            return _chosen(scope, range(vector.width), low, node, one)
        each = [operators.bit(value, number(offset), place) for offset in range(width)]
        return _chosen(
            scope,
            range(vector.width),
            low,
            node,
            lambda first: k.sequence(place, [one(position, bit) for position, bit in enumerate(each, first)]),
        )

    return operands.before(_chosen(scope, entry.wires, index, node, into))


def _emit_field(
    scope: Scope, node: s.Emit, name: s.Name, entry: SignalEntry, selectors: list[s.Selector]
) -> k.Statement:
    """Each field is a hidden signal, which a relay gathers.

    emit ?P.x <= e      emit P.x(e)
    """
    assert entry.type and node.value
    if entry.role is Role.SENSOR or entry.wires[0].combine:
        scope.fail("type", f"the fields of `{name.text}` cannot be emitted", node.target, see=[entry.place])
    operands, type_, path = Operands(scope), entry.type, []
    index = operands.take(references.position(scope, name, entry.dimensions, selectors), node.target)
    rest = selectors[len(entry.dimensions) :]
    while rest:
        if not isinstance(rest[0], s.Field):
            scope.fail("type", "a field is emitted as a whole", rest[0])
        field, element, rest = references.field_step(scope, type_, rest)
        if not isinstance(element, Literal):
            scope.fail("type", "the index of an emitted field must be known at compile time", node.target)
        path.append((field, int(element.value)))
        type_ = field.type
    value = operands.typed(node.value, type_)

    def one(wire: Wire) -> k.Statement:
        _check_timing(scope, wire, name)
        return k.Emit(scope.place(node), wire.emitted_part(scope.delayed, tuple(path)), value)

    return operands.before(_chosen(scope, entry.wires, index, node, one))


def _chosen(
    scope: Scope, items: Sequence[T], index: Expression, node: s.Emit, leaf: Callable[[T], k.Statement]
) -> k.Statement:
    place = scope.place(node)
    return references.choose(
        scope, items, index, node.target, leaf, lambda test, a, b: k.If(place, Holds(test, place), a, b)
    )


def _check_timing(scope: Scope, wire: Wire, name: s.Name) -> None:
    if wire.registered and not scope.delayed:
        while wire.actual:
            wire = wire.actual
        scope.fail("type", f"`{wire.signal.name}` is registered", name, "write `emit next`", see=[wire.signal.place])


def check_value(scope: Scope, noun: str, name: s.Name, entry: Entry, type_: Type | None, value: s.Node | None) -> None:
    if value and not type_:
        scope.fail("type", f"{noun} `{name.text}` is pure: it takes no value", value, see=[entry.place])
    if type_ and not value:
        example = "true" if type_ == BOOLEAN else "..."
        message = f"{noun} `{name.text}` needs a value of `{type_}`"
        scope.fail("type", message, name, f"write `{name.text}({example})`", see=[entry.place])


def emit_next(scope: Scope, node: s.Next) -> k.Statement:
    """emit next S(e)      emit S_next(e)"""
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
    if node.name and (comparison := _as_comparison(scope, node.name, node.test)):
        node = replace(node, name=None, test=comparison)
    scope.asserting = True
    test = condition(scope, node.test, False)
    scope.asserting = False
    return replace(claim(scope, node), condition=test)


def claim(scope: Scope, node: s.Assert) -> k.Assert:
    """Its name and its kind, with a condition that is true."""
    place, name = scope.place(node), node.name
    if name and (name.text in scope.names[DATA] or name.text in scope.names[SIGNAL]):
        help = f"to compare it, write `{node.keyword} ({name.text} = ...)`"
        scope.error("name", f"`{name.text}` is already in use, so it cannot name an assertion", name, help=help)
    return k.Assert(place, name.text if name else f"line_{place.line}", ALWAYS, CLAIMS[node.keyword])


# Variables, procedures and tasks


def local_variables(scope: Scope, node: s.LocalVariables) -> k.Statement:
    """An array's initial value is one for all, a copy, or a store for each element.

    var a : T[2] := e in p end              var a := fill(e) in p end
    var a : T[2] := {e, f} in p end         var a in a[0] := e; a[1] := f; p end
    """
    place, operands = scope.place(node), Operands(scope)
    entries: dict[str, Entry] = {}
    stores: list[k.Statement] = []
    for item in node.variables:
        entry = Entry(scope.place(item.name))
        try:
            declared = typenames.item_type(scope, item)
            type_ = array(declared.element, prod(declared.dimensions)) if declared.dimensions else declared.element
            variable = Variable(item.name.text, type_, entry.place)
            entry = VariableEntry(entry.place, variable, declared)
            if item.value and _is_stored_by_element(scope, item.value, declared):
                stores += _store_elements(scope, entry, item.value, operands)
            elif item.value:
                variable.initial = _whole_value(scope, entry, item.value, operands)
        except Abandoned:
            pass
        scope.declare(DATA, item.name, entry, entries)
    body = scope.lower_with(DATA, entries, node.body, node)
    variables = tuple(_cleared(entry) for entry in entries.values() if isinstance(entry, VariableEntry))
    return operands.before(k.DeclareVariables(place, variables, k.sequence(place, [*stores, body]) if stores else body))


def _cleared(entry: VariableEntry) -> Variable:
    """What is written in parts starts as zero, except for an array: to clear a memory would cost a flag a word."""
    variable, (element, dimensions) = entry.variable, entry.declared
    if entry.is_written_in_parts and not variable.initial and (not dimensions or entry.is_read_by_host_index):
        zero = Literal(element, first_value(element))
        variable.initial = Apply(variable.type, Op.FILL, (zero,), variable.place) if dimensions else zero
    return variable


def _array_variable(scope: Scope, node: s.Node) -> VariableEntry | None:
    entry = scope.names[DATA].get(node.text) if isinstance(node, s.Name) else None
    return entry if isinstance(entry, VariableEntry) and entry.declared.dimensions else None


def _is_stored_by_element(scope: Scope, node: s.Node, declared: DeclaredType) -> bool:
    """A list is, and so is an array of constants or signals, or a row."""
    if not declared.dimensions or _array_variable(scope, node):
        return False
    return isinstance(node, s.Table) and not is_structure(node) or bool(open_dimensions(scope, node))


def _store_elements(scope: Scope, entry: VariableEntry, node: s.Node, operands: Operands) -> list[k.Statement]:
    stores: list[k.Statement] = []
    for index, item in enumerate(pointwise(scope, node, entry.declared.dimensions)):
        value = operands.typed(item, entry.declared.element)
        if any(isinstance(part, Read) and part.variable is entry.variable for part in subexpressions(value)):
            message = f"this reads `{entry.variable.name}` while its elements are being replaced"
            scope.fail("type", message, item, help="read a copy of the array")
        stores.append(k.Assign(scope.place(item), entry.variable, value, operators.number(index)))
    return stores


def _whole_value(scope: Scope, entry: VariableEntry, node: s.Node, operands: Operands) -> Expression:
    """An array takes a copy of another, or one value for all its elements."""
    type_, declared, place = entry.variable.type, entry.declared, scope.place(node)
    source = _array_variable(scope, node) if declared.dimensions else None
    if source is None:
        value = operands.typed(node, declared.element)
        return Apply(type_, Op.FILL, (value,), place) if declared.dimensions else value
    assert isinstance(node, s.Name)
    if source.declared != declared:
        scope.fail("type", f"expected `{declared}`, found `{source.declared}`", node, see=[source.place])
    scope.note_use(node, source.place)
    scope.linkage.sharing.read(source.variable, place)
    return Read(type_, source.variable, place)


def _variable(scope: Scope, name: s.Name) -> VariableEntry:
    entry = scope.find(DATA, name, Entry)
    if not isinstance(entry, VariableEntry):
        scope.fail("type", f"`{name.text}` is a constant", name, "only a variable can be written", see=[entry.place])
    return entry


def assign(scope: Scope, node: s.Assign) -> k.Statement:
    """An array of several dimensions is flat in the kernel.

    a[i][j] := e        a[i * 8 + j] := e       if a is T[4][8]
    a := {e, f}         a[0] := e; a[1] := f
    """
    name, selectors = scope.selectors(node.target)
    assert isinstance(name, s.Name)
    entry, place, operands = _variable(scope, name), scope.place(node), Operands(scope)
    variable, declared = entry.variable, entry.declared
    is_sliced = bool(selectors) and isinstance(selectors[-1], s.Slice)
    if (is_sliced or 0 < len(selectors) < len(declared.dimensions)) and (shape := open_dimensions(scope, node.target)):
        return _assign_elements(scope, node, entry, shape)
    index = element = low = None
    span = references.Span()
    if declared.dimensions and selectors:
        index = element = operands.take(references.position(scope, name, declared.dimensions, selectors), node.target)
    if rest := selectors[len(declared.dimensions) :]:
        value = operands.take(_with_part(scope, entry, index, rest, node, span), node)
        low = operands.take(span.low, node) if index else None
        if not index and isinstance(rest[0], s.Index):  # each bit counts as a variable of its own in a `dopar`
            element = references.bit_range(scope, declared.element, rest[0])[0]
    elif index:
        value = operands.typed(node.value, declared.element)
    elif _is_stored_by_element(scope, node.value, declared):
        stores = _store_elements(scope, entry, node.value, operands)
        scope.linkage.sharing.write(variable, scope.place(name))
        return operands.before(k.sequence(place, stores))
    else:
        value = _whole_value(scope, entry, node.value, operands)
    scope.linkage.sharing.write(variable, scope.place(name), operators.literal_value(element) if element else None)
    return operands.before(k.Assign(place, variable, value, index, low, span.width))


def _assign_elements(scope: Scope, node: s.Assign, entry: VariableEntry, shape: tuple[int, ...]) -> k.Statement:
    """A row or a slice. Every element is read before any is written.

    a[1..2] := a[0..1]      var copy := {a[0], a[1]} in a[1] := copy[0]; a[2] := copy[1] end
    """
    targets, place, operands = indexed(node.target, shape), scope.place(node), Operands(scope)
    last = expression(scope, targets[-1])
    operators.duplicate(scope, last, len(targets), node.target)
    if len({part for part in subexpressions(last) if isinstance(part, Read) and part.variable is entry.variable}) > 1:
        message = f"an index here reads `{entry.variable.name}` while its elements are being replaced"
        scope.fail("type", message, node.target, help="keep the index in a variable")
    variable = Variable("copy", array(last.type, len(targets)), place, None, True)
    copy, name = VariableEntry(place, variable, DeclaredType(last.type, shape)), s.Name(node.end, node.end, "the copy")
    loads = _store_elements(scope, copy, node.value, operands)
    pairs = zip(targets, indexed(name, shape), strict=True)
    stores: list[s.Node] = [replace(node, target=target, value=value) for target, value in pairs]
    filled = operands.before(k.sequence(place, loads))
    stored = scope.lower_with(DATA, {name.text: copy}, s.Block(node.start, node.end, [stores]), node)
    return k.DeclareVariables(place, (variable,), k.sequence(place, [filled, stored]))


def _with_part(
    scope: Scope,
    entry: VariableEntry,
    index: Expression | None,
    selectors: list[s.Selector],
    node: s.Assign,
    span: references.Span,
) -> Expression:
    """The new value of a vector or a structure, made from the old one."""
    variable, type_, place = entry.variable, entry.declared.element, scope.place(node.target)
    old: Expression = Read(variable.type, variable, place)
    if index:
        operators.duplicate(scope, index, 2 * len(selectors), node.target)
        old = Apply(type_, Op.INDEX, (old, index, number(0), number(0)), place)
        scope.linkage.widest_vector = max(scope.linkage.widest_vector, type_.width)  # for the mask of what is written
    entry.is_written_in_parts = True
    return references.with_part(scope, old, selectors, node.value, span)


def _arguments(scope: Scope, node: s.Invocation, entry: ProcedureEntry) -> tuple[list[s.Node], list[s.Node]]:
    """The references and the values, from one list in the host's order or from v5's two."""
    procedure, count = entry.procedure, len(entry.procedure.references)
    if node.arguments is not None:
        check_count(scope, "reference argument", len(node.references), count, node.name, entry)
        return node.references, node.arguments
    check_count(scope, "argument", len(node.references), count + len(procedure.parameters), node.name, entry)
    given = dict(zip(procedure.as_declared(range(len(node.references))), node.references, strict=True))
    ordered = [given[position] for position in sorted(given)]
    return ordered[:count], ordered[count:]


def _invocation(
    scope: Scope, space: str, node: s.Invocation, operands: Operands
) -> tuple[Procedure, tuple[Variable, ...], tuple[Expression, ...]]:
    entry = scope.find(space, node.name, ProcedureEntry)
    procedure, (targets, nodes) = entry.procedure, _arguments(scope, node, entry)
    written = tuple(_reference(scope, *pair) for pair in zip(targets, procedure.references, strict=True))
    values = arguments(scope, nodes, procedure.parameters, node.name, entry)
    return procedure, written, tuple(operands.take(value, node) for value in values)


def _reference(scope: Scope, name: s.Node, type_: Type) -> Variable:
    if not isinstance(name, s.Name):
        scope.fail("type", "expected a variable", name, "this argument is written")
    entry = _variable(scope, name)
    scope.linkage.sharing.write(entry.variable, scope.place(name))
    if entry.variable.type != type_:
        scope.fail("type", f"expected `{type_}`, found `{entry.declared}`", name, see=[entry.place])
    return entry.variable


def call(scope: Scope, node: s.Invocation) -> k.Statement:
    """A part of a variable is passed through a copy. For an `out` parameter, the copy starts undefined.

    call P(a[i])        var copy := a[i] in call P(copy); a[i] := copy end
    """
    entry, place, operands = scope.find("procedure", node.name, ProcedureEntry), scope.place(node), Operands(scope)
    targets, values = _arguments(scope, node, entry)
    names, copies, stores = list(targets), dict[str, Entry](), list[s.Node]()
    loads: list[s.Node] = []
    for position, (target, type_) in enumerate(zip(targets, entry.procedure.references, strict=True)):
        root = s.split_selectors(target)[0]
        if root is not target and isinstance(root, s.Name):
            name = names[position] = s.Name(target.start, target.start, f"copy {position}")
            shape = open_dimensions(scope, target) if type_.element else ()
            if type_.element and prod(shape) != type_.length:
                scope.fail("type", f"expected `{type_}`", target)
            variable = Variable("copy", type_, place, None, True)
            copies[name.text] = VariableEntry(place, variable, DeclaredType(type_.element or type_, shape))
            if position not in entry.outputs and type_.element:
                loads.append(s.Assign(target.start, target.end, name, target))
            elif position not in entry.outputs:
                variable.initial = operands.typed(target, type_)
            stores.append(s.Assign(target.start, target.end, target, name))
    if not copies:
        return operands.before(k.Call(place, *_invocation(scope, "procedure", node, operands)))
    direct = s.Block(node.start, node.end, [[*loads, replace(node, references=names, arguments=values), *stores]])
    variables = tuple(each.variable for each in copies.values() if isinstance(each, VariableEntry))
    return operands.before(k.DeclareVariables(place, variables, scope.lower_with(DATA, copies, direct, node)))


def execute(scope: Scope, node: s.Exec) -> k.Statement:
    """exec T(x)(e) return R do q end      abort Exec(T) when R do Collect(T); q end"""
    place, operands = scope.place(node), Operands(scope)
    launches, cases = [], []
    for case in node.cases:
        assert case.signal
        name, entry, index = references.signal_element(scope, case.signal)
        if entry.role is not Role.RETURN or not isinstance(index, Literal):
            scope.fail("type", f"`{name.text}` is not one return signal", name, see=[entry.place])
        wire = entry.wires[int(index.value)]
        launch = k.Launch(*_invocation(scope, "task", case, operands), wire.signal, scope.place(case))
        scope.note_launch(launch, scope.place(name))
        launches.append(launch)
        handler = k.sequence(place, [k.Collect(launch.place, launch), scope.lower(case.body, case)])
        cases.append(k.Case(wire.status(scope.place(case.signal)), handler))
    return operands.before(k.Abort(place, k.Exec(place, tuple(launches)), tuple(cases)))
