"""Sized numbers, bit vectors and arrays."""

from functools import partial

import pytest

from esterel.backends.hdl import verilog
from esterel.ir.operators import OPERATORS, Op
from esterel.passes.rtl.ports import HardwareOptions
from tests.backends.hdl.simulators import compile_design
from tests.backends.hdl.support import (
    TARGETS,
    assert_agrees,
    assert_clean,
    assert_traces,
    cell_counts,
    design,
    interpreted,
    random_runs,
    yosys,
)
from tests.random.stimuli import Instant
from tests.random.trials import ERROR, Step
from tests.support import program

SENSORS = """input I : value integer, J : value integer, U : value unsigned<[8]>, N : value unsigned<5>,
  S : value signed<[6]>, T : value signed<1>, W : value unsigned<[64]>, L : value signed<[40]>, V : value bool[6],
  B : value bool, Far : value unsigned<[40]>;"""
EXPRESSIONS = {
    "integer": ["?I * ?J", "?I / mux(?J = 0, -1, ?J)", "?I mod 7", "-?I - ?J", "?I / 4", "?I & 0xFF", "~?I ^ ?J"],
    "signed<[64]>": [
        "?U - ?S * ?N",
        "?S / (?N + 1)",
        "?U mod (?T * 2 + 1)",
        "?L * ?S",
        "?L / -3",
        "?S >> ?N",
        "?S >> 9",
        "?L >> 35",
        "?S << ?N",
        "?U >> ?Far",
        "?S & ?U | ?T",
        "abs(?S) + min(?U, ?S)",
        "-?U",
        "bin2s(?V)",
        "?L + 5000000000",
    ],
    "unsigned<[64]>": ["?W >> 3", "?W / (?N + 1)", "?W ^ 0xFFFFFFFF00000000", "~?U & ?W", "?U mod 16", "?U / 8"],
    "unsigned<10>": ["sat(?S)", "trunc(?U)", "trunc(?N + 7)", "trunc(?S)", "sat(?W)"],
    "signed<[3]>": ["sat(?L)", "trunc(?U * ?S)", "trunc(?S + ?I)"],
    "bool[6]": ["?V << ?N", "?V >> 2", "?V << ?Far", "not ?V", "?V[0..2] @ ?B @ ?V[4..5]", "u2bin(?N, 6) xor ?V"],
    "bool": ["?V[?N]", "?V[5]", "?S < ?U", "?T >= ?N", "?B = (?W > 200)", "?V = 3", "?S[5]", "?L <= -5000000000"],
}


def all_expressions():
    pairs = [(type_, expression) for type_, expressions in EXPRESSIONS.items() for expression in expressions]
    outputs = ", ".join(f"O{n} : {type_}" for n, (type_, _) in enumerate(pairs))
    emissions = ", ".join(f"?O{n} <= {expression}" for n, (_, expression) in enumerate(pairs))
    return f"module M: {SENSORS} output {outputs}; sustain {{ {emissions} }} end module"


@pytest.mark.parametrize("target", TARGETS)
def test_every_operator_at_mixed_widths(target):
    traces = assert_agrees(all_expressions(), target)
    assert all(ERROR not in trace for trace in traces)
    assert_clean(design(all_expressions(), target))


@pytest.mark.parametrize("target", TARGETS)
def test_an_operator_needs_nothing_but_its_spelling(monkeypatch, target):
    """Those that are known to be modular stand in for a new one, of which nothing is known."""
    for op in (Op.ADD, Op.SUB, Op.MUL, Op.BIT_AND, Op.BIT_OR, Op.BIT_XOR):
        monkeypatch.setitem(OPERATORS, op, OPERATORS[op]._replace(modular=False, commutative=False))
    assert_agrees(all_expressions(), target)


@pytest.mark.parametrize("target", TARGETS)
def test_failed_operations_are_harmless(target):
    text = """module M: input I : integer, J : integer; output Q : integer, R : integer, U : integer, N : unsigned<5>;
    var x : integer in sustain { ?Q <= ?I / ?J, ?R <= ?I mod ?J, ?U <= x, ?N <= ?I } end end module"""
    runs = [[Instant({"I": 7, "J": 0}, {}), Instant({"I": -(2**31), "J": -1}, {})]]
    expected = [[Step({"Q": 0, "R": 0, "U": 0, "N": 7}), Step({"Q": -(2**31), "R": 0, "U": 0, "N": 0})]]
    assert_traces(design(text, target), runs, expected)
    assert_traces(design(text, target, error_port=True), runs, [[ERROR]])


def memory(length, initial="", body=""):
    return f"""module M:
    input Put : unsigned<[8]>, Get, Clear, At : value unsigned<{length}>, From : value unsigned<{length}>;
    output Got : unsigned<[8]>;
    var words : unsigned<[8]>[{length}] {initial} in
      loop
        if Put then words[?At] := ?Put end;
        {body}
        if Get then emit Got(words[?From]) end;
        pause
      end
    end
    end module"""


def copying(length):
    return f"""module M: input Put : unsigned<{length}>, Fill, Copy, Again, Hold; output Got : bool;
    loop
      weak suspend
        var a : unsigned<[8]>[{length}], b : unsigned<[8]>[{length}] in
          always
            if Fill then a := 7 end;
            if Put then a[?Put] := 1 end;
            if Copy then b := a; emit Got(b[1] = 1) end
          end
        end
      when Hold
    each Again
    end module"""


ARRAYS = {
    "undefined": memory(2),
    "two ports": memory(3, body="words[?From] := mux(Clear, 1, 2); if not Put then words[0] := 9 end;"),
    "initial value": memory(5, ":= 3"),
    "one element": memory(1, ":= 3"),
    "cleared": memory(4, ":= 0", "if Clear then words := words[1] >> 1; words[2] := 5 end;"),
    "list": memory(3, ":= {1, 2, 3}"),
    "long and initialised": memory(65, ":= 0"),
    "long and refilled": memory(70, ":= 3", "if Clear and not Put then words := words[?At] ^ 5; words[2] := 5 end;"),
    "long and copied": memory(65, ":= 3", "var t : unsigned<[8]>[65] := words in pause; words[0] := t[?From] end;"),
    "long and suspended": memory(66, ":= 3")
    .replace("var ", "weak suspend var ")
    .replace("end module", "when Clear end module"),
    "bits": """module M: input At : unsigned<70>, Fill : bool; output Got : bool;
      var bits : bool[70] := true in
        always if Fill then bits := ?Fill end; if At then emit Got(bits[?At]); bits[?At] := not bits[?At] end end
      end end module""",
    "fleeting": memory(4, ":= 1", "var t : unsigned<[8]>[4] := 7 in t[?At] := words[0]; words[1] := t[?From] end;"),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(name, target):
    assert_agrees(ARRAYS[name], target, error_port=name == "undefined")
    assert_clean(design(ARRAYS[name], target, error_port=name == "undefined"))


@pytest.mark.parametrize("target", TARGETS)
def test_a_filled_memory_on_a_gated_clock(target):
    assert_agrees(ARRAYS["long and suspended"], target, clock_gating=True, clock_enable=True)


@pytest.mark.parametrize("target", TARGETS)
def test_an_index_port_beyond_its_type_touches_nothing(target):
    given = [{"Put": 1, "At": 2, "From": 2}, {"Put": 9, "At": 3, "From": 3, "Get": 1}, {"At": 0, "From": 2, "Get": 1}]
    expected = [[Step({}), Step({"Got": 9}), Step({"Got": 1})]]
    assert_traces(design(memory(3), target), [[Instant(inputs, {}) for inputs in given]], expected)


@pytest.mark.parametrize("error_port", [False, True])
@pytest.mark.parametrize("initial", ["", ":= 0", ":= 7"])
def test_yosys_infers_a_memory(initial, error_port):
    log, _ = yosys(design(memory(256, initial), error_port=error_port).text, "proc; opt; memory -nomap; stat")
    assert cell_counts(log)["$mem_v2"] == 1
    assert cell_counts(log)["cells"] < 50


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("family", [memory, partial(memory, initial=":= 0"), copying])
def test_the_text_does_not_grow_with_an_array(target, family):
    small, large = (design(family(n), target, error_port=True).text for n in (128, 4096))
    assert len(large) < 1.3 * len(small)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("length", [3, 17, 128])
def test_a_copy_needs_every_element_since_the_declaration(target, length):
    def run(*given):
        return [Instant(inputs, {}) for inputs in ({}, *given, {"Copy": True})]

    puts = [{"Put": at} for at in range(length)]
    runs = [
        run(*puts),
        run(*puts[1:], puts[1]),
        run(*puts, {"Again": True}, *puts[1:]),
        run(*puts[1:], puts[0] | {"Hold": True}),
        run(*puts[1:], puts[0] | {"Copy": True}, *puts),
        run({"Fill": True}, puts[0]),
    ]
    expected = interpreted(program(copying(length)), runs)
    assert [trace[-1] == ERROR for trace in expected] == [False, True, True, True, False, False]
    built = design(copying(length), target, error_port=True)
    assert_traces(built, runs, expected)
    assert_clean(built)


TABLES = """module M:
constant Digits : unsigned<[7]>[10] = {0x3F, 6, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 7, 0x7F, 0x6F};
constant Wave : integer[8] = {0, 7, 2000000000, 7, 0, -7, -2000000000, -7};
constant Odd : bool[4][2] = {'b01, 'b10, 'b11, 'b00};
input I : unsigned<10>, J : unsigned<4>, K : value signed<[5]>;
output Digit : unsigned<[7]>, Sample : integer, Pair : bool[2], Sign : bool;
sustain {
  ?Digit <= Digits[?I] ^ Digits[9 - ?I] if I,
  ?Sample <= Wave[?J + 3] / 2 + Wave[?K & 7] / 2 + Digits[Digits[?J] mod 10] if J,
  ?Pair <= Odd[?J] if J,
  ?Sign <= mux(?J <= 1, mux(?J <= 0, true, false), mux(?J <= 2, false, true)) if J
}
end module"""


@pytest.mark.parametrize("target", TARGETS)
def test_tables_of_constants(target):
    assert all(ERROR not in trace for trace in assert_agrees(TABLES, target, error_port=True))
    assert_clean(design(TABLES, target))


def test_yosys_infers_a_read_only_memory():
    entries = ", ".join(str(n * n % 251) for n in range(256))
    text = f"""module M: constant K : unsigned<251>[256] = {{{entries}}}; input I : unsigned<256>;
    output O : unsigned<251>; sustain ?O <= K[?I] if I end module"""
    counts = cell_counts(yosys(design(text).text, "proc; opt; memory -nomap; stat")[0])
    assert counts["$mem_v2"] == 1 and counts["cells"] < 5


def test_a_long_memory_powers_up_as_zero():
    given = [Instant({"Get": 1, "At": 0, "From": at}, {}) for at in (0, 63, 64, 65, 66000, 69999)]
    built = design(memory(70000))
    assert_clean(design(memory(9000, ":= 1")))
    assert_traces(built, [given], [[Step({"Got": 0})] * len(given)])
    assert_clean(built)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("type_", ["integer", "unsigned<[5]>"])
def test_expressions_of_parameters_alone(target, type_):
    text = f"""module M: constant K : {type_}, L : {type_}; output O : integer, P : integer, Q : integer;
    sustain {{ ?O <= -K, ?P <= K mod 3 if K >= 3, ?Q <= K / L if L <> 1 }} end module"""
    assert assert_agrees(text, target, host={"K": 11, "L": 2})[0][0] == Step({"O": -11, "P": 2, "Q": 5})
    assert_clean(design(text, target))


def test_an_array_of_registers_longer_than_verilator_unrolls():
    built = design(memory(1027, ":= 3", "if Clear then " + "words[?At] := words[?At] >> 1;" * 4 + " end;"))
    assert "elements$1024" in built.text
    places = [0, 1023, 1024, 1026]
    given = [{"At": 0, "From": 0}, *[{"Put": 10 + n, "At": at, "From": 0} for n, at in enumerate(places)]]
    given += [{"Get": 1, "At": 0, "From": at} for at in (*places, 1025)]
    expected = [Step({})] * 5 + [Step({"Got": value}) for value in (10, 11, 12, 13, 3)]
    assert_traces(built, [[Instant(inputs, {}) for inputs in given]], [expected])
    assert_clean(built)


def test_three_levels_of_loops_reach_every_element(monkeypatch):
    monkeypatch.setattr(verilog, "LONGEST_LOOP", 2)
    assert design(memory(7, ":= 3")).text.count("begin : elements") == 3
    assert_agrees(memory(7, ":= 3"), "verilog")


SIXTEEN_BITS = """module M: constant K : integer; input I : integer, J : integer;
output Product : integer, Quotient : integer, Shifted : integer, Counted;
  sustain { ?Product <= ?I * ?J + K if I and J, ?Quotient <= (?I - 32767 - 1) / mux(?J = 0, -1, ?J) if I and J }
|| sustain { ?Shifted <= ?I * 20000 >> 3 if I }
|| every I do await ?I J; emit Counted end
end module"""


@pytest.mark.parametrize("target", TARGETS)
def test_integers_of_sixteen_bits(target):
    linked = program(SIXTEEN_BITS, integer_bits=16)
    edges = [Instant({"I": i, "J": j}, {}) for i in (-32768, 0, 2, 300, 32767) for j in (-32768, -1, 0, 300)]
    runs, built = [edges, *random_runs(linked)], compile_design(linked, target, HardwareOptions())
    assert {net.type.width for net in [*built.pinout.ports, *built.pinout.parameters.values()]} == {1, 16}
    assert_traces(built, runs, interpreted(linked, runs, {"K": -32768}), parameters={"K": -32768})
    assert_clean(built)
