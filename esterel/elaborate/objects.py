"""Declarations of types, constants, functions, procedures and tasks, and what each is bound to.

One without a definition is a formal. Going outwards from its instance, it is bound by the first renaming of its
name or the first caller that declares it. If there is neither, the host supplies it.
"""

from __future__ import annotations

from esterel.elaborate import operators, shapes
from esterel.elaborate.entries import ConstantEntry, Entry, FunctionEntry, ProcedureEntry, Shape, TypeEntry
from esterel.elaborate.expressions import typed
from esterel.elaborate.library import Abandoned, Mistake
from esterel.elaborate.scope import DATA, FUNCTION, TYPE, Actual, Scope
from esterel.elaborate.statuses import without_statuses
from esterel.ir.kernel.data import (
    Apply,
    Constant,
    Expression,
    Function,
    HostConstant,
    Literal,
    Procedure,
    Read,
    Variable,
)
from esterel.ir.kernel.data import subexpressions as parts_of
from esterel.ir.types import Kind, abstract
from esterel.syntax import tree as s


def constant_value(scope: Scope, value: Expression, node: s.Node) -> Expression:
    """Refuses what depends on the running program."""
    value = operators.folded(scope, without_statuses(scope, value, node, "a constant"))
    if not all(isinstance(part, (Literal, HostConstant, Apply)) for part in parts_of(value)):
        scope.fail("type", "this is not a constant", node, "expected literals and constants only")
    return value


def _binding(scope: Scope, space: str, name: s.Name, own: Entry) -> Actual | Entry:
    offers = scope.linkage.offers[space, name.text]
    if not offers:
        return scope.linkage.host.setdefault((space, name.text), own)
    if isinstance(offers[-1], Actual):
        offers[-1].used = True
    return offers[-1]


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
    if item.name.text in shapes.PREDEFINED:
        scope.fail("name", f"`{item.name.text}` is predefined", item.name, "it cannot be declared again")
    if item.definition and not (generic and _is_given(scope, TYPE, item.name)):
        _refuse_renaming(scope, TYPE, item.name)
        return TypeEntry(place, shapes.shape(scope, item.definition))
    bound = _entry_of(_binding(scope, TYPE, item.name, TypeEntry(place, Shape(abstract(item.name.text)))))
    assert isinstance(bound, TypeEntry)
    if generic and not scope.linkage.expands:
        raise Abandoned  # what it allows depends on the instance
    return TypeEntry(place, bound.shape)


def _is_given(scope: Scope, space: str, name: s.Name) -> bool:
    """Does a generic object with a default get another value?"""
    return (space, name.text) in scope.renamed or bool(scope.caller and (space, name.text) in scope.caller.header)


def declare_constant(scope: Scope, item: s.DataItem, generic: bool) -> Entry:
    place, name = scope.place(item.name), item.name
    type_, dimensions = shapes.item_shape(scope, item)
    classic = item.classic and not generic and not dimensions and type_.kind not in (Kind.SIZED, Kind.BITS)
    if item.value and not (generic and _is_given(scope, DATA, name)):
        nodes = shapes.elements(scope, item.value, dimensions)
        values = [_settled(constant_value(scope, typed(scope, node, type_), node)) for node in nodes]
        own = ConstantEntry(place, values, dimensions, True if classic else None)
        if not classic or not isinstance(item.value, (s.Number, s.Unary, s.String, s.Truth)):
            _refuse_renaming(scope, DATA, name)
            return own
    elif dimensions:
        scope.fail("type", "an array of constants needs its values", item, "write `= {...}`")
    else:
        own = ConstantEntry(
            place, [HostConstant(type_, Constant(name.text, type_, place))], (), False if classic else None
        )
    return _bound_constant(scope, name, own, _binding(scope, DATA, name, own))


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


def _settled(value: Expression) -> Expression:
    """An `integer` constant has the value that its literal wrapped to, whatever it meets later."""
    return Literal(value.type, value.value) if isinstance(value, Literal) else value


def _summary(entry: ConstantEntry, show_any_value: bool = False) -> str:
    value = entry.values[0]
    if isinstance(value, Literal) and (entry.fixed or show_any_value) and not entry.dimensions:
        return f"the `{value.type}` {str(value.value).lower() if isinstance(value.value, bool) else repr(value.value)}"
    return f"a constant of `{Shape(value.type, entry.dimensions)}`" + " without a value" * (entry.fixed is False)


def declare_function(scope: Scope, item: s.FunctionItem) -> Entry:
    place = scope.place(item.name)
    parameters = tuple(shapes.scalar(scope, node) for node in item.parameters)
    result = shapes.scalar(scope, item.result)
    own = FunctionEntry(place, Function(item.name.text, parameters, result, place), parameters, result)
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
    operands: list[Expression] = [Read(type_, Variable("", type_, place), place) for type_ in function.parameters]
    try:
        operators.converted(scope, operators.applied(scope, operator, operands, place), function.result, place)
    except Mistake:
        return False
    return True


def _signature(entry: FunctionEntry) -> str:
    return f"`({', '.join(map(str, entry.parameters))}) : {entry.result}`"


def declare_procedure(scope: Scope, space: str, item: s.ProcedureItem) -> Entry:
    place = scope.place(item.name)
    references = tuple(shapes.scalar(scope, node) for node in item.references)
    parameters = tuple(shapes.scalar(scope, node) for node in item.parameters)
    own = Procedure(item.name.text, references, parameters, place)
    binding = _binding(scope, space, item.name, ProcedureEntry(place, own))
    bound = _entry_of(binding)
    assert isinstance(bound, ProcedureEntry)
    if (bound.procedure.references, bound.procedure.parameters) != (references, parameters):
        raise _disagree(scope, item.name, binding, _parameters(own), _parameters(bound.procedure))
    return ProcedureEntry(place, bound.procedure)


def _parameters(procedure: Procedure) -> str:
    return f"`({', '.join(map(str, procedure.references))})({', '.join(map(str, procedure.parameters))})`"
