"""The three-valued fixed point of a cycle, as BDDs (Malik 1994; Shiple, Berry and Touati 1996)."""

from __future__ import annotations

from collections.abc import Iterator

from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import Gate, Step, Wire, fanin
from esterel.logic.bdd import Function
from esterel.passes.causality.cycles import Cycle, Move


class FixedPoint:
    """Evaluates a cycle in rounds until nothing changes, then defines its wires in the model."""

    def __init__(self, model: Model, cycle: Cycle) -> None:
        self.cycle = cycle
        self._model = model
        self._manager = manager = model.manager
        self._rails = {2 * index + negated: manager.false for index in cycle.order for negated in (0, 1)}
        self._history: list[tuple[int, Function, Function]] = []  # a node, and its rails after a change
        self._iterate()
        for index in cycle.order:
            if not isinstance(model.circuit.nodes[index], Step):
                model.define(2 * index, self._rails[2 * index])
        self.stuck = manager.any_of([~manager.or_(*self._both_rails(index)) for index in cycle.feedback])

    def is_unknown(self, index: int, values: dict[int, bool]) -> bool:
        return not any(self._manager.holds(rail, values) for rail in self._both_rails(index))

    def _both_rails(self, index: int) -> tuple[Function, Function]:
        return self._rails[2 * index], self._rails[2 * index + 1]

    def _iterate(self) -> None:
        order, nodes = self.cycle.order, self._model.circuit.nodes
        readers: dict[int, list[int]] = {index: [] for index in order}
        for index in order:
            for wire in fanin(nodes[index]):
                if wire >> 1 in readers:
                    readers[wire >> 1].append(index)
        stale = set(order)
        while stale:
            self._manager.charge(len(order))
            for index in order:
                if index in stale:
                    stale.remove(index)
                    rails = self._evaluate(index)
                    if rails != self._both_rails(index):
                        self._rails[2 * index], self._rails[2 * index + 1] = rails
                        self._history.append((index, *rails))
                        stale.update(readers[index])
                        self._manager.reorder_if_grown()

    def _rail(self, wire: Wire) -> Function:
        return self._rails[wire] if wire in self._rails else self._model.function(wire)

    def _evaluate(self, index: int) -> tuple[Function, Function]:
        """A step is given the rails of its trigger. Its outcome is free, and is known when they are."""
        manager, node = self._manager, self._model.circuit.nodes[index]
        if not isinstance(node, Gate):
            (source,) = fanin(node)
            return self._rail(source), self._rail(source ^ 1)
        true = manager.any_of([manager.all_of(map(self._operand, cube)) for cube in node.cubes])
        return true, manager.all_of([manager.any_of([self._operand(w ^ 1) for w in cube]) for cube in node.cubes])

    def _operand(self, wire: Wire) -> Function:
        if wire in self._rails and isinstance(self._model.circuit.nodes[wire >> 1], Step):
            return self._manager.and_(self._rails[wire & ~1], self._model.function(wire))
        return self._rail(wire)

    def all_moves(self) -> list[Move]:
        """The evaluations that change something in some instant."""
        return [Move(index) for index, _, _ in self._history]

    def moves(self, care: Function) -> Iterator[Move]:
        """Only those that matter in the instants of `care`."""
        manager = self._manager
        unknown = dict.fromkeys(self.cycle.order, care)
        outside: dict[Function, Function] = {}  # many nodes become known together
        for index, true, false in self._history:
            before = unknown[index]
            if before == manager.false:
                continue
            known = manager.or_(true, false)
            if known not in outside:
                outside[known] = manager.and_(care, ~known)
            unknown[index] = outside[known]
            if unknown[index] != before:
                is_step = isinstance(self._model.circuit.nodes[index], Step)  # not so for a counter that is followed
                runs = index in self.cycle.urgent and (not is_step or manager.meet(before, true))
                yield Move(index, runs, unknown[index] == manager.false)
