"""LLVM IR: the engine that llvmlite compiles, and the files of `compile -t llvm` behind both interfaces of the C."""

import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from esterel import pipeline
from esterel.backends.c import interfaces
from esterel.backends.c.host import value_type
from esterel.passes import flow
from esterel.passes.flow.wide import assembly
from esterel.simulate.machine import create_engine
from tests.backends.c.support import CC, STRICT
from tests.random import host
from tests.random.adapters import Adapter, classic, one_by_one, shapes
from tests.random.trials import replay
from tests.support import call

# All but those with the abstract type, which needs a host in C.
FOR_THE_ENGINE = (
    *("plain-host", "structures-inside", "v7", "reals", "tasks", "structures", "data-cyclic", "pure", "data"),
    *("pure-cyclic", "v7-cyclic", "data-16", "tiny-data", "tiny-v7", "v7-16", "bare-data", "v7-plain-host"),
    *("structures-16", "data-large"),
)
EVERY_KIND = ("structures-software", "software", "v7-software", *FOR_THE_ENGINE, "software-cyclic")
BY_LISTS_AND_MASKS = """static Main_events events; static int turn; int alive;
if (turn++ % 3) {
  for (unsigned n = events.input_count = 0; n < sizeof events.inputs / sizeof *events.inputs; n++)
    if (in.present[n / 32] >> n % 32 & 1) events.inputs[events.input_count++] = n;
  Main_clearInputs(&in), alive = Main_reactToList(&state, &in, &out, &events);
  for (unsigned n = 0; n < sizeof out.present / sizeof *out.present; n++) out.present[n] = 0;
  for (unsigned *n = events.outputs; events.output_count--; n++) out.present[*n / 32] ^= 1u << *n % 32;
} else alive = Main_react(&state, &in, &out);"""


def engine_traces(trial, level):
    given = host.RandomHost()
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, XDG_CACHE_HOME=cache):
        return replay(create_engine("llvm", trial.program, level, given), given, trial)


def shaped_traces(traces_of, name, trial, level):
    with shapes.small_thresholds(name), patch.dict(flow.LEVELS, {level: shapes.SHAPES[name]}):
        return traces_of(trial, level)


def wide_traces(reentrant, trial, level):
    with patch.object(assembly, "FEW_INPUTS", 0), patch.object(interfaces, "FEW_SIGNALS", 0):
        name = ("waking", "loops", "wide-split")[len(trial.text) % 3]
        return shaped_traces(partial(linked_traces, reentrant), name, trial, level)


def _classic_callbacks(program):
    """The driver has them as macros."""
    for signal in program.outputs:
        name = f"Main_O_{classic._c_name(signal)}"
        parameter, argument = (f"{value_type(signal.type)} v", "v") if signal.type else ("void", "")
        yield f"void ({name})({parameter}) {{ {name}({argument}); }}"


def _as_classic(program, has_lists):
    """The classic interface, as far as the driver uses it, made of the re-entrant one."""
    yield "static Main_state state; static Main_inputs in; static Main_outputs out;"
    yield "#define Main_reset() Main_reset(&state)\n#define Main_getError() Main_getError(&state)"
    for signal in program.inputs:
        name = classic._c_name(signal)
        yield f"#define Main_I_{name}(...) Main_set_{name}(&in{', __VA_ARGS__' * bool(signal.type)})"
    for launch in program.launches:
        name, task = launch.signal.name, launch.task
        passed = [f"&state.{name}_reference{n}" for n in range(len(task.references))]
        passed += [f"state.{name}_argument{n}" for n in range(len(task.parameters))]
        yield f"#define Main_exec_status_{name} state.{name}_status"
        yield f"static void start_{name}(void (*task)()) {{ task({', '.join([*passed, '&state'])}); }}"
    yield from (f"{value_type(sensor.type)} Main_S_{sensor.name}(void);" for sensor in program.sensors)
    yield "static int Main(void) {"
    yield from (f"Main_set_{sensor.name}(&in, Main_S_{sensor.name}());" for sensor in program.sensors)
    yield BY_LISTS_AND_MASKS if has_lists else "int alive = Main_react(&state, &in, &out);"
    yield "Main_clearInputs(&in);"
    for signal in program.outputs:
        name = classic._c_name(signal)
        yield f"if (Main_has_{name}(&out)) Main_O_{name}({f'Main_get_{name}(&out)' * bool(signal.type)});"
    yield from (f"state.{each.signal.name}_status.pStart = start_{each.signal.name};" for each in program.launches)
    yield "return alive; }"


def linked_traces(reentrant, trial, level):
    program = trial.program
    options = {"base": "random", "reentrant": reentrant}
    module = pipeline.compile_llvm(program, level, with_bridge=len(trial.text) % 4 == 0, **options)
    header = module.header(pipeline.compile_c(program, level="0", **options))
    surroundings = "\n".join(
        [header, *(_as_classic(program, "reactToList" in header) if reentrant else _classic_callbacks(program))]
    )
    driver = classic._driver(trial, surroundings).replace('#include "random.c"', surroundings)
    files = {"random.ll": module.source, "driver.c": driver, "bridge.c": module.bridge, "random.h": classic.HEADER}
    with tempfile.TemporaryDirectory() as work:
        for name, text in files.items():
            Path(work, name).write_text(text)
        call("clang", "-w", f"-O{len(module.source) % 3}", "-c", "random.ll", cwd=work)
        if module.bridge:
            call(*CC, *STRICT, "-c", "bridge.c", cwd=work)
        call("clang", "-w", "driver.c", "random.o", *["bridge.o"] * bool(module.bridge), host.object_file(), cwd=work)
        runs = call(Path(work, "a.out")).split("\n\n")[:-1]
    return [[classic._step(program, line) for line in run.splitlines()] for run in runs]


def _linked(traces_of, reentrant, **options):
    return Adapter(one_by_one(partial(traces_of, reentrant)), EVERY_KIND, tools=("clang",), **options)


ADAPTERS = {
    "llvm": Adapter(one_by_one(engine_traces), FOR_THE_ENGINE, quick=4),
    **{
        f"llvm-{name}": Adapter(one_by_one(partial(shaped_traces, engine_traces, name)), FOR_THE_ENGINE, levels=("1",))
        for name in ("everything", "split", "waking", "loops", "vectors", "wide-split")
    },
    "llvm-classic": _linked(linked_traces, False, quick=2),
    "llvm-classic-wide": _linked(wide_traces, False, levels=("1",), quick=2),
    "llvm-reentrant": _linked(linked_traces, True, quick=1),
    "llvm-reentrant-wide": _linked(wide_traces, True, levels=("1",), quick=2),
}
