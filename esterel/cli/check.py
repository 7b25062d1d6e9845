"""`esterel check`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from esterel.cli.arguments import add_program, show_warnings, sources_of
from esterel.elaborate.analysis import mistakes_in
from esterel.pipeline import link
from esterel.simulate.machine import with_header
from esterel.verify.check import check_program


def configure(parser: ArgumentParser) -> None:
    add_program(parser)


def execute(options: Namespace) -> int:
    sources = sources_of(options)
    program = link(sources, options.main, integer_bits=options.integer_bits)
    show_warnings(options, [*program.warnings, *mistakes_in(sources)])
    show_warnings(options, check_program(with_header(program, options.files[0]), options.files[0]))
    return 0
