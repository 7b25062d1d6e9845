"""Cuts a program at the instances that are to stay modules of their own, into programs that are compiled apart.

A kept module becomes a program with ports that start, resume, suspend and kill it, and one for each way in which it
uses a signal of its interface (`callee.py`). Its `run` leaves only control and wires behind (`caller.py`).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Constant, Function, Role, Signal
from esterel.ir.kernel.uses import Uses
from esterel.passes.hierarchy.callee import KeptModule, SignalUse, control_ports, controlled, kept_module, with_ports
from esterel.passes.hierarchy.caller import Caller
from esterel.passes.inline import Enclosure, inline
from esterel.source import Instance
from esterel.support.record import replace

InstanceKey = tuple[k.Module, tuple[str, ...]]  # the module whose program an instance is in, and its path there


class KeptInstance(NamedTuple):
    instance: Instance
    key: InstanceKey
    callee: KeptModule
    signals: dict[Signal, Signal]  # for each port of the callee, the hidden one of the caller that it is joined to


class CutProgram(NamedTuple):
    module: k.Module
    program: k.Program
    instances: list[KeptInstance]
    wires: Mapping[Signal, Signal] = {}  # for an output that the body leaves alone, the input that it repeats

    def logic(self) -> k.Program:
        """The program without the signals that only wires use."""
        program, uses = self.program, Uses(self.program)
        needed = {*program.outputs, *[signal for exclusion in program.exclusions for signal in exclusion.signals]}
        needed |= {signal for each in program.implications for signal in (each.premise, each.conclusion)}
        idle = {source for source in self.wires.values() if source not in needed and not uses.observes(source)}
        idle.update(self.wires)
        return replace(program, interface=tuple([signal for signal in program.interface if signal not in idle]))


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
            kept = self._kept[module] = kept_module(module)
            flat = self._flat(kept.body, tuple(kept.formals))
            flat = replace(flat, body=with_ports(kept, flat.body), interface=())
            kept.controls = control_ports(flat.body)
            self._obstacles[module] = self._obstacle(kept, flat)
        return self._kept[module]

    def _flat(self, body: k.Statement, interface: tuple[Signal, ...], enclose: Enclosure | None = None) -> k.Program:
        formals = tuple([k.FormalSignal(signal.name, signal.role, signal) for signal in interface])
        modules = (*self._program.modules[:-1], k.Module("", None, {}, formals, body))
        return inline(replace(self._program, interface=interface, modules=modules), enclose)

    def _obstacle(self, kept: KeptModule, flat: k.Program) -> str:
        """What keeps every instance of a module from being a unit."""
        if any(isinstance(each, k.Finalize) for each in k.statements(kept.body, through_instances=True)):
            return "it has a `finalize`, which must react while it is killed"
        if any(isinstance(used, Constant) for used in Uses(flat).host_objects):
            return "it reads a constant that has no value"
        if any(isinstance(port.combine, Function) for port in kept.ports.values()):
            return "it emits a signal that a host function combines, in an order that spans the instance"
        reads = [kept.formals[n] for n, use in kept.ports if use in (SignalUse.VALUE, SignalUse.PREVIOUS_VALUE)]
        if self._checks_values and any(signal.role is not Role.SENSOR for signal in reads):
            return "the error port must know when it reads the value of a signal, which may be undefined"
        return ""

    def cut(self, module: k.Module, kept: KeptModule | None) -> CutProgram:
        def enclose(run: k.Run, copy: Callable[[k.Run], k.Statement]) -> k.Statement:
            is_kept = run.instance.module in self._names and (module, run.instance.path) not in self._inlined
            return k.DeclareSignals(run.place, (), run) if is_kept else copy(run)

        interface = tuple(kept.formals) if kept else self._program.interface
        flat = self._flat(controlled(kept) if kept else module.body, interface, enclose)
        caller, instances, inlined_before = Caller(flat, kept), list[KeptInstance](), len(self._inlined)
        runs = {
            each: each.body
            for each in k.statements(flat.body)
            if isinstance(each, k.DeclareSignals) and isinstance(each.body, k.Run)
        }
        copies = Counter(run.instance for run in runs.values())
        for holder, run in runs.items():
            callee = self.kept(run.module)
            reason = "it is in the ending of a `finalize`" if copies[run.instance] > 1 else self._obstacles[run.module]
            if reason := reason or caller.surroundings.obstacle(holder, callee, run.actuals):
                self._inlined[module, run.instance.path] = run.instance, reason
        if len(self._inlined) > inlined_before:  # their own instances are now this module's
            return self.cut(module, kept)
        for holder, run in runs.items():
            callee = self.kept(run.module)
            signals = caller.connect(holder, run, callee)
            instances.append(KeptInstance(run.instance, (module, run.instance.path), callee, signals))
        body = caller.finish()
        joined = dict.fromkeys(signal for each in instances for signal in each.signals.values())
        if kept:
            body = with_ports(kept, body, untouched={*joined, *kept.controls.values()})
            ports = [kept.ports[key] for key in sorted(kept.ports, key=lambda key: (key[0], key[1].value))]
            interface = (*kept.controls.values(), *ports)
            flat = replace(flat, name=module.name, place=kept.body.place, constants=(), exclusions=(), implications=())
        k.number_labels(body)
        return CutProgram(module, replace(flat, body=body, interface=(*interface, *joined)), instances, caller.wires)
