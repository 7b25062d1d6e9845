"""The command line of Esterel v5, so that existing makefiles work unchanged."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable

from esterel import pipeline
from esterel.cli.arguments import header_base
from esterel.cli.main import COMMANDS
from esterel.diagnostics import Diagnostic, UsageError
from esterel.files import write_files
from esterel.ir.kernel.terms import Program
from esterel.pipeline import link_files
from esterel.support.version import VERSION

HELP = """usage: esterel [options] FILES
  -main M          the main module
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
`esterel --help` lists the other commands."""

_VALUED = ("-main", "-B", "-D")
_FLAGS = ("-simul", "-causal", "-single", "-W", "-w", "-s", "-v", "-F", "-version", "-help")
_GENERATOR = re.compile(r"(?P<method>-[LAI])(?:c?(?::-ansi)?)|-L(?P<blif>blif)(?::-soft)?")
_INTERMEDIATE = (".ic", ".lc", ".sc", ".ssc", ".oc")


class Options:
    def __init__(self, arguments: list[str]) -> None:
        self.files: list[str] = []
        self.values: dict[str, str] = {}
        self.flags: set[str] = set()  # with the generators as -L, -A, -I and -Lblif
        words = iter(arguments)
        for word in words:
            if word in _VALUED:
                self.values[word] = next(words, "")
                if not self.values[word]:
                    raise UsageError(f"the option {word} needs a value")
            elif word[:2] in _VALUED:
                self.values[word[:2]] = word[2:]
            elif word in _FLAGS:
                self.flags.add(word)
            elif generator := _GENERATOR.fullmatch(word):
                self.flags.add(generator["method"] or "-Lblif")
            elif word.startswith("-"):
                raise UsageError(f"the option {word} is not supported: `esterel -help` lists the classic ones")
            elif word.endswith(_INTERMEDIATE):
                raise UsageError(f"{word} is intermediate code of v5, which is not supported: give the .strl files")
            elif word not in self.files:
                self.files.append(word)
        self.wants_c = "-Lblif" not in self.flags or bool(self.flags & {"-L", "-A", "-I", "-F"})
        if "-simul" in self.flags and not self.wants_c:
            raise UsageError("the option -simul makes C, so it cannot go with -Lblif alone")

    def output(self) -> str:
        """Without its suffix. v5 drops the folder of a base, and makefiles count on that."""
        folder = self.values.get("-D", "")
        if folder and not os.path.isdir(folder):
            raise UsageError(f"cannot write in {folder}: it is not a folder")
        stem = os.path.splitext(os.path.basename(self.files[0]))[0] if len(self.files) == 1 else "esterel"
        if not (base := os.path.basename(self.values.get("-B", stem))):
            raise UsageError("the option -B needs a file name: give a folder with -D")
        return os.path.join(folder, base)


def execute(arguments: list[str]) -> int:
    _refuse_misplaced_command(arguments)
    options = Options(arguments)
    flags = options.flags
    if flags & {"-help", "-version"}:
        print(HELP if "-help" in flags else f"esterel {VERSION}")
        return 0
    if not options.files:
        raise UsageError("no source file is given")
    output = options.output()
    program = link_files(options.files, options.values.get("-main"))
    _warn(program.warnings, flags)
    contents = {}
    if options.wants_c:
        contents[f"{output}.c"] = _c_source(program, flags, header_base(program, output, options.files))
    if "-Lblif" in flags:
        from esterel.backends.netlist.blif import format_blif

        contents[f"{output}.blif"] = format_blif(pipeline.build_circuit(program, checks=False))
    if "-single" in flags:
        from esterel.verify.safety import reachable_errors

        _warn(reachable_errors(program), flags)
    if "-s" not in flags:
        write_files(contents, options.files)
        if "-v" in flags:
            print(f"esterel: wrote {' and '.join(contents)}")
    return 0


def _warn(warnings: Iterable[Diagnostic], flags: set[str]) -> None:
    if "-w" not in flags:
        for warning in warnings:
            print(warning, file=sys.stderr)


def _refuse_misplaced_command(arguments: list[str]) -> None:
    first = arguments[0]
    if not first.startswith("-") and "." not in first and os.sep not in first and not os.path.isfile(first):
        from difflib import get_close_matches

        near = get_close_matches(first.lower(), COMMANDS, n=1)
        advice = f"did you mean `esterel {near[0]}`?" if near else f"the commands are {', '.join(COMMANDS)}"
        raise UsageError(f"`{first}` is neither a command nor a file: {advice}")
    for before, word in zip(arguments, arguments[1:], strict=False):
        if word in COMMANDS and before not in _VALUED and not os.path.isfile(word):
            raise UsageError(f"the command must come first: `esterel {word} FILES`")


def _c_source(program: Program, flags: set[str], base: str) -> str:
    from esterel.backends.c.host import v5_environment
    from esterel.passes.flow import LEVELS

    simulator = "-simul" in flags
    compiled = pipeline.compile_c(
        program,
        base=base,
        reentrant=simulator,
        latched_sensors=simulator,
        unproved="monitor" if "-I" in flags and not flags & {"-causal", "-single"} else "refuse",
        strategy=LEVELS["1"]._replace(automaton="-A" in flags),
    )
    if not simulator:
        return (v5_environment(program) if program.needs_host else "") + compiled.source
    from esterel.backends.ffi.simul import simulator_source
    from esterel.simulate.engine import classic_message

    return simulator_source(compiled, base, lambda failure: classic_message(failure, program))
