"""Runs a recipe of passes on a circuit, or on each part of a big one."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from esterel.diagnostics import EsterelError
from esterel.ir.circuit.netlist import Circuit, Wire, statistics
from esterel.passes.sequential.design import TimingGoal, WorkingDesign
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.export import draft, finish
from esterel.passes.sequential.parts import join, split
from esterel.passes.sequential.proof import find_flaw, keep_inductive, structure_is_inductive
from esterel.passes.sequential.specification import Specification
from esterel.passes.sequential.states import StateSpace
from esterel.support.budget import Budget
from esterel.support.progress import Progress

OnPass = Callable[[str, Circuit], None]

LARGEST_WHOLE = 12_000  # literals; a larger circuit is cut into parts
PART = 1500  # literals
LEAST_WORK_FOR_A_PART = 1_000_000
WORK_FOR_ALL_PARTS = 50_000_000
GUARANTEED = 1 / 4  # of its share, which a pass gets even if earlier ones took more than theirs


class Pass(NamedTuple):
    """It may use its `share` of the recipe's work, and whatever earlier passes left."""

    name: str
    run: Callable[[PassContext], None]
    share: float = 0


class Recipe(NamedTuple):
    """Work is in units of about a microsecond. `shallow` and `keep_signals` are those of `export.finish`."""

    passes: list[Pass]
    least_work: int
    work_per_literal: int
    goal: TimingGoal
    shallow: bool = False
    keep_signals: bool = False


class PassContext:
    """What the passes share while they work on one circuit. They stop at a safe point once the `budget` is spent."""

    def __init__(self, specification: Specification, goal: TimingGoal, warn: Callable[[str], None]) -> None:
        self.specification = specification
        self.design = WorkingDesign(self.specification)
        self.budget = Budget(0)
        self.warn = warn
        self._goal = goal
        self.space: StateSpace | None = None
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


class _Driver:
    def __init__(self, recipe: Recipe, verify_passes: bool, progress: Progress) -> None:
        self._recipe = recipe
        self._verify_passes = verify_passes
        self._progress = progress
        self._where = ""
        self._warnings: set[str] = set()

    def optimise(self, circuit: Circuit, on_pass: OnPass | None) -> Circuit:
        recipe, literals = self._recipe, statistics(circuit).literals
        if literals <= LARGEST_WHOLE:
            work = recipe.least_work + recipe.work_per_literal * literals
            return self._passes(Specification(circuit), work, on_pass)
        circuit = self._part_by_part(circuit)
        if on_pass:
            on_pass("part-by-part", circuit)
        return circuit

    def _part_by_part(self, whole: Circuit) -> Circuit:
        structured = structure_is_inductive(whole)
        parts = split(whole, PART)
        work = max(LEAST_WORK_FOR_A_PART, WORK_FOR_ALL_PARTS // len(parts))
        for number, part in enumerate(parts):
            self._where = f"part {number + 1} of {len(parts)}, "
            parts[number] = part._replace(circuit=self._passes(Specification(part.circuit, structured), work, None))
        return join(whole, parts)

    def _passes(self, specification: Specification, work: int, on_pass: OnPass | None) -> Circuit:
        recipe = self._recipe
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
