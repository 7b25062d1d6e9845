"""`esterel check`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from esterel.cli.arguments import add_program, load_to_run
from esterel.verify.check import check_program


def configure(parser: ArgumentParser) -> None:
    add_program(parser)


def execute(options: Namespace) -> int:
    for warning in check_program(load_to_run(options), options.files[0]):
        print(warning, file=sys.stderr)
    return 0
