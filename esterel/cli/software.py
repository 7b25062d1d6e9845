"""What the commands do for the targets in C: the files of `compile`, and the figures of `stats -t c`."""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from esterel import pipeline
from esterel.cli.arguments import files_read, header_base
from esterel.files import check_outputs, write_files
from esterel.ir.kernel.terms import Program

if TYPE_CHECKING:
    from esterel.backends.c.unit import CProgram
    from esterel.passes.firmware.costs import CostModel
    from esterel.simulate.worst_reaction import WorstReaction

BOUND_WORK = 6_000_000  # steps that may be run to tell which paths the control states allow
SHOWN_INSTANTS = 12  # a longer script is only written to a file


def compile_c(
    program: Program, options: Namespace, base: str, reentrant: bool, latched_sensors: bool = False, prefix: str = ""
) -> CProgram:
    from esterel.passes.flow import LEVELS

    return pipeline.compile_c(
        program,
        "c-eq" if options.target == "c-eq" else "c",
        options.level,
        base=base,
        prefix=prefix,
        cpu="host" if options.target == "systemc" or latched_sensors else options.cpu,  # those only ever simulate
        checks=options.checks,
        reentrant=reentrant,
        latched_sensors=latched_sensors,
        unproved="monitor" if options.interpret else "refuse",
        verify_passes=options.verify_passes,
        strategy=LEVELS[options.level]._replace(automaton=options.automaton),
    )


def c_files(programs: list[Program], options: Namespace, v5: bool = False) -> dict[str, str]:
    """One C file for all the programs, and its header if there is to be one."""
    from esterel.backends.c.names import private_prefix
    from esterel.backends.c.unit import header_file, source_file

    stem = os.path.splitext(options.files[0] if options.output == "-" else options.output)[0]
    base, header = header_base(programs, stem, options.files), options.header or options.reentrant
    compiled = [
        compile_c(program, options, base, options.reentrant, prefix=private_prefix(programs, number))
        for number, program in enumerate(programs)
    ]
    contents = {options.output: source_file(compiled, header=header, v5=v5)}
    return contents | ({f"{stem}_interface.h": header_file(compiled)} if header else {})


def readable_files(program: Program, options: Namespace) -> dict[str, str]:
    """The header is that of any other C for the program."""
    stem = os.path.splitext(options.files[0] if options.output == "-" else options.output)[0]
    others = c_files([program], Namespace(**vars(options) | {"level": "0"})) if options.header else {}
    source = pipeline.compile_readable_c(
        program,
        base=header_base([program], stem, options.files),
        checks=options.checks,
        unproved="monitor" if options.interpret else "refuse",
        header=options.header,
        own_name=options.output if options.line_directives else None,
    )
    return others | {options.output: source}


def configure_statistics(parser: ArgumentParser) -> None:
    c = parser.add_argument_group("with -t c")
    c.add_argument("-o", "--output", metavar="SCRIPT", help="write the script that leads to the worst reaction")
    c.add_argument("--host", action="append", default=[], metavar="F.c", help="the user's C; may be repeated")
    c.add_argument("--script", action="append", default=[], metavar="F.esi", help="a scenario to start the search from")
    c.add_argument("--reentrant", action="store_true", help="as for compile")
    c.add_argument("--no-checks", dest="checks", action="store_false", help="as for compile")


def print_statistics(program: Program, options: Namespace) -> None:
    """Without --cpu the memory is given for the host and for an AVR, and the worst reaction is sought for the AVR."""
    from esterel.backends.c.footprint import footprint
    from esterel.ir.stimulus import format_script
    from esterel.passes.firmware.costs import most, reaction_bound
    from esterel.support.budget import Budget

    check_outputs(filter(None, [options.output]), [*files_read(options), *options.script])
    options.automaton = options.interpret = False
    compiled = compile_c(program, options, "", options.reentrant)
    bodies = {options.cpu: compiled} if options.cpu else {"host": compiled, "avr": compiled.for_small_chips or compiled}
    memory, bounds = {}, []
    for cpu, body in bodies.items():
        assert body.flow
        model = _cost_model(body, cpu)
        memory[cpu] = {**footprint(body.unit, model.cpu, model.call_depth)._asdict(), "table_bytes": model.table_bytes}
        bounds.append(reaction_bound(body.flow, model, Budget(BOUND_WORK)))
    calls = [bound.host_calls for bound in bounds]  # every shape makes the same calls, so the least bound holds
    bound = most(bounds)._replace(host_calls=min(*calls, _plain_host_calls(program, options)))
    worst, assumes_host = _worst_reaction(program, options, body, model)
    script = format_script(program, [worst.script]) if worst else ""
    report: dict[str, Any] = {
        "module": program.name,
        "level": options.level,
        "cpu": options.cpu,
        **next(iter(memory.values())),
        "memory": memory,
        "bound": {"steps": bound.steps, "host_calls": bound.host_calls},
        "worst": worst
        and {
            "cpu": cpu,
            "steps": worst.cost.steps,
            "host_calls": worst.cost.host_calls,
            "estimated_cycles": round(worst.cost.cycles),
            "instant": len(worst.script),
            "assumes_host": assumes_host,
            "script": script,
        },
    }
    if options.output:
        write_files({options.output: script}, files_read(options))
    print(json.dumps(report, indent=2) if options.json else _described(report, options.output))


def _cost_model(body: CProgram, cpu: str) -> CostModel:
    from esterel.passes.firmware.costs import CostModel
    from esterel.passes.firmware.cpus import CPUS

    assert body.routine
    return CostModel(body.routine, CPUS[cpu], not body.unit.reentrant, body.unit.initialisations())


def _plain_host_calls(program: Program, options: Namespace) -> int:
    """Tables hide which actions can run together, whereas the plain translation shows it."""
    from esterel.passes.firmware.costs import reaction_bound
    from esterel.passes.flow import PLAIN
    from esterel.support.budget import Budget

    plain = pipeline.compile_c(program, checks=options.checks, reentrant=options.reentrant, strategy=PLAIN)
    assert plain.flow
    return reaction_bound(plain.flow, _cost_model(plain, "host"), Budget(BOUND_WORK)).host_calls


def _worst_reaction(
    program: Program, options: Namespace, body: CProgram, model: CostModel
) -> tuple[WorstReaction | None, bool]:
    """And whether it rests on results that the real host may not give."""
    from esterel.ir.kernel.uses import Uses
    from esterel.simulate.host import Host
    from esterel.simulate.machine import choose_host
    from esterel.simulate.routine import RoutineSimulator
    from esterel.simulate.script import read_script
    from esterel.simulate.worst_reaction import ArbitraryHost, find_worst_reaction

    stand_in = ArbitraryHost(model.numbers)  # it also leaves the abstract values of a script as texts
    host: Host = choose_host(program, options.files[0], options.host, quiet=True) if options.host else stand_in
    host.prepare(program)
    simulator = RoutineSimulator(program, model, list(body.unit.frame.cells), body.unit.received, host)
    scenarios = [episode for path in options.script for episode in read_script(path, program, stand_in)]
    worst = find_worst_reaction(program, simulator, host, model, scenarios)
    return worst, not options.host and bool(Uses(program).host_objects or program.types)


def _calls(cost: dict[str, int]) -> str:
    return f"{cost['host_calls']} call{'s' * (cost['host_calls'] != 1)} of the host"


def _described(report: dict[str, Any], output: str | None) -> str:
    memory, bound, worst = report["memory"], report["bound"], report["worst"]
    lines = [f"{report['module']} at -O {report['level']}", "", f"{'bytes':<16}" + "".join(f"{c:>12}" for c in memory)]
    for label, key in (("state", "state_bytes"), ("tables", "table_bytes"), ("stack, at most", "stack_bytes")):
        lines.append(f"{label:<16}" + "".join(f"{figures[key]:>12}" for figures in memory.values()))
    lines += [f"the state also holds {count} of type {name}" for name, count in report["abstract_values"].items()]
    lines += ["", f"no reaction takes more than {bound['steps']} steps or {_calls(bound)}"]
    if not worst:
        return "\n".join([*lines, "no reaction was found that is free of run-time errors"])
    lines.append(
        f"the most expensive one found takes {worst['steps']} steps and {_calls(worst)}, "
        f"in instant {worst['instant']}: roughly {worst['estimated_cycles']} cycles on {worst['cpu']}"
    )
    if worst["assumes_host"]:
        lines.append("it assumes results of the host's functions: give --host to use the real ones")
    if output or worst["instant"] > SHOWN_INSTANTS:
        return "\n".join([*lines, f"{output} leads to it" if output else "-o FILE writes a script that leads to it"])
    return "\n".join([*lines, "this script leads to it:", "", worst["script"].rstrip()])
