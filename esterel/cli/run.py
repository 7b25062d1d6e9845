"""`esterel run`: plays a script or column vectors on a program."""

from __future__ import annotations

import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from esterel.cli.arguments import add_level, add_program, files_read, load_to_run
from esterel.diagnostics import UsageError
from esterel.files import check_outputs, write_files
from esterel.simulate import simulator
from esterel.simulate.engine import ENGINES
from esterel.simulate.machine import Machine, choose_host
from esterel.simulate.script import STANDARD_INPUT, Command, read_lines
from esterel.simulate.transcript import Expectation
from esterel.simulate.vectors import read_vectors


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    add_level(parser)
    add = parser.add_argument
    add("--engine", choices=ENGINES, help="default: c, or the interpreter where that cannot be used")
    add("--host", action="append", default=[], metavar="F.c", help="the user's C; may be repeated")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--script", metavar="F", help="read the script from F instead of standard input")
    source("--vectors", metavar="F", help="read column vectors from F (- for standard input)")
    add("--print", choices=["transcript", "vectors"], help="the form of the output (default: as the input)")
    add("--expect", metavar="F", help="stop at the first difference from this transcript or these vectors")
    add(
        "--tolerance",
        type=_tolerance,
        metavar="T",
        help="the absolute or relative error that --expect allows in a float or double (default: a millionth of it)",
    )
    add("--vcd", metavar="F", help="write the waveform, with local signals")
    add("--coverage", action="store_true", help="then list the pauses, emissions and branches that were never reached")


def _tolerance(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def execute(options: Namespace) -> int:
    if options.expect == STANDARD_INPUT == _input_path(options):
        raise UsageError("the inputs and --expect cannot both be standard input")
    program = load_to_run(options, every_signal=options.vcd is not None)
    engine = options.engine or ("interpreter" if options.vcd or options.coverage else None)
    machine = Machine(program, engine, options.level, choose_host(program, options.files[0], options.host))
    as_vectors = options.print == "vectors" if options.print else options.vectors is not None
    commands = _commands(machine, options, echo=not as_vectors)
    expectations = []
    if options.expect is not None:
        expectations.append(Expectation(machine, options.expect, read_lines(options.expect), options.tolerance))
    with ExitStack() as stack:
        recorders = [] if options.vcd is None else [stack.enter_context(_recording(machine, options))]
        recorders += [stack.enter_context(_measuring(machine))] if options.coverage else []
        printer = simulator.VectorPrinter(machine) if as_vectors else simulator.TranscriptPrinter(machine)
        clean = simulator.play(machine, commands, [printer, *recorders, *expectations])
    for expectation in expectations:
        expectation.finish()
    return 0 if clean else 1


def _input_path(options: Namespace) -> str:
    return next(path for path in (options.vectors, options.script, STANDARD_INPUT) if path is not None)


def _commands(machine: Machine, options: Namespace, echo: bool) -> Iterable[Command]:
    path = _input_path(options)
    if options.vectors is not None:
        return read_vectors(read_lines(path), machine.interface.inputs, "input")
    if path == STANDARD_INPUT and os.isatty(0):
        return simulator.typed_commands(machine)
    return simulator.script_commands(machine.program, read_lines(path), echo)


@contextmanager
def _recording(machine: Machine, options: Namespace) -> Iterator[simulator.Watcher]:
    """Writes the waveform however the run ends: it is most wanted after an error."""
    from esterel.simulate.waveform import Recorder

    texts = [_input_path(options), options.expect]
    inputs = files_read(options)
    inputs += ["/dev/stdin" if path == STANDARD_INPUT else path for path in texts if path]
    _check_writable(options.vcd, inputs)
    recorder = Recorder(machine)
    try:
        yield recorder
    finally:
        write_files({options.vcd: recorder.waveform.finish()})


@contextmanager
def _measuring(machine: Machine) -> Iterator[simulator.Watcher]:
    from esterel.verify.coverage import Coverage

    yield (coverage := Coverage(machine))
    print(coverage, file=sys.stderr)


def _check_writable(path: str, inputs: list[str]) -> None:
    """Refuses before the run, not after it."""
    check_outputs([path], inputs)
    if not (os.path.exists(path) or os.access(os.path.dirname(path) or os.curdir, os.W_OK)):
        raise UsageError(f"cannot write {path}: it is not a file in a writable folder")
