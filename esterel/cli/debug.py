"""`esterel debug`: serves the debugger's page until it is interrupted."""

from __future__ import annotations

import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import nullcontext, suppress

from esterel.cli.arguments import add_program
from esterel.diagnostics import EsterelError
from esterel.files import read_text
from esterel.workbench.debugger.server import DebugServer, opened_in_browser
from esterel.workbench.debugger.session import DebugSession
from esterel.workbench.project import find_deadlock


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    add = parser.add_argument
    add("--script", metavar="F", help="start with this script loaded")
    add("--host", action="append", default=[], metavar="F.c", help="the user's C; may be repeated")
    add("--port", type=_port, default=0, metavar="N", help="on the loopback address (default: any that is free)")
    add("--no-browser", dest="browser", action="store_false", help="only print the address")


def _port(text: str) -> int:
    if text.isdecimal() and int(text) < 1 << 16:
        return int(text)
    raise ArgumentTypeError(f"{text!r} is not a port number")


def execute(options: Namespace) -> int:
    session = DebugSession(options.files, options.main, options.host, options.integer_bits)
    program = session.program
    for warning in program.warnings:
        print(warning, file=sys.stderr)
    if options.script:
        session.load(options.script, read_text(options.script))
    else:
        _load_deadlock(session)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C, so that no file is left behind
    with DebugServer(session, options.port) as server, suppress(KeyboardInterrupt):
        print(f"Debugging {program.name} at {server.url}\nPress Ctrl-C to stop.", flush=True)
        with opened_in_browser(server.url) if options.browser and sys.stdout.isatty() else nullcontext():
            server.serve_forever()
    return 0


def _load_deadlock(session: DebugSession) -> None:
    if deadlock := find_deadlock(session.program):
        print(deadlock.diagnostics[0]._replace(severity="warning"), file=sys.stderr)
        with suppress(EsterelError):  # the host may refuse the script's made-up values of abstract types
            session.load("the causality check", deadlock.script)
            session.notice = "The program is not constructive. The loaded script leads to the error: press Run."
