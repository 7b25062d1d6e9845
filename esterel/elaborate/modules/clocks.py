"""What a `multiclock` unit may hold, and the clock of each instance. `passes/clocks.py` completes the translation."""

from __future__ import annotations

from esterel.elaborate.modules.renamings import actual_signal
from esterel.elaborate.scope import SIGNAL, Scope, SignalEntry, Wire
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Not, Present
from esterel.ir.kernel.data import Role
from esterel.source import LibrarySource
from esterel.syntax import tree as s

CLOCK = "clock"  # the qualifier of an input, and the kind of a renaming


def check_multiclock(scope: Scope) -> None:
    """It has no state of its own: only instances, side by side, and the signals between them."""
    unit = scope.unit
    entries = [entry for entry in scope.names[SIGNAL].values() if isinstance(entry, SignalEntry)]
    if not any(CLOCK in entry.qualifiers for entry in entries) and not scope.incomplete:
        scope.error("module", f"`{unit.name.text}` has no clock", unit.name, help="declare `input C : clock;`")
    for entry in entries:
        if entry.role in (Role.INPUTOUTPUT, Role.RETURN):
            message = f"a multiclock unit cannot have an `{entry.role.value}` signal"
            scope.error_at(entry.place, message, scope.place(unit.name))
    if unit.name.text == k.MEMORY_CELLS and isinstance(scope.file.source, LibrarySource):
        return
    pending = [unit.body] if unit.body else []
    while pending:
        match node := pending.pop():
            case s.Block(branches=branches):
                for first, *later in branches:
                    pending.append(first)
                    if later:
                        scope.error("module", "a multiclock unit has no sequence", later[0], help="use `||`")
            case s.LocalSignals() | s.For(keyword="dopar"):
                pending.append(node.body)
            case _ if not isinstance(node, s.Run):
                message = "a multiclock unit holds only `run`, `signal`, `||` and `for ... dopar`"
                scope.error("module", message, node, help="move this into a module, and run that on a clock")


def on_its_clock(
    caller: Scope, callee: Scope, node: s.Run, formals: list[tuple[Role, Wire]], instance: k.Statement
) -> k.Statement:
    """run M [clock C]     weak suspend run M; halt when immediate not C"""
    name, place = node.module.text, caller.place(node)
    given = [renaming for renaming in node.renamings if renaming.kind == CLOCK]
    if not (caller.unit.multiclock or callee.unit.multiclock or given):
        return instance
    if not caller.unit.multiclock:
        problem = f"run `{name}`, which has several clocks" if callee.unit.multiclock else "name a clock"
        caller.fail("module", f"a module cannot {problem}", node, help="only a `multiclock` unit can")
    for _, wire in formals:
        if wire.actual and wire.signal.clock != wire.actual.signal.clock:
            kinds = ["a signal", "a clock"][:: -1 if wire.signal.clock else 1]
            message = f"`{wire.signal.name}` of `{name}` is {kinds[0]}, but is given {kinds[1]}"
            caller.error("module", message, node, see=[wire.signal.place])
    if callee.unit.multiclock:
        if given:
            caller.fail("module", f"`{name}` has clocks of its own", given[0], help="rename them, as signals")
        return instance
    if len(given) != 1:
        caller.fail("module", "an instance needs exactly one clock", node, help=f"write `run {name} [clock C]`")
    if any(role is Role.RETURN for role, _ in formals):
        caller.fail("type", "a task cannot run on a clock", node, "its module has an `exec`")
    edge = Present(_clock(caller, given[0]).signal, caller.place(given[0]))
    return k.WeakSuspend(place, k.then_halt(place, instance), Not(edge), True)


def _clock(scope: Scope, renaming: s.Renaming) -> Wire:
    assert renaming.actual
    entry = actual_signal(scope, renaming.actual)
    if entry.dimensions or not any(wire.signal.clock for wire in entry.wires):
        scope.fail("type", "this is not one clock", renaming.actual, "expected an input of type `clock`")
    return entry.wires[0]
