"""Which engines to try, and how hard."""

from __future__ import annotations

import math
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from esterel.diagnostics import UsageError

if TYPE_CHECKING:
    from esterel.formal.portfolio import Engine

DEFAULT_TIMEOUT = 45.0

ENGINES = {  # and their modules
    "simulation": "simulation",
    "bdd": "bdd",
    "bmc": "bounded",
    "induction": "bounded",
    "relations": "relations",
    "pdr": "pdr",
    "control": "control",
    "abc": "abc",
}
FIRST_TURNS = (
    ("bmc", 100_000),
    ("simulation", 150_000),
    ("induction", 400_000),
    ("bdd", 200_000),
    ("control", 300_000),
    ("relations", 400_000),
)
SECOND_TURNS = {"bmc": 1_000_000, "simulation": 1_200_000}  # before a race, for one that found something in its first


class Effort(NamedTuple):
    """Engines take `turns` in this process, each with so much work. Then the `racers` run side by side."""

    turns: tuple[tuple[str, int], ...] = FIRST_TURNS
    racers: tuple[str, ...] = tuple(ENGINES)
    seconds: float = math.inf
    shrinking: int = 800_000  # the work spent on making each run shorter
    traces: float = math.inf  # the most that are examined
    level: str = "1"
    vacuity_seconds: float = 3.0


def within(seconds: float | None = None, engine: str | None = None) -> Effort:
    """All the engines, or just one."""
    seconds = DEFAULT_TIMEOUT if seconds is None else seconds
    if not seconds > 0:
        raise UsageError(f"the timeout must be a number of seconds above 0, not {seconds}")
    if engine is None:
        return Effort(seconds=seconds)
    if engine not in ENGINES:
        raise UsageError(f"there is no engine {engine!r}: choose among {', '.join(ENGINES)}")
    return Effort((), (engine,), seconds)


def load_engine(name: str) -> Engine:
    engine: Engine = getattr(import_module(f"esterel.formal.engines.{ENGINES[name]}"), name)
    return engine
