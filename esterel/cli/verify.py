"""`esterel verify`, `esterel equiv` and `esterel testgen`."""

from __future__ import annotations

import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from esterel.cli.arguments import add_integer_bits, add_linking, add_program
from esterel.diagnostics import UsageError
from esterel.elaborate.search import read_sources
from esterel.files import check_outputs, write_files
from esterel.formal.portfolio import DEFAULT_TIMEOUT, ENGINES, within
from esterel.simulate.host import header_path
from esterel.verify.equivalence import equivalence
from esterel.verify.hosts import HostCode
from esterel.verify.project import Project
from esterel.verify.properties import Request, Response, verify
from esterel.verify.results import Report
from esterel.verify.testgen import generate_tests

MAX_DIGITS = 18


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    group = parser.add_argument_group("properties", "Each may be repeated. Assertions are always checked.")

    def add(flag: str, metavar: str, summary: str) -> None:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=summary)

    add("--never", "S", "this output or local signal is never present")
    add("--always", "S", "it is present in every instant")
    add("--observer", "M", "this module, run beside the program, never emits an output")
    add("--assume", "M", "consider only the runs in which this observer emits no output")
    group.add_argument(
        "--response",
        action="append",
        default=[],
        nargs=3,
        metavar=("A", "B", "N"),
        help="whenever A is present, B is too, in that instant or one of the next N",
    )
    parser.add_argument("--no-checks", dest="checks", action="store_false", help="do not look for run-time errors")
    parser.add_argument("--dead-code", action="store_true", help="list dead code, and signals that are never emitted")
    _add_counterexample(parser)
    _add_search(parser)


def execute(options: Namespace) -> int:
    responses = [Response(trigger, reply, _instants(text)) for trigger, reply, text in options.response]
    request = Request(
        options.never, options.always, options.observer, options.assume, responses, options.checks, options.dead_code
    )
    _check_outputs(options, options.files)
    report = verify(_project(options, options.files, options.main), request, within(options.timeout, options.engine))
    return _deliver(report, options)


def _instants(text: str) -> int:
    if not text.isdecimal() or len(text) > MAX_DIGITS:
        raise UsageError(f"--response takes two signals and then a number of instants, not {text!r}")
    return int(text)


def configure_equiv(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("first", metavar="A.strl", help="one program")
    add("second", metavar="B.strl", help="another, with the same interface")
    add("shared", nargs="*", metavar="FILES", help="more files, linked with each of the two")
    add("--main", metavar="M", help="the main module of both (default: the one that no other runs)")
    add("--main-b", metavar="M", help="the main module of B.strl, if it is another")
    add_integer_bits(parser)
    add_linking(parser)
    _add_counterexample(parser)
    _add_search(parser)


def execute_equiv(options: Namespace) -> int:
    _check_outputs(options, [options.first, options.second, *options.shared])
    first = _project(options, [options.first, *options.shared], options.main)
    second = _project(options, [options.second, *options.shared], options.main_b or options.main)
    return _deliver(equivalence(first, second, within(options.timeout, options.engine)), options)


def configure_testgen(parser: ArgumentParser) -> None:
    add_program(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="F.esi", help="write the script here instead of to standard output")
    add("--assume", action="append", default=[], metavar="M", help="only runs in which this observer emits no output")
    _add_search(parser)
    parser.set_defaults(vcd=None)


def execute_testgen(options: Namespace) -> int:
    _check_outputs(options, options.files)
    project = _project(options, options.files, options.main)
    tests = generate_tests(project, options.assume, within(options.timeout, options.engine))
    for warning in tests.warnings:
        print(warning, file=sys.stderr)
    to_file = options.output not in (None, "-")
    if to_file:
        write_files({options.output: tests.script})
    if options.json:
        print(json.dumps(tests.as_json(), indent=2))
    elif to_file:
        print(tests)
    else:
        print(tests.script, end="", flush=True)
        print(tests, file=sys.stderr)
    return tests.status


def _add_search(parser: ArgumentParser) -> None:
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


def _add_counterexample(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="F.esi", help="write the script of the first counterexample")
    parser.add_argument("--vcd", metavar="F", help="write its waveform")


def _project(options: Namespace, files: list[str], main: str | None) -> Project:
    sources = read_sources(files, options.path, options.set)
    return Project(sources, main, HostCode(files[0], options.host), options.integer_bits)


def _output_files(options: Namespace) -> list[str]:
    return [path for path in (None if options.output == "-" else options.output, options.vcd) if path is not None]


def _check_outputs(options: Namespace, sources: list[str]) -> None:
    """Before the search, which may be long."""
    paths = _output_files(options)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise UsageError("-o and --vcd name the same file")
    check_outputs(paths, [*sources, *options.host, *map(header_path, sources)])


def _deliver(report: Report, options: Namespace) -> int:
    for warning in report.warnings:
        print(warning, file=sys.stderr)
    print(json.dumps(report.as_json(), indent=2) if options.json else report, flush=True)
    paths = _output_files(options)
    if result := report.counterexample:
        write_files({path: result.vcd() if path == options.vcd else result.script or "" for path in paths})
    else:  # what an earlier run has left there would pass for a counterexample of this one
        for path in filter(os.path.isfile, paths):
            _remove(path)
    return report.status


def _remove(path: str) -> None:
    """A link stays, and what it leads to is emptied, unless that is a redirected stream such as /dev/stdout."""
    try:
        if not os.path.islink(path):
            os.remove(path)
        elif not os.path.abspath(path).startswith(("/dev/", "/proc/")):
            os.truncate(path, 0)
    except OSError as error:
        raise UsageError(f"cannot remove the stale {path}: {error.strerror}") from None
