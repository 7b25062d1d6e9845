"""`esterel doc`: writes one HTML page about some sources."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import PurePath

from esterel.cli.arguments import add_program
from esterel.diagnostics import ProgramError
from esterel.elaborate.analysis import Analysis
from esterel.elaborate.linker import read_sources
from esterel.files import write_files
from esterel.workbench.manual.page import format_manual
from esterel.workbench.project import ModuleSet


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="default: the first file's stem and .html, here; - for standard output"
    )


def execute(options: Namespace) -> int:
    sources = read_sources(options.files)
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
