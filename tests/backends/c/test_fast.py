"""What makes the fast C fast, judged by its text and by counting the lines that it runs."""

import re

import pytest

from benchmarks import families
from esterel.diagnostics import ProgramError
from esterel.passes import flow
from esterel.passes.flow import PLAIN, Strategy
from esterel.passes.flow.states import AutomatonLimits
from esterel.pipeline import compile_c
from tests.backends.c.support import run_c, write_c
from tests.support import call, program, require

CYCLE = """signal X, Y in loop
  present A then [present X then emit Y end || emit X]
  else [present Y then emit X end || present B then emit Y end] end;
  pause end || loop present [X and A] then emit Z end; pause end
  || loop present [Z and not A] then emit Y end; pause end
end"""


def lines_run(folder, text, level="1", instants=50, **options):
    """Per reaction, while the inputs A to D take turns."""
    require("gcov", "gcc")
    folder.mkdir()
    write_c(folder, text, level=level, **options)
    outputs = "".join(f"void Main_O_{name}() {{}}" for name in "OPQRZ")
    turns = "".join(f"Main_I_{name}(); Main();" for name in "ABCD")
    (folder / "main.c").write_text(f"{outputs} int main() {{ for (int n = 0; n < {instants}; n++) {{ {turns} }} }}")
    call("gcc", "-w", "--coverage", "-c", "prog.c", cwd=folder)
    call("gcc", "-w", "main.c", "prog.o", "-lgcov", cwd=folder)
    call(folder / "a.out", cwd=folder)
    counts = re.findall(r"^ *(\d+)\*?:", call("gcov", "-t", "prog.c", cwd=folder), re.M)
    return sum(map(int, counts)) / (4 * instants)


@pytest.mark.parametrize("level", ["0", "1", "area"])
def test_a_reaction_runs_only_the_active_code(tmp_path, level):
    small, large = (lines_run(tmp_path / str(size), families.sequence(size), level) for size in (20, 1500))
    assert large < 2 * small


def test_only_the_cyclic_part_pays(tmp_path):
    def with_cycle(size):
        text = families.sequence(size).replace("output ", "output Z, ").replace("await A", "await Z")
        return text.replace("end module", f"|| {CYCLE} end module")

    assert "rail" in compile_c(program(with_cycle(20)), level="0").source
    small, large = (lines_run(tmp_path / str(size), with_cycle(size), "0") for size in (20, 600))
    assert large < 1.2 * small


def test_states_that_differ_in_literals_share_their_code():
    source = compile_c(program(families.valued_sequence(300))).source
    assert source.count("Main_O_O(e_") == 1 and source.count("e_O = ") == 1


def test_reachability_drops_what_never_happens():
    text = """module M: input A; output O : integer; signal X, Y in
      loop await A; emit X; await A; emit Y end || loop present [X and Y] then emit O(48611) end; pause end
    end end module"""
    assert "48611" in compile_c(program(text), level="0").source
    assert "48611" not in compile_c(program(text), level="area").source


def priority_chain(size):
    """The counter beside it has states that no output tells apart."""
    inputs, outputs = (", ".join(f"{name}{n}" for n in range(size)) for name in "IO")
    cases = " ".join(f"case I{n} do emit O{n}" for n in range(size))
    return f"""module M: input {inputs}; output {outputs};
      loop present {cases} end; pause end || loop await I0; await I1; await I2 end end module"""


def test_an_automaton_too_wide_for_tables_is_written_out_and_minimal():
    source = compile_c(program(priority_chain(40)), strategy=Strategy(automaton=True)).source
    assert source.count("M_O_O39();") == 1 and "table" not in source and "point" not in source


def test_a_frequent_path_skips_the_decisions_that_it_has_settled(tmp_path):
    watchers = " || ".join(
        f"loop present [X and {name}] then emit O({n}) end; pause end" for n, name in enumerate("ABCD" * 5)
    )
    text = f"""module Main: input A, B, C, D; output O : combine integer with +;
      signal X in loop await 100 A; emit X end || {watchers} end end module"""
    plain = PLAIN._replace(weighed=True)
    before = lines_run(tmp_path / "plain", text, strategy=plain)
    assert lines_run(tmp_path / "paths", text, strategy=plain._replace(paths=True)) < 0.6 * before


@pytest.mark.parametrize("shape", [*flow.LEVELS.values(), Strategy(automaton=True)])
def test_a_program_with_nothing_to_do_stays_alive(tmp_path, shape):
    write_c(tmp_path, "module M: loop pause end end module", strategy=shape)
    assert run_c(tmp_path, 'int M(void); int main(void) { M(); printf("%d", M()); }') == "1"


def test_an_automaton_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(flow, "ONE_AUTOMATON", AutomatonLimits(work=1000, entries=1000))
    assert "e_point" in compile_c(program(families.parallel(2)), strategy=Strategy(automaton=True)).source
    with pytest.raises(ProgramError, match=r"test.strl:1:\d+: error\[limit\].*too large for -A"):
        compile_c(program(families.ring(200)), strategy=Strategy(automaton=True))


@pytest.mark.parametrize("target", ["c", "c-eq"])
def test_an_array_is_not_expanded(target):
    text = """module M: input I : unsigned<{0}>, X : integer; output O : integer;
    var a : integer[{0}] in every I do a[?I] := ?X; emit O(a[0]) end end end module"""
    small, large = (len(compile_c(program(text.format(size)), target).source) for size in (16, 4096))
    assert large < 1.05 * small


@pytest.mark.parametrize("family", families.FAMILIES)
def test_code_grows_in_proportion(family):
    small, large = (len(compile_c(program(family(size)), level="0").source) for size in (30, 300))
    assert large < 13 * small
