"""The native engines, given each run as one batch."""

import os
import tempfile
from functools import partial
from unittest.mock import patch

from esterel.ir.kernel.data import Role
from esterel.ir.values import exported
from esterel.simulate.engine import ReactionError
from esterel.simulate.host import convert
from esterel.simulate.machine import Machine
from tests.random.adapters import Adapter, one_by_one
from tests.random.trials import ERROR, Step


def _words(bits, count):
    mask = sum(1 << bit for bit in bits)
    return [mask >> 32 * word & 0xFFFFFFFF for word in range(count)]


def _trace(machine, run):
    layout = machine.engine.layout
    present, values = [], {signal.name: [] for signal in layout.input_bits if signal.type}
    for inputs, _ in run:
        bits = [bit for s, bit in layout.input_bits.items() if s.name in inputs and s.role is not Role.SENSOR]
        present += _words(bits, layout.input_words)
        for signal in layout.input_bits:
            if signal.type:
                values[signal.name].append(exported(signal.type, inputs.get(signal.name, 0)))
    machine.reset()
    try:
        batch, end = machine.batch(present, values), []
    except ReactionError as error:
        batch, end = error.completed, [ERROR]

    def outputs(instant):
        for signal, bit in layout.output_bits.items():
            if batch.present[instant * layout.output_words + bit // 32] >> bit % 32 & 1:
                yield signal.name, convert(signal.type, batch.values[signal.name][instant]) if signal.type else True

    return [Step(dict(outputs(instant))) for instant in range(batch.instants)] + end


def batch_traces(engine, trial, level):
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, CFLAGS="-O0", XDG_CACHE_HOME=cache):
        machine = Machine(trial.program, engine, level)
    return [_trace(machine, run) for run in trial.runs]


PROFILES = "structures", "v7", "structures-16", "data", "pure"
ADAPTERS = {
    "c-batch": Adapter(one_by_one(partial(batch_traces, "c")), PROFILES, ("1",), ("cc",), quick=2),
    "llvm-batch": Adapter(one_by_one(partial(batch_traces, "llvm")), PROFILES, ("1",)),
}
