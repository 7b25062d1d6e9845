"""`esterel run`: plays a script or column vectors on a program."""

from __future__ import annotations

import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from esterel.cli.arguments import add_level, add_program, files_read, load_to_run, show_warnings
from esterel.diagnostics import ProgramError, UsageError
from esterel.files import check_outputs, encode, write_files
from esterel.passes.externs import ExternUse
from esterel.simulate.engine import ENGINE_NAMES, NATIVE_ENGINES
from esterel.simulate.host import Host, HostError, PythonHost
from esterel.simulate.machine import Machine, choose_host, with_header
from esterel.simulate.script import STANDARD_INPUT, looks_long, open_text
from esterel.simulate.simulator import Simulator
from esterel.simulate.transcript import Expectation

if TYPE_CHECKING:
    from esterel.ir.kernel.terms import Program
    from esterel.simulate.models import Models
    from esterel.simulate.native.code import NativeCode
    from esterel.simulate.player import Player
    from esterel.simulate.probes import Probing
    from esterel.simulate.waveform import Recorder

# The options that have no effect on the compiled program. Any other is taken to have one.
_OF_THE_RUN = ("host", "script", "vectors", "print", "expect", "tolerance")


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    add_level(parser)
    add = parser.add_argument
    add("--engine", choices=ENGINE_NAMES, help="default: c; llvm without a C compiler; or else the interpreter")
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
    externs = parser.add_mutually_exclusive_group().add_argument
    externs("--model", metavar="F.py", help="models of extern modules: classes that are named after them")
    externs("--open-externs", action="store_true", help="take the outputs of extern modules from the script")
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
    path = _input_path(options)
    machine, probing = _machine(options)
    inputs = None if options.vectors is None and path == STANDARD_INPUT and os.isatty(0) else open_text(path)
    expectation = None if options.expect is None else Expectation(machine, open_text(options.expect), options.tolerance)
    if options.vcd is not None:
        _check_waveform_path(options)
    with ExitStack() as stack:
        recorder = on_reaction = player = None
        if probing:
            player = stack.enter_context(_listening(machine, probing, options))
        else:
            recorder = None if options.vcd is None else stack.enter_context(_recording(machine, options.vcd))
            on_reaction = stack.enter_context(_measuring(machine)) if options.coverage else None
        as_vectors = options.print == "vectors" if options.print else options.vectors is not None
        simulator = Simulator(machine, as_vectors, expectation, recorder, on_reaction, player)
        if inputs is None:
            simulator.play_typed()
        elif options.vectors is None:
            simulator.play_script(inputs)
        else:
            simulator.play_vectors(inputs)
    if expectation:
        expectation.finish()
    return 0 if simulator.is_clean else 1


def _machine(options: Namespace) -> tuple[Machine, Probing | None]:
    """Native code is kept by the text of its sources, so that the next run need not even parse them."""
    looks_inside, kept = options.vcd is not None or options.coverage, None
    if options.engine in (None, *NATIVE_ENGINES) and not looks_inside and options.model is None:
        from esterel.simulate.native.code import KeptCode

        kept = KeptCode(
            options.files,
            options.path,
            {name: value for name, value in vars(options).items() if name not in _OF_THE_RUN},
        )
        if (code := kept.find()) and (machine := _kept_machine(options, code)):
            return machine, None
    models: Models = {}
    if options.model is not None:
        from esterel.simulate.models import ModelHost, read_models

        models = read_models(options.model)
    externs = ExternUse(models=not options.open_externs, in_python=models)
    program = load_to_run(options, every_signal=options.vcd is not None, externs=externs)
    host = choose_host(program, options.files[0], options.host)
    if options.model is not None:
        if all(each.python_model is None for each in program.externs):
            raise UsageError(f"{options.model} has no class that is named after an extern module of the program")
        host = ModelHost(program, models, host)
    if looks_inside and options.model is None and (probed := _probed_machine(options, program, host)):
        return probed
    machine = Machine(program, options.engine or ("interpreter" if looks_inside else None), options.level, host)
    if kept and machine.code:
        kept.keep(machine.code)
    return machine, None


def _probed_machine(options: Namespace, program: Program, host: Host) -> tuple[Machine, Probing] | None:
    """C that tells what happens inside it. For a short input the interpreter is quicker, and knows more of an error."""
    from esterel.simulate.probes import Probing

    engine, draws = options.engine, options.vcd is not None
    cannot_be_shadowed = engine and (options.coverage or not isinstance(host, PythonHost))
    if engine not in (None, "c", "c-eq") or not (cannot_be_shadowed or looks_long(_input_path(options))):
        return None
    if program.types and isinstance(host, PythonHost):
        return None
    from esterel.simulate.native.code import compile_native
    from esterel.toolchain import NoCompiler, find_compiler
    from esterel.verify.coverage import coverage_points

    marked = [s for point in coverage_points(program) for s in point.statements] if options.coverage else []
    probing = Probing(program, list(dict.fromkeys(marked)), draws)
    try:
        find_compiler()
        code = compile_native(program, engine or "c", options.level, "monitor" if engine else "refuse", probing)
        return Machine(program, engine, options.level, host, code=code), probing
    except (NoCompiler, ProgramError) as error:
        if engine or isinstance(error, HostError):
            raise
        return None


def _kept_machine(options: Namespace, code: NativeCode) -> Machine | None:
    """None if it cannot be had any more: the whole program is needed to explain that, or to do without."""
    from esterel.toolchain import NoCompiler

    program = with_header(code.program, options.files[0])
    host = choose_host(program, options.files[0], options.host, table=code.table)
    if code.table.objects and isinstance(host, PythonHost) or not code.serves(program, host):
        return None
    try:
        machine = Machine(program, options.engine, options.level, host, code=code)
    except NoCompiler:
        return None
    show_warnings(options, program.warnings)
    return machine


def _input_path(options: Namespace) -> str:
    return next(path for path in (options.vectors, options.script, STANDARD_INPUT) if path is not None)


@contextmanager
def _recording(machine: Machine, path: str) -> Iterator[Recorder]:
    """Writes the waveform however the run ends: it is most wanted after an error."""
    from esterel.simulate.waveform import Recorder

    recorder = Recorder(machine)
    try:
        yield recorder
    finally:
        write_files({path: recorder.waveform.finish()})


@contextmanager
def _measuring(machine: Machine) -> Iterator[Callable[[], None]]:
    from esterel.simulate.interpreter import Interpreter
    from esterel.verify.coverage import Coverage

    if not isinstance(engine := machine.engine, Interpreter):
        raise UsageError(f"coverage needs the interpreter here, not the engine {machine.engine_name}")
    coverage, engine.observing = Coverage(machine.program), True
    yield lambda: coverage.started.update(engine.observation.executed)
    print(coverage, file=sys.stderr)


@contextmanager
def _listening(machine: Machine, probing: Probing, options: Namespace) -> Iterator[Player]:
    """Does both of the above for a program with probes."""
    from esterel.simulate.player import Player
    from esterel.simulate.waveform import Waveform
    from esterel.verify.coverage import Coverage

    waveform = Waveform(machine.interface, with_locals=True) if probing.draws else None
    player = Player(machine.program, machine.engine, probing, waveform)
    try:
        yield player
        if options.coverage:
            coverage = Coverage(machine.program)
            coverage.started.update(player.reached())
            print(coverage, file=sys.stderr)
    finally:
        if waveform:
            changes = player.changes()
            text = b"".join([encode(waveform.declarations()), *changes]) if changes else waveform.finish()
            write_files({options.vcd: text})


def _check_waveform_path(options: Namespace) -> None:
    """Refuses before the run, not after it."""
    inputs = [*files_read(options), *filter(None, [options.model])]
    inputs += [
        "/dev/stdin" if path == STANDARD_INPUT else path for path in (_input_path(options), options.expect) if path
    ]
    check_outputs([options.vcd], inputs)
    if not (os.path.exists(options.vcd) or os.access(os.path.dirname(options.vcd) or os.curdir, os.W_OK)):
        raise UsageError(f"cannot write {options.vcd}: it is not a file in a writable folder")
