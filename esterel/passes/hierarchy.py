"""Cuts a program at the instances that are to stay modules of their own, into programs that are compiled apart.

A kept module becomes a program whose ports are `start`, `resume`, `done`, and one for each way in which it uses a
signal of its interface. In its caller, the `run` leaves only control behind:

    run M    becomes    emit start; present done_at_once else weak abort loop pause; emit resume end when done end

Its state is resumed only in instants with `resume`, so the caller suspends or kills it by leaving that out. Where each
actual is declared, a companion copies the signal to the ports and back in every instant.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Enum
from typing import NamedTuple, TypeVar, cast, get_args

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, PAUSED, CodeTable, exit_code
from esterel.ir.kernel.conditions import ALWAYS, NEVER, Condition, Not, Pre, Present
from esterel.ir.kernel.data import Constant, Expression, Function, Role, Signal, Value, Variable
from esterel.ir.kernel.uses import Uses
from esterel.passes.inline import Enclosure, inline
from esterel.source import Instance, Place
from esterel.support.record import fields, record, replace

T = TypeVar("T")
InstanceKey = tuple[k.Module, tuple[str, ...]]  # the module whose program an instance is in, and its path there

_COPIED = {tuple, k.Case, k.Label, Signal, Variable, *k.Statement.__subclasses__()}
_COPIED |= {*get_args(Expression), *get_args(Condition)}


class SignalUse(Enum):
    """The values are what a port's name ends in."""

    STATUS = ""
    PRE = "_pre"
    PRE_ABSENT = "_pre_not"
    VALUE = "_now"
    PREVIOUS_VALUE = "_before"
    EMISSION = "_out"


class KeptInstance(NamedTuple):
    instance: Instance
    key: InstanceKey
    callee: KeptModule
    signals: dict[Signal, Signal]  # for each port of the callee, the hidden one of the caller that it is joined to


@record
class KeptModule:
    """A module as a program of its own. What its instances need of it is known once all its callers are cut."""

    module: k.Module
    body: k.Statement  # with its places as a main module has them
    formals: list[Signal]
    ports: dict[tuple[int, SignalUse], Signal]  # by the position of the formal
    controls: dict[str, Signal]
    can_be_suspended: bool = False
    can_restart: bool = False  # in an instant in which it is also resumed


class CutProgram(NamedTuple):
    module: k.Module
    program: k.Program
    instances: list[KeptInstance]


def cut_program(
    program: k.Program, names: Collection[str], inlined: dict[InstanceKey, tuple[Instance, str]], checks_values: bool
) -> list[CutProgram]:
    """Callers first. The instances in `inlined` are not kept, and any other that cannot be is added with its reason."""
    cutter = _Cutter(program, names, inlined, checks_values)
    main = program.modules[-1]
    found = [cutter.cut(main, None)]
    for module in reversed(program.modules[:-1]):
        if any(each.callee.module is module for cut in found for each in cut.instances):
            found.append(cutter.cut(module, cutter.kept(module)))
    return found


def _copied(root: T, rule: Callable[[object, Callable[[object], object]], object]) -> T:
    """A copy of a part of the kernel, with what the rule gives in place of each part for which it gives something."""
    copies: dict[object, object] = {}

    def copy(part: object) -> object:
        if type(part) is Place:
            return rule(part, copy) or part
        if type(part) not in _COPIED or part is ALWAYS or part is NEVER:
            return part
        if isinstance(part, tuple):
            return tuple([copy(item) for item in part])
        if part not in copies:
            copies[part] = rule(part, copy) or type(part)(*[copy(getattr(part, name)) for name in fields(part)])
        return copies[part]

    return cast(T, copy(root))


class _Cutter:
    def __init__(
        self,
        program: k.Program,
        names: Collection[str],
        inlined: dict[InstanceKey, tuple[Instance, str]],
        checks_values: bool,
    ) -> None:
        self._program = program
        self._names = names
        self._inlined = inlined
        self._checks_values = checks_values
        self._kept: dict[k.Module, KeptModule] = {}
        self._obstacles: dict[k.Module, str] = {}

    def kept(self, module: k.Module) -> KeptModule:
        if module not in self._kept:

            def as_main(part: object, _: object) -> object:
                return (
                    part._replace(instance=None)
                    if isinstance(part, Place) and part.instance is module.instance
                    else None
                )

            body, formals = _copied((module.body, tuple([formal.signal for formal in module.formals])), as_main)
            kept = self._kept[module] = KeptModule(module, body, list(formals), {}, {})
            flat = self._flat(body, formals)
            flat = replace(flat, body=_with_ports(kept, flat.body), interface=())
            codes = CodeTable(flat.body)
            wanted = {"start": True, "resume": codes.resumes(flat.body)}
            wanted |= {"done_at_once": ENDED in codes.first[flat.body], "done": ENDED in codes.later[flat.body]}
            for name in filter(wanted.__getitem__, wanted):
                kept.controls[name] = Signal(name, Role.OUTPUT if "done" in name else Role.INPUT, None, body.place)
            self._obstacles[module] = self._obstacle(kept, flat)
        return self._kept[module]

    def _flat(self, body: k.Statement, interface: tuple[Signal, ...], enclose: Enclosure | None = None) -> k.Program:
        formals = tuple([k.FormalSignal(signal.name, signal.role, signal) for signal in interface])
        modules = (*self._program.modules[:-1], k.Module("", None, {}, formals, body))
        return inline(replace(self._program, interface=interface, modules=modules), enclose)

    def _obstacle(self, kept: KeptModule, flat: k.Program) -> str:
        """What keeps every instance of a module from being a unit."""
        if any(isinstance(used, Constant) for used in Uses(flat).host_objects):
            return "it reads a constant that has no value"
        if any(isinstance(port.combine, Function) for port in kept.ports.values()):
            return "it emits a signal that a host function combines, in an order that spans the instance"
        reads = [kept.formals[n] for n, use in kept.ports if use in (SignalUse.VALUE, SignalUse.PREVIOUS_VALUE)]
        if self._checks_values and any(signal.role is not Role.SENSOR for signal in reads):
            return "the error port must know when it reads the value of a signal, which may be undefined"
        return ""

    def cut(self, module: k.Module, kept: KeptModule | None) -> CutProgram:
        holders: dict[Instance, k.DeclareSignals] = {}

        def enclose(place: Place, instance: Instance, body: k.Statement) -> k.Statement:
            if instance.module not in self._names or (module, instance.path) in self._inlined:
                return body
            return holders.setdefault(instance, k.DeclareSignals(place, (), body))

        interface = tuple(kept.formals) if kept else self._program.interface
        flat = self._flat(_controlled(kept) if kept else module.body, interface, enclose)
        surroundings, instances, outer = _Surroundings(flat.body), list[KeptInstance](), set[Instance]()
        companions: dict[k.Statement | None, list[k.Statement]] = defaultdict(list)
        for instance, expansion in flat.instances.items():
            if instance in holders and outer.isdisjoint(instance.place.instances()):
                callee, holder = self.kept(expansion.module), holders[instance]
                actuals = [expansion.copy_of(formal.signal) for formal in expansion.module.formals]
                if reason := self._obstacles[expansion.module] or surroundings.obstacle(holder, callee, actuals):
                    self._inlined[module, instance.path] = instance, reason
                    continue
                outer.add(instance)
                ports = [*callee.controls.values(), *callee.ports.values()]
                signals = {port: _facing(port, instance) for port in ports}
                instances.append(KeptInstance(instance, (module, instance.path), callee, signals))
                surroundings.connect(holder, instances[-1], actuals, companions)
        body = flat.body
        for scope, actions in companions.items():
            if isinstance(scope, k.DeclareSignals):
                scope.body = k.accompanied(scope.place, scope.body, actions)
            else:
                body = k.accompanied(body.place, body, actions)
        joined = [signal for each in instances for signal in each.signals.values()]
        if kept:
            body = _with_ports(kept, body, untouched={*joined, *kept.controls.values()})
            ports = [kept.ports[key] for key in sorted(kept.ports, key=lambda key: (key[0], key[1].value))]
            interface = (*kept.controls.values(), *ports)
            flat = replace(flat, name=module.name, place=kept.body.place, constants=(), exclusions=(), implications=())
        k.number_labels(body)
        return CutProgram(module, replace(flat, body=body, interface=(*interface, *joined)), instances)


def _with_ports(kept: KeptModule, body: k.Statement, untouched: Collection[Signal] = ()) -> k.Statement:
    """Gives each use of a formal its port: the signal's status, value and past all belong to the caller."""
    positions = {signal: position for position, signal in enumerate(kept.formals)}

    def port(formal: Signal, use: SignalUse) -> Signal:
        name, place = kept.module.formals[positions[formal]].name + use.value, formal.place
        if use is SignalUse.EMISSION:
            made = Signal(name, Role.OUTPUT, formal.type, place, combine=formal.combine)
        elif use in (SignalUse.VALUE, SignalUse.PREVIOUS_VALUE):
            made = Signal(name.removesuffix("_now"), Role.SENSOR, formal.type, place)
        else:
            made = Signal(name, Role.INPUT, None, place)
        return kept.ports.setdefault((positions[formal], use), made)

    def rule(part: object, copy: Callable[[object], object]) -> object:
        match part:
            case Present(signal, place) if signal in positions:
                return Present(port(signal, SignalUse.STATUS), place)
            case Pre(signal, absent) if signal in positions:
                return Present(port(signal, SignalUse.PRE_ABSENT if absent else SignalUse.PRE), signal.place)
            case Value(type_, signal, place, previous) if signal in positions:
                return Value(type_, port(signal, SignalUse.PREVIOUS_VALUE if previous else SignalUse.VALUE), place)
            case k.Emit(place, signal, value) if signal in positions:
                return k.Emit(place, port(signal, SignalUse.EMISSION), cast(Expression | None, copy(value)))
        return part if part in untouched else None

    return _copied(body, rule)


def _controlled(kept: KeptModule) -> k.Statement:
    """The body, which starts afresh at each `start`.

    loop
      [weak] abort
        present start then
          signal first in
            emit first;
            suspend BODY; present first then emit done_at_once else emit done end when not resume
          end
        end;
        halt
      when start
    end
    """
    place, controls = kept.body.place, kept.controls
    first, nothing = Signal("first", Role.LOCAL, None, place, hidden=True), k.Nothing(place)
    start = Present(controls["start"], place)
    at_once, later = (
        k.Emit(place, controls[n]) if n in controls else k.Nothing(place) for n in ("done_at_once", "done")
    )
    life = k.sequence(place, [kept.body, k.If(place, Present(first, place), at_once, later)])
    if "resume" in controls:  # if no instance is ever suspended, one that is not resumed has been killed
        left_out = Not(Present(controls["resume"], place))
        life = (
            k.Suspend(place, life, left_out)
            if kept.can_be_suspended
            else k.Abort(place, life, (k.Case(left_out, nothing),))
        )
    life = k.DeclareSignals(place, (first,), k.sequence(place, [k.Emit(place, first), life]))
    waiting = k.sequence(place, [k.If(place, start, life, k.Nothing(place)), k.Halt(place)])
    return k.Loop(
        place, (k.WeakAbort if kept.can_restart else k.Abort)(place, waiting, (k.Case(start, k.Nothing(place)),))
    )


def _facing(port: Signal, instance: Instance) -> Signal:
    """The caller's end of a port."""
    role = Role.INPUT if port.is_output else Role.OUTPUT
    return Signal(
        "_".join([*instance.path, port.name]), role, port.type, instance.place._replace(instance=None), hidden=True
    )


class _Surroundings:
    """What the statements around an instance can do to it."""

    def __init__(self, body: k.Statement) -> None:
        self._codes = CodeTable(body)
        self._parents = {child: parent for parent in k.statements(body) for child in k.children(parent)}
        declarations = [each for each in k.statements(body) if isinstance(each, k.DeclareSignals)]
        self._scopes = {signal: scope for scope in declarations for signal in scope.signals}

    def _ancestors(self, statement: k.Statement) -> Iterator[k.Statement]:
        while statement in self._parents:
            yield (statement := self._parents[statement])

    def _restarting_loops(self, statement: k.Statement) -> list[k.Statement]:
        """The loops that may start it in an instant in which it has already run."""
        first, later = self._codes.first, self._codes.later
        codes, at_once, loops = first[statement] | later[statement], True, list[k.Statement]()
        for parent in self._ancestors(statement):
            following: list[k.Statement] = []  # what may start once it has given its code
            if isinstance(parent, k.Sequence):
                position = parent.parts.index(statement)
                at_once &= all(ENDED in first[part] for part in parent.parts[:position])
                for part in parent.parts[position + 1 :]:
                    codes = codes - {ENDED} | first[part] if ENDED in codes else codes
            elif isinstance(parent, k.Parallel):
                codes |= {code for code in first[parent] | later[parent] if code > min(codes, default=code)}
            elif isinstance(parent, (k.Loop, k.Repeat)):
                loops += [parent] * (at_once and ENDED in codes)
                if ENDED in codes:
                    codes = (codes - {ENDED} if isinstance(parent, k.Loop) else codes) | first[statement]
            elif isinstance(parent, k.Trap) and statement is parent.body and exit_code(parent.label) in codes:
                following = [parent.handler]
            elif isinstance(parent, k.WeakAbort) and statement is parent.body:
                following = [case.handler for case in parent.cases]
            elif isinstance(parent, (k.Abort, k.WeakAbort)) and statement is not parent.body:
                at_once &= any(case.immediate for case in parent.cases if case.handler is statement)
            elif isinstance(parent, k.WeakSuspend):
                codes |= {PAUSED}
            codes, statement = codes.union(*[first[handler] for handler in following]), parent
        return loops

    def obstacle(self, holder: k.Statement, callee: KeptModule, actuals: list[Signal]) -> str:
        if any(isinstance(around, k.WeakSuspend) for around in self._ancestors(holder)):
            return "it is inside a `weak suspend`, which takes back a whole reaction"
        loops = self._restarting_loops(holder)
        for (position, use), port in callee.ports.items():
            scope = self._scopes.get(actuals[position])
            if scope and not set(loops).isdisjoint(self._ancestors(scope)):
                return f"it can be restarted on a new `{actuals[position].name}` in the instant in which it ends"
            if use is SignalUse.EMISSION and port.type and len(loops) > 1:
                return (
                    f"nested loops can start it twice in an instant, and each start can emit `{actuals[position].name}`"
                )
        return ""

    def connect(
        self,
        holder: k.DeclareSignals,
        kept: KeptInstance,
        actuals: list[Signal],
        companions: Mapping[k.Statement | None, list[k.Statement]],
    ) -> None:
        """Puts control in the place of the instance's body, and adds the copying of its signals to the companions."""
        place, callee = holder.place, kept.callee
        callee.can_be_suspended |= any(isinstance(around, k.Suspend) for around in self._ancestors(holder))
        callee.can_restart |= bool(self._restarting_loops(holder))
        active: dict[k.DeclareSignals, Signal] = {}  # where two incarnations can meet, it tells which has the instance
        for (position, use), port in callee.ports.items():
            scope = self._scopes.get(actuals[position])
            copying = _copying(place, use, actuals[position], kept.signals[port])
            if scope and self._restarting_loops(scope):
                flag = active.setdefault(scope, Signal("active", Role.LOCAL, None, place, hidden=True))
                copying = k.If(place, Present(flag, place), copying, k.Nothing(place))
            companions[scope].append(copying)
        for scope, flag in active.items():
            scope.signals += (flag,)
        controls = {name: kept.signals[port] for name, port in callee.controls.items()}
        holder.body = _proxy(place, controls, list(active.values()))


def _copying(place: Place, use: SignalUse, actual: Signal, port: Signal) -> k.Statement:
    nothing, type_ = k.Nothing(place), actual.type
    if use is SignalUse.EMISSION:
        return k.If(place, Present(port, place), k.Emit(place, actual, type_ and Value(type_, port, place)), nothing)
    if type_ and port.type:
        return k.Emit(place, port, Value(type_, actual, place, use is SignalUse.PREVIOUS_VALUE))
    test = Present(actual, place) if use is SignalUse.STATUS else Pre(actual, use is SignalUse.PRE_ABSENT)
    return k.If(place, test, k.Emit(place, port), nothing)


def _proxy(place: Place, controls: dict[str, Signal], flags: list[Signal]) -> k.Statement:
    """The `flags` are emitted in each instant in which the instance runs."""

    def activation(name: str) -> k.Statement:
        return k.sequence(place, [k.Emit(place, signal) for signal in (controls[name], *flags)])

    life: k.Statement = k.Nothing(place)
    if "resume" in controls:
        life = k.Loop(place, k.sequence(place, [k.Pause(place), activation("resume")]))
        if "done" in controls:
            life = k.WeakAbort(place, life, (k.Case(Present(controls["done"], place), k.Nothing(place)),))
        if "done_at_once" in controls:
            life = k.If(place, Present(controls["done_at_once"], place), k.Nothing(place), life)
    return k.sequence(place, [activation("start"), life])
