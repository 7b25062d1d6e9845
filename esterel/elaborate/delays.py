"""The statements that wait, abort and suspend."""

from __future__ import annotations

from esterel.elaborate import arrays, build, numbers
from esterel.elaborate.entries import SignalEntry
from esterel.elaborate.expressions import expression, typed
from esterel.elaborate.library import Abandoned, Report
from esterel.elaborate.scope import DATA, SIGNAL, Scope
from esterel.elaborate.statuses import condition, without_statuses
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import ALWAYS, Condition, negation, tests_data
from esterel.ir.kernel.data import Expression, Literal, Read, Variable, subexpressions
from esterel.source import Place
from esterel.support.record import replace
from esterel.syntax import tree as s

_PAUSING = (k.Pause, k.Halt, k.Exec, k.Loop, k.WeakSuspend)
_ARITHMETIC = ("+", "-", "*", "/", "mod")


def count(scope: Scope, node: s.Node) -> Expression:
    """An integer, or a sized number that fits one."""
    try:
        return without_statuses(scope, typed(scope, node, scope.linkage.integer), node, "a count")
    except Abandoned:
        return Literal(scope.linkage.integer, 1)


def _parts(scope: Scope, delay: s.Delay) -> tuple[s.Node | None, s.Node]:
    """The count and the event. `N + M [A]` has been parsed as if `M[A]` were an element of an array."""
    if delay.count or isinstance(delay.event, (s.Name, s.Bracketed)):
        return delay.count, delay.event
    spine, last = [], delay.event
    while isinstance(last, (s.Binary, s.Unary)) and last.operator in _ARITHMETIC:
        spine.append(last)
        last = last.right if isinstance(last, s.Binary) else last.operand
    if not isinstance(last, s.Index) or not _is_counted(scope, last):
        return None, delay.event
    counted = last.base
    for above in reversed(spine):
        counted = replace(above, end=counted.end, **{"right" if isinstance(above, s.Binary) else "operand": counted})
    if delay.immediate:
        scope.error("syntax", "a delay cannot be both immediate and counted", delay)
    return counted, last.index


def _is_counted(scope: Scope, node: s.Index) -> bool:
    root, _ = arrays.selectors(node)
    if isinstance(node.index, s.Number) or isinstance(node.index, s.Name) and _is_only_data(scope, node.index):
        return False  # a bit of a number
    if isinstance(root, s.Name):
        entry = scope.names[SIGNAL].get(root.text)
        if isinstance(entry, SignalEntry) and entry.dimensions or root.text not in scope.names[DATA]:
            return False
    linkage = scope.linkage
    report, linkage.report = linkage.report, Report()  # only a trial
    try:
        return numbers.is_number(expression(scope, node.base).type)
    except Abandoned:
        return False
    finally:
        linkage.report = report


def _is_only_data(scope: Scope, name: s.Name) -> bool:
    return name.text in scope.names[DATA] and name.text not in scope.names[SIGNAL]


def _event(scope: Scope, node: s.Node) -> Condition:
    if isinstance(node, s.Number):
        scope.error("syntax", "expected a signal after the count", node, f"as in `{node.text[:20]} tick`")
    return condition(scope, node)


def _case(scope: Scope, delay: s.Delay, body: s.Node | None = None) -> k.Case:
    counted, event = _parts(scope, delay)
    times = count(scope, counted) if counted else None
    return k.Case(_event(scope, event), scope.lower(body, delay), delay.immediate, times)


def _cases(scope: Scope, nodes: list[s.Case]) -> list[k.Case]:
    return [_case(scope, node.delay, node.body) for node in nodes]


def await_(scope: Scope, node: s.Await) -> k.Statement:
    return build.awaiting(scope.place(node), _cases(scope, node.cases))


def loop(scope: Scope, node: s.Loop) -> k.Statement:
    place, body = scope.place(node), scope.lower(node.body, node)
    return _each(place, body, _case(scope, node.each)) if node.each else k.Loop(place, body)


def _each(place: Place, body: k.Statement, case: k.Case) -> k.Statement:
    """`loop p each D` is `loop abort p; halt when D end`, where D is never immediate."""
    if case.condition is ALWAYS and not case.count and _never_pauses(body):
        return build.forever(place, body)
    restart = k.Case(case.condition, k.Nothing(place), False, case.count)
    return k.Loop(place, k.Abort(place, build.then_halt(place, body), (restart,)))


def every(scope: Scope, node: s.Every) -> k.Statement:
    """`every D do p end` is `await D; loop p each D`. If p takes no time, one pause is enough:

    loop await D; p end       or, if D is immediate,       loop present D then p end; pause end
    """
    place, case, body = scope.place(node), _case(scope, node.delay), scope.lower(node.body, node)
    if (not case.count or isinstance(case.count, Literal)) and _never_pauses(body):
        if case.immediate:
            return build.forever(place, k.If(place, case.condition, body, case.handler))
        return k.Loop(place, build.sequence(place, [build.awaiting(place, [case]), body]))
    return build.sequence(place, [build.awaiting(place, [case]), _each(place, body, case)])


def _never_pauses(body: k.Statement) -> bool:
    """It stops at the first loop, so nested calls take linear time."""
    return not any(isinstance(term, _PAUSING) for term in k.statements(body))


def abort(scope: Scope, node: s.Abort) -> k.Statement:
    if node.keyword == "weak":
        return _weak_abort(scope, node)
    place, body = scope.place(node), scope.lower(node.body, node)
    body = build.then_halt(place, body) if node.keyword == "upto" else body
    return k.Abort(place, body, tuple(_cases(scope, node.cases)))


def _weak_abort(scope: Scope, node: s.Abort) -> k.Statement:
    place, sharing = scope.place(node), scope.linkage.sharing
    delays = [_parts(scope, case.delay) for case in node.cases]
    counts = [count(scope, counted) if counted else None for counted, _ in delays]
    started = sharing.date
    sharing.open("note: the test of a weak abortion runs in parallel with its body")
    body = scope.lower(node.body, node)
    sharing.next_branch()
    events = [_event(scope, event) for _, event in delays]
    sharing.close()
    sampled = []
    for index, times in enumerate(counts):
        reads = [part for part in subexpressions(times) if isinstance(part, Read)] if times else []
        if any(sharing.written_since(read.variable, started) for read in reads):
            sampled.append(Variable("count", scope.linkage.integer, place, times, True))
            counts[index] = Read(scope.linkage.integer, sampled[-1], place)
    cases = [
        k.Case(event, scope.lower(case.body, case), case.delay.immediate, times)
        for case, event, times in zip(node.cases, events, counts, strict=True)
    ]
    if not any(counts) and not any(map(tests_data, events)):
        return k.WeakAbort(place, body, tuple(cases))
    term = _watched(place, body, cases)
    return k.DeclareVariables(place, tuple(sampled), term) if sampled else term


def _watched(place: Place, body: k.Statement, cases: list[k.Case]) -> k.Statement:
    """`weak abort p when D do q end`, with a trap H for each case that has a handler:

    trap H in  trap N in  p; exit N  ||  await D; exit H  end  handle H do q end
    """
    ended = build.label("ended")
    labels = [ended if isinstance(case.handler, k.Nothing) else build.label("aborted") for case in cases]
    exits = [replace(case, handler=k.Exit(place, label)) for case, label in zip(cases, labels, strict=True)]
    both = k.Parallel(place, (build.sequence(place, [body, k.Exit(place, ended)]), build.awaiting(place, exits)))
    term = k.Trap(place, ended, both, k.Nothing(place))
    for case, label in zip(cases, labels, strict=True):
        if label is not ended:
            term = k.Trap(place, label, term, case.handler)
    return term


def suspend(scope: Scope, node: s.Suspend) -> k.Statement:
    """`suspend p when immediate E` is `await immediate [not E]; suspend p when E`."""
    place, launches = scope.place(node), scope.linkage.launches
    launched = len(launches)
    body, case = scope.lower(node.body, node), _case(scope, node.delay)
    if node.keyword == "weak":
        if case.count:
            scope.error("syntax", "`weak suspend` takes no count", node.delay)
        if len(launches) > launched:
            label = f"the `exec` is at {next(reversed(launches.values())).place}"
            scope.error("type", "a task cannot be weakly suspended", node.delay, label)
        return k.WeakSuspend(place, body, case.condition, case.immediate)
    term = k.Suspend(place, body, case.condition, case.count)
    if not case.immediate:
        return term
    return build.sequence(place, [build.awaiting(place, [k.Case(negation(case.condition), case.handler, True)]), term])
