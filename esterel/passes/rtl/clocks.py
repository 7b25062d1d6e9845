"""The HDL of a multiclock program: a module for each clock, and a top one that joins them and holds the memories.

Each domain is compiled alone, so no optimisation can make a path between two clocks.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.ir import rtl
from esterel.ir.dataflow.terms import Dataflow
from esterel.ir.grc.selection import stable_name
from esterel.ir.kernel import terms as k
from esterel.ir.kernel.data import Constant, Signal
from esterel.ir.operators import Op
from esterel.ir.rtl import BIT, Net
from esterel.passes.clocks import Domain, Memory
from esterel.passes.crossings import CrossingReaders, PlainDataflow, check_crossings, domains_of
from esterel.passes.inline import inline
from esterel.passes.rtl.hierarchy import HdlDesign, build_design
from esterel.passes.rtl.ports import Pinout, SignalPorts, file_name, origin
from esterel.support.record import replace
from esterel.support.version import VERSION

OptimisedDataflow = Callable[[k.Program, str, Collection[str]], Dataflow]  # at a level, without some passes
# They would put logic between the stages of a synchroniser.
_RETIMING = ("register-decodes", "precompute", "recode-control", "register-selects", "avoid-pins")
_UNGUARDING = ("simplify-selects",)  # it would let a dead register sample a value that is not qualified


def build_clocked_design(
    program: k.Program, pinout: Pinout, level: str, plain: PlainDataflow, optimised: OptimisedDataflow
) -> HdlDesign:
    for constant in (used for used in pinout.host_objects if isinstance(used, Constant)):
        message, notes = f"with several clocks, `{constant.name}` needs a value", ("help: give it with --set",)
        raise ProgramError(Diagnostic("target", message, constant.place, notes=notes))
    options = pinout.options
    design = domains_of(program, [module.name for module in program.modules] if options.hierarchy else options.kept)
    qualified = check_crossings(program, design, plain)
    top, modules, warnings = _TopMaker(program, pinout), list[rtl.RtlModule](), _not_kept(program, options.kept)
    for domain in design.domains:
        alone = inline(replace(domain.alone(program), name=pinout.module_name(domain.clock.name), constants=()))
        inner = Pinout(alone, pinout.language, options)
        built = build_design(alone, inner, partial(_protected, domain, qualified, level, optimised))
        built.modules[-1].resets_everything = False  # or an X before reset could reach another clock
        modules += built.modules
        warnings += domain.warnings + built.warnings
        top.add_domain(domain, inner, built.modules[-1])
    for memory in design.memories:
        top.add_memory(memory)
    return HdlDesign([*modules, top.module()], warnings)


def _not_kept(program: k.Program, names: Collection[str]) -> list[Diagnostic]:
    return [
        Diagnostic("target", f"`{unit.name}` is inlined: it has several clocks", instance.place, severity="warning")
        for unit in program.modules
        if unit.name in names and (instance := unit.instance) and any(formal.signal.clock for formal in unit.formals)
    ]


def _protected(
    domain: Domain, qualified: set[Signal], level: str, optimised: OptimisedDataflow, part: k.Program
) -> Dataflow:
    """If the optimiser has taken a synchroniser apart, a lower level serves."""
    ports = {crossing.port for crossing in domain.crossings}.intersection(part.interface)
    if not ports:
        return optimised(part, level, ())
    for attempt in dict.fromkeys([level, "0"] if level == "0" else [level, "1", "0"]):
        flow = optimised(part, attempt, _RETIMING + _UNGUARDING * bool(ports & qualified))
        readers = CrossingReaders(flow, domain)
        if readers.unsynchronised() <= qualified:
            break
    flow.synchronisers = tuple(stage for stages in readers.synchronisers.values() for stage in stages)
    return flow


class _TopMaker:
    def __init__(self, program: k.Program, pinout: Pinout) -> None:
        self._program, self._pinout = program, pinout
        self._body = rtl.ModuleBody()
        self._nets: dict[Signal, SignalPorts] = pinout.inputs | pinout.outputs
        self._registers: list[Net] = []
        self._errors: list[Net] = []

    def module(self) -> rtl.RtlModule:
        program, pinout = self._program, self._pinout
        if pinout.error:
            first, *others = self._errors
            any_error = rtl.WordOperation(BIT, Op.OR, tuple(self._errors)) if others else first
            self._body.outputs.append((pinout.error, any_error, ""))
        return rtl.RtlModule(
            name=pinout.name,
            heading=f"Unit {program.name} of {file_name(program.place.source.name)}, compiled by esterel {VERSION}.",
            parameters=dict.fromkeys(pinout.parameters.values(), False),
            ports=pinout.ports,
            tables={},
            registers=self._registers,
            powers_up=pinout.options.power_up,
            resets_everything=not self._registers,
            array_names={net: pinout.names.fresh(f"{net.name}_all") for net in self._registers if net.length},
            body=self._body,
            loops=[],
            clock_gate=None,
            assertions=[],
            clock=pinout.clock,
        )

    def add_domain(self, domain: Domain, inner: Pinout, module: rtl.RtlModule) -> None:
        """The ports of `module` are those of `inner`, in the same order: the inputs come first."""
        clock = self._wire(domain.clock, False)
        actuals = {inner.clock: clock, inner.reset: self._pinout.resets[clock]}
        for port, nets in (inner.inputs | inner.outputs).items():
            for is_value, net in enumerate(nets):
                if net:
                    actuals[net] = self._wire(domain.ports.get(port, port), bool(is_value))
        if inner.error:
            actuals[inner.error] = self._declare(BIT, f"{domain.clock.name}_error")
            self._errors.append(actuals[inner.error])
        inputs, outputs = (tuple(net for net in module.ports if module.ports[net] == way) for way in (False, True))
        label = self._pinout.names.fresh(f"on_{domain.clock.name}")
        connections = tuple(actuals[net] for net in inner.ports)
        component = rtl.Component(module.name, inputs, outputs)
        self._body.instances.append(rtl.Instantiation(component, label, connections, origin(domain.clock.place)))

    def add_memory(self, memory: Memory) -> None:
        """
        at WriteClock    if (Store) cells[?StoreAt] <= ?Store;
        at ReadClock     if (Load) word <= cells[?Load];
        """
        (cells, nets), names = memory, self._pinout.names
        loaded, place = self._wire(nets["Loaded"], True), origin(cells.place)
        array = Net(loaded.type, names.fresh(stable_name("cells", cells.place)), place, cells.type.length)
        word = Net(loaded.type, names.fresh(stable_name("word", cells.place)), place, memory_output=True)
        self._registers += [array, word]
        self._body.outputs.append((loaded, word, ""))
        write = rtl.Assignment(array, self._wire(nets["Store"], True), self._wire(nets["StoreAt"], True))
        read = rtl.Assignment(word, rtl.ElementSelect(word.type, array, self._wire(nets["Load"], True)))
        for clock, enable, access in (("WriteClock", "Store", write), ("ReadClock", "Load", read)):
            guarded = rtl.IfChain([(self._wire(nets[enable], False), [access])])
            self._body.processes.append(rtl.ClockedProcess(self._wire(nets[clock], False), [guarded]))

    def _wire(self, net: Signal, is_value: bool) -> Net:
        ports = self._nets.get(net, SignalPorts(None, None))
        if wire := ports[is_value]:
            return wire
        type_ = self._pinout.port_type(net.type) if is_value and net.type else BIT
        wire = self._declare(type_, stable_name(net.name + "_value" * is_value, net.place))
        self._nets[net] = ports._replace(value=wire) if is_value else ports._replace(presence=wire)
        return wire

    def _declare(self, type_: rtl.NetType, name: str) -> Net:
        wire = Net(type_, self._pinout.names.fresh(name))
        self._body.wires[wire] = None
        return wire
