"""Each pass has a program in `cases/`, beside the dataflow before and after that pass alone."""

from pathlib import Path

import pytest

from esterel.diagnostics import EsterelError, Undecided
from esterel.ir.dataflow.builder import TermBuilder
from esterel.ir.dataflow.printer import format_dataflow
from esterel.ir.dataflow.terms import Form
from esterel.ir.operators import Op
from esterel.passes.datapath import PASSES, build_data_path, costs, passes_for, search
from esterel.passes.datapath.context import PassContext
from esterel.passes.datapath.translate import build_dataflow
from esterel.pipeline import build_circuit
from tests.backends.hdl.support import design
from tests.random.generator import generate
from tests.random.trials import link
from tests.support import esterel, program

CASES = Path(__file__).parent / "cases"
CHECKED = ("latch-errors", "keep-assertions", "drop-checks")
FIRST = {"enable-bytes": ["preload-constants", "split-arrays", "share-write-ports"]}  # what prepares for a pass
FIRST |= dict.fromkeys(["avoid-pins", "invert-operands", "fold-loads"], ["preload-constants", "simplify-selects"])
FOR_SPEED = ("precompute-operands", "register-selects")
FIRST |= dict.fromkeys(FOR_SPEED, FIRST["fold-loads"])
LEVELS = {"chain-multiplexers": "area"} | dict.fromkeys(FOR_SPEED, "speed")


@pytest.mark.parametrize("name", PASSES)
def test_the_pass_gives_the_expected_text(name, golden, monkeypatch):
    monkeypatch.setattr(search, "VARIANTS", {})
    linked, first = program((CASES / f"{name}.strl").read_text()), FIRST.get(name, [])
    circuit = build_circuit(linked, "area" if name == "register-decodes" else "0", checks=name in CHECKED)
    flows = [build_data_path(circuit, LEVELS.get(name, "1"), run, True) for run in (first, [*first, name])]
    before, after = map(format_dataflow, flows)
    assert before != after
    golden(CASES / f"{name}.txt", f"{before}\n--- after {name}\n\n{after}")


def stored_bits(term):
    return stored_bits(term.operands[0]) if term.op is Op.WRAP else term.op in (Form.HELD, Form.LITERAL)


@pytest.mark.parametrize("level", ["0", "1"])
@pytest.mark.parametrize("seed", range(15))
def test_the_passes_are_proved_on_random_programs_and_reg_outputs_are_stored(seed, level):
    error_port = seed % 2 == 0
    circuit = build_circuit(link(generate(seed, "tiny-v7")), "0", checks=error_port)
    try:
        flow = build_data_path(circuit, level, passes_for(level, seed % 3 == 0, error_port), verify_passes=True)
    except Undecided:
        pytest.skip("a wide product is beyond the solver's budget")
    assert all(stored_bits(term) for s, term in [*flow.outputs.items(), *flow.values.items()] if s.registered)


def test_a_reg_output_in_any_form_gets_a_flip_flop():
    """The optimiser is free to invert its register, and to let it read an input that makes no difference."""

    def registered(disguise):
        builder = TermBuilder()
        circuit = build_circuit(program("module M: input A; output O : reg; sustain next O if A end module"), "0")
        flow = build_dataflow(circuit, builder)
        (signal,), given = flow.outputs, next(term for term in flow.live() if term.op is Form.PRESENT)
        start = next(held for held, state in flow.states.items() if state.initial is builder.true)
        flow.outputs[signal] = disguise(builder, builder.negation(start), given)
        PASSES["register-outputs"](PassContext(flow, builder, "0"))
        return format_dataflow(flow).splitlines()[1:]

    alone = ["state $O : boolean", "initial $O = false", "next $O = true", "output O = $O"]
    assert registered(lambda builder, later, given: later) == alone
    assert registered(lambda builder, later, given: builder.any_of([builder.all_of([given, later]), later])) == alone


def test_a_pass_that_breaks_the_graph_is_named(monkeypatch):
    monkeypatch.setitem(PASSES, "share-units", lambda context: context.flow.states.clear())
    circuit = build_circuit(program("module M: input A; output O; await A; emit O end module"), "0")
    with pytest.raises(EsterelError, match="the pass share-units is at fault.*no state element"):
        build_data_path(circuit, "0", passes_for("0"), verify_passes=True)


def test_dump_prints_the_dataflow_of_any_program(tmp_path):
    (tmp_path / "m.strl").write_text("""module M: type T; function F(T) : double; procedure P(T)(string); task Job()();
    return R; input I : T; output O : double; constant Digits : integer[4] = {7, 1, 8, 2}; input N : unsigned<4>;
    output D : integer; constant Reals : double[4] = {1.0, 2.0, 4.0, 3.0};
    var t := ?I : T in exec Job()() return R; call P(t)("x"); emit O(F(t) * 0.5 * Reals[?N]);
     emit D(Digits[?N]) end end module""")
    done = esterel("dump", "m.strl", "--stage", "dataflow", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(part in done.stdout for part in ("(call P ", ' "x")', "(result 0 ", " 0.5) : double", "[7, 1, 8, 2]"))


def test_the_delays_of_a_wide_gate_take_linear_work(monkeypatch):
    calls, delay = [], costs.delay
    monkeypatch.setattr(costs, "delay", lambda *edge: calls.append(edge) or delay(*edge))

    def work(width):
        calls.clear()
        names = [f"I{n}" for n in range(width)]
        design(f"module M: input {', '.join(names)}; output O; every [{' or '.join(names)}] do emit O end end module")
        return len(calls)

    assert 0 < work(200) <= 12 * work(20)
