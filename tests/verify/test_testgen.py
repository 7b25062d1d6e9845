"""Generated scripts cover what an exhaustive search reaches, as `run --coverage` measures it."""

import itertools

import esterel
from esterel.verify.coverage import coverage_points
from tests.support import EXAMPLES
from tests.support import esterel as command
from tests.verify.campaign import trials


def listed(points):
    return sorted(map(str, points))


def test_random_programs():
    pure = (trial for _, trial in trials(7000) if not trial.request.assumptions)
    for trial in itertools.islice(pure, 6):
        design = esterel.loads(trial.text, "Main")
        tests = design.testgen()
        assert not tests.undecided
        assert listed(design.coverage(tests.script).covered) == listed(tests.covered)
        reached = [p for p in coverage_points(trial.program) if any(s in trial.truth.started for s in p.statements)]
        assert len(tests.covered) == len(reached)


def test_what_the_linker_adds_is_no_point():
    text = "module M: input A; output O : reg; every A do sustain next O end end module"
    tests = esterel.loads(text).testgen()
    assert tests.covered
    assert not tests.unreachable


def test_a_point_that_hangs_on_the_host_is_named():
    text = "module M: function F() : boolean; input A; output O; await A; if F() then emit O end end module"
    tests = esterel.loads(text).testgen()
    assert tests.status == 3
    assert "the emission of O, which depends on function F" in str(tests)
    assert [point.description for point in tests.covered] == ["the pause", "the branch where the delay elapses"]


def test_commands(tmp_path):
    files = [EXAMPLES / "lift" / f"{name}.strl" for name in ("lift", "door", "request", "sweep")]
    generated = command("testgen", *files)
    assert generated.returncode == 0
    measured = command("run", *files, "--coverage", stdin=generated.stdout)
    assert measured.returncode == 0
    assert generated.stderr.replace("unreachable", "not covered").startswith(measured.stderr.rstrip())
    idle = command("run", *files, "--coverage", stdin=";")
    assert idle.stderr.count("not covered") > measured.stderr.count("not covered")
    assert command("testgen", *files, "-o", tmp_path / "all.esi").stdout == generated.stderr
    assert (tmp_path / "all.esi").read_text() == generated.stdout
