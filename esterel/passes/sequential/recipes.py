"""The passes by name, and the recipe of each level."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from esterel.passes.sequential import search
from esterel.passes.sequential.design import TimingGoal
from esterel.passes.sequential.driver import Pass, PassContext, Recipe
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.encoding import encode_groups, fold_registers, merge_states, multiplex_parallels
from esterel.passes.sequential.proof import exclusions
from esterel.passes.sequential.states import StateSpace, minimise_two_level, remove_redundant_registers


def relations() -> Pass:
    def run(context: PassContext) -> None:
        context.specification.assume_relations()

    return Pass("relations", run)


def structure() -> Pass:
    def run(context: PassContext) -> None:
        specification = context.specification
        if specification.structure_is_given:
            specification.assumptions += exclusions(specification)
        else:
            context.learn(exclusions(specification))

    return Pass("structure", run, 2)


def reachable_states(share: float) -> Pass:
    def run(context: PassContext) -> None:
        specification = context.specification
        space = context.space = StateSpace(specification.circuit, context.budget)
        space.explore(specification.structure_is_given)
        if found := [space.as_wire(known.states, specification.graph) for known in space.sets]:
            context.learn(found if space.is_exact else specification.invariants + found)

    return Pass("reachable-states", run, share)


def two_level(share: float) -> Pass:
    def run(context: PassContext) -> None:
        if context.space and context.space.sets:
            minimise_two_level(context.design, context.space)
            context.refresh()

    return Pass("two-level", run, share)


def redundant_registers(share: float, most_literals: int) -> Pass:
    def run(context: PassContext) -> None:
        if context.space and context.space.sets:
            remove_redundant_registers(context.design, context.space, most_literals)
            context.refresh()

    return Pass("redundant-registers", run, share)


def equivalent_states(share: float) -> Pass:
    return Pass("equivalent-states", lambda context: merge_states(context.editor), share)


def simplify(share: float, rounds: int) -> Pass:
    return Pass("simplify", lambda context: search.simplify(context.editor, rounds), share)


def folding(name: str, share: float, price: int, most_partners: int, trials: int) -> Pass:
    return Pass(name, lambda context: fold_registers(context.editor, price, most_partners, trials), share)


def binary_encoding(share: float, price: int) -> Pass:
    return Pass("binary-encoding", lambda context: encode_groups(context.editor, price), share)


def parallels(share: float, price: int) -> Pass:
    return Pass("multiplex-parallels", lambda context: multiplex_parallels(context.editor, price), share)


def anneal(share: float, patience: int) -> Pass:
    return Pass("anneal", lambda context: search.anneal(context.editor, patience), share)


def shorten_paths(share: float) -> Pass:
    return Pass("shorten-paths", lambda context: search.shorten_paths(context.editor, patience=5), share)


def abc(share: float, attempt: Callable[[Editor], None]) -> Pass:
    def run(context: PassContext) -> None:
        from esterel.logic.abc import AbcError

        try:
            attempt(context.editor)
        except AbcError as error:
            context.warn(f"the pass abc is left out: {error}")

    return Pass("abc", run, share)


# The first number of each pass is its share of the work, in percent or nearly.
_THOROUGH_START = [
    relations(),
    structure(),
    reachable_states(30),
    two_level(3),
    equivalent_states(5),
    redundant_registers(2, most_literals=1),
]
RECIPES = {
    "1": Recipe(
        [
            relations(),
            structure(),
            reachable_states(40),
            equivalent_states(10),
            redundant_registers(5, most_literals=1),
            simplify(35, rounds=2),
            folding("decode-registers", 8, price=0, most_partners=0, trials=1),
        ],
        least_work=350_000,
        work_per_literal=0,
        goal=TimingGoal(bound=32, price=1, urgency=0.2),
        keep_signals=True,
    ),
    "area": Recipe(
        [
            *_THOROUGH_START,
            simplify(35, rounds=3),
            parallels(4, price=3),
            binary_encoding(8, price=2),
            folding("decode-registers", 3, price=0, most_partners=0, trials=1),
            simplify(3, rounds=2),
            folding("multiplex-registers", 12, price=1, most_partners=1, trials=2),
            simplify(3, rounds=2),
            folding("re-encode", 12, price=2, most_partners=2, trials=2),
            simplify(3, rounds=2),
            abc(4, partial(search.try_abc, script=search.ABC_FOR_AREA)),
            anneal(6, patience=6),
        ],
        least_work=2_000_000,
        work_per_literal=4500,
        goal=TimingGoal(bound=32, price=0.2, urgency=0.1),
    ),
    "speed": Recipe(
        [
            *_THOROUGH_START,
            simplify(30, rounds=2),
            folding("decode-registers", 3, price=0, most_partners=0, trials=1),
            shorten_paths(15),
            abc(8, search.try_abc_for_speed),
            shorten_paths(15),
            folding("multiplex-registers", 10, price=1, most_partners=1, trials=2),
            simplify(7, rounds=3),
        ],
        least_work=2_000_000,
        work_per_literal=4500,
        goal=TimingGoal(bound=32, price=0.2, urgency=0.1),
        shallow=True,
    ),
}
