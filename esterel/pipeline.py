"""The passes from a linked program to each target, in order. Each stage is imported when it is first needed."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

from esterel.diagnostics import Diagnostic, ProgramError
from esterel.elaborate.linker import elaborate
from esterel.elaborate.search import read_sources
from esterel.files import StrPath
from esterel.ir.grc.dependencies import all_dependencies, channels_of, is_acyclic
from esterel.ir.grc.graph import Graph, in_control_order
from esterel.ir.kernel.terms import Program
from esterel.passes.externs import MODELS, ExternUse, lift_externs
from esterel.passes.grc.build import build_graph
from esterel.passes.inline import inline
from esterel.source import Source
from esterel.support.record import replace

if TYPE_CHECKING:
    from esterel.backends.c.unit import CProgram, CUnit
    from esterel.backends.llvm.files import LlvmProgram
    from esterel.ir.circuit.netlist import Circuit
    from esterel.ir.dataflow.terms import Dataflow
    from esterel.ir.flow.steps import Flow
    from esterel.ir.flow.words import Routine
    from esterel.ir.grc.actions import Action
    from esterel.ir.kernel.data import Signal
    from esterel.passes.causality.levelise import Unproved
    from esterel.passes.flow import Strategy
    from esterel.passes.rtl.ports import HardwareOptions, Pinout


def link(
    sources: list[Source],
    main: str | None = None,
    *,
    integer_bits: int | None = 32,
    every_signal: bool = False,
    externs: ExternUse = MODELS,
) -> Program:
    """One flat program. `every_signal` is for tools that look inside: no signal is left out for being unread."""
    return inline(lift_externs(elaborate(sources, main, integer_bits=integer_bits, every_signal=every_signal), externs))


def link_files(paths: Iterable[StrPath], main: str | None = None, *, integer_bits: int | None = 32) -> Program:
    return link(read_sources(paths), main, integer_bits=integer_bits)


def prove_constructive(graph: Graph, budget: int | None = None) -> None:
    """Raises ProgramError if some reaction is not constructive, and Undecided if that cannot be settled.

    With a `budget` of its own, the proof does not follow the values of data.
    """
    nodes = in_control_order(graph.root)
    if not is_acyclic(nodes, all_dependencies(channels_of(nodes))):
        from esterel.passes.causality.levelise import BUDGET, check_causality
        from esterel.passes.circuit import translate

        check_causality(translate(graph), budget or BUDGET, follow_data=not budget)


def build_circuit(
    program: Program,
    level: str = "1",
    *,
    checks: bool = True,
    software: bool = False,
    latched_sensors: bool = False,
    probes: bool = False,
    unproved: Unproved = "refuse",
    verify_passes: bool = False,
) -> Circuit:
    """The levelised circuit. Only `software` needs to know whether the program and its tasks are alive."""
    from esterel.passes.causality.levelise import levelise
    from esterel.passes.circuit import translate, with_probes
    from esterel.passes.sequential import optimise

    graph = build_graph(program, checks, latched_sensors)
    raw = with_probes(translate(graph)) if probes else translate(graph)
    raw = raw if software else replace(raw, alive=None, tasks={})
    circuit = levelise(raw, unproved)
    if verify_passes:
        from esterel.ir.circuit.checker import check_circuit
        from esterel.ir.grc.checker import check_graph

        check_graph(graph)
        check_circuit(raw, raw=True)
        check_circuit(circuit)
    return optimise(circuit, level, verify_passes)


def hardware_dataflow(
    program: Program,
    level: str,
    options: HardwareOptions | None = None,
    verify_passes: bool = False,
    skipped: Collection[str] = (),
) -> Dataflow:
    """The dataflow after its passes."""
    from esterel.passes.datapath import build_data_path, level_before_data, passes_for
    from esterel.passes.rtl.ports import HardwareOptions
    from esterel.passes.sequential import optimise

    options = options or HardwareOptions()
    plain = build_circuit(program, "0", checks=options.needs_checks, probes=True, verify_passes=verify_passes)
    circuit = optimise(plain, level_before_data(plain, level), verify_passes)
    passes = passes_for(level, options.clock_enable, options.error_port, options.assertions)
    return build_data_path(circuit, level, [name for name in passes if name not in skipped], verify_passes)


def _plain_dataflow(program: Program, level: str) -> Dataflow:
    from esterel.passes.datapath import build_data_path

    return build_data_path(build_circuit(program, level, checks=False), "0", ())


def check_clocks(program: Program) -> None:
    """Raises ProgramError if a signal passes between two clocks unsafely."""
    if program.clocks:
        from esterel.passes.crossings import check_crossings, domains_of

        check_crossings(program, domains_of(program), _plain_dataflow)


def compile_hdl(
    program: Program, pinout: Pinout, level: str = "1", verify_passes: bool = False
) -> tuple[str, list[Diagnostic]]:
    """The design in the language of the pinout, and the warnings about it."""
    from esterel.backends.hdl.verilog import print_verilog
    from esterel.backends.hdl.vhdl import print_vhdl
    from esterel.ir.kernel.summary import has_no_cycle
    from esterel.passes.rtl.hierarchy import build_design
    from esterel.passes.rtl.ports import CIRCT, VERILOG

    options = pinout.options
    if (options.hierarchy or options.kept) and not has_no_cycle(program):
        prove_constructive(build_graph(program, checks=False))

    def optimised(part: Program, chosen: str = level, skipped: Collection[str] = ()) -> Dataflow:
        return hardware_dataflow(part, chosen, options, verify_passes, skipped)

    if program.clocks:
        from esterel.passes.rtl.clocks import build_clocked_design

        modules, warnings = build_clocked_design(program, pinout, level, _plain_dataflow, optimised)
    else:
        modules, warnings = build_design(program, pinout, optimised)
    if pinout.language is CIRCT:
        from esterel.backends.hdl.circt import print_circt

        return print_circt(modules), warnings
    return "\n".join(map(print_verilog if pinout.language is VERILOG else print_vhdl, modules)), warnings


def compile_c(
    program: Program,
    target: str = "c",
    level: str = "1",
    *,
    base: str = "",
    prefix: str = "",
    cpu: str | None = "host",
    checks: bool = True,
    reentrant: bool = False,
    latched_sensors: bool = False,
    unproved: Unproved = "refuse",
    strategy: Strategy | None = None,
    verify_passes: bool = False,
) -> CProgram:
    """The C of `target`, c or c-eq, which includes the user's header as `base`.h. A `strategy` replaces the level's.

    The fast C is shaped for `cpu`. With None, it has a second body for small chips, if that is much smaller.
    `prefix` begins the private names, for a file of several programs.
    With `latched_sensors`, a sensor has a presence bit that announces a new value, and is undefined until then.
    """
    from esterel.backends.c.interfaces import ClassicUnit, ReentrantUnit

    interface = ReentrantUnit if reentrant else ClassicUnit
    if target == "c-eq":
        from esterel.backends.c.equations import equational_reaction, is_large

        circuit = build_circuit(
            program,
            level,
            checks=checks,
            software=True,
            latched_sensors=latched_sensors,
            unproved=unproved,
            verify_passes=verify_passes,
        )
        unit = interface(program, base, is_large(circuit), checks, latched_sensors, prefix)
        unit.share_tasks(circuit.tasks)
        return unit.finish(equational_reaction(circuit, unit))

    from esterel.backends.c.flow_printer import print_routine
    from esterel.passes import firmware
    from esterel.passes.flow import LEVELS, FlowSource, is_split

    graph = build_graph(program, checks, latched_sensors)
    constructive = _is_constructive(graph, unproved)
    strategy = strategy or LEVELS[level]
    nodes = len(in_control_order(graph.root))
    units: dict[Flow, CUnit] = {}
    receptions: dict[Graph, dict[Signal, Action]] = {}  # as they were before the graph was simplified
    source: FlowSource | None = None

    def build(chosen: Strategy, again: bool = False) -> Flow:
        """Shaping a flow for a chip changes its cells, so only a flow that is printed can lend its graph `again`."""
        nonlocal graph, source
        if source and not again:
            graph, source = build_graph(program, checks, latched_sensors), None
        split = source.split if source else is_split(graph, chosen)
        unit = interface(program, base, split, checks, latched_sensors, prefix)
        unit.share_tasks(graph.tasks)
        if chosen.simplify and constructive:
            unit.take_receptions(receptions.setdefault(graph, {s: node.action for s, node in graph.receptions.items()}))
        source = source or FlowSource(
            graph,
            chosen.simplify,
            split=split,
            callbacks=not reentrant,
            received=[graph.receptions[signal] for signal in unit.received],
            constructive=constructive,
            verify_passes=verify_passes,
        )
        units[flow := source.flow(chosen)] = unit
        return flow

    def printed(flow: Flow, routine: Routine, small: bool) -> CProgram:
        unit = units[flow]
        if small:
            unit.frame.favour_size()
        return unit.finish(print_routine(routine, unit))._replace(flow=flow, routine=routine)

    processor = firmware.CPUS[cpu or "host"]
    if processor.is_small and not strategy.automaton:
        return printed(*firmware.shape_for_chip(build, processor, level), small=True)
    compiled = printed(*firmware.shape_by_strategy(build, processor, strategy, nodes), small=processor.is_small)
    if (
        cpu is None
        and strategy.tables
        and not strategy.automaton
        and firmware.may_need_compact_body(compiled.size, nodes)
    ):
        compact = printed(*firmware.compact_shape(partial(build, again=True)), small=True)
        if firmware.is_much_smaller(compact.size, compiled.size):
            return compiled._replace(for_small_chips=compact)
    return compiled


def compile_readable_c(
    program: Program,
    *,
    base: str = "",
    checks: bool = True,
    unproved: Unproved = "refuse",
    header: bool = False,
    own_name: str | None = None,
) -> str:
    """C for review. With a `header`, it has C linkage in C++ too. With the file's `own_name`, it has `#line`."""
    from esterel.backends.c.readable.interface import ReadableUnit
    from esterel.passes.grc.schedule import schedule
    from esterel.passes.instances import with_instance_threads

    graph = build_graph(with_instance_threads(program), checks)
    constructive = _is_constructive(graph, unproved)
    unit = ReadableUnit(graph, base, checks)
    return unit.source(schedule(graph.root, constructive), not constructive, header, own_name)


def build_routine(
    program: Program,
    level: str = "1",
    *,
    checks: bool = True,
    reentrant: bool = False,
    latched_sensors: bool = False,
    unproved: Unproved = "refuse",
    strategy: Strategy | None = None,
) -> Routine:
    """The flow of the fast C, lowered, for LLVM IR."""
    from esterel.passes.flow import LEVELS, build_flow, is_split
    from esterel.passes.flow.lower import lower

    graph, strategy = build_graph(program, checks, latched_sensors), strategy or LEVELS[level]
    constructive = _is_constructive(graph, unproved)
    split = is_split(graph, strategy)
    return lower(build_flow(graph, strategy, split=split, callbacks=not reentrant, constructive=constructive))


def _is_constructive(graph: Graph, unproved: Unproved) -> bool:
    try:
        if unproved != "assume":
            prove_constructive(graph)
    except ProgramError:
        if unproved == "refuse":
            raise
        return False
    return True


def compile_llvm(
    program: Program,
    level: str = "1",
    *,
    base: str = "",
    checks: bool = True,
    reentrant: bool = False,
    with_bridge: bool = False,
    unproved: Unproved = "refuse",
    strategy: Strategy | None = None,
) -> LlvmProgram:
    """LLVM IR with an interface of the C, and the C that bridges it to the host if that is needed or asked for."""
    from esterel.backends.llvm.files import print_llvm

    routine = build_routine(program, level, checks=checks, reentrant=reentrant, unproved=unproved, strategy=strategy)
    return print_llvm(program, routine, checks, base, reentrant, with_bridge)
