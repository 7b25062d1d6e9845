"""Every level keeps the behaviour, with and without the optional tools."""

import shutil
import sys
from functools import cache
from unittest.mock import patch

import pytest

from esterel.backends.netlist import format_blif
from esterel.ir.circuit.netlist import statistics
from esterel.passes.sequential import driver, optimise, parts, search
from esterel.passes.sequential.recipes import RECIPES
from esterel.pipeline import build_circuit, link_files
from tests.passes.causality.families import sequence
from tests.passes.sequential.support import assert_same_control, plain
from tests.random.comparison import BRIEF_AREA
from tests.random.generator import generate
from tests.support import EXAMPLES, call, esterel, require

LEVELS = list(RECIPES)
FULL_AREA = RECIPES["area"]
WATCH = EXAMPLES / "wristwatch" / "wristwatch.strl"
PROFILES = "pure", "data", "tasks", "v7"


@pytest.fixture(autouse=True)
def brief_search(monkeypatch):
    monkeypatch.setitem(RECIPES, "area", BRIEF_AREA)


@cache
def watch(level):
    with patch.dict(RECIPES, area=FULL_AREA):
        return build_circuit(link_files([WATCH], None), level, checks=False, verify_passes=True)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("profile", PROFILES)
def test_random_programs_keep_their_control(profile, level):
    circuit = plain(generate(LEVELS.index(level), profile), software=True)
    result = optimise(circuit, level, verify_passes=True)
    assert_same_control(circuit, result)
    assert len(result.registers()) <= len(circuit.registers())


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("body", ["nothing", "halt", "sustain O", "loop present A then emit O end; pause end"])
def test_circuits_with_hardly_any_logic(body, level):
    circuit = plain(f"module M: input A; output O; {body} end module")
    assert_same_control(circuit, optimise(circuit, level, verify_passes=True))


def test_each_level_meets_its_aim():
    translated, cheap, small, fast = [statistics(watch(level)) for level in ("0", "1", "area", "speed")]
    assert small.registers <= cheap.registers < translated.registers
    assert small.registers <= translated.registers // 2
    assert max(small.literals, cheap.literals) < translated.literals * 0.7
    assert fast.levels <= 3 < translated.levels


@pytest.mark.parametrize("level", LEVELS)
def test_abc_proves_the_result(level, tmp_path):
    require("berkeley-abc")
    circuit = plain(generate(7, "tasks"))
    circuit.program.exclusions = circuit.program.implications = ()  # ABC would not know them
    (tmp_path / "a.blif").write_text(format_blif(circuit))
    (tmp_path / "b.blif").write_text(format_blif(optimise(circuit, level)))
    assert "Networks are equivalent" in call("berkeley-abc", "-s", "-q", "dsec a.blif b.blif", cwd=tmp_path)


@pytest.mark.parametrize("level", ["area", "speed"])
def test_without_abc_pyeda_or_cudd(level, monkeypatch):
    expected = watch(level)
    monkeypatch.setenv("ESTEREL_ABC", "")
    monkeypatch.setenv("ESTEREL_BDD", "oxidd")
    monkeypatch.setitem(sys.modules, "pyeda", None)
    result = optimise(watch("0"), level, verify_passes=True)
    assert_same_control(watch("0"), result)
    assert len(result.registers()) <= len(expected.registers()) + 2


@pytest.mark.parametrize(("level", "tool", "cause"), [("area", "false", "status 1"), ("speed", "true", "no result")])
def test_an_abc_that_fails_is_reported_and_left_out(level, tool, cause, monkeypatch, capsys):
    monkeypatch.setenv("ESTEREL_ABC", shutil.which(tool))
    assert_same_control(watch("0"), optimise(watch("0"), level, verify_passes=True))
    warning = capsys.readouterr().err
    assert warning.startswith("esterel: warning: the passes that use ABC are left out") and cause in warning


@pytest.mark.parametrize("level", LEVELS)
def test_a_spent_budget_costs_only_quality(level, monkeypatch):
    for work in 0, 5000, 40_000:
        monkeypatch.setitem(RECIPES, level, RECIPES[level]._replace(least_work=work, work_per_literal=0))
        assert_same_control(watch("0"), optimise(watch("0"), level, verify_passes=True))


@pytest.fixture
def always_in_parts(monkeypatch):
    monkeypatch.setattr(driver, "ALWAYS_WHOLE", 0)
    monkeypatch.setattr(driver, "_has_few_states", lambda _: False)
    monkeypatch.setattr(parts, "LARGEST_THREAD", 0)
    monkeypatch.setattr(parts, "SMALLEST_PART", 15)
    monkeypatch.setitem(RECIPES, "area", BRIEF_AREA._replace(least_work=100_000))


@pytest.mark.parametrize("sliced", [False, True])
@pytest.mark.parametrize("profile", PROFILES)
def test_part_by_part(profile, sliced, monkeypatch, always_in_parts):
    if sliced:
        monkeypatch.setattr(parts, "LARGEST_PART", 0)
        monkeypatch.setattr(parts, "SLICE", 50)
    circuit = plain(generate(5, profile), software=True)
    names = []
    result = optimise(circuit, "speed" if sliced else "area", True, lambda name, _: names.append(name))
    assert names[0] == "part-by-part"
    assert_same_control(circuit, result)
    assert len(result.registers()) <= len(circuit.registers())


def test_instances_of_a_module_are_optimised_once_and_keep_their_own_names(monkeypatch, always_in_parts):
    body = "loop weak suspend await A; await B; await A; emit O; await B; await A; await A when C end"
    runs = " || ".join(f"run Copy{n} / Sub [signal A{n} / A, O{n} / O]" for n in range(5))
    main = f"module M: input A0, A1, A2, A3, A4, B, C; output O0, O1, O2, O3, O4; {runs} end module"
    circuit = plain(f"module Sub: input A, B, C; output O; {body} end module {main}")
    copies, transplanted = [], driver.transplanted
    monkeypatch.setattr(driver, "transplanted", lambda *given: copies.append(given) or transplanted(*given))
    result = optimise(circuit, "area", verify_passes=True)
    assert_same_control(circuit, result)
    assert len(copies) >= 3 and len(result.registers()) < len(circuit.registers())
    paths = {register.label.place.path for register in result.registers().values()}
    assert paths >= {(f"Copy{n}",) for n in range(5)}


def test_the_cheap_level_leaves_a_big_circuit_alone():
    circuit = plain(sequence(2500))
    assert optimise(circuit, "1") is circuit


def test_the_cheap_level_takes_more_logic_where_there_are_few_registers():
    tests = " ".join(f"elsif ?I = {n} then emit O({n})" for n in range(1, 700))
    circuit = plain(f"module M: input I : integer; output O : integer; every I do if ?I = 0 {tests} end end end module")
    assert statistics(circuit).literals > 3000
    assert len(optimise(circuit, "1").registers()) < len(circuit.registers())


def test_the_result_does_not_depend_on_hashing_or_on_being_verified():
    arguments = "compile", WATCH, "-t", "blif", "-O", "speed", "-o", "-"
    first = esterel(*arguments, env={"PYTHONHASHSEED": "1"})
    second = esterel(*arguments, "--verify-passes", env={"PYTHONHASHSEED": "2"})
    assert ".latch" in first.stdout and first.stdout == second.stdout


def test_two_outputs_on_one_wire_need_no_buffer_at_speed():
    body = "every [A and B] do emit O; emit P end || loop present [A or B or C] then emit Q end; pause end"
    circuit = plain(f"module M: input A, B, C; output O, P, Q; {body} end module")
    assert len(set(circuit.outputs.values())) == 2
    assert len(set(optimise(circuit, "speed").outputs.values())) == 3


def test_signals_that_no_sample_shows_keep_their_names():
    stages = " || ".join(f"loop await T{n}; await T{n}; emit T{n + 1} end" for n in range(120))
    names = [f"T{n}" for n in range(1, 121)]
    body = f"signal {', '.join(names)} in {stages} || every T120 do emit O end end"
    result = optimise(plain(f"module M: input T0; output O; {body} end module"), "1")
    assert {node.label.name for node in result.nodes if node.label and node.label.role == "signal"} >= set(names[:-1])


@pytest.mark.parametrize("name", ["other-encodings", "fewest-luts"])
def test_the_searches_for_area_gain_some(name):
    areas = []
    measure = driver.Pass("measure", lambda context: areas.append(search.area(context.editor)))
    passes = {each.name: each for each in RECIPES["area"].passes}
    chosen = [passes["reachable-states"], measure, passes[name], measure._replace()]
    result = driver.follow(BRIEF_AREA._replace(passes=chosen), watch("0"), True, None)
    assert_same_control(watch("0"), result)
    assert areas[1] < areas[0]
