"""Takes each instance of an `extern module` out of the program's control, to the top. It runs before inlining.

Such a block is outside the program: it reacts in every instant from reset on, whatever happens around its `run`. So
each of its ports gets a *pin*, a signal that is passed down from the main module, and the `run` only joins the pins to
its actuals while it is active. With `relation Q depends on A`:

    run E    becomes    loop
                          [ present A then emit pin_A(?A) end
                          || wait for A and ?A; present pin_Q then emit Q(?pin_Q) end ];
                          pause
                        end

A `value` port has no status, so it is joined in each of those instants; its pin starts as zero.

Behind the pins stands a model in Esterel, or calls of one in Python. Otherwise they are left *open*, in the interface.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.conditions import Holds, Not, Present, atoms
from esterel.ir.kernel.data import Function, HostCall, Literal, Procedure, Role, Signal, Value, Variable
from esterel.ir.types import BOOLEAN, KINDS
from esterel.ir.values import first_value
from esterel.source import Instance, Place
from esterel.support.names import Names
from esterel.support.record import replace


class ExternUse(NamedTuple):
    """What is to stand behind the pins."""

    models: bool = True  # the module's own body, where it has one
    in_python: Collection[str] = ()  # the names of the modules that have a model in Python, which comes first
    hides_pins: bool = False  # the open ones lead to instances in an HDL, not to ports


MODELS, OPEN, INSTANTIATED = ExternUse(), ExternUse(models=False), ExternUse(models=False, hides_pins=True)


class _Block(NamedTuple):
    """An instance, as one of the modules above it sees it."""

    path: tuple[str, ...]
    place: Place
    extern: k.Extern
    pins: list[Signal]  # one for each formal of the model
    clock: Signal | None = None  # in a multiclock unit


def lift_externs(program: k.Program, use: ExternUse) -> k.Program:
    """The modules are changed in place."""
    if not any(module.extern for module in program.modules):
        return program
    below: dict[k.Module, list[_Block]] = {}
    for module in program.modules:
        for inner in below[module.extern.model] if module.extern else ():
            raise ProgramError(Diagnostic("module", "the model of an extern module cannot run another", inner.place))
        below[module] = _join_pins(module, module.extern) if module.extern else _pass_pins_on(module, below)
        module.formals += tuple(_formal(pin) for block in below[module] for pin in block.pins)
    main, names = program.modules[-1], Names([signal.name for signal in program.interface])
    place, declared, companions, outside = main.body.place, list[Signal](), list[k.Statement](), []
    interface, calls = list(program.interface), list[Function | Procedure]()
    for number, (path, run_place, extern, pins, clock) in enumerate(below[main]):
        model, label = extern.model, "_".join(path)
        instance = Instance(model.name, path[-1], run_place._replace(instance=None), f"{label}_model")
        ports = {formal.signal: pin for formal, pin in zip(model.formals, pins, strict=True)}
        for port in [port for port in ports if port.role is Role.SENSOR]:  # the block sees a value in every instant
            declared.append(given := ports[port])
            ports[port] = _pin(given, given.place, given.name)
            companions.append(_clocked(k.forever(given.place, _show(given.place, given, ports[port])), clock))
        pins = list(ports.values())
        if model.name in use.in_python:
            companions.append(_clocked(_python_model(ModelCalls(number), extern, ports, instance.place, calls), clock))
            outside.append(k.ExternInstance(instance, extern, ports, number))
        elif use.models and extern.has_model:
            companions.append(_clocked(k.Run(instance.place, instance, model, tuple(pins)), clock))
        else:
            for port, pin in ports.items():
                pin.name, pin.hidden = names.fresh(f"{label}_{port.name}"), use.hides_pins
                pin.role = Role.INPUT if port.is_output else Role.OUTPUT
            instance.name = label
            outside.append(k.ExternInstance(instance, extern, ports, None))
        (declared if pins and pins[0].role is Role.LOCAL else interface).extend(pins)
    if companions and program.clocks:  # nothing in such a unit ends
        main.body = k.DeclareSignals(place, tuple(declared), k.Parallel(place, (main.body, *companions)))
    elif companions:  # they end with the program
        over = k.Label("over")
        both = k.Parallel(place, (k.sequence(place, [main.body, k.Exit(place, over)]), *companions))
        main.body = k.DeclareSignals(place, tuple(declared), k.Trap(place, over, both, k.Nothing(place)))
        k.number_labels(main.body)
    main.formals = (*main.formals[: len(program.interface)], *map(_formal, interface[len(program.interface) :]))
    return replace(
        program,
        body=main.body,
        interface=tuple(interface),
        functions=(*program.functions, *(call for call in calls if isinstance(call, Function))),
        procedures=(*program.procedures, *(call for call in calls if isinstance(call, Procedure))),
        warnings=(*program.warnings, *_undeclared_dependencies(program)),
        externs=tuple(outside),
    )


def _clocked(model: k.Statement, clock: Signal | None) -> k.Statement:
    """As the elaborator writes `run M [clock C]`."""
    place = model.place
    return k.WeakSuspend(place, k.then_halt(place, model), Not(Present(clock, place)), True) if clock else model


def _formal(pin: Signal) -> k.FormalSignal:
    return k.FormalSignal(pin.name, Role.INPUTOUTPUT if pin.role is Role.LOCAL else pin.role, pin)


def _pin(like: Signal, place: Place, name: str) -> Signal:
    return Signal(name, Role.LOCAL, like.type, place, like.initial, hidden=True)


def _pass_pins_on(module: k.Module, below: dict[k.Module, list[_Block]]) -> list[_Block]:
    clocks = {
        inner: edge.signal
        for each in k.statements(module.body)
        if isinstance(each, k.WeakSuspend)
        for edge in atoms(each.condition)
        if isinstance(edge, Present) and edge.signal.clock
        for inner in k.statements(each)
    }
    blocks = []
    for run in [each for each in k.statements(module.body) if isinstance(each, k.Run)]:
        actuals = {formal.signal: actual for formal, actual in zip(run.module.formals, run.actuals, strict=False)}
        for path, place, extern, inner, inner_clock in below[run.module]:
            pins = [_pin(pin, run.place, f"{run.instance.name}_{pin.name}") for pin in inner]
            run.actuals += tuple(pins)
            clock = actuals[inner_clock] if inner_clock else clocks.get(run)
            blocks.append(_Block((run.instance.name, *path), place if path else run.place, extern, pins, clock))
    return blocks


def _join_pins(module: k.Module, extern: k.Extern) -> list[_Block]:
    place, own = module.body.place, {formal.name: formal.signal for formal in module.formals}
    pins = [_pin(formal.signal, place, formal.name) for formal in extern.model.formals]
    values = {formal.name for formal in extern.model.formals if formal.role is Role.SENSOR or formal.signal.held}
    threads = []
    for formal, pin in zip(extern.model.formals, pins, strict=True):
        join = _show if formal.name in values else _copy
        if formal.name in values and pin.type and not pin.initial and KINDS[pin.type.kind].python:
            pin.initial = Literal(pin.type, first_value(pin.type))
        if formal.signal.is_output:
            inputs = extern.dependencies.get(formal.name, ())
            waits = [_wait_for(place, own[name], name in values) for name in inputs]
            threads.append(k.sequence(place, [*waits, join(place, pin, own[formal.name])]))
        else:
            threads.append(join(place, own[formal.name], pin))
    module.body = k.accompanied(place, module.body, threads)
    return [_Block((), place, extern, pins)]


def _if_present(place: Place, signal: Signal, then: k.Statement) -> k.Statement:
    return k.If(place, Present(signal, place), then, k.Nothing(place))


def _copy(place: Place, source: Signal, target: Signal) -> k.Statement:
    return _if_present(place, source, _show(place, source, target))


def _show(place: Place, source: Signal, target: Signal) -> k.Statement:
    return k.Emit(place, target, source.type and Value(source.type, source, place))


def _wait_for(place: Place, signal: Signal, has_no_status: bool) -> k.Statement:
    """It does nothing, but the check of causality sees the path through the block."""
    if signal.type is None:
        return _if_present(place, signal, k.Nothing(place))
    reading = Variable("awaited", signal.type, place, Value(signal.type, signal, place), hidden=True)
    read = k.DeclareVariables(place, (reading,), k.Nothing(place))
    return read if has_no_status else _if_present(place, signal, read)


class ModelCalls(NamedTuple):
    """The names of the host's procedures and functions through which one instance reaches its model in Python."""

    number: int

    def name(self, action: str, port: int | None = None) -> str:
        """The actions are `start`, `step`, and for a port `give`, `ask` and `value`."""
        return f"Model{self.number}_{action}{'' if port is None else port}"


def _python_model(
    names: ModelCalls, extern: k.Extern, pins: dict[Signal, Signal], place: Place, calls: list[Function | Procedure]
) -> k.Statement:
    """call start()();
    loop
      [ present pin_A then call give_A()(?pin_A) end; if ask_Q() then emit pin_Q(value_Q()) end || ... ];
      (the same for every input); call step()(); pause
    end
    """
    givers, answers = dict[str, Procedure](), dict[str, k.Statement]()
    by_name = {port.name: pin for port, pin in pins.items()}
    for number, (port, pin) in enumerate(pins.items()):
        if not port.is_output:
            givers[port.name] = Procedure(names.name("give", number), (), (pin.type,) if pin.type else (), place)
            continue
        ask = Function(names.name("ask", number), (), BOOLEAN, place)
        value = Function(names.name("value", number), (), pin.type, place) if pin.type else None
        emission = k.Emit(place, pin, HostCall(value.result, value, (), place) if value else None)
        answers[port.name] = k.If(place, Holds(HostCall(BOOLEAN, ask, (), place), place), emission, k.Nothing(place))
        calls += filter(None, (ask, value))
    start, step = (Procedure(names.name(action), (), (), place) for action in ("start", "step"))
    calls += (*givers.values(), start, step)

    def giving(inputs: Iterable[str]) -> list[k.Statement]:
        given = [(by_name[name], givers[name]) for name in inputs]
        return [
            _if_present(place, pin, k.Call(place, giver, (), (Value(pin.type, pin, place),) if pin.type else ()))
            for pin, giver in given
        ]

    threads = [
        k.sequence(place, [*giving(extern.dependencies.get(name, ())), answer]) for name, answer in answers.items()
    ]
    instant = k.sequence(place, [k.parallel(place, threads), *giving(givers), k.Call(place, step, (), ())])
    return k.sequence(place, [k.Call(place, start, (), ()), k.forever(place, instant)])


def _undeclared_dependencies(program: k.Program) -> list[Diagnostic]:
    """The hardware is checked for loops by the declaration alone, so a model that says otherwise is worth a warning."""
    from esterel.ir.kernel.summary import summarise

    warnings = {}
    for extern in [module.extern for module in program.modules if module.extern and module.extern.has_model]:
        needed = {extern.model}
        for module in reversed(program.modules):
            if module in needed:
                needed.update(each.module for each in k.statements(module.body) if isinstance(each, k.Run))
        modules = tuple(module for module in program.modules if module in needed)
        summary, found = (
            summarise(replace(program, modules=modules))[extern.model],
            defaultdict[Signal, list[str]](list),
        )
        for instant in (summary.first, summary.later):
            for output, sources in instant.emissions.items():
                found[output] += [s.name for s in sources if not s.is_output]
        for output, names in found.items():
            if name := next((name for name in names if name not in extern.dependencies.get(output.name, ())), None):
                message = f"in the model, `{output.name}` may depend on `{name}` within an instant"
                advice = f"help: declare `relation {output.name} depends on {name};`, or use `pre` or `emit next`"
                warnings[output.place[:3]] = Diagnostic(
                    "module", message, output.place, notes=(advice,), severity="warning"
                )
    return list(warnings.values())
