"""The declarations at the head of a unit, with those of the units that it extends."""

from __future__ import annotations

from contextlib import suppress

from esterel.elaborate import arrays, expressions, objects, renamings, signals
from esterel.elaborate.emissions import assertion
from esterel.elaborate.entries import Entry, SignalEntry, Wire
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import SIGNAL, Scope
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Apply, Expression, HostConstant, Literal, Role, Signal
from esterel.ir.operators import Op
from esterel.ir.types import Type
from esterel.source import MAX_NESTING
from esterel.syntax import tree as s

_ROLES = {role.value: role for role in Role}
_MIRRORED = {Role.INPUT: Role.OUTPUT, Role.OUTPUT: Role.INPUT}


class Header:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.wires: list[Wire] = []  # of the main module: an instance has those of its caller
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
        if len(self._open) > MAX_NESTING:
            raise scope.too_deep(node)
        scope.spend(sum(map(member.file.tokens_in, member.unit.declarations)), node)
        actuals = renamings.read_actuals(scope, [each for each in node.renamings if self._renames_data(each)])
        outer = scope.file, scope.renamed
        scope.file, scope.renamed = member.file, scope.renamed | actuals if actuals else scope.renamed
        scope.linkage.offer(actuals)
        self._read_unit(member.unit, with_signals and node.view != "data", mirrored != (node.view == "mirror"))
        scope.linkage.withdraw(actuals)
        scope.file, scope.renamed = outer
        renamings.report_unmatched(scope, node.name.text, actuals)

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
                entry = objects.declare_type(scope, item, generic)
            elif isinstance(item, s.DataItem):
                entry = objects.declare_constant(scope, item, generic)
            elif isinstance(item, s.FunctionItem):
                entry = objects.declare_function(scope, item)
            else:
                entry = objects.declare_procedure(scope, space, item)
        scope.declare(space, item.name, entry, scope.names[space])
        scope.header.setdefault((space, item.name.text), entry)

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
            self.assertions.append(assertion(scope, item))
        elif isinstance(item, s.Relation) and not mirrored:
            with suppress(Abandoned):
                self._relation(item)

    def _signal(self, item: s.SignalItem, role: Role) -> SignalEntry:
        scope = self.scope
        described = signals.describe(scope, item, role)
        node = item.channel.initial if item.channel else None
        initial = self._initial(node, described.type) if node and described.type else None
        if scope.caller and item.name.text != "tick":
            return renamings.bind_signal(scope, item.name, described, initial)
        entry = signals.create(scope, item, described, initial)
        self.wires += entry.wires
        return entry

    def _initial(self, node: s.Node, type_: Type) -> Expression:
        scope, static_reads = self.scope, self.scope.static_reads
        value = core = objects.constant_value(scope, expressions.typed(scope, node, type_), node)
        while isinstance(core, Apply) and core.op in (Op.NEG, Op.NOT):
            core = core.operands[0]
        computed = isinstance(node, s.Binary) and scope.static_reads == static_reads and type_.name
        if computed or not isinstance(core, (Literal, HostConstant)) and scope.linkage.expands and not scope.caller:
            scope.fail("type", "the initial value of an interface signal must be a literal or a constant", node)
        return value

    def _relation(self, node: s.Relation) -> None:
        sides = [self._related(side, whole_arrays=node.operator == "#") for side in node.signals]
        if self.scope.caller is None and node.operator == "#":
            self.exclusions.append(k.Exclusion(tuple(signal for side in sides for signal in side)))
        elif self.scope.caller is None:
            self.implications.append(k.Implication(sides[0][0], sides[1][0]))

    def _related(self, node: s.Node, whole_arrays: bool) -> list[Signal]:
        name, _ = arrays.selectors(node)
        assert isinstance(name, s.Name)
        entry = renamings.actual_signal(self.scope, node)
        if name.text == "tick" or entry.role not in (Role.INPUT, Role.INPUTOUTPUT, Role.RETURN):
            self.scope.fail(
                "type", f"`{name.text}` is not an input", node, "a relation is about inputs", see=[entry.place]
            )
        if entry.dimensions and not whole_arrays:
            self.scope.fail("type", f"`{name.text}` is an array", node, "pick an element")
        return [wire.signal for wire in entry.wires]
