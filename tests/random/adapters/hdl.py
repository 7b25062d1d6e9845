"""Verilog in Icarus and VHDL in GHDL, flat, with gated clocks, with every module kept, and as if it were large."""

from contextlib import nullcontext
from functools import partial

from esterel.diagnostics import ProgramError
from esterel.passes.rtl.ports import HardwareOptions
from esterel.support.record import replace
from tests.backends.hdl.circt import through_circt
from tests.backends.hdl.simulators import as_if_large, compile_design, simulate
from tests.random.adapters import Adapter, attempt
from tests.random.profiles import PROFILES
from tests.random.trials import ERROR, expected_traces

EXPRESSIBLE = tuple(
    name
    for name, profile in PROFILES.items()
    if not (profile.software or profile.host or profile.tasks or name.endswith("large"))
)


def run(target, variant, trials, level):
    designs = [attempt(_compile, target, variant, trial, level, number) for number, trial in enumerate(trials)]
    jobs = [(d, trial.runs) for d, trial in zip(designs, trials, strict=True) if not isinstance(d, ProgramError)]
    traces = iter(simulate(jobs) if jobs else ())
    return [design if isinstance(design, ProgramError) else next(traces) for design in designs]


def _compile(target, variant, trial, level, number):
    """The program's text chooses the other options, but one that meets an error needs the port to show it."""
    gating, hierarchy = variant == "-gated", variant == "-hierarchy"
    choice = len(trial.text)
    fails = any(trace[-1] == ERROR for trace in trial.expected or expected_traces(trial))
    enable = choice % 3 == 0 and not trial.program.clocks
    options = HardwareOptions(clock_enable=enable, error_port=fails or choice % 2 == 0, clock_gating=gating)
    options = options._replace(asynchronous_reset=choice % 5 < 2, reset_level=int(choice % 7 > 2), hierarchy=hierarchy)
    if target == "circt":
        return through_circt(replace(trial.program, name=f"Top{number}"), options, level)
    with as_if_large(choice) if variant == "-clusters" else nullcontext():
        return compile_design(replace(trial.program, name=f"Top{number}"), target, options, level)


ADAPTERS = {
    target + variant: Adapter(partial(run, target, variant), EXPRESSIBLE, tools=tools)
    for target, tools in (("verilog", ("iverilog", "vvp")), ("vhdl", ("ghdl",)))
    for variant in ("", "-gated", "-hierarchy")
}
ADAPTERS |= {
    "circt" + variant: Adapter(partial(run, "circt", variant), EXPRESSIBLE, ("0", "1"), ("iverilog", "vvp"))
    for variant in ("", "-hierarchy")
}
ADAPTERS["verilog-clusters"] = Adapter(
    partial(run, "verilog", "-clusters"), EXPRESSIBLE, ("1", "area", "speed"), ("iverilog", "vvp")
)
