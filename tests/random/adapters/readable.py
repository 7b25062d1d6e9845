"""The C of `--readable`. It has no levels."""

from functools import partial

from pytest import MonkeyPatch

from esterel.backends.c.readable import control, cycles
from esterel.passes import structure
from esterel.pipeline import compile_readable_c
from tests.random.adapters import Adapter, one_by_one
from tests.random.adapters.classic import traces_of_source
from tests.random.adapters.engines import MIXTURE


def _traces(shallow, trial, level):
    """With `shallow`, small programs get the flags and the extra functions of deeply nested ones."""
    with MonkeyPatch.context() as patch:
        if shallow:
            patch.setattr(structure, "MAX_DEPTH", 1)
            patch.setattr(control, "MAX_BRANCH_DEPTH", 1)
            patch.setattr(control, "MAX_LABELS", 1)
            patch.setattr(cycles, "MAX_DEPTH", 0)
        own_name = "random.c" if shallow else None
        return traces_of_source(trial, compile_readable_c(trial.program, base="random", own_name=own_name))


ADAPTERS = {
    "c-readable" + "-shallow" * shallow: Adapter(
        one_by_one(partial(_traces, shallow)), MIXTURE, ("1",), ("gcc", "clang", "g++"), quick=6
    )
    for shallow in (False, True)
}
