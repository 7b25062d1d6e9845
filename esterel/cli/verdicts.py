"""What `verify`, `equiv` and `testgen` have in common."""

from __future__ import annotations

import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from esterel.diagnostics import UsageError
from esterel.files import write_files
from esterel.formal.effort import DEFAULT_TIMEOUT, ENGINES, Effort, within
from esterel.simulate.host import header_path
from esterel.verify.results import Report

STANDARD_OUTPUT = 1


def add_search(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", action="append", default=[], metavar="F.c", help="the user's C, to replay runs on; may be repeated")
    add(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="leave undecided what is still open after this long (default: %(default).0f)",
    )
    add("--json", action="store_true", help="print the report as JSON")
    add("--engine", choices=ENGINES, help=SUPPRESS)


def add_counterexample(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="F.esi", help="write the script of the first counterexample")
    parser.add_argument("--vcd", metavar="F", help="write its waveform")


def effort_of(options: Namespace) -> Effort:
    return within(options.timeout, options.engine)


@contextmanager
def silent_host() -> Iterator[None]:
    """What the user's C prints during replays must not get into the report, the JSON or the script."""
    saved = os.dup(STANDARD_OUTPUT)
    try:
        with open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), STANDARD_OUTPUT)
        yield
    finally:
        os.dup2(saved, STANDARD_OUTPUT)
        os.close(saved)


def protected(options: Namespace, sources: list[str]) -> list[str]:
    """The files that no output may replace."""
    return [*sources, *options.host, *map(header_path, sources)]


def deliver(report: Report, options: Namespace, sources: list[str]) -> int:
    for warning in report.warnings:
        print(warning, file=sys.stderr)
    print(json.dumps(report.as_json(), indent=2) if options.json else report, flush=True)
    if result := report.counterexample:
        if options.output and options.output == options.vcd:
            raise UsageError("-o and --vcd name the same file")
        contents = {options.output: result.script or ""} if options.output not in (None, "-") else {}
        if options.vcd:
            with silent_host():
                contents[options.vcd] = result.vcd()
        write_files(contents, protected(options, sources))
    return report.status
