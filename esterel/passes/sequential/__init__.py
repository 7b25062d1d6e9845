"""Sequential optimisation of levelised circuits. `passes.py` lists what each level does."""

from __future__ import annotations

from collections.abc import Callable

from esterel.ir.circuit.netlist import Circuit, statistics

LARGEST_CHEAP = 4000  # literals; above this, just setting to work would take longer than -O 1 may
REGISTER_WEIGHT = 4  # in literals, for the proofs about states


def optimise(
    circuit: Circuit, level: str, verify_passes: bool = False, on_pass: Callable[[str, Circuit], None] | None = None
) -> Circuit:
    """The same behaviour under the relations, whatever the data tests give. `on_pass` sees each pass's result."""
    if level == "0" or level == "1" and not _is_cheap(circuit):
        return circuit
    from esterel.passes.sequential.driver import follow
    from esterel.passes.sequential.passes import RECIPES

    return follow(RECIPES[level], circuit, verify_passes, on_pass)


def _is_cheap(circuit: Circuit) -> bool:
    size = statistics(circuit)
    return size.literals + REGISTER_WEIGHT * size.registers <= LARGEST_CHEAP
