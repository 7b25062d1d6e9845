"""A large local signal whose value is an array, kept as one array of variables instead of a signal for each element.

Each access in the text is a port, made of hidden signals. One thread beside the body owns the array. In each instant it
answers the reads, and then it stores the writes:

    emit ?M[i] <= e     emit M; emit M_at(i); emit M_data(e)
    x := pre(?M[j])     emit M_at'(j); x := ?M_data'
    the owner           present M_at' then emit M_data'(M[?M_at']) end;  present M_at then M[?M_at] := ?M_data end

This means the same as the separate signals only for some uses. At any other, `NotAMemory` is raised, and the linker
starts again with that signal expanded.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from math import prod
from typing import Any

from esterel.elaborate.scope import Memory, MemoryPort, NotAMemory, Scope, Wire
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Condition, Holds, Present, conjunction
from esterel.ir.kernel.data import Apply, Expression, Literal, Read, Role, Signal, Value, Variable, subexpressions
from esterel.ir.operators import Op
from esterel.ir.types import BOOLEAN, Type, array
from esterel.source import Place
from esterel.syntax import tree as s

MIN_ELEMENTS = 32
MAX_PORTS = 32  # each pair of writes, and each read with each write, needs a comparison
_LAZY = ("and", "or", "=>", "#")
_PAUSING = (k.Pause, k.Halt, k.Exec)


def new_port(scope: Scope, memory: Memory, kind: str, indices: Type, place: Place) -> MemoryPort:
    if len(memory.ports) == MAX_PORTS:
        raise NotAMemory(memory.origin)
    at, data = [
        Signal(f"{memory.name}_{role}", Role.LOCAL, type_, place, hidden=True)
        for role, type_ in (("at", indices), ("data", memory.element))
    ]
    scope.linkage.addresses.add(at)
    memory.ports.append(port := MemoryPort(kind, at, data))
    return port


def read(scope: Scope, wire: Wire, index: Expression, node: s.Node, previous: bool) -> Expression:
    """`serving` puts the request before the statement."""
    assert wire.memory
    reads_status = any(isinstance(part, Read) and part.variable in scope.statuses for part in subexpressions(index))
    if reads_status or previous and wire.registered:
        raise NotAMemory(wire.memory.origin)
    place = scope.place(node)
    port = new_port(scope, wire.memory, "old" if previous or wire.registered else "new", index.type, place)
    scope.linkage.requests.append((wire.memory, node, k.Emit(place, port.at, index)))
    return Value(wire.memory.element, port.data, place)


def write(scope: Scope, wire: Wire, index: Expression, value: Expression, place: Place) -> k.Statement:
    assert wire.memory
    if wire.registered != scope.delayed:
        raise NotAMemory(wire.memory.origin)
    port = new_port(scope, wire.memory, "write", index.type, place)
    emissions = [(wire.emitted(scope.delayed), None), (port.at, index), (port.data, value)]
    return k.sequence(place, [k.Emit(place, *emission) for emission in emissions])


def serving(lowering: Callable[[Scope, Any], k.Statement]) -> Callable[[Scope, Any], k.Statement]:
    """The same lowering, with the requests of the statement's own reads before it."""

    def lower(scope: Scope, node: s.Node) -> k.Statement:
        linkage = scope.linkage
        outer, linkage.requests = linkage.requests, []
        try:
            term, requests = lowering(scope, node), linkage.requests
        finally:
            linkage.requests = outer
        for memory, access, _ in requests:
            if not any(_is_sure_to_evaluate(part, access) for part in _evaluated_first(node)):
                raise NotAMemory(memory.origin)
        return k.sequence(term.place, [*(request for _, _, request in requests), term]) if requests else term

    return lower


def _evaluated_first(node: s.Node) -> list[s.Node]:
    """The parts of a statement that it evaluates just once, as it starts."""
    match node:
        case s.Emit() | s.Assign() | s.Invocation() | s.Assert():
            return s.children(node)
        case s.Choice():
            return [node.arms[0].test]
        case s.Switch():
            return [node.subject]
        case s.LocalVariables():
            return [item.value for item in node.variables if item.value]
    return []


def _is_sure_to_evaluate(node: s.Node, access: s.Node) -> bool:
    if node is access:
        return True
    if isinstance(node, s.Binary) and node.operator in _LAZY:
        parts = [node.left]
    elif isinstance(node, s.Application) and node.name.text == "mux":
        parts = node.arguments[:1]
    else:
        parts = [] if isinstance(node, (s.Response, s.Recurrence)) else s.children(node)
    return any(_is_sure_to_evaluate(part, access) for part in parts)


# The owner


def owned(scope: Scope, wire: Wire, body: k.Statement) -> k.Statement:
    memory, place = wire.memory, wire.signal.place
    assert memory
    is_computed = any(port.indices.low < port.indices.high for port in memory.ports)
    if not is_computed or _may_repeat(body, scope.linkage.addresses, False, False):
        raise NotAMemory(memory.origin)
    type_ = array(memory.element, prod(memory.dimensions))
    cells = Variable(memory.name, type_, place, memory.initial and Apply(type_, Op.FILL, (memory.initial,), place))
    writes = [port for port in memory.ports if port.kind == "write"]
    answers = [_answer(cells, port, writes) for port in memory.ports if port.kind != "write"]
    checks = [_clash(memory, *pair) for pair in combinations(writes, 2) if _may_meet(*pair)]
    stores = [_when(port, k.Assign(port.at.place, cells, _value(port.data), _value(port.at))) for port in writes]
    owner = k.sequence(place, [k.parallel(place, answers), *checks, *stores])
    hidden = tuple(signal for port in memory.ports for signal in (port.at, port.data))
    return k.DeclareSignals(place, hidden, k.DeclareVariables(place, (cells,), k.accompanied(place, body, [owner])))


def _value(signal: Signal) -> Expression:
    assert signal.type
    return Value(signal.type, signal, signal.place)


def _when(port: MemoryPort, action: k.Statement) -> k.Statement:
    place = port.at.place
    return k.If(place, Present(port.at, place), action, k.Nothing(place))


def _may_meet(a: MemoryPort, b: MemoryPort) -> bool:
    return a.indices.low <= b.indices.high and b.indices.low <= a.indices.high


def _meets(port: MemoryPort, other: MemoryPort) -> Condition:
    """Where the first is known to be used."""
    place = port.at.place
    same = Apply(BOOLEAN, Op.EQ, (_value(port.at), _value(other.at)), place)
    return conjunction([Present(other.at, place), Holds(same, place)])


def _answer(cells: Variable, port: MemoryPort, writes: list[MemoryPort]) -> k.Statement:
    """A read of the new value looks at the writes of this instant first."""
    place, type_ = port.at.place, port.data.type
    assert type_
    stored = Apply(type_, Op.INDEX, (Read(cells.type, cells, place), _value(port.at)), place)
    term: k.Statement = k.Emit(place, port.data, stored)
    for other in writes if port.kind == "new" else ():
        if _may_meet(port, other):
            term = k.If(place, _meets(port, other), k.Emit(place, port.data, _value(other.data)), term)
    return _when(port, term)


def _clash(memory: Memory, first: MemoryPort, second: MemoryPort) -> k.Statement:
    """Two writes of one element are the run-time error of a signal that is emitted twice."""
    place = second.at.place
    signal = Signal(memory.name, Role.LOCAL, BOOLEAN, place, hidden=True)
    twice = k.sequence(place, [k.Emit(place, signal, Literal(BOOLEAN, True)) for _ in range(2)])
    return _when(
        second, k.If(place, _meets(second, first), k.DeclareSignals(place, (signal,), twice), k.Nothing(place))
    )


# A port serves once in an instant, so no access may run both before and after a loop starts again.


def _may_repeat(term: k.Statement, addresses: set[Signal], restarts: bool, twice: bool) -> bool:
    """`restarts` says that this may end, and start again, within one instant."""
    if isinstance(term, k.Emit):
        return twice and term.signal in addresses
    parts = [term.module.body] if isinstance(term, k.Run) else list(k.children(term))
    if restarts and isinstance(term, (k.Parallel, k.WeakAbort, k.Finalize)):
        twice |= any(isinstance(inner, _PAUSING) for inner in k.statements(term, through_instances=True))
    restarts |= isinstance(term, (k.Loop, k.Repeat))
    if restarts and isinstance(term, k.Sequence) and any(map(_takes_time, parts)):
        restarts = any(isinstance(inner, k.Exit) for inner in k.statements(term, through_instances=True))
    return any(_may_repeat(part, addresses, restarts, twice) for part in parts)


def _takes_time(term: k.Statement) -> bool:
    if isinstance(term, k.Abort) and isinstance(term.body, k.Halt):
        return not any(case.immediate for case in term.cases)
    return isinstance(term, _PAUSING)
