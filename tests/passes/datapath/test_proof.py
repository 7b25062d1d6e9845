"""`--verify-passes` proves the passes on real blocks, and catches a pass that is wrong."""

from pathlib import Path

import pytest

from esterel.diagnostics import EsterelError
from esterel.ir.dataflow.terms import Form
from esterel.ir.operators import Op
from esterel.passes.datapath import PASSES, binding, build_data_path, counters, passes_for, search, words
from esterel.pipeline import build_circuit, link_files
from tests.support import program

BLOCKS = Path(__file__).parents[3] / "benchmarks" / "blocks"


def verified(name, level="1"):
    circuit = build_circuit(link_files([BLOCKS / name / f"{name}.strl"]), "0", checks=False)
    return build_data_path(circuit, level, passes_for(level), verify_passes=True)


@pytest.mark.parametrize(("name", "level"), [("pid", "area"), ("boxcar", "1"), ("stepper", "speed"), ("cordic", "0")])
def test_each_pass_is_proved(name, level, monkeypatch):
    monkeypatch.setattr(search, "VARIANTS", {})
    assert verified(name, level).outputs


def test_a_long_memory_and_a_wide_multiplier_cost_the_proof_little():
    text = """module M: input A, { X, Y } : value integer, At : value unsigned<60000>; output O : reg integer;
    var m : integer[60000] := 1 in
      loop await A; m[?At] := ?X * ?Y; await A; m[?At] := ?Y * ?Y; await A; emit next O(m[?At]) end
    end end module"""
    flow = build_data_path(build_circuit(program(text), "0", checks=False), "1", passes_for("1"), verify_passes=True)
    assert sum(term.op is Op.MUL for term in flow.live()) == 1


def forget_a_reset(context):
    held = next(held for held, state in context.flow.states.items() if state.initial and held.type.width > 8)
    context.flow.states[held] = context.flow.states[held]._replace(initial=None)


def write_always(context):
    held, state = next((h, s) for h, s in context.flow.states.items() if s.next.op is Form.WRITE)
    array, _, index, value = state.next.operands
    context.flow.states[held] = state._replace(next=context.builder.write(array, context.builder.true, index, value))


def one_code_late(builder, register, codes, position, decoder=counters._decoder):
    return decoder(builder, register, codes, position - 1)


@pytest.mark.parametrize(
    ("block", "owner", "name", "fault", "blamed"),
    [
        ("boxcar", PASSES, "fix-flags", forget_a_reset, "fix-flags.*start as claimed"),
        ("boxcar", PASSES, "fix-flags", write_always, "fix-flags.*stay as claimed"),
        ("packet", None, "_are_compatible", lambda _, a, b: a.type == b.type, "bind-registers"),
        ("sdram", vars(counters), "_decoder", one_code_late, "recode-counters"),
        ("stepper", vars(words), "_negated_if", lambda builder, select, yes, no: yes, "rewrite-words"),
    ],
)
def test_a_wrong_pass_is_caught(monkeypatch, block, owner, name, fault, blamed):
    if name == "_are_compatible":
        monkeypatch.setattr(binding._BindingSearch, name, fault)
    else:
        monkeypatch.setitem(owner, name, fault)
    with pytest.raises(EsterelError, match=f"the pass {blamed}"):
        verified(block)
