"""The declarations at the head of a unit, with those of the units that it extends and of its ports."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from math import prod
from typing import NamedTuple

from esterel.elaborate.expressions import memories, typenames
from esterel.elaborate.expressions.arguments import typed
from esterel.elaborate.expressions.statuses import Operands
from esterel.elaborate.library import Abandoned, Member
from esterel.elaborate.modules.objects import (
    constant_value,
    declare_constant,
    declare_function,
    declare_procedure,
    declare_type,
)
from esterel.elaborate.modules.renamings import actual_signal, bind_memory, bind_signal, read_actuals, report_unmatched
from esterel.elaborate.scope import (
    SIGNAL,
    Actual,
    ConstantEntry,
    Entry,
    Key,
    MemoryEntry,
    PortEntry,
    Scope,
    SignalEntry,
    TypeEntry,
    Wire,
)
from esterel.elaborate.statements import signals
from esterel.elaborate.statements.control import property_
from esterel.elaborate.statements.signals import DeclaredSignal
from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.operators import Op
from esterel.ir.types import Type
from esterel.source import MAX_SIGNAL_ELEMENTS
from esterel.syntax import tree as s

_ROLES = {role.value: role for role in d.Role}
_MIRRORED = {d.Role.INPUT: d.Role.OUTPUT, d.Role.OUTPUT: d.Role.INPUT}


MakeSignal = Callable[[DeclaredSignal], SignalEntry]


class InterfaceRules(NamedTuple):
    exclusions: list[k.Exclusion]
    implications: list[k.Implication]
    assertions: list[k.Statement]

    def add(self, other: InterfaceRules) -> None:
        self.exclusions.extend(other.exclusions)
        self.implications.extend(other.implications)
        self.assertions.extend(other.assertions)


class Header:
    """That of a module makes or binds its own signals. That of a port hands them to `make_signal`."""

    def __init__(
        self,
        scope: Scope,
        make_signal: MakeSignal | None = None,
        mirrored: bool = False,
        outer: Iterable[str] = (),
        binds: bool = True,
    ) -> None:
        """Unless it `binds` them, an instance has signals of its own."""
        self.scope = scope
        self._binds = binds and scope.caller is not None
        self.dependencies: dict[str, tuple[str, ...]] = {}  # of an extern module
        self.wires: list[Wire] = []  # of the main module: an instance's signals are declared by a caller
        self.formals: list[tuple[d.Role, Wire]] = []  # of an instance, with their declared roles
        self.generics: dict[str, Type | d.Expression] = {}
        self.rules = InterfaceRules([], [], [])
        self._make_signal = make_signal or self._interface_signal
        self._open = dict.fromkeys(outer)  # the chain of `extends` and `port`
        self._read: set[tuple[str, bool]] = set()  # units whose data, and whose signals, are already in
        self._read_unit(scope.unit, with_signals=True, mirrored=mirrored)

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
            about_signals = keyword in _ROLES or keyword in ("relation", "assert", "port", "refine")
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
        scope = self.scope
        if not (member := _named_unit(scope, node, self._open)):
            return
        actuals = _data_actuals(scope, node)
        outer = scope.file, scope.renamed
        scope.file, scope.renamed = member.file, scope.renamed | actuals if actuals else scope.renamed
        scope.linkage.offer(actuals)
        self._read_unit(member.unit, with_signals and node.view != "data", mirrored != (node.view == "mirror"))
        scope.linkage.withdraw(actuals)
        scope.file, scope.renamed = outer
        report_unmatched(scope, node.name.text, actuals)

    def _data_item(self, space: str, item: s.Node, generic: bool) -> None:
        scope = self.scope
        assert isinstance(item, (s.TypeItem, s.DataItem, s.FunctionItem, s.ProcedureItem))
        entry = Entry(scope.place(item.name))
        with scope.blaming(item):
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
            scope.is_generic |= generic or isinstance(item, s.DataItem) and not item.value
            if isinstance(entry, TypeEntry):
                self.generics[item.name.text] = entry.declared.element
            elif isinstance(entry, ConstantEntry):
                self.generics[item.name.text] = entry.values[0]

    def _signal_item(self, keyword: str, item: s.Node, mirrored: bool) -> None:
        scope = self.scope
        if isinstance(item, s.SignalItem):
            role, entry = _ROLES[keyword], Entry(scope.place(item.name))
            with scope.blaming(item):
                role = _MIRRORED.get(role, role) if mirrored else role
                declared = signals.declared_signal(scope, item, role, self._initial)
                entry = self._memory(declared) or self._make_signal(declared)
            scope.declare(SIGNAL, item.name, entry, scope.names[SIGNAL])
            return
        with scope.blaming(item):
            if isinstance(item, s.Assert):
                self.rules.assertions.append(property_(scope, item))
            elif isinstance(item, s.Relation) and item.operator == "depends":
                self._dependency(item)
            elif isinstance(item, s.Relation) and not mirrored:
                self._relation(item)
            elif isinstance(item, s.Refinement):
                signals.refine(scope, item, self._initial)
            elif isinstance(item, s.PortItem):
                port = Port(scope, item, mirrored, self._open)
                self.rules.add(port.declare(self._make_signal, scope.names[SIGNAL]))
        if isinstance(item, s.PortItem):  # one that is wrong is passed over in silence from here on
            scope.names[SIGNAL].setdefault(item.name.text, Entry(scope.place(item.name)))

    def _memory(self, declared: DeclaredSignal) -> MemoryEntry | None:
        is_formal = self._binds and self._make_signal == self._interface_signal
        if entry := bind_memory(self.scope, declared) if is_formal else None:
            self.formals.append((declared.described.role, entry.wire))
        return entry

    def _interface_signal(self, declared: DeclaredSignal) -> SignalEntry:
        if self._binds and declared.name != "tick":
            entry = bind_signal(self.scope, declared, self._open)
            self.formals += [(entry.role, wire) for wire in entry.wires]
            return entry
        entry = signals.create(self.scope, declared)
        self.wires += entry.wires
        return entry

    def _initial(self, node: s.Node, type_: Type) -> d.Expression:
        scope, static_reads = self.scope, self.scope.static_reads
        value = core = constant_value(scope, typed(scope, node, type_), node)
        while isinstance(core, d.Apply) and core.op in (Op.NEG, Op.NOT):
            core = core.operands[0]
        computed = isinstance(node, s.Binary) and scope.static_reads == static_reads and type_.name
        if computed or not isinstance(core, (d.Literal, d.HostConstant)) and scope.linkage.expands and not scope.caller:
            scope.fail("type", "the initial value of an interface signal must be a literal or a constant", node)
        return value

    def _dependency(self, node: s.Relation) -> None:
        scope, names = self.scope, list[list[str]]()
        if scope.unit.keyword != "extern":
            scope.fail("syntax", "only an `extern module` declares dependencies", node)
        for side in node.signals:
            entry, wanted = actual_signal(scope, side), d.Role.INPUT if names else d.Role.OUTPUT
            if entry.role is not wanted and not (names and entry.role is d.Role.SENSOR):
                scope.fail(
                    "type", f"this is not an {wanted.value}", side, "an output depends on inputs", see=[entry.place]
                )
            names.append([wire.signal.name for wire in entry.wires])
        for output in names[0]:
            inputs = [*self.dependencies.get(output, ()), *(name for some in names[1:] for name in some)]
            self.dependencies[output] = tuple(dict.fromkeys(inputs))

    def _relation(self, node: s.Relation) -> None:
        sides = [self._related(side, whole_arrays=node.operator == "#") for side in node.signals]
        if node.operator == "#":
            self.rules.exclusions.append(k.Exclusion(tuple(signal for side in sides for signal in side)))
        elif sides[0] and sides[1]:  # a formal may stand for `tick`
            self.rules.implications.append(k.Implication(sides[0][0], sides[1][0]))

    def _related(self, node: s.Node, whole_arrays: bool) -> list[d.Signal]:
        name, _ = self.scope.selectors(node)
        assert isinstance(name, s.Name)
        entry = actual_signal(self.scope, node)
        if name.text == "tick" or entry.role not in (d.Role.INPUT, d.Role.INPUTOUTPUT, d.Role.RETURN):
            self.scope.fail(
                "type", f"`{name.text}` is not an input", node, "a relation is about inputs", see=[entry.place]
            )
        if entry.dimensions and not whole_arrays:
            self.scope.fail("type", f"`{name.text}` is an array", node, "pick an element")
        return [wire.signal for wire in entry.wires]


def _named_unit(scope: Scope, node: s.Extension, chain: Collection[str]) -> Member | None:
    library = scope.linkage.library
    member = library.members.get(node.name.text)
    if member is None:
        library.report_unknown(node.name.text, scope.place(node.name), "unit")
        scope.incomplete = True
        return None
    scope.note_use(node.name, member.place(member.unit.name))
    if node.name.text in chain:
        scope.error("module", f"`{node.name.text}` extends itself", node.name)
        return None
    scope.reach(len(chain), node)
    scope.spend(sum(map(member.file.tokens_in, member.unit.declarations)), node)
    return member


def _data_actuals(scope: Scope, node: s.Extension) -> dict[Key, Actual]:
    for renaming in node.renamings:
        if renaming.kind == SIGNAL:
            scope.error("module", "`extends` cannot rename a signal", renaming)
    return read_actuals(scope, [renaming for renaming in node.renamings if renaming.kind != SIGNAL])


# Ports


class Port:
    """The signals of an interface under a prefix or, for `signal extends I`, under their own names.

    port P[2] : I       input P[0].A, P[1].A; output P[0].B, P[1].B        if I has `input A; output B`

    The interface is read in a scope of its own, so that two ports may give it different generic values.
    """

    def __init__(self, scope: Scope, item: s.PortItem | s.Extension, mirrored: bool, chain: Collection[str]) -> None:
        self._scope, self._chain = scope, chain
        self._name = item.name if isinstance(item, s.PortItem) else None
        self._node = item.interface if isinstance(item, s.PortItem) else item
        self._mirrored = mirrored != (self._node.view == "mirror")
        sizes = item.dimensions if isinstance(item, s.PortItem) else []
        self._dimensions = typenames.sizes(scope, sizes, MAX_SIGNAL_ELEMENTS) if sizes else ()

    def declare(self, make_signal: MakeSignal, entries: dict[str, Entry]) -> InterfaceRules:
        """Adds the port and its signals to `entries`. Gives the relations and assertions of all its elements."""
        scope, declared, rules = self._scope, list[DeclaredSignal](), InterfaceRules([], [], [])

        def collect(signal: DeclaredSignal) -> SignalEntry:
            declared.append(signal)
            return signal.entry(
                [Wire(d.Signal(text, *signal.described[:2], signal.place), {}) for text in signal.elements]
            )

        header = self._read(collect)
        names, prefix = header.scope.names[SIGNAL], f"{self._name.text}." if self._name else ""
        made: dict[str, Entry] = {name: Entry(entry.place) for name, entry in names.items() if name != "tick"}
        for signal in declared:
            with scope.blaming(self._node):
                made[signal.name] = make_signal(self._widened(signal, names[signal.name], prefix))
        for name, entry in names.items():
            if isinstance(entry, PortEntry):
                made[name] = PortEntry(
                    entry.place, self._dimensions + entry.dimensions, [prefix + each for each in entry.signals]
                )
        if self._name:
            whole = PortEntry(scope.place(self._name), self._dimensions, [prefix + each.name for each in declared])
            scope.declare(SIGNAL, self._name, whole, entries)
        for name, entry in made.items():
            if entries.setdefault(prefix + name, entry) is not entry and not self._name:
                scope.error("name", f"`{name}` is declared twice", self._node, see=[entries[name].place])
        if any(header.rules) and all(isinstance(made[each.name], SignalEntry) for each in declared):
            for element in range(prod(self._dimensions)):
                rules.add(self._read(partial(_element_of, made, element)).rules)
        return rules

    def _read(self, make_signal: MakeSignal) -> Header:
        outer, linkage = self._scope, self._scope.linkage
        if self._node.view == "data":
            outer.fail("syntax", "a data unit has no signals", self._node)
        if not (member := _named_unit(outer, self._node, self._chain)):
            raise Abandoned
        scope = Scope(linkage, member, outer.instance, outer)
        scope.renamed = _data_actuals(outer, self._node)
        offered = outer.header | scope.renamed
        linkage.offer(offered)
        header = Header(scope, make_signal, self._mirrored, self._chain)
        linkage.withdraw(offered)
        report_unmatched(scope, member.unit.name.text, scope.renamed)
        outer.passed_up |= {key for key in scope.asked | scope.passed_up if key not in offered}
        return header

    def _widened(self, signal: DeclaredSignal, entry: Entry, prefix: str) -> DeclaredSignal:
        """As the module sees it, with whatever the interface has refined."""
        described, initial = signal.described, signal.initial
        if isinstance(entry, SignalEntry) and entry.wires:
            first = entry.wires[0]
            described = described._replace(role=entry.role, qualifiers=described.qualifiers | entry.qualifiers)
            described, initial = (
                described._replace(combine=first.combine or described.combine),
                tuple(wire.signal.initial for wire in entry.wires if wire.signal.initial) or initial,
            )
        dimensions = typenames.checked_dimensions(
            self._scope, self._dimensions + described.dimensions, MAX_SIGNAL_ELEMENTS, self._node
        )
        self._scope.spend(prod(dimensions), self._node)
        ports = (
            [f"{port}." for port in signals.element_names(self._name.text, self._dimensions)] if self._name else [""]
        )
        described = described._replace(
            dimensions=dimensions, has_one_status=described.has_one_status and not self._dimensions
        )
        elements = [port + element for port in ports for element in signal.elements]
        return DeclaredSignal(prefix + signal.name, signal.place, elements, described, initial)


def _element_of(made: dict[str, Entry], element: int, signal: DeclaredSignal) -> SignalEntry:
    entry, count = made[signal.name], len(signal.elements)
    assert isinstance(entry, SignalEntry)
    return signal.entry(entry.wires[element * count : (element + 1) * count])


def local_signals(scope: Scope, node: s.LocalSignals) -> k.Statement:
    """Those of an interface lose their direction and their relations, and keep their assertions."""
    operands, entries, checks = Operands(scope), dict[str, Entry](), list[k.Statement]()

    def local(signal: DeclaredSignal) -> SignalEntry:
        return signals.create(scope, signal._replace(described=signal.described._replace(role=d.Role.LOCAL)))

    for item in node.signals:
        if isinstance(item, s.SignalItem):
            signals.declare_local(scope, item, operands, SIGNAL, entries)
            continue
        with scope.blaming(item):
            if isinstance(item, s.Refinement):
                visible, scope.names[SIGNAL] = scope.names[SIGNAL], entries  # only those of this statement
                try:
                    signals.refine(scope, item, operands.typed)
                finally:
                    scope.names[SIGNAL] = visible
            else:
                checks += Port(scope, item, False, ()).declare(local, entries).assertions
        if isinstance(item, s.PortItem):
            entries.setdefault(item.name.text, Entry(scope.place(item.name)))
    body = scope.lower_with(SIGNAL, entries, node.body, node)
    wires = signals.wires_of(entries)
    for wire in wires:
        body = memories.owned(scope, wire, body) if wire.memory else body
    return operands.before(signals.declaring(scope.place(node), wires, body, checks))
