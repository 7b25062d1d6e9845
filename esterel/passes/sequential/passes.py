"""The passes, and the recipe of each level."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from esterel.passes.sequential import search
from esterel.passes.sequential.encoding import encode_groups
from esterel.passes.sequential.folding import fold_registers
from esterel.passes.sequential.merging import merge_states
from esterel.passes.sequential.multiplexing import multiplex_parallels
from esterel.passes.sequential.session import Session
from esterel.passes.sequential.structure import exclusions
from esterel.passes.sequential.timing import Aim


class Pass(NamedTuple):
    """It may use its `share` of the recipe's effort, and whatever earlier passes left."""

    name: str
    run: Callable[[Session], None]
    share: float = 0


class Recipe(NamedTuple):
    """`shallow` groups the gates into few levels. `keep_signals` leaves a gate for each signal that is still there."""

    passes: list[Pass]
    least_effort: int
    effort_per_literal: int
    aim: Aim
    shallow: bool = False
    keep_signals: bool = False


def relations() -> Pass:
    def run(session: Session) -> None:
        session.specification.assume_relations()

    return Pass("relations", run)


def structure() -> Pass:
    def run(session: Session) -> None:
        specification = session.specification
        if specification.structure_is_given:
            specification.assumptions += exclusions(specification)
        else:
            session.learn(exclusions(specification))

    return Pass("structure", run, 2)


def reachable_states(share: float) -> Pass:
    def run(session: Session) -> None:
        from esterel.passes.sequential.states import StateSpace

        specification = session.specification
        space = session.space = StateSpace(specification.circuit, session.effort)
        space.explore(specification.structure_is_given)
        if found := [space.as_wire(known.states, specification.graph.conjoin) for known in space.sets]:
            session.learn(found if space.is_exact else specification.invariants + found)

    return Pass("reachable-states", run, share)


def two_level(share: float) -> Pass:
    def run(session: Session) -> None:
        from esterel.passes.sequential.collapse import collapse

        if session.space and session.space.sets:
            collapse(session.design, session.space)
            session.refresh()

    return Pass("two-level", run, share)


def redundant_registers(share: float, most_literals: int) -> Pass:
    def run(session: Session) -> None:
        from esterel.passes.sequential.collapse import remove_redundant_registers

        if session.space and session.space.sets:
            remove_redundant_registers(session.design, session.space, most_literals)
            session.refresh()

    return Pass("redundant-registers", run, share)


def equivalent_states(share: float) -> Pass:
    return Pass("equivalent-states", lambda session: merge_states(session.editor), share)


def simplify(share: float, rounds: int) -> Pass:
    return Pass("simplify", lambda session: search.simplify(session.editor, rounds), share)


def folding(name: str, share: float, price: int, most_hosts: int, trials: int) -> Pass:
    return Pass(name, lambda session: fold_registers(session.editor, price, most_hosts, trials), share)


def binary_encoding(share: float, price: int) -> Pass:
    return Pass("binary-encoding", lambda session: encode_groups(session.editor, price), share)


def parallels(share: float, price: int) -> Pass:
    return Pass("multiplex-parallels", lambda session: multiplex_parallels(session.editor, price), share)


def anneal(share: float, patience: int) -> Pass:
    return Pass("anneal", lambda session: search.anneal(session.editor, patience), share)


def shorten_paths(share: float) -> Pass:
    return Pass("shorten-paths", lambda session: search.shorten_paths(session.editor, patience=5), share)


def abc_for_area(share: float) -> Pass:
    def run(session: Session) -> None:
        from esterel.passes.sequential.restructuring import FOR_AREA, try_abc

        try_abc(session.editor, FOR_AREA)

    return Pass("abc", run, share)


def abc_for_speed(share: float) -> Pass:
    def run(session: Session) -> None:
        from esterel.passes.sequential.restructuring import FOR_SPEED, try_abc

        editor = session.editor
        before, heaviest = session.design.snapshot(), search.tighten(editor)
        try_abc(editor, FOR_SPEED)
        if search.tighten(editor) > heaviest:
            editor.restore(before)

    return Pass("abc", run, share)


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
            folding("decode-registers", 8, price=0, most_hosts=0, trials=1),
        ],
        least_effort=350_000,
        effort_per_literal=0,
        aim=Aim(bound=32, price=1, urgency=0.2),
        keep_signals=True,
    ),
    "area": Recipe(
        [
            *_THOROUGH_START,
            simplify(35, rounds=3),
            parallels(4, price=3),
            binary_encoding(8, price=2),
            folding("decode-registers", 3, price=0, most_hosts=0, trials=1),
            simplify(3, rounds=2),
            folding("multiplex-registers", 12, price=1, most_hosts=1, trials=2),
            simplify(3, rounds=2),
            folding("re-encode", 12, price=2, most_hosts=2, trials=2),
            simplify(3, rounds=2),
            abc_for_area(4),
            anneal(6, patience=6),
        ],
        least_effort=2_000_000,
        effort_per_literal=4500,
        aim=Aim(bound=32, price=0.2, urgency=0.1),
    ),
    "speed": Recipe(
        [
            *_THOROUGH_START,
            simplify(30, rounds=2),
            folding("decode-registers", 3, price=0, most_hosts=0, trials=1),
            shorten_paths(15),
            abc_for_speed(8),
            shorten_paths(15),
            folding("multiplex-registers", 10, price=1, most_hosts=1, trials=2),
            simplify(7, rounds=3),
        ],
        least_effort=2_000_000,
        effort_per_literal=4500,
        aim=Aim(bound=32, price=0.2, urgency=0.1),
        shallow=True,
    ),
}
