"""Sequential optimisation: a levelised circuit comes in, and one with fewer registers and gates goes out.

The two have the same ports and steps. They react alike in every run that obeys the relations, whatever the data tests
give, and no wire comes to wait for a test that it did not wait for. The same input gives the same output.

    recipes, driver                  the passes of each level, and what runs them; `parts` cuts a big circuit first
    specification, proof, states     the given circuit and its care set; what SAT and BDDs show about them
    design, editor                   the circuit that is being changed, and the one way to prove a change to a gate
    resubstitution, search           passes on the logic, which guess with `decision_lists`
    encoding                         passes on the registers
    export                           back to a netlist
"""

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
    from esterel.passes.sequential.recipes import RECIPES

    return follow(RECIPES[level], circuit, verify_passes, on_pass)


def _is_cheap(circuit: Circuit) -> bool:
    size = statistics(circuit)
    return size.literals + REGISTER_WEIGHT * size.registers <= LARGEST_CHEAP
