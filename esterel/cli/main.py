"""Chooses the subcommand, and turns every expected failure into a message and an exit status."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from importlib import import_module

from esterel.diagnostics import EsterelError, ProgramError
from esterel.files import runtime_path
from esterel.support.recursion import deep_recursion
from esterel.support.version import VERSION

COMMANDS = {
    "check": "check every static rule, and prove the program constructive",
    "run": "run a program on a script of inputs",
    "compile": "write C, LLVM IR, Verilog, VHDL, CIRCT, SystemC, BLIF or AIGER",
    "verify": "prove or refute properties",
    "equiv": "prove two programs equivalent, or tell them apart",
    "testgen": "write scripts that cover a program",
    "stats": "show the size of the circuit, and what each pass gains",
    "dump": "print an intermediate form",
    "debug": "step through a program in the browser",
    "doc": "write a program's documentation as one HTML page",
    "lsp": "serve an editor through the Language Server Protocol",
}
# A command is `configure` and `execute` in the module of its name, or `configure_NAME` and `execute_NAME` in these.
SHARED_MODULES = {"equiv": "verify", "testgen": "verify"} | dict.fromkeys(["debug", "doc", "lsp"], "workbench")
INTERRUPTED = 130
ALLOCATIONS_PER_COLLECTION = 200_000  # a compiler keeps most of what it allocates


@deep_recursion
def main(arguments: list[str] | None = None) -> int:
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION, 50, 100)
    if sys.stdout is None:  # it is closed
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        status = _dispatch(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except EsterelError as error:
        print(error if isinstance(error, ProgramError) else f"esterel: error: {error}", file=sys.stderr)
        return error.status
    except MemoryError:
        print("esterel: error: out of memory", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interruption:
        for note in getattr(interruption, "__notes__", ()):
            print(f"esterel: {note}", file=sys.stderr)
        return INTERRUPTED
    except OSError as error:  # files report their own errors, which leaves those of standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        if isinstance(error, BrokenPipeError):
            return 1
        print(f"esterel: error: {error.filename or 'standard output'}: {error.strerror}", file=sys.stderr)
        return 2
    if arguments is None:  # the process ends here, and a last collection would take a fifth of a large compilation
        gc.freeze()
    return status


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else ""
    if first in COMMANDS:
        command = import_module(f"esterel.cli.{SHARED_MODULES.get(first, first)}")
        suffix = f"_{first}" if first in SHARED_MODULES else ""
        parser = argparse.ArgumentParser(prog=f"esterel {first}", description=COMMANDS[first], allow_abbrev=False)
        getattr(command, f"configure{suffix}")(parser)
        return int(getattr(command, f"execute{suffix}")(parser.parse_intermixed_args(arguments[1:])))
    if first == "--version":
        print(f"esterel {VERSION}")
        return 0
    if first == "--cmake-dir":
        print(runtime_path("cmake"))
        return 0
    if first in ("-h", "--help", ""):
        print(_overview(), file=sys.stdout if first else sys.stderr)
        return 0 if first else 2
    return int(import_module("esterel.cli.classic").execute(arguments, COMMANDS))


def _overview() -> str:
    return "\n".join(
        [
            "usage: esterel COMMAND FILES [options]",
            "       esterel FILES [v5 options]",
            "",
            *(f"  {name:<9}{summary}" for name, summary in COMMANDS.items()),
            "",
            "`esterel COMMAND --help` lists a command's options.",
        ]
    )
