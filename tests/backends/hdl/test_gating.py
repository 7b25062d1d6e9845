"""Weak suspension, as enables and as gated clocks."""

import pytest

from esterel.passes.rtl.ports import HardwareOptions
from esterel.support.record import replace
from tests.backends.hdl.simulators import compile_design, simulate
from tests.backends.hdl.support import (
    LEVELS,
    TARGETS,
    assert_clean,
    assert_traces,
    design,
    interpreted,
    random_runs,
    synthesised,
    word_cells,
)
from tests.random.trials import first_difference
from tests.support import program, require

# Values pass between the domains in every direction with no logic between, which is where races would show.
NESTED = """module M:
input Outer, Inner, Kill, Leave, I : unsigned<4>;
output O : unsigned<4>, P : unsigned<4>, Q : unsigned<4>, Turn, Echo, Done;
signal Root := 0 : unsigned<4> in
  every immediate I do emit Root(?I) end
||
  loop
    trap T in
      weak suspend
        signal Middle := 1 : unsigned<4>, S in
          sustain { ?Middle <= pre(?Root), ?O <= pre(?Middle), S if I, Echo if pre(S) }
        ||
          weak suspend
            var x := 2 : unsigned<4>, seen : unsigned<4>[3] := 0 in
              repeat 3 times
                emit { ?P <= x, ?Q <= seen[1] }; x := pre(?Middle); seen[trunc<3>(x)] := x; pause; emit Turn; pause
              end
            end
          when immediate Inner;
          emit Done;
          await Leave; exit T
        end
      when Outer
    end;
    pause
  each Kill
end
end module"""


@pytest.mark.parametrize("target", TARGETS)
def test_both_forms_give_the_interpreters_trace_at_every_level(target):
    require("iverilog" if target == "verilog" else "ghdl")
    linked = program(NESTED)
    runs = random_runs(linked, 12)
    forms = [(level, gating, enable) for level in LEVELS for gating, enable in ((0, 0), (1, 0), (1, 1))]
    designs = [
        compile_design(replace(linked, name=f"M{n}"), target, HardwareOptions(bool(enable), False, bool(gating)), level)
        for n, (level, gating, enable) in enumerate(forms)
    ]
    expected = interpreted(linked, runs)
    assert any("Done" in step.outputs for trace in expected for step in trace)
    for form, traces in zip(forms, simulate([(built, runs) for built in designs]), strict=True):
        assert first_difference(expected, traces) is None, form


def test_each_region_has_one_gate_and_only_on_request():
    assert word_cells(design(NESTED, clock_gating=True))["M_clock_gate"] == 2
    assert "clock_gate" not in design(NESTED).text


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("gating", [False, True])
def test_the_tools_take_it(target, gating):
    assert_clean(design(NESTED, target, clock_gating=gating))


def test_the_gated_netlist_gives_the_same_trace():
    linked, built = program(NESTED), design(NESTED, clock_gating=True)
    runs = random_runs(linked)
    assert_traces(built._replace(text=synthesised(built.text, "M")[0]), runs, interpreted(linked, runs))


def test_the_gate_can_be_replaced():
    """By one that never stops the clock, which must show."""
    own = "`define ESTEREL_OWN_CLOCK_GATE\nmodule M_clock_gate(input a, b, output c); assign c = a; endmodule\n"
    require("iverilog")
    linked = program(NESTED)
    runs = random_runs(linked)
    [traces] = simulate([(design(NESTED, clock_gating=True), runs)], own)
    assert first_difference(interpreted(linked, runs), traces) is not None
