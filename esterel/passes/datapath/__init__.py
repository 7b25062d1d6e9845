"""The data path: a levelised circuit comes in, and a dataflow that is fit for hardware goes out.

`translate` makes the graph, which is all that the verifier needs. Each of the PASSES then rewrites it in place. It
leaves a graph that the checker accepts, and whose outputs are the same in every instant of every run that meets no
run-time error.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from esterel.ir.circuit.netlist import Circuit, statistics
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.terms import Dataflow
from esterel.ir.grc.actions import Cell
from esterel.ir.types import BOOLEAN
from esterel.passes.datapath import (
    adders,
    binding,
    control,
    counters,
    lookahead,
    memories,
    memory_ports,
    multiplexers,
    packing,
    pins,
    polarity,
    registers,
    sharing,
    timing,
    words,
)
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.search import run_passes
from esterel.passes.datapath.translate import build_dataflow

PASSES: dict[str, Callable[[PassContext], None]] = {
    "keep-assertions": registers.keep_assertions,
    "drop-checks": registers.drop_checks,
    "share-units": sharing.share_units,
    "drop-holds": registers.drop_holds,
    "register-decodes": timing.register_decodes,
    "preload-constants": multiplexers.preload_constants,
    "split-arrays": memories.split_arrays,
    "share-write-ports": memory_ports.share_write_ports,
    "enable-bytes": memory_ports.enable_bytes,
    "share-read-ports": memory_ports.share_read_ports,
    "register-reads": memory_ports.register_reads,
    "park-reads": memory_ports.park_reads,
    "fix-flags": words.fix_flags,
    "narrow-registers": words.narrow_registers,
    "rewrite-words": words.rewrite_words,
    "follow-indices": counters.follow_indices,
    "recode-counters": counters.recode_counters,
    "bind-registers": binding.bind_registers,
    "simplify-selects": multiplexers.simplify_selects,
    "precompute": timing.precompute,
    "share-adders": adders.share_adders,
    "rule-out-collisions": memory_ports.rule_out_collisions,
    "rule-out-zeros": words.rule_out_zeros,
    "precompute-operands": timing.precompute_operands,
    "chain-multiplexers": packing.chain_multiplexers,
    "expand-comparisons": words.expand_comparisons,
    "invert-operands": polarity.invert_operands,
    "register-outputs": registers.register_outputs,
    "recode-control": control.recode_control,
    "infer-enables": pins.infer_enables,
    "register-selects": lookahead.register_selects,
    "fold-loads": packing.fold_loads,
    "avoid-pins": pins.avoid_pins,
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


def level_before_data(circuit: Circuit, level: str) -> str:
    """That of the circuit optimiser. Where `recode-control` will choose the encoding, it stays one-hot till then."""
    has_words = any(cell.type != BOOLEAN for cell in circuit.cells)
    is_recoded = has_words and not circuit.frozen and statistics(circuit).literals <= control.MOST_LITERALS
    return "1" if is_recoded and level != "0" else level


def build_data_path(circuit: Circuit, level: str, passes: Collection[str], verify_passes: bool = False) -> Dataflow:
    """The circuit should have its checks only for an error port or for assertions."""

    def translated(homes: Mapping[Cell, Cell]) -> PassContext:
        builder = TermBuilder()
        return PassContext(build_dataflow(circuit, builder, homes=homes, hardware=True), builder, level, verify_passes)

    context = translated({})
    if (homes := sharing.shared_counters(circuit)) and (level == "0" or not context.exact_space):
        context = translated(homes)  # the syntax tells best which counters are live together
        if level != "0":
            context.exact_space = None  # it would fail again
    return run_passes(context, {name: PASSES[name] for name in passes}).flow
