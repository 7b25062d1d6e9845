"""LLVM IR: the engine that llvmlite compiles, and the file of `compile -t llvm` behind the classic C interface."""

import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from esterel import pipeline
from esterel.backends.c.host import value_type
from esterel.passes import flow
from esterel.simulate.machine import create_engine
from tests.random import host
from tests.random.adapters import Adapter, classic, one_by_one, shapes
from tests.random.trials import replay
from tests.support import call

# All but those with the abstract type.
EXPRESSIBLE = (
    *("plain-host", "v7", "reals", "tasks", "data-cyclic", "pure", "data", "pure-cyclic", "v7-cyclic", "data-16"),
    *("tiny-data", "tiny-v7", "v7-16", "bare-data", "v7-plain-host", "data-large", "structures-inside"),
)


def engine_traces(trial, level):
    given = host.RandomHost()
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, XDG_CACHE_HOME=cache):
        return replay(create_engine("llvm", trial.program, level, given), given, trial)


def shaped_traces(name, trial, level):
    with shapes.small_thresholds(name), patch.dict(flow.LEVELS, {level: shapes.SHAPES[name]}):
        return engine_traces(trial, level)


def classic_traces(trial, level):
    """The driver of the C takes its prototypes from the C's header."""
    program = trial.program
    module = pipeline.compile_llvm(program, level)
    header = pipeline.compile_c(program, level="0").header
    callbacks = []
    for signal in program.outputs:  # the driver has them as macros
        name = f"Main_O_{classic._c_name(signal)}"
        parameter, argument = (f"{value_type(signal.type)} v", "v") if signal.type else ("void", "")
        callbacks.append(f"void ({name})({parameter}) {{ {name}({argument}); }}")
    driver = classic._driver(trial, module).replace('#include "random.c"', "\n".join([header, *callbacks]))
    with tempfile.TemporaryDirectory() as work:
        Path(work, "random.ll").write_text(module)
        Path(work, "driver.c").write_text(driver)
        call("clang", "-w", f"-O{len(module) % 3}", "-c", "random.ll", cwd=work)
        call("clang", "-w", "driver.c", "random.o", host.object_file(), cwd=work)
        runs = call(Path(work, "a.out")).split("\n\n")[:-1]
    return [[classic._step(program, line) for line in run.splitlines()] for run in runs]


ADAPTERS = {
    "llvm": Adapter(one_by_one(engine_traces), EXPRESSIBLE, quick=4),
    **{
        f"llvm-{name}": Adapter(one_by_one(partial(shaped_traces, name)), EXPRESSIBLE, levels=("1",), quick=3)
        for name in ("everything", "split", "waking", "loops", "vectors", "wide-split")
    },
    "llvm-classic": Adapter(one_by_one(classic_traces), EXPRESSIBLE, tools=("clang",), quick=2),
}
