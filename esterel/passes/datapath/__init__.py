"""The data path: a levelised circuit comes in, and a dataflow that is fit for hardware goes out.

`translate` makes the graph, which is all that the verifier needs. Each of the PASSES then rewrites it in place. It
leaves a graph that the checker accepts, and whose outputs are the same in every instant of every run that meets no
run-time error.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

from esterel.diagnostics import EsterelError
from esterel.ir.circuit.netlist import Circuit
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow
from esterel.passes.datapath import memories, registers, sharing
from esterel.passes.datapath.translate import build_dataflow

PASSES: dict[str, Callable[[Dataflow, TermBuilder], None]] = {
    "register-outputs": registers.register_outputs,
    "drop-holds": registers.drop_holds,
    "add-clock-enable": registers.add_clock_enable,
    "latch-errors": registers.latch_errors,
    "share-units": sharing.share_units,
    "split-arrays": memories.split_arrays,
    "spread-arrays": memories.spread_arrays,
}


def passes_for(clock_enable: bool = False, error_port: bool = False) -> list[str]:
    """The names of the passes that these options call for, in order."""
    wanted = {"add-clock-enable": clock_enable, "latch-errors": error_port}
    return [name for name in PASSES if wanted.get(name, True)]


def build_data_path(circuit: Circuit, passes: Collection[str], verify_passes: bool = False) -> Dataflow:
    """Only for an error port should the circuit have its checks: without `latch-errors`, nothing reads them."""
    builder = TermBuilder()
    flow = build_dataflow(circuit, builder, homes=sharing.shared_counters(circuit), tables=True)
    if verify_passes:
        _check(flow, "translate")
    for name in passes:
        PASSES[name](flow, builder)
        if verify_passes:
            _check(flow, name)
    return flow


def _check(flow: Dataflow, name: str) -> None:
    from esterel.ir.dataflow.checker import dataflow_violations

    for problem in dataflow_violations(flow):
        raise EsterelError(f"the pass {name} is at fault: after it, {problem}")
