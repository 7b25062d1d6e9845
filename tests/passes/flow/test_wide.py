"""Wide programs: they react as the interpreter does, and a reaction costs what happens in it."""

import re

import pytest

from benchmarks import wide
from esterel import pipeline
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

# One test of a signal, or one lane of a vector, is so cheap that it takes more of them to be worth a visit.
SCALES = {wide.switchboard: 4, wide.watchers: 3, wide.alarms: 2, wide.edges: 2, wide.dispatcher: 5, wide.beacons: 3}


@pytest.fixture(autouse=True)
def compilers():
    for tool in ("gcc", "clang", "g++"):
        require(tool)


@pytest.fixture
def always_wide(monkeypatch):
    """The cost model still chooses the batches, but never prefers the plain flow, as it may for a small program."""
    monkeypatch.setattr(plan, "ADVANTAGE", 0)
    monkeypatch.setattr(plan, "ADVANTAGE_IF_REGULAR", 0)
    monkeypatch.setattr(plan, "BUSY", 2)
    monkeypatch.setattr(flow, "AUTOMATON_FIRST", 0)
    monkeypatch.setattr(flow, "LEAST_WIDTH", 0)


@pytest.mark.parametrize("seed", range(len(WIDE_SHAPES)))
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


@pytest.mark.parametrize(
    ("body", "is_kept"),
    [
        ("[ {sustainer} || {reader} ]", True),
        ("loop [ {sustainer} || {reader} ] each C", True),
        ("[ suspend [ {sustainer} || {reader} ] when C || {reader} ]", False),  # one reads while it cannot run
        ("[ {sustainer} || every C do emit S end || {reader} ]", False),
    ],
)
def test_a_sustained_signal_is_kept_only_where_its_thread_alone_decides_it(body, is_kept):
    threads = {
        "sustainer": "loop await A; abort sustain S when B end",
        "reader": "every D do present S then emit O end end",
    }
    text = f"module Main: input A, B, C, D; output O; signal S in {body.format(**threads)} end end module"
    assert ("S_level" in compile_c(program(text), strategy=PLAIN._replace(waking=True)).source) == is_kept
    assert difference(text, 1, "waking") is None


def lines_run(folder, text, instants=200, **options):
    """For each reaction after the third, with one input in each."""
    require("gcov", "gcc")
    folder.mkdir()
    write_c(folder, text, **options)
    linked = program(text)
    outputs = "".join(f"void Main_O_{signal.name}() {{}}" for signal in linked.outputs)
    outputs += "".join(f"int Main_S_{signal.name}() {{ return rand() % 99; }}" for signal in linked.sensors)
    inputs = [f"Main_I_{signal.name}" for signal in linked.inputs if not signal.name.startswith("R")]
    inputs = inputs[4:] or inputs  # among many, the first few may concern all the threads
    (folder / "main.c").write_text(
        f"""int rand(), Main(); {outputs} void {"(), ".join(inputs)}(), __gcov_reset();
        void (*inputs[])() = {{{", ".join(inputs)}}};
        int main() {{
          Main(); Main(); Main(); __gcov_reset();
          for (int n = 0; n < {instants}; n++) {{ inputs[rand() % {len(inputs)}](); Main(); }}
        }}"""
    )
    return lines_of_main(folder) / instants


def lines_of_main(folder):
    call("gcc", "-w", "--coverage", "-c", "prog.c", cwd=folder)
    call("gcc", "-w", "main.c", "prog.o", "-lgcov", cwd=folder)
    call(folder / "a.out", cwd=folder)
    return sum(map(int, re.findall(r"^ *(\d+)\*?:", call("gcov", "-t", "prog.c", cwd=folder), re.M)))


@pytest.mark.parametrize("family", wide.SPARSE, ids=lambda family: family.__name__)
def test_three_times_the_threads_cost_little_more(always_wide, tmp_path, family):
    small, large = (lines_run(tmp_path / str(size), family(size * SCALES.get(family, 1))) for size in (66, 198))
    assert large < 1.5 * small


def test_a_program_that_is_not_proved_constructive_sleeps_too(always_wide, monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "_is_constructive", lambda *_: False)
    small, large = (lines_run(tmp_path / str(size), wide.cycles(size)) for size in (70, 140))
    assert large < 1.2 * small


def test_a_reaction_to_a_list_does_not_look_at_absent_signals(always_wide, tmp_path):
    def lines(size):
        (folder := tmp_path / str(size)).mkdir()
        write_c(folder, wide.switchboard(size), reentrant=True)
        (folder / "main.c").write_text(
            """#include "prog_interface.h"
            Main_state state; Main_inputs in; Main_outputs out; Main_events events = {1, {77}}; void __gcov_reset();
            int main() {
              Main_reactToList(&state, &in, &out, &events); __gcov_reset();
              for (int n = 0; n < 10; n++) Main_reactToList(&state, &in, &out, &events);
            }"""
        )
        return lines_of_main(folder)

    assert lines(1000) <= lines(200)


@pytest.mark.parametrize("form", [{"strategy": PLAIN._replace(waking=True)}, {"strategy": PLAIN}, {"target": "c-eq"}])
def test_lists_and_masks_may_take_turns(tmp_path, form):
    write_c(tmp_path, wide.switchboard(101), reentrant=True, **form)
    main = """#include <stdlib.h>
    #include "prog_interface.h"
    int main(void) {
      Main_state state; Main_inputs in; Main_outputs out; Main_events events; unsigned n, wrong = 0, seen = 0;
      Main_reset(&state);
      for (int instant = 0; instant < 300; instant++) {
        char wanted[101] = {0};
        Main_clearInputs(&in);
        events.input_count = rand() % 5;
        for (n = 0; n < events.input_count; n++) wanted[(5 * (events.inputs[n] = rand() % 101) + 2) % 101] = 1;
        if (rand() % 3) {
          events.inputs[events.input_count++] = 101 + rand();
          Main_set_I3(&in);
          Main_reactToList(&state, &in, &out, &events);
          for (n = 0; n < events.output_count; n++, seen++) wanted[events.outputs[n]]--;
        } else {
          for (n = 0; n < events.input_count; n++) in.present[events.inputs[n] / 32] |= 1u << events.inputs[n] % 32;
          Main_react(&state, &in, &out);
          for (n = 0; n < 101; n++) wanted[n] -= out.present[n / 32] >> n % 32 & 1;
        }
        for (n = 0; n < 101; n++) wrong += wanted[n] != 0;
      }
      printf("%u %d", wrong, seen > 200);
    }"""
    assert run_c(tmp_path, main) == "0 1"


def test_each_of_many_sensors_is_read_once_in_each_instant_that_needs_it(tmp_path):
    sensors = [f"G{n}" for n in range(40)]
    readers = " || ".join(f"every I do emit Sum(?{name} + ?{name}) end" for name in sensors)
    interface = f"input I; sensor {', '.join(f'{name} : integer' for name in sensors)};"
    write_c(tmp_path, f"module Main: {interface} output Sum : combine integer with +; {readers} end module")
    main = f"""#include "prog_interface.h"
    int now, calls, wrong;
    {"".join(f"integer Main_S_{name}(void) {{ calls++; return now; }}" for name in sensors)}
    void Main_O_Sum(integer sum) {{ wrong += sum != 80 * now; }}
    int main(void) {{
      Main();
      for (int gap = 0; gap < 90; gap++) {{ for (int n = 0; n < gap; n++) Main(); now++; Main_I_I(); Main(); }}
      printf("%d %d", calls, wrong);
    }}"""
    assert run_c(tmp_path, main) == "3600 0"


def test_a_sleeping_task_has_the_record_of_one_that_is_reported_in_every_instant(tmp_path):
    main = """#include <stdlib.h>
    #include "prog_interface.h"
    void Main_O_O0(void) {} void Main_O_O1(void) {} void Main_O_O2(void) {} void Main_O_O3(void) {}
    int main(void) {
      void (*inputs[])(void) = {Main_I_I0, Main_I_I1, Main_I_I2, Main_I_I3, Main_I_I4};
      for (int instant = 0; instant < 400; instant++) {
        for (int n = 0; n < 5; n++) {
          if (rand() % 5 == 0) inputs[n]();
          if (Main_exec_status_array[n]->active && rand() % 6 == 0) Main_exec_status_array[n]->pRet();
        }
        if (instant % 50 == 49) Main_reset(); else Main();
        for (__ExecStatus **t = Main_exec_status_array; *t; t++)
          printf("%d%d%d%d%d%d ", (*t)->start, (*t)->kill, (*t)->active, (*t)->suspended, (*t)->prev_active,
                 (*t)->prev_suspended);
      }
    }"""
    records = []
    for strategy in (PLAIN, PLAIN._replace(waking=True)):
        assert bool(write_c(tmp_path, wide.workers(5), strategy=strategy).routine.changed_tasks) == strategy.waking
        records.append(run_c(tmp_path, main).split())
    assert records[0] == records[1] and len(set(records[0])) >= 10


@pytest.mark.parametrize("family", [wide.locks, wide.busy_locks, wide.restarted, wide.held])
def test_instances_have_one_body(family):
    assert compile_c(program(family(210))).source.count("% 3") <= 2


def test_a_few_sleepers_do_not_keep_large_instances_from_sharing_a_body():
    idle = " || ".join(f"loop await A; await B; await C; emit O{n % 2} end" for n in range(6))
    busy = " || ".join(f"loop {'pause; ' * (1 + n % 6)} emit V(N * {n}) {'; pause' * (n // 6)} end" for n in range(30))
    runs = " || ".join(f"run Unit [signal I{n} / A, I{n + 1} / B, I{n + 2} / C]" for n in range(10))
    ports = "output O0, O1, V : combine integer with +;"
    text = f"""module Unit: input A, B, C; {ports} constant N = 7777 : integer; {idle} || {busy} end module
    module Main: input {", ".join(f"I{n}" for n in range(40))}; {ports} {runs} end module"""
    trial = make_trial(text, 1)
    assert compile_c(trial.program).source.count(str(7777 * 29)) == 1
    assert first_difference(expected_traces(trial), traces_of("c", trial, "1", verify_passes=True)) is None


def test_instances_with_ports_of_their_own_have_one_body():
    assert len(compile_c(program(wide.meters(210))).routine.subroutines) < 12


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
