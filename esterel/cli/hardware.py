"""The part of `esterel compile` that is about Verilog, VHDL and CIRCT."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

from esterel.cli.arguments import sources_of
from esterel.diagnostics import UsageError
from esterel.ir.kernel.terms import Program, statements
from esterel.ir.types import Kind, Type
from esterel.pipeline import compile_hdl, link

if TYPE_CHECKING:
    from esterel.passes.rtl.ports import Pinout

MAX_ABSTRACT_WIDTH = 4096
MAX_COPIED_STATEMENTS = 1000
OPTIONS = """clock_enable error_port clock_gating width reset reset_active clock_name reset_name no_power_up assertions
    keep hierarchy testbench host"""


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Verilog, VHDL and CIRCT").add_argument
    add("--clock-enable", action="store_true", help="add an input that says which cycles are instants")
    add("--error-port", action="store_true", help="add an output that is high from a run-time error until reset")
    add("--clock-gating", action="store_true", help="stop the clock of weakly suspended registers")
    add("--width", action="append", type=_width, default=[], metavar="T=N", help="abstract type T has N bits")
    add("--reset", choices=["sync", "async"], help="default: sync")
    add("--reset-active", choices=["high", "low"], help="default: high")
    add("--clock-name", metavar="NAME", help="of the clock port; default: clk")
    add("--reset-name", metavar="NAME", help="of the reset port; default: rst, or rst_n if it is active low")
    add("--no-power-up", action="store_true", help="give registers no value at power-up, as on an ASIC")
    add("--assertions", action="store_true", help="write the assertions, assumptions and relations into the HDL")
    add("--keep", action="append", default=[], metavar="M", help="write module M once, and instantiate it")
    add("--hierarchy", action="store_true", help="keep every module")
    add("--testbench", metavar="SCRIPT", help="also write OUT_tb, which plays the script and checks the outputs")
    add("--host", action="append", default=[], metavar="F.c", help="the user's C, for the test bench's expectations")


def _width(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\w+)=([0-9]{1,9})", text)
    if not match or not 1 <= int(match[2]) <= MAX_ABSTRACT_WIDTH:
        raise ArgumentTypeError(f"expected a type and 1 to {MAX_ABSTRACT_WIDTH} bits, as in T=8, not {text!r}")
    return match[1], int(match[2])


def misplaced(options: Namespace) -> list[str]:
    """The options given that other targets do not take."""
    return ["--" + name.replace("_", "-") for name in OPTIONS.split() if getattr(options, name)]


def generate(program: Program, options: Namespace) -> dict[str, str]:
    """The text of each file, by its path."""
    from esterel.passes.rtl.ports import LANGUAGES, HardwareOptions, Pinout
    from esterel.verify.check import runtime_warnings

    if (options.error_port or options.assertions) and not options.checks:
        raise UsageError(
            f"--{'error-port' if options.error_port else 'assertions'} has nothing to report with --no-checks"
        )
    if options.testbench is not None and options.target == "circt":
        raise UsageError("--testbench needs -t verilog or -t vhdl; the Verilog bench also fits what CIRCT exports")
    if options.host and options.testbench is None:
        raise UsageError("--host only serves --testbench")
    if options.testbench is not None and options.output == "-":
        raise UsageError("--testbench writes a second file: name the first with -o")
    chosen = HardwareOptions(
        options.clock_enable,
        options.error_port,
        options.clock_gating,
        dict(options.width),
        asynchronous_reset=options.reset == "async",
        reset_level=int(options.reset_active != "low"),
        clock_name=options.clock_name or "clk",
        reset_name=options.reset_name or "",
        power_up=not options.no_power_up,
        assertions=options.assertions,
        kept=tuple(options.keep),
        hierarchy=options.hierarchy,
    )
    pinout = Pinout(program, LANGUAGES[options.target], chosen)
    design, warnings = compile_hdl(program, pinout, options.level, options.verify_passes)
    files = {options.output: design}
    if not options.error_port and not ((options.keep or options.hierarchy) and _is_mostly_copies(program)):
        warnings += runtime_warnings(program)  # no port would tell of them
    for warning in warnings:
        print(warning, file=sys.stderr)
    if options.testbench is not None:
        stem, suffix = os.path.splitext(options.output)
        files[f"{stem}_tb{suffix or pinout.language.suffix}"] = _testbench(program, pinout, options)
    return files


def _is_mostly_copies(program: Program) -> bool:
    """Then the search for run-time errors, which is flat, would undo the gain of kept modules."""
    written = sum(1 for module in program.modules for _ in statements(module.body))
    return any(islice(statements(program.body), 2 * written + MAX_COPIED_STATEMENTS, None))


def _testbench(program: Program, pinout: Pinout, options: Namespace) -> str:
    """Its expectations come from the interpreter, which shares no logic with the design."""
    from esterel.backends.hdl.testbench import BenchInstant, print_testbench
    from esterel.simulate.engine import ReactionError
    from esterel.simulate.machine import choose_host, create_engine
    from esterel.simulate.script import read_script

    if program.externs:
        program = link(sources_of(options), options.main, integer_bits=options.integer_bits)
        for extern in program.externs:
            raise UsageError(f"--testbench needs a model of the extern module {extern.instance.module} in its body")
    host = choose_host(program, options.files[0], options.host)
    host.prepare(program)
    engine = create_engine("interpreter", program, host=host)
    types = {signal.name: signal.type for signal in program.interface}

    def bits(type_: Type | None, value: Any) -> int:
        if type_ and type_.kind is Kind.ABSTRACT:
            return _abstract_bits(type_, str(host.present(type_, value)), pinout.options.widths[type_.name])
        return int(value)

    def as_bits(values: Mapping[str, Any]) -> dict[str, int]:
        return {name: bits(types[name], value) for name, value in values.items()}

    episodes: list[list[BenchInstant]] = []
    for steps in read_script(options.testbench, program, host):
        engine.reset()
        episodes.append(episode := [])
        for inputs, _ in steps:
            try:
                episode.append(BenchInstant(as_bits(inputs), as_bits(engine.react(inputs).outputs)))
            except ReactionError:
                if not pinout.error:
                    raise
                episode.append(BenchInstant(as_bits(inputs), None))
                break
    named = {c.name: c for c in program.constants}
    constants = {c: bits(c.type, host.constant(named[c.name])) for c in pinout.parameters if c in pinout.host_objects}
    return print_testbench(pinout, options.testbench, episodes, constants)


def _abstract_bits(type_: Type, text: str, width: int) -> int:
    if not re.fullmatch("-?[0-9]{1,1300}", text) or not -(1 << width - 1) <= int(text) < 1 << width:
        raise UsageError(f"for a test bench, the text of a {type_} must be a number of {width} bits, not {text!r}")
    return int(text)
