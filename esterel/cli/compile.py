"""`esterel compile`."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace

from esterel import pipeline
from esterel.cli import hardware
from esterel.cli.arguments import add_generation, add_level, add_program, files_read, header_base, load_program
from esterel.diagnostics import UsageError
from esterel.files import encode, write_files
from esterel.ir.kernel.terms import Program

SUFFIXES = {"c": ".c", "c-eq": ".c", "verilog": ".v", "vhdl": ".vhd", "blif": ".blif", "aiger": ".aig", "systemc": ".h"}
_C = ("c", "c-eq")
_RESTRICTED = {  # options, and the targets that they apply to
    "reentrant": ("--reentrant", _C),
    "header": ("--header", _C),
    "verify_passes": ("--verify-passes", ("c-eq", "verilog", "vhdl", "blif", "aiger")),
    "automaton": ("-A", ("c",)),
    "interpret": ("-I", (*_C, "systemc")),
}


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.add_argument("-t", "--target", choices=list(SUFFIXES), default="c", help="default: c")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="default: the first file's stem, here; - for standard output"
    )
    add_level(parser)
    add_generation(parser)
    c = parser.add_argument_group("C")
    c.add_argument("-A", dest="automaton", action="store_true", help="make one explicit automaton")
    c.add_argument("-I", dest="interpret", action="store_true", help="leave an unproved causality check to run time")
    hardware.configure(parser)


def execute(options: Namespace) -> int:
    misplaced = [
        flag for name, (flag, fit) in _RESTRICTED.items() if getattr(options, name) and options.target not in fit
    ]
    if options.target not in ("verilog", "vhdl"):
        misplaced += hardware.misplaced(options)
    if misplaced:
        raise UsageError(f"{misplaced[0]} does not apply to -t {options.target}")
    named = options.output
    if not named:
        options.output = _stem(options.files[0]) + "_systemc" * (options.target == "systemc") + SUFFIXES[options.target]
    program = load_program(options)
    contents = generate(program, options)
    if options.output != "-":
        inputs = [*files_read(options), *filter(None, [options.testbench])]
        write_files(contents, inputs, chosen=contents.keys() - {named})
    elif len(contents) > 1:
        raise UsageError("several files cannot go to standard output: give -o a file name")
    else:
        sys.stdout.buffer.write(encode(content) if isinstance(content := contents["-"], str) else content)
    return 0


def generate(program: Program, options: Namespace) -> dict[str, str | bytes]:
    """The contents of each file to write."""
    if options.target in ("verilog", "vhdl"):
        return {**hardware.generate(program, options)}
    if options.target in ("blif", "aiger"):
        return {options.output: _control_circuit(program, options)}
    from esterel.passes.flow import LEVELS

    in_c = options.target in _C
    beside = options.output if in_c and options.output != "-" else options.files[0]
    compiled = pipeline.compile_c(
        program,
        options.target if in_c else "c",
        options.level,
        base=header_base(program, os.path.splitext(beside)[0], options.files),
        checks=options.checks,
        reentrant=options.reentrant or not in_c,
        unproved="monitor" if options.interpret else "refuse",
        verify_passes=options.verify_passes,
        strategy=LEVELS[options.level]._replace(automaton=options.automaton),
    )
    if not in_c:
        from esterel.backends.c.systemc import format_systemc

        return {options.output: format_systemc(compiled)}
    contents: dict[str, str | bytes] = {options.output: compiled.source}
    if options.header or options.reentrant:
        contents[os.path.splitext(options.output)[0] + "_interface.h"] = compiled.header
    return contents


def _control_circuit(program: Program, options: Namespace) -> str | bytes:
    from esterel.backends.netlist.aiger import format_aiger
    from esterel.backends.netlist.blif import format_blif

    circuit = pipeline.build_circuit(program, options.level, checks=False, verify_passes=options.verify_passes)
    return (
        format_blif(circuit) if options.target == "blif" else format_aiger(circuit, not options.output.endswith(".aag"))
    )


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
