"""`esterel compile`."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace

from esterel import pipeline
from esterel.cli import hardware
from esterel.cli.arguments import add_generation, add_level, add_program, depfile, files_read, header_base, load_program
from esterel.cli.software import c_files, compile_c, readable_files
from esterel.diagnostics import UsageError
from esterel.files import encode, write_files
from esterel.ir.kernel.terms import Program
from esterel.passes.externs import INSTANTIATED, MODELS, OPEN

SUFFIXES = {
    "c": ".c",
    "c-eq": ".c",
    "verilog": ".v",
    "vhdl": ".vhd",
    "circt": ".mlir",
    "blif": ".blif",
    "aiger": ".aig",
    "systemc": ".h",
}
SUFFIXES["llvm"] = ".ll"
_C = ("c", "c-eq")
_EXTERNS = {"verilog": INSTANTIATED, "vhdl": INSTANTIATED, "circt": INSTANTIATED, "blif": OPEN, "aiger": OPEN}
_RESTRICTED = {  # options, and the targets that they apply to
    "reentrant": ("--reentrant", (*_C, "llvm")),
    "header": ("--header", (*_C, "llvm")),
    "bridge": ("--bridge", ("llvm",)),
    "verify_passes": ("--verify-passes", ("c-eq", "verilog", "vhdl", "circt", "blif", "aiger")),
    "cpu": ("--cpu", ("c",)),
    "readable": ("--readable", ("c",)),
    "automaton": ("-A", ("c",)),
    "interpret": ("-I", (*_C, "systemc", "llvm")),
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
    c.add_argument("--readable", action="store_true", help="write C for review: by module, without goto, within MISRA")
    c.add_argument("--line-directives", action="store_true", help="with --readable, make debuggers show the Esterel")
    c.add_argument(
        "--bridge", action="store_true", help="with -t llvm, reach the host through OUT_bridge.c, for macros"
    )
    hardware.configure(parser)


def execute(options: Namespace) -> int:
    misplaced = [
        flag for name, (flag, fit) in _RESTRICTED.items() if getattr(options, name) and options.target not in fit
    ]
    if options.target not in ("verilog", "vhdl", "circt"):
        misplaced += hardware.misplaced(options)
    if misplaced:
        raise UsageError(f"{misplaced[0]} does not apply to -t {options.target}")
    if options.line_directives and not options.readable:
        raise UsageError("--line-directives needs --readable")
    if options.readable and (options.reentrant or options.automaton):
        raise UsageError(f"--readable cannot go with {'--reentrant' if options.reentrant else '-A'}")
    named = options.output
    if not named:
        options.output = _stem(options.files[0]) + "_systemc" * (options.target == "systemc") + SUFFIXES[options.target]
    program = load_program(options, externs=_EXTERNS.get(options.target, MODELS))
    contents = generate(program, options)
    if options.output != "-":
        inputs = [*files_read(options), *filter(None, [options.testbench])]
        chosen = contents.keys() - {named}
        write_files(contents | depfile(options, contents), inputs, chosen)
    elif len(contents) > 1 or options.depfile:
        raise UsageError("several files cannot go to standard output: give -o a file name")
    else:
        sys.stdout.buffer.write(encode(content) if isinstance(content := contents["-"], str) else content)
    return 0


def generate(program: Program, options: Namespace) -> dict[str, str | bytes]:
    """The contents of each file to write."""
    if options.target in ("verilog", "vhdl", "circt"):
        return {**hardware.generate(program, options)}
    if options.target in ("blif", "aiger"):
        return {options.output: _control_circuit(program, options)}
    if options.target == "llvm":
        return {**_llvm_files(program, options)}
    if options.target == "systemc":
        from esterel.backends.c.systemc import format_systemc

        base = header_base([program], os.path.splitext(options.files[0])[0], options.files)
        return {options.output: format_systemc(compile_c(program, options, base, reentrant=True))}
    return {**(readable_files(program, options) if options.readable else c_files([program], options))}


def _llvm_files(program: Program, options: Namespace) -> dict[str, str]:
    from esterel.simulate.machine import with_header

    program = with_header(program, options.files[0])  # for STRLEN, which only C can read by itself
    stem = os.path.splitext(options.files[0] if options.output == "-" else options.output)[0]
    base, checks, reentrant = header_base([program], stem, options.files), options.checks, options.reentrant
    module = pipeline.compile_llvm(
        program,
        options.level,
        base=base,
        checks=checks,
        reentrant=reentrant,
        with_bridge=options.bridge,
        unproved="monitor" if options.interpret else "refuse",
    )
    files = {options.output: module.source} | ({f"{stem}_bridge.c": module.bridge} if module.bridge else {})
    if options.header or reentrant:
        c = pipeline.compile_c(program, level="0", base=base, checks=checks, reentrant=reentrant, unproved="monitor")
        files[f"{stem}_interface.h"] = module.header(c)
    return files


def _control_circuit(program: Program, options: Namespace) -> str | bytes:
    from esterel.backends.netlist import format_aiger, format_blif

    circuit = pipeline.build_circuit(program, options.level, checks=False, verify_passes=options.verify_passes)
    return (
        format_blif(circuit) if options.target == "blif" else format_aiger(circuit, not options.output.endswith(".aag"))
    )


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
