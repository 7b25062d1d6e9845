"""Instances that run in sequence share their control."""

import pytest

from esterel.ir.circuit.netlist import Register
from esterel.passes.datapath import build_data_path, passes_for
from esterel.pipeline import build_circuit
from tests.backends.hdl.support import assert_agrees
from tests.support import program

SEND = """module Send: input Tick, Byte : value unsigned<[8]>; output Line : reg, Done;
var shift : unsigned<[8]> := ?Byte in
  await Tick; await Tick;
  repeat 3 times await Tick; emit next Line if shift > 127; shift := trunc(shift << 1); await Tick end;
  await Tick; emit Done
end end module
"""


def sender(body):
    return (
        f"{SEND} main module M: input Tick, Go, Byte : value unsigned<[8]>; output Line : reg, Done; {body} end module"
    )


def control_registers(text, shared):
    passes = [name for name in passes_for("1") if shared or name != "recode-control"]
    flow = build_data_path(build_circuit(program(text), checks=False), "1", passes, verify_passes=True)
    return sum(isinstance(term.detail, Register) for term in flow.live())


def test_instances_in_sequence_share_and_those_in_parallel_do_not():
    in_sequence = sender("loop await Go; run Send; run Send; await Go; run Send; run Send end")
    assert control_registers(in_sequence, True) <= control_registers(in_sequence, False) - 8
    in_parallel = sender("loop await Go; run Send end || loop await Tick; await Go; run Send end")
    assert control_registers(in_parallel, True) >= control_registers(in_parallel, False) - 3


@pytest.mark.parametrize(("target", "level"), [("verilog", "1"), ("vhdl", "1"), ("verilog", "speed")])
def test_shared_control_gives_the_trace(target, level):
    body = "loop await Go; abort run Send; run Send when Go and Tick; if ?Byte > 9 then run Send end; run Send end"
    assert_agrees(sender(body), target, level)
