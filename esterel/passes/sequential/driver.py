"""Runs a recipe on a circuit, or on each part of a big one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from esterel.diagnostics import EsterelError
from esterel.ir.circuit.netlist import Circuit, statistics
from esterel.passes.sequential.design import Design
from esterel.passes.sequential.effort import Effort
from esterel.passes.sequential.parts import join, split
from esterel.passes.sequential.passes import Recipe
from esterel.passes.sequential.proof import find_flaw
from esterel.passes.sequential.session import Session
from esterel.passes.sequential.specification import Specification
from esterel.passes.sequential.structure import is_inductive
from esterel.support.progress import Progress

OnPass = Callable[[str, Circuit], None]

# In literals.
LARGEST_WHOLE = 12_000
PART = 1500
LEAST_EFFORT_FOR_A_PART = 1_000_000
EFFORT_FOR_ALL_PARTS = 50_000_000


def follow(recipe: Recipe, circuit: Circuit, verify_passes: bool, on_pass: OnPass | None) -> Circuit:
    with Progress("optimising") as progress:
        return _Run(recipe, verify_passes, progress).optimise(circuit, on_pass)


class _Run:
    def __init__(self, recipe: Recipe, verify_passes: bool, progress: Progress) -> None:
        self._recipe = recipe
        self._verify_passes = verify_passes
        self._progress = progress
        self._where = ""

    def optimise(self, circuit: Circuit, on_pass: OnPass | None) -> Circuit:
        recipe, literals = self._recipe, statistics(circuit).literals
        if literals <= LARGEST_WHOLE:
            effort = recipe.least_effort + recipe.effort_per_literal * literals
            return self._passes(Specification(circuit), effort, on_pass)
        circuit = self._part_by_part(circuit)
        if on_pass:
            on_pass("part-by-part", circuit)
        return circuit

    def _part_by_part(self, whole: Circuit) -> Circuit:
        structured = is_inductive(whole)
        parts = split(whole, PART)
        effort = max(LEAST_EFFORT_FOR_A_PART, EFFORT_FOR_ALL_PARTS // len(parts))
        for number, part in enumerate(parts):
            self._where = f"part {number + 1} of {len(parts)}, "
            parts[number] = part._replace(circuit=self._passes(Specification(part.circuit, structured), effort, None))
        return join(whole, parts)

    def _passes(self, specification: Specification, units: int, on_pass: OnPass | None) -> Circuit:
        recipe, effort = self._recipe, Effort()
        session = Session(specification, effort, recipe.aim)
        per_share = units / sum([step.share for step in recipe.passes])
        granted = 0.0
        for step in recipe.passes:
            granted += step.share * per_share
            effort.allow(int(max(granted - effort.spent, step.share * per_share / 4)))
            effort.on_work = partial(self._show, step.name, session.design)
            step.run(session)
            session.design.remove_unobserved_latches()
            if step is not recipe.passes[-1] and (on_pass or self._verify_passes):
                self._report(step.name, session, session.draft(), on_pass)
        circuit = session.result(recipe.shallow, recipe.keep_signals)
        self._report(recipe.passes[-1].name, session, circuit, on_pass)
        return circuit

    def _report(self, name: str, session: Session, circuit: Circuit, on_pass: OnPass | None) -> None:
        meanings = [latch.meaning for latch in session.design.latches.values()]
        if self._verify_passes and (flaw := find_flaw(session.specification, circuit, meanings)):
            raise EsterelError(f"the pass {name} is at fault: after it, there is no proof that {flaw}")
        if on_pass:
            on_pass(name, circuit)

    def _show(self, name: str, design: Design) -> None:
        self._progress.show(f"{self._where}{name}, {len(design.latches)} registers, {design.network.size} gates")
