"""Traps. Names of one statement share a label; a hidden signal tells which was exited, or carries its value.

trap T, U in ... exit T ... handle T do p handle U do q end
signal T, U in trap L in ... emit T; exit L ... handle L do [present T then p end || present U then q end] end end
"""

from __future__ import annotations

from esterel.diagnostics import alternatives
from esterel.elaborate import build, emissions, signals
from esterel.elaborate.entries import Entry, SignalEntry, TrapEntry
from esterel.elaborate.library import Abandoned
from esterel.elaborate.scope import TRAP, TRAP_VALUE, Scope
from esterel.elaborate.statuses import Operands
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition, Present, conjunction, disjunction, negation
from esterel.ir.kernel.data import Signal
from esterel.source import MAX_NESTING
from esterel.syntax import tree as s


def trap(scope: Scope, node: s.Trap) -> k.Statement:
    place, operands = scope.place(node), Operands(scope)
    label = build.label(node.traps[0].name.text)
    named = [_names(handler.test) for handler in node.handlers]
    tested = {name.text for names in named for name in names} if len(node.traps) > 1 else set()
    entries = signals.declare_locals(scope, node.traps, operands, TRAP)
    for item in node.traps:
        if isinstance(entry := entries[item.name.text], SignalEntry):
            signal = _hidden_signal(scope, item, entry)
            entries[item.name.text] = TrapEntry(
                entry.place, label, signal if signal.type or signal.name in tested else None
            )
    body = scope.lower_with(TRAP, entries, node.body, node)
    handlers, sharing = [], scope.linkage.sharing
    sharing.open("note: the handlers of a trap run in parallel")
    for handler, names in zip(node.handlers, named, strict=True):
        sharing.next_branch()
        handlers.append(_handler(scope, handler, entries, names))
    sharing.close()
    term = k.Trap(place, label, body, build.parallel(place, handlers))
    hidden = tuple(entry.signal for entry in entries.values() if isinstance(entry, TrapEntry) and entry.signal)
    return operands.before(k.DeclareSignals(place, hidden, term) if hidden else term)


def _hidden_signal(scope: Scope, item: s.SignalItem, entry: SignalEntry) -> Signal:
    wire = entry.wires[0]
    if entry.dimensions or wire.registered or wire.total or wire.default:
        scope.error("type", "a trap cannot be an array, `reg`, `temp` or a sum of sized numbers", item)
    wire.signal.hidden = True
    return wire.signal


def _names(test: s.Node) -> list[s.Name]:
    found, pending = [], [test]
    while pending:
        node = pending.pop()
        if isinstance(node, s.Name):
            found.append(node)
        elif isinstance(node, s.Binary):
            pending += node.right, node.left
        elif isinstance(node, (s.Unary, s.Bracketed)):
            pending.append(node.operand)
    return found


def _handler(scope: Scope, handler: s.Arm, entries: dict[str, Entry], names: list[s.Name]) -> k.Statement:
    place, readable = scope.place(handler), {}
    for name in names:
        if entry := entries.get(name.text):
            scope.note_use(name, entry.place)
        else:
            label = f"expected {alternatives([f'`{known}`' for known in list(entries)[:8]])}"
            scope.error("name", f"`{name.text}` is not a trap of this statement", name, label)
        readable[name.text] = entry or Entry(place)
    body = scope.lower_with(TRAP_VALUE, readable, handler.body, handler)
    if len(entries) == 1:
        if not isinstance(handler.test, s.Name):
            scope.error("type", "with a single trap, a handler's condition is just its name", handler.test)
        return body
    try:
        return k.If(place, _condition(scope, handler.test, entries, 0), body, k.Nothing(place))
    except Abandoned:
        return body


def _condition(scope: Scope, node: s.Node, entries: dict[str, Entry], depth: int) -> Condition:
    if depth > MAX_NESTING:
        raise scope.too_deep(node)
    if isinstance(node, s.Name):
        entry = entries.get(node.text)
        if not isinstance(entry, TrapEntry) or not entry.signal:
            raise Abandoned
        return Present(entry.signal, scope.place(node))
    if isinstance(node, s.Bracketed) or isinstance(node, s.Unary) and node.operator == "not":
        inner = _condition(scope, node.operand, entries, depth + 1)
        return negation(inner) if isinstance(node, s.Unary) else inner
    if not isinstance(node, s.Binary) or node.operator not in ("and", "or"):
        scope.fail("syntax", "a handler's condition joins traps with `and`, `or` and `not`", node)
    sides = [_condition(scope, node.left, entries, depth + 1), _condition(scope, node.right, entries, depth + 1)]
    return conjunction(sides) if node.operator == "and" else disjunction(sides)


def exit_(scope: Scope, node: s.Exit) -> k.Statement:
    if node.name.text in scope.names[TRAP_VALUE] and node.name.text not in scope.names[TRAP]:
        scope.unknown(TRAP, node.name, label="a handler is outside its own trap")
    entry, place, operands = scope.find(TRAP, node.name, TrapEntry), scope.place(node), Operands(scope)
    type_ = entry.signal.type if entry.signal else None
    emissions.check_value(scope, "trap", node.name, entry, type_, node.value)
    if not entry.signal:
        return k.Exit(place, entry.label)
    value = operands.typed(node.value, type_) if node.value and type_ else None
    return build.sequence(place, [operands.before(k.Emit(place, entry.signal, value)), k.Exit(place, entry.label)])


def number_labels(root: k.Statement) -> None:
    pending = [(root, 0)]
    while pending:
        term, depth = pending.pop()
        if isinstance(term, k.Trap):
            term.label.depth = depth
            pending += (term.body, depth + 1), (term.handler, depth)
        else:
            for child in k.children(term):
                pending.append((child, depth))
