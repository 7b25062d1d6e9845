"""The renamings of `run`, `extends` and `port`: reading their actuals, and binding formal signals to them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from math import prod

from esterel.diagnostics import Diagnostic, nearest
from esterel.elaborate.expressions import references, typenames
from esterel.elaborate.expressions.arrays import indexed, slice_length
from esterel.elaborate.expressions.operands import expression, static
from esterel.elaborate.library import Abandoned
from esterel.elaborate.modules.objects import constant_value
from esterel.elaborate.scope import (
    DATA,
    FUNCTION,
    SIGNAL,
    TYPE,
    Actual,
    ConstantEntry,
    DeclaredType,
    Entry,
    Key,
    MemoryEntry,
    NotAMemory,
    PortEntry,
    Scope,
    SignalEntry,
    TypeEntry,
    VariableEntry,
    Wire,
)
from esterel.elaborate.statements import signals
from esterel.elaborate.statements.signals import DeclaredSignal, SignalDescription
from esterel.ir.kernel import data as d
from esterel.source import Place
from esterel.support.record import record, replace
from esterel.syntax import tree as s
from esterel.syntax.grammar import RESERVED


@record
class SignalGroup(Entry):
    """A port as an actual. Each of its signals is known by what follows the port in its name, such as `.S[1]`."""

    elements: dict[str, SignalEntry]


@record
class Unconnected(Entry):
    """The missing actual of `run M [/ S]`."""


def read_actuals(scope: Scope, renamings: list[s.Renaming]) -> dict[Key, Actual]:
    """A part of a formal is keyed by its name, as in `T[0]` or `P[1].S`."""
    actuals: dict[Key, Actual] = {}
    for renaming in renamings:
        formal, place = renaming.formal or renaming, scope.place(renaming.actual or renaming)
        try:
            key = renaming.kind, _path(scope, formal)
        except Abandoned:
            continue
        entry: Entry | str = Entry(place)
        try:
            entry = _actual(scope, renaming.kind, renaming.actual) if renaming.actual else Unconnected(place)
        except Abandoned:
            scope.statuses.clear()
        if key in actuals:
            scope.error("module", f"`{key[1]}` is renamed twice", formal)
        root, selectors = s.split_selectors(formal)
        names = [root, *(selector.name for selector in selectors if isinstance(selector, s.Field))]
        actuals.setdefault(key, Actual(entry, place, scope.place(formal), names=tuple(map(scope.place, names))))
    return actuals


def _path(scope: Scope, node: s.Node) -> str:
    name, selectors = s.split_selectors(node)
    if not isinstance(name, s.Name):
        scope.fail("syntax", "expected `value / NAME`", node)
    text = name.text
    for selector in selectors:
        if isinstance(selector, s.Slice):
            scope.fail("type", "a port or a formal cannot be sliced", selector, help="rename its elements one by one")
        text += f".{selector.name.text}" if isinstance(selector, s.Field) else f"[{static(scope, selector.index)}]"
    return text


def _group(scope: Scope, node: s.Node, name: s.Name, port: PortEntry) -> SignalGroup:
    scope.note_use(name, port.place)
    path, elements = _path(scope, node), {}
    for entry in map(scope.names[SIGNAL].get, port.signals):
        if isinstance(entry, SignalEntry):
            for wire in entry.wires:
                if wire.signal.name.startswith((f"{path}.", f"{path}[")):
                    elements[wire.signal.name.removeprefix(path)] = replace(entry, wires=[wire], dimensions=())
    if not elements:
        scope.fail("type", f"there is no port `{path}`", node, see=[port.place])
    scope.spend(len(elements), node)
    return SignalGroup(port.place, elements)


def _actual(scope: Scope, space: str, node: s.Node) -> Entry | str:
    place = scope.place(node)
    if space == SIGNAL:
        name = scope.selectors(node)[0]
        if isinstance(name, s.Name) and isinstance(port := scope.names[SIGNAL].get(name.text), PortEntry):
            return _group(scope, node, name, port)
        if isinstance(node, s.Name) and isinstance(scope.names[SIGNAL].get(node.text), MemoryEntry):
            return scope.find(SIGNAL, node, MemoryEntry)
        return actual_signal(scope, node)
    if space == TYPE:
        assert isinstance(node, s.TypeName)
        return TypeEntry(place, typenames.declared_type(scope, node))
    if space == DATA:
        if isinstance(node, s.Name) and isinstance(scope.names[DATA].get(node.text), VariableEntry):
            scope.fail("module", f"`{node.text}` is a variable", node, "expected a constant or a literal")
        value = constant_value(scope, expression(scope, node), node)
        return ConstantEntry(place, [value])
    assert isinstance(node, s.Name)
    if space == FUNCTION and (node.text in RESERVED or not node.text[0].isalpha()):
        return node.text
    return scope.find(space, node, Entry)


def actual_signal(scope: Scope, node: s.Node) -> SignalEntry:
    name, selectors = scope.selectors(node)
    assert isinstance(name, s.Name)
    entry = scope.find(SIGNAL, name, SignalEntry)
    if not selectors:
        return entry
    if len(selectors) > len(entry.dimensions):
        scope.fail("type", f"`{name.text}` is not an array of that many dimensions", node, see=[entry.place])
    picked, rest = entry.dimensions[: len(selectors)], entry.dimensions[len(selectors) :]
    shape = rest
    if isinstance(last := selectors[-1], s.Slice):
        shape = (slice_length(scope, last), *rest)
        first_element, *_, last_element = indexed(last, shape[:1]) * 2
        references.position(scope, name, picked, scope.selectors(last_element)[1])  # it must exist too
        selectors = scope.selectors(first_element)[1]
    index = references.position(scope, name, picked, selectors)
    if not isinstance(index, d.Literal):
        scope.fail("type", "the index of a renamed signal must be known at compile time", node)
    first = int(index.value) * prod(rest)
    return SignalEntry(entry.place, entry.role, entry.type, entry.wires[first : first + prod(shape)], shape)


def bind_signal(scope: Scope, formal: DeclaredSignal, interfaces: Iterable[str]) -> SignalEntry:
    """The interface signal of an instance: wires of its own, of the same kind as the actual's.

    `interfaces` are the units through which the module extends it. A port may be given for any of them.
    """
    described, actual = formal.described, scope.renamed.get((SIGNAL, formal.name))
    is_plain = formal.elements == [formal.name]
    prefixes = ["", *[f"{unit}." for unit in interfaces if (SIGNAL, unit) in scope.renamed]]
    found = (
        []
        if actual or is_plain and "." not in formal.name and not prefixes[1:]
        else [_renamed_part(scope, formal, text, prefixes) for text in formal.elements]
    )
    if any(found):
        single = formal._replace(described=described._replace(dimensions=()))
        wires = []
        for position, (text, part) in enumerate(zip(formal.elements, found, strict=True)):
            if part is None:
                wires.append(_checked(scope, formal, _implicit(scope, formal, text))[position])
            elif not (one := _checked(scope, single._replace(name=text, elements=[text]), part)) and not is_plain:
                scope.error_at(part.place, "`tick` cannot stand for an element of an array", formal.place)
                raise Abandoned
            else:
                wires += one
    else:
        wires = _checked(scope, formal, actual or _implicit(scope, formal, formal.name))
    pairs = zip(formal.elements, wires, strict=False)  # `tick` has no wire
    entry = formal.entry([_formal_wire(text, described, formal.place, wire) for text, wire in pairs])
    return signals.qualified(scope, entry, described.qualifiers, None, formal.initial)


def bind_memory(scope: Scope, formal: DeclaredSignal) -> MemoryEntry | None:
    """The formal has ports of its own, which each instance adds to the actual's."""
    assert scope.caller
    actual, described = scope.renamed.get((SIGNAL, formal.name)), formal.described
    entry = actual.entry if actual else scope.caller.names[SIGNAL].get(formal.name)
    if not isinstance(entry, MemoryEntry) or any(name.startswith(f"{formal.name}[") for _, name in scope.renamed):
        return None
    is_alike = (described.type, described.dimensions) == (entry.memory.element, entry.memory.dimensions)
    if not is_alike or formal.initial or described.combine or described.role in (d.Role.SENSOR, d.Role.RETURN):
        raise NotAMemory(entry.memory.origin)
    if actual:
        actual.used = True
    wire = _formal_wire(formal.name, described._replace(type=None), formal.place, entry.wire)
    wire.memory = entry.memory._replace(name=formal.name, ports=[])
    return MemoryEntry(formal.place, wire, wire.memory, described.has_one_status)


def _renamed_part(scope: Scope, formal: DeclaredSignal, element: str, prefixes: list[str]) -> Actual | None:
    """The actual of one element, from the renaming of the longest start of its name: `P[0].S`, `P[0]` or `P`."""
    for text in [prefix + element for prefix in prefixes]:
        for cut in reversed([mark.start() for mark in re.finditer(r"[.\[]|$", text)]):
            if not (actual := scope.renamed.get((SIGNAL, text[:cut]))):
                continue
            actual.used, entry, rest = True, actual.entry, text[cut:]
            if not rest or not isinstance(entry, (SignalGroup, SignalEntry)):
                return actual
            if isinstance(entry, SignalEntry):
                wires = dict(zip(signals.element_names("", entry.dimensions), entry.wires, strict=False))
                entry = SignalGroup(
                    entry.place, {rest: replace(entry, wires=[wires[rest]], dimensions=())} if rest in wires else {}
                )
            if rest not in entry.elements:
                is_array = all(name.startswith("[") for name in entry.elements) and entry.elements
                help = "it is an array: pick an element" if is_array and rest.startswith(".") else ""
                scope.error_at(actual.place, f"this has no `{rest}` to stand for `{element}`", formal.place, help)
                raise Abandoned
            return Actual(entry.elements[rest], actual.place, actual.formal)
    return None


def _formal_wire(name: str, formal: SignalDescription, place: Place, actual: Wire) -> Wire:
    """A formal sensor that is given a signal is an input: its readers wait for the emissions."""
    role = d.Role.INPUT if formal.role is d.Role.SENSOR and actual.signal.role is not d.Role.SENSOR else formal.role
    signal = d.Signal(name, role, formal.type, place, None, actual.signal.combine)
    total = actual.total and replace(actual.total, name=f"{name}_total", place=place)
    return Wire(signal, {}, actual.combine, actual.registered, total=total, default=actual.default, actual=actual)


def _implicit(scope: Scope, formal: DeclaredSignal, shown: str) -> Actual:
    assert scope.caller and scope.instance
    place, entry = scope.instance.place, scope.caller.names[SIGNAL].get(formal.name)
    if entry is None and type(scope.caller.names[SIGNAL].get(formal.name.partition(".")[0])) is Entry:
        raise Abandoned
    if entry is None:
        scope.unbound.append((formal.place, shown))
        raise Abandoned
    return Actual(entry, place, place)


def _checked(scope: Scope, formal: DeclaredSignal, actual: Actual) -> list[Wire]:
    assert scope.instance
    actual.used, entry, described = True, actual.entry, formal.described
    if isinstance(entry, Unconnected) and described.role is not d.Role.RETURN:
        return _unconnected(scope, formal, actual.place)
    if type(entry) is Entry:
        raise Abandoned
    if isinstance(entry, MemoryEntry):
        raise NotAMemory(entry.memory.origin)
    if isinstance(entry, SignalEntry):
        problem = _mismatch(described, entry)
    else:
        problem = ("a return signal", "none") if isinstance(entry, Unconnected) else (_kind_of(described), "a port")
    if problem or not isinstance(entry, SignalEntry):
        assert problem
        message = f"`{formal.name}` of module `{scope.instance.module}` is {problem[0]}, but is given {problem[1]}"
        scope.error_at(actual.place, message, formal.place)
        raise Abandoned
    if scope.linkage.findings and described.role is d.Role.OUTPUT and entry.role is d.Role.INPUT:
        shown = entry.wires[0].signal.name if entry.wires else "tick"
        scope.linkage.findings.inputs_emitted.append((actual.place._replace(instance=None), formal.name, shown))
    return entry.wires


def _unconnected(scope: Scope, formal: DeclaredSignal, place: Place) -> list[Wire]:
    """run M [/ S]     signal S in run M end"""
    local = formal._replace(place=place, described=formal.described._replace(role=d.Role.LOCAL))
    wires = signals.create(scope, local).wires
    for wire in wires:
        wire.signal.hidden = True
    scope.unconnected += wires
    return wires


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


def _note_formal(scope: Scope, space: str, path: str, actual: Actual) -> None:
    assert scope.linkage.findings
    parts = re.sub(r"\[\d+\]", "", path).split(".")
    for length, place in enumerate(actual.names, 1):
        name = ".".join(parts[:length])
        if declared := scope.names[space].get(name):
            scope.linkage.findings.uses.append((place, declared.place))
        elif actual.used and (interface := scope.linkage.library.members.get(name)):
            scope.linkage.findings.uses.append((place, interface.place(interface.unit.name)))
        else:
            scope.note_choices(place, [each for each in scope.names_beside(space, name) if each[0] != "tick"])


def note_implicit_signals(scope: Scope, caller: Scope) -> None:
    renamed = {re.split(r"[.\[]", name)[0] for space, name in scope.renamed if space == SIGNAL}
    for name, entry in scope.names[SIGNAL].items():
        if name != "tick" and name.partition(".")[0] not in renamed and (actual := caller.names[SIGNAL].get(name)):
            scope.note_namesakes(entry.place, actual.place)


def report_unmatched(scope: Scope, unit: str, actuals: dict[Key, Actual]) -> None:
    """Reports renamings that matched no formal, then signals that got no actual, unless a slip explains both."""
    intended = set()
    for (space, name), actual in actuals.items():
        parts = re.sub(r"\[\d+\]", "", name).split(".")
        is_wrong = any(type(scope.names[space].get(each)) is Entry for each in (parts[0], ".".join(parts)))
        if scope.linkage.findings:
            _note_formal(scope, space, name, actual)
        if not actual.used and not is_wrong and not scope.linkage.report.is_full:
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
