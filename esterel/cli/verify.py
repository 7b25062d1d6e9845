"""`esterel verify`, `esterel equiv` and `esterel testgen`."""

from __future__ import annotations

import json
import os
import sys
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Sequence

from esterel.cli.arguments import add_integer_bits, add_linking, add_program
from esterel.diagnostics import UsageError
from esterel.elaborate.search import read_sources
from esterel.files import check_outputs, write_files
from esterel.formal.portfolio import DEFAULT_TIMEOUT, ENGINES, within
from esterel.formal.scheduler import Verdict
from esterel.simulate.host import header_path
from esterel.verify.equivalence import equivalence
from esterel.verify.hosts import HostCode
from esterel.verify.project import Project
from esterel.verify.properties import Request, bad_states, verify
from esterel.verify.requirements import Response
from esterel.verify.results import Report, Result
from esterel.verify.testgen import generate_tests


class _AddResponse(Action):
    """`--response` and `--eventually` add one, and `--unless` changes the one before it."""

    def __call__(self, parser: ArgumentParser, options: Namespace, values: object, flag: str | None = None) -> None:
        assert isinstance(values, list)
        if flag != "--unless":
            options.responses = [*options.responses, Response(*values)]
        elif options.responses and not options.responses[-1].unless:
            options.responses[-1] = options.responses[-1]._replace(unless=values[0])
        else:
            parser.error("each --unless must follow its own --response or --eventually")


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    group = parser.add_argument_group(
        "properties",
        "Each may be repeated. A, B and C are signals, or conditions such as 'Motor and ?Motor > 999'. "
        "The program's own assertions are always checked.",
    )

    def add(flag: str, metavar: str, summary: str) -> None:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=summary)

    def add_response(flag: str, metavars: tuple[str, ...], summary: str) -> None:
        group.add_argument(
            flag, action=_AddResponse, dest="responses", default=[], nargs=len(metavars), metavar=metavars, help=summary
        )

    add("--never", "A", "A never holds")
    add("--always", "A", "A holds in every instant")
    add_response("--response", ("A", "B", "N"), "whenever A holds, B does within N instants, or within 'N Signal'")
    add_response("--eventually", ("A", "B"), "whenever A holds, B does then or later")
    add_response("--unless", ("C",), "C cancels the response before it")
    add("--observer", "M", "this module, run beside the program, never emits an output")
    add("--assume", "C", "consider only the runs in which C always holds, or the observer of that name emits nothing")
    add("--fair", "C", "for --eventually, consider only the runs in which C holds again and again")
    parser.add_argument("--no-checks", dest="checks", action="store_false", help="do not look for run-time errors")
    parser.add_argument("--dead-code", action="store_true", help="list dead code, and signals that are never emitted")
    parser.add_argument(
        "--export", metavar="F", help="instead of verifying, write the problem as F.aig, F.aag or F.btor2"
    )
    _add_counterexample(parser)
    _add_search(parser)


def execute(options: Namespace) -> int:
    request = Request(
        options.never,
        options.always,
        options.observer,
        options.assume,
        options.responses,
        options.checks,
        options.dead_code,
        options.fair,
    )
    _check_outputs(options, options.files)
    project = _project(options, options.files, options.main)
    if options.export:
        return _export(project, request, options)
    shown: list[Result] = []

    def show(result: Result) -> None:
        if not options.json and (result.kind != "error" or result.verdict is Verdict.REFUTED):
            print(result, flush=True)
            shown.append(result)

    return _deliver(verify(project, request, within(options.timeout, options.engine), show), options, shown)


def _export(project: Project, request: Request, options: Namespace) -> int:
    from esterel.formal.export import format_aiger, format_btor2

    suffix = os.path.splitext(options.export)[1]
    if suffix not in (".aig", ".aag", ".btor", ".btor2"):
        raise UsageError(f"--export takes a file that ends in .aig, .aag or .btor2, not {options.export}")
    product, bads = bad_states(project, request)
    content = format_btor2(product, bads) if "btor" in suffix else format_aiger(product, bads, binary=suffix == ".aig")
    write_files({options.export: content}, [*options.files, *options.host])
    for number, (name, _) in enumerate(bads):
        print(f"bad state {number}: {name}")
    return 0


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
    add(
        "--assume",
        action="append",
        default=[],
        metavar="C",
        help="only runs in which C always holds, or the observer of that name emits nothing",
    )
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
    add(
        "--value",
        action="append",
        default=[],
        metavar="TYPE=TEXT",
        help="a value for inputs of an abstract type; may be repeated",
    )
    add("--json", action="store_true", help="print the report as JSON")
    add("--engine", choices=ENGINES, help=SUPPRESS)


def _add_counterexample(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="F.esi", help="write the script of the first counterexample")
    parser.add_argument("--vcd", metavar="F", help="write its waveform")


def _project(options: Namespace, files: list[str], main: str | None) -> Project:
    values: dict[str, list[object]] = {}
    for name, equals, text in [given.partition("=") for given in options.value]:
        if not equals:
            raise UsageError(f"--value takes a type, `=` and the text of a value, not {name!r}")
        values.setdefault(name, []).append(text)
    sources = read_sources(files, options.path, options.set)
    return Project(sources, main, HostCode(files[0], options.host), options.integer_bits, values=values)


def _output_files(options: Namespace) -> list[str]:
    return [path for path in (None if options.output == "-" else options.output, options.vcd) if path is not None]


def _check_outputs(options: Namespace, sources: list[str]) -> None:
    """Before the search, which may be long."""
    paths = _output_files(options)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise UsageError("-o and --vcd name the same file")
    check_outputs(paths, [*sources, *options.host, *map(header_path, sources)])


def _deliver(report: Report, options: Namespace, shown: Sequence[Result] = ()) -> int:
    for warning in report.warnings:
        print(warning, file=sys.stderr)
    if text := json.dumps(report.as_json(), indent=2) if options.json else report.text(shown):
        print(text, flush=True)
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
