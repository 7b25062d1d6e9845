"""What is done with a trace that reaches a goal: shrinking it, and finding the free values that it depends on."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, pairwise
from typing import NamedTuple

from esterel.formal.lockstep import Lockstep, up_to_a_goal, work_of
from esterel.formal.system import Problem, System, Trace
from esterel.logic.aig import FALSE, TRUE, Aig, Literal
from esterel.logic.sat import Sat
from esterel.support.budget import Budget, OutOfBudget

MAX_LANES = 1024  # the most omissions that are tried at once
COARSE_STRETCHES = 8
LONG_TRACE, LONG_TRACE_BUDGETS = 2_000, 4
MAX_UNROLLED_NODES = 2_000_000
DEPENDENCY_WORK = 5_000_000


class _Omission(NamedTuple):
    """Some inputs, by their origins, within some instants. The origin FALSE stands for the instants themselves."""

    instants: range
    origins: Sequence[Literal] = (FALSE,)


def shrink(system: System, trace: Trace, budget: Budget) -> Trace:
    """The system has one goal, which the trace reaches. The result reaches it in its last instant and no earlier."""
    shrinker = _Shrinker(system, trace, budget)
    with suppress(OutOfBudget):
        shrinker.run()
    return shrinker.trace


class _Shrinker:
    """Each pass tries many omissions at once, one in each lane. `trace` is valid whenever the budget may end."""

    def __init__(self, system: System, trace: Trace, budget: Budget) -> None:
        self._system = system
        self._budget = budget
        # A long trace is mostly a wait, of which no instant can go. Trying them would leave nothing for the inputs.
        self._work_on_instants = budget.left
        budget.remaining *= LONG_TRACE_BUDGETS if len(trace) > LONG_TRACE else 1
        self.trace = trace
        self._apply([_Omission(range(len(trace)), list(frozenset().union(*set(trace)).difference(system.origins)))])

    def run(self) -> None:
        length = 0
        while len(self.trace) != length:
            length = len(self.trace)
            self._omit_bits()
            self._omit_inputs(finest=len(self.trace) // COARSE_STRETCHES)
            with self._budget.at_most(self._work_on_instants):
                self._omit_instants()
            self._omit_inputs(finest=1)

    def _inputs_in(self, instants: range) -> list[Literal]:
        return sorted(frozenset().union(*set(self.trace[instants.start : instants.stop])), reverse=True)

    def _omit_bits(self) -> None:
        """One bit of all the numbers at once, since they may have to stay equal."""
        bits = {source.origin: source.bit for source in self._system.sources.values() if source.bit >= 0}
        while True:
            everywhere, groups = range(len(self.trace)), defaultdict(list)
            for origin in filter(bits.__contains__, self._inputs_in(everywhere)):
                groups[bits[origin]].append(origin)
            if not self._omit([_Omission(everywhere, origins) for origins in groups.values()]):
                return

    def _omit_inputs(self, finest: int) -> None:
        """Each input by itself: throughout, then within ever shorter stretches."""
        size = len(self.trace)
        while True:
            length = len(self.trace)
            stretches = [range(start, min(length, start + size)) for start in range(0, length, size)]
            if not self._omit([_Omission(one, [origin]) for one in stretches for origin in self._inputs_in(one)]):
                if size <= max(1, finest):
                    return
                size = max(1, size // COARSE_STRETCHES)

    def _omit_instants(self) -> None:
        """Stretches that overlap by three quarters, and are halved whenever none can go."""
        size = max(1, len(self.trace) // 4)
        while size and (length := len(self.trace)) > 1:
            starts = range(0, length - size, max(1, size // 4, length // MAX_LANES))
            if not self._omit([_Omission(range(start, start + size)) for start in starts]):
                size //= 2

    def _omit(self, options: list[_Omission]) -> bool:
        """Finds the options that work alone, then takes them all together, but for each that then spoils the trace."""
        for start in range(0, len(options), MAX_LANES):
            batch = options[start : start + MAX_LANES]
            alone = self._try(batch, together=False)
            if working := [option for lane, option in enumerate(batch) if alone >> lane & 1]:
                most = 1
                try:
                    while most < len(working):
                        most = self._try(working, together=True).bit_length()
                        del working[most : most + 1]
                finally:
                    self._apply(working[:most])
                self._budget.spend(work_of(self._system, len(self.trace), 1))
                return True
        return False

    def _segments(self, options: list[_Omission], lanes: list[int]) -> Iterator[tuple[Trace, dict[Literal, int]]]:
        """The trace, cut wherever an option begins or ends. Each piece comes with the lanes that omit each origin."""
        cuts = sorted(
            {0, len(self.trace), *[end for instants, _ in options for end in (instants.start, instants.stop)]}
        )
        omitted: list[dict[Literal, int]] = [defaultdict(int) for _ in cuts]
        for (instants, origins), mask in zip(options, lanes, strict=True):
            for piece in omitted[bisect_left(cuts, instants.start) : bisect_left(cuts, instants.stop)]:
                for origin in origins:
                    piece[origin] |= mask
        return zip([self.trace[start:end] for start, end in pairwise(cuts)], omitted, strict=False)

    def _apply(self, options: list[_Omission]) -> None:
        trace: Trace = []
        for instants, omitted in self._segments(options, [1] * len(options)):
            if FALSE not in omitted:
                images = {instant: instant.difference(omitted) for instant in set(instants)}
                trace += map(images.__getitem__, instants)
        self.trace = up_to_a_goal(self._system, trace)
        assert self.trace, "an engine's trace must reach its goal"

    def _try(self, options: list[_Omission], together: bool) -> int:
        """The lanes that still reach the goal. Lane n omits option n, and if `together`, all those before it."""
        system, everyone = self._system, (1 << len(options)) - 1
        lanes = [everyone >> lane << lane if together else 1 << lane for lane in range(len(options))]
        rows: list[list[int]] = []
        order: list[int] = []
        for instants, omitted in self._segments(options, lanes):
            numbers = dict(zip(dict.fromkeys(instants), count(len(rows))))  # equal instants share a row
            self._budget.spend(len(numbers) * len(system.inputs) // 8 + len(instants) // 8)
            for instant in numbers:
                inputs = [everyone ^ omitted[origin] if origin in instant else 0 for origin in system.origins]
                rows.append([*inputs, everyone ^ omitted[FALSE]])
            order += map(numbers.__getitem__, instants)
        runs, reached = Lockstep(system, len(options), rows, order, self._budget), 0
        while reached != everyone and (hits := runs.run_until(list(system.goals.values()), everyone ^ reached)):
            reached |= hits[0]
        return reached


class Certainty:
    """Three-valued logic, in which the `free` inputs are unknown.

    Each literal that they can affect gets a *rail* in the same graph, which says that it is known to be true.
    """

    def __init__(self, aig: Aig, free: Container[Literal]) -> None:
        self._aig = aig
        self._free = free
        self._rails: dict[Literal, Literal] = {}

    def surely(self, literal: Literal) -> Literal:
        aig, rails = self._aig, self._rails
        affected = [2 * node for node in sorted(self._affected(literal)) if 2 * node not in rails]
        for own in affected:
            if operands := aig.fanins[own >> 1]:
                rails[own] = aig.all_of([rails.get(operand, operand) for operand in operands])
                rails[own ^ 1] = aig.any_of([rails.get(operand ^ 1, operand ^ 1) for operand in operands])
            elif own in aig.nexts:  # it starts out known to be false
                rails[own], rails[own ^ 1] = aig.latch(), aig.latch() ^ 1
            else:
                rails[own] = rails[own ^ 1] = FALSE
        for own in filter(aig.nexts.__contains__, affected):
            for negated in (0, 1):
                following = aig.nexts[own] ^ negated
                aig.connect(rails[own ^ negated], rails.get(following, following))
        return rails.get(literal, literal)

    def _affected(self, literal: Literal) -> set[int]:
        aig, readers = self._aig, defaultdict(list)
        cone = aig.influence([literal])
        for node in cone:
            for operand in aig.fanins[node] or (aig.nexts.get(2 * node, FALSE),):
                readers[operand >> 1].append(node)
        pending = [node for node in cone if 2 * node in self._free]
        found = set(pending)
        for node in pending:
            pending += [reader for reader in readers[node] if reader not in found]
            found.update(readers[node])
        return found


def dependencies(system: System, trace: Trace, free: Mapping[Literal, str]) -> list[str]:
    """The free values without which the trace's other inputs might not reach the system's one goal.

    `free` names, by origin, the value that each free input is part of.
    """
    needed = sorted({free[origin] for origin in system.origins if origin in free})
    if needed and len(trace) * system.size <= MAX_UNROLLED_NODES:
        with suppress(OutOfBudget):
            return _unsatisfiable_core(system, trace, free)
    for name in list(needed):
        unknown = {origin for origin, other in free.items() if other == name or other not in needed}
        if surely_reaches(system, trace, unknown):
            needed.remove(name)
    return needed


def surely_reaches(system: System, trace: Trace, unknown: Container[Literal]) -> bool:
    """Does the trace reach the system's one goal, whatever the inputs of the `unknown` origins are?"""
    (goal,) = system.goals.values()
    aig = system.aig.copy()
    certainty = Certainty(aig, {own for own, source in system.sources.items() if source.origin in unknown})
    permitted = aig.and_(system.constraint, aig.earlier(system.constraint ^ 1) ^ 1)
    problem = Problem({0: certainty.surely(aig.and_(goal, permitted))})
    return bool(up_to_a_goal(System(aig, problem, system.sources), trace))


def _unsatisfiable_core(system: System, trace: Trace, free: Mapping[Literal, str]) -> list[str]:
    """Unrolls the trace with the free inputs left open, and asks which of their values it needs to reach the goal."""
    (goal,) = system.goals.values()
    aig, chosen = Aig(), {}
    state, permitted, reached = [FALSE] * len(system.latches), TRUE, FALSE
    for instant in trace:
        inputs = [aig.input() if origin in free else int(origin in instant) for origin in system.origins]
        for origin, literal in zip(system.origins, inputs, strict=True):
            if origin in free:
                chosen[literal ^ (origin not in instant)] = free[origin]
        images = system.copy_into(aig, inputs, state)
        permitted = aig.and_(permitted, images[system.constraint])
        reached = aig.or_(reached, aig.and_(permitted, images[goal]))
        state = [images[literal] for literal in system.aig.nexts.values()]
    sat = Sat(aig, Budget(DEPENDENCY_WORK))
    sat.require(reached ^ 1)
    if not sat.solve():
        return []
    if sat.solve(list(chosen)):
        raise AssertionError("the trace must reach its goal")
    return sorted({name for name, needed in zip(chosen.values(), sat.needed(chosen), strict=True) if needed})
