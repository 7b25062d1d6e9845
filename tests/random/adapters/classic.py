"""The file that `esterel compile` writes, through the classic C interface.

It must also compile without a warning, as C and as C++, and have no undefined behaviour that the sanitizer sees.
"""

import ast
import tempfile
from functools import partial
from pathlib import Path

from pytest import MonkeyPatch

from esterel.backends.c.aggregates import initialiser
from esterel.backends.c.host import value_type, words_of
from esterel.ir.types import Kind, bits
from esterel.ir.values import leaves, to_bits
from esterel.passes import firmware
from esterel.passes.firmware import tables
from esterel.passes.firmware.costs import CostModel, reaction_bound
from esterel.passes.firmware.cpus import CPUS
from esterel.passes.flow import PLAIN
from esterel.passes.flow.wide import assembly
from esterel.pipeline import compile_c
from esterel.simulate.engine import ReactionError
from esterel.simulate.routine import RoutineSimulator, RoutineState
from esterel.support.budget import Budget
from tests.backends.c.support import CC, COMPILERS, STRICT
from tests.random import host
from tests.random.adapters import Adapter, one_by_one
from tests.random.adapters.engines import MIXTURE
from tests.random.trials import ERROR, Step
from tests.support import call

OTHER_COMPILERS = [COMPILERS[name] for name in ("gcc", "clang", "g++")]
HEADER = host.HEADER + "char *_Token_to_text(Token);\n"
SANITIZER = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]

# The driver prints Python literals: a line for each instant, and an empty one after each run.
SUPPORT = r"""
#include <stdio.h>
static void show_text(const char *text) {
    putchar('"');
    for (; *text; text++) printf("\\x%02x", *text & 255);
    putchar('"');
}
static int *fetched;
static void start_Sleep(void *status) { printf("()"); }
static void start_Move(int distance, void *status) { printf("(%d,)", distance); }
static void start_Fetch(int *to, int a, int b, void *status) { fetched = to; printf("(%d, %d)", a, b); }
"""


def traces_of(target, trial, level, opening="", **options):
    return traces_of_source(trial, opening + compile_c(trial.program, target, level, base="random", **options).source)


def traces_of_source(trial, source):
    with tempfile.TemporaryDirectory() as work:
        for name, text in (("random.c", source), ("random.h", HEADER), ("driver.c", _driver(trial, source))):
            Path(work, name).write_text(text)
        for compiler in (CC, OTHER_COMPILERS[len(source) % 3]):
            call(*compiler, *STRICT, "-fsyntax-only", "random.c", cwd=work)
        call(*CC, "-w", *SANITIZER, "driver.c", host.object_file(), cwd=work)
        printed = call(Path(work, "a.out"))
    return [[_step(trial.program, line) for line in run.splitlines()] for run in printed.split("\n\n")[:-1]]


def _step(program, line):
    outputs, alive, failed, started, suspended, killed = ast.literal_eval(line)
    types = {signal.name: signal.type for signal in program.outputs}
    outputs = {name: _read(types[name], value) if types[name] else value for name, value in outputs.items()}
    return ERROR if failed else Step(outputs, bool(alive), sorted(started), sorted(suspended), sorted(killed), started)


def _read(type_, printed):
    if type_.fields:
        pairs = zip(leaves(type_), printed, strict=True)
        return sum(to_bits(leaf.type, _read(leaf.type, value)) << leaf.offset for leaf, value in pairs)
    if type_.is_aggregate:
        return sum(word << 64 * number for number, word in enumerate(printed))
    return float(printed) if type_.is_real else printed


def _driver(trial, source):
    """The host's callbacks are macros, which spares naming the C types."""
    program = trial.program
    lines = [SUPPORT]
    for signal in program.outputs:
        shown = f"""printf("'{signal.name}': "), {_printed(signal.type)}, printf(", ")"""
        lines.append(f"#define Main_O_{_c_name(signal)}({'v' if signal.type else ''}) ({shown})")
    lines.append('#include "random.c"')
    sensors = [sensor for sensor in program.sensors if f"Main_S_{sensor.name}(" in source]
    for sensor in sensors:
        type_ = f"__typeof__(Main_S_{sensor.name}())"
        lines.append(f"static {type_} sensor_{sensor.name};")
        lines.append(f"{type_} Main_S_{sensor.name}(void) {{ return sensor_{sensor.name}; }}")
    lines += [f"static int *results_{launch.signal.name};" for launch in program.launches]
    lines += ["static void react(void) {", *_reaction(program), "}", "int main(void) {"]
    for run in trial.runs:
        lines += ["Main_reset();", *[_inputs(program, sensors, instant) + " react();" for instant in run], 'puts("");']
    return "\n".join([*lines, "return 0; }\n"])


def _reaction(program):
    yield 'int alive; printf("{"); alive = Main(); printf("}, %d, %d, {", alive, Main_getError());'
    for launch in program.launches:
        name = launch.signal.name
        start = f"Main_exec_status_{name}.pStart(start_{launch.task.name}); results_{name} = fetched;"
        yield f"""if (Main_exec_status_{name}.start) {{ printf("'{name}': "); {start} printf(", "); }}"""
    for opening, flag in (("}, [", "suspended"), ("], [", "kill")):
        yield f'printf("{opening}");'
        for launch in program.launches:
            yield f"""if (Main_exec_status_{launch.signal.name}.{flag}) printf("'{launch.signal.name}', ");"""
    yield 'puts("]");'


def _inputs(program, sensors, instant):
    calls = [
        f"if (results_{name}) *results_{name} = {values[0]};" for name, values in instant.results.items() if values
    ]
    calls += [f"sensor_{s.name} = {_literal(s.type, instant.inputs[s.name])};" for s in sensors]
    for signal in program.inputs:
        if signal.name in instant.inputs:
            calls.append(f"Main_I_{_c_name(signal)}({_literal(signal.type, instant.inputs[signal.name])});")
    return " ".join(calls)


def _c_name(signal):
    return signal.name.replace("[", "_").replace("]", "").replace(".", "_")


def _literal(type_, value):
    if type_ is None:
        return ""
    if type_.kind is Kind.STRING:
        return f'"{value}"'
    if type_.kind is Kind.ABSTRACT:
        return f"(Token){{{value}, 0}}"
    if type_.is_aggregate:
        return f"({value_type(type_)}){initialiser(type_, value)}"
    return repr(value) if type_.is_real else f"{int(value)}ull"


def _printed(type_, v="v"):
    if type_ is None:
        return 'printf("True")'
    if type_.kind in (Kind.STRING, Kind.ABSTRACT):
        return "show_text(v)" if type_.kind is Kind.STRING else "show_text(_Token_to_text(v))"
    if type_.is_aggregate:
        parts = [(leaf.type, leaf.path) for leaf in leaves(type_)]
        parts = parts if type_.fields else [(bits(64), f".word[{n}]") for n in range(words_of(type_))]
        shown = "".join(f'{_printed(part, f"({v}){path}")}, printf(","), ' for part, path in parts)
        return f'printf("("), {shown}printf(")")'
    if type_.is_real:
        return f"""printf("'%.17g'", (double)({v}))"""
    return f'printf("%lld", (long long)({v}))' if type_.signed else f'printf("%llu", (unsigned long long)({v}))'


def _either_body(trial, level):
    """The default C, with a second body however little that saves, and all its tables compressed."""
    with MonkeyPatch.context() as patch:
        patch.setattr(firmware, "is_much_smaller", lambda *_: True)
        for name, value in (("FREE_BYTES", 0), ("BYTES_PER_NODE", 0), ("WORTHWHILE", 10)):
            patch.setattr(tables, name, value)
        return traces_of("c", trial, level, f"#define ESTEREL_SMALL_CHIP {len(trial.text) % 2}\n", cpu=None)


def counted_traces(trial, level, strategy=None):
    """The routine, as `stats -t c` runs it. No reaction may exceed its bound."""
    cpu, given = ("host", "avr")[len(trial.text) % 2 and not strategy], host.RandomHost()
    compiled = compile_c(trial.program, level=level, cpu=cpu, strategy=strategy)
    model = CostModel(compiled.routine, CPUS[cpu], True, compiled.unit.initialisations())
    bound = reaction_bound(compiled.flow, model, Budget(100_000))
    simulator = RoutineSimulator(trial.program, model, list(compiled.unit.frame.cells), compiled.unit.received, given)
    abstract = {s.name: s.type for s in trial.program.interface if s.type and s.type.kind is Kind.ABSTRACT}

    def converted(values, convert):
        return {name: convert(abstract[name], value) if name in abstract else value for name, value in values.items()}

    traces = []
    for run in trial.runs:
        traces.append(trace := [])
        state = RoutineState({}, {})
        try:
            for instant in run:
                state, cost, _, outputs = simulator.react(
                    state, instant._replace(inputs=converted(instant.inputs, given.admit))
                )
                assert cost.steps <= bound.steps and cost.host_calls <= bound.host_calls, (cost, bound)
                trace.append(Step(converted(outputs, given.present)))
        except ReactionError:
            trace.append(ERROR)
    return traces


def _counted_wide(trial, level):
    forms = [{}, {"loops": True}, {"vectors": True}][len(trial.text) % 3]
    with MonkeyPatch.context() as patch:
        patch.setattr(assembly, "FEW_INPUTS", len(trial.text) % 2 * 64)
        return counted_traces(trial, level, PLAIN._replace(waking=True, **forms))


TOOLS = ("gcc", "clang", "g++")
ADAPTERS = {
    "c-classic": Adapter(one_by_one(partial(traces_of, "c")), MIXTURE, tools=TOOLS, quick=2),
    "c-eq-classic": Adapter(one_by_one(partial(traces_of, "c-eq")), MIXTURE, tools=TOOLS, quick=2),
    "c-avr": Adapter(one_by_one(partial(traces_of, "c", cpu="avr", verify_passes=True)), MIXTURE, tools=TOOLS, quick=2),
    "c-cortex-m0": Adapter(one_by_one(partial(traces_of, "c", cpu="cortex-m0")), MIXTURE, tools=TOOLS, quick=1),
    "c-either-body": Adapter(one_by_one(_either_body), MIXTURE, ("1",), TOOLS, quick=6),
    "c-counted-wide": Adapter(one_by_one(_counted_wide), MIXTURE, ("1",), quick=8),
    "c-counted": Adapter(one_by_one(counted_traces), MIXTURE, quick=6),
}
