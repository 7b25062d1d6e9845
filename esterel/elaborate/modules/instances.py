"""`run`: binds the callee's header to the caller, and elaborates its body unless that has been done already.

A body depends on its caller only through three things, which together are the key of a kernel module: the values of
its own data objects, the values of those that the modules below it leave to a caller, and the kind of each actual
signal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from esterel.elaborate.expressions import memories
from esterel.elaborate.library import Abandoned, Member
from esterel.elaborate.modules.clocks import CLOCK, check_multiclock, on_its_clock
from esterel.elaborate.modules.header import Header, local_signals
from esterel.elaborate.modules.renamings import note_implicit_signals, read_actuals, report_unmatched
from esterel.elaborate.scope import (
    SIGNAL,
    Actual,
    ConstantEntry,
    Entry,
    FunctionEntry,
    Key,
    MemoryEntry,
    ProcedureEntry,
    Scope,
    SignalEntry,
    TypeEntry,
    Wire,
)
from esterel.elaborate.statements import control, signals
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Apply, Expression, HostConstant, Literal, Role, Signal, subexpressions
from esterel.source import Instance, Place
from esterel.support.record import replace
from esterel.syntax import tree as s


class _Elaborated(NamedTuple):
    """A module, and all that another instance of it must do to its caller."""

    module: k.Module
    wires: list[Wire]  # of its formals
    launches: list[tuple[k.Launch, Place]]
    passed_up: set[Key]
    tokens: int  # that its body adds to the program
    nesting: int


class ModuleTable:
    """The modules that one program runs."""

    def __init__(self) -> None:
        self.lowerings = {**control.LOWERINGS, s.Run: self._run, s.LocalSignals: local_signals}
        self.modules: list[k.Module] = []  # callees first
        self._known: dict[Hashable, _Elaborated] = {}
        self._passed_up: dict[str, set[Key]] = defaultdict(set)  # by any module of that name

    def _run(self, caller: Scope, node: s.Run) -> k.Statement:
        linkage, name, place = caller.linkage, node.module.text, caller.place(node)
        renamed = read_actuals(caller, [renaming for renaming in node.renamings if renaming.kind != CLOCK])
        label = (node.label or node.module).text
        instance = Instance(name, label, place, caller.instance_name(label))
        scope = Scope(linkage, _callee(caller, node), instance, caller)
        scope.renamed = renamed
        linkage.offer(renamed)
        header = Header(scope)
        known = self._module(caller, scope, header, node)
        linkage.withdraw(renamed)
        report_unmatched(scope, name, renamed)
        if linkage.findings:
            note_implicit_signals(scope, caller)
        caller.passed_up |= {
            key for key in scope.asked | known.passed_up if key not in renamed and key not in caller.header
        }

        actuals: dict[Signal, Signal] = {}
        for formal, (_, own) in zip(known.wires, header.formals, strict=True):
            assert own.actual
            actuals |= _connect(formal, own.actual)
            for kind, at, data in formal.memory.ports if formal.memory else ():
                assert own.actual.memory and at.type
                port = memories.new_port(caller, own.actual.memory, kind, at.type, place)
                actuals |= {at: port.at, data: port.data}
        for launch, named in known.launches:
            moved = _moved(named, known.module.instance, instance)
            caller.note_launch(replace(launch, signal=actuals[launch.signal]), moved)
        run = k.Run(place, instance, known.module, tuple(actuals.values()))
        return on_its_clock(caller, scope, node, header.formals, signals.declaring(place, scope.unconnected, run))

    def _module(self, caller: Scope, scope: Scope, header: Header, node: s.Run) -> _Elaborated:
        linkage, passed_up = scope.linkage, self._passed_up[node.module.text]
        passed_up |= scope.passed_up  # by its ports
        if known := self._known.get(_key(scope, passed_up)):
            caller.spend(known.tokens, node.module)
            caller.reach(linkage.nesting + known.nesting, node)
            for key in known.passed_up:
                if linkage.offers[key] and isinstance(offer := linkage.offers[key][-1], Actual):
                    offer.used = True
            return known
        tokens, deepest, linkage.deepest = linkage.tokens, linkage.deepest, linkage.nesting
        module = self._extern(scope, header, node) if scope.unit.keyword == "extern" else _elaborate_body(scope, header)
        nesting, linkage.deepest = linkage.deepest - linkage.nesting, max(deepest, linkage.deepest)
        wires, launches = [wire for _, wire in header.formals], list(scope.launches.values())
        self.modules.append(module)
        passed_up |= scope.passed_up
        known = _Elaborated(module, wires, launches, scope.passed_up, linkage.tokens - tokens, nesting)
        self._known[_key(scope, passed_up)] = known
        return known

    def _extern(self, scope: Scope, header: Header, node: s.Run) -> k.Module:
        """The body is a model of a block outside the program, so it is elaborated apart, on signals of its own."""
        assert scope.caller
        apart = Scope(scope.linkage, _callee(scope.caller, node), scope.instance, scope.caller)
        apart.renamed = scope.renamed
        own = Header(apart, binds=False)
        own.rules.assertions.clear()  # they stay with the `run`, and so hold with any model or none
        self.modules.append(model := _elaborate_body(apart, own))
        scope.passed_up |= apart.passed_up | apart.asked
        bound = {wire.signal.name: wire for _, wire in header.formals}
        for port in [formal.signal for formal in model.formals]:
            wire, problem = bound.get(port.name), ""
            if port.role not in (Role.INPUT, Role.OUTPUT, Role.SENSOR):
                problem = "it must be a plain input or output"
            elif not wire or not wire.actual or wire.following:
                problem = "connect it to a plain signal, and keep `reg` signals out of the header's assertions"
            elif port.is_output and (wire.actual.registered or wire.total):
                problem = "connect it to a signal that is neither `reg` nor a sum of sized numbers"
            else:
                wire.observed = True
                wire.is_emitted = wire.emitted_now = port.is_output
            if problem:
                message = f"`{port.name}` cannot be a port of the extern module `{model.name}` here"
                scope.caller.error("module", message, node, help=problem)
        module = _elaborate_body(scope, header, with_statement=False)
        module.extern = k.Extern(model, scope.unit.body is not None, own.dependencies)
        return module


def _callee(caller: Scope, node: s.Run) -> Member:
    linkage = caller.linkage
    member = linkage.library.modules.get(node.module.text)
    if member:
        caller.note_use(node.module, member.place(member.unit.name))
    elif linkage.expands:
        linkage.library.report_unknown(node.module.text, caller.place(node.module), "module")
    if not member or not linkage.expands or node in linkage.library.recursive:
        raise Abandoned
    caller.spend(member.file.tokens_in(member.unit), node.module)
    return member


def root_module(scope: Scope) -> tuple[Header, k.Module]:
    """A unit that nothing runs."""
    header = Header(scope)
    return header, _elaborate_body(scope, header)


def _elaborate_body(scope: Scope, header: Header, with_statement: bool = True) -> k.Module:
    """The header's assertions run beside the body. With no body, the module is an observer that never ends.

    assert A; p        trap Over in  p; exit Over  ||  loop assert A; pause end  end
    """
    unit, place = scope.unit, scope.place(scope.unit.body or scope.unit.name)
    if unit.is_module and unit.keyword != "extern" and not unit.body and not header.rules.assertions:
        scope.error("syntax", f"module `{unit.name.text}` has no statement", unit.name, help="write `nothing`")
    if unit.multiclock:
        check_multiclock(scope)
    scope.linkage.offer(scope.header)
    body = signals.delivered(
        place, scope.lower(unit.body, unit) if unit.body and with_statement else k.Halt(place), header.wires
    )
    scope.linkage.withdraw(scope.header)
    body = k.accompanied(place, body, header.rules.assertions + signals.relays(header.wires))
    if hidden := signals.hidden_signals(header.wires):
        body = k.DeclareSignals(place, tuple(hidden), body)
    k.number_labels(body)
    formals = [(signal.role, signal) for signal in [wire.port or wire.signal for wire in header.wires]]
    for role, wire in header.formals:
        ports = [signal for port in wire.memory.ports for signal in (port.at, port.data)] if wire.memory else []
        formals += [(role, signal) for signal in (*_connect(wire, wire), *ports)]
    interface = tuple(k.FormalSignal(signal.name, role, signal) for role, signal in formals)
    return k.Module(unit.name.text, scope.instance, header.generics, interface, body)


def _connect(formal: Wire, actual: Wire) -> dict[Signal, Signal]:
    """Does to the actual what the body has done to the formal, and pairs the signals that the body can name."""
    actual.observed |= formal.observed
    actual.emitted_now |= formal.emitted_now
    actual.reg_formal |= formal.reg_formal
    actual.is_emitted |= formal.is_emitted
    actual.tested_at = actual.tested_at or formal.tested_at
    if formal.signal.initial:
        actual.initialise(formal.signal.initial)
    pairs = {formal.signal: actual.signal} if formal.observed or not formal.registered else {}
    if formal.following:
        pairs[formal.following] = actual.next_signal()
    if formal.total and actual.total:
        pairs[formal.total] = actual.total
    if formal.copy:
        pairs[formal.copy] = actual.sensor_copy()
    for vector, bits in formal.bits.items():
        pairs |= {bit: actual.emitted_part(vector is formal.following, position) for position, bit in bits.items()}
    return pairs


def _moved(place: Place, old: Instance | None, new: Instance) -> Place:
    """A place in or below one instance, as it is in another of the same module."""
    inner = place.instance
    if inner is None or inner is old:
        return place._replace(instance=new)
    return place._replace(instance=Instance(inner.module, inner.label, _moved(inner.place, old, new), inner.name))


def _key(scope: Scope, passed_up: set[Key]) -> Hashable:
    linkage, inherited = scope.linkage, []
    for key in passed_up:
        offer = linkage.offers[key][-1] if linkage.offers[key] else linkage.host.get(key)
        inherited.append(
            (key, isinstance(offer, Actual), _meaning(offer.entry if isinstance(offer, Actual) else offer))
        )
    own = [*scope.header.values(), *scope.names[SIGNAL].values()]
    return scope.unit, frozenset(inherited), *map(_meaning, own)


def _meaning(entry: Entry | str | None) -> Hashable:
    """Two entries with equal meanings give the same code."""
    match entry:
        case SignalEntry():
            return (
                *[
                    (
                        wire.signal.role is Role.SENSOR,
                        wire.combine,
                        wire.registered,
                        wire.default and _value(wire.default),
                    )
                    for wire in entry.wires
                ],
            )
        case MemoryEntry():
            return entry.memory.origin, entry.wire.registered
        case ConstantEntry():
            return entry.fixed, entry.dimensions, *map(_value, entry.values)
        case TypeEntry():
            return entry.declared
        case FunctionEntry():
            return entry.target, entry.parameters, entry.result
        case ProcedureEntry():
            return entry.procedure, entry.outputs
    return entry if isinstance(entry, str) else None


def _value(constant: Expression) -> Hashable:
    parts: list[Hashable] = []
    for part in subexpressions(constant):
        match part:
            case Literal():
                parts.append((part.type, repr(part.value)))  # 0.0 is not -0.0
            case HostConstant():
                parts.append(part.constant)
            case Apply():
                parts.append((part.type, part.op, part.place._replace(instance=None)))
    return tuple(parts)
