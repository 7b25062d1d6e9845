"""Counts the reachable control states."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import Circuit
from esterel.logic.bdd import OutOfBudget, create_manager
from esterel.support.progress import Progress

BUDGET = 20_000_000
MOST_REGISTERS = 10_000  # also keeps the count short enough to print


class Census(NamedTuple):
    """There are more `states` unless the count `is_complete`."""

    states: int
    is_complete: bool


def count_states(circuit: Circuit, budget: int = BUDGET) -> Census:
    """Inputs obey the relations, and each data test can go either way."""
    census = Census(1, False)
    registers = list(circuit.registers())
    if len(registers) > MOST_REGISTERS:
        return census
    with Progress("counting states") as progress, suppress(OutOfBudget):
        model = Model(circuit, create_manager(budget))
        search = model.reachability(registers, model.permitted())
        while not census.is_complete:
            advanced = search.advance()
            if not advanced or len(search.rings).bit_count() == 1:
                census = Census(model.manager.count(search.reached, len(registers)), not advanced)
            progress.show(f"{census.states} or more, {len(search.rings)} instants deep")
    return census
