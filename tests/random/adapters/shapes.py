"""Each shape of the fast C, forced, so that none is tested only when the cost model happens to choose it."""

from functools import partial

from pytest import MonkeyPatch

from esterel.backends.c import flow_printer as printer
from esterel.passes.flow import automaton, groups, tables
from esterel.passes.flow.reaction import Shape
from tests.random.adapters import Adapter, one_by_one
from tests.random.adapters.classic import traces_of
from tests.random.adapters.engines import MIXTURE

PLAIN = Shape(tables=False, guards=False, masks=False, look_ups=False, paths=False, weighed=False)
SMALL = ("tiny", "tiny-data", "tiny-v7", "tiny-cyclic")  # whose one automaton is within the limit

SHAPES = {
    "groups": PLAIN._replace(tables=True),
    "pruned": PLAIN._replace(prune=True),
    "guards": PLAIN._replace(guards=True),
    "masks": PLAIN._replace(masks=True),
    "look-ups": PLAIN._replace(look_ups=True),
    "paths": PLAIN._replace(paths=True),
    "guarded-paths": PLAIN._replace(guards=True, paths=True),
    "everything": Shape(weighed=False),
    "split": Shape(split=True, weighed=False),
    "automaton": Shape(automaton=True),
    "decoded-automaton": Shape(automaton=True),
    "diagram": Shape(automaton=True),
}


def _traces(name, trial, level):
    """Small thresholds give small programs the code of large ones."""

    with MonkeyPatch.context() as patch:
        patch.setattr(printer, "STEPS_PER_FUNCTION", 8)
        patch.setattr(printer, "FAR_TARGETS", 2)
        if name in ("decoded-automaton", "split"):
            patch.setattr(automaton, "DIRECT_ENTRIES", 0)
            patch.setattr(tables, "FLAT_ENTRIES", 0)
            patch.setattr(tables, "CHUNK", 2)
        if name == "diagram":
            patch.setattr(groups.Groups, "_tabulated", lambda *_: False)
        return traces_of("c", trial, level, shape=SHAPES[name])


ADAPTERS = {
    f"c-{name}": Adapter(
        one_by_one(partial(_traces, name)), SMALL if shape.automaton else MIXTURE, ("1",), ("gcc", "clang", "g++"), 5
    )
    for name, shape in SHAPES.items()
}
