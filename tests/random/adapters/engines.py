"""The engines of `esterel run`."""

import os
import tempfile
from functools import cache, partial
from unittest.mock import patch

from esterel.ir.circuit.checker import check_circuit
from esterel.passes.sequential import driver, parts
from esterel.pipeline import build_circuit
from esterel.simulate.circuit_engine import CircuitSimulator
from esterel.simulate.machine import create_engine
from esterel.simulate.native.c_host import CHost
from tests.random.adapters import Adapter, one_by_one
from tests.random.host import RandomHost, object_file
from tests.random.trials import replay

# Every kind of program in the first few, which are those of the quick slices; small ones more often than large.
MIXTURE = (
    *("software", "v7", "data-cyclic", "pure", "data", "v7-software", "pure-cyclic", "tasks", "v7-cyclic", "reals"),
    *("tiny", "tiny-data", "tiny-v7", "tiny-cyclic", "data", "pure", "v7", "v5", "data", "software-large"),
    *("data-16", "v7-16", "software-cyclic", "bare", "bare-data"),
    *("structures", "structures-software", "structures-16"),
)
BARE = "bare", "bare", "bare", "bare-data", "bare-cyclic"


def circuit_traces(trial, level):
    host = RandomHost()
    return replay(create_engine("circuit", trial.program, level, host), host, trial)


def verified_traces(trial, level):
    """The optimiser checks its invariants, and proves its result, after each pass."""
    host, options = RandomHost(), {"software": True, "latched_sensors": True, "unproved": "monitor"}
    circuit = build_circuit(trial.program, level, verify_passes=True, **options)
    check_circuit(circuit)
    return replay(CircuitSimulator(circuit, host), host, trial)


def traces_in_parts(trial, level):
    """Every circuit is cut at its parallels, as only a large one would be."""
    with (
        patch.multiple(driver, ALWAYS_WHOLE=0, _has_few_states=lambda _: False),
        patch.multiple(parts, LARGEST_THREAD=0, SMALLEST_PART=5),
    ):
        return verified_traces(trial, level)


@cache
def _cache_folder():
    """One for the process, so that the host's worker is built once."""
    return tempfile.TemporaryDirectory()


def native_traces(engine, trial, level):
    """The C compiler does not optimise, to save time, and the user's cache is spared."""
    files, header = [str(object_file())], str(object_file().with_name("random.h"))
    host = CHost(trial.program, files, header) if trial.program.needs_host else RandomHost()
    with patch.dict(os.environ, CFLAGS="-O0", XDG_CACHE_HOME=_cache_folder().name):
        return replay(create_engine(engine, trial.program, level, host), host, trial)


ADAPTERS = {
    "circuit": Adapter(one_by_one(circuit_traces), MIXTURE, quick=5),
    "circuit-verified": Adapter(one_by_one(verified_traces), BARE),
    "circuit-in-parts": Adapter(
        one_by_one(traces_in_parts), ("tiny-v7", "bare", "tiny-data", "pure"), ("area", "speed")
    ),
    "c": Adapter(one_by_one(partial(native_traces, "c")), MIXTURE, tools=("cc",), quick=5),
    "c-eq": Adapter(one_by_one(partial(native_traces, "c-eq")), MIXTURE, tools=("cc",)),
}
