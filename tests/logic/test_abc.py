"""Finding ABC, its answers in every version, and its failures."""

import shutil

import pytest

from esterel.diagnostics import UsageError
from esterel.logic.abc import NAMES, AbcError, Safety, check_safety, find_abc, restructure
from esterel.logic.aig import FALSE, TRUE, Aig
from esterel.logic.network import Network
from esterel.support.budget import Budget, OutOfBudget
from tests.support import missing


def script(path, text=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def test_abc_is_found_by_variable_then_path_then_package(tmp_path, monkeypatch):
    monkeypatch.delenv("ESTEREL_ABC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    packaged = script(tmp_path / "pyosys" / "yosys-abc")
    (tmp_path / "pyosys" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert find_abc() == packaged
    on_path = script(tmp_path / "bin" / "abc")
    assert find_abc() == on_path
    monkeypatch.setenv("ESTEREL_ABC", packaged)
    assert find_abc() == packaged
    monkeypatch.setenv("ESTEREL_ABC", "")
    assert find_abc() is None
    monkeypatch.setenv("ESTEREL_ABC", "nowhere")
    with pytest.raises(UsageError, match="nowhere"):
        find_abc()


@pytest.fixture(params=["on the path", "in pyosys"])
def abc(request, monkeypatch):
    """The two word their answers differently. Without pyosys, both runs use the copy on the path."""
    monkeypatch.delenv("ESTEREL_ABC", raising=False)
    on_path = next(filter(None, map(shutil.which, NAMES)), None)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        packaged = find_abc()
    found = on_path or packaged if request.param == "on the path" else packaged or on_path
    return found or missing("needs ABC: apt-get install berkeley-abc")


def test_a_goal_that_simplifies_to_false_is_proved(abc):
    aig = Aig()
    given = aig.input()
    assert check_safety(abc, aig, aig.xor(aig.delayed(given), aig.delayed(given))).proved
    assert check_safety(abc, Aig(), FALSE) == Safety(proved=True)


def test_a_goal_that_takes_an_invariant_is_proved(abc):
    aig = Aig()
    step, ring = aig.input(), [aig.latch() ^ 1, *[aig.latch() for _ in range(5)]]
    for position, latch in enumerate(ring):
        aig.connect(latch, aig.mux(step, ring[position - 1], latch))
    proved, _, cubes = check_safety(abc, aig, aig.and_(ring[1], ring[4]))
    assert proved and cubes
    for token in range(6):  # the first latch is stored negated
        state = {2 * n + ((n == token) == (n == 0)) for n in range(6)}
        assert not any(state.issuperset(cube) for cube in cubes)


def test_a_counterexample_gives_the_inputs_in_their_order(abc):
    aig = Aig()
    first = aig.input()
    was_first, second = aig.delayed(first), aig.input()
    second_instant = aig.delayed(aig.delayed(TRUE) ^ 1)
    bad = aig.all_of([second_instant, was_first, second, first ^ 1, aig.delayed(second) ^ 1])
    assert check_safety(abc, aig, bad) == Safety(counterexample=[[True, False], [False, True]])


def test_a_counterexample_without_inputs(abc):
    aig = Aig()
    assert check_safety(abc, aig, aig.delayed(aig.delayed(TRUE))) == Safety(counterexample=[[], [], []])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("echo out of memory; exit 3", r"status 3.*\n  out of memory"),
        ("echo Property proved", "no result"),
        ("echo 'aig 1 1 0 1 0\n2' > simplified.aig; echo fine > status", "unknown form"),
    ],
)
def test_a_failure_is_an_error_with_its_cause(text, cause, tmp_path):
    with pytest.raises(AbcError, match=cause):
        check_safety(script(tmp_path / "abc", text), Aig(), TRUE)


def test_the_budget_ends_a_run(tmp_path):
    budget = Budget(2, on_work=lambda: setattr(budget, "remaining", budget.remaining - 1))
    with pytest.raises(OutOfBudget):
        check_safety(script(tmp_path / "abc", "exec sleep 600"), Aig(), TRUE, budget=budget)


def test_a_false_dependence_on_a_tracked_source_is_removed(tmp_path):
    network = Network(4, tracked=[3])
    sink = network.add_sink(network.conjoin([2, 4]))
    answer = f".model logic\n.names n1 n2 n3 n{sink}\n110 1\n111 1\n.end\n"
    devious = script(tmp_path / "abc", f"printf '{answer}' > result.blif")
    restructure(devious, "", network, [1, 2, 3])
    assert network.fanins[network.driver(sink) >> 1] == (2, 4)
    assert list(network.violations({0, 1, 2})) == []
