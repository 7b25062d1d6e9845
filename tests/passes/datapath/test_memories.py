"""What arrays become: as Yosys sees them, and as `compile` and `stats` tell."""

import json

import pytest

from tests.backends.hdl.support import TARGETS, assert_agrees, assert_clean, cell_counts, design, yosys
from tests.support import esterel

TABLE = f"constant T : unsigned<[16]>[128] = {{{', '.join(str(n * n * 4099 % 65521) for n in range(128))}}};"


def module(body, array="unsigned<[16]>[64]"):
    return f"""module M: {TABLE}
input A, B, {{ I, J }} : value unsigned<64>, V : value unsigned<[16]>;
output Q : reg unsigned<[16]>, Now : unsigned<[16]>;
var m : {array}, at : unsigned<64> := 0 in
{body}
end var
end module"""


FILLED = "repeat 64 times m[at] := at; at := trunc(at + 1); pause end;"
IN_RAM = {
    "states": module(
        "loop await A; m[?I] := ?V; m[?I] := m[?I] ^ 1; await B; m[?J] := 3; await A; emit next Q(m[?I]); "
        "await B; emit next Q(m[?J]) end",
        "unsigned<[16]>[64] := 0",
    ),
    "bytes": module(
        "m[0] := u2bin(0, 16); pause; m[63] := u2bin(9, 16); pause;"
        "always if A and B then emit next Q(bin2u(m[mux(?I < 32, 0, 63)]))"
        "else if A then m[?J][0..7] := u2bin(?V, 16)[0..7] end;"
        "if B then m[?J][8..15] := u2bin(?V, 16)[8..15] end end end",
        "bool[64][16]",
    ),
    "used at once": module(
        "loop await A; m[?I] := ?V; at := ?J; pause; emit Now(trunc(m[at] + 1)) end", "unsigned<[16]>[64] := 7"
    ),
    "among other inputs": module(
        "m[0] := 5; var x : unsigned<[16]> := 0 in loop pause; emit Now(x);"
        "if A then x := m[mux(B, at, 0)] elsif B then m[?J] := ?V; at := ?J else x := trunc(x + 1) end end end"
    ),
    "constant": module("loop await A; emit next Q(T[?I + ?J]); await B; emit next Q(T[?J + ?J]) end"),
    "constant, used at once": module(
        "var k : unsigned<128> := 3 in loop emit Now(T[k]); if A then k := ?I + ?J end; pause end end"
    ),
    "initial contents": module(
        "var x : unsigned<[16]> := 0 in loop emit Now(x);if A then x := m[?I + 30] else m[?J] := ?V end; pause end end",
        "unsigned<[16]>[128] := T",
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", IN_RAM)
def test_the_trace_is_right(name, target):
    assert_agrees(IN_RAM[name], target)
    assert_clean(design(IN_RAM[name], target))


@pytest.mark.parametrize("name", IN_RAM)
def test_synthesis_finds_a_block_of_ram(name):
    counts = cell_counts(yosys(design(IN_RAM[name]).text, "synth_ice40 -run :map_ffram; stat")[0])
    assert counts["SB_RAM40_4K"] == (2 if name == "initial contents" else 1)  # reset brings the constants back


def test_synthesis_spends_nothing_on_an_index_or_a_divisor_that_cannot_be_wrong():
    def comparisons(body):
        text = design(
            f"module M: input A, {{ I, V }} : value unsigned<5>; output Q : unsigned<5>; {body} end module"
        ).text
        counts = cell_counts(yosys(text, "proc; opt; stat")[0])
        return sum(counts.get(cell, 0) for cell in ("$lt", "$reduce_bool", "$logic_not")), text.count("synthesised |")

    assert comparisons("var m : unsigned<5>[5] in always m[?I] := ?V; emit Q(m[?V]) end end") == (0, 2)
    assert comparisons("always if ?I = 0 else emit Q(?V / ?I) end end")[1] == 1
    assert comparisons("always emit Q(?V / ?I) end") == (1, 0)


def test_only_a_memory_whose_ports_never_meet_says_so():
    both = "always m[?I] := ?V; emit next Q(m[?J]) end"
    assert "no_rw_check" not in design(module(both)).text
    assert "no_rw_check" in design(module("always if A then m[?I] := ?V else emit next Q(m[?J]) end end")).text


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("always m[?I] := ?V; emit Now(m[?J]) end", "used in the instant that gives its index"),
        ("always m[?I] := ?V; m[?J] := 0; emit next Q(m[at]) end", "2 of its elements are written in one instant"),
        (
            "var t : unsigned<[16]>[64] in always t[?I] := ?V; if A then m := t end; emit next Q(m[?J]) end end",
            "copied",
        ),
    ],
)
def test_a_large_array_in_flip_flops_gets_a_warning_with_its_cause(tmp_path, body, cause):
    (tmp_path / "m.strl").write_text(module(body))
    printed = esterel("compile", "m.strl", "-t", "verilog", "--error-port", cwd=tmp_path).stderr
    assert "m.strl:4:5: warning[target]: the 1,024 bits of `m` cannot be a block of RAM" in printed
    assert cause in printed and "help: " in printed


def test_stats_tell_the_data_path_in_the_terms_of_the_source(tmp_path):
    (tmp_path / "m.strl").write_text(module(f"{FILLED}\nloop await A; emit next Q(m[?I]); pause; m[?J] := ?V end"))
    assert "target" not in esterel("compile", "m.strl", "-t", "verilog", cwd=tmp_path).stderr
    report = json.loads(esterel("stats", "m.strl", "--json", cwd=tmp_path).stdout)
    assert [(a["name"], a["bits"], a["remark"].split(":")[0]) for a in report["arrays"]] == [("m", 1024, "block RAM")]
    assert {"name": "at", "bits": 6, "place": "m.strl:4", "remark": ""} in report["data_registers"]
    assert "+ for at" in [operator["name"] for operator in report["operators"]]
    assert len(report["longest_path"]) > 2 and "longest path:" in esterel("stats", "m.strl", cwd=tmp_path).stdout
