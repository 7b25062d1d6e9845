"""Arguments that several subcommands take."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from esterel.diagnostics import WARNINGS, Diagnostic, UsageError
from esterel.files import runtime_text
from esterel.ir.kernel.terms import Program
from esterel.ir.types import INTEGER_WIDTHS
from esterel.passes.externs import MODELS, ExternUse
from esterel.source import Source

CPU_NAMES = ("avr", "cortex-m0", "cortex-m4", "riscv32", "host")
_SYSTEM_HEADER_FOLDERS = ("/usr/include", "/usr/local/include")
_USER_HEADER_FOLDERS = ("", "include", "inc", "../include", "../inc")  # from a source, the output or here


def add_program(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILES", help=".strl files, linked together in any order")
    parser.add_argument("--main", metavar="M", help="the main module (default: the one that no other runs)")
    add_integer_bits(parser)
    add_linking(parser)


def add_linking(parser: ArgumentParser) -> None:
    add = partial(parser.add_argument, action="append", default=[])
    add("--path", metavar="DIR", help="also look here for units that the files lack; may be repeated")
    add("--set", metavar="N=VALUE", help="the value of a generic or valueless constant; may be repeated")
    add("--no-warning", metavar="NAME", choices=WARNINGS, help="do not show this warning; may be repeated")


def add_integer_bits(parser: ArgumentParser, default: int | None = 32) -> None:
    parser.add_argument(
        "--integer-bits", type=int, choices=INTEGER_WIDTHS, default=default, help="the width of `integer`"
    )


def add_generation(parser: ArgumentParser) -> None:
    """What `compile` and v5's command line both take, beside the level."""
    add = parser.add_argument
    add("--no-checks", dest="checks", action="store_false", help="do not detect run-time errors")
    add("--verify-passes", action="store_true", help="prove each optimisation of the circuit right")
    add("--reentrant", action="store_true", help="C with state, inputs and outputs in structs; implies --header")
    add("--depfile", metavar="FILE", help="also write the sources that were read, as a rule for make")
    add_cpu(parser)
    add("--header", action="store_true", help="beside the C, also write OUT_interface.h")


def add_cpu(parser: ArgumentParser) -> None:
    parser.add_argument("--cpu", choices=CPU_NAMES, help="shape the C for this processor (default: good on any)")


def add_level(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-O",
        dest="level",
        choices=["0", "1", "area", "speed"],
        default="1",
        help="0: the plain translation; 1 (default): all that is cheap; area: smallest; speed: fastest",
    )


def sources_of(options: Namespace) -> list[Source]:
    from esterel.elaborate.search import read_sources

    return read_sources(options.files, options.path, options.set)


def show_warnings(options: Namespace, warnings: Iterable[Diagnostic]) -> None:
    for warning in warnings:
        if warning.kind not in options.no_warning:
            print(warning, file=sys.stderr)


def load_program(options: Namespace, every_signal: bool = False, externs: ExternUse = MODELS) -> Program:
    """`every_signal` keeps those that nothing reads."""
    from esterel.pipeline import link

    program = link(
        sources_of(options), options.main, integer_bits=options.integer_bits, every_signal=every_signal, externs=externs
    )
    show_warnings(options, program.warnings)
    return program


def load_to_run(options: Namespace, every_signal: bool = False, externs: ExternUse = MODELS) -> Program:
    """With the length of strings that the user's header sets. Generated C reads that by itself."""
    from esterel.simulate.machine import with_header

    return with_header(load_program(options, every_signal, externs), options.files[0])


def files_read(options: Namespace) -> list[str]:
    """The sources, the user's header and the host's files, which no output may replace."""
    return [*options.files, os.path.splitext(options.files[0])[0] + ".h", *getattr(options, "host", ())]


def depfile(options: Namespace, outputs: Collection[str]) -> dict[str, str]:
    """The file of --depfile, if there is to be one: a rule for make, Ninja or CMake."""
    if not options.depfile:
        return {}
    found = [source.name for source in sources_of(options) if os.path.isfile(source.name)]  # also on the search path
    sources = [*found, *filter(None, [getattr(options, "testbench", None)])]
    if options.depfile in outputs or any("\n" in path for path in (*outputs, *sources)):
        raise UsageError(f"cannot write {options.depfile}: it is also an output, or a file's name has a line break")

    def listed(paths: Iterable[str]) -> str:
        return " ".join([re.sub(r"[ #]", r"\\\g<0>", path).replace("$", "$$") for path in dict.fromkeys(paths)])

    # With a rule of its own, a source that is later removed does not stop make.
    removable = "".join([f"{listed([path])}:\n" for path in dict.fromkeys(sources)])
    return {options.depfile: f"{listed(outputs)}: {listed(sources)}\n{removable}"}


def header_base(programs: Sequence[Program], output: str, sources: list[str]) -> str:
    """The stem of the user's header, for an output given without its suffix.

    If the user has no `poll.h`, C would take the system's, whose names would clash with the host's or replace them.
    So such a name counts only if the user's file is in sight, or if the C cannot do without it.
    """
    base = os.path.basename(output)

    def lies_in(folders: Iterable[str]) -> bool:
        return any(os.path.isfile(os.path.join(folder, f"{base}.h")) for folder in folders)

    if base.lower() in runtime_text("c/system_headers.txt").split() or lies_in(_SYSTEM_HEADER_FOLDERS):
        near = [os.path.join(os.path.dirname(path), f) for path in (output, *sources, "") for f in _USER_HEADER_FOLDERS]
        return base if lies_in(near) or any(program.types for program in programs) else ""
    return base
