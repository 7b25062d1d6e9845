"""The data path: a levelised circuit comes in, and a dataflow that is fit for hardware goes out.

`translate` makes the graph, which is all that the verifier needs. Each of the PASSES then rewrites it in place. It
leaves a graph that the checker accepts, and whose outputs are the same in every instant of every run that meets no
run-time error.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from esterel.ir.circuit.netlist import Circuit
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow
from esterel.ir.grc.actions import Cell
from esterel.passes.datapath import (
    adders,
    binding,
    control,
    counters,
    memories,
    multiplexers,
    registers,
    sharing,
    timing,
    words,
)
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.translate import build_dataflow
from esterel.support.budget import OutOfBudget

PASSES: dict[str, Callable[[PassContext], None]] = {
    "keep-assertions": registers.keep_assertions,
    "drop-checks": registers.drop_checks,
    "share-units": sharing.share_units,
    "drop-holds": registers.drop_holds,
    "register-decodes": timing.register_decodes,
    "preload-constants": multiplexers.preload_constants,
    "split-arrays": memories.split_arrays,
    "share-write-ports": memories.share_write_ports,
    "enable-bytes": memories.enable_bytes,
    "share-read-ports": memories.share_read_ports,
    "register-reads": memories.register_reads,
    "fix-flags": words.fix_flags,
    "narrow-registers": words.narrow_registers,
    "rewrite-words": words.rewrite_words,
    "follow-indices": counters.follow_indices,
    "recode-counters": counters.recode_counters,
    "bind-registers": binding.bind_registers,
    "share-adders": adders.share_adders,
    "simplify-selects": multiplexers.simplify_selects,
    "precompute": timing.precompute,
    "rule-out-collisions": memories.rule_out_collisions,
    "expand-comparisons": words.expand_comparisons,
    "share-control": control.share_control,
    "register-outputs": registers.register_outputs,
    "add-clock-enable": registers.add_clock_enable,
    "latch-errors": registers.latch_errors,
    "spread-arrays": memories.spread_arrays,
}
_PLAIN = ("share-units", "drop-holds", "split-arrays", "register-outputs", "spread-arrays")  # those of -O 0


def passes_for(level: str, clock_enable: bool = False, error_port: bool = False, assertions: bool = False) -> list[str]:
    """The names of the passes that these options call for, in order."""
    wanted = {"add-clock-enable": clock_enable, "latch-errors": error_port, "keep-assertions": assertions}
    wanted["drop-checks"] = assertions and not error_port
    return [name for name in PASSES if wanted.get(name, level != "0" or name in _PLAIN)]


def build_data_path(circuit: Circuit, level: str, passes: Collection[str], verify_passes: bool = False) -> Dataflow:
    """The circuit should have its checks only for an error port or for assertions."""

    def translated(homes: Mapping[Cell, Cell]) -> PassContext:
        builder = TermBuilder()
        return PassContext(build_dataflow(circuit, builder, homes=homes, hardware=True), builder, level, verify_passes)

    context = translated({})
    if (homes := sharing.shared_counters(circuit)) and (
        level == "0" or not context.space
    ):  # only the syntax tells what is live
        context = translated(homes)
        if level != "0":
            context.space = None  # it would fail again
    for name in passes:
        context.claims = []
        if verify_passes:
            from esterel.passes.datapath.proof import run_verified

            run_verified(name, PASSES[name], context)
        else:
            with suppress(OutOfBudget):
                PASSES[name](context)
    return context.flow
