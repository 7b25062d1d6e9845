"""A wrong invariant, planted in an engine, does not become a proof."""

import pytest

from esterel.formal.engines import counters, invariants, pdr
from esterel.formal.portfolio import Effort
from esterel.logic.aig import FALSE
from esterel.source import Source
from esterel.verify.project import Project
from esterel.verify.properties import Request, verify

LATE = "module M: input A; output O; await 300 A; emit O end module"


def outcome(engine):
    report = verify(Project([Source("m.strl", LATE)]), Request(never=["O"]), Effort(((engine, 2_000_000),), ()))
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


def test_a_wrong_barrier(monkeypatch):
    find = counters._BarrierSearch._find_barriers

    def too_strong(self, distances):
        barrier = {location: {0: 0} | dict.fromkeys(self._automaton.counters, 1) for location in distances}
        return ([barrier], []) if self._automaton.counters else find(self, distances)

    monkeypatch.setattr(counters._BarrierSearch, "_find_barriers", too_strong)
    verdict, warning = outcome("counters")
    assert verdict == "undecided" and "has not passed the check" in warning
