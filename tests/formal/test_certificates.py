"""A wrong invariant, planted in an engine, does not become a proof."""

import pytest

from esterel.formal.engines import invariants, pdr
from esterel.formal.engines.counters import automaton, search
from esterel.formal.portfolio import Effort
from esterel.logic.aig import FALSE
from esterel.source import Source
from esterel.verify.project import Project
from esterel.verify.properties import Request, verify
from esterel.verify.requirements import Response

LATE = "module M: input A; output O; await 300 A; emit O end module"


def outcome(engine, **request):
    effort = Effort(((engine, 2_000_000),), ())
    report = verify(Project([Source("m.strl", LATE)]), Request(**request or {"never": ["O"]}), effort)
    return report.results[0].verdict, " ".join(warning.message for warning in report.warnings)


@pytest.mark.parametrize(
    ("cubes", "cause"),
    [
        (lambda system: [], "does not exclude the goal"),
        (lambda system: [(latch,) for latch in system.latches], "not inductive"),
        (lambda system: [()], "does not hold at reset"),
    ],
)
def test_wrong_frames(monkeypatch, cubes, cause):
    monkeypatch.setattr(pdr.Pdr, "run", lambda self: cubes(self._system))
    verdict, warning = outcome("pdr")
    assert verdict == "undecided" and cause in warning


def test_latches_that_are_wrongly_taken_for_constant(monkeypatch):
    def settle(self):
        return invariants._merged(self._system, dict.fromkeys(self._system.latches, FALSE), self._budget, self._claims)

    monkeypatch.setattr(invariants.Candidates, "settle", settle)
    verdict, warning = outcome("induction")
    assert verdict == "undecided" and "has not passed the check" in warning


@pytest.mark.parametrize(
    ("barrier", "cause"),
    [({0: 0}, "does not exclude the goal"), ({0: -1}, "does not hold at reset")],
)
def test_a_wrong_barrier(monkeypatch, barrier, cause):
    monkeypatch.setattr(search.Walks, "_plans", lambda self: iter(()))
    monkeypatch.setattr(search, "find_barriers", lambda _, distances, *rest: ([dict.fromkeys(distances, barrier)], []))
    verdict, warning = outcome("counters")
    assert verdict == "undecided" and cause in warning


def test_ranges_that_stop_growing_too_soon(monkeypatch):
    def unchanged(self, location, form, new, edge):
        return location.region.range_of(dict(form))

    monkeypatch.setattr(search.Walks, "_plans", lambda self: iter(()))
    monkeypatch.setattr(automaton.CounterAutomaton, "_widened", unchanged)
    verdict, warning = outcome("counters")
    assert verdict == "undecided" and "not inductive" in warning


def test_a_wrong_ranking(monkeypatch):
    def by_counters(automaton, budget):
        return {place: [{node: 1} for node in automaton.counters] or [{}] for place in automaton.locations.values()}, []

    monkeypatch.setattr(search, "find_ranking", by_counters)
    verdict, warning = outcome("counters", responses=[Response("A", "O")])
    assert verdict == "undecided" and "the rank does not fall" in warning


def test_wrong_frames_beside_an_automaton(monkeypatch):
    monkeypatch.setattr(search.Walks, "_plans", lambda self: iter(()))
    monkeypatch.setattr(pdr.Abstraction, "unreachable_cubes", lambda self: [])
    text = """module M: output O; var bits := 1 : unsigned<[3]> in
    loop await 300 tick; bits := trunc<[3]>(bits << 1); emit O if bits[2] end end end module"""
    report = verify(Project([Source("m.strl", text)]), Request(["O"]), Effort((("counters", 2_000_000),), ()))
    assert report.results[0].verdict == "undecided" and "does not exclude the goal" in report.warnings[0].message
