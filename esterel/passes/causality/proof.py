"""Decides with BDDs whether a reachable instant leaves a cycle unknown. Each data test may come out either way.

The instants that leave a wire unknown are compared with the permitted inputs, then with the states that the syntax
allows, and only then with the reachable states.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from esterel.diagnostics import Diagnostic, ProgramError, Undecided
from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import Circuit, Gate, Step, Wire, fanin
from esterel.ir.stimulus import Stimulus
from esterel.ir.types import Kind, Scalar, Type
from esterel.logic.bdd import Bdd, create_manager
from esterel.logic.bdd.reachability import Reachability
from esterel.passes.causality.counters import with_counters
from esterel.passes.causality.cycles import Cycle, Finding, Move
from esterel.passes.causality.deadlock import Deadlock, not_constructive, out_of_budget, possible_deadlock, suspicion
from esterel.support.budget import OutOfBudget

FIRST_SHARE = 500_000  # of the budget, for each way of exploring; it grows until one of them succeeds
SHARE_FOR_MOVES = 1 / 4  # of the budget, on top of it, for finding the evaluations that an unrolling needs

Path = list[dict[int, bool]]  # for each instant, the values of the model's variables


class ControlProof:
    """First with every test free. If a deadlock then hangs on tests, again with the counters that can be followed."""

    def __init__(self, raw: Circuit, cycles: list[Cycle], budget: int) -> None:
        self._raw = raw
        self._cycles = cycles
        self._budget = budget
        self._best = self._free = _BddSearch(raw, cycles, budget)
        self._counting: _BddSearch | None = None

    def evaluate_cycles(self) -> None:
        """Comes first, and may take the whole budget. It proves only what needs no exploration."""
        self._free.evaluate_cycles()

    def advance(self, share: float, counters_share: float) -> ProgramError | None:
        """Goes on from where it stopped, with shares of the budget. None is a proof."""
        self._free.explore(share)
        if counters_share and self._free.deadlock and self._free.deadlock.tests:
            if not self._counting and (counting := with_counters(self._raw)):
                self._counting = _BddSearch(counting, self._cycles, self._budget)
                self._counting.evaluate_cycles()
            if self._counting and self._counting.explore(counters_share):
                self._best = self._counting
        raw, deadlock, open_cycles = self._best.raw, self._best.deadlock, self._best.open()
        if deadlock:
            return Undecided(possible_deadlock(raw, deadlock)) if deadlock.tests else not_constructive(raw, deadlock)
        return Undecided(out_of_budget(raw, self._cycles[open_cycles[0]].order)) if open_cycles else None

    def suspicion(self) -> Diagnostic:
        """The cycle that is most in doubt so far."""
        deadlock, (number, *_) = self._free.deadlock, self._free.open() or [0]
        return suspicion(self._raw, deadlock.unknown if deadlock else self._cycles[number].order)

    def findings(self) -> list[Finding]:
        self._best.manager.budget.remaining = int(self._budget * SHARE_FOR_MOVES)
        return list(map(self._best.finding, range(len(self._cycles))))


class _BddSearch:
    """Each cycle is judged as if the others always came out known. That is right for the first one to fail."""

    def __init__(self, raw: Circuit, cycles: list[Cycle], budget: int) -> None:
        self.raw = raw
        self.manager = create_manager(budget)
        self.deadlock: Deadlock | None = None
        self._budget = self.manager.budget
        self._cycles = cycles
        self._spare = 0  # what the evaluation of the cycles has left of the budget
        self._points: list[FixedPoint] = []
        self._proofs: dict[int, Bdd] = {}  # by cycle: instants that include the reachable ones, and are safe
        self._explorations: dict[tuple[Wire, ...], Reachability] = {}

    def evaluate_cycles(self) -> None:
        roots = [wire for cycle in self._cycles for index in cycle.order for wire in fanin(self.raw.nodes[index])]
        with suppress(OutOfBudget):
            self._model = Model(self.raw, self.manager, [wire for wire in roots if not self._is_action(wire)])
            self._permitted = self._model.permitted()
            for number, cycle in enumerate(self._cycles):
                self._points.append(FixedPoint(self._model, cycle))
                self._try_without_exploring(number)
            self._spare = self._budget.remaining

    def explore(self, share: float) -> bool:
        """Tells whether it has finished, with a `deadlock` or with every cycle proved."""
        self._budget.remaining = int(self._spare * share)
        with suppress(OutOfBudget):
            if self._spare and not self.deadlock and (path := self._find_deadlock()):
                self.deadlock = self._explain(path)
        return bool(self.deadlock) or not self.open()

    def finding(self, number: int) -> Finding:
        moves = None
        if number < len(self._points):
            moves = self._points[number].all_moves()
            with suppress(OutOfBudget):
                moves = list(self._points[number].moves(self._proofs.get(number, self._permitted)))
        return Finding(self._cycles[number], number in self._proofs, moves)

    def _is_action(self, wire: Wire) -> bool:
        node = self.raw.nodes[wire >> 1]
        return isinstance(node, Step) and not node.action.test

    def open(self) -> list[int]:
        return [number for number in range(len(self._cycles)) if number not in self._proofs]

    def _stuck(self, numbers: list[int]) -> Bdd:
        return self.manager.and_(self.manager.any_of([self._points[n].stuck for n in numbers]), self._permitted)

    def _try_without_exploring(self, number: int) -> None:
        manager, stuck, care = self.manager, self._points[number].stuck, self._permitted
        if manager.meet(care, stuck):
            care = manager.and_(care, self._model.structural(self._model.registers_of(stuck)))
        if not manager.meet(care, stuck):
            self._proofs[number] = care

    def _find_deadlock(self) -> Path | None:
        """A shortest run to a deadlock. Two searches take turns, and each goes on from where it stopped.

        The exact one soon meets a shallow deadlock; the local one soon proves a small cycle in a large program.
        """
        share, local = FIRST_SHARE, self.open()
        while self.open():
            is_last = share >= self._budget.remaining
            with self._budget.at_most(share):
                numbers = self.open()
                stuck = self._stuck(numbers)
                return self._search(numbers, self._model.influence(stuck), stuck)
            for number in list(local):
                with self._budget.at_most(share // len(local)):
                    self._prove_locally(number)
                    local.remove(number)
            if is_last and self.open():
                raise OutOfBudget
            share *= 3
        return None

    def _prove_locally(self, number: int) -> None:
        """Starts with the registers that the cycle reads, and follows more while the others lead to a deadlock."""
        stuck = self._stuck([number])
        registers, depth = self._model.registers_of(stuck), 1
        while self._search([number], registers, stuck):
            wider = self._model.widened(registers, depth)
            if len(wider) == len(registers):
                return
            registers, depth = wider, 2 * depth

    def _search(self, numbers: list[int], registers: list[Wire], stuck: Bdd) -> Path | None:
        key = tuple(registers)
        if key not in self._explorations:
            self._explorations[key] = self._model.reachability(registers, self._permitted)
        exploration = self._explorations[key]
        instants = exploration.search(stuck)
        if not instants:
            self._proofs |= dict.fromkeys(numbers, self.manager.and_(exploration.reached, self._permitted))
        return instants

    def _explain(self, instants: Path) -> Deadlock:
        """Prefers a run in which the outcome of no data test matters."""
        numbers = self.open()
        deadlock = self._deadlock(numbers, instants)
        if deadlock.tests:
            for group in [numbers, *[[number] for number in numbers if len(numbers) > 1]]:
                with self._budget.at_most(self._budget.remaining // 8):
                    if certain := self._run_without_tests(self._stuck(group)):
                        return self._deadlock(group, certain)._replace(tests=[])
        return deadlock

    def _deadlock(self, numbers: list[int], instants: Path) -> Deadlock:
        model, values = self._model, instants[-1]
        point = next(self._points[n] for n in numbers if self.manager.holds(self._points[n].stuck, values))
        unknown = [index for index in point.cycle.order if point.is_unknown(index, values)]
        return Deadlock(
            self._script(instants), unknown, [model.wires[variable] for variable in self._tests(point.stuck)]
        )

    def _script(self, instants: Path) -> list[Stimulus]:
        program, wires = self.raw.program, self.raw.inputs()
        steps: list[Stimulus] = []
        results = {run.signal.name: tuple(map(_placeholder, run.task.references)) for run in program.launches}
        for values in instants:
            present = [signal for signal in program.inputs if values.get(self._model.variables.get(wires[signal], -1))]
            given = present + ([] if steps else program.sensors)
            steps.append(Stimulus({s.name: _placeholder(s.type) if s.type else True for s in given}, results))
        return steps

    def _tests(self, stuck: Bdd) -> list[int]:
        """The variables of the data tests that can affect a function; those that it reads come first."""
        model = self._model
        functions = [stuck, *map(model.next_function, model.influence(stuck))]
        read = dict.fromkeys([variable for function in functions for variable in self.manager.support(function)])
        return [variable for variable in read if isinstance(self.raw.nodes[model.wires[variable] >> 1], Step)]

    def _run_without_tests(self, stuck: Bdd) -> Path | None:
        manager, model, tests = self.manager, self._model, self._tests(stuck)
        certain = manager.forall(tests, stuck)
        if certain == manager.false:
            return None
        registers = model.influence(certain)
        functions = map(model.next_function, registers)
        agreed = [manager.or_(manager.forall(tests, f), manager.forall(tests, ~f)) for f in functions]
        return model.reachability(registers, manager.all_of([self._permitted, *agreed])).search(certain)


def _placeholder(type_: Type) -> Scalar:
    """A value that is unlikely to cause a run-time error."""
    if type_.kind in (Kind.BOOLEAN, Kind.STRING):
        return True if type_.kind is Kind.BOOLEAN else ""
    return max(type_.low, min(1, type_.high)) if type_.is_whole else 1.0 if type_.is_real else "1"


class FixedPoint:
    """Evaluates a cycle in rounds until nothing changes, then defines its wires in the model.

    This is its three-valued meaning (Malik 1994; Shiple, Berry and Touati 1996). Each node has two *rails*: the
    instants in which it is known to be true, and those in which it is known to be false.
    """

    def __init__(self, model: Model, cycle: Cycle) -> None:
        self.cycle = cycle
        self._model = model
        self._manager = manager = model.manager
        self._rails = {2 * index + negated: manager.false for index in cycle.order for negated in (0, 1)}
        self._history: list[tuple[int, Bdd, Bdd]] = []  # a node, and its rails after a change
        self._iterate()
        for index in cycle.order:
            if not isinstance(model.circuit.nodes[index], Step):
                model.define(2 * index, self._rails[2 * index])
        self.stuck = manager.any_of([~manager.or_(*self._both_rails(index)) for index in cycle.feedback])

    def is_unknown(self, index: int, values: dict[int, bool]) -> bool:
        return not any(self._manager.holds(rail, values) for rail in self._both_rails(index))

    def _both_rails(self, index: int) -> tuple[Bdd, Bdd]:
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
            self._manager.budget.spend(len(order))
            for index in order:
                if index in stale:
                    stale.remove(index)
                    rails = self._evaluate(index)
                    if rails != self._both_rails(index):
                        self._rails[2 * index], self._rails[2 * index + 1] = rails
                        self._history.append((index, *rails))
                        stale.update(readers[index])
                        self._manager.reorder_if_grown()

    def _rail(self, wire: Wire) -> Bdd:
        return self._rails[wire] if wire in self._rails else self._model.function(wire)

    def _evaluate(self, index: int) -> tuple[Bdd, Bdd]:
        """A step is given the rails of its trigger. Its outcome is free, and is known when they are."""
        manager, node = self._manager, self._model.circuit.nodes[index]
        if not isinstance(node, Gate):
            (source,) = fanin(node)
            return self._rail(source), self._rail(source ^ 1)
        true = manager.any_of([manager.all_of(map(self._operand, cube)) for cube in node.cubes])
        return true, manager.all_of([manager.any_of([self._operand(w ^ 1) for w in cube]) for cube in node.cubes])

    def _operand(self, wire: Wire) -> Bdd:
        if wire in self._rails and isinstance(self._model.circuit.nodes[wire >> 1], Step):
            return self._manager.and_(self._rails[wire & ~1], self._model.function(wire))
        return self._rail(wire)

    def all_moves(self) -> list[Move]:
        """The evaluations that change something in some instant."""
        return [Move(index) for index, _, _ in self._history]

    def moves(self, care: Bdd) -> Iterator[Move]:
        """Only those that matter in the instants of `care`."""
        manager = self._manager
        unknown = dict.fromkeys(self.cycle.order, care)
        outside: dict[Bdd, Bdd] = {}  # many nodes become known together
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
