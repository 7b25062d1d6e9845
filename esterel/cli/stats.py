"""`esterel stats`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from esterel.cli.arguments import add_cpu, add_level, add_program, load_program, load_to_run
from esterel.cli.software import configure_statistics, print_statistics
from esterel.diagnostics import UsageError
from esterel.ir.circuit.netlist import Circuit, Statistics, statistics
from esterel.passes.datapath import build_data_path, level_before_data, passes_for
from esterel.passes.datapath.report import DataPathReport, describe_data_path
from esterel.passes.externs import OPEN
from esterel.passes.sequential import optimise
from esterel.passes.sequential.states import StateCount, count_states
from esterel.pipeline import build_circuit

Rows = list[tuple[str, Statistics]]


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    add_level(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--verify-passes", action="store_true", help="prove each pass right")
    parser.add_argument("-t", "--target", choices=["c"], help="give the memory and the worst reaction of the C instead")
    add_cpu(parser)
    configure_statistics(parser)


def execute(options: Namespace) -> int:
    if options.target == "c":
        print_statistics(load_to_run(options), options)
        return 0
    if options.cpu or options.output or options.host or options.script or options.reentrant or not options.checks:
        raise UsageError("--cpu, -o, --host, --script, --reentrant and --no-checks need -t c")
    plain = build_circuit(load_program(options, externs=OPEN), "0", checks=False)
    rows: Rows = [("translation", statistics(plain))]

    def record(name: str, circuit: Circuit) -> None:
        rows.append((name, statistics(circuit)))

    result = optimise(plain, options.level, options.verify_passes, record)
    before = count_states(plain)
    after = before if result is plain else count_states(result)
    first = level_before_data(plain, options.level)
    control = result if first == options.level else optimise(plain, first, options.verify_passes)
    data = describe_data_path(build_data_path(control, options.level, passes_for(options.level), options.verify_passes))
    print((_as_json if options.json else _as_table)(plain.program.name, rows, before, after, data, options))
    return 0


def _as_json(
    module: str, rows: Rows, before: StateCount, after: StateCount, data: DataPathReport, options: Namespace
) -> str:
    report = {
        "module": module,
        "level": options.level,
        **rows[-1][1]._asdict(),
        "reachable_states": after.states if after.is_complete else None,
        "reachable_states_at_least": after.states,
        "translated_states": before.states if before.is_complete else None,
        "verified": options.verify_passes,
        "passes": [{"name": name, **figures._asdict()} for name, figures in rows],
        **{title: [item._asdict() for item in items] for title, items in data._asdict().items()},
    }
    return json.dumps(report, indent=2)


def _as_table(
    module: str, rows: Rows, before: StateCount, after: StateCount, data: DataPathReport, options: Namespace
) -> str:
    lines = [f"{module} at -O {options.level}", ""]
    for name, figures in [("after", Statistics._fields), *rows]:
        lines.append(f"{name:<22}" + "".join(f"{figure:>11}" for figure in figures))
    lines += ["", f"reachable states: {_described(after)}"]
    if before != after:
        lines.append(f"reachable states as translated: {_described(before)}")
    if options.verify_passes and len(rows) > 1:
        lines.append("every pass is proved equivalent to the translation")
    return "\n".join([*lines, *data.lines()])


def _described(count: StateCount) -> str:
    return str(count.states) if count.is_complete else f"not known within the budget (at least {count.states})"
