"""Declarations of types, constants, functions, procedures and tasks, and what each is bound to.

One without a definition is a formal. Going outwards from its instance, it is bound by the first renaming of its
name or the first caller that declares it. If there is neither, `--set` gives its value, or else the host supplies it.
"""

from __future__ import annotations

from esterel.elaborate.expressions import operators, typenames
from esterel.elaborate.expressions.arguments import typed
from esterel.elaborate.expressions.arrays import table_items
from esterel.elaborate.expressions.statuses import without_statuses
from esterel.elaborate.library import Abandoned, Mistake
from esterel.elaborate.scope import (
    DATA,
    FUNCTION,
    TYPE,
    Actual,
    ConstantEntry,
    DeclaredType,
    Entry,
    FunctionEntry,
    ProcedureEntry,
    Scope,
    TypeEntry,
)
from esterel.ir.kernel import data as d
from esterel.ir.types import Kind, Type, abstract
from esterel.syntax import tree as s


def constant_value(scope: Scope, value: d.Expression, node: s.Node) -> d.Expression:
    """Refuses what depends on the running program."""
    value = operators.folded(scope, without_statuses(scope, value, node, "a constant"))
    if not all(isinstance(part, (d.Literal, d.HostConstant, d.Apply)) for part in d.subexpressions(value)):
        scope.fail("type", "this is not a constant", node, "expected literals and constants only")
    return value


def _binding(scope: Scope, space: str, name: s.Name, own: Entry) -> Actual | Entry:
    scope.asked.add((space, name.text))
    offers = scope.linkage.offers[space, name.text]
    binding = offers[-1] if offers else scope.linkage.host.setdefault((space, name.text), own)
    if isinstance(binding, Entry):
        scope.note_namesakes(own.place, binding.place)
    else:
        binding.used = True
        if scope.linkage.findings:  # the renaming may be that of a module further up
            scope.linkage.findings.uses.append((binding.formal, own.place))
    return binding


def _entry_of(binding: Actual | Entry) -> Entry | str:
    entry = binding.entry if isinstance(binding, Actual) else binding
    if type(entry) is Entry:
        raise Abandoned
    return entry


def _disagree(scope: Scope, name: s.Name, binding: Actual | Entry, ours: str, theirs: str, help: str = "") -> Abandoned:
    if isinstance(binding, Actual):
        scope.error_at(binding.place, f"this is {theirs}, but `{name.text}` is {ours}", scope.place(name), help)
    else:
        scope.error_at(
            scope.place(name), f"`{name.text}` is {ours} here, but {theirs} in another module", binding.place, help
        )
    return Abandoned()


def _refuse_renaming(scope: Scope, space: str, name: s.Name, binding: Actual | Entry | None = None) -> None:
    actual = binding or scope.renamed.get((space, name.text))
    if isinstance(actual, Actual):
        actual.used = True
        help = "declare it `generic`" if space == DATA else ""
        scope.error_at(
            actual.formal, f"`{name.text}` has a definition, so it cannot be renamed", scope.place(name), help
        )


def declare_type(scope: Scope, item: s.TypeItem, generic: bool) -> Entry:
    place = scope.place(item.name)
    if item.name.text in typenames.PREDEFINED:
        scope.fail("name", f"`{item.name.text}` is predefined", item.name, "it cannot be declared again")
    if item.definition and not (generic and _is_given(scope, TYPE, item.name)):
        _refuse_renaming(scope, TYPE, item.name)
        if isinstance(item.definition, s.TypeBody):
            return TypeEntry(place, DeclaredType(typenames.defined_type(scope, item.name, item.definition)))
        return TypeEntry(place, typenames.declared_type(scope, item.definition))
    bound = _entry_of(_binding(scope, TYPE, item.name, TypeEntry(place, DeclaredType(abstract(item.name.text)))))
    assert isinstance(bound, TypeEntry)
    if generic and not scope.linkage.expands:
        raise Abandoned  # what it allows depends on the instance
    return TypeEntry(place, bound.declared)


def _is_given(scope: Scope, space: str, name: s.Name) -> bool:
    """Does a generic object with a default get another value?"""
    return (space, name.text) in scope.renamed or bool(scope.caller and (space, name.text) in scope.caller.header)


def declare_constant(scope: Scope, item: s.DataItem, generic: bool) -> Entry:
    place, name = scope.place(item.name), item.name
    type_, dimensions = typenames.item_type(scope, item)
    classic = (
        item.classic
        and not generic
        and not dimensions
        and type_.kind not in (Kind.SIZED, Kind.BITS, Kind.ENUM, Kind.STRUCT)
    )
    is_open = generic and not _is_given(scope, DATA, name) if item.value else not scope.linkage.offers[DATA, name.text]
    if is_open and (setting := scope.linkage.library.settings.get(name.text)):
        assert setting.unit.body
        scope.asked.add((DATA, name.text))
        file, scope.file = scope.file, setting.file
        try:
            return ConstantEntry(place, _values(scope, setting.unit.body, type_, dimensions), dimensions)
        finally:
            scope.file = file
    if item.value and not (generic and _is_given(scope, DATA, name)):
        own = ConstantEntry(place, _values(scope, item.value, type_, dimensions), dimensions, True if classic else None)
        if not classic or not isinstance(item.value, (s.Number, s.Unary, s.String, s.Truth)):
            _refuse_renaming(scope, DATA, name)
            return own
    elif dimensions:
        scope.fail("type", "an array of constants needs its values", item, "write `= {...}`")
    else:
        own = ConstantEntry(
            place, [d.HostConstant(type_, d.Constant(name.text, type_, place))], (), False if classic else None
        )
        if scope.linkage.findings and scope.instance and not scope.linkage.offers[DATA, name.text]:
            scope.linkage.findings.host_constants.append((d.Constant(name.text, type_, place), generic))
    return _bound_constant(scope, name, own, _binding(scope, DATA, name, own))


def _values(scope: Scope, node: s.Node, type_: Type, dimensions: tuple[int, ...]) -> list[d.Expression]:
    items = table_items(scope, node, dimensions)
    return [_settled(constant_value(scope, typed(scope, item, type_), item)) for item in items]


def _bound_constant(scope: Scope, name: s.Name, own: ConstantEntry, binding: Actual | Entry) -> Entry:
    bound, type_ = _entry_of(binding), own.values[0].type
    assert isinstance(bound, ConstantEntry)
    if own.fixed and (isinstance(binding, Actual) or bound.fixed is None):
        _refuse_renaming(scope, DATA, name, binding)
        return own
    of_a_sibling = binding is not own and binding is scope.linkage.host.get((DATA, name.text))
    comparable = None not in (own.fixed, bound.fixed) or of_a_sibling and bound.fixed
    if isinstance(binding, Entry) and comparable and _summary(own) != _summary(bound):
        help = (
            f"pass it on with `run ... [constant {name.text} / {name.text}]`" if bound.fixed and not own.fixed else ""
        )
        raise _disagree(scope, name, binding, _summary(own), _summary(bound), help)
    try:
        if bound.dimensions:
            raise Mistake("")
        value = operators.converted(scope, bound.values[0], type_, own.place)
    except Mistake:
        raise _disagree(scope, name, binding, f"of `{type_}`", _summary(bound, True)) from None
    return ConstantEntry(own.place, [_settled(value)], (), own.fixed)


def _settled(value: d.Expression) -> d.Expression:
    """An `integer` constant has the value that its literal wrapped to, whatever it meets later."""
    return d.Literal(value.type, value.value) if isinstance(value, d.Literal) else value


def _summary(entry: ConstantEntry, show_any_value: bool = False) -> str:
    value = entry.values[0]
    if isinstance(value, d.Literal) and (entry.fixed or show_any_value) and not entry.dimensions:
        return f"the `{value.type}` {str(value.value).lower() if isinstance(value.value, bool) else repr(value.value)}"
    return f"a constant of `{DeclaredType(value.type, entry.dimensions)}`" + " without a value" * (entry.fixed is False)


def declare_function(scope: Scope, item: s.FunctionItem) -> Entry:
    place = scope.place(item.name)
    for node in item.parameters:
        if node.mode.endswith("out"):
            scope.fail("type", f"a function has no `{node.mode}` parameter", node, help="declare a procedure")
    parameters = tuple(typenames.parameter(scope, node) for node in item.parameters)
    result = typenames.result(scope, item.result)
    own = FunctionEntry(place, d.Function(item.name.text, parameters, result, place), parameters, result)
    binding = _binding(scope, FUNCTION, item.name, own)
    bound = _entry_of(binding)
    if isinstance(bound, str):
        if not _suits(scope, bound, own):
            raise _disagree(scope, item.name, binding, _signature(own), f"the operator `{bound}`")
        return FunctionEntry(place, bound, parameters, result)
    assert isinstance(bound, FunctionEntry)
    if (bound.parameters, bound.result) != (parameters, result):
        raise _disagree(scope, item.name, binding, _signature(own), _signature(bound))
    return FunctionEntry(place, bound.target, parameters, result)


def _suits(scope: Scope, operator: str, function: FunctionEntry) -> bool:
    place = function.place
    operands: list[d.Expression] = [d.Read(type_, d.Variable("", type_, place), place) for type_ in function.parameters]
    try:
        operators.converted(scope, operators.applied(scope, operator, operands, place), function.result, place)
    except Mistake:
        return False
    return True


def _signature(entry: FunctionEntry) -> str:
    return f"`({', '.join(map(str, entry.parameters))}) : {entry.result}`"


def declare_procedure(scope: Scope, space: str, item: s.ProcedureItem) -> Entry:
    """v5's two lists are v7's one, with the first `inout` and the second `in`."""
    place, nodes = scope.place(item.name), [*item.references, *(item.parameters or ())]
    if item.parameters is not None and (moded := next((node for node in nodes if node.mode), None)):
        scope.fail("syntax", f"`{moded.mode}` belongs in a single list of parameters", moded)
    written = item.references if item.parameters is not None else [node for node in nodes if node.mode.endswith("out")]
    read = [node for node in nodes if node not in written]
    references, parameters = [tuple(typenames.parameter(scope, node) for node in each) for each in (written, read)]
    for node, type_ in zip(written + read, references + parameters, strict=True):
        if space == "task" and type_.element and type_.element.kind is Kind.ABSTRACT:
            scope.fail("type", f"a task cannot take an array of `{type_.element}`", node, help="a procedure can")
    order = () if written + read == nodes else tuple(map((written + read).index, nodes))
    own = d.Procedure(item.name.text, references, parameters, place, order)
    binding = _binding(scope, space, item.name, ProcedureEntry(place, own))
    bound = _entry_of(binding)
    assert isinstance(bound, ProcedureEntry)
    if (bound.procedure.references, bound.procedure.parameters, bound.procedure.order) != (
        references,
        parameters,
        order,
    ):
        raise _disagree(scope, item.name, binding, _parameters(own), _parameters(bound.procedure))
    return ProcedureEntry(place, bound.procedure, frozenset(n for n, node in enumerate(written) if node.mode == "out"))


def _parameters(procedure: d.Procedure) -> str:
    if procedure.order:
        modes = [f"inout {each}" for each in procedure.references] + [f"in {each}" for each in procedure.parameters]
        return f"`({', '.join(procedure.as_declared(modes))})`"
    return f"`({', '.join(map(str, procedure.references))})({', '.join(map(str, procedure.parameters))})`"
