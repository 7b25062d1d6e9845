"""Splits a flat multiclock program into one ordinary program for each clock, and runs those on one base tick.

    run A [clock C] || run B [clock D]

        weak suspend  signal (C's ports) in  A's body || sustain (ports from and to nets)  end  when immediate not C
    ||  the same for D

A domain names no signal outside itself but through its ports, so every register belongs to one clock. A *net* is what
joins ports: an interface signal, or a hidden one that is emitted from a port in each instant. Only the unit's own
assertions and the cells of the library's memory stay outside.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.kernel import conditions as c
from esterel.ir.kernel import data as d
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Pre, Present
from esterel.ir.kernel.data import Literal, Role, Signal, Value
from esterel.ir.types import KINDS
from esterel.ir.values import first_value
from esterel.source import Instance, Place
from esterel.support.record import fields, record, replace

Use = Present | Pre | Value


class Crossing(NamedTuple):
    """The status or the value of a signal, as a domain reads it from another clock."""

    name: str
    port: Signal  # of the reader: an input for a status, a sensor for a value
    source: Signal  # the other clock
    emitted_at: Place
    read_at: Place
    is_registered: bool


@record
class Domain:
    """All that runs on one clock."""

    clock: Signal
    parts: list[k.Statement]
    relays: list[k.Statement]  # instantaneous, and run in every instant
    signals: list[Signal]  # local ones
    ports: dict[Signal, Signal]  # each with its net
    crossings: list[Crossing]
    warnings: list[Diagnostic]

    def body(self) -> k.Statement:
        place = self.clock.place
        body = k.accompanied(place, k.then_halt(place, k.parallel(place, self.parts)), self.relays)
        return k.DeclareSignals(place, tuple(self.signals), body) if self.signals else body

    def alone(self, whole: k.Program) -> k.Program:
        """As a program with one clock, not yet inlined. Its interface is the sensors and the ports, inputs first."""
        interface = tuple(sorted([*whole.sensors, *self.ports], key=lambda signal: signal.is_output))
        formals = tuple(k.FormalSignal(signal.name, signal.role, signal) for signal in interface)
        main = k.Module(whole.name, None, {}, formals, self.body())
        rules = {net: port for port, net in self.ports.items() if net.is_input}
        exclusions = [tuple(rules[each] for each in rule.signals if each in rules) for rule in whole.exclusions]
        implications = [(rules.get(rule.premise), rules.get(rule.conclusion)) for rule in whole.implications]
        own = {net: port for port, net in self.ports.items()}
        externs = [each for each in whole.externs if any(pin in own for pin in each.pins.values())]
        return replace(
            whole,
            externs=tuple(each._replace(pins={port: own[pin] for port, pin in each.pins.items()}) for each in externs),
            interface=interface,
            body=main.body,
            exclusions=tuple(k.Exclusion(signals) for signals in exclusions if len(signals) > 1),
            implications=tuple(k.Implication(left, right) for left, right in implications if left and right),
            modules=(*whole.modules[:-1], main),
        )


class Memory(NamedTuple):
    """An instance of the library's `MemoryCells`: its array, and the net of each of its signals by name."""

    cells: d.Variable
    nets: dict[str, Signal]


class ClockedDesign(NamedTuple):
    domains: list[Domain]
    memories: list[Memory]
    nets: list[Signal]  # those that are not in the interface
    outside: list[k.Statement]


def on_base_tick(program: k.Program) -> k.Program:
    """The meaning of a multiclock program, for every target but the HDL. It uses up the program's statements."""
    design, threads = _Splitter(program).design(assertions=True), list[k.Statement]()
    for domain in design.domains:
        place = domain.clock.place
        for port, net in domain.ports.items():
            domain.relays.append(_passed_on(port, net) if port.is_output else _passed_on(net, port))
            port.role, port.hidden, port.registered, port.held = Role.LOCAL, True, False, False
        domain.signals[:0] = domain.ports
        threads.append(k.WeakSuspend(place, domain.body(), c.Not(Present(domain.clock, place)), True))
    body = k.parallel(program.place, threads + design.outside)
    body = k.DeclareSignals(program.place, tuple(design.nets), body) if design.nets else body
    k.number_labels(body)
    return replace(program, body=body)


def _passed_on(source: Signal, target: Signal) -> k.Statement:
    """present S then emit T(?S) end"""
    place = target.place
    value = Value(source.type, source, place) if source.type else None
    return k.If(place, Present(source, place), k.Emit(place, target, value), k.Nothing(place))


def split(flat: k.Program, holders: Mapping[Instance, k.DeclareSignals]) -> ClockedDesign:
    """For the HDL, so without the units' own assertions. Each of the `holders` gets its `run` back if it can."""
    splitter = _Splitter(flat)
    design = splitter.design(assertions=False)
    splitter.restore_runs(holders)
    return design


class _Splitter:
    def __init__(self, program: k.Program) -> None:
        self._program = program
        self._domains = {clock: Domain(clock, [], [], [], {}, [], []) for clock in program.clocks}
        self._shared = dict.fromkeys(program.interface)  # the signals that multiclock units declare
        self._relays: dict[k.Statement, k.Emit] = {}  # those that v7's forms add, each with its emission
        self._cells: list[k.Statement] = []
        self._assertions: list[k.Statement] = []
        self._homes: dict[Signal, Domain] = {}  # where each is emitted
        self._emissions: dict[Signal, list[k.Emit]] = defaultdict(list)
        self._registers: dict[Signal, Signal] = {}  # S_next, for each S that only `emit next` emits
        self._made: dict[tuple[object, ...], Signal] = {}
        self._nets: list[Signal] = []
        self._sort(program.body)

    def design(self, assertions: bool) -> ClockedDesign:
        for domain in self._domains.values():
            for part in domain.parts:
                self._settle(domain, part)
        self._place_relays()
        first = next(iter(self._domains.values()))
        for signal in self._shared:
            home = self._homes.get(signal)
            if signal.is_output:
                self._own(self._homes.setdefault(signal, first), signal)
            elif signal.role is Role.LOCAL:
                (home.signals if home else self._nets).append(signal)
            if signal.initial and any(isinstance(part, Value) for part in d.subexpressions(signal.initial)):
                message = f"in a multiclock unit, the initial value of `{signal.name}` must be a constant"
                raise ProgramError(Diagnostic("clock", message, signal.place))
        for domain in self._domains.values():
            for root in domain.parts + domain.relays:
                self._redirect_inside(domain, root)
        outside = self._cells + self._assertions * assertions
        for root in outside:
            _redirect(root, self._read_outside, self._net)
        memories = [self._memory(cells) for cells in self._cells]
        return ClockedDesign(list(self._domains.values()), memories, self._nets, outside)

    def restore_runs(self, holders: Mapping[Instance, k.DeclareSignals]) -> None:
        """A module that reads another clock has been changed for that, so it stays inlined."""
        instances = {holder: instance for instance, holder in holders.items()}
        for domain in self._domains.values():
            for statement in (each for part in domain.parts for each in k.statements(part)):
                if not isinstance(statement, k.DeclareSignals) or not (instance := instances.get(statement)):
                    continue
                expansion = self._program.instances[instance]
                actuals = [expansion.copy_of(formal.signal) for formal in expansion.module.formals]
                if foreign := [signal for signal in actuals if self._homes.get(signal, domain) is not domain]:
                    message = f"this instance of `{instance.module}` is inlined: it reads `{_shown(foreign[0])}`"
                    warning = Diagnostic("target", f"{message} from another clock", instance.place, severity="warning")
                    domain.warnings.append(warning)
                else:
                    own = tuple(self._own(domain, signal) for signal in actuals)
                    statement.body = k.Run(statement.place, instance, expansion.module, own)

    # Which clock each part belongs to

    def _sort(self, statement: k.Statement, repeated: bool = False) -> None:
        """Takes apart what the elaborator has made of the units. No part ever ends, so they all run side by side."""
        instance = statement.place.instance
        if isinstance(statement, k.WeakSuspend):
            (edge,) = c.atoms(statement.condition)
            assert isinstance(edge, Present)
            self._domains[edge.signal].parts.append(statement.body)
        elif isinstance(statement, k.DeclareVariables) and not statement.variables:  # it marks an instance
            self._sort(statement.body)
        elif isinstance(statement, k.DeclareVariables) and instance and instance.module == k.MEMORY_CELLS:
            self._cells.append(statement)
        elif isinstance(statement, k.Loop) and not any(_emissions(statement)):
            self._assertions.append(statement)
        elif isinstance(statement, (k.DeclareSignals, k.Parallel, k.Sequence, k.Loop)):
            self._shared |= dict.fromkeys(statement.signals if isinstance(statement, k.DeclareSignals) else ())
            for child in k.children(statement):
                self._sort(child, repeated or isinstance(statement, k.Loop))
        elif emission := next(_emissions(statement), None):
            self._relays[statement] = emission
        elif not isinstance(statement, (k.Pause, k.Halt)):
            self._assertions.append(k.forever(statement.place, statement) if repeated else statement)

    def _settle(self, domain: Domain, part: k.Statement) -> None:
        for emission in _emissions(part):
            signal = emission.signal
            if signal not in self._shared:
                continue
            if signal.is_input:
                message = f"`{signal.name}` is an input of a multiclock unit, so no instance may emit it"
                raise ProgramError(Diagnostic("clock", message, emission.place))
            self._emissions[signal].append(emission)
            if (home := self._homes.setdefault(signal, domain)) is not domain:
                first = (self._emissions[signal][0].place, f"here it is emitted on `{home.clock.name}`")
                message, label = f"`{_shown(signal)}` is emitted on two clocks", f"here on `{domain.clock.name}`"
                raise ProgramError(Diagnostic("clock", message, emission.place, label, (first,)))

    def _place_relays(self) -> None:
        """A relay runs where the signals that it reads are emitted. If none is, only an output needs it."""
        waiting = dict(self._relays)
        while ready := [(relay, home) for relay in waiting if (home := self._home_of_sources(relay))]:
            for relay, home in ready:
                home.relays.append(relay)
                self._settle(home, relay)
                del waiting[relay]
        for relay, emission in waiting.items():
            if emission.signal.is_output:
                home = self._homes.setdefault(emission.signal, next(iter(self._domains.values())))
                home.relays.append(relay)
        for relay, emission in self._relays.items():
            delay = relay.condition if isinstance(relay, k.If) else None
            if isinstance(delay, Pre) and self._emissions[emission.signal] == [emission]:
                self._registers[emission.signal] = delay.signal

    def _home_of_sources(self, relay: k.Statement) -> Domain | None:
        homes: list[Domain | None] = []

        def note(use: Use) -> Use:
            homes.append(self._homes.get(use.signal))
            return use

        _redirect(relay, note, lambda signal: signal)
        return next(filter(None, homes), None)

    # What a use of a shared signal becomes

    def _redirect_inside(self, domain: Domain, root: k.Statement) -> None:
        def read(use: Use) -> Any:
            if self._homes.get(use.signal, domain) is domain:
                return replace(use, signal=self._own(domain, use.signal))
            return self._read_across(domain, use, root.place if isinstance(use, Pre) else use.place)

        _redirect(root, read, partial(self._own, domain))

    def _own(self, domain: Domain, signal: Signal) -> Signal:
        """What the domain has in place of a signal that no other clock emits."""
        if signal not in self._shared or signal.role is Role.SENSOR or signal in self._homes and not signal.is_output:
            return signal
        if (domain, signal) not in self._made:
            own = self._made[domain, signal] = replace(signal)
            if signal.role is not Role.LOCAL:
                domain.ports[own] = signal
            elif any(emission.signal is signal for cells in self._cells for emission in _emissions(cells)):
                own.role, domain.ports[own] = Role.SENSOR, signal
            else:
                own.hidden = True
                domain.signals.append(own)
                for relay, emission in self._relays.items():  # the copy of a sensor, for `pre`
                    if relay is emission and emission.signal is signal:
                        domain.relays.append(replace(emission, signal=own))
        return self._made[domain, signal]

    def _read_across(self, domain: Domain, use: Use, place: Place) -> Any:
        """
        S, ?S              the port of the other clock's register, which keeps its value while S is absent
        pre(S), pre(?S)    the same, as it was at the last edge of this clock
        """
        signal = use.signal
        register, is_previous = self._register_of(use)
        origin, is_value = register or signal, isinstance(use, Value)
        if (domain, origin, is_value) not in self._made:
            net = self._stored(register, is_value) if register else self._net(signal)
            port = replace(net, role=Role.SENSOR if is_value else Role.INPUT, hidden=False)
            self._made[domain, origin, is_value], domain.ports[port] = port, net
            source, emitted_at = self._homes[origin].clock, self._emissions[origin][0].place
            domain.crossings.append(Crossing(_shown(signal), port, source, emitted_at, place, bool(register)))
        port = self._made[domain, origin, is_value]
        if not isinstance(use, Value):
            return replace(use, signal=port) if is_previous else Present(port, place)
        if is_previous:
            return replace(use, signal=self._remembered(domain, port))
        return replace(use, signal=port if register else domain.ports[port], previous=False)

    def _read_outside(self, use: Use) -> Any:
        if use.signal not in self._shared:
            return use
        register, _ = self._register_of(use)
        if register is not use.signal:
            return replace(use, signal=self._net(use.signal))
        if isinstance(use, Value):
            return replace(use, signal=self._stored(register, True), previous=False)
        return Present(self._stored(register, False), register.place)

    def _register_of(self, use: Use) -> tuple[Signal | None, bool]:
        """The S_next behind a use, and whether the source has `pre`. A `reg` signal is itself read as pre(S_next)."""
        is_previous = isinstance(use, Pre) or isinstance(use, Value) and use.previous
        if is_previous and use.signal.hidden and use.signal.name.endswith("_next") and use.signal in self._homes:
            return use.signal, False
        return self._registers.get(use.signal), is_previous

    def _remembered(self, domain: Domain, sensor: Signal) -> Signal:
        if (domain, sensor) not in self._made:
            assert sensor.type
            copy = self._made[domain, sensor] = replace(sensor, name=f"{sensor.name}_copy", role=Role.LOCAL)
            copy.hidden = True
            domain.signals.append(copy)
            domain.relays.append(k.Emit(copy.place, copy, Value(sensor.type, sensor, copy.place)))
        return self._made[domain, sensor]

    # Nets

    def _net(self, signal: Signal) -> Signal:
        """The signal as it is seen outside every domain."""
        if signal.role is not Role.LOCAL or not (home := self._homes.get(signal)):
            return signal
        if (signal,) not in self._made:
            net = self._made[(signal,)] = replace(signal, combine=None, hidden=True)
            port = replace(net, role=Role.OUTPUT, hidden=False)
            self._nets.append(net)
            home.ports[port] = net
            home.relays.append(_passed_on(signal, port))
        return self._made[(signal,)]

    def _stored(self, register: Signal, is_value: bool) -> Signal:
        """
        the status    present pre(S_next) then emit S end
        the value     emit S_value(pre(?S_next))              which is zero at first, unless S has an initial value
        """
        if (register, is_value) not in self._made:
            place, type_ = register.place, register.type if is_value else None
            net = Signal(_shown(register), Role.LOCAL, type_, place, hidden=True)
            port = replace(net, role=Role.OUTPUT, hidden=False, registered=True, held=is_value)
            relay: k.Statement = k.If(place, Pre(register), k.Emit(place, port), k.Nothing(place))
            if type_:
                shown = next((signal for signal, behind in self._registers.items() if behind is register), register)
                register.initial = register.initial or shown.initial
                if not register.initial and KINDS[type_.kind].python:
                    register.initial = Literal(type_, first_value(type_))
                if not register.initial:
                    message = f"`{_shown(register)}` crosses to another clock, so it needs an initial value"
                    raise ProgramError(Diagnostic("clock", message, place))
                net.initial = register.initial
                relay = k.Emit(place, port, Value(type_, register, place, True))
            self._made[register, is_value] = self._homes[register].ports[port] = net
            self._homes[register].relays.append(relay)
            self._nets.append(net)
        return self._made[register, is_value]

    def _memory(self, cells: k.Statement) -> Memory:
        assert isinstance(cells, k.DeclareVariables) and cells.place.instance
        formals = self._program.instances[cells.place.instance].interface
        return Memory(cells.variables[0], {formal.name: self._net(formal.signal) for formal in formals})


def _shown(signal: Signal) -> str:
    return signal.name.removesuffix("_next") if signal.hidden else signal.name


def _emissions(root: k.Statement) -> Iterator[k.Emit]:
    return (statement for statement in k.statements(root) if isinstance(statement, k.Emit))


_HOLDERS = (k.Statement, k.Case, c.Not, c.All, c.AnyOf, c.Holds, d.Apply, d.HostCall, Signal, d.Variable)


def _redirect(root: object, read: Callable[[Use], object], emitted: Callable[[Signal], Signal]) -> None:
    """Changes, in place, each use and each emission of a signal. It goes by the fields of records."""
    pending, seen = [root], {root}

    def visited(part: object) -> object:
        if isinstance(part, (Present, Pre, Value)):
            return read(part)
        if type(part) is tuple:
            return tuple(map(visited, part))
        if isinstance(part, _HOLDERS) and part not in seen:
            seen.add(part)
            pending.append(part)
        return part

    for holder in pending:
        for name in fields(holder):
            part = getattr(holder, name)
            setattr(holder, name, emitted(part) if isinstance(holder, k.Emit) and name == "signal" else visited(part))
