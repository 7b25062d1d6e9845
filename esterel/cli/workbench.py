"""`esterel debug`, `esterel doc` and `esterel lsp`. Each imports its part of the workbench only when it runs."""

from __future__ import annotations

import os
import signal
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from contextlib import nullcontext, suppress
from pathlib import PurePath

from esterel.cli.arguments import add_program, show_warnings, sources_of
from esterel.diagnostics import ProgramError, UsageError
from esterel.files import read_text, runtime_text, write_files


def configure_debug(parser: ArgumentParser) -> None:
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


def execute_debug(options: Namespace) -> int:
    from esterel.workbench.debugger.server import DebugServer, opened_in_browser
    from esterel.workbench.debugger.session import DebugSession

    session = DebugSession(options.files, options.main, options.host, options.integer_bits, options.path, options.set)
    program = session.program
    show_warnings(options, program.warnings)
    if options.script:
        session.load(options.script, read_text(options.script))
    elif deadlock := session.load_deadlock():
        print(deadlock, file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C, so that no file is left behind
    with DebugServer(session, options.port) as server, suppress(KeyboardInterrupt):
        print(f"Debugging {program.name} at {server.url}\nPress Ctrl-C to stop.", flush=True)
        with opened_in_browser(server.url) if options.browser and sys.stdout.isatty() else nullcontext():
            server.serve_forever()
    return 0


def configure_doc(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="default: the first file's stem and .html, here; - for standard output"
    )


def execute_doc(options: Namespace) -> int:
    from esterel.elaborate.analysis import Analysis
    from esterel.workbench.manual.page import format_manual
    from esterel.workbench.project import ModuleSet

    sources = sources_of(options)
    if errors := [found for found in Analysis(sources).diagnostics if found.severity == "error"]:
        raise ProgramError(*errors)
    project = ModuleSet(sources)
    main = project.library.main(options.main) if options.main else None
    page = format_manual(project, [main] if main else project.library.roots())
    if options.output == "-":
        sys.stdout.write(page)
    else:
        path = options.output or PurePath(options.files[0]).stem + ".html"
        write_files({path: page}, options.files, chosen={path} - {options.output})
    return 0


_EXTENSION = ("package.json", "extension.js", "language.json", "esterel.tmLanguage.json")


def configure_lsp(parser: ArgumentParser) -> None:
    parser.add_argument("--extension", metavar="DIR", help="only write the VS Code extension and TextMate grammar")
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # many editors pass it


def execute_lsp(options: Namespace) -> int:
    if options.extension:
        _write_extension(options.extension)
        return 0
    try:
        from esterel.workbench.editors.server import serve
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("pygls", "lsprotocol"):
            raise
        raise UsageError("the language server needs pygls, from the extra `lsp`: pip install 'pygls>=3'") from None
    return serve()


def _write_extension(folder: str) -> None:
    try:
        if os.path.isdir(folder) and os.listdir(folder):
            raise UsageError(f"cannot write {folder}: the folder is not empty")
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {folder}: {error.strerror}") from None
    write_files({os.path.join(folder, name): runtime_text(f"vscode/{name}") for name in _EXTENSION})
