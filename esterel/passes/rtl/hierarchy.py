"""Compiles the modules that are kept one by one, and joins them. An instance that would close a loop is inlined."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.ir import rtl
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow, Form, Term
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Literal, Role, Signal
from esterel.ir.types import BOOLEAN, INTEGER, Type
from esterel.passes.datapath.report import array_warnings
from esterel.passes.hierarchy import CutProgram, InstanceKey, KeptInstance, cut_program
from esterel.passes.hierarchy.callee import KeptModule
from esterel.passes.rtl import Submodule, build_module
from esterel.passes.rtl.ports import Language, Pinout
from esterel.source import Instance
from esterel.support.graphs import cone, strong_components
from esterel.support.record import replace

_Pin = tuple[Signal, bool]  # the status of a port, or with True its value
_Paths = dict[_Pin, set[_Pin]]  # for each output, the inputs that reach it within a cycle


class HdlDesign(NamedTuple):
    modules: list[rtl.RtlModule]  # the top one last
    warnings: list[Diagnostic]


def build_design(program: k.Program, pinout: Pinout, to_dataflow: Callable[[k.Program], Dataflow]) -> HdlDesign:
    """The program must be constructive: its parts, each alone, cannot show that."""
    known = {module.name for module in program.modules[:-1]} - {each.instance.module for each in program.externs}
    for name in pinout.options.kept:
        if name not in known:
            raise UsageError(f"--keep {name}: the program runs no module of that name")
    inlined: dict[InstanceKey, tuple[Instance, str]] = {}
    names = known if pinout.options.hierarchy else pinout.options.kept
    flows = _without_loops(program, names, inlined, pinout.options.error_port, to_dataflow) if names else None
    if not flows or not flows[-1][0].instances:
        flow = flows[-1][1] if flows else to_dataflow(program)
        _check_externs([(CutProgram(program.modules[-1], program, []), flow)])
        design = HdlDesign([build_module(flow, pinout, _externs(program, pinout))], array_warnings(flow))
    else:
        _check_externs(flows)
        design = HdlDesign(_joined(flows, pinout), [warning for _, flow in flows for warning in array_warnings(flow)])
    compiled = {cut.module for cut, _ in flows or ()}
    for instance, reason in [entry for (module, _), entry in inlined.items() if module in compiled]:
        message = f"this instance of `{instance.module}` is inlined: {reason}"
        design.warnings.append(Diagnostic("target", message, instance.place, severity="warning"))
    return design


def _without_loops(
    program: k.Program,
    names: Collection[str],
    inlined: dict[InstanceKey, tuple[Instance, str]],
    error_port: bool,
    to_dataflow: Callable[[k.Program], Dataflow],
) -> list[tuple[CutProgram, Dataflow]]:
    """Callees first. Each round inlines the instances that the one before has found in the way."""
    while True:
        cuts = cut_program(program, names, inlined, error_port)[::-1]
        flows, paths, before = [], dict[k.Module, _Paths](), len(inlined)
        for cut in cuts:
            try:
                flows.append((cut, flow := _with_wires(cut, to_dataflow(cut.logic()))))
            except ProgramError as error:
                if error.diagnostics[0].kind != "causality" or cut is cuts[-1] and not cut.instances:
                    raise
                blamed = cut.instances or [
                    each for other in cuts for each in other.instances if each.callee.module is cut.module
                ]
                inlined |= {each.key: (each.instance, "cut off there, the logic has a cycle") for each in blamed}
                break
            paths[cut.module], loops = _paths(cut, flow, paths)
            inlined |= {each.key: (each.instance, reason) for each, reason in loops}
            if loops:
                break
        if len(inlined) == before:
            return flows


def _with_wires(cut: CutProgram, flow: Dataflow) -> Dataflow:
    builder = TermBuilder()
    for output, source in cut.wires.items():
        is_sensor = source.role is Role.SENSOR
        flow.outputs[output] = builder.true if is_sensor else builder.make(BOOLEAN, Form.PRESENT, (), source)
        if output.type:
            flow.values[output] = builder.make(output.type, Form.PORT, (), source)
    return flow


def _paths(
    cut: CutProgram, flow: Dataflow, of_callees: dict[k.Module, _Paths]
) -> tuple[_Paths, list[tuple[KeptInstance, str]]]:
    """Of a module with its instances; and those of them that are on a combinational loop, each with the reason."""
    outputs = {(s, False): term for s, term in flow.outputs.items()} | {(s, True): t for s, t in flow.values.items()}
    behind: dict[_Pin, list[Term]] = {}
    owners = {signal: each for each in cut.instances for signal in each.signals.values()}
    for each in cut.instances:
        for (port, is_value), inputs in of_callees[each.callee.module].items():
            if port not in each.signals:  # a labelled pause
                continue
            pins = sorted(
                [(each.signals[signal], kind) for signal, kind in inputs], key=lambda pin: (pin[0].name, pin[1])
            )
            behind[each.signals[port], is_value] = [outputs[pin] for pin in pins]

    def pin_of(term: Term) -> _Pin | None:
        return (term.signal, term.op is Form.PORT) if term.op in (Form.PRESENT, Form.PORT) else None

    def reads(term: Term) -> Collection[Term]:
        return behind.get(pin, ()) if (pin := pin_of(term)) else term.operands

    loops = []
    for component in strong_components(outputs.values(), reads):
        signals = [pin[0] for pin in map(pin_of, component) if pin and pin[0] in owners]
        if len(component) > 1 or component[0] in reads(component[0]):
            loops += [
                (owners[s], f"as a module it would close a combinational loop through `{s.name}`") for s in signals
            ]
    ports = {pin: term for pin, term in outputs.items() if pin[0] not in owners}
    reached = {pin: filter(None, map(pin_of, cone([term], reads))) for pin, term in ports.items()}
    return {pin: {source for source in sources if source[0] not in owners} for pin, sources in reached.items()}, loops


def _joined(flows: list[tuple[CutProgram, Dataflow]], top: Pinout) -> list[rtl.RtlModule]:
    names = {cut.module: top.module_name(cut.module.name) for cut, _ in flows[:-1]}
    pinouts: dict[k.Module, Pinout] = {}
    modules = []
    for cut, flow in flows:
        own = names.get(cut.module, "")
        pinout = pinouts[cut.module] = Pinout(cut.program, top.language, top.options, own, names.values())
        submodules = [Submodule(each.instance, pinouts[each.callee.module], each.signals) for each in cut.instances]
        submodules += _externs(cut.program, pinout) if cut is flows[-1][0] else []
        modules.append(build_module(flow, pinout, submodules))
    return modules


def _externs(program: k.Program, top: Pinout) -> list[Submodule]:
    """The user's HDL supplies each, with the ports that its header would have as a main module."""
    found, claimed = [], set[str]()
    for instance, (model, _, _), pins, _ in program.externs:
        if model.name not in claimed and not top.claim_module(model.name):
            raise _not_instantiated(instance, f"its name is reserved or taken in {top.language.title}")
        claimed.add(model.name)
        ports = replace(program, interface=tuple(pins), body=k.Nothing(instance.place), constants=())
        pinout = Pinout(ports, top.language, top.options._replace(error_port=False), model.name)
        found.append(Submodule(instance, pinout, pins, _parameters(instance, model, top.language)))
    return found


def _parameters(instance: Instance, model: k.Module, language: Language) -> tuple[tuple[str, int], ...]:
    """The generic constants. A generic type shows only in the widths of the ports."""
    names, parameters = language.names(), []
    for name, value in model.generics.items():
        if isinstance(value, Type):
            continue
        if not isinstance(value, Literal) or not isinstance(value.value, int) or abs(value.value) > INTEGER.high:
            raise _not_instantiated(instance, f"give `{name}` a known value that fits an `integer`")
        if not names.claim(name):
            raise _not_instantiated(instance, f"the name `{name}` is reserved or taken in {language.title}")
        parameters.append((name, int(value.value)))
    return tuple(parameters)


def _not_instantiated(instance: Instance, problem: str) -> ProgramError:
    message = f"the extern module `{instance.module}` cannot be instantiated"
    return ProgramError(Diagnostic("target", message, instance.place, notes=(f"help: {problem}",)))


def _check_externs(flows: list[tuple[CutProgram, Dataflow]]) -> None:
    """A constructive program may have a cycle that no instant uses, but a block cannot be inlined to unroll it."""
    (top, top_flow), paths, instances = flows[-1], dict[k.Module, _Paths](), []
    for instance, (model, _, dependencies), pins, _ in top.program.externs:
        ends = {port.name: [(port, False), *[(port, True)] * bool(port.type)] for port in pins}
        paths[model] = {
            end: {source for name in inputs for source in ends[name]}
            for output, inputs in dependencies.items()
            for end in ends[output]
        }
        instances.append(KeptInstance(instance, (model, ()), KeptModule(model, model.body, [], {}, {}), dict(pins)))
    for cut, flow in flows[:-1] if instances else ():
        paths[cut.module] = _paths(cut, flow, paths)[0]
    loops = _paths(top._replace(instances=[*instances, *top.instances]), top_flow, paths)[1] if instances else []
    for each, _ in [loop for loop in loops if loop[0] in instances]:
        message = f"the hardware would have a combinational loop through this instance of `{each.instance.module}`"
        advice = "help: put a `pre` or a `reg` signal between its outputs and the inputs that they depend on"
        raise ProgramError(Diagnostic("target", message, each.instance.place, notes=(advice,)))
