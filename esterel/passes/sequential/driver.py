"""Runs a recipe of passes on a circuit, or on each part of a big one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

from esterel.diagnostics import EsterelError
from esterel.ir.circuit.netlist import Circuit, Wire, statistics
from esterel.logic.aig import Aig
from esterel.passes.sequential.design import SavedDesign, TimingGoal, WorkingDesign
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.export import draft, finish
from esterel.passes.sequential.parts import CircuitPart, join, split, structure_of, transplanted
from esterel.passes.sequential.proof import find_flaw, keep_inductive, structure_is_inductive
from esterel.passes.sequential.specification import Specification, Surroundings
from esterel.passes.sequential.states import StateSpace
from esterel.support.budget import Budget
from esterel.support.progress import Progress

OnPass = Callable[[str, Circuit], None]

# In literals. Between the two, a circuit stays whole only if its reachable states can be found exactly.
ALWAYS_WHOLE = 3000
LARGEST_WHOLE = 12_000

WORK_TO_TRY_WHOLE = 1_500_000
LEAST_WORK_FOR_A_PART = 1_000_000
WORK_FOR_ALL_PARTS = 20_000_000
WORK_AFTER_PARTS = 1000  # for each literal
GUARANTEED = 1 / 4  # of its share, which a pass gets even if earlier ones took more than theirs


class Pass(NamedTuple):
    """It may use its `share` of the recipe's work, and whatever earlier passes left."""

    name: str
    run: Callable[[PassContext], None]
    share: float = 0


class Recipe(NamedTuple):
    """Work is in units of about a microsecond. `shallow` and `keep_signals` are those of `export.finish`."""

    passes: Sequence[Pass]
    least_work: int
    work_per_literal: int
    goal: TimingGoal
    shallow: bool = False
    keep_signals: bool = False
    after_parts: Sequence[Pass] = ()  # for the parts together; without any, the circuit is never cut

    def work_for(self, literals: int) -> int:
        return self.least_work + self.work_per_literal * literals


class PassContext:
    """What the passes share while they work on one circuit. They stop at a safe point once the `budget` is spent."""

    def __init__(self, specification: Specification, goal: TimingGoal, warn: Callable[[str], None]) -> None:
        self.specification = specification
        self.design = WorkingDesign(self.specification)
        self.budget = Budget(0)
        self.warn = warn
        self._goal = goal
        self.space: StateSpace | None = None
        self.one_hot: SavedDesign | None = None  # from before the states were re-encoded
        self._editor: Editor | None = None

    @property
    def editor(self) -> Editor:
        self._editor = self._editor or Editor(self.design, self.budget, self._goal)
        return self._editor

    def refresh(self) -> None:
        """After a change to the design that the editor did not make."""
        if self._editor:
            self._editor.refresh()

    def learn(self, invariants: list[Wire]) -> None:
        self.specification.invariants = invariants
        keep_inductive(self.specification, self.budget)
        self._editor = None  # its samples may lie outside the new care set


def follow(recipe: Recipe, circuit: Circuit, verify_passes: bool, on_pass: OnPass | None) -> Circuit:
    with Progress("optimising") as progress:
        return _Driver(recipe, verify_passes, progress).optimise(circuit, on_pass)


def follow_with_meanings(
    recipe: Recipe, circuit: Circuit, surroundings: Surroundings
) -> tuple[Circuit, list[Wire], list[Wire], Aig]:
    """For a caller that proves the result itself, and whose circuit is not cut into parts.

    With the result come the meaning of each of its registers, the invariants that it relies on, and the graph of those,
    in which the registers of the given circuit keep their wires.
    """
    contexts: list[PassContext] = []
    passes = [Pass("start", contexts.append), *recipe.passes]
    specification = Specification(circuit, surroundings=surroundings)
    with Progress("optimising") as progress:
        work = recipe.work_for(statistics(circuit).literals)
        result = _Driver(recipe, False, progress).run_passes(recipe._replace(passes=passes), specification, work, None)
    meanings = [latch.meaning for latch in contexts[0].design.latches.values()]
    return result, meanings, specification.invariants, specification.graph


def _has_few_states(circuit: Circuit) -> bool:
    space = StateSpace(circuit, Budget(WORK_TO_TRY_WHOLE))
    return space.explore_exactly(structure_is_given=False)


class _Driver:
    def __init__(self, recipe: Recipe, verify_passes: bool, progress: Progress) -> None:
        self._recipe = recipe
        self._verify_passes = verify_passes
        self._progress = progress
        self._where = ""
        self._warnings: set[str] = set()

    def optimise(self, circuit: Circuit, on_pass: OnPass | None) -> Circuit:
        recipe, literals = self._recipe, statistics(circuit).literals
        parts = split(circuit) if recipe.after_parts and literals > ALWAYS_WHOLE else []
        if not parts or literals <= LARGEST_WHOLE and (len(parts) == 1 or _has_few_states(circuit)):
            return self.run_passes(recipe, Specification(circuit), recipe.work_for(literals), on_pass)
        is_small = literals <= LARGEST_WHOLE
        circuit = self._part_by_part(recipe._replace(shallow=recipe.shallow and not is_small), circuit, parts)
        if on_pass:
            on_pass("part-by-part", circuit)
        if is_small:
            work = WORK_AFTER_PARTS * statistics(circuit).literals
            circuit = self.run_passes(recipe._replace(passes=recipe.after_parts), Specification(circuit), work, on_pass)
        return circuit

    def _part_by_part(self, recipe: Recipe, whole: Circuit, parts: list[CircuitPart]) -> Circuit:
        """Parts of one structure are optimised once."""
        structured = structure_is_inductive(whole)
        twins: dict[Hashable, list[int]] = {}
        for number, part in enumerate(parts):
            twins.setdefault(structure_of(part.circuit), []).append(number)
        for count, (first, *others) in enumerate(twins.values(), 1):
            self._where = f"part {count} of {len(twins)}, "
            model = parts[first].circuit
            share = max(LEAST_WORK_FOR_A_PART, WORK_FOR_ALL_PARTS * (1 + len(others)) // len(parts))
            work = min(share, recipe.work_for(statistics(model).literals))
            optimised = self.run_passes(recipe, Specification(model, structured), work, None)
            parts[first] = parts[first]._replace(circuit=optimised)
            for other in others:
                parts[other] = parts[other]._replace(circuit=transplanted(optimised, model, parts[other].circuit))
        self._where = ""
        return join(whole, parts)

    def run_passes(self, recipe: Recipe, specification: Specification, work: int, on_pass: OnPass | None) -> Circuit:
        context = PassContext(specification, recipe.goal, self._warn)
        per_share = work / sum([each.share for each in recipe.passes])
        granted, spent = 0.0, 0
        for current in recipe.passes:
            granted += current.share * per_share
            allowed = context.budget.remaining = int(max(granted - spent, current.share * per_share * GUARANTEED))
            context.budget.on_work = partial(self._show, current.name, context.design)
            current.run(context)
            spent += allowed - context.budget.remaining
            context.design.remove_unobserved_latches()
            if self._verify_passes and (violation := next(context.design.violations(), None)):
                raise EsterelError(f"the pass {current.name} is at fault: after it, {violation}")
            if current is not recipe.passes[-1] and (on_pass or self._verify_passes):
                self._report(current.name, context, draft(context.design), on_pass)
        circuit = finish(context.editor, recipe.shallow, recipe.keep_signals)
        self._report(recipe.passes[-1].name, context, circuit, on_pass)
        return circuit

    def _report(self, name: str, context: PassContext, circuit: Circuit, on_pass: OnPass | None) -> None:
        meanings = [latch.meaning for latch in context.design.latches.values()]
        if self._verify_passes and (flaw := find_flaw(context.specification, circuit, meanings)):
            raise EsterelError(f"the pass {name} is at fault: after it, there is no proof that {flaw}")
        if on_pass:
            on_pass(name, circuit)

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            self._progress.clear()
            print(f"esterel: warning: {message}", file=sys.stderr)

    def _show(self, name: str, design: WorkingDesign) -> None:
        self._progress.show(f"{self._where}{name}, {len(design.latches)} registers, {design.network.size} gates")
