"""`esterel dump`: prints an intermediate form."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from esterel import pipeline
from esterel.cli.arguments import add_level, add_program, load_program
from esterel.diagnostics import ProgramError, UsageError
from esterel.files import write_files
from esterel.ir.circuit.printer import format_circuit
from esterel.ir.dataflow.printer import format_dataflow
from esterel.ir.flow.printer import format_flow, format_routine
from esterel.ir.grc.graph import Graph
from esterel.ir.grc.printer import format_graph
from esterel.ir.kernel.printer import format_modules, format_program
from esterel.ir.kernel.terms import Program
from esterel.passes.circuit import translate
from esterel.passes.flow import LEVELS, build_flow, is_split
from esterel.passes.flow.lower import lower
from esterel.passes.grc.build import build_graph
from esterel.passes.grc.simplify import simplify
from esterel.workbench.dot import circuit_dot, graph_dot


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.add_argument("--stage", choices=["kernel", "grc", "flow", "routine", "circuit", "dataflow"], required=True)
    add_level(parser)
    parser.add_argument("-o", "--output", metavar="OUT", default="-", help="default: standard output")
    parser.add_argument("--dot", action="store_true", help="write the GRC or the circuit for Graphviz")
    parser.add_argument(
        "--modules", action="store_true", help="the kernel before inlining, with a summary of each module"
    )
    parser.add_argument("--raw", action="store_true", help="the circuit as translated, with its cycles and no proof")


def execute(options: Namespace) -> int:
    if options.dot and options.stage not in ("grc", "circuit"):
        raise UsageError("--dot applies to --stage grc and --stage circuit")
    if options.modules and options.stage != "kernel":
        raise UsageError("--modules applies to --stage kernel")
    if options.raw and options.stage != "circuit":
        raise UsageError("--raw applies to --stage circuit")
    text = _text(load_program(options), options)
    if options.output == "-":
        sys.stdout.write(text)
    else:
        write_files({options.output: text}, options.files)
    return 0


def _text(program: Program, options: Namespace) -> str:
    if options.stage == "kernel":
        return format_modules(program) if options.modules else format_program(program)
    if options.stage == "grc":
        return (graph_dot if options.dot else format_graph)(_graph(program, options.level))
    if options.stage in ("flow", "routine"):
        graph, strategy = build_graph(program), LEVELS[options.level]
        pipeline.prove_constructive(graph)
        flow = build_flow(graph, strategy, split=is_split(graph, strategy))
        return format_flow(flow) if options.stage == "flow" else format_routine(lower(flow))
    if options.stage == "dataflow":
        return format_dataflow(pipeline.hardware_dataflow(program, options.level))
    circuit = translate(build_graph(program)) if options.raw else pipeline.build_circuit(program, options.level)
    return (circuit_dot if options.dot else format_circuit)(circuit)


def _graph(program: Program, level: str) -> Graph:
    """A program that is not proved constructive keeps its plain graph: simplifying could hide the cycle."""
    graph = build_graph(program)
    if level != "0":
        try:
            pipeline.prove_constructive(graph)
        except ProgramError as error:
            notes = ("note: the graph is not simplified; `esterel check` tells more",)
            print(error.diagnostics[0]._replace(severity="warning", related=(), notes=notes), file=sys.stderr)
        else:
            simplify(graph)
    return graph
