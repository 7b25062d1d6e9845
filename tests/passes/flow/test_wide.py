"""Wide programs: they react as the interpreter does, and a reaction costs what happens in it."""

import re

import pytest

from benchmarks import wide
from esterel.diagnostics import ProgramError
from esterel.passes import flow
from esterel.passes.flow import PLAIN
from esterel.passes.flow.wide import plan
from esterel.pipeline import compile_c
from tests.backends.c.support import run_c, write_c
from tests.passes.flow.crowds import WIDE_SHAPES, crowd, difference
from tests.random.adapters.classic import traces_of
from tests.random.trials import expected_traces, first_difference, make_trial
from tests.support import call, program, require

SCALES = {wide.switchboard: 4}  # one test of a signal is so cheap that it takes more of them to be worth a visit


@pytest.fixture(autouse=True)
def compilers():
    for tool in ("gcc", "clang", "g++"):
        require(tool)


@pytest.fixture
def always_wide(monkeypatch):
    """The cost model still chooses the batches, but never prefers the plain flow, as it may for a small program."""
    monkeypatch.setattr(plan, "ADVANTAGE", 0)
    monkeypatch.setattr(plan, "ADVANTAGE_IF_REGULAR", 0)
    monkeypatch.setattr(flow, "AUTOMATON_FIRST", 0)
    monkeypatch.setattr(flow, "LEAST_WIDTH", 0)


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_of_many_instances(seed):
    try:
        assert difference(crowd(seed), seed, WIDE_SHAPES[seed % len(WIDE_SHAPES)]) is None
    except ProgramError as error:
        assert error.diagnostics[0].kind == "causality"


@pytest.mark.parametrize("family", [*wide.SPARSE, wide.busy_locks], ids=lambda family: family.__name__)
def test_a_family_in_the_wide_form_reacts_as_the_interpreter_does(always_wide, family):
    trial = make_trial(family(30 * SCALES.get(family, 1)), 1)
    assert compile_c(trial.program).routine.subroutines
    assert first_difference(expected_traces(trial), traces_of("c", trial, "1", verify_passes=True)) is None


def lines_run(folder, text, instants=200):
    """For each reaction after the second, with one input in each."""
    require("gcov", "gcc")
    folder.mkdir()
    write_c(folder, text)
    linked = program(text)
    outputs = "".join(f"void Main_O_{signal.name}() {{}}" for signal in linked.outputs)
    inputs = [f"Main_I_{signal.name}" for signal in linked.inputs]
    (folder / "main.c").write_text(
        f"""int rand(), Main(); {outputs} void {"(), ".join(inputs)}(), __gcov_reset();
        void (*inputs[])() = {{{", ".join(inputs)}}};
        int main() {{
          Main(); Main(); __gcov_reset();
          for (int n = 0; n < {instants}; n++) {{ inputs[rand() % {len(inputs)}](); Main(); }}
        }}"""
    )
    call("gcc", "-w", "--coverage", "-c", "prog.c", cwd=folder)
    call("gcc", "-w", "main.c", "prog.o", "-lgcov", cwd=folder)
    call(folder / "a.out", cwd=folder)
    return sum(map(int, re.findall(r"^ *(\d+)\*?:", call("gcov", "-t", "prog.c", cwd=folder), re.M))) / instants


@pytest.mark.parametrize("family", wide.SPARSE, ids=lambda family: family.__name__)
def test_three_times_the_threads_cost_little_more(always_wide, tmp_path, family):
    small, large = (lines_run(tmp_path / str(size), family(size * SCALES.get(family, 1))) for size in (70, 210))
    assert large < 1.5 * small


@pytest.mark.parametrize("family", [wide.locks, wide.busy_locks, wide.restarted])
def test_instances_have_one_body(family):
    assert compile_c(program(family(210))).source.count("% 3") <= 2


def test_busy_instances_are_stepped_with_vector_instructions(tmp_path):
    write_c(tmp_path, wide.busy_locks(210))
    call("gcc", "-O2", "-ftree-vectorize", "-fopt-info-vec-optimized=report", "-c", "prog.c", cwd=tmp_path)
    assert "loop vectorized" in (tmp_path / "report").read_text()


def test_an_error_names_the_instance_that_failed(tmp_path):
    runs = " || ".join(f"run Unit{n} / Unit [signal I{n} / I]" for n in range(210))
    text = f"""module Unit: input I; var x := 0 : integer in await I; await I; x := 1 / x; halt end end module
    module Main: input {", ".join(f"I{n}" for n in range(210))}; {runs} end module"""
    compiled = write_c(tmp_path, text)
    assert compiled.source.count("esterel_divide(") == 2  # its definition, and the one body
    main = """#include "prog_interface.h"
    int main(void) { Main(); Main_I_I77(); Main(); Main_I_I77(); Main(); printf("%d", Main_getError()); }"""
    assert compiled.failures[int(run_c(tmp_path, main)) - 1].place.path == ("Unit77",)


@pytest.mark.parametrize("count", [70, 1030])
def test_each_of_many_inputs_comes_once_with_its_value(tmp_path, count):
    inputs = ", ".join(f"I{n}" + " : integer" * (n % 10 == 9) for n in range(count))
    threads = (
        f"every I{n} do emit Sum({f'?I{n}' if n % 10 == 9 else n}) end"
        for n in sorted({1, 33, 38, 39, count - 2, count - 1})
    )
    text = f"module Main: input {inputs}; output Sum : combine integer with +; {' || '.join(threads)} end module"
    assert "e_came" in write_c(tmp_path, text, strategy=PLAIN._replace(waking=True)).source
    last = count - 2
    main = f"""#include "prog_interface.h"
    void Main_O_Sum(integer sum) {{ printf("%d ", sum); }}
    int main(void) {{
      Main(); Main_I_I1(); Main_I_I33(); Main_I_I{last}(); Main_I_I33(); Main(); Main();
      Main_I_I39(5); Main_I_I39(5000); Main_I_I{last + 1}(20000); Main(); Main_I_I38(); Main(); Main();
    }}"""
    assert run_c(tmp_path, main).split() == [str(34 + last), "25000", "38"]
