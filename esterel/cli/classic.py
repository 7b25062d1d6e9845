"""The command line of Esterel v5, so that existing makefiles work unchanged."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentError, ArgumentParser, Namespace
from collections.abc import Iterable

from esterel import pipeline
from esterel.cli.arguments import (
    add_generation,
    add_integer_bits,
    add_level,
    add_linking,
    depfile,
    header_base,
    sources_of,
)
from esterel.cli.software import c_files, compile_c
from esterel.diagnostics import Diagnostic, ProgramError, UsageError
from esterel.elaborate.library import UnitLibrary
from esterel.files import write_files
from esterel.ir.kernel.terms import Program
from esterel.support.version import VERSION
from esterel.syntax.parser import parse

HELP = """usage: esterel [options] FILES
  -main M          the main module (default: every module that no other runs)
  -B BASE          write BASE.c, which includes BASE.h (default: the file's stem, or `esterel` for several files)
  -D FOLDER        write there
  -Lc[:-ansi]      write C (the default; also -L and -F)
  -A, -Ac[:-ansi]  write C as one explicit automaton
  -I, -Ic[:-ansi]  write C even if the program is not proved constructive; it then checks at run time
  -Lblif[:-soft]   write the control circuit as BASE.blif
  -simul           write C that links into a simulator, which reads a script
  -causal          prove the program constructive, even with -I
  -single          the same, and warn of the run-time errors that can be reached
  -W, -w           print warnings (the default), or none
  -s               check, but write nothing
  -v               name the file that is written
  -version, -help
  -O LEVEL, --cpu CPU, --depfile FILE, --integer-bits N, --no-checks, --header, --reentrant, --verify-passes, --main M
                   as for `esterel compile`, but without --integer-bits an `integer` is C's `int`
`esterel --help` lists the other commands."""

_VALUED = ("-main", "-B", "-D")
_FLAGS = ("-simul", "-causal", "-single", "-W", "-w", "-s", "-v", "-F", "-version", "-help")
_GENERATOR = re.compile(r"(?P<method>-[LAI])(?:c?(?::-ansi)?)|-L(?P<blif>blif)(?::-soft)?")
_INTERMEDIATE = (".ic", ".lc", ".sc", ".ssc", ".oc")


def execute(arguments: list[str], commands: Iterable[str]) -> int:
    _refuse_misplaced_command(arguments, list(commands))
    flags, values, options = _parse(arguments)
    if flags & {"-help", "-version"}:
        print(HELP if "-help" in flags else f"esterel {VERSION}")
        return 0
    if not options.files:
        raise UsageError("no source file is given")
    wants_c = "-Lblif" not in flags or bool(flags & {"-L", "-A", "-I", "-F"})
    if "-simul" in flags and not wants_c:
        raise UsageError("the option -simul makes C, so it cannot go with -Lblif alone")
    if (options.header or options.reentrant) and ("-simul" in flags or not wants_c):
        raise UsageError("the options --header and --reentrant cannot go with -simul, nor with -Lblif alone")
    output = _output(values, options.files)
    options.output, options.target, options.automaton = f"{output}.c", "c", "-A" in flags
    options.interpret = "-I" in flags and not flags & {"-causal", "-single"}
    programs = _root_programs(options, values.get("-main", options.main))
    _warn([warning for program in programs for warning in program.warnings], flags)
    if len(programs) > 1 and flags & {"-simul", "-Lblif"}:
        message = f"the simulator or circuit is that of `{programs[0].name}`, the first module that no other runs"
        notes = ("help: choose another with `-main NAME`",)
        _warn([Diagnostic("module", message, programs[0].place, notes=notes, severity="warning")], flags)
    contents = {}
    if "-simul" in flags:
        contents[options.output] = _simulator(programs[0], options, header_base(programs, output, options.files))
    elif wants_c:
        contents = c_files(programs, options, v5=True)
    if "-Lblif" in flags:
        from esterel.backends.netlist import format_blif

        circuit = pipeline.build_circuit(programs[0], options.level, checks=False, verify_passes=options.verify_passes)
        contents[f"{output}.blif"] = format_blif(circuit)
    if "-single" in flags:
        from esterel.verify.check import runtime_warnings

        _warn([warning for program in programs for warning in runtime_warnings(program)], flags)
    if "-s" not in flags:
        write_files(contents | depfile(options, contents), options.files, chosen=contents)
        if "-v" in flags:
            print(f"esterel: wrote {' and '.join(contents)}")
    return 0


def _parse(arguments: list[str]) -> tuple[set[str], dict[str, str], Namespace]:
    """v5's flags, with the generators as -L, -A, -I and -Lblif; its options that have a value; and our own."""
    flags, values, ours = set(), {}, []
    words = iter(arguments)
    for word in words:
        if word in _VALUED:
            values[word] = next(words, "")
            if not values[word]:
                raise UsageError(f"the option {word} needs a value")
        elif word[:2] in _VALUED:
            values[word[:2]] = word[2:]
        elif word in _FLAGS:
            flags.add(word)
        elif generator := _GENERATOR.fullmatch(word):
            flags.add(generator["method"] or "-Lblif")
        else:
            ours.append(word)
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--main")
    add_integer_bits(parser, default=None)
    add_linking(parser)
    add_level(parser)
    add_generation(parser)
    try:
        options, files = parser.parse_known_args(ours)
    except ArgumentError as error:
        raise UsageError(str(error)) from None
    for word in files:
        if word.startswith("-"):
            raise UsageError(f"the option {word} is not supported: `esterel -help` lists the classic ones")
        if word.endswith(_INTERMEDIATE):
            raise UsageError(f"{word} is intermediate code of v5, which is not supported: give the .strl files")
    options.files = list(dict.fromkeys(files))
    return flags, values, options


def _output(values: dict[str, str], files: list[str]) -> str:
    """Without its suffix. v5 drops the folder of a base, and makefiles count on that."""
    folder = values.get("-D", "")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise UsageError(f"cannot write in {folder}: it is not a folder")
    stem = os.path.splitext(os.path.basename(files[0]))[0] if len(files) == 1 else "esterel"
    if not (base := os.path.basename(values.get("-B", stem))):
        raise UsageError("the option -B needs a file name: give a folder with -D")
    return os.path.join(folder, base)


def _root_programs(options: Namespace, main: str | None) -> list[Program]:
    """Unless one is named, v5 compiles every module that no other runs."""
    sources = sources_of(options)
    try:
        return [pipeline.link(sources, main, integer_bits=options.integer_bits)]
    except ProgramError:
        roots = [] if main else UnitLibrary([parse(source) for source in sources]).roots()
        if len(roots) < 2:
            raise
    return [pipeline.link(sources, root.unit.name.text, integer_bits=options.integer_bits) for root in roots]


def _warn(warnings: Iterable[Diagnostic], flags: set[str]) -> None:
    if "-w" not in flags:
        for warning in warnings:
            print(warning, file=sys.stderr)


def _refuse_misplaced_command(arguments: list[str], commands: list[str]) -> None:
    first = arguments[0]
    if not first.startswith("-") and "." not in first and os.sep not in first and not os.path.isfile(first):
        from difflib import get_close_matches

        near = get_close_matches(first.lower(), commands, n=1)
        advice = f"did you mean `esterel {near[0]}`?" if near else f"the commands are {', '.join(commands)}"
        raise UsageError(f"`{first}` is neither a command nor a file: {advice}")
    for before, word in zip(arguments, arguments[1:], strict=False):
        if word in commands and before not in (*_VALUED, "--main") and not os.path.isfile(word):
            raise UsageError(f"the command must come first: `esterel {word} FILES`")


def _simulator(program: Program, options: Namespace, base: str) -> str:
    from esterel.backends.simul import simulator_source
    from esterel.simulate.engine import classic_message

    compiled = compile_c(program, options, base, reentrant=True, latched_sensors=True)
    return simulator_source(compiled, base, lambda failure: classic_message(failure, program))
