"""Each engine, alone, against an exhaustive search. `python -m tests.verify.campaign` does 1,000 programs."""

import pytest

from esterel.formal.portfolio import ENGINES, Effort
from esterel.logic.abc import find_abc
from esterel.source import Source
from esterel.verify.project import Project
from esterel.verify.properties import Request, verify
from tests.support import missing, require
from tests.verify import programs
from tests.verify.campaign import campaign


def first_result(text, request, *turns):
    return verify(Project([Source("test.strl", text)]), request, Effort(turns, (), vacuity_seconds=0)).results[0]


def test_verdicts_equal_those_of_an_exhaustive_search():
    if not find_abc():
        missing("needs ABC: apt-get install berkeley-abc")
    tallies = campaign(7, first=200)
    for engine in ENGINES:
        assert engine == "counters" or tallies[engine]["proved"] > 10  # it has a campaign of its own
        assert engine in ("control", "counters") or tallies[engine]["refuted"] > 10


def test_a_ring_of_64_is_proved_by_diagrams():
    result = first_result(programs.arbiter(64), Request(observers=["Exclusive"]), ("bdd", 20_000_000))
    assert result.verdict == "proved"


def test_its_bug_is_found_by_simulation_and_shortened():
    result = first_result(programs.arbiter(64, bug=True), Request(observers=["Exclusive"]), ("simulation", 2_000_000))
    assert result.verdict == "refuted"
    assert len(result.steps) == 34
    assert sum(len(step.inputs) for step in result.steps) <= 4


def test_induction_finds_the_range_of_a_counter():
    text = programs.SATURATING.format(bound=1_000_000)
    assert first_result(text, Request(never=["OVER"]), ("induction", 1_000_000)).verdict == "proved"
    broken = text.replace("?STEP <= 1000000 - level", "?STEP + level <= 1000000")  # the sum can wrap
    assert first_result(broken, Request(never=["OVER"]), ("induction", 5_000_000)).verdict == "refuted"


def test_relations_find_that_a_ring_has_one_token():
    def verdict(extra):
        text = programs.HOLDING.format(stations=24, extra=extra)
        return first_result(text, Request(never=["COLLISION"]), ("relations", 3_000_000)).verdict

    assert verdict("") == "proved"
    assert verdict("; await 5000 tick; emit Token[7]") == "undecided"


@pytest.mark.parametrize(("limit", "verdict"), [(60_000, "proved"), (60_001, "undecided")])
def test_relations_tie_a_variable_to_a_counted_delay(limit, verdict):
    text = programs.TIMED_COUNT.format(limit=limit)
    assert first_result(text, Request(never=["OVER"]), ("relations", 500_000)).verdict == verdict


def test_simulation_outlasts_a_long_timer():
    require("cc", "gcc")
    text = "module M: input MS; output O; await 20000 MS; emit O end module"
    assert len(first_result(text, Request(never=["O"]), ("simulation", 5_000_000)).steps) == 20_001


def test_a_bug_200_instants_deep():
    result = first_result(programs.DEEP.format(depth=200), Request(never=["OPEN"]), ("bdd", 20_000_000))
    assert [step.inputs for step in result.steps] == [{"KEY": 7 * n + 3} for n in range(200)]


@pytest.mark.parametrize("engine", ["bmc", "induction", "pdr"])
def test_a_bug_that_needs_one_value(engine):
    assert first_result(programs.NEEDLE, Request(never=["FOUND"]), (engine, 20_000_000)).script == ";\nX(48611);\nGO;\n"


def test_a_spent_budget_reports_the_depth_reached():
    result = first_result(programs.DEEP.format(depth=200), Request(never=["OPEN"]), ("bmc", 100_000))
    assert result.verdict == "undecided"
    assert 3 < result.depth < 200
    assert f"up to {result.depth} instants" in str(result)


def test_control_alone_never_refutes():
    assert (
        first_result(programs.DEEP.format(depth=2), Request(never=["OPEN"]), ("control", 10**6)).verdict == "undecided"
    )


def test_native_random_search_keeps_to_the_assumptions(monkeypatch):
    require("cc", "gcc")
    monkeypatch.setattr("esterel.formal.lockstep.NATIVE_FROM", 0)
    text = """module M: input A, B; output O; await 300 A; emit O end module
    module Slow: input A; output TWICE; every [A and pre(A)] do emit TWICE end end module"""
    result = first_result(text, Request(never=["O"], assumptions=["Slow"]), ("simulation", 2_000_000))
    assert result.verdict == "refuted"
    assert result.script == "300 * { ; A; }\n"
