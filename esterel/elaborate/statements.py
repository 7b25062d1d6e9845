"""Lowers a statement to its kernel term."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from esterel.elaborate import (
    build,
    delays,
    emissions,
    headers,
    renamings,
    replication,
    signals,
    traps,
    variables,
    wires,
)
from esterel.elaborate.entries import SignalEntry
from esterel.elaborate.library import Abandoned, Mistake
from esterel.elaborate.numbers import literal_value
from esterel.elaborate.scope import SIGNAL, Scope
from esterel.elaborate.statuses import condition
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS, NEVER, Condition
from esterel.source import MAX_NESTING, Instance
from esterel.syntax import tree as s

_BASIC = {"nothing": k.Nothing, "pause": k.Pause, "halt": k.Halt}


def lower(scope: Scope, node: s.Node) -> k.Statement:
    """A statement that is wrong becomes `halt`, which makes no loop around it look instantaneous."""
    linkage = scope.linkage
    linkage.nesting += 1
    if linkage.nesting > MAX_NESTING:
        raise scope.too_deep(node)
    try:
        return _LOWERINGS[type(node)](scope, node)
    except Mistake as mistake:
        scope.error(mistake.kind, mistake.message, node, help=mistake.help)
    except Abandoned:
        scope.statuses.clear()
    finally:
        linkage.nesting -= 1
    return k.Halt(scope.place(node))


def module(scope: Scope) -> tuple[headers.Header, k.Statement]:
    """A module with assertions and no body is an observer that never ends."""
    linkage, unit = scope.linkage, scope.unit
    linkage.offer(scope.renamed)
    header = headers.Header(scope)
    linkage.offer(scope.header)
    place = scope.place(unit.body or unit.name)
    if unit.is_module and not unit.body and not header.assertions:
        scope.error("syntax", f"module `{unit.name.text}` has no statement", unit.name, help="write `nothing`")
    body = wires.delivered(place, lower(scope, unit.body) if unit.body else k.Halt(place), header.wires)
    linkage.withdraw(scope.header)
    linkage.withdraw(scope.renamed)
    body = build.accompanied(place, body, header.assertions + wires.relays(header.wires))
    hidden = wires.hidden_signals(header.wires)
    return header, k.DeclareSignals(place, tuple(hidden), body) if hidden else body


def _block(scope: Scope, node: s.Block) -> k.Statement:
    place, sharing = scope.place(node), scope.linkage.sharing
    if len(node.branches) == 1:
        return build.sequence(place, [lower(scope, part) for part in node.branches[0]])
    branches = []
    sharing.open()
    for parts in node.branches:
        sharing.next_branch()
        extent = scope.place(s.Node(parts[0].start, parts[-1].end))
        branches.append(build.sequence(extent, [lower(scope, part) for part in parts]))
    sharing.close()
    return build.parallel(place, branches)


def _choice(scope: Scope, node: s.Choice) -> k.Statement:
    """Nests the cases. A test that v7 constants decide keeps only its chosen branch."""
    linkage, last = scope.linkage, node.otherwise
    arms: list[tuple[s.Arm, Condition, k.Statement]] = []
    for arm in node.arms:
        static_reads = scope.static_reads
        test = condition(scope, arm.test, node.keyword == "present")
        if scope.static_reads == static_reads or test not in (ALWAYS, NEVER):
            arms.append((arm, test, scope.lower(arm.body, arm)))
            linkage.nesting += 1
            if linkage.nesting > MAX_NESTING:
                raise scope.too_deep(arm)
        elif test is ALWAYS:
            last = arm.body
            break
    term = scope.lower(last, node)
    linkage.nesting -= len(arms)
    for arm, test, body in reversed(arms):
        term = k.If(scope.place(node if arm is node.arms[0] else arm), test, body, term)
    return term


def _repeat(scope: Scope, node: s.Repeat) -> k.Statement:
    count = delays.count(scope, node.count)
    positive = node.keyword == "positive" or (literal_value(count) or scope.linkage.exact.get(count, 0)) > 0
    return k.Repeat(scope.place(node), count, scope.lower(node.body, node), positive)


def _run(scope: Scope, node: s.Run) -> k.Statement:
    linkage, name = scope.linkage, node.module.text
    actuals = renamings.read_actuals(scope, node.renamings)
    member = linkage.library.modules.get(name)
    if member:
        scope.note_use(node.module, member.place(member.unit.name))
    elif linkage.expands:
        linkage.library.report_unknown(name, scope.place(node.module), "module")
    if not member or not linkage.expands or node in linkage.library.recursive:
        raise Abandoned
    scope.spend(member.file.tokens_in(member.unit), node.module)
    label = (node.label or node.module).text
    instance = Instance(name, label, scope.place(node), scope.instance_name(label))
    linkage.instances.append(instance)
    inner = Scope(linkage, member, instance, scope)
    inner.renamed = actuals
    _, body = module(inner)
    renamings.report_unmatched(inner, name, actuals)
    if linkage.ports is not None:
        linkage.ports[instance] = {n: e for n, e in inner.names[SIGNAL].items() if isinstance(e, SignalEntry)}
    return body


_LOWERINGS: dict[type[s.Node], Callable[[Scope, Any], k.Statement]] = {
    s.Block: _block,
    s.Basic: lambda scope, node: _BASIC[node.keyword](scope.place(node)),
    s.Emit: emissions.emit,
    s.Next: emissions.emit_next,
    s.Sustain: lambda scope, node: build.forever(scope.place(node), lower(scope, node.body)),
    s.Assert: emissions.assertion,
    s.Assign: variables.assign,
    s.Invocation: variables.call,
    s.Exec: variables.execute,
    s.Choice: _choice,
    s.Loop: delays.loop,
    s.Repeat: _repeat,
    s.Every: delays.every,
    s.Await: delays.await_,
    s.Abort: delays.abort,
    s.Suspend: delays.suspend,
    s.Trap: traps.trap,
    s.Exit: traps.exit_,
    s.LocalSignals: signals.local_signals,
    s.LocalVariables: variables.local_variables,
    s.For: replication.for_,
    s.Run: _run,
}
