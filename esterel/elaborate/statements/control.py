"""The statements that hold other statements, and the table of their lowerings, but for those that need units.

A docstring shows the source on the left, and on the right the kernel term that it becomes.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain, islice

from esterel.diagnostics import alternatives
from esterel.elaborate.expressions.arguments import typed
from esterel.elaborate.expressions.operands import expression, static, whole
from esterel.elaborate.expressions.operators import exactly, literal_value, number
from esterel.elaborate.expressions.statuses import Operands, condition, without_statuses
from esterel.elaborate.library import Abandoned, ErrorLog
from esterel.elaborate.rules import ElementSharing, Sharing
from esterel.elaborate.scope import (
    DATA,
    SIGNAL,
    TRAP,
    TRAP_VALUE,
    ConstantEntry,
    Entry,
    Lowerings,
    Scope,
    SignalEntry,
    TrapEntry,
)
from esterel.elaborate.statements import actions, signals
from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Apply, Expression, Literal, Read, Signal, Value, Variable, subexpressions
from esterel.ir.operators import Op
from esterel.ir.stimulus import format_value
from esterel.ir.types import BITWISE_KINDS, BOOLEAN, Kind, Scalar, Type
from esterel.source import Place
from esterel.support.graphs import in_pairs
from esterel.support.record import replace
from esterel.syntax import tree as s

# Waiting, abortion and suspension

_PAUSING = (k.Pause, k.Halt, k.Exec, k.Loop, k.WeakSuspend)
_ARITHMETIC = ("+", "-", "*", "/", "mod")


def count_of(scope: Scope, node: s.Node) -> Expression:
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
    root, _ = scope.selectors(node)
    if isinstance(node.index, s.Number) or isinstance(node.index, s.Name) and _is_only_data(scope, node.index):
        return False  # a bit of a number
    if isinstance(root, s.Name):
        entry = scope.names[SIGNAL].get(root.text)
        if isinstance(entry, SignalEntry) and entry.dimensions or root.text not in scope.names[DATA]:
            return False
    linkage = scope.linkage
    report, linkage.report = linkage.report, ErrorLog()  # only a trial
    try:
        return expression(scope, node.base).type.is_whole_number
    except Abandoned:
        return False
    finally:
        linkage.report = report


def _is_only_data(scope: Scope, name: s.Name) -> bool:
    return name.text in scope.names[DATA] and name.text not in scope.names[SIGNAL]


def _event(scope: Scope, node: s.Node) -> c.Condition:
    if isinstance(node, s.Number):
        scope.error("syntax", "expected a signal after the count", node, f"as in `{node.text[:20]} tick`")
    return condition(scope, node)


def _case(scope: Scope, delay: s.Delay, body: s.Node | None = None) -> k.Case:
    counted, event = _parts(scope, delay)
    times = count_of(scope, counted) if counted else None
    return k.Case(_event(scope, event), scope.lower(body, delay), delay.immediate, times)


def _cases(scope: Scope, nodes: list[s.Case]) -> list[k.Case]:
    return [_case(scope, node.delay, node.body) for node in nodes]


def await_(scope: Scope, node: s.Await) -> k.Statement:
    """Waiting is the abortion of `halt`.

    await D do q end        abort halt when D do q end
    await tick              pause
    """
    return k.awaiting(scope.place(node), _cases(scope, node.cases))


def loop(scope: Scope, node: s.Loop) -> k.Statement:
    place, body = scope.place(node), scope.lower(node.body, node)
    return _each(place, body, _case(scope, node.each)) if node.each else k.Loop(place, body)


def _each(place: Place, body: k.Statement, case: k.Case) -> k.Statement:
    """D is never immediate here.

    loop p each D           loop abort p; halt when D end
    loop p each tick        loop p; pause end                 if p takes no time
    """
    if case.condition is c.ALWAYS and not case.count and _never_pauses(body):
        return k.forever(place, body)
    restart = k.Case(case.condition, k.Nothing(place), False, case.count)
    return k.Loop(place, k.Abort(place, k.then_halt(place, body), (restart,)))


def every(scope: Scope, node: s.Every) -> k.Statement:
    """If p takes no time, one pause is enough.

    every D do p end                await D; loop p each D
                                    loop await D; p end                     if p takes no time
    every immediate S do p end      loop present S then p end; pause end    likewise
    """
    place, case, body = scope.place(node), _case(scope, node.delay), scope.lower(node.body, node)
    if (not case.count or isinstance(case.count, Literal)) and _never_pauses(body):
        if case.immediate:
            return k.forever(place, k.If(place, case.condition, body, case.handler))
        return k.Loop(place, k.sequence(place, [k.awaiting(place, [case]), body]))
    return k.sequence(place, [k.awaiting(place, [case]), _each(place, body, case)])


def _never_pauses(body: k.Statement) -> bool:
    """It stops at the first loop, so nested calls take linear time."""
    return not any(isinstance(term, _PAUSING) for term in k.statements(body, through_instances=True))


def abort(scope: Scope, node: s.Abort) -> k.Statement:
    """`abort` is a kernel statement.

    do p watching D timeout q end       abort p when D do q end
    do p upto D                         abort p; halt when D
    """
    if node.keyword == "weak":
        return _weak_abort(scope, node)
    place, body = scope.place(node), scope.lower(node.body, node)
    body = k.then_halt(place, body) if node.keyword == "upto" else body
    return k.Abort(place, body, tuple(_cases(scope, node.cases)))


def _weak_abort(scope: Scope, node: s.Abort) -> k.Statement:
    """The kernel's form takes neither counts nor data, which need `k.watched`. A count is read before the body runs.

    weak abort x := 0; p when x S       var count := x in weak abort x := 0; p when count S end
    """
    place, sharing = scope.place(node), scope.linkage.sharing
    delays = [_parts(scope, case.delay) for case in node.cases]
    counts = [count_of(scope, counted) if counted else None for counted, _ in delays]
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
    if not any(counts) and not any(map(c.tests_data, events)):
        return k.WeakAbort(place, body, tuple(cases))
    term = k.watched(place, body, cases)
    return k.DeclareVariables(place, tuple(sampled), term) if sampled else term


def suspend(scope: Scope, node: s.Suspend) -> k.Statement:
    """The other forms are kernel statements.

    suspend p when immediate E      await immediate [not E]; suspend p when E
    """
    place, launches = scope.place(node), scope.launches
    launched = len(launches)
    body, case = scope.lower(node.body, node), _case(scope, node.delay)
    if node.keyword == "weak":
        if case.count:
            scope.error("syntax", "`weak suspend` takes no count", node.delay)
        if len(launches) > launched:
            label = f"the `exec` is at {next(reversed(launches.values()))[0].place}"
            scope.error("type", "a task cannot be weakly suspended", node.delay, label)
        return k.WeakSuspend(place, body, case.condition, case.immediate)
    term = k.Suspend(place, body, case.condition, case.count)
    if not case.immediate:
        return term
    return k.sequence(place, [k.awaiting(place, [k.Case(c.negation(case.condition), case.handler, True)]), term])


# Traps


def trap(scope: Scope, node: s.Trap) -> k.Statement:
    """The names of one statement share a label. A hidden signal tells which was exited, or carries its value.

    trap T, U in p              signal T, U in
    handle T do q                 trap L in p
    handle U do r end             handle L do  present T then q end || present U then r end  end
                                end
    """
    place, operands = scope.place(node), Operands(scope)
    label = k.Label(node.traps[0].name.text)
    named = [_names(handler.test) for handler in node.handlers]
    tested = {name.text for names in named for name in names} if len(node.traps) > 1 else set()
    entries: dict[str, Entry] = {}
    for item in node.traps:
        signals.declare_local(scope, item, operands, TRAP, entries)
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
    term = k.Trap(place, label, body, k.parallel(place, handlers))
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


def _condition(scope: Scope, node: s.Node, entries: dict[str, Entry], depth: int) -> c.Condition:
    scope.reach(depth, node)
    if isinstance(node, s.Name):
        entry = entries.get(node.text)
        if not isinstance(entry, TrapEntry) or not entry.signal:
            raise Abandoned
        return c.Present(entry.signal, scope.place(node))
    if isinstance(node, s.Bracketed) or isinstance(node, s.Unary) and node.operator == "not":
        inner = _condition(scope, node.operand, entries, depth + 1)
        return c.negation(inner) if isinstance(node, s.Unary) else inner
    if not isinstance(node, s.Binary) or node.operator not in ("and", "or"):
        scope.fail("syntax", "a handler's condition joins traps with `and`, `or` and `not`", node)
    sides = [_condition(scope, node.left, entries, depth + 1), _condition(scope, node.right, entries, depth + 1)]
    return c.conjunction(sides) if node.operator == "and" else c.disjunction(sides)


def exit_(scope: Scope, node: s.Exit) -> k.Statement:
    """Only a trap that has a hidden signal emits it.

    exit T(e)       emit T(e); exit L
    """
    if node.name.text in scope.names[TRAP_VALUE] and node.name.text not in scope.names[TRAP]:
        scope.unknown(TRAP, node.name, label="a handler is outside its own trap")
    entry, place, operands = scope.find(TRAP, node.name, TrapEntry), scope.place(node), Operands(scope)
    type_ = entry.signal.type if entry.signal else None
    actions.check_value(scope, "trap", node.name, entry, type_, node.value)
    if not entry.signal:
        return k.Exit(place, entry.label)
    value = operands.typed(node.value, type_) if node.value and type_ else None
    return k.sequence(place, [operands.before(k.Emit(place, entry.signal, value)), k.Exit(place, entry.label)])


# Replication


def for_(scope: Scope, node: s.For) -> k.Statement:
    """Parallel branches that only assign may share an array, each with its own elements. They run in sequence.

    for i < 2 dopar emit T[i] end       emit T[0] || emit T[1]
    for i < 2 do emit T[i] end          emit T[0]; emit T[1]
    for i < 2 dodown emit T[i] end      emit T[1]; emit T[0]
    for i < 2 dopar a[i] := 0 end       a[0] := 0; a[1] := 0
    """
    place, indices, sharing = scope.place(node), _indices(scope, node), scope.linkage.sharing
    indices = indices[::-1] if node.keyword == "dodown" else indices
    if node.keyword != "dopar":
        return k.sequence(place, _copies(scope, node, indices, None))
    in_sequence = len(indices[:2]) > 1 and _only_assigns(node.body)
    rule = ElementSharing(sharing) if in_sequence else sharing
    rule.open("note: each value of the index makes a parallel branch")
    branches = _copies(scope, node, indices, rule)
    rule.close()
    return (k.sequence if in_sequence else k.parallel)(place, branches)


def _indices(scope: Scope, node: s.For) -> range:
    where = scope.place(node.index)
    scope.note_use(node.index, where)
    try:
        if node.low:
            return range(static(scope, node.low), static(scope, node.high) + 1)
        return range(static(scope, node.high))
    except Abandoned:
        scope.lower_with(DATA, {node.index.text: Entry(where)}, node.body, node)  # for its own errors
        raise


def _copies(scope: Scope, node: s.For, indices: range, rule: Sharing | ElementSharing | None) -> list[k.Statement]:
    """Refuses as soon as the copies that are still to come are sure to pass the limit."""
    linkage, where = scope.linkage, scope.place(node.index)
    size, spent_before, repetitions = scope.file.tokens_in(node.body), linkage.tokens, linkage.repetitions
    alike = len(indices[:2]) > 1 and _copies_are_alike(node)
    copies: list[k.Statement] = []
    for index in indices:
        remaining = repetitions * abs(indices.stop - index)
        each = (linkage.tokens - spent_before) // len(copies) if alike and copies else size
        scope.spend(size if copies else 0, node.high, still_to_come=each * (remaining - 1))
        linkage.repetitions = remaining if alike else repetitions
        if rule:
            rule.next_branch()
        copies.append(scope.lower_with(DATA, {node.index.text: ConstantEntry(where, [number(index)])}, node.body, node))
    linkage.repetitions = repetitions
    return copies


def _copies_are_alike(loop: s.For) -> bool:
    """An index that only picks elements cannot make one copy larger than another."""
    pending = [loop.body]
    while pending:
        node = pending.pop()
        if isinstance(node, s.Name) and node.text == loop.index.text:
            return False
        pending += [node.base] if isinstance(node, s.Index) else s.children(node)
    return True


def _only_assigns(body: s.Node) -> bool:
    pending: list[s.Node | None] = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, s.Block) and len(node.branches) == 1:
            pending += node.branches[0]
        elif isinstance(node, (s.Choice, s.Switch)):
            pending += [node.otherwise, *(arm.body for arm in node.arms)]
        elif isinstance(node, s.For):
            pending.append(node.body)
        elif node and not isinstance(node, s.Assign):
            return False
    return True


# Assertions that span several instants


def property_(scope: Scope, node: s.Assert) -> k.Statement:
    """One about several instants is a loop that watches for ever.

    assert always eventually c      loop if c then assert fair end; pause end
    """
    if isinstance(node.test, s.Response):
        return _response(scope, actions.claim(scope, node), node.test)
    if not isinstance(node.test, s.Recurrence):
        return actions.assertion(scope, node)
    mark = replace(actions.claim(scope, node), mark=k.Mark.FAIR)
    return k.forever(mark.place, k.If(mark.place, condition(scope, node.test.test, False), mark, k.Nothing(mark.place)))


def _response(scope: Scope, claim: k.Assert, node: s.Response) -> k.Statement:
    """The oldest cause that is not answered has the first deadline, so it is the only one to watch.

    whenever A then B within D      loop await immediate A and not B; abort await D; assert false; halt when B end
    whenever A eventually B         loop await immediate A and not B; abort loop assert pending; pause end when B end
    ... unless C                    the same, with `B or C` for B
    """
    place = claim.place._replace(end=claim.place.start)
    answer = s.Binary(node.start, node.end, node.effect, "or", node.unless) if node.unless else node.effect
    unanswered = s.Binary(node.start, node.end, node.cause, "and", s.Unary(node.start, node.end, "not", answer))
    waiting: k.Statement = k.forever(place, replace(claim, mark=k.Mark.PENDING))
    if delay := node.deadline:
        counted, event = _parts(scope, delay)
        if delay.immediate:
            scope.error("syntax", "a deadline cannot be immediate", delay, help="write `within 0`")
        times, unit = static(scope, counted or event), _event(scope, event) if counted else c.ALWAYS
        if not times:
            return k.forever(place, replace(claim, condition=c.negation(condition(scope, unanswered, False))))
        late = k.Case(unit, replace(claim, condition=c.NEVER), False, count_of(scope, counted or event))
        waiting = k.then_halt(place, k.awaiting(place, [late]))
    start = k.awaiting(place, [k.Case(condition(scope, unanswered, False), k.Nothing(place), True)])
    watch = k.Abort(place, waiting, (k.Case(condition(scope, answer, False), k.Nothing(place)),))
    return k.Loop(place, k.sequence(place, [start, watch]))


# Blocks and tests

SHOWN_VALUES = 4
_BASIC = {"nothing": k.Nothing, "pause": k.Pause, "halt": k.Halt}


def _block(scope: Scope, node: s.Block) -> k.Statement:
    place, sharing = scope.place(node), scope.linkage.sharing
    if len(node.branches) == 1:
        return k.sequence(place, [scope.lower(part, node) for part in node.branches[0]])
    branches = []
    sharing.open()
    for parts in node.branches:
        sharing.next_branch()
        extent = scope.place(s.Node(parts[0].start, parts[-1].end))
        branches.append(k.sequence(extent, [scope.lower(part, node) for part in parts]))
    sharing.close()
    return k.parallel(place, branches)


def _choice(scope: Scope, node: s.Choice) -> k.Statement:
    """`present` and `if` are one statement. A test that v7 constants decide keeps only its chosen branch.

    present case A do p case B do q else r end      if A then p else if B then q else r end end
    """
    linkage, last = scope.linkage, node.otherwise
    arms: list[tuple[s.Arm, c.Condition, k.Statement]] = []
    for arm in node.arms:
        static_reads = scope.static_reads
        test = condition(scope, arm.test, node.keyword == "present")
        if scope.static_reads == static_reads or test not in (c.ALWAYS, c.NEVER):
            arms.append((arm, test, scope.lower(arm.body, arm)))
            linkage.nesting += 1
            scope.reach(linkage.nesting, arm)
        elif test is c.ALWAYS:
            last = arm.body
            break
    term = scope.lower(last, node)
    linkage.nesting -= len(arms)
    for arm, test, body in reversed(arms):
        term = k.If(scope.place(node if arm is node.arms[0] else arm), test, body, term)
    return term


def _switch(scope: Scope, node: s.Switch) -> k.Statement:
    """The subject is evaluated once. If the cases cover its type, the last needs no test.

    switch e case 1, 2 do p default do q end        var x := e in if x = 1 or x = 2 then p else q end end
    """
    place, operands, static_reads = scope.place(node), Operands(scope), scope.static_reads
    name = node.subject.text if isinstance(node.subject, s.Name) else ""
    if name not in scope.names[DATA] and isinstance(entry := scope.names[SIGNAL].get(name), SignalEntry) and entry.type:
        scope.fail("type", "this is the status of a signal", node.subject, f"its value is `?{name}`")
    subject = operands.take(exactly(scope, expression(scope, node.subject)), node.subject)
    if subject.type.kind not in (Kind.BOOLEAN, Kind.ENUM, *BITWISE_KINDS):
        scope.fail("type", f"`switch` does not apply to `{subject.type}`", node.subject)
    scope.statuses.clear()
    is_settled = isinstance(subject, Literal) and scope.static_reads > static_reads
    seen: dict[Scalar, s.Node] = {}
    arms = [(arm, [_case_value(scope, each, subject, seen) for each in arm.values]) for arm in node.arms]
    if is_settled and isinstance(subject, Literal):  # as after `if`, the other branches are left out unchecked
        bodies = [arm.body for arm, values in arms if subject.value in [value.value for value in values]]
        return scope.lower(bodies[0] if bodies else node.otherwise, node)
    missing = _missing_values(subject.type, seen)
    if missing and not node.otherwise:
        help = "add the cases, or `default do nothing`"
        scope.warn("switch", f"this `switch` has no case for {missing}", node.subject, help)
    held = () if isinstance(subject, (Read, Value)) else (Variable("switch", subject.type, place, subject, True),)
    subject = Read(subject.type, held[0], place) if held else subject
    scope.reach(scope.linkage.nesting + len(arms), node)
    branches = [(scope.place(arm), values, scope.lower(arm.body, arm)) for arm, values in arms]
    term = scope.lower(node.otherwise, node) if missing or node.otherwise else branches.pop()[2]
    for where, values, body in reversed(branches):
        tests: list[Expression] = [Apply(BOOLEAN, Op.EQ, (subject, value), where) for value in values]
        test = in_pairs(lambda a, b: Apply(BOOLEAN, Op.OR, (a, b), place), tests)
        term = k.If(where, c.Holds(test, where), body, term)
    return operands.before(k.DeclareVariables(place, held, term) if held else term)


def _case_value(scope: Scope, node: s.Node, subject: Expression, seen: dict[Scalar, s.Node]) -> Literal:
    is_index = isinstance(subject, Literal) and subject.type.kind is Kind.SIZED  # its range is its one value
    value = whole(scope, node) if is_index else typed(scope, node, subject.type)
    if not isinstance(value, Literal):
        scope.fail("type", "a case must be known at compile time", node)
    if (first := seen.setdefault(value.value, node)) is not node:
        scope.fail("type", "this value has two cases", node, f"the first is at {scope.place(first)}")
    return value


def _missing_values(type_: Type, seen: Collection[Scalar]) -> str:
    """The first few, in words."""
    if type_.enumerators:
        names = [name for name, code in type_.enumerators if code not in seen]
    else:  # from 0 up, and then the negative ones
        candidates = chain(range(max(type_.low, 0), type_.high + 1), range(type_.low, min(type_.high + 1, 0)))
        absent = islice((value for value in candidates if value not in seen), SHOWN_VALUES + 1)
        names = [format_value(type_, value) for value in absent]
    return alternatives([f"`{name}`" for name in names[:SHOWN_VALUES]] + ["others"] * (len(names) > SHOWN_VALUES))


def _finalize(scope: Scope, node: s.Finalize) -> k.Statement:
    """It stays a kernel statement until inlining shows all that can kill it."""
    place, body = scope.place(node), scope.lower(node.body, node)
    abandoned = scope.linkage.abandoned
    ending = scope.lower(node.ending, node)
    inside = list(k.statements(ending, through_instances=True))
    own = {term.label for term in inside if isinstance(term, k.Trap)}
    if scope.linkage.abandoned == abandoned and not _never_pauses(ending):
        scope.error("type", "the ending of a `finalize` must take no time", node.ending)
    if any(isinstance(term, k.Exit) and term.label not in own for term in inside):
        scope.error("type", "the ending of a `finalize` cannot exit an outer trap", node.ending)
    scope.linkage.finalizes = True
    return k.Finalize(place, body, ending)


def _repeat(scope: Scope, node: s.Repeat) -> k.Statement:
    """A literal count above 0 makes it positive.

    repeat 3 times p end        positive repeat 3 times p end
    """
    count = count_of(scope, node.count)
    positive = node.keyword == "positive" or (literal_value(count) or scope.linkage.exact.get(count, 0)) > 0
    return k.Repeat(scope.place(node), count, scope.lower(node.body, node), positive)


def _sustain(scope: Scope, node: s.Sustain) -> k.Statement:
    """sustain S       loop emit S; pause end"""
    return k.forever(scope.place(node), scope.lower(node.body, node))


def _labelled(scope: Scope, node: s.Labelled) -> k.Statement:
    """The label goes to the pauses that the statement itself brings, which have its place.

    L / await S         abort L / halt when S
    """
    label, errors = node.label, len(scope.linkage.report.errors)
    first = scope.labels.setdefault(label.text, label)
    other = scope.names[SIGNAL].get(label.text) or scope.names[DATA].get(label.text)
    scope.note_use(label, scope.place(label))
    if first is not label:
        scope.error("name", f"`{label.text}` labels two statements", label, f"the first is at {scope.place(first)}")
    elif other:
        scope.error("name", f"`{label.text}` is already in use, so it cannot be a label", label, see=[other.place])
    term, place = scope.lower(node.body, node), scope.place(node.body)
    own = [each for each in k.statements(term) if isinstance(each, k.Stop) and each.place == place]
    if isinstance(node.body, s.Labelled):
        scope.error("syntax", "a statement has at most one label", node.body.label)
    elif not own and len(scope.linkage.report.errors) == errors:
        help = "write `run Label / Module`" if isinstance(node.body, s.Run) else "label a statement that waits"
        scope.error("type", "this statement has no pause of its own to label", label, help=help)
    for stop in own:
        stop.name = label.text
    return term


LOWERINGS: Lowerings = {
    s.Labelled: _labelled,
    s.Block: _block,
    s.Basic: lambda scope, node: _BASIC[node.keyword](scope.place(node)),
    s.Emit: actions.emit,
    s.Next: actions.emit_next,
    s.Sustain: _sustain,
    s.Assert: property_,
    s.Assign: actions.assign,
    s.Invocation: actions.call,
    s.Exec: actions.execute,
    s.Choice: _choice,
    s.Switch: _switch,
    s.Finalize: _finalize,
    s.Loop: loop,
    s.Repeat: _repeat,
    s.Every: every,
    s.Await: await_,
    s.Abort: abort,
    s.Suspend: suspend,
    s.Trap: trap,
    s.Exit: exit_,
    s.LocalVariables: actions.local_variables,
    s.For: for_,
}
