"""Proves that actions of parallel branches never run in the same instant, by the relations and the reachable states."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from esterel.formal.reachability import Reachability
from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import Circuit, Wire
from esterel.ir.grc.actions import Action
from esterel.logic.bdd import Function, Manager, OutOfBudget, create_manager

BUDGET = 1_000_000  # for the reachable states, and as much for the questions


class Exclusion:
    """Does no work before the first question."""

    def __init__(self, circuit: Circuit, actions: set[Action]) -> None:
        self._circuit = circuit
        self._triggers: dict[Action, list[Wire]] = defaultdict(list)
        for step in circuit.steps().values():
            if step.action in actions:
                self._triggers[step.action].append(step.trigger)

    def holds(self, first: Iterable[Action], second: Iterable[Action]) -> bool:
        manager, runs = self._instants
        with suppress(OutOfBudget):
            if runs and manager.remaining > 0:
                return not manager.meet(*[manager.any_of([runs[a] for a in side]) for side in (first, second)])
        return False

    @cached_property
    def _instants(self) -> tuple[Manager, dict[Action, Function]]:
        """Those in which each action may run. There is no entry if the budget did not reach that far."""
        manager, runs = create_manager(BUDGET), {}
        with suppress(OutOfBudget):
            model = Model(self._circuit, manager, [wire for wires in self._triggers.values() for wire in wires])
            triggers = {a: manager.any_of(map(model.function, wires)) for a, wires in self._triggers.items()}
            care = model.permitted()
            with suppress(OutOfBudget):
                care = manager.and_(care, Reachability(model, list(model.following), care).run())
            manager.remaining = BUDGET
            runs = {action: manager.and_(trigger, care) for action, trigger in triggers.items()}
        return manager, runs
