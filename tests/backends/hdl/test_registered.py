"""The ports of a `reg` output come straight from flip-flops."""

import json
import re

import pytest

from esterel.passes.rtl.ports import HardwareOptions
from esterel.support.record import replace
from tests.backends.hdl.simulators import compile_design, simulate
from tests.backends.hdl.support import LEVELS, TARGETS, interpreted, random_runs, yosys
from tests.random.trials import first_difference
from tests.support import program, require

# Each output here is `reg`, or is driven only by one that is.
PROGRAMS = {
    "strobes": """main module M: input Start; output { Select, Address, Strobe } : reg;
      loop await immediate Start; emit next { Select, Address }; pause; emit next { Select, Strobe }; pause; pause end
      end module""",
    "values": """main module M: constant K : unsigned<12>; input A, B, I : unsigned<12>;
      output V : reg unsigned<12> init 3, Sum : reg combine unsigned<32> with +, Bits : reg bool[2],
        Set : reg unsigned<12> init K, Flag : reg bool, Row[3] : reg signed<4>;
      sustain next { ?V <= ?I if I, ?Sum <= ?I if I, ?Sum <= 5 if A, ?Bits[0] <= A, ?Bits[1] <= B if I }
      || every A do emit next { ?Set <= trunc(?Set + 1), ?Flag <= not B } end
      || every I do emit next Row[?I mod 3](trunc(?I - ?V)) end
      end module""",
    "opposites": """main module M: input A; output { On, Off, Ever } : reg;
      loop emit next On; pause; await immediate A do emit next Off end; pause end || sustain next Ever
      end module""",
    "instances": """module Pulse: input A; output P : reg unsigned<8>;
      var n : unsigned<8> := 0 in every 2 A do n := trunc(n + 3); emit next P(n) end end end module
      main module M: input A, B; output X : reg unsigned<8>, Y : unsigned<8>;
      run Pulse [X / P] || run Pulse [B / A, Y / P] end module""",
    "suspended": """main module M: input A, Hold, Stop; output { X, Y } : reg, N : reg unsigned<4> init 1;
      weak abort
        weak suspend
          loop emit next X; pause; emit next { Y, ?N <= trunc(?N + 1) }; await A end
        when Hold
      when 9 Stop;
      emit next X
      end module""",
}
PARAMETERS = {"K": 7}
FORMS = [
    (level, options)
    for level in LEVELS
    for options in (HardwareOptions(), HardwareOptions(clock_enable=True, error_port=True, clock_gating=True))
]


def designs(name, target):
    linked = program(PROGRAMS[name])
    return [
        compile_design(
            replace(linked, name=f"M{n}"), target, options, level, verify_passes=target == "verilog" and level == "1"
        )
        for n, (level, options) in enumerate(FORMS)
    ]


def output_ports(built):
    return [net.name for ports in built.pinout.outputs.values() for net in ports if net]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_trace_is_the_interpreters(name, target):
    require("iverilog" if target == "verilog" else "ghdl")
    linked = program(PROGRAMS[name])
    runs = random_runs(linked)
    expected = interpreted(linked, runs, PARAMETERS)
    assert {signal.name for signal in linked.outputs} == {n for trace in expected for s in trace for n in s.outputs}
    jobs = [(built, runs) for built in designs(name, target)]
    for form, traces in zip(FORMS, simulate(jobs, parameters=PARAMETERS), strict=True):
        assert first_difference(expected, traces) is None, form


@pytest.mark.parametrize("name", PROGRAMS)
def test_in_a_yosys_netlist_a_flip_flop_drives_each_bit(name):
    built = designs(name, "verilog")
    values = "chparam -set K 7 M?;" * (name == "values")
    modules = json.loads(yosys("".join(each.text for each in built), f"{values} synth; write_json out.v")[1])["modules"]
    for form, each in zip(FORMS, built, strict=True):
        module = modules[each.pinout.name]
        stored = {bit for cell in module["cells"].values() if "DFF" in cell["type"] for bit in cell["connections"]["Q"]}
        for port in output_ports(each):
            assert set(module["ports"][port]["bits"]) <= stored, (form, port)


@pytest.mark.parametrize("name", PROGRAMS)
def test_in_vhdl_each_port_is_a_copy_of_a_register(name):
    for form, built in zip(FORMS, designs(name, "vhdl"), strict=True):
        concurrent = dict(re.findall(r"^  (\w+) <= (.*?);", built.text, re.M | re.S))
        for port in output_ports(built):
            copied = re.fullmatch(r"(?:\w+\()?(\w+)(?:\(\d+ downto 0\))?\)?", concurrent[port])
            assert copied and copied[1] not in concurrent and f"signal {copied[1]} :" in built.text, (form, port)
