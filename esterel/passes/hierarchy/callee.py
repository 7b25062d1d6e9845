"""A kept module as a program of its own: its ports, and the control that they have over its body."""

from __future__ import annotations

from collections.abc import Callable, Collection
from enum import Enum
from typing import TypeVar, cast, get_args

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.codes import ENDED, CodeTable
from esterel.ir.kernel.conditions import ALWAYS, NEVER, Condition, Not, Pre, Present, conjunction
from esterel.ir.kernel.data import Expression, Role, Signal, Value, Variable
from esterel.source import Place
from esterel.support.record import fields, record

T = TypeVar("T")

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


@record
class KeptModule:
    """What its instances need of it is known once all its callers are cut."""

    module: k.Module
    body: k.Statement  # with its places as a main module has them
    formals: list[Signal]
    ports: dict[tuple[int, SignalUse], Signal]  # by the position of the formal
    controls: dict[str, Signal]
    can_restart: bool = False  # in an instant in which it is also resumed

    def port(self, position: int, use: SignalUse) -> Signal:
        if (position, use) not in self.ports:
            formal, name = self.formals[position], self.module.formals[position].name + use.value
            if use is SignalUse.EMISSION:
                made = Signal(name, Role.OUTPUT, formal.type, formal.place, combine=formal.combine)
            elif use in (SignalUse.VALUE, SignalUse.PREVIOUS_VALUE):
                made = Signal(name.removesuffix("_now"), Role.SENSOR, formal.type, formal.place)
            else:
                made = Signal(name, Role.INPUT, None, formal.place)
            self.ports[position, use] = made
        return self.ports[position, use]


def kept_module(module: k.Module) -> KeptModule:
    """It has no ports yet."""

    def as_main(part: object, _: object) -> object:
        return part._replace(instance=None) if isinstance(part, Place) and part.instance is module.instance else None

    body, formals = _copied((module.body, tuple([formal.signal for formal in module.formals])), as_main)
    return KeptModule(module, body, list(formals), {}, {})


def control_ports(body: k.Statement) -> dict[str, Signal]:
    """Of an inlined body. One that never pauses has nothing to resume, and one that never ends is never done."""
    codes = CodeTable(body)
    inputs = ["start", "resume", "suspend", "kill"] if codes.resumes(body) else ["start"]
    outputs = ["done_at_once"] * (ENDED in codes.first[body]) + ["done"] * (ENDED in codes.later[body])
    roles = dict.fromkeys(inputs, Role.INPUT) | dict.fromkeys(outputs, Role.OUTPUT)
    return {name: Signal(name, role, None, body.place) for name, role in roles.items()}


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


def with_ports(kept: KeptModule, body: k.Statement, untouched: Collection[Signal] = ()) -> k.Statement:
    """Gives each use of a formal its port: the signal's status, value and past all belong to the caller."""
    positions = {signal: position for position, signal in enumerate(kept.formals)}

    def port(formal: Signal, use: SignalUse) -> Signal:
        return kept.port(positions[formal], use)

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


def controlled(kept: KeptModule) -> k.Statement:
    """The body, which starts afresh at each `start`.

    loop
      [weak] abort
        present start then
          signal first in
            emit first;
            weak abort abort suspend
              BODY; present first then emit done_at_once else emit done end
            when not resume when not resume and not suspend when kill
          end
        end;
        halt
      when start
    end
    """
    place, controls = kept.body.place, kept.controls
    first = Signal("first", Role.LOCAL, None, place, hidden=True)

    def when(condition: Condition) -> tuple[k.Case]:
        return (k.Case(condition, k.Nothing(place)),)

    def given(name: str) -> Condition:
        return Present(controls[name], place)

    at_once, later = (
        k.Emit(place, controls[n]) if n in controls else k.Nothing(place) for n in ("done_at_once", "done")
    )
    life = k.sequence(place, [kept.body, k.If(place, Present(first, place), at_once, later)])
    if "resume" in controls:
        life = k.Suspend(place, life, Not(given("resume")))
        life = k.Abort(place, life, when(conjunction([Not(given("resume")), Not(given("suspend"))])))
        life = k.WeakAbort(place, life, when(given("kill")))
    life = k.DeclareSignals(place, (first,), k.sequence(place, [k.Emit(place, first), life]))
    waiting = k.sequence(place, [k.If(place, given("start"), life, k.Nothing(place)), k.Halt(place)])
    return k.Loop(place, (k.WeakAbort if kept.can_restart else k.Abort)(place, waiting, when(given("start"))))
