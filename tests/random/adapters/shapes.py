"""Each shape of the fast C, forced, so that none is tested only when the cost model happens to choose it."""

from contextlib import contextmanager
from functools import partial

from pytest import MonkeyPatch

from esterel.passes.flow import PLAIN, Strategy, automata, lower, sequence, states
from esterel.passes.flow.wide import assembly, vectors
from tests.random.adapters import Adapter, one_by_one
from tests.random.adapters.classic import traces_of
from tests.random.adapters.engines import MIXTURE

SMALL = ("tiny", "tiny-data", "tiny-v7", "tiny-cyclic")  # whose one automaton is within the limit

NARROW = Strategy(waking=False, loops=False, vectors=False, weighed=False)
SHAPES = {
    "pruned": PLAIN._replace(prune=True),
    "guards": PLAIN._replace(guards=True),
    "masks": PLAIN._replace(masks=True),
    "paths": PLAIN._replace(paths=True),
    "guarded-paths": PLAIN._replace(guards=True, paths=True),
    "everything": NARROW._replace(tables=False),
    "split": NARROW._replace(split=True),
    "waking": PLAIN._replace(waking=True),
    "loops": PLAIN._replace(waking=True, loops=True),
    "busy": PLAIN._replace(loops=True),
    "vectors": PLAIN._replace(waking=True, vectors=True),
    "wide-split": Strategy(split=True, weighed=False),
    "automaton": Strategy(automaton=True),
    "decoded-automaton": Strategy(automaton=True),
    "masked-automaton": Strategy(automaton=True),
    "diagram": Strategy(automaton=True),
    "shared-diagram": Strategy(automaton=True),
}


@contextmanager
def small_thresholds(name):
    """They give small programs the code of large ones."""
    with MonkeyPatch.context() as patch:
        patch.setattr(lower, "STEPS_PER_FUNCTION", 8)
        patch.setattr(lower, "FAR_TARGETS", 2)
        if name in ("decoded-automaton", "split"):
            patch.setattr(automata, "WHOLE_ENTRIES", 0)
            patch.setattr(automata, "DIRECT_ENTRIES", 0)
            patch.setattr(automata, "CHUNK", 2)
        if name == "masked-automaton":
            patch.setattr(automata, "WHOLE_ENTRIES", 0)
        if name == "wide-split":
            patch.setattr(assembly, "FEW_INPUTS", 1)
            patch.setattr(sequence, "WHOLE_THREAD", 5)
            patch.setattr(vectors, "PORT_SIGNALS", 1)
        if name == "shared-diagram":
            patch.setattr(states, "LARGEST_UNSHARED", 0)
        if name in ("diagram", "shared-diagram"):
            patch.setattr(states.StateSpace, "_tabulated", lambda *_: False)
        yield


def traces_of_shape(name, trial, level):
    with small_thresholds(name):
        return traces_of("c", trial, level, strategy=SHAPES[name], verify_passes=True)


ADAPTERS = {
    f"c-{name}": Adapter(
        one_by_one(partial(traces_of_shape, name)),
        SMALL if shape.automaton else MIXTURE,
        ("1",),
        ("gcc", "clang", "g++"),
        5,
    )
    for name, shape in SHAPES.items()
}
