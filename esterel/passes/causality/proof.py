"""Decides whether a reachable instant leaves a cycle unknown."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from esterel.diagnostics import ProgramError, Undecided
from esterel.formal.reachability import Reachability
from esterel.formal.symbolic import Model
from esterel.ir.circuit.netlist import Circuit, Step, Wire, fanin
from esterel.logic.bdd import Function, Manager, OutOfBudget, create_manager
from esterel.passes.causality.counters import with_counters
from esterel.passes.causality.cycles import Cycle, Move
from esterel.passes.causality.deadlock import Deadlock, out_of_budget, report
from esterel.passes.causality.ternary import FixedPoint

FIRST_SHARE = 500_000  # of the budget, for each way of exploring; it grows until one of them succeeds

Run = list[dict[Wire, bool]]


class Finding(NamedTuple):
    """What is known of one cycle. `moves` evaluate it fully, provided that all it reads is known."""

    proved: bool = False
    moves: list[Move] | None = None


class Verdict(NamedTuple):
    findings: list[Finding]
    problem: ProgramError | None


def prove(raw: Circuit, cycles: list[Cycle], budget: int, schedule: bool) -> Verdict:
    """`cycles` are in dependency order. Only with `schedule` do the findings have moves."""
    proof = _Proof(raw, cycles, create_manager(budget))
    problem = proof.run()
    if isinstance(problem, Undecided) and not proof.exhausted and (counting := with_counters(raw)):
        second = _Proof(counting, cycles, create_manager(proof.manager.remaining // 2))
        sharper = second.run()
        if not second.exhausted:
            proof, problem = second, sharper
    proof.manager.remaining = budget // 4
    return Verdict([proof.finding(number, schedule) for number in range(len(cycles))], problem)


class _Proof:
    """Each cycle is judged as if the others always came out known. That is right for the first one to fail."""

    def __init__(self, raw: Circuit, cycles: list[Cycle], manager: Manager) -> None:
        self.manager = manager
        self.exhausted = False
        self._raw = raw
        self._cycles = cycles
        self._points: list[FixedPoint] = []
        self._proofs: dict[int, Function] = {}  # by cycle: instants that include the reachable ones, and are safe
        self._explorations: dict[tuple[Wire, ...], Reachability] = {}

    def run(self) -> ProgramError | None:
        try:
            nodes = self._raw.nodes
            roots = [wire for cycle in self._cycles for index in cycle.order for wire in fanin(nodes[index])]
            self._model = Model(self._raw, self.manager, [wire for wire in roots if not self._is_action(wire)])
            self._permitted = self._model.permitted()
            for number, cycle in enumerate(self._cycles):
                self._points.append(FixedPoint(self._model, cycle))
                self._try_without_exploring(number)
            instants = self._explore()
            return report(self._raw, self._deadlock(instants)) if instants else None
        except OutOfBudget:
            self.exhausted = True
            return out_of_budget(self._raw, self._cycles[self._open()[0]])

    def finding(self, number: int, schedule: bool) -> Finding:
        moves = None
        if schedule and number < len(self._points):
            moves = self._points[number].all_moves()
            with suppress(OutOfBudget):
                moves = list(self._points[number].moves(self._proofs.get(number, self._permitted)))
        return Finding(number in self._proofs, moves)

    def _is_action(self, wire: Wire) -> bool:
        node = self._raw.nodes[wire >> 1]
        return isinstance(node, Step) and not node.action.test

    def _open(self) -> list[int]:
        return [number for number in range(len(self._cycles)) if number not in self._proofs]

    def _stuck(self, numbers: list[int]) -> Function:
        return self.manager.and_(self.manager.any_of([self._points[n].stuck for n in numbers]), self._permitted)

    @contextmanager
    def _attempt(self, share: int) -> Iterator[None]:
        """Gives up quietly after this much work."""
        spared = max(0, self.manager.remaining - share)
        self.manager.remaining -= spared
        try:
            with suppress(OutOfBudget):
                yield
        finally:
            self.manager.remaining = spared + max(0, self.manager.remaining)

    def _try_without_exploring(self, number: int) -> None:
        manager, stuck, care = self.manager, self._points[number].stuck, self._permitted
        if manager.meet(care, stuck):
            care = manager.and_(care, self._model.structural(self._model.registers_of(stuck)))
        if not manager.meet(care, stuck):
            self._proofs[number] = care

    def _explore(self) -> Run | None:
        """A shortest run to a deadlock. Two searches take turns, and each goes on from where it stopped.

        The exact one soon meets a shallow deadlock; the local one soon proves a small cycle in a large program.
        """
        share, local = FIRST_SHARE, self._open()
        while self._open():
            is_last = share >= self.manager.remaining
            with self._attempt(share):
                numbers = self._open()
                stuck = self._stuck(numbers)
                return self._search(numbers, self._model.influence(stuck), stuck)
            for number in list(local):
                with self._attempt(share // len(local)):
                    self._prove_locally(number)
                    local.remove(number)
            if is_last and self._open():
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

    def _search(self, numbers: list[int], registers: list[Wire], stuck: Function) -> Run | None:
        key = tuple(registers)
        if key not in self._explorations:
            self._explorations[key] = Reachability(self._model, registers, self._permitted)
        exploration = self._explorations[key]
        instants = exploration.search(stuck)
        if not instants:
            self._proofs |= dict.fromkeys(numbers, self.manager.and_(exploration.reached, self._permitted))
        return instants

    def _deadlock(self, instants: Run) -> Deadlock:
        """Prefers a run in which the outcome of no data test matters."""
        numbers = self._open()
        deadlock = self._explained(numbers, instants)
        if deadlock.tests:
            for group in [numbers, *[[number] for number in numbers if len(numbers) > 1]]:
                with self._attempt(self.manager.remaining // 8):
                    if certain := self._run_without_tests(self._stuck(group)):
                        return self._explained(group, certain)._replace(tests=[])
        return deadlock

    def _explained(self, numbers: list[int], instants: Run) -> Deadlock:
        model = self._model
        values = {model.variables[wire]: value for wire, value in instants[-1].items()}
        point = next(self._points[n] for n in numbers if self.manager.holds(self._points[n].stuck, values))
        unknown = [index for index in point.cycle.order if point.is_unknown(index, values)]
        return Deadlock(instants, unknown, [model.wires[variable] for variable in self._tests(point.stuck)])

    def _tests(self, stuck: Function) -> list[int]:
        """The variables of the data tests that can affect a function; those that it reads come first."""
        model = self._model
        functions = [stuck, *map(model.next_function, model.influence(stuck))]
        read = dict.fromkeys([variable for function in functions for variable in self.manager.support(function)])
        return [variable for variable in read if isinstance(self._raw.nodes[model.wires[variable] >> 1], Step)]

    def _run_without_tests(self, stuck: Function) -> Run | None:
        manager, model, tests = self.manager, self._model, self._tests(stuck)
        certain = manager.forall(tests, stuck)
        if certain == manager.false:
            return None
        registers = model.influence(certain)
        functions = map(model.next_function, registers)
        agreed = [manager.or_(manager.forall(tests, f), manager.forall(tests, ~f)) for f in functions]
        return Reachability(model, registers, manager.all_of([self._permitted, *agreed])).search(certain)
