"""The declarations at the head of a unit, with those of the units that it extends, and what each is bound to.

A type, constant, function, procedure or task without a definition is a formal. Going outwards from its instance, it is
bound by the first renaming of its name or the first caller that declares it. If there is neither, the host supplies it.
"""

from __future__ import annotations

from contextlib import suppress
from math import prod

from esterel.diagnostics import Diagnostic, nearest
from esterel.elaborate.expressions import operators, translation, typenames
from esterel.elaborate.expressions.statuses import without_statuses
from esterel.elaborate.expressions.translation import typed
from esterel.elaborate.library import Abandoned, Mistake
from esterel.elaborate.scope import (
    DATA,
    FUNCTION,
    SIGNAL,
    TYPE,
    Actual,
    ConstantEntry,
    DeclaredType,
    Entry,
    FunctionEntry,
    Key,
    ProcedureEntry,
    Scope,
    SignalEntry,
    TypeEntry,
    VariableEntry,
    Wire,
)
from esterel.elaborate.statements import signals
from esterel.elaborate.statements.control import property_
from esterel.elaborate.statements.signals import SignalDescription
from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import subexpressions as parts_of
from esterel.ir.operators import Op
from esterel.ir.types import Kind, Type, abstract
from esterel.source import Place
from esterel.support.record import replace
from esterel.syntax import tree as s
from esterel.syntax.grammar import RESERVED

# Data objects


def constant_value(scope: Scope, value: d.Expression, node: s.Node) -> d.Expression:
    """Refuses what depends on the running program."""
    value = operators.folded(scope, without_statuses(scope, value, node, "a constant"))
    if not all(isinstance(part, (d.Literal, d.HostConstant, d.Apply)) for part in parts_of(value)):
        scope.fail("type", "this is not a constant", node, "expected literals and constants only")
    return value


def _binding(scope: Scope, space: str, name: s.Name, own: Entry) -> Actual | Entry:
    scope.asked.add((space, name.text))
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
    if item.name.text in typenames.PREDEFINED:
        scope.fail("name", f"`{item.name.text}` is predefined", item.name, "it cannot be declared again")
    if item.definition and not (generic and _is_given(scope, TYPE, item.name)):
        _refuse_renaming(scope, TYPE, item.name)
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
    classic = item.classic and not generic and not dimensions and type_.kind not in (Kind.SIZED, Kind.BITS)
    if item.value and not (generic and _is_given(scope, DATA, name)):
        nodes = typenames.table_items(scope, item.value, dimensions)
        values = [_settled(constant_value(scope, typed(scope, node, type_), node)) for node in nodes]
        own = ConstantEntry(place, values, dimensions, True if classic else None)
        if not classic or not isinstance(item.value, (s.Number, s.Unary, s.String, s.Truth)):
            _refuse_renaming(scope, DATA, name)
            return own
    elif dimensions:
        scope.fail("type", "an array of constants needs its values", item, "write `= {...}`")
    else:
        own = ConstantEntry(
            place, [d.HostConstant(type_, d.Constant(name.text, type_, place))], (), False if classic else None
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
    parameters = tuple(typenames.scalar(scope, node) for node in item.parameters)
    result = typenames.scalar(scope, item.result)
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
    place = scope.place(item.name)
    references = tuple(typenames.scalar(scope, node) for node in item.references)
    parameters = tuple(typenames.scalar(scope, node) for node in item.parameters)
    own = d.Procedure(item.name.text, references, parameters, place)
    binding = _binding(scope, space, item.name, ProcedureEntry(place, own))
    bound = _entry_of(binding)
    assert isinstance(bound, ProcedureEntry)
    if (bound.procedure.references, bound.procedure.parameters) != (references, parameters):
        raise _disagree(scope, item.name, binding, _parameters(own), _parameters(bound.procedure))
    return ProcedureEntry(place, bound.procedure)


def _parameters(procedure: d.Procedure) -> str:
    return f"`({', '.join(map(str, procedure.references))})({', '.join(map(str, procedure.parameters))})`"


# Renamings


def read_actuals(scope: Scope, renamings: list[s.Renaming]) -> dict[Key, Actual]:
    """An element of a formal array is keyed by its name, as in `T[0]`."""
    actuals: dict[Key, Actual] = {}
    for renaming in renamings:
        try:
            formal, key = _formal(scope, renaming)
        except Abandoned:
            continue
        entry: Entry | str = Entry(scope.place(renaming.actual))
        try:
            entry = _actual(scope, renaming.kind, renaming.actual)
        except Abandoned:
            scope.statuses.clear()
        if key in actuals:
            scope.error("module", f"`{key[1]}` is renamed twice", formal)
        actuals.setdefault(key, Actual(entry, scope.place(renaming.actual), scope.place(formal)))
    return actuals


def _formal(scope: Scope, renaming: s.Renaming) -> tuple[s.Node, Key]:
    name, selectors = s.split_selectors(renaming.formal or renaming)
    if not isinstance(name, s.Name):
        scope.fail("syntax", "expected `value / NAME`", renaming)
    text = name.text
    for selector in selectors:
        if not isinstance(selector, s.Index):
            scope.fail("type", "only a bit vector can be sliced", selector)
        text += f"[{translation.static(scope, selector.index)}]"
    return renaming.formal or name, (renaming.kind, text)


def _actual(scope: Scope, space: str, node: s.Node) -> Entry | str:
    place = scope.place(node)
    if space == SIGNAL:
        return actual_signal(scope, node)
    if space == TYPE:
        assert isinstance(node, s.TypeName)
        return TypeEntry(place, typenames.declared_type(scope, node))
    if space == DATA:
        if isinstance(node, s.Name) and isinstance(scope.names[DATA].get(node.text), VariableEntry):
            scope.fail("module", f"`{node.text}` is a variable", node, "expected a constant or a literal")
        value = constant_value(scope, translation.expression(scope, node), node)
        return ConstantEntry(place, [value])
    assert isinstance(node, s.Name)
    if space == FUNCTION and (node.text in RESERVED or not node.text[0].isalpha()):
        return node.text
    return scope.find(space, node, Entry)


def actual_signal(scope: Scope, node: s.Node) -> SignalEntry:
    name, selectors = s.split_selectors(node)
    assert isinstance(name, s.Name)
    entry = scope.find(SIGNAL, name, SignalEntry)
    if not selectors:
        return entry
    if len(selectors) > len(entry.dimensions):
        scope.fail("type", f"`{name.text}` is not an array of that many dimensions", node, see=[entry.place])
    picked, rest = entry.dimensions[: len(selectors)], entry.dimensions[len(selectors) :]
    index = translation.position(scope, name, picked, selectors)
    if not isinstance(index, d.Literal):
        scope.fail("type", "the index of a renamed signal must be known at compile time", node)
    first = int(index.value) * prod(rest)
    return SignalEntry(entry.place, entry.role, entry.type, entry.wires[first : first + prod(rest)], rest)


def _bind_signal(scope: Scope, name: s.Name, formal: SignalDescription, initial: d.Expression | None) -> SignalEntry:
    """The interface signal of an instance: wires of its own, of the same kind as the actual's.

    v5 ignores the formal's initial value, but a module of v7 counts on its `init`.
    """
    actual = scope.renamed.get((SIGNAL, name.text))
    if formal.dimensions and not actual and any(key[1].startswith(f"{name.text}[") for key in scope.renamed):
        scope.spend(prod(formal.dimensions), name)
        names = signals.element_names(name.text, formal.dimensions)
        wires = [_element(scope, name, formal, text, position) for position, text in enumerate(names)]
    else:
        wires = _checked(scope, name, name.text, formal, actual or _implicit(scope, name, name.text))
    place = scope.place(name)
    names = signals.element_names(name.text, formal.dimensions)
    wires = [_formal_wire(text, formal, place, wire) for text, wire in zip(names, wires, strict=False)]  # none for tick
    for wire in wires:
        wire.observed = scope.linkage.every_signal
    entry = formal.entry(place, wires)
    if isinstance(initial, d.Literal) and "temp" in formal.qualifiers:
        entry.default = initial
    elif isinstance(initial, d.Literal) and "init" in formal.qualifiers and formal.role is d.Role.OUTPUT:
        for wire in wires:
            wire.initialise(initial)
    return entry


def _formal_wire(name: str, formal: SignalDescription, place: Place, actual: Wire) -> Wire:
    """A formal sensor that is given a signal is an input: its readers wait for the emissions."""
    role = d.Role.INPUT if formal.role is d.Role.SENSOR and actual.signal.role is not d.Role.SENSOR else formal.role
    signal = d.Signal(name, role, formal.type, place, None, actual.signal.combine)
    total = actual.total and replace(actual.total, name=f"{name}_total", place=place)
    wire = Wire(signal, {}, actual.combine, actual.registered, total=total, default=actual.default, actual=actual)
    wire.reg_formal = "reg" in formal.qualifiers
    return wire


def _element(scope: Scope, name: s.Name, formal: SignalDescription, text: str, position: int) -> Wire:
    actual = scope.renamed.get((SIGNAL, text))
    if actual is None:
        return _checked(scope, name, name.text, formal, _implicit(scope, name, text))[position]
    wires = _checked(scope, name, text, formal._replace(dimensions=()), actual)
    if not wires:
        scope.error_at(actual.place, "`tick` cannot stand for an element of an array", scope.place(name))
        raise Abandoned
    return wires[0]


def _implicit(scope: Scope, name: s.Name, shown: str) -> Actual:
    assert scope.caller and scope.instance
    place, entry = scope.instance.place, scope.caller.names[SIGNAL].get(name.text)
    if entry is None:
        scope.unbound.append((scope.place(name), shown))
        raise Abandoned
    return Actual(entry, place, place)


def _checked(scope: Scope, name: s.Name, shown: str, formal: SignalDescription, actual: Actual) -> list[Wire]:
    actual.used = True
    entry = actual.entry
    if not isinstance(entry, SignalEntry):
        raise Abandoned
    if problem := _mismatch(formal, entry):
        assert scope.instance
        message = f"`{shown}` of module `{scope.instance.module}` is {problem[0]}, but is given {problem[1]}"
        scope.error_at(actual.place, message, scope.place(name))
        raise Abandoned
    return entry.wires


def _mismatch(formal: SignalDescription, actual: SignalEntry) -> tuple[str, str] | None:
    if (formal.type, formal.dimensions) != (actual.type, actual.dimensions):
        return _kind_of(formal), _kind_of(actual)
    if actual.role is d.Role.SENSOR and formal.role is not d.Role.SENSOR:
        return "a signal", "a sensor"
    if (formal.role is d.Role.RETURN) != (actual.role is d.Role.RETURN) and formal.role is not d.Role.SENSOR:
        kinds = "a return signal", "an ordinary signal"
        return kinds if formal.role is d.Role.RETURN else kinds[::-1]
    if formal.combine and formal.combine is not actual.wires[0].combine:
        return "a combined signal", "one that is combined otherwise" if actual.wires[0].combine else "a single one"
    return None


def _kind_of(signal: SignalDescription | SignalEntry) -> str:
    kind = f"signal of `{DeclaredType(signal.type)}`" if signal.type else "pure signal"
    if not signal.dimensions:
        return f"a {kind}"
    return f"an array of {' by '.join(map(str, signal.dimensions))} {kind.replace('signal', 'signals', 1)}"


def report_unmatched(scope: Scope, unit: str, actuals: dict[Key, Actual]) -> None:
    """Reports renamings that matched no formal, then signals that got no actual, unless a slip explains both."""
    intended = set()
    for (space, name), actual in actuals.items():
        entry = scope.names[space].get(name.partition("[")[0])
        if entry and scope.linkage.uses is not None:
            scope.linkage.uses.append((actual.formal, entry.place))
        if not actual.used and type(entry) is not Entry and not scope.linkage.report.is_full:
            near = nearest(name, [known for known in scope.names[space] if known not in (name, "tick")])
            label = f"did you mean `{near}`?" if near else "a renaming reads `actual / formal`"
            error = Diagnostic("module", f"`{unit}` has no {space} `{name}` to rename", actual.formal, label)
            scope.linkage.report.add(error)
            intended.add(near)
    while scope.instance and actuals is scope.renamed and scope.unbound:
        declaration, shown = scope.unbound.pop(0)
        if shown not in intended and not scope.linkage.report.is_full:
            help = f"declare `{shown}` here, or rename it with `[signal ... / {shown}]`"
            message = f"module `{unit}` needs a signal `{shown}`, and none is visible"
            scope.error_at(scope.instance.place, message, declaration, help)


# The header

_ROLES = {role.value: role for role in d.Role}
_MIRRORED = {d.Role.INPUT: d.Role.OUTPUT, d.Role.OUTPUT: d.Role.INPUT}


class Header:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.wires: list[Wire] = []  # of the main module: an instance's signals are declared by a caller
        self.formals: list[tuple[d.Role, Wire]] = []  # of an instance, with their declared roles
        self.generics: dict[str, Type | d.Expression] = {}
        self.exclusions: list[k.Exclusion] = []
        self.implications: list[k.Implication] = []
        self.assertions: list[k.Statement] = []
        self._open: dict[str, None] = {}  # the chain of `extends`
        self._read: set[tuple[str, bool]] = set()  # units whose data, and whose signals, are already in
        self._read_unit(scope.unit, with_signals=True, mirrored=False)

    def _read_unit(self, unit: s.Unit, with_signals: bool, mirrored: bool) -> None:
        scope, name = self.scope, unit.name.text
        with_data = (name, False) not in self._read
        with_signals = with_signals and (name, True) not in self._read
        if not with_data and not with_signals:
            return
        self._read |= {(name, False), (name, with_signals)}
        self._open[name] = None
        scope.linkage.visited.add(name)
        scope.note_use(unit.name, scope.place(unit.name))
        for declaration in unit.declarations:
            keyword = declaration.keyword
            about_signals = keyword in _ROLES or keyword in ("relation", "assert")
            if about_signals and unit.keyword == "data":
                scope.error("syntax", f"a data unit cannot hold `{keyword}`", declaration, help="use an `interface`")
                continue
            for item in declaration.items:
                if isinstance(item, s.Extension):
                    self._extend(item, with_signals, mirrored)
                elif about_signals and with_signals:
                    self._signal_item(keyword, item, mirrored)
                elif not about_signals and with_data:
                    self._data_item(keyword, item, declaration.generic)
        del self._open[name]

    def _extend(self, node: s.Extension, with_signals: bool, mirrored: bool) -> None:
        scope, library = self.scope, self.scope.linkage.library
        member = library.members.get(node.name.text)
        if member is None:
            library.report_unknown(node.name.text, scope.place(node.name), "unit")
            scope.incomplete = True
            return
        scope.note_use(node.name, member.place(member.unit.name))
        if node.name.text in self._open:
            scope.error("module", f"`{node.name.text}` extends itself", node.name)
            return
        scope.reach(len(self._open), node)
        scope.spend(sum(map(member.file.tokens_in, member.unit.declarations)), node)
        actuals = read_actuals(scope, [each for each in node.renamings if self._renames_data(each)])
        outer = scope.file, scope.renamed
        scope.file, scope.renamed = member.file, scope.renamed | actuals if actuals else scope.renamed
        scope.linkage.offer(actuals)
        self._read_unit(member.unit, with_signals and node.view != "data", mirrored != (node.view == "mirror"))
        scope.linkage.withdraw(actuals)
        scope.file, scope.renamed = outer
        report_unmatched(scope, node.name.text, actuals)

    def _renames_data(self, renaming: s.Renaming) -> bool:
        if renaming.kind == SIGNAL:
            self.scope.error("module", "`extends` cannot rename a signal", renaming)
        return renaming.kind != SIGNAL

    def _data_item(self, space: str, item: s.Node, generic: bool) -> None:
        scope = self.scope
        assert isinstance(item, (s.TypeItem, s.DataItem, s.FunctionItem, s.ProcedureItem))
        entry = Entry(scope.place(item.name))
        with suppress(Abandoned):
            if isinstance(item, s.TypeItem):
                entry = declare_type(scope, item, generic)
            elif isinstance(item, s.DataItem):
                entry = declare_constant(scope, item, generic)
            elif isinstance(item, s.FunctionItem):
                entry = declare_function(scope, item)
            else:
                entry = declare_procedure(scope, space, item)
        scope.declare(space, item.name, entry, scope.names[space])
        scope.header.setdefault((space, item.name.text), entry)
        if generic or (space, item.name.text) in scope.asked:
            if isinstance(entry, TypeEntry):
                self.generics[item.name.text] = entry.declared.element
            elif isinstance(entry, ConstantEntry):
                self.generics[item.name.text] = entry.values[0]

    def _signal_item(self, keyword: str, item: s.Node, mirrored: bool) -> None:
        scope = self.scope
        if isinstance(item, s.SignalItem):
            role, entry = _ROLES[keyword], Entry(scope.place(item.name))
            try:
                entry = self._signal(item, _MIRRORED.get(role, role) if mirrored else role)
            except Abandoned:
                scope.statuses.clear()
            scope.declare(SIGNAL, item.name, entry, scope.names[SIGNAL])
        elif isinstance(item, s.Assert):
            with suppress(Abandoned):
                self.assertions.append(property_(scope, item))
        elif isinstance(item, s.Relation) and not mirrored:
            with suppress(Abandoned):
                self._relation(item)

    def _signal(self, item: s.SignalItem, role: d.Role) -> SignalEntry:
        scope = self.scope
        described = signals.describe(scope, item, role)
        node = item.channel.initial if item.channel else None
        initial = self._initial(node, described.type) if node and described.type else None
        if scope.caller and item.name.text != "tick":
            entry = _bind_signal(scope, item.name, described, initial)
            self.formals += [(entry.role, wire) for wire in entry.wires]
            return entry
        entry = signals.create(scope, item, described, initial)
        self.wires += entry.wires
        return entry

    def _initial(self, node: s.Node, type_: Type) -> d.Expression:
        scope, static_reads = self.scope, self.scope.static_reads
        value = core = constant_value(scope, translation.typed(scope, node, type_), node)
        while isinstance(core, d.Apply) and core.op in (Op.NEG, Op.NOT):
            core = core.operands[0]
        computed = isinstance(node, s.Binary) and scope.static_reads == static_reads and type_.name
        if computed or not isinstance(core, (d.Literal, d.HostConstant)) and scope.linkage.expands and not scope.caller:
            scope.fail("type", "the initial value of an interface signal must be a literal or a constant", node)
        return value

    def _relation(self, node: s.Relation) -> None:
        sides = [self._related(side, whole_arrays=node.operator == "#") for side in node.signals]
        if self.scope.caller is None and node.operator == "#":
            self.exclusions.append(k.Exclusion(tuple(signal for side in sides for signal in side)))
        elif self.scope.caller is None:
            self.implications.append(k.Implication(sides[0][0], sides[1][0]))

    def _related(self, node: s.Node, whole_arrays: bool) -> list[d.Signal]:
        name, _ = s.split_selectors(node)
        assert isinstance(name, s.Name)
        entry = actual_signal(self.scope, node)
        if name.text == "tick" or entry.role not in (d.Role.INPUT, d.Role.INPUTOUTPUT, d.Role.RETURN):
            self.scope.fail(
                "type", f"`{name.text}` is not an input", node, "a relation is about inputs", see=[entry.place]
            )
        if entry.dimensions and not whole_arrays:
            self.scope.fail("type", f"`{name.text}` is an array", node, "pick an element")
        return [wire.signal for wire in entry.wires]
