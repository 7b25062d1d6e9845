"""The renamings of `run` and `extends`: reading their actuals, and binding formal signals to them."""

from __future__ import annotations

from itertools import product
from math import prod

from esterel.diagnostics import Diagnostic, nearest
from esterel.elaborate import arrays, expressions, references, shapes
from esterel.elaborate.entries import ConstantEntry, Entry, Shape, SignalEntry, TypeEntry, VariableEntry, Wire
from esterel.elaborate.library import Abandoned
from esterel.elaborate.objects import constant_value
from esterel.elaborate.scope import DATA, FUNCTION, SIGNAL, TYPE, Actual, Key, Scope
from esterel.elaborate.signals import Description
from esterel.elaborate.wires import initialise
from esterel.ir.kernel.data import Expression, Literal, Role
from esterel.syntax import tree as s
from esterel.syntax.grammar import RESERVED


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
    name, selectors = arrays.selectors(renaming.formal or renaming)
    if not isinstance(name, s.Name):
        scope.fail("syntax", "expected `value / NAME`", renaming)
    text = name.text
    for selector in selectors:
        if not isinstance(selector, s.Index):
            scope.fail("type", "only a bit vector can be sliced", selector)
        text += f"[{expressions.static(scope, selector.index)}]"
    return renaming.formal or name, (renaming.kind, text)


def _actual(scope: Scope, space: str, node: s.Node) -> Entry | str:
    place = scope.place(node)
    if space == SIGNAL:
        return actual_signal(scope, node)
    if space == TYPE:
        assert isinstance(node, s.TypeName)
        return TypeEntry(place, shapes.shape(scope, node))
    if space == DATA:
        if isinstance(node, s.Name) and isinstance(scope.names[DATA].get(node.text), VariableEntry):
            scope.fail("module", f"`{node.text}` is a variable", node, "expected a constant or a literal")
        value = constant_value(scope, expressions.expression(scope, node), node)
        return ConstantEntry(place, [value])
    assert isinstance(node, s.Name)
    if space == FUNCTION and (node.text in RESERVED or not node.text[0].isalpha()):
        return node.text
    return scope.find(space, node, Entry)


def actual_signal(scope: Scope, node: s.Node) -> SignalEntry:
    name, selectors = arrays.selectors(node)
    assert isinstance(name, s.Name)
    entry = scope.find(SIGNAL, name, SignalEntry)
    if not selectors:
        return entry
    if len(selectors) > len(entry.dimensions):
        scope.fail("type", f"`{name.text}` is not an array of that many dimensions", node, see=[entry.place])
    picked, rest = entry.dimensions[: len(selectors)], entry.dimensions[len(selectors) :]
    index = references.position(scope, name, picked, selectors)
    if not isinstance(index, Literal):
        scope.fail("type", "the index of a renamed signal must be known at compile time", node)
    first = int(index.value) * prod(rest)
    return SignalEntry(entry.place, entry.role, entry.type, entry.wires[first : first + prod(rest)], rest)


def bind_signal(scope: Scope, name: s.Name, formal: Description, initial: Expression | None) -> SignalEntry:
    """The interface signal of an instance: the actual's wires, under the formal's role.

    v5 ignores the formal's initial value, but a module of v7 counts on its `init`.
    """
    actual = scope.renamed.get((SIGNAL, name.text))
    if formal.dimensions and not actual and any(key[1].startswith(f"{name.text}[") for key in scope.renamed):
        scope.spend(prod(formal.dimensions), name)
        wires = [
            wire
            for indices in product(*map(range, formal.dimensions))
            for wire in _element(scope, name, formal, indices)
        ]
    else:
        wires = _checked(scope, name, name.text, formal, actual or _implicit(scope, name, name.text))
    entry = formal.entry(scope.place(name), wires)
    for wire in wires:
        wire.reg_formal |= "reg" in formal.qualifiers
    if isinstance(initial, Literal) and "temp" in formal.qualifiers:
        entry.default = initial
    elif isinstance(initial, Literal) and "init" in formal.qualifiers and formal.role is Role.OUTPUT:
        for wire in wires:
            initialise(wire, initial)
    return entry


def _element(scope: Scope, name: s.Name, formal: Description, indices: tuple[int, ...]) -> list[Wire]:
    text = name.text + "".join(f"[{index}]" for index in indices)
    actual = scope.renamed.get((SIGNAL, text))
    if actual is None:
        whole = _checked(scope, name, name.text, formal, _implicit(scope, name, text))
        return [whole[sum(index * prod(formal.dimensions[axis + 1 :]) for axis, index in enumerate(indices))]]
    wires = _checked(scope, name, text, formal._replace(dimensions=()), actual)
    if not wires:
        scope.error_at(actual.place, "`tick` cannot stand for an element of an array", scope.place(name))
        raise Abandoned
    return wires


def _implicit(scope: Scope, name: s.Name, shown: str) -> Actual:
    assert scope.caller and scope.instance
    place, entry = scope.instance.place, scope.caller.names[SIGNAL].get(name.text)
    if entry is None:
        scope.unbound.append((scope.place(name), shown))
        raise Abandoned
    return Actual(entry, place, place)


def _checked(scope: Scope, name: s.Name, shown: str, formal: Description, actual: Actual) -> list[Wire]:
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


def _mismatch(formal: Description, actual: SignalEntry) -> tuple[str, str] | None:
    if (formal.type, formal.dimensions) != (actual.type, actual.dimensions):
        return _kind_of(formal), _kind_of(actual)
    if actual.role is Role.SENSOR and formal.role is not Role.SENSOR:
        return "a signal", "a sensor"
    if (formal.role is Role.RETURN) != (actual.role is Role.RETURN) and formal.role is not Role.SENSOR:
        kinds = "a return signal", "an ordinary signal"
        return kinds if formal.role is Role.RETURN else kinds[::-1]
    if formal.combine and formal.combine is not actual.wires[0].combine:
        return "a combined signal", "one that is combined otherwise" if actual.wires[0].combine else "a single one"
    return None


def _kind_of(signal: Description | SignalEntry) -> str:
    kind = f"signal of `{Shape(signal.type)}`" if signal.type else "pure signal"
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
