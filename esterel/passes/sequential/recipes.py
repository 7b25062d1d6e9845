"""The passes by name, and the recipe of each level.

relations, structure, reachable-states    gather the care set; their gain shows in the passes that follow
two-level                                 replaces an output or a next value by a minimal cover
equivalent-states                         merges two pauses that react alike, or the start with the state after it
redundant-registers, decode-registers     replace a register by a literal, or a small function, of the others
simplify, anneal, shorten-paths           express gates anew: downhill, through larger logic, or for delay
multiplex-parallels, share-instances      let exclusive statements share flip-flops behind new selectors
register-gates                            computes a function of registers a cycle early
binary-encoding                           numbers a run of exclusive registers, which can make a counter
multiplex-registers, re-encode            store a register in one other, or as a code word of two
abc                                       keeps ABC's restructuring if it is better
other-encodings, fewest-luts              repeat those, and keep what maps to the fewest cells
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import cycle

from esterel.passes.sequential import search
from esterel.passes.sequential.design import TimingGoal
from esterel.passes.sequential.driver import Pass, PassContext, Recipe
from esterel.passes.sequential.editor import Editor
from esterel.passes.sequential.encoding import (
    encode_groups,
    fold_registers,
    merge_states,
    multiplex_parallels,
    register_gates,
    share_instances,
)
from esterel.passes.sequential.proof import exclusions
from esterel.passes.sequential.states import StateSpace, minimise_two_level, remove_redundant_registers

# For each further attempt at an encoding: the gates that a register is worth, and those that a doubled delay costs.
ENCODING_PRICES = (2, 1.0), (3, 0.5), (2, 0.5), (1, 0.2), (3, 1.0), (4, 0.2), (3, 0.2), (4, 0.5)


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


def early_gates(share: float, price: float) -> Pass:
    return Pass("register-gates", lambda context: register_gates(context.editor, price), share)


def binary_encoding(share: float, price: int) -> Pass:
    return Pass("binary-encoding", lambda context: encode_groups(context.editor, price), share)


def parallels(share: float, price: int) -> Pass:
    def run(context: PassContext) -> None:
        context.one_hot = context.design.checkpoint()
        multiplex_parallels(context.editor, price)

    return Pass("multiplex-parallels", run, share)


def instances(share: float, price: int) -> Pass:
    return Pass("share-instances", lambda context: share_instances(context.editor, price), share)


def anneal(share: float, patience: int) -> Pass:
    return Pass("anneal", lambda context: search.anneal(context.editor, patience), share)


def shorten_paths(share: float) -> Pass:
    return Pass("shorten-paths", lambda context: search.shorten_paths(context.editor, patience=5), share)


def _with_abc(name: str, share: float, attempt: Callable[[PassContext], None]) -> Pass:
    def run(context: PassContext) -> None:
        from esterel.logic.abc import AbcError

        try:
            attempt(context)
        except AbcError as error:
            context.warn(f"the passes that use ABC are left out: {error}")

    return Pass(name, run, share)


def abc(share: float, attempt: Callable[[Editor], None]) -> Pass:
    return _with_abc("abc", share, lambda context: attempt(context.editor))


def other_encodings(share: float) -> Pass:
    """The passes on registers are greedy, and where they end differs widely from one attempt to the next."""

    def run(context: PassContext) -> None:
        editor = context.editor
        one_hot, goal = context.one_hot or context.design.checkpoint(), editor.timing.goal

        def encode(price: int, price_of_delay: float) -> None:
            editor.restore(one_hot)
            editor.timing.goal = goal._replace(price=price_of_delay)
            try:
                multiplex_parallels(editor, price + 1)
                encode_groups(editor, price)
                for partners, worth in (0, 0), (1, price - 1), (2, price):
                    fold_registers(editor, worth, partners, trials=2)
                    search.simplify(editor, rounds=2)
                search.try_abc(editor, search.ABC_FOR_AREA)
                search.anneal(editor, patience=2)
            finally:
                editor.timing.goal = goal

        search.keep_smallest(editor, [partial(encode, *prices) for prices in ENCODING_PRICES], len(ENCODING_PRICES))

    return _with_abc("other-encodings", share, run)


def fewest_luts(share: float, patience: int) -> Pass:
    def run(context: PassContext) -> None:
        editor = context.editor
        forwards, backwards = partial(search.shake, editor, False), partial(search.shake, editor, True)
        restructure = partial(search.try_abc, editor, search.ABC_FOR_AREA)
        fold = partial(fold_registers, editor, price=3, most_partners=2, trials=2)
        search.keep_smallest(editor, cycle([backwards, forwards, restructure, backwards, fold, forwards]), patience)

    return _with_abc("fewest-luts", share, run)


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
            folding("decode-registers", 3, price=0, most_partners=0, trials=1),
            # A new encoding is credited with all that tidying gains, so there must be little left to gain.
            abc(2, partial(search.try_abc, script=search.ABC_FOR_AREA)),
            anneal(2, patience=2),
            parallels(4, price=3),
            binary_encoding(8, price=2),
            folding("decode-registers", 3, price=0, most_partners=0, trials=1),
            simplify(3, rounds=2),
            folding("multiplex-registers", 12, price=1, most_partners=1, trials=2),
            simplify(3, rounds=2),
            folding("re-encode", 12, price=2, most_partners=2, trials=2),
            simplify(3, rounds=2),
            abc(4, partial(search.try_abc, script=search.ABC_FOR_AREA)),
            anneal(4, patience=3),
            other_encodings(20),
            fewest_luts(35, patience=18),
        ],
        least_work=4_000_000,
        work_per_literal=12_000,
        goal=TimingGoal(bound=32, price=0.2, urgency=0.1),
        after_parts=[relations(), simplify(1, rounds=2)],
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
        after_parts=[relations(), simplify(1, rounds=1), abc(1, search.try_abc_for_speed), shorten_paths(1)],
    ),
}

# For the control of a data path that has been optimised. A register that selects data is worth more than its gates.
_MERGING = [relations(), reachable_states(20), equivalent_states(10), redundant_registers(2, most_literals=1)]
_SHARING = [*_MERGING, simplify(10, rounds=1), instances(30, price=5), simplify(25, rounds=4)]
_SHRINKING = [abc(5, partial(search.try_abc, script=search.ABC_FOR_AREA)), anneal(30, patience=4)]
_FOLDING = [
    folding("multiplex-registers", 12, price=0, most_partners=1, trials=2),
    simplify(5, rounds=2),
    folding("re-encode", 12, price=0, most_partners=2, trials=2),
]
_SHORTENING = [shorten_paths(20), abc(8, search.try_abc_for_speed), shorten_paths(15), simplify(10, rounds=2)]


def _after_data(*passes: Pass, price_of_delay: float = 0.1) -> Recipe:
    return Recipe(passes, 500_000, 3000, TimingGoal(32, price_of_delay, urgency=0.2), keep_signals=True)


# The encodings that a level tries. Where there are several, the whole design is mapped with each.
ENCODINGS = {
    "1": {
        "one-hot": RECIPES["1"]._replace(passes=_SHARING, least_work=700_000, goal=TimingGoal(32, price=3, urgency=0.3))
    },
    "area": {
        "one-hot": _after_data(*_SHARING, *_SHRINKING),
        "decoded": _after_data(*_SHARING, early_gates(30, price=0), *_SHRINKING),
        "dense": _after_data(*_SHARING, binary_encoding(8, price=1), *_FOLDING, *_SHRINKING),
    },
    "speed": {
        "one-hot": _after_data(*_MERGING, simplify(10, rounds=2), *_SHORTENING, price_of_delay=5),
        "shared": _after_data(*_SHARING, *_SHORTENING, price_of_delay=2),
        "decoded": _after_data(*_SHARING, shorten_paths(15), early_gates(40, price=1), *_SHORTENING, price_of_delay=2),
    },
}
